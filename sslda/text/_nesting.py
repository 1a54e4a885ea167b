"""Keep the time that the parser takes linear in a page's length.

The HTML standard's tree construction searches the stack of open elements at most tags, and copies
each unclosed formatting element, such as <b>, into every later paragraph. Kernels find the tags and
estimate that cost. A page on which it is high has its tags balanced. Any other is left as it is.
"""

import re
from collections import defaultdict

import numpy as np

from sslda._jit import Kernel, inlined_no_refcount
from sslda.text._scanning import (
    COMMENT_END,
    COMMENT_START,
    END_TAG,
    EQUALS,
    GREATER,
    LESS,
    QUOTE,
    SLASH,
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

_MAX_DEPTH = 256
_MAX_COPIES = 200_000  # unclosed elements times tags
_MAX_ATTRIBUTES = 256
_LONG_ATTRIBUTES = 2000  # characters; in fewer, they are not counted
_MAX_SKIPPED = 3000  # tags inside comments and scripts
_MAX_IMPLIED_ENDS = 4  # that one start tag stands for

_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:=\s*+(?:"[^"]*+"|'[^']*+')?)?""")
_VOID = {"area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta"}
_VOID |= {"param", "source", "track", "wbr"}
_HEADINGS = "h1", "h2", "h3", "h4", "h5", "h6"
_SINGLETONS = {"html", "head", "body"}
_END_IS_OPTIONAL = {"p", "li", "dd", "dt", "tr", "td", "th", "thead", "tbody", "tfoot", "option"}
_FORMATTING = {"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong"}
_FORMATTING |= {"tt", "u"}

_VOID_HASHES, _HEADING_HASHES = hashes(_VOID), hashes(_HEADINGS)
_SINGLETON_HASHES, _OPTIONAL_HASHES = hashes(_SINGLETONS), hashes(_END_IS_OPTIONAL)
_SCRIPT_HASHES = hashes({"script", "style", "textarea"})
# Well-formed and with only text in them, these change no nesting.
_LEAF_HASHES = hashes({"a", "span", "i", "b", "sup", "li", "td", "th"})
(_TABLE_HASH,) = hashes({"table"})
_OTHER_COMMENT_END = as_array(b"--!>")
# By byte, whether it is in a set.
_IS_LETTER, _IS_SPACE, _IS_QUOTE, _ENDS_NAME, _IS_PLAIN = (
    np.array([bool(re.match(pattern, bytes([byte]))) for byte in range(256)])
    for pattern in (rb"[a-z]", rb"\s", rb"['\"]", rb"[\s/>]", rb"[\w-]")
)


def balance_if_costly(page: bytes) -> bytes:
    lowered, n_brackets = as_array(page.lower()), page.count(b"<")
    tags = np.empty((n_brackets, 4), np.int64)
    n_tags, n_skipped, longest = _find_tags(lowered, tags)
    tags = tags[:n_tags]
    n_unclosed = _count_unclosed(lowered, tags, np.empty(_MAX_DEPTH, np.int64))
    is_cheap = n_unclosed >= 0 and n_unclosed * n_brackets <= _MAX_COPIES
    if is_cheap and longest > _LONG_ATTRIBUTES:
        long = tags[tags[:, 2] - tags[:, 1] > _LONG_ATTRIBUTES, :3].tolist()
        is_cheap = not any(
            _has_too_many(page[name_end:end].decode())
            for start, name_end, end in long
            if page[start + 1] != SLASH
        )
    return page if is_cheap and n_skipped <= _MAX_SKIPPED else _balance(page, tags)


def _has_too_many(attributes: str) -> bool:
    is_long = len(attributes) > _LONG_ATTRIBUTES
    return is_long and len(_ATTRIBUTE.findall(attributes)) > _MAX_ATTRIBUTES


# Finding the tags


