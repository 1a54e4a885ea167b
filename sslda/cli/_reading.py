"""Read DATA as the options say."""

import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from sslda.datasets import name_key


def reader_options(options: Namespace, separator: str | None) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in ("id", "labels", "encoding", "delimiter")}
    for name in "text", "label":
        columns = getattr(options, name)
        given[name] = columns[0] if columns and len(columns) == 1 else columns
    return given | {"format": options.input_format, "sheet": options.sheet, "separator": separator}


def wanted_rows(rows: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """Apply --where."""
    if options.where is None:
        return rows
    name, value = options.where
    cells = rows[find_column(rows, name)]
    is_wanted = cells.map(lambda cell: "" if pd.isna(cell) else str(cell).strip().casefold())
    return rows[is_wanted.isin([value.casefold(), f"{value}.0"]).to_numpy()]


def find_column(rows: pd.DataFrame, name: str) -> str:
    """The readers may have changed a name's letter case and spaces."""
    for column in sorted(rows.columns, key=lambda column: column != name):
        if name_key(column) == name_key(name):
            return column
    raise ValueError(f"DATA has no column {name!r}, only {list(rows.columns)!r:.300}.")


def no_rows(options: Namespace) -> ValueError:
    condition = "" if options.where is None else " where {} is {!r}".format(*options.where)
    return ValueError(f"{options.data} has no row{condition}.")


@contextmanager
def naming_rows(rows: pd.DataFrame) -> Iterator[None]:
    """An estimator numbers the rows of its batch, which the user has never seen."""
    try:
        yield
    except (ValueError, ImportError) as error:
        message = re.sub(
            r"\b([Rr]ow) (\d+) of X\b",
            lambda found: f"{found[1]} {rows['id'].iloc[int(found[2])]!r}",
            str(error),
        )
        error.args = (message,)
        if isinstance(error, ImportError):
            error.msg = message
        raise
