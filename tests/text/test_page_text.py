"""From a page's bytes to what a reader sees of it."""

import gzip
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslda.text import MAX_LENGTH, html_to_text, read_page

PAGE = "<html><head><title>Owls</title></head><body><p>They hunt.</p></body></html>"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>Body<title>Title</title><meta name=Description content=About>", "Title\nAbout\nBody"),
        ("<meta property=og:description content=B><meta name=description content=A>", "A"),
        ("<meta name=description content=' '><meta property=og:description content=B>", "B"),
        ("<p>a<svg><title>icon</title><text>x</text></svg>b", "a b"),
        ("<p>ow<b>l</b><wbr>s <a href=x>hunt</a>", "owls hunt"),
        ("<div>a</div>b<br>c<ul><li>d<li>e\n  f</ul>", "a\nb\nc\nd\ne f"),
        ("<table><tr><td>a<td>b<tr><th>c</table>", "a b\nc"),
        ("<p>a<img alt='b > &quot;c'>d<button>e</button><button>f</button>", 'a b > "c d e f'),
        ("<p>&lt;b&gt; &amp;amp; caf&eacute;&nbsp;&#x732b;", "<b> &amp; café 猫"),
        ("<p>a<!-- b -- c > d -->e<?f g='?><!h>", "ae"),
        ("<p>a<script>'<p>b'</script><style>c</style><template><p>d</template>", "a"),
        ("<p>a<i hidden>b</i><i style='DISPLAY : none'>c<b hidden>d</b></i><dialog>e", "a"),
        ("<p style='visibility:hidden'>a<p aria-hidden=true>b<p hidden=until-found>c", "b\nc"),
        ("<body style='display:none'>a", "a"),
        ("<p>a<select><option>b</select><textarea>c</textarea><iframe><p>d</iframe>e", "a e"),
        ("<body><noscript><p>a</p></noscript>", "a"),
        ("<p>a<noscript> &lt;img src=b&gt;</noscript>c", "a\nc"),
        ("<p><ruby>猫<rp>(<rt>ねこ</ruby>", "猫"),
        ("<p>a<xmp><b>&amp;</xmp>c", "a\n<b>&amp;\nc"),
        ("<frameset><frame src=x><noframes><body><b>a</b></noframes></frameset>", "a"),
        ("<html><title>a<body><p>b", "a\nb"),
        ("<p>a<!-- never closed ><p>b", "a\nb"),
        ("<p>a\ud800\x00b", "ab"),
        ("Hello <b>world</b>", "Hello world"),
        ("Good film.<br /><br />See it.", "Good film.\nSee it."),
        (f"Notice: line 3\n{PAGE}", "Owls\nNotice: line 3\nThey hunt."),
        (f"HTTP/1.1 200 OK\r\nServer: x\r\n\r\n{PAGE}", "Owls\nThey hunt."),
        (f"Date: Monday\nContent-type: text/html\n\n{PAGE}", "Owls\nThey hunt."),
        (f"\ufeff<?xml version='1.0'?>\n<!-- saved -->{PAGE}", "Owls\nThey hunt."),
    ],
)
def test_visible_text(page, text):
    assert html_to_text(page) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  two\n\n lines &amp; spaces ",
        "if a <b and c> d, then a < b",
        "<ann@example.org> wrote:\n> <b@example.org> is wrong",
        "#include <stdio.h>\nvector<int> a; if (i<p) return a<b>c;",
        "Subject: tags\n\nPut <title> in the <head>, use <b>bold</b>, and end lines with <br>.",
        f"Subject: help\nContent-Type: text/plain\n\nWhy is this blank?\n\n{PAGE}\n\nThanks, Ann",
        "Ann\n" + "\x02 " * 40,
    ],
)
def test_plain_text_comes_back_whole(text):
    assert html_to_text(text) == html_to_text(text.encode()) == text


def test_headings():
    page = "<title>T</title><h1>a<div><h2>b</h2></div></h1><p>c<h3 hidden>d</h3><h4>e</h4><h3>f"
    assert read_page(page).heading == "T\na b\nf"
    assert read_page("<h1>Never closed<p>" + "word " * 100).heading == "Never closed"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_is_no_sign_of_a_binary_file(encoding):
    assert html_to_text(PAGE.encode(encoding)) == "Owls\nThey hunt."


@pytest.mark.parametrize(
    "file",
    [
        b"\x89PNG\r\n\x1a\n",
        b"%PDF-1.4\n1 0 obj << /Type /Catalog >>",
        gzip.compress(PAGE.encode(), mtime=0),
        random.Random(0).randbytes(500),
        random.Random(0).randbytes(5000).decode("utf-8", "replace"),
        bytes(MAX_LENGTH + 1),
    ],
    ids=["png", "pdf", "gzip", "random", "decoded", "huge"],
)
def test_a_binary_file_gives_no_text(file):
    with pytest.warns(UserWarning, match="binary file"):
        assert html_to_text(file) == ""


def test_what_is_refused():
    with pytest.raises(ValueError, match="is a NoneType, not text"):
        html_to_text(None)
    with pytest.raises(ValueError, match="10,000,001 characters, over the limit"):
        html_to_text("a" * (MAX_LENGTH + 1))


@pytest.mark.parametrize("tags", ["<div>", "<b><p>", "<table><tr><td>", "<h1><span>", "<ul><li>"])
def test_a_deep_page_keeps_every_word(tags):
    assert html_to_text(f"{tags}owl " * 5000).split() == ["owl"] * 5000


PIECES = '<p> </p> <h1> </h2> <svg> </svg> <xmp> <table> <select> <template> <!-- --> <a =" > x é'


@given(st.lists(st.sampled_from(PIECES.split())))
def test_no_markup_loses_the_text_before_it(pieces):
    assert html_to_text("<p>owl</p>" + "".join(pieces)).startswith("owl")
