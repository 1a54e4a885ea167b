"""Pages from folders and archives, and labels from a second table."""

import gzip
import io
import os
import shutil
import sys
import tarfile
import zipfile

import pandas as pd
import pytest

from sslda.datasets import iter_pages, read_pages

PAGES = {
    "Birds/49960": b"Owls hunt.",
    "Birds/index.html": b"<p>Wrens",
    "Games/Chess/Cafe\u0301.htm": b"<p>Caf\xe9",
    "Games/Chess/index.html": b"<p>Pawns",
    "Games/Go_files/http_^^go.example^show.js": b"<html>Stones",
    "loose.txt": b"",
}
LABELS = ["Birds", "Birds", "Games/Chess", "Games/Chess", "Games/Go_files", ""]
CLUTTER = {
    ".git/config": b"[core]",
    "Birds/.DS_Store": b"\0",
    "Birds/Thumbs.db": b"\0",
    "Birds/index_files/frame.html": b"<p>Advert",
    "Birds/owl.PNG": b"\x89PNG\r\n",
    "__MACOSX/Birds/index.html": b"\0",
    "style.css": b"p {}",
}


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "pages", CLUTTER | PAGES)


def test_folders_are_labels_and_clutter_is_left_out(folder):
    pages = read_pages(folder)
    assert pages.to_dict("list") == {"id": [*PAGES], "text": [*PAGES.values()], "label": LABELS}
    pd.testing.assert_frame_equal(pd.concat(iter_pages(folder, batch_size=4)), pages)
    assert read_pages(folder, separator=">")["label"][2] == "Games>Chess"
    assert set(read_pages(folder, label=False)["label"]) == {""}


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
@pytest.mark.parametrize("is_inside", [False, True])
def test_an_archive_reads_as_its_folder(folder, kind, is_inside):
    root, base = (folder, ".") if is_inside else (folder.parent, "pages")
    archive = shutil.make_archive(folder.parent / "packed", kind, root, base)
    pd.testing.assert_frame_equal(read_pages(archive), read_pages(folder))


def test_a_tar_file_cut_between_files_is_an_error(folder):
    path = shutil.make_archive(folder.parent / "packed", "tar", folder)
    with tarfile.open(path) as archive:
        end = archive.getmembers()[-1].offset
    os.truncate(path, end)
    with pytest.raises(ValueError, match="cut short"):
        read_pages(path)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Bücher", "utf-8"), ("Bücher", "cp850"), ("中国的历史", "gbk"), ("Шахматы", "cp866")],
)
def test_zip_names_without_the_mark_of_utf8(name, encoding):
    raw, file = name.encode(encoding), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("#" * len(raw) + "/a.txt", "novel")
        archive.writestr("News/b.txt", "vote")
    data = file.getvalue().replace(b"#" * len(raw), raw)
    assert read_pages(io.BytesIO(data))["label"].tolist() == sorted([name, "News"])


def test_encoding_leaves_ascii_names_in_a_zip_alone():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.txt", "novel".encode("utf-16"))
        archive.writestr("b.txt", "vote".encode("utf-16"))
    file.seek(0)
    assert read_pages(file, encoding="utf-16")["id"].tolist() == ["a.txt", "b.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems keep names in Unicode")
def test_a_folder_whose_name_is_not_utf8(tmp_path):
    write(tmp_path, {os.fsdecode("Crème/a.txt".encode("cp1252")): b"whisk"})
    assert read_pages(tmp_path)["label"].tolist() == ["Crème"]


def test_documents_and_broken_links_are_reported_and_loops_end(folder):
    write(folder, {"Birds/guide.pdf": b"%PDF-1.4", "list.csv": b"a,b"})
    (folder / "Birds/up").symlink_to(folder.parent)
    (folder / "gone.html").symlink_to("nowhere")
    with pytest.warns(UserWarning, match=r"Birds/guide\.pdf, gone\.html, list\.csv") as caught:
        assert read_pages(folder)["id"].tolist() == [*PAGES]
    assert len(caught) == 1


def test_single_pages(tmp_path):
    saved = (
        b'Content-Type: multipart/related; boundary="b"\n\n--b\n'
        b"Content-Type: text/html; charset=iso-8859-1\n"
        b"Content-Transfer-Encoding: quoted-printable\n\n<p>Caf=E9\n--b--\n"
    )
    prose = b"Well, owls hunt.\nAnd, wrens sing.\nSo, it goes.\n"
    write(tmp_path, {"a.html.gz": gzip.compress(b"<p>Owls"), "b.mhtml": saved, "c.txt": prose})
    expected = [["a.html.gz", b"<p>Owls", ""], ["b.mhtml", "<p>Café", ""], ["c.txt", prose, ""]]
    assert read_pages(tmp_path).to_numpy().tolist() == expected
    assert [read_pages(tmp_path / row[0]).iloc[0].tolist() for row in expected] == expected


