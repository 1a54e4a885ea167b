"""Split a WARC file into its records (ISO 28500), and find the next one after damage.

FastWARC's iterator cannot go back into a record that was cut short, where the next one starts.
"""

import importlib
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from sslda.datasets._open import CHUNK_BYTES, Stream, check_ratio, damaged, read_up_to
from sslda.datasets._records import DamagedError
from sslda.text import MAX_LENGTH

MAX_HEADER_BYTES = 2**20
#: The longest page with its HTTP headers. Of a longer block, only the start is kept.
MAX_BLOCK_BYTES = MAX_LENGTH + MAX_HEADER_BYTES

_FIELD = re.compile(rb"^([\w-]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)", re.MULTILINE)
_HEADER_END = re.compile(rb"\n\r*+\n")
_RECORD_START = re.compile(rb"WARC/\d\.\d++\r?\n")
_HEADER_END_OR_START = re.compile(_HEADER_END.pattern + b"|" + _RECORD_START.pattern)
_RECORD_END = re.compile(rb"\s*+(?:WARC/\d|\Z)")

_GZIP, _ZSTD, _ZSTD_DICTIONARY = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd", b"\x5d\x2a\x4d\x18"
_STEP_BYTES = 2**14
_MAX_FAILURES = 100
# How far to look back for the next member, which a cut one swallows until the data make no sense.
_REWIND_BYTES = 2**20

#: Unpacked bytes, with an error wherever some are missing.
_Pieces = Iterator[bytes | DamagedError]


class Block(NamedTuple):
    """A record, or what is left of one."""

    number: int
    headers: dict[str, str]
    content: bytes
    error: DamagedError | None = None


def parse_headers(data: bytes) -> tuple[dict[str, str], int]:
    """Return the WARC or HTTP headers by lower-case name, and where the blank line after them ends.

    As in a browser, a line that is no header is passed over. A repeated one is joined by commas.
    """
    end = found.end() if (found := _HEADER_END.search(data)) else len(data)
    fields: dict[str, list[str]] = {}
    for name, value in _FIELD.findall(data, 0, min(end, MAX_HEADER_BYTES)):
        fields.setdefault(name.decode().lower(), []).append(value.decode(errors="replace").strip())
    return {name: ", ".join(dict.fromkeys(values)) for name, values in fields.items()}, end


def warc_blocks(stream: Stream) -> Iterator[Block]:
    buffer = _Buffer(_pieces(stream))
    data = buffer.data
    for number in count(1):
        while buffer.fill(CHUNK_BYTES) and data[:1].isspace():
            buffer.skip(len(start := data[:256]) - len(start.lstrip()))
        if not data and not buffer.error:
            return
        headers, content = _take_record(buffer)
        if content is not None:
            yield Block(number, headers, content)
            continue
        while not (found := _RECORD_START.search(data)) and not buffer.is_at_end:
            del data[:-16]
            buffer.fill(CHUNK_BYTES)
        del data[: found.start() if found else len(data)]
        url = headers.get("warc-target-uri", "").strip("<>")
        cause = f"record {number} is not whole" + (f": {url}" if url else "")
        error = None if found else buffer.resume()
        yield Block(
            number, headers, b"", error if error and not url else damaged(stream.name, cause)
        )


class _Buffer:
    """The next bytes, up to the end of the file or to a place where some are missing."""

    def __init__(self, pieces: _Pieces) -> None:
        self.data, self._pieces = bytearray(), pieces
        self.is_at_end = False
        self.error: DamagedError | None = None

    def fill(self, size: int) -> int:
        while len(self.data) < size and not self.is_at_end:
            if isinstance(piece := next(self._pieces, None), bytes):
                self.data += piece
            else:
                self.is_at_end, self.error = True, piece
        return len(self.data)

    def skip(self, size: int) -> bool:
        """Drop bytes, and tell whether there were so many."""
        while size and (step := min(size, self.fill(1))):
            del self.data[:step]
            size -= step
        return not size

    def resume(self) -> DamagedError | None:
        error, self.error, self.is_at_end = self.error, None, False
        return error


def _take_record(buffer: _Buffer) -> tuple[dict[str, str], bytes | None]:
    """Return the headers and the block. If that is None, the next record is yet to be found."""
    data = buffer.data
    if not _RECORD_START.match(data):
        return {}, None
    # Headers end in a blank line, or, if they are cut, where the next record starts.
    found = _HEADER_END_OR_START.search(data, 1, MAX_HEADER_BYTES)
    is_whole = found and found[0].isspace()
    end = (found.end() if is_whole else found.start()) if found else MAX_HEADER_BYTES
    head = bytes(data[:end])
    headers, _ = parse_headers(head[: head.rfind(b"\n")])  # half a URL would mislead
    del data[:end]
    if not is_whole or not re.fullmatch("[0-9]{1,18}", headers.get("content-length", "")):
        return headers, None
    length, start = int(headers["content-length"]), None
    if length > MAX_BLOCK_BYTES:
        if buffer.fill(MAX_BLOCK_BYTES + 1) <= MAX_BLOCK_BYTES:
            return headers, None
        start = bytes(data[: MAX_BLOCK_BYTES + 1])
        if not buffer.skip(length):
            return headers, None
        length = 0
    # If junk follows, the record is still whole if it is closed and has swallowed no other.
    if buffer.fill(length + 64) < length or not (
        _RECORD_END.match(data, length, length + 64)
        or (data.startswith(b"\r\n\r\n", length) and not _RECORD_START.search(data, 0, length))
    ):
        return headers, None
    content = start or bytes(data[:length])
    del data[:length]
    return headers, content


