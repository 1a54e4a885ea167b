"""Write tables as CSV or JSON Lines, a batch at a time."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from sslda._atomic import replacing

# Where a spreadsheet could see a formula begin. Some split cells at semicolons or tabs, and then
# take no notice of our quotes. Chinese and Japanese ones know the full-width signs too.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*+[-+=@\uff0b\uff0d\uff1d\uff20])""")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
_DIGITS = 4


def write_tables(tables: Iterable[pd.DataFrame], path: Path | None, form: str | None) -> None:
    """Write tables that have the same columns as one, in UTF-8. No path is standard output."""
    if form is None and path is not None and path.suffix.lower() in (".jsonl", ".ndjson"):
        form = "jsonl"
    texts = map(_as_json_lines, tables) if form == "jsonl" else _as_csv(tables)
    # A file's name need not be valid Unicode.
    chunks = (text.encode("utf-8", "backslashreplace") for text in texts)
    if path is not None:
        with replacing(path) as file:
            file.writelines(chunks)
        return
    for chunk in chunks:
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(chunk)
        else:  # `main` was called with its output redirected
            sys.stdout.write(chunk.decode())
        sys.stdout.flush()


def _as_csv(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    for number, table in enumerate(tables):
        rows = [*([list(table.columns)] if number == 0 else []), *_rows(table)]
        yield "".join(_csv_line(map(_as_text_only, row)) for row in rows)


def _csv_line(cells: Iterable[Any]) -> str:
    # With "\n" as its line ending, the writer would leave a carriage return in a cell unquoted.
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def _as_json_lines(table: pd.DataFrame) -> str:
    records = (dict(zip(table.columns, row, strict=True)) for row in _rows(table))
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _rows(table: pd.DataFrame) -> list[list[Any]]:
    return table.round(_DIGITS).astype(object).where(table.notna(), None).to_numpy().tolist()


def _as_text_only(cell: Any) -> Any:
    is_safe = not isinstance(cell, str) or _NUMBER.fullmatch(cell)
    return cell if is_safe else _FORMULA.sub("'", cell)
