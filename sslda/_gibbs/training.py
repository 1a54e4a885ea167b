"""Run a chain until it settles, learning its priors on the way."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from sslda._gibbs.chain import Chain
from sslda._gibbs.evidence import Evidence
from sslda._parallel import Threads

# Gains are averaged over this many evaluations, so that one unlucky dip does not end a fit.
_WINDOW = 3
_FIRST_SHARE = 0.1


class Sampler(Protocol):
    def sweep(self, alpha: float, beta: float) -> None: ...

    def evidence(self) -> Evidence: ...


@dataclass
class ChainSampler:
    """One chain on this machine's threads."""

    chain: Chain
    threads: Threads

    def sweep(self, alpha: float, beta: float) -> None:
        self.chain.sweep(alpha, beta, self.threads)

    def evidence(self) -> Evidence:
        return Evidence.of(self.chain)


@dataclass
class Training:
    """The priors of a run, and its trace."""

    alpha: float
    beta: float
    learn_alpha: bool
    learn_beta: bool
    #: The joint log-likelihood by sweep.
    trace: dict[int, float] = field(default_factory=dict)
    converged: bool = False
    n_sweeps: int = 0
    #: Evaluations up to this sweep are of another chain, so they cannot show this one settling.
    restarted_at: int = 0

    def run(
        self, sampler: Sampler, last_sweep: int, evaluate_every: int, tol: float
    ) -> Iterator[int]:
        """Sweep, yielding the number of each sweep once it is done."""
        while self.n_sweeps < last_sweep and not self.converged:
            sampler.sweep(self.alpha, self.beta)
            sweep = self.n_sweeps = self.n_sweeps + 1
            is_due = sweep % evaluate_every == 0
            if is_due or sweep in (1, last_sweep):
                evidence = sampler.evidence()
                if is_due:
                    self._learn_priors(evidence, is_first=sweep == evaluate_every)
                self.trace[sweep] = evidence.log_likelihood(self.alpha, self.beta)
                self.converged = bool(tol > 0 and self._has_settled(tol))
            yield sweep

    def note_restart(self) -> None:
        self.restarted_at = self.n_sweeps

    def _learn_priors(self, evidence: Evidence, is_first: bool) -> None:
        # Where alpha outweighs the documents, as 50 / K does short ones, the topics stay noise,
        # and noise is best explained by larger priors still. So the first update brings alpha
        # well under a document's weight and leaves beta alone. Later ones may raise both.
        if self.learn_alpha:
            self.alpha = evidence.better_alpha(self.alpha, _FIRST_SHARE if is_first else None)
        if self.learn_beta and not is_first:
            self.beta = evidence.better_beta(self.beta)

    def _has_settled(self, tol: float) -> bool:
        if len(self.trace) <= _WINDOW:
            return False
        (then, before), *_, (now, after) = list(self.trace.items())[-1 - _WINDOW :]
        if then <= self.restarted_at:
            return False
        return (after - before) / (now - then) <= tol * abs(after)
