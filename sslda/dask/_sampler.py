"""Sample on a cluster, and start again from the last counts when a worker is lost."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any, Self, TypeVar

from sslda._gibbs import DocTallies, Evidence, Training
from sslda.dask._corpus import Corpus
from sslda.dask._shard import Setup, ShardLost
from sslda.dask._team import Team
from sslda.topics import SelfTraining

_Result = TypeVar("_Result")

# Sweeps are sent in rounds, so that workers seldom wait for the client. A loss repeats one round.
_SWEEPS_A_ROUND = 10
_MAX_ATTEMPTS = 4
_SECONDS_FOR_A_REPLACEMENT = 10
_SECONDS_FOR_ANY_WORKER = 300


class ClusterSampler:
    """The sampler of a `Training`, for one `with` block."""

    def __init__(
        self,
        client: Any,
        corpus: Corpus,
        doc_rules: list[list[Any]],
        setup: Setup,
        training: Training,
    ) -> None:
        self._client, self._corpus, self._doc_rules = client, corpus, doc_rules
        self._setup, self._training = setup, training
        self._team: Team | None = None
        self._due: list[tuple[float, float]] = []
        self._tallies: list[DocTallies] = []
        self._n_sweeps = training.n_sweeps
        #: The counts of words and topics after the last round.
        self.table: Any = setup.known

    def sweep(self, alpha: float, beta: float) -> None:
        self._due.append((alpha, beta))
        if len(self._due) == _SWEEPS_A_ROUND:
            self.catch_up()

    def evidence(self) -> Evidence:
        self.catch_up()
        return Evidence(self.table, self._setup.pseudo_counts, self._tallies)

    def catch_up(self) -> None:
        """Run the sweeps that have been asked for."""
        if self._due:
            self._despite_losses(self._run_round)

    def cross_fit(self, self_training: SelfTraining | None, verbose: int) -> list[Any]:
        def cross_fit(team: Team) -> list[Any]:
            self._run_round(team)  # a new team's shards have yet to agree
            return team.cross_fit(
                self._training.alpha, self._training.beta, self._n_sweeps, self_training, verbose
            )

        return self._despite_losses(cross_fit)

    def _run_round(self, team: Team) -> None:
        self.table, self._tallies = team.run(self._due)
        self._n_sweeps += len(self._due)
        self._due = []

    def _despite_losses(self, work: Callable[[Team], _Result]) -> _Result:
        n_wanted = 1
        for _ in range(_MAX_ATTEMPTS):
            team = self._team or Team(self._client, self._corpus, self._wait_for(n_wanted))
            try:
                if self._team is None:
                    self._team = team
                    team.load(self._next_setup(), self._doc_rules)
                return work(team)
            except ShardLost as error:
                logging.getLogger("sslda").warning("The fit goes on after a loss: %s", error)
                n_wanted = len(team.workers)
                self._disband()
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

    def _next_setup(self) -> Setup:
        priors = self._training.alpha, self._training.beta
        return replace(self._setup, known=self.table, priors=priors, n_sweeps=self._n_sweeps)

    def _wait_for(self, n_wanted: int) -> list[str]:
        """Return the workers, once there are as many as wanted or it is no use waiting."""
        start = time.monotonic()
        while len(workers := sorted(self._client.nthreads())) < n_wanted:
            waited = time.monotonic() - start
            if workers and waited > _SECONDS_FOR_A_REPLACEMENT:
                break
            if waited > _SECONDS_FOR_ANY_WORKER:
                raise RuntimeError(f"The cluster has had no worker for {waited:.0f} s. Add some.")
            time.sleep(0.1)
        return workers

    def _disband(self) -> None:
        if self._team is not None:
            self._team.disband()
        self._team = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._disband()
