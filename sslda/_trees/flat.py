"""Decision trees as flat arrays, in a form whose size ignores the number of classes.

scikit-learn stores every class's share at every node, which is 5 MB a tree for 339 classes.
A fully grown tree's leaves are almost all pure, so only leaves' non-zero shares are kept here.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as index

from sslda._jit import Kernel, inlined_no_refcount

LEAF = -1


class Trees(NamedTuple):
    """Some trees' nodes, end to end."""

    roots: np.ndarray
    #: Nodes x 2: the left and right child, or for a leaf the bounds of its shares.
    links: np.ndarray
    features: np.ndarray  # LEAF for a leaf
    thresholds: np.ndarray
    missing_goes_left: np.ndarray
    share_classes: np.ndarray
    shares: np.ndarray


def from_sklearn(tree: Any) -> Trees:
    """Convert the `tree_` of a fitted `DecisionTreeClassifier`."""
    is_leaf = tree.children_left < 0
    values = tree.value[is_leaf, 0]
    leaves, classes = np.nonzero(values)
    bounds = np.searchsorted(leaves, np.arange(len(values) + 1))
    links = np.column_stack([tree.children_left, tree.children_right])
    links[is_leaf] = np.column_stack([bounds[:-1], bounds[1:]])
    return Trees(
        roots=np.zeros(1, np.int64),
        links=links.astype(np.int32),
        features=np.where(is_leaf, LEAF, tree.feature).astype(np.int32),
        thresholds=tree.threshold.copy(),  # a view would keep the whole tree alive
        missing_goes_left=tree.missing_go_to_left.astype(bool),
        share_classes=classes.astype(np.int32),
        shares=values[leaves, classes],
    )


def join(trees: list[Trees]) -> Trees:
    """Put several lots of trees end to end."""
    joined = Trees(*map(np.concatenate, zip(*trees, strict=True)))
    if max(len(joined.features), len(joined.shares)) > np.iinfo(np.int32).max:
        raise ValueError("The forest has more than 2**31 nodes. Lower n_estimators.")
    root = node = share = 0
    for tree in trees:
        nodes = slice(node, node + len(tree.features))
        joined.roots[root : root + len(tree.roots)] += node
        joined.links[nodes] += np.where(tree.features == LEAF, share, node)[:, np.newaxis]
        root, node, share = root + len(tree.roots), nodes.stop, share + len(tree.shares)
    return joined


def add_votes(
    trees: Trees, X: np.ndarray, votes: np.ndarray, is_asked: np.ndarray | None = None
) -> None:
    """Add to each row's votes the shares of the leaf that it reaches in every tree.

    `is_asked` is trees x rows, and may leave out the last trees.
    """
    if is_asked is None:
        is_asked = np.ones((len(trees.roots), 1), bool)
    _add_votes(trees, X, votes, np.ascontiguousarray(is_asked))


@Kernel
def _add_votes(trees: Trees, X: np.ndarray, votes: np.ndarray, is_asked: np.ndarray) -> None:
    """The rows go down a level at a time, without branches, so the CPU overlaps their steps."""
    nodes = np.empty(len(X), np.uint32)
    asked, rows = np.empty(len(X), np.uint32), np.empty(len(X), np.uint32)
    step = index(is_asked.shape[1] > 1)  # one column stands for all rows
    for tree in range(len(is_asked)):
        root, n_asked = trees.roots[tree], index(0)
        for number in range(index(len(X))):
            nodes[number], asked[n_asked], rows[n_asked] = root, number, number
            n_asked += index(is_asked[tree, number * step])
        n_going = index(0) if trees.features[root] == LEAF else n_asked
        while n_going:
            n_left = index(0)
            for at in range(n_going):
                rows[n_left] = row = rows[at]
                node = nodes[row]
                node = np.uint32(next_node(trees, node, X[row, np.uint32(trees.features[node])]))
                nodes[row] = node
                n_left += index(trees.features[node] != LEAF)
            n_going = n_left
        for at in range(n_asked):
            row = asked[at]
            node = nodes[row]
            for entry in range(index(trees.links[node, 0]), index(trees.links[node, 1])):
                votes[row, index(trees.share_classes[entry])] += trees.shares[entry]


@inlined_no_refcount
def next_node(trees: Trees, node: int, value: float) -> int:
    """Return the child of a split that a row with this value of its feature goes to."""
    is_left = (value <= trees.thresholds[node]) | (np.isnan(value) & trees.missing_goes_left[node])
    return trees.links[node, index(1) - index(is_left)]
