"""What a template is for, going by its name on the English and Chinese Wikipedias."""

import functools
import re

from sslda.quality._markup.marks import is_grade_template

# The first pattern that matches the whole name wins.
_NAMES = {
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
_KINDS = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _NAMES.items()))
_SHOWS_FIRST = re.compile(
    r"nowrap|nobr|small|smaller|big|sic|abbr|ill|nihongo.*|lang-.*|link-[a-z]+|le|[bf]y|ship|uss"
    r"|hms|sclass.*|val|as of|us\$|flag|em|strong"
)
_SHOWS_LAST = re.compile(r"lang|transl|tsl|sort")
_RANGE_WORDS = {"to", "and", "or", "by", "x", "-", "\N{EN DASH}", "to(-)", "and(-)", "+/-"}
_PAGE_FIELDS = {"p", "pp", "page", "pages"}
_SYMBOLS = {"'": "’", "'s": "’s", "ndash": "–", "mdash": "—", "nbsp": "&nbsp;", "snd": " – "}  # noqa: RUF001


@functools.lru_cache(maxsize=2**14)
def kind_of(name: str) -> str:
    """Return "grade", a key of `_NAMES`, or "other". The name is in lower case."""
    if is_grade_template(name):
        return "grade"
    match = _KINDS.fullmatch(name)
    return (match and match.lastgroup) or "other"


def shown_text(name: str, values: list[str]) -> str:
    """Return the words that a template puts into its sentence, given its unnamed arguments."""
    if not values:
        return _SYMBOLS.get(name, "")
    if name in ("convert", "cvt"):
        is_range = len(values) > 3 and values[2][:1].isdigit() and values[1] in _RANGE_WORDS
        return "&nbsp;".join([" ".join(values[:3]), values[3]] if is_range else values[:2])
    if name == "frac":
        return " ".join([*values[:-2], "/".join(["1", *values][-2:])])
    if _SHOWS_LAST.fullmatch(name):
        return values[-1]
    return values[0] if _SHOWS_FIRST.fullmatch(name) else ""


def source_text(values: list[str], fields: dict[str, str]) -> str:
    """Return roughly what a citation template shows."""
    named = [f"p. {value}" if key in _PAGE_FIELDS else value for key, value in fields.items()]
    return " ".join(value for value in values + named if not value.startswith("http"))
