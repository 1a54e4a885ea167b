"""The quick way to count words against CountVectorizer's own."""

import re
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import D, generated_pages
from sklearn.feature_extraction.text import CountVectorizer

from sslda import SemiSupervisedLDA
from sslda.text import WordCounter, _chunks

KINDS = WordCounter, CountVectorizer
PIECES = [*" \t\n\x00\x1c\x7f_-'.aB7", "the", "Disk", "disk", "raid", " raid ", " pawn "]
PIECES += ["İx", "ΟΔΟΣ", "Straße", "é", "e\u0301", "硬盘", "\u212ag", "\xa0", "\ud800"]
corpora = st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), min_size=1)
vectorizers = st.builds(
    WordCounter,
    language=st.none(),
    token_pattern=st.sampled_from([CountVectorizer().token_pattern, r"\S+"]),
    strip_accents=st.sampled_from([None, "unicode"]),
    binary=st.booleans(),
    dtype=st.sampled_from([np.int64, np.float32]),
    vocabulary=st.sampled_from([None, None, None, ["raid", "the", "é", "Disk", "硬盘"]]),
    lowercase=st.booleans(),
    stop_words=st.sampled_from([None, "english", ["raid"]]),
    min_df=st.sampled_from([1, 2, 0.0, 0.3]),
    max_df=st.sampled_from([1.0, 0.7, 1, 3]),
    max_features=st.sampled_from([None, 1, 5]),
)


def plain_params(counter):
    return {name: getattr(counter, name) for name in CountVectorizer().get_params()}


def assert_same_matrix(found, expected):
    assert isinstance(found, type(expected))
    assert found.dtype == expected.dtype
    assert found.nnz == expected.nnz
    np.testing.assert_array_equal(found.toarray(), expected.toarray())


@settings(max_examples=200)
@given(vectorizers, corpora, corpora, st.sampled_from([0, 40, 10**6]))
@pytest.mark.filterwarnings("ignore:Upper case|Your stop_words")
def test_counts_words_and_errors_are_scikit_learns(vectorizer, training, new, kernel_from):
    reference = CountVectorizer(**plain_params(vectorizer))
    with patch.multiple(_chunks, _CHARACTERS_WORTH_KERNEL=kernel_from, _CHARACTERS_PER_BATCH=100):
        try:
            expected = reference.fit_transform(training)
        except ValueError as error:
            with pytest.raises(type(error), match=re.escape(str(error))):
                vectorizer.fit_transform(training)
            return
        assert_same_matrix(vectorizer.fit_transform(training), expected)
        assert vectorizer.vocabulary_ == reference.vocabulary_
        assert plain_params(vectorizer) == reference.get_params()
        assert_same_matrix(vectorizer.transform(new), reference.transform(new))


@settings(max_examples=200)
@given(vectorizers, st.lists(st.text(st.characters(max_codepoint=127)), max_size=5))
@pytest.mark.filterwarnings("ignore:Upper case|Your stop_words")
def test_ascii_text_has_scikit_learns_words(vectorizer, texts):
    ours = vectorizer.set_params(language="auto").build_analyzer()
    theirs = CountVectorizer(**plain_params(vectorizer)).build_analyzer()
    assert list(map(ours, texts)) == list(map(theirs, texts))


SCRIPTS = [*PIECES, "खेती", "\u093f", "東京大学", "の", "コン", "น้ำดี", "м'я", "IŞIK", "물", "½", "&"]


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.sampled_from(SCRIPTS), max_size=30).map("".join)),
    st.sampled_from([None, ["raid pawn", "a&B", "東京大", "the di*"]]),
    st.sampled_from([0, 10**6]),
)
def test_the_quick_way_counts_what_the_analyzer_finds(texts, terms, kernel_from):
    counter, texts = WordCounter(stop_words="english", terms=terms), [*texts, "disk"]
    reference = CountVectorizer(analyzer=counter.build_analyzer())
    with patch.object(_chunks, "_suits_kernel", lambda texts: kernel_from == 0):
        assert_same_matrix(counter.fit_transform(texts), reference.fit_transform(texts))
    assert counter.vocabulary_ == reference.vocabulary_


@given(st.lists(st.binary(max_size=300).map(lambda data: data.decode("latin-1")), min_size=1))
def test_the_kernel_counts_what_split_finds(texts):
    table = bytes(code if code > 127 or code % 3 else 32 for code in range(256))
    with patch.object(_chunks, "_CHARACTERS_WORTH_KERNEL", 0):
        chunks, counts = _chunks.count_chunks(texts, table, tokenize=None)
    assert len(set(chunks)) == len(chunks)
    for text, row in zip(texts, counts.toarray(), strict=True):
        expected = Counter(text.translate(table).split(" "))
        del expected[""]
        assert {chunks[column]: row[column] for column in np.flatnonzero(row)} == expected


def test_ties_for_the_last_of_max_features_fall_as_in_scikit_learn():
    texts = generated_pages(20)[0]
    for dtype in np.int64, np.float32:
        ours, theirs = (kind(max_features=150, dtype=dtype).fit(texts) for kind in KINDS)
        assert ours.vocabulary_ == theirs.vocabulary_


@pytest.mark.parametrize(
    "setting",
    [
        {"ngram_range": (1, 2)},
        {"binary": True},
        {"token_pattern": r"\S+"},
        {"strip_accents": "unicode"},
        {"vocabulary": np.array(["a", "disk"])},
        {"vocabulary": []},
        {"token_pattern": r"[a-d]+"},
        {"analyzer": "char"},
        {"preprocessor": str.title},
        {"min_df": 3, "max_df": 2},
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
    ours, theirs = (outcome(kind(**setting), texts) for kind in KINDS)
    assert ours == theirs


def outcome(vectorizer, texts):
    try:
        return vectorizer.fit_transform(texts).toarray().tolist()
    except ValueError as error:
        return repr(error).replace("WordCounter", "CountVectorizer")


def test_files_bytes_and_lists_of_tokens_are_read(tmp_path):
    (path := tmp_path / "page").write_text("dísk dísk raid", "latin-1")
    for params, document in [
        ({"input": "filename"}, path),
        ({}, path.read_bytes()),
        ({"analyzer": list}, [3, 3, 7]),
    ]:
        counts = WordCounter(encoding="latin-1", **params).fit_transform([document])
        assert counts.toarray().tolist() == [[2, 1]]


def test_a_subclass_keeps_its_own_analyzer():
    class Stemmer(WordCounter):
        def build_analyzer(self):
            return lambda text: [word[:2] for word in text.split()]

    assert Stemmer().fit(["raid rake"]).vocabulary_ == {"ra": 0}


@pytest.mark.parametrize("vectorizer", [None, CountVectorizer(min_df=1), WordCounter()], ids=repr)
def test_an_lda_never_has_its_vectorizer_analyze_a_document(vectorizer, monkeypatch):
    seen = []
    monkeypatch.setattr(CountVectorizer, "build_analyzer", lambda _: seen.append)
    lda = SemiSupervisedLDA(2, max_iter=1, vectorizer=vectorizer).fit(D)
    lda.transform(D)
    assert seen == []
    assert type(lda.vectorizer_) is (WordCounter if vectorizer is None else type(vectorizer))
    assert lda.vectorizer_.get_feature_names_out().tolist() == sorted(set(" ".join(D).split()))
