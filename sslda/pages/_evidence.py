"""Every kind of evidence for each class, on one scale: for new pages, and for held-out ones."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sslda._labels import NONE
from sslda._linear_svm import deviation_of
from sslda._parallel import with_progress
from sslda.hierarchy import sample_rows
from sslda.pages._features import Features
from sslda.pages._reading import Batch
from sslda.pages._scorers import LinearScorers, Setting
from sslda.pages._topics import TopicReading, class_scores, class_word_scores, topic_classes
from sslda.topics import Hints, SemiSupervisedLDA, batches

# The weights before any labelled page moves them. All scores but "sizes" have a spread of 1.
_USUAL_WEIGHTS = {
    "words": 0.3,
    "headings": 0.05,
    "branches": 0.1,
    "common": 0.1,
    "themes": 0.2,
    "seeds": 0.2,
    "names": 0.1,
    "extra": 0.4,
    "topics": 0.9,
    "sizes": 0.0,
}
# With seeds alone, the other models learn from the LDA, so they add only what it cannot see.
_SEEDS_ALONE_WEIGHTS = {"topics": 1.2, "headings": 0.4, "seeds": 0.05}
_SHARES_WEIGHT = 0.2  # of an LDA that infers no labels
_DAMPING = 2
_PAGES_FOR_SPREADS = 1000


class HeldOut(NamedTuple):
    """Labelled rows x classes, each row from a fold that was not trained on it."""

    scores: dict[str, np.ndarray]
    is_known: np.ndarray


class Evidence:
    def __init__(self, setting: Setting, lda: SemiSupervisedLDA, verbose: int) -> None:
        self._setting, self._lda, self._verbose = setting, lda, verbose

    def fit(
        self, batch: Batch, codes: np.ndarray, given: np.ndarray, sizes: np.ndarray
    ) -> csr_array:
        """Learn from all the pages, and return the LDA's counts of them.

        `given` holds the user's labels. `codes` adds some pages for each class that has only seeds.
        """
        texts, pages = batch
        self.log_sizes = _log_sizes(sizes)
        self.scorers = LinearScorers(pages, codes, self._setting)
        counts, _ = self._lda._fit(
            texts, self._setting.categories.labels(given), self._hints(self.scorers, pages)
        )
        self._topic_classes = topic_classes(self._lda, self._setting.categories)
        if self._uses_pseudo_labels and (given == NONE).all():
            self.scorers = LinearScorers(pages, self._pseudo_labels(counts, codes), self._setting)

        sample = sample_rows(np.arange(pages.n_rows), _PAGES_FOR_SPREADS)
        scores = self.scorers.scores(pages.take(sample))
        self.spreads = {name: deviation_of(table) for name, table in scores.items()}
        self.spreads["topics"] = deviation_of(self._topic_scores(self._lda, counts[sample]))
        return counts

    def usual_weights(self, has_labels: bool) -> dict[str, float]:
        if not self._uses_pseudo_labels:
            return _USUAL_WEIGHTS | {"topics": _SHARES_WEIGHT}
        return _USUAL_WEIGHTS if has_labels else _USUAL_WEIGHTS | _SEEDS_ALONE_WEIGHTS

    def scores(self, pages: Features, reading: TopicReading) -> dict[str, np.ndarray]:
        topics = class_scores(self._lda, reading, self._topic_classes)
        return self._scores(self.scorers, pages, topics, self.log_sizes)

    def cross_validate(
        self,
        pages: Features,
        counts: csr_array,
        codes: np.ndarray,
        given: np.ndarray,
        folds: np.ndarray,
    ) -> HeldOut:
        """Learn everything again without each fold: a label reaches far through pseudo-labels."""
        rows, n_classes = np.flatnonzero(folds != NONE), len(self.log_sizes)
        is_known = np.zeros((len(rows), n_classes), bool)
        names = [name for name in [*self.spreads, "sizes"] if name not in self._setting.excluded]
        held_out = {name: np.zeros_like(is_known, np.float32) for name in names}
        numbers = np.unique(folds[rows]).tolist() if len(rows) > 1 else []
        for fold in with_progress(numbers, self._verbose, len(numbers), "fold"):
            is_held, held = folds == fold, folds[rows] == fold
            rest = pages.take(~is_held)
            scorers = LinearScorers(rest, codes[~is_held], self._setting)
            topics = None
            if "topics" in names:
                labels = self._setting.categories.labels(given[~is_held])
                lda = self._lda._refit(counts[~is_held], labels, self._hints(scorers, rest))
                topics = self._topic_scores(lda, counts[is_held])
            sizes = np.bincount(codes[rows[~held]], minlength=n_classes)
            is_known[held] = sizes > 0
            scores = self._scores(scorers, pages.take(is_held), topics, _log_sizes(sizes))
            for name, table in scores.items():
                held_out[name][held] = table
        return HeldOut(held_out, is_known)

    def word_scores(self, page: TopicReading, code: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a page's words, and what each adds to the topics' score for a class."""
        words, scores = class_word_scores(self._lda, page, self._topic_classes, code)
        return words, scores / self.spreads["topics"]

    @property
    def _uses_pseudo_labels(self) -> bool:
        return self._lda._label_model is not None and "topics" not in self._setting.excluded

    def _pseudo_labels(self, counts: csr_array, codes: np.ndarray) -> np.ndarray:
        """Return the LDA's class for each page. A class that gets none keeps its `codes`."""
        parts = batches(counts.shape[0], self._lda.n_components_)
        best = [self._topic_scores(self._lda, counts[rows]).argmax(axis=1) for rows in parts]
        labels = np.where(np.diff(counts.indptr) > 0, np.concatenate(best), NONE)
        return np.where(np.isin(codes, [NONE, *np.unique(labels)]), labels, codes)

    def _hints(self, scorers: LinearScorers, pages: Features) -> Hints | None:
        """The LDA sees neither headings nor names, so it starts from what those say."""
        scores = scorers.first_guess(pages)
        return None if scores is None else Hints(self._setting.categories.classes.tolist(), scores)

    def _scores(
        self, scorers: LinearScorers, pages: Features, topics: Any, log_sizes: np.ndarray
    ) -> dict[str, np.ndarray]:
        scores = self._linear_scores(scorers, pages)
        if "topics" not in self._setting.excluded:
            scores["topics"] = self._scaled("topics", topics)
        return scores | {"sizes": np.broadcast_to(log_sizes, (pages.n_rows, len(log_sizes)))}

    def _linear_scores(self, scorers: LinearScorers, pages: Features) -> dict[str, np.ndarray]:
        return {name: self._scaled(name, table) for name, table in scorers.scores(pages).items()}

    def _scaled(self, name: str, scores: np.ndarray) -> np.ndarray:
        """Damp the peaks, which among hundreds of classes stand far above the rest."""
        centred = scores - scores.mean(axis=1, keepdims=True)
        return _DAMPING * np.arcsinh(centred / (_DAMPING * self.spreads[name]))

    def _topic_scores(self, lda: SemiSupervisedLDA, counts: csr_array) -> np.ndarray:
        return class_scores(lda, TopicReading.of(lda, counts), self._topic_classes)


def _log_sizes(sizes: np.ndarray) -> np.ndarray:
    """A class without a labelled page is taken to be of middling size."""
    middle = np.median(sizes[sizes > 0]) if sizes.any() else 1
    return np.log(np.where(sizes > 0, sizes, middle) / middle).astype(np.float32)
