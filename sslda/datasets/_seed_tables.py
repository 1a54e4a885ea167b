"""Find labels and their seed words in a table or a `label:word,word` list that someone typed."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest

from sslda.datasets._delimited import open_lines, parse_rows
from sslda.datasets._open import Stream
from sslda.datasets._records import Options, Row, as_string, filled, looks_numeric, name_key
from sslda.datasets._xlsx import read_sheet

#: Its place in the file, the layers of a label, and its words: a list, or text to split.
Entry = tuple[str, Sequence[str], list[str] | str]
#: The row's number, the cells of its label, and the cells of its words.
_SeedRow = tuple[int, Sequence[str], Sequence[str]]
_Grid = list[tuple[int, list[str]]]

#: The commas and semicolons of Chinese, Japanese and Arabic.
OTHER_COMMAS = "\uff0c\uff1b\u3001\u060c\u061b"
_WORD_BREAK = re.compile(f"[,;|\t\n{OTHER_COMMAS}]")
_MAX_LABEL_LENGTH = 1000
_QUOTED = re.compile(r'"[^"]*"')
_IN_WORD = re.compile(r"=|(?<=\d):\d")  # as in "e=mc2" and "9:30"
_SPACED_EQUALS, _SPACED_COLON = re.compile(" =>? "), re.compile(r":(?!\S)")
#: What may end the label in a list. Those that are least likely inside a label or word come first.
_LABEL_ENDS = [
    _SPACED_EQUALS,
    _SPACED_COLON,
    *map(re.compile, ["\uff1a", "=>?", ":(?!//)", "[:\uff1a](?!//)"]),
]
_LABEL_NAME = re.compile(
    r"(?:sub)*(?:labels?|categor(?:y|ies|[ií]a)|[ck]at[eé]gorie|class|topics?|thema|theme|path"
    r"|类别|分类|标签|категория)(?:name|path)?\d*|(?:layer|level)\d+"
)
_WORD_NAME = re.compile(
    r"(?:(?:seed|key)?(?:words?|terms?|phrases?)|seeds?|(?:stich|schlüssel)?(?:wort|wörter)"
    r"|mots?(?:clés?)?|palabras?(?:clave)?|关键词|种子词|词|слов[оа])\d*"  # noqa: RUF001
)


def split_words(text: str) -> list[str]:
    """Split at commas and the like, and drop the brackets and quotes of a printed list."""
    if _WORD_BREAK.search(text) or "'" in text or '"' in text:
        text = _unwrapped(_unwrapped(text, "[]"), '""')
    return [
        _unwrapped(_unwrapped(word.strip(), "''"), '""') for word in _WORD_BREAK.split(text) if word
    ]


def _unwrapped(text: str, ends: str) -> str:
    is_wrapped = len(text) > 1 and text[0] + text[-1] == ends and ends[1] not in text[1:-1]
    return text[1:-1] if is_wrapped else text


def without_quoted(text: str) -> str:
    return _QUOTED.sub("x", text)


def sheet_entries(stream: Stream, options: Options) -> Iterator[Entry]:
    name, rows = read_sheet(stream, options.sheet, _score_sheet)
    return _table_entries(_as_grid(rows), name, options)


def text_entries(text: str, name: str, options: Options) -> Iterator[Entry]:
    stream = Stream(io.BytesIO(text.encode()), name)
    head, lines, given = open_lines(stream, replace(options, encoding="utf-8"))
    sample = list(filter(str.strip, without_quoted("".join(head)).splitlines()))
    delimiter = given or _delimiter(sample)
    label_end = None if given else _label_end(sample, options.separator)
    if label_end and _is_list(sample, label_end, delimiter):
        # One blank line sets a title apart. More would only take time.
        pairs = enumerate(pairwise(["", *text.split("\n")]), 1)
        numbered = ((number, line) for number, (above, line) in pairs if above or line)
        return _list_entries(numbered, label_end, name, options)
    grid = _as_grid(parse_rows(lines, delimiter, name))
    if label_end and delimiter == "," and _find_header(grid) is None:
        labels = [cells[0] for _, cells in grid if cells and label_end.search(cells[0])]
        if len(labels) > len(sample) / 2:
            options.warn(
                f"{name} is read as a table, with labels such as {labels[0]!r:.80}. If so, put "
                "'label,words' above it. If it is a list, write each line as 'label: word, word'."
            )
    return _table_entries(grid, name, options)


def _delimiter(lines: list[str]) -> str:
    """Words have commas between them too, so the delimiter is the mark that ends the label."""
    first_marks = [found[0] for line in lines if (found := re.search("[\t;,|]", line))]

    def score(mark: str) -> tuple[int, int]:
        n_first = first_marks.count(mark)
        return sum(mark in line for line in lines) * bool(n_first), n_first

    return max("\t;,|", key=score) if first_marks else "\uff0c"


# Lists


def _label_end(lines: list[str], separator: str | None) -> re.Pattern[str] | None:
    """Return the mark that most lines have before their first comma, if any has one."""
    starts = [_WORD_BREAK.split(line, maxsplit=1)[0] for line in lines]
    starts = [start.replace(separator, "/") for start in starts] if separator else starts
    best = max(_LABEL_ENDS, key=lambda mark: sum(bool(mark.search(start)) for start in starts))
    return best if any(map(best.search, starts)) else None


def _is_list(lines: list[str], label_end: re.Pattern[str], delimiter: str) -> bool:
    """Tell "birds:owl,wren" from a table's "Category:Birds,owl"."""
    splits = [parts for line in lines if len(parts := label_end.split(line, maxsplit=1)) > 1]
    n_rows = sum(delimiter in line for line in lines)
    if len(splits) != n_rows:
        return len(splits) > n_rows
    n_first = sum(delimiter not in label for label, _ in splits)
    # What would be the first word, and what follows the delimiter.
    cells = [words.partition(delimiter)[::2] for _, words in splits]
    if n_first <= n_rows / 2 and label_end is not _SPACED_COLON:
        return False
    if not all(first.strip() for first, _ in cells):
        return True
    if delimiter == "\t" or (delimiter != "," and any("," in rest for _, rest in cells)):
        return False
    if label_end in (_SPACED_EQUALS, _SPACED_COLON):
        return True
    if n_rows > 1 and all(first.istitle() and rest.islower() for first, rest in cells):
        return False
    # A prefix that comes twice, or that is Wikipedia's, is part of the labels.
    return len({label for label, _ in splits} - {"Category"}) == n_rows


