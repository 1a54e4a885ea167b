"""Fit an LDA to a Dask collection, and leave the result in it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs import Restrictions, as_topics, counts_of, fingerprint
from sslda.dask._client import require_client, ship
from sslda.dask._corpus import read_corpus
from sslda.dask._guidance import count_rules, on_sample, sample_partitions
from sslda.dask._labels import ClusterLabels
from sslda.dask._sampler import ClusterSampler
from sslda.dask._shard import Setup
from sslda.topics import (
    Checkpoint,
    Sample,
    SelfTraining,
    drifted_labels,
    plan_rules,
    plan_self_training,
    plan_topics,
    plan_training,
    run_sweeps,
    sampling_rates,
    warn_of_drift,
)


def fit_on_cluster(
    lda: Any, X: Any, y: Any, goes_on: bool, cross_fit: bool
) -> list[tuple[Any, int]] | None:
    """If rows are to be cross-fitted, return each partition's future proportions and its rows."""
    client = require_client()
    corpus = read_corpus(client, lda, X, goes_on)
    sizes = [summary.n_rows for summary in corpus.summaries]
    labels = ClusterLabels(client, y if lda.use_labels else None, sum(sizes))
    classes = None if goes_on else labels.distinct.classes
    plan_topics(lda, corpus.word_totals, classes, goes_on=goes_on)
    restrictions, seed, pseudo_counts = plan_rules(lda, corpus.word_totals, labels.distinct)
    doc_rules = labels.doc_rules(restrictions.doc_rules, sizes)
    known = counts_of(lda._topics()) if goes_on else None

    rule_sizes = count_rules(client, corpus, doc_rules, len(restrictions.allowed))
    n_tokens = int(corpus.word_totals.sum())

    def on_worker(function: Callable[[Any, Sample], Any], owner: Any) -> Any:
        rates = sampling_rates(rule_sizes, n_tokens, restrictions.n_named)
        parts = sample_partitions(client, corpus, doc_rules, rates)
        return client.submit(on_sample, function, ship(client, owner), parts, pure=False).result()

    self_training = plan_self_training(lda, restrictions, rule_sizes, n_tokens, goes_on=goes_on)
    guidance = self_training and on_worker(SelfTraining.fit_with_common_words, self_training)
    setup = Setup(
        restrictions, seed, pseudo_counts, corpus.word_totals, lda.n_jobs, guidance, known
    )

    training = plan_training(lda, goes_on)
    last_sweep = training.n_sweeps + int(lda.max_iter)
    checkpoint = None
    if lda.checkpoint_dir is not None:
        data = corpus.summaries, labels.fingerprints, vars(restrictions), bool(guidance)
        checkpoint = Checkpoint(lda, training, seed, (data, fingerprint(pseudo_counts.tocsr())))
        if resumed := checkpoint.read(partial(_resume, setup)):
            training, setup = resumed
            training.note_restart()

    blocks = None
    with ClusterSampler(client, corpus, doc_rules, setup, training) as sampler:
        for sweep in run_sweeps(lda, training, sampler, last_sweep):
            if checkpoint and sweep % lda.checkpoint_every == 0:
                sampler.catch_up()
                table = sampler.table
                checkpoint.write(training, setup.seed, table.data, table.indices, table.indptr)
        if cross_fit and restrictions.doc_rules.any():
            blocks = list(zip(sampler.cross_fit(self_training, lda.verbose), sizes, strict=True))

    topics = as_topics(sampler.table, restrictions, training.alpha, training.beta)
    lda._keep(topics, training, guidance and guidance.model)
    lda._ending = None
    if checkpoint:
        checkpoint.remove()
    if lda._seed_fates:
        warn_of_drift(lda, on_worker(_find_drift, (lda, restrictions)), guidance)
    return blocks


def _find_drift(fit: tuple[Any, Restrictions], sample: Sample) -> list[Any]:
    return drifted_labels(*fit, sample)


def _resume(setup: Setup, seed: int, *arrays: np.ndarray) -> Setup:
    table = csr_array(arrays, setup.pseudo_counts.shape)
    table.check_format(full_check=True)
    if (table.sum(axis=1) - setup.pseudo_counts.sum(axis=1) != setup.word_totals).any():
        raise ValueError("its counts do not match the words")
    return replace(setup, seed=seed, known=table)
