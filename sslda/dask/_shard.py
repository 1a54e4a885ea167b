"""One worker's documents and their chain. Everything here runs on the worker.

The chain samples against its own copy of all the words' counts, to which the other workers' changes
are added between sweeps (AD-LDA: Newman, Asuncion, Smyth and Welling, 2009).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from sslda._gibbs import (
    Chain,
    CrossFitting,
    Deltas,
    DocStatistics,
    FoldConfig,
    Restrictions,
    SamplerInput,
    check_fits,
    fingerprint,
    fold_in,
    track_deltas,
    variational_start,
)
from sslda._parallel import Threads
from sslda.topics import Documents, PseudoLabeler, as_counts, infer_with

_SHARDS: WeakValueDictionary[str, "Shard"] = WeakValueDictionary()


class ShardLost(RuntimeError):
    """The state that a step needs is gone with its worker."""


@dataclass(frozen=True)
class ShardConfig:
    """What all shards start from. Its documents' masks are only the distinct ones."""

    restrictions: Restrictions
    seed: int
    pseudo_counts: coo_array
    word_totals: np.ndarray
    n_jobs: int | None
    labeler: PseudoLabeler | None
    #: The counts to start under, if any, with the priors and sweeps that led to them.
    word_topic: csr_array | None = None
    priors: tuple[float, float] = (1.0, 1.0)
    n_sweeps: int = 0
    #: Failing those, each partition's first topics, if any.
    starts: list[np.ndarray] | None = None

    def inputs(self, documents: Documents, rank: int = 0) -> SamplerInput:
        restrictions = replace(self.restrictions, doc_masks=documents.masks)
        if self.labeler:
            restrictions = self.labeler.apply(documents.counts, restrictions)
        seed = self.seed + (rank << 32)
        return SamplerInput(documents.counts, restrictions, seed, self.pseudo_counts)

    def count_threads(self) -> int:
        """Return the threads to use on this worker."""
        from distributed import get_worker

        return max(0, self.n_jobs or 0) or get_worker().state.nthreads

    def find_start(self, sample: Documents) -> tuple[np.ndarray, csr_array] | None:
        """Return the variational start of some documents: their tokens' topics and its counts."""
        from distributed import get_worker

        limit = get_worker().memory_manager.memory_limit
        try:
            check_fits(sample.counts, self.restrictions.n_topics, limit)
        except ValueError:  # the workers' own shares may yet fit
            return None
        inputs = self.inputs(sample)
        with Threads(self.count_threads()) as threads:
            start = variational_start(inputs, threads)
        return None if start is None else (start, Chain(*inputs, start=start).counts.word_topic())

    def restore(self, seed: int, *arrays: np.ndarray) -> "ShardConfig":
        """Start from the counts of a checkpoint."""
        table = csr_array(arrays, self.pseudo_counts.shape)
        table.check_format(full_check=True)
        if (table.sum(axis=1) - self.pseudo_counts.sum(axis=1) != self.word_totals).any():
            raise ValueError("its counts do not match the words")
        return replace(self, seed=seed, word_topic=table)


