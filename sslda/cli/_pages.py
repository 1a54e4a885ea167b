"""The job of sorting pages."""

import warnings
from argparse import Namespace
from typing import Any

import pandas as pd

from sslda.cli._models import predict_with_confidence, to_last_step
from sslda.datasets import iter_pages, read_pages, read_seed_words
from sslda.diagnostics import layer_report, separator_of
from sslda.pages import PageClassifier
from sslda.text import is_binary

NOUN = "pages"
read_all, read_batches = read_pages, iter_pages


def new_model(options: Namespace) -> PageClassifier:
    separator = options.separator or None
    seeds = None if options.seeds is None else read_seed_words(options.seeds, separator=separator)
    model = PageClassifier(
        seeds, language=options.language, separator=separator, random_state=options.random_state
    )
    given = {
        "lda__n_components": options.n_components,
        "forest__n_estimators": options.n_estimators,
    }
    return model.set_params(**{name: value for name, value in given.items() if value is not None})


def fit(model: PageClassifier, rows: pd.DataFrame) -> PageClassifier:
    if not model.seed_words and (rows["label"] == "").all():
        raise ValueError(
            "No page has a label, and there are no seed words. Sort some pages into folders, name "
            "a column with --label, or pass --labels FILE or --seeds FILE."
        )
    return model.fit(model_input(model, rows), rows["label"])


def model_input(model: Any, rows: pd.DataFrame) -> list[str | bytes]:
    """Empty the binary files here, where they have names."""
    are_binary = [is_binary(page) for page in rows["text"]]
    if names := rows["id"][are_binary].tolist():
        warnings.warn(
            f"{len(names):,} of the pages are binary files, and count as empty: {names!r:.300}.",
            UserWarning,
            stacklevel=2,
        )
    return ["" if binary else page for page, binary in zip(rows["text"], are_binary, strict=True)]


def predict(model: Any, rows: pd.DataFrame, explain: bool) -> dict[str, Any]:
    classifier, X = to_last_step(model, model_input(model, rows))
    labels, confidence = predict_with_confidence(classifier, X)
    columns = {"label": labels, "probability": confidence}
    if explain:
        if not isinstance(classifier, PageClassifier):
            raise ValueError("--explain needs a PageClassifier, such as `sslda train` makes.")
        columns["words"] = classifier.explain(X, n_words=5)["words"].map(", ".join).to_numpy()
    return columns


def summarize(model: Any, true: list[str], predicted: list[str]) -> pd.DataFrame:
    return layer_report(true, predicted, separator=separator_of(model)).reset_index()
