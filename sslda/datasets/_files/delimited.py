"""CSV and TSV files."""

import functools
import importlib.util
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from sslda.datasets._files.decoding import check_row_size, text_lines
from sslda.datasets._files.records import Examples, Options
from sslda.datasets._files.streams import Stream
from sslda.datasets._files.tables import Row, Table, extent, find_header, peek, table_from_grid
from sslda.text import MAX_LENGTH

DELIMITERS = ",;\t|"
#: Stands in for the delimiter of a table with one column.
NO_DELIMITER = "\ufdd0"
STRAY_SPACES = " \t\xa0"

_EXCELS_HINT = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)
_QUOTING_FIX = 'Close it. A cell with a quote in it must be in quotes, with its own doubled ("").'


@functools.cache
def _csv() -> Any:
    """Load a copy of the csv parser, since its limit on a cell is shared by all who import it."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LENGTH)
    return module


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    return _csv().reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


def first_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    with suppress(_csv().Error):
        return list(islice(_reader(lines, delimiter), 100))
    return []


def open_lines(stream: Stream, options: Options) -> tuple[list[str], Iterator[str], str | None]:
    """Return the first lines, all lines, and the delimiter if the user or the file names it."""
    head, lines = peek(text_lines(stream, options.encoding), 2000)
    hint = _EXCELS_HINT.fullmatch(head[0]) if head else None
    if hint:
        next(lines)
        head = head[1:]
    return head, lines, options.delimiter or (hint[1] if hint else None)


def read_delimited(stream: Stream, options: Options, known: Collection[str], usual: str) -> Table:
    head, lines, delimiter = open_lines(stream, options)
    if delimiter is None:
        delimiter = max(usual + DELIMITERS, key=lambda each: rate_delimiter(head, each, known))
        if not rate_delimiter(head, delimiter, known)[1]:
            delimiter = NO_DELIMITER
    grid = parse_rows(lines, delimiter, stream.name)
    first, grid = peek(grid, 100)
    header = find_header([cells for _, cells in first], known)
    if header:
        grid = _checked_widths(grid, first[header.position], stream.name, delimiter, options)
    return table_from_grid(stream.name, grid, known)._replace(delimiter=delimiter)


def rate_delimiter(
    lines: list[str], delimiter: str, known: Collection[str]
) -> tuple[int, bool, float, int]:
    """Return the known names, whether there are columns, and the share of rows that fit them."""
    rows = first_rows(lines, delimiter)
    header = find_header(rows, known)
    if header is None:
        return 0, False, 0.0, 0
    width = len(rows[header.position])
    fits = [len(row) == width for row in rows[header.position :] if extent(row)]
    return header.n_known, width > 1, round(sum(fits) / len(fits), 1), -header.position


def parse_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Row]:
    """Yield every row, blank ones too, so that they are numbered as in a spreadsheet."""
    taken: list[str] = []

    def recorded() -> Iterator[str]:
        size = 0
        for line in lines:
            size = len(line) + (size if taken else 0)
            check_row_size(size, f"{name}, line {line_number},")
            taken.append(line)
            yield line

    # The parser's strict mode would also refuse a space after a closing quote.
    mark = re.escape(delimiter)
    cell = rf'(?> *+"[^"]*+(?>(?:""[^"]*+)*)" *+| *+(?!")[^{mark}\n]*+)'
    well_quoted = re.compile(rf"{cell}(?>(?:{mark}{cell})*)\n")
    line_number = 1
    try:
        for number, cells in enumerate(_reader(recorded(), delimiter), 1):
            spans_lines = any("\n" in cell for cell in cells)
            if (spans_lines or delimiter == "\t") and not well_quoted.fullmatch("".join(taken)):
                if spans_lines:
                    raise ValueError(
                        f"{name}, line {line_number}, opens a quote that is not closed, and would "
                        f"swallow the rows below. {_QUOTING_FIX}"
                    )
                cells = taken[0][:-1].split("\t")  # many writers of TSV never quote
            yield number, [cell.strip(STRAY_SPACES) for cell in cells]
            line_number += len(taken)
            taken.clear()
    except _csv().Error:
        raise ValueError(
            f"{name}, line {line_number}, has a cell over the limit of {MAX_LENGTH:,} characters. "
            f"Cut it shorter, unless the cause is an open quote. {_QUOTING_FIX}"
        ) from None


def _checked_widths(
    grid: Iterable[Row], header: Row, name: str, delimiter: str, options: Options
) -> Iterator[Row]:
    header_number, names = header
    width, short = extent(names), Examples()
    for number, cells in grid:
        n_cells = extent(cells) if number > header_number else 0
        if n_cells > width:
            raise ValueError(
                f"{name}, row {number}, has {n_cells} cells, and the header in row {header_number} "
                f"names {width}. Put quotes around a cell that holds {delimiter!r}, give every "
                "column a name, or pass the right delimiter=."
            )
        if n_cells and len(cells) < width:
            short.add(str(number))
        yield number, cells
    if short:
        options.warn(
            f"{name} has rows with fewer cells than its header, which are filled up with empty "
            f"ones: row {short}. Check them for a line break outside quotes, or a cut in the file."
        )
