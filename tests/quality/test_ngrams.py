"""The n-gram models and the measure of cohesion, against slow twins."""

from collections import Counter
from itertools import combinations, pairwise
from unittest.mock import patch

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslda.quality import DocumentFrequencies, NgramCounts, NgramModels, _cohesion, _ngrams

TOKENS = st.lists(st.sampled_from([0, 1, 2, 7, 2**32 - 1]), max_size=30)
CORPORA = st.lists(st.tuples(TOKENS, st.integers(0, 2)), min_size=2, max_size=6)
SMOOTHING = _ngrams._DISCOUNT, _ngrams._CONCENTRATION, _ngrams._UNSEEN_PROBABILITY


def arrays(corpus):
    return [np.array(tokens, np.uint32) for tokens, _ in corpus], np.array([g for _, g in corpus])


def expected_scores(corpus, document, min_counts):
    order, texts = len(min_counts), [tokens for tokens, _ in corpus]
    totals = Counter(
        tuple(tokens[at : at + n])
        for tokens in texts
        for n in range(1, order + 1)
        for at in range(len(tokens) - n + 1)
    )
    rare = {
        ngram
        for ngram in totals
        if any(totals[ngram[:n]] < min_counts[n - 1] for n in range(1, len(ngram) + 1))
    }

    def mean(training, n):
        scores = naive.ngram_log_probabilities(training, document, n, *SMOOTHING, rare)
        return sum(scores) / max(1, len(scores))

    by_group = [[tokens for tokens, group in corpus if group == each] for each in range(3)]
    return [*(mean(training, order) for training in [*by_group, texts]), mean(texts, 1)]


@given(CORPORA, TOKENS, st.integers(1, 4), st.sampled_from([4, 1000]), st.integers(0, 1))
def test_the_kernels_match_their_twin(corpus, document, order, limit, n_left_out):
    with patch.object(_ngrams, "_MAX_NGRAMS", limit):
        counts = NgramCounts.fit(*arrays(corpus), 3, order)
    assert len(counts.tokens) <= 1 + order * limit
    rest = counts.without(*arrays(corpus[:n_left_out]))
    by_group, unigram = NgramModels(rest).score(np.array(document, np.uint32))
    expected = expected_scores(corpus[n_left_out:], document, counts.min_counts)
    np.testing.assert_allclose([*by_group, unigram], expected, rtol=1e-5)


def test_a_long_document_does_not_underflow():
    models = NgramModels(NgramCounts.fit(*arrays([([1, 2, 1, 2], 0)]), 1, 2))
    short, long = (models.score(np.full(n, 9, np.uint32))[0] for n in (1, 5000))
    np.testing.assert_allclose(long, short)


@given(CORPORA, st.lists(st.integers(0, 12), min_size=2, max_size=200))
def test_cohesion_is_the_mean_cosine_of_passages(corpus, words):
    documents = arrays(corpus)[0]
    frequencies = DocumentFrequencies.fit(documents).without(documents[:1])
    n_having = np.array([sum(word in each for each in documents[1:]) for word in range(13)])
    idf = np.log((1 + len(documents)) / (1 + n_having))
    n_passages = max(2, len(words) // _cohesion._PASSAGE_WORDS)
    counts = np.zeros((n_passages, 13))
    for at, word in enumerate(words):
        counts[at * n_passages // len(words), word] += 1
    vectors = [row / np.linalg.norm(row) for row in np.log1p(counts) * np.sqrt(idf)]
    pairs = combinations(vectors, 2), pairwise(vectors)
    expected = [np.mean([first @ second for first, second in each]) for each in pairs]
    assert _cohesion.cohesion(np.array(words, np.uint32), frequencies) == pytest.approx(expected)
