"""`PageClassifier` and its parts."""

from typing import Any

from sklearn.preprocessing import StandardScaler

from sslda._storage.kind import EstimatorKind, Kind
from sslda._storage.kinds.hierarchy import LABEL_TREE, PATH_CLASSIFIER
from sslda._storage.kinds.topics import FITTED_LDA, LDA, has_words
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
    sparse,
)
from sslda.hierarchy import HierarchicalForestClassifier
from sslda.pages import (
    Categories,
    CleanSeeds,
    Evidence,
    ExtraFeatures,
    Features,
    ForestOpinion,
    LinearScorers,
    PageClassifier,
    PageReader,
    PaperModel,
    Setting,
    StackedModel,
    WordSpace,
    parts,
)
from sslda.text import TextCleaner

_WEIGHTS = each(number(), kind=dict)
_FOREST = optional(part(HierarchicalForestClassifier, {"classes_": anything}))


def _centres(centres: Any, sizes: Sizes) -> None:
    each(lambda centre, _: array("reals", "axes")(centre, {}))(centres, sizes)
    check_length(sum(map(len, centres)), "themes", sizes)


def _evidence_is_whole(evidence: Evidence, sizes: Sizes) -> None:
    has_bayes = evidence.scorers._ratios is not None and "bayes" not in evidence._setting.excluded
    require(has_bayes == ("bayes" in evidence.spreads), "naive Bayes lacks its weights or scale")
    require(evidence._lda.vocabulary_ is not None, "the topics have no words")


def _model(model: Any, sizes: Sizes) -> None:
    (_PAPER if isinstance(model, PaperModel) else _BLENDED).rule(model, sizes)


_SEEDS = Kind(
    "CleanSeeds",
    CleanSeeds,
    {
        "by_label": each(each(instance(str)), kind=dict),
        "_given": each(instance(str), "seeds"),
        "_is_dropped": each(instance(bool), "seeds"),
        "whole_words": each(instance(str)),
    },
)
_EXTRA = Kind(
    "ExtraFeatures",
    ExtraFeatures,
    {
        "transformer": anything,
        "_scaler": part(StandardScaler, {"n_features_in_": count("extra features")}),
        "_length": number(0),
    },
)
_SPACE = Kind(
    "WordSpace",
    WordSpace,
    {
        "vocabulary": array("labels", "words"),
        "_counter": has_words,
        "_idf": array("reals", "words"),
        "_rarest": number(0),
        "heading_columns": indices("words", "heading words"),
        "_theme_columns": indices("words", "theme words"),
        "_axes": array("reals", "theme words", "axes"),
        "_centres": _centres,
    },
)
_READER = Kind(
    "PageReader",
    PageReader,
    {
        "_cleaner": instance(TextCleaner),
        "seeds": _SEEDS.rule,
        "extra": optional(_EXTRA.rule),
        "space": optional(_SPACE.rule),
    },
)
_CATEGORIES = Kind(
    "Categories", Categories, {"classes": array("labels", "classes"), "tree": LABEL_TREE.rule}
)
_CUE = Kind(
    "Features",
    Features,
    {
        "words": sparse("classes", "words"),
        "headings": sparse("classes", "heading words"),
        "themes": array("reals", "classes", "themes"),
        "extra": instance(type(None)),
    },
)
_SETTING = Kind(
    "Setting",
    Setting,
    {
        "categories": _CATEGORIES.rule,
        "cues": each(_CUE.rule, kind=dict),
        "excluded": instance(frozenset),
        "seed": anything,
    },
)
# The last row of each table of weights holds the intercepts.
_SCORERS = Kind(
    "LinearScorers",
    LinearScorers,
    {
        "_cues": each(_CUE.rule, kind=dict),
        "_excluded": instance(frozenset),
        "_n_classes": count("classes"),
        "_extra": optional(array("reals", plus("extra features", 1), "classes")),
        "_headings": array("reals", plus("heading words", 1), "classes"),
        "_margins": array("reals", plus("words", 1), "margins"),
        "_branches": optional(sparse("classes", "margins")),
        "_themes": array("reals", plus("themes", 1), "classes"),
        "_common_words": indices("words", "common words"),
        "_common": array("reals", plus("common words", 1), "classes"),
        "_ratios": optional(array("reals", "words", "classes")),
    },
)
_EVIDENCE = Kind(
    "Evidence",
    Evidence,
    {
        "_setting": _SETTING.rule,
        "_lda": FITTED_LDA,
        "_verbose": anything,
        "log_sizes": array("reals", "classes"),
        "scorers": _SCORERS.rule,
        "spreads": _WEIGHTS,
        "_topic_classes": sparse("topics", "classes"),
    },
    _evidence_is_whole,
)
_OPINION = Kind(
    "ForestOpinion",
    ForestOpinion,
    {
        "_class_labels": array("labels", "classes"),
        "_labels": array("labels", "groups"),
        "_is_grouped": array("flags", "classes"),
        "_members": sparse("classes", "groups"),
    },
)
_BLENDED = Kind(
    "BlendedModel",
    StackedModel,
    {
        "_setting": _SETTING.rule,
        "_space": _SPACE.rule,
        "_lda": FITTED_LDA,
        "_evidence": _EVIDENCE.rule,
        "forest": _FOREST,
        "_pageless": indices("classes"),
        "_weights": _WEIGHTS,
        "_opinion": _OPINION.rule,
        "_second_weights": _WEIGHTS,
        "_offsets": array("reals", "classes"),
    },
)
_PAPER = Kind(
    "PaperModel",
    PaperModel,
    {
        "_categories": _CATEGORIES.rule,
        "_lda": FITTED_LDA,
        "forest": _FOREST,
        "weights": _WEIGHTS,
        "_is_leaf": array("flags", "classes"),
        "_upper_nodes": indices("nodes", "classes"),
        "_topic_classes": sparse("topics", "classes"),
    },
)
_CLASSIFIER = EstimatorKind(
    "PageClassifier",
    PageClassifier,
    {
        "cleaner_": instance(TextCleaner),
        "extra_features_": anything,
        "lda_": FITTED_LDA,
        "forest_": _FOREST,
        "evidence_weights_": _WEIGHTS,
        "_reader": _READER.rule,
        "_model": _model,
        **PATH_CLASSIFIER,
    },
)
KINDS = [
    *[_SEEDS, _EXTRA, _SPACE, _READER, _CATEGORIES, _CUE, _SETTING, _SCORERS, _EVIDENCE],
    *[_OPINION, _BLENDED, _PAPER, _CLASSIFIER],
    EstimatorKind("TextCleaner", TextCleaner, {}),
    EstimatorKind("PageLDA", parts._DefaultLDA, LDA.fields),
    EstimatorKind("PaperLDA", parts._DefaultPaperLDA, LDA.fields),
]
