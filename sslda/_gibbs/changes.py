"""Keep chains on parts of one corpus in step, by the changes to their words' counts."""

from functools import reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64 as index
from scipy.sparse import csr_array

from sslda._gibbs.chain import Chain
from sslda._gibbs.dense import DenseCounts
from sslda._gibbs.restrictions import starts_of
from sslda._gibbs.sparse import SparseCounts
from sslda._jit import Kernel


class Changes(NamedTuple):
    """The cells that changed, word by word, each array in the narrowest type that holds it."""

    sizes: np.ndarray
    topics: np.ndarray
    amounts: np.ndarray
    n_topics: int

    @classmethod
    def narrowed(
        cls, sizes: np.ndarray, topics: np.ndarray, amounts: np.ndarray, n_topics: int
    ) -> Self:
        largest = max(int(amounts.max(initial=0)), -int(amounts.min(initial=0)))
        narrow, signed = np.min_scalar_type(n_topics), np.min_scalar_type(-1 - largest)
        return cls(sizes.astype(narrow), topics.astype(narrow), amounts.astype(signed), n_topics)

    @classmethod
    def of(cls, table: csr_array) -> Self:
        return cls.narrowed(np.diff(table.indptr), table.indices, table.data, table.shape[1])

    def table(self) -> csr_array:
        bounds = starts_of(self.sizes).astype(np.int32)
        parts = self.amounts.astype(np.int32), self.topics.astype(np.int32), bounds
        return csr_array(parts, (len(self.sizes), self.n_topics))


def add_changes(*parts: Changes) -> Changes:
    return Changes.of(reduce(add, (part.table() for part in parts)))


def link_to(chain: Chain) -> "TableLink | ListLink":
    """Return a link whose `take` gives a chain's own changes, and whose `give` adds others'.

    The first changes are all of its tokens' counts. Its `word_totals` must cover the others.
    """
    if isinstance(chain.counts, DenseCounts):
        return TableLink(chain, chain.counts)
    return ListLink(chain, chain.counts)


class ListLink:
    def __init__(self, chain: Chain, counts: SparseCounts) -> None:
        self._counts, self._totals = counts, chain.totals
        self._seen = chain.pseudo_counts.tocsr().astype(np.int32)

    def take(self) -> Changes:
        before, self._seen = self._seen, self._counts.word_topic()
        return Changes.of(self._seen - before)

    def give(self, changes: Changes) -> None:
        table = changes.table()
        self._seen = self._seen + table
        self._counts.set_word_topic(self._seen)
        self._totals += table.sum(axis=0, dtype=np.int32)


class TableLink:
    """It works in place: sparse arithmetic would cost a quarter of a sweep's time."""

    def __init__(self, chain: Chain, counts: DenseCounts) -> None:
        self._rows, self._totals, pseudo = counts.word_rows, chain.totals, chain.pseudo_counts
        self._seen = np.zeros((len(self._rows), len(self._totals)), self._rows.dtype)
        self._seen[pseudo.row, pseudo.col] = pseudo.data
        self._sizes = np.empty(len(self._rows), np.uint16)
        self._topics, self._amounts = (np.empty(self._seen.size, t) for t in (np.uint16, np.int32))

    def take(self) -> Changes:
        size = _take(self._rows, self._seen, self._sizes, self._topics, self._amounts)
        parts = self._sizes, self._topics[:size], self._amounts[:size]
        return Changes.narrowed(*parts, len(self._totals))

    def give(self, changes: Changes) -> None:
        # One type for each array, so that the kernel is compiled once.
        size = len(changes.topics)
        self._sizes[:], self._topics[:size], self._amounts[:size] = changes[:3]
        _give(self._rows, self._seen, self._totals, self._sizes, self._topics, self._amounts)


@Kernel
def _take(
    rows: np.ndarray, seen: np.ndarray, sizes: np.ndarray, topics: np.ndarray, amounts: np.ndarray
) -> int:
    kept = index(0)
    for word in range(len(seen)):
        first = kept
        for topic in range(seen.shape[1]):
            amount = np.int32(rows[word, topic]) - np.int32(seen[word, topic])
            seen[word, topic] = rows[word, topic]
            topics[kept], amounts[kept] = topic, amount
            kept += index(amount != 0)
        sizes[word] = kept - first
    return int(kept)


@Kernel
def _give(
    rows: np.ndarray,
    seen: np.ndarray,
    totals: np.ndarray,
    sizes: np.ndarray,
    topics: np.ndarray,
    amounts: np.ndarray,
) -> None:
    cell = index(0)
    for word in range(len(sizes)):
        for _ in range(sizes[word]):
            topic, amount = topics[cell], amounts[cell]
            rows[word, topic] += amount
            seen[word, topic] += amount
            totals[topic] += amount
            cell += index(1)
