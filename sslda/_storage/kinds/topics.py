"""The topic models."""

from typing import Any

import numpy as np

from sslda._gibbs import MAX_PRIOR, MIN_PRIOR, OWN, RIVAL
from sslda._storage.kind import EstimatorKind, Kind
from sslda._storage.rules import (
    Sizes,
    anything,
    array,
    check_length,
    count,
    each,
    indices,
    instance,
    number,
    optional,
    part,
    plus,
    require,
)
from sslda.dask import DaskSemiSupervisedLDA
from sslda.topics import LabelModel, SeedMatch, SemiSupervisedLDA, TfIdf, TopicCoverage, _coverage


def has_words(vectorizer: Any, sizes: Sizes) -> None:
    check_length(len(vectorizer.get_feature_names_out()), "words", sizes)


def _column(column: Any, sizes: Sizes) -> None:
    instance(int, np.integer)(column, sizes)
    number(0, sizes["words"] - 1)(column, sizes)


def _rules(allowed: Any, sizes: Sizes) -> None:
    array(np.bool_, "rules", "topics")(allowed, sizes)
    require(allowed.size and allowed.any(axis=1).all(), "a word is allowed no topic")


def _each_has_a_topic(model: LabelModel, sizes: Sizes) -> None:
    require(len(model.roles) and (model.roles == OWN).any(axis=1).all(), "a label has no topic")


_SEED_FATE = Kind(
    "SeedFate",
    SeedMatch,
    {
        "label": instance(str, int),
        "seed": instance(str, int),
        "columns": each(_column),
        "n_tokens": number(0),
        "reason": instance(str),
    },
)
_TF_IDF = Kind(
    "TfIdf",
    TfIdf,
    {
        "n_docs": number(1),
        "doc_frequencies": array(np.int64, "words", lowest=0),
        "words": indices("words", "words in use"),
    },
    lambda tf_idf, _: require(np.all(np.diff(tf_idf.words) > 0), "its words are out of order"),
)
_LABEL_MODEL = Kind(
    "LabelModel",
    LabelModel,
    {
        "tf_idf": _TF_IDF.rule,
        "roles": array(np.int8, "pseudo-labels", "topics", lowest=RIVAL, below=OWN + 1),
        "weights": array(np.float32, plus("words in use", 1), "pseudo-labels"),
    },
    _each_has_a_topic,
)
LDA = EstimatorKind(
    "SemiSupervisedLDA",
    SemiSupervisedLDA,
    {
        "n_components_": count("topics"),
        "topic_names_": array("labels", "topics"),
        "topic_labels_": array("labels", "topics"),
        "doc_topic_prior_": number(MIN_PRIOR, MAX_PRIOR),
        "topic_word_prior_": number(MIN_PRIOR, MAX_PRIOR),
        "log_likelihood_": array("reals", "evaluations"),
        "log_likelihood_iter_": array("integers", "evaluations"),
        "n_iter_": number(0),
        "converged_": anything,
        "_topic_totals": array(np.float64, "topics", lowest=MIN_PRIOR),
        "_word_totals": array(np.int64, "words", lowest=0),
        "_seed_topics": _rules,
        "_word_rules": array(np.uint32, "words", below="rules"),
        "_seed_fates": each(_SEED_FATE.rule),
        "_label_model": optional(_LABEL_MODEL.rule),
        "vocabulary_": optional(array("labels", "words")),
        "vectorizer_": optional(has_words),
        "components_": array(np.float64, "topics", "words", lowest=MIN_PRIOR),
    },
)
#: The rule of an LDA inside another estimator. It has been checked, but its sizes must agree.
FITTED_LDA = part(
    SemiSupervisedLDA,
    {"n_components_": count("topics"), "_word_totals": array(np.int64, "topic words")},
)
COVERAGE = EstimatorKind(
    "TopicCoverage",
    TopicCoverage,
    {
        "idf_": array("reals", "topic words", lowest=0),
        "word_vectors_": array("reals", "topic words", "dimensions"),
        "_n_keywords": lambda n, sizes: number(1, sizes["topic words"])(n, sizes),
        "_topic_columns": each(indices("topic words"), "topics"),
        "lda_": FITTED_LDA,
    },
)
KINDS = [
    _SEED_FATE,
    _TF_IDF,
    _LABEL_MODEL,
    LDA,
    COVERAGE,
    EstimatorKind("CoverageLDA", _coverage._DefaultLDA, LDA.fields),
    EstimatorKind("DaskSemiSupervisedLDA", DaskSemiSupervisedLDA, LDA.fields),
]
