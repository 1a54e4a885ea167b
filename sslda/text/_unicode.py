"""What the tokeniser knows of scripts: one spelling for each word, and spaces where there are none.

Properties of characters come from the `regex` library. `rules` is the version of the text rules.
"""

import re
import unicodedata
from itertools import pairwise
from operator import add

import regex

from sslda.text._languages import HAN, IDEOGRAPHS, non_ascii

#: Today's version. A saved model keeps the one that it was trained with.
RULES = 2


def check_rules(rules: object) -> None:
    if rules not in range(1, RULES + 1):
        raise ValueError(f"rules must be a version from 1 to {RULES}, not {rules!r:.80}.")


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

# What a word may be written with or without. Each branch starts with its rare character.
_OPTIONAL = regex.compile(
    r"\p{Mn}(?<=[\p{Arabic}\p{Hebrew}\p{Syriac}].)\p{Mn}*"  # vowel points
    r"|[\u0300\u0301](?<=\p{Cyrillic}.)"  # stress
    r"|\p{Default_Ignorable_Code_Point}"
    # Signs that UAX #29 keeps inside a word: Armenian and Hebrew ones, and the dot of "col·legi".
    r"|[\p{Word_Break=ALetter}&&\p{P}]"
    r'|["\u05f4](?<=\p{Hebrew}.)(?=\p{Hebrew})'
    r"|\xb7(?<=[lL].)(?=[lL])",
    regex.VERSION1,
)
_MAY_BE_OPTIONAL = regex.compile(
    r"[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Armenian}\p{Default_Ignorable_Code_Point}\u0300\u0301\xb7]"
)
DOTLESS_I = "\u0131"
_TURKIC_LANGUAGES = "tr", "az"
_TURKIC_LETTER = re.compile(f"[{DOTLESS_I}İğĞşŞ]")
_WORD = re.compile(r"\w+")


def normalize(text: str, language: str = "auto", lowercase: bool = True, rules: int = RULES) -> str:
    """Return the text with one form of each letter and one apostrophe."""
    text = text.replace("\xa0", " ")  # often all that keeps a page from the fast path
    if not text.isascii():
        others = non_ascii(text)
        for character in set(_REPLACED.findall(others)):
            text = text.replace(character, _REPLACEMENTS.get(character, ""))
        if _TENTH_OF_RUN.search(text[::10]):  # rules out most texts ten times as fast
            text = _LONG_RUN.sub(r"\g<0> ", text)
        if not unicodedata.is_normalized("NFKC", text):
            # This is NFKC. In two steps, the slow second is skipped if nothing is left to compose.
            text = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text))
        if rules > 1 and _MAY_BE_OPTIONAL.search(others):
            text = _OPTIONAL.sub("", text.replace("\u05f3", "'"))  # the geresh, as it is typed
        text = text.replace("\u0e4d\u0e32", "\u0e33")  # normalising splits this Thai vowel
    return lower(text, language, rules) if lowercase else text


def lower(text: str, language: str = "auto", rules: int = RULES) -> str:
    """Lower the case. In Turkish and Azeri, I and İ are the capitals of two letters."""
    if language in _TURKIC_LANGUAGES:
        text = text.replace("I", DOTLESS_I)
    elif text.isascii():
        return text.lower()
    elif rules > 1 and "I" in text and _TURKIC_LETTER.search(non_ascii(text)):
        text = _with_dotless_i(text)
    return text.lower().replace("i\u0307", "i")


def _with_dotless_i(text: str) -> str:
    """Take I for dotless in a word that has a Turkic letter, or that the text also spells so."""
    if "ă" in text or "Ă" in text:  # Romanian, which has ş too
        return text
    words = set(_WORD.findall(text.lower()))

    def respell(match: re.Match[str]) -> str:
        word = match[0]
        if "I" not in word:
            return word
        dotless = word.replace("I", DOTLESS_I)
        return dotless if _TURKIC_LETTER.search(word) or dotless.lower() in words else word

    return _WORD.sub(respell, text)


# Scripts that have no spaces

