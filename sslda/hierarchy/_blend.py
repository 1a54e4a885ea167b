"""Stack the forests on simple readings of their input (Wolpert, 1992).

A forest grown on a few rows a class only adds noise to columns that already name the classes, as a
semi-supervised LDA's do. So the best simple reading comes first, and the other readings and the
forests get a say as far as held-out rows show that they correct it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array, issparse
from scipy.special import softmax

from sslda._labels import NONE
from sslda._linear_svm import deviation_of, fit_margins, scores_of
from sslda.hierarchy._named_columns import largest_of
from sslda.hierarchy._stacking import deal_folds, fit_weights, sample_rows, weighted_sum

SMALLEST_SCALE = 1e-30
_N_FOLDS = 5
_ROWS_TO_JUDGE = 2000
_MOST_JUDGED_CELLS = 2**22
# Linear readings are left out past so many weights, and the SVM past so much work in a pass.
_MOST_WEIGHTS, _MOST_SVM_WORK, _FEWEST_SVM_ROWS_A_CLASS = 2**23, 2**28, 20
_VOTE_FLOOR = 0.02  # a share of votes too small to tell from none
_ROWS_FOR_VARIANCE = 1000
# The weights until rows move them. The readings' scores have unit variance.
_USUAL_WEIGHTS = {"centroids": 0.7, "svm": 0.7, "forest": 0.8}
_NAMED_ALONE = {"named": 2.0}
# The stack replaces named columns if it is more accurate by so many standard errors.
_STANDARD_ERRORS = 2
# With this many rows a class, it may even lose this much, for the sake of its probabilities.
_ROWS_FOR_TOLERANCE, _TOLERATED_LOSS = 100, 0.015
_FEWEST_TO_STACK = 20  # held-out rows
_LENIENCE = 0.5  # the stack aims at accuracy, and is calibrated afterwards

#: Given some rows, their classes' probabilities from forests on all the others.
HeldOutVotes = Callable[[np.ndarray], np.ndarray]


class Scaling(NamedTuple):
    """Brings rows to about unit length. Proportions have their roots taken, as in Hellinger's."""

    takes_roots: bool
    #: The training rows' range. Beyond it, one odd value could outweigh all other evidence.
    lows: np.ndarray
    highs: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, X: Any) -> Self:
        n_rows, n_columns = X.shape
        if issparse(X):  # it must stay sparse
            X = csr_array(X, dtype=np.float64)
            lows, highs = (each.toarray().ravel() for each in (X.min(axis=0), X.max(axis=0)))
            scales = np.full(n_columns, np.sqrt(X.power(2).sum() / n_rows))
            return cls(False, lows, highs, np.zeros(n_columns), _or_one(scales))
        takes_roots = bool(X.min() >= 0 and X.max() <= 1)
        values = np.ma.masked_invalid(X.astype(np.float64))
        lows, highs = values.min(axis=0).filled(0), values.max(axis=0).filled(0)
        values = np.ma.sqrt(values) if takes_roots else values
        variances = values.var(axis=0).filled(0)
        variances = np.full(n_columns, variances.sum()) if takes_roots else variances * n_columns
        centres = values.mean(axis=0).filled(0)
        return cls(takes_roots, lows, highs, centres, _or_one(np.sqrt(variances)))

    def keeps_sparse(self, X: Any) -> bool:
        return issparse(X) and not (self.takes_roots or self.centres.any())

    def transform(self, X: Any) -> Any:
        if self.keeps_sparse(X):
            X = csr_array(X)
            values = np.clip(X.data, self.lows[X.indices], self.highs[X.indices])
            return csr_array((values / self.scales[X.indices], X.indices, X.indptr), X.shape)
        values = np.clip(X.toarray() if issparse(X) else X, self.lows, self.highs)
        values = np.sqrt(values) if self.takes_roots else values
        return np.nan_to_num((values - self.centres) / self.scales)


def _or_one(scales: np.ndarray) -> np.ndarray:
    return np.where(scales > SMALLEST_SCALE, scales, 1.0)


class _Plan(NamedTuple):
    """Which readings a table can afford. All folds have the same."""

    named: csr_array | None
    has_centroids: bool
    n_svm_rows: int
    seed: int

    @classmethod
    def of(cls, X: Any, n_classes: int, named: csr_array | None, seed: int) -> Self:
        cells_a_row = 1 + X.size // X.shape[0]  # of a sparse table, those stored
        n_rows = _MOST_SVM_WORK // (cells_a_row * n_classes)
        if n_rows < min(X.shape[0], _FEWEST_SVM_ROWS_A_CLASS * n_classes):
            n_rows = 0
        return cls(named, X.shape[1] * n_classes <= _MOST_WEIGHTS, n_rows, seed)


