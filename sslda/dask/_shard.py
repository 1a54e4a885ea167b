"""One worker's documents and their chain. Everything here runs on the worker.

The chain samples against its own copy of all the words' counts, which hears of the other workers'
changes between sweeps (AD-LDA: Newman, Asuncion, Smyth and Welling, 2009).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from sslda._gibbs import (
    Chain,
    Changes,
    CrossFitting,
    DocTallies,
    FoldPlan,
    Job,
    Restrictions,
    check_fits,
    fingerprint,
    link_to,
    place_under,
)
from sslda._parallel import Threads
from sslda.dask._guidance import join_rules
from sslda.topics import Guidance, Sample, as_counts, infer_with

_SHARDS: WeakValueDictionary[str, "Shard"] = WeakValueDictionary()


class ShardLost(RuntimeError):
    """The state that a step needs is gone with its worker."""


@dataclass(frozen=True)
class Setup:
    """What all shards start from. The documents' rules in it are only those that occur."""

    restrictions: Restrictions
    seed: int
    pseudo_counts: coo_array
    word_totals: np.ndarray
    n_jobs: int | None
    guidance: Guidance | None
    #: The counts to start under, if any, with the priors and sweeps that led to them.
    known: csr_array | None = None
    priors: tuple[float, float] = (1.0, 1.0)
    n_sweeps: int = 0


class Shard:
    """Made as an actor, which Dask neither copies nor spills, and frees when the client goes.

    Its methods run as plain tasks, through `step`, so that their results can pass between workers.
    """

    def __init__(self, key: str) -> None:
        _SHARDS[key] = self
        self.n_steps = 0

    def load(
        self,
        setup: Setup,
        place: int,
        parts: list[csr_array],
        fingerprints: list[str],
        doc_rules: list[np.ndarray],
    ) -> Changes:
        """Start a chain on some partitions, and return its tokens' counts."""
        from distributed import get_worker

        # The tables have room only for the words that were counted the first time.
        if [fingerprint(part) for part in parts] != fingerprints:
            raise ValueError(
                "A partition of X had to be computed again, and came out differently. "
                "Write X to files, and fit on a collection that reads them."
            )
        worker = get_worker()
        self._n_threads = max(0, setup.n_jobs or 0) or worker.state.nthreads
        self._counts = as_counts(parts[0] if len(parts) == 1 else vstack(parts, format="csr"))
        check_fits(self._counts, setup.restrictions.n_topics, worker.memory_manager.memory_limit)

        rules = join_rules(doc_rules, self._counts.shape[0])
        restrictions = replace(setup.restrictions, doc_rules=rules)
        if setup.guidance:
            restrictions = setup.guidance.apply(self._counts, restrictions)
        job = Job(self._counts, restrictions, setup.seed + (place << 32), setup.pseudo_counts)
        start = None
        if setup.known is not None:
            with Threads(self._n_threads) as threads:
                start = place_under(setup.known, job, *setup.priors, threads)
        # As on one machine, unlabelled documents gather around the labels, wherever those are.
        is_labelled = bool(setup.restrictions.doc_rules.any())
        follows = is_labelled and not (rules.any() or job.pseudo_counts.nnz)
        chain = Chain(*job, start=start, is_blank=follows, word_totals=setup.word_totals)
        chain.n_sweeps, self._setup = setup.n_sweeps, setup
        self._reported = setup.pseudo_counts.tocsr().astype(np.int32)
        return self._begin(chain)

    def sweep(self, others: list[Changes], alpha: float, beta: float) -> Changes:
        """Take in the others' last changes, sample every token, and return the new changes."""
        self._take_in(others)
        with Threads(self._n_threads) as threads:
            self._chain.sweep(alpha, beta, threads)
        return self._link.take()

    def report(self, others: list[Changes], for_all: bool) -> tuple[DocTallies, Changes | None]:
        """Sum up the documents, and `for_all` shards the changes since the last report."""
        self._take_in(others)
        changes = None
        if for_all:
            table = self._chain.counts.word_topic()
            changes, self._reported = Changes.of(table - self._reported), table
        return DocTallies.of(self._chain), changes

    def count_sampled(self) -> int:
        return self._chain.schedule.n_sampled

    def deal_folds(self, plan: FoldPlan, n_rows_before: int) -> None:
        self._folds = CrossFitting(self._chain, self._counts, plan, n_rows_before)
        self._theta = np.empty((self._counts.shape[0], self._setup.restrictions.n_topics))
        self._is_due = np.ones(len(self._theta), bool)
        self._label_model = self._setup.guidance and self._setup.guidance.model

    def infer_in_sample(self, rules: np.ndarray, alpha: float, beta: float) -> None:
        """Infer the rows of some rules under the finished chain. No fold will infer them again."""
        rows, counts = self._folds.of_rules(rules)
        self._infer(rows, counts, alpha, beta)
        self._is_due[rows] = False

    def sample_without(self, fold: int, rates: np.ndarray) -> Sample:
        counts, restrictions = self._folds.rest_of(fold)
        return Sample(counts, restrictions.doc_rules).thinned(rates)

    def leave_out(self, fold: int, guidance: Guidance | None) -> Changes:
        """Go back to the finished chain, without a fold, and return the other tokens' counts."""
        del self._chain, self._link  # before the next one is built
        self._label_model = guidance and guidance.model
        guide = guidance and guidance.guide(*self._folds.rest_of(fold))
        return self._begin(self._folds.chain_without(fold, guide, self._setup.word_totals))

    def infer_fold(self, others: list[Changes], fold: int, alpha: float, beta: float) -> None:
        self._take_in(others)
        rows, counts = self._folds.held_out(fold)
        self._infer(rows[self._is_due[rows]], counts[self._is_due[rows]], alpha, beta)

    def proportions(self) -> np.ndarray:
        return self._theta

    def _infer(self, rows: np.ndarray, counts: csr_array, alpha: float, beta: float) -> None:
        if len(rows):
            with Threads(self._n_threads) as threads:
                topics = self._chain.topics(alpha, beta)
                self._theta[rows] = infer_with(self._label_model, topics, counts, threads)

    def _begin(self, chain: Chain) -> Changes:
        self._chain, self._link = chain, link_to(chain)
        return self._link.take()

    def _take_in(self, others: list[Changes]) -> None:
        for changes in others:
            self._link.give(changes)


def step(key: str, number: int, previous: Any, method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a shard's method. Dask repeats a task whose result is lost, but a step runs once.

    The result of the `previous` step is there so that this one waits for it.
    """
    shard = _SHARDS.get(key)
    if shard is None or shard.n_steps != number:
        raise ShardLost("A worker was lost with a result that only a new fit can make again.")
    shard.n_steps += 1
    return method(shard, *arguments)
