"""A random forest that scikit-learn grows, kept in a form whose size ignores the classes.

scikit-learn stores every class's share at every node, which is 5 MB a tree for 339 classes.
A fully grown tree's leaves are almost all pure, so only leaves' non-zero shares are kept here.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.ensemble import RandomForestClassifier

from sslda._jit import Kernel

# What the trees of one batch may take while they are still in scikit-learn's form.
_BATCH_BYTES = 2**26
_MAX_BATCH_TREES = 50
_CELLS_PER_CALL = 2**21
_WALKS_PER_CALL = 2**20
_LEAF = -1


class _Trees(NamedTuple):
    """Some trees' nodes, end to end."""

    roots: np.ndarray
    #: Nodes x 2: the left and right child, or for a leaf the bounds of its shares.
    links: np.ndarray
    features: np.ndarray  # _LEAF for a leaf
    thresholds: np.ndarray
    missing_goes_left: np.ndarray
    share_classes: np.ndarray
    shares: np.ndarray


class CompactForest:
    """Fits and predicts like a default `RandomForestClassifier`, on validated float32 input."""

    def __init__(self, n_estimators: int, random_state: int, n_jobs: int = 1) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_ = np.unique(y)
        tree_bytes = 2 * len(y) * (64 + 8 * len(self.classes_))
        batch_size = max(self.n_jobs, min(_MAX_BATCH_TREES, _BATCH_BYTES // tree_bytes))
        # The batches draw their trees' seeds from one stream, so their size changes nothing.
        seeds = np.random.RandomState(self.random_state)
        X = X.tocsc() if issparse(X) else X
        flat_trees = []
        importances = np.zeros(X.shape[1])
        for done in range(0, self.n_estimators, batch_size):
            size = min(batch_size, self.n_estimators - done)
            forest = RandomForestClassifier(size, random_state=seeds, n_jobs=self.n_jobs)
            for tree in forest.fit(X, y, sample_weight).estimators_:
                flat_trees.append(_flatten(tree.tree_))
                importances += tree.feature_importances_
        self.feature_importances_ = importances / (importances.sum() or 1)

        # Numbering the columns in use lets a wide sparse X be made dense in small pieces.
        self._trees = _join(flat_trees)
        features = self._trees.features
        is_split = features != _LEAF
        self._columns, features[is_split] = np.unique(features[is_split], return_inverse=True)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        votes = np.zeros((X.shape[0], len(self.classes_)))
        step = min(
            _CELLS_PER_CALL // (len(self._columns) + 1), _WALKS_PER_CALL // self.n_estimators
        )
        for start in range(0, len(votes), step + 1):
            rows = slice(start, start + step + 1)
            table = X[rows][:, self._columns]
            table = np.ascontiguousarray(table.toarray() if issparse(table) else table)
            _add_votes(self._trees, table, votes[rows])
        return votes / self.n_estimators


def _flatten(tree: Any) -> _Trees:
    is_leaf = tree.children_left < 0
    values = tree.value[is_leaf, 0]
    leaves, classes = np.nonzero(values)
    bounds = np.searchsorted(leaves, np.arange(len(values) + 1))
    links = np.column_stack([tree.children_left, tree.children_right])
    links[is_leaf] = np.column_stack([bounds[:-1], bounds[1:]])
    return _Trees(
        roots=np.zeros(1, np.int64),
        links=links.astype(np.int32),
        features=np.where(is_leaf, _LEAF, tree.feature).astype(np.int32),
        thresholds=tree.threshold.copy(),  # a view would keep the whole tree alive
        missing_goes_left=tree.missing_go_to_left.astype(bool),
        share_classes=classes.astype(np.int32),
        shares=values[leaves, classes],
    )


def _join(trees: list[_Trees]) -> _Trees:
    n_nodes = n_shares = 0
    for tree in trees:
        tree.roots[0] = n_nodes
        tree.links[:] += np.where(tree.features == _LEAF, n_shares, n_nodes)[:, np.newaxis]
        n_nodes += len(tree.features)
        n_shares += len(tree.shares)
    if max(n_nodes, n_shares) > np.iinfo(np.int32).max:
        raise ValueError(f"A forest of {n_nodes:,} nodes is past the limit. Lower n_estimators.")
    return _Trees(*map(np.concatenate, zip(*trees, strict=True)))


@Kernel
def _add_votes(trees: _Trees, table: np.ndarray, votes: np.ndarray) -> None:
    roots, links, features, thresholds, missing_goes_left, share_classes, shares = trees
    for root in roots:
        for row in range(len(table)):
            node = root
            while features[node] != _LEAF:
                value = table[row, features[node]]
                goes_left = (
                    missing_goes_left[node] if np.isnan(value) else value <= thresholds[node]
                )
                node = links[node, 0 if goes_left else 1]
            for entry in range(links[node, 0], links[node, 1]):
                votes[row, share_classes[entry]] += shares[entry]
