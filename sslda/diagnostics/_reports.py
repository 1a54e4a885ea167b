"""Score predicted paths layer by layer and node by node."""

from typing import Any

import numpy as np
import pandas as pd

from sslda._labels import NONE, LabelTree, read_labels
from sslda._validation import read_weights
from sslda.metrics import compare_paths
from sslda.text import materialize


def layer_report(
    y_true: Any, y_pred: Any, *, separator: str | None = "/", sample_weight: Any = None
) -> pd.DataFrame:
    """Score predictions with a row for each layer, down to the deepest true label.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Paths or integers. A row whose true label is "", None or NaN is not scored.
    separator : str or None, default="/"
        What separates the levels of a label. None makes labels flat.
    sample_weight : array-like of shape (n_samples,), default=None
        What each row counts for. None is 1.

    Returns
    -------
    report : DataFrame
        Indexed by `layer`, from 1. A share of no rows is NaN.

        - `support`: the rows whose true path reaches the layer, or the sum of their weights.
        - `n_nodes`: the layer's nodes on those paths.
        - `accuracy`: the share of those rows that are right down to the layer, as in
          `sslda.metrics.accuracy_per_layer`.
        - `answered`: the share of them whose prediction reaches the layer.
        - `accuracy_answered`: the accuracy of those that are answered.
        - `accuracy_given_parent`: the accuracy of those that are right in the layer above.
        - `macro_f1`: the mean `f1` of the layer's rows in `node_report`.

    Examples
    --------
    >>> true = ["Games/Chess", "Games/Poker", "Games/Poker", "News"]
    >>> predicted = ["Games/Chess", "Games", "News", "News"]
    >>> report = layer_report(true, predicted).round(2)
    >>> report[["support", "accuracy", "accuracy_given_parent"]]  # doctest: +NORMALIZE_WHITESPACE
           support  accuracy  accuracy_given_parent
    layer
    1            4      0.75                   0.75
    2            3      0.33                   0.50
    """
    y_true, y_pred = materialize(y_true), materialize(y_pred)
    depths = compare_paths(y_true, y_pred, sample_weight, separator)
    layers = pd.RangeIndex(1, depths.true.max() + 1, name="layer")
    totals = [
        (
            depths.sum(depths.true >= layer),
            depths.sum(depths.shared >= layer),
            depths.sum((depths.true >= layer) & (depths.predicted >= layer)),
            depths.sum((depths.true >= layer) & (depths.shared >= layer - 1)),
        )
        for layer in layers
    ]
    support, right, answered, with_right_parent = np.array(totals).T
    nodes = node_report(y_true, y_pred, separator=separator, sample_weight=sample_weight)
    return pd.DataFrame(
        {
            "support": support.astype(nodes["support"].dtype),
            "n_nodes": nodes[nodes["support"] > 0].groupby("layer").size(),
            "accuracy": right / support,
            "answered": answered / support,
            "accuracy_answered": _share(right, answered),
            "accuracy_given_parent": _share(right, with_right_parent),
            "macro_f1": nodes.groupby("layer")["f1"].mean(),
        },
        index=layers,
    )


def node_report(
    y_true: Any, y_pred: Any, *, separator: str | None = "/", sample_weight: Any = None
) -> pd.DataFrame:
    """Score predictions with a row for each node on a true or a predicted path.

    A row belongs to every node on its path. So a prediction that goes deeper than the true label
    counts against the precision of the nodes that it adds.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Paths or integers. A row whose true label is "", None or NaN is not scored.
    separator : str or None, default="/"
        What separates the levels of a label. None makes labels flat.
    sample_weight : array-like of shape (n_samples,), default=None
        What each row counts for. None is 1.

    Returns
    -------
    report : DataFrame
        Indexed by `node`, each after its parent: its `layer`; its `support` and how often it is
        `predicted`, in rows or their weights; and `precision`, `recall` and `f1`. The precision of
        a node that is never predicted is NaN, and so is the recall of one with no support.

    Examples
    --------
    >>> true = ["Games/Chess", "Games/Poker", "Games/Poker", "News"]
    >>> predicted = ["Games/Chess", "Games", "News", "News"]
    >>> node_report(true, predicted).round(2)  # doctest: +NORMALIZE_WHITESPACE
                 layer  support  predicted  precision  recall    f1
    node
    Games            1        3          2        1.0    0.67  0.80
    Games/Chess      2        1          1        1.0    1.00  1.00
    Games/Poker      2        2          0        NaN    0.00  0.00
    News             1        1          2        0.5    1.00  0.67
    """
    y_true, y_pred = materialize(y_true), materialize(y_pred)
    compare_paths(y_true, y_pred, sample_weight, separator)  # for its checks
    tree, true, predicted, weights = _read_paths(y_true, y_pred, separator, sample_weight)
    support, n_predicted, right = (
        _sum_by_node(paths, weights, len(tree.nodes))
        for paths in (true, predicted, np.where(true == predicted, true, NONE))
    )
    dtype = np.int64 if sample_weight is None else np.float64
    report = pd.DataFrame(
        {
            "layer": tree.layers,
            "support": support.astype(dtype),
            "predicted": n_predicted.astype(dtype),
            "precision": _share(right, n_predicted),
            "recall": _share(right, support),
            "f1": _share(2 * right, support + n_predicted),
        },
        index=pd.Index(tree.nodes, name="node"),
    )
    return report[support + n_predicted > 0]


def _read_paths(
    y_true: Any, y_pred: Any, separator: str | None, sample_weight: Any
) -> tuple[LabelTree, np.ndarray, np.ndarray, np.ndarray]:
    """Return the tree, and for the labelled rows both paths as rows x layers, and the weights."""
    true, predicted = read_labels(y_true), read_labels(y_pred)
    is_labelled = true.codes != NONE
    classes = (
        np.union1d(true.classes, predicted.classes) if predicted.classes.size else true.classes
    )
    tree = LabelTree(classes, separator)
    paths = []
    for labels in true, predicted:
        of_classes = tree.class_paths[np.searchsorted(classes, labels.classes)]
        # The empty path comes last, where the code NONE finds it.
        padded = np.pad(of_classes, [(0, 1), (0, 0)], constant_values=NONE)
        paths.append(padded[labels.codes[is_labelled]])
    return tree, paths[0], paths[1], read_weights(sample_weight, is_labelled)[is_labelled]


def _sum_by_node(paths: np.ndarray, weights: np.ndarray, n_nodes: int) -> np.ndarray:
    rows, layers = np.nonzero(paths != NONE)
    return np.bincount(paths[rows, layers], weights[rows], n_nodes)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
