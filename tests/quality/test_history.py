"""The history indexes, and the reading of dates."""

from datetime import UTC, date, datetime, timedelta, timezone
from math import isnan, nan

import numpy as np
import pandas as pd
import pytest

from sslda.quality._metadata import History, as_utc, edits_per_day

NOW = datetime(2024, 1, 31, tzinfo=UTC)


def indexes_of(*revisions):
    return History(NOW, [(NOW - timedelta(days=ago), who) for ago, who in revisions]).indexes()


def test_a_history_worked_out_on_paper():
    revisions = [(30, "B"), (0, "A"), (100, "A"), (-1, "Later"), (29, "C"), (2, None)]
    assert indexes_of(*revisions) == {
        "age_days": 100,
        "edits_per_day": 0.05,
        "authors": 3,
        "recent_edits": 3,
        "recent_authors": 2,
    }


@pytest.mark.parametrize("revisions", [[], [(-1, "Later")]])
def test_nothing_is_known_without_a_revision(revisions):
    assert list(map(isnan, indexes_of(*revisions).values())) == [True] * 5


def test_hidden_authors_are_unknown_but_absent_ones_are_zero():
    indexes = indexes_of((40, None))
    assert isnan(indexes["authors"])
    assert indexes["recent_authors"] == indexes["recent_edits"] == 0


def test_edits_per_day():
    assert edits_per_day(6, 4) == 1.5
    assert edits_per_day(6, 0) == edits_per_day(6, 0.5) == 6
    assert isnan(edits_per_day(6, nan))
    assert isnan(edits_per_day(nan, 4))


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31",
        " 2024-01-31T00:00:00Z ",
        "2024-01-31 08:00+08:00",
        "20240131000000",
        date(2024, 1, 31),
        datetime(2024, 1, 31),
        datetime(2024, 1, 30, 19, tzinfo=timezone(timedelta(hours=-5))),
        pd.Timestamp("2024-01-31"),
        pd.Timestamp("2024-01-31 01:00:00.000000001+01:00"),
        np.datetime64("2024-01-31"),
        np.datetime64("2024-01-31", "ns"),
    ],
    ids=repr,
)
def test_as_utc(value):
    moment = as_utc(value, "now")
    assert (type(moment), moment, moment.tzinfo) == (datetime, NOW, UTC)


@pytest.mark.parametrize(
    "value",
    [
        *["01/02/2024", "today", "", "2024-02-30", "0001-01-01T00:00+01:00"],
        *[20240131, nan, None, pd.NaT, pd.NA, np.datetime64("NaT", "s")],
    ],
    ids=repr,
)
def test_as_utc_refuses(value):
    with pytest.raises(ValueError, match=r"^created must be a date.*year first"):
        as_utc(value, "created")
