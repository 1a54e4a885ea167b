"""Coherence against gensim's, and against a slow, obvious twin."""

from itertools import combinations
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import D, S
from sklearn.feature_extraction.text import CountVectorizer

from sslda import SemiSupervisedLDA
from sslda.datasets import load_api_docs
from sslda.diagnostics import _topics, topic_table, topic_words

WORDS = ["disk", "raid", "backup", "pawn", "rook", "gambit", "zzz"]


def naive_windows(tokens, size):
    held = set(tokens[:size])
    yield held
    for start in range(1, len(tokens) - size + 1):
        held = held - {tokens[start - 1]} | {tokens[start + size - 1]}
        yield held


def naive_coherence(top, documents, size):
    """Return the mean NPMI and UMass."""

    def share(contexts, *words):
        return sum(context.issuperset(words) for context in contexts) / len(contexts)

    wholes = [set(tokens) for tokens in documents]
    windows = [held for tokens in documents for held in naive_windows(tokens, size or 10**6)]
    scores = []
    for first, second in combinations(top, 2):
        joint = share(windows, first, second) + 1e-12
        chance = share(windows, first) * share(windows, second)
        both, alone = share(wholes, first, second) + 1e-12, share(wholes, first)
        scores.append(
            (log(joint / chance) / -log(joint) if chance else -1, log(both / alone) if alone else 0)
        )
    return np.mean(scores, axis=0)


@pytest.fixture(scope="module")
def lda():
    return SemiSupervisedLDA(seed_words=S, random_state=0).fit(D)


@given(
    st.lists(st.lists(st.sampled_from(WORDS), max_size=30), min_size=1, max_size=8),
    st.sampled_from([None, 2, 3, 10, 10**30]),
    st.sampled_from([1, 50, 10**6]),
)
def test_coherence_equals_its_twin(lda, documents, window, cells_per_batch):
    documents = [*documents, []]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_topics, "_CELLS_PER_BATCH", cells_per_batch)
        table = topic_table(lda, map(" ".join, documents), window=window)
    expected = [naive_coherence(top, documents, window) for top in lda.top_words().values()]
    np.testing.assert_allclose(table[["npmi", "umass"]], expected, atol=1e-9)


@pytest.fixture(scope="module")
def corpus():
    texts = [*load_api_docs().data[::6], ""]
    return texts, SemiSupervisedLDA(6, max_iter=30, random_state=0).fit(texts)


def gensim_coherence(model, texts, measure, window=None, relevance=1.0):
    pytest.importorskip("gensim")
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    tops = topic_words(model, relevance=relevance).groupby("topic", sort=False)["word"].agg(list)
    tokens = list(map(model.vectorizer_.build_analyzer(), texts))
    return CoherenceModel(
        topics=tops.tolist(),
        texts=tokens,
        dictionary=Dictionary([*tokens, model.vocabulary_.tolist()]),
        coherence=measure,
        window_size=window,
        processes=1,
    ).get_coherence_per_topic()


@pytest.mark.slow
@pytest.mark.parametrize(("window", "relevance"), [(None, 1), (2, 1), (10, 1), (10, 0), (110, 0.6)])
def test_coherence_equals_gensims(corpus, window, relevance):
    texts, model = corpus
    table = topic_table(model, texts, window=window, relevance=relevance)
    for column, measure in ("npmi", "c_npmi"), ("umass", "u_mass"):
        expected = gensim_coherence(model, texts, measure, window or 10**6, relevance)
        np.testing.assert_allclose(table[column], expected, rtol=0, atol=1e-12)


@pytest.mark.slow
def test_umass_equals_gensims_where_words_are_absent(corpus):
    texts, model = corpus
    table = topic_table(model, texts[:5])
    assert table["n_absent"].any()
    np.testing.assert_allclose(table["umass"], gensim_coherence(model, texts[:5], "u_mass"))


@pytest.mark.parametrize("window", [None, 10])
@pytest.mark.parametrize(("texts", "n_absent"), [(["disk raid", "pawn"], [2, 1]), ([""], [3, 3])])
def test_coherence_is_finite_on_text_that_lacks_a_top_word(lda, texts, n_absent, window):
    table = topic_table(lda, texts, window=window)
    assert np.isfinite(table[["npmi", "umass"]].to_numpy()).all()
    assert table["n_absent"].tolist() == n_absent


@pytest.mark.slow
def test_counts_score_as_their_text_does(corpus):
    texts, model = corpus
    assert topic_table(model, model.vectorizer_.transform(texts)).equals(topic_table(model, texts))


def test_a_window_refuses_n_grams():
    vectorizer = CountVectorizer(ngram_range=(1, 2))
    model = SemiSupervisedLDA(2, vectorizer=vectorizer, random_state=0).fit(D)
    with pytest.raises(ValueError, match="counts n-grams"):
        topic_table(model, D, window=10)
