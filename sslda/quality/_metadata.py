"""Read a table of articles: their content, and the indexes that its other columns give."""

import ast
import functools
import re
import warnings
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from math import isnan, nan
from typing import TYPE_CHECKING, Any

import numpy as np

from sslda._labels import is_missing
from sslda._validation import from_arrow, is_arrow
from sslda.text import MAX_LENGTH, check_elements

if TYPE_CHECKING:
    import pandas as pd

_HISTORY_INDEXES = ("age_days", "edits_per_day", "authors", "recent_edits", "recent_authors")
#: The indexes that a column of the same name may give.
GIVEN_INDEXES = (
    *_HISTORY_INDEXES,
    "redirects",
    "in_degree",
    "out_degree",
    "watchers",
    "languages",
)
#: All the columns that are read.
METADATA_COLUMNS = {"content", "title", "namespaces", "revisions", "created", "edits", "as_of"}
METADATA_COLUMNS |= set(GIVEN_INDEXES)

Revision = tuple[datetime, str | None]  # its time and its author

_MAX_ELEMENTS = 150_000  # fewer than the cleaner takes, as each is walked in Python
_DAY, _RECENT = timedelta(days=1), timedelta(days=30)
# MediaWiki's own 20240131120000, in which fromisoformat would take the ninth digit for the "T".
_COMPACT_TIME = re.compile(r"^([0-9]{8})([0-9]{6})$")


def as_article_table(X: Any, rules: int) -> "pd.DataFrame":
    """Return the columns that are read, under their own names, with None for what is missing."""
    import pandas as pd

    if isinstance(X, str | bytes):
        raise ValueError("X is a single string. Pass a list of articles, such as [content].")
    if is_arrow(X):
        X = from_arrow(X) if hasattr(X, "columns") else X.to_pylist()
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
            X = pd.Series(list(map(_unwrap_single_column, rows)), dtype=object).to_frame("content")

    names = [str(name).strip().lower() for name in X.columns]
    if len(names) == 1 and names[0] not in METADATA_COLUMNS:
        names = ["content"]
    if "content" not in names:
        raise ValueError(
            f"X has no column named 'content', only {list(X.columns)!r:.200}. "
            "Rename the column that holds the wikitext or HTML."
        )
    for name in METADATA_COLUMNS:
        if names.count(name) > 1:
            raise ValueError(f"X has {names.count(name)} columns named {name!r}. Keep one.")
    is_read = [name in METADATA_COLUMNS for name in names]
    table = X.set_axis(names, axis=1).loc[:, is_read].astype(object)
    table = table.where(table.notna(), None)
    _check_content(table, rules)
    return table


def _unwrap_single_column(row: Any) -> Any:
    # Asked about a string, NumPy would copy it at four bytes a character.
    is_wrapped = not isinstance(row, str | bytes) and np.ndim(row) == 1 and len(row) == 1
    return row[0] if is_wrapped else row


def _check_content(table: "pd.DataFrame", rules: int) -> None:
    if len(table) == 0:
        raise ValueError("X has 0 samples. Pass at least one article.")
    for row, content in enumerate(table["content"]):
        if not isinstance(content, str | bytes | None):
            raise ValueError(
                f"{_name_row(table, row)} is a {type(content).__name__}. Pass each article as one "
                "string of wikitext or HTML, and metadata as columns of a DataFrame."
            )
        if len(content or "") > MAX_LENGTH:
            raise ValueError(
                f"{_name_row(table, row)} has {len(content or ''):,} characters, over the limit "
                f"of {MAX_LENGTH:,}. Check that it is one article, or cut it shorter."
            )
        if content and rules > 1:
            check_elements(content, _name_row(table, row), _MAX_ELEMENTS)


def _name_row(table: "pd.DataFrame", row: int) -> str:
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
                f"{_name_row(table, row)} has {names!r:.60} in namespaces. "
                "Pass a dict from names to numbers, or drop the column."
            )
    # A column of structs gives every row the names of all rows, with None for those it lacks.
    return [
        {name: n for name, n in names.items() if n is not None}
        if names and None in names.values()
        else names
        for names in rows
    ]


