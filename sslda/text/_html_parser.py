"""Parse HTML with resiliparse."""

import sys
from codecs import BOM_UTF8
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

#: An element or text of resiliparse's, whose classes differ between its versions.
Node = Any


def parse(source: str) -> Node:
    """Return the document's node. Decorate the caller with `avoid_dask_profiler`."""
    from resiliparse.parse.html import HTMLTree

    from sslda.text._nesting import balance_if_costly  # imports Numba

    # The parser takes UTF-8, which has no lone surrogates.
    page = source.encode(errors="ignore").removeprefix(BOM_UTF8).replace(b"\x00", b"")
    return HTMLTree.parse(balance_if_costly(page).decode()).document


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
