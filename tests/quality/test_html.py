"""Reading HTML: each kind of site, the marks that state a grade, and broken pages."""

import html
import json
from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest
from conftest import DATA, present
from hypothesis import given, settings
from hypothesis import strategies as st

from sslda import QualityIndexes
from sslda._decoding import decode
from sslda.quality._markup import CITATION, Article, Block, Picture, Template
from sslda.quality._markup.html import looks_like_html, read_html
from sslda.quality._markup.wikitext import read_wikitext
from sslda.text import _nesting

WIKITEXT = """{{About|the bird|the film|Owl (film)}}
{{Refimprove}}
{{Infobox bird|image=Barn.jpg|order=[[Strigiformes]]}}
'''Owls''' hunt [[mouse|mice]] at 5&nbsp;km.<ref name=a>{{cite web|url=https://example.org/owls|\
title=Owls 2001}}</ref> They hoot.{{citation needed}}

== Diet ==
[[File:Vole.png|thumb|alt=Brown fur|A [[vole]]]]
The diet is [[pellet (bird)|pellets]] <math>x^2</math> and more.<ref name=a/>
=== Prey ===
* Moths
{| class="wikitable"
! Prey !! Share
|-
| Rats || Half
|}
== References ==
{{reflist}}
{{Birds}}
[[Category:Owls]] [[de:Eulen]]
"""
BODY = """<div role="note" class="hatnote">See <a href="/wiki/Owl_(film)">it</a>.</div>
<table class="box-Refimprove metadata ambox ambox-content"><tr><td><img src="/Book.png" width="50">
<td>This needs <a href="/wiki/Citation">citations</a>.</table>
<table class="infobox"><tr><td><a href="/wiki/File:Barn.jpg"><img src="/Barn.jpg" alt="Barn.jpg">
</a><tr><th>Order<td><a href="/wiki/Strigiformes">Strigiformes</a><table><tr><td>1</table></table>
<p><b><a class="selflink">Owls<!-- sic --></a></b> hunt <a href="/wiki/Mouse#Wild">mice</a>
at 5&#160;km.<sup class="reference"><a href="#cite_note-a-1">[1]</a></sup><sup class="reference">:7
</sup> They hoot.<sup class="Inline-Template Template-Fact">[<a href="/wiki/Wikipedia:Cite">citation
needed</a>]</sup><span style="display: none">Unseen</span><style>p {}</style></p>
<div id="toc"><h2>Contents</h2><ul><li><a href="#Diet">1 Diet</a></ul></div>
<h2><span class="mw-headline" id="Diet">Diet</span><span class="mw-editsection">[<a
href="/w/index.php?title=Owl&amp;action=edit">edit</a>]</span></h2>
<div class="thumb"><div class="thumbinner">IMAGE<div class="thumbcaption"><div class="magnify">
Enlarge</div>A <a href="/wiki/Vole">vole</a></div></div></div>
<p>The diet is <a class="new" href="/w/index.php?title=Pellet_(bird)&amp;action=edit&amp;redlink=1"
title="Pellet (bird) (page does not exist)">pellets</a> <span class="mwe-math-element"><math><mi>x
</mi></math><img src="/math/1f" alt="x^2"></span> and more.<sup class="reference"><a
href="#cite_note-a-1">[1]</a></sup></p>
<div class="mw-heading"><h3>Prey</h3></div><ul><li>Moths</li></ul>
<table class="wikitable"><tr><th>Prey<th>Share<tr><td>Rats<td><p>Half</table>
<h2>References</h2><ol class="references"><li id="cite_note-a-1"><span class="mw-cite-backlink">^
</span><cite class="citation web"><a class="external" href="https://example.org/owls">Owls 2001</a>
</cite></li></ol>
<div class="navbox"><table><tr><td><img src="/Bird.png"><a href="/wiki/Hawk">Hawk</a></table></div>
MARK"""
IMAGE = '<a href="/wiki/File:Vole.png"><img src="/Vole.png" alt="Brown fur" width="220"></a>'
LAZY_IMAGE = (
    f'<noscript>{IMAGE}</noscript><span class="lazy-image-placeholder" data-src="/Vole.png" '
    'data-alt="Brown fur" data-width="220">&nbsp;</span>'
)
CONTENT = f'<div id="mw-content-text"><div class="mw-parser-output">{BODY}</div></div>'
CATEGORIES = """<div id="catlinks"><div id="mw-normal-catlinks"><a href="/wiki/Help:Category">
Categories</a><ul><li><a href="/wiki/Category:Owls">Owls</a></li>CATEGORY</ul></div>HIDDEN</div>"""
LANGUAGES = """<div id="p-lang"><h3>Languages</h3><ul><li class="interwiki-de BADGE"><a
href="https://de.wikipedia.org/wiki/Eulen">Deutsch</a></li></ul></div>"""
CHROME = '<ul><li><a href="/wiki/Main_Page"><img src="/logo.png">Main page</a></ul>'
TITLE = 'STAR<h1 id="firstHeading">Owl</h1>'