@Kernel
def _find_tags(page: np.ndarray, tags: np.ndarray) -> tuple[int, int, int]:
    """Fill a row for each tag: its start, its name's end, its attributes' end, and its end.

    A comment or a whole script has a row too, without a name. Return the number of rows, that of
    the "<" in comments and scripts, and the length of the longest attributes.
    """
    at = n_tags = n_skipped = longest = ZERO
    while at < len(page):
        start = find(page, at, LESS)
        at = start + 1
        if at >= len(page):
            break
        name_start = name_end = at + (page[at] == SLASH)
        if is_at(page, start, COMMENT_START):
            name_end = end = start
            at = _comment_end(page, start)
        elif name_start < len(page) and _IS_LETTER[page[name_start]]:
            while name_end < len(page) and not _ENDS_NAME[page[name_end]]:
                name_end += 1
            name, length = name_hash(page, at, name_end), name_end - at
            leaf_end = _leaf_end(page, name_end, name, length) if is_in(name, _LEAF_HASHES) else 0
            if leaf_end:
                at = leaf_end
                continue
            if name_end < len(page) and is_in(name, _SCRIPT_HASHES):
                at = find(page, find_end_tag(page, name_end + 1, name, length), GREATER) + 1
                name_end = end = start
            else:
                end = _attributes_end(page, name_end)
                at = end + 1
        else:
            continue
        tags[n_tags, 0], tags[n_tags, 1], tags[n_tags, 2] = start, name_end, end
        tags[n_tags, 3] = at
        n_tags += 1
        longest = end - name_end if end - name_end > longest else longest
        while name_end == start and end < at and end < len(page):
            n_skipped += page[end] == LESS
            end += 1
    return n_tags, n_skipped, longest


@inlined_no_refcount
def _comment_end(page: np.ndarray, start: int) -> int:
    at = start + 2  # "<!-->" is a whole comment
    while at < len(page):
        if is_at(page, at, COMMENT_END) or (at > start + 3 and is_at(page, at, _OTHER_COMMENT_END)):
            break
        at += 1
    return find(page, at, GREATER) + 1


@inlined_no_refcount
def _attributes_end(page: np.ndarray, at: int) -> int:
    while at < len(page) and page[at] != GREATER:
        at += 1
        if page[at - 1] == EQUALS:
            while at < len(page) and _IS_SPACE[page[at]]:
                at += 1
            if at < len(page) and _IS_QUOTE[page[at]]:
                quote = find(page, at + 1, page[at])
                at = quote + 1 if quote < len(page) else at
    return at


@inlined_no_refcount
def _leaf_end(page: np.ndarray, at: int, name: int, name_length: int) -> int:
    """From a name's end, pass up to 20 plain attributes, text and the end tag; or else return 0."""
    for _ in range(20):
        end = at + 1
        while end < len(page) and _IS_PLAIN[page[end]]:
            end += 1
        if not (end > at + 1 and page[at] == SPACE and is_at(page, end, VALUE_START)):
            break
        at = find(page, end + 2, QUOTE) + 1
    if at >= len(page) or page[at] != GREATER:
        return 0
    at = find(page, at, LESS)
    end = at + len(END_TAG) + name_length
    is_closed = end < len(page) and page[end] == GREATER and is_at(page, at, END_TAG)
    return end + 1 if is_closed and name_hash(page, end - name_length, end) == name else 0


# Estimating the cost


@Kernel
def _count_unclosed(page: np.ndarray, tags: np.ndarray, stack: np.ndarray) -> int:
    """Count the elements that are left open or are out of place; -1 if `stack` overflows."""
    depth = n_errors = singletons_seen = ZERO
    for row in range(len(tags)):
        start, name_end, end = tags[row, 0], tags[row, 1], tags[row, 2]
        if name_end == start:
            continue
        is_end = page[start + 1] == SLASH
        name = name_hash(page, start + 1 + is_end, name_end)
        if is_in(name, _HEADING_HASHES):  # any of them ends any other
            name = _HEADING_HASHES[0]
        top = depth - 1
        if is_end:
            n_open = 0
            while top >= 0 and stack[top] != name and stack[top] != _TABLE_HASH:
                n_open += not is_in(stack[top], _OPTIONAL_HASHES)
                top -= 1
            if top >= 0 and stack[top] == name:
                depth, n_errors = top, n_errors + n_open
        elif is_in(name, _SINGLETON_HASHES):
            bit = 1 << name % 61  # each of them has its own
            n_errors += singletons_seen & bit > 0
            singletons_seen |= bit
        elif is_in(name, _VOID_HASHES):
            pass
        elif end > name_end and page[end - 1] == SLASH and _closes_itself(page, name_end, end):
            n_errors += 1
        else:
            lowest = depth - _MAX_IMPLIED_ENDS
            while top >= 0 and top >= lowest and is_in(stack[top], _OPTIONAL_HASHES):
                if stack[top] == name:
                    depth = top
                    break
                top -= 1
            if depth == len(stack):
                return -1
            stack[depth] = name
            depth += 1
    return n_errors + depth


