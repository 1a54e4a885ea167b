"""The quick way to count words against CountVectorizer's own."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import D
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from sslda import SemiSupervisedLDA
from sslda.topics._input import count_new, fit_and_count

PIECES = [*" \t\n\x00\x1c\x7f_-'.aB7", "the", "Disk", "disk", "raid", " raid ", " pawn "]
PIECES += ["İx", "ΟΔΟΣ", "Straße", "é", "e\u0301", "硬盘", "\u212ag", "\xa0", "\ud800"]
corpora = st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), min_size=1)
vectorizers = st.builds(
    CountVectorizer,
    lowercase=st.booleans(),
    stop_words=st.sampled_from([None, "english", ["raid"]]),
    min_df=st.sampled_from([1, 2, 0.0, 0.3]),
    max_df=st.sampled_from([1.0, 0.7, 1, 3]),
    max_features=st.sampled_from([None, 1, 5]),
)


def assert_same_as_scikit_learn(vectorizer, training, new):
    reference = clone(vectorizer)
    try:
        expected = reference.fit_transform(training)
    except ValueError as error:
        with pytest.raises(type(error), match=re.escape(str(error))):
            fit_and_count(vectorizer, training)
        return
    np.testing.assert_array_equal(fit_and_count(vectorizer, training).toarray(), expected.toarray())
    assert vectorizer.vocabulary_ == reference.vocabulary_
    assert vectorizer.get_params() == reference.get_params()
    for counts in count_new(vectorizer, new), vectorizer.transform(new):
        np.testing.assert_array_equal(counts.toarray(), reference.transform(new).toarray())


@settings(max_examples=200)
@given(vectorizers, corpora, corpora)
def test_counts_words_and_errors_are_scikit_learns(vectorizer, training, new):
    assert_same_as_scikit_learn(vectorizer, training, new)


@pytest.mark.parametrize(
    "setting",
    [
        {"ngram_range": (1, 2)},
        {"binary": True},
        {"token_pattern": r"\S+"},
        {"strip_accents": "unicode"},
        {"vocabulary": np.array(["a", "disk"])},
        {"min_df": 0},
        {"max_df": 1.5},
        {"max_features": 0},
        {"stop_words": "klingon"},
        {"lowercase": "yes"},
    ],
    ids=str,
)
def test_other_and_wrong_settings_mean_what_they_always_do(setting):
    texts = [*D, "a dísk, a disk"]
    reference, vectorizer = CountVectorizer(**setting), CountVectorizer(**setting)
    assert outcome(fit_and_count, vectorizer, texts) == outcome(reference.fit_transform, texts)


def outcome(count, *arguments):
    try:
        return count(*arguments).toarray().tolist()
    except ValueError as error:
        return repr(error)


def test_the_default_vectorizer_never_analyzes_a_document(monkeypatch):
    seen = []
    monkeypatch.setattr(CountVectorizer, "decode", lambda _, text: seen.append(text) or text)
    SemiSupervisedLDA(2, max_iter=1).fit(D).transform(D)
    assert seen == ["disk raid backup pawn rook gambit"]
