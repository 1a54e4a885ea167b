"""Turn a page's text into its words, by the rules of its language."""

import html
import re
from typing import NamedTuple

from sslda.text._english import write_out
from sslda.text._languages import LANGUAGES, WITH_ENGLISH, detect_language, stop_words_of
from sslda.text._page_text import PageText
from sslda.text._spelling import find_words, normalize, without_addresses
from sslda.text._words import (
    is_chinese,
    is_japanese,
    join_wrapped_lines,
    split_chinese,
    split_into_pairs,
)

_MAX_REMEMBERED = 500_000  # runs of characters, in each language
_PUNCTUATION = ".,;:!?()[]<>\"'*-_"
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")


class CleanPage(NamedTuple):
    #: The words of an HTML page's title, description and headings down to <h3>.
    heading: str
    #: All the page's words, those too.
    text: str


class WordRules:
    """Cleans pages, and remembers what it made of each run of characters."""

    def __init__(self, language: str, listed: str | None, dropped: frozenset[str]) -> None:
        """`listed` is the language whose stop words go, or "auto". Those in `dropped` go too."""
        self._language = language
        self._listed = listed
        self._dropped = dropped
        self._tables: dict[str, _Table] = {}

    def clean(self, page: PageText) -> CleanPage:
        # Text that was cut out of HTML often keeps its entities.
        text = page.text if page.is_html else _ENTITY.sub(_unescaped, page.text)
        text = normalize(text)
        script = _unspaced_language(text, self._language)
        runs = _split(text if page.is_html or not script else join_wrapped_lines(text), script)
        language = self._language
        if language == "auto":
            language = script or detect_language(runs)
        table = self._table(language)
        return CleanPage(table.join(_split(normalize(page.heading), script)), table.join(runs))

    def _table(self, language: str) -> "_Table":
        if language not in self._tables:
            dropped = self._dropped
            if self._listed == "auto":
                dropped |= stop_words_of(language)
                if language in WITH_ENGLISH:
                    dropped |= stop_words_of("en")
            elif self._listed is not None:
                dropped |= stop_words_of(self._listed)
            self._tables[language] = _Table(language, dropped)
        return self._tables[language]


def spell_phrase(phrase: str, language: str) -> str:
    """Spell a phrase as cleaned text has it, but with its stop words and any * in it."""
    text = normalize(phrase)
    script = _unspaced_language(text, language)
    runs = _split(text, script)
    if language == "auto":
        language = script or detect_language(runs)
    if not text.isascii():
        runs = _with_stars_attached(runs, text)
    words = (word for run in runs for word in find_words(run, wildcards=True))
    return " ".join(part.rstrip("'") for word in words for part in _parts(word, language))


class _Table(dict[str, str]):
    """The words of each run of characters between spaces. Most runs have been seen before."""

    def __init__(self, language: str, dropped: frozenset[str]) -> None:
        self._language = language
        self._dropped = dropped

    def join(self, runs: list[str]) -> str:
        return " ".join(filter(None, map(self.__getitem__, runs)))

    def __missing__(self, run: str) -> str:
        if run.isalnum():
            words = self._of_word(run)
        elif (bare := run.strip(_PUNCTUATION)).isalnum():  # only a short cut
            words = self[bare]
        else:
            found = find_words(without_addresses(run))
            words = " ".join(
                filter(None, [self[w] if w.isalnum() else self._of_word(w) for w in found])
            )
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        self[run] = words
        return words

    def _of_word(self, word: str) -> str:
        if word in self._dropped:
            return ""
        parts = _parts(word, self._language)
        if parts == [word]:
            return word
        return " ".join(part.rstrip("'") for part in parts if part not in self._dropped)


def _parts(word: str, language: str) -> list[str]:
    """Return the words in one. An elided word keeps its apostrophe: "c'" is not "c"."""
    head, apostrophe, rest = word.partition("'")
    if apostrophe and language in LANGUAGES:
        if head + apostrophe in stop_words_of(language):
            return [head + apostrophe, rest]
        if language not in WITH_ENGLISH and rest == "s":
            return [head]
    return write_out(word) if language in WITH_ENGLISH else [word]


def _unspaced_language(text: str, language: str) -> str | None:
    if language != "auto":
        return language if language in ("zh", "ja") else None
    return "zh" if is_chinese(text) else "ja" if is_japanese(text) else None


def _split(text: str, script: str | None) -> list[str]:
    return (split_chinese(text) if script == "zh" else split_into_pairs(text)).split()


def _with_stars_attached(runs: list[str], text: str) -> list[str]:
    """Undo the spaces that splitting a script put around a wildcard."""
    joined = " ".join(runs)
    if " *" not in text:
        joined = joined.replace(" *", "*")
    if "* " not in text:
        joined = joined.replace("* ", "*")
    return joined.split()


def _unescaped(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])
