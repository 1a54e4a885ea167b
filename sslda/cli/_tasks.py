"""What differs between classifying pages, finding plain topics and grading articles."""

import warnings
from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from string import ascii_lowercase, digits
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sslda._decoding import decode
from sslda.cli._output import DIGITS
from sslda.datasets import (
    iter_articles,
    iter_pages,
    name_key,
    read_articles,
    read_pages,
    read_seed_words,
)
from sslda.diagnostics import layer_report, node_report, separator_of, steps_of
from sslda.hierarchy import PathClassifier
from sslda.metrics import multilabel_f1_score
from sslda.pages import PageClassifier
from sslda.quality import QualityForestClassifier, QualityIndexes
from sslda.text import TextCleaner, is_binary
from sslda.topics import SemiSupervisedLDA

_MAX_TOPIC_WORDS = 30_000
_N_REASONS, _N_KEYWORDS = 3, 5
# Initials, dates and the numbers of lists help to classify pages, but name no subject.
_NO_SUBJECT = [*ascii_lowercase, *digits, *(f"{number:02}" for number in range(100))]


@dataclass
class Task(ABC):
    """A model, and how it takes the rows of DATA. A loaded one may be a Pipeline."""

    model: BaseEstimator
    noun: ClassVar[str]

    @abstractmethod
    def read(self, path: str, in_batches: bool, **options: Any) -> Iterable[pd.DataFrame]: ...

    @abstractmethod
    def fit(self, rows: pd.DataFrame) -> None: ...

    @abstractmethod
    def check(self, rows: pd.DataFrame) -> None:
        """Take the steps that look at one row at a time, which need no training."""

    @abstractmethod
    def model_input(self, rows: pd.DataFrame) -> Any: ...

    @abstractmethod
    def predict(self, rows: pd.DataFrame, explain: bool = False) -> dict[str, Any]:
        """Return the columns of the output."""

    @abstractmethod
    def columns(self, explain: bool) -> list[str]:
        """Return the names of those."""

    @abstractmethod
    def score(self, true: list[Any], predicted: list[Any]) -> pd.DataFrame: ...

    @property
    def last_step(self) -> BaseEstimator:
        return steps_of(self.model)[-1]

    @property
    def is_multilabel(self) -> bool:
        return bool(getattr(self.last_step, "multilabel", False))

    def last_step_input(self, rows: pd.DataFrame) -> Any:
        X = self.model_input(rows)
        for step in steps_of(self.model)[:-1]:
            X = step.transform(X)
        return X


