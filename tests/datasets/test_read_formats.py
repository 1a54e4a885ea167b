"""fastText's lines, tables without a header, and the formats that are refused by name."""

import gzip
import io
import pickle
import sqlite3
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from sslda.datasets import read_articles, read_pages

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def read(data, name="the stream", **options):
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    file.name = name
    return read_pages(file, **options)


def pairs(pages):
    return list(zip(pages["text"], pages["label"], strict=True))


@pytest.mark.parametrize(
    "name", ["train.txt", "cooking.train", "train.csv", "a.tsv", "a.ft.txt.gz"]
)
def test_fasttext_under_any_name(name):
    data = b"__label__birds owls hunt, at night\r\n__label__Games/Chess\tpawn\r\n" * 1500
    pages = read(gzip.compress(data) if name.endswith(".gz") else data, name)
    assert pairs(pages) == [("owls hunt, at night", "birds"), ("pawn", "Games/Chess")] * 1500


def test_fasttext_labels_may_be_anywhere_several_or_none():
    data = 'no label\nowls __label__a\nwrens __label__b\xa0sing __label__c\n"__label__d x, y"\n'
    with pytest.warns(UserWarning, match="several labels.*line 3"):
        pages = read(data)
    assert pairs(pages) == [("no label", ""), ("owls", "a"), ("wrens sing", "b"), ("x, y", "d")]
    assert pages["labels"].tolist() == [[], ["a"], ["b", "c"], ["d"]]
    assert list(read(data, label=False)) == ["id", "text", "label"]
    assert read_articles(io.BytesIO(b"__label__B Owls"))["content"].tolist() == ["Owls"]


def test_what_only_mentions_fasttexts_labels_is_something_else():
    assert pairs(read("label\ttext\n__label__a\towls\n__label__b\tx\n"))[0] == (
        "owls",
        "__label__a",
    )
    assert len(read("Write lines such as\n\n__label__a owls\n\nand train on them.\n")) == 1
    with pytest.raises(ValueError, match="header=False"):
        read("__label__a,owls hunt\n__label__b,wrens sing\n")


def test_a_document_a_line_is_never_one_page_in_silence():
    lines = [f"Owl {number} hunts" + ", at night" * (number % 3) for number in range(200)]
    for n_lines in 8, 200:
        with pytest.warns(UserWarning, match=r"read as one page.*format=lines"):
            read("\n".join(lines[:n_lines]), "owls.txt")
    assert read("\n".join(lines), format="lines")["text"].tolist() == lines
    assert len(read("\n".join(lines), format="text")) == len(read("\n\n".join(lines))) == 1


NEWS = [["3", "Wall St.", "Bears claw, back"], ["4", "Comet", "It's near"], ["1", "Vote", "Polls"]]


@pytest.mark.parametrize(
    ("name", "options"),
    [("train.csv", {"quoting": 1}), ("a.txt", {"sep": "\t"}), ("a", {"sep": ";"}), ("a.xlsx", {})],
)
def test_a_table_without_a_header(name, options, tmp_path):
    table = pd.DataFrame(NEWS)
    write = table.to_excel if name.endswith("xlsx") else table.to_csv
    write(tmp_path / name, header=False, index=False, **options)
    for given in {}, {"text": "3", "label": "1"}:
        with pytest.raises(ValueError, match="header=False"):
            read_pages(tmp_path / name, **given)
    with pytest.raises(ValueError, match=r"3 columns.*Wall St.*text="):
        read_pages(tmp_path / name, header=False)
    pages = read_pages(tmp_path / name, header=False, text=[2, 3], label=1)
    assert pages.to_numpy().tolist() == [
        [str(n), f"{title}\n\n{body}", label] for n, (label, title, body) in enumerate(NEWS, 1)
    ]


def test_columns_by_number_in_a_table_of_labels(tmp_path):
    (tmp_path / "owl.txt").write_text("Owls hunt.")
    pages = read_pages(tmp_path, labels=io.BytesIO(b"B,x,owl.txt\n"), header=False, id=3, label=1)
    assert pages["label"].tolist() == ["B"]
    for options, message in ({"text": 1}, "With header=False"), ({"header": None}, "True or False"):
        with pytest.raises(ValueError, match=message):
            read("a,b", **options)
    with pytest.raises(ValueError, match="no column '0'"):
        read("a,b", header=False, text=0)


