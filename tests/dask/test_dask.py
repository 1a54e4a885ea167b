"""DaskSemiSupervisedLDA on a cluster of two worker processes."""

import pickle
from functools import partial

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from clusters import count_shards, in_blocks, start_cluster, wait_until
from samples import (
    PATHS,
    D,
    S,
    assert_counts_add_up,
    assert_same_fit,
    generated_counts,
    generated_pages,
    keep_labels,
    run_python,
    topic_counts,
)
from scipy.sparse import csr_array, csr_matrix
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import sslda
from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.dask import DaskSemiSupervisedLDA

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("client")]

COUNTS = generated_counts(400, 50, 4)[0]
PAGES, LABELS = generated_pages(15)


def lda(*arguments, **params):
    return DaskSemiSupervisedLDA(*arguments, **{"max_iter": 12, "random_state": 0, **params})


def bag(rows, n=3):
    return db.from_sequence(rows, npartitions=n)


def series(rows, n=3):
    return dd.from_pandas(pd.Series(rows), npartitions=n)


def bag_of(*partitions):
    return db.from_delayed([dask.delayed(list)(rows) for rows in partitions])


@pytest.mark.parametrize("n_partitions", [4, 16])
def test_perplexity_is_that_of_a_local_fit(newsgroups, n_partitions):
    train, test, local = newsgroups
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
        model = DaskSemiSupervisedLDA(50, random_state=0).fit(in_blocks(train, n_partitions))
    assert model.perplexity(test) < 1.02 * local
    assert_counts_add_up(model, train)


@pytest.mark.parametrize(("n_topics", "seed_mode"), [(4, "hard"), (4, "soft"), (300, "hard")])
def test_one_partition_gives_the_local_model_to_the_bit(n_topics, seed_mode):
    counts = generated_counts(1000, 60, 4)[0]
    params = {"seed_words": {0: [3], 1: [4, 5]}, "seed_mode": seed_mode, "max_iter": 35}
    y = np.tile([0, 1, -1, -1, -1], 200)
    model = lda(n_topics, **params).fit(in_blocks(counts, 1), y)
    assert_same_fit(model, SemiSupervisedLDA(**model.get_params()).fit(counts, y))


def test_a_fit_repeats_whatever_the_threads():
    X = in_blocks(generated_counts(3000, 60, 4)[0], 5)
    assert_same_fit(lda(4, n_jobs=2).fit(X), lda(4).fit(X))


@pytest.mark.parametrize("n_topics", [3, 300])
def test_one_workers_tables_have_room_for_the_others_counts(n_topics):
    counts = generated_counts(1000, 100, 4)[0].tolil()
    counts[0, 0] = 100_000  # more than 16 bits, on one worker alone
    counts = csr_array(counts)
    assert_counts_add_up(lda(n_topics, max_iter=5).fit(in_blocks(counts, 4)), counts)


@pytest.mark.parametrize("share_free_topics", [False, True])
def test_restrictions_hold_exactly(share_free_topics):
    y = np.array(["a/x", "a/y", "b", "a", ""] * 8, dtype=object)
    counts = np.hstack([np.full((40, 2), 9), 50 * np.eye(40, dtype=int)])  # a word for each row
    params = {"doc_topic_prior": 100, "topic_word_prior": 100}  # which spread what they can
    model = lda(4, seed_words={"b": [0, 1], "a/x": [1]}, share_free_topics=share_free_topics)
    model.set_params(**params).fit(da.from_array(counts, (7, 20)), bag(y.tolist(), 4))
    used = [set(model.topic_names_[column > 0]) for column in topic_counts(model).T]
    free = {"topic3"} if share_free_topics else set()
    labelled = [{"a/x"} | free, {"a/y"} | free, {"b"} | free, {"a/x", "a/y"} | free]
    assert used == [{"b"}, {"b", "a/x"}, *[*labelled, set(model.topic_names_)] * 8]


@pytest.mark.parametrize(
    "collect",
    [
        partial(bag, n=5),
        series,
        lambda rows: series(rows).to_frame("text"),
        lambda rows: da.from_array(np.array(rows, dtype=object), 25),
        lambda rows: bag_of([], rows[:1], [], rows[1:], []),
    ],
    ids=["bag", "series", "frame", "array", "empty partitions"],
)
def test_text_and_labels_in_any_collection(collect):
    expected = SemiSupervisedLDA().fit(PAGES, LABELS)  # every token has one topic to take
    for y in LABELS, collect(LABELS.tolist()), series(LABELS, 7):
        model = lda(max_iter=1).fit(collect(PAGES), y)
        assert model.topic_names_.tolist() == expected.topic_names_.tolist()
        np.testing.assert_allclose(topic_counts(model), topic_counts(expected))


