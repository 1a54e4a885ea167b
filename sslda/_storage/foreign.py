"""The records of scikit-learn's estimators, from their public attributes."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from sslda._storage import checks as c
from sslda._storage.hierarchy import read_forest, write_forest
from sslda._trees import CompactForest


def write_vectorizer(vectorizer: CountVectorizer) -> dict[str, Any]:
    fields = {"vocabulary_": vectorizer.get_feature_names_out()}
    if isinstance(vectorizer, TfidfVectorizer):
        if not vectorizer.use_idf:
            raise c.Unstorable("it has use_idf=False. Use CountVectorizer and TfidfTransformer.")
        fields["idf_"] = vectorizer.idf_
    return fields


def read_vectorizer(vectorizer: CountVectorizer, stored: c.Record) -> None:
    words = stored.read("vocabulary_", c.array("labels", "words")).tolist()
    vectorizer.vocabulary_ = {word: column for column, word in enumerate(words)}
    c.require(len(vectorizer.vocabulary_) == len(words), "a word is there twice")
    vectorizer.fixed_vocabulary_ = vectorizer.vocabulary is not None
    if isinstance(vectorizer, TfidfVectorizer):
        vectorizer.idf_ = _read_idf(stored, "words")


def write_tfidf(tfidf: TfidfTransformer) -> dict[str, Any]:
    return {"idf_": tfidf.idf_ if tfidf.use_idf else np.ones(tfidf.n_features_in_)}


def read_tfidf(tfidf: TfidfTransformer, stored: c.Record) -> None:
    tfidf.idf_ = _read_idf(stored, "features")


def _read_idf(stored: c.Record, length: str) -> np.ndarray:
    idf = stored.read("idf_", c.array("reals", length))
    c.require(idf.any(), "idf_ is all zero")
    return idf


def write_scaler(scaler: StandardScaler) -> dict[str, Any]:
    return {name: getattr(scaler, name) for name in ("n_samples_seen_", "mean_", "var_", "scale_")}


def read_scaler(scaler: StandardScaler, stored: c.Record) -> None:
    scaler.n_samples_seen_ = stored.read("n_samples_seen_", c.anything)
    by_feature = c.optional(c.array("reals", "features", finite=False))
    for name in "mean_", "var_", "scale_":
        setattr(scaler, name, stored.read(name, by_feature))
    # NaN is the scale of a column that had no value.
    c.require(scaler.scale_ is None or not np.any(scaler.scale_ < c.SMALLEST), "scale_ is zero")


def write_logistic(model: LogisticRegression) -> dict[str, Any]:
    # Older releases have other ways from scores to probabilities, which newer ones lack.
    slopes = model.coef_[:1]
    probe = slopes / ((slopes @ slopes.T).item() or 1)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of column names
        found, scores = model.predict_proba(probe), model.decision_function(probe)
    if not np.allclose(found, softmax(np.append([0] * (found.size - scores.size), scores))):
        raise c.Unstorable("it is one-vs-rest. Leave solver and multi_class at their defaults.")
    return {name: getattr(model, name) for name in ("n_iter_", "intercept_", "coef_", "classes_")}


def read_logistic(model: LogisticRegression, stored: c.Record) -> None:
    model.n_iter_ = stored.read("n_iter_", c.anything)
    model.intercept_ = stored.read("intercept_", c.array("reals", "scores"))
    model.coef_ = stored.read("coef_", c.array("reals", "scores", "features", largest=1e100))
    model.classes_ = stored.read("classes_", c.array("labels", max(2, len(model.coef_))))


class StoredForest(ClassifierMixin, BaseEstimator):
    """One of scikit-learn's fitted forests as flat arrays, which predict the same.

    Its own trees change between releases, so they cannot be stored. `forest` is it, unfitted.
    """

    def __init__(self, forest: Any) -> None:
        self.forest = forest

    @classmethod
    def of(cls, fitted: Any) -> Self:
        if fitted.n_outputs_ != 1:
            raise c.Unstorable("it predicts several columns. Join them with sslda.join_levels.")
        return cls(clone(fitted))._keep(fitted)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.__dict__.pop("feature_names_in_", None)
        return self._keep(clone(self.forest).fit(X, y, sample_weight))

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        finite = True if issparse(X) else "allow-nan"
        X = validate_data(
            self, X, reset=False, accept_sparse="csr", dtype=np.float32, ensure_all_finite=finite
        )
        return self._compact.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def classes_(self) -> np.ndarray:
        return self._compact.classes_

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._compact.feature_importances_

    def _keep(self, fitted: Any) -> Self:
        self.n_features_in_ = fitted.n_features_in_
        if hasattr(fitted, "feature_names_in_"):
            self.feature_names_in_ = fitted.feature_names_in_
        self._compact = CompactForest.of(fitted)
        return self


def write_stored_forest(forest: StoredForest) -> dict[str, Any]:
    return {"flat_forest": write_forest(forest._compact)}


def read_stored_forest(forest: StoredForest, stored: c.Record) -> None:
    c.require(hasattr(forest, "n_features_in_"), "n_features_in_ is missing")
    forest._compact = stored.read("flat_forest", c.record(read_forest))
