"""The variational start: its kernels against their naive twins, and what the chain gains."""

from dataclasses import replace

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import assert_same_fit, generated_counts
from scipy.sparse import coo_array, csr_array
from test_gibbs import random_problem, random_pseudo_labels, seeds, topic_counts, unrestricted

from sslda import SemiSupervisedLDA
from sslda._gibbs import scvb0
from sslda._gibbs.chain import SamplerInput
from sslda._gibbs.restrictions import TopicMasks
from sslda._gibbs.schedule import CsrRows
from sslda._gibbs.simd import LANES, padded, starts_of
from sslda._gibbs.variational import variational_start
from sslda._parallel import Threads

N_WORDS = 50  # so that a document has several tiles of entries
KEY = np.uint64(2**40 + 7)


class Step:
    """A random state, and the E-step of some of the documents."""

    def __init__(self, seed, n_topics):
        rng, width = np.random.default_rng(seed), padded(n_topics)
        self.counts, restrictions = random_problem(seed, n_topics, n_words=N_WORDS)
        self.pseudo_counts = np.pad(
            rng.poisson(0.2, (N_WORDS, n_topics)), [(0, 0), (0, width - n_topics)]
        )
        shares = np.zeros((N_WORDS, width), np.uint16)
        shares[:, :n_topics] = rng.dirichlet(np.ones(n_topics), N_WORDS) * scvb0.WHOLE
        totals = self.counts.sum(axis=0).astype(np.float32)
        units = np.float32((totals + self.pseudo_counts.sum(axis=1)) / scvb0.WHOLE)
        prior = CsrRows(*map(np.int64, CsrRows.of(csr_array(self.pseudo_counts))))
        self.expected = scvb0.ExpectedCounts(shares, units, totals, prior)

        masks = TopicMasks.of(restrictions)
        inv_totals = masks.rows * rng.uniform(0.5, 1, width).astype(np.float32)
        numbers = np.float32([0.3, 0.2, 2, 1.5])
        self.params = scvb0.EStepParams(*numbers, 1 + seed % 4, masks, inv_totals, KEY)
        self.batch = scvb0.MiniBatch.of(self.counts, np.array([0, 1, 3, 4, 7]))
        size = LANES * len(self.batch.entries)
        self.found = scvb0.Responsibilities(np.zeros(size, np.uint16), np.zeros(size, np.float32))
        scratch, rows = scvb0.Scratch.of(N_WORDS, width), CsrRows.of(self.counts)
        scvb0.e_step(rows, self.batch, (0, 5), self.expected, self.params, scratch, self.found)
        self.topics, self.tokens = (part.reshape(-1, LANES) for part in self.found)

    def word_topic(self):
        return self.expected.shares * np.float64(self.expected.units[:, np.newaxis])


