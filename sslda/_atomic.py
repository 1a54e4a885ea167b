"""Write a file whole, or not at all."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

_STAGED = ".sslda-{}.part"
_SECONDS_TO_RENAME = 60


def check_writable(path: Path) -> Path:
    """Return the file that a path or link leads to, if it can be replaced."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a device or a pipe. Name a plain file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder of {path} does not exist. Create it first.")
    if not all(os.access(each, os.W_OK) for each in (target.parent, target) if each.exists()):
        raise PermissionError(f"{path} or its folder is read-only. Choose another place.")
    return target


@contextmanager
def replacing(path: Path, *, tidy: bool = True) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the place of `path` if the block ends without an error.

    `tidy` lists the folder. For many files in a row, turn it off and call `remove_abandoned` once.
    """
    target = check_writable(path)
    if tidy:
        remove_abandoned(target.parent)
    staged, file = _create_locked(target.parent)
    try:
        with file:
            if target.exists():
                shutil.copymode(target, staged)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":  # it renames no open file
                file.close()
            staged.replace(target)
    finally:
        staged.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Remove what killed writers have left. A live one holds a lock, which ends with it."""
    for staged in folder.glob(_STAGED.format("[0-9a-f]" * 16)):
        with suppress(OSError):  # in use, gone, or another user's
            if sys.platform != "win32":
                with staged.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    staged.unlink()
            elif time.time() - staged.stat().st_mtime > _SECONDS_TO_RENAME:
                staged.unlink()  # Windows removes no open file


def _create_locked(folder: Path) -> tuple[Path, BinaryIO]:
    while True:
        # Not tempfile's, which only their owner may read.
        staged = folder / _STAGED.format(secrets.token_hex(8))
        file = staged.open("xb")
        if sys.platform != "win32":
            with suppress(OSError):  # where there are no locks, nothing is removed either
                fcntl.flock(file, fcntl.LOCK_EX)
        if staged.exists():  # until it was locked, it looked abandoned
            return staged, file
        file.close()
