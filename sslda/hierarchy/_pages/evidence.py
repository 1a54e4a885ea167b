"""Every kind of evidence for each class, on one scale: for new pages, and for held-out ones."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from sslda._labels import NONE
from sslda._progress import with_progress
from sslda.hierarchy._pages.blend import sample_rows, weighted_sum
from sslda.hierarchy._pages.features import Features
from sslda.hierarchy._pages.reading import Batch
from sslda.hierarchy._pages.scorers import LinearScorers, Setting, spread
from sslda.hierarchy._pages.topics import topic_classes
from sslda.topics import SemiSupervisedLDA

#: The weights before any labelled page moves them. All scores but "sizes" have a spread of 1.
USUAL_WEIGHTS = {
    "words": 0.3,
    "headings": 0.05,
    "branches": 0.1,
    "common": 0.1,
    "themes": 0.2,
    "bayes": 0.8,
    "seeds": 0.2,
    "names": 0.1,
    "extra": 0.4,
    "topics": 0.2,
    "sizes": 0.0,
}
_SURE = 0.6
_DAMPING = 2
_PAGES_FOR_SPREADS = 1000


class HeldOut(NamedTuple):
    """Labelled rows x classes, each row from a fold that was not trained on it."""

    scores: dict[str, np.ndarray]
    is_known: np.ndarray


class Evidence:
    def __init__(self, setting: Setting, lda: SemiSupervisedLDA, verbose: int) -> None:
        self._setting, self._lda, self._verbose = setting, lda, verbose

    def fit(self, batch: Batch, codes: np.ndarray, sizes: np.ndarray) -> csr_array:
        """Learn from all the pages, and return the LDA's counts of them."""
        texts, pages = batch
        self.log_sizes = _log_sizes(sizes)
        self.scorers = LinearScorers(pages, codes, self._setting)
        sample = sample_rows(np.arange(pages.n_rows), _PAGES_FOR_SPREADS)
        scores = self.scorers.scores(pages.take(sample))
        self.spreads = {name: spread(table) for name, table in scores.items()}
        counts, _ = self._lda._fit(texts, self._guess_labels(self.scorers, pages, codes))
        self._topic_classes = topic_classes(self._lda, self._setting.categories)
        self.spreads["topics"] = spread(self._topic_scores(self._lda.transform(counts[sample])))
        return counts

    def scores(self, pages: Features, theta: np.ndarray) -> dict[str, np.ndarray]:
        return self._scores(self.scorers, pages, theta, self.log_sizes)

    def cross_validate(
        self, pages: Features, counts: csr_array, codes: np.ndarray, folds: np.ndarray
    ) -> HeldOut:
        """Learn everything again without each fold: a label reaches far through the guesses."""
        rows, n_classes = np.flatnonzero(folds != NONE), len(self.log_sizes)
        is_known = np.zeros((len(rows), n_classes), bool)
        names = [name for name in [*self.spreads, "sizes"] if name not in self._setting.excluded]
        held_out = {name: np.zeros_like(is_known, np.float32) for name in names}
        numbers = np.unique(folds[rows]).tolist() if len(rows) > 1 else []
        for fold in with_progress(numbers, self._verbose, len(numbers), "fold"):
            is_held, held = folds == fold, folds[rows] == fold
            rest = pages.take(~is_held)
            scorers = LinearScorers(rest, codes[~is_held], self._setting)
            theta = None
            if "topics" in names:
                labels = self._guess_labels(scorers, rest, codes[~is_held])
                theta = self._lda._transform_held_out(counts, labels, is_held)
            sizes = np.bincount(codes[rows[~held]], minlength=n_classes)
            is_known[held] = sizes > 0
            scores = self._scores(scorers, pages.take(is_held), theta, _log_sizes(sizes))
            for name, table in scores.items():
                held_out[name][held] = table
        return HeldOut(held_out, is_known)

    def _guess_labels(
        self, scorers: LinearScorers, pages: Features, codes: np.ndarray
    ) -> np.ndarray:
        """Label the clear cases too, or the unlabelled pages would pull topics from their names."""
        guesses, is_open = codes.copy(), codes == NONE
        scores = self._linear_scores(scorers, pages.take(is_open))
        if scores and is_open.any():
            chances = softmax(weighted_sum(scores, USUAL_WEIGHTS), axis=1)
            guesses[is_open] = np.where(chances.max(axis=1) >= _SURE, chances.argmax(axis=1), NONE)
        return self._setting.categories.labels(guesses)

    def _scores(
        self, scorers: LinearScorers, pages: Features, theta: Any, log_sizes: np.ndarray
    ) -> dict[str, np.ndarray]:
        scores = self._linear_scores(scorers, pages)
        if "topics" not in self._setting.excluded:
            scores["topics"] = self._scaled("topics", self._topic_scores(theta))
        return scores | {"sizes": np.broadcast_to(log_sizes, (pages.n_rows, len(log_sizes)))}

    def _linear_scores(self, scorers: LinearScorers, pages: Features) -> dict[str, np.ndarray]:
        return {name: self._scaled(name, table) for name, table in scorers.scores(pages).items()}

    def _scaled(self, name: str, scores: np.ndarray) -> np.ndarray:
        """Damp the peaks, which among hundreds of classes stand far above the rest."""
        centred = scores - scores.mean(axis=1, keepdims=True)
        return _DAMPING * np.arcsinh(centred / (_DAMPING * self.spreads[name]))

    def _topic_scores(self, theta: np.ndarray) -> np.ndarray:
        return np.sqrt(theta.astype(np.float32) @ self._topic_classes)


def _log_sizes(sizes: np.ndarray) -> np.ndarray:
    """A class without a labelled page is taken to be of middling size."""
    middle = np.median(sizes[sizes > 0]) if sizes.any() else 1
    return np.log(np.where(sizes > 0, sizes, middle) / middle).astype(np.float32)
