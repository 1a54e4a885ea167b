"""Share a sweep's blocks among threads, without leaving the kernel.

A diagonal can take under a millisecond, and waking a Python thread a tenth of that. So threads
claim blocks from atomic counters, and the one that finishes a diagonal opens the next.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from llvmlite.ir import IRBuilder, Value
from numba import boolean, int64, intp, void

from sslda._gibbs.restrictions import TopicMasks
from sslda._gibbs.simd import aligned_zeros, intrinsic
from sslda._jit import inlined_no_refcount

_CLAIMED, _FINISHED, _OPENED = range(3)
# About a block's time. A thread that waits longer gives up its core to those with work.
_MAX_SPINS = 2**18


class SweepParams(NamedTuple):
    """What stays constant during a sweep."""

    alpha: np.float32
    beta: np.float32
    beta_sum: np.float32  # V * beta
    masks: TopicMasks
    key: np.uint64


#: Samples blocks from a queue until about a given number of tokens are done, and counts them.
Worker = Callable[[SweepParams, int], int]


class WorkQueue(NamedTuple):
    """A sweep's progress."""

    counters: np.ndarray  # int64: blocks claimed, finished and open to claims
    blocks: np.ndarray  # diagonal by diagonal
    totals: np.ndarray  # int32: tokens per topic when the diagonal opened
    local_totals: np.ndarray  # each of its blocks' copy of them

    @classmethod
    def of(cls, diagonals: np.ndarray, totals: np.ndarray) -> Self:
        # Two spare cache lines after each row keep a core's prefetcher out of its neighbour's.
        local_totals = aligned_zeros((diagonals.shape[1], len(totals) + 32), np.int32)
        return cls(aligned_zeros((3,), np.int64), diagonals.ravel(), totals, local_totals)

    def reset(self) -> None:
        self.counters[:] = 0
        self.counters[_OPENED] = len(self.local_totals)

    def is_empty(self) -> bool:
        return bool(self.counters[_CLAIMED] == len(self.blocks))


@inlined_no_refcount
def claim_block(queue: WorkQueue) -> int:
    """Return an index into `blocks`, or -1 if no block is left or none opens soon.

    That block may change row `claimed % len(local_totals)` of `local_totals`.
    """
    counters, blocks, totals, local_totals = queue
    for _ in range(_MAX_SPINS):
        claimed = _load_acquire(counters, _CLAIMED)
        if claimed == len(blocks):
            break
        if claimed < _load_acquire(counters, _OPENED) and _increment(counters, _CLAIMED, claimed):
            local = local_totals[claimed % len(local_totals)]
            for topic in range(len(totals)):
                local[topic] = totals[topic]
            return claimed
    return -1


@inlined_no_refcount
def finish_block(queue: WorkQueue) -> None:
    """Count a block as done. After a diagonal's last, merge the totals and open the next."""
    counters, _, totals, local_totals = queue
    n_done = _load_acquire(counters, _FINISHED)
    while not _increment(counters, _FINISHED, n_done):
        n_done = _load_acquire(counters, _FINISHED)
    if (n_done + 1) % len(local_totals) == 0:
        merged = local_totals[0]
        for block in range(1, len(local_totals)):
            for topic in range(len(totals)):
                merged[topic] += local_totals[block, topic] - totals[topic]
        for topic in range(len(totals)):
            totals[topic] = merged[topic]
        _store_release(counters, _OPENED, n_done + 1 + len(local_totals))


@intrinsic(int64, {int64}, intp)
def _load_acquire(builder: IRBuilder, counters: Value, which: Value) -> Value:
    return builder.load_atomic(builder.gep(counters, [which]), "acquire", 8)


@intrinsic(void, {int64}, intp, int64)
def _store_release(builder: IRBuilder, counters: Value, which: Value, value: Value) -> None:
    builder.store_atomic(value, builder.gep(counters, [which]), "release", 8)


@intrinsic(boolean, {int64}, intp, int64)
def _increment(builder: IRBuilder, counters: Value, which: Value, expected: Value) -> Value:
    """Compare and swap: add one to a counter if it is as expected, and say whether it was."""
    address, after = builder.gep(counters, [which]), builder.add(expected, expected.type(1))
    return builder.extract_value(builder.cmpxchg(address, expected, after, "seq_cst"), 1)
