"""Two models whose errors differ from a forest's, to be averaged with it."""

from typing import Self

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

# On fewer rows a forest alone was as good. Boosting grows a tree a class in every round.
_FEWEST_ROWS, _MOST_CLASSES = 500, 12
_MOST_ROWS_A_TREE = 20_000
# Shrinking the ranks is the same as C=0.3, a parameter that scikit-learn 1.10 deprecates.
_SCALE = 0.3**0.5


def is_worth_blending(n_rows: int, n_classes: int) -> bool:
    return n_rows >= _FEWEST_ROWS and n_classes <= _MOST_CLASSES


class Blend:
    """Boosted trees and a logistic regression, both on each value's rank in its column."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.ranker = make_pipeline(
            QuantileTransformer(n_quantiles=min(200, len(y)), random_state=self._seed),
            SimpleImputer(
                strategy="constant", fill_value=0.5, add_indicator=True, keep_empty_features=True
            ),
        ).set_output(transform="default")
        ranks = _centred(self.ranker.fit_transform(X))
        # Not the histogram kind: its trees are private, and its OpenMP threads ignore n_jobs.
        booster = GradientBoostingClassifier(
            n_estimators=200,
            learning_rate=0.05,
            max_depth=4,
            max_features="sqrt",
            min_samples_leaf=20,
            subsample=min(0.7, _MOST_ROWS_A_TREE / len(y)),
            random_state=self._seed,
        )
        self.models = [
            model.fit(ranks, y) for model in (booster, LogisticRegression(max_iter=1000))
        ]
        return self

    def average_with(self, forest_proba: np.ndarray, X: np.ndarray) -> np.ndarray:
        ranks = _centred(self.ranker.transform(X))
        return np.mean([forest_proba, *(model.predict_proba(ranks) for model in self.models)], 0)


def _centred(ranks: np.ndarray) -> np.ndarray:
    return (ranks - 0.5) * _SCALE
