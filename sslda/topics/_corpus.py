"""Read X into counts, the same way in `fit` and afterwards."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.validation import validate_data

from sslda.topics._counting import count_new, fit_and_count
from sslda.topics._input import as_counts, as_documents, as_words, materialize


class Corpus(NamedTuple):
    """Training counts, their words if known, and the fitted vectorizer if X was text."""

    counts: csr_array
    words: np.ndarray | None
    vectorizer: Any


def default_vectorizer() -> CountVectorizer:
    return CountVectorizer(stop_words="english")


def read_training_corpus(lda: BaseEstimator, X: Any) -> Corpus:
    """Read X for `fit`. For a matrix, this sets `n_features_in_` and `feature_names_in_`."""
    X = materialize(X)
    documents = as_documents(X, strings_only=lda.vectorizer is None)
    if documents is not None:
        vectorizer = unfitted_vectorizer(lda)
        counts = as_counts(vectorize(fit_and_count, vectorizer, documents))
        if counts.shape[0] != len(documents):
            raise ValueError("The vectorizer must return one row of counts for each document.")
        return Corpus(counts, np.asarray(vectorizer.get_feature_names_out(), object), vectorizer)

    counts, words = as_counts(X), _given_words(lda)
    validate_data(lda, X, skip_check_array=True)
    if words is None and hasattr(lda, "feature_names_in_"):
        words = as_words(lda.feature_names_in_)
    if words is not None and len(words) != counts.shape[1]:
        raise ValueError(
            f"vocabulary has {len(words)} words, but X has {counts.shape[1]} columns. "
            "Pass the vocabulary of the vectorizer that made X."
        )
    _check_column_names(X, words)
    return Corpus(counts, words, None)


def read_new_counts(lda: BaseEstimator, X: Any, owner: BaseEstimator | None = None) -> csr_array:
    """Read X for a fitted model. Errors name its `owner`, if it is part of another estimator."""
    X = materialize(X)
    documents = as_documents(X, strings_only=lda.vectorizer is None)
    if documents is None:
        if hasattr(lda, "feature_names_in_") and hasattr(X, "columns"):
            validate_data(lda, X, skip_check_array=True, reset=False)
        _check_column_names(X, lda.vocabulary_)
        counts = as_counts(X)
    elif lda.vectorizer_ is None:
        raise ValueError(
            "X is text, but this model was fitted on counts. Pass it through the vectorizer that "
            "made those counts, or fit the model on text."
        )
    else:
        counts = as_counts(vectorize(count_new, lda.vectorizer_, documents))

    n_words = lda.components_.shape[1]
    if counts.shape[1] != n_words:
        name = type(lda if owner is None else owner).__name__
        raise ValueError(
            f"X has {counts.shape[1]} features, but {name} is expecting {n_words} "
            "features as input. Count new documents with the vectorizer that was fitted on the "
            "training documents: call its transform, not its fit_transform."
        )
    return counts


def _check_column_names(X: Any, words: np.ndarray | None) -> None:
    """Refuse a table whose columns are named by the words, but not by each in its place."""
    names = list(getattr(X, "columns", []))
    if words is not None and names != words.tolist() and not set(names).isdisjoint(words):
        raise ValueError(
            "The columns of X must be the vocabulary's words, in the same order. "
            "Pass X.reindex(columns=vocabulary, fill_value=0)."
        )


def _given_words(lda: BaseEstimator) -> np.ndarray | None:
    return None if lda.vocabulary is None else as_words(lda.vocabulary)


def unfitted_vectorizer(lda: BaseEstimator) -> Any:
    given, words = lda.vectorizer, _given_words(lda)
    if given is not None and not all(
        hasattr(given, method) for method in ("fit_transform", "get_feature_names_out")
    ):
        raise ValueError(
            "vectorizer must have fit_transform and get_feature_names_out, as CountVectorizer "
            f"has, and {given!r} has not. Without words, pass its output as X instead."
        )
    vectorizer = default_vectorizer() if given is None else clone(given)
    if words is not None:
        if getattr(vectorizer, "vocabulary", "unsupported") is not None:
            raise ValueError(
                "vocabulary is set, but the vectorizer has its own or takes none. "
                "Leave vocabulary=None."
            )
        vectorizer.set_params(vocabulary=words.tolist())
    return vectorizer


def vectorize(count: Callable[..., Any], vectorizer: Any, documents: list[Any]) -> Any:
    try:
        return count(vectorizer, documents)
    except UnicodeDecodeError as error:
        rows = [n for n, doc in enumerate(documents) if doc == error.object]
        raise ValueError(
            f"{f'Row {rows[0]}' if rows else 'A document'} of X is not valid {error.encoding}. "
            "Decode it first, or set vectorizer__encoding or vectorizer__decode_error."
        ) from error