OWL = Article(
    blocks=[
        Block("paragraph", f"Owls hunt mice at 5\xa0km.{CITATION} They hoot."),
        Block("heading", "Diet", 2),
        Block("paragraph", f"The diet is pellets and more.{CITATION}"),
        Block("heading", "Prey", 3),
        Block("item", "Moths"),
        *(Block("cell", text) for text in ("Prey", "Share", "Rats", "Half")),
        Block("heading", "References", 2),
    ],
    citations=2,
    notes=["Owls 2001"],
    pictures=[Picture(), Picture("A vole", "Brown fur")],
    tables=1,
    links=["Strigiformes", "Mouse", "Vole", "Pellet (bird)"],
    external_links=["https://example.org/owls"],
    templates=[Template(kind) for kind in ("cleanup", "infobox", "citation_needed", "source")],
)
# Each skin's page, with the categories and the languages that it shows.
SKINS = {
    "vector": (
        f'<!DOCTYPE html><div id="content">{TITLE}<div id="bodyContent"><div id="siteSub">From a '
        f'wiki</div>{CONTENT}{CATEGORIES}</div></div><div id="mw-panel">{CHROME}{LANGUAGES}</div>',
        1,
        1,
    ),
    "vector 2022": (
        f'<!DOCTYPE html><header>{CHROME}</header><main><header>{TITLE}<label class="cdx-button '
        f'mw-portlet-lang-heading-12">12 languages</label></header>{CONTENT}{CATEGORIES}</main>',
        1,
        12,
    ),
    "monobook": (
        f'<html><body class="mediawiki">{TITLE}<div id="bodyContent"><h3 id="siteSub">From a wiki'
        f'</h3>{BODY}<div class="printfooter">Retrieved</div>{CATEGORIES}</div>{CHROME}{LANGUAGES}',
        1,
        1,
    ),
    "minerva": (
        f"<!DOCTYPE html><nav>{CHROME}</nav>{TITLE}{CONTENT.replace('IMAGE', LAZY_IMAGE)}",
        None,
        None,
    ),
    "bare": (f'STAR<div class="mw-parser-output">{BODY}</div>', None, None),
}


def filled(page, **marks):
    places = dict.fromkeys(["STAR", "MARK", "CATEGORY", "HIDDEN", "BADGE"], "")
    for place, markup in {**places, "IMAGE": IMAGE, **marks}.items():
        page = page.replace(place, markup)
    return page


def wiki(body, **options):
    return read_html(f'<div class="mw-parser-output">{body}</div>', **options)


def transclusion(about, name, **arguments):
    params = {key: {"wt": value} for key, value in arguments.items()}
    data = json.dumps({"parts": [{"template": {"target": {"wt": name}, "params": params}}]})
    return f'about="#{about}" typeof="mw:Transclusion" data-mw="{html.escape(data)}"'


PARSOID = f"""<!DOCTYPE html><link rel="dc:isVersionOf" href="//en.wikipedia.org/wiki/Owl">
<title>Owl</title><body class="mw-parser-output"><section data-mw-section-id="0">
<span {transclusion("a", "Infobox bird ", Order="Strigiformes", wings="")}></span><table
about="#a" class="infobox"><tr><td>Order</table>
<p><a rel="mw:WikiLink" href="./Owl#Diet">Owls</a> hunt<span typeof="mw:Entity">&nbsp;</span><a
rel="mw:WikiLink" href="./AC/DC">mice</a>.<sup class="mw-ref"><a href="./Owl#cite_note-1">[1]</a>
</sup></p></section><section><h2>Diet</h2><figure typeof="mw:File/Thumb"><a href="./File:Vole.png">
<img src="//example.org/Vole.png"></a><figcaption>A vole</figcaption></figure>
<ol class="mw-references references"><li><a href="./Owl#cite_ref-1" rel="mw:referencedBy">↑</a>
<cite class="citation" {transclusion("b", "Cite_web", url="https://example.org", title="Owls")}><a
rel="mw:ExtLink" href="https://example.org">Owls</a></cite></li></ol>
<link rel="mw:PageProp/Category" href="./Category:Owls#Sort">
<link rel="mw:PageProp/Category" href="./Category:Use_dmy_dates" about="#c">
<link rel="mw:PageProp/Language" href="https://de.wikipedia.org/wiki/Eulen">MARK</section>"""

