"""Where a page's links lead, and which of its images are pictures."""

import re
from collections.abc import Mapping
from urllib.parse import unquote, unquote_plus

from sslda.quality._markup.article import Picture
from sslda.quality._markup.html_sites import BAIKE, WIKI, Site
from sslda.quality._markup.marks import is_grade_picture
from sslda.quality._markup.titles import ARTICLE, Namespaces, is_image, normalize_title
from sslda.text import Node

_MAX_ICON = 24  # pixels

# `urlsplit` is slower, and raises on a damaged address.
_ADDRESS = re.compile(r"(?:([a-zA-Z][\w+.-]*+):)?(?://([^/?#]*+))?([^?#]*+)(\?[^#]*+)?")
_WIKI_FOLDER = re.compile(r"\./|.{0,80}?/index\.php/|/(?:wiki|w|zh|(?:zh|sr)-[a-z]+)/|/")
_TITLE_ARGUMENT = re.compile(r"[?&]title=([^&]*)")
_BAIKE_ENTRY = re.compile(r"/(?:item|view|subview)/([^/]+)")
#: What citation templates link to before a number. Wikitext has neither that link nor the number's.
_IDENTIFIER = re.compile(
    r".* \(identifier\)|International Standard \w+ Number|Digital object identifier|Bibcode|ArXiv"
    r"|PubMed (?:Identifier|Central)|JSTOR|OCLC"
)
_SOURCES = "data-src", "data-mw-src", "data-original", "data-lazy-src", "src", "srcset"


class Links:
    def __init__(self, document: Node, site: Site, namespaces: Mapping[str, int] | None) -> None:
        self._site, self._namespaces = site, Namespaces(namespaces)
        self._follows_identifier = False
        own = document.query_selector(
            "link[rel=canonical], link[rel='dc:isVersionOf'], meta[property='og:url']"
        )
        address = "" if own is None else own.getattr("href", "") or own.getattr("content", "")
        _, self._host, path, query = _split(address)
        self._own = self._page(path, query)
        if not self._own and (heading := document.query_selector("#firstHeading")) is not None:
            self._own = normalize_title(heading.text)

    def read(self, anchor: Node, classes: str, in_source: bool) -> tuple[str, str] | None:
        """Return ("link", the page), ("url", the address), or None for a link that is neither."""
        href = anchor.getattr("href", "").strip()
        scheme, host, path, query = _split(href)
        is_generated, self._follows_identifier = self._follows_identifier and in_source, False
        if scheme not in ("", "http", "https", "ftp") or is_generated:
            return None
        if self._site is WIKI:
            kinds = f"{classes} {anchor.getattr('rel', '')}".split()
            if not {"extiw", "mw:WikiLink/Interwiki", "selflink", "internal"}.isdisjoint(kinds):
                return None
            # A browser that saves a page makes its links absolute. Those within a wiki have titles.
            is_external = "external" in kinds or "mw:ExtLink" in kinds
            is_external |= host not in ("", self._host) and not anchor.hasattr("title")
            if "#" in href and anchor.parent.tag == "sup":
                return None
        elif self._site is BAIKE:
            is_external = host not in ("", "baike.baidu.com")
            is_external |= path.startswith(("/reference/", "/redirect/"))
        else:
            is_external = host not in ("", self._host)
        if is_external:
            return "url", href
        page = self._page(path, query)
        if self._site is WIKI and in_source and _IDENTIFIER.fullmatch(page):
            self._follows_identifier = True
            return None
        return ("link", page) if page and page != self._own else None

    def _page(self, path: str, query: str) -> str:
        if self._site is BAIKE:
            entry = _BAIKE_ENTRY.match(path)
            return unquote(entry[1]) if entry else ""
        if self._site is not WIKI:
            return "" if is_image(path) else unquote(path.removeprefix("./") + query)
        if argument := _TITLE_ARGUMENT.search(query):
            if "action=" in query and "redlink=" not in query:
                return ""
            path = unquote_plus(argument[1])
        elif folder := _WIKI_FOLDER.match(path):
            path = path[folder.end() :]
        title = normalize_title(path)
        return title if self._namespaces.of(title) == ARTICLE else ""


def _split(address: str) -> tuple[str, str, str, str]:
    match = _ADDRESS.match(address)
    assert match  # every part is optional
    scheme, host, path, query = match.groups("")
    return scheme.lower(), host.lower().removeprefix("www."), path, query


def read_picture(image: Node) -> Picture | None:
    """Return None for an icon, a spacer, a tracking pixel or a grade's star."""
    source = next(filter(None, (image.getattr(name, "") for name in _SOURCES)), "")
    stated = [
        (image.getattr(side, "") or image.getattr(f"data-{side}", "")).removesuffix("px")[:9]
        for side in ("width", "height")
    ]
    sizes = [int(size) for size in stated if size.isdecimal()]
    alt = " ".join((image.getattr("alt", "") or image.getattr("data-alt", "")).split())
    if not source or is_grade_picture(source[:1000]) or alt == "特色词条":
        return None
    if sizes and (max(sizes) <= _MAX_ICON or min(sizes) <= 2):
        return None
    return Picture(alt="" if is_image(alt) else alt)  # MediaWiki once filled in the file's name
