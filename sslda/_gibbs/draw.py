"""What both samplers need for a draw.

Weights are added up down each lane of a run of vectors. One random number then picks a lane and
another a row, each among those with some weight, so rounding can never pick a forbidden topic.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as index

from sslda._gibbs.hints import either
from sslda._gibbs.memory import gather, load, store, transpose
from sslda._gibbs.restrictions import Rules
from sslda._gibbs.vector import LANES, if_at_most, in_lane, lane_at, prefix_sum, splat
from sslda._jit import lean


class Model(NamedTuple):
    """What stays constant during a sweep."""

    alpha: np.float32
    beta: np.float32
    smoothing: np.float32  # V * beta
    rules: Rules
    key: np.uint64


#: Samples blocks from a board until about a given number of tokens are done, and counts them.
Worker = Callable[[Model, int], int]


@lean
def search_lane(
    running: np.ndarray, top: np.uint64, n_rows: int, fraction: np.float32
) -> np.uint64:
    """Go down a lane from its `top` to the first sum above a fraction of the last one."""
    left = index(n_rows)
    point = fraction * running[top + (left - index(1)) * index(LANES)]
    while left > index(1):
        half = left >> index(1)
        jump = half * index(LANES)
        top = either(running[top + jump - index(LANES)] <= point, top + jump, top)
        left -= half
    return top


@lean
def draw_one(running: np.ndarray, n_rows: int, across: np.float32, down: np.float32) -> np.uint64:
    """Return the offset of one draw from rows of running sums."""
    sums = load(running, (index(n_rows) - index(1)) * index(LANES))
    ends = prefix_sum(sums)
    return search_lane(
        running, lane_at(sums, ends, splat(across * in_lane(ends, LANES - 1))), n_rows, down
    )


@lean
def draw_many(
    running: np.ndarray,
    sums: np.ndarray,
    tops: Any,
    lasts: Any,
    n_rows: int,
    across: Any,
    down: Any,
) -> Any:
    """Make a vector of draws, each from its own rows, and return their offsets from its top.

    A draw's rows, of which none has more than `n_rows`, run from its top to `lasts` beyond it.
    `sums` holds a copy of each last row, and is overwritten.
    """
    transpose(sums)
    so_far = splat(-0.0)
    for lane in range(LANES):
        so_far = so_far + load(sums, lane * LANES)
        store(sums, lane * LANES, so_far)
    point, lanes = so_far * across, splat(0.0)
    for lane in range(LANES - 1):
        lanes = if_at_most(load(sums, lane * LANES), point, splat(lane + 1), lanes)

    rows, left = splat(0.0), np.int64(n_rows)
    if left > 1:
        point = gather(running, tops + lanes + lasts) * down
    while left > 1:
        half = left // 2
        probe = rows + splat((half - 1) * LANES)
        seen = gather(running, tops + lanes + if_at_most(probe, lasts, probe, lasts))
        rows = if_at_most(seen, point, probe + splat(LANES), rows)
        left -= half
    return rows + lanes
