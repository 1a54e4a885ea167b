"""Tokenisation: Unicode normalisation, word segmentation and stop word removal."""

import html
import re
import unicodedata
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from sslda.text._html import PageText
from sslda.text._languages import (
    HAN,
    IDEOGRAPHS,
    WITH_ENGLISH,
    detect_language,
    expand_contractions,
    is_chinese,
    is_japanese,
    stop_words_of,
)

_MAX_CACHED = 500_000  # chunks, in each language
_PUNCTUATION = ".,;:!?()[]<>\"'*-_"
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")
# Starts with a letter, or years and figures would crowd out a topic's words.
_TOPIC_WORD = re.compile(r"\b[^\W\d_]\w+")


class CleanPage(NamedTuple):
    #: The words of an HTML page's title, description and headings down to <h3>.
    heading: str
    #: All the page's words, those too.
    text: str


class Tokenizer:
    """The tokeniser of `TextCleaner`. It cuts a text into chunks at spaces, and each into words.

    `stop_list` is the language whose stop words are dropped, "auto" for each page's own, or None.
    `stop_words` are dropped as well.
    """

    def __init__(self, language: str, stop_list: str | None, stop_words: frozenset[str]) -> None:
        self._language = language
        self._stop_list = stop_list
        self._stop_words = stop_words
        self._caches: dict[str, _ChunkCache] = {}

    def clean(self, page: PageText) -> CleanPage:
        text = page.text
        if not page.is_html:  # text that was cut out of HTML often keeps its entities
            text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
        chunks, language = self._split(normalize(text), may_wrap=not page.is_html)
        if language not in self._caches:
            self._caches[language] = _ChunkCache(language, self._stop_words_for(language))
        join = self._caches[language].join
        return CleanPage(join(_segment_as(normalize(page.heading), language)), join(chunks))

    def normalize_seed(self, phrase: str) -> str:
        """Spell a word or phrase as cleaned text does, but keep its stop words and any ``*``."""
        text = normalize(phrase)
        chunks, language = self._split(text, may_wrap=False)
        joined = " ".join(chunks)
        # Undo the spaces that segmentation put around a wildcard.
        for spaced in " *", "* ":
            if not text.isascii() and spaced not in text:
                joined = joined.replace(spaced, "*")
        words = (word for chunk in joined.split() for word in find_words(chunk, wildcards=True))
        parts = (part for word in words for part in expand_contractions(word, language))
        return " ".join(part.rstrip("'") for part in parts)

    def _split(self, text: str, may_wrap: bool) -> tuple[list[str], str]:
        """Return a normalised text's chunks, and its language."""
        language = self._language
        if language == "auto":
            language = "zh" if is_chinese(text) else "ja" if is_japanese(text) else "auto"
        if may_wrap and language in ("zh", "ja"):  # their lines also wrap inside a word
            text = _WRAPPED_LINE.sub("", text)
        chunks = _segment_as(text, language)
        return chunks, detect_language(chunks) if language == "auto" else language

    def _stop_words_for(self, language: str) -> frozenset[str]:
        lists = [self._stop_list] if self._stop_list else []
        if self._stop_list == "auto":
            lists = [language, "en"] if language in WITH_ENGLISH else [language]
        return self._stop_words.union(*map(stop_words_of, lists))


class _ChunkCache(dict[str, str]):
    """Maps a chunk to its words, joined by spaces. Most chunks have been seen before."""

    def __init__(self, language: str, stop_words: frozenset[str]) -> None:
        self._language = language
        self._stop_words = stop_words

    def join(self, chunks: list[str]) -> str:
        return " ".join(filter(None, map(self.__getitem__, chunks)))

    def __missing__(self, chunk: str) -> str:
        if chunk.isalnum():
            words = self._expand(chunk)
        elif (bare := chunk.strip(_PUNCTUATION)).isalnum():  # fast path
            words = self[bare]
        else:
            may_hold_address = "/" in chunk or "@" in chunk or "www." in chunk
            found = find_words(_ADDRESS.sub(" ", chunk) if may_hold_address else chunk)
            expanded = [self[word] if word.isalnum() else self._expand(word) for word in found]
            words = " ".join(filter(None, expanded))
        if len(self) >= _MAX_CACHED:
            self.clear()
        self[chunk] = words
        return words

    def _expand(self, word: str) -> str:
        if word in self._stop_words:
            return ""
        parts = expand_contractions(word, self._language)
        if parts == [word]:
            return word
        return " ".join(part.rstrip("'") for part in parts if part not in self._stop_words)


def split_words(text: str) -> list[str]:
    """The tokeniser of `TopicCoverage`, for long articles in English or Chinese."""
    chinese = stop_words_of("zh")
    return [word for word in _TOPIC_WORD.findall(segment(text)) if word not in chinese]


# Normalisation

