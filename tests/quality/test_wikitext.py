"""The wikitext reader: cases, marks of the grade, broken markup, and a real parser as oracle."""

import re
import tracemalloc

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sslda import QualityIndexes
from sslda.quality._markup import Picture
from sslda.quality._markup.mediawiki import normalize_title
from sslda.quality._markup.wikitext import read_wikitext

ARTICLE = """{{Infobox bird
| name = Owl
| image = Barn owl.jpg
| call = Hoot.ogg
}}
'''Owls''' are [[bird]]s that hunt [[Mouse|mice]].<ref name="a">{{cite web|url=http://example.org/a.jpg
|title=Owls|publisher=Bird Trust|accessdate=2010-05-06}}</ref>
They fly {{convert|5|km|mi}} a night.{{cn}}

== Diet ==
They eat [[mouse#Wild|mice]] &amp; voles.<ref name="a" />
=== Voles ===
* Bank vole
{| class="wikitable"
! Prey !! Share
|-
| style="color:red" | Vole || 40%
|}
== References ==
{{reflist}}
[[Category:Birds]]
[[fr:Hibou]]
"""


def indexes(*articles):
    return QualityIndexes(markup="wikitext").transform(articles)


def test_a_whole_article():
    row = indexes(ARTICLE).iloc[0]
    assert row["text"].split("\n") == [
        "Owls are birds that hunt mice. They fly 5 km a night.",
        *["Diet", "They eat mice & voles.", "Voles", "Bank vole"],
        *["Prey", "Share", "Vole", "40%", "References"],
    ]
    expected = {
        **{"length": len(row["text"]), "sections": 2, "subsections": 1, "pictures_and_tables": 2},
        **{"citations": 2, "out_degree": 2, "languages": 1, "footnotes": 1, "categories": 1},
        **{"infoboxes": 1, "infobox_fields": 3, "citations_needed": 1, "citation_templates": 1},
        **{"fields_per_source": 4, "latest_source_year": 2010, "external_links": 1, "words": 16},
    }
    assert row[list(expected)].to_dict() == expected


def test_a_picture_and_a_category_are_no_links():
    source = "Owls hunt. [[File:Owl.jpg|thumb|200px|An owl]] [[Category:Birds]]"
    row = indexes(source).iloc[0]
    assert row[["text", "pictures_and_tables", "out_degree"]].tolist() == ["Owls hunt.", 1, 0]
    assert read_wikitext(source).pictures == [Picture("An owl")]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A.{{sfn|Lee|2001}} B.<ref name=a>x</ref> C.<ref name=a/> <!-- <ref>no</ref> -->", 3),
        ("A.<ref>{{harvnb|Lee|2001}}</ref> B.<REF>x</REF >", 2),
        ("A.<ref name=a/><references><ref name=a>x</ref></references>", 1),
        ("A.<ref name=a/>{{reflist|refs=<ref name=a>x</ref><ref name=b>y</ref>}}", 1),
        ("<nowiki><ref>x</ref></nowiki><references/><math><ref>x</ref></math>", 0),
        ("A.{{r|a|b|c}} B ({{harvnb|Lee|2001}}).", 4),
        ("{{Infobox|size=5<ref>x</ref>}}", 1),
        ("A.<ref>never closed. B.<ref>x</ref>", 2),
    ],
)
def test_citations(source, expected):
    assert read_wikitext(source).citations == expected


def test_templates_give_a_footnote_its_words():
    notes = (
        "{{sfn|Lee|2001|p=3}}<ref>{{harvnb|Lee|2001|p=3}}</ref><ref>{{cite book|last=Lee|year=2001"
    )
    assert read_wikitext(notes + "|page=3|url=http://a}}</ref>").notes == ["Lee 2001 p. 3"] * 3


def test_headings_as_tags_and_tables_in_templates():
    row = indexes("<h2>Diet</h2>\nVoles.{{collapse|\n{|\n| a\n|}\n}}").iloc[0]
    assert row[["text", "sections", "pictures_and_tables"]].tolist() == ["Diet\nVoles.", 1, 1]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{x|a=A.jpg{{!}}border|b=B.jpg<br>Owl|c=C.jpg<ref>x</ref>}}{{Commons|File:D.jpg}}", 3),
        ("[[Datei:A.JPG|mini]] [[文件:B.png|缩略图|鸮]] [[Файл:C.svg]] [[Unheardof:D.webp]]", 4),
        ("<gallery>\nFile:A.jpg|One\nB.png\n\nC.ogg\n</gallery>", 2),
        ("{{Multiple image|image1=A.jpg|image2 = File:B.png }}{{Wide image|C.jpeg|900px}}", 3),
        ("{{Infobox|image=[[File:A.jpg|200px]]|map=B.svg<!-- new -->}}", 2),
        ("[[File:A.jpg|thumb|With [[File:B.png|20px]] and [http://example.org a link]]]", 2),
        ("[[:File:A.jpg]] [[Media:A.jpg]] [[File:A.ogg]] {{x|url=http://example.org/a.png}}", 0),
    ],
)
def test_pictures(source, expected):
    article = read_wikitext(source)
    assert (len(article.pictures), article.links) == (expected, [])


