"""Read seed words from JSON, or from a table in any of the layouts that people type."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any

from sslda.datasets._delimited import NO_DELIMITER, open_lines, parse_rows
from sslda.datasets._open import Opened, Source, Stream, open_source
from sslda.datasets._records import (
    Examples,
    Options,
    Readable,
    Row,
    as_label,
    as_string,
    check_size,
    filled,
    name_key,
    tidy,
    warn_of_case,
)
from sslda.datasets._xlsx import read_sheet

#: Its place in the file, the layers of a label, and its words.
_Entry = tuple[str, Sequence[str], list[str]]
#: The row's number, the cells of its label, and the cells of its words.
_SeedRow = tuple[int, Sequence[str], Sequence[str]]
_Grid = list[tuple[int, list[str]]]

_WORD_BREAK = re.compile("[,;|\n\uff0c\uff1b\u3001]")
_LABEL_NAME = re.compile(
    r"(?:sub)*(?:labels?|categor(?:y|ies|[ií]a)|[ck]at[eé]gorie|class|topics?|thema|theme|path"
    r"|类别|分类|标签|категория)(?:name|path)?\d*|(?:layer|level)\d+"
)
_WORD_NAME = re.compile(
    r"(?:(?:seed|key)?(?:words?|terms?|phrases?)|seeds?|(?:stich|schlüssel)?(?:wort|wörter)"
    r"|mots?(?:clés?)?|palabras?(?:clave)?|关键词|种子词|词|слов[оа])\d*"  # noqa: RUF001
)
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

    Raises
    ------
    ValueError
        If the file is damaged, holds no seed words, or has a layout that can be read in two ways.

    Examples
    --------
    >>> from io import BytesIO
    >>> read_seed_words(BytesIO(b"Games/Chess;pawn, gambit*\\nBirds;barn owl\\nBirds;wren\\n"))
    {'Games/Chess': ['pawn', 'gambit*'], 'Birds': ['barn owl', 'wren']}
    """
    options = Options(separator=separator, encoding=encoding, delimiter=delimiter, sheet=sheet)
    seeds: dict[str, dict[str, None]] = {}
    with open_source(Source(source), options, needs_table=True) as opened:
        name, is_json = opened.stream.name, opened.format == "json"
        entries = _from_json(opened.stream, encoding) if is_json else _from_table(opened, options)
        for place, cells, words in entries:
            label = as_label(cells, separator, place)
            if not label:
                raise ValueError(f"{place} has the words {words!r:.80} but no label. Add one.")
            seeds.setdefault(label, {}).update(dict.fromkeys(filter(None, map(tidy, words))))
    if not any(seeds.values()):
        raise ValueError(
            f"{name} holds no seed words. Write a label and its words in each row, as in "
            "'Games/Chess,pawn,gambit*', or check delimiter=."
        )
    if not is_json and (wordless := Examples(repr(label) for label in seeds if not seeds[label])):
        options.warn(f"{name} gives no words for {wordless}, which is left out.")
        seeds = {label: words for label, words in seeds.items() if words}
    warn_of_case(seeds, name, options)
    return {label: list(words) for label, words in seeds.items()}


def _bounded(pieces: Iterable[str], name: str) -> Iterator[str]:
    size = 0
    for piece in pieces:
        size += len(piece)
        check_size(size, name, "a file of seed words")
        yield piece


# JSON


class _Pairs(tuple[tuple[str, Any], ...]):
    """A JSON object, in which a key may come twice."""


def _from_json(stream: Stream, encoding: str | None) -> Iterator[_Entry]:
    name = stream.name
    text = "".join(_bounded(stream.iter_text(encoding), name))
    if not text.strip():
        return
    try:
        value = json.loads(text, object_pairs_hook=_Pairs, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{name}, line {error.lineno}, is not valid JSON, at "
            f"{text[error.pos : error.pos + 20]!r} ({error.msg}). {_JSON_FIX} "
            "JSON allows no comments, and no comma after the last item."
        ) from None
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply. {_JSON_FIX}") from None
    if not isinstance(value, _Pairs):
        raise ValueError(f"{name} holds no JSON object. {_JSON_FIX}")
    yield from _json_entries(value, (), name)


def _json_entries(pairs: _Pairs, parents: tuple[str, ...], name: str) -> Iterator[_Entry]:
    for key, value in pairs:
        if isinstance(value, _Pairs):
            yield from _json_entries(value, (*parents, key), name)
            continue
        words = _WORD_BREAK.split(value) if isinstance(value, str) else value
        if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
            raise ValueError(f"{name} has {value!r:.80} as the words of {key!r}. {_JSON_FIX}")
        yield name, (*parents, key), words


# Tables


def _from_table(opened: Opened, options: Options) -> Iterator[_Entry]:
    format, stream, _ = opened
    if format == "xlsx":
        name, rows = read_sheet(stream, options.sheet, _score_sheet)
    elif format in ("csv", "tsv"):
        name, rows = stream.name, _delimited_rows(stream, options)
    else:
        raise ValueError(f"{stream.name} is no file of seed words. Pass JSON, CSV, TSV or xlsx.")
    for number, label, cells in _seed_rows(_as_grid(rows), options.separator, name):
        words = [word for cell in cells for word in _WORD_BREAK.split(cell)]
        yield f"{name}, row {number},", label, words


