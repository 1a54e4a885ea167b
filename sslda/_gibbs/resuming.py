"""Go on from an earlier chain: exactly from its snapshot, or nearly from its topics alone."""

from hashlib import sha256
from typing import NamedTuple, Self

import joblib
import numpy as np
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.chain import Chain
from sslda._gibbs.inference import Topics
from sslda._gibbs.limits import MAX_TOKENS
from sslda._gibbs.restrictions import Restrictions
from sslda._parallel import Threads

_SWEEPS_TO_PLACE = 20


class Job(NamedTuple):
    """What a chain samples, as its first arguments."""

    counts: csr_array
    restrictions: Restrictions
    seed: int
    pseudo_counts: coo_array

    def fingerprint(self) -> str:
        """Return a digest of all but the seed."""
        tables = fingerprint(self.counts), fingerprint(self.pseudo_counts.tocsr())
        return joblib.hash([tables, vars(self.restrictions)])


class Snapshot(NamedTuple):
    """All that a chain holds between sweeps, beyond its job and the number of the sweep."""

    assignments: np.ndarray
    order: np.ndarray

    @classmethod
    def of(cls, chain: Chain) -> Self:
        return cls(chain.assignments(), chain.counts.order().astype(np.uint16))

    def restore(self, job: Job) -> Chain:
        """Return the chain. Raise a ValueError if the arrays cannot be of this job."""
        n_tokens, n_topics = job.counts.data.sum(dtype=np.int64), job.restrictions.n_topics
        if any(part.dtype != np.uint16 or part.ndim != 1 for part in self):
            raise ValueError("its arrays are of the wrong kind")
        if len(self.assignments) != n_tokens or self.assignments.max() >= n_topics:
            raise ValueError("its topics do not match the tokens")
        chain = Chain(*job, start=self.assignments)
        chain.counts.restore_order(self.order)
        return chain


def fingerprint(table: csr_array) -> str:
    """Return a digest of a table's content, wherever in memory its arrays are."""
    digest = sha256()
    for part in table.indptr, table.indices, table.data:
        digest.update(np.ascontiguousarray(part, np.int32).data)
    return digest.hexdigest()


def counts_of(topics: Topics) -> csr_array:
    """Return the counts in some topics, words x topics. They need not be whole."""
    cells = np.flatnonzero(topics.word_topic > topics.beta)
    n_words, n_topics = topics.word_topic.shape
    bounds = np.searchsorted(cells, np.arange(n_words + 1) * n_topics)
    amounts = topics.word_topic.ravel()[cells] - topics.beta
    return csr_array((amounts, cells % n_topics, bounds), (n_words, n_topics))


def start_under(known: csr_array, job: Job) -> Chain:
    """Start a chain in which known counts are part of the prior, and no token has a topic yet.

    The counts are rounded up or down by chance, and shrunk if they would overflow.
    """
    room = MAX_TOKENS - job.counts.data.sum(dtype=np.int64) - job.pseudo_counts.sum() - known.nnz
    amounts = known.data * np.clip(room / max(1, known.data.sum()), 0, 1)
    amounts += np.random.default_rng([job.seed, known.nnz]).random(known.nnz)
    whole = csr_array((amounts.astype(np.int32), known.indices, known.indptr), known.shape)
    prior = whole + job.pseudo_counts.tocsr()
    return Chain(*job._replace(pseudo_counts=prior.tocoo()), is_blank=True)


def place_under(
    known: csr_array, job: Job, alpha: float, beta: float, threads: Threads
) -> np.ndarray:
    """Return assignments that suit known counts, for a chain to start from."""
    chain = start_under(known, job)
    for _ in range(_SWEEPS_TO_PLACE):
        chain.sweep(alpha, beta, threads)
    return chain.assignments()
