"""The reader of MediaWiki's XML exports."""

import bz2
import gzip
import lzma
import random
import sys
import tracemalloc
from xml.etree import ElementTree

import pandas as pd
import pytest
from conftest import DATA, present
from mediawiki_samples import (
    BIRDS,
    LONG_TITLES,
    NOW,
    OWL,
    OWL_HISTORY,
    OWL_TEXT,
    export,
    history,
    page,
    plain_page,
    redirect_page,
    revision,
)

from sslda.datasets import iter_mediawiki_export, read_mediawiki_export
from sslda.datasets._mediawiki import export as _mediawiki_export

COUNTS = ["edits", "edits_per_day", "authors", "recent_edits", "recent_authors"]
XML = BIRDS.encode()


@pytest.fixture
def write(tmp_path):
    def write(content):
        file = tmp_path / "export.dat"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


@pytest.fixture
def read(write):
    return lambda xml, **options: read_mediawiki_export(write(xml), **options).set_index("title")


def utc(time):
    return pd.Timestamp(time, tz="UTC")


def test_every_column(read):
    articles = read(BIRDS)
    assert articles.index.tolist() == ["Owl", "Hawk", "Wren", "Café: 鸟", *LONG_TITLES]
    owl = articles.loc["Owl"]
    assert owl[list(OWL)].to_dict() == OWL
    assert (owl["content"], owl["created"]) == (OWL_TEXT, utc("2020-01-02"))
    assert (articles["as_of"] == utc(NOW)).all()
    assert owl["namespaces"] == {"Talk": 1, "Nest": 100}
    assert owl["namespaces"] is articles["namespaces"]["Hawk"]
    assert articles[["watchers", "languages"]].isna().all(axis=None)
    assert articles["in_degree"][["Hawk", "Wren"]].tolist() == [1, 0]
    assert (articles.dtypes["edits":] == "float64").all()


def in_two_streams(compress):
    return lambda data: compress(data[:999]) + compress(data[999:])


@pytest.mark.parametrize(
    "pack",
    [
        *[in_two_streams(module.compress) for module in (gzip, bz2, lzma)],
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.decode().encode("utf-16"),
    ],
    ids=["gzip", "bz2", "xz", "byte order mark", "UTF-16"],
)
def test_the_format_is_told_by_content(pack, read):
    pd.testing.assert_frame_equal(read(pack(XML)), read(XML))


def test_zstd(read):
    name = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    zstd = pytest.importorskip(name)
    pd.testing.assert_frame_equal(read(zstd.compress(XML)), read(XML))


def test_batches_join_up_to_the_whole(write, capsys):
    batches = list(iter_mediawiki_export(write(BIRDS), batch_size=4, verbose=1))
    assert list(map(len, batches)) == [4, 4, 1]
    pd.testing.assert_frame_equal(pd.concat(batches), read_mediawiki_export(write(BIRDS)))
    assert "9/9" in capsys.readouterr().err


def test_an_export_without_articles(read, write):
    empty = export(page("No revisions"), page("Data", revision(NOW, "{}", model="json")))
    with pytest.warns(UserWarning, match=r"gives no row.* namespaces \[0\]"):
        articles = read(empty)
    assert articles.empty
    assert articles.dtypes.equals(read(BIRDS).dtypes)
    with pytest.warns(UserWarning, match="gives no row"):
        assert list(iter_mediawiki_export(write(export()))) == []


@pytest.mark.parametrize("now", [None, "2020-06-15"])
def test_revisions_in_any_order(now, read):
    shuffled = random.Random(0).sample(OWL_HISTORY, len(OWL_HISTORY))
    pd.testing.assert_frame_equal(
        read(export(page("Owl", *shuffled)), now=now),
        read(export(page("Owl", *OWL_HISTORY)), now=now),
    )


def test_the_higher_id_wins_within_a_second(read):
    revisions = revision(NOW, "New", number=2, parent=1), revision(NOW, "Old", number=1)
    assert read(export(page("Owl", *revisions)))["content"]["Owl"] == "New"


