"""The record of `PageClassifier`."""

from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import StandardScaler

from sslda._storage import checks as c
from sslda._storage.hierarchy import read_classes, write_classes
from sslda._storage.topics import fitted_lda
from sslda.hierarchy import HierarchicalForestClassifier
from sslda.pages import (
    Categories,
    CleanSeeds,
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
)
from sslda.text import TextCleaner

_WEIGHTS = c.dict_of(c.number())


def write_pages(model: PageClassifier) -> dict[str, Any]:
    seeds, extra, method = model._reader.seeds, model._reader.extra, model._model
    return write_classes(model) | {
        "cleaner_": model.cleaner_,
        "lda_": model.lda_,
        "forest_": model.forest_,
        "seeds": {
            "by_label": seeds.by_label,
            "as_given": seeds._given,
            "is_stop_word": seeds._is_dropped,
            "whole_words": seeds.whole_words,
        },
        "extra_features": extra
        and {"transformer": extra.transformer, "scaler": extra._scaler, "norm": extra._length},
        "word_features": model._reader.space and _write_word_features(model._reader.space),
        "method": _write_paper(method)
        if isinstance(method, PaperModel)
        else _write_stacking(method),
    }


def read_pages(model: PageClassifier, stored: c.Record) -> None:
    read = stored.read
    read_classes(model, stored)
    model.cleaner_ = read("cleaner_", c.instance(TextCleaner))
    model.lda_ = read("lda_", fitted_lda)
    c.require(model.lda_.vocabulary_ is not None, "the topics have no words")
    model.forest_ = read("forest_", c.optional(c.fitted(HierarchicalForestClassifier, "classes_")))
    model._reader = reader = PageReader(model.cleaner_, read("seeds", c.record(_read_seeds)), None)
    reader.extra = read("extra_features", c.optional(c.record(_read_extra_features)))
    reader.space = read("word_features", c.optional(c.record(_read_word_features)))
    read_method = _read_paper if reader.space is None else _read_stacking
    model._model = read("method", c.record(lambda method: read_method(model, method)))
    model.extra_features_ = reader.extra and reader.extra.transformer
    model.evidence_weights_ = model._model.weights


def _read_seeds(stored: c.Record) -> CleanSeeds:
    seeds = object.__new__(CleanSeeds)
    seeds.by_label = stored.read("by_label", c.dict_of(c.list_of(c.instance(str))))
    seeds._given = stored.read("as_given", c.list_of(c.instance(str), "seeds"))
    seeds._is_dropped = stored.read("is_stop_word", c.list_of(c.instance(bool), "seeds"))
    seeds.whole_words = stored.read("whole_words", c.list_of(c.instance(str)))
    return seeds


def _read_extra_features(stored: c.Record) -> ExtraFeatures:
    extra = ExtraFeatures(stored.read("transformer", c.anything))
    extra._scaler = stored.read("scaler", c.fitted(StandardScaler, "n_features_in_"))
    c.check_length(extra._scaler.n_features_in_, "extra features", stored.sizes)
    extra._length = stored.read("norm", c.number(0))
    return extra


def _write_word_features(space: WordSpace) -> dict[str, Any]:
    return {
        "vocabulary": space.vocabulary,
        "idf": space._idf,
        "unseen_idf": space._rarest,
        "heading_columns": space.heading_columns,
        "lsa_columns": space._theme_columns,
        "lsa_components": space._axes,
        "lsa_means": space._centres,
    }


def _read_word_features(stored: c.Record) -> WordSpace:
    read, space = stored.read, WordSpace()
    space.vocabulary = read("vocabulary", c.array("labels", "words"))
    counter = CountVectorizer(analyzer=str.split, dtype=np.float32, vocabulary=space.vocabulary)
    space._counter = counter.fit([])
    space._idf = read("idf", c.array("reals", "words"))
    space._rarest = read("unseen_idf", c.number(0))
    space.heading_columns = read("heading_columns", c.indices("words", "heading words"))
    space._theme_columns = read("lsa_columns", c.indices("words", "LSA words"))
    space._axes = read("lsa_components", c.array("reals", "LSA words", "components"))
    space._centres = read("lsa_means", c.list_of(lambda mean, _: c.array("reals", "n")(mean, {})))
    c.check_length(sum(map(len, space._centres)), "LSA features", stored.sizes)
    return space


def _write_paper(paper: PaperModel) -> dict[str, Any]:
    return {
        "topic_classes": paper._topic_classes,
        "is_leaf": paper._is_leaf,
        "upper_nodes": paper._upper_nodes,
    }


