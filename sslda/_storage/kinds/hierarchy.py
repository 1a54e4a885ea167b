"""Trees of labels, decision trees, and the forest of forests."""

from typing import Any

import numpy as np

from sslda._labels import NONE, LabelTree
from sslda._storage.kind import EstimatorKind, Kind
from sslda._storage.rules import (
    Fields,
    Sizes,
    anything,
    apart,
    array,
    check_length,
    count,
    each,
    indices,
    instance,
    number,
    optional,
    plus,
    require,
    sparse,
    table,
)
from sslda._trees import LEAF, CompactForest, Trees
from sslda.hierarchy import (
    SMALLEST_SCALE,
    Blend,
    HierarchicalForestClassifier,
    Readings,
    Scaling,
    Steps,
)


def _walks_end(trees: Trees, sizes: Sizes) -> None:
    """A child comes after its parent, so no walk down a tree goes round in a circle."""
    is_leaf = trees.features == LEAF
    parents, children = np.flatnonzero(~is_leaf)[:, np.newaxis], trees.links[~is_leaf]
    require(np.all((parents < children) & (children < len(is_leaf))), "a child is out of range")
    require(np.all(trees.links[is_leaf] <= len(trees.shares)), "a leaf is out of range")


def _steps(sizes: Sizes) -> int:
    return 2 * sizes["nodes"]


def classifier(value: Any, sizes: Sizes) -> None:
    """A forest of ours, or an estimator, which has been checked by itself."""
    if isinstance(value, CompactForest):
        apart(COMPACT_FOREST.rule, "features")(value, sizes)
    else:
        is_fitted = hasattr(value, "predict_proba") and hasattr(value, "classes_")
        require(is_fitted, f"a {type(value).__name__} stands for a fitted classifier")


def _outcomes_match(model: HierarchicalForestClassifier, sizes: Sizes) -> None:
    for fitted, outcomes in zip(model.estimators_.values(), model._outcomes, strict=True):
        check_length(len(outcomes), len(fitted.classes_), sizes)


def _roots_exist(scaling: Scaling, sizes: Sizes) -> None:
    least = np.minimum(scaling.lows, scaling.highs).min()
    require(least >= 0 or not scaling.takes_roots, "the root of a negative number is asked for")


def _weights_match(blend: Blend, sizes: Sizes) -> None:
    names = {*blend.readings.columns, *blend.readings.linear, "forest", "sizes"}
    require(blend.weights and blend.weights.keys() <= names, "a weight belongs to no model")
    require(np.isfinite(blend.log_sizes.max()), "no class has a size")


#: Its owner sets the number of "columns" that the trees read, and of "scores" that they add to.
TREES = Kind(
    "Trees",
    Trees,
    {
        "features": array(np.int32, "tree nodes", lowest=LEAF, below="columns"),
        "roots": array(np.int64, "trees", lowest=0, below="tree nodes"),
        "links": array(np.int32, "tree nodes", 2, lowest=0),
        "thresholds": table(np.float64, "tree nodes"),  # infinite where only NaN goes right
        "missing_goes_left": array(np.bool_, "tree nodes"),
        "share_classes": array(np.int32, "shares", lowest=0, below="scores"),
        "shares": array(np.float64, "shares"),
    },
    _walks_end,
)
COMPACT_FOREST = Kind(
    "CompactForest",
    CompactForest,
    {
        "n_estimators": count("trees"),
        "random_state": anything,
        "n_jobs": anything,
        "classes_": array("labels", "scores"),
        "feature_importances_": array("reals", "features"),
        "_columns": indices("features", "columns"),
        "_trees": TREES.rule,
    },
    lambda forest, sizes: require(sizes["trees"], "a forest has no tree"),
)
LABEL_TREE = Kind(
    "LabelTree",
    LabelTree,
    {
        "nodes": array("labels", "nodes"),
        "parents": indices("nodes", "nodes", lowest=NONE),
        "class_nodes": indices("nodes", "classes"),
        "class_paths": indices("nodes", "classes", "layers", lowest=NONE),
        "layers": indices(plus("layers", 1), "nodes", lowest=1),
    },
)
_STEPS = Kind(
    "Steps",
    Steps,
    {
        "tree": LABEL_TREE.rule,
        "_origins": indices("nodes", _steps, lowest=NONE),
        "_by_class": indices(_steps, "classes", "steps a path", lowest=NONE),
        "_priors": array("reals", _steps, lowest=0),
    },
)
_SCALING = Kind(
    "Scaling",
    Scaling,
    {
        "takes_roots": instance(bool),
        "lows": array("reals", "features"),
        "highs": array("reals", "features"),
        "centres": array("reals", "features"),
        "scales": array("reals", "features", lowest=SMALLEST_SCALE),
    },
    _roots_exist,
)
_READINGS = Kind(
    "Readings",
    Readings,
    {
        "scaling": _SCALING.rule,
        "columns": each(sparse("classes", "features"), kind=dict),
        "linear": each(array("reals", plus("features", 1), "classes"), kind=dict),
    },
    lambda readings, _: require(all(t.nnz for t in readings.columns.values()), "one is empty"),
)
_BLEND = Kind(
    "ForestBlend",
    Blend,
    {
        "readings": _READINGS.rule,
        "weights": each(number(), kind=dict),
        "log_sizes": table(np.float64, "classes"),  # -inf for a class without weight
    },
    _weights_match,
)
PATH_CLASSIFIER: Fields = {
    "_tree": LABEL_TREE.rule,
    "_separator": optional(instance(str)),
    "nodes_": array("labels", "nodes"),
    "node_layers_": array("integers", "nodes"),
    "classes_": array("labels", "classes"),
}
_FOREST = EstimatorKind(
    "HierarchicalForestClassifier",
    HierarchicalForestClassifier,
    {
        "_has_own_forests": instance(bool),
        "_steps": _STEPS.rule,
        "estimators_": each(classifier, "forks", dict),
        "_outcomes": each(indices(_steps), "forks"),
        "_loads": array("reals", "forks"),
        "_blend": optional(_BLEND.rule),
        **PATH_CLASSIFIER,
    },
    _outcomes_match,
)
KINDS = [TREES, COMPACT_FOREST, LABEL_TREE, _STEPS, _SCALING, _READINGS, _BLEND, _FOREST]
