"""The tasks of the accuracy benchmarks: a corpus, a depth of its tree, and a budget of labels."""

import json
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from corpora import existing, pages_file, read_rows

#: By name, a corpus and the layers of its tree that are kept.
TASKS = {
    "20news": ("20news", None),
    "20news_conwea": ("20news", None),
    "20news_names": ("20news", 1),
    "agnews": ("agnews", None),
    "dmoz_pages_1": ("dmoz_pages", 1),
    "dmoz_pages_2": ("dmoz_pages", 2),
    "dmoz_descriptions": ("dmoz_descriptions", None),
    "dmoz_deep": ("dmoz_deep", None),
    "webkb": ("webkb", None),
    "fudan": ("fudan", None),
    "sib200_en": ("sib200_en", None),
}
#: By task, its file of seed words.
SEEDS = {
    "20news": "20news_seed_words",
    "20news_conwea": "20news_conwea_seed_words",
    "20news_names": "20news_layer1_names",
    "agnews": "agnews_seed_words",
}
SEEDS_ONLY = {"20news_conwea", "20news_names"}
# The names that the seeds of 20news_names give layer 1. It leaves out "misc", which has none.
LAYER_1_NAMES = {"comp": "computer", "rec": "sports", "sci": "science", "misc": ""}
BUDGETS = ["seeds", "4", "20", "all"]


class Split(NamedTuple):
    pages: list[str | bytes]
    paths: np.ndarray


class Draw(NamedTuple):
    """What a classifier is told: labels, of which "" is none, and seeds."""

    y: np.ndarray
    seeds: dict[str, list[str]] | None
    number: int


def read_task(data: Path, task: str) -> tuple[Split, Split]:
    """Return the training and the test rows. HTML comes as the bytes that were served."""
    corpus, depth = TASKS[task]
    rows = read_rows(pages_file(data, corpus))
    splits = []
    for name in "train", "test":
        kept = [row for row in rows if row["split"] == name]
        pages = [row["text"] if "text" in row else row["html"].encode("latin-1") for row in kept]
        paths = ["/".join(row["label"].split("/")[:depth]) for row in kept]
        if task == "20news_names":
            paths = [LAYER_1_NAMES.get(path, path) for path in paths]
        splits.append(Split(list(compress(pages, paths)), np.array([*filter(None, paths)], object)))
    return splits[0], splits[1]


def draws(data: Path, task: str, paths: np.ndarray, budget: str, n: int) -> Iterator[Draw]:
    """Yield `n` random draws; one if all rows are labelled, and none if the budget is idle."""
    if budget == "seeds":
        if task in SEEDS:
            seeds = json.loads(existing(data / "pages" / f"{SEEDS[task]}.json").read_text())
            yield from (Draw(np.full_like(paths, ""), seeds, number) for number in range(n))
    elif task in SEEDS_ONLY:
        return
    elif budget == "all":
        yield Draw(paths, None, 0)
    elif np.unique(paths, return_counts=True)[1].max() > int(budget):
        yield from (Draw(keep_labels(paths, int(budget), k), None, k) for k in range(n))


def keep_labels(paths: np.ndarray, n_a_class: int, seed: int) -> np.ndarray:
    rng, y = np.random.default_rng(seed), np.full_like(paths, "")
    for path in np.unique(paths):
        y[rng.permutation(np.flatnonzero(paths == path))[:n_a_class]] = path
    return y
