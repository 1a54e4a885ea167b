"""Lexical cohesion: how alike a document's passages are in their words (Hearst, 1997)."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sslda.quality._ngrams import commonest

_PASSAGE_WORDS = 40
_MAX_WORDS = 2**16


class DocumentFrequencies(NamedTuple):
    """The number of training documents that have each of the commonest words."""

    words: np.ndarray  # sorted
    counts: np.ndarray
    min_count: int  # a word that fewer have counts as unseen
    n_documents: int

    @classmethod
    def fit(cls, documents: Sequence[np.ndarray]) -> Self:
        words, counts = _count_documents(documents)
        is_kept, min_count = commonest(counts, _MAX_WORDS)
        return cls(words[is_kept], counts[is_kept], min_count, len(documents))

    def without(self, documents: Sequence[np.ndarray]) -> Self:
        """Return the frequencies in the other training documents."""
        counts = self.counts - _look_up(self.words, *_count_documents(documents))
        counts *= counts >= self.min_count
        return self._replace(counts=counts, n_documents=self.n_documents - len(documents))

    def idf(self, words: np.ndarray) -> np.ndarray:
        return np.log((2 + self.n_documents) / (1 + _look_up(words, self.words, self.counts)))


def cohesion(document: np.ndarray, frequencies: DocumentFrequencies) -> tuple[float, float]:
    """Return the mean cosine of two passages, and of two that follow each other.

    A passage is a run of words, as in TextTiling, so a text needs no paragraphs.
    """
    if len(document) < 2:
        return 0.0, 0.0
    n_passages = max(2, len(document) // _PASSAGE_WORDS)
    passages = np.arange(len(document)) * n_passages // len(document)
    # Sorted by word and then by passage.
    cells, counts = np.unique(document.astype(np.int64) * n_passages + passages, return_counts=True)
    words, passages = np.divmod(cells, n_passages)
    is_same_word = words[1:] == words[:-1]
    starts = np.flatnonzero(np.r_[True, ~is_same_word])
    # Under the whole idf, a few names would outweigh the words that a subject's passages share.
    idf = np.sqrt(frequencies.idf(words[starts])).repeat(np.diff(starts, append=len(words)))
    weights = np.log1p(counts) * idf
    weights /= np.sqrt(np.bincount(passages, weights**2))[passages]

    # The square of a sum of unit vectors holds the cosines of all pairs, in linear time.
    of_pairs = np.square(np.add.reduceat(weights, starts)).sum() - n_passages
    of_neighbours = (weights[1:] * weights[:-1])[is_same_word & (np.diff(passages) == 1)].sum()
    return max(0, of_pairs) / (n_passages * (n_passages - 1)), of_neighbours / (n_passages - 1)


def _count_documents(documents: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    # Asked for counts, NumPy sorts, which is faster here than the hashing that it does otherwise.
    distinct = [np.unique(each, return_counts=True)[0] for each in documents]
    return np.unique(np.concatenate([np.empty(0, np.uint32), *distinct]), return_counts=True)


def _look_up(wanted: np.ndarray, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the counts of some words, or 0."""
    if not len(words):
        return np.zeros(len(wanted), int)
    places = np.searchsorted(words, wanted.astype(words.dtype)).clip(max=len(words) - 1)
    return counts[places] * (words[places] == wanted)
