"""MediaWiki's names, as both parsers need them: titles, templates and grade markers."""

import functools
import html
import re
from collections.abc import Mapping
from importlib.resources import files
from urllib.parse import unquote

# Titles and namespaces

MAX_TITLE = 255  # MediaWiki's own limit
ARTICLE, TALK, OTHER, FILE, CATEGORY = 0, 1, 4, 6, 14
#: Not a namespace of MediaWiki's: an interlanguage link.
LANGUAGE = -100

_IMAGE = re.compile(r"\.(?:jpe?g|png|gif|svg|tiff?|webp|avif|bmp|xcf)\Z", re.IGNORECASE)
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(?:-[a-z]{1,9}){0,2}|simple")
# Wikimedia's sister projects and identifiers. The short ones would pass for languages.
_OTHER_SITE = re.compile(
    r"[bcdfmnqsvw]|mw|voy|doi|hdl|rfc|iso|wmf|meta|commons|species|arxiv|imdb\w*"
    r"|wikt|wiktionary|wiki(?:books|data|news|quote|source|species|versity|voyage|media|a)"
)


def normalize_title(title: str, capitalize: bool = True) -> str:
    """Spell a title as most wikis store it, without any #fragment."""
    if "&" in title or "%" in title:
        title = unescape(unquote(title))
    title = " ".join(title.partition("#")[0].replace("_", " ").split())
    first = title[:1].upper() if capitalize else ""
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
    """Tells a title's namespace by the standard names, and by one wiki's own if given."""

    def __init__(self, own: Mapping[str, int] | None = None) -> None:
        self._own = {_fold_namespace(name): number for name, number in (own or {}).items() if name}

    def of(self, title: str) -> int:
        prefix, colon, rest = title.partition(":")
        if not colon:
            return ARTICLE
        name = _fold_namespace(prefix)
        if name in self._own:
            return self._own[name]
        if _OTHER_SITE.fullmatch(name):
            return OTHER
        number = _standard_namespaces().get(name)
        # A few languages' names are also the start of English titles, as in "Imagine: John
        # Lennon". A file's name has an extension.
        if number is not None and (number != FILE or "." in rest[-6:]):
            return number
        if _LANGUAGE_CODE.fullmatch(prefix.strip()):
            return LANGUAGE
        return FILE if is_image(rest.rstrip()) else ARTICLE


def is_standard_namespace(prefix: str) -> bool:
    return _fold_namespace(prefix) in _standard_namespaces()


def _fold_namespace(name: str) -> str:
    return name.replace("_", " ").strip().casefold()


@functools.cache
def _standard_namespaces() -> dict[str, int]:
    lines = (files("sslda.quality._markup") / "namespaces.txt").read_text("utf-8").splitlines()
    rows = [line.split("|") for line in lines if not line.startswith("#")]
    return {name: int(number) for number, *names in rows for name in names}


# Templates, by their names on the English and Chinese Wikipedias

# The first pattern that matches the whole name wins.
_TEMPLATE_NAMES = {
    "footnote": r"sfn[pm]?|r|efn(?:-[a-z]{2})?|refn|#tag:ref|ref(?:[ ]?(?:label|harv|harvard))?"
    r"|reftag|notetag",
    "short_source": r"harv(?:nb|p|txt|col|colnb|coltxt)?|harvard citation.*",
    "reference_list": r"reflist.*|references?(?:-small|-2column)?|notelist.*|notefoot|reffoot"
    r"|参考列表|參考列表|références",
    "source": r"v?cite.*|citation|ouvrage|lien web|literatur|internetquelle|cita (?:web|libro)",
    "citation_needed": r"citation[ -]?needed.*|cn|fact|来源请求|來源請求"
    r"|référence nécessaire|refnec",
    "inline_cleanup": r"who\??|whom\??|when\??|where\??|which\??|why\??|by whom\??|clarify.*|vague"
    r"|clarification needed|dubious|or|page ?needed|pn|verify (?:source|credibility)|vc|rs\??"
    r"|failed verification|not in (?:citation|source)|unreliable source\??|better source.*|dn"
    r"|disambiguation needed|full(?: citation needed)?|specify|.*[ -]inline|weasel[ -]word",
    "dead_link": r"dead ?link|dl|broken ?link|失效链接|失效連結",
    "cleanup": r"unref.*|unsourced.*|ref[ -]?improve.*|more ?(?:citations|footnotes|sources).*"
    r"|no ?(?:footnotes|refs|references|sources)|blp ?(?:un)?(?:sourced|sources|refimprove).*"
    r"|clean[ -]?up.*|copy ?edit.*|wikify|orphan|expand.*|empty[ -]section|update|out of date"
    r"|(?:multiple|article) ?issues|advert|n?pov.*|tone|peacock|weasel|trivia|notability|coi"
    r"|original ?research|primary ?sources|one ?source|lead (?:too short|missing|rewrite)"
    r"|too ?short|citations missing|citation style|essay.*|globali[sz]e.*|merge.*|plot|prose"
    r"|disputed.*|expert.*|dead ?end|underlinked|uncategori[sz]ed|bare ?urls|linkrot|inline"
    r"|in-universe.*|rewrite|confusing|incomplete|没有来源|沒有來源|扩充|擴充|问题条目|問題條目",
    "infobox": r".*infobox.*|.*taxobox|speciesbox|(?:chem|drug|geo)box|.*信息框|.*資訊框"
    r"|ficha de .*",
}
_TEMPLATE_KINDS = re.compile(
    "|".join(f"(?P<{kind}>{names})" for kind, names in _TEMPLATE_NAMES.items())
)


