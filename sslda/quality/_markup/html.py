"""Read HTML into the form that wikitext is read into, with the same meaning for every field."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from sslda.quality._markup.article import Article, Block
from sslda.quality._markup.html_links import Links
from sslda.quality._markup.html_marks import remove_marks, remove_notice
from sslda.quality._markup.html_sites import BAIKE, ORDINARY, UNGUESSED, WIKI, site_of
from sslda.quality._markup.html_walk import Walk
from sslda.quality._markup.marks import is_grade_category, without_wiki_marks
from sslda.text import Node, holds_nodes, parse, select

_MAX_NOTICES = 20  # finding the elements of one may read the whole page
# Shares of the page's prose that an element must hold to be its main content.
_SHARE_IF_DECLARED, _SHARE_IF_GUESSED = 0.4, 0.8
_ENOUGH_PROSE = 500  # bytes; fewer are no ground for a guess at what is content


@holds_nodes
def read_html(source: str, namespaces: Mapping[str, int] | None = None) -> Article:
    """Read a page. `namespaces` adds a wiki's own names, each with its number, to the usual."""
    document = parse(without_wiki_marks(source) if "{{" in source or "[[" in source else source)
    remove_marks(document)
    site = site_of(document)
    root = document.query_selector("body")
    if root is None:  # a set of frames
        return Article()
    if site is WIKI:
        found = (document.query_selector(name) for name in ("#mw-content-text", "#bodyContent"))
        root = next((node for node in found if node is not None), root)
    links = Links(document, site, namespaces)
    walk = Walk(root, site, links)
    if notices := walk.found["notice"]:
        for node, text in notices[:_MAX_NOTICES]:
            remove_notice(node, text)
        walk = Walk(root, site, links)

    if site is WIKI:
        article = _article(walk)
        article.blocks = [b._replace(level=2) if b.level == 1 else b for b in article.blocks]
        article.templates = walk.found["template"]
        article.categories = _categories(document, walk)
        article.languages = _languages(document, walk)
        return article
    if site is BAIKE:
        if walk.found["block"]:
            return _article(walk)
        links = Links(document, ORDINARY, namespaces)
        walk = Walk(root, ORDINARY, links)
    article = _main_content(root, walk, links)
    article.blocks = _without_title(article.blocks, document)
    return article


def _article(walk: Walk) -> Article:
    found = walk.found
    return Article(
        blocks=found["block"],
        citations=len(found["citation"]),
        notes=found["note"],
        pictures=found["picture"],
        tables=len(found["table"]),
        links=found["link"],
        external_links=found["url"],
    )


def _categories(document: Node, walk: Walk) -> int | None:
    listed = select(document, "#catlinks li, #catlinks span[dir]")
    names = {node.text.strip() for node in listed}
    addresses = walk.found["mw:PageProp/Category"]
    names |= {unquote(address.partition("#")[0]).partition(":")[2] for address in addresses}
    # No zero: a stub's category may be the only reason that the page has a list.
    return sum(not is_grade_category(name) for name in names) or None


def _languages(document: Node, walk: Walk) -> int | None:
    # Vector 2022 states the number, and may leave the list to a script.
    button = document.query_selector("[class*=mw-portlet-lang-heading-]")
    if button is not None and (n := re.search(r"heading-(\d{1,4})", button.getattr("class"))):
        return int(n[1])
    listed = select(document, "a.interlanguage-link-target, li[class*=interwiki-] > a")
    addresses = {node.getattr("href", "") for node in listed}
    return len(addresses.union(walk.found["mw:PageProp/Language"])) or None


def _main_content(body: Node, page: Walk, links: Links) -> Article:
    """Read the innermost element that holds most of the prose, or else the whole page."""
    site = ORDINARY
    if page.has_unread and page.prose < _ENOUGH_PROSE:
        everything = Walk(body, UNGUESSED, links)
        if not page.found["block"] or 5 * page.prose < everything.prose:
            site, page = UNGUESSED, everything
    declared = [
        node
        for node, prose in page.containers
        if prose >= _SHARE_IF_DECLARED * page.prose and _is_declared_content(node)
    ]
    enough = max(_SHARE_IF_GUESSED * page.prose, _ENOUGH_PROSE)
    guessed = [node for node, prose in page.containers if prose >= enough]
    sections = [i for i, node in enumerate(guessed) if _is_section(node)]
    main = next(iter(declared + guessed[max(sections, default=-1) + 1 :]), None)
    article = _article(page if main is None else Walk(main, site, links))
    article.notes = page.found["note"]
    return article


def _is_declared_content(node: Node) -> bool:
    return (
        node.tag in ("main", "article")
        or node.getattr("role", "") == "main"
        or node.getattr("itemprop", "") == "articleBody"
    )


def _is_section(node: Node) -> bool:
    """Tell an article's longest section by the heading before it, or by others of its class."""
    before, after, classes = node.prev_element, node.next_element, node.getattr("class", "")
    if before is not None and before.tag in ("h2", "h3", "h4"):
        return True
    return any(n is not None and n.getattr("class", "") == classes != "" for n in (before, after))


def _without_title(blocks: list[Block], document: Node) -> list[Block]:
    """Drop the headings that are the page's title, and make the highest of the rest sections."""
    node = document.query_selector("title")
    title = "" if node is None else " ".join(node.text.split())[:500]
    first = next((block for block in blocks if block.level), None)
    is_sole_h1 = sum(block.level == 1 for block in blocks) == 1
    blocks = [
        block
        for block in blocks
        if not (block.level == 1 and (is_sole_h1 or block is first or block.text in title))
        and not (block is first and _is_named(title, block.text))
    ]
    shift = 2 - min((block.level for block in blocks if block.level), default=2)
    return [block._replace(level=block.level + shift) if block.level else block for block in blocks]


def _is_named(title: str, name: str) -> bool:
    """Tell whether a title is this name, perhaps with a separator and the site's name after it."""
    return title.startswith(name) and not title[len(name) :].lstrip()[:1].isalnum()
