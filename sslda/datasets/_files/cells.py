"""Read one cell as a string, a column's name or a label."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from sslda._labels import is_missing

SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#NV"}

_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,' \xa0\u202f]*+(?:[eE][-+]?\d++)?")


def as_string(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace")
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def is_blank(cell: Any) -> bool:
    return not cell or cell.isspace() if isinstance(cell, str) else is_missing(cell)


def looks_numeric(cell: Any) -> bool:
    if isinstance(cell, str):
        return len(cell) < 100 and bool(_NUMERIC.fullmatch(cell.strip()))
    return isinstance(cell, int | float)


def tidy(cell: Any) -> str:
    """Return the cell as it looks: with single plain spaces, and with accents composed."""
    visible = as_string(cell).replace("\ufeff", "").replace("\u200b", "")
    whole = visible.encode(errors="ignore").decode()  # JSON can hold half of a character
    return unicodedata.normalize("NFC", " ".join(whole.split()))


def name_key(name: Any) -> str:
    """Return what "File name", "file_name" and "FILENAME" have in common."""
    return re.sub(r"[ _-]", "", tidy(name[:200] if isinstance(name, str) else name).casefold())


def as_label(cells: Iterable[Any], separator: str | None, place: str) -> str:
    """Join one cell a layer, each of which may be a path itself."""
    names = []
    for cell in cells:
        if isinstance(cell, list | tuple | dict):
            if isinstance(cell, dict) or len(cell) > 1:
                raise ValueError(
                    f"{place} has the label {cell!r:.80}. Write one label a row, such as "
                    "'Games/Chess', or name another column with label=."
                )
            cell = cell[0] if cell else None
        names.append(tidy(cell))
    while names and not names[-1]:
        names.pop()
    if "" in names:
        raise ValueError(
            f"{place} has an empty layer above a filled one: {names!r:.200}. Fill in the parent, "
            "or check the order of the columns in label=."
        )
    if separator is None:
        return "/".join(names)
    levels = (level.strip() for name in names for level in name.split(separator))
    return separator.join(filter(None, levels))