@functools.lru_cache(maxsize=2**14)
def template_kind(name: str) -> str:
    """Return "grade", a key of `_TEMPLATE_NAMES`, or "other". The name is in lower case."""
    if _GRADE_TEMPLATE.search(fold_title(name)):
        return "grade"
    match = _TEMPLATE_KINDS.fullmatch(name)
    return (match and match.lastgroup) or "other"


# Grade markers. A page that states its own grade would leak the label, so the parsers drop them.

_GRADES = (
    "featured ?(?:article|list)|good ?article|very good article"
    "|article de qualité|bon article|artículo (?:destacado|bueno)|artigo (?:destacado|bom)"
    "|exzellent|lesenswert|vetrina|voce di qualità|etalage"
    "|(?:избранная|хорошая|добротная) статья|(?:избранные|хорошие|добротные) статьи"
    "|(?:特色|典范|典範|优良|優良)(?:条目|條目|列表)|秀逸な記事|良質な記事"
)
_STUBS = r"stubs?(?![a-z])|ébauche|esbo[zç]o|abbozzo|beginnetje|заготовка|小作品|小[条條]目|スタブ"
_GRADE_TEMPLATE = re.compile(
    rf"{_GRADES}|{_STUBS}"
    r"|\A(?:fa|fl|ga|featured|good|vgood|very good|informativ|en-tête label|class|icon|asbox)\Z"
    r"|\A(?:(?:link|lien)[ -]?(?:fa|fl|ga|adq|ba)|(?:fa|fl|ga)[ -]?(?:link|star|topicon))\Z"
    r"|\A(?:wikiproject|wpbs|article ?history|ga nominee)|\A(?:fa|fl|a|ga|b|c|start)-class\Z"
)
_GRADE_CATEGORY = re.compile(
    rf"{_GRADES}|{_STUBS}|articles de qualité|bons articles|artículos (?:destacados|buenos)"
    r"|\A(?:fa|fl|a|ga|b|c|start|list)-class .*(?:articles|pages)|\A[甲乙丙初][级級].*[条條]目"
)
_GRADE_PICTURE = re.compile(
    r"cscr-featured|featured[ _](?:article[ _])?star|symbol[ _]support[ _]vote"
)
#: What a stub template shows, as text or wikitext, for pages that hold its words and not its name.
STUB_NOTICE = re.compile(
    r"This\b(?>(?:(?!\. |This\b).){1,200}?\bis an? .{0,40}?\bstub\b)(?>.{1,12}?You can\b)"
    r"(?>.{1,60}?\bhelp\b).{1,160}?(?:expanding it|adding missing information)[\]'.]*"
    r"|[这這]是一篇(?>.{0,60}?小作品)(?>.{1,8}?[你您]可以).{1,160}?[内內]容[\]'。]*"
)
_STUB_TABLE = re.compile(
    r'\{\|(?>[^\n]{0,200}?(?:class|id)="(?:[^"\n]{0,80} )?stub[ "]).{0,1500}?\n\|\}', re.DOTALL
)


def is_grade_category(name: str) -> bool:
    return _GRADE_CATEGORY.search(fold_title(name)) is not None


def is_grade_picture(name: str) -> bool:
    return _GRADE_PICTURE.search(name.lower()) is not None


def without_stub_notices(wikitext: str, placeholder: str = "") -> str:
    if "stub" not in wikitext and "小作品" not in wikitext:
        return wikitext
    return STUB_NOTICE.sub(placeholder, _STUB_TABLE.sub(placeholder, wikitext))
