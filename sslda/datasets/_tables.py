"""Read CSV, TSV, JSON, xlsx and Parquet as one kind of table, and find the header in a grid."""

import functools
import importlib.util
import json
import posixpath
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import IO, Any, NamedTuple, TypeVar
from xml.etree import ElementTree
from xml.parsers import expat

from sslda.datasets._open import CHUNK_BYTES, Opened, Stream, check_ratio, damaged
from sslda.datasets._records import (
    Examples,
    Options,
    as_string,
    is_blank,
    looks_numeric,
    name_key,
    tidy,
)
from sslda.text import MAX_LENGTH

#: The number that the user sees, and the cells.
Row = tuple[int, Sequence[Any]]
_Item = TypeVar("_Item")

#: Stands in for the delimiter of a table with one column.
NO_DELIMITER = "\ufdd0"
_DELIMITERS = ",;\t|"
_PADDING = " \t\xa0"
_HEAD_CHARACTERS = 2**22
_MAX_ROWS_ABOVE = 30
# Room for the longest page, with every character escaped.
_MAX_ROW_CHARACTERS = 2**26

_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)  # Excel's
_QUOTING_FIX = 'Close it. A cell with a quote in it must be in quotes, with its own doubled ("").'
_JSON_GAP = re.compile(r"[\s,\ufeff]*+")
# An error this near the end of what was read may only mean that the value goes on.
_LONGEST_TOKEN = 16
_JSON_FIX = 'Write one object a line, such as {"text": "...", "label": "Games/Chess"}.'
_XLSX_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")  # a control character


class Table(NamedTuple):
    name: str
    #: "" stands for a column with no name. JSON adds to this list as new keys turn up.
    columns: list[str]
    #: No row is blank, and each is as long as `columns` is then.
    rows: Iterator[Row]
    unit: str = "row"
    header_number: int = 0
    delimiter: str | None = None

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number},"


def read_table(opened: Opened, options: Options, known: Collection[str]) -> Table:
    """Read a table. `known` holds the `name_key` of each column name that marks a header."""
    format, stream, _ = opened
    if format in ("csv", "tsv", "plain"):
        return _read_delimited(stream, options, known, "\t" if format == "tsv" else ",")
    if format == "json":
        return _read_json(stream, options)
    if format == "xlsx":
        return _read_workbook(stream, options, known)
    if format == "parquet":
        return _read_parquet(stream.as_file(), stream.name)
    raise ValueError(
        f"{stream.name} is no table. Pass a CSV, TSV, xlsx, JSON Lines or Parquet file."
    )


# Grids: rows of cells whose header is yet to be found


class _Header(NamedTuple):
    position: int
    n_known: int
    n_filled: int


def _table_from_grid(name: str, grid: Iterable[Row], known: Collection[str]) -> Table:
    head, rows = peek(grid, 100)
    header = _find_header([cells for _, cells in head], known)
    if header is None:
        raise ValueError(f"{name} is empty. It needs a row of column names, and rows below it.")
    header_number, names = head[header.position]
    columns = [tidy(cell) for cell in names[: _extent(names)]]
    below = (
        (number, [*cells, *[None] * (len(columns) - len(cells))][: len(columns)])
        for number, cells in rows
        if number > header_number and _extent(cells)
    )
    return Table(name, columns, below, header_number=header_number)


