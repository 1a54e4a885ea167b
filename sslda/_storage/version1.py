"""Upgrade format version 1, which held the release's private objects and their attributes.

The result is checked as any record is. Nothing here depends on today's classes.
"""

from functools import reduce
from operator import getitem
from typing import Any

_LDA = {
    "topic_totals": "_topic_totals",
    "word_totals": "_word_totals",
    "topic_masks": "_seed_topics",
    "word_masks": "_word_rules",
    "seed_matches": "_seed_fates",
}
_CLASSES = {"label_tree": "_tree", "separator": "_separator"}
#: By kind, the fields of version 2 that had another name, and the path to each in version 1.
_ESTIMATORS = {
    "SemiSupervisedLDA": _LDA,
    "DaskSemiSupervisedLDA": _LDA,
    "TopicCoverage": {"n_keywords": "_n_keywords", "topic_keywords": "_topic_columns"},
    "HierarchicalForestClassifier": _CLASSES
    | {
        "has_own_forests": "_has_own_forests",
        "step_origins": "_steps._origins",
        "class_steps": "_steps._by_class",
        "step_priors": "_steps._priors",
        "estimator_steps": "_outcomes",
        "estimator_weights": "_loads",
    },
    "PageClassifier": _CLASSES
    | {
        "seeds": "_reader.seeds",
        "extra_features": "_reader.extra",
        "word_features": "_reader.space",
        "method": "_model",
    },
    "QualityForestClassifier": {
        "class_ranks": "_ranks",
        "is_known_index": "_is_known",
        "class_medians": "_typical",
        "is_labelled": "_is_labelled",
        "soft_voting": "_blend",
        "out_of_bag": "_measured",
    },
    "StoredForest": {"flat_forest": "_compact"},
}
#: The same for the private objects that become records.
_RECORDS = {
    "SeedFate": {},
    "LabelTree": {},
    "Trees": {},
    "CompactForest": {"used_columns": "_columns", "trees": "_trees"},
    "CleanSeeds": {"as_given": "_given", "is_stop_word": "_is_dropped"},
    "ExtraFeatures": {"scaler": "_scaler", "norm": "_length"},
    "WordSpace": {
        "idf": "_idf",
        "unseen_idf": "_rarest",
        "lsa_columns": "_theme_columns",
        "lsa_components": "_axes",
        "lsa_means": "_centres",
    },
    "Features": {"lsa": "themes"},
    "PaperModel": {
        "topic_classes": "_topic_classes",
        "is_leaf": "_is_leaf",
        "upper_nodes": "_upper_nodes",
    },
    "BlendedModel": {
        "excluded": "_setting.excluded",
        "prototypes": "_setting.cues",
        "word_coefficients": "_evidence.scorers._margins",
        "branch_means": "_evidence.scorers._branches",
        "heading_coefficients": "_evidence.scorers._headings",
        "lsa_coefficients": "_evidence.scorers._themes",
        "common_columns": "_evidence.scorers._common_words",
        "common_coefficients": "_evidence.scorers._common",
        "extra_coefficients": "_evidence.scorers._extra",
        "bayes_coefficients": "_evidence.scorers._ratios",
        "topic_classes": "_evidence._topic_classes",
        "log_class_sizes": "_evidence.log_sizes",
        "score_deviations": "_evidence.spreads",
        "first_weights": "_weights",
        "groups": "_opinion._labels",
        "class_groups": "_opinion._class_labels",
        "is_grouped": "_opinion._is_grouped",
        "group_members": "_opinion._members",
        "second_weights": "_second_weights",
        "seed_only_classes": "_pageless",
        "prior_shift": "_offsets",
    },
    "Blend": {
        "quantiles": "_quantiles",
        "missing_indicators": "_gappy_columns",
        "boosting_baseline": "_start",
        "trees": "_trees",
        "slopes": "_slopes",
        "intercepts": "_intercepts",
    },
    "OutOfBag": {"index_importances": "column_losses", "dimension_importances": "group_losses"},
}
#: Private objects that the paths above pass through.
_CONTAINERS = [
    "Steps",
    "PageReader",
    "Categories",
    "Setting",
    "LinearScorers",
    "Evidence",
    "ForestOpinion",
]
#: Fields that were renamed or repeat others. Those with a leading underscore go as well.
_DROPPED = {
    *["nodes_", "node_layers_", "extra_features_", "evidence_weights_", "forest", "weights"],
    *["themes", "extra", "column_losses", "group_losses", "whole_words"],
}
_DEFAULT_PARTS = {
    "CoverageLDA": ("SemiSupervisedLDA", "coverage"),
    "PageLDA": ("SemiSupervisedLDA", "blend"),
    "PaperLDA": ("SemiSupervisedLDA", "paper"),
    "GraderForest": ("RandomForestClassifier", "grader"),
}
#: What the release lacked: the parameter that turns it off, and the field that stays empty.
_ADDED = {
    "SemiSupervisedLDA": ("infer_labels", "label_model"),
    "DaskSemiSupervisedLDA": ("infer_labels", "label_model"),
    "HierarchicalForestClassifier": ("blend", "stacking"),
}
_ADDED_TO_RECORDS = {
    "CleanSeeds": "changes",
    "WordSpace": "subwords",
    "BlendedModel": "subword_coefficients",
}
#: The kinds that only version 1 has.
OWN_KINDS = {*_RECORDS, *_CONTAINERS, *_DEFAULT_PARTS}


def upgrade(kind: str, sections: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return an entry of version 2; for a private object, its state is a record within one."""
    if kind in _ADDED_TO_RECORDS:
        sections["state"][_ADDED_TO_RECORDS[kind]] = None
    if kind in _RECORDS:
        return kind, {"state": _renamed(sections["state"], _RECORDS[kind])}
    if kind in _DEFAULT_PARTS:
        kind, owner = _DEFAULT_PARTS[kind]
        sections["default"] = {"of": owner}
    if kind in _ESTIMATORS and "state" in sections:
        sections["state"] = _renamed(sections["state"], _ESTIMATORS[kind])
    if kind in _ADDED:
        parameter, field = _ADDED[kind]
        # The blend's naive Bayes now runs in its LDA, so a refit needs that turned on.
        sections["params"][parameter] = sections.get("default") == {"of": "blend"}
        sections.get("state", {})[field] = None
    if kind in ("HierarchicalForestClassifier", "PageClassifier"):
        sections.get("state", {}).update(class_factors=None, label_picker=None)
    if kind == "PageClassifier":
        sections.get("state", {})["novelty"] = None
    if kind == "TopicCoverage":
        sections.get("state", {})["references"] = None
    if kind == "QualityForestClassifier":
        sections["params"]["content"] = None
        sections.get("state", {}).update(content_=None, fluency_fences=None)
    if kind in ("TextCleaner", "QualityIndexes"):
        sections["params"]["rules"] = 1
    if kind == "TextCleaner":
        sections["state"] = {"stop_list": [], "stemmer_version": None}
    if kind.endswith("SemiSupervisedLDA"):
        sections["params"]["init"] = "random"
        sections.get("state", {})["sparse_counts"] = None
    return kind, sections


def stored_name(field: str) -> str:
    """Return the name that a field of version 2 has in a file of version 1, for messages."""
    paths = [each[field] for each in (_ESTIMATORS | _RECORDS).values() if field in each]
    return paths[0] if paths else field


def _renamed(state: dict[str, Any], paths: dict[str, str]) -> dict[str, Any]:
    kept = {key: value for key, value in state.items() if key[0] != "_" and key not in _DROPPED}
    return kept | {key: reduce(getitem, path.split("."), state) for key, path in paths.items()}
