"""The marks by which a wiki page states its own grade. The readers drop them unread."""

import re

from sslda.quality._markup.titles import fold_title

_GRADES = (
    "featured ?(?:article|list)|good ?article|very good article"
    "|article de qualité|bon article|artículo (?:destacado|bueno)|artigo (?:destacado|bom)"
    "|exzellent|lesenswert|vetrina|voce di qualità|etalage"
    "|(?:избранная|хорошая|добротная) статья|(?:избранные|хорошие|добротные) статьи"
    "|(?:特色|典范|典範|优良|優良)(?:条目|條目|列表)|秀逸な記事|良質な記事"
)
_STUBS = r"stubs?(?![a-z])|ébauche|esbo[zç]o|abbozzo|beginnetje|заготовка|小作品|小[条條]目|スタブ"
_TEMPLATE = re.compile(
    rf"{_GRADES}|{_STUBS}"
    r"|\A(?:fa|fl|ga|featured|good|vgood|very good|informativ|en-tête label|class|icon|asbox)\Z"
    r"|\A(?:(?:link|lien)[ -]?(?:fa|fl|ga|adq|ba)|(?:fa|fl|ga)[ -]?(?:link|star|topicon))\Z"
    r"|\A(?:wikiproject|wpbs|article ?history|ga nominee)|\A(?:fa|fl|a|ga|b|c|start)-class\Z"
)
_CATEGORY = re.compile(
    rf"{_GRADES}|{_STUBS}|articles de qualité|bons articles|artículos (?:destacados|buenos)"
    r"|\A(?:fa|fl|a|ga|b|c|start|list)-class .*(?:articles|pages)|\A[甲乙丙初][级級].*[条條]目"
)
_PICTURE = re.compile(r"cscr-featured|featured[ _](?:article[ _])?star|symbol[ _]support[ _]vote")
#: What a stub template shows, as text or wikitext, for pages that hold its words and not its name.
STUB_NOTICE = re.compile(
    r"This\b(?>(?:(?!\. |This\b).){1,200}?\bis an? .{0,40}?\bstub\b)(?>.{1,12}?You can\b)"
    r"(?>.{1,60}?\bhelp\b).{1,160}?(?:expanding it|adding missing information)[\]'.]*"
    r"|[这這]是一篇(?>.{0,60}?小作品)(?>.{1,8}?[你您]可以).{1,160}?[内內]容[\]'。]*"
)
_STUB_TABLE = re.compile(
    r'\{\|(?>[^\n]{0,200}?(?:class|id)="(?:[^"\n]{0,80} )?stub[ "]).{0,1500}?\n\|\}', re.DOTALL
)
_TEMPLATE_OR_LINK = re.compile(
    r"\{\{([^{}|]*+)[^{}]*+\}\}|\[\[[^\[\]:]*+:([^\[\]|]*+)[^\[\]]*+\]\]|</?indicator[^<>]*+>"
)


def is_grade_template(name: str) -> bool:
    return _TEMPLATE.search(fold_title(name)) is not None


def is_grade_category(name: str) -> bool:
    return _CATEGORY.search(fold_title(name)) is not None


def is_grade_picture(name: str) -> bool:
    return _PICTURE.search(name.lower()) is not None


def without_notices(wikitext: str, placeholder: str = "") -> str:
    if "stub" not in wikitext and "小作品" not in wikitext:
        return wikitext
    return STUB_NOTICE.sub(placeholder, _STUB_TABLE.sub(placeholder, wikitext))


def without_wiki_marks(source: str) -> str:
    """Drop the marks that are in wikitext from a source that may be HTML."""

    def unless_mark(match: re.Match[str]) -> str:
        template, title = match.groups()
        if template is not None:
            return "" if is_grade_template(template) else match[0]
        is_mark = title is None or is_grade_category(title) or is_grade_picture(title)
        return "" if is_mark else match[0]

    return _TEMPLATE_OR_LINK.sub(unless_mark, source)