def _find_header(head: Sequence[Sequence[Any]], known: Collection[str]) -> _Header | None:
    """Pass over titles and notes, to the row that has the known names or is as wide as the data."""
    extents = sorted(filter(None, map(_extent, head)))
    if not extents:
        return None
    width = extents[len(extents) // 2]
    best, is_best_wide, follows_gap = None, False, False
    for position, row in enumerate(head[:_MAX_ROWS_ABOVE]):
        cells = filled(row)
        if not cells:
            follows_gap = True
            continue
        n_known = len(set(map(name_key, cells)).intersection(known))
        is_wide = _extent(row) >= width and len(cells) > width / 2
        if best is None:
            is_better = True
        elif n_known > best.n_known:
            # Under a plausible header, one known word such as "text" is more likely a row's label.
            is_plausible = is_best_wide and best.n_filled >= len(cells) and not follows_gap
            is_better = n_known > 1 or not (is_plausible or any(map(looks_numeric, cells)))
        else:
            is_better = is_wide and not is_best_wide and n_known == best.n_known
            is_better &= not best.n_known or len(cells) > best.n_filled
        if is_better:
            best, is_best_wide = _Header(position, n_known, len(cells)), is_wide
        follows_gap = False
    return best


def peek(items: Iterable[_Item], count: int) -> tuple[list[_Item], Iterator[_Item]]:
    """Return the first items, fewer if they are long, and an iterator over all."""
    rest, head, size = iter(items), [], 0
    for item in rest:
        head.append(item)
        size += size_of(item)
        if len(head) == count or size > _HEAD_CHARACTERS:
            break
    return head, chain(head, rest)


def size_of(value: Any) -> int:
    """Return about how many characters a cell or a row holds."""
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, dict):
        return sum(map(size_of, value.values()))
    return sum(map(size_of, value)) if isinstance(value, list | tuple) else 8


def filled(cells: Iterable[Any]) -> list[Any]:
    return [cell for cell in cells if not is_blank(cell)]


def _extent(cells: Sequence[Any]) -> int:
    """Return the number of cells up to the last filled one."""
    return next((n for n in range(len(cells), 0, -1) if not is_blank(cells[n - 1])), 0)


# CSV and TSV


class _DelimiterScore(NamedTuple):
    """How well a delimiter parses the first rows. Greater is better."""

    n_known: int = 0
    has_columns: bool = False
    #: The share of rows that are as wide as the header.
    consistency: float = 0.0
    minus_header_position: int = 0


def looks_delimited(stream: Stream, known: Collection[str]) -> bool:
    """Tell a table from prose. Excel saves tables as .txt too, but those must have a known name."""
    lines = stream.text_head().splitlines(keepends=True)
    for delimiter in _DELIMITERS:
        rows = _first_rows(lines, delimiter)
        n_known, has_columns, consistency, minus_position = _score_delimiter(rows, known)
        is_regular, is_on_top = has_columns and consistency >= 0.9, minus_position == 0
        if n_known > 1 or (n_known and (is_regular if has_columns else is_on_top)):
            return True
        if is_regular and is_on_top and len(rows) > 1 and stream.suffix != ".txt":
            return True
    return False


def _read_delimited(stream: Stream, options: Options, known: Collection[str], usual: str) -> Table:
    head, lines, delimiter = open_lines(stream, options)
    if delimiter is None:
        # csv.Sniffer is misled by titles and by prose in the cells.
        scores = {d: _score_delimiter(_first_rows(head, d), known) for d in usual + _DELIMITERS}
        best = max(scores, key=scores.__getitem__)
        delimiter = best if scores[best].has_columns else NO_DELIMITER
    first, grid = peek(parse_rows(lines, delimiter, stream.name), 100)
    if header := _find_header([cells for _, cells in first], known):
        grid = _checked_widths(grid, first[header.position], stream.name, delimiter, options)
    return _table_from_grid(stream.name, grid, known)._replace(delimiter=delimiter)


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
        _check_row_size(n_pending, f"{stream.name}, line {n_lines + 1},")
    if last := "".join(pending):
        yield last + "\n"


def _score_delimiter(rows: list[list[str]], known: Collection[str]) -> _DelimiterScore:
    header = _find_header(rows, known)
    if header is None:
        return _DelimiterScore()
    width = len(rows[header.position])
    fits = [len(row) == width for row in rows[header.position :] if _extent(row)]
    consistency = round(sum(fits) / len(fits), 1)
    return _DelimiterScore(header.n_known, width > 1, consistency, -header.position)


def _first_rows(lines: list[str], delimiter: str) -> list[list[str]]:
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
            _check_row_size(size, f"{name}, line {line_number},")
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
            yield number, [cell.strip(_PADDING) for cell in cells]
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
    width, short = _extent(names), Examples()
    for number, cells in grid:
        n_cells = _extent(cells) if number > header_number else 0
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


def _check_row_size(size: int, place: str) -> None:
    if size > _MAX_ROW_CHARACTERS:
        raise ValueError(
            f"{place} is over the limit of {_MAX_ROW_CHARACTERS:,} characters for one row. "
            "Check the file's format, or cut the row shorter."
        )


