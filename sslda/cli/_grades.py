"""The job of grading articles."""

import warnings
from argparse import Namespace
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from sslda.cli._models import to_last_step
from sslda.cli._reading import find_column
from sslda.datasets import iter_articles, read_articles
from sslda.diagnostics import layer_report, steps_of
from sslda.quality import QualityForestClassifier, QualityIndexes

NOUN = "articles"
read_all, read_batches = read_articles, iter_articles


def new_model(options: Namespace) -> QualityForestClassifier:
    trees = {} if options.n_estimators is None else {"n_estimators": options.n_estimators}
    return QualityForestClassifier(
        grades=options.grades, random_state=options.random_state, **trees
    )


def fit(grader: QualityForestClassifier, rows: pd.DataFrame) -> Any:
    grades = set(rows["label"]) - {""}
    if not grades:
        raise ValueError(
            "No article has a grade. Sort some into a folder a grade, name a column with --label, "
            "or pass --labels FILE."
        )
    with suppress(ValueError):  # numbers rise with quality
        grader.grades = grader.grades or sorted(grades, key=float)
    if "content" in rows:
        indexes = QualityIndexes(n_jobs=grader.n_jobs, verbose=grader.verbose)
        model = make_pipeline(indexes, grader).fit(rows, rows["label"])
    else:
        model = grader.fit(_numbers(rows), rows["label"])
    if grader.grades_ is None:
        message = "The order of the grades is not known, so there is no score. Pass --grades."
        warnings.warn(message, UserWarning, stacklevel=2)
    return model


def model_input(model: Any, rows: pd.DataFrame) -> pd.DataFrame:
    first = steps_of(model)[0]
    if isinstance(first, QualityIndexes):
        if "content" not in rows:
            raise ValueError("This model reads articles, and DATA has no text. Pass --text COLUMN.")
        return rows
    if not hasattr(first, "feature_names_in_"):
        raise ValueError("This model's columns have no names to find in DATA. Fit it on a frame.")
    rows = rows.rename(columns={"content": "text"})
    return pd.DataFrame({name: rows[find_column(rows, name)] for name in first.feature_names_in_})


def predict(model: Any, rows: pd.DataFrame, explain: bool) -> dict[str, Any]:
    grader, X = to_last_step(model, model_input(model, rows))
    proba = grader.predict_proba(X)
    return {
        "label": grader.classes_[proba.argmax(axis=1)],
        "probability": proba.max(axis=1),
        "score": np.nan if grader.grades_ is None else proba @ grader._ranks,
    }


def summarize(model: Any, true: list[str], predicted: list[str]) -> pd.DataFrame:
    report = layer_report(true, predicted, separator=None)[["support", "accuracy", "macro_f1"]]
    grader = steps_of(model)[-1]
    ranks = np.nan if grader.grades_ is None else grader._ranks
    rung_of = pd.Series(ranks, index=[str(grade) for grade in grader.classes_])
    gaps = np.abs(rung_of.reindex(true).to_numpy() - rung_of.reindex(predicted).to_numpy())
    return report.assign(within_one=np.nan if grader.grades_ is None else np.mean(gaps <= 1))


def _numbers(rows: pd.DataFrame) -> pd.DataFrame:
    others = rows.drop(columns=["id", "label"])
    numbers = others.select_dtypes("number")
    if numbers.columns.empty:
        raise ValueError("DATA has no articles and no column of numbers. Pass --text COLUMN.")
    if left := [name for name in others if name not in numbers]:
        message = f"These columns are not used, as not all their cells are numbers: {left!r:.300}."
        warnings.warn(message, UserWarning, stacklevel=2)
    return numbers
