"""Grow a full Gini tree on a dense table, trying every threshold.

The splits are those of scikit-learn's `DecisionTreeClassifier`, which reads every class's count at
every threshold. Here a threshold costs the same for any number of classes.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numba import extending, types
from numba.core import cgutils
from numpy import uint64 as index

from sslda._jit import Kernel, inlined
from sslda._trees.flat import LEAF, Trees

# Rows times features in one kernel call, so that Ctrl-C is heard.
_WORK_PER_CALL = 2**20


class SortedTable(NamedTuple):
    """Every column in ascending order, shared by all the trees of a forest."""

    values: np.ndarray  # features x ranks
    rows: np.ndarray  # features x ranks
    ranks: np.ndarray  # features x rows

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        values = X.T.copy()
        rows, ranks = np.empty(values.shape, np.uint32), np.empty(values.shape, np.uint32)
        for feature, column in enumerate(values):
            rows[feature] = np.argsort(column)
            ranks[feature, rows[feature]] = np.arange(len(X))
            column[:] = column[rows[feature]]
        return cls(values, rows, ranks)


def grow_tree(
    table: SortedTable,
    y: np.ndarray,
    weights: np.ndarray,
    max_features: int,
    rng: np.random.Generator,
) -> tuple[Trees, np.ndarray]:
    """Grow a full tree, and return it with each feature's decrease in Gini impurity.

    `y` holds classes from 0 as uint32, and `weights` each row's count in the bootstrap sample. Each
    split is the best of `max_features` random features that are not constant in its node.
    """
    samples = np.flatnonzero(weights).astype(np.uint32)
    max_nodes = 2 * len(samples)
    tree = Trees(
        roots=np.zeros(1, np.int64),
        links=np.empty((max_nodes, 2), np.int32),
        features=np.full(max_nodes, LEAF, np.int32),
        thresholds=np.zeros(max_nodes),
        missing_goes_left=np.zeros(max_nodes, bool),
        share_classes=np.empty(len(samples), np.int32),
        shares=np.empty(len(samples)),
    )
    gains = np.zeros(len(table.values))
    scratch = _Scratch(
        counts=np.zeros(int(y.max()) + 1, np.int64),
        left_counts=np.zeros(int(y.max()) + 1, np.int64),
        ranks=np.empty(len(samples), np.uint32),
        bits=np.zeros(len(y) // 64 + 1, np.uint64),
        features=np.arange(len(gains)),
    )
    # Until a node's turn comes, its links hold the bounds of its rows in `samples`.
    tree.links[0] = 0, len(samples)
    node, n_nodes, n_shares = 0, 1, 0
    while node < n_nodes:
        progress = node, n_nodes, n_shares, _WORK_PER_CALL
        node, n_nodes, n_shares = _grow(
            table, y, weights, samples, max_features, rng, scratch, tree, gains, progress
        )
    sizes = 1, n_nodes, n_nodes, n_nodes, n_nodes, n_shares, n_shares
    return Trees(*(array[:size].copy() for array, size in zip(tree, sizes, strict=True))), gains


class _Scratch(NamedTuple):
    counts: np.ndarray  # a node's rows per class; all zero between nodes
    left_counts: np.ndarray  # those left of a threshold; all zero between features
    ranks: np.ndarray  # the node's ranks in one feature
    bits: np.ndarray  # one for each rank; all zero between features
    features: np.ndarray  # shuffled as they are drawn


@Kernel
def _grow(
    table: SortedTable,
    y: np.ndarray,
    weights: np.ndarray,
    samples: np.ndarray,
    max_features: int,
    rng: np.random.Generator,
    scratch: _Scratch,
    tree: Trees,
    gains: np.ndarray,
    progress: tuple[int, int, int, int],
) -> tuple[int, int, int]:
    """Split or close nodes, breadth first, until none is left or the budget of work is spent."""
    counts, features = scratch.counts, scratch.features
    node, n_nodes, n_shares, budget = progress
    while node < n_nodes and budget > 0:
        start, stop = tree.links[node, 0], tree.links[node, 1]
        rows = samples[start:stop]
        size = squares = 0
        for row in rows:
            squares += weights[row] * (2 * counts[y[row]] + weights[row])
            counts[y[row]] += weights[row]
            size += weights[row]

        # Draw features by a Fisher-Yates shuffle. A pure node tries none.
        best_proxy, best_feature, best_rank = 0.0, LEAF, 0
        to_try = max_features if squares < size * size else 0
        for drawn in range(len(features)):
            if to_try == 0:
                break
            pick = drawn + int(rng.random() * (len(features) - drawn))
            feature = features[pick]
            features[pick], features[drawn] = features[drawn], feature
            ranks = _sort_ranks(table.ranks[feature], rows, scratch)
            values = table.values[feature]
            budget -= len(rows)
            if values[ranks[0]] < values[ranks[-1]]:
                to_try -= 1
                proxy, cut = _best_split(
                    values, table.rows[feature], ranks, y, weights, size, squares, scratch
                )
                if proxy > best_proxy:
                    best_proxy, best_feature, best_rank = proxy, feature, ranks[cut]
                    below, above = np.float64(values[ranks[cut]]), values[ranks[cut + 1]]
                    tree.thresholds[node] = (below + above) / 2

        if best_feature == LEAF:
            tree.links[node, 0] = n_shares
            for row in rows:
                if counts[y[row]]:
                    tree.share_classes[n_shares] = y[row]
                    tree.shares[n_shares] = counts[y[row]] / size
                    counts[y[row]] = 0
                    n_shares += 1
            tree.links[node, 1] = n_shares
        else:  # partition the rows in place
            n_left = left_size = 0
            for position in range(len(rows)):
                row = rows[position]
                counts[y[row]] = 0
                if table.ranks[best_feature, row] <= best_rank:
                    rows[position], rows[n_left] = rows[n_left], row
                    n_left += 1
                    left_size += weights[row]
            gains[best_feature] += max(0.0, best_proxy - squares / size)
            tree.features[node] = best_feature
            tree.missing_goes_left[node] = 2 * left_size > size
            tree.links[node, 0], tree.links[node, 1] = n_nodes, n_nodes + 1
            tree.links[n_nodes, 0], tree.links[n_nodes, 1] = start, start + n_left
            tree.links[n_nodes + 1, 0], tree.links[n_nodes + 1, 1] = start + n_left, stop
            n_nodes += 2
        node += 1
    return node, n_nodes, n_shares


@inlined
def _sort_ranks(rank_of: np.ndarray, rows: np.ndarray, scratch: _Scratch) -> np.ndarray:
    """Return the rows' ranks in order. Ranks are distinct, so marking bits sorts them."""
    ranks, bits = scratch.ranks[: len(rows)], scratch.bits
    if len(bits) > 8 * len(rows):  # too few to pay for a pass over all the bits: Shell's sort
        for position in range(len(rows)):
            ranks[position] = rank_of[rows[position]]
        gap = len(rows)
        while gap > 1:
            gap = gap // 4 | 1
            for end in range(gap, len(rows)):
                rank, position = ranks[end], end
                while position >= gap and ranks[position - gap] > rank:
                    ranks[position] = ranks[position - gap]
                    position -= gap
                ranks[position] = rank
        return ranks

    for row in rows:
        bits[rank_of[row] >> index(6)] |= index(1) << (rank_of[row] & index(63))
    filled = index(0)
    for word in range(len(bits)):
        marks, bits[word] = bits[word], 0
        while marks:
            ranks[filled] = 64 * word + _lowest_bit(marks)
            filled += index(1)
            marks &= marks - index(1)
    return ranks


