"""A table of any format, and how to find the header among the first rows of a grid."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from sslda.datasets._files.cells import is_blank, looks_numeric, name_key, tidy

#: The number that the user sees, and the cells.
Row = tuple[int, Sequence[Any]]
_Item = TypeVar("_Item")

_HEAD_CHARACTERS = 2**22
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


class Header(NamedTuple):
    position: int
    n_known: int
    n_filled: int


def size_of(value: Any) -> int:
    """Return about how many characters a cell or a row holds."""
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, dict):
        return sum(map(size_of, value.values()))
    return sum(map(size_of, value)) if isinstance(value, list | tuple) else 8


def peek(items: Iterable[_Item], count: int) -> tuple[list[_Item], Iterator[_Item]]:
    """Return the first items, fewer if they are long, and an iterator over all."""
    rest, head, size = iter(items), [], 0
    for item in rest:
        head.append(item)
        size += size_of(item)
        if len(head) == count or size > _HEAD_CHARACTERS:
            break
    return head, chain(head, rest)


def filled(cells: Sequence[Any]) -> list[Any]:
    return [cell for cell in cells if not is_blank(cell)]


def extent(cells: Sequence[Any]) -> int:
    """Return the number of cells up to the last filled one."""
    return next((n for n in range(len(cells), 0, -1) if not is_blank(cells[n - 1])), 0)


def find_header(head: Sequence[Sequence[Any]], known: Collection[str]) -> Header | None:
    """Pass over titles and notes, to the row that has the known names or is as wide as the data."""
    extents = sorted(filter(None, map(extent, head)))
    if not extents:
        return None
    width = extents[len(extents) // 2]
    best, is_best_wide, follows_gap = None, False, False
    for position, row in enumerate(head[:_MAX_ROWS_ABOVE]):
        cells = filled(row)
        if not cells:
            follows_gap = True
            continue
        header = Header(position, len({name_key(c) for c in cells}.intersection(known)), len(cells))
        is_wide = extent(row) >= width and len(cells) > width / 2
        if best is None:
            is_better = True
        elif header.n_known > best.n_known:
            # Under a fair header, one known word such as "text" is more likely a row's label.
            is_fair = is_best_wide and best.n_filled >= header.n_filled and not follows_gap
            is_better = header.n_known > 1 or not (is_fair or any(map(looks_numeric, cells)))
        else:
            is_better = is_wide and not is_best_wide and header.n_known == best.n_known
            is_better &= not best.n_known or len(cells) > best.n_filled
        if is_better:
            best, is_best_wide = header, is_wide
        follows_gap = False
    return best


def table_from_grid(name: str, grid: Iterable[Row], known: Collection[str]) -> Table:
    head, rows = peek(grid, 100)
    header = find_header([cells for _, cells in head], known)
    if header is None:
        raise ValueError(f"{name} is empty. It needs a row of column names, and rows below it.")
    header_number, names = head[header.position]
    columns = [tidy(cell) for cell in names[: extent(names)]]
    below = (
        (number, [*cells, *[None] * (len(columns) - len(cells))][: len(columns)])
        for number, cells in rows
        if number > header_number and extent(cells)
    )
    return Table(name, columns, below, header_number=header_number)