# Soft hyphens, joiners, marks of direction, variation selectors and the Arabic filler.
_INVISIBLE = re.compile(
    "[\xad\u034f\u0640\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)
# \x92 is the apostrophe of Windows-1252, read as Latin-1.
_APOSTROPHE = re.compile("[\x92\xb4\u02bc\u2018\u2019\u2032]")
# Normalising would join the trade mark signs to a name, as "tm".
_SEPARATOR = re.compile("[\u200b\u2120\u2122]")
# Normalising sorts a run of marks in quadratic time.
_LONG_RUN = re.compile(r"[\W\uff9e\uff9f]{100}")


def normalize(text: str) -> str:
    """Return the text in lower case, with one form of each letter and one apostrophe."""
    text = text.replace("\xa0", " ")  # often all that keeps a page from the fast path
    if text.isascii():
        return text.lower()
    text = _SEPARATOR.sub(" ", _APOSTROPHE.sub("'", _INVISIBLE.sub("", text)))
    text = unicodedata.normalize("NFKC", _LONG_RUN.sub(r"\g<0> ", text)).lower()
    # Lowering leaves the dot of a Turkish capital I, and normalising splits a Thai vowel.
    return text.replace("i\u0307", "i").replace("\u0e4d\u0e32", "\u0e33")


# Words in scripts that have spaces

_POSSESSIVE_AFTER_SIGN = re.compile(r"'s\b(?<=[.+#)]'s)")
_URL_CHARACTER = r"[^\s<>\"\u2013\u2014\u3000-\u303f]"
_ADDRESS = re.compile(
    rf"(?:https?|ftp|file|gopher|telnet)://{_URL_CHARACTER}*+|(?<![a-z0-9])www\.\w{_URL_CHARACTER}*+"
    rf"|(?<![\w+.-])[a-z][a-z0-9+.-]*+://{_URL_CHARACTER}*+"
    rf"|(?<![\w.-])[\w.-]++(?:(?<=\.com)|(?<=\.org)|(?<=\.edu)|(?<=\.gov))/{_URL_CHARACTER}*+"
    r"|(?<![\w.+%!'-])(?:mailto:)?[\w.+%!'-]++@[\w-]++\.[^\W\d][\w.-]*+"
)


def find_words(text: str, wildcards: bool = False) -> list[str]:
    """Return the words of normalised text. They keep their inner apostrophes."""
    if "'s" in text:
        text = _POSSESSIVE_AFTER_SIGN.sub(" ", text)
    words = _word_pattern(wildcards).findall(text)
    if "." not in text:
        return words
    return [word.replace(".", "") if word[1:2] == "." and word[0] > "9" else word for word in words]


@cache
def _word_pattern(wildcards: bool) -> re.Pattern[str]:
    letter = r"(?:[^\W_]|\*)" if wildcards else r"[^\W_]"
    # \w leaves out combining marks, such as the vowels of Hindi.
    marks = "".join(c for c in map(chr, range(0x1F000)) if unicodedata.category(c) in ("Mn", "Mc"))
    return re.compile(
        rf"(?>[a-z](?:\.[a-z](?!{letter}))+)"  # u.s.a
        rf"|(?>(?:{letter})+(?:(?=[^\x00-\x7f])[{marks}]{letter}*|'{letter}+|(?<=\d)[.,]\d{letter}*)*)"
        r"(?:(?<=[a-z])\+\+\d*(?![a-z+])|(?<=(?<![^\W_])[a-z])#(?![\w#]))?"  # c++ and c#
        + (r"\**" if wildcards else "")
    )


# Words in scripts that have none

_WRAPPED_LINE = re.compile(rf"(?<=[{IDEOGRAPHS}])\r?\n(?=[{IDEOGRAPHS}])")
_KATAKANA = re.compile("[\u30a1-\u30fa][\u30a1-\u30fa\u30fc]*")
_HIRAGANA = "[\u3041-\u3096][\u3041-\u3096\u30fc]*"
# Thai, Lao, Burmese and Khmer, without their digits and punctuation.
_SOUTHEAST_ASIAN = (
    "[\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1050-\u108f\u1780-\u17d3]+"
)
_UNSPACED = re.compile(f"[{IDEOGRAPHS}\u3005]+|{_HIRAGANA}|{_SOUTHEAST_ASIAN}")
_LETTER_WITH_MARKS = re.compile(r"\w\W*")


def segment(text: str) -> str:
    """Return Chinese text with a space around each word, and any other text as it is."""
    return _segment_chinese(text) if is_chinese(text) else text


def _segment_as(text: str, language: str) -> list[str]:
    """Split at spaces, Chinese with jieba, and other unspaced scripts into character bigrams."""
    if language == "zh":
        text = _segment_chinese(text)
    elif not text.isascii():  # a run of katakana is a word already
        text = _UNSPACED.sub(_bigrams, _KATAKANA.sub(r" \g<0> ", text))
    return text.split()


def _segment_chinese(text: str) -> str:
    if not HAN.search(text):
        return text
    try:
        import rjieba
    except ImportError:
        raise ImportError(
            'Splitting Chinese text into words needs the extra "zh". '
            'In a clone of sslda, run: pip install ".[zh]"'
        ) from None
    return HAN.sub(lambda run: f" {' '.join(rjieba.cut(run[0]))} ", text)


def _bigrams(run: re.Match[str]) -> str:
    letters = _LETTER_WITH_MARKS.findall(run[0])
    return f" {' '.join(map(''.join, pairwise(letters))) or run[0]} "
