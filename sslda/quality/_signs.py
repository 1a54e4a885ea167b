"""The heuristic signs of poor web text, which need no training. docs/content.md defines each.

They follow the filters of C4 (Raffel and others, 2020), Gopher (Rae and others, 2021) and FineWeb
(Penedo and others, 2024), as shares in place of thresholds, and by Unicode's properties in place of
English rules.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
import regex

from sslda.text import ending_of

_KINDS = regex.compile(
    r"(?P<broken>[\ufffd\p{Co}\p{Cs}\p{Cc}--\s])|(?P<space>[\s\p{Cf}])|(?P<upper>[\p{Lu}\p{Lt}])"
    r"|(?P<lower>\p{Ll})|(?P<caseless>[\p{L}\p{M}])|(?P<digit>\p{N})"
    r"|(?P<symbol>[\p{S}#*@_\\{}•])|(?P<punctuation>\p{P})",
    regex.VERSION1,
)
_BULLET = regex.compile(r"[•‣\u2043∙·・\u25a0-\u25ff★☆✓✔➢➤→]|[-*+\N{EN DASH}]\s")
_MENU_SEPARATOR = regex.compile(r"[|\uff5c¦•]|\s[·/>»\u203a]\s")
_SYLLABIC = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
# UTF-8 that was read as Windows-1252 or Latin-1: a lead byte, then one or two trail bytes. Proper
# text has a quote or a letter after an accented one, so most leads must have a rarer sign there.
# The last branch is for Cyrillic that was read as Windows-1251.
_TRAIL = bytes(range(0x80, 0xC0)).decode("cp1252", "ignore") + "".join(map(chr, range(0x80, 0xA0)))
_RARE_TRAIL = "".join(regex.findall(r"[\p{S}\p{N}\p{Cc}--®™]", _TRAIL, flags=regex.VERSION1))
_TRAIL_1251 = bytes(range(0x80, 0xC0)).decode("cp1251", "ignore")
_MOJIBAKE = re.compile(
    f"[Â-ï\u0420\u0421](?:(?<=[ÂÃ])[{_TRAIL}]|(?<=[Ä-ß])[{_RARE_TRAIL}]"
    f"|(?<=[à-ï])(?:[{_RARE_TRAIL}][{_TRAIL}]|[{_TRAIL}][{_RARE_TRAIL}])"
    f"|(?<![Â-ï])[{_TRAIL_1251}](?:[\u0420\u0421][{_TRAIL_1251}]){{2,}})"
)
_MARKUP = re.compile(r"&#?\w{2,8};|</?[a-zA-Z][^<>\n]{0,200}>|\[/[a-z]{1,8}\]|\{|\}")
_RUN_OF_MARKS = regex.compile(r"\p{M}{30}")
_SHORT_LINE = 30  # letters, as in FineWeb
_LONGEST_NGRAM = 10
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Text:
    """A document's lines, characters and words, found once for all the signs."""

    def __init__(self, text: str, words: np.ndarray) -> None:
        # A text gives the same signs however its accents, line ends and blank lines were saved.
        lines = _composed(text.removeprefix("\ufeff")).splitlines()
        self.lines = [line for line in map(str.strip, lines) if line]
        self.text, self.words = "\n".join(self.lines), words
        self.sizes = np.array([len(line) for line in self.lines], int)
        self.is_short = np.array(list(map(_is_short, self.lines)), bool)
        self.endings = np.array([ending_of(line) for line in self.lines], str)
        self.is_menu = self.endings != "stop"
        for row in np.flatnonzero(self.is_menu & ~self.is_short):
            self.is_menu[row] = _is_row_of_links(self.lines[row])
        self.is_sentence = np.isin(self.endings, ["stop", "stopless"]) & ~self.is_menu

        counts = np.bincount(code_points(self.text))
        self.kinds: Counter[str] = Counter()
        for code in np.flatnonzero(counts).tolist():
            self.kinds[_kind(code)] += counts[code]
        self.n_visible = len(self.text) - self.kinds["space"]

    @cached_property
    def is_repeat(self) -> np.ndarray:
        first: dict[str, int] = {}
        return np.array([first.setdefault(line, n) < n for n, line in enumerate(self.lines)], bool)

    @cached_property
    def ngrams(self) -> list[np.ndarray]:
        """The polynomial hashes of the word n-grams, from unigrams up."""
        ngrams = [self.words.astype(np.uint64)]
        for n in range(1, _LONGEST_NGRAM):
            ngrams.append(ngrams[-1][:-1] * _MULTIPLIER + ngrams[0][n:])
        return ngrams


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _composed(text: str) -> str:
    """Sorting a run of marks takes quadratic time, so a long one is broken as in UAX #15."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _RUN_OF_MARKS.sub("\\g<0>\u034f", text))


@lru_cache(maxsize=2**16)
def _kind(code: int) -> str:
    match = _KINDS.match(chr(code))
    return (match and match.lastgroup) or ""


def _is_short(line: str) -> bool:
    """A character that stands for a syllable counts as three letters."""
    if len(line) >= _SHORT_LINE or line.isascii():
        return len(line) < _SHORT_LINE
    return len(line) + 2 * len(_SYLLABIC.findall(line)) < _SHORT_LINE


def _is_row_of_links(line: str) -> bool:
    pieces = _MENU_SEPARATOR.split(line)
    return len(pieces) > 2 and 2 * sum(map(_is_short, pieces)) > len(pieces)


Sign = Callable[[Text], float]


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _of_lines(flags: np.ndarray | list[bool]) -> float:
    return _share(int(np.count_nonzero(flags)), len(flags))


def _of_length(t: Text, flags: np.ndarray) -> float:
    return _share(t.sizes[flags].sum(), t.sizes.sum())


def _of_characters(*kinds: str) -> Sign:
    return lambda t: _share(sum(t.kinds[kind] for kind in kinds), t.n_visible)


def _matched(pattern: re.Pattern[str], t: Text) -> int:
    return sum(map(len, pattern.findall(t.text)))


def _top_ngram_share(n: int) -> Sign:
    def sign(t: Text) -> float:
        repeats = np.unique(t.ngrams[n - 1], return_counts=True)[1].max(initial=1) - 1
        return min(1.0, _share(n * repeats, len(t.words)))

    return sign


def _repeated_ngram_share(n: int) -> Sign:
    def sign(t: Text) -> float:
        keys = np.sort(t.ngrams[n - 1])
        return _share((keys[1:] == keys[:-1]).sum(), len(keys))

    return sign


def _broken_encoding_share(t: Text) -> float:
    n_misread = 0 if t.text.isascii() else _matched(_MOJIBAKE, t)
    return min(1.0, _share(t.kinds["broken"] + n_misread, t.n_visible))


BY_DIMENSION: dict[str, dict[str, Sign]] = {
    "correctness": {
        "letter_share": _of_characters("upper", "lower", "caseless"),
        "digit_share": _of_characters("digit"),
        "symbol_share": _of_characters("symbol"),
        "punctuation_share": _of_characters("punctuation"),
        "broken_encoding_share": _broken_encoding_share,
        "markup_share": lambda t: _share(_matched(_MARKUP, t), len(t.text)),
    },
    "integrity": {
        "sentence_line_share": lambda t: _of_lines(t.is_sentence),
        "sentence_length_share": lambda t: _of_length(t, t.is_sentence),
        "ellipsis_line_share": lambda t: _of_lines(t.endings == "ellipsis"),
    },
    "readability": {
        "capital_share": lambda t: _share(t.kinds["upper"], t.kinds["upper"] + t.kinds["lower"]),
        "short_line_share": lambda t: _of_lines(t.is_short),
        "bullet_line_share": lambda t: _of_lines([bool(_BULLET.match(line)) for line in t.lines]),
    },
    "usability": {
        "menu_line_share": lambda t: _of_lines(t.is_menu),
        "menu_length_share": lambda t: _of_length(t, t.is_menu),
    },
    "uniformity": {
        "repeated_line_share": lambda t: _of_lines(t.is_repeat),
        "repeated_length_share": lambda t: _of_length(t, t.is_repeat),
        "top_bigram_share": _top_ngram_share(2),
        "top_trigram_share": _top_ngram_share(3),
        "repeated_5gram_share": _repeated_ngram_share(5),
        "repeated_10gram_share": _repeated_ngram_share(10),
    },
}
SIGNS = {name: sign for group in BY_DIMENSION.values() for name, sign in group.items()}
