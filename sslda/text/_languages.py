"""Language identification, and each language's stop words and contractions."""

import re
from collections import Counter
from functools import cache
from importlib.resources import files

#: Those with stop words. Where a text fits two equally, the earlier one is taken.
LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "ru", "zh", "ja")
OTHER = "other"
#: English inside a text in another script is safe to treat as English.
WITH_ENGLISH = ("en", "ru", "zh", "ja")
_SPACED = LANGUAGES[: LANGUAGES.index("zh")]
_SAMPLE_WORDS = 400

IDEOGRAPHS = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
HAN = re.compile(f"[{IDEOGRAPHS}]+")
_KANA = re.compile("[\u3041-\u30fa]")
_LATIN_WORD = re.compile("[A-Za-z]+")

_CLITICS = {"re": "are", "ve": "have", "ll": "will", "d": "would", "m": "am"}
# After any other word, 's is taken for a possessive.
_BEFORE_IS = {"it", "he", "she", "that", "there", "here", "what", "who", "where", "when", "how"}


def is_chinese(text: str) -> bool:
    """Tell Chinese from Japanese, and from text that only quotes a few Chinese names."""
    n_han = 0 if text.isascii() else sum(map(len, HAN.findall(text)))
    if n_han == 0 or 5 * len(_KANA.findall(text)) > n_han:
        return False
    return n_han > len(_LATIN_WORD.findall(text)) and 10 * n_han > len(text)


def is_japanese(text: str) -> bool:
    n_kana = 0 if text.isascii() else len(_KANA.findall(text))
    return n_kana > 0 and n_kana > len(_LATIN_WORD.findall(text))


def detect_language(words: list[str]) -> str:
    """Identify a spaced language by the stop words in a sample of a normalised text's words."""
    joined = " ".join(words[:: len(words) // _SAMPLE_WORDS + 1])
    sample = joined.replace("'", "' ").split()
    if joined.isascii() and "the" in sample and _foreign_distinctive_words().isdisjoint(sample):
        return "en"  # fast path

    counts = Counter(sample)
    found = {name: counts.keys() & stop_words_of(name) for name in _SPACED}
    total = {name: sum(counts[word] for word in found[name]) for name in _SPACED}
    distinctive = {
        name: sum(counts[word] for word in found[name] & _distinctive_words(name))
        for name in _SPACED
    }

    def is_likely(name: str) -> bool:
        if distinctive[name]:
            return 30 * distinctive[name] >= len(sample)
        return len(found[name]) > 2 and 5 * total[name] >= len(sample) and not distinctive["en"]

    if is_likely("ru"):  # its rules include those of English
        return "ru"
    likely = ["en", *filter(is_likely, _SPACED)]
    best = max(likely, key=lambda name: total[name] + distinctive[name])
    if best != "en":
        return best
    # English rules cannot damage the words of a script without capitals.
    n_accented = sum(not word.isascii() and word.isalpha() and word.islower() for word in sample)
    return OTHER if n_accented > max(1, 2 * distinctive["en"], len(sample) // 10) else "en"


def expand_contractions(word: str, language: str) -> list[str]:
    """Return the words in one. An elided word keeps its apostrophe: "c'" is not "c"."""
    head, apostrophe, rest = word.partition("'")
    if apostrophe and language in LANGUAGES:
        if head + apostrophe in stop_words_of(language):
            return [head + apostrophe, rest]
        if language not in WITH_ENGLISH and rest == "s":
            return [head]
    return _expand_english(word) if language in WITH_ENGLISH else [word]


def _expand_english(word: str) -> list[str]:
    replacements = _english_replacements()
    clitics: list[str] = []
    while "'" in word and word not in replacements and len(clitics) < 3:  # shouldn't've
        stem, _, ending = word.rpartition("'")
        if ending == "t" and stem.endswith("n"):
            word, full = stem[:-1], "not"
        elif ending == "s":
            word, full = stem, "is" if stem in _BEFORE_IS else ""
        elif ending in _CLITICS:
            word, full = stem, _CLITICS[ending]
        else:
            break
        clitics.insert(0, full)
    return " ".join([replacements.get(word, word), *clitics]).split()


@cache
def stop_words_of(language: str) -> frozenset[str]:
    return frozenset(word.removesuffix("?") for word in _stop_word_entries()[language])


@cache
def _distinctive_words(language: str) -> frozenset[str]:
    """Return the stop words that are evidence of their language."""
    return frozenset(word for word in _stop_word_entries()[language] if not word.endswith("?"))


@cache
def _foreign_distinctive_words() -> frozenset[str]:
    return frozenset().union(*(_distinctive_words(name) for name in _SPACED if name != "en"))


@cache
def _stop_word_entries() -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {OTHER: []}
    for line in _read_lines("stop_words.txt"):
        if line.startswith("["):
            section = entries[line.strip("[]")] = []
        else:
            section += line.split()
    return entries


@cache
def _english_replacements() -> dict[str, str]:
    return dict(line.split(" = ") for line in _read_lines("english.txt"))


def _read_lines(name: str) -> list[str]:
    lines = (files("sslda.text") / name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
