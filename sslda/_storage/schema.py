"""The estimators that a file may hold, and the entry of each. docs/format.md describes them."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sslda._storage import checks as c
from sslda._storage import foreign
from sslda._storage.content import read_content, write_content
from sslda._storage.hierarchy import read_hierarchy, write_hierarchy
from sslda._storage.pages import read_pages, write_pages
from sslda._storage.quality import read_grader, write_grader
from sslda._storage.text import read_cleaner, write_cleaner
from sslda._storage.topics import read_coverage, read_lda, write_coverage, write_lda
from sslda._validation import default_mark, mark_default, unmarked_class
from sslda.dask import DaskSemiSupervisedLDA
from sslda.hierarchy import HierarchicalForestClassifier
from sslda.pages import PageClassifier
from sslda.quality import ContentIndexes, QualityForestClassifier, QualityIndexes
from sslda.text import TextCleaner, WordCounter
from sslda.topics import SemiSupervisedLDA, TopicCoverage

#: An entry's "params", and those of "state", "output" and "default" that it has.
Sections = dict[str, dict[str, Any]]


class Schema(NamedTuple):
    """A class, and the functions that write and read its fitted state, if it has any."""

    cls: type
    #: The attribute that only a fitted estimator has.
    fitted_attribute: str = "n_features_in_"
    write: Callable[[Any], dict[str, Any]] = lambda estimator: {}
    read: Callable[[Any, c.Record], None] = lambda estimator, stored: None


def _by_name(*schemas: Schema) -> dict[str, Schema]:
    return {schema.cls.__name__: schema for schema in schemas}


FOREIGN_SCHEMAS = _by_name(
    Schema(Pipeline),
    Schema(FeatureUnion),
    Schema(FunctionTransformer),
    Schema(CountVectorizer, "vocabulary_", foreign.write_vectorizer, foreign.read_vectorizer),
    Schema(TfidfVectorizer, "vocabulary_", foreign.write_vectorizer, foreign.read_vectorizer),
    Schema(TfidfTransformer, "n_features_in_", foreign.write_tfidf, foreign.read_tfidf),
    Schema(StandardScaler, "scale_", foreign.write_scaler, foreign.read_scaler),
    Schema(LogisticRegression, "classes_", foreign.write_logistic, foreign.read_logistic),
    Schema(RandomForestClassifier),
    Schema(ExtraTreesClassifier),
)
SCHEMAS = FOREIGN_SCHEMAS | _by_name(
    Schema(SemiSupervisedLDA, "n_components_", write_lda, read_lda),
    Schema(DaskSemiSupervisedLDA, "n_components_", write_lda, read_lda),
    Schema(TopicCoverage, "lda_", write_coverage, read_coverage),
    Schema(HierarchicalForestClassifier, "classes_", write_hierarchy, read_hierarchy),
    Schema(PageClassifier, "classes_", write_pages, read_pages),
    Schema(QualityForestClassifier, "classes_", write_grader, read_grader),
    Schema(QualityIndexes),
    Schema(ContentIndexes, "classes_", write_content, read_content),
    Schema(TextCleaner, "language", write_cleaner, read_cleaner),
    Schema(WordCounter, "vocabulary_", foreign.write_vectorizer, foreign.read_vectorizer),
    Schema(
        foreign.StoredForest, "_compact", foreign.write_stored_forest, foreign.read_stored_forest
    ),
)
_INPUT_FIELDS = {
    "n_features_in_": c.count("features"),
    "feature_names_in_": c.array("labels", "features"),
}


def is_storable(value: Any) -> bool:
    return any(unmarked_class(value) is schema.cls for schema in SCHEMAS.values())


def to_entry(estimator: Any) -> tuple[str, Sections]:
    is_forest = isinstance(estimator, RandomForestClassifier | ExtraTreesClassifier)
    if is_forest and hasattr(estimator, "estimators_"):
        estimator = foreign.StoredForest.of(estimator)
    kind = type(estimator).__name__
    schema, params = SCHEMAS[kind], estimator.get_params(deep=False)
    sections = {"params": _changed_params(schema, params) if kind in FOREIGN_SCHEMAS else params}
    # Not hasattr: a Pipeline's n_features_in_ is a property of its first step.
    own = vars(estimator)
    if schema.fitted_attribute in own:
        inputs = {key: own[key] for key in _INPUT_FIELDS if key in own}
        sections["state"] = inputs | schema.write(estimator)
    # scikit-learn has no public way to read back what set_output was given.
    if output := getattr(estimator, "_sklearn_output_config", None):
        sections["output"] = output
    if mark := default_mark(estimator):
        sections["default"] = {"of": mark}
    return kind, sections


def from_entry(kind: str, sections: Sections) -> Any:
    schema, params = SCHEMAS[kind], sections["params"]
    if kind in FOREIGN_SCHEMAS:
        params = _known_params(schema, params)
    for _, step in [*params.get("steps", []), *params.get("transformer_list", [])]:
        is_step = isinstance(step, BaseEstimator | str | None)
        c.require(is_step, f"a {type(step).__name__} stands for a step")
    estimator = schema.cls(**params)
    if "default" in sections:
        mark_default(estimator, c.instance(str)(sections["default"]["of"], {}))

    def read_state(stored: c.Record) -> None:
        for key, validator in _INPUT_FIELDS.items():
            if key in stored:
                setattr(estimator, key, stored.read(key, validator))
        schema.read(estimator, stored)

    if "state" in sections:
        c.record(read_state)(sections["state"], {})
    if "output" in sections:
        estimator.set_output(transform=sections["output"]["transform"])
    return estimator


def _changed_params(schema: Schema, params: dict[str, Any]) -> dict[str, Any]:
    """Parameters come and go with scikit-learn's releases, so those at their default are left."""
    declared = inspect.signature(schema.cls).parameters
    return {
        name: value
        for name, value in params.items()
        if type(value) is not type(declared[name].default) or value != declared[name].default
    }


def _known_params(schema: Schema, params: dict[str, Any]) -> dict[str, Any]:
    declared = inspect.signature(schema.cls).parameters
    if unknown := [name for name in params if name not in declared]:
        warnings.warn(
            f"This scikit-learn's {schema.cls.__name__} has no parameter "
            f"{', '.join(unknown):.200}. What was fitted is kept, but a new fit may differ.",
            UserWarning,
            stacklevel=2,
        )
    return {name: value for name, value in params.items() if name in declared}
