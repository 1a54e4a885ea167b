"""QualityIndexes: its input, its metadata, and the extended indexes."""

import io
import math
import pickle
import re
import sys

import numpy as np
import pandas as pd
import pytest
from samples import ROOT
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from sslda import QUALITY_DIMENSIONS, QualityIndexes
from sslda.quality import _indexes

PAPER = [
    *["age_days", "length", "sections", "subsections", "pictures_and_tables", "citations"],
    *["redirects", "in_degree", "out_degree", "watchers", "languages", "edits_per_day"],
    *["authors", "recent_edits", "recent_authors"],
]
STRUCTURAL = ["length", "sections", "subsections", "pictures_and_tables", "citations", "out_degree"]
OWLS = "Owls hunt [[mouse|mice]].<ref>Lee</ref>"
CHINESE = "'''猫头鹰'''是一种[[鸟类]]。<ref>李</ref>它们在夜间捕食老鼠。\n== 参考文献 ==\n* 书"


def one(content=OWLS, now=None, **metadata):
    table = pd.DataFrame({"content": [content], **{k: [v] for k, v in metadata.items()}})
    return QualityIndexes(now=now).transform(table).iloc[0]


def test_the_columns_and_their_dimensions():
    plain, extended = (QualityIndexes(flag).fit_transform([OWLS]) for flag in (False, True))
    assert plain.columns.tolist() == ["text", *PAPER]
    assert plain.dropna(axis=1).columns.tolist() == ["text", *STRUCTURAL]
    assert extended.columns.tolist() == QualityIndexes().get_feature_names_out().tolist()
    pd.testing.assert_frame_equal(extended[plain.columns], plain)
    assert set(extended.dtypes[1:]) == {np.dtype(float)}
    assert set(extended.columns[1:]) | {"topic_coverage"} == set(QUALITY_DIMENSIONS)


def test_the_manual_defines_every_index_under_its_dimension():
    page = (ROOT / "docs" / "indexes.md").read_text("utf-8")
    defined = {
        name: dimension
        for names, dimension in re.findall(r"^\|[^`\n]*(`[^|]*)\| ([a-z]+) \|", page, re.MULTILINE)
        for name in re.findall(r"`(\w+)`", names)
    }
    assert defined == dict(QUALITY_DIMENSIONS)


@pytest.mark.parametrize(
    "wrap",
    [
        *[tuple, iter, np.array, pd.Series, lambda rows: np.array(rows)[:, np.newaxis]],
        lambda rows: pd.Series(rows, dtype="string"),
        lambda rows: pd.DataFrame({"wikitext": rows}),
        lambda rows: pd.DataFrame({" Content": rows, "grade": "FA", "length": 1, "text": "x"}),
        lambda rows: [{"content": row, "id": 1} for row in rows],
        lambda rows: [row.encode() for row in rows],
        lambda rows: [row.encode("utf-16") for row in rows],
    ],
)
def test_every_container_gives_one_result(wrap):
    rows = [OWLS, "Café au lait."]
    expected = QualityIndexes().transform(rows)
    pd.testing.assert_frame_equal(QualityIndexes().fit_transform(wrap(rows)), expected)


def test_a_record_may_hold_half_of_a_character():
    found = QualityIndexes().fit_transform([{"title": "\ud83d", "content": "Owls \ud83d hunt."}])
    assert found["text"].tolist() == ["Owls ? hunt."]


def test_rows_keep_their_index_and_a_missing_article_is_unknown():
    table = QualityIndexes().transform(pd.Series([OWLS, None, ""], index=["b", "a", "a"]))
    assert table.index.tolist() == ["b", "a", "a"]
    assert table["text"].tolist() == ["Owls hunt mice.", "", ""]
    assert table.iloc[1, 1:].isna().all()
    assert table.iloc[2][STRUCTURAL].eq(0).all()


@pytest.mark.slow
def test_processes_change_nothing(monkeypatch, capsys):
    monkeypatch.setattr(_indexes, "_MIN_PARALLEL_CHARACTERS", 0)
    rows = [OWLS * number for number in range(8)]
    table = QualityIndexes(n_jobs=2, verbose=1).transform(rows)
    pd.testing.assert_frame_equal(table, QualityIndexes().transform(rows))
    assert "8/8" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        (OWLS, {}, "single string"),
        ([], {}, "0 samples"),
        ({"content": [OWLS]}, {}, "X is a dict"),
        ([OWLS, 5], {}, "Row 1 of X is a int"),
        (pd.DataFrame({"body": [OWLS], "id": 1}), {}, "no column named 'content'"),
        (pd.DataFrame({"content": [OWLS], "Content": OWLS}), {}, "2 columns named 'content'"),
        ([{"content": OWLS, "watchers": "1,200"}], {}, "Row 0 of X: watchers is '1,200'"),
        ([{"content": OWLS, "authors": -1}], {}, "authors is -1"),
        ([{"content": OWLS, "revisions": 7}], {}, "column named edits"),
        ([{"content": OWLS, "namespaces": "Shelf"}], {}, "drop the column"),
        ([{"content": OWLS, "created": "2020-01-01"}], {}, "Pass now="),
        ([{"content": OWLS, "created": "01/02/2020"}], {"now": "2021-01-01"}, "year first"),
        ([{"content": OWLS, "created": "2022-01-01"}], {"now": "2021-01-01"}, "later than now"),
        ([OWLS], {"now": "today"}, "now must be a date"),
        ([OWLS], {"markup": "md"}, "markup must be"),
    ],
)
def test_bad_input(X, params, message):
    with pytest.raises(ValueError, match=message):
        QualityIndexes(**params).transform(X)