@dataclass
class PageTask(Task):
    #: The column of sample weights.
    weight: str | None = None
    noun = "pages"

    @classmethod
    def from_options(cls, options: Namespace) -> Self:
        if options.multilabel and options.n_estimators:
            message = "--n-estimators is ignored: a model of several labels has no forest."
            warnings.warn(message, UserWarning, stacklevel=2)
        separator, path = options.separator or None, options.seeds
        seeds = None if path is None else read_seed_words(path, separator=separator)
        model = PageClassifier(seeds, language=options.language, separator=separator)
        given = {
            "lda__n_components": options.n_components,
            "forest__n_estimators": options.n_estimators,
            "multilabel": options.multilabel or None,
            "reject_rate": options.reject_rate,
            "class_weight": options.class_weight,
        }
        model.set_params(**{name: value for name, value in given.items() if value is not None})
        return cls(model, options.weight)

    def read(self, path: str, in_batches: bool, **options: Any) -> Iterable[pd.DataFrame]:
        return iter_pages(path, **options) if in_batches else [read_pages(path, **options)]

    def fit(self, rows: pd.DataFrame) -> None:
        if not self.model.seed_words and labels_in(rows).empty:
            has_lists = "labels" in map(name_key, rows.columns)
            raise ValueError(
                "No page has a label, and there are no seed words. Sort some pages into folders, "
                "name a column with --label, or pass --labels FILE or --seeds FILE. "
                + "To use the column 'labels', pass --multilabel. " * has_lists
                + "For plain topics, pass --n-components K."
            )
        self.model.fit(self.model_input(rows), rows["label"], **self._fit_params(rows))

    def _fit_params(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        if self.weight is None:
            return {}
        cells = find_column(rows, self.weight)
        weights = pd.to_numeric(cells, errors="coerce").astype(float)
        is_valid = np.isfinite(weights) & (weights >= 0)
        for row in rows.index[~is_valid & rows["label"].map(bool)][:1]:
            raise ValueError(
                f"Row {rows['id'][row]!r} has {cells[row]!r:.60} in the column {self.weight!r}. "
                "Give each labelled page a weight of 0 or more, such as 0.5."
            )
        return {"sample_weight": weights.where(is_valid, 1.0).to_numpy()}

    def check(self, rows: pd.DataFrame) -> None:
        self._fit_params(rows)
        language = getattr(steps_of(self.model)[0], "language", "auto")
        TextCleaner(language=language).transform(self.model_input(rows))

    def model_input(self, rows: pd.DataFrame) -> list[str | bytes]:
        """Empty the binary files here, where they have names."""
        are_binary = [is_binary(page) for page in rows["text"]]
        if names := rows["id"][are_binary].tolist():
            message = f"{len(names):,} of the pages are binary files, and count as empty"
            warnings.warn(f"{message}: {names!r:.300}.", UserWarning, stacklevel=2)
        return ["" if empty else page for page, empty in zip(rows["text"], are_binary, strict=True)]

    def predict(self, rows: pd.DataFrame, explain: bool = False) -> dict[str, Any]:
        classifier, X = self.last_step, self.last_step_input(rows)
        if isinstance(classifier, PathClassifier):
            # One pass gives all three; the public methods need one each.
            labels, probability, typicality = classifier._predict_scored(X)
            columns: dict[str, Any] = {
                "label": labels,
                "probability": probability,
                "typicality": typicality,
            }
            if self.is_multilabel:
                columns["probability"] = [[round(p, DIGITS) for p in row] for row in probability]
        else:
            columns = _likeliest(classifier.classes_, classifier.predict_proba(X))
        if explain:
            if not isinstance(classifier, PageClassifier):
                raise ValueError("--explain needs a PageClassifier, such as `sslda train` makes.")
            words = classifier.explain(X, n_words=5)["words"].map(", ".join)  # a row a label
            columns["words"] = words.groupby(level=0, sort=False).agg("; ".join).to_numpy()
        return columns

    def columns(self, explain: bool) -> list[str]:
        return ["label", "probability", *["typicality"] * self._rejects, *["words"] * explain]

    def score(self, true: list[Any], predicted: list[Any]) -> pd.DataFrame:
        separator = separator_of(self.model)
        report = layer_report(true, predicted, separator=separator, count_rejected=self._rejects)
        if isinstance(true[0], list):
            layers = node_report(true, predicted, separator=separator)["layer"]
            f1 = partial(multilabel_f1_score, true, predicted, separator=separator)
            report["micro_f1"] = [f1(labels=layers.index[layers == each]) for each in report.index]
        return report.reset_index()

    @property
    def _rejects(self) -> bool:
        return bool(getattr(self.last_step, "reject_rate", 0))


class TopicTask(PageTask):
    """Plain topics, of pages that are cleaned as `PageClassifier` cleans them."""

    @classmethod
    def from_options(cls, options: Namespace) -> Self:
        for name in (
            "holdout", "multilabel", "reject_rate", "class_weight", "weight", "n_estimators"
        ):  # fmt: skip
            if getattr(options, name):
                raise ValueError(
                    f"--{name.replace('_', '-')} is for a classifier, and with no label and no "
                    "seed word there are only plain topics. Leave it out, or name the labels "
                    "with --label."
                )
        vectorizer = CountVectorizer(
            token_pattern=r"\S+", stop_words=_NO_SUBJECT, max_features=_MAX_TOPIC_WORDS
        )
        lda = SemiSupervisedLDA(options.n_components, vectorizer=vectorizer)
        return cls(make_pipeline(TextCleaner(options.language), lda))

    def fit(self, rows: pd.DataFrame) -> None:
        # Rare words link no documents, and those in nearly all, as of a site's menu, head every
        # topic. A small corpus has none to spare.
        if len(rows) >= 100:
            min_df = 5 if len(rows) >= 1000 else 2
            self.last_step.set_params(vectorizer__min_df=min_df, vectorizer__max_df=0.9)
        try:
            self.model.fit(self.model_input(rows))
        except ValueError as error:
            if "no terms remain" not in str(error):  # scikit-learn's advice fits no option
                raise
            raise ValueError(
                "Every word is in very few documents or in nearly all, so there are no topics. "
                "Check that --text names the column of text."
            ) from None


@dataclass
class GradeTask(Task):
    #: What `QualityIndexes` is told of the wiki in training.
    wiki: dict[str, Any] = field(default_factory=dict)
    noun = "articles"

    @classmethod
    def from_options(cls, options: Namespace) -> Self:
        trees = {} if options.n_estimators is None else {"n_estimators": options.n_estimators}
        templates: dict[str, list[str]] = {}
        for kind, name in options.template:
            templates.setdefault(kind, []).append(name)
        wiki = {"templates": templates or None, "appendices": options.appendix}
        QualityIndexes(**wiki).fit([])  # refuses a wrong name before DATA is read
        return cls(QualityForestClassifier(grades=options.grades, **trees), wiki)

    def read(self, path: str, in_batches: bool, **options: Any) -> Iterable[pd.DataFrame]:
        return iter_articles(path, **options) if in_batches else [read_articles(path, **options)]

    def fit(self, rows: pd.DataFrame) -> None:
        grader, grades = self.model, set(rows["label"]) - {""}
        if not grades:
            raise ValueError(
                "No article has a grade. Sort some into a folder a grade, name a column with "
                "--label, or pass --labels FILE."
            )
        with suppress(ValueError):  # numbers rise with quality
            grader.grades = grader.grades or sorted(grades, key=float)
        if "content" in rows:
            indexes = QualityIndexes(n_jobs=grader.n_jobs, verbose=grader.verbose, **self.wiki)
            self.model = make_pipeline(indexes, grader).fit(rows, rows["label"])
        else:
            grader.fit(_numeric_columns(rows), rows["label"])
        if grader.grades_ is None:
            message = "The order of the grades is not known, so there is no score. Pass --grades."
            warnings.warn(message, UserWarning, stacklevel=2)

    def check(self, rows: pd.DataFrame) -> None:
        if "content" in rows:
            QualityIndexes().transform(rows)

    def model_input(self, rows: pd.DataFrame) -> pd.DataFrame:
        first = steps_of(self.model)[0]
        if isinstance(first, QualityIndexes):
            if "content" not in rows:
                raise ValueError(
                    "This model reads articles, and DATA has no text. Pass --text COLUMN."
                )
            return rows
        if not hasattr(first, "feature_names_in_"):
            raise ValueError(
                "This model's columns have no names to find in DATA. Fit it on a frame."
            )
        if "content" in rows:  # a folder's files come as bytes
            texts = rows["content"].map(
                lambda each: decode(each) if isinstance(each, bytes) else each
            )
            rows = rows.drop(columns="content").assign(text=texts)
        return pd.DataFrame({name: find_column(rows, name) for name in first.feature_names_in_})

    def predict(self, rows: pd.DataFrame, explain: bool = False) -> dict[str, Any]:
        grader, X = self.last_step, self.last_step_input(rows)
        table, proba = grader._grade(X, rows["id"])  # reads each text once, for all its uses
        columns = _likeliest(grader.classes_, proba) | {"score": proba @ self._ranks().to_numpy()}
        if explain:
            reasons = [
                grader._explain(*row, None, _N_REASONS) for row in zip(table, proba, strict=True)
            ]
            columns["reasons"] = list(map(_in_words, reasons))
        if explain and grader.coverage_ is not None:
            missing = (grader.missing_keywords(X.iloc[[row]], _N_KEYWORDS) for row in range(len(X)))
            columns["missing_keywords"] = [", ".join(each.index) for each in missing]
        return columns

    def columns(self, explain: bool) -> list[str]:
        if explain and self.last_step.grades_ is None:
            raise ValueError(
                "--explain needs the order of the grades. Train with --grades, the worst first."
            )
        explained = ["reasons", *["missing_keywords"] * (self.last_step.coverage_ is not None)]
        return ["label", "probability", "score", *explained * explain]

    def score(self, true: list[Any], predicted: list[Any]) -> pd.DataFrame:
        report = layer_report(true, predicted, separator=None)[["support", "accuracy", "macro_f1"]]
        ranks = self._ranks()
        gaps = np.abs(ranks.reindex(true).to_numpy() - ranks.reindex(predicted).to_numpy())
        return report.assign(within_one=np.nan if ranks.hasnans else np.mean(gaps <= 1))

    def _ranks(self) -> pd.Series:
        """Return each class's rank among the grades; NaN if their order is unknown."""
        grader = self.last_step
        return pd.Series(grader._ranks, [str(grade) for grade in grader.classes_], dtype=float)


def labels_in(rows: pd.DataFrame) -> pd.Series:
    """Return every label, under the index of its row."""
    labels = rows["label"].explode()
    return labels[labels.notna() & (labels != "")]


def find_column(rows: pd.DataFrame, name: str) -> pd.Series:
    """The readers may have changed a name's letter case and spaces."""
    for column in sorted(rows.columns, key=lambda column: column != name):
        if name_key(column) == name_key(name):
            return rows[column]
    raise ValueError(f"DATA has no column {name!r}, only {list(rows.columns)!r:.300}.")


def _likeliest(classes: np.ndarray, proba: np.ndarray) -> dict[str, Any]:
    return {"label": classes[proba.argmax(axis=1)], "probability": proba.max(axis=1)}


def _in_words(reasons: pd.DataFrame) -> str:
    def number(value: float) -> str:
        return "unknown" if np.isnan(value) else format(value, ".0f" if value >= 100 else ".3g")

    return "; ".join(
        f"{each.Index} is {number(each.value)} ({each.target}: {number(each.typical)})"
        for each in reasons.itertuples()
    )


def _numeric_columns(rows: pd.DataFrame) -> pd.DataFrame:
    others = rows.drop(columns=["id", "label"])
    numbers = others.select_dtypes("number")
    if numbers.columns.empty:
        raise ValueError("DATA has no articles and no column of numbers. Pass --text COLUMN.")
    if left := [name for name in others if name not in numbers]:
        message = f"These columns are not used, as not all their cells are numbers: {left!r:.300}."
        warnings.warn(message, UserWarning, stacklevel=2)
    return numbers
