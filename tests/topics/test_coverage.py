"""TopicCoverage against arithmetic on paper, a slow twin and scikit-learn's machinery."""

import math
import pickle
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import D, S, generated_counts
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from test_sklearn import with_estimator_checks

from sslda import SemiSupervisedLDA, TopicCoverage
from sslda.topics import _coverage

PLANE = {
    "pawn": [1, 0],
    "rook": [4, 3],
    "gambit": [-1, 0],
    "disk": [0, 2],
    "raid": [3, 4],
    "backup": [0, 0],
    "knight": [2, 0],
}
SEEDS = {"chess": ["pawn", "rook", "gambit"], "storage": ["disk", "raid", "backup"]}


def on_a_plane(words):
    return [PLANE[word] for word in words]


def hashed(words):
    return np.array([np.random.default_rng(zlib.crc32(w.encode())).normal(size=3) for w in words])


SIMILARITIES = ["corpus", "exact", hashed]


def paper_model(**params):
    """Every word is a seed, so the topics owe nothing to chance.

    In D, chess has pawn 3, rook 2, gambit 1, and storage has disk 3, raid 2, backup 1. So their
    keywords are (pawn, rook) and (disk, raid). The idf of gambit and backup is ln(5/2) + 1 = 1.92,
    and that of the others ln(5/3) + 1 = 1.51.
    """
    lda = SemiSupervisedLDA(seed_words=SEEDS, doc_topic_prior=1, max_iter=1)
    return TopicCoverage(lda=lda, n_keywords=2, per_topic=True, **params).fit(D)


# The document's tf-idf is pawn 6.04, rook 4.53, raid 1.51, so its keywords are pawn and rook.
# It has 7 chess tokens and 1 storage token, so P = (7 + 1, 1 + 1) / 10 = (0.8, 0.2).
#
#   cosine   pawn  rook  disk  raid
#   pawn     1     0.8   0     0.6
#   rook     0.8   1     0.6   0.96
@pytest.mark.parametrize(
    ("similarity", "aggregation", "chess", "storage", "under_the_root"),
    [
        (on_a_plane, "max", (1 + 1) / 2, (0.6 + 0.96) / 2, 0.956),
        (on_a_plane, "sum", (1 + 0.8 + 0.8 + 1) / 2, (0 + 0.6 + 0.6 + 0.96) / 2, 1.656),
        ("exact", "max", 1, 0, 0.8),
        ("exact", "sum", 1, 0, 0.8),
    ],
)
def test_a_case_worked_out_on_paper(similarity, aggregation, chess, storage, under_the_root):
    model = paper_model(similarity=similarity, aggregation=aggregation)
    assert model.topic_keywords_ == {"chess": ["pawn", "rook"], "storage": ["disk", "raid"]}
    row = model.transform(["pawn pawn pawn pawn rook rook rook raid"])[0]
    np.testing.assert_allclose(row, [math.sqrt(under_the_root), chess, storage], atol=1e-6)


def test_a_rare_word_outranks_an_equally_frequent_common_one():
    row = paper_model(similarity="exact").transform(["disk gambit backup"])
    assert row.tolist() == [[0, 0, 0]]


@pytest.mark.parametrize("aggregation", ["max", "sum"])
def test_negative_cosines_and_zero_vectors_match_nothing(aggregation):
    model = paper_model(similarity=on_a_plane, aggregation=aggregation)
    assert model.transform(["gambit", "backup"]).tolist() == [[0, 0, 0]] * 2


def test_a_word_with_a_zero_vector_still_matches_itself():
    model = paper_model(similarity=lambda words: np.zeros((len(words), 4)))
    np.testing.assert_array_equal(model.transform(D), paper_model(similarity="exact").transform(D))


def slow_coverage(model, training, counts):
    def top(weights, floor):
        used = [word for word, weight in enumerate(weights) if weight > floor]
        return sorted(used, key=lambda word: -weights[word])[: model.n_keywords]

    def syn(one, other):
        vectors = model.word_vectors_.astype(float)
        return 1 if one == other else max(0, vectors[one] @ vectors[other])

    idf = TfidfTransformer().fit(training).idf_
    combine = {"max": max, "sum": sum}[model.aggregation]
    for row, shares in zip(counts, model.lda_.transform(counts), strict=True):
        keywords, by_topic = top(row * idf, 0), []
        for weights in model.lda_.components_:
            wanted = top(weights, model.lda_.topic_word_prior_)
            scores = [combine([0, *(syn(one, other) for other in keywords)]) for one in wanted]
            by_topic.append(sum(scores) / max(1, len(scores)))
        yield [math.sqrt(np.dot(by_topic, shares)), *by_topic]


