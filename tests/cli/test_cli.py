"""The commands do what the library does, on files."""

import csv
import html
import io
import json
import re
import shutil
import sys
from pathlib import Path

import commands
import numpy as np
import pandas as pd
import pytest
from samples import LEAVES, generated_pages, seeds_of
from sklearn.pipeline import make_pipeline

import sslda
from sslda.cli import main
from sslda.datasets import load_api_docs, make_articles, read_pages

run, table = commands.run, commands.table

PAGES, PATHS = generated_pages(12)
NEW_PAGES, NEW_PATHS = generated_pages(10, signal=0.12, seed=1)
ARTICLES, GRADES = make_articles(60, random_state=0, return_X_y=True)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for number, (page, path) in enumerate(zip(PAGES, PATHS, strict=True)):
        (folder / "pages" / path).mkdir(parents=True, exist_ok=True)
        (folder / "pages" / path / f"{number}.html").write_text(f"<p>{page}")
    pd.DataFrame({"Text": NEW_PAGES, "Label": NEW_PATHS}).to_csv(folder / "new.csv", index=False)
    pd.DataFrame({"text": PAGES}).to_csv(folder / "bare.csv", index=False)
    pd.DataFrame({"wikitext": ARTICLES, "grade": GRADES}).to_csv(folder / "wiki.csv", index=False)
    (folder / "seeds.json").write_text(json.dumps(seeds_of(LEAVES)))
    for command, data, model in ("train", "pages", "pages"), ("quality train", "wiki.csv", "wiki"):
        paths = [str(folder / data), "-o", str(folder / f"{model}.sslda")]
        assert main([*command.split(), *paths, "--n-estimators", "10", "-q"]) == 0
    return folder


def test_train_fits_the_librarys_model_with_random_state_0(run, tmp_path):
    rows = read_pages("pages")
    model = sslda.PageClassifier(random_state=0).set_params(forest__n_estimators=10)
    expected = model.fit(rows["text"], rows["label"]).predict_proba(NEW_PAGES)
    np.testing.assert_allclose(sslda.load("pages.sslda").predict_proba(NEW_PAGES), expected)
    assert run("train pages -o TMP/other.sslda --random-state 7 --n-components 6") == ""
    assert "Read 48 pages" in run.errors
    other = sslda.load(tmp_path / "other.sslda")
    assert (other.random_state, other.lda_.n_components_, other.n_jobs) == (7, 6, None)


def test_seeds_alone_are_enough(run):
    run("train bare.csv --seeds seeds.json -o TMP/m")
    assert table(run("evaluate TMP/m pages"))["accuracy"].min() > 0.9


def test_labels_come_from_a_second_table(run, tmp_path):
    names = [f"{number}.html;{path.split('/')[0]}" for number, path in enumerate(PATHS)]
    (tmp_path / "labels.csv").write_text("\n".join(["File;Category", *names]))
    run("train pages --labels TMP/labels.csv -o TMP/m")
    assert sslda.load(tmp_path / "m").classes_.tolist() == ["Computers", "Games"]


def test_holdout_reports_on_unseen_rows_and_then_trains_on_all(run, tmp_path):
    report = table(run("train pages -o TMP/m --n-estimators 10 --holdout 0.25"))
    assert report["support"].tolist() == [12, 12]
    assert (tmp_path / "m").read_bytes() == Path("pages.sslda").read_bytes()


@pytest.mark.parametrize("least", [0.0, 0.95])
def test_predict_writes_a_row_for_each_page(run, least):
    found = table(run(f"predict pages.sslda new.csv --min-confidence {least} --explain"))
    model = sslda.load("pages.sslda").set_params(min_confidence=least)
    assert found.columns.tolist() == ["id", "label", "probability", "words"]
    assert found["label"].tolist() == model.predict(NEW_PAGES).tolist()
    assert found["label"].isin(["Computers", "Games"]).any() == bool(least)
    nodes = model.predict_node_proba(NEW_PAGES)
    expected = [nodes.iloc[row][label] for row, label in enumerate(found["label"])]
    np.testing.assert_allclose(found["probability"], expected, atol=1e-4)


def test_json_lines_hold_the_same_and_a_file_takes_its_format_from_its_name(run, tmp_path):
    lines = run("predict pages.sslda pages --format jsonl")
    records = [json.loads(line) for line in lines.splitlines()]
    assert records == table(run("predict pages.sslda pages")).to_dict("records")
    assert run("predict pages.sslda pages -q -o TMP/out.jsonl") == run.errors == ""
    assert (tmp_path / "out.jsonl").read_text() == lines


