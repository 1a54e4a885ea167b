"""What a stored value must be like. Kernels trust their arrays, so a file must not mislead them.

A rule names the lengths of an array's axes. The first use of a name gives it its size, and every
later use within one estimator must agree.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import csr_array

Sizes = dict[str, int]
Rule = Callable[[Any, Sizes], None]
#: A fixed length, a named one, or one that follows from others.
Length = int | str | Callable[[Sizes], int]
Fields = Mapping[str, Rule]

_KINDS = {"integers": "iu", "reals": "f", "flags": "b", "labels": "OUbiuf"}


class Damaged(Exception):
    """A fault in a stored model, and the parts that it lies in, outermost first."""

    def __init__(self, fault: str) -> None:
        self.fault = fault
        self.parts: list[str] = []

    def __str__(self) -> str:
        return f"in {'.'.join(self.parts)}, {self.fault}" if self.parts else self.fault


@contextmanager
def inside(part: str) -> Iterator[None]:
    """Report, as damage to a part, whatever its stored values make the code that reads them do."""
    try:
        try:
            yield
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise Damaged(f"{type(error).__name__}: {error!s:.200}") from error
    except Damaged as damage:
        damage.parts.insert(0, part)
        raise


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise Damaged(fault)


def check_fields(owner: Any, fields: Fields, sizes: Sizes) -> None:
    for name, rule in fields.items():
        with inside(name):
            rule(getattr(owner, name), sizes)


def check_length(found: int, length: Length, sizes: Sizes) -> None:
    if isinstance(length, str):
        wanted = sizes.setdefault(length, found)
        require(found == wanted, f"there are {found:,} {length} where {wanted:,} are expected")
    else:
        wanted = _size(length, sizes)
        require(found == wanted, f"a length is {found:,} where {wanted:,} is expected")


def anything(value: Any, sizes: Sizes) -> None:
    """The rule of a value that is only shown, or whose reader checks it."""


def instance(*types: type) -> Rule:
    def check(value: Any, sizes: Sizes) -> None:
        wanted = " or ".join(each.__name__ for each in types)
        require(isinstance(value, types), f"a {type(value).__name__} stands for a {wanted}")

    return check


def number(lowest: float = -np.inf, highest: float = np.inf) -> Rule:
    def check(value: Any, sizes: Sizes) -> None:
        instance(int, float, np.number)(value, sizes)
        require(np.isfinite(value) and lowest <= value <= highest, f"{value} is out of range")

    return check


def count(length: Length) -> Rule:
    def check(value: Any, sizes: Sizes) -> None:
        instance(int, np.integer)(value, sizes)
        require(value >= 0, f"{value} is out of range")
        check_length(int(value), length, sizes)

    return check


def array(
    of: str | type, *shape: Length, lowest: float = -np.inf, below: Length | None = None
) -> Rule:
    """`of` is a key of `_KINDS`, or the very type that a kernel reads. Numbers must be finite."""

    def check(value: Any, sizes: Sizes) -> None:
        table(of, *shape)(value, sizes)
        if value.size and value.dtype.kind in "iuf":
            least, most = value.min().item(), value.max().item()
            require(np.isfinite([least, most]).all(), "a number is NaN or infinite")
            require(least >= lowest, f"{least} is out of range")
            require(below is None or most < _size(below, sizes), f"{most} is out of range")

    return check


def table(of: str | type, *shape: Length) -> Rule:
    """An `array` whose values may be anything, NaN too."""

    def check(value: Any, sizes: Sizes) -> None:
        instance(np.ndarray)(value, sizes)
        is_right = value.dtype.kind in _KINDS[of] if isinstance(of, str) else value.dtype == of
        require(is_right, f"an array of {value.dtype} stands for one of {of}")
        _check_shape(value.shape, shape, sizes)
        if value.dtype == object:
            is_plain = all(isinstance(item, str | int | float | np.generic) for item in value.flat)
            require(is_plain, "a label or word is neither text nor a number")

    return check


def indices(below: Length, *shape: Length, lowest: int = 0) -> Rule:
    """Without a shape, a row of any length."""

    def check(value: Any, sizes: Sizes) -> None:
        array("integers", *(shape or [len(value)]), lowest=lowest, below=below)(value, sizes)

    return check


def sparse(*shape: Length) -> Rule:
    def check(value: Any, sizes: Sizes) -> None:
        instance(csr_array)(value, sizes)
        _check_shape(value.shape, shape, sizes)
        require(np.isfinite(value.data).all(), "a number is NaN or infinite")

    return check


def part(kind: type, fields: Fields, *more: Rule) -> Rule:
    """An object that shares its owner's sizes."""

    def check(value: Any, sizes: Sizes) -> None:
        instance(kind)(value, sizes)
        check_fields(value, fields, sizes)
        for rule in more:
            rule(value, sizes)

    return check


def each(rule: Rule, length: Length | None = None, kind: type = list) -> Rule:
    """The items of a list, or the values of a dict."""

    def check(value: Any, sizes: Sizes) -> None:
        instance(kind)(value, sizes)
        if length is not None:
            check_length(len(value), length, sizes)
        for item in value.values() if isinstance(value, dict) else value:
            rule(item, sizes)

    return check


def optional(rule: Rule) -> Rule:
    return lambda value, sizes: None if value is None else rule(value, sizes)


def apart(rule: Rule, *shared: str) -> Rule:
    """A rule with sizes of its own, apart from those that it names."""
    return lambda value, sizes: rule(value, {name: sizes[name] for name in shared})


def plus(name: str, more: int) -> Length:
    return lambda sizes: sizes[name] + more


def _size(length: Length, sizes: Sizes) -> int:
    if isinstance(length, int):
        return length
    return sizes[length] if isinstance(length, str) else length(sizes)


def _check_shape(found: tuple[int, ...], shape: tuple[Length, ...], sizes: Sizes) -> None:
    require(len(found) == len(shape), f"the shape {found} should have {len(shape)} axes")
    for size, length in zip(found, shape, strict=True):
        check_length(size, length, sizes)
