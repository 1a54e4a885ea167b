"""Tell which saved files are pages, and read one."""

import email
import email.policy
import re
from contextlib import suppress
from typing import Any

from sslda._decoding import declared_encoding
from sslda.datasets._files.decoding import is_utf8, marked_encoding
from sslda.datasets._files.records import check_size
from sslda.datasets._files.streams import Stream
from sslda.text import MAX_LENGTH

PAGE_SUFFIXES = {".html", ".htm", ".xhtml", ".shtml", ".mht", ".mhtml", ".md", ".wiki", ".wikitext"}
#: Parts of pages, which nobody expects to be read.
ASSET_SUFFIXES = {".css", ".js", ".mjs", ".map", ".woff", ".woff2", ".ttf", ".otf", ".eot", ".svg"}
ASSET_SUFFIXES |= {".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico", ".bmp", ".tif"}
ASSET_SUFFIXES |= {".tiff", ".mp3", ".mp4", ".webm", ".ogg", ".wav"}

_HTML_DOCUMENT = re.compile(r"<(?:!doctype\s+html|html|head|body|title)[\s>]", re.IGNORECASE)


def start_of(stream: Stream) -> str:
    """Return the first characters, well enough decoded to look for ASCII in."""
    return stream.head.decode(marked_encoding(stream.head) or "latin-1", "replace").lstrip()


def is_html_document(stream: Stream) -> bool:
    start = start_of(stream)
    return start.startswith("<") and bool(_HTML_DOCUMENT.search(start, 0, 1024))


def read_page_file(stream: Stream, encoding: str | None) -> str | bytes:
    page = stream.read_up_to(MAX_LENGTH + 1)
    check_size(len(page), stream.name)
    if stream.suffix in (".mht", ".mhtml"):
        return _from_web_archive(page)
    # Saved pages come in a mixture of encodings, so those that tell their own keep it.
    if encoding is None or marked_encoding(page) or is_utf8(page):
        return page
    try:
        return page.decode(encoding)
    except UnicodeError:
        raise ValueError(
            f"{stream.name} is not valid {encoding}. Leave encoding= out to have each page's own "
            "encoding found."
        ) from None


def with_charset(page: bytes, content_type: str) -> str | bytes:
    """Decode a page whose Content-Type names a charset, unless it is plainly Unicode."""
    header = f"Content-Type: {content_type}\n\n".encode("latin-1", "replace")
    encoding = declared_encoding(header)
    if encoding is None:
        return page
    if own := marked_encoding(page) or (is_utf8(page) and "utf-8"):
        return page.decode(own, "replace")
    with suppress(UnicodeError):
        return page.decode(encoding)
    return page  # the server is wrong, so the page's own declaration decides


def _from_web_archive(archive: bytes) -> str | bytes:
    message: Any = email.message_from_bytes(archive, policy=email.policy.default)
    body = message.get_body(("html", "plain"))
    if body is None:
        return archive
    return with_charset(body.get_payload(decode=True), str(body["Content-Type"]))
