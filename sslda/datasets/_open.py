"""Open a path or a pipe: undo its compression, tell its format, and list an archive's members."""

import bz2
import codecs
import gzip
import importlib
import io
import lzma
import os
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

from sslda._decoding import guess_encoding, unicode_encoding
from sslda.datasets._foreign import binary_format, zip_format
from sslda.datasets._records import DamagedError, Options, Readable
from sslda.text import is_binary

CHUNK_BYTES = 2**16
TABLE_FORMATS = ("csv", "tsv", "json", "xlsx", "parquet", "fasttext")
#: Stands for bytes that are not valid in a file's encoding. No valid ones decode to it.
UNDECODABLE = "\udfff"
codecs.register_error("sslda.mark", lambda error: (UNDECODABLE, error.end))
_SAMPLE_BYTES = 2**20

#: What format= may be, which is also the usual extension, and what that is read as.
_FORMATS = {
    **{name: name for name in ("csv", "tsv", "xlsx", "parquet", "warc", "zip", "tar", "mediawiki")},
    **dict.fromkeys(["jsonl", "ndjson", "json"], "json"),
    **dict.fromkeys(["html", "text", "txt"], "page"),
    **dict.fromkeys(["fasttext", "lines"], "fasttext"),
    "wet": "warc",
}
_SIGNATURES = {
    "zip": re.compile(rb"PK(?:\x03\x04|\x05\x06)"),
    "parquet": re.compile(rb"PAR1[\x00-\x1f]"),
    "warc": re.compile(rb"\s*WARC/\d"),
    "tar": re.compile(rb".{257}ustar[\x00 ]", re.DOTALL),
}
_MEDIAWIKI = re.compile(r"(?:<\?xml[^>]*>\s*)?<mediawiki[\s>]")
_JSON = re.compile(r'(?:\[\s*)?\{\s*"')
PAGE_SUFFIXES = {
    ".html",
    ".htm",
    ".xhtml",
    ".shtml",
    ".mht",
    ".mhtml",
    ".md",
    ".wiki",
    ".wikitext",
}
_SAVE_AS_XLSX = "Save it as xlsx or CSV, without a password."
CONVERT = (
    "Pass pages as HTML or text, a table as CSV, xlsx, JSON Lines or Parquet, or an archive as "
    "zip or tar."
)

_COMPRESSION = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh\d(?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\x00)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd)"
)
_COMPRESSION_SUFFIXES = {".gz", ".gzip", ".bz2", ".xz", ".zst"}
_MAX_COMPRESSION_LAYERS = 3
# The limit on the unpacked size, against decompression bombs.
_FREE_BYTES, _MAX_RATIO = 2**28, 500
_READ_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)

_ZIP_ERRORS = (zipfile.BadZipFile, OSError, EOFError, ValueError, NotImplementedError)
_ZIP_ENCRYPTED, _ZIP_UTF8_NAME = 0x1, 0x800
_DOS_CODE_PAGES = ("cp866", "gb18030", "big5hkscs", "cp932", "cp949")
_SYSTEM_NAMES = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin"}