OLD_BAIKE = """<!DOCTYPE html><div class="navbar"><a href="/item/首页">首页</a></div>
<div class="main-content"><dl><dd><h1>猫</h1><h2>猫科动物</h2>STAR</dd></dl>
<div class="lemma-summary"><div class="para">猫吃<a href="/item/%E9%B1%BC/12?fr=x">鱼</a>。<sup
class="sup--normal">[1]</sup><a class="sup-anchor" name="ref_1">&nbsp;</a></div></div>
<div class="basic-info"><dl><dt>界<dd><a href="/item/动物界">动物界</a></dl></div>
<div class="lemma-catalog"><h2>目录</h2><ol><li><a href="#1">习性</a></ol></div>
<div class="para-title level-2"><h2><span class="title-prefix">猫</span>习性</h2><a>编辑</a></div>
<div class="para-title level-3"><h3>睡眠</h3></div>
<div class="para">白天<div class="lemma-picture"><a href="/pic/猫/1"><img src="data:,"
data-src="https://example.org/pic/3f9a"></a><span class="description">花猫</span></div>睡觉。</div>
<table><tr><td><div class="para">十二小时</div></table>
<dl><dt>参考资料<dd><ul class="reference-list"><li><span class="index">1.</span><a
href="/reference/1/a">养猫手册</a></ul></dl></div><div class="side-content"><img src="/ad"></div>"""
NEW_BAIKE = """<!DOCTYPE html><div class="navBar_a1b2c"><a href="/item/首页">首页</a></div>
<h1>猫</h1>STAR<div class="lemmaSummary_a1b2c"><div class="para_a1b2c"><span>猫吃</span><span><a
href="https://baike.baidu.com/item/鱼/12">鱼</a></span>。<span class="supWrap_a1b2c J-supWrap"><sup>
[1]</sup></span></div></div>
<div class="basicInfo_a1b2c"><dl><dt>界<dd><a href="/item/动物界">动物界</a></dl></div>
<div class="catalog_a1b2c"><h2>目录</h2></div><div class="J-lemma-content">
<div class="paraTitle_a1b2c level-1_a1b2c"><h2>习性</h2><span>播报</span><div>编辑</div></div>
<div class="paraTitle_a1b2c level-2_a1b2c"><h3>睡眠</h3></div>
<div class="para_a1b2c">白天<div class="lemmaPicture_a1b2c"><img src="https://example.org/pic/3f9a">
<span class="titleSpan_a1b2c">花猫</span></div>睡觉。</div><table><tr><td>十二小时</table></div>
<div id="J-lemma-reference"><div>参考资料</div><ul><li><a href="/reference/1/a">养猫手册</a></ul>"""

PROSE = "Owls hunt at night, and they find their prey by sound alone."
ORDINARY = f"""<!DOCTYPE html><title>Owls | Birds</title>
<link rel="canonical" href="https://www.example.org/owls"><nav><a href="/">Home</a></nav>
<div class="has-sidebar"><article><h1>Owls</h1>STAR
<p>{PROSE}<sup id="back"><a href="#n1">1</a></sup> See <a href="/hawks">hawks</a>,
<a href="https://example.org/kites#a">kites</a>, <a href="/owls">this</a>, <a href="#diet">diet</a>,
<a href="mailto:a@example.org">mail</a> and <a href="https://example.com/">more</a>.</p>
<h3 id="diet">Diet</h3><div>10 m<sup>2</sup><br>each<br> <br>Voles<a role="doc-noteref"
href="#n1">*</a></div><h4>Prey</h4>
<figure><img data-src="/owl" alt="Owl"><noscript><img src="/owl"></noscript><figcaption>At dusk
</figcaption></figure><img src="/pixel.gif" width="1" height="1"><p hidden>Unseen</p>
<table><tr><th>Rats<td>Half</table><table><tr><td>Boxed</table><div class="share">Share</div>
</article><div class="sidebar"><h2>Popular</h2><p>{PROSE}</div><div>Also read</div></div>
<ol><li id="n1">Lee 2001<sup><a href="#back"></a></sup></ol><footer>Imprint</footer>"""


