"""The indexes that come from an article's history, and the dates that they are counted from."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from math import isnan, nan
from typing import Any

import numpy as np

HISTORY_INDEXES = ("age_days", "edits_per_day", "authors", "recent_edits", "recent_authors")
RECENT = timedelta(days=30)

_DAY = timedelta(days=1)
# MediaWiki's own 20240131120000, in which fromisoformat would take the ninth digit for the "T".
_COMPACT_TIME = re.compile(r"^([0-9]{8})([0-9]{6})$")


def as_utc(value: Any, name: str) -> datetime:
    """Read a date or a time, which is in UTC unless it says otherwise."""
    moment = value
    with suppress(ValueError, OverflowError):
        if isinstance(moment, np.datetime64):
            moment = moment.astype("datetime64[us]").item()
        elif isinstance(moment, str):
            moment = datetime.fromisoformat(_COMPACT_TIME.sub(r"\1T\2", moment.strip()))
        if isinstance(moment, date) and moment == moment:  # pandas' NaT is a date too
            if not isinstance(moment, datetime):
                return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
            plain = datetime.combine(moment.date(), moment.time(), UTC)
            return plain - (moment.utcoffset() or timedelta())
    raise ValueError(
        f"{name} must be a date or a time, not {value!r:.80}. "
        'Write it year first, as in "2024-01-31" or "2024-01-31T12:00:00Z".'
    )


def edits_per_day(edits: float, age_days: float) -> float:
    """Return the rate of edits. An age under a day counts as one day."""
    return nan if isnan(age_days) else edits / max(age_days, 1.0)


class History:
    """A tally of revisions up to `now`, added in any order. It keeps only the authors' names."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.created: datetime | None = None
        self.edits = 0
        self._recent_edits = 0
        self._authors: set[str | None] = set()
        self._recent_authors: set[str | None] = set()

    def add(self, time: datetime, author: str | None) -> None:
        if time > self.now:
            return
        self.created = min(time, self.created or time)
        self.edits += 1
        self._authors.add(author)
        if self.now - time < RECENT:
            self._recent_edits += 1
            self._recent_authors.add(author)

    def indexes(self) -> dict[str, float]:
        if self.created is None:
            return dict.fromkeys(HISTORY_INDEXES, nan)
        age_days = (self.now - self.created) / _DAY
        return {
            "age_days": age_days,
            "edits_per_day": edits_per_day(self.edits, age_days),
            "authors": _count_named(self._authors),
            "recent_edits": float(self._recent_edits),
            "recent_authors": _count_named(self._recent_authors),
        }


def _count_named(authors: set[str | None]) -> float:
    return nan if authors == {None} else float(len(authors - {None}))


def history_indexes(
    revisions: Iterable[tuple[datetime, str | None]], now: datetime
) -> dict[str, float]:
    """Return the history indexes at `now`, from each revision's time and author.

    Later revisions are ignored, and with none left every index is NaN. A hidden author (None)
    makes an edit but is not counted as an author; where all are hidden, their number is NaN.
    """
    history = History(now)
    for time, author in revisions:
        history.add(time, author)
    return history.indexes()
