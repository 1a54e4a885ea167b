"""Parse HTML into the `Article` that wikitext gives, and tell the two apart."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from sslda.quality._markup import Article, Block, html_rules, mediawiki
from sslda.quality._markup.html_rules import BAIKE, GENERIC, UNFILTERED, WIKI, LinkResolver
from sslda.quality._markup.html_walker import Walker
from sslda.quality._markup.wiki import DEFAULT_WIKI, Wiki
from sslda.text import Node, avoid_dask_profiler, parse, select

_MAX_NOTICES = 20  # finding the elements of one may read the whole page
# Shares of the page's prose that an element must hold to be its main content.
_SHARE_IF_DECLARED, _SHARE_IF_GUESSED = 0.4, 0.8
_MIN_PAGE_PROSE = 500  # bytes; with fewer, the main content is not guessed


@avoid_dask_profiler
def read_html(
    source: str, namespaces: Mapping[str, int] | None = None, wiki: Wiki = DEFAULT_WIKI
) -> Article:
    """Parse a page. `namespaces` adds a wiki's own names, each with its number."""
    has_wikitext = "{{" in source or "[[" in source
    document = parse(wiki.without_grade_markers(source) if has_wikitext else source)
    html_rules.remove_grade_markers(document, wiki)
    site = html_rules.detect_site(document)
    root = document.query_selector("body")
    if root is None:  # a set of frames
        return Article()
    if site is WIKI:
        found = (document.query_selector(name) for name in ("#mw-content-text", "#bodyContent"))
        root = next((node for node in found if node is not None), root)
    links = LinkResolver(document, site, namespaces)
    page = Walker(root, site, links, wiki)
    if page.grade_notices:
        for node, text in page.grade_notices[:_MAX_NOTICES]:
            html_rules.remove_grade_notice(node, text)
        page = Walker(root, site, links, wiki)

    article = page.article
    if site is WIKI:
        article.blocks = [b._replace(level=2) if b.level == 1 else b for b in article.blocks]
        article.templates = page.templates
        article.names_templates |= document.query_selector("[data-mw-section-id]") is not None
        linked = page.page_properties["mw:PageProp/Category"]
        article.categories = _categories(document, linked, wiki)
        article.languages = _languages(document, page.page_properties["mw:PageProp/Language"])
        return article
    if site is BAIKE:
        if article.blocks:
            return article
        links = LinkResolver(document, GENERIC, namespaces)
        page = Walker(root, GENERIC, links, wiki)
    article = _main_content(root, page, links, wiki)
    article.blocks = _without_title(article.blocks, document)
    return article


def _categories(document: Node, linked: list[str], wiki: Wiki) -> int | None:
    listed = select(document, "#catlinks li, #catlinks span[dir]")
    names = {node.text.strip() for node in listed}
    names |= {unquote(address.partition("#")[0]).partition(":")[2] for address in linked}
    # No zero: a stub's category may be the only reason that the page has a list.
    return sum(not wiki.is_grade_category(name) for name in names) or None


def _languages(document: Node, linked: list[str]) -> int | None:
    # Vector 2022 states the number, and may leave the list to a script.
    button = document.query_selector("[class*=mw-portlet-lang-heading-]")
    if button is not None and (n := re.search(r"heading-(\d{1,4})", button.getattr("class"))):
        return int(n[1])
    listed = select(document, "a.interlanguage-link-target, li[class*=interwiki-] > a")
    addresses = {node.getattr("href", "") for node in listed}
    return len(addresses.union(linked)) or None


# Main content extraction, for a site whose markup is not known


def _main_content(body: Node, page: Walker, links: LinkResolver, wiki: Wiki) -> Article:
    """Read the innermost element that holds most of the prose, or else the whole page."""
    site = GENERIC
    if page.has_skipped and page.prose < _MIN_PAGE_PROSE:
        everything = Walker(body, UNFILTERED, links, wiki)
        if not page.article.blocks or 5 * page.prose < everything.prose:
            site, page = UNFILTERED, everything
    declared = [
        node
        for node, prose in page.containers
        if prose >= _SHARE_IF_DECLARED * page.prose and _is_declared_content(node)
    ]
    enough = max(_SHARE_IF_GUESSED * page.prose, _MIN_PAGE_PROSE)
    guessed = [node for node, prose in page.containers if prose >= enough]
    sections = [i for i, node in enumerate(guessed) if _is_section(node)]
    main = next(iter(declared + guessed[max(sections, default=-1) + 1 :]), None)
    article = page.article if main is None else Walker(main, site, links, wiki).article
    article.notes = page.article.notes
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


