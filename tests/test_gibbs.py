"""Each kernel of the sampler against its naive twin, and the blocked path against the serial."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import generated_counts
from scipy.optimize import minimize_scalar
from scipy.sparse import coo_array, csr_array

from sslda._gibbs import chain as chain_module
from sslda._gibbs.chain import Chain
from sslda._gibbs.completion import log_likelihood_per_token, toss_tokens
from sslda._gibbs.cross_fitting import CrossFitting
from sslda._gibbs.evidence import Evidence
from sslda._gibbs.inference import Topics, infer
from sslda._gibbs.restrictions import Restrictions
from sslda._gibbs.sampling import UNASSIGNED
from sslda._gibbs.schedule import Plan
from sslda._threads import Threads

seeds = st.integers(0, 2**31)
topic_counts = st.sampled_from([1, 2, 7, 8, 9, 16, 23, 50])
plans = st.sampled_from([Plan(), Plan(1, 8, 4), Plan(2, 3, 1), Plan(4, 8, 64)])


def random_problem(seed, n_topics, n_docs=9, n_words=12):
    rng = np.random.default_rng(seed)
    dense = rng.poisson(rng.random((n_docs, 1)) * 2, (n_docs, n_words))
    dense[0], dense[1, 0] = 0, 1
    allowed = rng.random((5, n_topics)) < rng.random((5, 1))
    allowed[0] = True
    allowed[np.arange(5), rng.integers(n_topics, size=5)] = True
    doc_rules = rng.choice([0, 3, 4], n_docs).astype(np.uint32)
    word_rules = rng.choice([0, 0, 0, 1, 2], n_words).astype(np.uint32)
    restrictions = Restrictions(allowed, doc_rules, word_rules, n_named=n_topics // 2)
    return csr_array(dense.astype(np.int32)), restrictions


def unrestricted(counts, n_topics):
    n_docs, n_words = counts.shape
    rules = np.zeros(n_docs, np.uint32), np.zeros(n_words, np.uint32)
    return Restrictions(np.ones((1, n_topics), bool), *rules)


def swept(chain, sweeps, alpha=0.1, beta=0.05, n_threads=1):
    with Threads(n_threads) as threads:
        for _ in range(sweeps):
            chain.sweep(alpha, beta, threads)
    return chain


def topics_of(word_topic, restrictions, alpha, beta):
    smoothed = word_topic + beta
    rules = restrictions.allowed, restrictions.word_rules
    return Topics(smoothed, smoothed.sum(axis=0), word_topic.sum(axis=1), alpha, beta, *rules)


def naive_theta(topics, row):
    phi = (topics.word_topic / topics.totals * topics.allowed[topics.word_rules]).T
    is_known = (topics.word_totals > 0) | (topics.word_rules > 0)
    return naive.infer(phi, row * is_known, topics.alpha, passes=30)


@given(seeds, topic_counts, plans)
def test_schedule_holds_each_token_once_and_keeps_blocks_apart(seed, n_topics, plan):
    counts, restrictions = random_problem(seed, n_topics)
    chain = Chain(counts, restrictions, seed, plan=plan)
    state, tokens = chain._state, naive.tokens_of(counts)
    places = np.concatenate([places for _, places in chain.schedule.walk()])
    assert sorted(places) == list(range(len(tokens)))
    assert list(zip(state.docs[places], state.words[places], strict=True)) == tokens

    sampled = set()
    for blocks in chain.schedule.diagonals():
        for column in state.docs, state.words:
            members = [set(column[block]) for block in blocks]
            assert sum(map(len, members)) == len(set().union(*members))
        sampled.update(*blocks)
    for place, token in zip(places, tokens, strict=True):
        choices = naive.allowed_topics(restrictions, *token)
        assert (place in sampled) == (len(choices) > 1)
        assert state.topics[place] in (choices if len(choices) == 1 else [*choices, UNASSIGNED])


@given(seeds, topic_counts, plans)
def test_sweeps_match_the_naive_sampler_draw_for_draw(seed, n_topics, plan):
    counts, restrictions = random_problem(seed, n_topics)
    chain = Chain(counts, restrictions, seed, plan=plan)
    tokens = list(zip(chain._state.docs.tolist(), chain._state.words.tolist(), strict=True))
    topics = [None if topic == UNASSIGNED else topic for topic in chain._state.topics.tolist()]
    doc_topic, word_topic = chain.doc_topic.copy(), chain.word_topic.copy()
    for _ in range(2):
        chain.sweep(0.3, 0.2, Threads())
        for blocks in chain.schedule.diagonals():
            totals = word_topic.sum(axis=0)
            for block in blocks:
                tables = doc_topic, word_topic, totals.copy()
                naive.sample_block(tokens, topics, block, *tables, chain, 0.3, 0.2, chain._key())
        assert chain._state.topics.tolist() == topics

    doc_topic, word_topic = naive.tables(tokens, topics, counts.shape, n_topics)
    np.testing.assert_array_equal(chain.doc_topic, doc_topic)
    np.testing.assert_array_equal(chain.word_topic, word_topic)
    np.testing.assert_array_equal(chain.totals, word_topic.sum(axis=0))


def test_the_variant_for_a_known_width_draws_the_same():
    counts, restrictions = random_problem(0, 15, n_docs=200)
    general, special = (
        swept(Chain(counts, restrictions, 0, plan=Plan(2, 8, 4, specialize)), 5).assignments()
        for specialize in (False, True)
    )
    np.testing.assert_array_equal(general, special)


def test_rounding_never_picks_padding_or_a_forbidden_topic():
    # A lone token with no prior weighs zero in every topic, the worst that rounding can do.
    _, restrictions = random_problem(3, 11, n_docs=50, n_words=50)
    counts = csr_array(np.eye(50, dtype=np.int32))
    chain = swept(Chain(counts, restrictions, 0), 2, alpha=0)
    for token, topic in zip(naive.tokens_of(counts), chain.assignments(), strict=True):
        assert topic in naive.allowed_topics(restrictions, *token)


def test_blocks_cut_into_short_calls_keep_their_counts(monkeypatch):
    monkeypatch.setattr(chain_module, "_WORK_PER_CALL", 1000)
    counts, restrictions = random_problem(1, 9, n_docs=60)
    chain = swept(Chain(counts, restrictions, 0, plan=Plan(2, 4, 2)), 2, n_threads=2)
    _, word_topic = naive.tables(naive.tokens_of(counts), chain.assignments(), counts.shape, 9)
    np.testing.assert_array_equal(chain.word_topic, word_topic)
    np.testing.assert_array_equal(chain.totals, word_topic.sum(axis=0))


def test_counts_stay_exact_past_float32():
    counts = csr_array(np.array([[2**24 + 1, 0], [1, 3]], np.int32))
    rules = np.array([1, 0], np.uint32), np.zeros(2, np.uint32)
    chain = swept(Chain(counts, Restrictions(np.array([[1, 1], [1, 0]], bool), *rules), 0), 5)
    assert chain.word_topic.sum(axis=1).tolist() == [2**24 + 2, 3]
    assert chain.totals.sum() == 2**24 + 5


def test_the_blocked_threaded_path_reaches_the_serial_likelihood():
    counts, _ = generated_counts(1500, 60, 20, n_words=1000)

    def likelihoods(plan, n_threads):
        chains = (Chain(counts, unrestricted(counts, 8), seed, plan=plan) for seed in range(6))
        evidence = [Evidence(swept(chain, 80, n_threads=n_threads)) for chain in chains]
        return np.array([each.log_likelihood(0.1, 0.05) for each in evidence]) / counts.sum()

    serial, blocked = likelihoods(Plan(), 1), likelihoods(Plan(4, 8, 64), 2)
    start = Evidence(Chain(counts, unrestricted(counts, 8), 0)).log_likelihood(0.1, 0.05)
    assert abs(blocked.mean() - serial.mean()) < 0.01 * (serial.mean() - start / counts.sum())


def test_only_small_corpora_are_sampled_one_token_at_a_time():
    assert Plan.for_size(30_000) == Plan()
    assert Plan.for_size(2_300_000).n_groups == 8


@given(seeds, topic_counts)
def test_log_likelihood_is_the_urns(seed, n_topics):
    counts, restrictions = random_problem(seed, n_topics)
    pseudo_counts = np.random.default_rng(seed).poisson(0.2, (counts.shape[1], n_topics))
    chain = swept(Chain(counts, restrictions, seed, coo_array(pseudo_counts)), 2)
    n_open = (restrictions.allowed[restrictions.doc_rules] | (chain.doc_topic > 0)).sum(axis=1)
    state = naive.tokens_of(counts), chain.assignments(), counts.shape, n_topics
    expected = naive.log_joint(*state, 0.3, 0.2, pseudo_counts, n_open)
    assert Evidence(chain).log_likelihood(0.3, 0.2) == pytest.approx(expected)


def test_learned_priors_maximise_the_likelihood():
    counts, _ = generated_counts(200, 40, 5)
    evidence = Evidence(swept(Chain(counts, unrestricted(counts, 5), 0), 30))
    alpha = beta = 1.0
    for _ in range(5):
        alpha, beta = evidence.better_alpha(alpha), evidence.better_beta(beta)
    best_alpha = minimize_scalar(lambda a: -evidence.log_likelihood(a, beta), bounds=(1e-3, 5)).x
    best_beta = minimize_scalar(lambda b: -evidence.log_likelihood(alpha, b), bounds=(1e-3, 5)).x
    assert (alpha, beta) == pytest.approx((best_alpha, best_beta), rel=0.01)


@given(seeds, topic_counts)
def test_inference_matches_the_naive_twin(seed, n_topics):
    counts, restrictions = random_problem(seed, n_topics, n_docs=4)
    word_topic = np.random.default_rng(seed).poisson(3, (counts.shape[1], n_topics))
    word_topic[:3] = 0
    topics = topics_of(word_topic, restrictions, 2.0, 0.2)
    expected = [naive_theta(topics, row) for row in counts.toarray()]
    np.testing.assert_allclose(infer(topics, counts, Threads()), expected, atol=2e-3)


@pytest.mark.parametrize("is_resampled", [False, True])
def test_cross_fitting_takes_out_each_fold(is_resampled):
    counts, restrictions = random_problem(0, 9, n_docs=40)
    allowed = np.vstack([np.ones(9, bool), np.eye(9, dtype=bool)])
    doc_rules = np.arange(40, dtype=np.uint32) % 9 + 1
    restrictions = Restrictions(allowed, doc_rules, restrictions.word_rules)
    chain = swept(Chain(counts, restrictions, 0), 1)
    if is_resampled:  # every token is fixed, so sweeping on must change nothing
        chain.schedule.n_sampled = chain.n_tokens
    tokens, assigned = np.array(naive.tokens_of(counts)), chain.assignments()
    topics = topics_of(chain.word_topic, restrictions, 2.0, 0.2)
    folds = list(CrossFitting(chain, counts).infer(topics, Threads()))
    assert len(folds) == (8 if is_resampled else 32)
    assert sorted(np.concatenate([rows for rows, _ in folds])) == list(range(40))
    for rows, theta in folds:
        others = ~np.isin(tokens[:, 0], rows)
        _, rest = naive.tables(tokens[others], assigned[others], counts.shape, 9)
        rest = topics_of(rest, restrictions, 2.0, 0.2)
        expected = [naive_theta(rest, row) for row in counts[rows].toarray()]
        np.testing.assert_allclose(theta, expected, atol=2e-3)


def test_a_chain_can_start_where_another_stopped():
    counts, _ = generated_counts(600, 500, 3)
    first = swept(Chain(counts, unrestricted(counts, 3), 0), 1)
    second = Chain(counts, first.restrictions, 1, plan=Plan(), start=first.assignments())
    np.testing.assert_array_equal(second.assignments(), first.assignments())
    np.testing.assert_array_equal(second.word_topic, first.word_topic)


@given(st.lists(st.integers(0, 200), min_size=1, max_size=8))
def test_tossing_matches_one_coin_a_token(row):
    row = np.array(row, np.int32)
    counts = csr_array([row, row])
    heads = toss_tokens(counts.indptr, counts.indices, counts.data)
    assert heads.tolist() == 2 * naive.toss_tokens(row)[row > 0].tolist()


def test_completion_scores_each_half_by_the_other():
    counts, restrictions = random_problem(0, 9)
    topics = topics_of(swept(Chain(counts, restrictions, 0), 5).word_topic, restrictions, 2.0, 0.2)
    phi = topics.word_topic / topics.totals
    total = 0
    for row in counts.toarray():
        heads = naive.toss_tokens(row)
        for seen in heads, row - heads:
            total += (row - seen) @ np.log(phi @ naive_theta(topics, seen))
    score = log_likelihood_per_token(topics, counts, Threads())
    assert score == pytest.approx(total / counts.sum(), abs=1e-4)
