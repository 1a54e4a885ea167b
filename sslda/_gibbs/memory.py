"""Move vectors between arrays and registers.

Offsets count the elements of a C-contiguous array of any shape, and are not checked.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import DTypeLike

from sslda._gibbs.vector import (
    FLOATS,
    I32,
    INTEGERS,
    LANES,
    intrinsic,
    shuffle,
    spread,
    vector_type,
)

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Allocate zeros that start on a cache line, so that no vector straddles two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    pointee = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


def _read(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    """Load floats as they are, and integers as int32."""
    address = _address(context, builder, array_type, array, offset)
    value = builder.load(address, align=array_type.dtype.bitwidth // 8)
    return builder.zext(value, INTEGERS) if array_type.dtype == types.uint16 else value


def _holds(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read a vector from a float32 array, or convert one from an array of counts."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = _read(context, builder, signature.args[0], *arguments)
        return value if value.type == FLOATS else builder.sitofp(value, FLOATS)

    if _holds(array, types.float32, types.int32, types.uint16):
        return vector_type(array, types.intp), generate
    return None


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector to a float32 array, or convert it for an int32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[:2])
        is_float = array.dtype == types.float32
        value = arguments[2] if is_float else builder.fptosi(arguments[2], INTEGERS)
        builder.store(value, address, align=4)

    if _holds(array, types.float32, types.int32):
        return types.void(array, types.intp, vector_type), generate
    return None


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to fetch the cache line that holds an element."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments)
        address = builder.bitcast(address, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        for_reading, every_level, data_cache = I32(0), I32(3), I32(1)
        builder.call(function, [address, for_reading, every_level, data_cache])

    return types.void(array, types.intp), generate


@intrinsic
def gather(_: Any, values: Any, offsets: Any) -> Any:
    """Read a float32 array at each lane's offset."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.make_array(values)(context, builder, arguments[0]).data
        steps = builder.fptosi(arguments[1], INTEGERS)
        addresses = builder.gep(first, [steps], source_etype=ir.FloatType())
        addresses.type = ir.VectorType(first.type, LANES)  # llvmlite takes it for one address
        every_lane = ir.VectorType(ir.IntType(1), LANES)([1] * LANES)
        operands = [addresses, I32(4), every_lane, FLOATS(None)]
        kind = ir.FunctionType(FLOATS, [operand.type for operand in operands])
        name = f"llvm.masked.gather.v{LANES}f32.v{LANES}p0"
        return builder.call(builder.module.declare_intrinsic(name, fnty=kind), operands)

    if _holds(values, types.float32):
        return vector_type(values, vector_type), generate
    return None


@intrinsic
def look_up(_: Any, values: Any, keys: Any, offset: Any) -> Any:
    """Read a float32 array at consecutive uint16 keys, one by one, which beats a `gather` here."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first_value = context.make_array(values)(context, builder, arguments[0]).data
        first_key = context.make_array(keys)(context, builder, arguments[1]).data
        result = FLOATS(None)
        for lane in map(I32, range(LANES)):
            key = builder.load(builder.gep(builder.gep(first_key, [arguments[2]]), [lane]))
            value = builder.load(builder.gep(first_value, [builder.zext(key, I32)]))
            result = builder.insert_element(result, value, lane)
        return result

    if _holds(values, types.float32) and _holds(keys, types.uint16):
        return vector_type(values, keys, types.intp), generate
    return None


@intrinsic
def take_one(_: Any, counts: Any, keys: Any, offset: Any, key: Any) -> Any:
    """Lower the positive int32 count that has a given uint16 key, and load the counts."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored_counts, stored_keys, at, wanted = arguments
        found = _read(context, builder, keys, stored_keys, at)
        before = _read(context, builder, counts, stored_counts, at)
        matches = builder.icmp_signed("==", found, spread(builder, wanted))
        matches = builder.and_(matches, builder.icmp_signed(">", before, INTEGERS(None)))
        after = builder.add(before, builder.sext(matches, INTEGERS))
        builder.store(after, _address(context, builder, counts, stored_counts, at), align=4)
        return builder.sitofp(after, FLOATS)

    if _holds(counts, types.int32) and _holds(keys, types.uint16):
        return vector_type(counts, keys, types.intp, types.int32), generate
    return None


@intrinsic
def transpose(_: Any, square: Any) -> Any:
    """Transpose the first LANES vectors of a float32 array in place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        offsets = [I32(n * LANES) for n in range(LANES)]
        addresses = [_address(context, builder, square, arguments[0], at) for at in offsets]
        rows = [builder.load(address, align=4) for address in addresses]
        # Each round swaps the off-diagonal quarters of squares twice as large as the last's.
        half = 1
        while half < LANES:
            low = [LANES + i - half if i & half else i for i in range(LANES)]
            high = [LANES + i if i & half else i + half for i in range(LANES)]
            rows = [
                shuffle(builder, rows[n & ~half], rows[n | half], high if n & half else low)
                for n in range(LANES)
            ]
            half *= 2
        for row, address in zip(rows, addresses, strict=True):
            builder.store(row, address, align=4)

    if _holds(square, types.float32):
        return types.void(square), generate
    return None
