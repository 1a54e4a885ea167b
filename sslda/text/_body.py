"""Read the text out of a body that the parser has serialised, which beats visiting its nodes.

In the parser's output, names are in lower case, values are quoted, and elements are closed.
"""

import html
import re

import numpy as np
from numpy import uint64 as index

from sslda._jit import Kernel, inlined_no_refcount
from sslda.text._scanning import (
    COMMENT_END,
    COMMENT_START,
    END_TAG,
    GREATER,
    LESS,
    QUOTE,
    SPACE,
    VALUE_START,
    ZERO,
    as_array,
    find,
    find_end_tag,
    hashes,
    is_at,
    is_in,
    name_hash,
)

# A skipped element loses its content, but may still separate words.
SKIPPED = {"title", "svg", "annotation", "rt", "rp", "select", "datalist", "textarea"}
SKIPPED |= {"audio", "video", "canvas"}
HEADINGS = {"h1", "h2", "h3"}
BLOCKS = HEADINGS | {"h4", "h5", "h6", "p", "div", "br", "hr", "pre", "center", "blockquote"}
BLOCKS |= {"address", "article", "aside", "footer", "header", "hgroup", "main", "nav", "section"}
BLOCKS |= {"ul", "ol", "li", "dl", "dt", "dd", "dir", "menu", "table", "caption", "tr", "search"}
BLOCKS |= {"form", "fieldset", "legend", "figure", "figcaption", "details", "summary", "dialog"}
BLOCKS |= {"xmp", "listing", "plaintext", "marquee", "noscript"}
# These separate words, but not lines.
BOXES = {"td", "th", "img", "area", "button", "input", "label", "object", "embed", "math", "q"}
BOXES |= {"select", "textarea", "iframe", "svg", "audio", "video", "canvas"}

_SKIPPED, _HEADINGS, _BLOCKS, _BOXES = map(hashes, [SKIPPED, HEADINGS, BLOCKS, BOXES])
_WITH_ALT = hashes({"img", "area"})
# Nothing in these is escaped. All but a frame show it.
_RAW, _SHOWN_RAW = hashes({"iframe", "xmp", "plaintext"}), hashes({"xmp", "plaintext"})
_AMPERSAND, _LINE_END, _TAB, _RETURN = as_array(b"&\x00\t\r")
_AMP, _ALT, _INSTRUCTION = map(as_array, [b"amp;", b' alt="', b"<?"])
# A page saved from a browser that ran its scripts may hold the markup of a <noscript> as text.
_ESCAPED_NOSCRIPT = re.compile(r"<noscript>\s*+&lt;[^<]*+")


def read_body(markup: str) -> tuple[str, list[str]]:
    """Return the text, and that of each heading. A NUL, which no text holds, ends each line."""
    body = _ESCAPED_NOSCRIPT.sub("<noscript>", markup).encode()
    buffer = np.empty(len(body) + len(_AMP) * body.count(b"&"), np.uint8)
    spans = np.empty((len(body) // len("<h1>") + 1, 2), np.int32)
    length, n_headings = _write_text(as_array(body), body.rfind(b"-->"), buffer, spans)
    text = buffer[:length].tobytes()
    headings = [html.unescape(text[a:b].decode()) for a, b in spans[:n_headings].tolist()]
    return html.unescape(text.decode()), headings


@Kernel
def _write_text(
    body: np.ndarray, last_comment_end: int, text: np.ndarray, headings: np.ndarray
) -> tuple[int, int]:
    """Fill `text`, still escaped, and the headings' spans in it. Return how much of each."""
    at = length = n_headings = n_open_headings = n_open_skipped = ZERO
    while at < len(body):
        start = find(body, at, LESS)
        is_shown = n_open_skipped == 0
        if is_shown:
            length = _append(text, length, body, at, start)
        if start == len(body):
            break
        if is_at(body, start, COMMENT_START) and start + len(COMMENT_START) <= last_comment_end:
            at = start + len(COMMENT_START)
            while not is_at(body, at, COMMENT_END):
                at += 1
            at += len(COMMENT_END)
            continue
        if is_at(body, start, _INSTRUCTION):
            at = find(body, start, GREATER) + 1
            continue

        is_end = is_at(body, start, END_TAG)
        start = name_end = start + 1 + is_end
        while name_end < len(body) and body[name_end] != SPACE and body[name_end] != GREATER:
            name_end += 1
        name, at = name_hash(body, start, name_end), _tag_end(body, name_end) + 1
        is_block = is_in(name, _BLOCKS)
        if is_shown and (is_block or is_in(name, _BOXES)):
            text[length] = _LINE_END if is_block else SPACE
            length += is_block or length == 0 or text[length - 1] != SPACE

        if is_in(name, _SKIPPED):
            n_open_skipped = n_open_skipped - (n_open_skipped > 0) if is_end else n_open_skipped + 1
        elif not is_end and is_in(name, _RAW):
            end = find_end_tag(body, at, name, name_end - start)
            if is_shown and is_in(name, _SHOWN_RAW):
                length = _append_escaped_line(text, length, body, at, end)
            at = end + len(END_TAG) + name_end - start
            at += at < len(body) and body[at] == GREATER
        elif is_shown and is_in(name, _WITH_ALT):
            length = _append_alt(text, length, body, name_end, at - 1)
        elif is_shown and is_in(name, _HEADINGS):
            n_open_headings += -1 if is_end else 1
            if n_open_headings == 1 - is_end:
                headings[n_headings, 1 * is_end] = length
                n_headings += is_end
    return length, n_headings


@inlined_no_refcount
def _tag_end(body: np.ndarray, at: int) -> int:
    """Return where the next ">" stands that is in no attribute's value."""
    while at < len(body) and body[at] != GREATER:
        if is_at(body, at, VALUE_START):
            quote = find(body, at + len(VALUE_START), QUOTE)
            at = quote if quote < len(body) else at
        at += 1
    return at


@inlined_no_refcount
def _append(text: np.ndarray, length: int, source: np.ndarray, at: int, end: int) -> int:
    """Copy a span, with one space for a run of white space: few lines then need tidying."""
    was_space = length > 0 and text[length - 1] == SPACE
    while at < end:
        byte = source[index(at)]
        is_space = (byte == SPACE) | ((byte >= _TAB) & (byte <= _RETURN))
        text[index(length)] = SPACE if is_space else byte
        at, length, was_space = at + 1, length + 1 - (is_space & was_space), is_space
    return length


@inlined_no_refcount
def _append_escaped_line(text: np.ndarray, length: int, body: np.ndarray, at: int, end: int) -> int:
    while at < end:
        text[length] = body[at]
        length = _append(text, length + 1, _AMP, ZERO, len(_AMP) * (body[at] == _AMPERSAND))
        at += 1
    text[length] = _LINE_END
    return length + 1


@inlined_no_refcount
def _append_alt(text: np.ndarray, length: int, body: np.ndarray, at: int, end: int) -> int:
    while at < end and not is_at(body, at, _ALT):
        at += 1
    at += len(_ALT)
    quote = find(body, at, QUOTE) if at < end else end
    if quote < end:
        length = _append(text, length, body, at, quote)
        text[length] = SPACE
        length += 1
    return length
