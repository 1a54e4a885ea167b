"""From pages to words."""

import pickle
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest
from conftest import DATA, present
from hypothesis import given
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

from sslda import SemiSupervisedLDA
from sslda.text import MAX_LENGTH, CleanPage, TextCleaner, _cleaner, _tokenize, check_pages
from sslda.text._languages import LANGUAGES, stop_words_of
from sslda.text._tokenize import find_words
from sslda.text._unicode import normalize

PAGES = ["<h1>The disks</h1>RAID", "Der Bär und die Eule", "die casting", ""]
WORDS = ["disks raid", "bär eule", "die casting", ""]


def clean(page, **params):
    return TextCleaner(**params).transform([page])[0]


@pytest.mark.parametrize(
    ("page", "words"),
    [
        (
            "Cafe\u0301 CAFÉ \uff43\uff41\uff46é ca\xadfé \ufb01n Java™",
            "café café café café fin java",
        ),
        ("It\u2019s Ann\u2019s; they're the boys' toys", "it is ann they are the boys toys"),
        ("can't won't shouldn't've I'm O'Brien's", "can not will not should not have i am o'brien"),
        ("BTW, gonna post pics", "by the way going to post pictures"),
        (
            "C++, C#, g++ and C++'s x; C++11 a+b a++b page#top",
            "c++ c# g++ and c++ x c++11 a b a b page top",
        ),
        (
            "Windows 3.1, 1,000 x-rays, 486DX. U.S.A. _a_b_",
            "windows 3.1 1,000 x rays 486dx usa a b",
        ),
        ("a (https://x.org/p?q=1) b www.x.de/y c x.com/y d ssh://x e", "a b c d e"),
        ("a <ann.lee+x@mail.example.org>, mailto:b@x.org b tcp/ip @ann", "a b tcp ip ann"),
        ("fish &amp; chips&#39;s AT&T", "fish chips at t"),
        ("हिन्दी भाषा। اللُّغَة İSTANBUL", "हिन्दी भाषा اللغة istanbul"),
        ("C'est l'eau dont il parle", "c est l eau dont il parle"),
        ("東京大学のコンピューター", "東京 京大 大学 の コンピューター"),
        ("น้ำดี 한국어 사전", "น้ำ ำดี 한국어 사전"),
    ],
)
def test_spelling(page, words):
    assert clean(page, stop_words=None) == unicodedata.normalize("NFC", words)


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("Wow, it's the fire system bill of interest", "fire system bill interest"),
        ("The X server in C, 2 computers", "x server c 2 computers"),
        ("die", "die"),
        ("MIT war DOS", "mit war dos"),
        ("Hotels in Los Angeles and Las Vegas", "hotels los angeles las vegas"),
        ("José's café in Paris", "josé café paris"),
        ("Die Not der Stadt war groß", "not stadt groß"),
        ("Bague en or", "bague or"),
        ("l'eau", "eau"),
        ("C'est le langage C", "langage c"),
        ("El perro come con los niños", "perro come niños"),
        ("O cão não está em casa", "cão casa"),
        ("La storia dell'arte nella città", "storia arte città"),
        ("Het huis van een kat", "huis kat"),
        ("Сова и мышь of the night", "сова мышь night"),
        ("Här är en and på sjön", "här är en and på sjön"),
        ("Żółw idzie do domu, to już późno", "żółw idzie do domu to już późno"),
        ("我们的经济发\n展 of the GDP", "经济 发展 gdp"),
        ("Ann's owls in a café, 北京大学", "ann owls café 北京 京大 大学"),
        ("犬は肉です", "犬 肉"),
    ],
)
def test_each_page_gets_the_stop_words_of_its_language(page, words):
    assert clean(page) == words


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"language": "en"}, "die café owl"),
        ({"language": "de"}, "the café don't owl"),
        ({"language": "other"}, "the die café don't owl"),
        ({"stop_words": "de"}, "the café do not owl"),
        ({"stop_words": ["CAFE\u0301", "Don't"]}, "the die owl"),
        ({"stop_words": np.array(["the"]), "extra_stop_words": {"owl"}}, "die café do not"),
        ({"extra_stop_words": ["Owl"]}, "die café"),
    ],
)
def test_choosing_stop_words(params, words):
    assert clean("The die café don't owl", **params) == words