@inlined_no_refcount
def _closes_itself(page: np.ndarray, name_end: int, end: int) -> bool:
    """Tell whether a tag's last slash is not part of a value."""
    byte = page[end - 2]
    return end - 1 == name_end or byte == SPACE or _IS_QUOTE[byte]


# Balancing


def _balance(page: bytes, tags: np.ndarray) -> bytes:
    stack = _OpenElements()
    pieces: list[bytes] = []
    position = 0
    for start, name_end, attributes_end, end in tags.tolist():
        name = page[start + 1 : name_end].decode().lower()
        if not name:  # a comment or script, which inside <svg> or <title> may be none
            written: str | None = ""
        elif name[0] == "/":
            written = stack.end(name[1:])
        else:
            written = stack.start(name, page[name_end:attributes_end].decode())
        if written is not None:
            pieces += page[position:start], written.encode()
            position = end
    return b"".join([*pieces, page[position:]])


class _OpenElements:
    """The stack of open elements. `start` and `end` return a tag's replacement, or None."""

    def __init__(self) -> None:
        self.names: list[str] = []  # of the elements that the page has opened and not closed
        self._depths: dict[str, list[int]] = defaultdict(list)  # positions in `names`, by name
        self._kept: list[int] = []  # the positions of those that are not closed early
        self._seen_once: set[str] = set()

    def start(self, name: str, attributes: str) -> str | None:
        if has_too_many := _has_too_many(attributes):
            attributes = ""
        if name in self._seen_once:
            return ""
        before = after = ""
        if name in _SINGLETONS:
            self._seen_once.add(name)
        elif name in _VOID:
            pass
        elif attributes.endswith(('"/', "'/", " /")) or attributes == "/":
            after = f"</{_output_name(name)}>"
        else:
            before = self._close_before(name)
            self._depths[name].append(len(self.names))
            self._kept.append(len(self.names))
            self.names.append(name)
        if before or after or has_too_many or name in _FORMATTING:
            return f"{before}<{_output_name(name)}{attributes.removesuffix('/')}>{after}"
        return None

    def end(self, name: str) -> str | None:
        if name in _HEADINGS:  # any of them ends any other
            name = max(_HEADINGS, key=lambda each: self._depths[each][-1:])
        depths, tables = self._depths[name], self._depths["table"]
        if depths and depths[-1] == self._kept[-1] == len(self.names) - 1:  # the usual case
            del depths[-1], self._kept[-1], self.names[-1]
            return "</span>" if name in _FORMATTING else None
        if depths and not (tables and tables[-1] > depths[-1]):
            return self._close_from(depths[-1])
        return None if name in ("p", "br", "head") else ""

    def _close_before(self, name: str) -> str:
        if name in _END_IS_OPTIONAL and (depths := self._depths[name]):
            depth = depths[-1]
            is_near = len(self.names) - depth <= _MAX_IMPLIED_ENDS
            if is_near and _END_IS_OPTIONAL.issuperset(self.names[depth:]):
                return self._close_from(depth)
        if len(self._kept) < _MAX_DEPTH:
            return ""
        closed = [self.names[self._kept.pop()] for _ in range(_MAX_DEPTH // 2)]
        return "".join(f"</{_output_name(each)}>" for each in closed)

    def _close_from(self, depth: int) -> str:
        written = ""
        while len(self.names) > depth:
            name = self.names.pop()
            if self._depths[name].pop() == self._kept[-1]:
                self._kept.pop()
                written += f"</{_output_name(name)}>"
        return written


def _output_name(name: str) -> str:
    """Replace a formatting element with <span>, which the parser never reopens."""
    return "span" if name in _FORMATTING else name
