"""A Numba type for a vector of float32 lanes, and its arithmetic.

It is written in LLVM's generic vector IR, which lowers to AVX, SSE or NEON alike.
No operation is fused or reordered, so every CPU computes the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

# Callers leave out an intrinsic's first argument, which Numba's own annotations do not say.
intrinsic: Callable[[Any], Any] = extending.intrinsic

LANES = 16
I32 = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(I32, LANES)


def padded(length: int) -> int:
    """Round a row's length up to whole vectors."""
    return -(-length // LANES) * LANES


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"sslda_float32x{LANES}")


vector_type = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(INTEGERS, lanes))


def spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, I32(0))
    return shuffle(builder, first, first, [0] * LANES)


@intrinsic
def if_at_most(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Choose between two vectors, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", *arguments[:2]), *arguments[2:])

    return vector_type(vector_type, vector_type, vector_type, vector_type), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Copy a number to every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return spread(builder, arguments[0])

    return vector_type(types.float32), generate


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Add up the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        half = LANES // 2
        while half:
            partners = [i ^ half for i in range(LANES)]
            sums = builder.fadd(sums, shuffle(builder, sums, sums, partners))
            half //= 2
        return builder.extract_element(sums, I32(0))

    return types.float32(vector_type), generate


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
            sums = builder.fadd(sums, shuffle(builder, sums, FLOATS([-0.0] * LANES), sources))
            half *= 2
        return sums

    return vector_type(vector_type), generate


@intrinsic
def in_lane(_: Any, value: Any, lane: Any) -> Any:
    """Return the number in one lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(vector_type, types.int32), generate


@intrinsic
def lane_at(_: Any, weights: Any, ends: Any, point: Any) -> Any:
    """Find the lane whose stretch holds a point. It has some weight, however `ends` was rounded."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        weights, ends, point = arguments
        has_begun = builder.fcmp_ordered("<=", builder.fsub(ends, weights), point)
        lanes = builder.and_(has_begun, builder.fcmp_ordered(">", weights, FLOATS(None)))
        bits = builder.zext(builder.bitcast(lanes, ir.IntType(LANES)), ir.IntType(64))
        zeros = builder.ctlz(builder.or_(bits, bits.type(1)), ir.IntType(1)(1))
        return builder.xor(zeros, bits.type(63))

    return types.uint64(vector_type, vector_type, vector_type), generate


@intrinsic
def at_least_zero(_: Any, value: Any) -> Any:
    """Replace negative lanes with zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = FLOATS(None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zeros), arguments[0], zeros)

    return vector_type(vector_type), generate


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return vector_type(vector_type, vector_type), generate

    def resolve(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        if left == right == vector_type:
            return lambda left, right: apply(left, right)
        return None

    overload(function)(resolve)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