class Readings(NamedTuple):
    """The simple classifiers: the largest of some columns, and linear ones."""

    scaling: Scaling
    #: By name, classes x columns: 1 where a column stands for a class.
    columns: dict[str, csr_array]
    #: By name, (columns + 1) x classes: the weights, then the intercepts.
    linear: dict[str, np.ndarray]

    @classmethod
    def fit(cls, X: Any, members: np.ndarray, weights: np.ndarray, plan: _Plan) -> Self:
        scaling = Scaling.of(X)
        linear: dict[str, np.ndarray] = {}
        columns = {} if plan.named is None else {"named": plan.named}
        if not plan.has_centroids:
            return cls(scaling, columns, linear)
        scaled, shares = scaling.transform(X), csr_array(members * weights[:, np.newaxis])
        centroids = csr_array(shares.T @ scaled).toarray().T / (shares.sum(axis=0) + 1e-300)
        linear["centroids"] = np.vstack([centroids, -(centroids**2).sum(axis=0) / 2])
        if plan.n_svm_rows:
            rows = sample_rows(np.arange(X.shape[0]), plan.n_svm_rows)
            sample = csr_array(scaled[rows], dtype=np.float32)
            linear["svm"] = fit_margins(sample, members[rows], plan.seed, weights[rows])
        if members.shape[1] <= X.shape[1] and scaling.takes_roots:
            cells = linear_sum_assignment(centroids.T, maximize=True)
            columns["matched"] = csr_array((np.ones(len(cells[0])), cells), centroids.T.shape)
        return cls(scaling, columns, linear)

    def scores(self, X: Any) -> dict[str, np.ndarray]:
        """Return, by reading, rows x classes. A row's scores depend on that row alone."""
        scaled = csr_array(self.scaling.transform(X))  # BLAS's last bits would vary with the batch
        scores = {name: scores_of(scaled, table) for name, table in self.linear.items()}
        for name, table in self.columns.items():
            scores[name] = largest_of(X, table, self.scaling.takes_roots)
        return scores


class Blend(NamedTuple):
    readings: Readings
    #: By reading, and for "forest" and "sizes": what a score adds to a class's logit.
    weights: dict[str, float]
    log_sizes: np.ndarray

    def predict_proba(self, X: Any, votes_of: Callable[[Any], np.ndarray]) -> np.ndarray:
        """`votes_of` asks the forests, which is slow, so it is called only if they count."""
        shape = X.shape[0], len(self.log_sizes)
        votes = votes_of(X) if self.weights.get("forest") else np.zeros(shape)
        scores = self.readings.scores(X) | _other_scores(votes, self.log_sizes)
        logits = weighted_sum({name: scores[name] for name in self.weights}, self.weights)
        return softmax(np.where(np.isfinite(self.log_sizes), logits, -np.inf), axis=1)