@given(seeds, topic_counts)
def test_the_e_step_matches_the_naive_twin(seed, n_topics):
    step = Step(seed, n_topics)
    masks = step.params.masks
    for doc, first in zip(step.batch.docs[1:], step.batch.doc_starts[1:], strict=False):
        row = step.counts[[doc]]
        own_masks = [masks.of_words[word] or masks.of_docs[doc] for word in row.indices]
        phi = (step.word_topic()[row.indices] + 0.2) * step.params.inv_totals[own_masks]
        gamma, kept = naive.e_step(phi, row.data, step.params, int(first))
        in_lanes = gamma.reshape(row.nnz, phi.shape[1] // LANES, LANES).sum(axis=1)
        entries = slice(first, first + row.nnz)
        np.testing.assert_allclose(step.tokens[entries], row.data[:, None] * in_lanes, atol=1e-4)
        np.testing.assert_array_equal(step.topics[entries], kept)


@given(seeds, topic_counts, st.sampled_from([1, 4, 25]))
def test_the_m_step_matches_the_naive_twin(seed, n_topics, rate):
    step = Step(seed, n_topics)
    before, found = step.word_topic(), np.zeros(step.expected.shares.shape)
    np.add.at(found, (step.counts[step.batch.docs].indices[:, None], step.topics), step.tokens)
    sums, changes = np.ones(found.shape[1], np.float32), np.zeros((3, found.shape[1]), np.float32)
    scvb0.m_step(
        step.batch, (0, 3), step.found, np.float32(rate), KEY, step.expected, sums, changes
    )

    expected = naive.m_step(before, found, step.expected.word_totals, step.pseudo_counts, rate)
    rounding = 1.1 * step.expected.units[:, np.newaxis]
    assert (np.abs(step.word_topic() - expected) <= rounding).all()
    np.testing.assert_allclose(
        changes.sum(axis=0), (step.word_topic() - before).sum(axis=0), atol=1e-3
    )


@given(seeds, topic_counts)
def test_draws_match_the_naive_twin(seed, n_topics):
    step = Step(seed, n_topics)
    tokens, rows = naive.tokens_of(step.counts), CsrRows.of(step.counts)
    first_tokens, drawn = starts_of(step.counts.sum(axis=1)), np.full(len(tokens), 999, np.uint16)
    scvb0.draw_topics(rows, step.batch, (0, 5), step.found, KEY, first_tokens, drawn)
    entries = sorted({token for token in tokens if token[0] in step.batch.docs})
    for number, token in enumerate(tokens):
        expected = 999
        if token in entries:
            ends = np.cumsum(step.tokens[entries.index(token)], dtype=float)
            lane = np.count_nonzero(ends <= naive.uniform(int(KEY), number) * ends[-1])
            expected = step.topics[entries.index(token), lane]
        assert drawn[number] == expected


@given(seeds, st.sampled_from([2, 17, 90]), st.booleans())
def test_the_start_obeys_the_masks_on_any_number_of_threads(seed, n_topics, has_pseudo_labels):
    counts, restrictions = random_problem(seed, n_topics)
    restrictions.doc_masks[1:] *= np.arange(8, dtype=np.uint32) % 2
    counts = csr_array(
        counts.toarray() + 3 * (restrictions.doc_masks == 0)[:, None], dtype=np.int32
    )
    if has_pseudo_labels:
        pseudo_labels = random_pseudo_labels(seed, counts.shape[0], n_topics)
        pseudo_labels.initial_labels[1::2] = -1
        restrictions = replace(restrictions, pseudo_labels=pseudo_labels)
    soft_seeds = coo_array(np.random.default_rng(seed).poisson(0.2, (12, n_topics)))
    inputs = SamplerInput(counts, restrictions, seed, soft_seeds)
    start = variational_start(inputs, Threads())
    for token, topic in zip(naive.tokens_of(counts), start, strict=True):
        assert topic in naive.allowed_topics(restrictions, *token)
    with Threads(3) as threads:
        np.testing.assert_array_equal(variational_start(inputs, threads), start)


def test_there_is_no_start_where_labels_leave_little_choice():
    counts, _ = generated_counts(400, 5, 2)
    allowed = np.vstack([np.ones(400, bool), np.eye(400, dtype=bool)])
    labelled = replace(
        unrestricted(counts, 400), allowed=allowed, doc_masks=np.arange(1, 401, dtype=np.uint32)
    )
    inputs = SamplerInput(counts, labelled, 0, coo_array((counts.shape[1], 400), dtype=np.int32))
    assert variational_start(inputs, Threads()) is None
    allowed[:, -1] = True
    assert variational_start(inputs, Threads()) is None
    allowed[:, 100:] = True
    assert variational_start(inputs, Threads()) is not None


def fit(counts, n_topics, **params):
    priors = {"doc_topic_prior": 0.1, "topic_word_prior": 0.05}
    return SemiSupervisedLDA(n_topics, random_state=0, **priors, **params).fit(counts)


def test_one_sweep_after_the_start_beats_twenty_from_a_random_one():
    counts, _ = generated_counts(1100, 60, 10, n_words=500)
    started, random = (
        fit(counts[100:], 10, max_iter=1),
        fit(counts[100:], 10, max_iter=20, init="random"),
    )
    assert started.n_iter_ == 1
    assert started.perplexity(counts[:100]) < random.perplexity(counts[:100])


def test_the_stopping_rule_ends_sooner():
    counts, _ = generated_counts(1000, 60, 10, n_words=500)
    assert fit(counts, 10).n_iter_ < fit(counts, 10, init="random").n_iter_


@pytest.mark.parametrize("n_topics", [20, 300])
def test_threads_do_not_change_a_started_fit(n_topics):
    counts, _ = generated_counts(700, 60, 5)
    assert_same_fit(fit(counts, n_topics, max_iter=3, n_jobs=3), fit(counts, n_topics, max_iter=3))


def test_a_stream_begins_with_the_start_too():
    counts, _ = generated_counts(1100, 60, 10, n_words=500)
    started, random = (
        SemiSupervisedLDA(10, init=init, sweeps_per_batch=2, random_state=0).partial_fit(
            counts[100:]
        )
        for init in ("auto", "random")
    )
    assert started.perplexity(counts[:100]) < 0.8 * random.perplexity(counts[:100])


def test_given_priors_are_where_learning_begins():
    counts, _ = generated_counts(100, 30, 3)
    lda = SemiSupervisedLDA(3, optimize_priors=True, max_iter=1, random_state=0)
    small, large = (
        lda.set_params(doc_topic_prior=a).fit(counts).doc_topic_prior_ for a in (0.01, 50)
    )
    assert large > 2 * small


def test_a_whole_share_survives_many_tiny_steps():
    batch = scvb0.MiniBatch.of(csr_array(np.ones((1, 1), np.int32)), np.array([0]))
    found = scvb0.Responsibilities(np.zeros(LANES, np.uint16), np.eye(LANES, dtype=np.float32)[0])
    shares = np.eye(1, LANES, dtype=np.uint16) * np.uint16(scvb0.WHOLE)
    no_prior = CsrRows(np.zeros(2, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64))
    totals = np.float32([1e5])
    expected = scvb0.ExpectedCounts(shares, totals / np.float32(scvb0.WHOLE), totals, no_prior)
    sums, changes = np.zeros(LANES, np.float32), np.zeros((1, LANES), np.float32)
    for key in np.random.default_rng(0).integers(2**64, size=3000, dtype=np.uint64):
        scvb0.m_step(batch, (0, 1), found, np.float32(5), key, expected, sums, changes)
    assert shares[0, 0] > 0.99 * scvb0.WHOLE
