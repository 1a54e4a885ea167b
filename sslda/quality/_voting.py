"""Soft voting: the mean of the probabilities of a forest, gradient boosting and a linear model."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import QuantileTransformer

from sslda._trees import Trees, add_votes, from_sklearn, join

_MAX_ROWS_PER_TREE = 20_000
# Scaling the features is the same as C=0.3, a parameter that scikit-learn 1.10 deprecates.
_SCALE = 0.3**0.5


class SoftVoting(NamedTuple):
    """The two voters beside the forest: gradient boosting (Friedman, 2001) and logistic regression.

    Both read quantile-transformed columns. scikit-learn fits them, and only their arrays are kept,
    so that a saved model needs no more.
    """

    quantiles: np.ndarray  # columns x levels
    missing_columns: np.ndarray  # those that had NaN in training
    baseline: np.ndarray  # the logits that boosting starts from
    trees: Trees
    coef: np.ndarray  # features x logits
    intercept: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, seed: int) -> Self:
        transformer = QuantileTransformer(n_quantiles=min(200, len(y)), random_state=seed).fit(X)
        quantiles, missing = transformer.quantiles_.T, np.flatnonzero(np.isnan(X).any(axis=0))
        features = _transform(X, quantiles, missing)
        baseline, trees = _fit_boosting(features, y, seed)
        linear = LogisticRegression(max_iter=1000).fit(features, y)
        return cls(quantiles, missing, baseline, trees, linear.coef_.T, linear.intercept_)

    def predict_proba(self, X: np.ndarray, forest_proba: np.ndarray) -> np.ndarray:
        features = _transform(X, self.quantiles, self.missing_columns)
        boosted = np.tile(self.baseline, (len(X), 1))
        add_votes(self.trees, features, boosted)
        linear = features @ self.coef + self.intercept
        return np.mean([forest_proba, _softmax(boosted), _softmax(linear)], axis=0)


def _fit_boosting(features: np.ndarray, y: np.ndarray, seed: int) -> tuple[np.ndarray, Trees]:
    # Not the histogram kind: its trees are private, and its OpenMP threads ignore n_jobs.
    booster = GradientBoostingClassifier(
        n_estimators=200,
        learning_rate=0.05,
        max_depth=4,
        max_features="sqrt",
        min_samples_leaf=20,
        subsample=min(0.7, _MAX_ROWS_PER_TREE / len(y)),
        random_state=seed,
    ).fit(features, y)
    stages = []
    for (_, column), fitted in np.ndenumerate(booster.estimators_):
        tree = from_sklearn(fitted.tree_)
        tree.share_classes[:] = column
        stages.append(tree._replace(shares=booster.learning_rate * tree.shares))
    # The baseline is any row's logits, less what the trees add to them.
    trees, added = join(stages), np.zeros((1, booster.estimators_.shape[1]))
    add_votes(trees, features[:1], added)
    return np.ravel(booster.decision_function(features[:1])) - added[0], trees


def _transform(X: np.ndarray, quantiles: np.ndarray, missing_columns: np.ndarray) -> np.ndarray:
    """Return each column's centred rank, and then the missing-value indicators."""
    table = np.column_stack([*map(_quantile_rank, X.T, quantiles), np.isnan(X[:, missing_columns])])
    return (np.ascontiguousarray(table, np.float32) - 0.5) * _SCALE


def _quantile_rank(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Do what `QuantileTransformer.transform` does, and give NaN the middle rank."""
    levels = np.linspace(0, 1, len(quantiles))
    # A value that several quantiles share ranks midway between the first and the last of them.
    last = np.interp(values, quantiles, levels)
    first = np.interp(-values, -quantiles[::-1], levels[::-1])
    ranks = np.select([values == quantiles[0], values == quantiles[-1]], [0, 1], (first + last) / 2)
    return np.nan_to_num(ranks, nan=0.5)


def _softmax(logits: np.ndarray) -> np.ndarray:
    """With two classes there is one logit: the log-odds of the second."""
    return softmax(np.pad(logits, [(0, 0), (int(logits.shape[1] == 1), 0)]), axis=1)