class Shard:
    """Made as an actor, which Dask neither copies nor spills, and frees when the client goes.

    Its methods run as plain tasks, through `step`, so that their results can pass between workers.
    """

    def __init__(self, key: str) -> None:
        _SHARDS[key] = self
        self.n_steps = 0

    def load(
        self,
        config: ShardConfig,
        rank: int,
        numbers: list[int],
        parts: list[csr_array],
        fingerprints: list[str],
        masks: list[np.ndarray],
    ) -> Deltas:
        """Start a chain on some partitions, and return its tokens' counts."""
        from distributed import get_worker

        # The tables have room only for the words that were counted the first time.
        if [fingerprint(part) for part in parts] != fingerprints:
            raise ValueError(
                "A partition of X had to be computed again, and came out differently. "
                "Write X to files, and fit on a collection that reads them."
            )
        worker, self._n_threads = get_worker(), config.count_threads()
        self._counts = as_counts(parts[0] if len(parts) == 1 else vstack(parts, format="csr"))
        check_fits(self._counts, config.restrictions.n_topics, worker.memory_manager.memory_limit)

        inputs = config.inputs(Documents(self._counts, np.concatenate(masks)), rank)
        restrictions, start = inputs.restrictions, None
        if config.word_topic is not None:
            with Threads(self._n_threads) as threads:
                start = fold_in(config.word_topic, inputs, *config.priors, threads)
        elif config.starts:
            start = np.concatenate([config.starts[number] for number in numbers])
        # As on one machine, unlabelled documents gather around the labels, wherever those are.
        is_labelled = bool(config.restrictions.doc_masks.any())
        follows = is_labelled and not (restrictions.doc_masks.any() or inputs.pseudo_counts.nnz)
        chain = Chain(*inputs, start=start, sequential_init=follows, word_totals=config.word_totals)
        chain.n_sweeps, self._config = config.n_sweeps, config
        self._reported = config.pseudo_counts.tocsr().astype(np.int32)
        return self._begin(chain)

    def sweep(self, others: list[Deltas], alpha: float, beta: float) -> Deltas:
        """Add the others' last changes, sample every token, and return the new changes."""
        self._receive(others)
        with Threads(self._n_threads) as threads:
            self._chain.sweep(alpha, beta, threads)
        return self._tracker.collect()

    def report(self, others: list[Deltas], for_all: bool) -> tuple[DocStatistics, Deltas | None]:
        """Return the documents' statistics, and `for_all` shards the changes since last time."""
        self._receive(others)
        deltas = None
        if for_all:
            table = self._chain.counts.word_topic()
            deltas, self._reported = Deltas.of(table - self._reported), table
        return DocStatistics.of(self._chain), deltas

    def count_sampled(self) -> int:
        return self._chain.schedule.n_sampled

    def split_folds(self, plan: FoldConfig, n_rows_before: int) -> None:
        self._folds = CrossFitting(self._chain, self._counts, plan, n_rows_before)
        self._theta = np.empty((self._counts.shape[0], self._config.restrictions.n_topics))
        self._is_pending = np.ones(len(self._theta), bool)
        self._label_model = self._config.labeler.model if self._config.labeler else None

    def infer_in_sample(self, masks: np.ndarray, alpha: float, beta: float) -> None:
        """Infer the rows of some masks under the finished chain. No fold will infer them again."""
        rows, counts = self._folds.with_masks(masks)
        self._infer(rows, counts, alpha, beta)
        self._is_pending[rows] = False

    def subsample_without(self, fold: int, rates: np.ndarray) -> Documents:
        counts, restrictions = self._folds.training_set(fold)
        return Documents(counts, restrictions.doc_masks).subsample(rates)

    def leave_out(self, fold: int, labeler: PseudoLabeler | None) -> Deltas:
        """Go back to the finished chain, without a fold, and return the other tokens' counts."""
        del self._chain, self._tracker  # before the next one is built
        self._label_model = labeler.model if labeler else None
        pseudo_labels = labeler.pseudo_labels(*self._folds.training_set(fold)) if labeler else None
        with Threads(self._n_threads) as threads:
            chain = self._folds.chain_without(
                fold, pseudo_labels, threads, self._config.word_totals
            )
        return self._begin(chain)

    def infer_fold(self, others: list[Deltas], fold: int, alpha: float, beta: float) -> None:
        self._receive(others)
        rows, counts = self._folds.held_out(fold)
        self._infer(rows[self._is_pending[rows]], counts[self._is_pending[rows]], alpha, beta)

    def proportions(self) -> np.ndarray:
        return self._theta

    def _infer(self, rows: np.ndarray, counts: csr_array, alpha: float, beta: float) -> None:
        if len(rows):
            with Threads(self._n_threads) as threads:
                topics = self._chain.topics(alpha, beta)
                self._theta[rows] = infer_with(self._label_model, topics, counts, threads)

    def _begin(self, chain: Chain) -> Deltas:
        self._chain, self._tracker = chain, track_deltas(chain)
        return self._tracker.collect()

    def _receive(self, others: list[Deltas]) -> None:
        for deltas in others:
            self._tracker.apply(deltas)


def step(key: str, number: int, previous: Any, method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a shard's method. Dask repeats a task whose result is lost, but a step runs once.

    The result of the `previous` step is there so that this one waits for it.
    """
    shard = _SHARDS.get(key)
    if shard is None or shard.n_steps != number:
        raise ShardLost("A worker was lost with a result that only a new fit can make again.")
    shard.n_steps += 1
    return method(shard, *arguments)