@pytest.mark.parametrize("skin", SKINS)
def test_skins(skin):
    page, categories, languages = SKINS[skin]
    assert read_html(filled(page)) == replace(OWL, categories=categories, languages=languages)


def test_wikitext_and_html_give_the_same_indexes():
    table = QualityIndexes(extended=True).fit_transform([WIKITEXT, filled(SKINS["vector"][0])])
    # A skin does not tell which arguments a template was given.
    untold = table.columns[table.iloc[1].isna() & table.iloc[0].notna()]
    assert all("field" in name or name.startswith("source_") for name in untold)
    first, second = (row for _, row in table.drop(columns=untold).iterrows())
    pd.testing.assert_series_equal(first, second, check_names=False)
    assert read_wikitext(WIKITEXT).blocks == OWL.blocks


def test_parsoid():
    assert read_html(filled(PARSOID)) == Article(
        blocks=[Block("paragraph", f"Owls hunt\xa0mice.{CITATION}"), Block("heading", "Diet", 2)],
        citations=1,
        notes=["Owls"],
        pictures=[Picture("A vole")],
        links=["AC/DC"],
        external_links=["https://example.org"],
        templates=[Template("infobox", ("order",)), Template("source", ("url", "title"))],
        categories=1,
        languages=1,
    )


@pytest.mark.parametrize("data", ["", "[]", '{"parts": [7]}', "[" * 100_000], ids=len)
def test_damaged_data_of_parsoid_leaves_the_fields_unknown(data):
    cite = f"""<cite class="citation" about="#a" typeof="mw:Transclusion" data-mw='{data}'>A"""
    assert wiki(cite).templates == [Template("source")]


def test_links_of_a_localised_wiki():
    titles = "%E7%8C%AB", "分类:猫", "Datei:A.jpg", "Hilfe:Suche", "Werkstatt:A", "Alien:_Covenant"
    body = "".join(f'<a href="/zh-cn/{title}">a</a>' for title in titles)
    body += '<a class="extiw" href="https://en.wikipedia.org/wiki/Cat" title="en:Cat">a</a>'
    body += '<a href="https://zh.wikipedia.org/wiki/狗" title="狗">saved by a browser</a>'
    article = wiki(body, namespaces={"Werkstatt": 100})
    assert (article.links, article.external_links) == (["猫", "Alien: Covenant", "狗"], [])


def test_what_templates_add_is_not_the_articles():
    article = wiki(
        '<span class="flagicon"><img src="/F.png" width="30"></span><img src="/Up.png" width="9">'
        '<table role="presentation"><tr><td>Left</table><cite class="citation"><a '
        'href="/wiki/Doi_(identifier)">doi</a>:<a class="external" href="//doi.org/1">1</a></cite>'
        '<sup class="Inline-Template">[dead link]</sup><sup class="Inline-Template">[who?]</sup>'
    )
    assert article == Article(
        blocks=[Block("paragraph", "Left"), Block("paragraph", "doi:1")],
        templates=[Template(kind) for kind in ("source", "dead_link", "inline_cleanup")],
    )


@pytest.mark.parametrize("page", [OLD_BAIKE, NEW_BAIKE], ids=["old", "new"])
def test_baike(page):
    assert read_html(filled(page)) == Article(
        blocks=[
            Block("paragraph", f"猫吃鱼。{CITATION}"),
            Block("heading", "习性", 2),
            Block("heading", "睡眠", 3),
            Block("paragraph", "白天睡觉。"),
            Block("cell", "十二小时"),
        ],
        citations=1,
        notes=["养猫手册"],
        pictures=[Picture("花猫")],
        tables=1,
        links=["鱼", "动物界"],
        external_links=["/reference/1/a"],
    )


