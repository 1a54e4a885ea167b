"""Validators of stored values. Kernels trust their arrays, so a file must not mislead them.

A validator returns the value that it has checked. It names the lengths of an array's axes: the
first use of a name sets its size, and every later use within one estimator must agree.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import csr_array

Sizes = dict[str, int]
Validator = Callable[[Any, Sizes], Any]
#: A fixed length, a named one, or one that follows from others.
Length = int | str | Callable[[Sizes], int]

_DTYPE_KINDS = {"integers": "iu", "reals": "f", "flags": "b", "labels": "OUbiuf"}
#: The limit of a fitted number's size, unless it is in the user's units. A product of two such
#: numbers is finite in float32.
LARGEST = 1e15
#: The least divisor that is in the user's units.
SMALLEST = 1e-300


class Damaged(Exception):
    """A fault in a stored model, and the fields that it lies in, outermost first."""

    def __init__(self, fault: str) -> None:
        self.fault = fault
        self.path: list[str] = []

    def __str__(self) -> str:
        return f"in {'.'.join(self.path)}, {self.fault}" if self.path else self.fault


class Unstorable(Exception):
    """Says why a value cannot be stored."""


class Record:
    """Stored fields, which can only be read through a validator."""

    def __init__(self, fields: dict[str, Any], sizes: Sizes) -> None:
        self._fields, self.sizes = dict(fields), sizes

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def read(self, key: str, validator: Validator) -> Any:
        require(key in self._fields, f"{key} is missing")
        with inside(key):
            return validator(self._fields.pop(key), self.sizes)


@contextmanager
def inside(field: str) -> Iterator[None]:
    """Report, as damage to a field, whatever its values make the code that reads them do."""
    try:
        try:
            yield
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise Damaged(f"{type(error).__name__}: {error!s:.200}") from error
    except Damaged as damage:
        damage.path.insert(0, field)
        raise


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise Damaged(fault)


def check_length(found: int, length: Length, sizes: Sizes) -> None:
    if isinstance(length, str):
        wanted = sizes.setdefault(length, found)
        require(found == wanted, f"there are {found:,} {length} where {wanted:,} are expected")
    else:
        wanted = _size(length, sizes)
        require(found == wanted, f"a length is {found:,} where {wanted:,} is expected")


def record(reader: Callable[[Record], Any]) -> Validator:
    """A record, as `reader` builds it. It must read every field."""

    def check(value: Any, sizes: Sizes) -> Any:
        fields = Record(instance(dict)(value, sizes), sizes)
        built = reader(fields)
        unknown = [key for key in value if key in fields]
        require(not unknown, f"{unknown!s:.200} is unknown")
        return built

    return check


def anything(value: Any, sizes: Sizes) -> Any:
    """A value that is only shown, or whose user checks it."""
    return value


def instance(*types: type) -> Validator:
    def check(value: Any, sizes: Sizes) -> Any:
        wanted = " or ".join(each.__name__ for each in types)
        require(isinstance(value, types), f"a {type(value).__name__} stands for a {wanted}")
        return value

    return check


def fitted(cls: type, attribute: str) -> Validator:
    """An estimator, whose own record has been checked."""

    def check(value: Any, sizes: Sizes) -> Any:
        require(hasattr(instance(cls)(value, sizes), attribute), "it is not fitted")
        return value

    return check


def number(lowest: float = -LARGEST, highest: float = LARGEST) -> Validator:
    def check(value: Any, sizes: Sizes) -> Any:
        instance(int, float, np.number)(value, sizes)
        require(np.isfinite(value) and lowest <= value <= highest, f"{value} is out of range")
        return value

    return check


def count(length: Length) -> Validator:
    def check(value: Any, sizes: Sizes) -> Any:
        require(instance(int, np.integer)(value, sizes) >= 0, f"{value} is out of range")
        check_length(int(value), length, sizes)
        return value

    return check


def array(
    of: str | type,
    *shape: Length,
    lowest: float = -np.inf,
    below: Length | None = None,
    finite: bool = True,
    largest: float = LARGEST,
) -> Validator:
    """`of` is a key of `_DTYPE_KINDS`, or the very type that a kernel reads."""

    def check(value: Any, sizes: Sizes) -> Any:
        dtype = instance(np.ndarray)(value, sizes).dtype
        is_right = dtype.kind in _DTYPE_KINDS[of] if isinstance(of, str) else dtype == of
        require(is_right, f"an array of {dtype} stands for one of {of}")
        _check_shape(value.shape, shape, sizes)
        if dtype.kind == "O":
            is_plain = all(isinstance(item, str | int | float | np.generic) for item in value.flat)
            require(is_plain, "a label or word is neither text nor a number")
        if finite and value.size and dtype.kind in "iuf":
            least, most = value.min().item(), value.max().item()
            require(np.isfinite([least, most]).all(), "a number is NaN or infinite")
            require(least >= lowest, f"{least} is out of range")
            size = 0 if of == "labels" else max(-least, most)
            require(size <= largest, f"{size} is too large")
            require(below is None or most < _size(below, sizes), f"{most} is out of range")
        return value

    return check


def indices(below: Length, *shape: Length, lowest: int = 0) -> Validator:
    """Without a shape, a row of any length."""

    def check(value: Any, sizes: Sizes) -> Any:
        return array("integers", *(shape or [len(value)]), lowest=lowest, below=below)(value, sizes)

    return check


def sparse(*shape: Length) -> Validator:
    def check(value: Any, sizes: Sizes) -> Any:
        _check_shape(instance(csr_array)(value, sizes).shape, shape, sizes)
        require(np.all(np.abs(value.data) <= LARGEST), "a number is NaN or too large")
        return value

    return check


def list_of(item: Validator, length: Length | None = None) -> Validator:
    def check(value: Any, sizes: Sizes) -> Any:
        instance(list)(value, sizes)
        if length is not None:
            check_length(len(value), length, sizes)
        return [item(each, sizes) for each in value]

    return check


def dict_of(item: Validator, length: Length | None = None) -> Validator:
    def check(value: Any, sizes: Sizes) -> Any:
        items = list(instance(dict)(value, sizes).values())
        return dict(zip(value, list_of(item, length)(items, sizes), strict=True))

    return check


def optional(validator: Validator) -> Validator:
    return lambda value, sizes: None if value is None else validator(value, sizes)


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
