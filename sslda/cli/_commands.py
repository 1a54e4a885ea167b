"""What each command does. A job, `_pages` or `_grades`, supplies what differs between the two."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from tqdm import tqdm

from sslda._atomic import check_writable
from sslda._storage import load, save
from sslda.cli import _grades, _pages
from sslda.cli._demo import run_demo
from sslda.cli._messages import say
from sslda.cli._models import set_throughout
from sslda.cli._output import write_tables
from sslda.cli._reading import naming_rows, no_rows, reader_options, wanted_rows
from sslda.diagnostics import node_report, separator_of, steps_of, topic_table
from sslda.quality import QualityForestClassifier


def train(options: Namespace) -> None:
    job = _grades if options.is_quality else _pages
    _check_output(options)
    model = job.new_model(options)
    model.set_params(n_jobs=options.n_jobs, verbose=int(_shows_bars(options)))
    rows = _read_all(job, model, options)
    labels = rows["label"][rows["label"] != ""]
    counts = f"{len(labels):,} have one of {labels.nunique():,} labels"
    _report(options, f"Read {len(rows):,} {job.NOUN}, of which {counts}.")
    if options.holdout is not None:
        _try_on_held_out(job, clone(model), rows, options)
    _report(options, "Training.")
    with naming_rows(rows):
        model = job.fit(model, rows)
    set_throughout(model, n_jobs=None, verbose=0)
    save(model, options.output)
    _report(options, f"Saved the model to {options.output}.")


def predict(options: Namespace) -> None:
    job, model = _open_classifier(options)
    batches = _predictions(job, model, options, options.explain)
    tables = (pd.DataFrame({"id": rows["id"].to_numpy(), **found}) for rows, found in batches)
    write_tables(tables, options.output, options.format)


def evaluate(options: Namespace) -> None:
    job, model = _open_classifier(options)
    true: list[str] = []
    predicted: list[str] = []
    for rows, found in _predictions(job, model, options, explain=False):
        is_labelled = (rows["label"] != "").to_numpy()
        true += map(sys.intern, rows["label"][is_labelled])
        predicted += (sys.intern(str(label)) for label in found["label"][is_labelled])
    if not true:
        raise ValueError(
            f"No row of {options.data} has a label to compare with. Name a column with --label, "
            "or pass --labels FILE."
        )
    _warn_of_new_labels(steps_of(model)[-1], true)
    if options.per_label:
        table = node_report(true, predicted, separator=separator_of(model))
        table = table.reset_index(names="label")
    else:
        table = job.summarize(model, true, predicted)
    write_tables([table], options.output, options.format)


def topics(options: Namespace) -> None:
    job, model = _open(options)
    X = None if options.data is None else job.model_input(model, _read_all(job, model, options))
    table = topic_table(model, X, n_words=options.n_words, relevance=options.relevance)
    write_tables([table.reset_index()], options.output, options.format)


def importances(options: Namespace) -> None:
    grader = steps_of(_open(options)[1])[-1]
    table = grader.importances_ if options.by == "index" else grader.dimension_importances_
    write_tables([table.reset_index(names=options.by)], options.output, options.format)


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "train": train,
    "predict": predict,
    "evaluate": evaluate,
    "topics": topics,
    "importances": importances,
    "demo": lambda options: run_demo(),
}


def _check_output(options: Namespace) -> None:
    """Refuse now what would otherwise fail, or destroy an input, after all the work."""
    if options.output is None or not check_writable(options.output).exists():
        return
    for name in "data", "model", "seeds", "labels":
        path = getattr(options, name, None)
        if path is not None and Path(path).exists() and options.output.samefile(path):
            raise ValueError(f"-o would overwrite the input {path}. Choose another name.")


def _open(options: Namespace) -> tuple[ModuleType, Any]:
    _check_output(options)
    model = load(options.model)
    is_grader = isinstance(steps_of(model)[-1], QualityForestClassifier)
    if options.is_quality and not is_grader:
        raise ValueError(
            f"{options.model} does not grade articles. Use `sslda {options.command}`, or make a "
            "model with `sslda quality train`."
        )
    set_throughout(model, n_jobs=getattr(options, "n_jobs", None), verbose=0)
    return _grades if is_grader else _pages, model


def _open_classifier(options: Namespace) -> tuple[ModuleType, Any]:
    job, model = _open(options)
    last = steps_of(model)[-1]
    if not hasattr(last, "predict_proba"):
        raise ValueError(
            f"{options.model} holds a {type(last).__name__}, which predicts nothing. "
            "Make a model with `sslda train`."
        )
    if options.min_confidence is not None:
        if not hasattr(last, "min_confidence"):
            raise ValueError(f"{options.model} predicts no paths. Leave out --min-confidence.")
        set_throughout(last, min_confidence=options.min_confidence)
    return job, model


def _read_all(job: ModuleType, model: Any, options: Namespace) -> pd.DataFrame:
    rows = job.read_all(options.data, **reader_options(options, separator_of(model)))
    if rows.empty or (rows := wanted_rows(rows, options)).empty:
        raise no_rows(options)
    return rows


def _predictions(
    job: ModuleType, model: Any, options: Namespace, explain: bool
) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    batches = job.read_batches(options.data, **reader_options(options, separator_of(model)))
    n_rows = 0
    with tqdm(unit=f" {job.NOUN}", disable=not _shows_bars(options), leave=False) as bar:
        for batch in batches:
            if len(rows := wanted_rows(batch, options)):
                with naming_rows(rows):
                    found = job.predict(model, rows, explain)
                bar.clear()
                yield rows, found
                n_rows += len(rows)
                bar.update(len(rows))
    if n_rows == 0:
        raise no_rows(options)
    _report(options, f"Predicted {n_rows:,} {job.NOUN}.")


def _try_on_held_out(job: ModuleType, model: Any, rows: pd.DataFrame, options: Namespace) -> None:
    """Hold out the same share of each label, as nearly as leaves it a row to learn from."""
    labelled = rows.loc[rows["label"] != "", "label"]
    rng = np.random.default_rng(options.random_state)
    shuffled = labelled.sample(frac=1, random_state=rng).sort_values(kind="stable")
    quotas = np.floor(np.arange(len(shuffled) + 1) * options.holdout + 0.5)
    spare = shuffled[shuffled.duplicated().to_numpy() & (np.diff(quotas) > 0)]
    if spare.empty:
        raise ValueError("Too few rows have a label to hold some out. Leave out --holdout.")
    held, rest = rows.loc[spare.index], rows.drop(spare.index)
    _report(options, f"Training without {len(held):,} {job.NOUN}, to test on them.")
    with naming_rows(rest):
        model = job.fit(model, rest)
    with naming_rows(held):
        predicted = job.predict(model, held, False)["label"].tolist()
    write_tables([job.summarize(model, held["label"].tolist(), predicted)], None, options.format)


def _warn_of_new_labels(classifier: Any, true: list[str]) -> None:
    known = set(map(str, getattr(classifier, "nodes_", classifier.classes_)))
    if new := sorted(set(true) - known):
        warnings.warn(
            f"The model has never seen {len(new):,} of the labels, so it cannot predict them: "
            f"{new!r:.200}.",
            UserWarning,
            stacklevel=2,
        )


def _shows_bars(options: Namespace) -> bool:
    return sys.stderr.isatty() and not options.quiet


def _report(options: Namespace, message: str) -> None:
    if not options.quiet:
        say(message)
