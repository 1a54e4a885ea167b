"""Grow full Gini trees on a dense table, trying up to 64 thresholds a feature.

A node's rows stay in the order of their classes, and are never sorted by value. One pass over them
counts each class on the left of 64 thresholds, one in each SIMD lane. The thresholds are the values
of all the node's rows. In a larger node they are those of 32 rows at even steps, and the lowest and
the highest in each of 16 interleaved groups, since a small class is cut off near an end.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index

from sslda._gibbs import LANES, aligned_zeros, load, reduce_add, select_le, splat, store
from sslda._jit import Kernel, inlined_no_refcount
from sslda._trees.flat import LEAF, Trees

N_THRESHOLDS = 4 * LANES
#: float32 counts no further.
MAX_ROWS = 2**24
# Rows times features in one kernel call, so that Ctrl-C is heard.
_WORK_PER_CALL = 2**23


class _Scratch(NamedTuple):
    features: np.ndarray  # shuffled as they are drawn
    weights: np.ndarray  # of the node's rows
    values: np.ndarray  # theirs in one feature
    right_rows: np.ndarray
    ends: np.ndarray  # where each of the node's classes ends among its rows
    totals: np.ndarray  # its weight
    lefts: np.ndarray  # the part of that on the left of each threshold
    thresholds: np.ndarray
    best: np.ndarray  # in each lane, the best score so far, its threshold and its feature


def grow_trees(
    columns: np.ndarray,
    y: np.ndarray,
    bootstraps: np.ndarray,
    max_features: int,
    rng: np.random.Generator,
) -> tuple[Trees, np.ndarray]:
    """Return trees, and trees x features: the decrease in Gini impurity.

    `columns` is features x rows of float32, `y` holds the classes in ascending order as uint32, and
    `bootstraps` is trees x rows of how often each was drawn. Each split is the best of
    `max_features` random features that are not constant in its node.
    """
    is_drawn = bootstraps > 0
    samples = np.tile(np.arange(len(y), dtype=np.uint32), len(is_drawn)).compress(is_drawn.ravel())
    bounds = np.append(0, np.count_nonzero(is_drawn, axis=1).cumsum())
    max_nodes, n_classes = 2 * len(samples), int(y[-1]) + 1
    trees = Trees(
        roots=np.empty(len(bootstraps), np.int64),
        links=np.empty((max_nodes, 2), np.int32),
        features=np.empty(max_nodes, np.int32),
        thresholds=np.empty(max_nodes),
        missing_goes_left=np.empty(max_nodes, bool),
        share_classes=np.empty(len(samples), np.int32),
        shares=np.empty(len(samples)),
    )
    scratch = _Scratch(
        features=np.arange(len(columns), dtype=np.uint32),
        weights=np.empty(len(y), np.float32),
        values=aligned_zeros((max(len(y), N_THRESHOLDS),), np.float32),
        right_rows=np.empty(len(y), np.uint32),
        ends=np.empty(n_classes, np.uint64),
        totals=np.empty(n_classes, np.float32),
        lefts=aligned_zeros((n_classes, N_THRESHOLDS), np.float32),
        thresholds=aligned_zeros((N_THRESHOLDS,), np.float32),
        best=aligned_zeros((3, LANES), np.float32),
    )
    gains, weights = np.zeros((len(bootstraps), len(columns))), bootstraps.astype(np.float32)
    n_trees = node = n_nodes = n_shares = 0
    while n_trees < len(bootstraps) or node < n_nodes:
        progress = n_trees, node, n_nodes, n_shares, _WORK_PER_CALL
        n_trees, node, n_nodes, n_shares = _grow(
            columns, y, weights, samples, bounds, max_features, rng, scratch, trees, gains, progress
        )
    sizes = n_trees, n_nodes, n_nodes, n_nodes, n_nodes, n_shares, n_shares
    return Trees(*(array[:size].copy() for array, size in zip(trees, sizes, strict=True))), gains


@Kernel
def _grow(
    columns: np.ndarray,
    y: np.ndarray,
    bootstraps: np.ndarray,
    samples: np.ndarray,
    bounds: np.ndarray,
    max_features: int,
    rng: np.random.Generator,
    scratch: _Scratch,
    trees: Trees,
    gains: np.ndarray,
    progress: tuple[int, int, int, int, int],
) -> tuple[int, int, int, int]:
    """Split or close nodes, breadth first, until none is left or the budget of work is spent.

    Until a node's turn comes, its links hold the bounds of its rows in `samples`.
    """
    features, ends, totals, best = scratch.features, scratch.ends, scratch.totals, scratch.best
    links = trees.links
    n_trees, node, n_nodes, n_shares, budget = progress
    while budget > 0 and (node < n_nodes or n_trees < len(bootstraps)):
        if node == n_nodes:
            trees.roots[n_trees] = node
            links[node, 0], links[node, 1] = bounds[n_trees], bounds[n_trees + 1]
            n_trees, n_nodes = n_trees + 1, n_nodes + 1
        start, stop = links[node, 0], links[node, 1]
        rows = samples[start:stop]
        n_classes, size = _count_classes(rows, y, bootstraps[n_trees - 1], scratch)

        # Draw features by a Fisher-Yates shuffle. A pure node tries none.
        store(best, 0, splat(0.0))
        to_try, drawn = max_features if n_classes > 1 else 0, 0
        while to_try and drawn < len(features):
            pick = drawn + int(rng.random() * (len(features) - drawn))
            feature = features[pick]
            features[pick], features[drawn] = features[drawn], feature
            drawn, budget = drawn + 1, budget - len(rows)
            if _choose_thresholds(columns[feature], rows, scratch):
                _count_lefts(n_classes, scratch)
                _keep_best(feature, min(len(rows), N_THRESHOLDS), n_classes, size, scratch)
                to_try -= 1
        lane = 0
        for other in range(LANES):
            lane = other if best[0, other] > best[0, lane] else lane

        if best[0, lane] == 0:
            trees.features[node], trees.thresholds[node] = LEAF, 0
            trees.missing_goes_left[node] = False
            links[node, 0], links[node, 1] = n_shares, n_shares + n_classes
            for run in range(n_classes):
                trees.share_classes[n_shares] = y[rows[ends[run] - index(1)]]
                trees.shares[n_shares] = totals[run] / size
                n_shares += 1
        else:
            below, feature = best[1, lane], np.uint32(best[2, lane])
            n_left, left_size, above, gain = _partition(
                columns[feature], below, rows, n_classes, size, scratch
            )
            gains[n_trees - 1, feature] += gain
            trees.features[node], trees.thresholds[node] = feature, (np.float64(below) + above) / 2
            trees.missing_goes_left[node] = 2 * left_size > size
            links[node, 0], links[node, 1] = n_nodes, n_nodes + 1
            links[n_nodes, 0], links[n_nodes, 1] = start, start + n_left
            links[n_nodes + 1, 0], links[n_nodes + 1, 1] = start + n_left, stop
            n_nodes += 2
        node += 1
    return n_trees, node, n_nodes, n_shares


@inlined_no_refcount
def _count_classes(
    rows: np.ndarray, y: np.ndarray, bootstrap: np.ndarray, scratch: _Scratch
) -> tuple[int, float]:
    """Fill `weights`, `ends` and `totals`. Return the node's classes and its weight."""
    run, label, size, total = index(0), y[rows[0]], 0, 0
    for at in range(index(len(rows))):
        row = rows[at]
        if y[row] != label:
            run, label, size, total = run + index(1), y[row], size + total, 0
        scratch.weights[at] = bootstrap[row]
        total += int(bootstrap[row])
        scratch.ends[run], scratch.totals[run] = at + index(1), total
    return np.int64(run) + 1, float(size + total)  # type: ignore[return-value]