def test_links_in_other_namespaces_and_languages():
    article = read_wikitext(
        "[[barn_owl#Diet|owls]] [[Star Wars: A New Hope]] [[2001:A Film]] [[#Diet]] [[:fr:Hibou]] "
        "[[wikt:owl|owl]] [[Help:Owls|help]] [[Vorlage:Eule|t]] [[:Category:Owls|more]] "
        "[[Kategorie:Eulen]] [[分类:鸟]] [[Catégorie:Oiseau|H]] [[de:Eulen]] [[sa:उलूकः]]"
    )
    assert article.links == ["Barn owl", "Star Wars: A New Hope", "2001:A Film"]
    assert (article.categories, article.languages) == (3, 2)
    assert article.text.endswith("fr:Hibou owl help t more")


def test_a_wikis_own_namespaces():
    source = "[[Shelf:Owls]] [[Recipe:Soup|soup]]"
    table = pd.DataFrame({"content": source, "namespaces": [None, {"Shelf": 14, "Recipe": 100}]})
    rows = QualityIndexes().transform(table)[["text", "out_degree", "categories"]]
    assert rows.to_numpy().tolist() == [["Shelf:Owls soup", 2, 0], ["soup", 0, 1]]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("<nowiki>[[a]] ''b''</nowiki>", "[[a]] ''b''"),
        ("a < b > c, AT&T &parameter &eacute;", "a < b > c, AT&T &parameter é"),
        ("a<br/>b <small>c</small> __NOTOC__[http://example.org d]", "a b c d"),
        ("__init__ {{convert|5|to|10|km|mi}} {{frac|1|2}}", "__init__ 5 to 10 km 1/2"),
        ("{{lang|fr|hibou}} {{nowrap|[[a|b=c]]}}", "hibou b=c"),
        ("-{zh-hans:计算机; zh-hant:電腦}-和-{鸮}-", "计算机和鸮"),
        ("\ufeff== A ==\r\nb\r\nc\r\n\r\nd", "A\nb c\nd"),
        ("a {{unclosed|b [[c]] d", "a unclosed|b c d"),
        ("a {{x|[[unclosed}} b ]] }} c", "a b c"),
        ("{|\n| a\n== B ==\nc <!-- d", "a\nB\nc"),
    ],
)
def test_text(source, text):
    assert read_wikitext(source).text == text


MARKS = [
    *["{{featured article}}", "{{Featured_Article|small=yes}}", "{{ featuredarticle }}"],
    *["{{Template:Featured list}}", "{{good article}}", "{{GA}}", "{{Good article <!-- x -->}}"],
    *["{{stub}}", "{{US-bird-stub|date=May 2010}}", "{{owl-stub|[[Owl]]|image=Owl.png}}"],
    *["{{Link FA|de}}", "{{link GA|fr}}", "{{FA link|es}}", "{{WikiProject Birds|class=B}}"],
    *["[[Category:Bird stubs]]", "[[category:Featured articles| ]]", "[[Category:Good_articles]]"],
    *["[[Category:GA-Class bird articles]]", "[[File:Cscr-featured.svg|14px|A star]]"],
    *["{{Article de qualité|oldid=1}}", "{{Ébauche|oiseau}}", "{{典范条目}}", "{{鸟类小作品}}"],
    *['<indicator name="featured-star">[[File:Star.svg]]</indicator>', "<!-- {{stub}} -->"],
    *["[[Category:鳥類小條目]]", "[[Category:乙级鸟类条目]]", "[[:Category:Good  articles]]"],
    *["{{Asbox|image=Owl.jpg}}", "[[Wikipedia:Featured articles|A featured article]]"],
    "This [[bird]] article is a [[Wikipedia:Stub|stub]]. You can [[WP:FIX|help]] Wikipedia by "
    "[{{fullurl:{{FULLPAGENAME}}|action=edit}} expanding it].",
    '{| class="metadata stub"\n| [[File:Owl.png|30px]] || A stub.\n|}',
]


@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_of_the_grade_changes_no_column(mark):
    lines = ARTICLE.splitlines(keepends=True)
    marked = [ARTICLE.replace(" They", f" {mark} They", 1), mark + ARTICLE, ARTICLE + mark]
    marked += [ARTICLE.replace(word, word + mark) for word in ("hunt ", "Diet ==", "Bird Trust")]
    marked += ["".join([*lines[:n], mark, "\n", *lines[n:]]) for n in range(len(lines) + 1)]
    table = QualityIndexes().transform([ARTICLE, *marked])
    assert len(table.drop_duplicates()) == 1
    assert len(QualityIndexes().transform(["", mark]).drop_duplicates()) == 1


