"""Run a chain until it converges, learning its priors on the way, on a corpus or on one batch."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.chain import MAX_TOKENS, MIN_PRIOR, Chain, SamplerInput
from sslda._gibbs.likelihood import SufficientStatistics
from sslda._gibbs.variational import variational_start
from sslda._parallel import Threads

# Gains are averaged over this many evaluations, so that one unlucky dip does not end a fit.
_WINDOW = 3
_FIRST_ALPHA_SHARE = 0.1
_FOLD_IN_SWEEPS = 20

# The constants of online learning were chosen on training rows.
_BURN_IN_SHARE = 0.2
_THINNING = 5
# Of the beta that suits one sample: more lets topics take new words, less suits a mean of samples.
_SAMPLING_BETA_FACTOR, _FINAL_BETA_FACTOR = 1.75, 0.5
# The first batch makes the topics, from few documents. A large beta would leave some of them empty.
_FIRST_BATCH_BETA = 0.02
FIRST_BATCH_SWEEP_FACTOR = 3
# With named topics, earlier batches weigh less in the prior, so that later labels and seeds can
# still pull a topic towards its name.
_HISTORY_WEIGHT_IF_NAMED = 0.1


@dataclass
class Throughput:
    """The tokens that a sampler has swept over, and the seconds that it took."""

    n_tokens: int = 0
    seconds: float = 0.0

    @contextmanager
    def timing(self, n_tokens: int) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start
        self.n_tokens += n_tokens

    @property
    def rate(self) -> float:
        return self.n_tokens / self.seconds if self.seconds else math.nan

    def describe(self) -> str:
        return f"{self.rate / 1e6:.3g}M tokens/s" if self.seconds else ""


class Sampler(Protocol):
    throughput: Throughput

    def sweep(self, alpha: float, beta: float) -> None: ...

    def statistics(self) -> SufficientStatistics: ...


@dataclass
class ChainSampler:
    """One chain on this machine's threads. It samples with beta times `beta_factor`."""

    chain: Chain
    threads: Threads
    beta_factor: float = 1
    throughput: Throughput = field(default_factory=Throughput)

    def sweep(self, alpha: float, beta: float) -> None:
        self.chain.prepare(self.threads)  # compiling is not sampling
        with self.throughput.timing(self.chain.n_tokens):
            self.chain.sweep(alpha, beta * self.beta_factor, self.threads)

    def statistics(self) -> SufficientStatistics:
        return SufficientStatistics.of(self.chain, self.threads)


@dataclass
class Training:
    """The priors of a run, and its trace."""

    alpha: float
    beta: float
    learn_alpha: bool
    learn_beta: bool
    #: The priors to begin with after a variational start, whose topics large ones would blur.
    priors_if_started: tuple[float, float]
    #: The joint log-likelihood by sweep.
    trace: dict[int, float] = field(default_factory=dict)
    converged: bool = False
    n_sweeps: int = 0
    #: Evaluations up to this sweep are of another chain, so they cannot show this one converging.
    restarted_at: int = 0
    #: Whether the chain begins with topics, so that the priors can be learned from its first sweep.
    is_started: bool = False

    def note_start(self) -> None:
        """Go on from a variational start, and leave the first sweep out of the stopping rule."""
        self.is_started, self.restarted_at = True, 1
        self.alpha, self.beta = self.priors_if_started

    def run(
        self, sampler: Sampler, last_sweep: int, evaluate_every: int, tol: float
    ) -> Iterator[int]:
        """Sweep, yielding the number of each sweep once it is done."""
        while self.n_sweeps < last_sweep and not self.converged:
            sampler.sweep(self.alpha, self.beta)
            sweep = self.n_sweeps = self.n_sweeps + 1
            is_due = sweep % evaluate_every == 0
            if is_due or sweep in (1, last_sweep):
                statistics = sampler.statistics()
                if is_due:
                    self._learn_priors(statistics, sweep == evaluate_every and not self.is_started)
                self.trace[sweep] = statistics.log_likelihood(self.alpha, self.beta)
                if self.is_started and sweep == 1:
                    self._learn_priors(statistics, is_first=False)
                self.converged = bool(tol > 0 and self._has_converged(tol))
            yield sweep

    def note_restart(self) -> None:
        self.restarted_at = self.n_sweeps

    def _learn_priors(self, statistics: SufficientStatistics, is_first: bool) -> None:
        # Where alpha outweighs the documents, as 50 / K does short ones, the topics stay noise,
        # and noise is best explained by larger priors still. So the first update brings alpha
        # well under a document's weight and leaves beta alone. Later ones may raise both.
        if self.learn_alpha:
            max_share = _FIRST_ALPHA_SHARE if is_first else None
            self.alpha = statistics.optimize_alpha(self.alpha, max_share)
        if self.learn_beta and not is_first:
            self.beta = statistics.optimize_beta(self.beta)

    def _has_converged(self, tol: float) -> bool:
        if len(self.trace) <= _WINDOW:
            return False
        (then, before), *_, (now, after) = list(self.trace.items())[-1 - _WINDOW :]
        if then <= self.restarted_at:
            return False
        return (after - before) / (now - then) <= tol * abs(after)


