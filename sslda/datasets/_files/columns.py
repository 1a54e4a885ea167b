"""Find a table's columns of text, labels and ids, and turn its rows into records."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sslda._decoding import decode
from sslda.datasets._files.cells import (
    SPREADSHEET_ERRORS,
    as_label,
    as_string,
    is_blank,
    looks_numeric,
    name_key,
    tidy,
)
from sslda.datasets._files.records import Examples, Options, Record, as_list, check_size
from sslda.datasets._files.tables import Row, Table, filled, peek
from sslda.quality import _COLUMNS as METADATA

TEXT_ALIASES = ("html", "content", "wikitext", "body")
URL_NAMES = ("url", "uri", "link", "address")
FILE_NAMES = ("file", "filename", "filepath")
ID_NAMES = ("id", "pageid", "docid", "documentid", "articleid", "url", "uri", *FILE_NAMES)
#: What pandas calls its own index after a round trip through CSV.
_SAVED_INDEX = "unnamed:0"
_ARTICLE_CHARACTERS = 200
_TOTALS = {"total", "totals", "sum", "grandtotal"}


def label_names(options: Options) -> tuple[str, ...]:
    return ("label", "grade") if options.for_articles else ("label",)


def known_names(options: Options) -> set[str]:
    """Return the names by which a header is told from other rows."""
    given = [*as_list(options.text), *as_list(options.label), *as_list(options.id)]
    return {"text", *TEXT_ALIASES, *label_names(options), *ID_NAMES, *map(name_key, given)}


def find_column(table: Table, names: Iterable[str], option: str) -> int | None:
    """Return the position of the first of `names` that the table has, in any letter case."""
    keys = [name_key(column) for column in table.columns]
    for name in names:
        found = [position for position, key in enumerate(keys) if key and key == name_key(name)]
        if len(found) > 1:
            raise ValueError(
                f"{table.name} has several columns named {name!r}: "
                f"{[table.columns[position] for position in found]}. Rename all but one, "
                f"or pass the exact name of one as {option}=."
            )
        if found:
            return found[0]
    return None


def named_columns(table: Table, names: Iterable[str], option: str) -> list[int]:
    positions = []
    for name in names:
        is_exact = table.columns.count(name) == 1
        position = table.columns.index(name) if is_exact else find_column(table, [name], option)
        if position is None:
            raise ValueError(
                f"{table.name} has no column {name!r}, which {option}= names. {listing(table)}"
            )
        positions.append(position)
    return positions


def listing(table: Table) -> str:
    return f"Its columns are {[column for column in table.columns if column]!r:.300}."


def other_columns(table: Table, used: Iterable[int | None], options: Options) -> dict[str, int]:
    """Name the remaining columns, so that none is taken for another or for one of ours."""
    ours = {"id", "label", "content" if options.for_articles else "text"}
    skipped = set(used)
    others: dict[str, int] = {}
    for position, name in enumerate(table.columns):
        if position in skipped or not name or name_key(name) == _SAVED_INDEX:
            continue
        plain = name.lower().replace(" ", "_")
        if plain in ours:
            name = f"source_{plain}"
        elif plain in ("split", "text") or (options.for_articles and plain in METADATA):
            name = plain
        while name in others or (name in METADATA and name in map(str.lower, others)):
            name += "_"
        others[name] = position
    return others


def read_label(cells: list[Any], place: str, options: Options, failed: Examples) -> str:
    if any(isinstance(cell, str) and cell in SPREADSHEET_ERRORS for cell in cells):
        failed.add(place.rstrip(","))
        return ""
    return as_label(cells, options.separator, place)


def warn_of_failed_formulas(failed: Examples, options: Options) -> None:
    if failed:
        options.warn(
            f"A label is a spreadsheet's error, such as #N/A, and is read as none, in {failed}. "
            "Repair the formula, or empty the cell."
        )


def table_records(table: Table, options: Options) -> Iterator[Record]:
    head, rows = peek(table.rows, 100)
    if not table.columns and not head:
        return
    texts = _text_columns(table, head, options)
    id_column = _id_column(table, options)
    layers = _label_columns(table, options)
    width, failed = 0, Examples()
    cells: Sequence[Any] = ()
    for number, cells in rows:
        if width != len(table.columns):
            width, layers = len(table.columns), _label_columns(table, options)
            is_title = id_column is not None and name_key(table.columns[id_column]) == "title"
            used = [*texts, *layers, None if is_title else id_column]
            others = other_columns(table, used, options)
        place = table.place(number)
        text = _joined([cells[column] for column in texts], place) if texts else None
        label = ""
        if options.label is not False:
            label = read_label([cells[column] for column in layers], place, options, failed)
        name = str(number) if id_column is None else tidy(cells[id_column])
        values = {key: cells[column] for key, column in others.items()}
        yield Record(name or f"{table.unit} {number}", text, label, values, place)
    warn_of_failed_formulas(failed, options)
    if (last := filled(cells)) and name_key(last[0]) in _TOTALS and label in ("", last[0]):
        options.warn(f"{place} is read as data, but looks like a row of totals. If so, remove it.")


def _text_columns(table: Table, head: list[Row], options: Options) -> list[int]:
    if options.text is not None:
        return named_columns(table, as_list(options.text), "text")
    if options.for_articles and "pictures_and_tables" in table.columns:
        return []  # the output of QualityIndexes, whose `text` has lost its markup
    taken = {name_key(name) for name in [*as_list(options.label), *as_list(options.id)]}
    for names in (["text"], TEXT_ALIASES):
        columns = (find_column(table, [name], "text") for name in names if name not in taken)
        found = [column for column in columns if column is not None]
        if options.for_articles:
            found = [column for column in found if not _holds_numbers(head, column)]
        if len(found) > 1:
            raise ValueError(
                f"{table.name} may hold its text in any of {[table.columns[c] for c in found]}. "
                "Name one with text=, or several to join them."
            )
        if found:
            return found
    if options.for_articles and _is_table_of_numbers(table, head, options):
        return []
    raise ValueError(
        f"{table.name} has no column named 'text'. {listing(table)} Name the one that holds the "
        "text with text=. If these are no names, add a header or check delimiter=. If the table "
        "only labels pages that are kept elsewhere, read those and pass it as labels=. If it is "
        "no table, pass format=text."
    )


def _is_table_of_numbers(table: Table, head: list[Row], options: Options) -> bool:
    used = [_id_column(table, options), *_label_columns(table, options)]
    others = other_columns(table, used, options)
    if head and not any(_holds_numbers(head, column) for column in others.values()):
        return False
    for name, column in others.items():
        sizes = [len(cells[column]) for _, cells in head if isinstance(cells[column], str | bytes)]
        if sum(sizes) > _ARTICLE_CHARACTERS * len(head):
            options.warn(
                f"{table.name} is read as a table of numbers, since no column is named 'text' or "
                f"'content'. If {name!r} holds the articles, name it with text=."
            )
    return True


def _holds_numbers(head: list[Row], column: int) -> bool:
    cells = filled([cells[column] for _, cells in head])
    return sum(map(looks_numeric, cells)) * 2 >= max(len(cells), 1)


def _label_columns(table: Table, options: Options) -> list[int]:
    if options.label:
        return named_columns(table, as_list(options.label), "label")
    if options.label is False:  # these are left out, and never looked at
        keys = map(name_key, table.columns)
        return [column for column, key in enumerate(keys) if key in label_names(options)]
    column = find_column(table, label_names(options), "label")
    return [] if column is None else [column]


def _id_column(table: Table, options: Options) -> int | None:
    if options.id is not None:
        return named_columns(table, [options.id], "id")[0]
    return find_column(table, [*ID_NAMES, *["title"] * options.for_articles], "id")


def _joined(cells: list[Any], place: str) -> str | bytes:
    for cell in cells:
        if isinstance(cell, list | tuple | dict):
            raise ValueError(
                f"{place} has a {type(cell).__name__} in place of its text. "
                "Name a column of strings with text=."
            )
    if len(cells) == 1 and isinstance(cells[0], str | bytes):
        text = cells[0]
    else:
        parts = (decode(c) if isinstance(c, bytes) else as_string(c) for c in cells)
        text = "\n\n".join(part for part in parts if not is_blank(part))
    check_size(len(text), place)
    return text
