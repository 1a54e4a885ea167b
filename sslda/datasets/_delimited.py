"""Parse CSV and TSV into rows of cells, so that one bad row costs no other."""

import functools
import importlib.util
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import Any, Literal

from sslda.datasets._lines import BadLine, count_lines, iter_lines, split_run
from sslda.datasets._open import Stream
from sslda.datasets._records import MAX_ROW_CHARACTERS, PADDING, BadRow, Options, Row, peek
from sslda.text import MAX_LENGTH

#: Stands in for the delimiter of a table with one column, and for the quote of one with none.
NO_DELIMITER, _NO_QUOTE = "\ufdd0", "\ufdd1"
_MAX_CELLS, _MAX_LINES, _MAX_SNIFFED_CHARACTERS = 100_000, 2**22, 2**20
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)  # Excel's
# A quote at the start or the end of a text that is more than that.
_OPENS_TEXT, _ENDS_TEXT = re.compile(r'(?:^|\t) *+" *+[^\s"]'), re.compile(r'[^\s"] ?"[\t\n]')
_QUOTING_FIX = (
    'A cell with a quote in it must be in quotes, with its own doubled (""). If the file quotes '
    "no cells, pass quote=none."
)

_State = Literal["closed", "open", "broken"]


def open_lines(
    stream: Stream, options: Options, is_strict: bool = True
) -> tuple[list[str], Iterator[str], str | None]:
    """Return some first lines, all lines, and the delimiter if the user or the file names it."""
    lines = iter_lines(stream, options.encoding)
    items, lines = peek(map(_checked, lines) if is_strict else lines, 2000)
    short = (item for item in items if len(item) < _MAX_SNIFFED_CHARACTERS)
    head = [line + "\n" for item in short for line in item.split("\n", 3)[:-1]]
    if head and (named := _SEP_LINE.fullmatch(head[0])):
        return head[1:], islice(lines, 1, None), options.delimiter or named[1]
    return head, lines, options.delimiter


def _checked(line: str) -> str:
    if isinstance(line, BadLine):
        raise ValueError(line.error)
    return line


def first_rows(lines: list[str], delimiter: str, quote: str | None = "auto") -> list[list[str]]:
    """Parse some rows leniently, to try a delimiter."""
    totals = accumulate(line.count(delimiter) for line in lines)
    few = (line for line, total in zip(lines, totals, strict=True) if total < _MAX_CELLS)
    with suppress(_csv().Error):
        return list(islice(_csv_reader(few, delimiter, _quote_mark(quote)), 100))
    return []


def parse_rows(lines: Iterable[str], delimiter: str, name: str) -> Iterator[Row]:
    """Yield the rows of a file in which any bad one is an error."""
    for number, cells in RowParser(delimiter, name, Options()).parse(lines):
        if isinstance(cells, BadRow):
            raise ValueError(cells.error)
        yield number, cells


