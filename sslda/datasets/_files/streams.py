"""Open a path or a pipe as a stream of unpacked bytes, whose start can be looked at."""

import bz2
import gzip
import importlib
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path, PurePath
from typing import IO, Any

CHUNK_BYTES = 2**16
GET_AGAIN = "Copy, download or save it again."
PACKED_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz", ".zst"}

_FREE_BYTES = 2**28
_MAX_RATIO = 500
_MAX_WRAPPINGS = 3
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_PACKED = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh\d(?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd)"
)


class Origin:
    """A path or an open file, and what to call it."""

    def __init__(self, source: Any, name: str | None = None) -> None:
        self.path: Path | None = None
        self._file: Any = None
        self._is_copy = False
        if isinstance(source, str) and source == "-":
            self._file, self.name = sys.stdin.buffer, "standard input"
        elif isinstance(source, str | os.PathLike):
            self.path = _existing(source)
            self.name = str(self.path)
        elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            own_name = getattr(source, "name", None)
            self._file = source
            self.name = name or (own_name if isinstance(own_name, str) else "the stream")
        else:
            raise ValueError(
                f"The source is a {type(source).__name__}. Pass a path, '-' for standard input, "
                "or a file opened in binary mode."
            )

    @contextmanager
    def kept(self) -> Iterator["Origin"]:
        """Give an origin that can be read again, which for a pipe is a temporary copy."""
        if self._is_copy or (self.path and (self.path.is_dir() or self.path.is_file())):
            yield self
            return
        with self._open_raw() as raw, tempfile.TemporaryFile() as file:
            shutil.copyfileobj(raw, file)
            copy = Origin(file, self.name)
            copy._is_copy = True
            yield copy

    @contextmanager
    def open(self) -> Iterator["Stream"]:
        with self._open_raw() as raw, ExitStack() as stack:
            is_whole = self._is_copy or bool(self.path and self.path.is_file())
            stream = packed = Stream(raw, self.name, is_whole=is_whole)
            for _ in range(_MAX_WRAPPINGS):
                if not (found := _PACKED.match(stream.head)):
                    break
                opener, errors = _decompressor(found.lastgroup or "", self.name)
                file = stack.enter_context(opener(io.BufferedReader(stream)))
                stream = Stream(file, self.name, packed=packed, errors=errors)
            yield stream

    def _open_raw(self) -> Any:
        if self._is_copy:
            self._file.seek(0)
        return self.path.open("rb") if self.path else nullcontext(self._file)


def _existing(source: Any) -> Path:
    name = os.fsdecode(source)
    path = Path(os.path.expanduser(name))
    if not (name and os.path.exists(path)):
        fix = "Download it first." if "://" in name else "Check the path."
        raise FileNotFoundError(f"There is no file or folder {name!r:.300}. {fix}")
    return path


def _decompressor(kind: str, name: str) -> tuple[Callable[..., Any], tuple[type[Exception], ...]]:
    if kind != "zst":
        openers: dict[str, Callable[..., Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
        return openers[kind], ()
    for module in ("compression.zstd", "backports.zstd"):
        with suppress(ImportError):
            zstd = importlib.import_module(module)
            return zstd.open, (zstd.ZstdError,)
    raise ImportError(
        f"{name} is compressed with zstd, which needs Python 3.14 or the extra 'zstd': "
        'run pip install ".[zstd]" in a clone of sslda, or unpack the file.'
    )


class Stream(io.RawIOBase):
    """Bytes to read once. Damage to their compression is a ValueError."""

    def __init__(
        self,
        file: Any,
        name: str,
        *,
        is_whole: bool = False,
        packed: "Stream | None" = None,
        errors: tuple[type[Exception], ...] = (),
    ) -> None:
        self.name, self.suffix = name, suffix_of(name)
        self._file, self._is_whole, self._packed = file, is_whole, packed
        self._errors: tuple[type[Exception], ...] = (*_DAMAGE, *errors)
        self._n_fetched = self._position = 0
        self.head = b""
        while len(self.head) < CHUNK_BYTES and (more := self._fetch(CHUNK_BYTES - len(self.head))):
            self.head += more

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self.head[self._position : self._position + len(buffer)] or self._fetch(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def read_up_to(self, size: int) -> bytes:
        """Read `size` bytes, unless they end first, without setting aside that much memory."""
        pieces = []
        while size > 0 and (piece := self.read(min(size, CHUNK_BYTES))):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    @contextmanager
    def as_file(self) -> Iterator[IO[bytes]]:
        """Give a seekable file, which unless the source is one is a temporary copy."""
        if self._is_whole:
            self._file.seek(0)
            yield self._file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(self, copy)
            copy.seek(0)
            yield copy

    def _fetch(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
        except self._errors as error:
            raise damaged(self.name, error) from None
        self._n_fetched += len(data)
        if self._packed:
            check_ratio(self._n_fetched, self._packed.tell(), self.name)
        return data


def suffix_of(name: str) -> str:
    """Return the extension in lower case, from under that of any compression."""
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in PACKED_SUFFIXES else path.suffix


def damaged(name: str, cause: Any) -> ValueError:
    return ValueError(f"{name} is damaged or cut short ({str(cause).strip():.200}). {GET_AGAIN}")


def check_ratio(unpacked: int, packed: int, name: str) -> None:
    if unpacked > _FREE_BYTES + _MAX_RATIO * packed:
        raise ValueError(
            f"{name} unpacks to more than {_FREE_BYTES >> 20} MiB plus {_MAX_RATIO} times its "
            "size, which is the limit. If you trust it, unpack it first."
        )
