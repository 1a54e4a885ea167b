"""Excel's xlsx files."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from sslda.datasets._files.cells import as_string, name_key
from sslda.datasets._files.delimited import STRAY_SPACES
from sslda.datasets._files.records import Options
from sslda.datasets._files.streams import CHUNK_BYTES, damaged
from sslda.datasets._files.tables import Row, Table, find_header, table_from_grid

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']""")
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def read_workbook(file: IO[bytes], name: str, options: Options, known: Collection[str]) -> Table:
    def rate(head: list[Row]) -> tuple[int, ...]:
        header = find_header([cells for _, cells in head], known)
        return (header.n_known, header.n_filled > 1) if header else (0, 0)

    name, grid = read_sheet(file, name, options.sheet, rate)
    return table_from_grid(name, grid, known)


def read_sheet(
    file: IO[bytes], name: str, sheet: Any, rate: Callable[[list[Row]], tuple[int, ...]]
) -> tuple[str, Iterator[Row]]:
    """Return the name and rows of the sheet asked for, or of the one whose start rates best."""
    from openpyxl.reader.excel import ExcelReader

    with _guarded(name):
        reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        reader.read()
        parts = {each.name: relation.target for each, relation in reader.parser.find_sheets()}
    sheets = {each.title: each for each in reader.wb.worksheets}
    if not sheets:
        raise damaged(name, "it has no sheet")
    title = _best_sheet(sheets, name, rate) if sheet is None else _named(list(sheets), name, sheet)
    with _guarded(name), reader.archive.open(parts[title]) as part:
        merged = _merged_ranges(part)
    rows = _filled_down(_rows(sheets[title], name), merged)
    return name + (f", sheet {title!r}" if len(sheets) > 1 else ""), rows


def _best_sheet(sheets: dict[str, Any], name: str, rate: Callable[..., tuple[int, ...]]) -> str:
    shown = [title for title in sheets if sheets[title].sheet_state == "visible"] or list(sheets)
    rates = {title: rate(list(islice(_rows(sheets[title], name), 100))) for title in shown}
    best = [title for title in shown if rates[title] == max(rates.values())]
    if len(best) > 1 and any(rates[best[0]]):
        raise ValueError(f"{name} has a table on each of the sheets {best}. Name one with sheet=.")
    return best[0]


def _named(titles: list[str], name: str, sheet: Any) -> str:
    for choices in (
        {title: title for title in titles},
        {name_key(title): title for title in titles},
        {str(number): title for number, title in enumerate(titles, 1)},
    ):
        if title := choices.get(str(sheet)) or choices.get(name_key(sheet)):
            return title
    raise ValueError(
        f"{name} has no sheet {sheet!r}. Pass sheet= one of {titles}, or its number from 1."
    )


@contextmanager
def _guarded(name: str) -> Iterator[None]:
    with warnings.catch_warnings():
        # It warns of styles and drop-down lists that it would lose in saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            yield
        except Exception as error:  # openpyxl has no error of its own for a damaged file
            raise damaged(name, error) from None


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state too few rows
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with _guarded(name):
            some = [(number, list(map(_value, cells))) for number, cells in islice(rows, 100)]
        if not some:
            return
        yield from some


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
        return text.replace("\r\n", "\n").strip(STRAY_SPACES)
    if isinstance(value, int | float) and re.fullmatch("00+", cell.number_format or ""):
        return as_string(value).zfill(len(cell.number_format))  # a code such as 007
    return "" if value is None else value


def _merged_ranges(part: IO[bytes]) -> dict[int, set[tuple[int, int]]]:
    """Return the column and last row of each merged range, by its first row.

    They are listed after the cells, and openpyxl leaves them out when it streams.
    """
    from openpyxl.utils import column_index_from_string

    ranges, text = defaultdict(set), b""
    while more := part.read(CHUNK_BYTES):
        text = text[-100:] + more
        for letters, first, last in _MERGED.findall(text):
            ranges[int(first)].add((column_index_from_string(letters.decode()) - 1, int(last)))
    return ranges


def _filled_down(rows: Iterator[Row], merged: dict[int, set[tuple[int, int]]]) -> Iterator[Row]:
    spanning: dict[int, tuple[int, Any]] = {}
    for number, row in rows:
        cells = list(row)
        spanning = {column: span for column, span in spanning.items() if span[0] >= number}
        for column, (_, value) in spanning.items() if any(cell != "" for cell in cells) else ():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = value
        for column, last in sorted(merged.get(number, ())):
            if column < len(cells):
                spanning[column] = last, cells[column]
        yield number, cells
