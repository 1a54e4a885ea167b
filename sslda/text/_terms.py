"""Find the seeds that a tokeniser would cut up or drop: phrases, "AT&T", "WHO" and "自動車".

Such a term is looked for in a page's text before that is cut, so no stop list or segmenter can lose
it. Each occurrence is then added to the page as one more word, the term's name.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import regex

from sslda.text._unicode import KATAKANA, PAIRED, has_unspaced

_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{PAIRED}{KATAKANA}]]"
_GAP = r"\s\p{Pd}/"
# Quotes, brackets and the punctuation of a list or sentence. A dot before a word is ".NET".
_WRAPPING = regex.compile(
    r"^[\s\p{Ps}\p{Pi}\"'¡¿,;]+|(?<![\s\p{Pe}\p{Pf}\"'.,;:!?])[\s\p{Pe}\p{Pf}\"'.,;:!?]+$"
)
_BETWEEN_WORDS = regex.compile(
    rf"(?:'s)?[{_GAP},:;\p{{Ps}}\p{{Pe}}](?<!\d[,:](?=\d))[{_GAP}\p{{Ps}}\p{{Pe}},:;]*"
)
_ONE_WORD = regex.compile(rf"(?:{_LETTER}|\*)(?:{_LETTER}|[*'.])*", regex.VERSION1)
_PIECE = regex.compile(rf"{_LETTER}+|\P{{M}}\p{{M}}*", regex.VERSION1)
_IS_LETTER, _IS_PAIRED, _IS_KATAKANA = (
    regex.compile(letters, regex.VERSION1).match
    for letters in (_LETTER, f"[{PAIRED}]", f"[{KATAKANA}]")
)


class Reading(NamedTuple):
    """How some pages are read."""

    normalize: Callable[[str], str]
    #: From a text as it was written to its final words.
    words: Callable[[str], list[str]]
    has_bigrams: bool
    #: Stems each word of a normalised text in its place.
    stem: Callable[[str], str] = str

    def spell(self, seed: str) -> str:
        """Return a seed normalised, with one space between its words."""
        return _BETWEEN_WORDS.sub(" ", _WRAPPING.sub("", self.normalize(seed))).strip()

    def name(self, seed: str) -> str:
        """Return the one word that a seed becomes, or else its spelling."""
        spelled = self.spell(seed)
        words = self.words(seed) if _ONE_WORD.fullmatch(spelled) and "*" not in seed else []
        return words[0] if len(words) == 1 else spelled

    def drops(self, seed: str) -> bool:
        """Tell whether a seed is nothing, or one stop word. An acronym is none."""
        spelled = self.spell(seed)
        if "*" in seed or _is_acronym(seed) or (spelled and not _ONE_WORD.fullmatch(spelled)):
            return False
        return not self.words(seed)

    def is_term(self, seed: str, name: str) -> bool:
        """Tell whether the pages' words would lack `name` where their text has the seed."""
        if "*" in seed:
            bare = self.spell(seed).replace("*", "")
            return not _ONE_WORD.fullmatch(bare) and self.is_term(bare, name.replace("*", ""))
        is_in_bigrams = self.has_bigrams and len(name) == 1 and has_unspaced(name)
        return is_in_bigrams or not (self.drops(seed) or self.words(seed) == [name])


def _is_acronym(seed: str) -> bool:
    letters = _WRAPPING.sub("", seed)
    return len(letters) > 1 and letters.isupper() and letters.isalpha()


class _Term(NamedTuple):
    name: str
    #: Its longest piece, which is quick to look for.
    piece: str
    pattern: "regex.Pattern[str]"
    #: Whether it is looked for in the text as that was written: "WHO" is not "who".
    has_case: bool


class TermFinder:
    """Finds those of some seeds that are terms. `names` has the word to add for each."""

    def __init__(self, names: Mapping[str, str], reading: Reading) -> None:
        self._stem = reading.stem
        terms = {}
        for seed, name in names.items():
            if reading.is_term(seed, name):
                has_case = _is_acronym(seed) and not reading.words(seed)
                sought = _WRAPPING.sub("", seed) if has_case else self._stem(reading.spell(seed))
                pieces = _PIECE.findall(sought)
                longest = max(pieces, key=lambda each: (each[0].isalnum(), len(each)), default="")
                if longest:
                    piece = longest if longest[0].isalnum() else ""
                    terms[name, sought] = _Term(name, piece, _pattern(pieces), has_case)
        self._terms = list(terms.values())

    def __bool__(self) -> bool:
        return bool(self._terms)

    def find(self, source: str, text: str, words: Callable[[], Collection[str]]) -> list[str]:
        """Return the names to add to a page, given it as written, normalised and as `words`."""
        text = self._stem(text) if self._terms else text
        found: dict[tuple[int, str], None] = {}  # two seeds may give one name for one place
        for name, piece, pattern, has_case in self._terms:
            if piece in (searched := source if has_case else text):
                for match in pattern.finditer(searched):
                    found[match.start(), _filled(name, match.groups())] = None
        own = set(words()) if found else ()
        return [name for _, name in found if name not in own]


def _filled(name: str, wildcards: tuple[str, ...]) -> str:
    for letters in wildcards:
        name = name.replace("*", letters, 1)
    return name


def _pattern(pieces: list[str]) -> "regex.Pattern[str]":
    parts = []
    for before, piece, after in zip([" ", *pieces], pieces, [*pieces[1:], " "], strict=False):
        if piece == "*":
            parts.append(f"({_LETTER}*)" if before != "*" else "()")
        elif piece in " _":
            is_optional = has_unspaced(before + after) or "&" in (before, after)
            parts.append(rf"(?:'s)?[{_GAP}_,:()]{'*' if is_optional else '+'}+")
        elif piece == "." and before[-1].isalpha():  # "U.S. army", "St. Louis"
            parts.append(r"\.?")
        else:
            # Unspaced text may have been wrapped or segmented anywhere.
            may_part = _IS_PAIRED(before) or _IS_PAIRED(piece) or "&" in (before, piece)
            parts.append((r"\s{0,2}" if may_part and before != " " else "") + regex.escape(piece))
    start, end = (_continuation(piece) for piece in (pieces[0], pieces[-1]))
    if _IS_LETTER(pieces[-1]):
        end += r"|\+\+|#|(?<=\d)[.,]\d"
    return regex.compile(rf"(?<!{start}){''.join(parts)}(?!{end}|\p{{M}})", regex.VERSION1)


def _continuation(piece: str) -> str:
    """Return what, beside this end of a term, would make it part of another word."""
    if _IS_PAIRED(piece):
        return "(?!)"
    return f"[{KATAKANA}]" if _IS_KATAKANA(piece) else _LETTER
