"""Run the sampler for an LDA on this machine, and leave the result in it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sslda._gibbs.chain import Chain, as_topics
from sslda._gibbs.resuming import Job, Snapshot, counts_of, place_under
from sslda._gibbs.streaming import FIRST_BATCH_EFFORT, Batch
from sslda._gibbs.training import ChainSampler, Sampler, Training
from sslda._progress import with_progress
from sslda._threads import Threads
from sslda.topics._checkpoints import Checkpoint
from sslda.topics._planning import plan_training


class Ending(NamedTuple):
    """Where a chain stopped, for a warm start on the same data."""

    fingerprint: str
    snapshot: Snapshot


def run_sweeps(lda: Any, training: Training, sampler: Sampler, last_sweep: int) -> Iterable[int]:
    sweeps = training.run(sampler, last_sweep, lda.evaluate_every, lda.tol)
    return with_progress(sweeps, lda.verbose, last_sweep, "sweep", training.n_sweeps)


def run_chain(lda: Any, job: Job, goes_on: bool) -> Chain:
    """Fit the topics to a whole corpus."""
    training = plan_training(lda, goes_on)
    last_sweep = training.n_sweeps + int(lda.max_iter)
    fingerprint = job.fingerprint() if lda.warm_start or lda.checkpoint_dir is not None else ""
    checkpoint = resumed = None
    if lda.checkpoint_dir is not None:
        checkpoint = Checkpoint(lda, training, job.seed, fingerprint)
        resumed = checkpoint.read(
            lambda seed, *arrays: Snapshot(*arrays).restore(job._replace(seed=seed))
        )

    with lda._threads() as threads:
        if resumed is not None:
            training, chain = resumed
        elif goes_on:
            chain = _start_warm(lda, job, fingerprint, training, threads)
        else:
            chain = Chain(*job)
        chain.n_sweeps = training.n_sweeps
        for sweep in run_sweeps(lda, training, ChainSampler(chain, threads), last_sweep):
            if checkpoint and sweep % lda.checkpoint_every == 0:
                checkpoint.write(training, chain.seed, *Snapshot.of(chain))

    lda._keep(chain.topics(training.alpha, training.beta), training)
    lda._doc_topic_counts = chain.counts.doc_topic()
    lda._ending = Ending(fingerprint, Snapshot.of(chain)) if lda.warm_start else None
    if checkpoint:
        checkpoint.remove()
    return chain


def _start_warm(
    lda: Any, job: Job, fingerprint: str, training: Training, threads: Threads
) -> Chain:
    if lda._ending is not None and lda._ending.fingerprint == fingerprint:
        return lda._ending.snapshot.restore(job)
    known = counts_of(lda._topics())
    return Chain(*job, start=place_under(known, job, training.alpha, training.beta, threads))


def absorb_batch(lda: Any, job: Job) -> None:
    """Add a batch to the topics, or make them from the first."""
    goes_on = lda.__sklearn_is_fitted__()
    training = plan_training(lda, goes_on)
    training.trace.clear()
    history = counts_of(lda._topics()) if goes_on else None
    n_sweeps = int(lda.sweeps_per_batch) * (1 if goes_on else FIRST_BATCH_EFFORT)
    with lda._threads() as threads:
        batch = Batch(history, job, training, threads)
        sweeps = batch.run(n_sweeps, lda.evaluate_every)
        for _ in with_progress(sweeps, lda.verbose, n_sweeps, "sweep"):
            pass
    topics = as_topics(batch.counts(), job.restrictions, training.alpha, training.beta)
    lda._keep(topics, training)
    lda._ending = None
