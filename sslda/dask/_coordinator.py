"""Direct the shards from the client, and restart them from the last counts if a worker is lost."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import replace
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self, TypeVar
from uuid import uuid4

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs import (
    DocStatistics,
    FoldConfig,
    SufficientStatistics,
    Throughput,
    Training,
    burn_in_sweeps,
    starts_of,
    sum_deltas,
)
from sslda._parallel import with_progress
from sslda.dask._corpus import ClusterCorpus, apply_to_all
from sslda.dask._partitions import broadcast
from sslda.dask._shard import Shard, ShardConfig, ShardLost, step
from sslda.topics import SelfTraining

if TYPE_CHECKING:
    from distributed import Client, Future

_T = TypeVar("_T")

# Sweeps are sent in rounds, so that workers seldom wait for the client. A loss repeats one round.
_SWEEPS_PER_ROUND = 10
_MAX_ATTEMPTS = 4
_SECONDS_FOR_A_REPLACEMENT = 10
_SECONDS_FOR_ANY_WORKER = 300
_SECONDS_BETWEEN_POLLS = 0.5


class ClusterSampler:
    """The sampler of a `Training`, for one `with` block. It outlives the loss of workers."""

    def __init__(self, corpus: ClusterCorpus, config: ShardConfig, training: Training) -> None:
        self._corpus, self._config, self._training = corpus, config, training
        self._coordinator: Coordinator | None = None
        self._pending: list[tuple[float, float]] = []  # the priors of the sweeps not yet sent
        self._doc_statistics: list[DocStatistics] = []
        self._n_sweeps = training.n_sweeps
        self.throughput = Throughput()
        #: The counts of words and topics after the last round.
        self.word_topic: csr_array = config.word_topic

    def sweep(self, alpha: float, beta: float) -> None:
        self._pending.append((alpha, beta))
        if len(self._pending) == _SWEEPS_PER_ROUND:
            self._flush()

    def statistics(self) -> SufficientStatistics:
        self._flush()
        return SufficientStatistics(
            self.word_topic, self._config.pseudo_counts, self._doc_statistics
        )

    def state(self) -> tuple[Any, ...]:
        """Return the seed and arrays for a checkpoint, which `ShardConfig.restore` takes."""
        self._flush()
        table = self.word_topic
        return self._config.seed, table.data, table.indices, table.indptr

    def cross_fit(
        self, self_training: SelfTraining | None, init: str, verbose: int
    ) -> list["Future"]:
        n_sweeps = burn_in_sweeps(self._config.restrictions, self._n_sweeps, init)

        def cross_fit(coordinator: Coordinator) -> list["Future"]:
            self._run_round(coordinator)  # new shards have yet to exchange their counts
            priors = self._training.alpha, self._training.beta
            return coordinator.cross_fit(*priors, n_sweeps, self_training, verbose)

        return self._with_retries(cross_fit)

    def _flush(self) -> None:
        if self._pending:
            self._with_retries(self._run_round)

    def _run_round(self, coordinator: "Coordinator") -> None:
        with self.throughput.timing(len(self._pending) * int(self._corpus.word_totals.sum())):
            self.word_topic, self._doc_statistics = coordinator.run(self._pending)
        self._n_sweeps += len(self._pending)
        self._pending = []

    def _with_retries(self, work: Callable[["Coordinator"], _T]) -> _T:
        n_wanted = 1
        for _ in range(_MAX_ATTEMPTS):
            coordinator = self._coordinator or Coordinator(self._corpus, self._wait_for(n_wanted))
            try:
                if self._coordinator is None:
                    self._coordinator = coordinator
                    coordinator.load(self._current_config())
                return work(coordinator)
            except ShardLost as error:
                logging.getLogger("sslda").warning("The fit goes on after a loss: %s", error)
                n_wanted = len(coordinator.workers)
                self._close()
                self._training.note_restart()
            except CancelledError as error:
                raise RuntimeError(
                    "Part of X or y is gone, and Dask cannot compute it again, as happens to "
                    "scattered data when its worker dies. Fit on a collection that reads files."
                ) from error
        raise RuntimeError(
            f"A worker was lost {_MAX_ATTEMPTS} times in a row, with no sweep in between. "
            "The likely cause is too little memory: see the workers' logs, and add workers."
        )

    def _current_config(self) -> ShardConfig:
        priors = self._training.alpha, self._training.beta
        return replace(
            self._config, word_topic=self.word_topic, priors=priors, n_sweeps=self._n_sweeps
        )

    def _wait_for(self, n_wanted: int) -> list[str]:
        """Return the workers, once there are as many as wanted or it is no use waiting."""
        start = time.monotonic()
        while len(workers := sorted(self._corpus.client.nthreads())) < n_wanted:
            waited = time.monotonic() - start
            if workers and waited > _SECONDS_FOR_A_REPLACEMENT:
                break
            if waited > _SECONDS_FOR_ANY_WORKER:
                raise RuntimeError(f"The cluster has had no worker for {waited:.0f} s. Add some.")
            time.sleep(0.1)
        return workers

    def _close(self) -> None:
        if self._coordinator is not None:
            self._coordinator.close()
        self._coordinator = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._close()


class Coordinator:
    """The shards on one set of workers. If one goes, it raises `ShardLost` and cannot be reused."""

    def __init__(self, corpus: ClusterCorpus, workers: list[str]) -> None:
        self._client, self._corpus = corpus.client, corpus
        self._assignments = balance([part.n_tokens for part in corpus.summaries], len(workers))
        self.workers = workers[: len(self._assignments)]
        self._keys = [f"sslda-shard-{uuid4().hex}" for _ in self.workers]
        self._actors: list[Future] = []
        self._n_steps = 0
        self._unfinished: list[Future | None] = [None] * len(self.workers)  # each shard's last step

    def load(self, config: ShardConfig) -> None:
        """Start the shards' chains."""
        self._actors = [
            self._client.submit(Shard, key, key=f"{key}-actor", actor=True, workers=[worker])
            for key, worker in zip(self._keys, self.workers, strict=True)
        ]
        self._gather(self._actors)
        shared, corpus = broadcast(self._client, config), self._corpus
        arguments = [
            (
                shared,
                rank,
                assigned,
                [corpus.counts[number] for number in assigned],
                [corpus.summaries[number].fingerprint for number in assigned],
                [corpus.masks[number] for number in assigned],
            )
            for rank, assigned in enumerate(self._assignments)
        ]
        self._merged = self._merge(self._step(Shard.load, arguments))
        self._table = config.pseudo_counts.tocsr().astype(np.int32)

    def run(self, priors: list[tuple[float, float]]) -> tuple[csr_array, list[DocStatistics]]:
        """Sweep once for each pair of priors, and return the words' and documents' counts."""
        merged = self._sweep(self._merged, priors)
        self._merged = [[] for _ in self.workers]
        reports = self._step(Shard.report, [(each, n == 0) for n, each in enumerate(merged)])
        doc_statistics, deltas = zip(*self._gather(reports), strict=True)
        self._table = self._table + deltas[0].to_csr()
        return self._table, list(doc_statistics)

    def cross_fit(
        self,
        alpha: float,
        beta: float,
        n_sweeps: int,
        self_training: SelfTraining | None,
        verbose: int,
    ) -> list["Future"]:
        """Return a future of each partition's proportions. This ends the chains.

        All shards forget a fold together: the trace of its labels is in the others' tokens too.
        """
        summaries = self._corpus.summaries
        n_rows = [sum(summaries[n].n_rows for n in assigned) for assigned in self._assignments]
        bounds = starts_of(np.array(n_rows))
        n_sampled = sum(self._gather(self._step_all(Shard.count_sampled)))
        n_tokens = sum(part.n_tokens for part in summaries)
        has_pseudo_labels = self_training is not None
        plan = FoldConfig.for_corpus(
            int(bounds[-1]), n_tokens, n_sampled, n_sweeps, has_pseudo_labels
        )
        self._gather(self._step(Shard.split_folds, [(plan, first) for first in bounds[:-1]]))
        if self_training:
            singletons = self_training.singleton_masks
            self._gather(self._step_all(Shard.infer_in_sample, singletons, alpha, beta))
        for fold in with_progress(range(plan.n_folds), verbose, plan.n_folds, "fold"):
            labeler = None
            if self_training:
                parts = self._step_all(Shard.subsample_without, fold, self_training.rates)
                fit = broadcast(self._client, self_training.fit_fold)
                labeler = self._client.submit(apply_to_all, fit, parts, pure=False)
            merged = self._merge(self._step_all(Shard.leave_out, fold, labeler))
            merged = self._sweep(merged, [(alpha, beta)] * plan.n_sweeps)
            self._gather(self._step(Shard.infer_fold, [(m, fold, alpha, beta) for m in merged]))
        return self._take_proportions()

    def _take_proportions(self) -> list["Future"]:
        thetas = self._step_all(Shard.proportions)
        blocks = {}
        for theta, assigned in zip(thetas, self._assignments, strict=True):
            start = 0
            for number in assigned:
                rows = slice(start, start + self._corpus.summaries[number].n_rows)
                blocks[number], start = self._client.submit(itemgetter(rows), theta), rows.stop
        self._gather(self._client.map(len, list(blocks.values())))
        # If one is lost later, its task must run elsewhere and say so, not wait for its worker.
        freed: dict[Any, list[str]] = {theta.key: [] for theta in thetas}
        self._client.run_on_scheduler(_set_workers, freed)
        return [blocks[number] for number in sorted(blocks)]

    def close(self) -> None:
        """Free the shards now: a traceback may keep this object for long."""
        for actor in self._actors:
            actor.release()

    def _step(self, method: Callable[..., Any], arguments: list[Any]) -> list["Future"]:
        """Call a method of every shard, each with its own arguments."""
        number, self._n_steps = self._n_steps, self._n_steps + 1
        shards = zip(self._keys, self.workers, self._unfinished, arguments, strict=True)
        futures = [
            self._client.submit(
                step,
                *(key, number, previous, method, *own),
                key=(f"{method.__name__}-{key.rpartition('-')[2]}", number),
                workers=[worker],
            )
            for key, worker, previous, own in shards
        ]
        self._unfinished = list(futures)
        return futures

    def _step_all(self, method: Callable[..., Any], *arguments: Any) -> list["Future"]:
        return self._step(method, [arguments] * len(self.workers))

    def _sweep(self, merged: list[Any], priors: list[tuple[float, float]]) -> list[Any]:
        for alpha, beta in priors:
            merged = self._merge(self._step(Shard.sweep, [(each, alpha, beta) for each in merged]))
        return merged

    def _merge(self, deltas: list["Future"]) -> list[list["Future"]]:
        return all_reduce(self._client, sum_deltas, deltas, self.workers)

    def _gather(self, futures: list["Future"]) -> list[Any]:
        """Wait for the last steps. Dask itself would wait for ever for a worker that is gone."""
        from distributed import KilledWorker

        self._unfinished = [None] * len(self.workers)  # or the scheduler would keep every step
        pool = ThreadPoolExecutor(1)
        gathering = pool.submit(self._client.gather, futures)
        try:
            while not wait([gathering], _SECONDS_BETWEEN_POLLS).done:
                if gone := set(self.workers) - self._client.nthreads().keys():
                    raise ShardLost(f"{', '.join(sorted(gone))} left the cluster.")
            if isinstance(gathering.exception(), KilledWorker):
                raise ShardLost(str(gathering.exception()))
            return gathering.result()
        except BaseException:
            self._client.cancel(futures)
            raise
        finally:
            pool.shutdown(wait=False)


