"""Count words as a plain CountVectorizer does, but with no Python step for each token.

Its own loop takes longer than a fit with few topics. Any other vectorizer is simply called.
"""

import re
from array import array
from collections import defaultdict
from itertools import compress, count
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array
from sklearn.feature_extraction.text import CountVectorizer

NO_PRUNING = {"min_df": 1, "max_df": 1.0, "max_features": None}
_FREE_SETTINGS = {*NO_PRUNING, "stop_words", "lowercase", "encoding", "decode_error"}
_DEFAULTS = CountVectorizer().get_params()
_ASCII_SEPARATORS = {code: " " for code in range(128) if not re.match(r"\w", chr(code))}


def fit_and_count(vectorizer: Any, documents: list[Any]) -> Any:
    """Return ``vectorizer.fit_transform(documents)``, and leave the vectorizer fitted."""
    if _is_plain(vectorizer, documents):
        words, counts = _count_all(vectorizer, documents)
        try:
            _learn_vocabulary(vectorizer, words, counts)
            return select_words(vectorizer.vocabulary_, words, counts)
        except ValueError:
            pass  # no word is left or a setting is wrong, which scikit-learn explains best
    return vectorizer.fit_transform(documents)


def count_new(vectorizer: Any, documents: list[Any]) -> Any:
    """Return ``vectorizer.transform(documents)``."""
    if not _is_plain(vectorizer, documents):
        return vectorizer.transform(documents)
    return select_words(vectorizer.vocabulary_, *_count_all(vectorizer, documents))


def _is_plain(vectorizer: Any, documents: list[Any]) -> bool:
    if type(vectorizer) is not CountVectorizer or any(type(doc) is not str for doc in documents):
        return False
    settings = vectorizer.get_params(deep=False)
    return (
        all(
            type(settings[name]) is type(default) and settings[name] == default
            for name, default in _DEFAULTS.items()
            if name not in _FREE_SETTINGS
        )
        and all(_is_count(df) or _is_share(df) for df in (vectorizer.min_df, vectorizer.max_df))
        and (vectorizer.max_features is None or _is_count(vectorizer.max_features))
    )


def _is_count(value: Any) -> bool:
    return isinstance(value, int | np.integer) and bool(value >= 1)


def _is_share(value: Any) -> bool:
    return isinstance(value, float) and 0 <= value <= 1


def _count_all(vectorizer: CountVectorizer, documents: list[str]) -> tuple[list[str], csc_array]:
    """Count every word, stop words too, and in ASCII text single letters too."""
    prepare, tokenize = vectorizer.build_preprocessor(), vectorizer.build_tokenizer()
    column_of: dict[str, int] = defaultdict(count().__next__)
    columns, bounds = array("i"), [0]
    for text in map(prepare, documents):
        tokens = text.translate(_ASCII_SEPARATORS).split() if text.isascii() else tokenize(text)
        columns.fromlist(list(map(column_of.__getitem__, tokens)))
        bounds.append(len(columns))
    parts = np.ones(len(columns), np.int32), np.asarray(columns), bounds
    counts = csr_array(parts, (len(documents), len(column_of))).tocsc()
    counts.sum_duplicates()
    return list(column_of), counts


def document_range(vectorizer: CountVectorizer, n_docs: int) -> list[Any]:
    """Return the fewest and the most documents that a kept word may be in."""
    limits = vectorizer.min_df, vectorizer.max_df
    return [df if isinstance(df, Integral) else df * n_docs for df in limits]


def _learn_vocabulary(vectorizer: CountVectorizer, words: list[str], counts: csc_array) -> None:
    """Prune the words, and fit the vectorizer on one document that holds the rest."""
    pruning = {name: getattr(vectorizer, name) for name in NO_PRUNING}
    fewest, most = document_range(vectorizer, counts.shape[0])
    n_docs = np.diff(counts.indptr)
    try:
        vectorizer.set_params(**NO_PRUNING)
        vectorizer.fit([" ".join(compress(words, (fewest <= n_docs) & (n_docs <= most)))])
        if pruning["max_features"] is not None:
            totals = select_words(vectorizer.vocabulary_, words, counts).sum(axis=0, dtype=np.int64)
            commonest = np.argsort(-totals)[: pruning["max_features"]]
            vectorizer.fit([" ".join(vectorizer.get_feature_names_out()[commonest])])
    finally:
        vectorizer.set_params(**pruning)


def select_words(vocabulary: dict[str, int], words: list[str], counts: csc_array) -> csr_array:
    """Keep the vocabulary's words, each in its own column."""
    columns = np.array([vocabulary.get(word, -1) for word in words], np.int32)
    known = np.argsort(columns)[np.count_nonzero(columns < 0) :]
    kept = counts[:, known].tocsr()
    parts = kept.data, columns[known][kept.indices], kept.indptr
    return csr_array(parts, (counts.shape[0], len(vocabulary)))