def test_evaluate_scores_as_the_model_does(run):
    accuracy = sslda.load("pages.sslda").score(NEW_PAGES, NEW_PATHS)
    assert table(run("evaluate pages.sslda new.csv"))["accuracy"][1] == round(accuracy, 4) < 1
    per_label = table(run("evaluate pages.sslda new.csv --per-label --where label=games/chess"))
    assert per_label.set_index("label")["support"]["Games/Chess"] == 10


def test_topics_gain_their_coherence_from_data(run):
    assert table(run("topics pages.sslda"))["topic"].tolist() == LEAVES
    found = table(run("topics pages.sslda pages --n-words 3"))
    assert np.isfinite(found["npmi"]).all()
    assert (found["words"].str.count(",") == 2).all()


def test_a_pipeline_from_python_works_too(run, tmp_path):
    lda = sslda.SemiSupervisedLDA(random_state=0)
    pipe = make_pipeline(lda, sslda.HierarchicalForestClassifier(5)).fit(PAGES, PATHS)
    sslda.save(pipe, tmp_path / "m")
    assert table(run("predict TMP/m new.csv"))["label"].tolist() == list(pipe.predict(NEW_PAGES))


def test_the_quality_commands(run):
    indexes, grader = model = sslda.load("wiki.sslda")
    found = table(run("quality predict wiki.sslda wiki.csv"))
    assert found["label"].tolist() == model.predict(ARTICLES).tolist()
    scores = grader.predict_score(indexes.transform(ARTICLES))
    np.testing.assert_allclose(found["score"], scores, atol=1e-4)
    report = table(run("quality evaluate wiki.sslda wiki.csv")).iloc[0]
    assert report["within_one"] >= report["accuracy"] == round(model.score(ARTICLES, GRADES), 4)
    assert len(table(run("quality topics wiki.sslda"))) == 3
    by_dimension = table(run("quality importances wiki.sslda --by dimension"))
    assert by_dimension["dimension"].tolist() == grader.dimension_importances_.index.tolist()


def test_folders_of_ordinary_pages_are_graded_and_explained(run, tmp_path):
    texts = [text[:1500] for text in load_api_docs().data if len(text) > 1500][:60]
    for number, text in enumerate(texts):
        is_spoiled = number % 4 < 2
        lines = [text[:20], "Home | Log in | Cart", "BUY NOW"] * 5 if is_spoiled else [text]
        folder = tmp_path / "graded" / ("low" if is_spoiled else "high")
        folder.mkdir(parents=True, exist_ok=True)
        if number % 2:
            (folder / f"{number}.txt").write_text("\n".join(lines), "utf-16")
        else:
            page = "".join(f"<p>{html.escape(line)}" for line in lines)
            (folder / f"{number}.html").write_text(f"<html>{page}", "utf-8")
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "menu.txt").write_text("Fourier\nHome | Log in | Cart\nBUY NOW\n" * 4)
    run("quality train TMP/graded --n-estimators 20 -o TMP/m")
    (found,) = table(run("quality predict TMP/m TMP/new --explain")).itertuples()
    indexes, grader = sslda.load(tmp_path / "m")
    row = indexes.transform([(tmp_path / "new" / "menu.txt").read_text()])
    assert grader.content_.transform(row["text"])["menu_line_share"].tolist() == [1]
    assert (found.id, found.label) == ("menu.txt", "low")
    named = re.findall(r"(\w+) is \S+ \(high: \S+\)", found.reasons)
    assert named == grader.explain(row, n_indexes=3).index.tolist() != []
    assert found.missing_keywords.split(", ") == grader.missing_keywords(row, 5).index.tolist()

    grader.set_params(n_estimators=5).fit(pd.DataFrame({"text": texts[:6]}), ["low", "high"] * 3)
    sslda.save(grader, tmp_path / "bare")
    found = table(run("quality predict TMP/bare TMP/new"))
    assert found["label"].tolist() == grader.predict(row[["text"]]).tolist()


