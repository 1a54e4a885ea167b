"""Articles of wikis in any language: words, the wiki's own names, and its grades."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import sslda
from sslda import QualityIndexes
from sslda.quality import rank_grades
from sslda.text import TextCleaner

HINDI = "किसान खेती करता है। खिलाड़ी मैदान में है। बारिश हुई।"
GERMAN = "Sie kam am 3. Mai 2001 nach Bonn."
DUTCH = "De kerkuil is een vogel die in Europa leeft en was vroeger algemeen."
ENGLISH = "The barn owl is a bird that lives in Europe."
BY_NAME = ["citations_needed", "cleanup_banners", "infoboxes", "citation_templates"]
BY_NAME += ["appendix_entries"]
STUB_BOX = '<table class="ambox ambox-stub"><tr><td>Te kort.</td></tr></table>'


def one(content, **params):
    return QualityIndexes(**params).transform([content]).iloc[0]


def wiki_page(body):
    return f'<div class="mw-parser-output">{body}</div>'


def transclusion(name, about, content):
    """Return a template as Parsoid gives it, with its name on a first element that is hidden."""
    data = json.dumps({"parts": [{"template": {"target": {"wt": name}, "params": {}}}]})
    first = f"<style about='#{about}' typeof='mw:Transclusion' data-mw='{data}'></style>"
    return f"{first}<span about='#{about}'>{content}</span>"


def assert_same_rows(pages, **params):
    table = QualityIndexes(**params).transform(pages)
    pd.testing.assert_frame_equal(table.drop_duplicates(), table[:1])


@pytest.mark.parametrize(
    ("text", "n_words", "n_sentences"),
    [
        (HINDI, 10, 3),
        (GERMAN, 8, 1),
        ("農家は畑に行く。選手は公園です。雨だ。", 12, 3),
        ("کسان کھیتی کرتا ہے۔ کھلاڑی میدان میں ہے۔ بارش ہوئی۔", 10, 3),  # noqa: RUF001
        ("ชาวนาทำนา นักกีฬาอยู่ในสนาม ฝนตก", 8, 3),
    ],
)
def test_words_and_sentences(text, n_words, n_sentences):
    assert one(text)[["words", "sentence_words"]].tolist() == [n_words, n_words / n_sentences]


def test_commas_of_other_scripts():
    assert one("جاء أحمد، ثم ذهب.")["comma_rate"] == 250


@pytest.mark.parametrize(
    "page",
    [
        "{{Bron?}}",
        "Uilen jagen.{{Bron?}}",
        "Uilen jagen.{{Bron?}}{{reflist}}",
        DUTCH + " Hij heet 仓鸮的名字.",
        DUTCH,
        DUTCH + "{{Bron?}}\n== References ==\n[[Category:Uilen]]",
        "The Dark Side of the Moon är ett album av Pink Floyd.",
        "Pink Floyd [[Kategori:Musik]]",
        HINDI,
        "東京は日本の首都である。",
        wiki_page(f"<p>{DUTCH}"),
    ],
)
def test_what_depends_on_unknown_names_is_unknown(page):
    row = one(page)
    assert row[[*BY_NAME, "inline_cleanup_rate", "date_link_rate", "reading_ease"]].isna().all()


@pytest.mark.parametrize(
    "page",
    [
        "",
        "Owls hunt.",
        "Abad is a village in Iran.{{coord|1|2}}",
        "{{Tennis}}\n* Juan de la Cruz\n* Jan van der Berg\n[[Category:Tennis]]",
        "Santa Cruz, Chile.{{coord}}\n== References ==",
        "仓鸮是一种鸟。{{鸟}}",
        "Abax parallelepipedus (Piller & Mitterpacher, 1783)是一种甲虫。{{甲虫}}",
        "Abax{{甲虫}}[[分类:甲虫]]",
        "倉鴞是一種鳥。{{鳥}}[[分類:鳥]]",
        wiki_page(f"<p>{ENGLISH}"),
    ],
)
def test_english_and_chinese_keep_their_counts(page):
    assert one(page)[BY_NAME].tolist() == [0] * len(BY_NAME)


def test_a_name_that_is_found_counts_on_any_wiki():
    row = one("La chouette est un oiseau.{{refnec}}\n== Voir aussi ==\n* Hibou")
    assert row[["citations_needed", "appendix_entries"]].tolist() == [1, 1]
    assert np.isnan(row["cleanup_banners"])


def test_given_names():
    names = {"citation_needed": ["Sjabloon:Bron?"], "source": ("Citeer *",), "cleanup": []}
    params = {"templates": names | {"footnote": ["Noot"]}, "appendices": ["Externe links"]}
    row = one(
        DUTCH + "{{bron?|mei}}{{Sjabloon:Bron?}}{{Brons}}<ref>{{Citeer_web|titel=Uil}}</ref>"
        "{{noot|Lee}}\n== Externe links ==\nEen site.",
        **params,
    )
    assert row[BY_NAME].tolist() == pytest.approx([2, 0, np.nan, 1, 1], nan_ok=True)
    assert row[["citations", "paragraphs"]].tolist() == [2, 1]
    assert one(DUTCH, **params)[["citations_needed", "appendix_entries"]].tolist() == [0, 0]


def test_given_names_in_html_need_parsoid():
    params = {"templates": {"citation_needed": ["Bron?"], "cleanup": ["Wikificeren"]}}
    tag = transclusion("Bron?", "a", '<sup class="Template-Fact">[bron?]</sup>')
    row = one(wiki_page(f"<p>{DUTCH}{tag}{transclusion('Bron?', 'b', '[bron?]')}"), **params)
    assert row[["text", "citations_needed", "cleanup_banners"]].tolist() == [DUTCH, 2, 0]
    assert np.isnan(one(wiki_page(f"<p>{DUTCH}"), **params)["citations_needed"])


@pytest.mark.parametrize("text", ["", "Uilen jagen.", DUTCH, ENGLISH, HINDI, "Owls.{{x}}"])
def test_marks_change_no_column_in_any_language(text):
    params = {"templates": {"grade": ["Utmärkt", "*-stump"], "cleanup": ["Bird*"]}}
    marks = ["{{utmärkt|[[A]] {{cn}}}}", "{{Mall:Fugl-stump}}", "[[Kategori:Utmärkt]]"]
    marks += ["{{bird-stub}}", "[[Category:Bird stubs]]", "[[Categorie:Beginnetje]]", STUB_BOX]
    marks += ['{| class="ambox ambox-stub"\n| Te kort.\n|}']
    assert_same_rows([text, *(f"{text}\n{mark}" for mark in marks)], **params)

    marks = [transclusion(name, "a", "Een ster") for name in ("Utmärkt", "Good article")]
    marks += ['<div class="ambox box-Utmärkt">Een ster</div>', "{{Utmärkt}}"]
    assert_same_rows([wiki_page(f"<p>{text}</p>{mark}") for mark in ["", *marks]], **params)


@pytest.mark.parametrize("form", [wiki_page, str, "<html><body>{}".format])
def test_a_banner_that_states_a_grade_changes_no_column(form):
    notice = "This bird article is a stub. You can help Wikipedia by expanding it."
    classes = ["ambox ambox-stub", "ambox mbox-stub", "box-Bird-stub ambox", "ambox ambox-good"]
    classes += ["metadata featured-article", "stubbox"]
    banners = [f'<div class="{name}"><a href="/wiki/A">Short</a></div>' for name in classes]
    banners += [STUB_BOX, f'<table class="ambox"><tr><td>{notice}</table>']
    assert_same_rows([form(f"<p>{ENGLISH}</p>{banner}") for banner in ["", *banners]])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"templates": ["Bron?"]}, "must be a dict"),
        ({"templates": {"fact": ["Bron?"]}}, "key 'fact'.*citation_needed"),
        ({"templates": {"grade": "Etalage"}}, r"templates\['grade'\] must be a list"),
        ({"templates": {"grade": ["{{Etalage}}"]}}, "without brackets"),
        ({"templates": {"grade": ["*"]}}, "no name"),
        ({"templates": {"grade": [None]}}, "no name"),
        ({"templates": {"grade": ["A_b"], "cleanup": ["a B"]}}, "'grade' and 'cleanup'"),
        ({"appendices": "Bronnen"}, "appendices must be a list"),
        ({"rules": 3}, "rules must be"),
    ],
)
def test_bad_names(params, message):
    with pytest.raises(ValueError, match=message):
        QualityIndexes(**params).fit([DUTCH])


def test_given_names_are_saved_and_cloned(tmp_path):
    model = QualityIndexes(templates={"citation_needed": ["Bron?"]}, appendices=["Bronnen"])
    sslda.save(model, tmp_path / "model")
    for twin in sslda.load(tmp_path / "model"), clone(model):
        assert twin.get_params() == model.get_params()


@pytest.mark.parametrize(
    "switch",
    [
        *["__KEIN_INHALTSVERZEICHNIS__", "__БЕЗ_ОГЛАВЛЕНИЯ__", "__无目录__", "__notoc__"],
        *["\uff3f\uff3f目次\uff3f\uff3f", "__بی\u200cفهرست__", "__უგალერეო__", "__अनुक्रम_नहीं__"],  # noqa: RUF001
    ],
)
def test_a_behaviour_switch_is_dropped(switch):
    assert one(f"{switch}{switch}\nEulen __KEIN_INDEX__jagen.")["text"] == "Eulen jagen."
    assert (
        one(f"<nowiki>__A_B__</nowiki> __init__ ____\n{switch}")["text"] == "__A_B__ __init__ ____"
    )


@pytest.mark.parametrize("text", ["这是__重要__的内容。", "यह __ज़रूरी__ है।"])
def test_markdowns_bold_is_no_switch(text):
    assert one(text)["text"] == text


@pytest.mark.parametrize(
    "scale",
    [
        "小作品 初 丙 乙 优良 甲 典范",
        "小作品級 初級 丙級列表 乙級列表 甲級列表 特色列表",
        "SL List CL BL Bplus GA AL FL",
        "Taslak Başlangıç C B KM SM",  # noqa: RUF001
        "születő vázlatos teljes kitüntetett",
        "بذرة بداية ج ب م.ج أ م.مخ",
        "stub outline usable guide star",
    ],
)
def test_known_scales(scale):
    grades, _ = rank_grades(np.array(sorted(scale.split()), object), None)
    assert grades.tolist() == scale.split()


def test_a_list_ranks_with_its_article():
    assert rank_grades(np.array(["B", "BL", "C", "CL"], object), None)[1].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("unit", ["<b><p>x", "<p>x</p>", "<p></p></p>"])
@pytest.mark.parametrize("model", [QualityIndexes(), TextCleaner()])
def test_a_page_of_too_many_elements_is_refused(model, unit):
    page = unit * (10_000_000 // len(unit))
    for huge in page, page.encode():
        with pytest.raises(ValueError, match=r"Row 1 of X has [\d,]+ HTML elements.*cut it"):
            model.transform(["<p>Owls", huge])


def test_a_model_of_format_1_keeps_its_rules(tmp_path):
    """The values are those of the release that wrote the file."""
    old = sslda.load(Path(__file__).parents[1] / "models" / "v1" / "indexes_wiki.sslda")
    sslda.save(old, tmp_path / "model")
    switch, banner = "__KEIN_INHALTSVERZEICHNIS__", wiki_page(STUB_BOX)
    for model in old, sslda.load(tmp_path / "model"):
        table = model.transform([HINDI, GERMAN, DUTCH + "{{Bron?}}", switch, banner, "أحمد، ذهب"])
        assert table["sentence_words"][:2].tolist() == [20, 4]
        assert table.loc[2, BY_NAME].tolist() == [0] * len(BY_NAME)
        assert table["reading_ease"].notna()[2]
        assert (table["text"][3], table["cleanup_banners"][4]) == (switch, 1)
        assert table["comma_rate"][5] == 0
