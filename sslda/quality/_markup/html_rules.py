"""What elements, links and images mean on MediaWiki, on Baidu Baike and on any other site."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, unquote_plus

from sslda.quality._markup import Article, Picture
from sslda.quality._markup.mediawiki import (
    ARTICLE,
    MAX_TITLE,
    STUB_NOTICE,
    Namespaces,
    fold_title,
    is_grade_picture,
    is_image,
    normalize_title,
)
from sslda.quality._markup.wiki import Wiki
from sslda.text import Node, remove, select

# Elements

# An element is named by its tag, ".class", "#id" or "@role". It has the first of these roles that
# a site lists one of its names under.
_ROLES = (
    "mark",  # a footnote's mark
    "note",  # a footnote's text
    "notes",  # a list whose items are footnotes
    "skip",  # nothing in it counts
    "banner",  # only the templates in it count
    "caption",  # the words under a picture
    "aside",  # its links, pictures and footnote marks count, but not its words
    "prose",  # running text, on a site where nothing else is
    "title",  # holds a heading, on such a site
    "layout",  # a table that only arranges the page
)
_NEVER_SHOWN = "head title script style template svg math select textarea iframe rp rt"
_ANY_SITE = f"{_NEVER_SHOWN} noscript button audio video nav @navigation @search"
_INFOBOXES = ".infobox .infobox_v2 .infobox_v3 .taxobox .taxobox_v3 .sinottico .portable-infobox"


@dataclass(frozen=True, eq=False)
class Site:
    roles: dict[str, str]
    #: By kind of template, the classes that stand for it. The first kind that fits wins.
    templates: dict[str, str] = field(default_factory=dict)
    #: Classes and ids that probably are boilerplate.
    boilerplate: re.Pattern[str] | None = None


def _roles(**names_by_role: str) -> dict[str, str]:
    return {name: role for role, names in names_by_role.items() for name in names.split()}


WIKI = Site(
    _roles(
        skip=f"""{_ANY_SITE} footer .firstHeading #siteSub #contentSub #contentSub2
        #jump-to-nav .mw-jump-link .printfooter #catlinks .catlinks #p-lang #toc .toc .editsection
        .mw-editsection .mw-editsection-like .mw-cite-backlink .mw-linkback-text .magnify .hatnote
        .dablink .rellink .homonymie .hauptartikel .sieheauch .shortdescription .noteTA .navbox
        .vertical-navbox .sidebar .navbar .NavFrame .navbox-container .navigation-only .portal
        .portalbox .portal-bar #bandeau-portail .sistersitebox .sister-bar .side-box .mbox-small
        .authority-control #normdaten .persondata #coordinates .geo-nondefault .geo-multi-punct
        .flagicon .sortkey .mwe-math-element .tex .mw-highlight .mw-ext-score .timeline-wrapper
        .mw-kartographer-map .mw-collapsible-toggle .ilh-comment .error .citation-comment
        .mw-empty-elt .noarticletext .Z3988""",
        banner=""".ambox .ombox .tmbox .dmbox .metadata .bandeau-container .Inline-Template
        .Template-Fact .need_ref_tag""",
        mark=".reference .mw-ref",
        notes=".references .mw-references",
        caption="figcaption .thumbcaption .gallerytext .infobox-caption",
        aside=f"""{_INFOBOXES} .thumb .gallery figure .templatequote .quotebox .cquote .free
        .autonumber""",
        layout="@presentation .multicol .col-begin",
    ),
    templates={
        "citation_needed": ".Template-Fact .need_ref_tag",
        "inline_cleanup": ".Inline-Template",
        "source": ".citation .ouvrage",
        "": ".ambox-notice .ambox-protection",  # banners that ask for no cleanup
        "cleanup": ".ambox",
        "infobox": _INFOBOXES,
    },
)
# The newer markup ends each class with a hash, which `classify` cuts off after the "_".
BAIKE = Site(
    _roles(
        skip=f"""{_ANY_SITE} .title-prefix .edit-icon .sup-anchor .gotop .index .index_ .linkout
        .editLemma_ .ttsBtn_""",
        mark=".sup--normal .supWrap_ .J-supWrap",
        notes=".reference-list .referenceList_ #J-lemma-reference",
        caption=".lemma-picture .lemmaPicture_ .lemma-album",
        aside=".basic-info .basicInfo_ .J-basic-info .summary-pic .abstractAlbum_",
        prose=".para .para_ .lemma-summary .lemmaSummary_ .para-list .paraList_ table",
        title=".para-title .paraTitle_",
    )
)
_GENERIC_ROLES = {
    "mark": "@doc-noteref .footnote-ref .footnote-reference",
    "note": "@doc-footnote @doc-endnote",
    "notes": "@doc-endnotes .footnotes .references",
    "caption": "figcaption .caption .wp-caption-text",
    "layout": "@presentation",
}
GENERIC = Site(
    _roles(
        **_GENERIC_ROLES,
        skip=f"""{_ANY_SITE} footer aside dialog label @banner @contentinfo @complementary @dialog
        @doc-toc @doc-backlink .footnote-back .footnote-backref .reversefootnote .headerlink
        .sr-only .screen-reader-text .visually-hidden .hidden""",
    ),
    boilerplate=re.compile(
        r"[.#](?:(?:site|page|main|top|global|post|entry|article|left|right)[-_]?)?"
        r"(?:nav(?:bar|igation)?|menu|sidebar|footer|masthead|breadcrumbs?|comments?|share|sharing"
        r"|social|related|cookies?|newsletter|ads?|advert(?:isement)?|toc|pagination)"
        r"(?:[-_]?(?:area|bar|box|banner|buttons|container|links|list|posts|wrap|wrapper))?"
        r"|[.#](?:site|page|global)[-_]?header|#header",
        re.IGNORECASE,
    ),
)
#: For a page whose text the removal of boilerplate would lose.
UNFILTERED = Site(_roles(**_GENERIC_ROLES, skip=_NEVER_SHOWN))
_WIKI_SELECTORS = (
    "#mw-content-text, .mw-parser-output, body.mediawiki, .mw-headline, [rel='mw:WikiLink'],"
    "[data-mw-section-id], meta[name=generator][content^=MediaWiki]"
)
_BAIKE_SELECTORS = (
    "[label-module=para], .lemma-summary, div.para-title, .sup--normal, .J-lemma-content,"
    "[class*=lemmaSummary_], [class*=paraTitle_], [class*=supWrap_]"
)


def detect_site(document: Node) -> Site:
    if document.query_selector(_WIKI_SELECTORS) is not None:
        return WIKI
    return GENERIC if document.query_selector(_BAIKE_SELECTORS) is None else BAIKE


def classify(site: Site, tag: str, classes: str, aria_role: str, id_: str) -> tuple[str, str]:
    """Return an element's role and its kind of template, each "" if it has none."""
    names = [tag, f"@{aria_role}", f"#{id_}", *(f".{name}" for name in classes.split())]
    if site is BAIKE:
        names += [name[: name.index("_") + 1] for name in names if "_" in name]
    roles = {site.roles.get(name) for name in names}
    role = next((role for role in _ROLES if role in roles), "")
    if not role and site.boilerplate and any(map(site.boilerplate.fullmatch, names)):
        role = "skip"
    kinds = (kind for kind, listed in site.templates.items() if set(listed.split()) & set(names))
    return role, next(kinds, "")