def _pieces(stream: Stream) -> _Pieces:
    try:
        if stream.head.startswith(_GZIP):
            new = partial(zlib.decompressobj, zlib.MAX_WBITS | 16)
            yield from _members(stream, _GZIP, new, zlib.error)
        elif stream.head.startswith((_ZSTD, _ZSTD_DICTIONARY)):
            yield from _zstd_frames(stream)
        else:
            yield from iter(partial(stream.read, CHUNK_BYTES), b"")
    except DamagedError as error:
        yield error


def _zstd_frames(stream: Stream) -> _Pieces:
    """The first frame may hold a dictionary (IIPC, "Zstandard Compression for WARC Files")."""
    package = "compression" if sys.version_info >= (3, 14) else "backports"
    zstd, dictionary = importlib.import_module(f"{package}.zstd"), None
    if stream.head.startswith(_ZSTD_DICTIONARY):
        size = int.from_bytes(read_up_to(stream.read, 8)[4:], "little")
        content = read_up_to(stream.read, min(size, 2**26))
        try:
            if content.startswith(_ZSTD):
                content = zstd.ZstdDecompressor().decompress(content, 2**26)
            dictionary = zstd.ZstdDict(content)
            zstd.ZstdDecompressor(dictionary)
        except (zstd.ZstdError, ValueError):
            raise damaged(stream.name, "its zstd dictionary cannot be read") from None
    return _members(stream, _ZSTD, partial(zstd.ZstdDecompressor, dictionary), zstd.ZstdError)


def _members(stream: Stream, magic: bytes, new: Callable[[], Any], bad: type[Exception]) -> _Pieces:
    """Unpack gzip members or zstd frames. Crawlers write one a record, so each stands alone."""
    packed = _Buffer(iter(partial(stream.read, CHUNK_BYTES), b""))
    data, n_unpacked, n_failures = packed.data, 0, 0
    while packed.fill(_STEP_BYTES):
        if n_failures and not data.startswith(magic):
            packed.skip(found if (found := data.find(magic)) > 0 else max(len(data) - 4, 1))
            continue
        if not data[0]:  # padding
            packed.skip(len(start := data[:256]) - len(start.lstrip(b"\0")))
            continue
        # The last piece is held back until the checksum has passed.
        decompressor, position, held, is_first = new(), 0, b"", True
        try:
            while not decompressor.eof and packed.fill(position + 1) > position:
                step = bytes(data[position : position + _STEP_BYTES])
                position += len(step)
                for piece in _drain(decompressor, step):
                    check_ratio(n_unpacked := n_unpacked + len(piece), stream.tell(), stream.name)
                    if len(held) > CHUNK_BYTES:
                        yield held
                        held, is_first = b"", False
                    held += piece
                if position > 2 * _REWIND_BYTES:
                    del data[:_REWIND_BYTES]
                    position, is_first = position - _REWIND_BYTES, False
        except bad:
            # A call that fails gives nothing, not even the URL. Without its end, the record that
            # is at fault counts as cut.
            held = (_salvage(new(), data[:position], bad) if is_first else held)[:-8]
        yield held
        if decompressor.eof:
            del data[: position - len(decompressor.unused_data)]
            n_failures = 0
            continue
        if held or not n_failures:  # or else the magic number came by chance
            yield damaged(stream.name, "compressed data are broken or missing")
        if (n_failures := n_failures + 1) > _MAX_FAILURES:
            raise damaged(stream.name, f"{n_failures} broken parts in a row; the rest is not read")
        del data[:1]


def _drain(decompressor: Any, data: bytes) -> Iterator[bytes]:
    while not decompressor.eof and (piece := decompressor.decompress(data, 4 * CHUNK_BYTES)):
        yield piece
        data = getattr(decompressor, "unconsumed_tail", b"")  # zstd keeps that itself


def _salvage(decompressor: Any, data: bytearray, bad: type[Exception]) -> bytes:
    start = bytearray()
    with suppress(bad):
        for position in range(min(len(data), 2 * CHUNK_BYTES)):
            start += decompressor.decompress(data[position : position + 1])
            if len(start) > _REWIND_BYTES:
                break
    return bytes(start)
