"""The tokeniser's two presets: that of `TextCleaner`, and scikit-learn's made right in any script.

Both normalise a text and put spaces into it by `_unicode.py`. They differ in what a word is then.
"""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import filterfalse, repeat
from typing import TYPE_CHECKING, NamedTuple

import regex

from sslda.text._html import PageText
from sslda.text._languages import (
    SAMPLE_WORDS,
    WITH_ENGLISH,
    detect_language,
    evidence_of_english,
    expand_contractions,
    is_chinese,
    non_ascii,
    replaced_words,
    stemmer_of,
    stop_words_of,
    unspaced_language,
)
from sslda.text._terms import Reading, TermFinder
from sslda.text._unicode import (
    RULES,
    add_spaces,
    estimate_spaces,
    has_unspaced,
    is_segmented,
    lower,
    normalize,
    unwrap,
)

if TYPE_CHECKING:
    from sslda.text._sieve import Evidence

# scikit-learn's preset

# Its pattern leaves out combining marks, and the words of one Chinese or Korean character.
_PLAIN_WORD = regex.compile(
    r"[\p{L}\p{N}_][\p{L}\p{N}\p{M}_]+|[\p{Han}\p{Hangul}&&\p{L}]", regex.V1
)
_INNER_APOSTROPHE = regex.compile(r"'(?<=[\p{Cyrillic}\p{Hebrew}]')(?=[\p{Cyrillic}\p{Hebrew}])")
_ASCII_WORD = re.compile(r"\w\w+")
_TOPIC_WORD = re.compile(r"\b[^\W\d_]\w+")


def plain_words(text: str, language: str = "auto", whole: Collection[str] = ()) -> list[str]:
    """Return the words of normalised text. For ASCII, they are those of `CountVectorizer`."""
    return find_plain_words(mark_plain_words(text, language, whole))


def mark_plain_words(text: str, language: str, whole: Collection[str]) -> str:
    """Do the part of `plain_words` that needs the text as a whole.

    The user's own spaces are trusted, and so are the words in `whole` where they stand alone.
    """
    if text.isascii():
        return text
    if "'" in text:  # in these scripts it is a letter
        text = _INNER_APOSTROPHE.sub("\u02bc", text)
    if not has_unspaced(text) or is_segmented(text):
        return text
    if not whole:
        return add_spaces(unwrap(text), language)
    return _PLAIN_WORD.sub(
        lambda run: run[0] if run[0] in whole else add_spaces(run[0], language), unwrap(text)
    )


def find_plain_words(text: str) -> list[str]:
    return (_ASCII_WORD if text.isascii() else _PLAIN_WORD).findall(text)


def keyword_candidates(text: str) -> list[str]:
    """The `plain_words` of `TopicCoverage`, where years and figures would crowd out keywords."""
    return list(filter(is_keyword_candidate, find_plain_words(mark_keyword_candidates(text))))


def mark_keyword_candidates(text: str) -> str:
    return mark_plain_words(text, "zh" if is_chinese(text) else "auto", ())


def is_keyword_candidate(word: str) -> bool:
    return word[0].isalpha() and len(word) > 1 and word not in stop_words_of("zh")


def split_words(text: str) -> list[str]:
    """The same in version 1 of the rules, for saved models."""
    chinese = stop_words_of("zh")
    return [word for word in _TOPIC_WORD.findall(segment(text)) if word not in chinese]


def segment(text: str) -> str:
    """Return Chinese text with a space around each word, and any other text as it is."""
    return add_spaces(text, "zh") if is_chinese(text) else text


# The cleaner's preset

_MAX_CACHED = 500_000  # chunks, in each language
_CHARACTERS_WORTH_KERNELS = 200_000  # for fewer, neither compiling nor filling tables pays
_PUNCTUATION = ".,;:!?()[]<>\"'*-_"
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_STEMMED = regex.compile(r"(?<![\w*])\w++(?!\*)")


class CleanPage(NamedTuple):
    #: The words of an HTML page's title, description and headings down to <h3>.
    heading: str
    #: All the page's words, those too.
    text: str


