"""Tokenisation: Unicode normalisation, word segmentation and stop word removal."""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import filterfalse, repeat
from operator import add
from typing import TYPE_CHECKING, NamedTuple

from sslda.text._html import PageText
from sslda.text._languages import (
    HAN,
    IDEOGRAPHS,
    SAMPLE_WORDS,
    WITH_ENGLISH,
    detect_language,
    evidence_of_english,
    expand_contractions,
    is_chinese,
    non_ascii,
    replaced_words,
    stop_words_of,
    unspaced_language,
)

if TYPE_CHECKING:
    from sslda.text._sieve import Evidence

_MAX_CACHED = 500_000  # chunks, in each language
_CHARACTERS_WORTH_KERNELS = 200_000  # for fewer, neither compiling nor filling tables pays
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

    def clean(self, pages: list[PageText]) -> Iterator[CleanPage]:
        texts = [normalize(page.text if page.is_html else _unescape(page.text)) for page in pages]
        sifted = self._sift(texts) if sum(map(len, texts)) >= _CHARACTERS_WORTH_KERNELS else {}
        for row, (heading, _, is_html) in enumerate(pages):
            if row in sifted:
                words, language = sifted[row]
            else:
                chunks, language = self._split(texts[row], may_wrap=not is_html)
                words = self._cache(language).join(chunks)
            if heading:
                heading = self._cache(language).join(_segment_as(normalize(heading), language))
            yield CleanPage(heading, words)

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
            language = unspaced_language(text) or "auto"
        if may_wrap and language in ("zh", "ja"):  # their lines also wrap inside a word
            text = _WRAPPED_LINE.sub("", text)
        chunks = _segment_as(text, language)
        return chunks, detect_language(chunks) if language == "auto" else language

    def _sift(self, texts: list[str]) -> dict[int, tuple[str, str]]:
        """Return by row what `_split` and `join` would give, for the texts that suit kernels."""
        rows = [row for row, text in enumerate(texts) if _suits_kernels(text)]
        if not rows:
            return {}
        rows_of = {self._language: rows}
        if self._language == "auto":
            rows_of = defaultdict(list)
            clear = _english_evidence().is_clear([texts[row] for row in rows], SAMPLE_WORDS)
            for row, is_english in zip(rows, clear, strict=True):
                rows_of["en" if is_english else detect_language(texts[row].split())].append(row)
        sifted: dict[int, tuple[str, str]] = {}
        for language, group in rows_of.items():
            cleaned = self._cache(language).sift([texts[row] for row in group])
            sifted.update(zip(group, zip(cleaned, repeat(language)), strict=True))
        return sifted

    def _cache(self, language: str) -> "_ChunkCache":
        if language not in self._caches:
            self._caches[language] = _ChunkCache(language, self._stop_words_for(language))
        return self._caches[language]

    def _stop_words_for(self, language: str) -> frozenset[str]:
        lists = [self._stop_list] if self._stop_list else []
        if self._stop_list == "auto":
            lists = [language, "en"] if language in WITH_ENGLISH else [language]
        return self._stop_words.union(*map(stop_words_of, lists))


class _ChunkCache:
    """Maps a chunk to its words, joined by spaces.

    Most chunks are one word that stays as it is, and need no entry. Most others have been seen.
    """

    def __init__(self, language: str, stop_words: frozenset[str]) -> None:
        self._language = language
        self._stop_words = stop_words
        self._words_of = dict(_changed_words(language, stop_words))

    def join(self, chunks: list[str]) -> str:
        return " ".join(filter(None, self._look_up(chunks)))

    def sift(self, texts: list[str]) -> list[str]:
        """Return ``join(text.split())`` for each text. A kernel settles the plain ASCII words."""
        from sslda.text._sieve import WordSieve  # imports Numba

        sieve = WordSieve(_changed_words(self._language, self._stop_words), _JOINERS, _SIGNS)
        return sieve.sift(texts, self._look_up)

    def _look_up(self, chunks: list[str]) -> Iterator[str]:
        if len(self._words_of) >= _MAX_CACHED:
            self._words_of = dict(_changed_words(self._language, self._stop_words))
        words_of = self._words_of
        for chunk in filterfalse(words_of.__contains__, filterfalse(str.isalnum, chunks)):
            bare = chunk.strip(_PUNCTUATION)
            words_of[chunk] = words_of.get(bare, bare) if bare.isalnum() else self._cut(chunk)
        return map(words_of.get, chunks, chunks)

    def _cut(self, chunk: str) -> str:
        if "/" in chunk or "@" in chunk or "www." in chunk:
            chunk = _ADDRESS.sub(" ", chunk)
        expanded = [
            self._words_of.get(word, word)
            if word.isalnum()
            else _expand(word, self._language, self._stop_words)
            for word in find_words(chunk)
        ]
        return " ".join(filter(None, expanded))