def _delimited_rows(stream: Stream, options: Options) -> Iterator[Row]:
    head, lines, delimiter = open_lines(stream, options)
    # Words have commas between them too, so the delimiter is the mark that ends the label.
    unquoted = [line for line in re.sub(r'"[^"]*"', "x", "".join(head)).splitlines() if line]

    def score(mark: str) -> tuple[int, int]:
        first_marks = (re.search("[\t;,|]|: |$", line) for line in unquoted)
        n_first = sum(bool(found and found[0][:1] == mark) for found in first_marks)
        return sum(mark in line for line in unquoted) * bool(n_first), n_first

    best = max("\t;,|:", key=score)
    delimiter = delimiter or (best if any(score(best)) else NO_DELIMITER)
    return parse_rows(_bounded(lines, stream.name), delimiter, stream.name)


def _score_sheet(head: list[Row]) -> tuple[bool, bool]:
    grid = _as_grid(head)
    has_columns = any(len(filled(cells)) > 1 for _, cells in grid)
    return _find_header(grid) is not None, has_columns


def _as_grid(rows: Iterable[Row]) -> _Grid:
    return [(number, [as_string(cell).strip() for cell in cells]) for number, cells in rows]


def _seed_rows(grid: _Grid, separator: str | None, name: str) -> Iterator[_SeedRow]:
    """Tell the layout: under a header, a word and then its label, a label a column, or a row."""
    header = _find_header(grid)
    if header is not None:
        keys = [name_key(cell) for cell in grid[header][1]]
        layers = [c for c, key in enumerate(keys) if _LABEL_NAME.fullmatch(key)]
        layers = layers or [next(c for c, key in enumerate(keys) if key)]
        # Words may run on past the last name; columns of notes are left out.
        notes = [c for c, key in enumerate(keys) if key and not _WORD_NAME.fullmatch(key)]
        has_word_name = any(map(_WORD_NAME.fullmatch, keys))
        return _by_rows(grid[header + 1 :], layers, {*layers, *(notes if has_word_name else ())})
    grid = _trimmed(grid)
    if _has_words_first(grid, separator):
        return _by_rows(grid, [1], {1})
    if grid and _is_by_columns([cells for _, cells in grid], separator, name):
        columns = zip_longest(*(cells for _, cells in grid), fillvalue="")
        return ((grid[0][0], column[:1], column[1:]) for column in columns if any(column))
    return _by_rows(grid, [0], {0})


def _find_header(grid: _Grid) -> int | None:
    """Return the position of the row that names a column of labels or of words."""
    for position, (_, cells) in enumerate(grid[:30]):
        keys = [name_key(cell) for cell in cells if cell]
        labels = [key for key in keys if _LABEL_NAME.fullmatch(key)]
        words = [key for key in keys if _WORD_NAME.fullmatch(key)]
        is_first = all(len(filled(cells)) < 2 for _, cells in grid[:position])
        # "word" may be a seed, and "Class" a category, so one name alone is too little.
        may_be_seeds = all(key in ("word", "seed", "term", "phrase") for key in words)
        names_labels = len(keys) > 1 and keys[0] in ("label", "labels", "category")
        names_words = words == keys[1:] and not may_be_seeds
        if (labels and words) or (is_first and (names_labels or names_words)):
            return position
    return None


def _by_rows(grid: _Grid, layers: list[int], not_words: set[int]) -> Iterator[_SeedRow]:
    label = [""] * len(layers)
    for number, cells in grid:
        if any(cells):
            own = [cells[layer] if layer < len(cells) else "" for layer in layers]
            # In a list that is grouped by label, only the first row of each group names it.
            first = next((depth for depth, cell in enumerate(own) if cell), len(own))
            label = label[:first] + own[first:]
            yield number, label, [cell for c, cell in enumerate(cells) if c not in not_words]


def _trimmed(grid: _Grid) -> _Grid:
    """Drop blank rows, a title that one sets apart, and empty columns on the left."""
    counts = [len(filled(cells)) for _, cells in grid]
    start = next((position for position, count in enumerate(counts) if count > 1), 0)
    start = max((position for position in range(start) if not counts[position]), default=0)
    grid = [(number, cells) for number, cells in grid[start:] if any(cells)]
    margin = min((next(c for c, cell in enumerate(row) if cell) for _, row in grid), default=0)
    return [(number, cells[margin:]) for number, cells in grid]


def _has_words_first(grid: _Grid, separator: str | None) -> bool:
    if len(grid) < 2 or any(len(cells) != 2 for _, cells in grid):
        return False
    left, right = zip(*(cells for _, cells in grid), strict=True)
    is_plain = not _share_of_paths(left, separator) and _share_of_capitals(left) < 0.5
    return is_plain and _share_of_paths(right, separator) > 0.5


def _is_by_columns(rows: list[list[str]], separator: str | None, name: str) -> bool:
    """Tell whether the labels are across the top. They are down the side unless that shows."""
    across, down = [cell for cell in rows[0][1:] if cell], [cells[0] for cells in rows[1:]]
    if not across or not down:
        return False
    named = [cell for cell in down if cell]
    by_paths = _share_of_paths(across, separator) - _share_of_paths(named, separator)
    by_capitals = _share_of_capitals(across) - _share_of_capitals(named)
    if min(by_paths, by_capitals) <= -0.5:
        return False
    # Seeds may be names, but a label in the corner is written as the other labels are.
    if by_paths >= 0.5 or (by_capitals >= 0.5 and rows[0][0][:1].isupper()):
        return True
    has_gap = any(not above and below for above, below in pairwise(down))
    if not down[-1] and not has_gap:
        raise ValueError(
            f"{name} may have a category in each row or in each column. Put the header "
            "'label,words' above one category a row."
        )
    return False


def _share_of_paths(cells: Sequence[str], separator: str | None) -> float:
    return sum(separator in cell for cell in cells) / len(cells) if separator and cells else 0.0


def _share_of_capitals(cells: Sequence[str]) -> float:
    return sum(cell[:1].isupper() for cell in cells) / max(len(cells), 1)
