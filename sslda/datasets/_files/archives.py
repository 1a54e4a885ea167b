"""List the files of a zip or tar archive, as if it were unpacked. Nothing is written."""

import os
import tarfile
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import IO, Any

from sslda.datasets._files.decoding import guess_encoding, is_utf8
from sslda.datasets._files.folders import Entry, is_hidden, is_parts_folder
from sslda.datasets._files.streams import check_ratio, damaged

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_DOS_CODE_PAGES = {"gb18030", "big5hkscs", "cp932", "cp949", "cp866"}
_ZIP_ERRORS = (zipfile.BadZipFile, OSError, EOFError, ValueError, NotImplementedError)


def open_zip(file: IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except _ZIP_ERRORS as error:
        raise damaged(name, error) from None
    members = archive.infolist()
    check_ratio(sum(member.file_size for member in members), file.seek(0, os.SEEK_END), name)
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise ValueError(f"{name} is locked with a password. Unpack it first.")
    return archive


def zip_entries(archive: zipfile.ZipFile, name: str, encoding: str | None) -> list[Entry]:
    def opened(member: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return archive.open(member)
        except NotImplementedError as error:
            raise ValueError(f"{name} cannot be read here ({error}). Unpack it first.") from None
        except _ZIP_ERRORS as error:
            raise damaged(name, error) from None

    members = [member for member in archive.infolist() if not member.is_dir()]
    # zipfile reads unmarked names as DOS did, but macOS writes UTF-8 and Windows its code page.
    raw = {m: m.filename.encode("cp437", "replace") for m in members if ~m.flag_bits & _UTF8_NAME}
    encoding = _encoding_of_names(b"\n".join(raw.values()), encoding)
    names = {member: bytes_.decode(encoding, "replace") for member, bytes_ in raw.items()}
    return _as_tree((names.get(m, m.filename), partial(opened, m)) for m in members)


def _encoding_of_names(names: bytes, encoding: str | None) -> str:
    if names.isascii() or is_utf8(names):
        return "utf-8"
    guess = guess_encoding(names)
    return encoding or (guess if guess and guess in _DOS_CODE_PAGES else "cp850")


def tar_entries(file: IO[bytes], name: str) -> list[Entry]:
    try:
        archive = tarfile.TarFile(fileobj=file, encoding="utf-8", errors="backslashreplace")
        members = [member for member in archive.getmembers() if not member.isdir()]
    except (tarfile.TarError, ValueError) as error:
        raise damaged(name, error) from None
    # tarfile takes a missing or broken header for the end.
    file.seek(archive.offset)
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise damaged(name, f"it breaks off after {len(members)} files")

    def opener(member: tarfile.TarInfo) -> Any:
        with suppress(KeyError, RecursionError):  # a link that leads out, or in a circle
            if member.isfile() or archive.extractfile(member):
                return partial(archive.extractfile, member)
        return None

    return _as_tree((member.name, opener(member)) for member in members)


def _as_tree(files: Iterable[tuple[str, Any]]) -> list[Entry]:
    entries = []
    for path, opener in files:
        parts = tuple(p for p in path.replace("\\", "/").split("/") if p not in ("", ".", ".."))
        if parts and not any(map(is_hidden, parts)):
            entries.append(Entry(parts, opener))
    paths = {"/".join(entry.parts) for entry in entries}
    entries = [
        entry
        for entry in sorted(entries, key=lambda entry: entry.parts)
        if not any(
            is_parts_folder("/".join(entry.parts[:end]), paths)
            for end in range(1, len(entry.parts))
        )
    ]
    # The one folder that holds everything is the folder that was packed, and no category.
    if len({entry.parts[0] for entry in entries}) == 1 and len(entries[0].parts) > 1:
        return [entry._replace(parts=entry.parts[1:] or entry.parts) for entry in entries]
    return entries
