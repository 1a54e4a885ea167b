"""A Numba type for a SIMD vector of float32 lanes, with its arithmetic, loads and stores.

It is written in LLVM's generic vector IR, which lowers to AVX, SSE or NEON alike.
No operation is fused or reordered, so every CPU computes the same bits.
Offsets count the elements of a C-contiguous array of any shape, and are not checked.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import boolean, extending, float32, int32, intp, types, uint16, uint64, void
from numpy.typing import DTypeLike

LANES = 16
I32 = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(I32, LANES)
_CACHE_LINE = 64


def padded(length: int) -> int:
    """Round a row's length up to whole vectors."""
    return -(-length // LANES) * LANES


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """Return where each of some consecutive rows begins, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Allocate zeros that start on a cache line, so that no vector straddles two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"sslda_float32x{LANES}")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: object, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, FLOATS)


vector = Vector()


def intrinsic(result: types.Type, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits IR into one that kernels call, without the `builder` argument.

    A parameter is a Numba type, a set of dtypes for a C-contiguous array, or `types.Array` for any
    array. An array arrives as the pointer to its first element.
    """

    def decorate(emit: Callable[..., Value | None]) -> Any:
        def generate(context: Any, builder: IRBuilder, signature: Any, values: list[Value]) -> Any:
            def unwrap(kind: types.Type, value: Value) -> Value:
                is_array = isinstance(kind, types.Array)
                return context.make_array(kind)(context, builder, value).data if is_array else value

            return emit(builder, *map(unwrap, signature.args, values))

        @functools.wraps(emit)  # Numba reads the parameters' names
        def resolve(_: object, *given: types.Type) -> Any:
            kinds = list(map(_argument_type, parameters, given))
            return None if None in kinds else (result(*kinds), generate)

        return extending.intrinsic(resolve)

    return decorate


def _argument_type(parameter: Any, given: types.Type) -> types.Type | None:
    if isinstance(parameter, types.Type):
        return parameter
    if not isinstance(given, types.Array):
        return None
    is_accepted = parameter is types.Array or (given.layout == "C" and given.dtype in parameter)
    return given if is_accepted else None


def broadcast(builder: IRBuilder, value: Value) -> Value:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, I32(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _shuffle(builder: IRBuilder, first: Value, second: Value, lanes: list[int]) -> Value:
    return builder.shuffle_vector(first, second, INTEGERS(lanes))


# Arithmetic


def _overload_operator(function: Callable[..., Any], instruction: str) -> None:
    @intrinsic(vector, vector, vector)
    def apply(builder: IRBuilder, left: Value, right: Value) -> Value:
        return getattr(builder, instruction)(left, right)

    @extending.overload(function)
    def resolve(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures
        return (lambda left, right: apply(left, right)) if left == right == vector else None


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")


@intrinsic(vector, float32)
def splat(builder: IRBuilder, value: Value) -> Value:
    """Copy a number to every lane."""
    return broadcast(builder, value)


@intrinsic(float32, vector, int32)
def extract(builder: IRBuilder, values: Value, lane: Value) -> Value:
    """Return the number in one lane."""
    return builder.extract_element(values, lane)


@intrinsic(vector, vector, vector, vector, vector)
def select_le(builder: IRBuilder, left: Value, right: Value, then: Value, other: Value) -> Value:
    """Return `then if left <= right else other`, lane by lane."""
    return builder.select(builder.fcmp_ordered("<=", left, right), then, other)


@intrinsic(vector, vector)
def relu(builder: IRBuilder, values: Value) -> Value:
    """Replace negative lanes with zero."""
    return builder.select(builder.fcmp_ordered(">", values, FLOATS(None)), values, FLOATS(None))


@intrinsic(float32, vector)
def reduce_add(builder: IRBuilder, sums: Value) -> Value:
    """Add up the lanes."""
    half = LANES // 2
    while half:
        sums = builder.fadd(sums, _shuffle(builder, sums, sums, [i ^ half for i in range(LANES)]))
        half //= 2
    return builder.extract_element(sums, I32(0))


@intrinsic(vector, vector)
def prefix_sum(builder: IRBuilder, sums: Value) -> Value:
    """Add to each lane those before it. After rounding, the result need not be monotone."""
    # Each round adds the end of a group's first half to its second half. That keeps most
    # shuffles within 128 bits, where they are cheapest.
    half = 1
    while half < LANES:
        sources = [i // half * half - 1 if i & half else LANES + i for i in range(LANES)]
        sums = builder.fadd(sums, _shuffle(builder, sums, FLOATS([-0.0] * LANES), sources))
        half *= 2
    return sums


@intrinsic(uint64, vector, vector, vector)
def find_lane(builder: IRBuilder, weights: Value, cumsums: Value, point: Value) -> Value:
    """Find the lane whose interval holds a point. It has some weight, whatever the rounding."""
    has_begun = builder.fcmp_ordered("<=", builder.fsub(cumsums, weights), point)
    lanes = builder.and_(has_begun, builder.fcmp_ordered(">", weights, FLOATS(None)))
    bits = builder.zext(builder.bitcast(lanes, ir.IntType(LANES)), ir.IntType(64))
    zeros = builder.ctlz(builder.or_(bits, bits.type(1)), ir.IntType(1)(1))
    return builder.xor(zeros, bits.type(63))


# Loads and stores


def _address(builder: IRBuilder, array: Value, offset: Value) -> Value:
    pointer = ir.VectorType(array.type.pointee, LANES).as_pointer()
    return builder.bitcast(builder.gep(array, [offset]), pointer)


def _read(builder: IRBuilder, array: Value, offset: Value) -> Value:
    """Load floats as they are, and integers as int32."""
    is_uint16 = array.type.pointee == ir.IntType(16)
    values = builder.load(_address(builder, array, offset), align=2 if is_uint16 else 4)
    return builder.zext(values, INTEGERS) if is_uint16 else values


@intrinsic(vector, {float32, int32, uint16}, intp)
def load(builder: IRBuilder, array: Value, offset: Value) -> Value:
    """Read a vector from a float32 array, or convert one from an array of counts."""
    values = _read(builder, array, offset)
    return values if values.type == FLOATS else builder.sitofp(values, FLOATS)


@intrinsic(void, {float32, int32, uint16}, intp, vector)
def store(builder: IRBuilder, array: Value, offset: Value, values: Value) -> None:
    """Write a vector to a float32 array, or round it toward zero for an array of counts."""
    address = _address(builder, array, offset)
    if array.type.pointee != ir.FloatType():
        values = builder.trunc(builder.fptosi(values, INTEGERS), address.type.pointee)
    builder.store(values, address, align=2 if array.type.pointee == ir.IntType(16) else 4)


@intrinsic(vector, {float32}, vector)
def gather(builder: IRBuilder, array: Value, offsets: Value) -> Value:
    """Read an array at each lane's offset."""
    addresses = builder.gep(array, [builder.fptosi(offsets, INTEGERS)], source_etype=ir.FloatType())
    addresses.type = ir.VectorType(array.type, LANES)  # llvmlite takes it for one address
    every_lane = ir.VectorType(ir.IntType(1), LANES)([1] * LANES)
    operands = [addresses, I32(4), every_lane, FLOATS(None)]
    kind = ir.FunctionType(FLOATS, [operand.type for operand in operands])
    name = f"llvm.masked.gather.v{LANES}f32.v{LANES}p0"
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), operands)


@intrinsic(vector, {float32}, {uint16}, intp)
def gather_keys(builder: IRBuilder, array: Value, keys: Value, offset: Value) -> Value:
    """Read an array at consecutive keys, one by one, which beats a `gather` here."""
    result = FLOATS(None)
    for lane in map(I32, range(LANES)):
        key = builder.load(builder.gep(builder.gep(keys, [offset]), [lane]))
        value = builder.load(builder.gep(array, [builder.zext(key, I32)]))
        result = builder.insert_element(result, value, lane)
    return result


@intrinsic(vector, {int32}, {uint16}, intp, int32)
def decrement(builder: IRBuilder, counts: Value, keys: Value, offset: Value, key: Value) -> Value:
    """In one vector of counts, lower the positive one that has a given key. Return the vector."""
    found, before = _read(builder, keys, offset), _read(builder, counts, offset)
    matches = builder.icmp_signed("==", found, broadcast(builder, key))
    matches = builder.and_(matches, builder.icmp_signed(">", before, INTEGERS(None)))
    after = builder.add(before, builder.sext(matches, INTEGERS))
    builder.store(after, _address(builder, counts, offset), align=4)
    return builder.sitofp(after, FLOATS)


@intrinsic(void, {float32})
def transpose(builder: IRBuilder, square: Value) -> None:
    """Transpose the first LANES vectors of an array in place."""
    addresses = [_address(builder, square, I32(n * LANES)) for n in range(LANES)]
    rows = [builder.load(address, align=4) for address in addresses]
    # Each round swaps the off-diagonal quarters of squares twice as large as the last's.
    half = 1
    while half < LANES:
        low = [LANES + i - half if i & half else i for i in range(LANES)]
        high = [LANES + i if i & half else i + half for i in range(LANES)]
        rows = [
            _shuffle(builder, rows[n & ~half], rows[n | half], high if n & half else low)
            for n in range(LANES)
        ]
        half *= 2
    for row, address in zip(rows, addresses, strict=True):
        builder.store(row, address, align=4)


@intrinsic(vector, {float32})
def take_sums(builder: IRBuilder, square: Value) -> Value:
    """Return the sum of each of an array's first LANES vectors, and set those to zero."""
    addresses = [_address(builder, square, I32(n * LANES)) for n in range(LANES)]
    rows = [builder.load(address, align=4) for address in addresses]
    for address in addresses:
        builder.store(FLOATS(None), address, align=4)
    # Each round adds neighbouring lanes, and so packs two vectors into one.
    even, odd = list(range(0, 2 * LANES, 2)), list(range(1, 2 * LANES, 2))
    while len(rows) > 1:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [
            builder.fadd(_shuffle(builder, *pair, even), _shuffle(builder, *pair, odd))
            for pair in pairs
        ]
    return rows[0]


# Hints to the compiler and the CPU


@intrinsic(void, types.Array, intp)
def prefetch(builder: IRBuilder, array: Value, offset: Value) -> None:
    """Start to fetch the cache line that holds an element."""
    address = builder.bitcast(builder.gep(array, [offset]), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
    function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
    for_reading, every_level, data_cache = I32(0), I32(3), I32(1)
    builder.call(function, [address, for_reading, every_level, data_cache])


@intrinsic(void)
def no_unroll(builder: IRBuilder) -> None:
    """Keep the enclosing loop from being unrolled, unless its length is a constant.

    Unrolling adds branches for the remainder, which cost more than a few rounds save.
    """
    nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
    builder.call(nothing, [], attrs=("convergent",))


@intrinsic(uint64, boolean, uint64, uint64)
def select_index(builder: IRBuilder, condition: Value, then: Value, other: Value) -> Value:
    """Choose between two indices without a branch, which would be mispredicted half the time."""
    choice = builder.select(condition, then, other)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice
