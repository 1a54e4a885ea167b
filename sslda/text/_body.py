"""Read the text out of a body that the parser has serialised, which beats visiting its nodes.

In the parser's output, names are in lower case, values are quoted, and elements are closed.
"""

import html
import re
import unicodedata
from itertools import pairwise, takewhile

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


def read_body(markup: str, separates_items: bool = False) -> tuple[str, list[str]]:
    """Return the text, and that of each heading. A NUL, which no text holds, ends each line."""
    body = _ESCAPED_NOSCRIPT.sub("<noscript>", markup).encode()
    text, spans, seams = _scan(body)
    if separates_items and (cuts := _find_cuts(body, seams)):
        text, spans, _ = _scan(b" ".join(body[a:b] for a, b in pairwise([0, *cuts, len(body)])))
    return html.unescape(text.decode()), [html.unescape(text[a:b].decode()) for a, b in spans]


def _scan(body: bytes) -> tuple[bytes, list[list[int]], list[list[int]]]:
    text = np.empty(len(body) + len(_AMP) * body.count(b"&"), np.uint8)
    headings = np.empty((len(body) // len("<h1>") + 1, 2), np.int32)
    seams = np.empty_like(headings)
    sizes = _write_text(as_array(body), body.rfind(b"-->"), text, headings, seams)
    return text[: sizes[0]].tobytes(), headings[: sizes[1]].tolist(), seams[: sizes[2]].tolist()


@Kernel
def _write_text(
    body: np.ndarray,
    last_comment_end: int,
    text: np.ndarray,
    headings: np.ndarray,
    seams: np.ndarray,
) -> tuple[int, int, int]:
    """Fill `text`, still escaped, the headings' spans in it, and the seams' spans in `body`.

    A seam is a run of inline tags with no space on either side, in which an element ends and then
    one starts. Return how much of each array is filled.
    """
    at = length = n_headings = n_open_headings = n_open_skipped = n_seams = run_start = ZERO
    is_joined = has_end = has_start = False  # of the tags since the last text
    while at < len(body):
        start = find(body, at, LESS)
        is_shown = n_open_skipped == 0
        if is_shown:
            length = _append(text, length, body, at, start)
        if start > at:
            if is_shown and is_joined and has_start and body[at] > SPACE:
                seams[n_seams, 0], seams[n_seams, 1] = run_start, at
                n_seams += 1
            run_start, is_joined, has_end, has_start = start, body[start - 1] > SPACE, False, False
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
        has_end, has_start = has_end | is_end, has_start | (has_end & (not is_end))
        if is_shown and (is_block or is_in(name, _BOXES)):
            is_joined = False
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
    return length, n_headings, n_seams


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


# Items side by side. Style sheets set them apart, so only the markup and the letters can tell.

_TAG = re.compile(rb"<(/?)([a-z][^ <>]*+)([^<>]*+)>")
_ITEM = re.compile(rb"span|time|data|output|.+-.*")  # the last is a custom element
_LINKS = re.compile(rb"</a>(?:<[^<>]*+>){0,8}<a[ >]")
_TARGET = re.compile(rb' href="(?!#?"|javascript:)([^"]*+)"')
# Word processors cut text into such spans anywhere, also within a word.
_STYLED_RUN = re.compile(rb' (?:style|lang)="')
_TAG_REACH, _LETTER_REACH = 2000, 16  # bytes beside a seam
_MAX_SEAMS = 20_000  # judging one takes as long as reading a paragraph


def _find_cuts(body: bytes, seams: list[list[int]]) -> list[int]:
    """Return where a space belongs. Past the limit, that is only between links."""
    cuts = [end for start, end in seams[:_MAX_SEAMS] if _is_between_items(body, start, end)]
    return cuts + [end for start, end in seams[_MAX_SEAMS:] if _LINKS.search(body, start, end)]


def _is_between_items(body: bytes, start: int, end: int) -> bool:
    """Tell whether a seam lies between two items, and not within a word."""
    ended, begun = set(), {}  # an empty element, such as an icon, is in neither
    for is_end, name, attributes in _TAG.findall(body, start, end):
        if not is_end:
            begun[name] = attributes
        elif begun.pop(name, None) is None:
            ended.add(name)
    left, names = body[max(0, start - _TAG_REACH) : start], ended | begun.keys()
    are_links = b"a" in ended and b"a" in begun
    if are_links:  # editors cut one link into several where its style changes
        target = _TARGET.findall(begun[b"a"])
        if not target or target != _TARGET.findall(_last_attributes(left, b"a")):
            return True
    if b"option" in begun:
        return True

    are_items = b"a" in names or all(any(map(_ITEM.fullmatch, side)) for side in (ended, begun))
    if not (ended and begun and are_items) or names & {b"wbr", b"ruby"}:
        return False
    before = _first_letters(left[-_LETTER_REACH:].decode(errors="ignore")[::-1])
    after = _first_letters(body[end : end + _LETTER_REACH].decode(errors="ignore"))
    if not all(len(side) > 1 or side.isdigit() for side in (before, after)):
        return False  # punctuation, a drop cap, or a span for each letter
    if (before[0].islower() and after[0].isupper()) or left.rfind(b"<nav") > left.rfind(b"</nav"):
        return True
    if are_links or _STYLED_RUN.search(body, start, end):
        return False
    return not after[0].islower() or any(
        b" class=" in begun[name] and begun[name] == _last_attributes(left, name)
        for name in ended & begun.keys()
    )


def _last_attributes(markup: bytes, name: bytes) -> bytes:
    at = max(markup.rfind(b"<" + name + end) for end in (b" ", b">"))
    return tag[3] if at >= 0 and (tag := _TAG.match(markup, at)) else b""


def _first_letters(text: str) -> str:
    """Return the letters and digits that a text starts with, less their combining marks."""
    unmarked = (each for each in text if unicodedata.category(each)[0] != "M")
    return "".join(takewhile(str.isalnum, unmarked))
