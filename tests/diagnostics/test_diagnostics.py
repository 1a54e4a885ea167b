"""The diagnostics of topics, documents and seeds, for every kind of model."""

import numpy as np
import pandas as pd
import pytest
from samples import PATH_SEEDS, D, S
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union

import sslda
from sslda import (
    PageClassifier,
    QualityForestClassifier,
    QualityIndexes,
    SemiSupervisedLDA,
    TopicCoverage,
)
from sslda.diagnostics import (
    similar_documents,
    suggest_seeds,
    top_documents,
    topic_table,
    topic_words,
)
from sslda.diagnostics._models import find_topic_pipeline
from sslda.text import TextCleaner

TEXTS = D * 3
Y = ["storage", "storage", "chess", "chess"] * 3
PAGES = [f"<html><body><p>{text}</p><script>rook()</script>".encode() for text in TEXTS]
ARTICLES = [f"[[{text}]]{{{{rook}}}}" for text in TEXTS]


def make_lda(n_components=None, **params):
    params = {"seed_words": S, "doc_topic_prior": 0.1, "max_iter": 50, "tol": 0, **params}
    return SemiSupervisedLDA(n_components, random_state=0, **params)


def make_forest():
    return QualityForestClassifier(30, coverage=TopicCoverage(lda=make_lda()), random_state=0)


MODELS = {
    "lda": lambda: (make_lda().set_output(transform="pandas"), TEXTS),
    "pages": lambda: (PageClassifier(S, random_state=0), PAGES),
    "paper": lambda: (PageClassifier(S, method="paper", random_state=0), PAGES),
    "coverage": lambda: (TopicCoverage(lda=make_lda()), TEXTS),
    "forest": lambda: (make_forest(), pd.DataFrame({"length": range(12), "text": TEXTS})),
    "articles": lambda: (make_pipeline(QualityIndexes(), make_forest()), ARTICLES),
    "counted": lambda: (
        make_pipeline(
            make_pipeline(TextCleaner(), "passthrough", CountVectorizer()),
            make_lda(seed_words=None),
            LogisticRegression(),
        ),
        PAGES,
    ),
    "union": lambda: (make_union(CountVectorizer(), make_lda()), TEXTS),
    "search": lambda: (GridSearchCV(make_lda(), {"topic_word_prior": [0.1, 1]}, cv=2), TEXTS),
}


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    model, X = MODELS[request.param]()
    return model.fit(X, Y), X


@pytest.fixture(scope="module")
def lda():
    return make_lda().fit(TEXTS)


def test_every_kind_of_model_shows_the_same_topics(fitted):
    model, X = fitted
    words = topic_words(model, 2).groupby("topic", sort=False)["word"].agg(set)
    assert list(words.items()) == [("chess", {"pawn", "rook"}), ("storage", {"disk", "raid"})]
    for window in None, 10:
        table = topic_table(model, X, n_words=2, window=window)
        assert table.index.tolist() == ["chess", "storage"]
        assert table["npmi"].tolist() == pytest.approx([1, 1])  # markup would add a "rook"


def test_every_kind_of_model_reads_its_own_documents(fitted):
    model, X = fitted
    assert set(top_documents(model, X, "chess", 6)["excerpt"]) == set(D[2:])
    assert set(similar_documents(model, X, 0, 5)["excerpt"]) == set(D[:2])
    assert set(similar_documents(model, X, "a gambit", 6)["excerpt"]) == set(D[2:])
    for documents in X, None:
        suggested = suggest_seeds(model, documents)
        words = suggested.get("word", suggested["seed"])
        assert {("chess", "rook"), ("storage", "raid")} <= set(
            zip(suggested["label"], words, strict=True)
        )


@pytest.mark.parametrize("kind", ["lda", "pages", "articles", "counted"])
def test_a_loaded_model_gives_the_same_tables(kind, tmp_path):
    model, X = MODELS[kind]()
    sslda.save(model.fit(X, Y), tmp_path / "model")
    loaded = sslda.load(tmp_path / "model")
    for function, *more in [topic_table], [suggest_seeds], [similar_documents, 0]:
        pd.testing.assert_frame_equal(function(loaded, X, *more), function(model, X, *more))


def test_models_that_cannot_be_read():
    numbers = pd.DataFrame({"length": range(12)})
    for model in "model.sslda", SemiSupervisedLDA, QualityForestClassifier(30).fit(numbers, Y):
        with pytest.raises(ValueError, match="Found no topic model"):
            topic_words(model)
    for model in make_lda(), PageClassifier(), make_pipeline(make_lda()), MODELS["search"]()[0]:
        with pytest.raises(NotFittedError):
            topic_words(model)
    with pytest.raises(ValueError, match="refit=True"):
        topic_words(MODELS["search"]()[0].set_params(refit=False).fit(TEXTS))
    with pytest.raises(ValueError, match="holds 2 topic models"):
        topic_words(make_union(make_lda(), make_lda()).fit(TEXTS))


