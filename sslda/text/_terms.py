"""Find the seeds that a tokeniser would cut up or drop: phrases, "AT&T", "WHO" and "自動車".

Such a term is looked for in a page's text before that is cut, so no stop list or segmenter can lose
it. Each occurrence is then added to the page as one more word, the term's name. For the cleaner:

    seed         spelling      its words     name          a term?
    Owls         owls          owls          owls          no
    Ann's        ann's         ann           ann           no
    The          the           (none)        the           no: it is dropped
    WHO          who           (none)        who           yes, in capitals
    AT&T         at&t          t             at&t          yes
    Hard-disk*   hard disk*    hard, disk    hard disk*    yes
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import NamedTuple

import regex

from sslda.text._unicode import DOTLESS_I, KATAKANA, PAIRED, has_unspaced, normalize

_compile = partial(regex.compile, flags=regex.VERSION1)

#: Of a script with spaces.
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{PAIRED}{KATAKANA}]]"
#: Spaces, hyphens, slashes, and what other scripts put between words, as Tibetan and Amharic do.
_GAP = r"\s\p{Pd}/[\p{Po}--[\p{ASCII}\p{Sentence_Terminal}\u060c\u3001]]"
_CLAUSE_SIGNS = r",:;\p{Ps}\p{Pe}"
# Bounds keep a search linear in the length of the page.
_LONGEST_GAP, _LONGEST_WILDCARD = 40, 60

# Quotes, brackets and the punctuation of a list or a sentence. A dot before a word is ".NET".
_OPENING = _compile(rf"^[{_GAP}\p{{Ps}}\p{{Pi}}\"',;]+")
_CLOSING = _compile(rf"(?r)[{_GAP}\p{{Pe}}\p{{Pf}}\p{{Terminal_Punctuation}}\"']+$")
# A possessive goes with the gap after it, and the comma of "1,000" is none.
_BETWEEN_WORDS = _compile(rf"(?:'s)?(?!(?<=\d)[,:]\d)[{_GAP}{_CLAUSE_SIGNS}]+")
_CLAUSE_SIGN = _compile(f"[{_CLAUSE_SIGNS}]")
_ONE_WORD = _compile(rf"(?:{_LETTER}|\*)(?:{_LETTER}|[*'.])*")
_PIECE = _compile(rf"{_LETTER}+|\P{{M}}\p{{M}}*")
_is_letter, _is_paired, _is_katakana = (
    _compile(letters).match for letters in (_LETTER, f"[{PAIRED}]", f"[{KATAKANA}]")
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
        normalized = normalize_wildcard(seed, self.normalize)
        return _BETWEEN_WORDS.sub(" ", _unwrapped(normalized)).strip()

    def name(self, seed: str) -> str:
        """Return the one word that a seed becomes, or else its spelling."""
        spelled = self.spell(seed)
        if not _ONE_WORD.fullmatch(spelled):
            return spelled
        if spelled.endswith("*"):  # a word's stem may be shorter than what was typed of it
            stem = self.stem(spelled[:-1])
            return f"{stem}*" if spelled.startswith(stem) else spelled
        words = [] if "*" in seed else self.words(seed)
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


def normalize_wildcard(seed: str, normalize_text: Callable[[str], str]) -> str:
    """Normalise a seed around its stars. A capital sigma before one is not a final sigma."""
    normalized = "*".join(map(normalize_text, seed.split("*")))
    return normalized.replace("\u03c2*", "\u03c3*") if "\u03a3*" in seed else normalized


def _unwrapped(seed: str) -> str:
    return _CLOSING.sub("", _OPENING.sub("", seed))


def _is_acronym(seed: str) -> bool:
    letters = _unwrapped(seed)
    return len(letters) > 1 and letters.isupper() and letters.isalpha()


class _Search(NamedTuple):
    """What to look for in a normalised text."""

    name: str
    sought: str
    #: Whether the seed has commas or brackets between its words, so that the page may.
    has_clauses: bool = False
    #: Whether it must be in capitals: "WHO" is not "who".
    has_case: bool = False
    #: Whether it must lie within a word that a segmenter has cut: "银行" in "中国银行".
    is_inner: bool = False


class TermFinder:
    """Finds those of some seeds that are terms. `names` has the word to add for each."""

    def __init__(self, names: Mapping[str, str], reading: Reading) -> None:
        self._reading = reading
        searches = (each for seed, name in names.items() for each in self._searches(seed, name))
        # A search's longest piece is quick to look for, and spares compiling most patterns.
        self._pieces = {each: _longest_piece(each.sought) for each in searches if each.sought}

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def find(self, source: str, text: str, words: Callable[[], Collection[str]]) -> list[str]:
        """Return the names to add to a page, given it as written, normalised and as `words`."""
        stemmed = self._reading.stem(text) if self._pieces else text
        cased, own = cache(partial(normalize, source, lowercase=False)), cache(lambda: set(words()))
        found: dict[tuple[int, str], None] = {}  # two seeds may give one name for one place
        for search, piece in self._pieces.items():
            if not (search.name in text if search.has_case else piece in stemmed):
                continue
            if search.is_inner and not any(search.name in word for word in own()):
                continue
            pattern = _pattern(search.sought, search.has_clauses)
            for match in pattern.finditer(cased() if search.has_case else stemmed):
                found[match.start(), _filled(search.name, match.groups())] = None
        return [name for _, name in found if name not in own()]

    def _searches(self, seed: str, name: str) -> Iterator[_Search]:
        if seed == name and seed.isascii() and seed.isalpha():  # as most seeds are
            return
        reading = self._reading
        spelled, is_term = reading.spell(seed), reading.is_term(seed, name)
        search = _Search(name, reading.stem(spelled), bool(_CLAUSE_SIGN.search(_unwrapped(seed))))
        if is_term and _is_acronym(seed) and not reading.words(seed):
            yield _Search(name, spelled.upper(), has_case=True)
        elif is_term:
            yield search
        elif len(name) > 1 and "*" not in name and _is_paired(name) and not reading.has_bigrams:
            yield search._replace(is_inner=True)
        # A page may show that a capital I is the dotless one, which a seed alone cannot.
        if "I" in seed and "I" not in spelled and "*" not in name:
            dotless = reading.spell(seed.replace("I", DOTLESS_I))
            if dotless != spelled:
                yield search._replace(sought=reading.stem(dotless))


def _longest_piece(sought: str) -> str:
    return max((each for each in _PIECE.findall(sought) if each[0].isalnum()), key=len, default="")


def _filled(name: str, wildcards: tuple[str, ...]) -> str:
    for letters in wildcards:
        name = name.replace("*", letters, 1)
    return name


@lru_cache(maxsize=2**14)
def _pattern(sought: str, has_clauses: bool) -> "regex.Pattern[str]":
    signs = f"[{_GAP}_{_CLAUSE_SIGNS if has_clauses else ''}]"
    in_line = rf"[{signs}--\n]{{0,{_LONGEST_GAP}}}+"
    gap = rf"{in_line}\n?{in_line}"  # a blank line ends a phrase
    pieces, parts = _PIECE.findall(sought) or [sought], []
    for before, piece, after in zip([" ", *pieces], pieces, [*pieces[1:], " "], strict=False):
        if piece == "*":
            fewest, most = int(before == after == " "), 0 if before == "*" else _LONGEST_WILDCARD
            parts.append(f"({_LETTER}{{{fewest},{most}}})")
        elif piece == " " or (piece == "_" and _is_letter(before) and _is_letter(after)):
            is_optional = has_unspaced(before + after) or "&" in (before, after)
            parts.append(gap if is_optional else f"(?:'s)?(?={signs}){gap}")
        elif piece == "." and before[-1].isalpha():  # "U.S. army", "St. Louis"
            parts.append(r"\.?")
        else:
            # Unspaced text may have been wrapped or segmented anywhere.
            may_part = _is_paired(before) or _is_paired(piece) or "&" in (before, piece)
            parts.append(
                (r"(?:\r?\n| )?" if may_part and before != " " else "") + regex.escape(piece)
            )
    start, end = (_continuation(piece) for piece in (pieces[0], pieces[-1]))
    if _is_letter(pieces[-1]):
        end += r"|\+\+|#|(?<=\d)[.,]\d"
    return _compile(rf"(?<!{start}){''.join(parts)}(?!{end}|\p{{M}})")


def _continuation(piece: str) -> str:
    """Return what, beside this end of a term, would make it part of another word."""
    if _is_paired(piece):
        return "(?!)"
    return f"[{KATAKANA}]" if _is_katakana(piece) else _LETTER
