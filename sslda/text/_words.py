"""Put spaces into scripts that are written without them, so that they split as others do."""

import re
from itertools import pairwise

_IDEOGRAPHS = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HAN = re.compile(f"[{_IDEOGRAPHS}]+")
_WRAPPED_LINE = re.compile(rf"(?<=[{_IDEOGRAPHS}])\r?\n(?=[{_IDEOGRAPHS}])")
_KANA = re.compile("[\u3041-\u30fa]")
_LATIN_WORD = re.compile("[A-Za-z]+")
_KATAKANA = re.compile("[\u30a1-\u30fa][\u30a1-\u30fa\u30fc]*")
_HIRAGANA = "[\u3041-\u3096][\u3041-\u3096\u30fc]*"
# Thai, Lao, Burmese and Khmer, without their digits and punctuation.
_SOUTHEAST_ASIAN = (
    "[\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u1000-\u103f\u1050-\u108f\u1780-\u17d3]+"
)
_UNSPACED = re.compile(f"[{_IDEOGRAPHS}\u3005]+|{_HIRAGANA}|{_SOUTHEAST_ASIAN}")
_LETTER_WITH_MARKS = re.compile(r"\w\W*")


def is_chinese(text: str) -> bool:
    """Tell Chinese from Japanese, and from text that only quotes a few Chinese names."""
    n_han = 0 if text.isascii() else sum(map(len, _HAN.findall(text)))
    if n_han == 0 or 5 * len(_KANA.findall(text)) > n_han:
        return False
    return n_han > len(_LATIN_WORD.findall(text)) and 10 * n_han > len(text)


def is_japanese(text: str) -> bool:
    n_kana = 0 if text.isascii() else len(_KANA.findall(text))
    return n_kana > 0 and n_kana > len(_LATIN_WORD.findall(text))


def segment(text: str) -> str:
    """Return Chinese text with a space around each word, and any other text as it is."""
    return split_chinese(text) if is_chinese(text) else text


def split_chinese(text: str) -> str:
    if not _HAN.search(text):
        return text
    try:
        import rjieba
    except ImportError:
        raise ImportError(
            'Splitting Chinese text into words needs the extra "zh". '
            'In a clone of sslda, run: pip install ".[zh]"'
        ) from None
    return _HAN.sub(lambda run: f" {' '.join(rjieba.cut(run[0]))} ", text)


def join_wrapped_lines(text: str) -> str:
    """Chinese lines wrap anywhere, also inside a word."""
    return _WRAPPED_LINE.sub("", text)


def split_into_pairs(text: str) -> str:
    """Stand overlapping pairs of letters in for words. A run of katakana is a word already."""
    if text.isascii():
        return text
    return _UNSPACED.sub(_pairs, _KATAKANA.sub(r" \g<0> ", text))


def _pairs(run: re.Match[str]) -> str:
    letters = _LETTER_WITH_MARKS.findall(run[0])
    return f" {' '.join(map(''.join, pairwise(letters))) or run[0]} "
