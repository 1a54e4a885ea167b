"""Pages from CSV, TSV, xlsx, JSON Lines and Parquet, as people save them."""

# ruff: noqa: RUF001

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import sys
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sslda.datasets import _lines, _open, _readers, _records, iter_pages, read_pages

ROWS = [
    ["id", "text", "label"],
    ["a", 'Café: pawn, rook; "king"\nand queen', "Games/Chess"],
    ["b", "", "NA"],
    ["c", "null", "007"],
    ["d", "Owls hunt.", ""],
]


def as_csv(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return file.getvalue()


def as_xlsx(merged=(), **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(file)
    return file.getvalue()


def as_zip(data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export", data)
        archive.writestr("__MACOSX/._export", b"\0")
    return file.getvalue()


def as_parquet():
    pytest.importorskip("pyarrow")
    return pd.DataFrame(ROWS[1:], [7, 5, 3, 1], ROWS[0]).to_parquet(row_group_size=3)


def as_zstd(data):
    name = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    return pytest.importorskip(name).compress(data)


class Pipe(io.RawIOBase):
    """Gives a few bytes at a time, and cannot go back."""

    def __init__(self, data):
        self.file = io.BytesIO(data.encode() if isinstance(data, str) else data)

    def read(self, size=-1):
        return self.file.read(min(size, 1000))


def read(data, **options):
    return read_pages(Pipe(data), **options)


OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
JSON_LINES = "\n".join(map(json.dumps, OBJECTS))
FORMATS = {
    "csv": lambda: as_csv().encode(),
    "jsonl": JSON_LINES.encode,
    "xlsx": lambda: as_xlsx(Notes=[["Made in May"]], Pages=[["Pages"], [], *ROWS]),
    "parquet": as_parquet,
}
PACKERS = [gzip.compress, bz2.compress, lzma.compress, as_zip, as_zstd]
SAVED = {
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|", quoting=csv.QUOTE_ALL),
    "Windows line ends": as_csv().replace("\n", "\r\n"),
    "old Mac line ends": as_csv().replace("\n", "\r"),
    "no last line end": as_csv().rstrip(),
    "title": "Pages, all of them\n\n" + as_csv(delimiter=";"),
    "notes": "Label,May\nRows,4\n" + as_csv(),
    "groups": "Page,Page,Ours\n" + as_csv(),
    "hint": "sep=;\n" + as_csv(delimiter=";"),
    "blank rows": as_csv([[], *ROWS[:2], ["", "", ""], [" "], *ROWS[2:], []]),
    "margins": as_csv([["", *row, ""] for row in ROWS]),
    "capitals": as_csv([[" ID", "Text ", "LABEL"], *ROWS[1:]]),
    "spaces": as_csv(quoting=csv.QUOTE_ALL).replace('","', '" , "').replace("/", " /\xa0"),
    "array": json.dumps(OBJECTS, indent=2),
    **{e: as_csv().encode(e) for e in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_reads_as_a_clean_one(name):
    assert read(SAVED[name]).to_dict("records") == OBJECTS


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_and_compression_is_told_by_content(format, pack, tmp_path):
    data = pack(FORMATS[format]())
    (tmp_path / "data").write_bytes(data)
    pages = read_pages(tmp_path / "data")
    assert pages.to_dict("records") == OBJECTS
    pd.testing.assert_frame_equal(pd.concat(iter_pages(Pipe(data), batch_size=3)), pages)


@pytest.mark.parametrize(
    ("format", "pack"), [("xlsx", bytes), ("parquet", bytes), *[("csv", p) for p in PACKERS]]
)
def test_a_file_that_is_cut_short_is_an_error(format, pack, tmp_path):
    data, path = pack(FORMATS[format]()), tmp_path / f"pages.{format}"
    for end in range(12, len(data) - 1, len(data) // 12):
        path.write_bytes(data[:end])
        with pytest.raises(ValueError, match=r"pages\.\w+ is damaged or cut short"):
            read_pages(path)


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.text('ab ,;"\t\n|é', max_size=12), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_comes_back(texts, delimiter):
    data = as_csv([["text", "label"], *[[text, "A"] for text in texts]], delimiter=delimiter)
    assert read(data)["text"].tolist() == [text.strip(" \t") for text in texts]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Bücher über Schach", "cp1252"),
        ("El niño \u2013 €5", "cp1252"),
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("Satranç tahtası ağaçtan yapılır, şah ise taştan", "cp1254"),
        ("체스는 두 사람이 하는 놀이입니다", "cp949"),
        ("шахматы и пешка", "cp1251"),
        ("国际象棋的开局与游戏", "gbk"),
        ("チェスのゲームの規則", "cp932"),
    ],
)
def test_a_code_page_is_found_even_after_much_ascii(text, encoding):
    data = as_csv([["text", "label"], ["pawn " * 30_000, "A"], [text, "B"]]).encode(encoding)
    assert read(data)["text"][1] == text


def test_an_encoding_that_a_few_letters_cannot_tell_can_be_named():
    data = "text,label\npawn,A\n姐鼎熬菊,B\n".encode("gbk")
    assert read(data, encoding="gbk")["text"][1] == "姐鼎熬菊"


def test_a_line_in_another_encoding_is_named():
    data = "text,label\nшахматы и пешка,A\n".encode() + "Café,B\n".encode("cp1252")
    with pytest.raises(ValueError, match=r"line 3, is not valid .* encoding="):
        read(data)


def test_named_columns_layers_and_row_numbers():
    data = "Title,Body,Top,Sub,Text,Split\n\nOwls,They hunt.,Birds,Owls,x,test\n,Hi,News,,y,\n"
    pages = read(data, text=["title", "body"], label=["top", "sub"], separator=">")
    assert pages.to_dict("list") == {
        "id": ["3", "4"],
        "text": ["Owls\n\nThey hunt.", "Hi"],
        "label": ["Birds>Owls", "News"],
        "source_text": ["x", "y"],
        "split": ["test", ""],
    }


def test_a_label_that_is_a_known_name_does_not_make_its_row_the_header():
    assert read("words,kind\npawn,text\nrook,html\n", text="words")["id"].tolist() == ["2", "3"]


def test_one_column_may_hold_any_delimiter():
    assert read('Text\nOne, two; three\n"a, b"\n')["text"].tolist() == ["One, two; three", "a, b"]


def test_tsv_without_quoting_keeps_its_quotes():
    assert read('text\tlabel\n"Check" he said\tA\n')["text"][0] == '"Check" he said'


def test_two_stray_quotes_in_tsv_swallow_no_row():
    data = 'text\tlabel\n"Check, he said\tA\nowls\tB\na disk of 3.5"\tC\nwrens\tD\n'
    with pytest.warns(UserWarning, match="line 2, opens a quote.*quote=none"):
        assert read(data)["label"].tolist() == [*"ABCD"]
    assert read(data, quote='"')["label"].tolist() == [*"CD"]
    quoted = read(data.replace("label\n", 'label\n"a\nb"\tZ\n'))
    assert quoted["label"].tolist() == [*"ZCD"]
    assert read(data.replace('3.5"', "3.5"))["label"].tolist() == [*"ABCD"]
    assert read('a\ttext\n"Disks\tof 3.5"\n', format="tsv")["text"].tolist() == ['of 3.5"']


def test_an_unnamed_last_column_is_dropped_but_hides_no_stray_delimiter():
    pages = read("text\tlabel\t\nowls\tA\t\nwrens\tB\task Ann\nrooks\tC\t\n")
    assert pages.to_numpy().tolist() == [
        ["2", "owls", "A"],
        ["3", "wrens", "B"],
        ["4", "rooks", "C"],
    ]
    for data in "a,A,\nb, c,B,\nd,D,\n", "a,A\nb, c,B\nd,D\n":
        with pytest.raises(ValueError, match="row 3, has 3 cells"):
            read("text,label,\n" + data)


@pytest.mark.parametrize("blank", ["\n", "\r\n", " ,\n", '"",""\n'])
def test_a_million_blank_rows_come_as_a_few_and_are_counted(blank):
    data = f'text,label\n"a{blank * 99}b",A\n{blank * 10**6};\n{blank * 99}owls,B\n'.encode()
    assert len(list(_lines.iter_lines(_open.Stream(io.BytesIO(data), ""), None))) < 20_000
    with pytest.warns(UserWarning, match="fewer cells"):
        pages = read_pages(io.BytesIO(data))
    assert pages["id"].tolist() == ["2", "1000003", "1000103"]
    assert pages["text"][0].count("\n") == 99


def test_a_long_cell_is_read_and_the_csv_module_is_left_alone():
    limit = csv.field_size_limit()
    for data in (as_csv([["text"], ["a\n" * 200_000]]), json.dumps({"text": "a\n" * 200_000})):
        assert read(data)["text"][0] == "a\n" * 200_000
    assert csv.field_size_limit() == limit


def test_json_keys_may_turn_up_late():
    with pytest.warns(UserWarning, match="null or no text.*line 1501"):
        pages = read('{"text": "a"}\n' * 1500 + '{"Label": 7, "text": null, "more": [1]}')
    assert pages.iloc[-1].tolist() == ["1501", "", "7", [1]]


def test_a_json_row_may_hold_its_text_under_another_known_key():
    pages = read('{"text": "a"}\n' * 1500 + '{"html": "<p>Owls"}\n{"text": "b"}')
    assert pages["text"].tolist()[-3:] == ["a", "<p>Owls", "b"]


def test_json_with_a_new_key_in_every_row_keeps_a_bounded_number_of_them():
    data = "".join(f'{{"text": "a", "key{n}": 1}}\n' for n in range(1100))
    with pytest.warns(UserWarning, match="limit of 250 keys.*'key251'"):
        pages = read(data + '{"text": "b", "label": "B"}')
    assert pages.shape == (1101, 254)
    assert pages.iloc[-1, :3].tolist() == ["1101", "b", "B"]


def edited(workbook, old, new):
    with zipfile.ZipFile(io.BytesIO(workbook)) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for name, part in parts.items():
            target.writestr(name, re.sub(old, new, part))
    return file.getvalue()


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_formula_without_a_value_is_named_and_so_is_strict_open_xml():
    data = as_xlsx(Pages=[["text", "label"], ["owls", "=A1"], ["wrens", "B"]])
    no_value = rb"<v ?/>|<v></v>"
    for uncached in data, edited(data, no_value, b""), edited(data, no_value, b"<v>0</v>"):
        with pytest.warns(UserWarning, match="never calculated.*B2"):
            read(uncached)
    assert read(edited(data, no_value, b"<v>7</v>"))["label"].tolist() == ["7", "B"]
    assert read(edited(data, rb'r="B2"', b'r="B2" t="str"'))["label"].tolist() == ["", "B"]
    usual = rb"http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    with pytest.raises(ValueError, match="Strict Open XML"):
        read(edited(data, usual, b"http://purl.oclc.org/ooxml/spreadsheetml/main"))


def test_parquet_with_times_that_python_cannot_hold():
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    times = arrow.array([0, 2**62], arrow.timestamp("us"))
    days, lists = (
        arrow.array([0, 2**30], arrow.date32()),
        arrow.ListArray.from_arrays([0, 1, 2], times),
    )
    table = arrow.table({"text": ["a", "b"], "until": times, "day": days, "seen": lists})
    parquet.write_table(table, file := io.BytesIO())
    pages = read(file.getvalue())
    assert pages["text"].tolist() == ["a", "b"]
    assert pages["until"].tolist() == [pd.Timestamp(0), "timestamp[us] out of range"]


def test_workbook_numbers_merged_cells_and_sheets():
    rows = [["text", "top", "sub"], [12, "Games", 1.0], ["rook", None, 2.5]]
    data = as_xlsx(["B2:B3"], First=ROWS[:2], Second=rows)
    for sheet in ("second", 2):
        pages = read(data, sheet=sheet, label=["top", "sub"])
        assert pages.to_numpy().tolist() == [["2", "12", "Games/1"], ["3", "rook", "Games/2.5"]]
    with pytest.raises(ValueError, match=r"no sheet 'Third'.*'First', 'Second'"):
        read(data, sheet="Third")
    with pytest.raises(ValueError, match=r"each of the sheets.*sheet="):
        read(as_xlsx(A=ROWS, B=ROWS))


def test_a_workbook_keeps_leading_zeros_and_the_merged_cells_of_the_right_sheet():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.merge_cells("A2:A3")
    sheet = book.create_sheet("Pages & more", 0)
    for row in [["text", "label"], ["pawn", 7], ["rook"]]:
        sheet.append(row)
    sheet["B2"].number_format = "000"
    sheet.merge_cells("B2:B3")
    book.save(file)
    assert read(file.getvalue()).to_numpy().tolist() == [["2", "pawn", "007"], ["3", "rook", "007"]]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ('text,label\na,A\n"b,B\nc,C\n', {}, "line 3, opens a quote"),
        ('text,label\n"a,A\n"b,B\nc,C\n', {}, "line 2, opens a quote"),
        ('text,label\na,"A', {}, "line 2, opens a quote"),
        ("text,label\na, b,A\n", {}, "row 2, has 3 cells.*delimiter="),
        ("words,label\na,A\n", {}, "no column named 'text'.*'words'.*text="),
        ("html,body\na,b\n", {}, "any of.*text="),
        ("text,label,Label\na,A,B\n", {}, "several columns named 'label'"),
        ("text,label\na,A\n", {"label": "kind"}, "no column 'kind', which label="),
        ("text,x,y\na,,B\n", {"label": ["x", "y"]}, "row 2, has an empty layer"),
        ("text,x,y\na,Music,Blues/Soul\n", {"label": ["x", "y"]}, "row 2, .* '/' inside a name"),
        ('{"text": "a"}\n{"text": "b', {}, "line 2, is not valid JSON"),
        ('[{"text": "a"},\n', {}, "cut short"),
        ('{"text": "a"}\n7', {}, "line 2, has '7' in place of a JSON object"),
        ('{"text": ["a"]}', {}, "line 1, has a list"),
        ('{"text": "a", "label": ["A", "B"]}', {}, "one label a row"),
        ("", {}, "is empty"),
        (b"%PDF-1.4\n", {}, "binary file"),
        (b"\xd0\xcf\x11\xe0", {}, "Save it as xlsx"),
        ("<p>Owls", {"text": "body"}, "text= names a column"),
        ("text\na", {"format": "doc"}, "format= must be"),
        ("text\na", {"encoding": "base64"}, "no known encoding"),
        ("text\na", {"delimiter": "::"}, "delimiter= must be"),
        ("text\na", {"label": True}, "label= must be"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        read(data, **options)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,Games/Go\nb,games/Chess", "differ only in letter case.*'Games' and 'games'"),
        ("a,Tech > I/O Cards\nb,Tech > Mice", 'pass separator=" > "'),
        ("a,#N/A\nb,B", "spreadsheet's error.*row 2"),
        ("a\nb,B", "fewer cells.*row 2"),
        ("a,A\nTotal,", "row 3, .* totals"),
    ],
)
def test_doubtful_rows_are_kept_with_one_warning(rows, message):
    with pytest.warns(UserWarning, match=message) as caught:
        assert len(read("text,label\n" + rows)) == 2
    assert [warning.filename for warning in caught] == [__file__]


def test_labels_can_be_ignored():
    pages = read('{"text": "a", "label": ["A", "B"], "Label": {}}', label=False)
    assert pages.to_dict("records") == [{"id": "1", "text": "a", "label": ""}]


def test_standard_input_and_a_missing_path(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(as_csv().encode())))
    assert read_pages("-").to_dict("records") == OBJECTS
    with pytest.raises(FileNotFoundError, match=r"gone\.csv"):
        iter_pages(tmp_path / "gone.csv")


def test_parquet_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"\.\[parquet\]"):
        read(b"PAR1\x15")


def test_limits(monkeypatch):
    with pytest.raises(ValueError, match=r"line 2, has a cell over the limit"):
        read_pages(io.BytesIO(b"text\n" + b"a" * 10_000_001))
    monkeypatch.setattr(_open, "_FREE_BYTES", 1000)
    for pack in (bz2.compress, as_zip):
        with pytest.raises(ValueError, match="unpacks to more than"):
            read(pack(b"text\n" + b"a" * 3_000_000))


@pytest.mark.slow
@pytest.mark.parametrize("line", ["%s,A\n", '{"text": "%s"}\n'])
def test_batches_are_bounded_by_characters_and_memory_does_not_grow(line, monkeypatch):
    monkeypatch.setattr(_readers, "_BATCH_CHARACTERS", 100_000)
    monkeypatch.setattr(_records, "_HEAD_CHARACTERS", 100_000)
    header = "text,label\n" * line.endswith("A\n")
    pipe = Pipe(header + line % ("pawn " * 2000) * 1000)
    tracemalloc.start()
    sizes = [len(batch) for batch in iter_pages(pipe)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(sizes) == 1000
    assert max(sizes) <= 11
    assert peak < 4_000_000
