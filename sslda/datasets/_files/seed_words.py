"""Read seed words."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from sslda.datasets._files.cells import as_label, as_string, tidy
from sslda.datasets._files.decoding import text_pieces
from sslda.datasets._files.delimited import NO_DELIMITER, open_lines, parse_rows
from sslda.datasets._files.formats import Opened, open_source
from sslda.datasets._files.pages import Readable
from sslda.datasets._files.records import Examples, Options, check_size
from sslda.datasets._files.seed_layouts import WORD_BREAK, Grid, find_seed_header, read_layout
from sslda.datasets._files.sources import warn_of_case
from sslda.datasets._files.streams import Origin, Stream
from sslda.datasets._files.tables import Row
from sslda.datasets._files.workbook import read_sheet

#: Where it stands, the cells of a label, and its words.
_Group = tuple[str, Iterable[Any], list[str]]

_JSON_FIX = 'Write an object of lists, such as {"Games/Chess": ["pawn", "gambit*"]}.'


def read_seed_words(
    source: Readable,
    *,
    separator: str | None = "/",
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
) -> dict[str, list[str]]:
    """Read the seed words of each category from JSON, CSV, TSV or xlsx.

    Parameters
    ----------
    source : path, "-" or binary file
        A JSON object from labels to lists of words, or a table with or without a header. A row
        holds a label and its words: one, one a cell, or several in a cell with commas between
        them. One column a category is read too, if its labels are paths or have capitals and
        the words do not.
    separator, encoding, delimiter, sheet
        As in `read_pages`.

    Returns
    -------
    seed_words : dict from str to list of str
        In the file's order. A label that comes twice gets the words of both places.

    Examples
    --------
    >>> from io import BytesIO
    >>> read_seed_words(BytesIO(b"Games/Chess;pawn, gambit*\\nBirds;barn owl\\nBirds;wren\\n"))
    {'Games/Chess': ['pawn', 'gambit*'], 'Birds': ['barn owl', 'wren']}
    """
    options = Options(separator=separator, encoding=encoding, delimiter=delimiter, sheet=sheet)
    seeds: dict[str, dict[str, None]] = {}
    with open_source(Origin(source), options, (), needs_table=True) as opened:
        is_json = opened.format == "json"
        for place, cells, words in (_from_json if is_json else _from_grid)(opened, options):
            label = as_label(cells, separator, place)
            if not label:
                raise ValueError(f"{place} has the words {words!r:.80} but no label. Add one.")
            seeds.setdefault(label, {}).update(dict.fromkeys(filter(None, map(tidy, words))))
    if not any(seeds.values()):
        raise ValueError(
            f"{opened.name} holds no seed words. Write a label and its words in each row, as in "
            "'Games/Chess,pawn,gambit*', or check delimiter=."
        )
    wordless = Examples()
    for label in [] if is_json else [label for label in seeds if not seeds[label]]:
        wordless.add(repr(label))
        del seeds[label]
    if wordless:
        options.warn(f"{opened.name} gives no words for {wordless}, which is left out.")
    warn_of_case(seeds, opened.name, options)
    return {label: list(words) for label, words in seeds.items()}


class _Pairs(tuple[tuple[str, Any], ...]):
    """A JSON object, in which a key may come twice."""


def _from_json(opened: Opened, options: Options) -> Iterator[_Group]:
    text = "".join(_bounded(text_pieces(opened.content, options.encoding), opened.name))
    if not text.strip():
        return
    try:
        value = json.loads(text, object_pairs_hook=_Pairs, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{opened.name}, line {error.lineno}, is not valid JSON, at "
            f"{text[error.pos : error.pos + 20]!r} ({error.msg}). {_JSON_FIX} "
            "JSON allows no comments, and no comma after the last item."
        ) from None
    except RecursionError:
        raise ValueError(f"{opened.name} is nested too deeply. {_JSON_FIX}") from None
    if not isinstance(value, _Pairs):
        raise ValueError(f"{opened.name} holds no JSON object. {_JSON_FIX}")
    yield from _json_groups(value, (), opened.name)


def _json_groups(pairs: _Pairs, parents: tuple[str, ...], name: str) -> Iterator[_Group]:
    for key, value in pairs:
        if isinstance(value, _Pairs):
            yield from _json_groups(value, (*parents, key), name)
            continue
        words = WORD_BREAK.split(value) if isinstance(value, str) else value
        if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
            raise ValueError(f"{name} has {value!r:.80} as the words of {key!r}. {_JSON_FIX}")
        yield name, (*parents, key), words


def _from_grid(opened: Opened, options: Options) -> Iterator[_Group]:
    format, name, content = opened
    if format == "xlsx":
        name, rows = read_sheet(content, name, options.sheet, _rate_sheet)
    elif format in ("csv", "tsv"):
        rows = _delimited_rows(content, options)
    else:
        raise ValueError(f"{name} is no file of seed words. Pass JSON, CSV, TSV or xlsx.")
    for number, label, cells in read_layout(_as_grid(rows), options.separator, name):
        words = [word for cell in cells for word in WORD_BREAK.split(cell)]
        yield f"{name}, row {number},", label, words


def _as_grid(rows: Iterable[Row]) -> Grid:
    return [(number, [as_string(cell).strip() for cell in cells]) for number, cells in rows]


def _rate_sheet(head: list[Row]) -> tuple[bool, bool]:
    grid = _as_grid(head)
    has_columns = any(sum(map(bool, cells)) > 1 for _, cells in grid)
    return find_seed_header(grid) is not None, has_columns


def _delimited_rows(stream: Stream, options: Options) -> Iterator[Row]:
    head, lines, delimiter = open_lines(stream, options)
    # Words have commas between them too, so the delimiter is the mark that ends the label.
    unquoted = [line for line in re.sub(r'"[^"]*"', "x", "".join(head)).splitlines() if line]

    def rate(mark: str) -> tuple[int, int]:
        first_marks = (re.search("[\t;,|]|: |$", line) for line in unquoted)
        n_first = sum(bool(found and found[0][:1] == mark) for found in first_marks)
        return sum(mark in line for line in unquoted) * bool(n_first), n_first

    best = max("\t;,|:", key=rate)
    delimiter = delimiter or (best if any(rate(best)) else NO_DELIMITER)
    return parse_rows(_bounded(lines, stream.name), delimiter, stream.name)


def _bounded(pieces: Iterable[str], name: str) -> Iterator[str]:
    size = 0
    for piece in pieces:
        size += len(piece)
        check_size(size, name, "a file of seed words")
        yield piece
