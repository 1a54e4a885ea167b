"""One Markov chain over the topics of a corpus's tokens: its input, its state and its limits."""

import os
import time
from contextlib import suppress
from functools import partial
from hashlib import blake2b, sha256
from pathlib import Path
from typing import NamedTuple, Self

import joblib
import numpy as np
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.dense import DenseCounts
from sslda._gibbs.inference import Topics, as_topics
from sslda._gibbs.restrictions import Restrictions, TopicMasks
from sslda._gibbs.schedule import (
    MAX_DENSE_CELLS,
    MAX_DENSE_TOPICS,
    SamplerConfig,
    Schedule,
)
from sslda._gibbs.simd import padded
from sslda._gibbs.sparse import SparseCounts
from sslda._gibbs.work_queue import SweepParams, Worker, WorkQueue
from sslda._parallel import SERIAL, Threads

#: Counts are int32, and topics uint16 with one value reserved.
MAX_TOKENS = 2**31 - 1
MAX_TOPICS = 2**16 - 1
#: Within these no float32 weight underflows or overflows.
MIN_PRIOR, MAX_PRIOR = 1e-10, 1e10

# Tokens times topics in one kernel call: about a tenth of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 2**29
_SLEEP_SECONDS = 1e-5
# Where a container finds its own limit, under the two versions of Linux's control groups.
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


