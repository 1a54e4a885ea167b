"""Parse a sheet of an xlsx workbook into rows of cells, without holding it whole."""

import posixpath
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any
from xml.etree import ElementTree
from xml.parsers import expat

from sslda.datasets._open import Stream, damaged
from sslda.datasets._records import PADDING, Examples, Options, Row, as_string, name_key

_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")  # a control character


def read_sheet(
    stream: Stream,
    sheet: str | int | None,
    score: Callable[[list[Row]], tuple[int, ...]],
    options: Options | None = None,
) -> tuple[str, Iterator[Row]]:
    """Return the name and rows of the sheet asked for, or of the one whose start scores best."""
    import openpyxl

    file, name = stream.as_file(), stream.name
    with _openpyxl_errors(name), zipfile.ZipFile(file) as archive:
        workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    if workbook.tag.startswith("{http://purl.oclc.org/ooxml/"):
        raise ValueError(
            f"{name} is a Strict Open XML workbook, which is not read. Save it as a plain Excel "
            "workbook, or as CSV."
        )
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
        merged, uncached = _scan_sheet(file, workbook, title)
    if uncached:
        (options or Options()).warn(
            f"{name} has formulas that were never calculated, and are read as empty or 0: "
            f"{uncached}. Open it in a spreadsheet, and save it."
        )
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
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
        return text.replace("\r\n", "\n").strip(PADDING)
    if isinstance(value, int | float) and re.fullmatch("00+", cell.number_format or ""):
        return as_string(value).zfill(len(cell.number_format))  # a code such as 007
    return "" if value is None else value


def _scan_sheet(
    file: IO[bytes], workbook: ElementTree.Element, title: str
) -> tuple[dict[int, list[tuple[int, int]]], Examples]:
    """Return each merged range's column and last row by its first, and the formulas with no value.

    openpyxl gives these only if it holds every cell in memory, so they are read from the XML.
    """
    from openpyxl.utils import range_boundaries

    ranges: dict[int, list[tuple[int, int]]] = defaultdict(list)
    uncached = Examples()
    cell: dict[str, str] = {}
    value: list[str] = []
    # XlsxWriter stores 0 for every formula, and asks for them to be calculated.
    is_stale = workbook.find("{*}calcPr[@fullCalcOnLoad='1']") is not None

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell
        tag = tag.rpartition(":")[2]
        if tag == "c":
            cell = attributes
        elif tag == "f":
            value.clear()
            parser.EndElementHandler = end_in_formula
        elif tag == "v" and parser.EndElementHandler:
            parser.CharacterDataHandler = value.append
        elif tag == "mergeCell":
            column, first, _, last = range_boundaries(attributes["ref"])
            ranges[first].append((column - 1, last))

    def end_in_formula(tag: str) -> None:
        parser.CharacterDataHandler = None
        if tag.rpartition(":")[2] == "c":
            parser.EndElementHandler = None
            if (is_stale and value == ["0"]) or not (value or cell.get("t") == "str"):
                uncached.add(cell.get("r", "a cell"))

    with zipfile.ZipFile(file) as archive:
        sheet = next(each for each in workbook.iterfind(".//{*}sheet") if each.get("name") == title)
        key = next(value for name, value in sheet.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        parser = expat.ParserCreate()
        parser.StartElementHandler = start_element
        with archive.open(posixpath.normpath(posixpath.join("/xl", target))[1:]) as part:
            parser.ParseFile(part)
    return ranges, uncached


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
