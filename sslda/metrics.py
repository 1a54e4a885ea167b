"""Scores for predicted paths.

Each `*_score` becomes a scorer through scikit-learn's `make_scorer`:

>>> from sklearn.metrics import make_scorer
>>> scoring = {
...     "layer 1": make_scorer(layer_accuracy_score, layer=1),
...     "F1": make_scorer(hierarchical_f1_score),
... }
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from sslda._labels import NONE, read_labels, split_path
from sslda._validation import check_integer, read_weights

__all__ = [
    "accuracy_per_layer",
    "hierarchical_f1_score",
    "hierarchical_precision_score",
    "hierarchical_recall_score",
    "layer_accuracy_score",
    "path_accuracy_score",
]


def path_accuracy_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, separator: str | None = "/"
) -> float:
    """Return the share of rows whose predicted path is exactly the true one.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Paths or integers. Rows whose true label is "", None or NaN are left out.
    sample_weight : array-like of shape (n_samples,), default=None
        Each row's weight.
    separator : str or None, default="/"
        What separates the levels of a path. None makes labels flat.

    Examples
    --------
    >>> path_accuracy_score(["Games/Chess", "News", ""], ["Games", "News", "News"])
    0.5
    """
    depths = compare_paths(y_true, y_pred, sample_weight, separator)
    is_right = (depths.shared == depths.true) & (depths.shared == depths.predicted)
    return float(np.average(is_right, weights=depths.weights))


def accuracy_per_layer(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, separator: str | None = "/"
) -> np.ndarray:
    """Return `layer_accuracy_score` for layers 1, 2, ..., down to the deepest true label.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Paths or integers. Rows whose true label is "", None or NaN are left out.
    sample_weight : array-like of shape (n_samples,), default=None
        Each row's weight.
    separator : str or None, default="/"
        What separates the levels of a path. None makes labels flat.

    Examples
    --------
    >>> accuracy_per_layer(["Games/Chess", "Games/Poker"], ["Games/Chess", "Games"]).tolist()
    [1.0, 0.5]
    """
    depths = compare_paths(y_true, y_pred, sample_weight, separator)
    layers = range(1, depths.true.max() + 1)
    return np.array([depths.sum(depths.shared >= n) / depths.sum(depths.true >= n) for n in layers])


def layer_accuracy_score(
    y_true: Any,
    y_pred: Any,
    *,
    layer: int = 1,
    sample_weight: Any = None,
    separator: str | None = "/",
) -> float:
    """Return, of the rows whose true path reaches a layer, the share that are right down to it.

    A prediction that stops above the layer is wrong. If no true path reaches it, the result is
    NaN, with a warning.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Paths or integers. Rows whose true label is "", None or NaN are left out.
    layer : int, default=1
        The layer, counted from the top.
    sample_weight : array-like of shape (n_samples,), default=None
        Each row's weight.
    separator : str or None, default="/"
        What separates the levels of a path. None makes labels flat.
    """
    check_integer("layer", layer, 1)
    scores = accuracy_per_layer(y_true, y_pred, sample_weight=sample_weight, separator=separator)
    if layer > len(scores):
        message = f"No true label reaches layer {layer}; the deepest is in layer {len(scores)}."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
        return np.nan
    return float(scores[layer - 1])


def hierarchical_precision_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, separator: str | None = "/"
) -> float:
    """Return the share of all the nodes on predicted paths that are on the true path too.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Paths or integers. Rows whose true label is "", None or NaN are left out.
    sample_weight : array-like of shape (n_samples,), default=None
        Each row's weight.
    separator : str or None, default="/"
        What separates the levels of a path. None makes labels flat.

    Examples
    --------
    >>> hierarchical_precision_score(["Games/Chess"], ["Games"])
    1.0
    """
    depths = compare_paths(y_true, y_pred, sample_weight, separator)
    return depths.sum(depths.shared) / (depths.sum(depths.predicted) or 1)


def hierarchical_recall_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, separator: str | None = "/"
) -> float:
    """Return the share of all the nodes on true paths that are on the predicted path too.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Paths or integers. Rows whose true label is "", None or NaN are left out.
    sample_weight : array-like of shape (n_samples,), default=None
        Each row's weight.
    separator : str or None, default="/"
        What separates the levels of a path. None makes labels flat.

    Examples
    --------
    >>> hierarchical_recall_score(["Games/Chess"], ["Games"])
    0.5
    """
    depths = compare_paths(y_true, y_pred, sample_weight, separator)
    return depths.sum(depths.shared) / depths.sum(depths.true)


def hierarchical_f1_score(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None, separator: str | None = "/"
) -> float:
    """Return the harmonic mean of hierarchical precision and recall.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Paths or integers. Rows whose true label is "", None or NaN are left out.
    sample_weight : array-like of shape (n_samples,), default=None
        Each row's weight.
    separator : str or None, default="/"
        What separates the levels of a path. None makes labels flat.
    """
    depths = compare_paths(y_true, y_pred, sample_weight, separator)
    return 2 * depths.sum(depths.shared) / depths.sum(depths.true + depths.predicted)


class _Depths(NamedTuple):
    """For each row that counts: how deep its two paths go, and how far they agree."""

    true: np.ndarray
    predicted: np.ndarray
    shared: np.ndarray
    weights: np.ndarray

    def sum(self, values: np.ndarray) -> float:
        return float((self.weights * values).sum())


def compare_paths(y_true: Any, y_pred: Any, sample_weight: Any, separator: str | None) -> _Depths:
    true, predicted = read_labels(y_true), read_labels(y_pred)
    if len(true.codes) != len(predicted.codes):
        raise ValueError(
            f"y_true has {len(true.codes)} rows and y_pred {len(predicted.codes)}. "
            "Pass a prediction for every row, the unlabelled ones too."
        )
    if len(true.classes) == 0:
        raise ValueError(
            "No row has a true label, so there is nothing to score. In cross-validation, "
            "sslda.model_selection.SemiSupervisedKFold tests on labelled rows only."
        )
    if len(predicted.classes) and (true.classes.dtype == object) != (
        predicted.classes.dtype == object
    ):
        raise ValueError(
            "One of y_true and y_pred holds strings, the other integers. Use one kind."
        )
    weights = read_weights(sample_weight, true.codes != NONE)
    counted = (true.codes != NONE) & (weights > 0)

    # The empty path comes last, where the code NONE finds it.
    true_paths, predicted_paths = (
        [*(split_path(_unify(label), separator) for label in labels.classes.tolist()), ()]
        for labels in (true, predicted)
    )
    pairs = [
        (true_paths[first], predicted_paths[second])
        for first, second in zip(true.codes[counted], predicted.codes[counted], strict=True)
    ]
    depths = np.array([(len(a), len(b), _count_shared(a, b)) for a, b in pairs])
    return _Depths(depths[:, 0], depths[:, 1], depths[:, 2], weights[counted])


def _unify(label: str | int) -> str | int:
    return label if isinstance(label, str) else int(label)  # True is 1


def _count_shared(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
