"""The default method: word scores, topics and a forest, weighed on held-out pages."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from sslda._labels import NONE
from sslda._progress import with_progress
from sslda.hierarchy._classifier import HierarchicalForestClassifier
from sslda.hierarchy._pages.blend import fit_weights, weighted_sum
from sslda.hierarchy._pages.cues import with_pages_for_seeds
from sslda.hierarchy._pages.features import Features, WordSpace
from sslda.hierarchy._pages.reading import Batch
from sslda.hierarchy._pages.scorers import LinearScorers, Setting, spread
from sslda.hierarchy._pages.stack import ForestOpinion
from sslda.hierarchy._pages.target import deal_folds, true_classes
from sslda.hierarchy._pages.topics import topic_classes
from sslda.topics import SemiSupervisedLDA

#: The weights before any labelled page moves them. All but the last two are on a spread of 1.
USUAL_WEIGHTS = {
    "words": 0.3,
    "branches": 0.1,
    "themes": 0.2,
    "bayes": 0.8,
    "seeds": 0.2,
    "names": 0.1,
    "extra": 0.4,
    "topics": 0.2,
    "sizes": 0.0,
    "forest": 0.1,
}
OPTIONAL_EVIDENCE = ["words", "branches", "themes", "bayes", "names", "topics", "forest"]
_N_FOLDS = 5
_SURE = 0.6
_PAGES_FOR_SPREADS = 1000


class _HeldOut(NamedTuple):
    """Labelled rows x classes, each row from a fold that was not trained on it."""

    scores: dict[str, np.ndarray]
    is_known: np.ndarray
    #: The codes of all the pages, with those on which every fold agrees filled in.
    guesses: np.ndarray


class BlendedModel:
    def __init__(
        self, setting: Setting, space: WordSpace, lda: SemiSupervisedLDA, verbose: int
    ) -> None:
        self._setting, self._space, self.lda, self._verbose = setting, space, lda, verbose
        self.forest: HierarchicalForestClassifier | None = None

    def fit(self, batch: Batch, given: np.ndarray, forest: HierarchicalForestClassifier) -> None:
        texts, pages = batch
        setting, target = self._setting, self._setting.categories
        codes = with_pages_for_seeds(pages, given, setting.cues, target.tree)
        # Only the user's own labels can judge a score.
        folds = deal_folds(np.where(codes == given, codes, NONE), _N_FOLDS, setting.seed)
        rows = np.flatnonzero(folds != NONE)
        sizes = np.bincount(codes[rows], minlength=len(target.classes))
        self.log_sizes = _log_sizes(sizes)

        self._scorers = LinearScorers(pages, codes, setting)
        sample = slice(None, None, 1 + pages.n_rows // _PAGES_FOR_SPREADS)
        self._spreads = {
            name: spread(table) for name, table in self._scorers.scores(pages.take(sample)).items()
        }
        scores, is_known, guesses = self._cross_validate(pages, codes, folds)
        is_true = true_classes(target.tree, codes[rows], is_known)

        if len(rows):
            theta = self.lda.fit_transform(texts, target.labels(guesses))[rows]
        else:
            theta = np.empty((0, self.lda.fit(texts, target.labels(guesses)).n_components_))
        self._topic_classes = topic_classes(self.lda, target)
        self._spreads["topics"] = spread(self._topic_scores(self.lda.transform(texts[sample])))
        scores = self._completed(scores, theta)
        self._weights = fit_weights(scores, is_known, is_true, USUAL_WEIGHTS)

        topics = None if "topics" in setting.excluded else self._topic_classes
        self._opinion = ForestOpinion(target.tree, sizes, topics)
        self._last_weights = {"blend": 1.0}
        if self._opinion.n_groups > 1 and "forest" not in setting.excluded:
            blend = weighted_sum(scores, self._weights)
            table = self._opinion.table(blend, theta, pages.take(rows))
            second = self._opinion.cross_validate(forest, table, codes[rows], folds[rows])
            both, usual = {"blend": blend, "forest": second}, {"blend": 1.0, **USUAL_WEIGHTS}
            self._last_weights = fit_weights(both, is_known, is_true & ~np.isnan(second), usual)
            self.forest = self._opinion.fit(forest, table, codes[rows])

    @property
    def weights(self) -> dict[str, float]:
        last = dict(self._last_weights)
        sharpening = last.pop("blend")
        return {name: sharpening * weight for name, weight in self._weights.items()} | last

    def probabilities(self, batch: Batch, theta: np.ndarray) -> np.ndarray:
        pages = batch.features
        scores = self._linear_scores(self._scorers, pages, self.log_sizes)
        total = weighted_sum(self._completed(scores, theta), self._weights).astype(np.float64)
        if self.forest is not None:
            second = self._opinion.scores(self.forest, self._opinion.table(total, theta, pages))
            total = weighted_sum({"blend": total, "forest": second}, self._last_weights)
        if pages.extra is None:
            total[np.diff(pages.words.indptr) == 0] = self.log_sizes
        return softmax(total, axis=1)

    def word_scores(
        self, batch: Batch, row: int, theta: np.ndarray, code: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a page's words, and what each adds to a class's log-probability."""
        page, weights = batch.features.take(slice(row, row + 1)), self.weights
        words = self._space.words_of(page)
        totals = np.zeros(len(words))
        for name, scores in self._scorers.word_scores(page, code).items():
            totals += weights[name] / self._spreads[name] * scores
        return words, totals

    def _cross_validate(self, pages: Features, codes: np.ndarray, folds: np.ndarray) -> _HeldOut:
        rows, n_classes = np.flatnonzero(folds != NONE), len(self.log_sizes)
        is_known = np.zeros((len(rows), n_classes), bool)
        held_out = {name: np.zeros_like(is_known, np.float32) for name in [*self._spreads, "sizes"]}
        unlabelled = pages.take(codes == NONE)
        least = self._usual_chances(self._scorers, unlabelled)
        numbers = np.unique(folds[rows]) if len(rows) > 1 else []
        for fold in with_progress(numbers, self._verbose, len(numbers), "fold"):
            rest, held = folds != fold, folds[rows] == fold
            scorers = LinearScorers(pages.take(rest), codes[rest], self._setting)
            sizes = np.bincount(codes[rows[~held]], minlength=n_classes)
            is_known[held] = sizes > 0
            scores = self._linear_scores(scorers, pages.take(~rest), _log_sizes(sizes))
            for name, table in scores.items():
                held_out[name][held] = table
            # A guess that rests on one labelled page would carry its label into the topics.
            np.minimum(least, self._usual_chances(scorers, unlabelled), out=least)
        guesses = codes.copy()
        guesses[codes == NONE] = np.where(least.max(axis=1) >= _SURE, least.argmax(axis=1), NONE)
        return _HeldOut(held_out, is_known, guesses)

    def _usual_chances(self, scorers: LinearScorers, pages: Features) -> np.ndarray:
        scores = self._linear_scores(scorers, pages, self.log_sizes)
        total = weighted_sum(scores, USUAL_WEIGHTS)
        return softmax(total, axis=1) if pages.n_rows else total

    def _linear_scores(
        self, scorers: LinearScorers, pages: Features, log_sizes: np.ndarray
    ) -> dict[str, np.ndarray]:
        scores = {name: s / self._spreads[name] for name, s in scorers.scores(pages).items()}
        return scores | {"sizes": np.broadcast_to(log_sizes, (pages.n_rows, len(log_sizes)))}

    def _completed(self, scores: dict[str, np.ndarray], theta: np.ndarray) -> dict[str, np.ndarray]:
        if "topics" in self._setting.excluded:
            return scores
        return scores | {"topics": self._topic_scores(theta) / self._spreads["topics"]}

    def _topic_scores(self, theta: np.ndarray) -> np.ndarray:
        return np.sqrt(theta.astype(np.float32) @ self._topic_classes)


def _log_sizes(sizes: np.ndarray) -> np.ndarray:
    """A class without a labelled page is taken to be of middling size."""
    middle = np.median(sizes[sizes > 0]) if sizes.any() else 1
    return np.log(np.where(sizes > 0, sizes, middle) / middle).astype(np.float32)
