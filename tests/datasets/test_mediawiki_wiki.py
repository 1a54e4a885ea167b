"""Both readers against a real MediaWiki, which .ci/mediawiki serves. The tests only read it."""

import os
from urllib.parse import urlencode
from urllib.request import urlopen

import pandas as pd
import pytest
from mediawiki_samples import LONG_TITLES, NOW, OWL, OWL_TEXT

from sslda.datasets import fetch_mediawiki, read_mediawiki_export

WIKI = os.environ.get("SSLDA_TEST_WIKI", "")
ARTICLES = ["Café: 鸟", "Hawk", *LONG_TITLES, "Owl", "Wren"]
QUICK = {"history": False, "links": False}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not WIKI, reason="SSLDA_TEST_WIKI is unset; .ci/mediawiki serves a wiki and sets it"
    ),
]


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def export_of(titles, folder, **options):
    form = urlencode({"title": "Special:Export", "pages": "\n".join(titles), **options})
    with urlopen(WIKI.replace("api.php", "index.php"), form.encode(), timeout=60) as response:
        (folder / "export.xml").write_bytes(response.read())
    return folder / "export.xml"


def test_every_index_across_continued_replies():
    # The wiki gives four items a reply, and Owl has more of each kind.
    owl, hawk = fetch_mediawiki(WIKI, ["Owl", "Hawk"], now=NOW).to_dict("records")
    assert {name: owl[name] for name in OWL} == OWL
    assert (owl["content"], owl["grade"]) == (OWL_TEXT, "")
    assert (owl["languages"], hawk["languages"]) == (6, 0)
    assert owl["watchers"] == 3
    assert pd.isna(hawk["watchers"])
    names = {"Nest": 100, "Image": 6, "File": 6, "Project": 4, "Birdwiki": 4}
    assert names.items() <= owl["namespaces"].items()
    assert owl["namespaces"] is hawk["namespaces"]


def test_now_is_the_servers_time():
    (owl,) = fetch_mediawiki(WIKI, ["Owl"], links=False).to_dict("records")
    assert owl["as_of"] - owl["created"] > pd.Timedelta(days=365 + 30)
    assert owl["age_days"] == pytest.approx((owl["as_of"] - owl["created"]) / pd.Timedelta(days=1))
    assert (owl["edits"], owl["recent_edits"]) == (7, 0)
    assert pd.isna(owl["in_degree"])


def test_each_title_gives_its_row():
    leads_to = {
        "hawk": "Hawk",
        "night_bird": "Owl",
        " Owl#Diet": "Owl",
        "Twice removed": "Owl",
        "Cafe\u0301:_鸟": "Café: 鸟",
        "nest:hawk": "Nest:Hawk",
    }
    faulty = ["Dodo", "Broken", "Loop", "a<b", "Owl|Hawk", "", "#", "Special:Random", "mw:API"]
    faulty += ["\x00", "\ud800", "鸟" * 400, *(f"{'鸟' * 80} {number}" for number in range(60))]
    titles = [*leads_to, *faulty, "hawk"]
    articles = fetch_mediawiki(WIKI, titles, missing="keep", **QUICK)
    assert articles["title"].tolist() == [*leads_to.values(), *faulty, "Hawk"]
    assert articles["content"].isna().tolist() == [title in faulty for title in titles]
    assert articles["edits"].isna().all()


def test_missing_pages_are_named_or_skipped():
    titles = ["Dodo", "Hawk", "Broken", "Loop", "a<b"]
    reasons = r"'Dodo' \(no such page\), 'Broken' \(no page 'Dodo'\), 'Loop' \(a loop.*not a valid"
    with pytest.raises(ValueError, match=rf'{reasons}.*missing="keep"'):
        fetch_mediawiki(WIKI, titles)
    assert fetch_mediawiki(WIKI, titles, missing="skip", **QUICK)["title"].tolist() == ["Hawk"]


@pytest.mark.parametrize(
    ("options", "titles"),
    [
        ({"category": "Birds"}, ARTICLES),
        ({"category": "category:birds", "limit": 2}, ARTICLES[:2]),
        ({"category": "Good_articles"}, ["Café: 鸟", "Hawk"]),
    ],
    ids=["articles", "limit", "talk pages"],
)
def test_category(options, titles):
    articles = fetch_mediawiki(WIKI, **options, **QUICK)
    assert articles["title"].tolist() == titles
    assert articles["content"].str.contains("Category:Birds").all()


@pytest.mark.parametrize(
    ("category", "message"),
    [("Animals", "such as 'Category:Birds'"), ("Fish", "spelling"), ("a<b", "Category:a<b")],
)
def test_a_category_without_articles(category, message):
    with pytest.raises(ValueError, match=message):
        fetch_mediawiki(WIKI, category=category)


def test_pages_that_were_no_articles_yet():
    with pytest.raises(ValueError, match=r"'Owl' \(created after.*'Wren' \(a redirect at"):
        fetch_mediawiki(WIKI, ["Owl", "Wren"], now="2020-01-01", **QUICK)


@pytest.mark.parametrize(
    ("now", "owl_text"),
    [(NOW, OWL_TEXT), ("2020-06-15", None), ("2020-07-01", "Fourth.")],
    ids=["latest", "suppressed", "earlier"],
)
def test_the_export_and_the_api_agree(now, owl_text, tmp_path):
    redirects = ["Strix", "Night bird", "Owls", "Owlet", "Bubo", "Twice removed", "Nest:Owl"]
    file = export_of([*ARTICLES, *redirects, "Talk:Hawk"], tmp_path, history=1)
    exported = read_mediawiki_export(file, now=now)
    fetched = fetch_mediawiki(WIKI, ARTICLES, now=now, missing="skip", links=now == NOW)
    assert exported["namespaces"][0].items() <= fetched["namespaces"][0].items()
    same = exported.columns.drop(["namespaces", "watchers", "languages"])
    if now != NOW:  # the API knows only the present links
        same = same.drop(["redirects", "in_degree"])
    pd.testing.assert_frame_equal(exported[same], fetched[same])
    assert fetched.set_index("title")["content"]["Owl"] == owl_text


def test_an_export_of_the_current_revision(tmp_path):
    (owl,) = read_mediawiki_export(export_of(["Owl"], tmp_path, curonly=1)).to_dict("records")
    assert owl["content"] == OWL_TEXT
    assert all(pd.isna(owl[name]) for name in ["created", "edits", "authors", "recent_edits"])


def test_another_of_the_wikis_addresses_is_not_the_api():
    with pytest.raises(ValueError, match=r"did not answer as MediaWiki's API.*api\.php"):
        fetch_mediawiki(WIKI.replace("api.php", "load.php"), ["Owl"])