class RowParser:
    """Find the lines of each row, which `csv` then parses.

    By itself, `csv` lets a stray quote swallow the rows below, and cannot go on after an error.
    """

    def __init__(self, delimiter: str, name: str, options: Options) -> None:
        self._delimiter, self._name, self._options = delimiter, name, options
        self._quote = _quote_mark(options.quote)
        self._dialect = _csv_reader([], delimiter, self._quote).dialect
        # Many writers of TSV never quote.
        self._may_be_unquoted = delimiter == "\t" and options.quote == "auto"
        mark, quote = re.escape(delimiter), self._quote
        opened = rf" *+{quote}[^{quote}]*+(?>(?:{quote}{quote}[^{quote}]*+)*)"
        cell = rf"(?>{opened}{quote} *+| *+(?!{quote})[^{mark}\n]*+)"
        self._pattern = re.compile(
            rf"(?>(?:{cell}{mark}){{0,{_MAX_CELLS}}})(?:{cell}\n|({opened}))"
        )
        self._blank = re.compile(rf"[{PADDING}\n{mark}]*+")
        #: A cell of several lines shows that the writer quotes.
        self._has_spanned = False
        self._widths: Counter[int] = Counter()
        self._number = self._line = 1

    def parse(self, lines: Iterable[str]) -> Iterator[Row]:
        """Yield the rows, numbered as in a spreadsheet. A run of blank ones comes as one."""
        rest = iter(lines)
        for first in rest:
            line: str | None = first
            while line is not None and self._state(line) == "open":
                line = yield from self._spanning(line, rest)
            if line is not None:
                yield from self._singly([line])

    def _state(self, line: str) -> _State:
        if self._quote not in line or count_lines(line) > 1:
            return "closed"
        found = self._pattern.fullmatch(line)
        return "broken" if not found else "open" if found[1] else "closed"

    def _spanning(self, first: str, rest: Iterator[str]) -> Generator[Row, None, str | None]:
        """Read on from a line that ends inside quotes. Return a line that is not of its row."""
        taken, size, n_dropped, quote = [first], len(first), 0, self._quote
        state: _State = "open"
        while state == "open" and (line := next(rest, None)) is not None:
            if quote in line and quote in line.replace(quote * 2, ""):
                state = self._state(quote + line)
            if state == "broken":
                break
            taken.append(line)
            size += len(line)
            if size > MAX_ROW_CHARACTERS or len(taken) > _MAX_LINES:
                if not n_dropped and self._are_rows(taken[1:]):
                    state, line = "broken", None
                    break
                n_dropped += sum(map(count_lines, taken[1:]))
                taken, size = [first], 0
        if state == "closed" and not n_dropped:
            yield from self._closed(taken)
            return None
        # Either the quote is a stray one, or the row was cut inside a cell of several lines.
        is_stray = not n_dropped and self._are_rows(taken[1:])
        if is_stray and self._may_be_unquoted and self._fits(first):
            yield from self._singly(taken)
            return line
        own = [first] if is_stray else taken
        n_lines = n_dropped + sum(map(count_lines, own))
        error = self._oversized() if state == "closed" else self._unclosed(n_lines)
        yield self._row(BadRow(error, self._leading_cells(first)), n_lines)
        yield from self._singly(taken[len(own) :])
        return None if state == "closed" else line

    def _closed(self, taken: list[str]) -> Iterator[Row]:
        if self._options.quote == "auto" and not self._has_spanned and self._may_be_rows(taken):
            # A writer that quotes doubles the text's own quotes, and a tab may be an indent.
            is_indented = taken[0][0] != "\t" and all(line[0] in "\t\n" for line in taken[1:])
            is_one = not self._may_be_unquoted or is_indented or '""' in taken[0] + taken[-1]
            self._options.warn(
                f"{self._place()} opens a quote that ends further down, but each of these lines "
                f"has the cells of a row. They are read as {'one row' if is_one else 'rows'}. If "
                """they are rows, pass quote=none, or if they are one row, quote='"'."""
            )
            if not is_one:
                yield from self._singly(taken)
                return
        text, self._has_spanned = "".join(taken), True
        yield self._checked_row(self._parse(text), taken, text.count("\n"))

    def _may_be_rows(self, taken: list[str]) -> bool:
        """Tell whether one text may begin with a quote, and that of a later row end with one."""
        first, last = (line.replace(self._delimiter, "\t") for line in (taken[0], taken[-1]))
        if not (_OPENS_TEXT.search(first) and _ENDS_TEXT.search(last)):
            return False
        if self._may_be_unquoted:
            return self._fits(taken[0]) and self._fits(taken[-1]) and self._are_rows(taken)
        # Two lines of prose may fit by chance, but prose has a space after its commas.
        if len(taken) == 2 and f"{self._delimiter} " in "".join(taken):
            return False
        return self._delimiter in taken[0] and all(map(self._fits, taken))

    def _singly(self, lines: Iterable[str]) -> Iterator[Row]:
        """Read each line as a row."""
        for line in lines:
            count = count_lines(line)
            bare = line.replace(self._quote * 2, "") if count > 1 else line
            if self._blank.fullmatch(bare) and not isinstance(line, BadLine):
                yield self._row([], count)
                self._number += count - 1
            elif count > 1:
                yield from self._singly(split_run(line))
            else:
                yield self._checked_row(self._cells(line), [line], 1)

    def _cells(self, line: str) -> list[str]:
        is_wide = len(line) > _MAX_CELLS and line.count(self._delimiter) > _MAX_CELLS
        if self._quote not in line or (is_wide and self._state(line) == "broken"):
            return self._split(line)
        cells = self._parse(line)
        if self._may_be_unquoted:
            is_merged = len(cells) <= line.count("\t") and self._widths and self._fits(line)
            if is_merged or self._state(line) != "closed":
                return self._split(line)
        if cells and cells[-1].endswith("\n"):
            return BadRow(self._unclosed(1), cells[:-1])
        return cells

    def _split(self, line: str) -> list[str]:
        return line[:-1].split(self._delimiter, _MAX_CELLS)

    def _parse(self, text: str) -> list[str]:
        try:
            return next(_csv().reader([text], self._dialect))
        except _csv().Error:
            return BadRow(self._oversized())

    def _leading_cells(self, line: str) -> list[str]:
        return self._parse(line[:2000])[:-1]

    def _checked_row(self, cells: list[str], lines: list[Any], n_lines: int) -> Row:
        stripped = [cell.strip(PADDING) for cell in cells[:_MAX_CELLS]]
        if BadLine in map(type, lines):
            cells = BadRow(next(line.error for line in lines if type(line) is BadLine), stripped)
        elif len(cells) > _MAX_CELLS:
            cells = BadRow(f"{self._place()} is over the limit of {_MAX_CELLS:,} cells for a row.")
        elif cells and max(map(len, cells)) > MAX_LENGTH:
            cells = BadRow(self._oversized(), [cell[:2000] for cell in stripped])
        elif not isinstance(cells, BadRow):
            cells = stripped
            self._widths[len(cells)] += 1
        return self._row(cells, n_lines)

    def _row(self, cells: list[str], n_lines: int) -> Row:
        self._number += 1
        self._line += n_lines
        return self._number - 1, cells

    def _fits(self, line: str) -> bool:
        """Tell whether a line, taken without quoting, is as wide as most rows so far."""
        width = line.count(self._delimiter) + 1
        counts = self._widths
        return counts[width] == max(counts.values()) if counts else width > 1

    def _are_rows(self, lines: list[str]) -> bool:
        fits = [self._fits(line) for line in lines[:1000] if not line.isspace()]
        return sum(fits) >= 0.75 * len(fits)

    def _place(self) -> str:
        return f"{self._name}, line {self._line},"

    def _unclosed(self, n_lines: int) -> str:
        extent = f" by line {self._line + n_lines - 1}" if n_lines > 1 else ""
        return f"{self._place()} opens a quote that is not closed{extent}. Close it. {_QUOTING_FIX}"

    def _oversized(self) -> str:
        return (
            f"{self._place()} has a cell over the limit of {MAX_LENGTH:,} characters. "
            "Cut it shorter."
        )


def _quote_mark(quote: str | None) -> str:
    return {"auto": '"', "none": _NO_QUOTE}.get(quote or "none") or str(quote)


def _csv_reader(lines: Iterable[str], delimiter: str, quote: str) -> Any:
    return _csv().reader(
        lines, delimiter=delimiter, quotechar=quote, skipinitialspace=delimiter != " "
    )


@functools.cache
def _csv() -> Any:
    """Load a copy of the csv parser, since its limit on a cell is shared by all who import it."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2 * MAX_LENGTH)
    return module
