"""From a page's bytes to its characters."""

import codecs
import re

import pytest
from conftest import DATA, present

from sslda._decoding import declared_encoding, decode


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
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


def test_utf_8_that_is_cut_short():
    assert decode("猫头鹰捕食".encode()[:-1]) == "猫头鹰捕\ufffd"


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