@pytest.mark.parametrize("language", LANGUAGES)
def test_stop_words_are_spelled_as_words_are(language):
    for word in stop_words_of(language):
        assert find_words(normalize(word)) == [word.removesuffix("'")]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"language": "xx"}, "pass 'other', and a list"),
        ({"language": None}, "language must be"),
        ({"stop_words": "english"}, "one of 'en'"),
        ({"stop_words": iter(["a"])}, "stop_words must be a list"),
        ({"extra_stop_words": "home"}, "extra_stop_words must be a list"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"language": "ko", "stem": True}, "no stemmer"),
        ({"stop_words": "ta"}, "codes that have a list"),
        ({"tokenizer": "spacy"}, "tokenizer must be a function"),
        ({"rules": 3}, "from 1 to 2"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        TextCleaner(**params).fit(PAGES)


def test_chinese_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    with pytest.raises(ImportError, match=r'Row 1 of X .* the extra "zh"'):
        TextCleaner().transform(["owl", "猫头鹰"])
    assert clean("猫头鹰", language="en") == "猫头 头鹰"
    assert clean("Ann Lee (李安) makes films") == "ann lee 李安 makes films"


@pytest.mark.parametrize(
    "wrap",
    [
        *[list, tuple, iter, np.array, pd.Series, pd.DataFrame],
        lambda rows: np.array(rows)[:, np.newaxis],
        lambda rows: [row.encode() for row in rows],
        lambda rows: [row.encode("utf-16") for row in rows],
    ],
)
def test_every_container_gives_one_result(wrap):
    words = TextCleaner().fit_transform(wrap(PAGES))
    assert words.dtype == object
    assert words.tolist() == WORDS


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one page", "single string"),
        ([], "0 samples"),
        (["a", None], "Row 1 of X is None.*fillna"),
        (pd.Series(["a", np.nan]), "Row 1 of X is nan"),
        (["a", ["b"]], "Row 1 of X is a list"),
        ([1, 2], "holds no text"),
        (pd.DataFrame({"url": ["a"], "html": ["b"]}), "2 columns"),
        (["a", b"a" * (MAX_LENGTH + 1)], "Row 1 of X has 10,000,001 bytes"),
    ],
)
def test_bad_input(X, message):
    with pytest.raises(ValueError, match=message):
        TextCleaner().transform(X)


def test_binary_files_keep_their_rows_with_one_warning():
    with pytest.warns(UserWarning, match="without words: 1, 2, .* 10 and 2 more") as caught:
        words = TextCleaner().transform(["owl", *[b"%PDF-1.7 obj"] * 12, "bat"])
    assert words.tolist() == ["owl", *[""] * 12, "bat"]
    assert len(caught) == 1


@pytest.mark.slow
def test_processes_and_forgetting_change_nothing(monkeypatch, capsys):
    monkeypatch.setattr(_cleaner, "_CHARACTERS_PER_BATCH", 30)
    monkeypatch.setattr(_tokenize, "_MAX_CACHED", 2)
    for n_jobs in (1, 2):
        assert TextCleaner(n_jobs=n_jobs, verbose=1).transform(PAGES * 2).tolist() == WORDS * 2
        assert "8/8" in capsys.readouterr().err


@given(st.lists(st.text() | st.text("al'c+#.1 die und the猫のก\u0301"), min_size=1))
def test_a_page_gives_the_same_words_in_any_batch(pages):
    pages = ["".join(c for c in page if c >= " ") for page in pages]
    together = TextCleaner().transform(pages).tolist()
    assert together == [clean(page) for page in pages]
    assert together == [" ".join(words.lower().split()) for words in together]


def test_in_pipelines():
    cleaner = pickle.loads(pickle.dumps(clone(TextCleaner(extra_stop_words=["raid"]))))
    assert make_pipeline(cleaner).transform(PAGES)[0] == "disks"
    steps = make_pipeline(cleaner, TfidfVectorizer())
    columns = make_column_transformer((steps, ["page"]), verbose_feature_names_out=False)
    assert columns.fit_transform(pd.DataFrame({"page": PAGES})).shape == (4, 5)
    assert columns.get_feature_names_out().tolist() == ["bär", "casting", "die", "disks", "eule"]
    topics = make_pipeline(cleaner, SemiSupervisedLDA(seed_words={"a": ["disks"], "b": ["eule"]}))
    assert topics.set_output(transform="pandas").fit_transform(PAGES).shape == (4, 2)


def test_table_output_does_not_reach_the_vectorizer():
    with config_context(transform_output="pandas"):
        assert make_pipeline(TextCleaner(), CountVectorizer()).fit_transform(PAGES).shape == (4, 6)


def test_headings_are_cleaned_in_the_language_of_their_page():
    pages = check_pages(["<title>Die Not</title><p>Sie ist auch in der Stadt", "The owl"])
    assert TextCleaner()._clean_parts(pages) == [
        CleanPage("not", "not stadt"),
        CleanPage("", "owl"),
    ]


@pytest.mark.parametrize(
    ("seed", "spelled"),
    [
        ("Cafe\u0301", "café"),
        ("The Who", "the who"),
        ("Alzheimer\u2019s", "alzheimer"),
        ("X-Ray*", "x ray*"),
        ("*ball", "*ball"),
        ("C++*", "c++*"),
        ("pics", "pictures"),
        ("经济*", "经济*"),
        ("经济发展", "经济发展"),
        ("?!", ""),
    ],
)
def test_seeds_are_spelled_as_text_is(seed, spelled):
    assert TextCleaner()._reading([]).name(seed) == spelled


@pytest.mark.parametrize(
    ("name", "kept", "dropped"),
    [
        ("bbc-1", "obama", "the"),
        ("folha", "taça", "não"),
        ("heise", "passwörter", "und"),
        ("hukumusume", "童話", "の"),
        ("lemonde-1", "assemblée", "les"),
        ("pixnet", "新竹", "的"),
        ("qq", "人工智能", "的"),
    ],
)
@pytest.mark.slow
def test_real_pages(name, kept, dropped):
    words = set(
        clean(present(DATA / "formats" / "html" / f"site_{name}.html").read_bytes()).split()
    )
    assert kept in words
    assert words.isdisjoint([dropped, "href", "function", "nbsp"])