@inlined_no_refcount
def _choose_thresholds(column: np.ndarray, rows: np.ndarray, scratch: _Scratch) -> bool:
    """Fill `values` and `thresholds`, and return whether the values differ."""
    values, thresholds, n_rows = scratch.values, scratch.thresholds, len(rows)
    lowest = highest = splat(column[rows[0]])
    for at in range(0, N_THRESHOLDS, LANES):
        store(values, at, lowest)
    for row in range(index(n_rows)):
        values[row] = column[rows[row]]
    for at in range(0, n_rows, LANES):
        some = load(values, min(at, max(0, n_rows - LANES)))
        lowest = select_le(some, lowest, some, lowest)
        highest = select_le(some, highest, highest, some)

    if n_rows <= N_THRESHOLDS:
        for at in range(0, N_THRESHOLDS, LANES):
            store(thresholds, at, load(values, at))
    else:
        for step in range(index(2 * LANES)):
            thresholds[step] = values[step * index(n_rows) // index(2 * LANES)]
        store(thresholds, 2 * LANES, lowest)
        store(thresholds, 3 * LANES, highest)
    return reduce_add(select_le(highest, lowest, splat(0.0), splat(1.0))) > 0


@inlined_no_refcount
def _count_lefts(n_classes: int, scratch: _Scratch) -> None:
    thresholds, lefts = scratch.thresholds, scratch.lefts
    t0, t1 = load(thresholds, 0), load(thresholds, LANES)
    t2, t3 = load(thresholds, 2 * LANES), load(thresholds, 3 * LANES)
    at = index(0)
    for run in range(n_classes):
        left0 = left1 = left2 = left3 = splat(0.0)
        end = scratch.ends[index(run)]
        while at < end:
            value, weight = splat(scratch.values[at]), splat(scratch.weights[at])
            left0 = select_le(value, t0, left0 + weight, left0)
            left1 = select_le(value, t1, left1 + weight, left1)
            left2 = select_le(value, t2, left2 + weight, left2)
            left3 = select_le(value, t3, left3 + weight, left3)
            at += index(1)
        store(lefts, run * N_THRESHOLDS, left0)
        store(lefts, run * N_THRESHOLDS + LANES, left1)
        store(lefts, run * N_THRESHOLDS + 2 * LANES, left2)
        store(lefts, run * N_THRESHOLDS + 3 * LANES, left3)


@inlined_no_refcount
def _keep_best(
    feature: int, n_thresholds: int, n_classes: int, size: float, scratch: _Scratch
) -> None:
    """Score each side's sum of squared class counts over its size, added up.

    That is highest where the weighted Gini impurity is lowest.
    """
    best = scratch.best
    for first in range(0, n_thresholds, LANES):
        left_size = left_squares = right_squares = zero = splat(0.0)
        for run in range(n_classes):
            left = load(scratch.lefts, run * N_THRESHOLDS + first)
            right = splat(scratch.totals[index(run)]) - left
            left_size, left_squares = left_size + left, left_squares + left * left
            right_squares = right_squares + right * right
        right_size, old = splat(size) - left_size, load(best, 0)
        new = left_squares / left_size + right_squares / right_size
        new = select_le(right_size, zero, zero, new)
        store(best, 0, select_le(new, old, old, new))
        store(best, LANES, select_le(new, old, load(best, LANES), load(scratch.thresholds, first)))
        store(best, 2 * LANES, select_le(new, old, load(best, 2 * LANES), splat(feature)))


@inlined_no_refcount
def _partition(
    values: np.ndarray,
    below: float,
    rows: np.ndarray,
    n_classes: int,
    size: float,
    scratch: _Scratch,
) -> tuple[int, float, float, float]:
    """Put the rows up to a value first, in their order, without a branch.

    Return their number and weight, the next value, and the decrease in impurity.
    """
    at = n_left = n_right = index(0)
    left_size = left_squares = right_squares = squares = 0.0
    for run in range(n_classes):
        left, total = np.float32(0), np.float64(scratch.totals[run])
        while at < scratch.ends[run]:
            rows[n_left] = scratch.right_rows[n_right] = row = rows[at]
            is_left = index(values[row] <= below)
            left += np.float32(np.int32(is_left)) * scratch.weights[at]
            at, n_left, n_right = at + index(1), n_left + is_left, n_right + index(1) - is_left
        right = total - left
        left_size += left  # type: ignore[assignment]
        left_squares += np.float64(left) * left
        right_squares, squares = right_squares + right * right, squares + total * total
    above = np.float32(np.inf)
    for moved in range(n_right):
        rows[n_left + moved] = row = scratch.right_rows[moved]
        above = min(above, values[row])
    gain = left_squares / left_size + right_squares / (size - left_size) - squares / size
    return np.int64(n_left), left_size, above, max(0.0, gain)  # type: ignore[return-value]
