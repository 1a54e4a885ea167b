"""Share a sweep's blocks among threads, without leaving the kernel.

A diagonal can take under a millisecond, and waking a Python thread a tenth of that. So threads
claim blocks from counters in shared memory, and whoever ends a diagonal opens the next.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from sslda._gibbs.memory import aligned_zeros
from sslda._gibbs.vector import intrinsic
from sslda._jit import lean

_CLAIMED, _FINISHED, _OPENED = range(3)
# About a block's time. A thread that waits longer gives up its core to those with work.
_PATIENCE = 2**18


class Board(NamedTuple):
    """A sweep's progress."""

    counters: np.ndarray  # int64: blocks claimed, finished and open to claims
    order: np.ndarray  # the blocks, diagonal by diagonal
    totals: np.ndarray  # int32: tokens per topic when the diagonal opened
    own_totals: np.ndarray  # each of its blocks' copy of them


def new_board(order: np.ndarray, totals: np.ndarray) -> Board:
    """Make a board for the diagonals that are the rows of `order`."""
    # Two spare cache lines after each row keep a core's prefetcher out of its neighbour's.
    own_totals = aligned_zeros((order.shape[1], len(totals) + 32), np.int32)
    return Board(aligned_zeros((3,), np.int64), order.ravel(), totals, own_totals)


def begin_sweep(board: Board) -> None:
    board.counters[:] = 0
    board.counters[_OPENED] = len(board.own_totals)


def is_all_claimed(board: Board) -> bool:
    return bool(board.counters[_CLAIMED] == len(board.order))


@lean
def claim_turn(board: Board) -> int:
    """Return a position in the order, or -1 if none is left or none opens soon.

    Its block may change row `turn % len(own_totals)` of `own_totals`.
    """
    for _ in range(_PATIENCE):
        turn = _read(board.counters, _CLAIMED)
        if turn == len(board.order):
            break
        if turn < _read(board.counters, _OPENED) and _advance(board.counters, _CLAIMED, turn):
            own = board.own_totals[turn % len(board.own_totals)]
            for topic in range(len(board.totals)):
                own[topic] = board.totals[topic]
            return turn
    return -1


@lean
def finish_turn(board: Board) -> None:
    """Count a block as done. After a diagonal's last, merge the totals and open the next."""
    counters, _, totals, own_totals = board
    n_done = _read(counters, _FINISHED)
    while not _advance(counters, _FINISHED, n_done):
        n_done = _read(counters, _FINISHED)
    if (n_done + 1) % len(own_totals) == 0:
        merged = own_totals[0]
        for block in range(1, len(own_totals)):
            for topic in range(len(totals)):
                merged[topic] += own_totals[block, topic] - totals[topic]
        for topic in range(len(totals)):
            totals[topic] = merged[topic]
        _write(counters, _OPENED, n_done + 1 + len(own_totals))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def _read(_: Any, counters: Any, which: Any) -> Any:
    """Read a counter, and see all that its writer had written before."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(counters, types.intp), generate


@intrinsic
def _write(_: Any, counters: Any, which: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], address, "release", 8)

    return types.void(counters, types.intp, types.int64), generate


@intrinsic
def _advance(_: Any, counters: Any, which: Any, expected: Any) -> Any:
    """Add one to a counter if no other thread has changed it, and say whether none had."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, before = _address(context, builder, signature, arguments), arguments[2]
        after = builder.add(before, before.type(1))
        return builder.extract_value(builder.cmpxchg(address, before, after, "seq_cst"), 1)

    return types.boolean(counters, types.intp, types.int64), generate