def test_an_earlier_now_gives_the_wiki_as_it_was(read):
    merged = history(("2020-01-01", "[[Hawk]]", "A"), (NOW, "#REDIRECT [[Hawk]]", "A"))
    xml = BIRDS.replace("</mediawiki>", page("Kite", *merged, redirect="Hawk") + "</mediawiki>")
    articles = read(xml, now="2020-03-11")
    owl, hawk = articles.loc["Owl"], articles.loc["Hawk"]
    assert (owl["content"], owl["edits"], owl["recent_edits"]) == ("Second. [[Wren]]", 2, 1)
    assert "Wren" not in articles.index  # it led to Hawk, and so did Owl's link to it
    assert (hawk["redirects"], hawk["in_degree"]) == (1, 2)
    assert articles["content"]["Kite"] == "[[Hawk]]"
    assert "Owl" not in read(xml, now="2020-01-01").index


def test_the_current_revision_alone_tells_no_history(read):
    xml = export(page("Old", revision(NOW, parent=10**9)), plain_page("New"))
    articles = read(xml)
    assert articles.loc["Old", ["created", "age_days", *COUNTS]].isna().all()
    assert articles["edits"]["New"] == 1
    with pytest.raises(ValueError, match=r"only one revision.*'Old'.*Leave now out"):
        read(xml, now="2020-06-01")


def test_a_history_with_gaps(read):
    xml = export(page("Late", *OWL_HISTORY[3:]), page("Gap", *OWL_HISTORY[:2], *OWL_HISTORY[4:]))
    articles = read(xml)
    assert articles[COUNTS].isna().all(axis=None)
    assert articles["age_days"].fillna(-1).tolist() == [-1, 365]
    assert read(xml, now="2020-06-15")["content"].tolist() == [None, None]


def test_suppressed_fields(read):
    revisions = history(("2020-01-01", "Shown", "A"), (NOW, None, None))
    articles = read(export(page("Owl", *revisions), plain_page("Blank", "")))
    assert articles["content"].tolist() == [None, ""]
    assert articles.loc["Owl", ["edits", "authors", "recent_edits"]].tolist() == [2, 1, 1]
    assert pd.isna(articles["recent_authors"]["Owl"])


def test_a_stub_dump_has_history_but_no_text(read):
    owl = read(export(plain_page("Owl")).replace("<text>Text.", '<text id="7" bytes="5">')).iloc[0]
    assert (owl["content"], owl["edits"], owl["redirects"]) == (None, 1, 0)
    assert pd.isna(owl["in_degree"])


def test_other_slots_and_uploads_are_passed_over(read):
    slot = "<content><role>x</role><model>json</model><text>{}</text></content></revision>"
    upload = "<upload><timestamp>2030-01-01T00:00:00Z</timestamp></upload>"
    owl = read(export(plain_page("Owl")).replace("</revision>", slot + upload)).iloc[0]
    assert (owl["content"], owl["as_of"]) == ("Text.", utc("2020-01-01"))


def test_a_case_sensitive_wiki_tells_titles_apart(read):
    pages = plain_page("polish", "[[Polish]]"), plain_page("Polish"), redirect_page("p", "polish")
    articles = read(export(*pages, case="case-sensitive"))
    assert articles["redirects"].tolist() == [1, 0]
    assert articles["in_degree"].tolist() == [0, 1]


def test_the_main_namespace_may_have_its_own_case(read):
    xml = export(plain_page("Owl", "[[vole]]"), plain_page("Vole"))
    own = xml.replace('key="0"', 'key="0" case="case-sensitive"')
    assert [read(each)["in_degree"]["Vole"] for each in (xml, own)] == [1, 0]


