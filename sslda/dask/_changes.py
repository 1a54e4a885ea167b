"""Changes to the counts of words and topics, as they travel."""

from functools import reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.restrictions import starts_of


class Changes(NamedTuple):
    """The cells that changed, word by word, each array in the narrowest type that holds it."""

    sizes: np.ndarray
    topics: np.ndarray
    amounts: np.ndarray
    n_topics: int

    @classmethod
    def between(cls, before: csr_array, after: csr_array) -> Self:
        return cls.of(after - before)

    @classmethod
    def of(cls, table: csr_array) -> Self:
        n_topics = table.shape[1]
        narrow = np.min_scalar_type(n_topics)
        signed = np.min_scalar_type(-1 - int(np.abs(table.data).max(initial=0)))
        sizes = np.diff(table.indptr).astype(narrow)
        return cls(sizes, table.indices.astype(narrow), table.data.astype(signed), n_topics)

    def table(self) -> csr_array:
        bounds = starts_of(self.sizes).astype(np.int32)
        parts = self.amounts.astype(np.int32), self.topics.astype(np.int32), bounds
        return csr_array(parts, (len(self.sizes), self.n_topics))


def add_changes(*parts: Changes) -> Changes:
    return Changes.of(reduce(add, (part.table() for part in parts)))
