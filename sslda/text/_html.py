"""Tell HTML from plain text and from binary files, and extract a page's visible text.

Resiliparse's own extraction is not used: it keeps hidden elements, and joins alt text and buttons
to the words beside them.
"""

import re
import warnings
from typing import NamedTuple

from sslda._decoding import HTTP_HEADERS, bom_encoding, decode
from sslda.text._html_parser import Node, avoid_dask_profiler, parse, remove, select

MAX_LENGTH = 10_000_000
# Each element costs the parser far more than a character does. A long article has 10,000.
_MAX_ELEMENTS = 500_000


class PageText(NamedTuple):
    #: The title, the description and the headings down to <h3>.
    heading: str
    text: str
    is_html: bool


def html_to_text(page: str | bytes) -> str:
    """Return a page's title, description and visible text, one line a block.

    Parameters
    ----------
    page : str or bytes
        HTML or plain text, up to 10 million characters or bytes. Bytes are decoded as a browser
        would. Plain text comes back whole. A binary file gives "" and a warning.

    Returns
    -------
    text : str
        The page's text.

    Examples
    --------
    >>> print(html_to_text(b"<title>Owls</title><p>Caf&eacute; <b>ow</b>ls<script>f()</script>"))
    Owls
    Café owls
    >>> html_to_text("if a < b, write to <owl@example.org>")
    'if a < b, write to <owl@example.org>'
    """
    check_page(page, "The page")
    if is_binary(page):
        warnings.warn(
            "The page is a binary file, such as an image, PDF or archive, so it gives no text. "
            "Unpack it or extract its text first.",
            UserWarning,
            stacklevel=2,
        )
        return ""
    return read_page(page).text


def check_page(page: object, name: str) -> None:
    if not isinstance(page, str | bytes):
        raise ValueError(
            f"{name} is a {type(page).__name__}, not text. Pass a page's content as one str or "
            "bytes, as Path.read_bytes() gives it."
        )
    if len(page) > MAX_LENGTH and not is_binary(page):
        unit = "characters" if isinstance(page, str) else "bytes"
        raise ValueError(
            f"{name} has {len(page):,} {unit}, over the limit of {MAX_LENGTH:,}. "
            "Check that it is one page, or cut it shorter."
        )


def check_elements(page: str | bytes, name: str, limit: int = _MAX_ELEMENTS) -> None:
    source = page.decode("latin-1") if isinstance(page, bytes) else page
    n_ends = source.count("</")  # a stray one may make an element too
    if (n_elements := max(source.count("<") - n_ends, n_ends)) > limit:
        raise ValueError(
            f"{name} has {n_elements:,} HTML elements, over the limit of {limit:,}. "
            "Check that it is one page, or cut it shorter."
        )


def read_page(page: str | bytes, *, rules: int = 2, name: str = "The page") -> PageText:
    """`rules` is 1 for the models of format 1, which must read pages as they did in training."""
    source = decode(page) if isinstance(page, bytes) else page
    if "<" in source and _is_html(markup := _without_http_headers(source)):
        if rules > 1:
            check_elements(markup, name)
        return _extract_text(markup, rules)
    return PageText("", source, is_html=False)


# Content sniffing

_SNIFF_LENGTH = 1024  # characters
# These formats may begin with text. Any other is recognised by its control characters.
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
_MAX_CHARACTERS_PER_TAG = 200
_MIN_SHARE_BETWEEN_TAGS = 0.8


def is_binary(page: str | bytes) -> bool:
    start = page[:_SNIFF_LENGTH]
    if isinstance(start, bytes):
        # UTF-16 and UTF-32 are full of NULs. Latin-1 maps each byte to itself.
        start = start.decode(bom_encoding(start) or "latin-1", "replace")
    if _SIGNATURE.match(start):
        return True
    # One in ten random bytes is such a character. Text may draw a frame with one or two kinds.
    controls = _CONTROL.findall(start)
    return len(controls) > 2 + len(start) // 30 and ("\x00" in controls or len(set(controls)) > 2)


def _without_http_headers(source: str) -> str:
    """Drop the headers that a crawler saved, but not those of a mail."""
    headers = HTTP_HEADERS.match(source)
    if headers and re.search(r"(?im)^(?:HTTP/\d|content-type:\s*text/html)", headers[0]):
        return source[headers.end() :]
    return source