def _read_paper(model: PageClassifier, stored: c.Record) -> PaperModel:
    paper = PaperModel(Categories(model.classes_, model._tree), model.lda_)
    paper.forest = model.forest_
    paper._topic_classes = stored.read("topic_classes", c.sparse("topics", "classes"))
    paper._is_leaf = stored.read("is_leaf", c.array("flags", "classes"))
    paper._upper_nodes = stored.read("upper_nodes", c.indices("nodes", "classes"))
    return paper


def _write_stacking(stack: StackedModel) -> dict[str, Any]:
    evidence, linear, groups = stack._evidence, stack._evidence.scorers, stack._opinion
    return {
        "excluded": stack._setting.excluded,
        "prototypes": {
            name: {"words": each.words, "headings": each.headings, "lsa": each.themes}
            for name, each in stack._setting.cues.items()
        },
        "word_coefficients": linear._margins,
        "branch_means": linear._branches,
        "heading_coefficients": linear._headings,
        "lsa_coefficients": linear._themes,
        "common_columns": linear._common_words,
        "common_coefficients": linear._common,
        "extra_coefficients": linear._extra,
        "bayes_coefficients": linear._ratios,
        "topic_classes": evidence._topic_classes,
        "log_class_sizes": evidence.log_sizes,
        "score_deviations": evidence.spreads,
        "first_weights": stack._weights,
        "groups": groups._labels,
        "class_groups": groups._class_labels,
        "is_grouped": groups._is_grouped,
        "group_members": groups._members,
        "second_weights": stack._second_weights,
        "seed_only_classes": stack._pageless,
        "prior_shift": stack._offsets,
    }


def _read_stacking(model: PageClassifier, stored: c.Record) -> Any:
    def coefficients(rows: str, columns: str = "classes") -> c.Validator:
        return c.array("reals", c.plus(rows, 1), columns)  # the last row holds the intercepts

    read, space = stored.read, model._reader.space
    assert space is not None
    excluded = read("excluded", c.instance(frozenset))
    prototypes = read("prototypes", c.dict_of(c.record(_read_prototypes)))
    setting = Setting(Categories(model.classes_, model._tree), prototypes, excluded, seed=0)
    stack = StackedModel(setting, space, model.lda_, verbose=0)
    stack.forest, evidence = model.forest_, stack._evidence

    evidence.scorers = linear = object.__new__(LinearScorers)
    linear._cues, linear._excluded, linear._n_classes = prototypes, excluded, len(model.classes_)
    linear._margins = read("word_coefficients", coefficients("words", "SVMs"))
    linear._branches = read("branch_means", c.optional(c.sparse("classes", "SVMs")))
    linear._headings = read("heading_coefficients", coefficients("heading words"))
    linear._themes = read("lsa_coefficients", coefficients("LSA features"))
    linear._common_words = read("common_columns", c.indices("words", "common words"))
    linear._common = read("common_coefficients", coefficients("common words"))
    linear._extra = read("extra_coefficients", c.optional(coefficients("extra features")))
    linear._ratios = read("bayes_coefficients", c.optional(c.array("reals", "words", "classes")))
    evidence._topic_classes = read("topic_classes", c.sparse("topics", "classes"))
    evidence.log_sizes = read("log_class_sizes", c.array("reals", "classes"))
    evidence.spreads = read("score_deviations", _WEIGHTS)
    has_bayes = linear._ratios is not None and "bayes" not in excluded
    c.require(has_bayes == ("bayes" in evidence.spreads), "naive Bayes lacks its weights or scale")
    stack._weights = read("first_weights", _WEIGHTS)

    stack._opinion = groups = object.__new__(ForestOpinion)
    groups._labels = read("groups", c.array("labels", "groups"))
    groups._class_labels = read("class_groups", c.array("labels", "classes"))
    groups._is_grouped = read("is_grouped", c.array("flags", "classes"))
    groups._members = read("group_members", c.sparse("classes", "groups"))
    stack._second_weights = read("second_weights", _WEIGHTS)
    stack._pageless = read("seed_only_classes", c.indices("classes"))
    stack._offsets = read("prior_shift", c.array("reals", "classes"))
    return stack


def _read_prototypes(stored: c.Record) -> Features:
    return Features(
        words=stored.read("words", c.sparse("classes", "words")),
        headings=stored.read("headings", c.sparse("classes", "heading words")),
        themes=stored.read("lsa", c.array("reals", "classes", "LSA features")),
        extra=None,
    )
