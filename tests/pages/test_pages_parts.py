"""The user's own parts and extra features in a `PageClassifier`."""

import numpy as np
import pandas as pd
import pytest
from samples import (
    LEAVES,
    PATH_SEEDS,
    PATHS,
    D,
    generated_pages,
    keep_labels,
    page_classifier,
    seeds_of,
)
from scipy.sparse import coo_matrix, csr_array
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sslda import HierarchicalForestClassifier, PageClassifier, SemiSupervisedLDA
from sslda.pages._base_models import BASE_MODELS
from sslda.pages._features import WordCounts
from sslda.text import TextCleaner

PAGES, TRUTH = generated_pages(20)


@pytest.mark.parametrize("method", ["blend", "paper"])
def test_own_parts_are_cloned_and_used_as_they_are(method):
    lda = SemiSupervisedLDA(topics_per_label=2, max_iter=20, random_state=7)
    forest = HierarchicalForestClassifier(estimator=LogisticRegression(C=100))
    cleaner = TextCleaner(extra_stop_words=["any1"])
    model = PageClassifier(lda=lda, forest=forest, cleaner=cleaner, method=method, random_state=0)
    assert model.fit(PAGES, keep_labels(TRUTH, 10)).score(PAGES, TRUTH) > 0.8
    assert model.lda_.get_params() == lda.get_params()
    assert model.forest_.estimator.C == 100
    assert {"any1", "any2"} & set(model.lda_.vocabulary_) == {"any2"}
    assert not hasattr(lda, "components_")
    assert not hasattr(forest, "classes_")


@pytest.mark.parametrize(
    ("settings", "is_shared"),
    [
        ({}, True),
        ({"binary": True, "min_df": 2}, True),
        ({"ngram_range": (1, 2)}, False),
        ({"strip_accents": "ascii"}, False),
        ({"token_pattern": r"\w+"}, False),
    ],
)
def test_the_lda_shares_the_word_counts_only_if_they_are_its_own(settings, is_shared):
    vectorizer = CountVectorizer(token_pattern=r"\S+").set_params(**settings)
    vectorizer.fit(["café c++ x", "café x owl"])
    texts = ["x café café new x new", "", "c++ owl"]
    counted = WordCounts.of(texts)
    assert np.diff(counted.counts.indptr).tolist() == [3, 0, 2]
    counts = counted.as_counted_by(vectorizer)
    assert (counts is not None) == is_shared
    if is_shared:
        np.testing.assert_array_equal(counts.toarray(), vectorizer.transform(texts).toarray())


def test_a_nested_parameter_keeps_the_other_defaults():
    y = keep_labels(TRUTH, 5)
    plain = page_classifier().fit(PAGES, y)
    nested = page_classifier().set_params(lda__max_iter=plain.lda_.max_iter).fit(PAGES, y)
    np.testing.assert_array_equal(nested.predict_proba(PAGES), plain.predict_proba(PAGES))


def test_only_the_default_lda_gets_free_topics():
    y = keep_labels(TRUTH, 5)
    default = clone(page_classifier().set_params(lda__max_iter=5))
    own = page_classifier(lda=SemiSupervisedLDA(**default.lda.get_params(deep=False)))
    assert default.fit(PAGES, y).lda_.n_components == len(LEAVES) + 8
    assert own.fit(PAGES, y).lda_.n_components is None


def test_a_new_base_model_is_one_more_entry(monkeypatch):
    monkeypatch.setitem(BASE_MODELS, "again", BASE_MODELS["words"])
    model = page_classifier().fit(PAGES, TRUTH)
    assert model.evidence_weights_["again"] == pytest.approx(model.evidence_weights_["words"])
    assert model.explain(PAGES)["label"].tolist() == model.predict(PAGES).tolist()


def test_shortcuts_reach_the_parts():
    model = page_classifier(PATH_SEEDS, lda=SemiSupervisedLDA(), language="de", n_jobs=2)
    model.fit(D, PATHS)
    assert model.lda_.seed_words == PATH_SEEDS
    assert model.cleaner_.language == "de"
    assert model.lda_.n_jobs == model.forest_.n_jobs == model.cleaner_.n_jobs == 2