@inlined
def _best_split(
    values: np.ndarray,
    row_at: np.ndarray,
    ranks: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    size: int,
    squares: int,
    scratch: _Scratch,
) -> tuple[float, int]:
    """Return the best split's proxy for the impurity decrease, and the last position on its left.

    The proxy is each side's sum of squared class counts over its size, added up. It is highest
    where the weighted Gini impurity is lowest, and moving a row changes one term of each sum.
    """
    counts, left_counts = scratch.counts, scratch.left_counts
    best_proxy, best_position = 0.0, 0
    left_size, left_squares, right_squares = 0, 0, squares
    for position in range(len(ranks) - 1):
        row = row_at[ranks[position]]
        label, moved = y[row], weights[row]
        left_squares += moved * (2 * left_counts[label] + moved)
        right_squares -= moved * (2 * (counts[label] - left_counts[label]) - moved)
        left_counts[label] += moved
        left_size += moved
        proxy = left_squares / left_size + right_squares / (size - left_size)
        if proxy > best_proxy and values[ranks[position]] < values[ranks[position + 1]]:
            best_proxy, best_position = proxy, position
    if len(left_counts) <= 8 * len(ranks):
        left_counts[:] = 0
    else:
        for rank in ranks:
            left_counts[y[row_at[rank]]] = 0
    return best_proxy, best_position


def _count_trailing_zeros(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.uint64), generate


_lowest_bit: Any = extending.intrinsic(_count_trailing_zeros)
