"""Words and sentences in version 1 of the rules, which a model of format 1 was trained with."""

import re

from sslda.quality._markup import CITATION
from sslda.text import segment

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")  # noqa: RUF001
_SENTENCE_END = re.compile(
    rf"""(?<=[.!?])["”)]?{CITATION}*+\s++(?=["“(]?[^\W\da-z])|(?<=[。！？])”?{CITATION}*+"""  # noqa: RUF001
)


def running_words(text: str, language: str = "auto") -> list[str]:
    return _WORD.findall((segment(text) if language == "zh" else text).lower())


def split_sentences(paragraph: str, language: str = "auto") -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(paragraph) if sentence]
