"""The shards of a corpus on one set of workers, as the client directs them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from operator import itemgetter
from typing import Any
from uuid import uuid4

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs import DocTallies, FoldPlan, add_changes, starts_of
from sslda._parallel import with_progress
from sslda.dask._client import ship
from sslda.dask._corpus import Corpus
from sslda.dask._guidance import on_sample
from sslda.dask._shard import Setup, Shard, ShardLost, step
from sslda.dask._tree import merge_others
from sslda.topics import SelfTraining

_SECONDS_BETWEEN_ROLL_CALLS = 0.5


def deal(sizes: list[int], n_hands: int) -> list[list[int]]:
    """Share out partitions of so many tokens evenly. Every hand gets some tokens."""
    hands: list[list[int]] = [[] for _ in range(min(n_hands, sum(map(bool, sizes))))]
    loads = np.zeros(len(hands), np.int64)
    for number in np.argsort(np.negative(sizes), kind="stable").tolist():
        lightest = loads.argmin()
        hands[lightest].append(number)
        loads[lightest] += sizes[number]
    return [sorted(hand) for hand in hands]


class Team:
    """Its methods raise `ShardLost` if a worker goes, and it is then of no more use."""

    def __init__(self, client: Any, corpus: Corpus, workers: list[str]) -> None:
        self._client, self._corpus = client, corpus
        self._hands = deal([part.n_tokens for part in corpus.summaries], len(workers))
        self.workers = workers[: len(self._hands)]
        self._keys = [f"sslda-shard-{uuid4().hex}" for _ in self.workers]
        self._actors: list[Any] = []
        self._n_steps = 0
        self._unfinished: list[Any] = [None] * len(self.workers)  # each shard's last step

    def load(self, setup: Setup, doc_rules: list[list[Any]]) -> None:
        """Start the shards' chains, given each partition's rules in pieces."""
        self._actors = [
            self._client.submit(Shard, key, key=f"{key}-actor", actor=True, workers=[worker])
            for key, worker in zip(self._keys, self.workers, strict=True)
        ]
        self._gather(self._actors)
        shipped, (counts, summaries, _) = ship(self._client, setup), self._corpus
        arguments = [
            (
                shipped,
                place,
                [counts[number] for number in hand],
                [summaries[number].fingerprint for number in hand],
                [piece for number in hand for piece in doc_rules[number]],
            )
            for place, hand in enumerate(self._hands)
        ]
        self._merged = self._merge(self._step(Shard.load, arguments))
        self._table = setup.pseudo_counts.tocsr().astype(np.int32)

    def run(self, priors: list[tuple[float, float]]) -> tuple[csr_array, list[DocTallies]]:
        """Sweep once for each pair of priors, and return the words' and documents' counts."""
        merged = self._sweep(self._merged, priors)
        self._merged = [[] for _ in self.workers]
        reports = self._step(Shard.report, [(each, n == 0) for n, each in enumerate(merged)])
        tallies, changes = zip(*self._gather(reports), strict=True)
        self._table = self._table + changes[0].table()
        return self._table, list(tallies)

    def cross_fit(
        self,
        alpha: float,
        beta: float,
        n_sweeps_run: int,
        self_training: SelfTraining | None,
        verbose: int,
    ) -> list[Any]:
        """Return a future of each partition's proportions. This ends the chains.

        All shards forget a fold together: the trace of its labels is in the others' tokens too.
        """
        summaries, nothing = self._corpus.summaries, [()] * len(self.workers)
        bounds = starts_of(
            np.array([sum(summaries[n].n_rows for n in hand) for hand in self._hands])
        )
        n_sampled = sum(self._gather(self._step(Shard.count_sampled, nothing)))
        n_tokens = sum(part.n_tokens for part in summaries)
        is_guided = self_training is not None
        plan = FoldPlan.for_corpus(int(bounds[-1]), n_tokens, n_sampled, n_sweeps_run, is_guided)
        self._gather(self._step(Shard.deal_folds, [(plan, first) for first in bounds[:-1]]))
        if self_training:
            lone = self_training.lone_rules, alpha, beta
            self._gather(self._step(Shard.infer_in_sample, [lone] * len(self.workers)))
        for fold in with_progress(range(plan.n_folds), verbose, plan.n_folds, "fold"):
            guidance = self._learn_without(fold, self_training) if self_training else None
            merged = self._merge(
                self._step(Shard.leave_out, [(fold, guidance)] * len(self.workers))
            )
            merged = self._sweep(merged, [(alpha, beta)] * plan.n_sweeps)
            self._gather(self._step(Shard.infer_fold, [(m, fold, alpha, beta) for m in merged]))
        return self._take_proportions()

    def _learn_without(self, fold: int, self_training: SelfTraining) -> Any:
        """Return a future of the guidance that the other folds give."""
        parts = self._step(Shard.sample_without, [(fold, self_training.rates)] * len(self.workers))
        shipped = ship(self._client, self_training)
        return self._client.submit(on_sample, SelfTraining.fit_fold, shipped, parts, pure=False)

    def _take_proportions(self) -> list[Any]:
        thetas = self._step(Shard.proportions, [()] * len(self.workers))
        blocks = {}
        for theta, hand in zip(thetas, self._hands, strict=True):
            start = 0
            for number in hand:
                rows = slice(start, start + self._corpus.summaries[number].n_rows)
                blocks[number], start = self._client.submit(itemgetter(rows), theta), rows.stop
        self._gather(self._client.map(len, list(blocks.values())))
        # If one is lost later, its task must run elsewhere and say so, not wait for its worker.
        freed: dict[Any, list[str]] = {theta.key: [] for theta in thetas}
        self._client.run_on_scheduler(_set_workers, freed)
        return [blocks[number] for number in sorted(blocks)]

    def disband(self) -> None:
        """Free the shards now: a traceback may keep this object for long."""
        for actor in self._actors:
            actor.release()

    def _step(self, method: Callable[..., Any], arguments: list[Any]) -> list[Any]:
        number, self._n_steps = self._n_steps, self._n_steps + 1
        shards = zip(self._keys, self.workers, self._unfinished, arguments, strict=True)
        self._unfinished = [
            self._client.submit(
                *(step, key, number, previous, method, *own),
                key=(f"{method.__name__}-{key.rpartition('-')[2]}", number),
                workers=[worker],
            )
            for key, worker, previous, own in shards
        ]
        return self._unfinished

    def _sweep(self, merged: list[Any], priors: list[tuple[float, float]]) -> list[Any]:
        for alpha, beta in priors:
            merged = self._merge(self._step(Shard.sweep, [(each, alpha, beta) for each in merged]))
        return merged

    def _merge(self, changes: list[Any]) -> list[Any]:
        return merge_others(self._client, add_changes, changes, self.workers)

    def _gather(self, futures: list[Any]) -> list[Any]:
        """Wait for the last steps. Dask itself would wait for ever for a worker that is gone."""
        from distributed import KilledWorker

        self._unfinished = [None] * len(self.workers)  # or the scheduler would keep every step
        pool = ThreadPoolExecutor(1)
        gathering = pool.submit(self._client.gather, futures)
        try:
            while not wait([gathering], _SECONDS_BETWEEN_ROLL_CALLS).done:
                self._call_roll()
            if isinstance(gathering.exception(), KilledWorker):
                raise ShardLost(str(gathering.exception()))
            return gathering.result()
        except BaseException:
            self._client.cancel(futures)
            raise
        finally:
            pool.shutdown(wait=False)

    def _call_roll(self) -> None:
        if gone := set(self.workers) - self._client.nthreads().keys():
            raise ShardLost(f"{', '.join(sorted(gone))} left the cluster.")


def _set_workers(by_key: dict[Any, list[str]], dask_scheduler: Any) -> None:
    dask_scheduler.set_restrictions(by_key)
