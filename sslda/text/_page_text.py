"""Extract what a reader sees of a page.

Resiliparse's own extraction is not used: it keeps hidden elements, and joins alt text and buttons
to the words beside them.
"""

import re
import warnings
from typing import NamedTuple

from sslda.text._html_parser import Node, parse, select
from sslda.text._markup import decode
from sslda.text._page_kind import html_in, is_binary

MAX_LENGTH = 10_000_000
_MAX_HEADING = 300  # characters; an unclosed <h1> holds the rest of its page

_UNSEEN = {"script", "style", "template", "title", "iframe", "noembed", "svg", "annotation"}
_UNSEEN |= {"select", "datalist", "textarea", "rt", "rp", "audio", "video", "canvas"}
_HEADINGS = {"h1", "h2", "h3"}
_BLOCKS = _HEADINGS | {"h4", "h5", "h6", "p", "div", "br", "hr", "pre", "center", "blockquote"}
_BLOCKS |= {"address", "article", "aside", "footer", "header", "hgroup", "main", "nav", "section"}
_BLOCKS |= {"ul", "ol", "li", "dl", "dt", "dd", "dir", "menu", "table", "caption", "tr", "search"}
_BLOCKS |= {"form", "fieldset", "legend", "figure", "figcaption", "details", "summary", "dialog"}
_BLOCKS |= {"xmp", "listing", "plaintext", "marquee", "noscript"}
_BOXES = {"td", "th", "img", "area", "button", "input", "label", "object", "embed", "math", "q"}
_BOXES |= {"select", "textarea", "iframe", "svg", "audio", "video", "canvas"}
# The parser leaves no NUL in a text, so one can stand for the end of a line.
_LINE_END = "\x00"
_SEPARATORS = dict.fromkeys(_BLOCKS, _LINE_END) | dict.fromkeys(_BOXES, " ")

_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*+:\s*+none|visibility\s*+:\s*+hidden)", re.I)
_FRAME_TAG = re.compile(r"</?(?:frameset|noframes)\b[^<>]*+>", re.I)
_TITLE_START = re.compile(r"<title>", re.I)
_TITLE_END = re.compile(r"</title[\s>]", re.I)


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


def read_page(page: str | bytes) -> PageText:
    source = decode(page) if isinstance(page, bytes) else page
    html = html_in(source)
    if html is None:
        return PageText("", source, is_html=False)
    document = parse(_repaired(html))
    _remove_hidden(document)
    summary = [_title(document), _description(document)]
    body, headings = _walk(document.query_selector("body"))
    return PageText(_as_lines(summary + headings), _as_lines([*summary, body]), is_html=True)


def _repaired(html: str) -> str:
    # Without these tags, what a page offers to browsers that show no frames becomes its body.
    html = _FRAME_TAG.sub(" ", html)
    # An unclosed title would hold all the markup after it.
    return html if _TITLE_END.search(html) else _TITLE_START.sub("<p>", html)


def _remove_hidden(document: Node) -> None:
    hidden = select(document, "dialog:not([open])")
    hidden += [n for n in select(document, "[hidden]") if n.getattr("hidden") != "until-found"]
    hidden += [n for n in select(document, "[style]") if _HIDING_STYLE.search(n.getattr("style"))]
    for node in hidden:
        # A page that hides all of itself does so only until its scripts have run.
        if node.tag not in ("html", "body") and node.parent is not None:
            node.parent.remove_child(node)


def _title(document: Node) -> str:
    of_pictures = set(select(document, "svg title"))
    return next((n.text for n in select(document, "title") if n not in of_pictures), "")


def _description(document: Node) -> str:
    contents: dict[str, str] = {}
    for meta in select(document, "meta[content]"):
        if content := meta.getattr("content").strip():
            name = meta.getattr("name", "") or meta.getattr("property", "")
            contents.setdefault(name.lower(), content)
    return contents.get("description") or contents.get("og:description", "")


def _walk(body: Node) -> tuple[str, list[str]]:
    """Return the text under the body, and that of each heading."""
    pieces: list[str] = []
    headings = []
    heading_depth, heading_start = -1, 0
    open_elements: list[tuple[Node, str]] = []
    node = None if body is None else body.first_child
    while node is not None or open_elements:
        if node is None:
            node, separator = open_elements.pop()
            pieces.append(separator)
            if len(open_elements) == heading_depth:
                headings.append(_shortened("".join(pieces[heading_start:])))
                heading_depth = -1
        elif (tag := node.tag) == "#text":
            pieces.append(node.text)
        else:
            separator = _SEPARATORS.get(tag, "")
            pieces.append(separator)
            if tag in ("img", "area"):
                pieces.append(f"{node.getattr('alt', '')} ")
            elif tag not in _UNSEEN and (child := node.first_child) is not None:
                if tag in _HEADINGS and heading_depth < 0:
                    heading_depth, heading_start = len(open_elements), len(pieces)
                open_elements.append((node, separator))
                node = child
                continue
        node = node.next
    return "".join(pieces), headings


def _shortened(heading: str) -> str:
    heading = _as_lines([heading])
    if len(heading) <= _MAX_HEADING:
        return heading
    return heading.partition("\n")[0][:_MAX_HEADING].rpartition(" ")[0]


def _as_lines(parts: list[str]) -> str:
    lines = _LINE_END.join(parts).split(_LINE_END)
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
