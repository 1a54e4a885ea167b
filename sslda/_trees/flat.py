"""Decision trees as flat arrays, in a form whose size ignores the number of classes.

scikit-learn stores every class's share at every node, which is 5 MB a tree for 339 classes.
A fully grown tree's leaves are almost all pure, so only leaves' non-zero shares are kept here.
"""

from typing import Any, NamedTuple

import numpy as np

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
    """Put single trees end to end."""
    joined = Trees(*map(np.concatenate, zip(*trees, strict=True)))
    if max(len(joined.features), len(joined.shares)) > np.iinfo(np.int32).max:
        raise ValueError("The forest has more than 2**31 nodes. Lower n_estimators.")
    node = share = 0
    for number, tree in enumerate(trees):
        nodes = slice(node, node + len(tree.features))
        joined.roots[number] = node
        joined.links[nodes] += np.where(tree.features == LEAF, share, node)[:, np.newaxis]
        node, share = nodes.stop, share + len(tree.shares)
    return joined


@Kernel
def add_votes(trees: Trees, X: np.ndarray, votes: np.ndarray) -> None:
    """Add to each row's votes the shares of the leaf that it reaches in every tree."""
    for root in trees.roots:
        for row in range(len(X)):
            node = root
            while trees.features[node] != LEAF:
                node = next_node(trees, node, X[row, trees.features[node]])
            for entry in range(trees.links[node, 0], trees.links[node, 1]):
                votes[row, trees.share_classes[entry]] += trees.shares[entry]


@inlined_no_refcount
def next_node(trees: Trees, node: int, value: float) -> int:
    """Return the child of a split that a row with this value of its feature goes to."""
    is_left = trees.missing_goes_left[node] if np.isnan(value) else value <= trees.thresholds[node]
    return trees.links[node, 0 if is_left else 1]
