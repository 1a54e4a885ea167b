"""Add one batch of documents to topics that earlier batches have made.

The earlier counts are the batch's prior, and its documents are never seen again. Sampled plainly,
it would make the first batches' accidents permanent, at a cost of a quarter in perplexity. So the
batch adds its mean counts over many sweeps, a learned beta is widened while it is sampled, and
earlier counts yield a little to later ones. The constants were chosen on training rows.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.chain import Chain
from sslda._gibbs.evidence import Evidence
from sslda._gibbs.limits import MIN_PRIOR
from sslda._gibbs.resuming import Job, start_under
from sslda._gibbs.training import Training
from sslda._parallel import Threads

_BURN_IN_SHARE = 0.2
_SWEEPS_BETWEEN_SAMPLES = 5
# Of the beta that suits one sample: more lets topics take new words, less suits a mean of samples.
_BETA_TO_SAMPLE, _BETA_TO_KEEP = 1.75, 0.5
# The first batch makes the topics, from few documents. A wide beta would leave some of them empty.
_FIRST_BETA = 0.02
FIRST_BATCH_EFFORT = 3
# With named topics, earlier batches weigh less in the prior, so that later labels and seeds can
# still pull a topic towards its name.
_SAY_IF_NAMED = 0.1


class Batch:
    """A batch's chain, and the mean of its counts."""

    def __init__(
        self, history: csr_array | None, job: Job, training: Training, threads: Threads
    ) -> None:
        self._history, self._job, self._training, self._threads = history, job, training, threads
        say = _SAY_IF_NAMED if job.restrictions.n_named else 1
        self._chain = Chain(*job) if history is None else start_under(history * say, job)
        self._chain.n_sweeps = training.n_sweeps
        self._sum = csr_array(job.pseudo_counts.shape)
        self._n_samples = 0

    def run(self, n_sweeps: int, evaluate_every: int) -> Iterator[int]:
        """Sweep, yielding the number of each sweep once it is done."""
        training, last = self._training, self._training.n_sweeps + n_sweeps
        to_keep = _BETA_TO_KEEP if training.learn_beta else 1
        if self._history is not None:
            training.beta /= to_keep
        elif training.learn_beta:
            training.beta = min(training.beta, _FIRST_BETA)
        for sweep in training.run(self, last, evaluate_every, tol=0):
            n_left = last - sweep
            if n_left < (1 - _BURN_IN_SHARE) * n_sweeps and n_left % _SWEEPS_BETWEEN_SAMPLES == 0:
                self._sum = self._sum + self._chain.counts.word_topic()
                self._n_samples += 1
            yield sweep
        training.beta = max(training.beta * to_keep, MIN_PRIOR)

    def sweep(self, alpha: float, beta: float) -> None:
        widening = _BETA_TO_SAMPLE if self._training.learn_beta else 1
        self._chain.sweep(alpha, beta * widening, self._threads)

    def evidence(self) -> Evidence:
        return Evidence.of(self._chain)

    def counts(self) -> csr_array:
        """Return the counts of all batches so far, words x topics."""
        added = self._sum - self._chain.pseudo_counts.tocsr() * float(self._n_samples)
        added.data /= self._n_samples
        added = added + self._job.pseudo_counts.tocsr()
        if self._history is None:
            return added
        return _blend(self._history, added, self._job.restrictions.n_named)


def _blend(old: csr_array, new: csr_array, n_named: int) -> csr_array:
    """Add up counts, but share out each word's tokens in free topics with more say for new ones.

    Named topics are left alone, so that labels weigh the same in whichever batch they come.
    """
    is_free = np.arange(old.shape[1]) >= n_named
    in_old, in_new = old @ is_free, new @ is_free
    if not in_old.any():
        return old + new
    say = in_old.sum() / (in_old.sum() + in_new.sum())
    weighed = say * in_old + in_new
    scales = np.divide(in_old + in_new, weighed, out=np.ones_like(weighed), where=weighed > 0)

    def scaled(table: csr_array, by_word: np.ndarray) -> csr_array:
        factors = np.where(is_free[table.indices], np.repeat(by_word, np.diff(table.indptr)), 1)
        return csr_array((table.data * factors, table.indices, table.indptr), table.shape)

    return scaled(old, say * scales) + scaled(new, scales)