@dataclass
class Tokenizer:
    """The tokeniser of `TextCleaner`. It cuts a text into chunks at spaces, and each into words."""

    language: str
    #: The words to drop, and whether to drop those of each page's language as well.
    stop_words: frozenset[str]
    drops_own: bool
    #: The user's function, in place of the rules for words.
    split: Callable[[str], Iterable[str]] | None = None
    stem: bool = False
    lowercase: bool = True
    rules: int = RULES
    #: The seeds to look for, each with the word that is added to a page for it.
    terms: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._caches: dict[str, _ChunkCache] = {}
        self._finders: dict[str, TermFinder] = {}

    def clean(self, pages: list[PageText]) -> Iterator[CleanPage]:
        sources = [page.text if page.is_html else _unescape(page.text) for page in pages]
        texts = list(map(self.normalize, sources))
        sifted = self._sift(texts)
        for row, (heading, _, is_html) in enumerate(pages):
            if row in sifted:
                words, language = sifted[row]
            else:
                language = self.language_of(texts[row])
                may_wrap = not is_html and language in ("zh", "ja")
                words = self._words(unwrap(texts[row]) if may_wrap else texts[row], language)
            words = self._stemmed(words, language)
            if self.terms:
                # A phrase may cross the end of a line of plain text, but not that of a block.
                text = texts[row].replace("\n", "\n\n") if is_html else texts[row]
                words = self._with_terms(words, sources[row], text, language)
            yield CleanPage(heading and " ".join(self._read(heading, language)), words)

    def normalize(self, text: str) -> str:
        return normalize(text, self.language, self.lowercase, self.rules)

    def language_of(self, text: str) -> str:
        """Return the language whose rules apply to a normalised text."""
        if self.language != "auto":
            return self.language
        text = text if self.lowercase else text.lower()
        return unspaced_language(text) or detect_language(
            add_spaces(text, rules=self.rules).split()
        )

    def reading(self, language: str) -> Reading:
        """Return how the pages of a language are read, for reading seeds likewise."""
        return Reading(
            self.normalize,
            partial(self._read, language=language),
            has_bigrams=language != "zh" and self.split is None,
            stem=partial(_STEMMED.sub, lambda word: self._stemmed(word[0], language))
            if self.stem
            else str,
        )

    def _read(self, text: str, language: str) -> list[str]:
        return self._stemmed(self._words(self.normalize(text), language), language).split()

    def _words(self, text: str, language: str) -> str:
        if self.split is not None:
            stop_words = self._stop_words_for(language)
            words = _checked(self.split(_without_addresses(text)))
            return " ".join(word for word in words if lower(word, language) not in stop_words)
        chunks, known = add_spaces(text, language, self.rules).split(), self._cache(language)
        return known.join(chunks) if self.lowercase else known.join_cased(chunks)

    def _stemmed(self, words: str, language: str) -> str:
        stem = stemmer_of(language) if self.stem else None
        if stem is None:
            return words
        if self.lowercase:
            return " ".join(map(stem, words.split()))
        return " ".join(_in_case_of(word, stem(lower(word, language))) for word in words.split())

    def _with_terms(self, words: str, source: str, text: str, language: str) -> str:
        if language not in self._finders:
            self._finders[language] = TermFinder(self.terms, self.reading(language))
        find = self._finders[language].find
        found = find(source, text, words.split)
        if found and (shorter := _without_addresses(text)) != text:
            found = find(_without_addresses(source), shorter, words.split)
        return " ".join([words, *found]).lstrip()

    def _sift(self, texts: list[str]) -> dict[int, tuple[str, str]]:
        """Return by row what `_words` and `language_of` would, for the texts that suit kernels."""
        if self.split or not self.lowercase or sum(map(len, texts)) < _CHARACTERS_WORTH_KERNELS:
            return {}
        rows = [row for row, text in enumerate(texts) if _suits_kernels(text)]
        if not rows:
            return {}
        rows_of = {self.language: rows}
        if self.language == "auto":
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
        return _with_own(self.stop_words, language) if self.drops_own else self.stop_words


@lru_cache(maxsize=32)
def _with_own(stop_words: frozenset[str], language: str) -> frozenset[str]:
    lists = [language, "en"] if language in WITH_ENGLISH else [language]
    return stop_words.union(*map(stop_words_of, lists))


