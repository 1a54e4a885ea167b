"""Tell HTML from plain text, and both from binary files."""

import re

from sslda._decoding import BYTE_ORDER_MARKS, HTTP_HEADERS

_START = 1024  # characters
# These formats may begin with text. Any other gives itself away by its control characters.
_SIGNATURE = re.compile(r"%PDF-\d|%!PS|GIF8[79]a|.PNG\r?\n|\x1f.\x08|PK\x03\x04|\xff\xd8\xff")
# Without those that old plain text uses: backspace, form feed, end of file and escape.
_CONTROL = re.compile(r"[\x00-\x07\x0e-\x19\x1c-\x1f]")

_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_NAMES = (
    "a|abbr|address|article|aside|b|base|basefont|big|blockquote|body|br|button|center|cite|code|"
    "dd|details|div|dl|dt|em|figure|font|footer|form|frame|frameset|h[1-6]|head|header|hr|html|i|"
    "iframe|img|input|label|li|link|main|meta|nav|noscript|ol|option|p|pre|script|section|select|"
    "small|span|strong|style|sub|sup|svg|table|tbody|td|template|th|title|tr|tt|u|ul"
)
_OPENING = re.compile(
    r"(?>(?:[\s\ufeff]++|<!--.*?(?:-->|\Z)|<(?:\?|!(?!doctype\s++html))[^>]*+>)*)"
    rf"<(?:!doctype\s++html|/?(?:{_NAMES})(?:\s[^>]*+|/)?>)",
    _FLAGS,
)
# Attributes must have a value, or "a <b and c> d" would hold a tag.
_TAG = re.compile(rf"</?(?:{_NAMES})(?:\s[^<>=]*+=[^<>]*+|\s*+/?)>", _FLAGS)
_DOCUMENT = re.compile(r"<(?:!doctype\s++html|html|head)\b[^<>]*+>\s*+<|</title>\s*+<", _FLAGS)
_BREAK_IN_USE = re.compile(r"<br(?<=[\w.,!?]<br) ?/?>", _FLAGS)
_MIN_TAGS = 6
_MAX_CHARACTERS_A_TAG = 200
_MIN_SHARE_BETWEEN_TAGS = 0.8


def is_binary(page: str | bytes) -> bool:
    start = page[:_START]
    if isinstance(start, bytes):
        marked = (name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark))
        start = start.decode(next(marked, "latin-1"), "replace")
    if _SIGNATURE.match(start):
        return True
    # One in ten random bytes is such a character. Text may draw a frame with one or two kinds.
    controls = _CONTROL.findall(start)
    return len(controls) > 2 + len(start) // 30 and ("\x00" in controls or len(set(controls)) > 2)


def html_in(source: str) -> str | None:
    """Return the page without any saved HTTP headers, or None if it is plain text."""
    if "<" not in source:
        return None
    headers = HTTP_HEADERS.match(source)
    if headers and re.search(r"(?im)^(?:HTTP/\d|content-type:\s*text/html)", headers[0]):
        source = source[headers.end() :]
    return source if _is_html(source) else None


def _is_html(source: str) -> bool:
    if _OPENING.match(source) or _BREAK_IN_USE.search(source):
        return True
    # Text comes first: either junk before a page, or prose that quotes some tags.
    if _DOCUMENT.search(source, 0, _START) and source.rstrip().endswith(">"):
        return True
    spans = [tag.span() for tag in _TAG.finditer(source)]
    if len(spans) > 1 and "\n" not in source.strip():  # a snippet, as from a feed
        return any(source[start + 1] == "/" for start, _ in spans) or len(spans) >= _MIN_TAGS
    return len(spans) >= max(_MIN_TAGS, len(source) / _MAX_CHARACTERS_A_TAG) and spans[-1][
        1
    ] - spans[0][0] >= _MIN_SHARE_BETWEEN_TAGS * len(source)
