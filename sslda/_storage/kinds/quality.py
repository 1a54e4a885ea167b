"""The grader and its parts."""

from typing import Any

import numpy as np

from sslda._storage.kind import EstimatorKind, Kind
from sslda._storage.kinds.foreign import ForeignKind
from sslda._storage.kinds.hierarchy import TREES
from sslda._storage.rules import (
    Sizes,
    anything,
    array,
    check_length,
    indices,
    instance,
    optional,
    part,
    plus,
    table,
)
from sslda.quality import Blend, OutOfBag, QualityForestClassifier, QualityIndexes, _DefaultForest
from sslda.topics import TopicCoverage


def _scores(sizes: Sizes) -> int:
    return 1 if sizes["classes"] == 2 else sizes["classes"]


def _ranks(sizes: Sizes) -> int:
    return sizes["indexes"] + sizes["gappy indexes"]


def _boosted_trees(trees: Any, sizes: Sizes) -> None:
    TREES.rule(trees, {"columns": _ranks(sizes), "scores": _scores(sizes)})


def _is_known(flags: Any, sizes: Sizes) -> None:
    array("flags", "candidate indexes")(flags, sizes)
    check_length(int(flags.sum()), "indexes", sizes)


def _forest(forest: Any, sizes: Sizes) -> None:
    check_length(len(forest.classes_), "classes", sizes)
    check_length(forest.n_features_in_, "indexes", sizes)


_BLEND = Kind(
    "Blend",
    Blend,
    {
        "_quantiles": table("reals", "indexes", "quantiles"),
        "_gappy_columns": indices("indexes", "gappy indexes"),
        "_start": array(np.float64, _scores),
        "_trees": _boosted_trees,
        "_slopes": array("reals", _ranks, _scores),
        "_intercepts": array("reals", _scores),
    },
)
_OUT_OF_BAG = Kind(
    "OutOfBag",
    OutOfBag,
    {
        "errors": table("reals", "trees", plus("classes", 1)),
        "margins": table("reals", "labelled rows"),
        "column_losses": table("reals", "indexes"),
        "group_losses": table("reals", "dimensions"),
    },
)
_GRADER = EstimatorKind(
    "QualityForestClassifier",
    QualityForestClassifier,
    {
        "index_names_": array("labels", "indexes"),
        "_is_known": _is_known,
        "_typical": table("reals", "classes", "indexes"),
        "grades_": optional(array("labels", "grades")),
        "_ranks": optional(indices("grades", "classes")),
        "coverage_": optional(part(TopicCoverage, {"lda_": anything})),
        "estimator_": _forest,
        "blended_": instance(bool),
        "_blend": optional(_BLEND.rule),
        "_is_labelled": array("flags", "rows"),
        "_measured": optional(_OUT_OF_BAG.rule),
        "classes_": array("labels", "classes"),
    },
)
KINDS = [
    _BLEND,
    _OUT_OF_BAG,
    _GRADER,
    EstimatorKind("QualityIndexes", QualityIndexes, {}),
    ForeignKind("GraderForest", _DefaultForest, {}),
]