@pytest.mark.parametrize("form", ["{}", "<p>{}</p>"])
def test_a_mark_takes_no_other_words_with_it(form):
    text = "A mock is a kind of stub. You can make a good article by expanding it."
    marks = [
        "This bird article is a stub. You can help Wikipedia by adding missing information.",
        "这是一篇与鸟类相关的小作品。你可以通过编辑或修订扩充其内容。",
        "{{stub}} [[Category:Bird stubs]]",
    ]
    pages = [form.format(text), *(form.format(f"{text} {mark}") for mark in marks)]
    assert QualityIndexes().transform(pages).drop_duplicates()["text"].tolist() == [text]


def test_wikitext_may_mention_a_tag_of_html():
    assert QualityIndexes().transform(["The <title> tag names a [[page]]."])["out_degree"][0] == 1


UNCLOSED = [
    *["<div>[[a|{{b|", "<ref>", "<ref ", "<ref name=", "<gallery>", "<nowiki>", "<!--", "{{", "[["],
    *["[[File:a.jpg|", "[http://a ", "{|\n", "-{", "=", "'", "&", "<", " ", "a", ". ", "1", "\n"],
    *[
        "}}",
        "]]",
        "<references><ref>",
        "This is a stub. You can help ",
        "{{a|b=",
        "\xa0",
        "-{zh:",
        "p. 1",
    ],
]


@pytest.mark.parametrize("piece", UNCLOSED)
def test_broken_markup_keeps_its_row_and_its_neighbours(piece):
    # Quadratic work on a piece repeated so often would take minutes.
    table = indexes(ARTICLE, "Owls hunt. " + piece * 40_000, ARTICLE)
    assert table["text"][1].startswith("Owls hunt.")
    pd.testing.assert_series_equal(table.iloc[0], table.iloc[2], check_names=False)


@pytest.mark.parametrize(
    "form", ["[[File:a.jpg|%s]]", "[[%s]]", "{{%s}}", "{{a|%s}}", "<ref>%s</ref>"]
)
def test_long_runs_inside_closed_markup(form):
    runs = [piece * (100_000 // len(piece)) for piece in ("1", "a", " ", "_", "a=", "p.1", "1x")]
    assert indexes(*("Owls. " + form % run for run in runs))["text"].str.startswith("Owls.").all()


@pytest.mark.parametrize(("opener", "closer"), [("{{nowrap|a ", "}}"), ("[[a|b ", "]]")])
def test_deep_nesting_keeps_its_words(opener, closer):
    text = read_wikitext(f"Owls {opener * 20_000}hunt{closer * 20_000} mice.").text
    assert text.startswith("Owls")
    assert text.endswith("hunt mice.")


def test_memory_on_unclosed_markup_is_about_linear():
    def peak(n_groups):
        tracemalloc.start()
        try:
            read_wikitext("<div><ref>[[a|{{b|" * n_groups)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(8000) < 5 * peak(2000)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*UNCLOSED, "</ref>", "</gallery>", "|", "-->", "\ud800", "鸮"])))
def test_any_soup_of_markup_gives_numbers(pieces):
    row = indexes("".join(pieces)).iloc[0]
    assert row["length"] == len(row["text"])
    assert not re.search("[\x00-\x02]", row["text"])
    assert not row[1:].astype(float).abs().eq(float("inf")).any()


@pytest.mark.slow
def test_counts_agree_with_mwparserfromhell_on_real_articles(enwiki):
    mwparserfromhell = pytest.importorskip("mwparserfromhell")
    agreed = []
    for source in [row["wikitext"] for row in enwiki("train")[:100]]:
        ours, theirs = read_wikitext(source), mwparserfromhell.parse(source, skip_style_tags=True)
        levels = [block.level for block in ours.blocks if block.kind == "heading"]
        refs = [tag for tag in theirs.filter_tags() if str(tag.tag).lower() == "ref"]
        titles = [str(link.title) for link in theirs.filter_wikilinks()]
        links = {normalize_title(title) for title in titles if not re.search("[:{]", title)} - {""}
        prose = " ".join(block.text for block in ours.blocks if block.kind == "paragraph")
        words, known = (set(re.findall(r"\w+", text)) for text in (prose, theirs.strip_code()))
        agreed.append(
            {
                "headings": levels == [max(2, head.level) for head in theirs.filter_headings()],
                "notes": len(ours.notes) >= sum(bool(tag.contents.strip()) for tag in refs),
                # It reads neither galleries nor the words of templates, and we do.
                "links": links <= set(ours.links),
                "other links": len({x for x in ours.links if ":" not in x} - links) < 10,
                "words": len(words & known) >= 0.9 * len(words),
            }
        )
    assert (pd.DataFrame(agreed).mean() >= 0.97).all(), pd.DataFrame(agreed).mean()
