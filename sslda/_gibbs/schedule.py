"""The order in which tokens are stored and sampled.

Documents and words are each cut into G groups, which cuts the tokens into G x G blocks. The G
blocks on a diagonal share no document and no word, so threads can sample them at once. Each
block is cut again into streams, stored interleaved, whose draws overlap within one core.

All of this follows from the corpus alone, so the number of threads cannot change a result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.restrictions import Restrictions
from sslda._jit import Kernel

_EXACT_BELOW = 2**15
_MIN_BLOCK_TOKENS = 2**14
_MAX_GROUPS = 64
_WORTH_COMPILING = 2**20
# Documents are dealt to the groups in turns, so a corpus sorted by class still mixes in each.
_TURNS = 16
_BATCH_TOKENS = 2**18


@dataclass(frozen=True)
class Plan:
    """How far to depart from one token at a time. The defaults are exact Gibbs sampling."""

    n_groups: int = 1
    n_streams: int = 1
    #: Steps, of one token a stream, after which the topics' totals are read again.
    refresh: int = 1
    #: Whether to compile the kernel for a small number of topics, which changes no result.
    specialize: bool = False

    @classmethod
    def for_size(cls, n_tokens: int) -> Self:
        if n_tokens < _EXACT_BELOW:
            return cls()
        n_groups = 1
        while n_groups < _MAX_GROUPS and (2 * n_groups) ** 2 * _MIN_BLOCK_TOKENS <= n_tokens:
            n_groups *= 2
        return cls(n_groups, n_streams=8, refresh=64, specialize=n_tokens >= _WORTH_COMPILING)


class Batch(NamedTuple):
    """The non-zero counts of some consecutive documents."""

    rows: slice
    docs: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    rules: np.ndarray


def cut_rows(costs: np.ndarray, budget: int) -> list[slice]:
    """Cut rows into consecutive slices that each cost about the budget, or hold one row."""
    spent = np.cumsum(costs) // budget
    bounds = [0, *(np.flatnonzero(np.diff(spent)) + 1).tolist(), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


class Schedule:
    """The place of every token. Tokens with one allowed topic come last, in no diagonal."""

    def __init__(
        self, counts: csr_array, restrictions: Restrictions, plan: Plan | None = None
    ) -> None:
        self._counts = counts
        self._restrictions = restrictions
        self._is_fixed = restrictions.allowed.sum(axis=1) == 1
        self.doc_lengths = counts.sum(axis=1, dtype=np.int64)

        doc_loads, word_loads = self._sampled_tokens()
        self.n_sampled = int(doc_loads.sum())
        self.plan = plan or Plan.for_size(self.n_sampled)
        n_groups = self.plan.n_groups
        self._doc_groups = _equal_ranges(doc_loads, n_groups * _TURNS) % n_groups
        self._word_groups = _equal_ranges(word_loads, n_groups)

        sizes = np.zeros(n_groups**2 + 1)
        for batch in self._batches():
            sizes += np.bincount(self._blocks_of(batch), batch.counts, len(sizes))
        self._starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)

    def diagonals(self) -> Iterator[list[range]]:
        """Yield each diagonal's blocks, as ranges of places."""
        n_groups = self.plan.n_groups
        blocks = [range(start, stop) for start, stop in pairwise(self._starts[:-1].tolist())]
        for first in range(0, len(blocks), n_groups):
            yield blocks[first : first + n_groups]

    def walk(self) -> Iterator[tuple[Batch, np.ndarray]]:
        """Yield the corpus in its own order, each batch with the places of its tokens."""
        cursors = self._starts[:-1].copy()
        for batch in self._batches():
            blocks = self._blocks_of(batch)
            yield batch, _deal(blocks, batch.counts, self._starts, cursors, self.plan.n_streams)

    def _batches(self) -> Iterator[Batch]:
        for rows in cut_rows(self.doc_lengths, _BATCH_TOKENS):
            bounds = self._counts.indptr[rows.start : rows.stop + 1]
            entries = slice(bounds[0], bounds[-1])
            docs = np.repeat(np.arange(rows.start, rows.stop), np.diff(bounds))
            words = self._counts.indices[entries]
            rules = self._restrictions.rules_of(docs, words)
            yield Batch(rows, docs, words, self._counts.data[entries], rules)

    def _sampled_tokens(self) -> tuple[np.ndarray, np.ndarray]:
        n_docs, n_words = self._counts.shape
        per_doc, per_word = np.zeros(n_docs, np.int64), np.zeros(n_words, np.int64)
        for batch in self._batches():
            sampled = np.where(self._is_fixed[batch.rules], 0, batch.counts).astype(np.int64)
            np.add.at(per_doc, batch.docs, sampled)
            np.add.at(per_word, batch.words, sampled)
        return per_doc, per_word

    def _blocks_of(self, batch: Batch) -> np.ndarray:
        n_groups = self.plan.n_groups
        doc_groups = self._doc_groups[batch.docs]
        diagonals = (self._word_groups[batch.words] - doc_groups) % n_groups
        return np.where(self._is_fixed[batch.rules], n_groups**2, diagonals * n_groups + doc_groups)


def _equal_ranges(loads: np.ndarray, n_ranges: int) -> np.ndarray:
    midpoints = np.cumsum(loads) - loads // 2
    return midpoints * n_ranges // (loads.sum() + 1)


@Kernel
def _deal(
    blocks: np.ndarray, counts: np.ndarray, starts: np.ndarray, cursors: np.ndarray, n_streams: int
) -> np.ndarray:
    """Give each token the next place in its block, filling one stream after the other."""
    places = np.empty(counts.sum(), np.int64)
    token = 0
    for entry in range(len(blocks)):
        block = blocks[entry]
        start, stop, place = starts[block], starts[block + 1], cursors[block]
        for _ in range(counts[entry]):
            places[token] = place
            token += 1
            place += n_streams
            if place >= stop:
                place = start + (place - start) % n_streams + 1
        cursors[block] = place
    return places