def _unescape(text: str) -> str:
    """Text that was cut out of HTML often keeps its entities."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _suits_kernels(text: str) -> bool:
    """Tell whether a text is mostly ASCII, and its chunks are what ASCII spaces separate."""
    others = non_ascii(text)
    return not others or (
        5 * len(others) < len(text)
        and not (_UNSPACED_LETTER.search(others) or _SPACE.search(others))
    )


@cache
def _english_evidence() -> "Evidence":
    from sslda.text._sieve import Evidence

    return Evidence(*evidence_of_english())


@lru_cache(maxsize=32)
def _changed_words(language: str, stop_words: frozenset[str]) -> dict[str, str]:
    """Return what becomes of each word of letters and digits that does not stay as it is."""
    words = filter(str.isalnum, stop_words.union(replaced_words(language)))
    return {word: _expand(word, language, stop_words) for word in words}


def _expand(word: str, language: str, stop_words: frozenset[str]) -> str:
    if word in stop_words:
        return ""
    parts = expand_contractions(word, language)
    if parts == [word]:
        return word
    return " ".join(part.rstrip("'") for part in parts if part not in stop_words)


def split_words(text: str) -> list[str]:
    """The tokeniser of `TopicCoverage`, for long articles in English or Chinese."""
    chinese = stop_words_of("zh")
    return [word for word in _TOPIC_WORD.findall(segment(text)) if word not in chinese]


# Normalisation

# Soft hyphens, joiners, marks of direction, variation selectors and the Arabic filler.
_INVISIBLE = "\xad\u034f\u0640\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
# \x92 is the apostrophe of Windows-1252, read as Latin-1.
_APOSTROPHES = "\x92\xb4\u02bc\u2018\u2019\u2032"
# Normalising would join the trade mark signs to a name, as "tm".
_SEPARATORS = "\u200b\u2120\u2122"
_REPLACED = re.compile(f"[{_INVISIBLE}{_APOSTROPHES}{_SEPARATORS}]")
_REPLACEMENTS = dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys(_SEPARATORS, " ")
# Normalising sorts a run of marks in quadratic time.
_LONG_RUN, _TENTH_OF_RUN = (re.compile(rf"[\W\uff9e\uff9f]{{{length}}}") for length in (100, 10))


def normalize(text: str) -> str:
    """Return the text in lower case, with one form of each letter and one apostrophe."""
    text = text.replace("\xa0", " ")  # often all that keeps a page from the fast path
    if text.isascii():
        return text.lower()
    for character in set(_REPLACED.findall(non_ascii(text))):
        text = text.replace(character, _REPLACEMENTS.get(character, ""))
    if _TENTH_OF_RUN.search(text[::10]):  # rules out most texts ten times as fast
        text = _LONG_RUN.sub(r"\g<0> ", text)
    if not unicodedata.is_normalized("NFKC", text):
        # This is NFKC. In two steps, the slow second is skipped where nothing is left to compose.
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text))
    text = text.lower()
    # Lowering leaves the dot of a Turkish capital I, and normalising splits a Thai vowel.
    return text.replace("i\u0307", "i").replace("\u0e4d\u0e32", "\u0e33")


# Words in scripts that have spaces

# The patterns below give meaning to these ASCII characters: to the first before a letter or digit,
# and to the second anywhere. Any other only separates words, and `WordSieve` relies on that.
_JOINERS, _SIGNS = ".,'", "/@+#_"
_SPACE = re.compile(r"\s")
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

_WRAPPED_LINE = re.compile(
    rf"(?:\n(?<=[{IDEOGRAPHS}]\n)|\r(?<=[{IDEOGRAPHS}]\r)\n)(?=[{IDEOGRAPHS}])"
)
_KANJI, _HIRAGANA, _KATAKANA = f"{IDEOGRAPHS}\u3005", "\u3041-\u3096", "\u30a1-\u30fa"
# Thai, Lao, Burmese and Khmer, without their digits and punctuation.
_SOUTHEAST_ASIAN = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1050-\u108f\u1780-\u17d3"
_UNSPACED_LETTER = re.compile(f"[{_KANJI}{_HIRAGANA}{_KATAKANA}{_SOUTHEAST_ASIAN}]")
_UNSPACED_RUN = re.compile(
    f"(?=[^\\x00-\\x7f])([{_KANJI}]+|[{_HIRAGANA}][{_HIRAGANA}\u30fc]*"
    f"|[{_KATAKANA}][{_KATAKANA}\u30fc]*|[{_SOUTHEAST_ASIAN}]+)"
)
_KATAKANA_LETTER = re.compile(f"[{_KATAKANA}]")
_LETTER_WITH_MARKS = re.compile(r"\w\W*")


def segment(text: str) -> str:
    """Return Chinese text with a space around each word, and any other text as it is."""
    return _segment_chinese(text) if is_chinese(text) else text


def _segment_as(text: str, language: str) -> list[str]:
    """Split at spaces, Chinese with jieba, and other unspaced scripts into character bigrams."""
    if language == "zh":
        text = _segment_chinese(text)
    elif _UNSPACED_LETTER.search(non_ascii(text)):
        parts = _UNSPACED_RUN.split(text)
        parts[1::2] = [run if len(run) <= 2 else _bigrams(run) for run in parts[1::2]]
        text = " ".join(parts)
    return text.split()


def _segment_chinese(text: str) -> str:
    parts = HAN.split(text)
    if len(parts) == 1:
        return text
    try:
        import rjieba
    except ImportError:
        raise ImportError(
            'Splitting Chinese text into words needs the extra "zh". '
            'In a clone of sslda, run: pip install ".[zh]"',
            name="rjieba",
        ) from None
    # One call cuts all the runs of ideographs, as no word crosses a line's end.
    words = rjieba.cut("\n".join(["", *parts[1::2], ""]))
    parts[1::2] = " ".join(words).split("\n")[1:-1]
    return "".join(parts)


def _bigrams(run: str) -> str:
    if _KATAKANA_LETTER.match(run):  # it is a word already
        return run
    letters = run if run.isalnum() else _LETTER_WITH_MARKS.findall(run)
    return " ".join(map(add, letters, letters[1:])) or run
