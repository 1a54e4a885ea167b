"""A random forest (Breiman, 2001) that stays small and fast with many classes.

scikit-learn's trees do not suit a category tree: they are slow with many classes, and each tree of
the many tiny forks costs milliseconds of Python. They get only sparse tables and those with NaN.
"""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from joblib import parallel_config
from scipy.sparse import issparse
from sklearn.ensemble import RandomForestClassifier

from sslda._parallel import Threads
from sslda._trees.approximate import MAX_ROWS, grow_trees
from sslda._trees.exact import SortedTable, grow_tree
from sslda._trees.flat import LEAF, Trees, add_votes, from_sklearn, join

# What the trees of one batch may take while they are still in scikit-learn's form.
_BATCH_BYTES = 2**26
# Limits on one kernel call, so that Ctrl-C is heard.
_CELLS_PER_CALL, _WALKS_PER_CALL = 2**21, 2**19
# Rows times trees in one thread's task.
_DRAWS_PER_TASK = 2**15
# Under this many rows a tree costs mostly Python, which threads cannot share.
_ROWS_WORTH_THREADS = 100
_MIN_WEIGHT = 1e-100


def is_plain(X: Any) -> bool:
    """Tell whether our own growers take a table."""
    return not (issparse(X) or np.isnan(X).any() or max(X.shape) > MAX_ROWS)


class CompactForest:
    """Full Gini trees on bootstrap samples, trying sqrt(features) a split. X is float32."""

    def __init__(self, n_estimators: int, random_state: int, n_jobs: int = 1) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None, exact: bool = True
    ) -> Self:
        """Without `exact`, large nodes try only some thresholds, which is several times as fast."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        grow = self._grow_exactly if exact else self._grow_in_batches
        grow = grow if is_plain(X) else self._grow_in_sklearn
        n_threads = self.n_jobs if len(y) >= _ROWS_WORTH_THREADS else 1
        if sample_weight is not None:  # squares must stay in range; a power of 2 rounds nothing
            sample_weight = np.ldexp(sample_weight, 1 - np.frexp(sample_weight.max())[1])
        trees, importances = [], np.zeros(X.shape[1])
        for batch, gains in grow(X, codes.astype(np.uint32), sample_weight, n_threads):
            trees.append(batch)
            sums = gains.sum(axis=-1, keepdims=True)
            importances += np.atleast_2d(gains / np.where(sums > 0, sums, 1)).sum(axis=0)
        self.feature_importances_ = importances / (importances.sum() or 1)
        self._set_trees(trees)
        return self

    @classmethod
    def of(cls, forest: Any) -> Self:
        """Convert one of scikit-learn's fitted forests."""
        compact = cls(len(forest.estimators_), random_state=0)
        compact.classes_ = forest.classes_
        compact.feature_importances_ = forest.feature_importances_
        compact._set_trees([from_sklearn(tree.tree_) for tree in forest.estimators_])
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

    def out_of_bag_votes(
        self, X: np.ndarray, y: np.ndarray, rows: np.ndarray, n_trees: int
    ) -> np.ndarray:
        """Sum for row i of X the votes of the trees that did not draw training row `rows[i]`.

        Only the first `n_trees` vote. The fit was not exact, on `y`, a plain table and no weights.
        """
        places = np.argsort(np.argsort(y, kind="stable"))[rows]
        firsts = _batches(min(n_trees, self.n_estimators), len(y))
        drawn = [self._draw(first, len(y), None)[0][:, places] for first in firsts]
        votes, table = np.zeros((len(X), len(self.classes_))), X.take(self._columns, axis=1)
        add_votes(self._trees, table, votes, np.concatenate(drawn)[:n_trees] == 0)
        return votes

    def _set_trees(self, trees: list[Trees]) -> None:
        # Numbering the columns in use lets a wide sparse X be made dense in small pieces.
        self._trees = join(trees)
        features = self._trees.features
        is_split = features != LEAF
        is_used = np.bincount(features[is_split]) > 0
        self._columns = np.flatnonzero(is_used)
        features[is_split] = (is_used.cumsum() - 1)[features[is_split]]

    def _grow_exactly(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, n_threads: int
    ) -> Iterable[tuple[Trees, np.ndarray]]:
        table = SortedTable.of(X)
        proba = np.ones(len(y)) if weights is None else weights / weights.max()
        proba /= proba.sum()

        def grow_one(number: int) -> tuple[Trees, np.ndarray]:
            rng = np.random.default_rng([self.random_state, number])
            bootstrap = rng.multinomial(len(y), proba)
            return grow_tree(table, y, bootstrap, math.isqrt(X.shape[1]), rng)

        with Threads(n_threads) as threads:
            return threads.map(grow_one, range(self.n_estimators))

    def _grow_in_batches(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, n_threads: int
    ) -> Iterable[tuple[Trees, np.ndarray]]:
        order = np.argsort(y, kind="stable")
        columns, y, proba = X.T.take(order, axis=1), y[order], None
        if weights is not None and np.ptp(weights):
            proba = weights[order] / weights.max()
            proba /= proba.sum()

        def grow_batch(first: int) -> tuple[Trees, np.ndarray]:
            bootstraps, rng = self._draw(first, len(y), proba)
            return grow_trees(columns, y, bootstraps, math.isqrt(len(columns)), rng)

        with Threads(n_threads) as threads:
            return threads.map(grow_batch, _batches(self.n_estimators, len(y)))

    def _draw(
        self, first: int, n_rows: int, proba: np.ndarray | None
    ) -> tuple[np.ndarray, np.random.Generator]:
        """Return the bootstrap samples of a batch, as trees x rows, and its generator."""
        rng = np.random.default_rng([self.random_state, first])
        n_trees = min(_batches(self.n_estimators, n_rows).step, self.n_estimators - first)
        if proba is not None:
            return rng.multinomial(n_rows, proba, n_trees), rng
        cells = rng.integers(n_rows, size=(n_trees, n_rows))  # several times as fast
        cells += n_rows * np.arange(n_trees)[:, np.newaxis]
        return np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape), rng

    def _grow_in_sklearn(
        self, X: Any, y: np.ndarray, weights: np.ndarray | None, n_threads: int
    ) -> Iterable[tuple[Trees, np.ndarray]]:
        tree_bytes = 2 * len(y) * (64 + 8 * len(self.classes_))
        batch_size = max(n_threads, _BATCH_BYTES // tree_bytes)
        # The batches draw their trees' seeds from one stream, so their size changes nothing.
        seeds = np.random.RandomState(self.random_state)
        X = X.tocsc() if issparse(X) else X
        if weights is not None:
            weights = np.maximum(weights, _MIN_WEIGHT)
        for done in range(0, self.n_estimators, batch_size):
            size = min(batch_size, self.n_estimators - done)
            forest = RandomForestClassifier(size, random_state=seeds, n_jobs=n_threads)
            with parallel_config("threading"):
                forest.fit(X, y, weights)
            yield from ((from_sklearn(t.tree_), t.feature_importances_) for t in forest.estimators_)


def _batches(n_trees: int, n_rows: int) -> range:
    """Return the first tree of each batch. Threads must not change them."""
    return range(0, n_trees, max(1, _DRAWS_PER_TASK // n_rows))