@pytest.mark.parametrize(
    "settings",
    [
        {"min_df": 3, "max_df": 0.2},
        {"max_features": 40},
        {"ngram_range": (1, 2), "min_df": 0.03, "binary": True, "max_features": 99},
        {"vocabulary": ["any7", "the", "any1", "absent"]},
        {"stop_words": "english"},
    ],
    ids=str,
)
def test_the_vocabulary_is_the_local_one(settings):
    X = bag_of(PAGES[:20], ["", "the"], PAGES[20:])
    model = lda(2, max_iter=1, vectorizer=CountVectorizer(**settings)).fit(X)
    expected = CountVectorizer(**settings)
    counts = expected.fit_transform(X.compute(scheduler="sync"))
    assert model.vectorizer_.vocabulary_ == expected.vocabulary_
    assert model.vocabulary_.tolist() == expected.get_feature_names_out().tolist()
    assert_counts_add_up(model, counts)
    np.testing.assert_array_equal(
        model.transform(PAGES), model.transform(expected.transform(PAGES))
    )


def test_seeds_that_are_terms_count_in_every_partition():
    seeds = {"a": ["hard disk"], "b": ["pawn"]}
    X = bag_of(["a hard disk", "pawn"], [], ["hard disk café"])
    model = lda(seed_words=seeds, max_iter=1).fit(X)
    assert model.seed_report_["count"].tolist() == [2, 1]
    assert model.vectorizer is None
    with pytest.warns(UserWarning, match="ngram_range"):
        model.fit(bag_of(["a hard disk"], ["pawn"]))


def test_counts_in_any_collection_give_one_model():
    dense, words = COUNTS.toarray(), [f"w{n}" for n in range(300)]
    frame = dd.from_pandas(pd.DataFrame(dense, columns=words), npartitions=4)
    expected = lda(3).fit(in_blocks(COUNTS, 4))
    for X in (
        da.from_array(csr_matrix(COUNTS), (100, 128), asarray=False),
        da.from_array(dense * 1.0, (100, 128)),
        frame.values,  # whose chunks are of unknown size
        frame,
    ):
        model = lda(3).fit(X)
        assert_same_fit(model, expected)
        assert model.n_features_in_ == 300
    assert model.vocabulary_.tolist() == model.feature_names_in_.tolist() == words


def test_lists_of_labels_and_integers():
    model = lda().fit(bag(D), bag([[7, 3], 3, -1, None], 4))
    assert model.topic_labels_.tolist() == [3, 7]
    assert lda(2, use_labels=False).fit(bag(D), [0.5]).topic_labels_.tolist() == ["", ""]


def test_a_fitted_model_is_a_local_one(tmp_path):
    model = lda(5).fit(bag(PAGES), keep_labels(LABELS, 3))
    sslda.save(model, tmp_path / "model")
    for twin in sslda.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(twin.transform(bag(PAGES)).compute(), model.transform(PAGES))
        assert twin.score(bag_of(PAGES[:7], [], PAGES[7:])) == pytest.approx(model.score(PAGES))
    assert model.perplexity(bag(["zzz"])) == model.perplexity(["zzz"])
    assert len(sslda.diagnostics.topic_table(model)) == 5
    with pytest.raises(AttributeError, match="fit on Dask"):
        _ = model.doc_topic_
    assert_same_fit(clone(model).fit(PAGES), SemiSupervisedLDA(**model.get_params()).fit(PAGES))


@pytest.mark.parametrize("n_components", [None, 4])
def test_fit_transform_does_not_leak_the_labels(n_components):
    counts = generated_counts(300, 40, 1, n_words=5000, beta=1)[0]
    noise = np.random.default_rng(0).integers(2, size=300)

    def accuracy(cross_fit):
        model = lda(n_components, cross_fit=cross_fit, doc_topic_prior=0.1, max_iter=30)
        theta = model.fit_transform(in_blocks(counts, 5), noise)
        assert theta.chunks[0] == (60,) * 5
        forest = RandomForestClassifier(20, random_state=0)
        return cross_val_score(forest, theta.compute(), noise).mean()

    assert accuracy(cross_fit=True) < 0.6 < 0.7 < accuracy(cross_fit=False)


def test_fit_transform_keeps_rows_in_order_and_obeys_set_output():
    texts = pd.Series(PAGES, index=range(100, 160))
    model = lda(doc_topic_prior=0.1).set_output(transform="pandas")
    X = dd.from_pandas(texts, npartitions=5)
    for theta in model.fit_transform(X, LABELS), model.transform(X):
        assert isinstance(theta, dd.DataFrame)
        assert theta.compute().index.equals(texts.index)
        assert np.mean(theta.compute().idxmax(axis=1) == LABELS) > 0.9
    assert model.fit_transform(bag_of(D[:1], [], D[1:]), PATHS).compute().shape == (4, 2)
    assert isinstance(model.fit_transform(PAGES, LABELS), pd.DataFrame)


def test_in_a_pipeline():
    pipeline = make_pipeline(lda(), HierarchicalForestClassifier(10, random_state=0))
    assert pipeline.fit(series(PAGES), LABELS).score(PAGES, LABELS) > 0.9


