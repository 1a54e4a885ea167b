"""Each kernel of the sampler against its naive twin, and the blocked path against the serial."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import naive
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import generated_counts
from scipy.optimize import minimize_scalar
from scipy.sparse import coo_array, csr_array
from scipy.stats import chisquare

from sslda._gibbs import chain as chain_module
from sslda._gibbs.chain import MAX_PRIOR, MIN_PRIOR, Chain
from sslda._gibbs.cross_fitting import CrossFitting
from sslda._gibbs.inference import Topics, infer
from sslda._gibbs.likelihood import SufficientStatistics, log_likelihood_per_token, random_half
from sslda._gibbs.random import draw_many, draw_one
from sslda._gibbs.restrictions import OWN, DocPseudoCounts, PseudoLabels, Restrictions
from sslda._gibbs.schedule import UNASSIGNED, CsrRows, SamplerConfig
from sslda._gibbs.simd import LANES, splat, store
from sslda._gibbs.sparse import SparseRows
from sslda._parallel import Threads

seeds = st.integers(0, 2**31)
topic_counts = st.sampled_from([1, 2, 7, 15, 16, 17, 33, 90])
DENSE_CONFIGS = [
    SamplerConfig(),
    SamplerConfig(1, 16, 4),
    SamplerConfig(2, 3, 1),
    SamplerConfig(4, 16, 64),
]
SPARSE_CONFIGS = [
    SamplerConfig(is_sparse=True),
    SamplerConfig(2, 1, 5, is_sparse=True),
    SamplerConfig(3, 1, 512, is_sparse=True),
]
configs = st.sampled_from(DENSE_CONFIGS + SPARSE_CONFIGS)
both_samplers = pytest.mark.parametrize(
    "config", [DENSE_CONFIGS[-1], SPARSE_CONFIGS[-1]], ids=["dense", "sparse"]
)


def random_problem(seed, n_topics, n_docs=9, n_words=12):
    rng = np.random.default_rng(seed)
    dense = rng.poisson(rng.random((n_docs, 1)) * 2, (n_docs, n_words))
    dense[0], dense[1, 0] = 0, 1
    allowed = rng.random((5, n_topics)) < rng.random((5, 1))
    allowed[0] = True
    allowed[np.arange(5), rng.integers(n_topics, size=5)] = True
    doc_masks = rng.choice([0, 3, 4], n_docs).astype(np.uint32)
    word_masks = rng.choice([0, 0, 0, 1, 2], n_words).astype(np.uint32)
    restrictions = Restrictions(allowed, doc_masks, word_masks, n_named=n_topics // 2)
    return csr_array(dense.astype(np.int32)), restrictions


def unrestricted(counts, n_topics):
    n_docs, n_words = counts.shape
    masks = np.zeros(n_docs, np.uint32), np.zeros(n_words, np.uint32)
    return Restrictions(np.ones((1, n_topics), bool), *masks)


def swept(chain, sweeps, alpha=0.1, beta=0.05, n_threads=1):
    with Threads(n_threads) as threads:
        for _ in range(sweeps):
            chain.sweep(alpha, beta, threads)
    return chain


def assert_counted(chain, counts, pseudo_counts=0):
    state = naive.tokens_of(counts), chain.assignments(), counts.shape, len(chain.totals)
    doc_topic, word_topic = naive.count_matrices(*state)
    np.testing.assert_array_equal(chain.counts.doc_topic().toarray(), doc_topic)
    np.testing.assert_array_equal(chain.counts.word_topic().toarray(), word_topic + pseudo_counts)
    np.testing.assert_array_equal(chain.totals, (word_topic + pseudo_counts).sum(axis=0))


def topics_of(word_topic, restrictions, alpha, beta):
    smoothed = word_topic + beta
    masks = restrictions.allowed, restrictions.word_masks
    return Topics(smoothed, smoothed.sum(axis=0), word_topic.sum(axis=1), alpha, beta, *masks)


def naive_theta(topics, row, boosts=0):
    phi = (topics.word_topic / topics.totals * topics.allowed[topics.word_masks]).T
    is_known = (topics.word_totals > 0) | (topics.word_masks > 0)
    return naive.infer(phi, row * is_known, topics.alpha, boosts)


@given(seeds, topic_counts, configs)
def test_schedule_holds_each_token_once_and_keeps_blocks_apart(seed, n_topics, config):
    counts, restrictions = random_problem(seed, n_topics)
    chain = Chain(counts, restrictions, seed, config=config)
    state, tokens = chain._tokens, naive.tokens_of(counts)
    positions = np.concatenate([positions for _, positions in chain.schedule.batches()])
    assert sorted(positions) == list(range(len(tokens)))
    assert list(zip(state.docs[positions], state.words[positions], strict=True)) == tokens

    sampled = set()
    for diagonal in chain.schedule.diagonals:
        blocks = [range(*state.starts[[2 * block, 2 * block + 2]]) for block in diagonal]
        for column in state.docs, state.words:
            members = [set(column[block]) for block in blocks]
            assert sum(map(len, members)) == len(set().union(*members))
        sampled.update(*blocks)
    for position, token in zip(positions, tokens, strict=True):
        choices = naive.allowed_topics(restrictions, *token)
        assert (position in sampled) == (len(choices) > 1)
        assert state.topics[position] in (choices if len(choices) == 1 else [*choices, UNASSIGNED])


@settings(max_examples=80)
@given(seeds, topic_counts, configs, st.booleans())
def test_sweeps_match_the_naive_sampler_draw_for_draw(seed, n_topics, config, has_pseudo_counts):
    counts, restrictions = random_problem(seed, n_topics)
    extra = np.random.default_rng(seed).poisson(0.5 * has_pseudo_counts, (12, n_topics))
    chain = Chain(counts, restrictions, seed, coo_array(extra), config)
    tokens = list(zip(chain._tokens.docs.tolist(), chain._tokens.words.tolist(), strict=True))
    topics = [None if topic == UNASSIGNED else topic for topic in chain._tokens.topics.tolist()]
    twin = naive.Sampler(chain, tokens, topics, 0.3, 0.2)
    sections = [range(*bounds) for bounds in pairwise(chain.schedule.starts)]
    for _ in range(2):
        listed = chain.counts.word_topic()
        word_rows = [part.tolist() for part in np.split(listed.indices, listed.indptr[1:-1])]
        chain.sweep(0.3, 0.2, Threads())
        for diagonal in chain.schedule.diagonals:
            totals = twin.word_topic.sum(axis=0)
            for block in diagonal:
                twin.totals = totals.copy()
                for positions in sections[2 * block : 2 * block + 2]:
                    if config.is_sparse:
                        twin.sample_sparse(positions, chain._key(), word_rows)
                    else:
                        twin.sample_dense(positions, chain._key())
        assert chain._tokens.topics.tolist() == topics
    assert_counted(chain, counts, extra)


@pytest.mark.parametrize("n_topics", [15, 40])
def test_the_variant_for_a_constant_width_draws_the_same(n_topics):
    counts, restrictions = random_problem(0, n_topics, n_docs=200)
    general, special = (
        swept(
            Chain(counts, restrictions, 0, config=SamplerConfig(2, 16, 4, specialize)), 5
        ).assignments()
        for specialize in (False, True)
    )
    np.testing.assert_array_equal(general, special)


@pytest.mark.parametrize("config", [SamplerConfig(), DENSE_CONFIGS[-1], SPARSE_CONFIGS[-1]])
@pytest.mark.parametrize("alpha", [MIN_PRIOR, MAX_PRIOR])
@pytest.mark.parametrize("beta", [MIN_PRIOR, MAX_PRIOR])
def test_extreme_priors_never_pick_padding_or_a_forbidden_topic(config, alpha, beta):
    counts, restrictions = random_problem(3, 43, n_docs=50, n_words=50)
    for corpus in counts, csr_array(np.eye(50, dtype=np.int32)):  # a lone token has only priors
        chain = swept(Chain(corpus, restrictions, 0, config=config), 5, alpha, beta)
        for token, topic in zip(naive.tokens_of(corpus), chain.assignments(), strict=True):
            assert topic in naive.allowed_topics(restrictions, *token)


@numba.njit
def draw_both_ways(cumsums, u_lane, u_row):
    drawn, sums = np.empty(LANES, np.int32), np.zeros(LANES**2, np.float32)
    sums[:LANES] = cumsums[-LANES:]
    n_rows, last = len(cumsums) // LANES, splat(len(cumsums) - LANES)
    store(drawn, 0, draw_many(cumsums, sums, splat(0.0), last, n_rows, splat(u_lane), splat(u_row)))
    return draw_one(cumsums, n_rows, u_lane, u_row), drawn[0]


@pytest.mark.slow
@settings(max_examples=150)
@given(seeds, st.integers(1, 7), *[st.sampled_from([0, 2**-24, 0.5, 1 - 2**-24])] * 2)
def test_rounding_never_picks_a_weight_of_zero(seed, n_rows, u_lane, u_row):
    rng = np.random.default_rng(seed)
    weights = 10 ** rng.uniform(-12, 12, n_rows * LANES) * (rng.random(n_rows * LANES) < 0.2)
    weights[rng.integers(len(weights))] = 1
    cumsums = np.cumsum(weights.reshape(-1, LANES), axis=0, dtype=np.float32).ravel()
    for cell in draw_both_ways(cumsums, np.float32(u_lane), np.float32(u_row)):
        assert weights[int(cell)] > 0


def test_a_tokens_random_numbers_are_uniform_and_independent():
    keys = np.random.SeedSequence(0).generate_state(2, np.uint64)
    positions = range(20_000)
    first = [naive.uniform(keys[0], position) for position in positions]
    for key, shift in (keys[0], 1), (keys[0], LANES), (keys[0], 2**31), (keys[1], 0):
        second = [naive.uniform(key, position + shift) for position in positions]
        cells, *_ = np.histogram2d(first, second, 16, [(0, 1)] * 2)
        assert chisquare(cells.ravel()).pvalue > 1e-3


@both_samplers
@pytest.mark.parametrize("n_threads", [2, 7])
def test_short_calls_on_many_threads_change_nothing(config, n_threads, monkeypatch):
    counts, restrictions = random_problem(1, 40, n_docs=300, n_words=100)
    expected = swept(Chain(counts, restrictions, 0, config=config), 20).assignments()
    monkeypatch.setattr(chain_module, "_WORK_PER_CALL", 0)
    chain = swept(Chain(counts, restrictions, 0, config=config), 20, n_threads=n_threads)
    np.testing.assert_array_equal(chain.assignments(), expected)
    assert_counted(chain, counts)


@both_samplers
@pytest.mark.parametrize("large", [2**16 - 2, 2**16 - 1, 2**24 + 1])
def test_counts_stay_exact_past_uint16_and_float32(config, large):
    counts = csr_array(np.array([[large, 0], [1, 3]], np.int32))
    masks = np.array([1, 0], np.uint32), np.zeros(2, np.uint32)
    restrictions = Restrictions(np.array([[1, 1], [1, 0]], bool), *masks)
    chain = swept(Chain(counts, restrictions, 0, config=config), 5)
    assert chain.counts.word_topic().sum(axis=1).tolist() == [large + 1, 3]
    assert chain.counts.doc_topic().sum(axis=1).tolist() == [large, 4]
    assert chain.totals.sum() == large + 4


@cache
def gain_in_likelihood(config, n_threads):
    """Return the mean gain of six chains from one start."""
    counts, _ = generated_counts(1500, 60, 20, n_words=1000)
    restrictions = unrestricted(counts, 8)
    start = Chain(counts, restrictions, 0)
    topics = start.assignments()
    chains = (Chain(counts, restrictions, seed, config=config, start=topics) for seed in range(6))
    statistics = [
        SufficientStatistics.of(swept(chain, 80, n_threads=n_threads)) for chain in chains
    ]
    reached = np.mean([each.log_likelihood(0.1, 0.05) for each in statistics])
    return reached - SufficientStatistics.of(start).log_likelihood(0.1, 0.05)


@pytest.mark.slow
@both_samplers
def test_the_blocked_threaded_path_reaches_the_serial_likelihood(config):
    serial, blocked = gain_in_likelihood(SamplerConfig(), 1), gain_in_likelihood(config, 2)
    assert abs(blocked - serial) < 0.01 * serial


def test_only_small_corpora_are_sampled_one_token_at_a_time():
    assert SamplerConfig.for_corpus(30_000, 200, 50, 64) == SamplerConfig()
    assert SamplerConfig.for_corpus(30_000, 200, 500, 512) == SamplerConfig()
    assert SamplerConfig.for_corpus(2_300_000, 18_000, 50, 64).n_groups == 16


def test_only_masks_that_spare_vectors_take_the_narrow_loop():
    n_vectors = np.array([8, 7, 1])
    assert SamplerConfig(2, 16).is_narrow(n_vectors).tolist() == [False, False, True]
    assert SamplerConfig().is_narrow(n_vectors).tolist() == [False, True, True]
    assert SamplerConfig(2, 16).is_narrow(np.full(100, 8))[1:].all()


def test_sparse_counts_are_chosen_where_draws_or_dense_counts_would_be_wide():
    counts, _ = generated_counts(400, 100, 3)
    assert not Chain(counts, unrestricted(counts, 256), 0).schedule.config.is_sparse
    wide = unrestricted(counts, 257)
    assert Chain(counts, wide, 0).schedule.config.is_sparse
    allowed = np.vstack([wide.allowed, np.arange(257) < 5])
    labelled = Restrictions(allowed, wide.doc_masks + 1, wide.word_masks)
    assert not Chain(counts, labelled, 0).schedule.config.is_sparse
    assert SamplerConfig.for_corpus(10**8, 10**6, 1024, 16).is_sparse


@given(seeds, topic_counts, configs)
def test_log_likelihood_is_the_urns(seed, n_topics, config):
    counts, restrictions = random_problem(seed, n_topics)
    pseudo_counts = np.random.default_rng(seed).poisson(0.2, (counts.shape[1], n_topics))
    chain = swept(Chain(counts, restrictions, seed, coo_array(pseudo_counts), config), 2)
    is_used = chain.counts.doc_topic().toarray() > 0
    n_open = (restrictions.allowed[restrictions.doc_masks] | is_used).sum(axis=1)
    state = naive.tokens_of(counts), chain.assignments(), counts.shape, n_topics
    expected = naive.log_joint(*state, 0.3, 0.2, pseudo_counts, n_open)
    assert SufficientStatistics.of(chain).log_likelihood(0.3, 0.2) == pytest.approx(expected)


def test_learned_priors_maximise_the_likelihood():
    counts, _ = generated_counts(200, 40, 5)
    statistics = SufficientStatistics.of(swept(Chain(counts, unrestricted(counts, 5), 0), 30))
    alpha = beta = 1.0
    for _ in range(5):
        alpha, beta = statistics.optimize_alpha(alpha), statistics.optimize_beta(beta)
    best_alpha = minimize_scalar(lambda a: -statistics.log_likelihood(a, beta), bounds=(1e-3, 5)).x
    best_beta = minimize_scalar(lambda b: -statistics.log_likelihood(alpha, b), bounds=(1e-3, 5)).x
    assert (alpha, beta) == pytest.approx((best_alpha, best_beta), rel=0.01)


@given(seeds, topic_counts, st.sampled_from([12, 40]))
def test_inference_matches_the_naive_twin(seed, n_topics, n_words):
    counts, restrictions = random_problem(seed, n_topics, n_docs=4, n_words=n_words)
    word_topic = np.random.default_rng(seed).poisson(3, (counts.shape[1], n_topics))
    word_topic[:3] = 0
    topics = topics_of(word_topic, restrictions, 2.0, 0.2)
    expected = [naive_theta(topics, row) for row in counts.toarray()]
    np.testing.assert_allclose(infer(topics, counts, Threads()), expected, atol=1e-5)


@given(seeds, topic_counts)
def test_boosted_inference_matches_the_naive_twin(seed, n_topics):
    counts, restrictions = random_problem(seed, n_topics, n_docs=4)
    rng = np.random.default_rng(seed)
    topics = topics_of(rng.poisson(3, (counts.shape[1], n_topics)), restrictions, 2.0, 0.2)
    boosts = DocPseudoCounts(rng.integers(n_topics, size=4), 20 * rng.random(4))
    tables = np.eye(n_topics)[boosts.topics] * boosts.amounts[:, np.newaxis]
    expected = [naive_theta(topics, *each) for each in zip(counts.toarray(), tables, strict=True)]
    np.testing.assert_allclose(infer(topics, counts, Threads(), boosts), expected, atol=1e-5)


def random_pseudo_labels(seed, n_docs, n_topics):
    rng = np.random.default_rng(seed)
    roles = rng.integers(-1, 2, (3, n_topics)).astype(np.int8)
    roles[np.arange(3), rng.integers(n_topics, size=3)] = OWN
    labels, initial_labels = rng.integers(-1, 3, (2, n_docs)).astype(np.int32)
    return PseudoLabels(roles, np.array([1, 1, 8]), roles == OWN, labels, initial_labels)


def as_rows(table):
    rows = SparseRows.empty(table.sum(axis=1), table.shape[1], multiple=1)
    rows.assign(csr_array(table))
    return rows


@given(seeds, topic_counts)
def test_boosts_match_the_naive_twin(seed, n_topics):
    doc_topic = np.random.default_rng(seed).poisson(1.5, (9, n_topics)).astype(np.int32)
    pseudo_labels = random_pseudo_labels(seed, 9, n_topics)
    topics, amounts = pseudo_labels.boosts(as_rows(doc_topic), Threads(2))
    found = np.eye(n_topics, dtype=int)[topics] * amounts[:, np.newaxis]
    np.testing.assert_array_equal(found, naive.boosts(pseudo_labels, doc_topic))


@given(seeds, topic_counts, configs)
def test_boosts_enter_the_counts_for_one_sweep_only(seed, n_topics, config):
    counts, restrictions = random_problem(seed, n_topics)
    pseudo_labels = random_pseudo_labels(seed, counts.shape[0], n_topics)
    chain = swept(
        Chain(counts, replace(restrictions, pseudo_labels=pseudo_labels), seed, config=config), 3
    )
    tokens, assigned = naive.tokens_of(counts), chain.assignments()
    for token, topic in zip(tokens, assigned, strict=True):
        assert topic in naive.allowed_topics(restrictions, *token)
    doc_topic, _ = naive.count_matrices(tokens, assigned, counts.shape, n_topics)
    np.testing.assert_array_equal(chain.counts.doc_topic().toarray(), doc_topic)

    topics, amounts = pseudo_labels.boosts(chain.counts.doc_rows, Threads())
    chain.counts.add_to_docs(topics, amounts)
    boosted = doc_topic + naive.boosts(pseudo_labels, doc_topic)
    np.testing.assert_array_equal(chain.counts.doc_topic().toarray(), boosted)


@both_samplers
def test_boosts_hold_documents_to_pseudo_labels_that_they_would_leave(config):
    counts, _ = generated_counts(400, 50, 2, beta=5)
    labels, roles = np.arange(400, dtype=np.int32) % 2, np.array([[1, -1], [-1, 1]], np.int8)
    pseudo_labels = PseudoLabels(roles, np.array([1, 1]), roles == OWN, labels, labels)

    def share_of_own(pseudo_labels):
        chain = Chain(
            counts, replace(unrestricted(counts, 2), pseudo_labels=pseudo_labels), 0, config=config
        )
        return swept(chain, 100).counts.doc_topic().toarray()[np.arange(400), labels].mean() / 50

    assert share_of_own(pseudo_labels) > 0.1 + share_of_own(
        pseudo_labels._replace(labels=np.full(400, -1))
    )


@pytest.mark.parametrize("is_resampled", [False, True])
def test_cross_fitting_takes_out_each_fold(is_resampled):
    counts, restrictions = random_problem(0, 9, n_docs=40)
    allowed = np.vstack([np.ones(9, bool), np.eye(9, dtype=bool)])
    doc_masks = np.arange(40, dtype=np.uint32) % 9 + 1
    restrictions = Restrictions(allowed, doc_masks, restrictions.word_masks)
    chain = swept(Chain(counts, restrictions, 0), 1)
    if is_resampled:  # every token is fixed, so sweeping on must change nothing
        chain.schedule.n_sampled = chain.n_tokens
    tokens, assigned = np.array(naive.tokens_of(counts)), chain.assignments()
    topics = chain.topics(2.0, 0.2)
    fitting = CrossFitting(chain, counts)
    folds = [fitting.held_out(fold)[0] for fold in range(fitting.n_folds)]
    assert len(folds) == (8 if is_resampled else 32)
    assert sorted(np.concatenate(folds)) == list(range(40))
    for fold, rows in enumerate(folds):
        without = fitting.topics_without(fold, topics, None, Threads())
        theta = infer(without, counts[rows], Threads())
        others = ~np.isin(tokens[:, 0], rows)
        _, rest = naive.count_matrices(tokens[others], assigned[others], counts.shape, 9)
        rest = topics_of(rest, restrictions, 2.0, 0.2)
        expected = [naive_theta(rest, row) for row in counts[rows].toarray()]
        np.testing.assert_allclose(theta, expected, atol=1e-5)


@both_samplers
def test_a_chain_can_start_where_another_stopped(config):
    counts, _ = generated_counts(600, 500, 3)
    first = swept(Chain(counts, unrestricted(counts, 3), 0), 1)
    second = Chain(counts, first.restrictions, 1, config=config, start=first.assignments())
    np.testing.assert_array_equal(second.assignments(), first.assignments())
    assert (second.counts.word_topic() != first.counts.word_topic()).nnz == 0


@given(st.lists(st.integers(0, 200), min_size=1, max_size=8))
def test_a_random_half_matches_one_coin_a_token(row):
    row = np.array(row, np.int32)
    counts = csr_array([row, row])
    heads = random_half(CsrRows.of(counts))
    assert heads.tolist() == 2 * naive.random_half(row)[row > 0].tolist()


def test_completion_scores_each_half_by_the_other():
    counts, restrictions = random_problem(0, 9)
    topics = swept(Chain(counts, restrictions, 0), 5).topics(2.0, 0.2)
    phi = topics.word_topic / topics.totals
    total = 0
    for row in counts.toarray():
        heads = naive.random_half(row)
        for seen in heads, row - heads:
            total += (row - seen) @ np.log(phi @ naive_theta(topics, seen))
    score = log_likelihood_per_token(topics, counts, Threads())
    assert score == pytest.approx(total / counts.sum(), abs=1e-4)