def test_explaining_needs_the_order_of_the_grades_and_no_text(run, tmp_path):
    rows = pd.DataFrame({"size": range(40), "grade": ["poor"] * 20 + ["fine"] * 20})
    rows.to_csv(tmp_path / "t.csv", index=False)
    run("quality train TMP/t.csv --n-estimators 5 -o TMP/m")
    assert run("quality predict TMP/m TMP/t.csv --explain", status=1) == ""
    assert "Train with --grades" in run.errors
    run("quality train TMP/t.csv --n-estimators 5 --grades poor,fine -o TMP/m")
    found = table(run("quality predict TMP/m TMP/t.csv --explain"))
    assert (found.columns[-1], found["reasons"][0]) == ("reasons", "size is 0 (fine: 29.5)")


def test_a_wikis_names_are_given_at_training(run, tmp_path):
    names = "--template grade=Etalage --template grade=Ster --appendix Bronnen"
    run(f"quality train wiki.csv {names} --n-estimators 5 -o TMP/m")
    indexes = sslda.load(tmp_path / "m")[0]
    assert (indexes.templates, indexes.appendices) == ({"grade": ["Etalage", "Ster"]}, ["Bronnen"])
    run("quality train wiki.csv --template star=Ster -o TMP/m", status=1)
    assert "has the key 'star'" in run.errors


def test_a_table_of_numbers_is_graded_and_a_warning_comes_once(run, tmp_path):
    rows = pd.DataFrame({"Size": range(40), "note": "x", "grade": ["poor"] * 20 + ["fine"] * 20})
    rows.to_excel(tmp_path / "t.xlsx", index=False)
    options = "--sheet 1 --grades poor,fine --holdout 0.2 --n-estimators 20"
    run(f"quality train TMP/t.xlsx {options} -o TMP/m")
    assert run.errors.count("sslda: warning: These columns are not used") == 1
    (tmp_path / "new.csv").write_text("other,size\n1,2\n1,38\n")
    assert table(run("quality predict TMP/m TMP/new.csv"))["score"].round().tolist() == [0, 1]


def test_no_cell_becomes_a_formula(run, tmp_path):
    ids = ["=1+1", "+A1", "-A1", "@SUM(A1)", "a;=1+1", "a; =1", "-5", "a-b"]
    rows = [{"id": name, "text": PAGES[n], "label": f"={n % 2}"} for n, name in enumerate(ids)]
    (tmp_path / "odd.jsonl").write_text("\n".join(map(json.dumps, rows)))
    run("train TMP/odd.jsonl -o TMP/m")
    _, *found = csv.reader(io.StringIO(run("predict TMP/m TMP/odd.jsonl"), newline=""))
    safe = ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "a;'=1+1", "a;' =1", "-5", "a-b"]
    assert [row[0] for row in found] == safe
    assert {row[1] for row in found} <= {"'=0", "'=1"}
    lines = run("predict TMP/m TMP/odd.jsonl --format jsonl").splitlines()
    assert [json.loads(line)["id"] for line in lines] == ids


def test_half_of_an_emoji_stops_nothing(run, tmp_path):
    row = {"id": "a\ud83d", "text": "Owls \ud83d hunt.", "label": "Stub\ud83d"}
    (tmp_path / "cut.jsonl").write_text(json.dumps(row))
    for model in "pages.sslda", "wiki.sslda":
        assert table(run(f"predict {model} TMP/cut.jsonl"))["id"].tolist() == ["a"]
        assert table(run(f"evaluate {model} TMP/cut.jsonl"))["support"].tolist() == [1]


@pytest.mark.parametrize("model", ["pages.sslda", "wiki.sslda"])
def test_a_broken_row_ends_predict_after_the_rows_before_it_or_is_left_blank(run, tmp_path, model):
    lines = [json.dumps({"text": page}) for page in NEW_PAGES[:8]]
    (tmp_path / "good.jsonl").write_text("\n".join(lines))
    (tmp_path / "bad.jsonl").write_text("\n".join([*lines[:5], lines[5][:30], *lines[6:]]))
    expected = run(f"predict {model} TMP/good.jsonl").splitlines()
    assert run(f"predict {model} TMP/bad.jsonl", status=1).splitlines() == expected[:6]
    assert re.search(r"bad\.jsonl, line 6, .*--on-error warn", run.errors)
    (tmp_path / "out.csv").write_text("old")
    run(f"predict {model} TMP/bad.jsonl -o TMP/out.csv", status=1)
    assert (tmp_path / "out.csv").read_text() == "old"
    expected[6] = "6" + "," * expected[0].count(",")
    assert run(f"predict {model} TMP/bad.jsonl --on-error warn").splitlines() == expected
    assert re.search(r"warning: .*bad\.jsonl, line 6", run.errors)