def test_words_follow_a_selection_of_columns():
    model = make_pipeline(CountVectorizer(), SelectKBest(chi2, k=4), make_lda(seed_words=None))
    words = topic_words(model.fit(TEXTS, Y))
    assert words["word"].tolist() == ["pawn", "rook", "disk", "raid"]


def test_counts_without_words_show_column_numbers():
    counts = np.array([[3, 1, 0, 0], [2, 1, 0, 0], [0, 0, 1, 4], [0, 0, 2, 3]])
    model = make_lda(seed_words={"a": [0], "b": [3]}).fit(counts)
    assert topic_table(model, counts)["words"].tolist() == ["[0], 1", "[3], 2"]
    assert suggest_seeds(model, counts)["seed"].tolist() == [1, 2]
    assert set(similar_documents(model, counts, counts[[3]], 2)["excerpt"]) == {"3, 2"}
    with pytest.raises(ValueError, match="words in their order"):
        topic_table(model, counts, window=5)


def test_the_larger_topic_keeps_its_place():
    model = make_lda().fit(D + D[:2] * 2)
    table = topic_table(model)
    assert table.index.tolist() == model.topic_names_.tolist() == ["chess", "storage"]
    assert table["size"].tolist() == pytest.approx([0.25, 0.75])
    assert table.columns.tolist() == ["size", "exclusivity", "words"]
    assert topic_words(model).groupby("topic")["word"].agg(list).to_dict() == model.top_words()


@pytest.mark.parametrize("weight", [0, 0.6, 1])
def test_relevance_and_exclusivity_follow_their_formulas(weight):
    model = make_lda(seed_words=None).fit([f"{text} page page page" for text in TEXTS], Y)
    phi = pd.DataFrame(model.topic_word_, model.topic_names_, model.vocabulary_)
    overall = model.components_.sum(axis=0) / model.components_.sum()
    expected = weight * np.log(phi) + (1 - weight) * np.log(phi / overall)
    table = topic_table(model, n_words=2, relevance=weight)
    for topic, rows in topic_words(model, 2, relevance=weight).groupby("topic"):
        best = expected.loc[topic].nlargest(2)
        assert rows["word"].tolist() == best.index.tolist()
        assert rows["relevance"].tolist() == pytest.approx(best.tolist())
        assert rows["probability"].tolist() == pytest.approx(phi.loc[topic, best.index].tolist())
        exclusivity = (phi / phi.sum()).loc[topic, best.index].mean()
        assert table.loc[topic, "exclusivity"] == pytest.approx(exclusivity)
        assert ("page" in best) == (weight > 0)


def test_only_a_topics_own_seeds_are_marked():
    seeds = {"storage": ["disk"], "chess": ["pa*"]}
    model = make_lda(seed_words=seeds, seed_mode="soft").fit([*TEXTS, "pawn"], [*Y, "storage"])
    words = topic_words(model).set_index(["topic", "word"])["is_seed"]
    assert words[words].index.tolist() == [("chess", "pawn"), ("storage", "disk")]
    assert not words["storage", "pawn"]


def test_an_empty_topic_keeps_its_row():
    with pytest.warns(UserWarning, match="lost"):
        model = make_lda(seed_words={**S, "owls": ["owl"]}).fit(TEXTS, Y)
    row = topic_table(model, TEXTS, relevance=0, window=2).loc["owls"]
    assert (row["size"], row["words"]) == (0, "")
    assert row[["exclusivity", "npmi", "umass"]].isna().all()
    assert "owls" not in {*topic_words(model)["topic"], *suggest_seeds(model)["label"]}


def test_top_documents_keep_their_labels_and_shares(lda):
    X = pd.Series(["disk raid", "pawn disk", "pawn rook"], index=["a", "b", "a"])
    top = top_documents(lda, X, "chess")
    assert top.index.tolist() == ["a", "b", "a"]
    assert top["position"].tolist() == [2, 1, 0]
    assert top["share"].tolist() == lda.transform(X)[::-1, 0].tolist()
    assert top_documents(lda, iter(X), 0).index.tolist() == [2, 1, 0]


def test_short_and_empty_documents_come_last(lda):
    X = ["", "pawn", "pawn disk " * 15, "zzz " * 50, "pawn disk disk " * 10]
    assert top_documents(lda, X, "chess").index.tolist() == [2, 4, 1, 0, 3]
    assert top_documents(lda, X, "chess", min_tokens=0).index.tolist() == [1, 2, 4, 0, 3]
    similar = similar_documents(lda, X, "pawn")
    assert similar.index.tolist() == [2, 4, 1, 0, 3]
    assert similar["distance"].isna().tolist() == [False, False, False, True, True]
    assert top_documents(lda, ["", "zzz"], 0)["n_tokens"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("mode", "weight", "n_tokens"), [("hard", 0, 1), ("soft", 1, 1), ("soft", 0, 0)]
)
def test_a_word_unseen_in_training_counts_only_where_inference_reads_it(mode, weight, n_tokens):
    counts = np.array([[3, 0, 0, 0], [0, 3, 0, 0]])
    model = make_lda(seed_words={"a": [0, 2], "b": [1]}, seed_mode=mode, seed_weight=weight)
    with pytest.warns(UserWarning, match="in no training document"):
        model.fit(counts)
    model.set_params(seed_mode="soft" if mode == "hard" else "hard")  # the fit is what counts
    rows = top_documents(model, np.eye(4, dtype=int)[2:], "a").sort_index()
    assert rows["n_tokens"].tolist() == [n_tokens, 0]
    assert (rows["share"] > 0.51).tolist() == [bool(n_tokens), False]