@pytest.mark.parametrize(
    ("part", "name", "own", "shortcut"),
    [
        ("lda", "seed_words", PATH_SEEDS, {"Games/Chess": ["rook"]}),
        ("cleaner", "language", "en", "de"),
        ("forest", "min_confidence", 0.9, 0.5),
    ],
)
def test_a_part_wins_over_its_shortcut_with_a_warning(part, name, own, shortcut):
    model = page_classifier().set_params(**{f"{part}__{name}": own}).fit(D, PATHS)
    model.set_params(**{name: own}).fit(D, PATHS)
    with pytest.warns(UserWarning, match=f"{name} is ignored, because {part} has") as caught:
        model.set_params(**{name: shortcut}).fit(D, PATHS)
    assert [each.filename for each in caught] == [__file__]
    assert getattr(getattr(model, f"{part}_"), name) == own


def test_the_seeds_of_the_lda_are_enough():
    assert page_classifier(lda=SemiSupervisedLDA(seed_words=PATH_SEEDS)).fit(D).score(D, PATHS) == 1


def test_it_is_silent_unless_verbose(capsys):
    page_classifier().fit(D, PATHS)
    assert capsys.readouterr() == ("", "")
    page_classifier(verbose=1).fit(D, PATHS)
    assert "fold" in capsys.readouterr().err


def marked_pages(seed):
    """The class shows only in punctuation, which cleaning drops."""
    pages, paths = generated_pages(20, signal=0, seed=seed)
    marks = dict(zip(LEAVES, "!?;,", strict=True))
    return [page + marks[path] for page, path in zip(pages, paths, strict=True)], paths


def count_marks(texts):
    return np.array([[text.count(mark) for mark in "!?;,$"] for text in texts])


@pytest.mark.parametrize(
    "convert",
    [np.asarray, np.ndarray.tolist, csr_array, coo_matrix, pd.DataFrame, lambda x: 1e6 * x + 1e9],
)
@pytest.mark.parametrize("n_labels", [5, 20])
def test_informative_features_help(convert, n_labels):
    pages, paths = marked_pages(0)
    extra = FunctionTransformer(lambda texts: convert(count_marks(texts)))
    model = page_classifier(extra_features=extra).fit(pages, keep_labels(paths, n_labels))
    assert model.score(*marked_pages(1)) > (0.9 if n_labels == 20 else 0.5)


def test_the_marks_are_hidden_from_the_words():
    assert page_classifier().fit(*marked_pages(0)).score(*marked_pages(1)) < 0.45


@pytest.mark.parametrize("has_labels", [False, True])
def test_a_transformer_is_cloned_and_seeded(has_labels):
    extra = make_pipeline(TfidfVectorizer(), TruncatedSVD(2))
    model = page_classifier(PATH_SEEDS, extra_features=extra).fit(D, PATHS if has_labels else None)
    assert model.score(D, PATHS) == 1
    assert model.extra_features_[1].random_state is not None
    assert extra[1].random_state is None
    assert not hasattr(extra[0], "vocabulary_")


def test_a_transformer_gets_natural_text():
    seen = []

    def lengths(texts):
        seen.append(texts)
        return [[len(text)] for text in texts]

    model = page_classifier(extra_features=FunctionTransformer(lengths))
    model.fit(["<p>The Disk isn't full.</p><script>x</script>", b"A pawn!"], ["a", "b"])
    with pytest.warns(UserWarning, match="binary files"):
        model.predict(["<b>Is it</b> a rook?", b"%PDF-1.4\0\0"])
    assert seen == [["The Disk isn't full.", "A pawn!"], ["Is it a rook?", ""]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: np.full((len(texts), 2), np.nan), "table of finite numbers.*NaN"),
        (lambda texts: np.ones(len(texts)), "table of finite numbers.*2D"),
        (lambda texts: [[text] for text in texts], "table of finite numbers"),
        (lambda texts: [{"length": len(text)} for text in texts], "table of finite numbers"),
        (lambda texts: np.ones((3, 2)), "3 rows for 4 pages"),
        (lambda texts: np.eye(len(texts)), "1 columns, but 4 in fit"),
    ],
)
def test_bad_features(function, message):
    model = page_classifier(extra_features=FunctionTransformer(function))
    with pytest.raises(ValueError, match=f"extra_features .*{message}"):
        model.fit(D, PATHS).predict(D[:1])


def test_an_lda_whose_names_are_not_the_classes():
    lda = SemiSupervisedLDA(seed_words=seeds_of(["Computers", "Games"]), use_labels=False)
    model = page_classifier(lda=lda.set_params(random_state=0)).fit(PAGES, keep_labels(TRUTH, 10))
    assert model.score(PAGES, TRUTH) > 0.8


def test_the_papers_method_infers_no_labels_and_has_no_blend():
    model = PageClassifier(method="paper", random_state=0).fit(PAGES, TRUTH)
    assert (model.lda_.infer_labels, model.forest_.blend) == (False, False)