def fit_blend(
    X: Any,
    codes: np.ndarray,
    weights: np.ndarray,
    named: csr_array | None,
    n_classes: int,
    held_out_votes: HeldOutVotes,
    seed: int,
) -> Blend:
    """Learn from the rows whose code is not `NONE`."""
    rows = np.flatnonzero(codes != NONE)
    weights = weights / weights[rows].max()
    weights /= weights[rows].mean()
    plan = _Plan.of(X, n_classes, named, seed)

    def learn(rows: np.ndarray) -> tuple[Readings, np.ndarray]:
        members = codes[rows, np.newaxis] == np.arange(n_classes)
        with np.errstate(divide="ignore"):
            log_sizes = np.log(np.bincount(codes[rows], weights[rows], n_classes))
        return Readings.fit(X[rows], members, weights[rows], plan), log_sizes

    readings, log_sizes = learn(rows)
    sample = sample_rows(rows, _ROWS_FOR_VARIANCE)
    typical = readings.scores(X[sample])
    deviations = {name: _scale_of(table) for name, table in typical.items()}
    deviations |= {"forest": 1.0, "sizes": 1.0}

    # A class's only row cannot be judged: without it there is no such class.
    is_judged = np.append(np.bincount(codes[rows], minlength=n_classes) > 1, False)[codes]
    folds = deal_folds(np.where(is_judged, codes, NONE), _N_FOLDS, seed)
    n_wanted = min(_ROWS_TO_JUDGE, _MOST_JUDGED_CELLS // n_classes)
    judged, parts = np.empty(0, int), []
    for fold in np.unique(folds[is_judged]):
        held = sample_rows(np.flatnonzero(folds == fold), n_wanted - len(judged))
        if len(held):
            rest = np.setdiff1d(rows, held)
            fitted, sizes = learn(rest)
            parts.append(fitted.scores(X[held]) | _other_scores(held_out_votes(held), sizes))
            judged = np.append(judged, held)

    usual = {name: _USUAL_WEIGHTS.get(name, 0.0) for name in deviations}
    is_named = "named" in typical and _beats_chance(typical["named"], codes[sample])
    chosen = _NAMED_ALONE if is_named else usual
    if parts:
        scores = {
            name: np.concatenate([part[name] for part in parts]) / deviation
            for name, deviation in deviations.items()
        }
        held_out = _HeldOut(scores, codes[judged], weights[judged], np.isfinite(log_sizes))
        chosen = held_out.calibrated(held_out.best_weights(usual, is_named))
    return Blend(readings, {name: w / deviations[name] for name, w in chosen.items()}, log_sizes)


class _HeldOut(NamedTuple):
    """Rows' scores from models that were not trained on them."""

    scores: dict[str, np.ndarray]
    codes: np.ndarray
    row_weights: np.ndarray
    is_known: np.ndarray  # by class

    def best_weights(self, usual: dict[str, float], is_named: bool) -> dict[str, float]:
        """Return the stack's weights, unless it might be worse than the named columns alone."""
        if not is_named and len(self.codes) < _FEWEST_TO_STACK:
            return usual
        stacked = self._fit(self.scores, usual, _LENIENCE)
        if not is_named:
            return stacked
        near_named = self._fit(self.scores, dict.fromkeys(usual, 0.0) | _NAMED_ALONE, _LENIENCE)
        best = max(near_named, stacked, key=lambda weights: self._hits(weights).sum())
        gains = self._hits(best) - self._hits(_NAMED_ALONE)
        least_gain = gains.sum() - _STANDARD_ERRORS * np.sqrt((gains**2).sum() + 1)
        plenty = min(1, len(gains) / len(self.is_known) / _ROWS_FOR_TOLERANCE)
        return best if least_gain > -_TOLERATED_LOSS * plenty * len(gains) else _NAMED_ALONE

    def calibrated(self, weights: dict[str, float]) -> dict[str, float]:
        """Apply temperature scaling, twice, since its prior pulls toward a mere guess."""
        logits = {"all": self._logits(weights)}
        scale = self._fit(logits, self._fit(logits, {"all": 1.0}, 0), 0)["all"]
        return {name: max(scale, 1e-3) * weight for name, weight in weights.items()}

    def _logits(self, weights: dict[str, float]) -> np.ndarray:
        return weighted_sum({name: self.scores[name] for name in weights}, weights)

    def _hits(self, weights: dict[str, float]) -> np.ndarray:
        best = np.where(self.is_known, self._logits(weights), -np.inf).argmax(axis=1)
        return self.row_weights * (best == self.codes)

    def _fit(
        self, scores: dict[str, np.ndarray], usual: dict[str, float], lenience: float
    ) -> dict[str, float]:
        is_true = self.codes[:, np.newaxis] == np.arange(len(self.is_known))
        is_known = np.broadcast_to(self.is_known, is_true.shape)
        return fit_weights(scores, is_known, is_true, usual, lenience, self.row_weights)


def _beats_chance(scores: np.ndarray, codes: np.ndarray) -> bool:
    """Say whether the top scores are right a standard error more often than a guess would be."""
    best = scores.argmax(axis=1)
    chance = np.bincount(codes, minlength=scores.shape[1])[best] / len(codes)
    return bool((best == codes).sum() - chance.sum() > np.sqrt(chance @ (1 - chance)))


def _other_scores(votes: np.ndarray, log_sizes: np.ndarray) -> dict[str, np.ndarray]:
    sizes = np.broadcast_to(np.nan_to_num(log_sizes, neginf=0), votes.shape)
    return {"forest": np.log(votes + _VOTE_FLOOR), "sizes": sizes}


def _scale_of(scores: np.ndarray) -> float:
    """Return what to divide scores by. Those that are the same for every row get no weight."""
    return deviation_of(scores) if np.ptp(scores, axis=0).any() else np.inf
