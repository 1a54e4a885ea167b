"""Helpers of the kernels that read UTF-8.

An unsigned `index` spares the test for a negative one.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy import uint64 as index

from sslda._jit import inlined_no_refcount


def as_array(text: bytes) -> np.ndarray:
    return np.frombuffer(text, np.uint8)


# Numba passes no bytes as constants, and compiles a helper anew for each plain int argument.
ZERO: Any = np.int64(0)
LESS, GREATER, SLASH, EQUALS, QUOTE, APOSTROPHE, SPACE = as_array(b"<>/=\"' ")
COMMENT_START, COMMENT_END, END_TAG, VALUE_START = map(as_array, [b"<!--", b"-->", b"</", b'="'])


@inlined_no_refcount
def find(page: np.ndarray, at: int, byte: int) -> int:
    """Return where a byte next stands, or else a position past the page."""
    while at < len(page) and page[index(at)] != byte:
        at += 1
    return at


@inlined_no_refcount
def is_at(page: np.ndarray, at: int, text: np.ndarray) -> bool:
    n_same = 0
    while (
        n_same < len(text) and at + n_same < len(page) and page[index(at + n_same)] == text[n_same]
    ):
        n_same += 1
    return n_same == len(text)


@inlined_no_refcount
def name_hash(page: np.ndarray, at: int, end: int) -> int:
    """Return the number that stands for an element's name, as kernels are slow with strings."""
    number = 0
    while at < end and at < len(page):
        number = (257 * number + page[index(at)]) & (2**54 - 1)
        at += 1
    return number


def hashes(names: Iterable[str]) -> np.ndarray:
    """Return the `name_hash` of ASCII names, without compiling it."""
    return np.array([name_hash.py_func(name.encode(), 0, len(name)) for name in names], np.int64)


@inlined_no_refcount
def is_in(name: int, names: np.ndarray) -> bool:
    is_found = False
    for at in range(len(names)):
        is_found |= names[at] == name
    return is_found


@inlined_no_refcount
def find_end_tag(page: np.ndarray, at: int, name: int, name_length: int) -> int:
    """Return where "</" and a name next stand, or else a position past the page."""
    while at < len(page):
        if is_at(page, at, END_TAG) and name_hash(page, at + 2, at + 2 + name_length) == name:
            break
        at += 1
    return at


@inlined_no_refcount
def append(buffer: np.ndarray, length: int, source: np.ndarray, at: int, end: int) -> int:
    """Copy a span to the end of what a buffer holds, and return the new length."""
    while at < end:
        buffer[index(length)] = source[index(at)]
        at, length = at + 1, length + 1
    return length