def test_an_article_past_the_limit_is_named():
    table = pd.DataFrame({"content": [OWLS, "a" * 10_000_001], "title": ["Owl", "Huge"]})
    with pytest.raises(ValueError, match=r"Row 1 of X \('Huge'\) has 10,000,001 .* 10,000,000"):
        QualityIndexes().transform(table)


def test_given_indexes_win_and_blanks_fall_back():
    row = one(watchers="40", in_degree=3, out_degree=9, redirects=" ", Languages=np.nan)
    assert row[["watchers", "in_degree", "out_degree"]].tolist() == [40, 3, 9]
    assert row[["redirects", "languages"]].isna().all()
    assert one(out_degree=None)["out_degree"] == 1


def test_age_counts_up_to_now_or_else_to_the_rows_own_date():
    known = {"created": pd.Timestamp("2020-01-01"), "edits": 50, "as_of": "2020-01-11"}
    assert one(**known)[["age_days", "edits_per_day"]].tolist() == [10, 5]
    assert one(now="2020-01-26", **known)[["age_days", "edits_per_day"]].tolist() == [25, 2]
    assert one(age_days=100, edits=50)["edits_per_day"] == 0.5
    assert math.isnan(one(edits=50)["edits_per_day"])


def test_now_cannot_move_an_age_that_is_given():
    with pytest.warns(UserWarning, match="now is ignored"):
        assert one(now="2030-01-01", created="2020-01-01", age_days=3)["age_days"] == 3


def test_a_table_survives_a_csv_file():
    known = {"namespaces": {"Shelf": 14}, "as_of": pd.Timestamp("2021-01-01", tz="UTC")}
    table = pd.DataFrame([{"content": OWLS + "[[Shelf:A]]", "created": "2020-01-01", **known}])
    saved = pd.read_csv(io.StringIO(table.to_csv()))
    assert QualityIndexes().transform(saved)[["categories", "age_days"]].iloc[0].tolist() == [
        1,
        366,
    ]


def test_a_list_of_revisions_gives_all_five_history_indexes():
    revisions = [("2020-04-05", "B"), {"timestamp": "2020-01-01", "user": "A"}, ("2020-04-01", "B")]
    row = one(now="2020-04-10", revisions=[*revisions, ("2020-02-01", np.nan)])
    history = ["age_days", "edits_per_day", "authors", "recent_edits", "recent_authors"]
    assert row[history].tolist() == [100, 0.04, 2, 2, 1]


def test_extended_indexes_worked_out_by_hand():
    claim = "The barn owl hunts voles over the rough grass " * 3 + "at night."  # 147 characters
    row = one(
        "{{Refimprove}}\nThe owl is a bird. It hunts voles.\n"
        f"== Diet ==\n{claim}<ref>Lee, p. 4. Retrieved 3 May 2012.</ref>\n\n{claim}{{{{who}}}}\n"
        f"== Range ==\n{claim}\n== Further reading ==\n* A book\nAnother book"
    )
    expected = {
        **{"words": 8 + 3 * 29, "paragraphs": 4, "lead_length": 34, "lead_paragraphs": 1},
        **{"cited_length": 148, "uncited_length": 294, "uncited_paragraphs": 2},
        **{"uncited_paragraph_share": 2 / 3, "cited_ending_share": 1 / 3, "lead_citations": 0},
        **{"uncited_section_share": 1 / 2, "cited_sentence_share": 1 / 5, "appendix_entries": 2},
        **{"citation_rate": 1000 / 95, "inline_cleanup_rate": 1000 / 95, "cleanup_banners": 1},
        **{"footnote_page_share": 1, "median_source_year": 2012, "sentence_words": 19},
        **{"lead_words_in_body": 2 / 3, "body_keywords_in_lead": 2 / 7, "longest_section": 295},
        **{"pronoun_opening_share": 1 / 5, "one_sentence_paragraph_share": 3 / 4},
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    flesch = 206.835 - 1.015 * 5 - 84.6 * 1
    assert one("The owl is a bird.")["reading_ease"] == pytest.approx(flesch)


def test_chinese_is_segmented_and_has_no_english_indexes():
    row = one(CHINESE)
    assert row["text"] == "猫头鹰是一种鸟类。它们在夜间捕食老鼠。\n参考文献\n书"
    assert row[["words", "sentence_words", "appendix_entries"]].tolist() == [9, 4.5, 1]
    assert row[["reading_ease", "weasel_word_rate"]].isna().all()


def test_only_chinese_words_need_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(ImportError, match='extra "zh"'):
        one(CHINESE)
    assert QualityIndexes(False).transform([CHINESE])["citations"][0] == 1
    assert one("The owl is called 猫头鹰 in Beijing.")["words"] == 7


@pytest.mark.filterwarnings("ignore:Can't test estimator")
def test_scikit_learns_conventions():
    check_estimator(QualityIndexes())  # it skips most checks for text, so the rest are here
    model = QualityIndexes(False, markup="html", now="2020-01-01")
    before = dict(vars(model))
    table = model.fit_transform(["<p>Owls</p>"])
    assert vars(model) == before == clone(model).get_params()
    for twin in pickle.loads(pickle.dumps(model)), clone(model).set_output(transform="pandas"):
        pd.testing.assert_frame_equal(twin.transform(["<p>Owls</p>"]), table)