def test_the_quote_can_be_named():
    single = "'text','label'\n'It''s \"a\",\nb','A'\n"
    assert pairs(read(single, quote="'")) == [('It\'s "a",\nb', "A")]
    with pytest.raises(ValueError, match=r"row 2, has 3 cells.*quote="):
        read("text,label\n'a, b',A\nc,B\n")
    with pytest.warns(UserWarning, match="single quotes"):
        read("text,label\n'a','A'\n")
    for none in "none", None:
        assert pairs(read('text,label\n"a,A\n"b",B\n', quote=none)) == [('"a', "A"), ('"b"', "B")]
    with pytest.raises(ValueError, match="quote= must be"):
        read(single, quote="single")


@pytest.mark.parametrize("text", ["Code:\n\tx = 1\n\ty = 2", 'He said "hi"\nowl\twren'])
def test_a_quoted_cell_whose_lines_look_like_rows_stays_whole(text):
    table = pd.DataFrame({"label": ["a", "b"], "text": [text, "end"]})
    with pytest.warns(UserWarning, match="line 2.*read as one row"):
        assert pairs(read(table.to_csv(sep="\t", index=False))) == [(text, "a"), ("end", "b")]


@pytest.mark.parametrize("delimiter", ",;|")
def test_stray_quotes_merge_no_rows_of_csv_in_silence(delimiter):
    data = 'text,label\nowl,a\n"wren,b\nrook,a\ndisk 3.5",c\n'.replace(",", delimiter)
    with pytest.warns(UserWarning, match="line 3.*quote=none"):
        read(data)
    assert read(data, quote="none")["label"].tolist() == ["a", "b", "a", "c"]


@pytest.mark.filterwarnings("error")
def test_two_lines_in_quotes_are_named_unless_they_read_as_prose():
    with pytest.warns(UserWarning, match="line 2.*quote=none"):
        read('label,text\nbirds,"Owls hunt\ntech,disk 3.5"\n')
    assert pairs(read('label,text\nbirds,"Owls hunt\nmice, voles"\n')) == [
        ("Owls hunt\nmice, voles", "birds")
    ]


def test_a_note_in_an_unnamed_column_that_other_rows_lack():
    data = "text\tlabel\t\nowl\ta\nwren\tb\tnote\nrook\ta\n"
    assert pairs(read(data)) == [("owl", "a"), ("wren", "b"), ("rook", "a")]


def test_json_keeps_many_sparse_keys_that_repeat():
    pages = read("".join(f'{{"text": "a", "k{n % 400}": {n}}}\n' for n in range(1200)))
    assert pages.shape == (1200, 403)
    assert pages["k399"].dropna().tolist() == [399, 799, 1199]


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "<p>Owls")
    return file.getvalue()


def sqlite():
    database = sqlite3.connect(":memory:")
    database.execute("create table pages (text)")
    data = database.serialize()
    database.close()
    return data


