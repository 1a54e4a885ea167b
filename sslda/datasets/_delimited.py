"""Parse CSV and TSV into rows of cells, a line at a time."""

import functools
import importlib.util
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from sslda.datasets._open import Stream
from sslda.datasets._records import PADDING, Options, Row, check_row_size, peek
from sslda.text import MAX_LENGTH

#: Stands in for the delimiter of a table with one column.
NO_DELIMITER = "\ufdd0"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)  # Excel's
_QUOTING_FIX = 'Close it. A cell with a quote in it must be in quotes, with its own doubled ("").'


def open_lines(stream: Stream, options: Options) -> tuple[list[str], Iterator[str], str | None]:
    """Return the first lines, all lines, and the delimiter if the user or the file names it."""
    head, lines = peek(_lines(stream, options.encoding), 2000)
    if head and (named := _SEP_LINE.fullmatch(head[0])):
        return head[1:], islice(lines, 1, None), options.delimiter or named[1]
    return head, lines, options.delimiter


def _lines(stream: Stream, encoding: str | None) -> Iterator[str]:
    """Yield the lines, each with its "\\n"."""
    pending: list[str] = []
    n_lines = n_pending = 0
    for piece in stream.iter_text(encoding):
        *lines, rest = piece.split("\n")
        if lines:
            lines[0] = "".join([*pending, lines[0]])
            pending, n_pending = [], 0
        yield from (line + "\n" for line in lines)
        n_lines += len(lines)
        pending.append(rest)
        n_pending += len(rest)
        check_row_size(n_pending, f"{stream.name}, line {n_lines + 1},")
    if last := "".join(pending):
        yield last + "\n"


def first_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    """Parse some rows leniently, to try a delimiter."""
    with suppress(_csv().Error):
        return list(islice(_csv_reader(lines, delimiter), 100))
    return []


def parse_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Row]:
    """Yield every row, blank ones too, so that they are numbered as in a spreadsheet."""
    taken: list[str] = []  # the lines of the current row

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
        for number, cells in enumerate(_csv_reader(recorded(), delimiter), 1):
            spans_lines = any("\n" in cell for cell in cells)
            if (spans_lines or delimiter == "\t") and not well_quoted.fullmatch("".join(taken)):
                if spans_lines:
                    raise ValueError(
                        f"{name}, line {line_number}, opens a quote that is not closed, and would "
                        f"swallow the rows below. {_QUOTING_FIX}"
                    )
                cells = taken[0][:-1].split("\t")  # many writers of TSV never quote
            yield number, [cell.strip(PADDING) for cell in cells]
            line_number += len(taken)
            taken.clear()
    except _csv().Error:
        raise ValueError(
            f"{name}, line {line_number}, has a cell over the limit of {MAX_LENGTH:,} characters. "
            f"Cut it shorter, unless the cause is an open quote. {_QUOTING_FIX}"
        ) from None


def _csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    return _csv().reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


@functools.cache
def _csv() -> Any:
    """Load a copy of the csv parser, since its limit on a cell is shared by all who import it."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LENGTH)
    return module
