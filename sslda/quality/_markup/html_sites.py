"""What the markup of MediaWiki, of Baidu Baike and of any other site means.

An element is named by its tag, ".class", "#id" or "@role", and has the first of these roles that
one of its names is listed under:

unread     nothing in it counts
banner     only the templates in it count
mark       a footnote's mark
note       a footnote's text
notes      a list whose items are footnotes
caption    the words under a picture
aside      its links, pictures and footnote marks count, but not its words
layout     a table that only arranges the page
prose      running text, on a site where nothing else is
title      holds a heading, on such a site
"""

import re
from dataclasses import dataclass

from sslda.text import Node

_NEVER_SHOWN = "head title script style template svg math select textarea iframe rp rt"
_ANY_SITE = f"{_NEVER_SHOWN} noscript button audio video nav @navigation @search"


@dataclass(frozen=True, eq=False)
class Site:
    roles: dict[str, str]
    #: Classes that stand for templates, each with its kind. The first that an element has wins.
    templates: tuple[tuple[str, str], ...] = ()
    #: Classes and ids that probably are chrome.
    chrome: re.Pattern[str] | None = None


def _roles(**names_by_role: str) -> dict[str, str]:
    return {name: role for role, names in names_by_role.items() for name in names.split()}


WIKI = Site(
    _roles(
        unread=f"""{_ANY_SITE} footer .firstHeading #siteSub #contentSub #contentSub2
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
        aside=""".infobox .infobox_v2 .infobox_v3 .taxobox .taxobox_v3 .sinottico .portable-infobox
        .thumb .gallery figure .templatequote .quotebox .cquote .free .autonumber""",
        layout="@presentation .multicol .col-begin",
    ),
    templates=(
        (".Template-Fact", "citation_needed"),
        (".need_ref_tag", "citation_needed"),
        (".Inline-Template", "inline_cleanup"),
        (".citation", "source"),
        (".ouvrage", "source"),
        (".ambox-notice", ""),
        (".ambox-protection", ""),
        (".ambox", "cleanup"),
        *((f".{name}", "infobox") for name in ("infobox", "infobox_v2", "infobox_v3", "taxobox")),
        *((f".{name}", "infobox") for name in ("taxobox_v3", "sinottico", "portable-infobox")),
    ),
)
# The newer markup ends each class with a hash, which `meaning` cuts off after the "_".
BAIKE = Site(
    _roles(
        unread=f"""{_ANY_SITE} .title-prefix .edit-icon .sup-anchor .gotop .index .index_ .linkout
        .editLemma_ .ttsBtn_""",
        mark=".sup--normal .supWrap_ .J-supWrap",
        notes=".reference-list .referenceList_ #J-lemma-reference",
        caption=".lemma-picture .lemmaPicture_ .lemma-album",
        aside=".basic-info .basicInfo_ .J-basic-info .summary-pic .abstractAlbum_",
        prose=".para .para_ .lemma-summary .lemmaSummary_ .para-list .paraList_ table",
        title=".para-title .paraTitle_",
    )
)
_ORDINARY = {
    "mark": "@doc-noteref .footnote-ref .footnote-reference",
    "note": "@doc-footnote @doc-endnote",
    "notes": "@doc-endnotes .footnotes .references",
    "caption": "figcaption .caption .wp-caption-text",
    "layout": "@presentation",
}
ORDINARY = Site(
    _roles(
        **_ORDINARY,
        unread=f"""{_ANY_SITE} footer aside dialog label @banner @contentinfo @complementary @dialog
        @doc-toc @doc-backlink .footnote-back .footnote-backref .reversefootnote .headerlink
        .sr-only .screen-reader-text .visually-hidden .hidden""",
    ),
    chrome=re.compile(
        r"[.#](?:(?:site|page|main|top|global|post|entry|article|left|right)[-_]?)?"
        r"(?:nav(?:bar|igation)?|menu|sidebar|footer|masthead|breadcrumbs?|comments?|share|sharing"
        r"|social|related|cookies?|newsletter|ads?|advert(?:isement)?|toc|pagination)"
        r"(?:[-_]?(?:area|bar|box|banner|buttons|container|links|list|posts|wrap|wrapper))?"
        r"|[.#](?:site|page|global)[-_]?header|#header",
        re.IGNORECASE,
    ),
)
#: For a page whose text the other rules would lose.
UNGUESSED = Site(_roles(**_ORDINARY, unread=_NEVER_SHOWN))

_PRECEDENCE = "mark", "note", "notes", "unread", "banner", "caption", "aside", "prose", "title"
_SIGNS_OF_WIKI = (
    "#mw-content-text, .mw-parser-output, body.mediawiki, .mw-headline, [rel='mw:WikiLink'],"
    "[data-mw-section-id], meta[name=generator][content^=MediaWiki]"
)
_SIGNS_OF_BAIKE = (
    "[label-module=para], .lemma-summary, div.para-title, .sup--normal, .J-lemma-content,"
    "[class*=lemmaSummary_], [class*=paraTitle_], [class*=supWrap_]"
)


def site_of(document: Node) -> Site:
    if document.query_selector(_SIGNS_OF_WIKI) is not None:
        return WIKI
    return ORDINARY if document.query_selector(_SIGNS_OF_BAIKE) is None else BAIKE


def meaning(site: Site, tag: str, classes: str, aria_role: str, id_: str) -> tuple[str, str]:
    """Return an element's role and its kind of template, each "" if it has none."""
    names = [tag, f"@{aria_role}", f"#{id_}", *(f".{name}" for name in classes.split())]
    if site is BAIKE:
        names += [name[: name.index("_") + 1] for name in names if "_" in name]
    roles = {site.roles.get(name) for name in names}
    role = next((role for role in (*_PRECEDENCE, "layout") if role in roles), "")
    if not role and site.chrome and any(map(site.chrome.fullmatch, names)):
        role = "unread"
    return role, next((kind for name, kind in site.templates if name in names), "")
