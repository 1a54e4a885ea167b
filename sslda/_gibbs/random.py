"""Counter-based random numbers, and categorical draws by inverting cumulative sums.

A random number depends on its key and counter, never on a thread.

A draw's weights fill consecutive vectors, and `cumsums` holds their cumulative sums in each lane.
One uniform number, `u_lane`, picks a lane by its sum. A second, `u_row`, picks a row within that
lane. Each picks among those with some weight, so rounding can never pick a forbidden topic.
"""

import numpy as np
from llvmlite.ir import IRBuilder, Value
from numba import types
from numpy import uint64 as index

from sslda._gibbs.simd import (
    FLOATS,
    I32,
    INTEGERS,
    LANES,
    Vector,
    broadcast,
    extract,
    find_lane,
    gather,
    intrinsic,
    load,
    prefix_sum,
    select_index,
    select_le,
    splat,
    store,
    transpose,
    vector,
)
from sslda._jit import inlined_no_refcount

#: A token's position is the counter of its `u_lane`, and this much more is that of its `u_row`.
ROW_COUNTER = 2**31


@inlined_no_refcount
def random_bits(key: np.uint64, counter: int) -> np.uint64:
    """Return 64 bits: output number `counter` of the SplitMix64 sequence that starts at `key`."""
    bits = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@intrinsic(vector, types.uint64, types.uint32)
def uniforms(builder: IRBuilder, key: Value, first: Value) -> Value:
    """Return numbers in [0, 1), of 24 bits, that hash a key with consecutive 32-bit counters."""
    low, high = (builder.trunc(half, I32) for half in (key, builder.lshr(key, key.type(32))))
    bits = builder.add(broadcast(builder, builder.add(first, low)), INTEGERS(list(range(LANES))))
    # The shifts and factors are those of Wellons's triple32.
    for n, (shift, factor) in enumerate([(17, 0xED5AD4BB), (11, 0xAC4C1B51), (15, 0x31848BAB)]):
        bits = builder.xor(bits, builder.lshr(bits, INTEGERS([shift] * LANES)))
        bits = builder.mul(bits, INTEGERS([factor] * LANES))
        if n == 0:
            bits = builder.xor(bits, broadcast(builder, high))
    whole = builder.sitofp(builder.lshr(bits, INTEGERS([8] * LANES)), FLOATS)
    return builder.fmul(whole, FLOATS([2.0**-24] * LANES))


@inlined_no_refcount
def draw_one(cumsums: np.ndarray, n_rows: int, u_lane: np.float32, u_row: np.float32) -> np.uint64:
    """Return the offset of one draw."""
    lane_sums = load(cumsums, (index(n_rows) - index(1)) * index(LANES))
    lane_ends = prefix_sum(lane_sums)
    lane = find_lane(lane_sums, lane_ends, splat(u_lane * extract(lane_ends, LANES - 1)))
    return search_lane(cumsums, lane, n_rows, u_row)


@inlined_no_refcount
def search_lane(cumsums: np.ndarray, lane: np.uint64, n_rows: int, u_row: np.float32) -> np.uint64:
    """Bisect a lane for the offset of the first sum above `u_row` times the last one."""
    low, n_left = lane, index(n_rows)
    point = u_row * cumsums[low + (n_left - index(1)) * index(LANES)]
    while n_left > index(1):
        half = n_left >> index(1)
        jump = half * index(LANES)
        low = select_index(cumsums[low + jump - index(LANES)] <= point, low + jump, low)
        n_left -= half
    return low


@inlined_no_refcount
def draw_many(
    cumsums: np.ndarray,
    lane_sums: np.ndarray,
    starts: Vector,
    last_rows: Vector,
    n_rows: int,
    u_lane: Vector,
    u_row: Vector,
) -> Vector:
    """Make LANES draws at once, each from its own rows, and return their offsets from `starts`.

    A draw has at most `n_rows` rows, of which the last is at the offset in `last_rows`.
    `lane_sums` holds a copy of each last row, and is overwritten.
    """
    # Pick the lanes. After the transposition, a vector holds the same lane of every draw.
    transpose(lane_sums)
    cumsum = splat(-0.0)
    for lane in range(LANES):
        cumsum = cumsum + load(lane_sums, lane * LANES)
        store(lane_sums, lane * LANES, cumsum)
    point, lanes = cumsum * u_lane, splat(0.0)
    for lane in range(LANES - 1):
        lanes = select_le(load(lane_sums, lane * LANES), point, splat(lane + 1), lanes)

    # Pick the rows, by bisecting all those lanes in step.
    rows, n_left = splat(0.0), np.int64(n_rows)
    if n_left > 1:
        point = gather(cumsums, starts + lanes + last_rows) * u_row
    while n_left > 1:
        half = n_left // 2
        probe = rows + splat((half - 1) * LANES)
        found = gather(cumsums, starts + lanes + select_le(probe, last_rows, probe, last_rows))
        rows = select_le(found, point, probe + splat(LANES), rows)
        n_left -= half
    return rows + lanes
