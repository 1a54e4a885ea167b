"""Look at every cell of a table of articles, to give each column one type."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sslda.datasets._files.cells import as_string
from sslda.datasets._files.notations import (
    DATES,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    NUMBERS,
    Notation,
    is_unknown,
)
from sslda.datasets._files.records import Options, Record
from sslda.quality import _GIVEN_INDEXES

_TIME = "datetime64[us, UTC]"
_DATE_COLUMNS = {"created", "as_of"}
_STRING_COLUMNS = {"title", "split"}
_NUMBER_COLUMNS = {"edits", *_GIVEN_INDEXES}
_COUNT_COLUMNS = _NUMBER_COLUMNS - {"age_days", "edits_per_day"}


class _Column:
    """The notations that fit all cells so far, and the first cell that shows each doubt."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._all: Sequence[Notation] = DATES if name in _DATE_COLUMNS else NUMBERS
        self.fitting = [] if name in _STRING_COLUMNS else list(self._all)
        self.n_read = self.n_unread = 0
        self.misfit: tuple[str, Any] | None = None
        self.doubt: tuple[str, Any] | None = None

    def add(self, cell: Any, place: str) -> None:
        if self.name in _STRING_COLUMNS or is_unknown(cell):
            return
        if self._all is NUMBERS and isinstance(cell, str) and cell.isdecimal() and len(cell) < 99:
            self.n_read += 1
            return
        values = {each: value for each in self._all if (value := each(cell)) is not None}
        self.n_read += bool(values)
        self.n_unread += not values
        self.fitting = [notation for notation in self.fitting if notation in values]
        if not self.fitting:
            self.misfit = self.misfit or (place, cell)
        elif len(set(values.values())) > 1:
            self.doubt = self.doubt or (place, cell)


class Survey:
    def __init__(self) -> None:
        self._columns: dict[str, _Column] = {}

    @property
    def names(self) -> list[str]:
        return list(self._columns)

    def add(self, records: Iterable[Record]) -> None:
        for record in records:
            for name, cell in record.others.items():
                if name not in self._columns:
                    self._columns[name] = _Column(name)
                self._columns[name].add(cell, record.place)

    def settle(self, delimiter: str | None, options: Options) -> None:
        """Leave each column one notation at most, or say why that cannot be done."""
        proven = {each.fitting[0] for each in self._columns.values() if len(each.fitting) == 1}
        for column in self._columns.values():
            if column.misfit:
                _report_misfit(column, options)
            elif column.doubt and len(column.fitting) > 1:
                shown = [notation for notation in column.fitting if notation in proven]
                column.fitting = shown if len(shown) == 1 else [_likeliest(column, delimiter)]

    def convert(self, name: str, cells: list[Any]) -> tuple[list[Any], Any]:
        """Return the cells of a column, and its dtype."""
        column = self._columns[name]
        if column.fitting:
            values = [None if is_unknown(cell) else column.fitting[0](cell) for cell in cells]
            return values, _TIME if name in _DATE_COLUMNS else float
        if name in _STRING_COLUMNS:
            return list(map(as_string, cells)), object
        return list(map(_as_revisions, cells)) if name == "revisions" else cells, object


def _report_misfit(column: _Column, options: Options) -> None:
    place, cell = column.misfit or ("", None)
    start = f"{place} has {cell!r:.60} in the column {column.name!r}"
    if column.name in _DATE_COLUMNS:
        raise ValueError(f"{start}. Write all its dates year first, as in 2024-01-31.")
    cause = "which is no number" if column.n_unread else "whose other rows use another decimal mark"
    if column.name in _NUMBER_COLUMNS or not column.n_unread:
        raise ValueError(f"{start}, {cause}. Write a plain number, or leave the cell empty.")
    if column.n_read >= column.n_unread:
        options.warn(
            f"{start}, {cause}, so the column is read as text. If it is meant to hold numbers, "
            "correct that cell or leave it empty."
        )


def _likeliest(column: _Column, delimiter: str | None) -> Notation:
    place, cell = column.doubt or ("", "")
    start = f"{place} has {cell!r} in the column {column.name!r}"
    if column.name in _DATE_COLUMNS:
        raise ValueError(
            f"{start}, and no row tells whether the day or the month comes first. "
            "Write the dates year first, as in 2024-01-31."
        )
    # Semicolons are the mark of a locale with decimal commas.
    if "." in cell and delimiter != ";":
        return DECIMAL_POINT
    if column.name in _COUNT_COLUMNS:
        return DECIMAL_COMMA if "." in cell else DECIMAL_POINT
    if delimiter == ";" and "," in cell:
        return DECIMAL_COMMA
    raise ValueError(
        f"{start}, and no row tells whether that mark is for decimals or thousands. Save the "
        "table with commas between cells, decimal points and no thousands marks, or as xlsx "
        "with cells of numbers."
    )


def _as_revisions(cell: Any) -> Any:
    """Return the list that a table of text holds as JSON."""
    with suppress(ValueError, RecursionError):
        if isinstance(cell, str) and cell.startswith("["):
            return json.loads(cell)
    return cell
