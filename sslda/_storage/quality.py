"""The record of `QualityForestClassifier`."""

from typing import Any

import numpy as np

from sslda._storage import checks as c
from sslda._storage.hierarchy import read_trees, write_trees
from sslda.quality import (
    ContentIndexes,
    FluencyFences,
    OutOfBag,
    QualityForestClassifier,
    SoftVoting,
)
from sslda.topics import TopicCoverage


def write_grader(grader: QualityForestClassifier) -> dict[str, Any]:
    return {
        "classes_": grader.classes_,
        "grades_": grader.grades_,
        "index_names_": grader.index_names_,
        "coverage_": grader.coverage_,
        "content_": grader.content_,
        "estimator_": grader.estimator_,
        "blended_": grader.blended_,
        "class_ranks": grader._ranks,
        "is_known_index": grader._is_known,
        "class_medians": grader._class_medians,
        "fluency_fences": grader._fences and grader._fences._asdict(),
        "is_labelled": grader._is_labelled,
        "soft_voting": grader._voting and _write_soft_voting(grader._voting),
        "out_of_bag": grader._oob and _write_out_of_bag(grader._oob),
    }


def read_grader(grader: QualityForestClassifier, stored: c.Record) -> None:
    read = stored.read
    grader.classes_ = read("classes_", c.array("labels", "classes"))
    grader.grades_ = read("grades_", c.optional(c.array("labels", "grades")))
    grader.index_names_ = read("index_names_", c.array("labels", "indexes"))
    grader.coverage_ = read("coverage_", c.optional(c.fitted(TopicCoverage, "lda_")))
    grader.content_ = read("content_", c.optional(c.fitted(ContentIndexes, "classes_")))
    grader.estimator_ = read("estimator_", _estimator)
    grader.blended_ = read("blended_", c.instance(bool))
    grader._ranks = read("class_ranks", c.optional(c.indices("grades", "classes")))
    grader._is_known = read("is_known_index", c.array("flags", "candidate indexes"))
    c.check_length(int(grader._is_known.sum()), "indexes", stored.sizes)
    grader._class_medians = read(
        "class_medians", c.array("reals", "classes", "indexes", finite=False)
    )
    grader._fences = read("fluency_fences", c.optional(c.record(_read_fences)))
    grader._is_labelled = read("is_labelled", c.array("flags", "rows"))
    grader._voting = read("soft_voting", c.optional(c.record(_read_soft_voting)))
    grader._oob = read("out_of_bag", c.optional(c.record(_read_out_of_bag)))


def _estimator(estimator: Any, sizes: c.Sizes) -> Any:
    c.check_length(len(estimator.classes_), "classes", sizes)
    c.check_length(estimator.n_features_in_, "indexes", sizes)
    return estimator


def _read_fences(stored: c.Record) -> FluencyFences:
    return FluencyFences(
        column=int(stored.read("column", c.number(0, stored.sizes["indexes"] - 1))),
        fences=stored.read("fences", c.array("reals", "classes", finite=False)),
    )


def _write_soft_voting(voting: SoftVoting) -> dict[str, Any]:
    return {
        "quantiles": voting.quantiles,
        "missing_indicators": voting.missing_columns,
        "boosting_baseline": voting.baseline,
        "trees": write_trees(voting.trees),
        "slopes": voting.coef,
        "intercepts": voting.intercept,
    }


def _read_soft_voting(stored: c.Record) -> SoftVoting:
    read, sizes = stored.read, stored.sizes
    missing_columns = read("missing_indicators", c.indices("indexes"))
    n_columns = sizes["indexes"] + len(missing_columns)
    n_scores = 1 if sizes["classes"] == 2 else sizes["classes"]
    of_trees = {"columns": n_columns, "scores": n_scores}
    return SoftVoting(
        quantiles=read("quantiles", c.array("reals", "indexes", "quantiles", finite=False)),
        missing_columns=missing_columns,
        baseline=read("boosting_baseline", c.array(np.float64, n_scores)),
        trees=read("trees", lambda trees, _: c.record(read_trees)(trees, of_trees)),
        coef=read("slopes", c.array("reals", n_columns, n_scores)),
        intercept=read("intercepts", c.array("reals", n_scores)),
    )


def _write_out_of_bag(oob: OutOfBag) -> dict[str, Any]:
    return {
        "errors": oob.errors,
        "margins": oob.margins,
        "index_importances": oob.column_importances,
        "dimension_importances": oob.group_importances,
    }


def _read_out_of_bag(stored: c.Record) -> OutOfBag:
    def read(key: str, *shape: c.Length) -> np.ndarray:
        return stored.read(key, c.array("reals", *shape, finite=False))

    return OutOfBag(
        errors=read("errors", "trees", c.plus("classes", 1)),
        margins=read("margins", "labelled rows"),
        column_importances=read("index_importances", "indexes"),
        group_importances=read("dimension_importances", "dimensions"),
    )
