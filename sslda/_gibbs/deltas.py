"""Keep chains on parts of one corpus in step, by the deltas of their words' counts.

This is the exchange of AD-LDA (Newman, Asuncion, Smyth and Welling, 2009).
"""

from functools import reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64 as index
from scipy.sparse import csr_array

from sslda._gibbs.chain import Chain
from sslda._gibbs.dense import DenseCounts
from sslda._gibbs.simd import starts_of
from sslda._gibbs.sparse import SparseCounts
from sslda._jit import Kernel


class Deltas(NamedTuple):
    """The cells that changed, word by word, each array in the narrowest type that holds it."""

    sizes: np.ndarray
    topics: np.ndarray
    amounts: np.ndarray
    n_topics: int

    @classmethod
    def of(cls, matrix: csr_array) -> Self:
        return cls(np.diff(matrix.indptr), matrix.indices, matrix.data, matrix.shape[1]).narrowed()

    def narrowed(self) -> Self:
        sizes, topics, amounts, n_topics = self
        largest = max(int(amounts.max(initial=0)), -int(amounts.min(initial=0)))
        narrow, signed = np.min_scalar_type(n_topics), np.min_scalar_type(-1 - largest)
        arrays = sizes.astype(narrow), topics.astype(narrow), amounts.astype(signed)
        return type(self)(*arrays, n_topics)

    def to_csr(self) -> csr_array:
        indptr = starts_of(self.sizes).astype(np.int32)
        parts = self.amounts.astype(np.int32), self.topics.astype(np.int32), indptr
        return csr_array(parts, (len(self.sizes), self.n_topics))


def sum_deltas(*parts: Deltas) -> Deltas:
    return Deltas.of(reduce(add, (part.to_csr() for part in parts)))


def track_deltas(chain: Chain) -> "DenseTracker | SparseTracker":
    """Return a tracker, which collects a chain's own deltas and applies those of others.

    The first deltas are all of its tokens' counts. Its `word_totals` must cover the others.
    """
    if isinstance(chain.counts, DenseCounts):
        return DenseTracker(chain, chain.counts)
    return SparseTracker(chain, chain.counts)


class SparseTracker:
    def __init__(self, chain: Chain, counts: SparseCounts) -> None:
        self._counts, self._totals = counts, chain.totals
        self._synced = chain.pseudo_counts.tocsr().astype(np.int32)

    def collect(self) -> Deltas:
        before, self._synced = self._synced, self._counts.word_topic()
        return Deltas.of(self._synced - before)

    def apply(self, deltas: Deltas) -> None:
        matrix = deltas.to_csr()
        self._synced = self._synced + matrix
        self._counts.word_rows.assign(self._synced)
        self._totals += matrix.sum(axis=0, dtype=np.int32)


class DenseTracker:
    """It works in place: sparse arithmetic would cost a quarter of a sweep's time."""

    def __init__(self, chain: Chain, counts: DenseCounts) -> None:
        self._rows, self._totals, pseudo = counts.word_rows, chain.totals, chain.pseudo_counts
        self._synced = np.zeros(pseudo.shape, self._rows.dtype)
        self._synced[pseudo.row, pseudo.col] = pseudo.data
        # One type for each array, so that the kernels are compiled once.
        topics, amounts = (np.empty(self._synced.size, dtype) for dtype in (np.uint16, np.int32))
        sizes = np.empty(len(self._rows), np.uint16)
        self._buffer = Deltas(sizes, topics, amounts, len(self._totals))

    def collect(self) -> Deltas:
        sizes, topics, amounts, n_topics = self._buffer
        nnz = _collect(self._rows, self._synced, self._buffer)
        return Deltas(sizes, topics[:nnz], amounts[:nnz], n_topics).narrowed()

    def apply(self, deltas: Deltas) -> None:
        (sizes, topics, amounts, _), nnz = self._buffer, len(deltas.topics)
        sizes[:], topics[:nnz], amounts[:nnz] = deltas[:3]
        _apply(self._rows, self._synced, self._totals, self._buffer)


@Kernel
def _collect(rows: np.ndarray, synced: np.ndarray, deltas: Deltas) -> int:
    sizes, topics, amounts, _ = deltas
    kept = index(0)
    for word in range(len(synced)):
        first = kept
        for topic in range(synced.shape[1]):
            amount = np.int32(rows[word, topic]) - np.int32(synced[word, topic])
            synced[word, topic] = rows[word, topic]
            topics[kept], amounts[kept] = topic, amount
            kept += index(amount != 0)
        sizes[word] = kept - first
    return int(kept)


@Kernel
def _apply(rows: np.ndarray, synced: np.ndarray, totals: np.ndarray, deltas: Deltas) -> None:
    sizes, topics, amounts = deltas[:3]
    cell = index(0)
    for word in range(len(sizes)):
        for _ in range(sizes[word]):
            topic, amount = topics[cell], amounts[cell]
            rows[word, topic] += amount
            synced[word, topic] += amount
            totals[topic] += amount
            cell += index(1)
