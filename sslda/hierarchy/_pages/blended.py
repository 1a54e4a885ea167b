"""The default method: word scores, topics and a forest, weighed on held-out pages."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from sslda._labels import NONE
from sslda._progress import with_progress
from sslda.hierarchy._classifier import HierarchicalForestClassifier
from sslda.hierarchy._pages.blend import fit_weights, sample_rows, weighted_sum
from sslda.hierarchy._pages.cues import with_pages_for_seeds
from sslda.hierarchy._pages.features import Features, WordSpace
from sslda.hierarchy._pages.mix import mix_offsets
from sslda.hierarchy._pages.reading import Batch
from sslda.hierarchy._pages.scorers import LinearScorers, Setting, spread
from sslda.hierarchy._pages.stack import ForestOpinion
from sslda.hierarchy._pages.target import deal_folds, true_classes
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
_USUAL_SECOND_WEIGHTS = {"blend": 1.0, "layer_1": 0.1, "forest": 0.1}
OPTIONAL_EVIDENCE = [
    "words",
    "headings",
    "branches",
    "common",
    "themes",
    "bayes",
    "names",
    "topics",
    "forest",
    "mix",
]
_N_FOLDS = 5
_SURE = 0.6
_SEED_ODDS = 2.5
_DAMPING = 2
# The first weights aim at accuracy, and the second then calibrate.
_LENIENCE = 0.25
_LEAST_CHANCE = 1e-4
_PAGES_FOR_SPREADS, _PAGES_FOR_MIX = 1000, 3000


class _HeldOut(NamedTuple):
    """Labelled rows x classes, each row from a fold that was not trained on it."""

    scores: dict[str, np.ndarray]
    is_known: np.ndarray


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
        self._log_sizes = _log_sizes(sizes)
        self._pageless = np.setdiff1d(np.arange(len(sizes)), codes)

        self._scorers = LinearScorers(pages, codes, setting)
        sample = sample_rows(np.arange(pages.n_rows), _PAGES_FOR_SPREADS)
        self._spreads = {
            name: spread(table) for name, table in self._scorers.scores(pages.take(sample)).items()
        }
        counts, _ = self.lda._fit(texts, self._guess_labels(self._scorers, pages, codes))
        self._topic_classes = topic_classes(self.lda, target)
        self._spreads["topics"] = spread(self._topic_scores(self.lda.transform(counts[sample])))

        scores, is_known = self._cross_validate(pages, counts, codes, folds)
        is_true = true_classes(target.tree, codes[rows], is_known)
        self._weights = fit_weights(scores, is_known, is_true, USUAL_WEIGHTS, _LENIENCE)

        blend = weighted_sum(scores, self._weights)
        second = {"blend": blend, **self._layer_scores(blend)}
        self._opinion = ForestOpinion(target.tree, sizes)
        if self._opinion.n_groups > 1 and "forest" not in setting.excluded:
            table = self._opinion.table(blend, scores.get("topics"), pages.take(rows))
            second["forest"] = self._opinion.cross_validate(forest, table, codes[rows], folds[rows])
            self.forest = self._opinion.fit(forest, table, codes[rows])
            is_true &= ~np.isnan(second["forest"])
        self._second_weights = fit_weights(second, is_known, is_true, _USUAL_SECOND_WEIGHTS)

        self._offsets = np.zeros(len(sizes))
        unlabelled = np.flatnonzero(given == NONE)
        if len(unlabelled) and "mix" not in setting.excluded:
            sample = sample_rows(unlabelled, _PAGES_FOR_MIX)
            theta = self.lda.transform(counts[sample])
            scores = self._scores(self._scorers, pages.take(sample), theta, self._log_sizes)
            chances = softmax(weighted_sum(scores, self._weights), axis=1)
            self._offsets = mix_offsets(
                softmax(blend, axis=1), codes[rows], chances, len(unlabelled)
            )

    @property
    def weights(self) -> dict[str, float]:
        weights = {name: self._second_weights["blend"] * w for name, w in self._weights.items()}
        return weights | {name: w for name, w in self._second_weights.items() if name != "blend"}

    def probabilities(self, batch: Batch, theta: np.ndarray) -> np.ndarray:
        pages = batch.features
        scores = self._scores(self._scorers, pages, theta, self._log_sizes)
        blend = weighted_sum(scores, self._weights).astype(np.float64)
        second = {"blend": blend, **self._layer_scores(blend)}
        if self.forest is not None:
            table = self._opinion.table(blend, scores.get("topics"), pages)
            second["forest"] = self._opinion.scores(self.forest, table)
        total = weighted_sum(second, self._second_weights)
        if len(self._pageless) and "seeds" in self._setting.cues:
            # No page has taught the scores these classes, so their seeds must speak up.
            hits = pages.words.sign() @ self._setting.cues["seeds"].words[self._pageless].sign().T
            total[:, self._pageless] += _SEED_ODDS * np.sqrt(hits.toarray())
        if pages.extra is None:
            total[np.diff(pages.words.indptr) == 0] = self._log_sizes
        return softmax(total + self._offsets, axis=1)

    def word_scores(
        self, batch: Batch, row: int, theta: np.ndarray, code: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a page's words, and what each adds to a class's log-probability."""
        page, weights = batch.features.take(slice(row, row + 1)), self.weights
        parts = self._scorers.word_scores(page, code, self._space.heading_columns)
        columns = [np.empty(0, int), *(each for each, _ in parts.values())]
        scores = [weights[name] / self._spreads[name] * each for name, (_, each) in parts.items()]
        return self._space.vocabulary[np.concatenate(columns)], np.concatenate([[], *scores])

    def _cross_validate(
        self, pages: Features, counts: csr_array, codes: np.ndarray, folds: np.ndarray
    ) -> _HeldOut:
        """Learn everything again without each fold: a label reaches far through the guesses."""
        rows, n_classes = np.flatnonzero(folds != NONE), len(self._log_sizes)
        is_known = np.zeros((len(rows), n_classes), bool)
        names = [name for name in [*self._spreads, "sizes"] if name not in self._setting.excluded]
        held_out = {name: np.zeros_like(is_known, np.float32) for name in names}
        numbers = np.unique(folds[rows]).tolist() if len(rows) > 1 else []
        for fold in with_progress(numbers, self._verbose, len(numbers), "fold"):
            is_held, held = folds == fold, folds[rows] == fold
            rest = pages.take(~is_held)
            scorers = LinearScorers(rest, codes[~is_held], self._setting)
            theta = None
            if "topics" in names:
                labels = self._guess_labels(scorers, rest, codes[~is_held])
                theta = self.lda._transform_held_out(counts, labels, is_held)
            sizes = np.bincount(codes[rows[~held]], minlength=n_classes)
            is_known[held] = sizes > 0
            scores = self._scores(scorers, pages.take(is_held), theta, _log_sizes(sizes))
            for name, table in scores.items():
                held_out[name][held] = table
        return _HeldOut(held_out, is_known)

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
        return _DAMPING * np.arcsinh(centred / (_DAMPING * self._spreads[name]))

    def _layer_scores(self, blend: np.ndarray) -> dict[str, np.ndarray]:
        """Give each class the log-probability of its node in layer 1, to calibrate that layer."""
        tree = self._setting.categories.tree
        if tree.layers.max() == 1:
            return {}
        reach = softmax(blend, axis=1) @ tree.passes()
        return {"layer_1": np.log(reach[:, tree.class_paths[:, 0]] + _LEAST_CHANCE)}

    def _topic_scores(self, theta: np.ndarray) -> np.ndarray:
        return np.sqrt(theta.astype(np.float32) @ self._topic_classes)


def _log_sizes(sizes: np.ndarray) -> np.ndarray:
    """A class without a labelled page is taken to be of middling size."""
    middle = np.median(sizes[sizes > 0]) if sizes.any() else 1
    return np.log(np.where(sizes > 0, sizes, middle) / middle).astype(np.float32)