# JSON Lines, and a JSON array of objects


def _read_json(stream: Stream, options: Options) -> Table:
    scanner = _JsonScanner(stream.iter_text(options.encoding), stream.name)
    first = scanner.next_character()
    if not first:
        raise ValueError(f"{stream.name} is empty. {_JSON_FIX}")
    keys: dict[str, None] = {}
    columns: list[str] = []

    def add_keys(values: dict[str, Any]) -> None:
        columns.extend(tidy(key) for key in values if key not in keys)
        keys.update(dict.fromkeys(values))

    def rows() -> Iterator[Row]:
        for number, values in objects:
            add_keys(values)
            yield number, [values.get(key) for key in keys]

    head, objects = peek(scanner.objects(is_array=first == "["), 1000)
    for _, values in head:
        add_keys(values)
    return Table(stream.name, columns, rows(), unit="item" if first == "[" else "line")


class _JsonScanner:
    """Incremental parsing with `json`, which by itself would hold the whole file."""

    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self._pieces, self._name = pieces, name
        self._text, self._position, self._line = "", 0, 1
        self._decoder = json.JSONDecoder()

    def objects(self, is_array: bool) -> Iterator[tuple[int, dict[str, Any]]]:
        self._position += is_array
        count = 0
        while (character := self.next_character()) and not (is_array and character == "]"):
            if character != "{":
                start = self._text[self._position : self._position + 40].partition("\n")[0]
                raise ValueError(
                    f"{self._name}, line {self._line}, has {start!r} in place of a JSON object. "
                    f"{_JSON_FIX}"
                )
            count += 1
            yield count if is_array else self._line, self._value()
        if is_array and not character:
            raise ValueError(
                f"{self._name} ends at line {self._line} inside its array, so it is cut short. "
                "Save it again."
            )
        self._position += is_array
        if self.next_character():
            raise ValueError(
                f"{self._name}, line {self._line}, goes on after the array. {_JSON_FIX}"
            )

    def next_character(self) -> str:
        while True:
            gap: Any = _JSON_GAP.match(self._text, self._position)
            self._move_to(gap.end())
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                may_go_on = len(self._text) - error.pos < _LONGEST_TOKEN
                if (may_go_on or error.msg.startswith("Unterminated")) and self._read_more():
                    continue
                cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            except (RecursionError, ValueError):
                cause = "too deep a nesting, or too long a number"
            else:
                self._move_to(end)
                return value
            raise ValueError(
                f"{self._name}, line {self._line}, is not valid JSON, or is cut short ({cause}). "
                f"{_JSON_FIX}"
            )

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Double what is held, so that a long value is parsed only a few times."""
        held = self._text[self._position :]
        _check_row_size(len(held), f"{self._name}, line {self._line},")
        pieces, size = [held], 0
        for piece in self._pieces:
            pieces.append(piece)
            size += len(piece)
            if size > len(held):
                break
        self._text, self._position = "".join(pieces), 0
        return size > 0


# xlsx


def _read_workbook(stream: Stream, options: Options, known: Collection[str]) -> Table:
    def score(head: list[Row]) -> tuple[int, ...]:
        header = _find_header([cells for _, cells in head], known)
        return (header.n_known, header.n_filled > 1) if header else (0, 0)

    name, grid = read_sheet(stream, options.sheet, score)
    return _table_from_grid(name, grid, known)


def read_sheet(
    stream: Stream, sheet: str | int | None, score: Callable[[list[Row]], tuple[int, ...]]
) -> tuple[str, Iterator[Row]]:
    """Return the name and rows of the sheet asked for, or of the one whose start scores best."""
    import openpyxl

    file, name = stream.as_file(), stream.name
    with _openpyxl_errors(name):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    sheets = {each.title: each for each in book.worksheets}
    if not sheets:
        raise damaged(name, "it has no sheet")
    if sheet is None:
        shown = [title for title in sheets if sheets[title].sheet_state == "visible"] or [*sheets]
        scores = {t: score(list(islice(_sheet_rows(sheets[t], name), 100))) for t in shown}
        title, *ties = (title for title in shown if scores[title] == max(scores.values()))
        if ties and any(scores[title]):
            raise ValueError(
                f"{name} has a table on each of the sheets {[title, *ties]}. Name one with sheet=."
            )
    else:
        title = _named_sheet(list(sheets), name, sheet)
    with _openpyxl_errors(name):
        merged = _merged_ranges(file, title)
    rows = _fill_merged(_sheet_rows(sheets[title], name), merged)
    return name + (f", sheet {title!r}" if len(sheets) > 1 else ""), rows


def _named_sheet(titles: list[str], name: str, sheet: str | int) -> str:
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


def _sheet_rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some writers state too few rows
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with _openpyxl_errors(name):
            some = [(number, list(map(_cell_value, cells))) for number, cells in islice(rows, 100)]
        if not some:
            return
        yield from some


def _cell_value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        text = _XLSX_ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
        return text.replace("\r\n", "\n").strip(_PADDING)
    if isinstance(value, int | float) and re.fullmatch("00+", cell.number_format or ""):
        return as_string(value).zfill(len(cell.number_format))  # a code such as 007
    return "" if value is None else value


def _merged_ranges(file: IO[bytes], title: str) -> dict[int, list[tuple[int, int]]]:
    """Return the column and last row of each merged range, by its first row.

    openpyxl gives them only if it holds every cell in memory, so they are read from the XML.
    """
    from openpyxl.utils import range_boundaries

    ranges = defaultdict(list)

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("mergeCell"):
            column, first, _, last = range_boundaries(attributes["ref"])
            ranges[first].append((column - 1, last))

    with zipfile.ZipFile(file) as archive:
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        sheet = next(each for each in sheets if each.get("name") == title)
        key = next(value for name, value in sheet.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        parser = expat.ParserCreate()
        parser.StartElementHandler = start_element
        with archive.open(posixpath.normpath(posixpath.join("/xl", target))[1:]) as part:
            parser.ParseFile(part)
    return ranges


def _fill_merged(rows: Iterator[Row], merged: dict[int, list[tuple[int, int]]]) -> Iterator[Row]:
    """Repeat a merged cell's value in each of its rows that is not blank."""
    spanning: dict[int, tuple[int, Any]] = {}
    for number, row in rows:
        cells = list(row)
        spanning = {column: span for column, span in spanning.items() if span[0] >= number}
        if any(cell != "" for cell in cells):
            for column, (_, value) in spanning.items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = value
        for column, last in merged.get(number, ()):
            if column < len(cells):
                spanning[column] = last, cells[column]
        yield number, cells