def test_the_distance_is_hellingers_whatever_the_length():
    model = make_lda(doc_topic_prior=25).fit(TEXTS)
    X = ["pawn " * 99, "pawn disk", "disk", "pawn"]
    similar = similar_documents(model, X, -1, min_tokens=0)
    assert similar.index.tolist() == [0, 1, 2]
    assert similar["distance"].tolist() == pytest.approx([0, np.sqrt(1 - 0.5**0.5), 1], abs=1e-3)


def test_an_excerpt_is_one_short_printable_line(lda):
    excerpt = top_documents(lda, ["pawn\n\x1b[2Jrook\t" * 500], 0)["excerpt"].item()
    assert excerpt.startswith("pawn [2Jrook pawn")
    assert excerpt.endswith("...")
    assert len(excerpt) <= 100


def test_integer_labels():
    model = make_lda(seed_words={1: ["disk"], 2: ["pawn"]}).fit(TEXTS, [1, 1, 2, 2] * 3)
    assert top_documents(model, D, "1", 2).equals(top_documents(model, D, 0, 2))
    assert suggest_seeds(model, n_words=1)["label"].tolist() == [1, 2]
    with pytest.raises(ValueError, match="Pass the name, as a string"):
        top_documents(model, D, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lda: topic_words(lda, 0), "n_words must be"),
        (lambda lda: topic_words(lda, relevance=2), "relevance must be"),
        (lambda lda: topic_table(lda, "pawn"), "single string"),
        (lambda lda: topic_table(lda, window=10), "Pass X too"),
        (lambda lda: topic_table(lda, D, window=1), "window must be"),
        (lambda lda: top_documents(lda, D, "Chess"), "such as 'chess'."),
        (lambda lda: top_documents(lda, D, 2), "from 0 to 1"),
        (lambda lda: top_documents(lda, [], 0), "0 samples"),
        (lambda lda: top_documents(lda, ["pawn", None], 0), "Row 1 of X"),
        (lambda lda: top_documents(lda, D, 0, 0), "n_documents must be"),
        (lambda lda: top_documents(lda, D, 0, min_tokens=-1), "min_tokens must be"),
        (lambda lda: similar_documents(lda, D, 4), "no position in X"),
        (lambda lda: similar_documents(lda, D, D), "document must be"),
        (lambda lda: similar_documents(lda, D, "zzz"), "no word that the model knows"),
        (lambda lda: suggest_seeds(lda, 5), "For the number of words, write n_words=5"),
        (lambda lda: topic_table(lda, 5), "For the number of words, write n_words=5"),
        (lambda _: suggest_seeds(make_lda(2, seed_words=None).fit(D)), "no named topic"),
    ],
)
def test_bad_input_is_explained(lda, call, message):
    with pytest.raises(ValueError, match=message):
        call(lda)


@pytest.mark.parametrize("X", [None, [*TEXTS, "rook bishop"]])
def test_suggestions_leave_out_matched_and_single_words(X):
    seeds = {"storage": ["disk"], "chess": ["pawn", "gam*"]}
    model = make_lda(seed_words=seeds, topics_per_label=2).fit([*TEXTS, "rook bishop"])
    suggested = suggest_seeds(model, X)[["label", "seed"]].to_numpy().tolist()
    assert suggested == [["chess", "rook"], ["storage", "raid"], ["storage", "backup"]]


def test_suggestions_leave_a_free_topics_words_alone():
    texts = TEXTS + ["rain cloud wind"] * 6
    model = make_lda(3, share_free_topics=False).fit(texts, Y + [""] * 6)
    assert set(suggest_seeds(model, texts)["seed"]) == {"rook", "gambit", "raid", "backup"}


def chop(text):
    return [word[:-1] if word.endswith("s") else word for word in text.split()]


@pytest.mark.parametrize(
    ("model", "extra"),
    [
        (make_lda(vectorizer=CountVectorizer(analyzer=chop)), "class r*"),
        (make_lda(vectorizer=CountVectorizer(ngram_range=(1, 2))), "c++11"),
        (PageClassifier(PATH_SEEDS, random_state=0), "und die der das ist nicht the c++ 象棋"),
    ],
)
def test_suggestions_work_as_seeds(model, extra):
    texts = [*TEXTS, *[f"pawn rook {extra}"] * 3]
    suggested = suggest_seeds(model.fit(texts), texts, 100)
    seeds = suggested.groupby("label")["seed"].agg(list).to_dict()
    report = find_topic_pipeline(model.set_params(seed_words=seeds).fit(texts)).lda.seed_report_
    assert "rook" in suggested["seed"].tolist()
    assert report["words"].tolist() == [[seed] for seed in suggested["seed"]]
    assert set(report["status"]) == {"matched"}
