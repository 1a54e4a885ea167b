"""Linear scores for each class, learned from the labelled pages."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse, vstack
from sklearn.linear_model import Ridge

from sslda._labels import NONE, LabelTree
from sslda._linear_svm import deviation_of, fit_margins, scores_of
from sslda.hierarchy import weighted_sum
from sslda.pages._cues import Cues, likeness
from sslda.pages._features import Features, largest
from sslda.pages._target import Categories

# How much each score counts in the first guess at the unlabelled pages, which the LDA starts from.
_FIRST_GUESS = {
    "words": 1,
    "headings": 0.2,
    "branches": 0.3,
    "common": 0.1,
    "themes": 1,
    "seeds": 0.5,
    "names": 0.5,
    "extra": 1,
}
_COMMON_WORDS = 3000
_SHORT_PAGE = 3


class Setting(NamedTuple):
    """What all the folds of a fit share."""

    categories: Categories
    cues: Cues
    excluded: frozenset[str]
    seed: int


class LinearScorers:
    """`codes` holds the classes of `pages`, `NONE` for the unlabelled ones."""

    def __init__(self, pages: Features, codes: np.ndarray, setting: Setting) -> None:
        self._cues, self._excluded, seed = setting.cues, setting.excluded, setting.seed
        self._n_classes = len(setting.categories.classes)
        labelled = pages.take(codes != NONE)
        members = self._one_hot(codes[codes != NONE])
        self._extra = None if pages.extra is None else _fit_linear(labelled.extra, members, seed)

        words, headings, themes, _ = labelled
        lacking = np.flatnonzero(~members.any(axis=0))
        if "seeds" in self._cues and len(lacking):  # they stand in for a page
            seeds = self._cues["seeds"].take(lacking)
            words = csr_array(vstack([words, seeds.words], format="csr"))
            headings = csr_array(vstack([headings, seeds.headings], format="csr"))
            themes = np.vstack([themes, seeds.themes])
            members = np.vstack([members, self._one_hot(lacking)])
        self._headings = fit_margins(headings, members > 0, seed)
        self._branches, is_member = _branches(setting.categories.tree, members)
        self._margins = fit_margins(words, is_member, seed)
        self._themes = _fit_linear(themes, members, seed)
        n_pages = np.bincount(labelled.words.indices)
        self._common_words = largest(n_pages, min(int(np.sum(n_pages > 1)), _COMMON_WORDS))
        self._common = fit_margins(self._presence(words), members > 0, seed)
        #: Naive Bayes' weights, words x classes. Only models of format version 1 have them.
        self._ratios: np.ndarray | None = None

    def scores(self, pages: Features) -> dict[str, np.ndarray]:
        """Return, by kind of evidence, pages x classes."""
        scores = self._supervised_scores(pages)
        if self._ratios is not None:
            scores["bayes"] = pages.words @ self._ratios
        return {name: table for name, table in scores.items() if name not in self._excluded}

    def first_guess(self, pages: Features) -> np.ndarray | None:
        """Return pages x classes: the scores together, or None if all are excluded."""
        scores = {name: table / deviation_of(table) for name, table in self.scores(pages).items()}
        return weighted_sum(scores, _FIRST_GUESS) if scores else None

    def word_scores(
        self, page: Features, code: int, heading_columns: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Split one page's scores for a class among its words: their columns, and their parts."""
        columns, values = page.words.indices, page.words.data
        margins, present = self._margins[columns], self._presence(page.words)
        weights = {"words": margins[:, code]}
        if self._ratios is not None:
            weights["bayes"] = self._ratios[columns, code]
        if self._branches is not None:
            weights["branches"] = margins @ self._branches[[code]].toarray()[0]
        for name, cue in self._cues.items():
            weights[name] = cue.words[[code]].toarray()[0, columns]
        parts = {name: (columns, values * each) for name, each in weights.items()}
        for name, row, table, as_words in [
            ("headings", page.headings, self._headings, heading_columns),
            ("common", present, self._common, self._common_words),
        ]:
            parts[name] = as_words[row.indices], row.data * table[row.indices, code]
        return {name: part for name, part in parts.items() if name not in self._excluded}

    def _presence(self, words: csr_array) -> csr_array:
        """Tf-idf mutes the words that tell a page's kind, such as "homework" or "price"."""
        present = words[:, self._common_words]
        sizes = np.diff(present.indptr)
        present.data[:] = np.repeat(1 / np.sqrt(sizes + _SHORT_PAGE), sizes)
        return present

    def _one_hot(self, codes: np.ndarray) -> np.ndarray:
        return (codes[:, np.newaxis] == np.arange(self._n_classes)).astype(np.float32)

    def _supervised_scores(self, pages: Features) -> dict[str, np.ndarray]:
        margins = scores_of(pages.words, self._margins)
        scores = {
            "words": margins[:, : self._n_classes],
            "headings": scores_of(pages.headings, self._headings),
            "common": scores_of(self._presence(pages.words), self._common),
            "themes": scores_of(pages.themes, self._themes),
        }
        if self._branches is not None:
            scores["branches"] = margins @ self._branches.T
        if self._extra is not None:
            scores["extra"] = scores_of(pages.extra, self._extra)
        return scores | {name: likeness(pages, cue) for name, cue in self._cues.items()}


def _branches(tree: LabelTree, members: np.ndarray) -> tuple[csr_array | None, np.ndarray]:
    """List the sets of rows that each get a margin: the classes, then the inner nodes that fork.

    Also return classes x sets, which averages the margins of the inner nodes above each class.
    """
    passes = tree.passes()
    n_classes, n_below = passes.shape[0], passes.sum(axis=0)
    above = np.append(n_below, n_classes)[tree.parents]
    forks = np.flatnonzero((n_below > 1) & (n_below < above))
    is_member = np.hstack([members, members @ passes[:, forks]]) > 0
    if len(forks) == 0:
        return None, np.ascontiguousarray(is_member)
    # A class under no such node is a branch by itself.
    under = passes[:, forks].toarray()
    sets = np.hstack([np.diag(~under.any(axis=1)), under])
    return csr_array(sets / sets.sum(axis=1, keepdims=True)), np.ascontiguousarray(is_member)


def _fit_linear(X: np.ndarray | csr_array, members: np.ndarray, seed: int) -> np.ndarray:
    """Return weights with a last row of intercepts."""
    if issparse(X):
        return fit_margins(X, members > 0, seed)
    weights = np.zeros((X.shape[1] + 1, members.shape[1]), np.float32)
    if len(X):
        ridge = Ridge(fit_intercept=False).fit(X, members - members.mean(axis=0))
        weights[:-1] = np.atleast_2d(ridge.coef_).T
    return weights