def test_a_warm_start_keeps_the_topics():
    X = in_blocks(COUNTS, 4)
    model = lda(4, max_iter=60, tol=0).fit(X)
    before = model.topic_word_
    model.set_params(warm_start=True, max_iter=2, random_state=1).fit(X)
    assert model.n_iter_ == 62
    assert np.abs(model.topic_word_ - before).sum(axis=1).max() < 0.2
    assert_counts_add_up(model, COUNTS)
    assert_counts_add_up(model.partial_fit(COUNTS), 2 * COUNTS)


def test_the_client_never_gets_the_documents(client, monkeypatch):
    received = []
    gather = client.gather

    def record(futures, **options):
        results = gather(futures, **options)
        received.append(len(pickle.dumps(results)))
        return results

    def make_texts(seed):
        return generated_pages(1000, seed=seed)[0]

    monkeypatch.setattr(client, "gather", record)
    X = db.from_delayed([dask.delayed(make_texts)(seed) for seed in range(4)])
    lda(4).fit_transform(X, X.map(lambda text: len(text) % 2))
    assert 0 < sum(received) < 16_000 * 2  # which is two bytes a document


def test_nothing_is_left_on_the_cluster(client):
    lda(2).fit(bag(PAGES))
    wait_until(lambda: not any(client.run(count_shards).values()))
    wait_until(lambda: not any("sweep" in str(key) for key in client.who_has()))


@pytest.mark.parametrize(
    ("X", "y", "params", "message"),
    [
        (bag_of(D, [*D, None]), None, {}, r"(?s)Row 4 of X is None.*partition 1 of X"),
        (bag(D), bag_of([1, 2], [1, 0.5]), {}, r"(?s)Row 1 of y is 0.5.*partition 1 of y"),
        (bag(D), bag_of([1, 2], ["a", "b"]), {}, "mixes strings and numbers"),
        (bag(D), bag(PATHS[:3]), {}, "inconsistent numbers of samples: 4 and 3"),
        (bag(D), [], {}, "inconsistent numbers of samples: 4 and 0"),
        (bag_of([], []), None, {}, "0 samples"),
        (bag(["the", ""]), None, {}, "empty vocabulary"),
        (bag_of([[1, 2]], [[1, 2, 3]]), None, {}, "2 columns and 3 columns"),
        (bag_of([[1, 2]], D), None, {}, "2 columns and text"),
        (da.zeros((4, 3), chunks=2), None, {}, "no token"),
        (-da.ones((4, 3), chunks=2), None, {}, "Negative values"),
        (da.ones((4, 3, 2)), None, {}, "3 dimensions"),
        (da.full((4, 1), 2**30, chunks=1), None, {}, "limit is 2,147,483,647"),
        (da.ones((4, 3)), None, {"seed_words": S}, "words are unknown"),
        (da.ones((4, 3)), None, {"vocabulary": ["a"]}, "vocabulary has 1 words"),
        (bag(D), None, {"vectorizer": TfidfVectorizer()}, "must be a CountVectorizer"),
        (bag(D), None, {"vectorizer": CountVectorizer(min_df=-1)}, "min_df"),
        (bag(D), None, {"max_iter": 0}, "max_iter"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(X, y, params, message):
    model = lda(**params)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.transform(bag(D))


def test_misuse():
    with pytest.raises(ValueError, match="one batch in memory"):
        lda().partial_fit(bag(D))
    with pytest.raises(TypeError, match="from_delayed"):
        lda().fit(dask.delayed(D))
    with pytest.warns(DataConversionWarning, match="tf-idf"):
        lda(2).fit(da.full((4, 3), 0.5, chunks=2))


def test_without_a_client_or_without_dask():
    code = """
        import dask.bag, sslda
        from samples import D
        lda = sslda.dask.DaskSemiSupervisedLDA(2)
        try:
            lda.fit(dask.bag.from_sequence(D))
        except RuntimeError as error:
            print(error)
    """
    assert "Client(LocalCluster())" in run_python(code)
    code = """
        import sys
        sys.modules.update(dask=None, distributed=None)
        import sslda
        from stored_models import FOLDER
        print(sslda.load(FOLDER / "v1" / "lda_dask.sslda").transform(["pawn"]).shape)
    """
    assert run_python(code) == "(1, 4)"


def test_a_tree_of_several_levels_whose_workers_have_spare_threads_and_uneven_shares(caplog):
    counts = COUNTS.toarray()
    counts[:40] *= 500
    counts = csr_array(counts)
    with start_cluster(5, threads_per_worker=2):
        assert_counts_add_up(lda(4).fit(in_blocks(counts, 10)), counts)
    assert "after a loss" not in caplog.text


@pytest.mark.parametrize("start_tokens", [2**23, 20_000], ids=["whole", "sampled"])
def test_the_workers_share_one_variational_start(start_tokens, monkeypatch):
    monkeypatch.setattr("sslda.dask._lda._START_TOKENS", start_tokens)
    counts, _ = generated_counts(1100, 60, 10, n_words=500)
    started, random = (
        lda(10, max_iter=1, init=init).fit(in_blocks(counts[100:], 4))
        for init in ("auto", "random")
    )
    assert_counts_add_up(started, counts[100:])
    assert started.perplexity(counts[:100]) < 0.6 * random.perplexity(counts[:100])
