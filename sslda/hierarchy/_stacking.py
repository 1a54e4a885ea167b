"""Weigh several scores for each class into calibrated probabilities."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import boxcox, softmax

from sslda._labels import NONE

Scores = Mapping[str, np.ndarray]

# How far rows are expected to move a weight: by itself, and all of them in proportion.
_OWN_SPREAD, _COMMON_SPREAD = 0.5, 0.5
_MOST_CELLS, _FEWEST_ROWS = 2**20, 1000


def weighted_sum(scores: Scores, weights: Mapping[str, float]) -> np.ndarray:
    return np.asarray(sum(weights[name] * table for name, table in scores.items()))


def sample_rows(rows: np.ndarray, size: int) -> np.ndarray:
    """Return up to `size` of the rows, the same ones each time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:size])


def deal_folds(codes: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Return each labelled row's fold, and `NONE` for the rest. Classes spread evenly."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(codes != NONE))
    folds = np.full(len(codes), NONE)
    folds[rows[np.argsort(codes[rows], kind="stable")]] = np.arange(len(rows)) % n_folds
    return folds


def fit_weights(
    scores: Scores,
    is_known: np.ndarray,
    is_true: np.ndarray,
    usual: Mapping[str, float],
    lenience: float = 0,
    row_weights: np.ndarray | None = None,
) -> dict[str, float]:
    """Return the likeliest weights for a softmax. With few rows, they stay near the usual ones.

    All tables are rows x classes, of rows that the scores were not trained on. A row chooses among
    its known classes, and is right with any of its true ones. Each counts by its likelihood to the
    power of `lenience`, so that above 0 the hopeless rows count less.
    """
    start = np.array([usual[name] for name in scores])
    n_used = max(_FEWEST_ROWS, _MOST_CELLS // is_true.shape[1])
    rows = sample_rows(np.flatnonzero(is_true.any(axis=1)), n_used)
    table = np.stack([each[rows] for each in scores.values()], axis=-1).astype(np.float64)
    is_known, is_true = is_known[rows], is_true[rows]
    says = np.ones((len(rows), 1)) if row_weights is None else row_weights[rows, np.newaxis]
    covariance = _OWN_SPREAD**2 * np.eye(len(start)) + _COMMON_SPREAD**2 * np.outer(start, start)
    precision = np.linalg.inv(covariance)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax(np.where(is_known, table @ weights, -np.inf), axis=1)
        right = (chances + 1e-300) * is_true
        likelihoods = right.sum(axis=1, keepdims=True)
        pull = precision @ (weights - start)
        errors = (chances - right / likelihoods) * says * likelihoods**lenience
        gain = (says * boxcox(likelihoods, lenience)).sum()
        return (weights - start) @ pull / 2 - gain, np.tensordot(errors, table, 2) + pull

    bounds = [(0, None)] * len(start)
    best = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
    return dict(zip(scores, best.tolist(), strict=True))
