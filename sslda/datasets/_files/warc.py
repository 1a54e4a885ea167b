"""The pages of a WARC file, and the texts of a WET file."""

import http.client
import io
import re
import zlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from sslda.datasets._files.page_files import with_charset
from sslda.datasets._files.records import Examples, Options, Record
from sslda.datasets._files.streams import CHUNK_BYTES, Stream, damaged
from sslda.text import MAX_LENGTH, is_binary

_PAGE_TYPES = {"text/html", "application/xhtml+xml", "text/plain", "text/markdown", ""}
_ASSET_TYPE = re.compile(r"^(?:image|audio|video|font)/|css|script|json|font|[/+]xml$")
_CRAWLERS_OWN = re.compile(r"^(?:dns|metadata|urn|whois):|/robots\.txt$")
_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]+[ \t]*(?:;.*)?\r?\n")
_MAX_RECORD = MAX_LENGTH + 2**20  # with its HTTP headers


class _Unreadable(Exception):
    """The record is whole, but what the server sent in it cannot be used."""


def warc_records(stream: Stream, options: Options) -> Iterator[Record]:
    skipped, n_pages = Examples(), 0
    for number, headers, block in _blocks(stream):
        url = headers.get("warc-target-uri", "").strip("<>")
        if _CRAWLERS_OWN.search(url):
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
    """Yield the number, headers and start of each record that may hold a page."""
    from fastwarc.warc import ArchiveIterator

    number = 0
    try:
        for number, record in enumerate(ArchiveIterator(stream, parse_http=False), 1):
            headers = {name.lower(): value for name, value in record.headers.items()}
            length = headers.get("content-length", "")
            pieces, size = [], 0
            while piece := record.reader.read(CHUNK_BYTES):
                pieces += [piece] if size <= _MAX_RECORD else []
                size += len(piece)
            # FastWARC takes the end of the file for the end of a record.
            if not length.isdecimal() or size != int(length):
                raise damaged(stream.name, f"record {number} is not whole")
            if headers.get("warc-type") in ("response", "resource", "conversion"):
                yield number, headers, b"".join(pieces)
    except OSError as error:
        raise damaged(stream.name, f"after record {number}: {error}") from None
    if not number or stream.read(1):
        raise damaged(stream.name, f"no record follows the first {number}")


def _page(content_type: str, block: bytes) -> str | bytes | None:
    response = _response(block) if content_type.startswith("application/http") else None
    if response is not None:
        if not 200 <= response.status < 300 or response.status == 204:
            return None
        content_type = response.headers.get("content-type", "")
    kind = content_type.partition(";")[0].strip().lower()
    if kind not in _PAGE_TYPES:
        if _ASSET_TYPE.search(kind):
            return None
        raise _Unreadable(kind)
    page = block if response is None or len(block) > _MAX_RECORD else _body(response)
    if len(page) > MAX_LENGTH:
        raise _Unreadable(f"over the limit of {MAX_LENGTH:,} bytes")
    if is_binary(page):
        raise _Unreadable("binary")
    return with_charset(page, content_type)


def _response(block: bytes) -> http.client.HTTPResponse:
    # Crawlers record newer protocols in the form of HTTP/1.1.
    file = io.BytesIO(re.sub(rb"\AHTTP/[23](?:\.0)?", b"HTTP/1.1", block))
    connection: Any = SimpleNamespace(makefile=lambda mode: file)
    response = http.client.HTTPResponse(connection)
    try:
        response.begin()
    except http.client.HTTPException:
        raise _Unreadable("broken HTTP headers") from None
    return response


def _body(response: http.client.HTTPResponse) -> bytes:
    # Some crawlers undo chunking and compression, and keep the headers that announce them.
    start = response.fp.tell()
    body = response.fp.read()
    if response.chunked and _CHUNK_SIZE.match(body):
        response.fp.seek(start)
        try:
            body = response.read()
        except http.client.IncompleteRead as cut:
            body = cut.partial or body
        except (http.client.HTTPException, OverflowError):
            raise _Unreadable("broken chunks") from None
    coding = response.headers.get("content-encoding", "").strip().lower()
    if coding in ("", "identity") or (body.lstrip().startswith(b"<") and not is_binary(body)):
        return body
    return _unpacked(body, coding)


def _unpacked(body: bytes, coding: str) -> bytes:
    if coding == "br":
        import brotli

        try:
            return brotli.Decompressor().process(body, output_buffer_limit=MAX_LENGTH + 1)
        except brotli.error:
            return body
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):  # gzip or zlib, then bare deflate
        try:
            return zlib.decompressobj(window).decompress(body, MAX_LENGTH + 1) or body
        except zlib.error:
            continue
    return body
