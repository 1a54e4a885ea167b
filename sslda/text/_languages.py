"""Each language's stop words, and which language a text is in."""

from collections import Counter
from functools import cache
from importlib.resources import files
from typing import NamedTuple

#: Those with stop words. Where a text fits two equally, the earlier one is taken.
LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "ru", "zh", "ja")
OTHER = "other"
#: English inside a text in another script is safe to treat as English.
WITH_ENGLISH = ("en", "ru", "zh", "ja")

_SPACED = LANGUAGES[: LANGUAGES.index("zh")]
_SAMPLE = 400  # words


class _List(NamedTuple):
    words: frozenset[str]
    #: Those that are evidence of the language.
    telling: frozenset[str]


def stop_words_of(language: str) -> frozenset[str]:
    return frozenset() if language == OTHER else _lists()[language].words


def detect_language(words: list[str]) -> str:
    """Go by the stop words among those of a normalised text, split at spaces."""
    joined = " ".join(words[:: len(words) // _SAMPLE + 1])
    sample = joined.replace("'", "' ").split()
    if joined.isascii() and "the" in sample and _foreign_telling_words().isdisjoint(sample):
        return "en"  # only a short cut

    counts, lists = Counter(sample), _lists()
    found = {name: counts.keys() & lists[name].words for name in _SPACED}
    total = {name: sum(counts[word] for word in found[name]) for name in _SPACED}
    telling = {
        name: sum(counts[word] for word in found[name] & lists[name].telling) for name in _SPACED
    }

    def is_likely(name: str) -> bool:
        if telling[name]:
            return 30 * telling[name] >= len(sample)
        return len(found[name]) > 2 and 5 * total[name] >= len(sample) and not telling["en"]

    if is_likely("ru"):  # its rules include those of English
        return "ru"
    best = max(["en", *filter(is_likely, _SPACED)], key=lambda name: total[name] + telling[name])
    if best != "en":
        return best
    # English rules cannot damage the words of a script without capitals.
    n_accented = sum(not word.isascii() and word.isalpha() and word.islower() for word in sample)
    return OTHER if n_accented > max(1, 2 * telling["en"], len(sample) // 10) else "en"


@cache
def _foreign_telling_words() -> frozenset[str]:
    return frozenset().union(*(_lists()[name].telling for name in _SPACED if name != "en"))


@cache
def _lists() -> dict[str, _List]:
    entries: dict[str, list[str]] = {}
    for line in (files("sslda.text") / "stop_words.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            section = entries[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            section += line.split()
    return {
        name: _List(
            frozenset(word.removesuffix("?") for word in words),
            frozenset(word for word in words if not word.endswith("?")),
        )
        for name, words in entries.items()
    }