@pytest.mark.parametrize(
    ("language", "link", "title", "other"),
    [
        ("ka", "თბილისი", "თბილისი", "ბათუმი"),
        ("tr", "ilik", "İlik", "Ilik"),
        ("en", "ilik", "Ilik", "İlik"),
        ("de", "ß", "ß", "SS"),
        ("hr", "ǆep", "ǅep", "Džep"),
        ("fr", "e\u0301te\u0301", "Été", "Ete"),
    ],
)
def test_a_link_finds_its_title_however_the_wiki_capitalises(language, link, title, other, read):
    moved = page("Old", *history(("2020-01-01", f"#REDIRECT [[{link}]]"), ("2020-09-01", "New.")))
    pages = plain_page("A", f"[[{link}]]"), plain_page("B", "[[old]]"), moved
    xml = export(*pages, plain_page(title), plain_page(other))
    articles = read(xml.replace(" version=", f' xml:lang="{language}" version='), now="2020-06-01")
    counts = articles.loc[[title, other], ["in_degree", "redirects"]]
    assert counts.to_numpy().tolist() == [[2, 1], [0, 0]]


@pytest.mark.parametrize(
    "word", ["#पुनर्प्रेषित", "#تغییر_مسیر", "#ail-cyfeirio", "#வழிமாற்று", "#เปลี่ยนทาง", "\uff03転送"]
)
def test_an_old_revision_redirects_in_any_language(word, read):
    moved = page("B", *history(("2020-01-01", f"{word} [[A]]"), ("2020-09-01", "New.")))
    articles = read(export(plain_page("A"), moved), now="2020-06-01")
    assert articles["redirects"].to_dict() == {"A": 1}


def test_links_that_cannot_be_counted_are_unknown(read):
    nests = read(BIRDS, namespace=100)
    assert nests.index.tolist() == ["Nest:Hawk"]
    for articles in nests, read(BIRDS, links=False):
        assert articles[["redirects", "in_degree"]].isna().all(axis=None)


