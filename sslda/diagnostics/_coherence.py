"""NPMI and UMass coherence, by the rules of gensim's CoherenceModel."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

_EPSILON = 1e-12
_OTHER_WORD = -1
_CELLS_PER_BATCH = 2**21


class Cooccurrence:
    """For each topic: how many contexts hold each two of its top words.

    A context is a document or a window. A word paired with itself gives its own count.
    """

    def __init__(self, tops: list[np.ndarray], batches: Iterable[csr_array]) -> None:
        self.n_contexts = 0
        self.tables = [np.zeros((len(top), len(top))) for top in tops]
        wanted = np.unique(np.concatenate(tops))
        places = [np.searchsorted(wanted, top) for top in tops]
        for contexts in batches:
            self.n_contexts += contexts.shape[0]
            holds = csc_array(contexts[:, wanted] > 0, dtype=np.float64)
            for table, columns in zip(self.tables, places, strict=True):
                own = holds[:, columns]
                table += (own.T @ own).toarray()

    def count_absent(self) -> list[int]:
        return [int(np.sum(table.diagonal() == 0)) for table in self.tables]

    def umass(self) -> list[float]:
        """Average log P(word | a word that ranks above it); 0 where that one is absent."""
        scores = []
        for joint, _, earlier in self._pairs():
            is_seen = earlier > 0
            scores.append(_mean(np.log(joint[is_seen] / earlier[is_seen]), len(joint)))
        return scores

    def npmi(self) -> list[float]:
        """Average the pairs' NPMI; -1, the lowest, where a word is absent."""
        scores = []
        for joint, later, earlier in self._pairs():
            chance, npmi = later * earlier, np.full(len(joint), -1.0)
            is_seen = chance > 0
            npmi[is_seen] = np.log(joint[is_seen] / chance[is_seen]) / -np.log(joint[is_seen])
            scores.append(_mean(npmi, len(joint)))
        return scores

    def _pairs(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield each topic's probabilities of both words, the later in rank, and the earlier."""
        for table in self.tables:
            later, earlier = np.tril_indices(len(table), -1)
            shares = table / self.n_contexts
            yield shares[later, earlier] + _EPSILON, shares[later, later], shares[earlier, earlier]


def _mean(scores: np.ndarray, n_pairs: int) -> float:
    return float(scores.sum() / n_pairs) if n_pairs else np.nan


def sliding_windows(
    documents: Iterable[list[Any]], words: np.ndarray, tops: list[np.ndarray], size: int
) -> Iterator[csr_array]:
    """Yield batches of windows x words, above 0 where a window counts as holding a top word.

    A document that is shorter than `size`, or empty, is one window.
    """
    column_of = {words[column]: column for top in tops for column in top.tolist()}
    batch, n_cells = [], 0
    for tokens in documents:
        batch.append(np.fromiter(map(column_of.get, tokens, repeat(_OTHER_WORD)), np.int64))
        n_cells += 1 + len(tokens) * min(size, len(column_of))
        if n_cells >= _CELLS_PER_BATCH:
            yield _mark_windows(batch, size, len(words))
            batch, n_cells = [], 0
    if batch:
        yield _mark_windows(batch, size, len(words))


def _mark_windows(documents: list[np.ndarray], size: int, n_words: int) -> csr_array:
    lengths = np.array([len(document) for document in documents])
    size = min(size, max(1, lengths.max()))
    n_windows = np.maximum(1, lengths - size + 1)
    tokens = np.concatenate(documents)
    places = np.flatnonzero(tokens != _OTHER_WORD)
    places = places[np.argsort(tokens[places], kind="stable")]
    owners = np.searchsorted(lengths.cumsum(), places, side="right")
    starts = (lengths.cumsum() - lengths)[owners]

    # A token is marked from the first window that holds it. gensim clears the mark when any copy
    # of the word leaves the window, even if this one stays.
    first = np.maximum(starts, places - size + 1)
    by_word = tokens[places] * len(tokens)
    first_to_leave = places[np.searchsorted(by_word + places, by_word + first)]
    last = np.minimum(first_to_leave, starts + n_windows[owners] - 1)

    # A copy that enters while its word is marked adds nothing, since their marks end together.
    is_new = np.diff(by_word + last, prepend=-1) != 0
    spans = (last - first + 1)[is_new]
    first_rows = ((n_windows.cumsum() - n_windows)[owners] + first - starts)[is_new]
    rows = np.repeat(first_rows - (spans.cumsum() - spans), spans) + np.arange(spans.sum())
    cells = np.ones(len(rows), bool), (rows, np.repeat(tokens[places][is_new], spans))
    return csr_array(cells, shape=(n_windows.sum(), n_words))
