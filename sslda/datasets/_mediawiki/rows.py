"""What both readers of MediaWiki share: the table that they return, and what a redirect is."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import regex

from sslda.quality import History, normalize_title

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
_Item = TypeVar("_Item")

_TIME = "datetime64[us, UTC]"
_COLUMNS: dict[str, Any] = {
    "title": object,  # as it was asked for: pyarrow's strings hold no lone surrogate
    "content": object,
    "namespaces": object,
    "as_of": _TIME,
    "created": _TIME,
    "edits": float,
    "age_days": float,
    "redirects": float,
    "in_degree": float,
    "watchers": float,
    "languages": float,
    "edits_per_day": float,
    "authors": float,
    "recent_edits": float,
    "recent_authors": float,
}

# Each language has its own word for REDIRECT, and an export does not list them.
_REDIRECT = regex.compile(
    r"\s*+[#\uff03]\p{L}[\p{L}\p{M}_\u200c\u200d-]*+\s*+:?\s*+\[\[:?([^\[\]|#\n]++)[^\]\n]*+\]\]"
)


def redirect_target(text: str | None) -> str | None:
    """Return where an old revision redirected to, as written. Wikis record only the newest."""
    match = _REDIRECT.match(text or "")
    return normalize_title(match[1], capitalize=False) if match else None


def batched(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Stand in for `itertools.batched`, which needs Python 3.12."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def history_cells(history: History) -> Row:
    return {"created": history.created, "edits": history.edits or None, **history.indexes()}


def as_table(
    rows: Sequence[Row], namespaces: dict[str, int], first_row: int = 0, **more_columns: type
) -> "pd.DataFrame":
    """Return the rows with the same columns and types, whichever cells they lack."""
    import pandas as pd

    columns = _COLUMNS | more_columns
    index = pd.RangeIndex(first_row, first_row + len(rows))
    cells = {name: [row.get(name) for row in rows] for name in columns}
    cells["namespaces"] = [namespaces] * len(rows)
    return pd.DataFrame(
        {name: pd.Series(cells[name], index, dtype) for name, dtype in columns.items()}
    )
