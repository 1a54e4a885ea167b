"""From a page's bytes to what a reader sees of it."""

import gzip
import random
import re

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
    ("page", "text"),
    [
        ("<nav><a href=a>Home</a><a href=b>Sport</a></nav>", "Home Sport"),
        ("<b><a href=a><i>c++</i></a></b><!----><a href=b><i class=icon></i>r</a>", "c++ r"),
        ("<a href=#>home</a><a href=#>sport</a><a>news</a><a>shop</a>", "home sport news shop"),
        ("<a href=a>中國</a><a href=b>古代</a>的<a href=c>猫</a>", "中國 古代的猫"),
        ("<a href=a><ruby>猫<rt>ねこ</ruby></a><a href=b>犬</a>", "猫 犬"),
        ("<b>Home</b><a href=b>Sport</a><span>3</span>", "Home Sport 3"),
        ("<a href=a><b>Owls return</b></a><a href=a>Read more</a>", "Owls return Read more"),
        ("<span style='color:red'>Дом</span><span style='color:red'>Спорт</span>", "Дом Спорт"),
        ("<span>खेती</span><span>समाचार</span>", "खेती समाचार"),
        ("<span class=tag>java</span><span class=tag>rust</span>", "java rust"),
        ("<nav><span>home</span><span>sport</span></nav>", "home sport"),
        ("<div><x-tab>HOME</x-tab><time>MAY</time>", "HOME MAY"),
        ("<option>red<option>green", "red green"),
    ],
)
def test_items_side_by_side_are_set_apart_except_for_old_models(page, text):
    assert html_to_text(page) == text
    assert read_page(page, rules=1).text == re.sub("<rt>[^<]*|<[^>]*>", "", page)
    assert read_page(f"<h1>{page}</h1>").heading == text


def test_past_the_limit_only_links_are_set_apart(monkeypatch):
    monkeypatch.setattr("sslda.text._body._MAX_SEAMS", 1)
    page = "<span>Aa</span><span>Bb</span><span><a>Cc</a></span><span><a>Dd</a></span>"
    assert html_to_text(page) == "Aa BbCc Dd"


@pytest.mark.parametrize(
    ("page", "word"),
    [
        ("<b>O</b>wl", "Owl"),
        ("<span class=cap>O</span><span>WL</span>", "OWL"),
        ("<span>कि</span><span>सान</span>", "किसान"),
        ("<nav><span class=l>o</span><span class=l>w</span><span class=l>l</span>", "owl"),
        ("<b>You</b><i>Tube</i>", "YouTube"),
        ("<nav></nav><span>Wiki</span><span>pedia</span>", "Wikipedia"),
        ("<span lang=ar>مدر</span><span lang=ar>سة</span>", "مدرسة"),
        ("<a href=a>owl</a>s", "owls"),
        ("<a href=a>owl</a><i>ets</i>", "owlets"),
        ("<a href=a>NA</a><a href=a><b>SA</b></a>", "NASA"),
        ("<p>ow<a name=a></a><a name=b></a>ls", "owls"),
        ("<span>Java</span><wbr><span>Script</span>", "JavaScript"),
        ("<span><ruby>新幹<rt>しんかん</ruby></span><span>線路</span>", "新幹線路"),
        ("<span>30</span><span>.25</span>", "30.25"),
    ],
)
def test_the_parts_of_a_word_stay_together(page, word):
    assert html_to_text(page) == word


@pytest.mark.parametrize(
    ("page", "text", "for_old_models"),
    [
        ("<html><body><p>before<!-- oops after words", "before oops after words", "before"),
        ("<p>a<!-- b --><!-- c</p><p>d", "a c\nd", "a\nd"),
        ("<p>a<!-- b ><p>c", "a\nc", "a\nc"),
        ("<p>a<!-- b <p>c<!-- d -->e", "ae", "ae"),
    ],
)
def test_an_unclosed_comment_hides_text_only_up_to_a_bracket_of_its_own(page, text, for_old_models):
    assert html_to_text(page) == text
    assert read_page(page, rules=1).text == for_old_models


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