def test_an_ordinary_page():
    assert read_html(filled(ORDINARY)) == Article(
        blocks=[
            Block("paragraph", f"{PROSE}{CITATION} See hawks, kites, this, diet, mail and more."),
            Block("heading", "Diet", 2),
            Block("paragraph", "10 m2 each"),
            Block("paragraph", f"Voles{CITATION}"),
            Block("heading", "Prey", 3),
            Block("cell", "Rats"),
            Block("cell", "Half"),
            Block("paragraph", "Boxed"),
        ],
        citations=2,
        notes=["Lee 2001"],
        pictures=[Picture("At dusk", "Owl")],
        tables=1,
        links=["/hawks", "/kites"],
        external_links=["https://example.com/"],
    )


@pytest.mark.parametrize(
    "page",
    [
        '<div class="sidebar">{}</div><p>Home',
        "<nav>{}",
        "<button>{}",
        "<div>{0} {0} {0} {0} {0}</div>{0}",
        "<noscript>{}</noscript>",
        "<main></main><article>Teaser</article><div>{}</div>",
        '<div class="lemma-summary"></div><p>{}',
        "<table><tr><td>Menu<td><table><tr><td>{}</table></table>",
        "{}",
    ],
)
def test_a_wrong_guess_does_not_lose_the_text(page):
    assert Block("paragraph", PROSE) in read_html("<body>" + page.format(PROSE)).blocks


def test_a_section_is_not_taken_for_the_whole_page():
    page = f"<h1>Owls</h1><p>{PROSE}<h2>Diet</h2><div>{f'<p>{PROSE}' * 20}</div><h2>Nests</h2>None."
    assert [block.text for block in read_html(page).blocks if block.level] == ["Diet", "Nests"]


STAR = '<a href="/wiki/Star"><img src="/star.png" width="40" alt="Featured"></a>'
NOTICE = (
    f'<tr><td>{STAR}<td><i>This <a href="/wiki/Bird">bird</a> article is a <a href="/wiki/Stub">'
    'stub</a>. You can help by <a class="external" href="//example.org">expanding it</a>.</i>'
)
MARKS = [
    ("STAR", f'<div class="mw-indicator"><div class="mw-parser-output">{STAR}</div></div>'),
    ("STAR", f'<div class="topicon">{STAR}</div>'),
    ("STAR", '<a class="posterFlag excellent-icon" href="/item/特色"><img src="/a"></a>'),
    ("STAR", "<div>特色词条</div>"),
    ("MARK", f'<div id="featured-star">{STAR}</div>'),
    ("MARK", f'<div id="good-star">{STAR}</div>'),
    ("MARK", '<img src="/Cscr-featured.svg/40px-Cscr-featured.svg.png">'),
    ("MARK", '<p>This is a <a href="/wiki/Star">featured article</a>.</p>'),
    ("MARK", f'<table class="metadata stub">{NOTICE}</table>'),
    ("MARK", f'<div class="asbox"><table>{NOTICE}</table></div>'),
    ("MARK", f'<div id="stub">{STAR}Dieser Artikel ist kurz.</div>'),
    ("MARK", f"<table>{NOTICE}</table>"),
    ("MARK", f'<span {transclusion("z", "Good article")}>Good</span><p about="#z">{STAR}</p>'),
    ("MARK", '<link rel="mw:PageProp/Category" href="./Category:Featured_articles">'),
    ("CATEGORY", '<li><a href="/wiki/Category:Bird_stubs">Bird stubs</a></li>'),
    ("HIDDEN", '<div id="mw-hidden-catlinks"><ul><li><a href="/wiki/Category:A">A</a></ul></div>'),
    ("BADGE", "badge-Q17437796 badge-featuredarticle"),
]


@pytest.mark.parametrize(("place", "mark"), MARKS, ids=range(len(MARKS)))
def test_a_mark_changes_nothing(place, mark):
    pages = [page for page, *_ in SKINS.values()] + [PARSOID, OLD_BAIKE, NEW_BAIKE]
    pages.append(ORDINARY.replace("STAR", "STAR MARK"))
    pages = [page for page in pages if place in page]
    assert pages
    for page in pages:
        assert read_html(filled(page, **{place: mark})) == read_html(filled(page))


def test_words_like_a_mark_stay():
    page = '<h2 id="stub">Stub</h2><table><tr><th class="stub">This is a good article on owls.'
    assert wiki(page).text == "Stub\nThis is a good article on owls."


