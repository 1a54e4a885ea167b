"""Wiki titles: their spelling, and what a prefix says about the page."""

import functools
import html
import re
from collections.abc import Mapping
from importlib.resources import files
from urllib.parse import unquote

MAX_TITLE = 255  # MediaWiki's own limit
ARTICLE, TALK, OTHER, FILE, CATEGORY = 0, 1, 4, 6, 14
#: No namespace of MediaWiki's, but the same article in another language.
LANGUAGE = -100

_IMAGE = re.compile(r"\.(?:jpe?g|png|gif|svg|tiff?|webp|avif|bmp|xcf)\Z", re.IGNORECASE)
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(?:-[a-z]{1,9}){0,2}|simple")
# Wikimedia's sister projects and identifiers. The short ones would pass for languages.
_OTHER_SITE = re.compile(
    r"[bcdfmnqsvw]|mw|voy|doi|hdl|rfc|iso|wmf|meta|commons|species|arxiv|imdb\w*"
    r"|wikt|wiktionary|wiki(?:books|data|news|quote|source|species|versity|voyage|media|a)"
)


def normalize_title(title: str) -> str:
    """Spell a title as the wiki stores it, without any #fragment."""
    if "&" in title or "%" in title:
        title = unescape(unquote(title))
    title = " ".join(title.partition("#")[0].replace("_", " ").split())
    first = title[:1].upper()
    return first + title[1:] if len(first) == 1 else title  # the capital of ß is two letters


def fold_title(title: str) -> str:
    """Spell a template's or category's name as our patterns expect it."""
    return " ".join(title[:MAX_TITLE].replace("_", " ").lower().split())


def unescape(text: str) -> str:
    """Decode whole entities only: `html.unescape` also reads the "&para" of "&parameter"."""
    return re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text)


def is_image(name: str) -> bool:
    return _IMAGE.search(name[-5:]) is not None


class Namespaces:
    """Tells a title's namespace by the usual names, and by one wiki's own where they are given."""

    def __init__(self, own: Mapping[str, int] | None = None) -> None:
        self._own = {_fold(name): number for name, number in (own or {}).items() if name}

    def of(self, title: str) -> int:
        prefix, colon, rest = title.partition(":")
        if not colon:
            return ARTICLE
        name = _fold(prefix)
        if name in self._own:
            return self._own[name]
        if _OTHER_SITE.fullmatch(name):
            return OTHER
        number = _usual_names().get(name)
        # A few languages' names are also the start of English titles, as in "Imagine: John
        # Lennon". A file's name has an extension.
        if number is not None and (number != FILE or "." in rest[-6:]):
            return number
        if _LANGUAGE_CODE.fullmatch(prefix.strip()):
            return LANGUAGE
        return FILE if is_image(rest.rstrip()) else ARTICLE


def _fold(name: str) -> str:
    return name.replace("_", " ").strip().casefold()


@functools.cache
def _usual_names() -> dict[str, int]:
    lines = files(__package__).joinpath("namespaces.txt").read_text("utf-8").splitlines()
    rows = [line.split("|") for line in lines if not line.startswith("#")]
    return {name: int(number) for number, *names in rows for name in names}
