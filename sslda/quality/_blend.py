"""Two models whose errors differ from a forest's, to be averaged with it."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import QuantileTransformer

from sslda._trees import add_votes, from_sklearn, join

# On fewer rows a forest alone was as good. Boosting grows a tree a class in every round.
_FEWEST_ROWS, _MOST_CLASSES = 500, 12
_MOST_ROWS_A_TREE = 20_000
# Shrinking the ranks is the same as C=0.3, a parameter that scikit-learn 1.10 deprecates.
_SCALE = 0.3**0.5


def is_worth_blending(n_rows: int, n_classes: int) -> bool:
    return n_rows >= _FEWEST_ROWS and n_classes <= _MOST_CLASSES


class Blend:
    """Boosted trees and a logistic regression, both on each value's rank in its column.

    scikit-learn fits them. Only their arrays are kept, so that a saved model needs no more.
    """

    def fit(self, X: np.ndarray, y: np.ndarray, seed: int) -> Self:
        ranker = QuantileTransformer(n_quantiles=min(200, len(y)), random_state=seed).fit(X)
        self._quantiles = ranker.quantiles_.T
        self._gappy_columns = np.flatnonzero(np.isnan(X).any(axis=0))
        ranks = self._ranks(X)
        self._boost(ranks, y, seed)
        linear = LogisticRegression(max_iter=1000).fit(ranks, y)
        self._slopes, self._intercepts = linear.coef_.T, linear.intercept_
        return self

    def average_with(self, forest_proba: np.ndarray, X: np.ndarray) -> np.ndarray:
        ranks = self._ranks(X)
        boosted = self._add_steps(self._start, ranks)
        linear = ranks @ self._slopes + self._intercepts
        return np.mean([forest_proba, _probabilities(boosted), _probabilities(linear)], axis=0)

    def _boost(self, ranks: np.ndarray, y: np.ndarray, seed: int) -> None:
        # Not the histogram kind: its trees are private, and its OpenMP threads ignore n_jobs.
        booster = GradientBoostingClassifier(
            n_estimators=200,
            learning_rate=0.05,
            max_depth=4,
            max_features="sqrt",
            min_samples_leaf=20,
            subsample=min(0.7, _MOST_ROWS_A_TREE / len(y)),
            random_state=seed,
        ).fit(ranks, y)
        steps = []
        for (_, column), fitted in np.ndenumerate(booster.estimators_):
            tree = from_sklearn(fitted.tree_)
            tree.share_classes[:] = column
            steps.append(tree._replace(shares=booster.learning_rate * tree.shares))
        self._trees = join(steps)
        # What the trees leave of any row's scores is where the boosting started.
        scores = np.ravel(booster.decision_function(ranks[:1]))
        self._start = scores - self._add_steps(np.zeros_like(scores), ranks[:1])[0]

    def _add_steps(self, start: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        scores = np.tile(start, (len(ranks), 1))
        add_votes(self._trees, ranks, scores)
        return scores

    def _ranks(self, X: np.ndarray) -> np.ndarray:
        """Return the centred ranks, then a flag for each column that had gaps in training."""
        ranks = [_rank(values, steps) for values, steps in zip(X.T, self._quantiles, strict=True)]
        table = np.column_stack([*ranks, np.isnan(X[:, self._gappy_columns])])
        return (np.ascontiguousarray(table, np.float32) - 0.5) * _SCALE


def _rank(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Do what `QuantileTransformer.transform` does, and give NaN the middle rank."""
    levels = np.linspace(0, 1, len(quantiles))
    # A value that several quantiles share ranks midway between the first and the last of them.
    last = np.interp(values, quantiles, levels)
    first = np.interp(-values, -quantiles[::-1], levels[::-1])
    ranks = np.select([values == quantiles[0], values == quantiles[-1]], [0, 1], (first + last) / 2)
    return np.nan_to_num(ranks, nan=0.5)


def _probabilities(scores: np.ndarray) -> np.ndarray:
    """With two classes there is one score: the log-odds of the second."""
    return softmax(np.pad(scores, [(0, 0), (int(scores.shape[1] == 1), 0)]), axis=1)