def balance(sizes: list[int], n_workers: int) -> list[list[int]]:
    """Assign partitions of so many tokens, the largest first, each to the least loaded worker.

    Workers that would get no token are left out.
    """
    assignments: list[list[int]] = [[] for _ in range(min(n_workers, sum(map(bool, sizes))))]
    loads = np.zeros(len(assignments), np.int64)
    for number in np.argsort(np.negative(sizes), kind="stable").tolist():
        lightest = loads.argmin()
        assignments[lightest].append(number)
        loads[lightest] += sizes[number]
    return [sorted(assigned) for assigned in assignments]


def all_reduce(
    client: "Client", add: Callable[..., Any], parts: list["Future"], workers: list[str]
) -> list[list["Future"]]:
    """Return, for each worker, up to two futures that add up to all parts but its own.

    One is its neighbour's part. The other is the sum of all outside that pair, which the pair's
    first worker gets in the same way from the level above in a binary tree.
    """

    def add_up(pieces: list["Future"], worker: str) -> "Future":
        if len(pieces) == 1:
            return pieces[0]
        return client.submit(add, *pieces, workers=[worker], pure=False)

    pairs, leaders = [parts[n : n + 2] for n in range(0, len(parts), 2)], workers[::2]
    outside: list[list[Future]] = [[]]
    if len(pairs) > 1:
        above = all_reduce(client, add, list(map(add_up, pairs, leaders)), leaders)
        outside = [[total] for total in map(add_up, above, leaders)]
    return [
        [*pair[:place], *pair[place + 1 :], *rest]
        for pair, rest in zip(pairs, outside, strict=True)
        for place in range(len(pair))
    ]


def _set_workers(by_key: dict[Any, list[str]], dask_scheduler: Any) -> None:
    dask_scheduler.set_restrictions(by_key)
