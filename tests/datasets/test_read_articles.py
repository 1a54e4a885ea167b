"""Articles, their numbers and their dates."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from sslda import QualityForestClassifier, QualityIndexes
from sslda.datasets import iter_articles, read_articles, read_mediawiki_export

EXPORT = b"""<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">
<page><title>1984</title><ns>0</ns><revision><id>1</id><timestamp>2020-01-31T00:00:00Z</timestamp>
<contributor><username>Ann</username></contributor><text>A [[year]].</text></revision></page>
</mediawiki>"""


def read(data, **options):
    """Read a table whole, and check that its batches of one row are the same."""
    data = data.encode() if isinstance(data, str) else data
    articles = read_articles(io.BytesIO(data), **options)
    for row, batch in enumerate(iter_articles(io.BytesIO(data), batch_size=1, **options)):
        pd.testing.assert_frame_equal(batch, articles.iloc[row : row + 1])
    return articles


def column(name, cells, delimiter=","):
    return f"text{delimiter}{name}\n" + "".join(f'a{delimiter}"{cell}"\n' for cell in cells)


@pytest.mark.slow
def test_the_frame_feeds_the_graders_as_it_is():
    rows = [
        f"{n};Owls {'[[hunt]] ' * n};{'AB'[n % 2]};1.2{n}0;31.01.2020;2020-02-10" for n in range(8)
    ]
    articles = read("\n".join(["Title;Wikitext;Grade;Edits;Created;As of", *rows]))
    assert list(articles) == ["id", "content", "label", "title", "edits", "created", "as_of"]
    indexes = QualityIndexes().transform(articles)
    assert indexes.loc[1, ["age_days", "edits_per_day"]].tolist() == [10, 121]
    model = make_pipeline(
        QualityIndexes(), QualityForestClassifier(50, coverage=None, random_state=0)
    )
    assert set(model.fit(articles, articles["label"]).predict(articles)) == {"A", "B"}


def test_a_table_of_numbers_may_call_one_of_them_content():
    articles = read("content,views,note,label\n120,,,good\n7,,,\n9,3,new,bad\n")
    assert list(articles) == ["id", "label", "source_content", "views", "note"]
    assert articles.dtypes.tolist() == [object, object, float, float, object]


def test_saved_indexes_keep_their_text_for_the_forest():
    indexes = QualityIndexes().transform(["Owls [[hunt]].", "Wrens sing."])
    articles = read(indexes.to_csv()).drop(columns=["id", "label"])
    pd.testing.assert_frame_equal(articles, indexes, check_dtype=False)


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["1.234", "2"], ",", [1.234, 2]),
        (["1,234", "1,234,567.5"], ",", [1234, 1234567.5]),
        (["1,234", "0,5"], ",", [1.234, 0.5]),
        (["1,234", "2"], ";", [1.234, 2]),
        (["1.234", "1.234,5"], ";", [1234, 1234.5]),
        (["1\xa0234,5", "1'000"], ";", [1234.5, 1000]),
        (["1E-2", "50%", "\u22123", "TRUE"], "\t", [0.01, 0.5, -3, 1]),
        (["", "n/a", "#DIV/0!", "1"], ",", [np.nan, np.nan, np.nan, 1]),
    ],
)
def test_numbers_as_spreadsheets_write_them(cells, delimiter, expected):
    np.testing.assert_array_equal(read(column("n", cells, delimiter))["n"], expected)


def test_one_column_tells_the_decimal_mark_of_another():
    assert read("text\tviews\trate\na\t1.234\t0,5\n")["views"][0] == 1234


@pytest.mark.parametrize(
    "cells",
    [
        ["2020-02-01", "20200131000000"],
        ["01/02/2020", "31/01/2020 00:00"],
        ["2/1/20", "1/31/20 12:00 AM"],
        ["2020/02/01", "31 Jan 2020"],
    ],
)
def test_dates_as_spreadsheets_write_them(cells):
    expected = pd.to_datetime(["2020-02-01", "2020-01-31"], utc=True).tolist()
    assert read(column("created", cells))["created"].tolist() == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (column("n", ["2", "1,234"]), "row 3, has '1,234' .* decimals or thousands"),
        (column("n", ["1.234"], ";"), "row 2, has '1.234' .* decimals or thousands"),
        (column("n", ["1.5", "1,5"]), "row 3, .* another decimal mark"),
        (column("watchers", ["many"]), "row 2, has 'many' .* no number"),
        (column("created", ["01/02/2020"]), "row 2, .* the day or the month"),
        (column("created", ["43861"]), "row 2, .* year first"),
        ("id,article,label\n1,Owls hunt.,B\n", "no column named 'text'"),
    ],
)
def test_cells_that_cannot_be_read_are_named(data, message):
    with pytest.raises(ValueError, match=message):
        read(data)


def test_columns_that_may_be_meant_otherwise_are_reported():
    with pytest.warns(UserWarning, match="row 4, has 'about 3' .* read as text"):
        assert read(column("n", [1, 2, "about 3"]))["n"].tolist() == ["1", "2", "about 3"]
    with pytest.warns(UserWarning, match="If 'article' holds the articles"):
        assert "content" not in read(f"article,views\n{'owl ' * 100},3\n")


def test_revisions_stay_usable():
    row = {"text": "Owls", "revisions": [["2020-01-01", "Ann"]], "as_of": "2020-01-11"}
    table = pd.DataFrame([row | {"revisions": json.dumps(row["revisions"])}]).to_csv(index=False)
    for data in (json.dumps(row), table):
        assert QualityIndexes().transform(read(data))["age_days"].tolist() == [10]


def test_a_mediawiki_export_with_grades_by_title(tmp_path):
    (tmp_path / "wiki").write_bytes(gzip.compress(EXPORT))
    expected = read_mediawiki_export(tmp_path / "wiki")
    grades = pd.DataFrame({"Title": [1984], "Grade": ["Stub"]})
    for articles in (read(EXPORT, labels=grades), read_articles(tmp_path / "wiki", labels=grades)):
        assert articles[["id", "label"]].to_numpy().tolist() == [["1984", "Stub"]]
        pd.testing.assert_frame_equal(articles[list(expected)], expected, check_dtype=False)
    assert read(EXPORT)["edits"].tolist() == [1]