def test_a_row_that_the_model_refuses_is_found_and_named(run, tmp_path):
    rows = pd.DataFrame({"id": [*"abcde"], "text": ARTICLES[:5], "edits": [1, 2, 3, -4, 5]})
    rows.assign(watchers=rows["edits"], grade="B").to_csv(tmp_path / "new.csv", index=False)
    assert table(run("quality predict wiki.sslda TMP/new.csv", status=1))["id"].tolist() == [*"abc"]
    assert re.search("Row 'd'.*--on-error warn", run.errors)
    found = table(run("quality predict wiki.sslda TMP/new.csv --on-error warn"))
    assert (found["label"] == "").tolist() == [False, False, False, True, False]
    report = table(run("quality evaluate wiki.sslda TMP/new.csv --on-error warn"))
    assert report["support"].tolist() == [4]


def test_a_chinese_page_without_the_extra_is_named_and_teaches_nothing(run, tmp_path, monkeypatch):
    shutil.copytree("pages", tmp_path / "pages")
    (tmp_path / "pages/Games/Chess/zh.txt").write_bytes(("国际象棋是两个人下的棋。" * 9).encode())
    (tmp_path / "pages/Games/cut.txt.gz").write_bytes(b"\x1f\x8b\x08")
    monkeypatch.setitem(sys.modules, "rjieba", None)
    found = table(run("predict pages.sslda TMP/pages --n-jobs 1 --on-error warn"))
    assert found["id"][found["label"] == ""].tolist() == ["Games/Chess/zh.txt", "Games/cut.txt.gz"]
    run("train TMP/pages -o TMP/m --n-estimators 10 --n-jobs 1 --on-error warn")
    assert run("predict TMP/m new.csv") == run("predict pages.sslda new.csv")
    (tmp_path / "pages/Games/cut.txt.gz").unlink()
    for command in "predict pages.sslda", "topics pages.sslda", "train -o TMP/m":
        run(f"{command} TMP/pages --n-jobs 1", status=1)
        assert re.search(r"Games/Chess/zh\.txt.*Chinese.*--on-error warn", run.errors)


def test_a_fault_of_the_model_is_blamed_on_no_row(run, tmp_path):
    (tmp_path / "numbers.csv").write_text("size\n1\n2\n3\n")
    assert run("quality predict wiki.sslda TMP/numbers.csv --on-error warn", status=1) == ""
    assert "DATA has no text" in run.errors
    assert "left blank" not in run.errors


def test_a_table_without_a_header_in_single_quotes(run, tmp_path):
    rows = pd.DataFrame({"label": NEW_PATHS, "text": NEW_PAGES})
    rows.to_csv(tmp_path / "a.csv", header=False, index=False, quotechar="'", quoting=csv.QUOTE_ALL)
    run("evaluate pages.sslda TMP/a.csv", status=1)
    assert "--no-header" in run.errors
    found = run("evaluate pages.sslda TMP/a.csv --no-header --label 1 --text 2 --quote '")
    assert found == run("evaluate pages.sslda new.csv")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict absent.sslda pages", "absent.sslda: No such file"),
        ("predict pages.sslda absent.csv", "absent.csv"),
        ("predict new.csv pages.sslda", "new.csv is not an sslda model"),
        ("predict pages.sslda new.csv --text body", "body"),
        ("predict pages.sslda new.csv --where label=Birds", "where label is 'Birds'"),
        ("predict pages.sslda new.csv --where split=test", "no column 'split'"),
        ("predict pages.sslda new.csv -o new.csv", "would overwrite the input"),
        ("predict pages.sslda new.csv --n-jobs 0", "--n-jobs"),
        ("evaluate pages.sslda bare.csv", "Name a column with --label"),
        ("train bare.csv -o TMP/m", "--seeds FILE"),
        ("train pages -o TMP/absent/m", "absent"),
        ("train pages -o TMP/m --language klingon", "klingon"),
        ("quality predict pages.sslda pages", "does not grade articles"),
        ("quality train bare.csv -o TMP/m", "No article has a grade"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(run, tmp_path, command, message):
    assert run(f"{command} -q", status=1) == ""
    assert run.errors.startswith("sslda: error: ")
    assert message in run.errors
    assert run.errors.count("\n") == 1
    assert list(tmp_path.iterdir()) == []