def read_metadata(table: "pd.DataFrame", now: datetime | None) -> list[dict[str, float]]:
    """Return, for each row, the history and network indexes that its columns give."""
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
            given = {name: _as_count(row, name) for name in GIVEN_INDEXES if name in row}
            known.append(_derive(row, given, now) | given)
        except ValueError as error:
            raise ValueError(f"{_name_row(table, number)}: {error}") from None
    return known


def _derive(row: dict[str, Any], given: dict[str, float], now: datetime | None) -> dict[str, float]:
    """Return the history indexes that follow from `revisions`, or from `created` and `edits`."""
    if "revisions" in row:
        revisions = _read_revisions(row["revisions"])
        return History(_reference_time(row, now), revisions).indexes()
    derived = {"age_days": given.get("age_days", nan)}
    if "created" in row and "age_days" not in given:
        derived["age_days"] = (_reference_time(row, now) - as_utc(row["created"], "created")) / _DAY
        if derived["age_days"] < 0:
            raise ValueError("created is later than now or as_of. Pass a later date.")
    if "edits" in row:
        derived["edits_per_day"] = edits_per_day(_as_count(row, "edits"), derived["age_days"])
    return derived


def _reference_time(row: dict[str, Any], now: datetime | None) -> datetime:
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


def _read_revisions(revisions: Any) -> list[Revision]:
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


# Revision histories


class History:
    """Counts of the revisions up to `now`, added in any order. Later ones are ignored.

    A hidden author (None) makes an edit but is not counted as an author; where all are hidden,
    their number is NaN. With no revision, every index is NaN.
    """

    def __init__(self, now: datetime, revisions: Iterable[Revision] = ()) -> None:
        self.now = now
        self.created: datetime | None = None
        self.edits = 0
        self._recent_edits = 0
        self._authors: set[str | None] = set()
        self._recent_authors: set[str | None] = set()
        for time, author in revisions:
            self.add(time, author)

    def add(self, time: datetime, author: str | None) -> None:
        if time > self.now:
            return
        self.created = min(time, self.created or time)
        self.edits += 1
        self._authors.add(author)
        if self.now - time < _RECENT:
            self._recent_edits += 1
            self._recent_authors.add(author)

    def indexes(self) -> dict[str, float]:
        if self.created is None:
            return dict.fromkeys(_HISTORY_INDEXES, nan)
        age_days = (self.now - self.created) / _DAY
        return {
            "age_days": age_days,
            "edits_per_day": edits_per_day(self.edits, age_days),
            "authors": _count_named(self._authors),
            "recent_edits": float(self._recent_edits),
            "recent_authors": _count_named(self._recent_authors),
        }


def edits_per_day(edits: float, age_days: float) -> float:
    """Return the rate of edits. An age under a day counts as one day."""
    return nan if isnan(age_days) else edits / max(age_days, 1.0)


def _count_named(authors: set[str | None]) -> float:
    return nan if authors == {None} else float(len(authors - {None}))


def as_utc(value: Any, name: str) -> datetime:
    """Read a date or a time, which is in UTC unless it says otherwise."""
    moment = value
    with suppress(ValueError, OverflowError):
        if isinstance(moment, np.datetime64):
            moment = moment.astype("datetime64[us]").item()
        elif isinstance(moment, str):
            moment = datetime.fromisoformat(_COMPACT_TIME.sub(r"\1T\2", moment.strip()))
        if isinstance(moment, date) and moment == moment:  # pandas' NaT is a date too
            if not isinstance(moment, datetime):
                return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
            plain = datetime.combine(moment.date(), moment.time(), UTC)
            return plain - (moment.utcoffset() or timedelta())
    raise ValueError(
        f"{name} must be a date or a time, not {value!r:.80}. "
        'Write it year first, as in "2024-01-31" or "2024-01-31T12:00:00Z".'
    )
