"""The pages of a WARC file, and the texts of a WET file (ISO 28500)."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from sslda._decoding import apply_charset
from sslda.datasets._open import Stream, damaged, read_up_to
from sslda.datasets._records import Examples, Options, Record
from sslda.text import MAX_LENGTH, is_binary

if TYPE_CHECKING:
    from fastwarc.warc import WarcRecord

_PAGE_TYPES = {"text/html", "application/xhtml+xml", "text/plain", "text/markdown", ""}
_ASSET_TYPE = re.compile(r"^(?:image|audio|video|font)/|css|script|json|font|[/+]xml$")
_CRAWLER_URL = re.compile(r"^(?:dns|metadata|urn|whois):|/robots\.txt$")
_CHUNK_HEADER = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]+)[ \t]*(?:;.*)?\r?\n")
_MAX_HEADER_BYTES = 2**20
_MAX_BLOCK_BYTES = MAX_LENGTH + _MAX_HEADER_BYTES


class _Unreadable(Exception):
    """The record is whole, but what the server sent in it cannot be used."""


def warc_records(stream: Stream, options: Options) -> Iterator[Record]:
    skipped, n_pages = Examples(), 0
    for number, headers, block in _blocks(stream):
        url = headers.get("warc-target-uri", "").strip("<>")
        if _CRAWLER_URL.search(url):
            continue
        try:
            page = _page(headers.get("content-type", ""), block)
        except _Unreadable as cause:
            skipped.add(f"{url:.150} ({cause})")
            continue
        if page is not None:
            n_pages += 1
            yield Record(url or str(number), page, "", {}, f"{stream.name}, record {number},")
    if skipped:
        options.warn(f"{stream.name} holds records that give no page, and are left out: {skipped}.")
    elif not n_pages:
        options.warn(f"{stream.name} holds no HTML or text page that was fetched with success.")


def _blocks(stream: Stream) -> Iterator[tuple[int, dict[str, str], bytes]]:
    """Yield the number, headers and content block of each record that may hold a page."""
    from fastwarc.warc import ArchiveIterator

    number = 0
    try:
        for number, record in enumerate(ArchiveIterator(stream, parse_http=False), 1):
            headers = {name.lower(): value for name, value in record.headers.items()}
            block = read_up_to(record.reader.read, _MAX_BLOCK_BYTES + 1)
            # FastWARC takes the end of the file for the end of a record.
            length = headers.get("content-length", "")
            if not length.isdecimal() or len(block) + record.reader.consume() != int(length):
                raise damaged(stream.name, f"record {number} is not whole")
            if headers.get("warc-type") in ("response", "resource", "conversion"):
                yield number, headers, block
    except OSError as error:
        raise damaged(stream.name, f"after record {number}: {error}") from None
    if not number or stream.read(1):
        raise damaged(stream.name, f"no record follows the first {number}")


def _page(content_type: str, block: bytes) -> str | bytes | None:
    """Return the page in a block, or None for an asset or a failed fetch."""
    is_http = content_type.startswith("application/http")
    if is_http:
        block, status, content_type = _final_response(block)
        if not 200 <= status < 300 or status == 204:
            return None
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type not in _PAGE_TYPES:
        if _ASSET_TYPE.search(media_type):
            return None
        raise _Unreadable(media_type)
    page = _body(block) if is_http and len(block) <= _MAX_BLOCK_BYTES else block
    if len(page) > MAX_LENGTH:
        raise _Unreadable(f"over the limit of {MAX_LENGTH:,} bytes")
    if is_binary(page):
        raise _Unreadable("binary")
    return apply_charset(page, content_type)


def _parse_http(block: bytes, auto_decode: Literal["none", "all"]) -> "WarcRecord":
    from fastwarc.warc import WarcRecord

    response = WarcRecord()
    response.is_http = True
    response.set_bytes_content(block)
    response.parse_http(auto_decode, max_header_len=_MAX_HEADER_BYTES, quirks_mode=True)
    return response


def _final_response(block: bytes) -> tuple[bytes, int, str]:
    """Return the block without any "100 Continue" at its start, its status and its Content-Type."""
    with suppress(OSError):
        block = re.sub(rb"\A(?:HTTP/\S+ 100.*\n(?:[^\r\n].*\n)*+\r?\n)+", b"", block)
        headers = _parse_http(block, "none").http_headers
        if headers.status_code is not None:
            return block, headers.status_code, headers.get("Content-Type") or ""
    raise _Unreadable("broken HTTP headers")


def _body(block: bytes) -> bytes:
    with suppress(OSError):
        return read_up_to(_parse_http(block, "all").reader.read, MAX_LENGTH + 1)
    # FastWARC gives nothing of a body that is cut short, that is bare deflate, or that the crawler
    # has decoded while it kept the headers. Crawls hold all three.
    response = _parse_http(block, "none")
    headers, body = response.http_headers, response.reader.read()
    if "chunked" in (headers.get("Transfer-Encoding") or "").lower():
        body = b"".join(_chunks(body)) or body
    coding = (headers.get("Content-Encoding") or "").strip().lower()
    if coding in ("", "identity") or (body.lstrip().startswith(b"<") and not is_binary(body)):
        return body
    return _decompress(body, coding)


def _chunks(body: bytes) -> Iterator[bytes]:
    position = 0
    while header := _CHUNK_HEADER.match(body, position):
        position = min(header.end() + int(header[1], 16), len(body))
        yield body[header.end() : position]


def _decompress(body: bytes, coding: str) -> bytes:
    """Return as much as can be decompressed, or the body itself if that is nothing."""
    from fastwarc.stream_io import BrotliReader

    if coding == "br":
        reader, page = BrotliReader(io.BytesIO(body)), bytearray()
        with suppress(OSError):
            while len(page) <= MAX_LENGTH and (piece := reader.read(256)):
                page += piece
        return bytes(page) or body
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):  # gzip or zlib, then bare deflate
        with suppress(zlib.error):
            return zlib.decompressobj(window).decompress(body, MAX_LENGTH + 1) or body
    return body
