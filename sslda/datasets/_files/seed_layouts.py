"""Find the categories and their words in a grid that someone typed."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from sslda.datasets._files.cells import name_key

#: The row's number, the cells of its label, and the cells of its words.
Seeds = tuple[int, Sequence[str], Sequence[str]]
Grid = list[tuple[int, list[str]]]

WORD_BREAK = re.compile("[,;|\n\uff0c\uff1b\u3001]")

_LABEL_NAME = re.compile(
    r"(?:sub)*(?:labels?|categor(?:y|ies|[ií]a)|[ck]at[eé]gorie|class|topics?|thema|theme|path"
    r"|类别|分类|标签|категория)(?:name|path)?\d*|(?:layer|level)\d+"
)
_WORD_NAME = re.compile(
    r"(?:(?:seed|key)?(?:words?|terms?|phrases?)|seeds?|(?:stich|schlüssel)?(?:wort|wörter)"
    r"|mots?(?:clés?)?|palabras?(?:clave)?|关键词|种子词|词|слов[оа])\d*"  # noqa: RUF001
)


def find_seed_header(grid: Grid) -> int | None:
    """Return the position of the row that names a column of labels or of words."""
    for position, (_, cells) in enumerate(grid[:30]):
        keys = [name_key(cell) for cell in cells if cell]
        labels = [key for key in keys if _LABEL_NAME.fullmatch(key)]
        words = [key for key in keys if _WORD_NAME.fullmatch(key)]
        is_first = all(_count(cells) < 2 for _, cells in grid[:position])
        # "word" may be a seed, and "Class" a category, so one name alone is too little.
        may_be_seeds = all(key in ("word", "seed", "term", "phrase") for key in words)
        names_labels = len(keys) > 1 and keys[0] in ("label", "labels", "category")
        names_words = words == keys[1:] and not may_be_seeds
        if (labels and words) or (is_first and (names_labels or names_words)):
            return position
    return None


def read_layout(grid: Grid, separator: str | None, name: str) -> Iterator[Seeds]:
    header = find_seed_header(grid)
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


def _share_of_paths(cells: Sequence[str], separator: str | None) -> float:
    return sum(separator in cell for cell in cells) / len(cells) if separator and cells else 0.0


def _share_of_capitals(cells: Sequence[str]) -> float:
    return sum(cell[:1].isupper() for cell in cells) / max(len(cells), 1)


def _has_words_first(grid: Grid, separator: str | None) -> bool:
    if len(grid) < 2 or any(len(cells) != 2 for _, cells in grid):
        return False
    left, right = zip(*(cells for _, cells in grid), strict=True)
    is_plain = not _share_of_paths(left, separator) and _share_of_capitals(left) < 0.5
    return is_plain and _share_of_paths(right, separator) > 0.5


def _count(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _by_rows(grid: Grid, layers: list[int], not_words: set[int]) -> Iterator[Seeds]:
    label = [""] * len(layers)
    for number, cells in grid:
        if any(cells):
            own = [cells[layer] if layer < len(cells) else "" for layer in layers]
            # In a list that is grouped by label, only the first row of each group names it.
            first = next((depth for depth, cell in enumerate(own) if cell), len(own))
            label = label[:first] + own[first:]
            yield number, label, [cell for c, cell in enumerate(cells) if c not in not_words]


def _trimmed(grid: Grid) -> Grid:
    """Drop blank rows, a title that one sets apart, and empty columns on the left."""
    counts = [_count(cells) for _, cells in grid]
    start = next((position for position, count in enumerate(counts) if count > 1), 0)
    start = max((position for position in range(start) if not counts[position]), default=0)
    grid = [(number, cells) for number, cells in grid[start:] if any(cells)]
    margin = min((next(c for c, cell in enumerate(row) if cell) for _, row in grid), default=0)
    return [(number, cells[margin:]) for number, cells in grid]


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
