"""`infer_labels`: topics keep their names, and all else keeps its meaning."""

import numpy as np
import pytest
from clusters import in_blocks
from samples import (
    LEAVES,
    assert_counts_add_up,
    assert_same_fit,
    generated_counts,
    generated_pages,
    own_word,
    seeds_of,
    topic_counts,
)
from scipy.sparse import block_diag, csr_array, vstack
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.dask import DaskSemiSupervisedLDA

N_CLASSES, N_OWN, N_STYLES, N_COMMON = 4, 30, 6, 10
FIRST_COMMON = (N_CLASSES + N_STYLES) * N_OWN
NAMES = np.array(["a/x", "a/y", "b/x", "b/y"], dtype=object)
SEEDS = {name: [code * N_OWN] for code, name in enumerate(NAMES)}


def corpus(n_docs, seed, styles=12):
    """Each document has words of its class, more of a style that cuts across, and common ones."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.arange(n_docs) % N_CLASSES)
    rates = np.full((n_docs, FIRST_COMMON + N_COMMON), 0.005)
    for row, code in zip(rates, codes, strict=True):
        style = N_CLASSES + rng.integers(N_STYLES)
        row[code * N_OWN : (code + 1) * N_OWN] = 10 / N_OWN
        row[style * N_OWN : (style + 1) * N_OWN] += styles / N_OWN
    rates[:, FIRST_COMMON:] = 1
    return csr_array(rng.poisson(rates)), NAMES[codes]


X, TRUTH = corpus(800, 0)
NEW, NEW_TRUTH = corpus(400, 1)


def few(n_each, truth=TRUTH):
    y = np.full_like(truth, "")
    for name in NAMES:
        y[np.flatnonzero(truth == name)[:n_each]] = name
    return y


def lda(n_components=None, **params):
    return SemiSupervisedLDA(n_components, **{"max_iter": 60, "random_state": 0, **params})


def accuracy(model):
    is_leaf = np.isin(model.topic_labels_, NAMES)
    best = model.transform(NEW)[:, is_leaf].argmax(axis=1)
    return np.mean(model.topic_labels_[is_leaf][best] == NEW_TRUTH)


def own_share_of_top_words(model):
    words = model.top_words(10)
    return np.mean([np.array(words[name]) // N_OWN == code for code, name in enumerate(NAMES)])


@pytest.mark.parametrize("seed", range(3))
def test_topics_keep_their_names_where_they_would_not(seed):
    assert accuracy(lda(seed_words=SEEDS, random_state=seed).fit(X)) > 0.95
    unguided = lda(seed_words=SEEDS, infer_labels=False, init="random", random_state=seed)
    with pytest.warns(UserWarning, match="left their seeds.*Set infer_labels=True") as caught:
        unguided.fit(corpus(800, 0, styles=40)[0])
    assert len(caught) == 1


def with_attachments(n_rows=3, n_words=8, count=500):
    """Add a few very long documents, whose words no other has."""
    return csr_array(block_diag([X, np.full((n_rows, n_words), count)]))


@pytest.mark.parametrize("given", ["seeds", "labels"])
def test_very_long_documents_of_no_class_go_to_a_free_topic(given):
    y = np.append(few(4), [""] * 3) if given == "labels" else None
    model = lda(5, seed_words=SEEDS if y is None else None).fit(with_attachments(), y)
    assert max(max(model.top_words(10)[name]) for name in NAMES) < X.shape[1]


def test_very_long_documents_of_a_class_stay_in_its_topic():
    long = np.flatnonzero(TRUTH == "b/y")[-60:].reshape(3, 20)
    counts = vstack([X, csr_array([X[rows].sum(axis=0) for rows in long])], format="csr")
    model = lda(5).fit(counts, np.append(few(4), [""] * 3))
    assert model.doc_topic_[-3:, 3].min() > 0.25  # under a third of the words are the class's own


def test_a_topic_that_long_documents_have_taken_over_is_reported():
    with pytest.warns(UserWarning, match="left their seeds") as caught:
        model = lda(seed_words=SEEDS).fit(with_attachments(n_words=16))
    taken = [name for name in NAMES if min(model.top_words(4)[name]) >= X.shape[1]]
    assert [name for name in NAMES if repr(name) in str(caught[0].message)] == taken


@pytest.mark.parametrize(
    "params",
    [
        {"n_components": 16},
        {"n_components": 300, "max_iter": 20},
        {"seed_mode": "soft"},
        {"topics_per_label": 2},
    ],
    ids=["free topics", "lists", "soft", "two a label"],
)
def test_it_works_with(params):
    model = lda(**{"seed_words": SEEDS, **params}).fit(X)
    assert accuracy(model) > 0.95
    threaded = clone(model).set_params(n_jobs=2).fit(X)
    assert_same_fit(threaded, model)
    np.testing.assert_array_equal(threaded.transform(NEW[:5]), model.transform(NEW)[:5])


@pytest.mark.parametrize("seed", range(3))
def test_a_tree_of_seeds_gives_each_node_its_own_words(seed):
    pages, _ = generated_pages(150, length=40)
    nodes = ["Computers", "Games", *LEAVES]
    words = lda(7, seed_words=seeds_of(nodes), random_state=seed).fit(pages).top_words(10)
    for node in nodes:
        assert set(words[node]) <= {own_word(node, number) for number in range(15)}


@pytest.mark.filterwarnings("ignore:Some topics have left")  # "a" has no words of its own
@pytest.mark.parametrize("seeds", [{"a/x": [0]}, {"a": [0, N_OWN]}], ids=["leaf", "inner node"])
def test_seeds_for_some_classes_do_not_outweigh_the_labels_of_the_others(seeds):
    y = few(4)
    assert accuracy(lda(seed_words=seeds).fit(X, y)) > accuracy(lda().fit(X, y)) - 0.03


def test_nothing_changes_without_seeds_and_labels():
    guided, unguided = (lda(5, infer_labels=on).fit(X) for on in (True, False))
    assert_same_fit(guided, unguided)
    np.testing.assert_array_equal(guided.transform(NEW), unguided.transform(NEW))


@pytest.mark.parametrize("shares", [True, False])
def test_stated_restrictions_hold_against_the_inferred_labels(shares):
    y = few(30)
    wrong = np.flatnonzero(y == "a/x")[:3]
    y[wrong] = "b/y"
    model = lda(6, seed_words=SEEDS, share_free_topics=shares).fit(X, y)
    assert_counts_add_up(model, X)
    seed_columns = np.ravel(list(SEEDS.values()))
    seeds = topic_counts(model)[:, seed_columns]
    np.testing.assert_allclose(seeds, np.eye(6, 4) * X[:, seed_columns].sum(axis=0), atol=1e-9)

    tokens = model._doc_topic_counts.toarray()[y != ""]
    tokens[:, :4] -= X[y != ""][:, seed_columns].toarray()
    is_allowed = np.hstack([y[y != "", np.newaxis] == NAMES, np.full((len(tokens), 2), shares)])
    assert not tokens[~is_allowed].any()

    only_seeds = np.zeros((1, X.shape[1]), int)
    only_seeds[0, seed_columns[:2]] = 5, 4
    expected = np.array([5, 4, 0, 0, 0, 0]) + model.doc_topic_prior_
    np.testing.assert_allclose(model.transform(only_seeds)[0], expected / expected.sum(), atol=1e-6)


@pytest.mark.parametrize(("alpha", "n_components"), [(0.1, 5), (1.0, 5), (0.3, 7)])
def test_documents_remain_mixtures(alpha, n_components):
    counts, theta = generated_counts(1500, 100, 5, n_words=600, alpha=alpha)
    rates = np.linalg.lstsq(theta, counts.toarray(), rcond=None)[0].clip(0) + 1e-9
    telling = np.argsort(-rates * (rates / rates.sum(axis=0)) ** 4)[:, :3]

    def errors(is_guided):
        seeds = dict(enumerate(telling.tolist()))
        model = lda(n_components, seed_words=seeds, infer_labels=is_guided, max_iter=200)
        found = model.fit_transform(counts), model.doc_topic_
        return np.array([np.abs(each[:, :5] - theta).mean() for each in found])

    assert np.all(errors(True) < 1.15 * errors(False))


@pytest.mark.parametrize("y", [few(10), TRUTH], ids=["few", "all"])
def test_common_words_gather_in_a_free_topic(y):
    counts, _ = corpus(800, 0, styles=0)
    model = lda(5).fit(counts, y)
    assert set(model.top_words(N_COMMON)["topic4"]) == set(range(FIRST_COMMON, counts.shape[1]))
    assert own_share_of_top_words(model) == 1


def test_seeds_that_cover_little_ask_for_free_topics():
    rng = np.random.default_rng(0)
    subjects = np.arange(1200) % 12
    counts = rng.poisson(0.004 + 0.4 * (np.arange(360) // 30 == subjects[:, np.newaxis]))
    seeds = {"first": [0], "second": [30]}
    with pytest.warns(UserWarning, match=r"cover only about \d+%.*n_components") as caught:
        lda(seed_words=seeds).fit(counts)
    assert len(caught) == 1
    words = lda(4, seed_words=seeds).fit(counts).top_words(20)
    assert {word // 30 for word in words["first"]} == {0}
    assert {word // 30 for word in words["second"]} == {1}


@pytest.mark.parametrize("n_components", [4, 16])
@pytest.mark.parametrize("n_each", [1, 4, 200])
def test_the_pipeline_keeps_up_with_its_top_topic(n_each, n_components):
    counts, _ = corpus(800, 0, styles=3)
    forest = HierarchicalForestClassifier(20, random_state=0)
    model = make_pipeline(lda(n_components), forest).fit(counts, few(n_each))
    assert model.score(NEW, NEW_TRUTH) >= accuracy(model[0]) - 0.01 > 0.9


@pytest.mark.parametrize(("n_labelled", "n_components"), [(200, 4), (200, 8), (800, 4)])
def test_no_label_leaks_through_the_inferred_ones(n_labelled, n_components):
    rng = np.random.default_rng(0)
    # Each document has words of its own, shared with three near-copies that may be unlabelled.
    counts = csr_array(np.tile(rng.poisson(0.01, (200, 3000)), (4, 1)))
    counts = counts if n_labelled < 800 else csr_array(rng.poisson(0.01, (800, 3000)))
    y = np.where(np.arange(800) < n_labelled, rng.choice(NAMES, 800), "")

    def out_of_bag(cross_fit):
        theta = lda(n_components, cross_fit=cross_fit).fit_transform(counts, y)[:n_labelled]
        forest = RandomForestClassifier(50, oob_score=True, random_state=0)
        return forest.fit(theta, y[:n_labelled]).oob_score_

    assert out_of_bag(True) < 0.25 + 3 * np.sqrt(0.25 * 0.75 / n_labelled) < 0.8 < out_of_bag(False)


def test_a_stream_of_seeds_alone():
    model = lda(5, seed_words=SEEDS, sweeps_per_batch=20)
    for start in range(0, 800, 200):
        model.partial_fit(X[start : start + 200])
    assert accuracy(model) > 0.95
    assert_counts_add_up(model, X)


def test_a_stream_whose_classes_come_one_after_another():
    model = lda(sweeps_per_batch=5)
    for name in NAMES:
        model.partial_fit(X[name == TRUTH], TRUTH[name == TRUTH], classes=NAMES)
    assert accuracy(model) > 0.95


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_unlabelled_documents_go_on_under_the_earlier_names(method):
    model = lda(warm_start=True, sweeps_per_batch=20).fit(X, few(10))
    assert accuracy(getattr(model, method)(corpus(400, 2)[0])) > 0.95


def test_a_large_corpus_is_learned_from_a_sample(monkeypatch):
    monkeypatch.setattr("sslda.topics._self_training._SAMPLE_TOKENS", X.sum() // 2)
    model = lda().fit(X, few(10))
    assert 380 < model._label_model.tf_idf.n_docs < 480
    assert accuracy(model) > 0.95


@pytest.mark.slow
def test_a_cluster_learns_the_labels_of_a_local_fit(client, monkeypatch):
    monkeypatch.setattr("sslda.topics._self_training._SAMPLE_TOKENS", X.sum() // 2)
    y = few(10)
    y[np.flatnonzero(y == "b/y")[1:]] = ""
    local = lda(5, seed_words=SEEDS).fit(X, y)
    model = DaskSemiSupervisedLDA(**local.get_params())
    theta = model.fit_transform(in_blocks(X, 5), y).compute()
    np.testing.assert_array_equal(model._label_model.weights, local._label_model.weights)
    assert min(accuracy(model), np.mean(NAMES[theta[:, :4].argmax(axis=1)] == TRUTH)) > 0.95
    np.testing.assert_allclose(theta[y == "b/y"], model.transform(X[y == "b/y"]))
    assert_counts_add_up(model, X)
