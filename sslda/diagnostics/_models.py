"""Find the topic model inside an estimator, and take documents the way that leads to it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.validation import check_is_fitted

from sslda.diagnostics._estimators import steps_of
from sslda.pages import PageClassifier
from sslda.quality import QualityForestClassifier, as_texts, find_text
from sslda.text import as_documents, materialize, read_pages
from sslda.topics import SemiSupervisedLDA, TopicCoverage, read_new_counts


class Route(NamedTuple):
    """A fitted topic model, and the estimators that X passes on its way there."""

    steps: tuple[Any, ...]
    lda: SemiSupervisedLDA


class Documents(NamedTuple):
    """The rows of X, as the topic model and as a person would read them."""

    counts: csr_array
    #: None if X is counts.
    readable: list[Any] | None
    #: What the vectorizer was given, or None if X is counts.
    cleaned: list[Any] | None


def find_lda(model: Any) -> SemiSupervisedLDA:
    """Return the fitted topic model that `model` is or holds."""
    return find_route(model).lda


def find_words(model: Any) -> np.ndarray:
    """Return the topic model's words in column order; the columns' numbers if they are unknown."""
    steps, lda = find_route(model)
    if lda.vocabulary_ is not None:
        return lda.vocabulary_
    words = None
    for step in steps:
        if hasattr(step, "vocabulary_"):
            words = step.get_feature_names_out()
        elif words is not None and hasattr(step, "get_feature_names_out"):
            words = step.get_feature_names_out(words)
    n_words = lda.components_.shape[1]
    is_known = words is not None and len(words) == n_words
    return np.asarray(words, object) if is_known else np.arange(n_words)


def read_documents(model: Any, X: Any) -> Documents:
    """Read X, which is what `model` itself takes."""
    steps, lda = find_route(model)
    if isinstance(X, int):  # topic_words takes that number in the place where others take X
        raise ValueError(f"X must be documents. For the number of words, write n_words={X}.")
    X = materialize(X)
    readable = cleaned = _texts_or_none(X)
    for step in steps:
        if isinstance(step, QualityForestClassifier):
            X = readable = _text_column(X)
        elif isinstance(step, PageClassifier):
            X = [page.text for page in step._reader._clean(read_pages(X))]
        else:
            X = step.transform(X)
        cleaned = _texts_or_none(X) or cleaned
        readable = readable or cleaned
    return Documents(read_new_counts(lda, X), readable, cleaned)


def infer_proportions(lda: SemiSupervisedLDA, counts: csr_array) -> np.ndarray:
    """Return what `lda.transform` gives, as an array whatever `set_output` says."""
    return lda._infer(counts)


def find_route(model: Any) -> Route:
    routes = list(_routes(model, ()))
    if len(routes) > 1:
        raise ValueError(
            f"This {type(model).__name__} holds {len(routes)} topic models. Pass the part that "
            "holds the one you mean."
        )
    if not routes:
        name = f"the class {model.__name__}" if isinstance(model, type) else type(model).__name__
        raise ValueError(
            f"Found no topic model in {name}. Pass a fitted SemiSupervisedLDA, PageClassifier or "
            "TopicCoverage, a QualityForestClassifier that was fitted with a coverage on a 'text' "
            "column, or a Pipeline or search that has one of them as a step."
        )
    return routes[0]


def _routes(model: Any, before: tuple[Any, ...]) -> Iterator[Route]:
    if isinstance(model, SemiSupervisedLDA):
        check_is_fitted(model)
        yield Route(before, model)
    elif isinstance(model, TopicCoverage):
        check_is_fitted(model)
        yield Route(before, model.lda_)
    elif isinstance(model, PageClassifier):
        check_is_fitted(model)
        yield Route((*before, model), model.lda_)
    elif isinstance(model, QualityForestClassifier):
        check_is_fitted(model)
        yield from _routes(model.coverage_, (*before, model))
    elif isinstance(model, Pipeline):
        steps = steps_of(model)
        for position, step in enumerate(steps):
            yield from _routes(step, (*before, *steps[:position]))
    elif isinstance(model, FeatureUnion):
        for _, part in model.transformer_list:
            yield from _routes(part, before)
    elif hasattr(model, "best_estimator_"):
        yield from _routes(model.best_estimator_, before)
    elif hasattr(model, "refit"):
        check_is_fitted(model)
        raise ValueError("This search kept no best_estimator_. Fit it with refit=True.")


def _texts_or_none(X: Any) -> list[Any] | None:
    if getattr(X, "ndim", 1) == 2 and X.shape[1] != 1:
        return None
    return as_documents(X, strings_only=False)


def _text_column(X: Any) -> list[Any]:
    """Return the texts of a table of indexes. The texts alone will do as well."""
    name = find_text(getattr(X, "columns", []))
    texts = _texts_or_none(X) if name is None else as_texts(X[name])
    if texts is None:
        raise ValueError("X has no column named 'text'. Pass the table that the model grades.")
    return texts