@pytest.mark.parametrize(
    ("unit", "times"),
    [
        ("<div><li></li>", 30_000),
        ("<b id={}>", 30_000),
        ("<p><font size={}></p>", 5000),
        *((unit, 3000) for unit in ("<div>", "<a href=a>", "<table>", "<table><tr><td>", "<li>")),
        *((unit, 3000) for unit in ("<span></i>", "<b><div></b>", "<div/>", "<body a{}>")),
    ],
)
def test_unclosed_tags_keep_their_text(unit, times):
    tags = "".join(unit.format(i) + "x" for i in range(times))
    article = wiki(f"{tags}<h2>End</h2>")
    assert article.text.count("x") == times
    assert article.blocks[-1] == Block("heading", "End", 2)


def test_an_unclosed_title_does_not_take_the_text_with_it():
    assert read_html(f"<h1>{PROSE * 9}").blocks == [Block("paragraph", PROSE * 9)]


def test_what_follows_deep_nesting_stays_in_its_place():
    deep = "<div>" * 5000 + "Deep" + "</div>" * 5000
    assert read_html(f'<div id="mw-content-text">{deep}<p>After</div>Chrome').text == "Deep\nAfter"


def test_very_many_attributes_and_marks():
    attributes = " ".join(f"a{i}=1" for i in range(100_000))
    assert wiki(f"<p {attributes}>Owls</p>" + '<p class="stub">A</p>' * 10_000).text == "Owls"


def test_odd_characters():
    assert read_html("\ufeff<p>O\x00w\ud800l&#1;s\x01 \n\thunt").blocks == [
        Block("paragraph", "Owls hunt")
    ]
    assert read_html("") == read_html("<frameset></frameset>") == Article()