def with_flipped_byte(data):
    return data[:200] + bytes([data[200] ^ 255]) + data[201:]


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
BOMB = f'<!DOCTYPE mediawiki [<!ENTITY e0 "ha">{ENTITIES}]><mediawiki>&e12;</mediawiki>'
DAMAGED = {
    "cut": (XML[: XML.index(b"[[Strix]]")], r"line 13, in or after the page 'Hawk': it is cut"),
    "no end": (XML.replace(b"</mediawiki>", b""), "cut short. Download or export it again"),
    "bad byte": (XML.replace(b"Fifth", b"\xff"), r"line 8, .*'Owl': its XML is damaged"),
    "two exports": (XML + XML, "junk after"),
    "time": (XML.replace(b"2020-03-01", b"March"), "<timestamp> is 'MarchT"),
    "ns": (XML.replace(b"<ns>0</ns>", b""), "<ns> is missing"),
    "id": (export(page("Owl", revision(NOW, number=10**30))), "<id> is '1000"),
    "title": (XML.replace(b"<title>Hawk</title>", b""), "no <title>"),
    "unescaped": (XML.replace(b"Fifth", b"<b>5</b>"), "<b> is out of place"),
    "deep": ("<mediawiki>" + "<a>" * 1000, "<a> is out of place"),
    "endless tag": ("<mediawiki><page a='" + "x" * 5_000_000, "does not end"),
    "empty": (b"", "line 1: it is not XML. Pass the XML from Special:Export"),
    "json": (b'{"query": {}}', "not XML"),
    "encoding": (f'<?xml version="1.0" encoding="gbk"?>{BIRDS}'.encode("gbk"), "damaged"),
    "other xml": (b"<rss/>", "<rss>, not <mediawiki>"),
    "web page": (b"<!DOCTYPE html><html>", "DOCTYPE"),
    "bomb": (BOMB, "DOCTYPE"),
    "old": (XML.replace(b'version="0.10"', b'version="0.3"'), "0.3, is older"),
    "7z": (b"7z\xbc\xaf\x27\x1c", "7z file. Unpack it"),
    **{f"cut {m.__name__}": (m.compress(XML)[:-9], "cut short") for m in (gzip, bz2, lzma)},
    **{
        f"flipped {m.__name__}": (with_flipped_byte(m.compress(XML)), "damaged|not XML")
        for m in (gzip, bz2, lzma)
    },
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_export_is_refused_before_any_row(name, write):
    content, message = DAMAGED[name]
    with pytest.raises(ValueError, match=rf"export\.dat.*({message})"):
        iter_mediawiki_export(write(content))


def test_a_text_over_the_limit(read, monkeypatch):
    monkeypatch.setattr(_mediawiki_export, "_MAX_TEXT_CHARACTERS", 5000)
    with pytest.raises(ValueError, match=r"'Long 0'.*limit of 5,000"):
        read(BIRDS)


def test_bad_arguments(write, tmp_path):
    for name, value in {"now": "1/2/2024", "batch_size": 0, "namespace": "A", "links": 2}.items():
        with pytest.raises(ValueError, match=f"^{name} must be"):
            iter_mediawiki_export(write(BIRDS), **{name: value})
    with pytest.raises(ValueError, match="is a folder"):
        read_mediawiki_export(tmp_path)
    with pytest.raises(ValueError, match="path must name a file"):
        read_mediawiki_export(XML)
    with pytest.raises(FileNotFoundError, match="absent"):
        read_mediawiki_export(tmp_path / "absent")


def test_memory_holds_neither_a_history_nor_all_pages(write):
    text = "word " * 10_000
    long_history = page("Owl", *history(*[(NOW, text, "A")] * 200))
    file = write(export(long_history, *[plain_page(f"Bird {n}", text) for n in range(200)]))
    tracemalloc.start()
    try:
        n_rows = sum(map(len, iter_mediawiki_export(file, batch_size=10, links=False)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert n_rows == 201
    assert peak < file.stat().st_size / 4


def sample(name):
    return present(DATA / "formats" / "xml" / name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "namespace", "edits"),
    [
        ("enwiki_current_0.10.xml.bz2", 0, [None] * 24),
        ("enwiki_history_0.8.xml.gz", 0, [None]),  # one revision's parent was cut off
        ("enwiki_pair_history_0.10.xml", 0, [2]),
        ("enwiki_pear_0.10.xml", 0, [None]),
        ("simplewiki_history_0.11.xml", 1, [15]),
        ("simplewiki_history_0.11.xml", 2, [18]),
        ("zhwiki_berlin_0.10.xml.bz2", 0, [None]),
    ],
)
def test_real_exports_match_a_plain_parse(name, namespace, edits):
    file = sample(name)
    articles = read_mediawiki_export(file, namespace=namespace, links=False)
    assert [None if pd.isna(n) else n for n in articles["edits"]] == edits
    with {".bz2": bz2.open, ".gz": gzip.open}.get(file.suffix, open)(file, "rb") as stream:
        pages = {p.findtext("{*}title"): p for p in ElementTree.parse(stream).findall("{*}page")}
    for article in articles.itertuples():
        revisions = pages[article.title].findall("{*}revision")
        latest = max(revisions, key=lambda revision: revision.findtext("{*}timestamp"))
        assert article.content == latest.findtext("{*}text")
        assert 6 in article.namespaces.values()
        if article.edits > 0:
            names = {r.findtext(".//{*}username") or r.findtext(".//{*}ip") for r in revisions}
            assert article.authors == len(names - {None})


@pytest.mark.slow
def test_links_in_a_real_export():
    articles = read_mediawiki_export(sample("enwiki_current_0.10.xml.bz2")).set_index("title")
    for title in "Berlin", "The Ren & Stimpy Show":
        link = rf"\[\[{title}[]|#]"
        assert (
            articles["in_degree"][title] == articles["content"].drop(title).str.contains(link).sum()
        )
    assert articles["in_degree"]["Berlin"] > 0
