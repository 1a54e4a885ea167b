"""Learn the vocabulary that a CountVectorizer would, from partitions that are counted apart."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from sslda.topics import NO_PRUNING, document_range, fit_and_count, vectorize


class WordCounts(NamedTuple):
    """In how many documents each word is, and how often."""

    documents: Counter[str]
    tokens: Counter[str]


def check_vectorizer(vectorizer: Any) -> None:
    """Refuse one that cannot work by partitions. One with a given vocabulary ends up fitted."""
    if not isinstance(vectorizer, CountVectorizer) or isinstance(vectorizer, TfidfVectorizer):
        raise ValueError(
            f"On Dask, vectorizer must be a CountVectorizer, not a {type(vectorizer).__name__}. "
            "Count the words yourself, and pass a Dask array of counts with its vocabulary."
        )
    _unless_empty(vectorizer, [])  # so that scikit-learn checks its parameters


def count_all_words(vectorizer: Any, documents: list[Any]) -> tuple[list[str], csr_array]:
    """Return a partition's own words, none pruned, and their counts."""
    own = clone(vectorizer).set_params(vocabulary=None, **NO_PRUNING)
    counts = _unless_empty(own, documents)
    if counts is None:
        return [], csr_array((len(documents), 0), dtype=np.int32)
    return own.get_feature_names_out().tolist(), csr_array(counts)


def _unless_empty(vectorizer: Any, documents: list[Any]) -> Any:
    try:
        return vectorize(fit_and_count, vectorizer, documents)
    except ValueError as error:
        if "empty vocabulary" not in str(error):
            raise
        return None


def tally_words(words: list[str], counts: csr_array) -> WordCounts:
    columns = np.bincount(counts.indices, minlength=len(words)), counts.sum(axis=0, dtype=np.int64)
    return WordCounts(*(Counter(dict(zip(words, each.tolist(), strict=True))) for each in columns))


def add_word_counts(*parts: WordCounts) -> WordCounts:
    total = WordCounts(Counter(), Counter())
    for part in parts:
        total.documents.update(part.documents)
        total.tokens.update(part.tokens)
    return total


def choose_words(vectorizer: Any, counts: WordCounts, n_docs: int) -> dict[str, int]:
    """Return the column of each word that the vectorizer's pruning leaves."""
    fewest, most = document_range(vectorizer, n_docs)
    words = sorted(word for word, n in counts.documents.items() if fewest <= n <= most)
    if not words:
        raise ValueError(
            "The vectorizer leaves an empty vocabulary. Check that X holds more than stop words, "
            "or lower vectorizer__min_df, or raise vectorizer__max_df."
        )
    totals = np.array([counts.tokens[word] for word in words], np.int64)
    commonest = np.sort(np.argsort(-totals)[: vectorizer.max_features])
    return {words[kept]: column for column, kept in enumerate(commonest)}