class Source:
    """A path or an open binary file, and its name in messages."""

    def __init__(self, source: Readable, name: str | None = None) -> None:
        self.path: Path | None = None
        self._file: IO[bytes] | None = None
        self._copy: IO[bytes] | None = None
        if isinstance(source, str) and source == "-":
            self._file, self.name = sys.stdin.buffer, "standard input"
        elif isinstance(source, str | os.PathLike):
            self.path = _existing_path(os.fsdecode(source))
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
        self.is_file = bool(self.path and self.path.is_file())
        self.is_folder = bool(self.path and self.path.is_dir())

    @contextmanager
    def open(
        self, max_ratio: int | None = _MAX_RATIO, unpack_warc: bool = True
    ) -> Iterator["Stream"]:
        """Give the bytes with gzip, bzip2, xz or zstd undone. None lifts the size limit."""
        with self._open_raw() as raw, ExitStack() as stack:
            is_seekable = self.is_file or self._copy is not None
            stream = packed = stack.enter_context(Stream(raw, self.name, is_seekable=is_seekable))

            def check_size(n_unpacked: int) -> None:
                if max_ratio is not None:
                    check_ratio(n_unpacked, packed.tell(), self.name, max_ratio)

            for _ in range(_MAX_COMPRESSION_LAYERS):
                found = _COMPRESSION.match(stream.head)
                if not found or (not unpack_warc and _is_packed_warc(stream)):
                    break
                opener, errors = _decompressor(found.lastgroup, self.name)
                file = stack.enter_context(opener(io.BufferedReader(stream)))
                stream = stack.enter_context(Stream(file, self.name, errors, check_size))
            try:
                yield stream
            except ValueError:
                if stream.damage and stream.tell() <= len(stream.head):
                    raise stream.damage from None  # what is left of it may look like anything
                raise

    @contextmanager
    def rereadable(self) -> Iterator[None]:
        """Allow several calls of `open`, for which a pipe is copied to a temporary file."""
        if self.is_file or self.is_folder or self._copy is not None:
            yield
            return
        with self._open_raw() as raw, tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(raw, copy)
            self._copy = copy
            yield

    def _open_raw(self) -> AbstractContextManager[Any]:
        if self._copy is not None:
            self._copy.seek(0)
            return nullcontext(self._copy)
        return self.path.open("rb") if self.path else nullcontext(self._file)