@contextmanager
def _openpyxl_errors(name: str) -> Iterator[None]:
    with warnings.catch_warnings():
        # It warns of styles and drop-down lists that it would lose in saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            yield
        except Exception as error:  # openpyxl has no error of its own for a damaged file
            raise damaged(name, error) from None


# Parquet


def _read_parquet(file: IO[bytes], name: str) -> Table:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(
            f"{name} is a Parquet file, which needs the extra 'parquet' ({error}): "
            'run pip install ".[parquet]" in a clone of sslda.'
        ) from error

    errors = (pyarrow.ArrowException, OSError, UnicodeError)
    try:
        # With a buffer and no reading ahead, a large row group is not held whole.
        reader = pyarrow.parquet.ParquetFile(
            file, buffer_size=CHUNK_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        names = reader.schema_arrow.names
    except errors as error:
        raise damaged(name, error) from None
    groups = map(reader.metadata.row_group, range(reader.num_row_groups))
    check_ratio(sum(group.total_byte_size for group in groups), file.seek(0, 2), name)
    # pandas stores an unnamed index under such a name.
    columns = ["" if each.startswith("__index_level_") else tidy(each) for each in names]
    return Table(name, columns, _parquet_rows(reader, name, errors))


def _parquet_rows(reader: Any, name: str, errors: tuple[type[Exception], ...]) -> Iterator[Row]:
    number = 0
    try:
        for group in range(reader.num_row_groups):
            for batch in reader.iter_batches(batch_size=64, row_groups=[group], use_threads=False):
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, cells
    except errors as error:
        raise damaged(name, f"after row {number}: {error}") from None
    if number != reader.metadata.num_rows:
        raise damaged(name, f"it gives {number} of its {reader.metadata.num_rows} rows")