def new_chain(inputs: SamplerInput, init: str, training: Training, threads: Threads) -> Chain:
    """Start a chain with no model to go on from."""
    start = variational_start(inputs, threads) if init == "auto" else None
    if start is not None:
        training.note_start()
    return Chain(*inputs, start=start, threads=threads)


def fold_in(
    known: csr_array, inputs: SamplerInput, alpha: float, beta: float, threads: Threads
) -> np.ndarray:
    """Fold a corpus into known counts, and return its assignments for a chain to start from."""
    chain = _chain_with_prior(known, inputs)
    for _ in range(_FOLD_IN_SWEEPS):
        chain.sweep(alpha, beta, threads)
    return chain.assignments()


def _chain_with_prior(known: csr_array, inputs: SamplerInput) -> Chain:
    """Start a chain in which known counts are part of the prior, and no token has a topic yet.

    The counts are rounded stochastically, and shrunk if they would overflow.
    """
    counts, restrictions, seed, pseudo_counts = inputs
    room = MAX_TOKENS - counts.data.sum(dtype=np.int64) - pseudo_counts.sum() - known.nnz
    amounts = known.data * np.clip(room / max(1, known.data.sum()), 0, 1)
    amounts += np.random.default_rng([seed, known.nnz]).random(known.nnz)
    whole = csr_array((amounts.astype(np.int32), known.indices, known.indptr), known.shape)
    prior = whole + pseudo_counts.tocsr()
    return Chain(counts, restrictions, seed, prior.tocoo(), sequential_init=True)


class OnlineBatch:
    """One step of online learning, in which the earlier batches' counts are the prior.

    Their documents are never seen again. Sampled plainly, that would make the first batches'
    accidents permanent, at a cost of a quarter in perplexity. So a batch adds its mean counts over
    many sweeps, a learned beta is raised while it is sampled, and earlier counts are discounted.
    """

    def __init__(
        self,
        history: csr_array | None,
        inputs: SamplerInput,
        init: str,
        training: Training,
        threads: Threads,
    ) -> None:
        self._history, self._inputs, self._training = history, inputs, training
        weight = _HISTORY_WEIGHT_IF_NAMED if inputs.restrictions.n_named else 1
        if history is None:
            chain = new_chain(inputs, init, training, threads)
        else:
            chain = _chain_with_prior(history * weight, inputs)
        chain.n_sweeps = training.n_sweeps
        beta_factor = _SAMPLING_BETA_FACTOR if training.learn_beta else 1
        self._sampler = ChainSampler(chain, threads, beta_factor)
        self.throughput = self._sampler.throughput
        self._sum = csr_array(inputs.pseudo_counts.shape)
        self._n_samples = 0

    def run(self, n_sweeps: int, evaluate_every: int) -> Iterator[int]:
        """Sweep, yielding the number of each sweep once it is done."""
        training, last = self._training, self._training.n_sweeps + n_sweeps
        final_factor = _FINAL_BETA_FACTOR if training.learn_beta else 1
        if self._history is not None:
            training.beta /= final_factor
        elif training.learn_beta:
            training.beta = min(training.beta, _FIRST_BATCH_BETA)
        for sweep in training.run(self._sampler, last, evaluate_every, tol=0):
            n_left = last - sweep
            if n_left < (1 - _BURN_IN_SHARE) * n_sweeps and n_left % _THINNING == 0:
                self._sum = self._sum + self._sampler.chain.counts.word_topic()
                self._n_samples += 1
            yield sweep
        training.beta = max(training.beta * final_factor, MIN_PRIOR)

    def counts(self) -> csr_array:
        """Return the counts of all batches so far, words x topics."""
        added = self._sum - self._sampler.chain.pseudo_counts.tocsr() * float(self._n_samples)
        added.data /= self._n_samples
        added = added + self._inputs.pseudo_counts.tocsr()
        if self._history is None:
            return added
        return _add_discounted(self._history, added, self._inputs.restrictions.n_named)


def _add_discounted(old: csr_array, new: csr_array, n_named: int) -> csr_array:
    """Add up counts, but discount the old ones in sharing out each word's tokens in free topics.

    Named topics are left alone, so that labels weigh the same in whichever batch they come.
    """
    is_free = np.arange(old.shape[1]) >= n_named
    in_old, in_new = old @ is_free, new @ is_free
    if not in_old.any():
        return old + new
    discount = in_old.sum() / (in_old.sum() + in_new.sum())
    weighted = discount * in_old + in_new
    scales = np.divide(in_old + in_new, weighted, out=np.ones_like(weighted), where=weighted > 0)

    def scaled(counts: csr_array, by_word: np.ndarray) -> csr_array:
        factors = np.where(is_free[counts.indices], np.repeat(by_word, np.diff(counts.indptr)), 1)
        return csr_array((counts.data * factors, counts.indices, counts.indptr), counts.shape)

    return scaled(old, discount * scales) + scaled(new, scales)