PIECES = [
    *(f"<{end}{tag}>" for end in ("", "/") for tag in ("p", "div", "b", "a", "table", "li")),
    *(f"<{tag}>" for tag in ("tr", "td", "h1", "h2", "sup", "br", "svg", "script", "frameset")),
    *(f"<div class={name}>" for name in ("mw-parser-output", "stub", "para", "lemma-summary")),
    *("<ol class=references>", "<sup class=reference>", "<a href=#n>", "<a href=//[>", "<p id=n>"),
    *("<img src width=²>", "<a href class rel>", "<link rel=canonical>", "<html class=topicon>"),
    *("<i about=a typeof=mw:Transclusion data-mw>", "<!--", "<", '="', "\ud800", "\x00", "&#1;"),
    *("This is a featured article", "[[", "{{stub}}", PROSE),
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_markup_gives_an_article(page):
    article = read_html(page)
    assert sum(block.text.count(CITATION) for block in article.blocks) <= article.citations
    for block in article.blocks:
        assert block.text == block.text.strip() != ""
        assert (block.level >= 2) == (block.kind == "heading")
    assert looks_like_html(page) in (True, False)


@pytest.mark.parametrize(
    ("source", "is_html"),
    [
        ("<!-- saved -->\n<!DOCTYPE html><p>[[a]] {{b}}</p>", True),
        ('<?xml version="1.0"?><HTML><P>Owls', True),
        ("<! Old comment><title>Owls</title>", True),
        ("<p>Owls hunt.", True),
        ("<p>Type <code>[[Owl]]</code> or {{cite}}.</p>", True),
        ('Owls <a href="/hunt">hunt</a>.', True),
        ("<div>Owls hunt.</div>", True),
        (filled(SKINS["bare"][0]), True),
        ("", False),
        ("Owls hunt if 1 < 2 and a < b.", False),
        ("Owls<br>hunt.<ref>Lee</ref>", False),
        ("<!-- Draft -->Owls hunt.", False),
        ("<div>'''Owls''' [[hunt]].</div>\n== Diet ==\n<p>Mice</p>", False),
        ("<table><tr><td>[[Owl]]</td></tr></table>", False),
        ('The [[HTML]] tag <nowiki><a href="x"></nowiki> is a [[link]].', False),
        (WIKITEXT, False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_html_is_told_from_wikitext_whatever_the_marks(source, is_html):
    marks = ["", "{{Featured article}}", "{{Bird-stub}}\n[[Category:Bird stubs]]"]
    marks += [f'<div id="featured-star">{STAR}</div>', f'<table class="stub">{NOTICE}</table>']
    assert [looks_like_html(f"{source}\n{mark}") for mark in marks] == [is_html] * len(marks)
    assert [looks_like_html(f"{mark}\n{source}") for mark in marks] == [is_html] * len(marks)


@pytest.mark.parametrize("unit", ["<p>", "<p ", "<!--", "{{", "[[a:", '<a b="', "<li><p>"])
def test_telling_broken_markup_does_not_stall(unit):
    assert not looks_like_html("[[Owl]] </p>" + unit * 50_000)


def real_page(name):
    path = present(DATA / "formats" / "html" / f"{name}.html")
    return decode(path.read_bytes())


# Counted in the source with regular expressions: headings by level, less the table of contents and
# the chrome; ids of marks and of footnotes; tables of class wikitable; the two lists' entries.
# Less one hidden category of Dog's, and one mark in a navbox of New Zealand's.
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("parsoid_dog", (16, 30, 345, 237, 0, 8, None)),
        ("skin_hermitian_matrix", (9, 3, 6, 5, 0, 1, 30)),
        ("skin_list", (2, 0, 81, 80, 1, 3, 6)),
        ("skin_mozilla", (8, 28, 76, 72, 0, 3, 37)),
        ("skin_new_zealand_ga", (13, 16, 444, 379, 1, 10, 226)),
        ("zhwiki_rendered_body", (18, 53, 113, 94, 0, None, None)),
    ],
)
@pytest.mark.slow
def test_real_wiki_pages(name, counts):
    page = real_page(name)
    article = read_html(page)
    levels = Counter(min(block.level, 3) for block in article.blocks)
    found = levels[2], levels[3], article.citations, len(article.notes), article.tables
    assert (*found, article.categories, article.languages) == counts
    assert looks_like_html(page)
    for chrome in (
        "[edit]",
        "[1]",
        "displaystyle",
        "Retrieved from",
        "mw-parser",
        "citation needed",
    ):
        assert chrome not in article.text


@pytest.mark.slow
def test_a_real_good_article_without_its_marks():
    page = real_page("skin_new_zealand_ga")
    assert "mw-indicator-good-star" in page
    start, end = page.index('<div class="mw-indicators'), page.index("<h1")
    unmarked = (page[:start] + page[end:]).replace("badge-", "").replace("Good articles", "Others")
    assert read_html(unmarked) == read_html(page)


@pytest.mark.parametrize(
    ("name", "content", "chrome"),
    [
        ("bbc-1", "President Barack Obama has admitted", "Terms of Use"),
        ("folha", "Após rechaçar um encontro", "Copyright Folha"),
        ("heise", "1Password kostet aktuell", "Impressum"),
        ("hukumusume", "がっかりしたイヌの顔", "366日への旅"),
        ("lemonde-1", "Les députés ont, sans surprise", "Mentions légales"),
        ("lwn-1", "A trademark battle in the Arduino", "Eklektix"),
        ("medium-1", "We pushed out the first version", "Sign in"),
        ("pixnet", "一波波接續性低溫寒流", "文章分類"),
        ("qq", "这款产品具有极其重要的意义", "关于腾讯"),
        ("wordpress", "Stack Overflow published its analysis", "Recent Comments"),
    ],
)
@pytest.mark.slow
def test_real_ordinary_pages(name, content, chrome):
    page = real_page(f"site_{name}")
    article = read_html(page)
    assert content in article.text
    assert chrome in page
    assert chrome not in article.text
    assert (article.templates, article.categories, article.languages) == (None, None, None)


@pytest.mark.parametrize("name", ["skin_mozilla", "zhwiki_rendered_body", "site_lwn-1", "site_qq"])
@pytest.mark.slow
def test_putting_tags_in_order_changes_no_real_page(name, monkeypatch):
    page = real_page(name)
    as_it_is = read_html(page)
    monkeypatch.setattr(_nesting, "_MAX_COPIES", -1)
    assert read_html(page) == as_it_is


def test_sections_are_not_taken_for_the_title_or_for_chrome():
    prose = "<p>" + "Owls hunt voles at night. " * 30 + "</p>"
    page = (
        f"<title>Owls of Europe - Birds</title><article><h2>Owls</h2>{prose}"
        f"<section id=navigation><h2>Navigation</h2>{prose}</section></article>"
    )
    assert [block.text for block in read_html(page).blocks if block.level] == ["Owls", "Navigation"]