@pytest.mark.parametrize("similarity", SIMILARITIES)
@given(
    counts=arrays(int, (8, 7), elements=st.integers(0, 4), fill=st.just(0)),
    n_training=st.integers(1, 8),
    n_topics=st.integers(1, 4),
    n_keywords=st.integers(1, 9),
    aggregation=st.sampled_from(["max", "sum"]),
)
def test_against_a_slow_twin(similarity, counts, n_training, n_topics, n_keywords, aggregation):
    counts[0, 0] += 1
    training = counts[:n_training]
    model = TopicCoverage(
        lda=SemiSupervisedLDA(n_topics, max_iter=3, vocabulary=list("abcdefg")),
        n_keywords=n_keywords,
        similarity=similarity,
        aggregation=aggregation,
        per_topic=True,
        random_state=0,
    )
    output = model.fit(training).transform(counts)
    np.testing.assert_allclose(output, list(slow_coverage(model, training, counts)), atol=1e-5)
    assert output.min() >= 0
    assert aggregation == "sum" or output.max() <= 1


def test_corpus_vectors_of_a_small_corpus_keep_the_cosines_of_its_columns():
    counts = generated_counts(20, 30, 3, n_words=40)[0]
    vectors = TopicCoverage(similarity="corpus", random_state=0).fit(counts).word_vectors_
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    np.testing.assert_allclose(vectors @ vectors.T, cosine_similarity(weights.T), atol=1e-4)


def test_corpus_vectors_match_words_that_share_documents():
    exact, corpus = (
        paper_model(similarity=kind, random_state=0).transform(["gambit"])[0]
        for kind in ("exact", "corpus")
    )
    assert exact.tolist() == [0, 0, 0]
    assert corpus[1] > 0.5
    assert corpus[2] == pytest.approx(0, abs=1e-5)


def test_the_function_sees_the_vocabulary_once_in_batches():
    calls = []

    def embed(words):
        calls.append(words)
        return np.ones((len(words), 2))

    words = [f"w{number:04}" for number in range(2500)]
    model = TopicCoverage(similarity=embed).fit([" ".join(words)])
    assert model.transform(["w0007", "unseen"])[:, 0] == pytest.approx([1, 0])
    assert [len(call) for call in calls] == [1024, 1024, 452]
    assert [word for call in calls for word in call] == words


def test_a_wider_vocabulary_lets_words_unseen_in_training_match():
    model = TopicCoverage(similarity=on_a_plane, random_state=0)
    assert model.fit(["pawn"]).transform(["knight"]).item() == 0
    model.set_params(lda__vocabulary=list(PLANE))
    assert model.fit(["pawn"]).transform(["knight"]).item() > 0.5


@pytest.mark.parametrize(
    ("embed", "message"),
    [
        (lambda words: np.ones(len(words)), r"shape \(1024,\) for 1024 words"),
        (lambda words: np.ones((2, 3)), r"shape \(2, 3\) for 1024 words"),
        (lambda words: np.ones((len(words), 0)), r"shape \(1024, 0\)"),
        (lambda words: words, "no dense array of numbers"),
        (lambda words: [[np.nan if w == "w0003" else 1] for w in words], "NaN .* for 'w0003'"),
        (lambda words: np.eye(len(words)), r"lengths \[6, 1024\]"),
    ],
)
def test_a_function_that_returns_no_vectors(embed, message):
    with pytest.raises(ValueError, match=message):
        TopicCoverage(similarity=embed).fit([f"w{number:04}" for number in range(1030)])


def test_a_function_needs_words():
    with pytest.raises(ValueError, match="lda__vocabulary"):
        TopicCoverage(similarity=hashed).fit(np.eye(3))


@pytest.mark.parametrize("aggregation", ["max", "sum"])
@pytest.mark.parametrize(
    "similarity", [pytest.param("corpus", marks=pytest.mark.slow), *SIMILARITIES[1:]]
)
def test_a_row_is_the_same_however_it_is_computed(similarity, aggregation, monkeypatch):
    counts = generated_counts(120, 60, 4)[0].toarray()
    texts = [" ".join(f"w{word} " * count for word, count in enumerate(row)) for row in counts]
    model = TopicCoverage(
        similarity=similarity, aggregation=aggregation, per_topic=True, random_state=0
    )
    expected = model.fit_transform(texts)
    np.testing.assert_array_equal(model.transform(texts[::-1]), expected[::-1])
    np.testing.assert_array_equal([model.transform([t])[0] for t in texts[:9]], expected[:9])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(texts), expected)
    monkeypatch.setattr(_coverage, "_NUMBERS_PER_BATCH", 100_000)
    threaded = clone(model).set_params(n_jobs=2).fit(texts, np.arange(120) % 5)
    np.testing.assert_array_equal(threaded.transform(texts), expected)


def test_fit_transform_reads_each_document_once():
    seen = []
    vectorizer = CountVectorizer(analyzer=lambda text: seen.append(text) or text.split())
    TopicCoverage().set_params(lda__vectorizer=vectorizer).fit_transform(D)
    assert seen == D


