"""The default method: word scores, topics and a forest, weighed on held-out pages."""

import numpy as np
from scipy.special import softmax

from sslda._labels import NONE
from sslda.hierarchy import (
    HierarchicalForestClassifier,
    deal_folds,
    fit_weights,
    sample_rows,
    weighted_sum,
)
from sslda.pages._cues import with_pages_for_seeds
from sslda.pages._evidence import Evidence
from sslda.pages._features import WordSpace
from sslda.pages._mix import mix_offsets
from sslda.pages._reading import Batch
from sslda.pages._scorers import Setting
from sslda.pages._stack import ForestOpinion
from sslda.pages._target import true_classes
from sslda.pages._topics import TopicReading
from sslda.topics import SemiSupervisedLDA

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
_SEED_ODDS = 2.5  # as a logarithm
# The first weights aim at accuracy, and the second then calibrate.
_LENIENCE = 0.25
_LEAST_CHANCE = 1e-4
_PAGES_FOR_MIX = 3000


class StackedModel:
    def __init__(
        self, setting: Setting, space: WordSpace, lda: SemiSupervisedLDA, verbose: int
    ) -> None:
        self._setting, self._space, self._lda = setting, space, lda
        self._evidence = Evidence(setting, lda, verbose)
        self.forest: HierarchicalForestClassifier | None = None

    def fit(self, batch: Batch, given: np.ndarray, forest: HierarchicalForestClassifier) -> None:
        pages, tree = batch.features, self._setting.categories.tree
        codes = with_pages_for_seeds(pages, given, self._setting.cues, tree)
        self._pageless = np.setdiff1d(np.arange(len(tree.class_nodes)), codes)
        # Only the user's own labels can judge a score.
        folds = deal_folds(np.where(codes == given, codes, NONE), _N_FOLDS, self._setting.seed)
        rows = np.flatnonzero(folds != NONE)
        sizes = np.bincount(codes[rows], minlength=len(tree.class_nodes))

        counts = self._evidence.fit(batch, codes, given, sizes)
        scores, is_known = self._evidence.cross_validate(pages, counts, codes, given, folds)
        is_true = true_classes(tree, codes[rows], is_known)
        usual = self._evidence.usual_weights(has_labels=len(rows) > 0)
        self._weights = fit_weights(scores, is_known, is_true, usual, _LENIENCE)

        blend = weighted_sum(scores, self._weights)
        second = {"blend": blend, **self._layer_scores(blend)}
        self._opinion = ForestOpinion(tree, sizes)
        if self._opinion.n_groups > 1 and "forest" not in self._setting.excluded:
            table = self._opinion.table(blend, scores.get("topics"), pages.take(rows))
            second["forest"] = self._opinion.cross_validate(forest, table, codes[rows], folds[rows])
            self.forest = self._opinion.fit(forest, table, codes[rows])
            is_true &= ~np.isnan(second["forest"])
        self._second_weights = fit_weights(second, is_known, is_true, _USUAL_SECOND_WEIGHTS)

        self._offsets = np.zeros(len(sizes))
        unlabelled = np.flatnonzero(given == NONE)
        if len(unlabelled) and "mix" not in self._setting.excluded:
            sample = sample_rows(unlabelled, _PAGES_FOR_MIX)
            reading = TopicReading.of(self._lda, counts[sample])
            scores = self._evidence.scores(pages.take(sample), reading)
            chances = softmax(weighted_sum(scores, self._weights), axis=1)
            held_out = softmax(blend, axis=1)
            self._offsets = mix_offsets(held_out, codes[rows], chances, len(unlabelled))

    @property
    def weights(self) -> dict[str, float]:
        weights = {name: self._second_weights["blend"] * w for name, w in self._weights.items()}
        if "bayes" not in self._setting.excluded:  # its work is now the LDA's
            weights.setdefault("bayes", 0.0)
        return weights | {name: w for name, w in self._second_weights.items() if name != "blend"}

    def probabilities(self, batch: Batch, reading: TopicReading) -> np.ndarray:
        pages = batch.features
        scores = self._evidence.scores(pages, reading)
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
            if self._lda._label_model is not None and "topics" in scores:
                # Nor the LDA, so each seed undoes most of what it holds against them.
                topics = self.weights["topics"] * scores["topics"]
                deficits = topics.max(axis=1, keepdims=True) - topics[:, self._pageless]
                total[:, self._pageless] += deficits * (1 - 0.25 ** hits.toarray())
        if pages.extra is None:
            total[np.diff(pages.words.indptr) == 0] = self._evidence.log_sizes
        return softmax(total + self._offsets, axis=1)

    def word_scores(
        self, batch: Batch, row: int, reading: TopicReading, code: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a page's words, and what each adds to a class's log-probability."""
        page, weights = batch.features.take(slice(row, row + 1)), self.weights
        parts = self._evidence.scorers.word_scores(page, code, self._space.heading_columns)
        columns = [np.empty(0, int), *(each for each, _ in parts.values())]
        spreads = self._evidence.spreads
        scores = [weights[name] / spreads[name] * each for name, (_, each) in parts.items()]
        words = [self._space.vocabulary[np.concatenate(columns)]]
        if "topics" in weights:
            of_topics, each = self._evidence.word_scores(reading.take(slice(row, row + 1)), code)
            words.append(of_topics)
            scores.append(weights["topics"] * each)
        return np.concatenate(words), np.concatenate([[], *scores])

    def _layer_scores(self, blend: np.ndarray) -> dict[str, np.ndarray]:
        """Give each class the log-probability of its node in layer 1, to calibrate that layer."""
        tree = self._setting.categories.tree
        if tree.layers.max() == 1:
            return {}
        reach = softmax(blend, axis=1) @ tree.passes()
        return {"layer_1": np.log(reach[:, tree.class_paths[:, 0]] + _LEAST_CHANCE)}
