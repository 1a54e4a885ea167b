"""Language identification, and each language's stop words, contractions and stemmer."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import cache
from importlib.resources import files
from itertools import filterfalse

import Stemmer
import stopwordsiso

#: Those that are identified, by our own stop lists. Of two that fit equally, the earlier is taken.
LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "ru", "zh", "ja")
OTHER = "other"
#: English inside a text in another script is safe to treat as English.
WITH_ENGLISH = ("en", "ru", "zh", "ja")
_SPACED = LANGUAGES[: LANGUAGES.index("zh")]
SAMPLE_WORDS = 400
_LONGEST_STEMMED = 100

IDEOGRAPHS = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# A search for "[x][x]*" skips to the next x several times as fast as one for "[x]+".
HAN = re.compile(f"([{IDEOGRAPHS}][{IDEOGRAPHS}]*)")
_KANA = re.compile("[\u3041-\u30fa][\u3041-\u30fa]*")
_HAN_OR_KANA = re.compile(f"[{IDEOGRAPHS}\u3041-\u30fa]")
_LATIN_WORD = re.compile("[A-Za-z][A-Za-z]*")
_ASCII = bytes(range(128))

_CLITICS = {"re": "are", "ve": "have", "ll": "will", "d": "would", "m": "am"}
# After any other word, 's is taken for a possessive.
_BEFORE_IS = {"it", "he", "she", "that", "there", "here", "what", "who", "where", "when", "how"}


def non_ascii(text: str) -> str:
    """Return the characters beyond ASCII. Most texts have few, so these are quick to search."""
    if text.isascii():
        return ""
    return text.encode(errors="ignore").translate(None, _ASCII).decode()


def unspaced_language(text: str) -> str | None:
    """Return "zh" or "ja" by a text's script, and None if it only quotes a few such names."""
    letters = non_ascii(text)
    if not _HAN_OR_KANA.search(letters):
        return None
    n_han, n_kana = (sum(map(len, script.findall(letters))) for script in (HAN, _KANA))
    n_latin_words = len(_LATIN_WORD.findall(text))
    if n_han > n_latin_words and 10 * n_han > len(text) and 5 * n_kana <= n_han:
        return "zh"
    return "ja" if n_kana > n_latin_words else None


def is_chinese(text: str) -> bool:
    return unspaced_language(text) == "zh"


def detect_language(words: list[str]) -> str:
    """Identify a spaced language by the stop words in a sample of a normalised text's words."""
    sample = words[:: len(words) // SAMPLE_WORDS + 1]
    joined = " ".join(sample)
    if "'" in joined:
        sample = joined.replace("'", "' ").split()
    english, foreign = evidence_of_english()
    if joined.isascii() and foreign.isdisjoint(sample) and not english.isdisjoint(sample):
        return "en"  # fast path

    n_found, total, distinctive = (dict.fromkeys(_SPACED, 0) for _ in range(3))
    languages_of = _languages_of_stop_words()
    for word, count in Counter(filter(languages_of.__contains__, sample)).items():
        for name, is_distinctive in languages_of[word]:
            n_found[name] += 1
            total[name] += count
            distinctive[name] += count * is_distinctive

    def is_likely(name: str) -> bool:
        if distinctive[name]:
            return 30 * distinctive[name] >= len(sample)
        return n_found[name] > 2 and 5 * total[name] >= len(sample) and not distinctive["en"]

    if is_likely("ru"):  # its rules include those of English
        return "ru"
    likely = ["en", *filter(is_likely, _SPACED)]
    best = max(likely, key=lambda name: total[name] + distinctive[name])
    if best != "en":
        return best
    # English rules cannot damage the words of a script without capitals.
    n_accented = sum(map(str.isalpha, filter(str.islower, filterfalse(str.isascii, sample))))
    return OTHER if n_accented > max(1, 2 * distinctive["en"], len(sample) // 10) else "en"


def count_stop_words(words: Mapping[str, int]) -> tuple[int, int]:
    """Of some counted words, return how many are English stop words, and the most of any rival."""
    languages_of = _languages_of_all_stop_words()
    totals: Counter[str] = Counter()
    for word in words.keys() & languages_of.keys():
        for name in languages_of[word]:
            totals[name] += words[word]
    return totals.pop("en", 0), max(totals.values(), default=0)


@cache
def _languages_of_all_stop_words() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for name in {*LANGUAGES, *stopwordsiso.langs()}:
        for word in stop_words_of(name).union(library_stop_words(name)):
            if word.isalpha() and (len(word) > 1 or name in LANGUAGES):  # some list the alphabet
                table.setdefault(word, []).append(name)
    return table


def replaced_words(language: str) -> Collection[str]:
    """Return the words that `expand_contractions` changes, besides some with an apostrophe."""
    return _english_replacements() if language in WITH_ENGLISH else ()


def expand_contractions(word: str, language: str) -> list[str]:
    """Return the words in one. An elided word keeps its apostrophe: "c'" is not "c"."""
    head, apostrophe, rest = word.partition("'")
    if not apostrophe and word not in replaced_words(language):
        return [word]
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
    """Return our own list, which holds only function words. Other languages have none."""
    return frozenset(word.removesuffix("?") for word in _stop_word_entries().get(language, []))


def library_stop_words(language: str) -> list[str]:
    """Return the entries of Stopwords ISO, for a language that we have no list of."""
    return [] if language in LANGUAGES else sorted(stopwordsiso.stopwords(language))


def is_known(language: str) -> bool:
    """Tell whether a language's code has a stop list, a stemmer or a rule of case."""
    is_code = re.fullmatch("[a-z]{2}", language) is not None
    return is_code and bool(
        stopwordsiso.has_lang(language) or language == "az" or stemmer_of(language)
    )


@cache
def stemmer_of(language: str) -> Callable[[str], str] | None:
    """Return the language's Snowball stemmer (Porter, 2001), if it has one."""
    try:
        stemmer = Stemmer.Stemmer(language)
    except KeyError:
        return None
    # Some take quadratic time.
    return lambda word: (len(word) <= _LONGEST_STEMMED and stemmer.stemWord(word)) or word


@cache
def _distinctive_words(language: str) -> frozenset[str]:
    """Return the stop words that are evidence of their language."""
    return frozenset(word for word in _stop_word_entries()[language] if not word.endswith("?"))


@cache
def evidence_of_english() -> tuple[frozenset[str], frozenset[str]]:
    """Return the words for and against. An ASCII sample with only the first is English."""
    foreign = frozenset().union(*(_distinctive_words(name) for name in _SPACED if name != "en"))
    return _distinctive_words("en"), foreign


@cache
def _languages_of_stop_words() -> dict[str, list[tuple[str, bool]]]:
    """Map a word to the spaced languages that list it, each with whether it is distinctive."""
    table: dict[str, list[tuple[str, bool]]] = {}
    for name in _SPACED:
        for word in stop_words_of(name):
            table.setdefault(word, []).append((name, word in _distinctive_words(name)))
    return table


@cache
def _stop_word_entries() -> dict[str, list[str]]:
    entries: dict[str, list[str]] = {}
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