class Stream(io.RawIOBase):
    """Bytes to read once, whose `head` can be looked at first.

    Damage raises a `DamagedError`, once all bytes before it have been read.
    """

    def __init__(
        self,
        file: IO[bytes],
        name: str,
        errors: tuple[type[Exception], ...] = (),
        check_size: Callable[[int], None] | None = None,
        is_seekable: bool = False,
    ) -> None:
        self.name, self.suffix = name, suffix_of(name)
        self._file, self._is_seekable, self._check_size = file, is_seekable, check_size
        self._errors: tuple[type[Exception], ...] = (DamagedError, *_READ_ERRORS, *errors)
        self._copy: IO[bytes] | None = None
        # A decompressor's `read` drops what it has unpacked when it meets damage.
        is_unpacked = check_size or isinstance(file, zipfile.ZipExtFile)
        self._read = file.read1 if is_unpacked else file.read  # type: ignore[attr-defined]
        self._n_fetched = self._position = 0
        self._encoding: str | None = None
        self.damage: DamagedError | None = None
        self.head = self._fetch(CHUNK_BYTES)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self.head[self._position : self._position + len(buffer)] or self._fetch(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        if self._copy is not None:
            self._copy.close()
        super().close()

    def as_file(self, may_be_cut: bool = False) -> IO[bytes]:
        """Return a seekable file at its start: the source itself, or else a temporary copy."""
        if not self._is_seekable and self._copy is None:
            self._copy = tempfile.TemporaryFile()  # noqa: SIM115
            with suppress(DamagedError) if may_be_cut else nullcontext():
                shutil.copyfileobj(self, self._copy)
        file = self._file if self._copy is None else self._copy
        file.seek(0)
        return file

    def text_head(self) -> str:
        """Return the first characters, well enough decoded to look for ASCII in."""
        text = self.head.decode(unicode_encoding(self.head) or "latin-1", "replace")
        return text.lstrip().replace("\r\n", "\n").replace("\r", "\n")

    def iter_text(self, encoding: str | None, marks: bool = False) -> Iterator[str]:
        """Decode in pieces, with "\\n" for every line end.

        A byte order mark wins over `encoding`. With neither, the first text that is not ASCII
        decides. Invalid bytes raise a ValueError, or with `marks` become `UNDECODABLE`.
        """
        data = self.read(CHUNK_BYTES)
        own = unicode_encoding(data)
        self._encoding = encoding if own in (None, "utf-8") else own
        decoder = codecs.getincrementaldecoder(self._encoding or "ascii")("sslda.mark")
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line = 1
        while True:
            if self._encoding is None and not data.isascii():
                with suppress(DamagedError):  # the next read raises it again
                    data += self.read(_SAMPLE_BYTES)
                self._encoding = guess_encoding(data)
                decoder = codecs.getincrementaldecoder(self._encoding)("sslda.mark")
            try:
                text = newlines.decode(decoder.decode(data, final=not data), final=not data)
            except UnicodeError:  # UTF-16 without a byte order mark
                raise ValueError(self.undecodable(line)) from None
            if not marks and UNDECODABLE in text:
                raise ValueError(
                    self.undecodable(line + text.partition(UNDECODABLE)[0].count("\n"))
                )
            line += text.count("\n")
            if text:
                yield text
            if not data:
                return
            data = self.read(CHUNK_BYTES)

    def undecodable(self, line: int) -> str:
        return (
            f"{self.name}, line {line}, is not valid {self._encoding}. Name the file's encoding "
            "with encoding=, such as cp1252 or gbk. If it mixes encodings or is cut short, repair "
            "that line."
        )

    def _fetch(self, size: int) -> bytes:
        pieces = []
        try:
            while size > 0 and not self.damage and (piece := self._read(size)):
                pieces.append(piece)
                size -= len(piece)
        except self._errors as error:
            self.damage = error if isinstance(error, DamagedError) else damaged(self.name, error)
        if self.damage and not pieces:
            raise self.damage
        data = b"".join(pieces)
        self._n_fetched += len(data)
        if self._check_size:
            self._check_size(self._n_fetched)
        return data


class Member(NamedTuple):
    """A file in an archive or a folder."""

    #: The folders, then the file's name.
    parts: tuple[str, ...]
    #: None if it cannot be read.
    open: Callable[[], IO[bytes]] | None


class Opened(NamedTuple):
    #: A value of `_FORMATS`, "folder", or "plain" for text that may be prose or a table.
    format: str
    #: Empty for a folder.
    stream: Stream
    #: The visible files of a zip or tar archive.
    members: Sequence[Member] = ()


@contextmanager
def open_source(source: Source, options: Options, needs_table: bool = False) -> Iterator[Opened]:
    """Open a source and tell its format. An archive of one data file counts as that file."""
    if source.is_folder:
        yield Opened("folder", Stream(io.BytesIO(), source.name))
        return
    with ExitStack() as stack:
        stream = stack.enter_context(source.open(unpack_warc=False))
        opened = _identify(stream, options, needs_table)
        if len(opened.members) == 1:
            parts, opener = opened.members[0]
            if opener and (needs_table or _is_data_file(parts, options)):
                member = Source(stack.enter_context(opener()), f"{source.name}/{parts[-1]}")
                opened = _identify(stack.enter_context(member.open()), options, needs_table)
        yield opened


def check_format(format: object) -> None:
    if format is not None and _named_format(format) is None:
        raise ValueError(f"format= must be one of {', '.join(sorted(_FORMATS))}, not {format!r}.")


def _named_format(name: object) -> str | None:
    return _FORMATS.get(str(name).lower().lstrip("."))


def _is_data_file(parts: tuple[str, ...], options: Options) -> bool:
    """Tell whether an archive's only file is the source, and not a page in a labelled folder."""
    suffix = suffix_of(parts[-1])
    is_named = options.format is not None and _named_format(options.format) not in ("zip", "tar")
    is_data = suffix == ".xml" or _named_format(suffix) not in (None, "page")
    return is_named or is_data or len(parts) <= 2  # the top folder is no label


def _identify(stream: Stream, options: Options, needs_table: bool) -> Opened:
    name, format = stream.name, _detect_format(stream, options.format)
    if format == "plain":
        if needs_table:
            return Opened("csv", stream)
        if not stream.suffix and not stream.text_head():
            raise ValueError(f"{name} is empty. Check the command that made it.")
    if format == "tar":
        return Opened(format, stream, _tar_members(stream))
    if format != "zip":
        return Opened(format, stream)
    archive = _open_zip(stream.as_file(), name)
    paths = set(archive.namelist())
    if "xl/workbook.xml" in paths:
        return Opened("xlsx", stream)
    if kind := zip_format(paths):
        raise ValueError(f"{name} is in the format {kind}, which is not read. {CONVERT}")
    if stream.suffix == ".xlsx":
        raise damaged(name, "it holds no workbook")
    return Opened(format, stream, _zip_members(archive, name, options.encoding))


def _detect_format(stream: Stream, given: str | None) -> str:
    """Go by the magic number, then by format= or the extension, then by how the text begins."""
    if _is_packed_warc(stream):
        return "warc"
    for format, signature in _SIGNATURES.items():
        if signature.match(stream.head):
            return format
    if stream.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{stream.name} is an xls, doc or locked Office file. {_SAVE_AS_XLSX}")
    if kind := binary_format(stream.head):
        raise ValueError(
            f"{stream.name} is a binary file in the format {kind}, which is not read. {CONVERT}"
        )
    named = _named_format(given or stream.suffix)
    if named in ("xlsx", *_SIGNATURES):
        if given or is_binary(stream.head) or not stream.head:
            raise damaged(stream.name, f"it does not begin as {named} files do")
        named = None
    if is_binary(stream.head) and not unicode_encoding(stream.head):
        raise ValueError(f"{stream.name} is a binary file of no format that can be read. {CONVERT}")
    start = stream.text_head()
    if named and (given or named != "page"):
        return "json" if not given and _JSON.match(start) else named
    if _MEDIAWIKI.match(start):
        return "mediawiki"
    if stream.suffix in PAGE_SUFFIXES or start.startswith("<"):
        return "page"
    return "json" if _JSON.match(start) else "plain"


def _is_packed_warc(stream: Stream) -> bool:
    """Tell a WARC file in gzip or zstd, whose reader unpacks it so as to go on after damage."""
    if stream.head.startswith(b"\x5d\x2a\x4d\x18"):  # the frame of a zstd dictionary
        _decompressor("zst", stream.name)  # which may not be installed
        return True
    found = _COMPRESSION.match(stream.head)
    if not found or found.lastgroup not in ("gz", "zst"):
        return False
    opener, errors = _decompressor(found.lastgroup, stream.name)
    with suppress(*_READ_ERRORS, *errors), opener(io.BytesIO(stream.head)) as file:
        return bool(_SIGNATURES["warc"].match(file.read(16)))
    return stream.suffix in (".warc", ".wet")


def _open_zip(file: IO[bytes], name: str) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except _ZIP_ERRORS as error:
        raise damaged(name, error) from None
    infos = archive.infolist()
    check_ratio(sum(info.file_size for info in infos), file.seek(0, os.SEEK_END), name)
    if any(info.flag_bits & _ZIP_ENCRYPTED for info in infos):
        raise ValueError(f"{name} is locked with a password. Unpack it first.")
    return archive


def _zip_members(archive: zipfile.ZipFile, name: str, encoding: str | None) -> list[Member]:
    def open_member(info: zipfile.ZipInfo) -> IO[bytes]:
        try:
            return archive.open(info)
        except NotImplementedError as error:
            raise ValueError(f"{name} cannot be read here ({error}). Unpack it first.") from None
        except _ZIP_ERRORS as error:
            raise damaged(name, error) from None

    infos = [info for info in archive.infolist() if not info.is_dir()]
    # zipfile reads unmarked names as cp437, but macOS writes UTF-8 and Windows its code page.
    raw = {i: i.filename.encode("cp437", "replace") for i in infos if ~i.flag_bits & _ZIP_UTF8_NAME}
    encoding = _encoding_of_names(b"\n".join(raw.values()), encoding)
    paths = {info: path.decode(encoding, "replace") for info, path in raw.items()}
    return _visible((paths.get(i, i.filename), partial(open_member, i)) for i in infos)


def _encoding_of_names(names: bytes, given: str | None) -> str:
    if names.isascii() or unicode_encoding(names):  # encoding= may be meant for the pages
        return "utf-8"
    return given or (guess if (guess := guess_encoding(names)) in _DOS_CODE_PAGES else "cp850")


def _tar_members(stream: Stream) -> list[Member]:
    """List the files before any damage, which is left in `stream.damage`."""
    file, infos = stream.as_file(may_be_cut=True), []
    try:
        archive = tarfile.TarFile(fileobj=file, encoding="utf-8", errors="backslashreplace")
        for info in archive:
            infos += [] if info.isdir() else [info]
        # tarfile takes a missing or broken header for the end.
        file.seek(archive.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError(f"it breaks off after {len(infos)} files")
    except (tarfile.TarError, ValueError) as error:
        stream.damage = stream.damage or damaged(stream.name, error)
    if stream.damage and len(infos) < 2:
        raise stream.damage

    def opener(info: tarfile.TarInfo) -> Callable[[], Any] | None:
        with suppress(
            KeyError, RecursionError, tarfile.TarError
        ):  # a link that leads out, or in a circle
            if info.isfile() or archive.extractfile(info):
                return partial(archive.extractfile, info)
        return None

    return _visible((info.name, opener(info)) for info in infos)


def _visible(files: Iterable[tuple[str, Callable[[], IO[bytes]] | None]]) -> list[Member]:
    members = []
    for path, opener in files:
        parts = tuple(p for p in path.replace("\\", "/").split("/") if p not in ("", ".", ".."))
        if parts and not any(map(is_hidden, parts)):
            members.append(Member(parts, opener))
    return members


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def _existing_path(name: str) -> Path:
    path = Path(os.path.expanduser(name))
    if not (name and os.path.exists(path)):
        fix = "Download it first." if "://" in name else "Check the path."
        raise FileNotFoundError(f"There is no file or folder {name!r:.300}. {fix}")
    return path


def _decompressor(kind: str | None, name: str) -> tuple[Any, tuple[type[Exception], ...]]:
    """Return the `open` function of a compression, and the errors that only it raises."""
    if kind in ("gz", "bz2", "xz"):
        return {"gz": gzip, "bz2": bz2, "xz": lzma}[kind].open, ()
    for module in ("compression.zstd", "backports.zstd"):
        with suppress(ImportError):
            zstd = importlib.import_module(module)
            return zstd.open, (zstd.ZstdError,)
    raise ImportError(
        f"{name} is compressed with zstd, which needs Python 3.14 or the extra 'zstd': "
        'run pip install ".[zstd]" in a clone of sslda, or unpack the file.'
    )


def read_up_to(read: Callable[[int], bytes | None], size: int) -> bytes:
    """Read `size` bytes, unless they end first, without setting aside that much memory."""
    pieces = []
    while size > 0 and (piece := read(min(size, CHUNK_BYTES))):
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)


def suffix_of(name: str) -> str:
    """Return the extension in lower case, from under that of any compression."""
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in _COMPRESSION_SUFFIXES else path.suffix


def damaged(name: str, cause: object) -> DamagedError:
    return DamagedError(
        f"{name} is damaged or cut short ({str(cause).strip():.200}). "
        "Copy, download or save it again."
    )


def check_ratio(unpacked: int, packed: int, name: str, max_ratio: int = _MAX_RATIO) -> None:
    if unpacked > _FREE_BYTES + max_ratio * packed:
        raise ValueError(
            f"{name} unpacks to more than {_FREE_BYTES >> 20} MiB plus {max_ratio} times its "
            "size, which is the limit. If you trust it, unpack it first."
        )
