"""Give every format of table one form, with named columns, and find the header in a grid."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

from sslda.datasets._delimited import NO_DELIMITER, first_rows, open_lines, parse_rows
from sslda.datasets._json import JsonScanner
from sslda.datasets._open import CHUNK_BYTES, Opened, Stream, check_ratio, damaged
from sslda.datasets._records import (
    Examples,
    Options,
    Row,
    filled,
    is_blank,
    looks_numeric,
    name_key,
    peek,
    tidy,
)
from sslda.datasets._xlsx import read_sheet

_DELIMITERS = ",;\t|"
_MAX_ROWS_ABOVE = 30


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


def _below_header(name: str, grid: Iterable[Row], known: Collection[str]) -> Table:
    """Return the table in a grid. Its rows are yet to be padded."""
    head, rows = peek(grid, 100)
    header = _find_header([cells for _, cells in head], known)
    if header is None:
        raise ValueError(f"{name} is empty. It needs a row of column names, and rows below it.")
    header_number, names = head[header.position]
    below = ((number, cells) for number, cells in rows if number > header_number and _extent(cells))
    columns = [tidy(cell) for cell in names[: _extent(names)]]
    return Table(name, columns, below, header_number=header_number)


def _padded(rows: Iterable[Row], width: int) -> Iterator[Row]:
    return ((number, [*cells, *[None] * (width - len(cells))][:width]) for number, cells in rows)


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
        rows = first_rows(lines, delimiter)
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
        scores = {d: _score_delimiter(first_rows(head, d), known) for d in usual + _DELIMITERS}
        best = max(scores, key=scores.__getitem__)
        delimiter = best if scores[best].has_columns else NO_DELIMITER
    table = _below_header(stream.name, parse_rows(lines, delimiter, stream.name), known)
    rows = _padded(_checked_widths(table, delimiter, options), len(table.columns))
    return table._replace(rows=rows, delimiter=delimiter)


def _score_delimiter(rows: list[list[str]], known: Collection[str]) -> _DelimiterScore:
    header = _find_header(rows, known)
    if header is None:
        return _DelimiterScore()
    width = len(rows[header.position])
    fits = [len(row) == width for row in rows[header.position :] if _extent(row)]
    consistency = round(sum(fits) / len(fits), 1)
    return _DelimiterScore(header.n_known, width > 1, consistency, -header.position)


def _checked_widths(table: Table, delimiter: str, options: Options) -> Iterator[Row]:
    width, short = len(table.columns), Examples()
    for number, cells in table.rows:
        if _extent(cells) > width:
            raise ValueError(
                f"{table.place(number)} has {_extent(cells)} cells, and the header in row "
                f"{table.header_number} names {width}. Put quotes around a cell that holds "
                f"{delimiter!r}, give every column a name, or pass the right delimiter=."
            )
        if len(cells) < width:
            short.add(str(number))
        yield number, cells
    if short:
        options.warn(
            f"{table.name} has rows with fewer cells than its header, which are filled up with "
            f"empty ones: row {short}. Check them for a line break outside quotes, or a cut in the "
            "file."
        )


# xlsx


def _read_workbook(stream: Stream, options: Options, known: Collection[str]) -> Table:
    def score(head: list[Row]) -> tuple[int, ...]:
        header = _find_header([cells for _, cells in head], known)
        return (header.n_known, header.n_filled > 1) if header else (0, 0)

    table = _below_header(*read_sheet(stream, options.sheet, score), known)
    return table._replace(rows=_padded(table.rows, len(table.columns)))


# JSON Lines, and a JSON array of objects


def _read_json(stream: Stream, options: Options) -> Table:
    scanner = JsonScanner(stream.iter_text(options.encoding), stream.name)
    keys: dict[str, None] = {}
    columns: list[str] = []

    def add_keys(values: dict[str, Any]) -> None:
        columns.extend(tidy(key) for key in values if key not in keys)
        keys.update(dict.fromkeys(values))

    def rows() -> Iterator[Row]:
        for number, values in objects:
            add_keys(values)
            yield number, [values.get(key) for key in keys]

    head, objects = peek(scanner.objects(), 1000)
    for _, values in head:
        add_keys(values)
    return Table(stream.name, columns, rows(), unit="item" if scanner.is_array else "line")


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
