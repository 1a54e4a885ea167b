"""The words that a WordCounter's output carries to the next step."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from samples import PATH_SEEDS, PATHS, D, S, assert_same_fit, run_python
from scipy.sparse import csr_array, hstack
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC

import sslda
from sslda import HierarchicalForestClassifier, SemiSupervisedLDA, TopicCoverage, diagnostics
from sslda.text import TextCleaner, WordCounter, counter_of

WORDS = sorted(set(" ".join(D).split()))


def make_lda(seed_words=S, **params):
    return SemiSupervisedLDA(seed_words=seed_words, max_iter=20, random_state=0, **params)


def pipeline(**params):
    forest = HierarchicalForestClassifier(5, random_state=0)
    steps = [("words", WordCounter()), ("lda", make_lda(PATH_SEEDS)), ("forest", forest)]
    return Pipeline(steps, **params)


def test_seeds_match_as_if_the_lda_had_counted_the_text():
    texts = [*D, "the hard Dísk", "c++11 gambits"]
    seeds = {"a": ["DÏSK", "hard disk", "the", "c++11"], "b": ["GAMB*", "absent", "a b c"]}
    counter = WordCounter(stop_words="english", strip_accents="unicode", ngram_range=(1, 2))
    counter.set_params(terms=[])  # or the LDA would add its seeds
    with pytest.warns(UserWarning, match="a stop word"):
        behind = make_pipeline(clone(counter), make_lda(seeds)).fit(texts)
    with pytest.warns(UserWarning, match="a stop word"):
        inside = make_lda(seeds, vectorizer=counter).fit(texts)
    pd.testing.assert_frame_equal(behind[-1].seed_report_, inside.seed_report_)
    assert set(inside.seed_report_["status"]) == {"matched", "changed", "lost"}
    assert_same_fit(behind[-1], inside)
    assert behind[-1].top_words() == inside.top_words()
    assert behind[-1].n_features_in_ == len(inside.vocabulary_)
    np.testing.assert_array_equal(behind.transform(D), inside.transform(D))
    np.testing.assert_array_equal(behind[-1].transform(D), inside.transform(D))


@pytest.mark.parametrize("n_copies", [1, 3000])  # in Python, and by the kernel
def test_the_keywords_of_coverage_are_counted_as_their_tokenizer_finds_them(n_copies):
    texts = [
        "The 2 owls_hunt 3d e-mail, 1990s café—naïve a é _x x9 " * n_copies,
        "猫头鹰是一种鸟, 夜里捕捉老鼠。 我们 owl",
        "किसान खेती करता है। フクロウは夜に狩る м'ясо 한 국어",
    ]
    counter = TopicCoverage()._part("lda").vectorizer.set_params(max_features=None)
    slow = CountVectorizer(analyzer=counter.build_analyzer())
    texts *= 8
    np.testing.assert_array_equal(
        counter.fit_transform(texts).toarray(), slow.fit_transform(texts).toarray()
    )
    assert counter.vocabulary_ == slow.vocabulary_


def test_the_error_behind_a_count_vectorizer_names_it():
    with pytest.raises(ValueError, match=r"sslda\.text\.WordCounter"):
        make_pipeline(CountVectorizer(), make_lda()).fit(D)


def test_column_numbers_and_a_vocabulary_work_as_with_any_matrix():
    X = WordCounter().fit_transform(D)
    assert make_lda({"a": [0]}).fit(X).seed_report_["words"][0] == WORDS[:1]
    assert make_lda(vocabulary=WORDS).fit(X).vocabulary_.tolist() == WORDS
    renamed = make_lda(None, vocabulary=[word.upper() for word in WORDS]).fit(X)
    assert renamed.vocabulary_[0] == WORDS[0].upper()
    assert len(renamed.transform(X)) == len(D)
    with pytest.raises(ValueError, match="vocabulary differs"):
        make_lda(vocabulary=WORDS[::-1]).fit(X)


@pytest.fixture(params=["spmatrix", "sparray"])
def square(request):
    """Counts with as many rows as words, so that a transpose has the same shape."""
    config = {"sparse_interface": request.param}
    if "sparse_interface" not in sklearn.get_config():
        config = {}
    with sklearn.config_context(**config):
        X, plain = (kind().fit_transform(D + D[:2]) for kind in (WordCounter, CountVectorizer))
    assert isinstance(X, type(plain))
    assert X.shape[0] == X.shape[1]
    return X


def test_rows_and_copies_keep_the_words(square):
    X, is_taken = square, np.arange(6) % 2 == 0
    for kept in [
        *[X[1:], X[[2, 0]], X[is_taken], X[:2, :], X[[1], ...], X.copy()],
        *[*train_test_split(X), pickle.loads(pickle.dumps(X))],
    ]:
        assert counter_of(kept).get_feature_names_out().tolist() == WORDS


def test_nothing_with_other_columns_has_words(square):
    X, order = square, np.arange(6)[::-1]
    resized = X.copy()
    resized.resize(6, 7)
    for other in [
        *[X[:, order], X[:, ::-1], X[..., order], X[:, 1:], X[order[:, None], order]],
        *[X[order, order], X.T.tocsr(), X @ X, resized],
        *[X.reshape(3, 12).tocsr(), hstack([X[:, 3:], X[:, :3]]), X * 2],
        SelectKBest(chi2, k=3).fit_transform(X, order % 2),
    ]:
        assert counter_of(other) is None


def test_a_later_fit_changes_neither_the_output_nor_the_model():
    counter = WordCounter()
    X = counter.fit_transform(D)
    counter.set_params(lowercase=False).fit(["other words"])
    lda = make_lda({"a": ["DISK"]}).fit(X)
    assert lda.vocabulary_.tolist() == WORDS
    assert lda.seed_report_["words"][0] == ["disk"]


@pytest.mark.parametrize("model", [make_lda(), TopicCoverage(2)], ids=["lda", "coverage"])
@pytest.mark.parametrize("is_text", [False, True])
def test_counts_of_other_words_are_refused(model, is_text):
    model = clone(model).fit(D if is_text else WordCounter().fit_transform(D))
    same = WordCounter().fit_transform(D)
    np.testing.assert_array_equal(model.transform(same), model.transform(csr_array(same)))
    for texts in [text.replace("rook", "king") for text in D], ["one two"]:
        with pytest.raises(ValueError, match="call its transform, not its fit_transform"):
            model.transform(WordCounter().fit_transform(texts))


def test_batches_match_seeds_as_text_does():
    counter, seeds = WordCounter().fit(D), {"a": ["DISK"], "b": ["gamb*"]}
    behind, inside = make_lda(seeds), make_lda(seeds, vocabulary=WORDS)
    for batch in D, D[::-1]:
        behind.partial_fit(counter.transform(batch))
        inside.partial_fit(batch)
    assert_same_fit(behind, inside)
    assert behind.n_features_in_ == len(WORDS)


def test_the_words_survive_cross_validation_and_other_steps():
    X = WordCounter().fit_transform(D * 5)
    assert cross_val_score(pipeline()[1:], X, PATHS * 5, cv=2, error_score="raise").min() > 0.4
    ours, theirs = (
        make_pipeline(kind(), TfidfTransformer(), LinearSVC(random_state=0)).fit(D, PATHS)
        for kind in (WordCounter, CountVectorizer)
    )
    np.testing.assert_allclose(ours.decision_function(D), theirs.decision_function(D))


def test_a_pipeline_of_tables_names_its_words_everywhere():
    model = make_pipeline(TextCleaner(), WordCounter(token_pattern=r"\S+"), make_lda())
    pages = pd.DataFrame({"page": [f"<p>{text} C++" for text in D]})
    theta = model.set_output(transform="pandas").fit_transform(pages)
    assert list(theta) == list(model.get_feature_names_out()) == sorted(S)
    assert "c++" in model[-1].vocabulary_
    assert "pawn" in diagnostics.topic_table(model, pages).to_string()
    coverage = make_pipeline(WordCounter(), TopicCoverage(2)).fit(D)[-1]
    assert set().union(*coverage.topic_keywords_.values()) == set(WORDS)


def test_it_pickles_and_saves(tmp_path):
    model = pipeline().fit(D * 5, PATHS * 5)
    sslda.save(model, tmp_path / "model")
    for twin in pickle.loads(pickle.dumps(model)), sslda.load(tmp_path / "model"):
        assert twin[1].top_words() == model[1].top_words()
        assert twin[1].n_features_in_ == len(WORDS)
        np.testing.assert_array_equal(twin.predict_proba(D), model.predict_proba(D))
        assert_same_fit(twin.fit(D * 5, PATHS * 5)[1], model[1])


@pytest.mark.parametrize("terms", [["a\0b", "c"], [""], ["", "é"], [(1, 2), (3,)]], ids=repr)
def test_any_terms_survive_pickling(terms):
    counter = WordCounter(analyzer=list).fit([terms])
    assert pickle.loads(pickle.dumps(counter)).vocabulary_ == counter.vocabulary_


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_a_cached_search_fits_the_topics_once_a_fold(mmap_mode, tmp_path, monkeypatch):
    grid, fits = {"forest__n_estimators": [3, 4, 5]}, []
    expected = GridSearchCV(pipeline(), grid, cv=2).fit(D * 5, PATHS * 5)
    sample = SemiSupervisedLDA._sample
    monkeypatch.setattr(SemiSupervisedLDA, "_sample", lambda *a: fits.append(1) or sample(*a))
    model = pipeline(memory=joblib.Memory(tmp_path, mmap_mode=mmap_mode, verbose=0))
    texts = [f"{text} {'disk ' * row}" for row, text in enumerate(D * 5)]  # the folds must differ
    GridSearchCV(model, grid, cv=2, error_score="raise").fit(texts, PATHS * 5)
    assert len(fits) == 2 + 1
    found = GridSearchCV(model, grid, cv=2).fit(D * 5, PATHS * 5)
    np.testing.assert_array_equal(found.predict_proba(D), expected.predict_proba(D))


@pytest.mark.slow
def test_the_output_has_one_hash_in_every_process():
    code = """
        import joblib
        from sslda.text import WordCounter
        print(joblib.hash(WordCounter(stop_words=["raid"]).fit_transform(["disk raid rook"])))
    """
    assert run_python(code, PYTHONHASHSEED=1) == run_python(code, PYTHONHASHSEED=2)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("disk raid", "single string"),
        (b"disk raid", "single string"),
        (pd.Series(["disk", None]), "Row 1 of X"),
        (["disk", ["raid"]], "Row 1 of X is a list"),
        (np.ones((2, 3)), "holds no text"),
        (pd.DataFrame({"a": ["disk"], "b": ["raid"]}), "2 columns"),
    ],
)
def test_bad_input_is_named(X, message):
    for method in WordCounter().fit, WordCounter().fit(D).transform:
        with pytest.raises(ValueError, match=message):
            method(X)


def test_transform_needs_a_fit_or_a_vocabulary():
    with pytest.raises(NotFittedError):
        WordCounter().transform(D)
    X = WordCounter(vocabulary=["raid", "disk"]).transform(iter(D))
    assert make_lda(None).fit(X).vocabulary_.tolist() == ["raid", "disk"]
    assert X.counter.transform([]).shape == (0, 2)


@pytest.mark.parametrize("nothing", [[], (), np.array([], object)], ids=repr)
def test_no_documents_give_no_rows(nothing):
    assert WordCounter().fit(["disk raid"]).transform(nothing).shape == (0, 2)