def _list_entries(
    lines: Iterable[tuple[int, str]], label_end: re.Pattern[str], name: str, options: Options
) -> Iterator[Entry]:
    grid = _as_grid((number, _split_line(line, label_end)) for number, line in lines)
    rows = [cells for _, cells in grid if len(cells) > 1]
    if rows and all(":" in label and not _WORD_BREAK.search(words) for label, words in rows):
        options.warn(
            f"{name} is read with labels such as {rows[0][0]!r:.80}. If colons stand between "
            "the words too, put commas there, or pass delimiter=':'."
        )
    return _entries(_seed_rows(grid, options.separator, name, is_list=True), name)


def _split_line(line: str, label_end: re.Pattern[str]) -> list[str]:
    """Split at the last mark before the first word ends, since a label may hold one too."""
    masked = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), line)
    if comment := re.search(r"(?:^|\s)#++(?!\S)", masked):
        line, masked = line[: comment.start()], masked[: comment.start()]
    if not (first := label_end.search(masked)):
        return [line]
    comma = _WORD_BREAK.search(masked, first.end())
    end = min(comma.end() if comma else len(masked), _MAX_LABEL_LENGTH)
    later = label_end.finditer(masked, first.end(), end)
    *_, last = first, *(mark for mark in later if not _IN_WORD.match(masked, mark.start()))
    return [_unwrapped(line[: last.start()].strip(), '""'), line[last.end() :]]


# Tables


def _table_entries(grid: _Grid, name: str, options: Options) -> Iterator[Entry]:
    # A list that was pasted into a spreadsheet has each line in one cell.
    if all(len(filled(cells)) < 2 for _, cells in grid):
        lines = [(number, "".join(cells)) for number, cells in grid]
        if label_end := _label_end([line for _, line in lines], options.separator):
            return _list_entries(lines, label_end, name, options)
    rows = list(_seed_rows(grid, options.separator, name))
    columns = zip(*(words for *_, words in rows if any(words)), strict=False)
    for column in columns:
        if len(column) > 1 and all(map(looks_numeric, column)) and _find_header(grid) is None:
            options.warn(
                f"{name} has a column of numbers, such as {column[0]}, which are read as seed "
                "words. If they are weights, add a header such as 'label,word,weight'."
            )
            break
    return _entries(rows, name)


def _entries(rows: Iterable[_SeedRow], name: str) -> Iterator[Entry]:
    for number, label, cells in rows:
        yield f"{name}, row {number},", label, "\n".join(filter(None, cells))


def _score_sheet(head: list[Row]) -> tuple[bool, bool]:
    grid = _as_grid(head)
    has_columns = any(len(filled(cells)) > 1 for _, cells in grid)
    return _find_header(grid) is not None, has_columns


def _as_grid(rows: Iterable[Row]) -> _Grid:
    return [
        (number, [_unwrapped(as_string(cell).strip(), "''") for cell in cells])
        for number, cells in rows
    ]


def _seed_rows(
    grid: _Grid, separator: str | None, name: str, is_list: bool = False
) -> Iterator[_SeedRow]:
    """Tell the layout: under a header, a word and then its label, a label a column, or a row."""
    header = _find_header(grid, is_list)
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
    if grid and not is_list and _is_by_columns([cells for _, cells in grid], separator, name):
        columns = zip_longest(*(cells for _, cells in grid), fillvalue="")
        return ((grid[0][0], column[:1], column[1:]) for column in columns if any(column))
    return _by_rows(grid, [0], {0})


def _find_header(grid: _Grid, is_list: bool = False) -> int | None:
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
        if (labels and words) or (is_first and not is_list and (names_labels or names_words)):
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
    if not across or not down or (rows[0][0] and rows[0][0] in down):  # a label, again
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
    n_paths = sum(separator in cell for cell in filter(_may_be_label, cells)) if separator else 0
    return n_paths / max(len(cells), 1)


def _share_of_capitals(cells: Sequence[str]) -> float:
    return sum(cell[:1].isupper() for cell in filter(_may_be_label, cells)) / max(len(cells), 1)


def _may_be_label(cell: str) -> bool:
    """Seeds have slashes and capitals too, as in "TCP/IP, dns" or a URL."""
    return "://" not in cell and (cell.istitle() or not _WORD_BREAK.search(cell))
