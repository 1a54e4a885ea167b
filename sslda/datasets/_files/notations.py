"""The ways in which spreadsheets write numbers and dates. Each gives None for other cells."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from sslda.datasets._files.cells import SPREADSHEET_ERRORS, as_string, is_blank
from sslda.quality import as_utc

Notation = Callable[[Any], Any]

_UNKNOWN = {"na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "-", "\u2013", "\u2014", "?"}
_UNKNOWN |= {error.lower() for error in SPREADSHEET_ERRORS}
_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + word) for sign in ("", "-", "+") for word in ("inf", "infinity")
}
_DATE = re.compile(r"(\d{1,4})([./-])(\d\d?)\2(\d{1,4})(?:,? (\d.*))?")


def is_unknown(cell: Any) -> bool:
    if isinstance(cell, str):
        return is_blank(cell) or (len(cell) < 20 and cell.strip().lower() in _UNKNOWN)
    return is_blank(cell) or (isinstance(cell, datetime) and cell != cell)


def _number_notation(decimal: str, thousands: str) -> Notation:
    marks = f"[{thousands} '\u2019]"
    groups = rf"[1-9]\d{{0,2}}(?:{marks}\d{{2,3}})*{marks}\d{{3}}"  # of two digits in India
    pattern = re.compile(
        rf"([-+]?(?:(?:{groups}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?) ?(%?)"
    )
    plain = str.maketrans(decimal, ".", f"{thousands} '\u2019")

    def read(cell: Any) -> float | None:
        if isinstance(cell, float | Decimal):
            return float(cell)
        if not isinstance(cell, int | str) or len(text := str(cell)) > 100:
            return None
        text = unicodedata.normalize("NFKC", text).strip().lower().replace("\u2212", "-")
        if found := pattern.fullmatch(text):
            return float(found[1].translate(plain)) / (100 if found[2] else 1)
        return _WORDS.get(text)

    return read


def _read_date(cell: Any, is_day_first: bool) -> datetime | None:
    text = cell if isinstance(cell, datetime) else as_string(cell).strip()
    with suppress(ValueError):
        return as_utc(text, "")
    if not isinstance(text, str):
        return None
    with suppress(ValueError):
        if found := _DATE.fullmatch(text):
            first, mark, second, third, time = found.groups("0:00")
            if len(first) == 4:
                day = datetime(int(first), int(second), int(third))
            else:
                pair = (second, first) if is_day_first or mark == "." else (first, second)
                year = "%Y" if len(third) == 4 else "%y"
                day = datetime.strptime(" ".join([third, *pair]), f"{year} %m %d")
            clock = "%I:%M" if time[-1] in "Mm" else "%H:%M"
            clock += ":%S" * (time.count(":") - 1) + " %p" * (time[-1] in "Mm")
            return as_utc(datetime.combine(day, datetime.strptime(time, clock).time()), "")
    for form in ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"):
        with suppress(ValueError):
            return as_utc(datetime.strptime(text, form), "")
    return None


DECIMAL_POINT, DECIMAL_COMMA = _number_notation(".", ","), _number_notation(",", ".")
NUMBERS = (DECIMAL_POINT, DECIMAL_COMMA)
DATES = (partial(_read_date, is_day_first=True), partial(_read_date, is_day_first=False))
