"""What one of scikit-learn's forests becomes in a file. Its own trees change between releases."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from sslda._storage.kind import EstimatorKind, Unstorable
from sslda._storage.kinds.hierarchy import COMPACT_FOREST
from sslda._storage.rules import require
from sslda._trees import CompactForest

FORESTS = RandomForestClassifier, ExtraTreesClassifier


class StoredForest(ClassifierMixin, BaseEstimator):
    """A fitted forest's trees as flat arrays, which predict the same. `forest` is it, unfitted."""

    def __init__(self, forest: Any) -> None:
        self.forest = forest

    @classmethod
    def of(cls, fitted: Any) -> Self:
        if fitted.n_outputs_ != 1:
            raise Unstorable("it predicts several columns. Join them with sslda.join_levels.")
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


KINDS = [
    EstimatorKind(
        "StoredForest",
        StoredForest,
        {"_compact": COMPACT_FOREST.rule},
        lambda forest, _: require(hasattr(forest, "n_features_in_"), "n_features_in_ is missing"),
    )
]