@pytest.mark.parametrize("wrap", [pd.Series, pd.DataFrame, np.array, iter])
def test_containers_of_text(wrap):
    model = TopicCoverage(random_state=0)
    expected = model.fit_transform(D)
    assert expected.shape == (4, 1)
    np.testing.assert_array_equal(model.fit_transform(wrap(D)), expected)
    np.testing.assert_array_equal(model.transform(wrap(D)), expected)


def test_named_columns():
    table = pd.DataFrame({"text": D}, index=list("abcd"))
    model = TopicCoverage(random_state=0).set_params(lda__seed_words=S)
    with config_context(transform_output="pandas"):
        alone = model.fit_transform(table)
    wide = model.set_params(per_topic=True).set_output(transform="pandas").fit_transform(table)
    pd.testing.assert_frame_equal(wide[["topic_coverage"]], alone)
    assert wide.index.tolist() == list("abcd")
    assert wide.columns[1:].tolist() == [f"topic_coverage_{t}" for t in [*sorted(S), "topic2"]]


@pytest.mark.parametrize("similarity", SIMILARITIES)
@pytest.mark.parametrize("texts", [["pawn"], ["pawn rook"], ["", "pawn", "the"], D])
def test_tiny_corpora_and_documents_without_a_known_word(texts, similarity):
    model = TopicCoverage(similarity=similarity, per_topic=True, random_state=0).fit(texts)
    output = model.transform(["pawn", "", "the unseen 1999"])
    assert 0 < output[0, 0] <= 1
    assert not output[1:].any()


@pytest.mark.parametrize("texts", [[""], ["the and", "1999"]])
def test_a_corpus_without_a_word(texts):
    model = TopicCoverage().fit(D)
    with pytest.raises(ValueError, match="X holds no word"):
        model.fit(texts)
    with pytest.raises(NotFittedError):
        model.transform(D)


def test_chinese_beside_english():
    texts = ["我们研究经济和市场。", "足球运动员参加比赛。", "The Market in 1999"]
    seeds = {"economy": ["经济", "市场", "研究", "market"], "sport": ["足球", "运动员", "比赛"]}
    model = TopicCoverage(2, similarity="exact", per_topic=True, random_state=0)
    model.set_params(lda__seed_words=seeds).fit(texts)
    assert set(model.lda_.vocabulary_) == {*seeds["economy"], *seeds["sport"], "参加"}
    _, economy, sport = pickle.loads(pickle.dumps(model)).transform(["市场的经济"])[0]
    assert economy > sport == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("n_components", None),
        ("n_keywords", 0),
        ("n_keywords", 2.5),
        ("similarity", "cosine"),
        ("similarity", np.eye(2)),
        ("aggregation", "mean"),
        ("per_topic", "yes"),
        ("n_jobs", 0),
        ("lda", LatentDirichletAllocation()),
    ],
)
def test_bad_parameters(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        TopicCoverage(**{name: value}).fit(D)


@pytest.mark.parametrize(("own", "used"), [(2, 2), (None, 10)])
def test_a_passed_lda_wins_and_is_left_alone(own, used):
    lda = SemiSupervisedLDA(own)
    with pytest.warns(UserWarning, match="n_components=5 is ignored"):
        model = TopicCoverage(5, lda=lda, random_state=7).fit(D)
    assert (model.lda_.n_components_, model.lda_.random_state) == (used, 7)
    assert vars(lda) == vars(SemiSupervisedLDA(own))


def test_a_part_made_by_a_nested_parameter_follows_n_components():
    model = clone(TopicCoverage().set_params(lda__max_iter=4, lda__vectorizer__min_df=2))
    lda = model.set_params(n_components=5).fit(D).lda_
    assert (lda.n_components_, lda.n_iter_) == (5, 4)
    assert lda.vocabulary_.tolist() == ["disk", "pawn", "raid", "rook"]
    with pytest.warns(UserWarning, match="n_components=5 is ignored"):
        assert model.set_params(lda__n_components=2).fit(D).lda_.n_components_ == 2


def test_a_search_over_a_pipeline():
    steps = [("coverage", TopicCoverage(random_state=0)), ("grader", LogisticRegression())]
    grid = {"coverage__n_components": [2, 4], "coverage__lda__max_iter": [5]}
    search = GridSearchCV(Pipeline(steps), grid, cv=2, error_score="raise")
    lda = search.fit(D * 2, ["FA", "B"] * 4).best_estimator_["coverage"].lda_
    assert (lda.n_components_, lda.n_iter_) == (search.best_params_["coverage__n_components"], 5)
    assert set(lda.topic_labels_) == {""}


@pytest.mark.filterwarnings("ignore")  # the checks pass fractions on purpose
@with_estimator_checks(
    [TopicCoverage(), TopicCoverage(n_keywords=2, similarity="corpus", per_topic=True)], None
)
def test_estimator_checks(estimator, check):
    check(estimator)
