"""What every classifier over a tree of paths can say, given its probabilities."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from sslda._labels import NONE, LabelTree
from sslda._validation import EstimatorWithParts, check_real
from sslda.metrics import path_accuracy_score

if TYPE_CHECKING:
    import pandas as pd


class PathClassifier(ClassifierMixin, EstimatorWithParts):
    """A classifier whose classes are nodes of a tree."""

    min_confidence: float
    separator: str | None

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest whole path, cut short where it falls under `min_confidence`."""
        paths, _ = self._predict_paths(X)
        return self.nodes_[paths.max(axis=1)]

    def predict_layers(self, X: Any) -> "pd.DataFrame":
        """Return `predict`'s node in each layer: columns 1, 2, ..., with "" past a path's end."""
        paths, _ = self._predict_paths(X)
        nodes = self.nodes_[paths]
        if self.nodes_.dtype == object:
            nodes[paths == NONE] = ""
        return frame_like(nodes, X, range(1, paths.shape[1] + 1))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of `classes_`; every row adds up to 1.

        For a label that has others below it, this is the probability of ending there.
        """
        return np.concatenate([ends for _, ends in self._probabilities(X)])

    def predict_node_proba(self, X: Any, layer: int | None = None) -> "pd.DataFrame":
        """Return the probability of lying at or below each of `nodes_`, or those of one layer."""
        check_is_fitted(self)
        wanted = np.ones(len(self.nodes_), bool) if layer is None else self.node_layers_ == layer
        if not wanted.any():
            raise ValueError(f"layer must be from 1 to {self.node_layers_.max()}, not {layer!r}.")
        proba = np.concatenate([reach[:, wanted] for reach, _ in self._probabilities(X)])
        return frame_like(proba, X, self.nodes_[wanted])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of labelled rows whose whole path is predicted."""
        predicted = self.predict(X)
        return path_accuracy_score(
            y, predicted, sample_weight=sample_weight, separator=self._separator
        )

    def _probabilities(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the nodes' and the classes' probabilities, a batch of rows at a time."""
        raise NotImplementedError

    def _min_confidence(self) -> float:
        return self.min_confidence

    def _keep_tree(self, tree: LabelTree, classes: np.ndarray) -> None:
        """End a fit."""
        self._tree, self._separator = tree, self.separator
        self.nodes_, self.node_layers_, self.classes_ = tree.nodes, tree.layers, classes

    def _predict_paths(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return each predicted path's nodes, then `NONE`; and the probability of its last."""
        least = self._min_confidence()
        check_real("min_confidence", least, 0, 1)
        batches, confidence = [], []
        for reach, ends in self._probabilities(X):
            paths = self._tree.class_paths[ends.argmax(axis=1)]
            # The margin keeps a node of 80 votes in 100 from rounding to under 0.8.
            is_unsure = np.take_along_axis(reach, paths, axis=1) < least - 1e-12
            is_unsure[:, 0] = False
            batches.append(np.where(is_unsure, NONE, paths))
            confidence.append(reach[np.arange(len(reach)), batches[-1].max(axis=1)])
        return np.concatenate(batches), np.concatenate(confidence)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")


def frame_like(values: Any, X: Any, columns: Any) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(values, index=X.index if hasattr(X, "iloc") else None, columns=columns)
