"""The sampler against the exactly enumerated posterior of a tiny corpus."""

import inspect

import naive
import numba
import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array

from sslda import SemiSupervisedLDA
from sslda._gibbs import chain as chain_module
from sslda._gibbs import sampling
from sslda._gibbs.chain import Chain
from sslda._gibbs.restrictions import Restrictions
from sslda._threads import Threads

ALPHA, BETA = 0.5, 0.3
COUNTS = csr_array(np.array([[1, 0, 1, 0], [0, 1, 1, 1], [1, 0, 0, 1]], np.int32))
# Topics 0 to 2 are named and 3 is free. Word 0 seeds topics 0 and 1, and word 1 seeds topic 0.
# Document 0 is labelled 2, document 1 is labelled 1 and 2, and document 2 is unlabelled.
ALLOWED = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 1, 1, 1]], bool)
CHOICES = [[0, 1], [2, 3], [0], [1, 2, 3], [1, 2, 3], [0, 1], [0, 1, 2, 3]]
DOC_RULES, WORD_RULES = [3, 4, 0], [1, 2, 0, 0]
# Sampling noise alone leaves about 0.025 over these 288 states.
SWEEPS, TOLERANCE = 60_000, 0.04


def distance(doc_rules=DOC_RULES, word_rules=WORD_RULES, pseudo_counts=None, columns=range(4)):
    """Return the total variation from the posterior, with the four topics in given columns."""
    columns = list(columns)
    allowed = np.zeros((len(ALLOWED) + 1, max(columns) + 1), bool)
    allowed[0] = True
    allowed[1:, columns] = ALLOWED
    restrictions = Restrictions(
        allowed,
        doc_rules=np.array(doc_rules, np.uint32) + 1,
        word_rules=np.array([rule and rule + 1 for rule in word_rules], np.uint32),
        n_named=allowed.shape[1],
    )
    prior = None if pseudo_counts is None else coo_array(pseudo_counts)
    chain = Chain(COUNTS, restrictions, seed=0, pseudo_counts=prior)
    ((_, places),) = chain.schedule.walk()
    topic_in = {column: topic for topic, column in enumerate(columns)}
    samples = []
    for _ in range(SWEEPS):
        chain.sweep(ALPHA, BETA, Threads())
        samples.append(tuple(map(topic_in.get, chain._state.topics[places].tolist())))
    extra = 0 if pseudo_counts is None else pseudo_counts
    return naive.total_variation(naive.posterior(COUNTS, CHOICES, 4, ALPHA, BETA, extra), samples)


@pytest.mark.parametrize("columns", [range(4), [3, 11, 16, 35]], ids=["one vector", "five vectors"])
def test_chain_matches_the_posterior(columns):
    assert distance(columns=columns) < TOLERANCE


def test_pseudo_counts_are_part_of_the_prior():
    pseudo_counts = np.zeros((4, 4), int)
    pseudo_counts[2, 3], pseudo_counts[3, 1] = 2, 1
    assert distance(pseudo_counts=pseudo_counts) < TOLERANCE


def test_estimator_turns_seeds_and_labels_into_that_posterior():
    lda = SemiSupervisedLDA(
        4,
        seed_words={"a": [0, 1], "b": [0]},
        doc_topic_prior=ALPHA,
        topic_word_prior=BETA,
        max_iter=8,
    )
    fits = [
        lda.set_params(random_state=seed).fit(COUNTS, ["c", ["b", "c"], ""]).components_ - BETA
        for seed in range(600)
    ]
    tokens = naive.tokens_of(COUNTS)
    expected = sum(
        chance * naive.tables(tokens, topics, COUNTS.shape, 4)[1].T
        for topics, chance in naive.posterior(COUNTS, CHOICES, 4, ALPHA, BETA).items()
    )
    np.testing.assert_allclose(np.mean(fits, axis=0), expected, atol=0.1)
    np.testing.assert_allclose(np.max(fits, axis=0)[expected == 0], 0, atol=1e-12)


@pytest.mark.parametrize("fault", [{"doc_rules": [3, 0, 0]}, {"word_rules": [0, 2, 0, 0]}])
def test_a_lost_restriction_is_caught(fault):
    assert distance(**fault) > TOLERANCE


@pytest.mark.parametrize(
    "edits",
    [
        # The totals still count the token that is being drawn.
        {"totals[old] -= 1": "pass", "totals[new] += 1": "totals[new] += 1; totals[was] -= 1"},
        # So does its word's row.
        {
            "word_topic[words[token], old] -= 1": "pass",
            "totals[new] += 1": "totals[new] += 1; word_topic[words[token], was] -= 1",
        },
        # So does its document's row.
        {
            "doc_topic[doc, old] = count": "pass",
            "totals[new] += 1": "totals[new] += 1; doc_topic[doc, was] -= 1",
        },
    ],
    ids=["totals", "words", "documents"],
)
def test_a_broken_count_update_is_caught(edits, monkeypatch):
    source = inspect.getsource(sampling.sample_tokens._function).removeprefix("@Kernel")
    edits = {**edits, "topics[token] = new": "was = topics[token]; topics[token] = new"}
    for right, wrong in edits.items():
        assert source.count(right) == 1
        source = source.replace(right, wrong)
    namespace = dict(vars(sampling))
    exec(source, namespace)
    monkeypatch.setattr(chain_module, "sample_tokens", numba.njit(namespace["sample_tokens"]))
    assert distance() > TOLERANCE
