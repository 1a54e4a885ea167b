"""One unreadable row costs that row only."""

import gzip
import io
import json
import os
import random
import tarfile
import zipfile
import zlib

import pandas as pd
import pytest

from sslda.datasets import (
    _delimited,
    _json,
    _lines,
    _open,
    iter_articles,
    iter_pages,
    read_articles,
    read_pages,
)

HUGE = b"a" * 10_000_001
GOOD = {
    "csv": (b"id,text,label\n", '%d,"Café, crème\n%s",A\n'),
    "tsv": (b"id\ttext\tlabel\n", "%d\tCafé crème %s\tA\n"),
    "jsonl": (b"", '{"id": %d, "text": "Café crème %s", "label": "A"}\n'),
    "fasttext": (b"", "__label__A %d Café crème %s\n"),
}
BAD = {
    "csv oversized": (b'4,"HUGE\n",B\n', "line 8, has a cell over the limit", "4"),
    "csv cut": (b'4,"Owls hu\n', "line 8, opens a quote", "4"),
    "csv cut in its third line": (b'4,"Owls,\nhunt\nat ni\n', "line 8, .* by line 10", "4"),
    "csv wide": (b"4,Owls, wrens,B\n", "row 5, has 4 cells", "4"),
    "csv undecodable": (b'4,"Owls\n\xff",B\n', "line 9, is not valid utf-8", "4"),
    "tsv oversized": (b"4\tHUGE\tB\n", "line 5, has a cell over the limit", "4"),
    "tsv cut": (b'4\t"Owls hu\n', "line 5, opens a quote", "4"),
    "tsv endless": (b"4" + b"\t" * 200_000 + b"\n", "line 5, .* 100,000 cells", "row 5"),
    "jsonl oversized": (b'{"id": 4, "text": "HUGE"}\n', "line 4, is over the limit", "4"),
    "jsonl cut": (b'{"id": 4, "text": "Owls hu\n', "line 4, is not valid JSON", "line 4"),
    "jsonl cut at a colon": (b'{"id": 4, "text":\n', "line 4, is not valid JSON", "line 4"),
    "jsonl no object": (b"Traceback: {}\n", "line 4, has 'Traceback", "line 4"),
    "jsonl list": (b'{"id": 4, "text": ["Owls"]}\n', "line 4, has a list", "4"),
    "jsonl undecodable": (b'{"text": "\xff"}\n', "line 4, is not valid utf-8", "line 4"),
    "fasttext oversized": (b"__label__B HUGE\n", "line 4, is over the limit", "4"),
    "fasttext undecodable": (b"__label__B \xff\n", "line 4, is not valid utf-8", "4"),
}


def corpus(format, numbers, bad=b""):
    header, line = GOOD[format]
    words = random.Random(0)
    rows = [(line % (n, words.randbytes(20).hex())).encode() if n else bad for n in numbers]
    return header + b"".join(rows)


def rows_before_error(batches, message):
    frames = []
    with pytest.raises(ValueError, match=f'{message}.*on_error="warn"'):
        frames.extend(batches)
    return pd.concat(frames)


def read_warned(source, message, read=read_pages):
    with pytest.warns(UserWarning, match=message) as caught:
        rows = read(source, on_error="warn")
    assert len(caught) == (rows["error"] != "").sum()
    return rows


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] * ("oversized" in case)) for case in BAD]
)
@pytest.mark.parametrize(
    ("read", "batches"), [(read_pages, iter_pages), (read_articles, iter_articles)]
)
def test_a_bad_row_keeps_its_place_and_by_default_ends_the_reading(case, read, batches):
    (bad, message, name), format = BAD[case], case.split()[0]
    data = corpus(format, [1, 2, 3, 0, 5, 6], bad.replace(b"HUGE", HUGE))
    clean = read(io.BytesIO(corpus(format, [1, 2, 3, 5, 6]))).iloc[:, 1:3]
    rows = read_warned(io.BytesIO(data), message, read)
    assert rows.iloc[3, :3].tolist() == [name, "", ""]
    assert rows["id"].drop(3).tolist() == ["1", "2", "3", "5", "6"]
    assert rows.drop(3).iloc[:, 1:3].to_numpy().tolist() == clean.to_numpy().tolist()
    assert rows_before_error(batches(io.BytesIO(data)), message)["id"].tolist() == ["1", "2", "3"]


def test_a_stray_quote_swallows_no_row_however_many_there_are():
    data = b'text,label\na,A\n"b,B\nc,C\nd,D\n"e,E\nf,F\n'
    assert read_warned(io.BytesIO(data), "opens a quote")["label"].tolist() == [
        *"A",
        "",
        *"CD",
        "",
        "F",
    ]


@pytest.mark.parametrize("format", GOOD)
def test_a_row_over_the_limit_is_passed_over(format, monkeypatch):
    for module in _lines, _json, _delimited:
        monkeypatch.setattr(module, "MAX_ROW_CHARACTERS", 70_000)
    monkeypatch.setattr(_open, "_SAMPLE_BYTES", 100)
    long = (GOOD[format][1] % (4, ("owl\n" if format == "csv" else "owl ") * 100_000)).encode()
    rows = read_warned(io.BytesIO(corpus(format, [1, 2, 3, 0, 5], long)), "over the limit")
    assert rows["label"].tolist() == ["A", "A", "A", "", "A"]


