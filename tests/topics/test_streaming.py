"""SemiSupervisedLDA.partial_fit."""

import pickle
import tracemalloc

import numpy as np
import pytest
from samples import (
    LEAVES,
    PATHS,
    D,
    S,
    assert_counts_add_up,
    assert_same_fit,
    generated_counts,
    generated_pages,
    keep_labels,
    seeds_of,
    topic_counts,
)
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError

import sslda
from sslda import SemiSupervisedLDA
from sslda._gibbs import MAX_TOKENS

COUNTS = generated_counts(600, 60, 4)[0]


def lda(*arguments, **params):
    return SemiSupervisedLDA(*arguments, **{"sweeps_per_batch": 30, "random_state": 0, **params})


def stream(model, X, y=None, n_batches=4, **options):
    for rows in np.array_split(np.arange(X.shape[0]), n_batches):
        model.partial_fit(X[rows], None if y is None else y[rows], **options)
    return model


@pytest.mark.slow
def test_perplexity_is_near_that_of_a_whole_fit(newsgroups):
    train, test, local = newsgroups
    shuffled = train[np.random.default_rng(0).permutation(train.shape[0])]
    model = stream(SemiSupervisedLDA(50, random_state=0), shuffled, n_batches=10)
    assert model.perplexity(test) < 1.05 * local
    assert_counts_add_up(model, train)


@pytest.mark.parametrize("n_topics", [4, 300])
@pytest.mark.parametrize("n_sweeps", [1, 7])
def test_every_token_is_counted_once(n_topics, n_sweeps):
    counts = generated_counts(1500, 60, 4)[0]
    model = stream(lda(n_topics, sweeps_per_batch=n_sweeps), counts, n_batches=2)
    assert_counts_add_up(model, counts)
    assert model.n_iter_ == model.log_likelihood_iter_[-1] == (3 + 1) * n_sweeps


@pytest.mark.parametrize("share_free_topics", [False, True])
def test_restrictions_hold_exactly(share_free_topics):
    y = np.array(["a/x", "a/y", "b", "a", ""] * 8, dtype=object)
    counts = np.hstack([np.full((40, 2), 9), 50 * np.eye(40, dtype=int)])  # a word for each row
    model = lda(4, seed_words={"b": [0, 1], "a/x": [1]}, share_free_topics=share_free_topics)
    model.set_params(doc_topic_prior=100, topic_word_prior=100)  # which spread what they can
    stream(model, counts, y, n_batches=13, classes=["a/x", "a/y", "b"])
    used = [set(model.topic_names_[column > 0]) for column in topic_counts(model).T]
    free = {"topic3"} if share_free_topics else set()
    labelled = [{"a/x"} | free, {"a/y"} | free, {"b"} | free, {"a/x", "a/y"} | free]
    assert used == [{"b"}, {"b", "a/x"}, *[*labelled, set(model.topic_names_)] * 8]
    assert (model.doc_topic_prior_, model.topic_word_prior_) == (100, 100)


def test_labelled_batches_in_any_order_count_as_a_whole_fit_does():
    y = np.repeat(np.arange(4), 150)
    model = stream(lda(), COUNTS, y, n_batches=7, classes=range(4))
    np.testing.assert_allclose(topic_counts(model), topic_counts(lda().fit(COUNTS, y)))


@pytest.mark.parametrize("seed_mode", ["hard", "soft"])
def test_text_with_seeds_and_a_few_labels(seed_mode):
    pages, paths = generated_pages(100)
    model = lda(seed_words=seeds_of(LEAVES[:2]), seed_mode=seed_mode)
    stream(model, np.array(pages), keep_labels(paths, 3), classes=LEAVES)
    assert np.mean(model.topic_labels_[model.transform(pages).argmax(axis=1)] == paths) > 0.9


def test_the_first_call_fixes_the_vocabulary():
    model = lda(2).partial_fit(D[:2]).partial_fit(["disk pawn", "rook"])
    assert model.vocabulary_.tolist() == ["backup", "disk", "raid"]
    assert topic_counts(model).sum() == pytest.approx(7)
    with pytest.raises(AttributeError, match="partial_fit"):
        _ = model.doc_topic_