# Grade markers

_GRADE_SELECTORS = (
    ".mw-indicators, .mw-indicator, [typeof~='mw:Extension/indicator'], .topicon, #featured-star,"
    "#good-star, .mw-hidden-catlinks, #mw-hidden-catlinks, .asbox, div.stub, table.stub, p.stub,"
    "div#stub, table#stub, .ebauche, .bandeau-niveau-ebauche, #Vorlage_Exzellent,"
    "#Vorlage_Lesenswert, .excellent-icon, .posterFlag"
)
_BADGE = re.compile(
    r"This is an? (?:featured|good) (?:article|list)(?:\.? ?Click here for more information)?\.?"
    r"|特色词条|[这這]是一篇(?:特色|典范|典範|优良|優良)(?:条目|條目).{0,20}"
)


_BANNERS = "[class*=mbox], .metadata, .messagebox, .bandeau-container, .stubbox, .stub-box"
_BOX_PREFIX = re.compile(r"^\w*box-|-?box$")


def remove_grade_markers(document: Node, wiki: Wiki) -> None:
    for node in select(document, _GRADE_SELECTORS):
        remove(node)
    if wiki.rules > 1:
        for node in [node for node in select(document, _BANNERS) if _states_grade(node, wiki)]:
            remove(node)


def _states_grade(banner: Node, wiki: Wiki) -> bool:
    """Tell a banner by a class that is named after its template, or else by its words."""
    for name in [*banner.getattr("class", "").split(), banner.getattr("id", "")]:
        name = fold_title(_BOX_PREFIX.sub("", name[:MAX_TITLE]))
        if "grade" in map(wiki.template_kind, (name, name.replace("-", " "))):
            return True
    # Only the innermost box is read, so that no text is read twice.
    is_box = "ambox" in banner.getattr("class", "").split()
    is_innermost = is_box and banner.query_selector(".ambox") is None
    return is_innermost and is_grade_notice(" ".join(banner.text.split()))


