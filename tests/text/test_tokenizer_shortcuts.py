"""The tokeniser's kernels and other shortcuts, against slow and obvious twins."""

import re
import string
import unicodedata
from itertools import pairwise
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sslda.text import TextCleaner, _languages, _tokenize, _unicode
from sslda.text._languages import IDEOGRAPHS, LANGUAGES, OTHER, stop_words_of


def texts_of(pieces, max_size=30):
    return st.lists(st.sampled_from(pieces), max_size=max_size).map("".join)


WORDS = "the of owl c u s t l d n 1 20 www http com btw dont can der les los é mit und"
SIGNS = [*string.punctuation, *".',.'", "://", "++", "'s", "\x08", "\x1c", "\n", "\f", *" " * 20]
PLAIN = texts_of(WORDS.split() * 2 + SIGNS)
SCRIPTS = "猫头鹰々のですコンーน้ำहि\u0e48\u094d\uff21…\u0301İ™\u2019\xad\xa0\x85\u200b\u2028\ud800"
ANY = texts_of([*SCRIPTS, "\n", "\r\n", " ", "the", "e", "-" * 60, "经济发展"])
MANY = settings(max_examples=200)


def naive_words(text, language, stop_words):
    words = []
    for chunk in text.split():
        for word in _tokenize.find_words(_tokenize._ADDRESS.sub(" ", chunk)):
            parts = [] if word in stop_words else _languages.expand_contractions(word, language)
            words += [part.rstrip("'") for part in parts if part not in stop_words]
    return " ".join(words)


@MANY
@given(st.lists(PLAIN, max_size=4), st.sampled_from(["en", "fr", OTHER]), st.booleans())
def test_the_cache_and_the_sieve_give_each_chunks_words(texts, language, drops):
    stop_words = stop_words_of(language) if drops else frozenset()
    expected = [naive_words(text, language, stop_words) for text in texts]
    cache = _tokenize._ChunkCache(language, stop_words)
    assert cache.sift(texts) == expected
    assert [cache.join(text.split()) for text in texts] == expected


@MANY
@given(st.lists(PLAIN, max_size=4), st.sampled_from([1, 3, 400]))
def test_the_evidence_of_english(texts, sample_size):
    english, foreign = _languages.evidence_of_english()

    def is_clear(chunks):
        sample = " ".join(chunks[:: len(chunks) // sample_size + 1])
        words = set(sample.replace("'", "' ").split())
        return sample.isascii() and bool(words & english) and not words & foreign

    found = _tokenize._english_evidence().is_clear(texts, sample_size)
    assert found == [is_clear(text.split()) for text in texts]


@given(
    st.lists(st.tuples(PLAIN, PLAIN | ANY).map(" ".join), min_size=1, max_size=4),
    st.sampled_from(["auto", "de", "zh"]),
)
def test_a_large_batch_gives_the_same_words(pages, language):
    pages = [page.replace("\x1c", "") for page in pages]  # or they may pass for binary files
    cleaner = TextCleaner(language, extra_stop_words=["owl", "can't"])
    with patch.object(_tokenize, "_CHARACTERS_WORTH_KERNELS", 0):
        by_kernels = cleaner._clean_parts(pages)
    assert by_kernels == cleaner._clean_parts(pages)


def naive_language(chunks):
    sample = " ".join(chunks).replace("'", "' ").split()
    hits = {name: [w for w in sample if w in stop_words_of(name)] for name in LANGUAGES[:-2]}
    sure = {name: sum(w in _languages._distinctive_words(name) for w in sample) for name in hits}
    likely = [
        name
        for name, found in hits.items()
        if (
            30 * sure[name] >= len(sample)
            if sure[name]
            else len(set(found)) > 2 and 5 * len(found) >= len(sample) and not sure["en"]
        )
    ]
    best = max(["en", *likely], key=lambda name: len(hits[name]) + sure[name])
    if "ru" in likely or best != "en":
        return "ru" if "ru" in likely else best
    n_accented = sum(not word.isascii() and word.isalpha() and word.islower() for word in sample)
    return OTHER if n_accented > max(1, 2 * sure["en"], len(sample) // 10) else "en"


STOP_WORDS = sorted(set().union(*map(stop_words_of, LANGUAGES[:-2])))


@MANY
@given(st.lists(st.sampled_from(STOP_WORDS) | st.sampled_from(["owl", "é", "l'eau", "1é", "हि"])))
def test_detecting_a_language(chunks):
    assert _languages.detect_language(chunks) == naive_language(chunks)


@MANY
@given(ANY)
def test_normalising(text):
    slow = re.sub(f"[{_unicode._INVISIBLE}]", "", text.replace("\xa0", " "))
    slow = re.sub(f"[{_unicode._SEPARATORS}]", " ", re.sub(f"[{_unicode._APOSTROPHES}]", "'", slow))
    if not text.replace("\xa0", "").isascii():
        slow = unicodedata.normalize("NFKC", re.sub(r"\W{100}", r"\g<0> ", slow))
    slow = slow.lower().replace("i\u0307", "i").replace("\u0e4d\u0e32", "\u0e33")
    assert _unicode.normalize(text, rules=1) == slow


@MANY
@given(ANY)
def test_scripts_without_spaces(text):
    rjieba = pytest.importorskip("rjieba")
    han, hiragana, katakana = f"[{IDEOGRAPHS}]", "[ぁ-ゖ][ぁ-ゖー]*", "[ァ-ヺ][ァ-ヺー]*"
    assert _unicode.unwrap(text) == re.sub(rf"(?<={han})\r?\n(?={han})", "", text)
    cut = re.sub(f"{han}+", lambda run: f" {' '.join(rjieba.cut(run[0]))} ", text)
    assert _unicode.add_spaces(text, "zh") == cut

    def bigrams(run):
        letters = re.findall(r"\w\W*", run[0])
        return f" {' '.join(map(''.join, pairwise(letters))) or run[0]} "

    runs = f"[{IDEOGRAPHS}々]+|{hiragana}|[{_unicode._OTHER_UNSPACED[1]}]+"
    paired = re.sub(runs, bigrams, re.sub(katakana, r" \g<0> ", text))
    assert _unicode.add_spaces(text).split() == paired.split()