class Chain:
    """The state of a collapsed Gibbs sampler.

    Restricted tokens start in a named topic that they may take. If documents are labelled, the
    other tokens get their topics from the first sweep, so they gather around the labels. So do
    those of plain LDA with many topics, whose sparse rows then start short. In all other cases,
    and always with pseudo-counts, they start uniformly, which measures better there. Documents
    with a pseudo-label start under it.

    `pseudo_counts` (words x topics, whole numbers) are added to the topic-word prior.
    `start` overrides where tokens start, in the order of `assignments`, wherever it is not
    `UNASSIGNED`. With `sequential_init`, all tokens that have a choice and no pseudo-label get
    their topics from the first sweep.
    `word_totals`, of a larger corpus that this is a part of, make room for the rest's counts.
    """

    def __init__(
        self,
        counts: csr_array,
        restrictions: Restrictions,
        seed: int,
        pseudo_counts: coo_array | None = None,
        config: SamplerConfig | None = None,
        start: np.ndarray | None = None,
        *,
        sequential_init: bool = False,
        word_totals: np.ndarray | None = None,
        threads: Threads = SERIAL,
    ) -> None:
        if pseudo_counts is None:
            pseudo_counts = coo_array((counts.shape[1], restrictions.n_topics), dtype=np.int32)
        self.restrictions, self.pseudo_counts = restrictions, pseudo_counts
        self.seed, self.n_sweeps = seed, 0
        in_force = restrictions.with_background_words()
        self._masks = TopicMasks.of(in_force)
        self.schedule = schedule = Schedule(counts, self._masks, config)
        self.n_tokens = int(schedule.doc_lengths.sum())

        sets = self._initial_sets(in_force, sequential_init)
        start = np.require([] if start is None else start, np.uint16, ["C", "W"])
        self._tokens = schedule.make_tokens(*sets, start, self._key(), threads)

        self._totals = np.zeros(padded(restrictions.n_topics), np.int32)
        self.totals[:] = pseudo_counts.sum(axis=0)
        max_boost = (
            0 if restrictions.pseudo_labels is None else restrictions.pseudo_labels.max_boost
        )
        word_totals = schedule.word_totals if word_totals is None else word_totals
        capacities = schedule.doc_lengths * (1 + max_boost), word_totals
        kind = SparseCounts if schedule.config.is_sparse else DenseCounts
        self.counts = kind(schedule, self._tokens, pseudo_counts, capacities, self._totals, threads)
        self._queue = WorkQueue.of(schedule.diagonals, self._totals)
        self._workers: list[Worker] = []
        self._is_interrupted = False

    def prepare(self, threads: Threads) -> list[Worker]:
        """Return a worker for each thread that will have work, with its kernel compiled."""
        n_workers = min(threads.count, self.schedule.config.n_groups)
        while len(self._workers) < n_workers:
            self._workers.append(self.counts.new_worker(self._queue))
            self._workers[-1](self._params(1, 1), 0)
        return self._workers[:n_workers]

    def sweep(self, alpha: float, beta: float, threads: Threads) -> None:
        """Sample every token once."""
        self.n_sweeps += 1
        params, workers = self._params(alpha, beta), self.prepare(threads)
        # A boost of alpha is added to n_dk, for this sweep only.
        pseudo_labels = self.restrictions.pseudo_labels
        boosts = pseudo_labels and pseudo_labels.boosts(self.counts.doc_rows, threads)
        if boosts is not None:
            self.counts.add_to_docs(*boosts)
        self._queue.reset()
        try:
            threads.map(partial(self._drain_queue, params), workers)
        except BaseException:
            self._is_interrupted = True  # after Ctrl-C, the other threads must stop too
            raise
        if boosts is not None:
            self.counts.add_to_docs(boosts.topics, -boosts.amounts)
        self.counts.compact()

    @property
    def totals(self) -> np.ndarray:
        """Tokens and pseudo-counts per topic."""
        return self._totals[: self.restrictions.n_topics]

    def assignments(self) -> np.ndarray:
        """Return every token's topic, ordered by document and then by word."""
        return np.concatenate([self._tokens.topics[at] for _, at in self.schedule.batches()])

    def topics(self, alpha: float, beta: float, threads: Threads = SERIAL) -> Topics:
        """Return the topics as they stand, with the words' restrictions."""
        return as_topics(self.counts.word_topic(), self.restrictions, alpha, beta, threads)

    def _drain_queue(self, params: SweepParams, worker: Worker) -> None:
        budget = 1 + _WORK_PER_CALL // (len(self._totals) + 128)
        while not (self._queue.is_empty() or self._is_interrupted):
            if worker(params, budget) == 0 and not self._queue.is_empty():
                time.sleep(_SLEEP_SECONDS)

    def _params(self, alpha: float, beta: float) -> SweepParams:
        priors = np.array([alpha, beta, beta * len(self.schedule.word_totals)], np.float32)
        return SweepParams(priors[0], priors[1], priors[2], self._masks, self._key())

    def _key(self) -> np.uint64:
        digest = blake2b(f"{self.seed} {self.n_sweeps}".encode(), digest_size=8).digest()
        return np.uint64(int.from_bytes(digest))

    def _initial_sets(
        self, restrictions: Restrictions, sequential_init: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return sets of topics to start in, first those of the masks, and each document's set."""
        allowed, doc_masks, pseudo_labels = (
            restrictions.allowed,
            restrictions.doc_masks,
            restrictions.pseudo_labels,
        )
        sets = allowed & (np.arange(allowed.shape[1]) < restrictions.n_named)
        is_labelled = doc_masks.any()
        is_plain_and_sparse = self.schedule.config.is_sparse and not restrictions.word_masks.any()
        sets[0] = self.pseudo_counts.nnz > 0 or not (is_labelled or is_plain_and_sparse)
        sets &= not sequential_init
        is_fixed = allowed.sum(axis=1) == 1
        sets[is_fixed] = allowed[is_fixed]
        if pseudo_labels is None:
            return sets, doc_masks
        has_pseudo_label = (doc_masks == 0) & (pseudo_labels.initial_labels >= 0)
        doc_sets = np.where(has_pseudo_label, len(sets) + pseudo_labels.initial_labels, doc_masks)
        return np.vstack([sets, pseudo_labels.initial_topics]), doc_sets.astype(np.uint32)


class SamplerInput(NamedTuple):
    """What a chain samples, as its first arguments."""

    counts: csr_array
    restrictions: Restrictions
    seed: int
    pseudo_counts: coo_array

    def fingerprint(self) -> str:
        """Return a digest of all but the seed."""
        matrices = fingerprint(self.counts), fingerprint(self.pseudo_counts.tocsr())
        return joblib.hash([matrices, vars(self.restrictions)])


def fingerprint(matrix: csr_array) -> str:
    """Return a digest of a matrix's content, wherever in memory its arrays are."""
    digest = sha256()
    for part in matrix.indptr, matrix.indices, matrix.data:
        digest.update(np.ascontiguousarray(part, np.int32).data)
    return digest.hexdigest()


class Snapshot(NamedTuple):
    """All that a chain holds between sweeps, beyond its input and the number of the sweep."""

    assignments: np.ndarray
    order: np.ndarray

    @classmethod
    def of(cls, chain: Chain) -> Self:
        return cls(chain.assignments(), chain.counts.order().astype(np.uint16))

    def restore(self, inputs: SamplerInput) -> Chain:
        """Return the chain. Raise a ValueError if the arrays cannot be of this input."""
        n_tokens, n_topics = inputs.counts.data.sum(dtype=np.int64), inputs.restrictions.n_topics
        if any(part.dtype != np.uint16 or part.ndim != 1 for part in self):
            raise ValueError("its arrays are of the wrong kind")
        if len(self.assignments) != n_tokens or self.assignments.max() >= n_topics:
            raise ValueError("its topics do not match the tokens")
        chain = Chain(*inputs, start=self.assignments)
        chain.counts.restore_order(self.order)
        return chain


def check_fits(counts: csr_array, n_topics: int, limit: int | None = None) -> None:
    """Refuse a corpus that a chain cannot count, or that needs more than `limit` bytes.

    The default is the machine's memory.
    """
    (n_docs, n_words), lengths = counts.shape, counts.sum(axis=1, dtype=np.int64)
    n_tokens = int(lengths.sum())
    check_countable(n_topics, n_tokens)
    needed = _bytes_needed(n_docs, n_words, n_topics, n_tokens, int(lengths.max()))
    limit = limit or memory_limit()
    if limit and needed > limit:
        raise ValueError(
            f"Fitting {n_topics:,} topics to {n_tokens:,} tokens, {n_docs:,} documents and "
            f"{n_words:,} words needs about {needed / 1e9:,.1f} GB of memory, and this machine "
            f"has {limit / 1e9:,.1f} GB. Use fewer topics, documents or words (raise min_df), "
            "or partial_fit on batches."
        )


def check_countable(n_topics: int, n_tokens: int) -> None:
    if n_topics > MAX_TOPICS:
        raise ValueError(
            f"The model would have {n_topics:,} topics, and the limit is {MAX_TOPICS:,}. "
            "Lower n_components or topics_per_label, or use fewer labels."
        )
    if n_tokens > MAX_TOKENS:
        raise ValueError(
            f"X holds {n_tokens:,} tokens, and the limit is {MAX_TOKENS:,}. "
            "Fit on a sample of the documents, or call partial_fit on batches."
        )


def _bytes_needed(n_docs: int, n_words: int, n_topics: int, n_tokens: int, longest_doc: int) -> int:
    doc_cells, word_cells = n_docs * padded(n_topics), n_words * padded(n_topics)
    if n_topics > MAX_DENSE_TOPICS and doc_cells > MAX_DENSE_CELLS:
        doc_counts = 6 * min(doc_cells, n_tokens)
    else:
        doc_counts = (2 if longest_doc < 2**16 else 4) * doc_cells
    # A token's document, word, topic and mask, and its share of the checked input.
    tokens = 20 * n_tokens + 4 * longest_doc
    # The words' counts, and the topics in float64 with a copy for cross-fitting.
    topics = 20 * word_cells
    # The likelihood reads the non-zero counts, of which there are seldom more than this.
    return tokens + doc_counts + topics + 12 * min(doc_cells, n_tokens // 3)


def memory_limit() -> int | None:
    limits = []
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):  # it says "max" if there is none
            limits.append(int(Path(path).read_text()))
    return min((limit for limit in limits if limit > 0), default=None)
