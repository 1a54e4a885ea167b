"""Choose how to sample a corpus, from the corpus alone: never from the machine or its threads."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sslda._gibbs.vector import LANES

#: Up to this many topics, tables are as fast as lists.
MAX_DENSE_TOPICS = 256
#: With more topics, the documents' table is never larger than this.
MAX_WIDE_TABLE_CELLS = 2**27

_EXACT_BELOW = 2**15
_MIN_BLOCK_TOKENS = 2**13
_MAX_BLOCK_TOKENS = 2**20
_MAX_GROUPS = 64
_MIN_VISIT_TOKENS = 16
_WORTH_COMPILING = 2**20
_MAX_SCALED_VECTORS = 512


@dataclass(frozen=True)
class Plan:
    """How far to depart from one token at a time. The defaults are exact Gibbs sampling."""

    n_groups: int = 1
    #: At most LANES, and 1 if sparse.
    n_streams: int = 1
    #: Steps, of one token a stream, after which the topics' totals are read again.
    refresh: int = 1
    #: Whether to compile the kernel for a small number of topics, which changes no result.
    specialize: bool = False
    #: Whether to keep lists of non-zero counts in place of tables.
    is_sparse: bool = False

    @classmethod
    def for_corpus(cls, n_tokens: int, n_docs: int, n_topics: int, mean_width: float) -> Self:
        """Plan for tokens whose allowed topics, in whole vectors, are `mean_width` on average."""
        # Exact sampling reads every total for every token, so lists would save it no time.
        is_exact = n_tokens < _EXACT_BELOW
        is_sparse = n_topics > MAX_DENSE_TOPICS and (
            n_docs * n_topics > MAX_WIDE_TABLE_CELLS
            or (mean_width > MAX_DENSE_TOPICS and not is_exact)
        )
        if is_exact:
            return cls(is_sparse=is_sparse)
        n_groups = 1
        while n_groups < _MAX_GROUPS and (2 * n_groups) ** 2 * _MIN_BLOCK_TOKENS <= n_tokens:
            n_groups *= 2
        if not is_sparse:
            return cls(n_groups, LANES, refresh=32, specialize=n_tokens >= _WORTH_COMPILING)
        # Each group is one more visit to a document, and a visit unpacks its whole list.
        while (
            n_groups > 4
            and n_tokens < n_docs * n_groups * _MIN_VISIT_TOKENS
            and n_tokens <= (n_groups // 2) ** 2 * _MAX_BLOCK_TOKENS
        ):
            n_groups //= 2
        return cls(n_groups, refresh=512, is_sparse=True)

    def finds_narrow(self, n_vectors: np.ndarray) -> np.ndarray:
        """Say for which rules, of so many vectors each, a token should visit only those vectors.

        That has a cost of its own. The other way is the loop of a free token, with a masked copy
        of the topics' totals, and such copies must be few and seldom renewed.
        """
        if self.n_streams == 1 or len(n_vectors) * n_vectors[0] > _MAX_SCALED_VECTORS:
            return np.arange(len(n_vectors)) > 0
        return 1.25 * n_vectors + 2 < n_vectors[0]