def _is_html(source: str) -> bool:
    if _OPENING.match(source) or _BREAK_IN_USE.search(source):
        return True
    # Text comes first: either junk before a page, or prose that quotes some tags.
    if _DOCUMENT.search(source, 0, _SNIFF_LENGTH) and source.rstrip().endswith(">"):
        return True
    spans = [tag.span() for tag in _TAG.finditer(source)]
    if len(spans) > 1 and "\n" not in source.strip():  # a snippet, as from a feed
        return any(source[start + 1] == "/" for start, _ in spans) or len(spans) >= _MIN_TAGS
    is_dense = len(spans) >= max(_MIN_TAGS, len(source) / _MAX_CHARACTERS_PER_TAG)
    return is_dense and spans[-1][1] - spans[0][0] >= _MIN_SHARE_BETWEEN_TAGS * len(source)


# Text extraction

_MAX_HEADING = 300  # characters; an unclosed <h1> holds the rest of its page
_REMOVED = "script, style, template, noembed, svg title, dialog:not([open])"
_MAY_BE_REMOVED = re.compile(rb"<(?:script|style|template|noembed|svg|dialog)")
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*+:\s*+none|visibility\s*+:\s*+hidden)", re.I)
_FRAME_TAG = re.compile(r"</?(?:frameset|noframes)\b[^<>]*+>", re.I)
_ENDLESS_COMMENT = re.compile(r"<!--(?![^<>]*+>)")  # it has no ">" of its own either
_TITLE_START = re.compile(r"<title>", re.I)
_TITLE_END = re.compile(r"</title[\s>]", re.I)


@avoid_dask_profiler
def _extract_text(markup: str, rules: int) -> PageText:
    from sslda.text._body import read_body  # imports Numba

    # Looking for a word is much quicker than a search of the tags or the tree that finds nothing.
    lowered = markup.encode(errors="ignore").replace(b"\x00", b"").lower()
    document = parse(_repaired(markup, lowered, rules))
    _remove_hidden(document, lowered)
    title, body = document.query_selector("title"), document.query_selector("body")
    summary = [
        "" if title is None else title.text,
        _description(document) if b"<meta" in lowered else "",
    ]
    text, headings = read_body("" if body is None else body.html, separates_items=rules > 1)
    headings = [_shortened(heading) for heading in headings]
    return PageText(_as_lines(summary + headings), _as_lines([*summary, text]), is_html=True)


def _repaired(markup: str, lowered: bytes, rules: int) -> str:
    # Without these tags, what a page offers to browsers that show no frames becomes its body.
    if b"frame" in lowered:
        markup = _FRAME_TAG.sub(" ", markup)
    # Old browsers ended a comment at ">" if nothing closed it, and old pages rely on that.
    closed = max(markup.rfind("-->"), markup.rfind("--!>"), 0)
    rest = _ENDLESS_COMMENT.sub(" ", markup[closed:]) if rules > 1 else markup[closed:]
    markup = markup[:closed] + rest.replace("<!--", "<!")
    # An unclosed title would hold all the markup after it.
    return markup if _TITLE_END.search(markup) else _TITLE_START.sub("<p>", markup)


def _remove_hidden(document: Node, lowered: bytes) -> None:
    hidden = select(document, _REMOVED) if _MAY_BE_REMOVED.search(lowered) else []
    if b"hidden" in lowered:
        hidden += [n for n in select(document, "[hidden]") if n.getattr("hidden") != "until-found"]
    if b"style" in lowered:
        styled = select(document, "[style]")
        hidden += [node for node in styled if _HIDING_STYLE.search(node.getattr("style"))]
    for node in hidden:
        remove(node)


def _description(document: Node) -> str:
    contents: dict[str, str] = {}
    for meta in select(document, "meta[content]"):
        if content := meta.getattr("content").strip():
            name = meta.getattr("name", "") or meta.getattr("property", "")
            contents.setdefault(name.lower(), content)
    return contents.get("description") or contents.get("og:description", "")


def _shortened(heading: str) -> str:
    heading = _as_lines([heading])
    if len(heading) <= _MAX_HEADING:
        return heading
    line = heading.partition("\n")[0]
    return line if len(line) <= _MAX_HEADING else line[:_MAX_HEADING].rpartition(" ")[0]


def _as_lines(parts: list[str]) -> str:
    lines = filter(None, map(str.strip, "\x00".join(parts).split("\x00")))  # see `read_body`
    # The only white space that is printable is the plain space.
    return "\n".join(
        [
            line if line.isprintable() and "  " not in line else " ".join(line.split())
            for line in lines
        ]
    )
