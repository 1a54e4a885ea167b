"""What the benchmarks share: reading a corpus, timing, and printing a table."""

import argparse
import gzip
import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np


def parser_with_data(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="the folder of the corpora"
    )
    return parser


def pages_file(data: Path, name: str) -> Path:
    return data / "pages" / f"{name}.jsonl.gz"


def articles_file(data: Path) -> Path:
    return data / "quality" / "enwiki.jsonl.gz"


def existing(path: Path) -> Path:
    if not path.is_file():
        raise SystemExit(f"{path} does not exist. Pass --data; docs/benchmarks.md has the format.")
    return path


def read_rows(path: Path, split: str | None = None) -> list[dict[str, str]]:
    with gzip.open(existing(path), "rt", encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if split in (None, row["split"])]


def read_pages(data: Path, name: str, split: str | None = None) -> tuple[list[str], np.ndarray]:
    """Return the texts and paths of pages/NAME.jsonl.gz, or of one of its splits."""
    rows = read_rows(pages_file(data, name), split)
    texts = [row["text"] if "text" in row else row["html"] for row in rows]
    return texts, np.array([row["label"] for row in rows], dtype=object)


def timed(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def span(values: Sequence[float] | np.ndarray, digits: int = 1) -> str:
    """Give the median of some repeats, and their range if there are several."""
    if len(values) == 0:
        return ""
    low, middle, high = (f"{value:.{digits}f}" for value in np.percentile(values, [0, 50, 100]))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle


def print_header(*cells: object) -> None:
    print_row(cells)
    print("|---" * len(cells) + "|")


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