def is_grade_notice(text: str) -> bool:
    """Tell by its words a marker that has no class of its own."""
    return len(text) < 500 and bool(STUB_NOTICE.fullmatch(text) or _BADGE.fullmatch(text))


def remove_grade_notice(node: Node, text: str) -> None:
    """Remove the elements around a notice that hold no other words, for their icons and links."""
    letters = "".join(text.split())
    outermost = None
    while node.tag != "body" and node.parent is not None and "".join(node.text.split()) == letters:
        outermost, node = node, node.parent
    if outermost is not None:
        remove(outermost)


# Links and images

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


class LinkResolver:
    """Tells links to a site's other articles from external ones."""

    def __init__(self, document: Node, site: Site, namespaces: Mapping[str, int] | None) -> None:
        self._site, self._namespaces = site, Namespaces(namespaces)
        self._follows_identifier = False
        own = document.query_selector(
            "link[rel=canonical], link[rel='dc:isVersionOf'], meta[property='og:url']"
        )
        address = "" if own is None else own.getattr("href", "") or own.getattr("content", "")
        _, self._host, path, query = _split_url(address)
        self._own = self._page(path, query)
        if not self._own and (heading := document.query_selector("#firstHeading")) is not None:
            self._own = normalize_title(heading.text)

    def add(self, anchor: Node, classes: str, in_source: bool, article: Article) -> None:
        """Add a link to the article's internal or external ones, unless it is neither."""
        href = anchor.getattr("href", "").strip()
        scheme, host, path, query = _split_url(href)
        is_generated, self._follows_identifier = self._follows_identifier and in_source, False
        if scheme not in ("", "http", "https", "ftp") or is_generated:
            return
        if self._site is WIKI:
            kinds = f"{classes} {anchor.getattr('rel', '')}".split()
            if not {"extiw", "mw:WikiLink/Interwiki", "selflink", "internal"}.isdisjoint(kinds):
                return
            # A browser that saves a page makes its links absolute. Those within a wiki have titles.
            is_external = "external" in kinds or "mw:ExtLink" in kinds
            is_external |= host not in ("", self._host) and not anchor.hasattr("title")
            if "#" in href and anchor.parent.tag == "sup":
                return
        elif self._site is BAIKE:
            is_external = host not in ("", "baike.baidu.com")
            is_external |= path.startswith(("/reference/", "/redirect/"))
        else:
            is_external = host not in ("", self._host)
        if is_external:
            article.external_links.append(href)
            return
        page = self._page(path, query)
        if self._site is WIKI and in_source and _IDENTIFIER.fullmatch(page):
            self._follows_identifier = True
        elif page and page != self._own:
            article.links.append(page)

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


def _split_url(address: str) -> tuple[str, str, str, str]:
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
