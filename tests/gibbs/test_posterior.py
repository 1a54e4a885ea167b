"""The sampler against the exactly enumerated posterior of a tiny corpus."""

import inspect

import naive
import numba
import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array

from sslda import SemiSupervisedLDA
from sslda._gibbs import chain as chain_module
from sslda._gibbs import dense, sparse
from sslda._gibbs.chain import Chain
from sslda._gibbs.restrictions import Restrictions
from sslda._gibbs.schedule import SamplerConfig
from sslda._gibbs.simd import LANES, load
from sslda._jit import inlined_no_refcount
from sslda._parallel import Threads

ALPHA, BETA = 0.5, 0.3
COUNTS = csr_array(np.array([[1, 0, 1, 0], [0, 1, 1, 1], [1, 0, 0, 1]], np.int32))
# Topics 0 to 2 are named and 3 is free. Word 0 seeds topics 0 and 1, and word 1 seeds topic 0.
# Document 0 is labelled 2, document 1 is labelled 1 and 2, and document 2 is unlabelled.
ALLOWED = np.array([[1, 1, 1, 1], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1], [0, 1, 1, 1]], bool)
CHOICES = [[0, 1], [2, 3], [0], [1, 2, 3], [1, 2, 3], [0, 1], [0, 1, 2, 3]]
DOC_RULES, WORD_RULES = [3, 4, 0], [1, 2, 0, 0]
# Sampling noise alone leaves about 0.025 over these 288 states.
SWEEPS, TOLERANCE = 60_000, 0.04
both_samplers = pytest.mark.parametrize("sampler", [dense, sparse], ids=["dense", "sparse"])


def distance(
    sampler, doc_masks=DOC_RULES, word_masks=WORD_RULES, pseudo_counts=None, columns=range(4)
):
    """Return the total variation from the posterior, with the four topics in given columns."""
    columns = list(columns)
    allowed = np.zeros((len(ALLOWED) + 1, max(columns) + 1), bool)
    allowed[0] = True
    allowed[1:, columns] = ALLOWED
    restrictions = Restrictions(
        allowed,
        doc_masks=np.array(doc_masks, np.uint32) + 1,
        word_masks=np.array([mask and mask + 1 for mask in word_masks], np.uint32),
        n_named=allowed.shape[1],
    )
    prior = None if pseudo_counts is None else coo_array(pseudo_counts)
    chain = Chain(
        COUNTS,
        restrictions,
        seed=0,
        pseudo_counts=prior,
        config=SamplerConfig(is_sparse=sampler is sparse),
    )
    ((_, positions),) = chain.schedule.batches()
    topic_in = {column: topic for topic, column in enumerate(columns)}
    samples = []
    for _ in range(SWEEPS):
        chain.sweep(ALPHA, BETA, Threads())
        samples.append(tuple(map(topic_in.get, chain._tokens.topics[positions].tolist())))
    extra = 0 if pseudo_counts is None else pseudo_counts
    return naive.total_variation(naive.posterior(COUNTS, CHOICES, 4, ALPHA, BETA, extra), samples)


@both_samplers
@pytest.mark.parametrize(
    "columns",
    [range(4), pytest.param([3, 19, 32, 67], marks=pytest.mark.slow)],
    ids=["one vector", "five vectors"],
)
def test_chain_matches_the_posterior(sampler, columns):
    assert distance(sampler, columns=columns) < TOLERANCE


@pytest.mark.slow
@both_samplers
def test_pseudo_counts_are_part_of_the_prior(sampler):
    pseudo_counts = np.zeros((4, 4), int)
    pseudo_counts[2, 3], pseudo_counts[3, 1] = 2, 1
    assert distance(sampler, pseudo_counts=pseudo_counts) < TOLERANCE


@pytest.mark.slow
def test_estimator_turns_seeds_and_labels_into_that_posterior():
    lda = SemiSupervisedLDA(
        4,
        seed_words={"a": [0, 1], "b": [0]},
        doc_topic_prior=ALPHA,
        topic_word_prior=BETA,
        max_iter=8,
        infer_labels=False,
    )
    fits = [
        lda.set_params(random_state=seed).fit(COUNTS, ["c", ["b", "c"], ""]).components_ - BETA
        for seed in range(600)
    ]
    tokens = naive.tokens_of(COUNTS)
    expected = sum(
        proba * naive.count_matrices(tokens, topics, COUNTS.shape, 4)[1].T
        for topics, proba in naive.posterior(COUNTS, CHOICES, 4, ALPHA, BETA).items()
    )
    np.testing.assert_allclose(np.mean(fits, axis=0), expected, atol=0.1)
    np.testing.assert_allclose(np.max(fits, axis=0)[expected == 0], 0, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [{"doc_masks": [3, 0, 0]}, {"word_masks": [0, 2, 0, 0]}])
def test_a_lost_restriction_is_caught(fault):
    assert distance(dense, **fault) > TOLERANCE


# Each of these leaves the token that is being drawn in one of the counts.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("sampler", "right", "wrong"),
    [
        (dense, "load(totals, at)", "{} + one_in(topics[first])"),
        (dense, "load(word_topic, word * width + k)", "{} + one_in(topics[token])"),
        (dense, "load(doc_topic, doc * width + k)", "{} + one_in(topics[token])"),
        (sparse, "load(totals, k)", "{} + one_in(old)"),
        (
            sparse,
            "decrement(word_rows.counts, word_rows.topics, cell, old)",
            "load(word_rows.counts, cell); {}",
        ),
        (
            sparse,
            "_update_doc(scratch, totals, old, -1, alpha)",
            "{}; coefficients[old] += inv_totals[old]",
        ),
    ],
    ids=[
        f"{kind} {counts}"
        for kind in ("dense", "sparse")
        for counts in ("totals", "words", "documents")
    ],
)
def test_a_broken_count_update_is_caught(sampler, right, wrong, monkeypatch):
    source = inspect.getsource(sampler).replace("@Kernel", "@numba.njit")
    assert source.count(right) == 1
    one_hot = np.eye(LANES, dtype=np.float32)
    namespace = {
        "numba": numba,
        "one_in": inlined_no_refcount(lambda topic: load(one_hot, topic % LANES * LANES)),
    }
    exec(source.replace(right, wrong.format(right)), namespace)
    # Numba tells named tuples apart by their names, so copies would make every call slow.
    namespace |= {name: kind for name, kind in vars(sampler).items() if hasattr(kind, "_fields")}
    name = "SparseCounts" if sampler is sparse else "DenseCounts"
    monkeypatch.setattr(chain_module, name, namespace[name])
    assert distance(sampler) > TOLERANCE