# HTML or wikitext. Wikitext is full of tags, so `sslda.text`'s test against plain text cannot tell.

# Groups repeat as (?>(?:...)*), since (?:...)*+ matches wrongly before Python 3.11.5.
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_PREAMBLE = r"[\s\ufeff]++|<!--.*?-->|<\?[^>]*+>"
_DOCUMENT = re.compile(
    rf"(?>(?:{_PREAMBLE})*)<(?:!doctype\s++html|html|head|body|title|meta)\b", _FLAGS
)
_BLOCKS = ["p", "li", "h1", "h2", "h3", "h4", "h5", "h6"]
# These are evidence of HTML only at the very start.
_FIRST_TAGS = ["div", "span", "table", "dl", "pre", "blockquote", "center", "font", "b", "i", "em"]
# MediaWiki would show these tags as text, so wikitext has no use for them.
_HTML_ONLY = "a[href], img[src], script, style, article, main, nav, .mw-parser-output"
# An article may mention <title>, so it takes a closing tag or a line of its own.
_DOCUMENT_TAG = re.compile(r"</(?:html|head|title|body|frameset)>|\n<(?:html|body)[\s>]", _FLAGS)
_HINT_OF_HTML = re.compile(
    rf"<(?:{'|'.join(_BLOCKS)}|a|img|script|style|article|main|nav)[\s>]|mw-parser-output"
    rf"|{_DOCUMENT_TAG.pattern}",
    _FLAGS,
)
_OPENS_WITH_TAG = re.compile(
    rf"(?>(?:{_PREAMBLE}|\{{\{{[^{{}}]*+\}}\}}|\[\[[^\[\]]*+\]\])*)<(?:{'|'.join(_FIRST_TAGS)})[\s>]",
    _FLAGS,
)
_LITERAL = re.compile(r"<(nowiki|syntaxhighlight|source)\b(?>(?:[^<]++|<(?!/?\1))*)</\1>", _FLAGS)
_SHOWN_OR_TAG = re.compile(
    r"<(p|li|h[1-6]|pre|code|script|style)(?:\s[^<>]*+)?>(?>(?:[^<]++|<(?!/?\1[\s>]))*)</\1>"
    r"""|<(?!ref)[a-z](?>(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*)>""",
    _FLAGS,
)
_WIKI_SYNTAX = re.compile(r"\[\[|\{\{|'''|<ref[\s>]|^(?:==|\{\||\*)|\[https?://", re.MULTILINE)


def looks_like_html(source: str, wiki: Wiki = DEFAULT_WIKI) -> bool:
    """A whole document is HTML. A fragment is if it has more of HTML's syntax than of a wiki's."""
    if _DOCUMENT.match(source):
        return True
    if not (_OPENS_WITH_TAG.match(source) or _HINT_OF_HTML.search(source)):
        return False
    source = mediawiki.without_stub_notices(wiki.without_grade_markers(source))
    return _is_more_html(_LITERAL.sub("", source), wiki)


@avoid_dask_profiler
def _is_more_html(source: str, wiki: Wiki) -> bool:
    document = parse(source)
    html_rules.remove_grade_markers(document, wiki)
    n_html = len(document.query_selector_all(_HTML_ONLY)) + len(_DOCUMENT_TAG.findall(source))
    n_wiki = len(_WIKI_SYNTAX.findall(_SHOWN_OR_TAG.sub(" ", source)))
    if n_html or n_wiki:
        return n_html >= n_wiki
    if document.query_selector(", ".join(_BLOCKS)) is not None:
        return True
    body = document.query_selector("body")
    node = None if body is None else body.first_child
    while node is not None and node.tag not in _FIRST_TAGS:
        if node.tag == "#text" and node.text.strip():
            return False
        node = node.next
    return node is not None
