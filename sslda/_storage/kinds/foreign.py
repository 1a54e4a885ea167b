"""The estimators of scikit-learn that can be rebuilt from their public attributes."""

import inspect
import warnings
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sslda._storage.kind import EstimatorKind, Unstorable
from sslda._storage.kinds.stored_forest import FORESTS
from sslda._storage.rules import Fields, Sizes, anything, array, optional, require, table


class ForeignKind(EstimatorKind):
    """Parameters come and go with scikit-learn's releases, so only the changed ones are kept."""

    def _params(self, estimator: Any) -> dict[str, Any]:
        declared = inspect.signature(self.cls).parameters
        return {
            name: value
            for name, value in super()._params(estimator).items()
            if type(value) is not type(declared[name].default) or value != declared[name].default
        }

    def _create(self, params: dict[str, Any]) -> Any:
        declared = inspect.signature(self.cls).parameters
        if unknown := [name for name in params if name not in declared]:
            warnings.warn(
                f"This scikit-learn's {self.name} has no parameter {', '.join(unknown):.200}. "
                "What was fitted is kept, but a new fit may differ.",
                UserWarning,
                stacklevel=2,
            )
        return super()._create({name: params[name] for name in params if name in declared})


class _VectorizerKind(ForeignKind):
    """Its vocabulary is stored as the words in column order."""

    def _state(self, estimator: Any) -> dict[str, Any]:
        state = {"vocabulary_": estimator.get_feature_names_out()}
        if "idf_" in self.fields:
            if not estimator.use_idf:
                raise Unstorable("it has use_idf=False. Use CountVectorizer and TfidfTransformer.")
            state["idf_"] = estimator.idf_
        return state

    def _restore(self, estimator: Any, state: dict[str, Any]) -> None:
        sizes: Sizes = {}
        for name, rule in self.fields.items():
            rule(state[name], sizes)
        estimator.vocabulary_ = {word: n for n, word in enumerate(state["vocabulary_"].tolist())}
        require(len(estimator.vocabulary_) == sizes["words"], "a word is there twice")
        estimator.fixed_vocabulary_ = estimator.vocabulary is not None
        if "idf_" in state:
            estimator.idf_ = state["idf_"]


class _TfidfKind(ForeignKind):
    """It has no weights if `use_idf` is off."""

    def _is_fitted(self, estimator: Any) -> bool:
        return hasattr(estimator, "n_features_in_")

    def _state(self, estimator: Any) -> dict[str, Any]:
        weights = estimator.idf_ if estimator.use_idf else np.ones(estimator.n_features_in_)
        return {"n_features_in_": estimator.n_features_in_, "idf_": weights}


class _LogisticKind(ForeignKind):
    def _state(self, estimator: Any) -> dict[str, Any]:
        # Older releases have other ways from scores to probabilities, which newer ones lack.
        slopes = estimator.coef_[:1]
        probe = slopes / ((slopes @ slopes.T).item() or 1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of column names
            found, scores = estimator.predict_proba(probe), estimator.decision_function(probe)
        if not np.allclose(found, softmax(np.append([0] * (found.size - scores.size), scores))):
            raise Unstorable("it is one-vs-rest. Leave solver and multi_class at their defaults.")
        return super()._state(estimator)


class _CompositeKind(ForeignKind):
    """Its fitted parts are among its parameters."""

    def _create(self, params: dict[str, Any]) -> Any:
        for _, step in params["steps" if self.cls is Pipeline else "transformer_list"]:
            is_step = isinstance(step, BaseEstimator | str | None)
            require(is_step, f"a {type(step).__name__} stands for a step")
        return super()._create(params)


_WORDS: Fields = {"vocabulary_": array("labels", "words")}
KINDS = [
    _CompositeKind("Pipeline", Pipeline, {}),
    _CompositeKind("FeatureUnion", FeatureUnion, {}),
    ForeignKind("FunctionTransformer", FunctionTransformer, {}),
    _VectorizerKind("CountVectorizer", CountVectorizer, _WORDS),
    _VectorizerKind(
        "TfidfVectorizer", TfidfVectorizer, {"idf_": array("reals", "words"), **_WORDS}
    ),
    _TfidfKind("TfidfTransformer", TfidfTransformer, {"idf_": array("reals", "features")}),
    ForeignKind(
        "StandardScaler",
        StandardScaler,
        {
            "n_samples_seen_": anything,
            **dict.fromkeys(["mean_", "var_", "scale_"], optional(table("reals", "features"))),
        },
    ),
    _LogisticKind(
        "LogisticRegression",
        LogisticRegression,
        {
            "n_iter_": anything,
            "intercept_": array("reals", "scores"),
            "coef_": array("reals", "scores", "features"),
            "classes_": array("labels", lambda sizes: max(2, sizes["scores"])),
        },
    ),
    *[ForeignKind(forest.__name__, forest, {}) for forest in FORESTS],
]
