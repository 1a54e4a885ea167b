"""Handle any saved model alike, whether or not it is a Pipeline."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from sslda.diagnostics import steps_of
from sslda.hierarchy import PathClassifier


def to_last_step(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the final estimator, and X as it gets there."""
    *transformers, last = steps_of(model)
    for step in transformers:
        X = step.transform(X)
    return last, X


def predict_with_confidence(classifier: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return what `predict` does, and the probability of lying at or below each prediction."""
    if isinstance(classifier, PathClassifier):
        paths, confidence = classifier._predict_paths(X)
        return classifier.nodes_[paths.max(axis=1)], confidence
    proba = classifier.predict_proba(X)
    return classifier.classes_[proba.argmax(axis=1)], proba.max(axis=1)


def set_throughout(model: Any, **params: Any) -> None:
    """Set parameters on each of our estimators that has them, down to the fitted parts."""
    for step in steps_of(model):
        if isinstance(step, BaseEstimator) and type(step).__module__.startswith("sslda."):
            step.set_params(**{name: params[name] for name in params.keys() & step.get_params()})
            for part in vars(step).values():
                set_throughout(part, **params)