FOREIGN = [
    ("ARFF", "% news\n\n@RELATION a\n@attribute text string\n@data\n'owls',A\n"),
    (
        "LIBSVM",
        written(lambda file: dump_svmlight_file(np.eye(3) / 2, [1, -1, 1], file, comment="a")),
    ),
    ("LDA-C", "2 0:1 5:2\r\n1 3:1\r\n"),
    ("UCI", "3\n5\n2\n1 1 4\n2 3 1\n"),
    ("Matrix Market", "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 2\n"),
    ("Vowpal Wabbit", "1 |text owls hunt\n-1 0.5 'b|text wrens\n"),
    ("CoNLL", "# text = Owls\n" + "".join(f"{n}\tOwls" + "\t_" * 8 + "\n" for n in (1, 2))),
    ("CoNLL", "EU B-ORG\nrejects O\nit O\n\nPeter B-PER\nBlack I-PER\n"),
    ("mbox", "From a@example.org Mon Jan  1 00:00:00 2024\nSubject: Owls\n\nThey hunt.\n\n" * 2),
    ("RSS", '<?xml version="1.0"?>\n<rss version="2.0"><channel><title>Owls</title>'),
    ("XML", '<?xml version="1.0"?>\n<!-- a -->\n<news><p>Owls</p></news>'),
    ("XML", "<DOC>\n<DOCNO>1</DOCNO><P>Owls</P></DOC>"),
    ("XML", "<reviews>\n<review>Owls</review></reviews>"),
    ("SGML", '<!DOCTYPE lewis SYSTEM "lewis.dtd">\n<REUTERS><BODY>Oil</BODY></REUTERS>'),
    ("YAML", "---\n- text: owls\n  label: A\n"),
    ("JSON array", '["owls hunt", "wrens sing"]'),
    ("JSON array", '["A", "owls hunt"]\n["B", "wrens sing"]\n'),
    ("XML", "<articles>\n<article>Owls</article></articles>"),
    ("Python literal", "{'text': 'owls'}\n{'text': 'wrens'}\n"),
    ("PDF", b"%PDF-1.4\n"),
    ("RTF", rb"{\rtf1\ansi Owls}"),
    ("SQLite", sqlite()),
    ("pickle", pickle.dumps(["Owls hunt at night. " * 100])),
    ("NumPy", written(lambda file: np.save(file, np.eye(2)))),
    ("NumPy", written(lambda file: np.savez(file, np.eye(2)))),
    ("Feather", b"ARROW1\0\0"),
    ("Avro", b"Obj\x01\x04\x16avro.schema"),
    ("ORC", b"ORC\x11\0\0"),
    ("HDF5", b"\x89HDF\r\n\x1a\n"),
    ("xls", b"\xd0\xcf\x11\xe0"),
    ("ods", zipped("content.xml", "META-INF/manifest.xml")),
    ("docx", zipped("[Content_Types].xml", "word/document.xml")),
    ("EPUB", zipped("META-INF/container.xml", "OEBPS/one.xhtml")),
]


@pytest.mark.parametrize(("name", "data"), FOREIGN, ids=[name for name, _ in FOREIGN])
def test_another_format_is_refused_by_name(name, data):
    for file_name in "data", "data.txt":
        with pytest.raises(ValueError, match=name):
            read(data, file_name, on_error="warn")
    if isinstance(data, str):
        assert read(data, format="text")["text"].tolist() == [data.encode()]


@pytest.mark.parametrize(
    "page",
    [
        '<?xml version="1.0"?>\n<!DOCTYPE html>\n<html><body>Owls',
        "<article><header><h1>Owls</h1>",
        "<noinclude><ref>a</ref></noinclude> Owls [[hunt]].",
        "---\ntitle: Owls\n---\n\nThey hunt.",
        "\tOwls hunt.\n\tWrens sing.\n",
        "[[File:Owl.jpg]] Owls hunt.",
        "From dusk they hunt.\nNote: mice.",
        "From a@example.org Mon Jan  1 00:00:00 2024\nSubject: Owls\n\nThey hunt.\n",
        '<?xml version="1.0"?>\n<!DOCTYPE html>\n<meta charset="utf-8"><title>Owls</title>',
        '<?xml encoding="utf-8"?><h1>Owls</h1>',
        "<app-root><app-card>Owls hunt.</app-card></app-root>",
        "<center><font size=3>Owls</font></center>",
        "---\nauthors:\n  - name: Ann\n    url: x\n---\n\n# Owls\n\nThey hunt.\n",
        "# Owls\n\n- Size: small\n- Food: mice\n\nThey hunt at night.\n",
        '["Owls"](owls.html) hunt.',
        "10:30 | Owls\n11:00 | Wrens\n\nAll are welcome.",
        "ORC是一种格式",
        "FEA1 is a gene.",
        "<!DOCTYPE NETSCAPE-Bookmark-file-1>\n<TITLE>Owls</TITLE>",
    ],
)
def test_a_page_that_begins_like_another_format_is_a_page(page):
    assert read(page)["text"].tolist() == [page.encode()]


def test_a_corpus_in_a_folder_is_no_page(tmp_path):
    for name, text in {"a.txt": "Owls", "b.yml": "a: b", "c.txt": "__label__a owls"}.items():
        (tmp_path / name).write_text(text)
    with pytest.warns(UserWarning, match=r"left out: b\.yml, c\.txt"):
        assert read_pages(tmp_path)["id"].tolist() == ["a.txt"]
    with pytest.raises(ValueError, match="YAML"):
        read_pages(tmp_path / "b.yml")