def test_a_seed_may_first_occur_in_a_later_batch():
    model = lda(seed_words=S, vocabulary=["disk", "pawn", "rook"]).partial_fit(D[:2])
    assert model.seed_report_["status"].tolist() == ["matched", "unseen"]
    report = model.partial_fit(D[2:]).partial_fit(D[:1]).seed_report_
    assert report[["status", "count"]].to_numpy().tolist() == [["matched", 5], ["matched", 3]]
    with pytest.warns(UserWarning, match="'pawn'.*not in the vocabulary"):
        lda(seed_words=S).partial_fit(D[:2]).partial_fit(D[2:])


@pytest.mark.parametrize(
    ("params", "batch", "message"),
    [
        ({}, (D, ["News"] * 4), "'News', which has no topic.*classes="),
        ({}, (D, ["Games/Chess/Openings"] * 4), "has no topic"),
        ({}, (D, None, ["Games/Chess"]), "classes, n_components or topics_per_label has changed"),
        ({}, (D, None, "Games/Chess"), "classes is read as y is"),
        ({}, (D, PATHS[:3]), "inconsistent numbers"),
        ({}, ([*D, None],), "Row 4"),
        ({}, (np.ones((2, 3)),), "expecting 6 features"),
        ({"n_components": 5}, (D,), "n_components"),
        ({"topics_per_label": 2}, (D,), "topics_per_label"),
        ({"seed_words": {"Games/Chess": ["rook"]}}, (D,), "seed_words"),
        ({"seed_mode": "soft"}, (D,), "seed_mode"),
        ({"sweeps_per_batch": 0}, (D,), "sweeps_per_batch"),
    ],
)
def test_a_refused_batch_changes_nothing(params, batch, message):
    model = lda(seed_words={"Games/Chess": ["pawn"]}).partial_fit(D, PATHS).set_params(**params)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*batch)
    assert pickle.dumps(model) == before


def test_a_refused_first_batch_fixes_nothing():
    model = lda()
    with pytest.raises(ValueError, match="has no topic"):
        model.partial_fit(D, PATHS, classes=["News"])
    with pytest.raises(NotFittedError):
        model.transform(D)
    assert model.partial_fit(D, classes={"b", "a"}).topic_names_.tolist() == ["a", "b"]


def test_a_batch_with_no_known_word_is_no_error():
    assert_same_fit(lda(2).partial_fit(D).partial_fit(["", "zzz"]), lda(2).partial_fit(D))


def test_a_stream_goes_on_exactly_after_saving_and_on_more_threads(tmp_path):
    counts, y = generated_counts(3000, 60, 4)[0], np.tile([0, 1, -1], 1000)
    model = lda(4, seed_words={1: [5]}).partial_fit(counts[:1500], y[:1500])
    sslda.save(model, tmp_path / "model")
    loaded = sslda.load(tmp_path / "model").set_params(n_jobs=2)
    rest = counts[1500:], y[1500:]
    assert_same_fit(loaded.partial_fit(*rest), model.partial_fit(*rest))


def test_it_adds_to_a_fit_and_a_fit_starts_anew():
    model = lda(4).fit(COUNTS[:400]).partial_fit(COUNTS[400:])
    assert_counts_add_up(model, COUNTS)
    assert not hasattr(model, "doc_topic_")
    assert_same_fit(model.fit(COUNTS), lda(4).fit(COUNTS))


@pytest.mark.slow
def test_memory_does_not_grow_with_the_batches():
    batch, sizes = generated_counts(8000, 60, 4)[0], []
    model = stream(lda(4, sweeps_per_batch=5, evaluate_every=1), batch * 20)  # compiles kernels
    model.partial_fit(batch)
    tracemalloc.start()
    try:
        for n_batches in 3, 30:
            tracemalloc.reset_peak()
            for _ in range(n_batches):
                model.partial_fit(batch)
            sizes.append((tracemalloc.get_traced_memory()[1], len(pickle.dumps(model))))
    finally:
        tracemalloc.stop()
    np.testing.assert_allclose(sizes[1], sizes[0], rtol=0.1)


def test_a_stream_may_pass_the_limit_of_one_fit():
    model = lda(4).fit(COUNTS)
    scale = 4 * MAX_TOKENS // int(COUNTS.sum())
    model.components_ = topic_counts(model) * scale + model.topic_word_prior_
    before = model.components_ / model.components_.sum(axis=1, keepdims=True)
    model.partial_fit(COUNTS)
    assert_counts_add_up(model, csr_array(COUNTS, dtype=np.int64) * (scale + 1))
    np.testing.assert_allclose(model.topic_word_, before, atol=1e-4)
    assert np.isfinite(model.log_likelihood_).all()
