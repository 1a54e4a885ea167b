"""The default classifier at a fork: a random forest that stays small with many classes."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.ensemble import RandomForestClassifier

from sslda._parallel import Threads
from sslda._trees.flat import LEAF, Trees, add_votes, from_sklearn, join
from sslda._trees.growing import SortedTable, grow_tree

# What the trees of one batch may take while they are still in scikit-learn's form.
_BATCH_BYTES = 2**26
_CELLS_PER_CALL = 2**21
_WALKS_PER_CALL = 2**19
# Under this many rows a tree costs mostly Python, which threads cannot share.
_ROWS_WORTH_THREADS = 100


class CompactForest:
    """Full Gini trees on bootstrap samples, trying sqrt(features) a split. X is float32."""

    def __init__(self, n_estimators: int, random_state: int, n_jobs: int = 1) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        grow = self._grow_in_sklearn if issparse(X) or np.isnan(X).any() else self._grow
        n_threads = self.n_jobs if len(y) >= _ROWS_WORTH_THREADS else 1
        trees, importances = [], np.zeros(X.shape[1])
        for tree, gains in grow(X, codes.astype(np.uint32), sample_weight, n_threads):
            trees.append(tree)
            importances += gains / (gains.sum() or 1)
        self.feature_importances_ = importances / (importances.sum() or 1)

        self._keep(trees)
        return self

    @classmethod
    def of(cls, forest: Any) -> Self:
        """Convert one of scikit-learn's fitted forests."""
        compact = cls(len(forest.estimators_), random_state=0)
        compact.classes_ = forest.classes_
        compact.feature_importances_ = forest.feature_importances_
        compact._keep([from_sklearn(tree.tree_) for tree in forest.estimators_])
        return compact

    def predict_proba(self, X: Any) -> np.ndarray:
        votes = np.zeros((X.shape[0], len(self.classes_)))
        most_rows = _CELLS_PER_CALL // (len(self._columns) + 1)
        step = max(1, min(most_rows, _WALKS_PER_CALL // self.n_estimators))
        for start in range(0, len(votes), step):
            rows = slice(start, start + step)
            table = X[rows][:, self._columns]
            table = np.ascontiguousarray(table.toarray() if issparse(table) else table)
            add_votes(self._trees, table, votes[rows])
        return votes / self.n_estimators

    def _keep(self, trees: list[Trees]) -> None:
        # Numbering the columns in use lets a wide sparse X be made dense in small pieces.
        self._trees = join(trees)
        features = self._trees.features
        is_split = features != LEAF
        self._columns, features[is_split] = np.unique(features[is_split], return_inverse=True)

    def _grow(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, n_threads: int
    ) -> Iterator[tuple[Trees, np.ndarray]]:
        table = SortedTable.of(X)
        chances = np.ones(len(y)) if weights is None else weights / weights.max()
        chances /= chances.sum()

        def grow_one(number: int) -> tuple[Trees, np.ndarray]:
            rng = np.random.default_rng([self.random_state, number])
            return grow_tree(
                table, y, rng.multinomial(len(y), chances), math.isqrt(X.shape[1]), rng
            )

        with Threads(n_threads) as threads:
            return iter(threads.map(grow_one, range(self.n_estimators)))

    def _grow_in_sklearn(
        self, X: Any, y: np.ndarray, weights: np.ndarray | None, n_threads: int
    ) -> Iterator[tuple[Trees, np.ndarray]]:
        tree_bytes = 2 * len(y) * (64 + 8 * len(self.classes_))
        batch_size = max(n_threads, _BATCH_BYTES // tree_bytes)
        # The batches draw their trees' seeds from one stream, so their size changes nothing.
        seeds = np.random.RandomState(self.random_state)
        X = X.tocsc() if issparse(X) else X
        for done in range(0, self.n_estimators, batch_size):
            size = min(batch_size, self.n_estimators - done)
            forest = RandomForestClassifier(size, random_state=seeds, n_jobs=n_threads)
            forest.fit(X, y, weights)
            yield from ((from_sklearn(t.tree_), t.feature_importances_) for t in forest.estimators_)
