"""Read a table of articles: their content, and what its other columns say of each."""

import ast
import functools
import warnings
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from sslda._labels import is_missing
from sslda.quality._history import HISTORY_INDEXES, as_utc, edits_per_day, history_indexes

if TYPE_CHECKING:
    import pandas as pd

_GIVEN_INDEXES = (*HISTORY_INDEXES, "redirects", "in_degree", "out_degree", "watchers", "languages")
_COLUMNS = {"content", "title", "namespaces", "revisions", "created", "edits", "as_of"}.union(
    _GIVEN_INDEXES
)


def as_table(X: Any) -> "pd.DataFrame":
    """Return the columns that we read, under their own names, with None for what is missing."""
    import pandas as pd

    if isinstance(X, str | bytes):
        raise ValueError("X is a single string. Pass a list of articles, such as [content].")
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: list(X[name]) for name in X.columns}, dtype=object)
    elif isinstance(X, pd.Series):
        X = X.to_frame("content")
    elif isinstance(X, Mapping | Set) or not isinstance(X, Iterable):
        raise ValueError(f"X is a {type(X).__name__}. Pass a list of articles, or a DataFrame.")
    elif not isinstance(X, pd.DataFrame):
        rows = list(X)
        if rows and all(isinstance(row, Mapping) for row in rows):
            X = pd.DataFrame(rows, dtype=object)  # pyarrow's strings hold no lone surrogate
        else:
            X = pd.Series(list(map(_sole_cell, rows)), dtype=object).to_frame("content")

    names = [str(name).strip().lower() for name in X.columns]
    if len(names) == 1 and names[0] not in _COLUMNS:
        names = ["content"]
    if "content" not in names:
        raise ValueError(
            f"X has no column named 'content', only {list(X.columns)!r:.200}. "
            "Rename the column that holds the wikitext or HTML."
        )
    for name in _COLUMNS:
        if names.count(name) > 1:
            raise ValueError(f"X has {names.count(name)} columns named {name!r}. Keep one.")
    table = X.set_axis(names, axis=1).loc[:, [name in _COLUMNS for name in names]].astype(object)
    return table.where(table.notna(), None)


def _sole_cell(row: Any) -> Any:
    # Asked about a string, NumPy would copy it at four bytes a character.
    is_wrapped = not isinstance(row, str | bytes) and np.ndim(row) == 1 and len(row) == 1
    return row[0] if is_wrapped else row


def name_row(table: "pd.DataFrame", row: int) -> str:
    title = table["title"].iloc[row] if "title" in table else None
    return f"Row {row} of X" + ("" if title is None else f" ({title!r:.80})")


def read_namespaces(table: "pd.DataFrame") -> list[Mapping[str, int] | None]:
    """Return each row's names of namespaces, which a CSV file keeps as a dict's repr."""

    @functools.cache
    def parsed(text: str) -> Any:
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return ast.literal_eval(text[:100_000])
        return text

    cells = table.get("namespaces", [None] * len(table))
    rows = [parsed(cell) if isinstance(cell, str) else cell for cell in cells]
    for row, names in enumerate(rows):
        if not isinstance(names, Mapping | None):
            raise ValueError(
                f"{name_row(table, row)} has {names!r:.60} in namespaces. "
                "Pass a dict from names to numbers, or drop the column."
            )
    return rows


def read_metadata(table: "pd.DataFrame", now: datetime | None) -> list[dict[str, float]]:
    """Return, for each row, the history and network indexes that its columns tell."""
    if now is not None and "age_days" in table and table["age_days"].notna().any():
        warnings.warn(
            "now is ignored for rows that have age_days already. Pass now to the reader that "
            "made X, or drop that column and edits_per_day.",
            UserWarning,
            stacklevel=4,
        )
    known = []
    for number, cells in enumerate(table.itertuples(index=False, name=None)):
        row = {
            name: cell
            for name, cell in zip(table.columns, cells, strict=True)
            if not (cell is None or (isinstance(cell, str) and not cell.strip()))
        }
        try:
            given = {name: _as_count(row, name) for name in _GIVEN_INDEXES if name in row}
            known.append(_derive(row, given, now) | given)
        except ValueError as error:
            raise ValueError(f"{name_row(table, number)}: {error}") from None
    return known


def _derive(row: dict[str, Any], given: dict[str, float], now: datetime | None) -> dict[str, float]:
    derived = {}
    if "revisions" in row:
        derived = history_indexes(_read_revisions(row["revisions"]), _now_of(row, now))
    elif "created" in row and "age_days" not in given:
        age = _now_of(row, now) - as_utc(row["created"], "created")
        if age < timedelta():
            raise ValueError("created is later than now or as_of. Pass a later date.")
        derived["age_days"] = age / timedelta(days=1)
    if "edits" in row and "revisions" not in row:
        age_days = (derived | given).get("age_days", np.nan)
        derived["edits_per_day"] = edits_per_day(_as_count(row, "edits"), age_days)
    return derived


def _now_of(row: dict[str, Any], now: datetime | None) -> datetime:
    if now is None and "as_of" not in row:
        raise ValueError(
            "its age needs a date to count up to. Pass now=, or add a column named as_of."
        )
    return now or as_utc(row["as_of"], "as_of")


def _as_count(row: dict[str, Any], name: str) -> float:
    try:
        count = float(row[name])
    except (TypeError, ValueError):
        count = -1.0
    if count < 0 or count == np.inf:
        raise ValueError(
            f"{name} is {row[name]!r:.80}. It must be a plain number of 0 or more, or NaN."
        )
    return count


def _read_revisions(revisions: Any) -> list[tuple[datetime, str | None]]:
    try:
        pairs = [
            (each["timestamp"], each.get("user")) if isinstance(each, Mapping) else each
            for each in revisions
        ]
        pairs = [(time, author) for time, author in pairs]
    except (TypeError, ValueError, KeyError):
        raise ValueError(
            f"revisions is {revisions!r:.80}. It must be a list of (time, author) pairs, or of "
            "dicts with 'timestamp' and 'user'. A count of them belongs in a column named edits."
        ) from None
    return [
        (as_utc(time, "a revision's time"), None if is_missing(author) else author)
        for time, author in pairs
    ]