_WRAPPED_LINE = re.compile(
    rf"(?:\n(?<=[{IDEOGRAPHS}]\n)|\r(?<=[{IDEOGRAPHS}]\r)\n)(?=[{IDEOGRAPHS}])"
)
_KANJI, _HIRAGANA, _KATAKANA = f"{IDEOGRAPHS}\u3005", "\u3041-\u3096", "\u30a1-\u30fa"
#: The letters and marks of Thai, Lao, Burmese, Khmer and the like, by version of the rules.
_OTHER_UNSPACED = {
    1: "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1050-\u108f\u1780-\u17d3",
    2: r"[[\p{Line_Break=Complex_Context}\p{Yi}\p{Javanese}\p{Balinese}]&&[\p{L}\p{M}]]",
}
#: For a set of `regex`: the letters that are cut into bigrams; and those that a run of is a word.
PAIRED, KATAKANA = f"{_KANJI}{_HIRAGANA}{_OTHER_UNSPACED[RULES]}", f"{_KATAKANA}\u30fc"
_UNSPACED_LETTER = regex.compile(f"[{PAIRED}{_KATAKANA}{_OTHER_UNSPACED[1]}]", regex.VERSION1)
_UNSPACED_RUNS = {
    rules: regex.compile(
        f"([{_KANJI}]+|[{_HIRAGANA}][{_HIRAGANA}\u30fc]*|[{_KATAKANA}][{KATAKANA}]*|[{others}]+)",
        regex.VERSION1,
    )
    for rules, others in _OTHER_UNSPACED.items()
}
_KATAKANA_LETTER = re.compile(f"[{_KATAKANA}]")
_LETTER_WITH_MARKS = re.compile(r"\w\W*")
_PAIRED_LETTER = regex.compile(rf"[[{PAIRED}]--\p{{M}}]", regex.VERSION1)
_BIGRAM = regex.compile(rf"(?:[{_OTHER_UNSPACED[RULES]}--\p{{M}}]\p{{M}}*){{2}}", regex.VERSION1)
_SPACE_IN_RUN = regex.compile(
    f" (?<=[{PAIRED}{KATAKANA}] )(?=[{PAIRED}{KATAKANA}])", regex.VERSION1
)
# A word of these scripts has about two letters, less their marks. One of the others has three.
_SHORT_WORDS = regex.compile(rf"[{_KANJI}{_HIRAGANA}\p{{Myanmar}}\p{{Yi}}]")
_SAMPLE = 2000  # characters
_LETTERS_A_WORD = 4  # at most; the phrases between the spaces of Thai or Burmese are longer


def has_unspaced(text: str) -> bool:
    return _UNSPACED_LETTER.search(non_ascii(text)) is not None


def is_segmented(text: str) -> bool:
    """Tell whether someone has put spaces between the words of a script that has none."""
    first = _UNSPACED_LETTER.search(text)
    sample = text[first.start() : first.start() + _SAMPLE] if first else ""
    n_spaces = len(_SPACE_IN_RUN.findall(sample))
    return n_spaces > 0 and len(_PAIRED_LETTER.findall(sample)) <= _LETTERS_A_WORD * (n_spaces + 1)


def unwrap(text: str) -> str:
    """Join the lines of Chinese or Japanese, which also wrap inside a word."""
    return _WRAPPED_LINE.sub("", text)


def add_spaces(text: str, language: str = "auto", rules: int = RULES) -> str:
    """Cut "zh" into words by jieba, and any other unspaced text into character bigrams."""
    if language == "zh":
        return _segment_chinese(text)
    if not has_unspaced(text):
        return text
    parts = _UNSPACED_RUNS[rules].split(text)
    parts[1::2] = [run if len(run) <= 2 else _bigrams(run) for run in parts[1::2]]
    return " ".join(parts)


def estimate_spaces(text: str) -> str:
    """Cut unspaced text into pieces as long as its words are on average, with no overlap."""
    if not has_unspaced(text):
        return text
    parts = _UNSPACED_RUNS[RULES].split(text)
    parts[1::2] = map(_pieces, parts[1::2])
    return " ".join(parts)


def _pieces(run: str) -> str:
    if _KATAKANA_LETTER.match(run):  # it is a word already
        return run
    letters = _LETTER_WITH_MARKS.findall(run)
    size = 2 if _SHORT_WORDS.match(run) else 3
    starts = range(0, max(len(letters) - size // 2, 1), size)  # a short rest joins the last piece
    return " ".join("".join(letters[a:b]) for a, b in pairwise([*starts, len(letters)]))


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


def widen_bigrams(text: str) -> str:
    """Give each bigram of cleaned text the letters of the neighbours that it overlaps.

    Japanese stays as it is, since a pair of its characters already says as much as a word.
    """
    if not _BIGRAM.search(non_ascii(text)):
        return text
    words = text.split()
    pairs = [_LETTER_WITH_MARKS.findall(each) if _BIGRAM.fullmatch(each) else [] for each in words]
    for at, (left, right) in enumerate(pairwise(pairs)):
        if left and right and left[-1] == right[0]:
            words[at] += right[-1]
            words[at + 1] = left[0] + words[at + 1]
    return " ".join(words)


def _bigrams(run: str) -> str:
    if _KATAKANA_LETTER.match(run):  # it is a word already
        return run
    letters = run if run.isalnum() else _LETTER_WITH_MARKS.findall(run)
    return " ".join(map(add, letters, letters[1:])) or run
