"""Find the frequent words that some classes all use alike. They belong to no one of them."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

_CANDIDATES, _WORDS_FOR_SCALE = 100, 500
_FEWEST_DOCS = 10
# A word's contrast is its rate in the class that uses it most, over that in the median class.
_MOST_CONTRAST = 3.0
_FEW_CLASSES = 6


class ClassWords(NamedTuple):
    """How the classes use words. Both tables are classes x words."""

    #: Sums of log(1 + count), so that one odd document cannot set a rate.
    amounts: csr_array
    doc_frequencies: csr_array

    @classmethod
    def of(cls, counts: csr_array, labels: np.ndarray, n_classes: int) -> Self:
        """`labels` holds each document's class, or -1."""
        rows = np.flatnonzero(labels >= 0)
        by_class = csr_array((np.ones(len(rows)), (labels[rows], rows)), (n_classes, len(labels)))
        return cls(by_class @ counts.astype(np.float64).log1p(), by_class @ counts.sign())

    @property
    def is_used(self) -> np.ndarray:
        return self.amounts.sum(axis=1) > 0

    def common_to(self, is_among: np.ndarray) -> np.ndarray:
        """Return the words that are common to some classes, and rare in any others."""
        inside, outside = is_among & self.is_used, ~is_among & self.is_used
        frequencies = self.doc_frequencies[inside].sum(axis=0)
        words = np.argsort(-frequencies, kind="stable")[:_WORDS_FOR_SCALE]
        words = words[frequencies[words] >= _FEWEST_DOCS]
        if inside.sum() < 2 or len(words) == 0:
            return np.empty(0, np.int64)
        found, sizes = self.amounts[:, words].toarray(), self.amounts.sum(axis=1)
        expected = np.outer(sizes, found[inside].sum(axis=0) / sizes[inside].sum())
        # Smoothed, so that the chance counts of a small class do not stand out.
        lifts = np.sort(((found + 2) / (expected + 2))[inside], axis=0)
        # Of a few classes, the median one may be just a sibling of the first.
        contrasts = lifts[-1] / lifts[(len(lifts) - 1 - (len(lifts) < _FEW_CLASSES)) // 2]
        # Documents that mix the classes weaken every contrast, so the strong ones set the scale.
        is_common = contrasts < min(_MOST_CONTRAST, np.quantile(contrasts, 0.95) ** (1 / 3))
        is_common &= _MOST_CONTRAST * found[outside].sum(axis=0) <= expected[outside].sum(axis=0)
        return words[:_CANDIDATES][is_common[:_CANDIDATES]]
