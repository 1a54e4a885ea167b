"""From a page's bytes to its characters."""

# ruff: noqa: RUF001

import codecs
import io
import re

import pytest
from conftest import DATA, present

from sslda._decoding import apply_charset, declared_encoding, decode
from sslda.datasets._open import Stream

CHINESE = "猫是一种小型的食肉动物而人类养猫的历史可以追溯到一万年以前" * 3
PROSE = [
    ("Die Eule jagt nachts Mäuse und schläft tagsüber in hohlen Bäumen.", "cp1252"),
    ("Sowa poluje nocą na myszy, a w dzień śpi w dziupli starego dębu.", "cp1250"),
    ("Sowa poluje nocą na myszy, a w dzień śpi w dziupli starego dębu.", "iso8859-2"),
    ("Baykuş geceleri avlanır, gündüzleri ise yaşlı bir ağacın kovuğunda uyur.", "cp1254"),
    ("Pelėda naktį medžioja peles, o dieną miega seno ąžuolo drevėje.", "cp1257"),
    ("Сова охотится ночью на мышей, днём же спит в дупле.", "cp1251"),
    ("Сова охотится ночью на мышей, днём же спит в дупле.", "koi8-r"),
    ("Сова охотится ночью на мышей, днём же спит в дупле.", "cp866"),
    ("Οι κουκουβάγιες κυνηγούν ποντίκια τη νύχτα και κοιμούνται την ημέρα.", "cp1253"),
    ("นกฮูกออกล่าหนูในเวลากลางคืนและนอนในเวลากลางวัน", "cp874"),
    (CHINESE, "gbk"),
    ("貓頭鷹在夜間捕捉老鼠而白天則在樹洞裡睡覺", "big5"),
    ("ふくろうは夜にねずみを捕まえて、昼は木の穴で眠ります。", "cp932"),
    ("ふくろうは夜にねずみを捕まえて、昼は木の穴で眠ります。", "euc_jp"),
    ("올빼미는 밤에 쥐를 사냥하고 낮에는 나무 구멍에서 잠을 잡니다.", "cp949"),
]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("<meta charset=gbk>é", "utf-8-sig"),
        ("<meta charset=gbk>é", "utf-8"),
        ("<p>é", "utf-16"),
        ("<p>é", "utf-32"),
        ("<meta charset=koi8-r>сова", "koi8-r"),
        ("<meta charset=iso-8859-1>“é”", "cp1252"),
        ("<meta charset=gb2312>猫𠀀", "gb18030"),
        (f"<p>{CHINESE}", "gbk"),
        ("<p>ふくろうは夜に飛ぶ", "iso2022-jp"),
        ("<meta charset=latin-1>“é”", "cp1252"),
        ("<meta charset=us-ascii>€", "cp1252"),
        ("<meta charset=iso-8859-9>“ğ”", "cp1254"),
        ("<meta charset=tis-620>นก…", "cp874"),
        ("<meta charset=x-mac-cyrillic>сова", "mac-cyrillic"),
        ("<meta charset=iso-2022-jp>ふくろう", "iso2022-jp"),
        ("<meta charset=gb2312>猫头鹰", "utf-8"),
        ("<!-- <meta charset=koi8-r> --><meta charset=cp1251>сова", "cp1251"),
        (f"<!-- {'x' * 5000} --><meta charset=iso-8859-2>żółw", "iso8859-2"),
        ("<meta content='text/html; charset=koi8-r' http-equiv=Content-Type>сова", "koi8-r"),
        ("Content-Type: text/html; charset=koi8-r\r\n\r\n<meta charset=cp1251>сова", "koi8-r"),
        ("<?xml version='1.0' encoding='iso-8859-2'?><p>żółw", "iso8859-2"),
        ("Un café, s'il vous plaît", "cp1252"),
        ("\x1b[1mbold ~{", "ascii"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_encodings(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(("prose", "encoding"), PROSE, ids=[encoding for _, encoding in PROSE])
@pytest.mark.parametrize("end", ["\n", ""], ids=["lines", "minified"])
def test_a_code_page_is_guessed_from_one_sentence_among_english(prose, encoding, end):
    text = f"<p>Owls hunt mice at night.{end}" * 5000 + f"<p>{prose}"
    assert decode(text.encode(encoding)) == text
    assert "".join(Stream(io.BytesIO(text.encode(encoding)), "file").iter_text(None)) == text


def test_loanwords_in_english_are_windows_1252():
    words = "José Müller naïve São Søren Peña Citroën Curaçao £5 20°C µm ½ Ångström Chloë crème"
    text = "".join(f"{n},The {word},Travel\n" for n, word in enumerate(words.split()))
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    "word", ["naïve", "Música", "á heimasíðu mína", "crème", "75 °F", "© 1994", "\xa0 " * 40]
)
def test_one_western_word_among_english_is_windows_1252(word):
    text = "<p>Owls hunt mice at night.\n" * 50 + f"<p>See the {word} page.\n"
    assert decode(text.encode("cp1252")) == text
    assert "".join(Stream(io.BytesIO(text.encode("cp1252")), "file").iter_text(None)) == text


def test_decode_replaces_what_it_cannot_read():
    assert decode(codecs.BOM_UTF8 + b"a\xff") == "a\ufffd"
    assert decode(b"<meta charset=utf-16>a\xff").endswith(">a\ufffd")
    assert decode(b"<meta charset=unknown>a\xff").startswith("<meta")
    assert len(decode(bytes(range(256)))) == 256


def test_a_null_does_not_make_a_page_utf_16():
    for text in ("\0<p>Un café, s'il vous plaît" + " owls" * n for n in range(4)):
        assert decode(text.encode("cp1252")) == text


def test_utf_8_with_a_stray_byte():
    assert decode("сова ".encode() + b"\xff" + " спит".encode()) == "сова \ufffd спит"


def test_utf_8_that_is_cut_short():
    assert decode("猫头鹰捕食".encode()[:-1]) == "猫头鹰捕\ufffd"


@pytest.mark.parametrize("meta", ["iso-8859-1", "utf-8", "euc-kr"])
@pytest.mark.parametrize(
    "charset", ["gbk", "gb18030", "big5", "shift_jis", "euc-jp", "iso-2022-jp", "euc-kr", "utf-8"]
)
def test_a_cut_costs_one_character_whatever_the_meta_tag_says(charset, meta):
    text = f"<meta charset={meta}>" + "山川日月" * 10
    page = (text + "山").encode(charset).removesuffix(b"\x1b(B")[:-1]
    decoded = apply_charset(page, f"text/html; charset={charset}")
    assert decoded == text + "\ufffd"


@pytest.mark.parametrize("charset", ["gbk", "utf-8"])
def test_a_stray_byte_costs_one_character_whatever_the_meta_tag_says(charset):
    start = f"<meta charset=latin1>{CHINESE}"
    page = start.encode(charset) + b"\xff<p>"
    assert apply_charset(page, f"text/html; charset={charset}") == start + "\ufffd<p>"


@pytest.mark.parametrize(
    ("text", "encoding", "charset"),
    [
        ("Un café", "cp1252", "utf-8"),
        (PROSE[5][0], "cp1251", "gbk"),
        (CHINESE + "丂", "gbk", "iso-8859-1"),
        (CHINESE + "丂", "gbk", "euc-jp"),
    ],
)
def test_the_meta_tag_wins_over_a_server_that_is_wrong(text, encoding, charset):
    page = f"<meta charset={encoding}>{text}".encode(encoding)
    assert apply_charset(page, f"text/html; charset={charset}") == page


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tests1", "tests2", "test-yahoo-jp"])
def test_the_cases_of_html5lib(name):
    data = present(DATA / "formats" / "encoding" / f"{name}.dat").read_bytes()
    cases = re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", data, re.DOTALL)
    assert len(cases) == data.count(b"#data")
    for page, label in cases:
        expected = codecs.lookup(label.decode()).name
        if not page.startswith(codecs.BOM_UTF8):
            assert (declared_encoding(page) or "cp1252") == expected, page
        if name == "test-yahoo-jp":  # declares EUC-JP, but was saved as UTF-8
            assert "日本最大級" in decode(page)
        else:
            assert decode(page) == page.decode(expected, "replace").removeprefix("\ufeff")
