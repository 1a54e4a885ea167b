"""A Numba type for a vector of float32 lanes.

It is written in LLVM's generic vector IR, which lowers to AVX, SSE or NEON alike.
No operation is fused or reordered, so every CPU computes the same bits.

Offsets count the elements of a C-contiguous array of any shape, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike

# Callers leave out an intrinsic's first argument, which Numba's own annotations do not say.
intrinsic: Callable[[Any], Any] = extending.intrinsic

LANES = 8
_CACHE_LINE = 64
_I32 = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(_I32, LANES)


def padded(length: int) -> int:
    """Round a row's length up to whole vectors."""
    return -(-length // LANES) * LANES


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Allocate zeros that start on a cache line, so that no vector straddles two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"sslda_float32x{LANES}")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointee.as_pointer())


def _holds(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTEGERS, lanes))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read a vector from a float32 array, or convert one from an int32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = _FLOATS if array.dtype == types.float32 else _INTEGERS
        value = builder.load(_address(context, builder, signature, arguments, stored), align=4)
        return value if stored is _FLOATS else builder.sitofp(value, _FLOATS)

    if _holds(array, types.float32, types.int32):
        return _vector(array, types.intp), generate
    return None


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector to a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, _FLOATS)
        builder.store(arguments[2], address, align=4)

    if _holds(array, types.float32):
        return types.void(array, types.intp, _vector), generate
    return None


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the cache line that holds an element."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        for_reading, every_level, data_cache = _I32(0), _I32(3), _I32(1)
        builder.call(function, [address, for_reading, every_level, data_cache])

    return types.void(array, types.intp), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Copy a number to every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), arguments[0], _I32(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _vector(types.float32), generate


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Add up the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        half = LANES // 2
        while half:
            partners = [i ^ half for i in range(LANES)]
            sums = builder.fadd(sums, _shuffle(builder, sums, sums, partners))
            half //= 2
        return builder.extract_element(sums, _I32(0))

    return types.float32(_vector), generate


@intrinsic
def prefix_sum(_: Any, value: Any) -> Any:
    """Add to each lane those before it. After rounding, the result need not be monotone."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Each round adds the end of a group's first half to its second half. That keeps most
        # shuffles within 128 bits, where they are cheapest.
        sums = arguments[0]
        half = 1
        while half < LANES:
            sources = [i // half * half - 1 if i & half else LANES + i for i in range(LANES)]
            sums = builder.fadd(sums, _shuffle(builder, sums, _FLOATS([-0.0] * LANES), sources))
            half *= 2
        return sums

    return _vector(_vector), generate


@intrinsic
def count_up_to(_: Any, value: Any, limit: Any) -> Any:
    """Count the lanes, all but the last, that are at most the limit's."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *arguments), ir.IntType(LANES))
        bits = builder.zext(bits, context.get_value_type(types.intp))
        return builder.ctpop(builder.and_(bits, bits.type(2 ** (LANES - 1) - 1)))

    return types.intp(_vector, _vector), generate


@intrinsic
def at_least_zero(_: Any, value: Any) -> Any:
    """Replace negative lanes with zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = _FLOATS(None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zeros), arguments[0], zeros)

    return _vector(_vector), generate


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _vector(_vector, _vector), generate

    def resolve(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        if left == right == _vector:
            return lambda left, right: apply(left, right)
        return None

    overload(function)(resolve)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
