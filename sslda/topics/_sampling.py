"""Run the sampler for an LDA on this machine, and leave the result in it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sslda._gibbs import (
    FIRST_BATCH_EFFORT,
    Batch,
    Chain,
    ChainSampler,
    CrossFitting,
    Job,
    Sampler,
    Snapshot,
    Training,
    as_topics,
    counts_of,
    place_under,
)
from sslda._parallel import with_progress
from sslda.topics._checkpoints import Checkpoint
from sslda.topics._guidance import Guidance, Hints, Sample, SelfTraining
from sslda.topics._planning import plan_self_training, plan_training
from sslda.topics._pseudo_labels import infer_with


class Ending(NamedTuple):
    """Where a chain stopped, for a warm start on the same data."""

    fingerprint: str
    snapshot: Snapshot
    guidance: Guidance | None


def run_sweeps(lda: Any, training: Training, sampler: Sampler, last_sweep: int) -> Iterable[int]:
    sweeps = training.run(sampler, last_sweep, lda.evaluate_every, lda.tol)
    return with_progress(sweeps, lda.verbose, last_sweep, "sweep", training.n_sweeps)


class Run(NamedTuple):
    """A finished chain, and what guided it."""

    chain: Chain
    self_training: SelfTraining | None
    guidance: Guidance | None


def run_chain(lda: Any, job: Job, goes_on: bool, hints: Hints | None = None) -> Run:
    """Fit the topics to a whole corpus."""
    training = plan_training(lda, goes_on)
    last_sweep = training.n_sweeps + int(lda.max_iter)
    fingerprint = job.fingerprint() if lda.warm_start else ""
    ending = lda._ending if goes_on and lda._ending else None
    ending = ending if ending and ending.fingerprint == fingerprint else None

    self_training = _plan_self_training(lda, job, goes_on)
    if self_training and ending and ending.guidance:
        guidance: Guidance | None = ending.guidance
    else:
        guidance = _learn(self_training, job, hints)
    job = _guided(job, guidance)

    checkpoint = resumed = None
    if lda.checkpoint_dir is not None:
        checkpoint = Checkpoint(lda, training, job.seed, job.fingerprint())
        resumed = checkpoint.read(
            lambda seed, *arrays: Snapshot(*arrays).restore(job._replace(seed=seed))
        )

    with lda._threads() as threads:
        if resumed is not None:
            training, chain = resumed
        elif ending:
            chain = ending.snapshot.restore(job)
        elif goes_on:
            known, priors = counts_of(lda._topics()), (training.alpha, training.beta)
            chain = Chain(*job, start=place_under(known, job, *priors, threads))
        else:
            chain = Chain(*job)
        chain.n_sweeps = training.n_sweeps
        for sweep in run_sweeps(lda, training, ChainSampler(chain, threads), last_sweep):
            if checkpoint and sweep % lda.checkpoint_every == 0:
                checkpoint.write(training, chain.seed, *Snapshot.of(chain))

    lda._keep(chain.topics(training.alpha, training.beta), training, guidance and guidance.model)
    lda._doc_topic_counts = chain.counts.doc_topic()
    lda._ending = Ending(fingerprint, Snapshot.of(chain), guidance) if lda.warm_start else None
    if checkpoint:
        checkpoint.remove()
    return Run(chain, self_training, guidance)


def _plan_self_training(
    lda: Any, job: Job, goes_on: bool, is_batch: bool = False
) -> SelfTraining | None:
    stated, n_tokens = job.restrictions, int(job.counts.data.sum(dtype=np.int64))
    sizes = np.bincount(stated.doc_rules, minlength=len(stated.allowed))
    return plan_self_training(lda, stated, sizes, n_tokens, goes_on=goes_on, is_batch=is_batch)


def _learn(plan: SelfTraining | None, job: Job, hints: Hints | None = None) -> Guidance | None:
    if plan is None:
        return None
    sample = Sample(job.counts, job.restrictions.doc_rules, hints)
    return plan.fit_with_common_words(sample.thinned(plan.rates))


def _guided(job: Job, guidance: Guidance | None) -> Job:
    if guidance is None:
        return job
    return job._replace(restrictions=guidance.apply(job.counts, job.restrictions))


def cross_fit(lda: Any, folds: CrossFitting, self_training: SelfTraining | None) -> np.ndarray:
    """Infer each fold under topics and pseudo-labels that were learned without it.

    Without its only document there is no such class, so that one is inferred under the whole model.
    """
    topics = lda._topics()
    theta = np.empty((folds.n_docs, lda.n_components_))
    with lda._threads() as threads:
        for fold in with_progress(range(folds.n_folds), lda.verbose, folds.n_folds, "fold"):
            guidance = guide = None
            if self_training:
                counts, restrictions = folds.rest_of(fold)
                sample = Sample(counts, restrictions.doc_rules).thinned(self_training.rates)
                guidance = self_training.fit_fold(sample)
                guide = guidance and guidance.guide(counts, restrictions)
            without = folds.topics_without(fold, topics, guide, threads)
            rows, counts = folds.held_out(fold)
            theta[rows] = infer_with(guidance and guidance.model, without, counts, threads)
    if self_training:
        rows, counts = folds.of_rules(self_training.lone_rules)
        theta[rows] = lda._infer(counts) if len(rows) else 0
    return theta


def absorb_batch(lda: Any, job: Job) -> Guidance | None:
    """Add a batch to the topics, or make them from the first."""
    goes_on = lda.__sklearn_is_fitted__()
    training = plan_training(lda, goes_on)
    training.trace.clear()
    history = counts_of(lda._topics()) if goes_on else None
    guidance = _learn(_plan_self_training(lda, job, goes_on, is_batch=True), job)
    job = _guided(job, guidance)
    n_sweeps = int(lda.sweeps_per_batch) * (1 if goes_on else FIRST_BATCH_EFFORT)
    with lda._threads() as threads:
        batch = Batch(history, job, training, threads)
        sweeps = batch.run(n_sweeps, lda.evaluate_every)
        for _ in with_progress(sweeps, lda.verbose, n_sweeps, "sweep"):
            pass
    topics = as_topics(batch.counts(), job.restrictions, training.alpha, training.beta)
    lda._keep(topics, training, guidance and guidance.model)
    lda._ending = None
    return guidance