def test_excels_unicode_text_is_a_table(tmp_path):
    write(tmp_path, {"export.txt": "Text\tLabel\r\nOwls\tBirds\r\n".encode("utf-16")})
    assert read_pages(tmp_path / "export.txt")["label"].tolist() == ["Birds"]


def test_encoding_decodes_the_pages_that_are_not_unicode(tmp_path):
    write(tmp_path, {"a.txt": "棋".encode("gbk"), "b.txt": "棋".encode()})
    assert read_pages(tmp_path, encoding="gbk")["text"].tolist() == ["棋", "棋".encode()]


def test_a_folder_without_pages_or_with_a_huge_one(tmp_path):
    with pytest.raises(ValueError, match=r"no HTML or text file, only a\.csv"):
        read_pages(write(tmp_path, {"a.csv": b"text\na"}))
    with pytest.raises(ValueError, match=r"big\.txt is over the limit"):
        read_pages(write(tmp_path, {"big.txt": b"a" * 10_000_001}))


def labelled(folder, table, **options):
    write(folder, {"labels.txt": table.encode()})
    return read_pages(folder, labels=folder / "labels.txt", **options)


@pytest.mark.parametrize("header", ["File name;Category\n", "Datei;Thema\n", "Datei;Label\n", ""])
def test_a_table_of_labels_finds_pages_however_it_names_them(folder, header):
    names = ["49960", ".\\Birds\\index.html", "Café", "C:\\me\\pages\\Games\\Chess\\index.html"]
    names += ["go_files/HTTP_^^go.example^show.js", "loose"]
    table = header + "".join(f"{name};New / {n}\n" for n, name in enumerate(names))
    assert labelled(folder, table)["label"].tolist() == [f"New/{n}" for n in range(6)]


def test_a_table_of_labels_brings_layers_and_other_columns(tmp_path):
    write(tmp_path, {"1.txt": b"pawn", "2.txt": b"owl", "3.txt": b"vote"})
    table = "id,file,top,sub,split\n9,2.txt,Birds,,test\n1,1.txt,Games,Go,train\n"
    pages = labelled(tmp_path, table, label=["top", "sub"])
    assert pages["label"].tolist() == ["Games/Go", "Birds", ""]
    assert pages["split"].tolist() == ["train", "test", None]


def test_labels_for_a_table_from_a_frame():
    data = b"id,url,text,label\n1,http://a.example/,pawn,Old\n2,http://b.example/,owl,Birds\n"
    by_url = pd.DataFrame({"URL": ["https://www.a.example"], "label": ["Birds"]})
    by_id = pd.DataFrame({"id": [1.0, 2.0], "label": [None, 7]})
    by_index = pd.Series({"2": "B", "1": "A"})
    for labels, expected in [(by_url, ["Birds"] * 2), (by_id, ["", "7"]), (by_index, ["A", "B"])]:
        assert read_pages(io.BytesIO(data), labels=labels)["label"].tolist() == expected


def test_rows_and_pages_that_find_no_partner_are_reported(folder):
    with pytest.warns(UserWarning, match="labels.txt") as caught:
        pages = labelled(folder, "gone.html,A\nloose.txt,Birds\nold/loose.txt,B\n")
    assert pages["label"].tolist() == [*LABELS[:-1], "Birds"]
    unmatched, unlisted = (str(warning.message) for warning in caught)
    assert "row 1 ('gone.html'), row 3 ('old/loose.txt')" in unmatched
    assert "Games/Chess/index.html ('Games/Chess')" in unlisted


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,label\nindex.html,A", "row 2, names 'index.html', which fits several pages"),
        ("file,label\nloose.txt,A\n./loose,B", "two labels: 'A' in row 2 and 'B' in row 3"),
        ("file,label\ngone.html,A", "No row of .* matches a page.*id="),
        ("file,a,b\nloose.txt,A,B", "no column named 'label'.*label="),
    ],
)
def test_a_table_of_labels_that_cannot_be_followed(folder, table, message):
    with pytest.raises(ValueError, match=message):
        labelled(folder, table)