@pytest.mark.parametrize("format", GOOD)
@pytest.mark.parametrize("n_rows", [50, 2500])
def test_a_cut_stream_gives_every_whole_row(format, n_rows):
    data = gzip.compress(corpus(format, range(1, n_rows)))[:-200]
    n_whole = zlib.decompressobj(31).decompress(data).count(b'"A"}' if format == "jsonl" else b"\n")
    n_whole = {"csv": (n_whole - 1) // 2, "tsv": n_whole - 1}.get(format, n_whole)
    rows = read_warned(io.BytesIO(data), "damaged or cut short")
    assert rows["label"].tolist() == ["A"] * n_whole + [""]
    assert rows["id"].iloc[-1] == f"after {n_whole}"
    assert len(rows_before_error(iter_pages(io.BytesIO(data)), "cut short")) == n_whole


def test_bad_files_in_a_folder_and_in_a_zip_archive(tmp_path):
    files = {"A/1.txt": b"owl", "A/2.html.gz": gzip.compress(b"<p>Owls hunt.")[:-9]}
    files |= {"A/3.txt": HUGE, "B/4.txt": b"wren", "B/5.txt": b"rook"}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(data)
            archive.writestr(name, data)
    assert read_warned(tmp_path, "A/[23]")["label"].tolist() == ["A", "", "", "B", "B"]
    assert len(rows_before_error(iter_pages(tmp_path), r"A/2\.html\.gz is damaged")) == 1
    rows = read_warned(io.BytesIO(packed.getvalue().replace(b"wren", b"wran")), "A/[23]|B/4")
    assert (rows["id"].tolist(), rows["label"].tolist()) == ([*files], ["A", "", "", "", "B"])


def test_a_folder_that_cannot_be_listed(tmp_path, monkeypatch):
    for name in "ABC":
        (tmp_path / name).mkdir()
        (tmp_path / name / "page.txt").write_text("owl")

    def listdir(path, real=os.listdir):
        if path.endswith("B"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "listdir", listdir)
    assert read_warned(tmp_path, "B cannot be opened.*denied")["label"].tolist() == ["A", "", "C"]
    with pytest.raises(PermissionError, match="on_error"):
        read_pages(tmp_path)


def test_a_cut_tar_archive_gives_the_files_before_the_cut():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for number, label in enumerate("ABCD"):
            info = tarfile.TarInfo(f"{label}/page.txt")
            info.size = 20_000
            archive.addfile(
                info, io.BytesIO(random.Random(number).randbytes(10_000).hex().encode())
            )
    rows = read_warned(io.BytesIO(packed.getvalue()[:28_000]), "cut short")
    assert rows["label"].tolist() == ["A", "B", "", ""]
    assert rows["id"].tolist()[2:] == ["C/page.txt", "after C/page.txt"]


def test_a_damaged_row_group_of_parquet():
    pytest.importorskip("pyarrow")
    table = pd.DataFrame({"text": ["owl", "wren", "rook"], "label": [*"ABC"]})
    data = table.to_parquet(row_group_size=1, compression=None, write_page_checksum=True)
    rows = read_warned(io.BytesIO(data.replace(b"wren", b"wran")), "row 2, is damaged")
    assert rows["label"].tolist() == ["A", "", "C"]


def test_an_article_with_a_word_for_a_number_or_a_date():
    data = b"text,grade,edits,created\na,B,3,2020-01-31\nb,B,many,\nc,B,,soon\nd,C,5,\n"
    rows = read_warned(io.BytesIO(data), "row [34], has '(many|soon)'", read_articles)
    assert rows["label"].tolist() == ["B", "", "", "C"]
    assert rows["edits"].dropna().tolist() == [3, 5]
    assert len(rows_before_error(iter_articles(io.BytesIO(data)), "row 3, has 'many'")) == 1


def test_no_text_is_no_empty_page_and_the_sources_own_errors_are_kept():
    rows = [{"text": "owl", "error": 404}, {"text": None, "label": "A"}, {"text": "%PDF-1.4"}]
    found = read_warned(io.BytesIO("\n".join(map(json.dumps, rows)).encode()), "has no text")
    assert found["label"].tolist() == ["", "", ""]
    assert found["source_error"].tolist() == [404, None, None]
    assert found["error"].astype(bool).tolist() == [False, True, True]


def test_a_second_table_gives_no_label_to_an_unreadable_page():
    labels = pd.DataFrame({"id": ["1", "2"], "label": ["A", "B"]})
    with pytest.warns(UserWarning, match="row 3, has 3 cells"):
        rows = read_pages(io.BytesIO(b"id,text\n1,a\n2,b,c\n"), labels=labels, on_error="warn")
    assert rows["label"].tolist() == ["A", ""]


@pytest.mark.parametrize(
    ("data", "on_error", "message"),
    [
        (b"words,label\na,A\n", "warn", "no column named 'text'"),
        (b'{"text": "Owls', "warn", "line 1, is not valid JSON"),
        (b"text\na\n", "ignore", "on_error= must be"),
    ],
)
def test_what_is_wrong_with_the_whole_source_stays_an_error(data, on_error, message):
    with pytest.raises(ValueError, match=message):
        read_pages(io.BytesIO(data), on_error=on_error)
