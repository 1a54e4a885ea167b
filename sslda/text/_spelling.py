"""Spell text in one way, and find the words in it."""

import re
import unicodedata
from functools import cache

# Soft hyphens, joiners, marks of direction, variation selectors and the Arabic filler.
_INVISIBLE = re.compile(
    "[\xad\u034f\u0640\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
)
# \x92 is the apostrophe of Windows-1252, read as Latin-1.
_APOSTROPHE = re.compile("[\x92\xb4\u02bc\u2018\u2019\u2032]")
# Normalising would join the trade mark signs to a name, as "tm".
_SEPARATOR = re.compile("[\u200b\u2120\u2122]")
# Normalising sorts a run of marks in quadratic time.
_LONG_RUN = re.compile(r"[\W\uff9e\uff9f]{100}")

_POSSESSIVE_AFTER_SIGN = re.compile(r"'s\b(?<=[.+#)]'s)")

_URL_CHARACTER = r"[^\s<>\"\u2013\u2014\u3000-\u303f]"
_ADDRESS = re.compile(
    rf"(?:https?|ftp|file|gopher|telnet)://{_URL_CHARACTER}*+|(?<![a-z0-9])www\.\w{_URL_CHARACTER}*+"
    rf"|(?<![\w+.-])[a-z][a-z0-9+.-]*+://{_URL_CHARACTER}*+"
    rf"|(?<![\w.-])[\w.-]++(?:(?<=\.com)|(?<=\.org)|(?<=\.edu)|(?<=\.gov))/{_URL_CHARACTER}*+"
    r"|(?<![\w.+%!'-])(?:mailto:)?[\w.+%!'-]++@[\w-]++\.[^\W\d][\w.-]*+"
)


def normalize(text: str) -> str:
    """Return the text in lower case, with one form of each letter and one apostrophe."""
    text = text.replace("\xa0", " ")  # often all that keeps a page from the short cut
    if text.isascii():
        return text.lower()
    text = _SEPARATOR.sub(" ", _APOSTROPHE.sub("'", _INVISIBLE.sub("", text)))
    text = unicodedata.normalize("NFKC", _LONG_RUN.sub(r"\g<0> ", text)).lower()
    # Lowering leaves the dot of a Turkish capital I, and normalising splits a Thai vowel.
    return text.replace("i\u0307", "i").replace("\u0e4d\u0e32", "\u0e33")


def without_addresses(text: str) -> str:
    may_have_one = "/" in text or "@" in text or "www." in text
    return _ADDRESS.sub(" ", text) if may_have_one else text


def find_words(text: str, wildcards: bool = False) -> list[str]:
    """Return the words of normalised text. They keep their inner apostrophes."""
    if "'s" in text:
        text = _POSSESSIVE_AFTER_SIGN.sub(" ", text)
    words = _word_pattern(wildcards).findall(text)
    if "." not in text:
        return words
    return [word.replace(".", "") if word[1:2] == "." and word[0] > "9" else word for word in words]


@cache
def _word_pattern(wildcards: bool) -> re.Pattern[str]:
    letter = r"(?:[^\W_]|\*)" if wildcards else r"[^\W_]"
    # \w leaves out combining marks, such as the vowels of Hindi.
    marks = "".join(c for c in map(chr, range(0x1F000)) if unicodedata.category(c) in ("Mn", "Mc"))
    return re.compile(
        rf"(?>[a-z](?:\.[a-z](?!{letter}))+)"  # u.s.a
        rf"|(?>(?:{letter})+(?:(?=[^\x00-\x7f])[{marks}]{letter}*|'{letter}+|(?<=\d)[.,]\d{letter}*)*)"
        r"(?:(?<=[a-z])\+\+\d*(?![a-z+])|(?<=(?<![^\W_])[a-z])#(?![\w#]))?"  # c++ and c#
        + (r"\**" if wildcards else "")
    )