def _checked(tokens: Iterable[str]) -> list[str]:
    """Return what a user's tokenizer found, less spaces and bare punctuation."""
    words = list(tokens) if isinstance(tokens, Iterable) and not isinstance(tokens, str) else None
    if words is None or not all(isinstance(word, str) for word in words):
        found = tokens if words is None else words
        raise ValueError(f"tokenizer must return a list of strings, not {found!r:.80}.")
    return ["_".join(word.split()) for word in words if any(map(str.isalnum, word))]


def _in_case_of(word: str, stem: str) -> str:
    same = (was if was.lower() == now else now for was, now in zip(word, stem, strict=False))
    return "".join(same) + stem[len(word) :]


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

    def join_cased(self, chunks: list[str]) -> str:
        """Do as `join` for chunks with capitals, and give each word back the case that it had."""
        words = []
        for chunk in chunks:
            lowered = lower(chunk, self._language)
            end = 0
            for word in self.join([lowered]).split():
                start = lowered.find(word, end) if len(lowered) == len(chunk) else -1
                if start >= 0:
                    end = start + len(word)
                    words.append(chunk[start:end])
                else:  # it was respelled, as "U.S." is
                    words.append(word.upper() if chunk.isupper() and "." in chunk else word)
        return " ".join(words)

    def _look_up(self, chunks: list[str]) -> Iterator[str]:
        if len(self._words_of) >= _MAX_CACHED:
            self._words_of = dict(_changed_words(self._language, self._stop_words))
        words_of = self._words_of
        for chunk in filterfalse(words_of.__contains__, filterfalse(str.isalnum, chunks)):
            bare = chunk.strip(_PUNCTUATION)
            words_of[chunk] = words_of.get(bare, bare) if bare.isalnum() else self._cut(chunk)
        return map(words_of.get, chunks, chunks)

    def _cut(self, chunk: str) -> str:
        expanded = [
            self._words_of.get(word, word)
            if word.isalnum()
            else _expand(word, self._language, self._stop_words)
            for word in find_words(_without_addresses(chunk))
        ]
        return " ".join(filter(None, expanded))


def _unescape(text: str) -> str:
    """Text that was cut out of HTML often keeps its entities."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _suits_kernels(text: str) -> bool:
    """Tell whether a text is mostly ASCII, and its chunks are what ASCII spaces separate."""
    others = non_ascii(text)
    return not others or (
        5 * len(others) < len(text) and not (has_unspaced(others) or _SPACE.search(others))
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


def _without_addresses(text: str) -> str:
    return _ADDRESS.sub(" ", text) if "/" in text or "@" in text or "www." in text else text


def find_words(text: str) -> list[str]:
    """Return the words of normalised text. They keep their inner apostrophes."""
    if "'s" in text:
        text = _POSSESSIVE_AFTER_SIGN.sub(" ", text)
    words = _word_pattern().findall(text)
    if "." not in text:
        return words
    return [word.replace(".", "") if word[1:2] == "." and word[0] > "9" else word for word in words]


def running_words(text: str, language: str = "auto") -> list[str]:
    """Return every word of a text once, for counting: stop words too, and no overlapping bigrams.

    Only "zh" is cut into true words. Other unspaced text is cut into pieces of a word's length.
    """
    text = normalize(text, language)
    words = []
    for chunk in (add_spaces(text, "zh") if language == "zh" else estimate_spaces(text)).split():
        if chunk.isalnum():
            words.append(chunk)
        elif (bare := chunk.strip(_PUNCTUATION)).isalnum():
            words.append(bare)
        else:
            words += find_words(chunk)
    return words


@cache
def _word_pattern() -> re.Pattern[str]:
    letter = r"[^\W_]"
    # \w leaves out combining marks, such as the vowels of Hindi.
    marks = "".join(c for c in map(chr, range(0x1F000)) if unicodedata.category(c) in ("Mn", "Mc"))
    return re.compile(
        rf"(?>[a-z](?:\.[a-z](?!{letter}))+)"  # u.s.a
        rf"|(?>(?:{letter})+(?:(?=[^\x00-\x7f])[{marks}]{letter}*|'{letter}+|(?<=\d)[.,]\d{letter}*)*)"
        r"(?:(?<=[a-z])\+\+\d*(?![a-z+])|(?<=(?<![^\W_])[a-z])#(?![\w#]))?"  # c++ and c#
    )
