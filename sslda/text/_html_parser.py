"""Parse HTML with resiliparse, in linear time.

The HTML standard's tree construction searches the stack of open elements at most tags, and copies
each unclosed formatting element, such as <b>, into every later paragraph. A page on which that
would cost much has its tags balanced first. Any other goes to the parser as it is.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

#: An element or text of resiliparse's, whose classes differ between its versions.
Node = Any

_MAX_DEPTH = 256
_MAX_COPIES = 200_000  # unclosed elements times tags
_MAX_ATTRIBUTES = 256
_MAX_SKIPPED = 3000  # tags inside comments and scripts

_VALUE = r"""=\s*+(?:"[^"]*+"|'[^']*+')?"""
# Comments, scripts and well-formed elements with only text in them change no nesting.
_TAG = re.compile(
    r"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(script|style|textarea)[\s/>].*?(?:</\1[^>]*+>?|\Z)"
    r"""|(a|span|i|b|sup|li|td|th)(?: [\w-]++="[^"]*+"){0,20}>[^<]*+</\2>"""
    rf"|(/?)([a-z][^\s/>]*+)((?>(?:[^>=]++|{_VALUE})*))>?)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_ATTRIBUTE = re.compile(rf"[^\s/=]++(?:{_VALUE})?")
_VOID = {"area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta"}
_VOID |= {"param", "source", "track", "wbr"}
_HEADINGS = "h1", "h2", "h3", "h4", "h5", "h6"
_SINGLETONS = {"html", "head", "body"}
_END_IS_OPTIONAL = {"p", "li", "dd", "dt", "tr", "td", "th", "thead", "tbody", "tfoot", "option"}
_FORMATTING = {"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong"}
_FORMATTING |= {"tt", "u"}


def parse(source: str) -> Node:
    """Return the document's node. Decorate the caller with `avoid_dask_profiler`."""
    from resiliparse.parse.html import HTMLTree

    # The parser takes UTF-8, which has no lone surrogates.
    source = source.encode(errors="ignore").decode("utf-8-sig").replace("\x00", "")
    return HTMLTree.parse(_balance_if_costly(source)).document


def avoid_dask_profiler(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """On a Dask worker, run a function that parses in a thread of its own.

    The worker's profiler holds on to the frames of its tasks' threads. Resiliparse refuses to free
    a node that is dropped there: it prints an error, and the page stays in memory.
    """

    @wraps(function)
    def call(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        try:
            sys.modules["distributed"].get_worker()
        except (KeyError, AttributeError, ValueError):
            pass
        else:
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(function, *arguments, **options).result()
        return function(*arguments, **options)

    return call


def select(node: Node, selectors: str) -> list[Node]:
    # Resiliparse 2.1 takes quadratic time to iterate over its own list, but not to slice it.
    found = node.query_selector_all(selectors)
    return list(found[:]) if len(found) else []


def remove(node: Node) -> None:
    """Detach an element, unless it is the whole page: that is hidden only until scripts run."""
    if node.parent is not None and node.tag not in ("html", "body"):
        node.parent.remove_child(node)


def _balance_if_costly(source: str) -> str:
    stack = _OpenElements()
    edits = []
    n_skipped = 0
    for tag in _TAG.finditer(source):
        is_end, name, attributes = tag.group(3, 4, 5)
        if name:
            name = name.lower()
            written = stack.end(name) if is_end else stack.start(name, attributes)
            if written is not None:
                edits.append((*tag.span(), written))
        elif not tag[2]:  # a comment or script, which inside <svg> or <title> may be none
            n_skipped += source.count("<", *tag.span())
            edits.append((*tag.span(), ""))
    copies = (stack.n_errors + len(stack.names)) * source.count("<")
    if copies <= _MAX_COPIES and n_skipped <= _MAX_SKIPPED and not stack.exceeds_limits:
        return source
    pieces, position = [], 0
    for start, end, written in edits:
        pieces += [source[position:start], written]
        position = end
    return "".join([*pieces, source[position:]])


class _OpenElements:
    """The stack of open elements. `start` and `end` return a tag's replacement, or None."""

    def __init__(self) -> None:
        self.names: list[str] = []  # of the elements that the page has opened and not closed
        self.n_errors = 0
        self.exceeds_limits = False
        self._depths: dict[str, list[int]] = defaultdict(list)  # positions in `names`, by name
        self._kept: list[int] = []  # the positions of those that are not closed early
        self._seen_once: set[str] = set()

    def start(self, name: str, attributes: str) -> str | None:
        has_too_many = len(attributes) > 2000 and (
            len(_ATTRIBUTE.findall(attributes)) > _MAX_ATTRIBUTES
        )
        if has_too_many:
            self.exceeds_limits, attributes = True, ""
        if name in self._seen_once:
            self.n_errors += 1
            return ""
        before = after = ""
        if name in _SINGLETONS:
            self._seen_once.add(name)
        elif name in _VOID:
            pass
        elif attributes.endswith(('"/', "'/", " /")) or attributes == "/":
            self.n_errors += 1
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
            self.n_errors += sum(n not in _END_IS_OPTIONAL for n in self.names[depths[-1] + 1 :])
            return self._close_from(depths[-1])
        return None if name in ("p", "br", "head") else ""

    def _close_before(self, name: str) -> str:
        if name in _END_IS_OPTIONAL and (depths := self._depths[name]):
            depth = depths[-1]
            if len(self.names) - depth < 5 and _END_IS_OPTIONAL.issuperset(self.names[depth:]):
                return self._close_from(depth)
        if len(self._kept) < _MAX_DEPTH:
            return ""
        self.exceeds_limits = True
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
