"""What differs between classifying pages and grading articles."""

import warnings
from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from sslda.datasets import (
    iter_articles,
    iter_pages,
    name_key,
    read_articles,
    read_pages,
    read_seed_words,
)
from sslda.diagnostics import layer_report, separator_of, steps_of
from sslda.hierarchy import PathClassifier
from sslda.pages import PageClassifier
from sslda.quality import QualityForestClassifier, QualityIndexes
from sslda.text import TextCleaner, is_binary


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
    def score(self, true: list[str], predicted: list[str]) -> pd.DataFrame: ...

    @property
    def last_step(self) -> BaseEstimator:
        return steps_of(self.model)[-1]

    def last_step_input(self, rows: pd.DataFrame) -> Any:
        X = self.model_input(rows)
        for step in steps_of(self.model)[:-1]:
            X = step.transform(X)
        return X


class PageTask(Task):
    noun = "pages"

    @classmethod
    def from_options(cls, options: Namespace) -> Self:
        separator, path = options.separator or None, options.seeds
        seeds = None if path is None else read_seed_words(path, separator=separator)
        model = PageClassifier(seeds, language=options.language, separator=separator)
        if options.n_components is not None:
            model.set_params(lda__n_components=options.n_components)
        if options.n_estimators is not None:
            model.set_params(forest__n_estimators=options.n_estimators)
        return cls(model)

    def read(self, path: str, in_batches: bool, **options: Any) -> Iterable[pd.DataFrame]:
        return iter_pages(path, **options) if in_batches else [read_pages(path, **options)]

    def fit(self, rows: pd.DataFrame) -> None:
        if not self.model.seed_words and (rows["label"] == "").all():
            raise ValueError(
                "No page has a label, and there are no seed words. Sort some pages into folders, "
                "name a column with --label, or pass --labels FILE or --seeds FILE."
            )
        self.model.fit(self.model_input(rows), rows["label"])

    def check(self, rows: pd.DataFrame) -> None:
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
            # One pass gives both the path and its probability; the public methods need two.
            paths, confidence = classifier._predict_paths(X)
            columns = {"label": classifier.nodes_[paths.max(axis=1)], "probability": confidence}
        else:
            columns = _likeliest(classifier.classes_, classifier.predict_proba(X))
        if explain:
            if not isinstance(classifier, PageClassifier):
                raise ValueError("--explain needs a PageClassifier, such as `sslda train` makes.")
            columns["words"] = classifier.explain(X, n_words=5)["words"].map(", ".join).to_numpy()
        return columns

    def columns(self, explain: bool) -> list[str]:
        return ["label", "probability", *["words"] * explain]

    def score(self, true: list[str], predicted: list[str]) -> pd.DataFrame:
        return layer_report(true, predicted, separator=separator_of(self.model)).reset_index()


class GradeTask(Task):
    noun = "articles"

    @classmethod
    def from_options(cls, options: Namespace) -> Self:
        trees = {} if options.n_estimators is None else {"n_estimators": options.n_estimators}
        return cls(QualityForestClassifier(grades=options.grades, **trees))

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
            indexes = QualityIndexes(n_jobs=grader.n_jobs, verbose=grader.verbose)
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
        rows = rows.rename(columns={"content": "text"})
        return pd.DataFrame({name: find_column(rows, name) for name in first.feature_names_in_})

    def predict(self, rows: pd.DataFrame, explain: bool = False) -> dict[str, Any]:
        proba = self.last_step.predict_proba(self.last_step_input(rows))
        return _likeliest(self.last_step.classes_, proba) | {
            "score": proba @ self._ranks().to_numpy()
        }

    def columns(self, explain: bool) -> list[str]:
        return ["label", "probability", "score"]

    def score(self, true: list[str], predicted: list[str]) -> pd.DataFrame:
        report = layer_report(true, predicted, separator=None)[["support", "accuracy", "macro_f1"]]
        ranks = self._ranks()
        gaps = np.abs(ranks.reindex(true).to_numpy() - ranks.reindex(predicted).to_numpy())
        return report.assign(within_one=np.nan if ranks.hasnans else np.mean(gaps <= 1))

    def _ranks(self) -> pd.Series:
        """Return each class's rank among the grades; NaN if their order is unknown."""
        grader = self.last_step
        return pd.Series(grader._ranks, [str(grade) for grade in grader.classes_], dtype=float)


def find_column(rows: pd.DataFrame, name: str) -> pd.Series:
    """The readers may have changed a name's letter case and spaces."""
    for column in sorted(rows.columns, key=lambda column: column != name):
        if name_key(column) == name_key(name):
            return rows[column]
    raise ValueError(f"DATA has no column {name!r}, only {list(rows.columns)!r:.300}.")


def _likeliest(classes: np.ndarray, proba: np.ndarray) -> dict[str, Any]:
    return {"label": classes[proba.argmax(axis=1)], "probability": proba.max(axis=1)}


def _numeric_columns(rows: pd.DataFrame) -> pd.DataFrame:
    others = rows.drop(columns=["id", "label"])
    numbers = others.select_dtypes("number")
    if numbers.columns.empty:
        raise ValueError("DATA has no articles and no column of numbers. Pass --text COLUMN.")
    if left := [name for name in others if name not in numbers]:
        message = f"These columns are not used, as not all their cells are numbers: {left!r:.300}."
        warnings.warn(message, UserWarning, stacklevel=2)
    return numbers
