"""The marks by which a wiki page states its own grade. The readers drop them unread."""

import re

_GRADES = (
    "featured ?(?:article|list)|good ?article|very good article"
    "|article de qualité|bon article|artículo (?:destacado|bueno)|artigo (?:destacado|bom)"
    "|exzellent|lesenswert|vetrina|voce di qualità|etalage"
    "|(?:избранная|хорошая|добротная) статья|(?:избранные|хорошие|добротные) статьи"
    "|(?:特色|典范|典範|优良|優良)(?:条目|條目|列表)|秀逸な記事|良質な記事"
)
_STUBS = r"stubs?(?![a-z])|ébauche|esbo[zç]o|abbozzo|beginnetje|заготовка|小作品|小条目|スタブ"
_TEMPLATE = re.compile(
    rf"{_GRADES}|{_STUBS}"
    r"|\A(?:fa|fl|ga|featured|good|vgood|very good|informativ|en-tête label|class|icon)\Z"
    r"|\A(?:(?:link|lien)[ -]?(?:fa|fl|ga|adq|ba)|(?:fa|fl|ga)[ -]?(?:link|star|topicon))\Z"
    r"|\A(?:wikiproject|wpbs|article ?history|ga nominee)|\A(?:fa|fl|a|ga|b|c|start)-class\Z"
)
_CATEGORY = re.compile(
    rf"{_GRADES}|{_STUBS}|articles de qualité|bons articles|artículos (?:destacados|buenos)"
    r"|\A(?:fa|fl|a|ga|b|c|start|list)-class .*articles"
)
_PICTURE = re.compile(r"cscr-featured|featured[ _]article[ _]star|symbol[ _]support[ _]vote")
#: What a stub template shows, for pages that hold its words in place of its name.
STUB_NOTICE = re.compile(r"\bis a\b.{1,40}\bstub\b.{1,12}You can\b.{1,80}\bexpanding\b")


def is_grade_template(name: str) -> bool:
    return _TEMPLATE.search(name.replace("_", " ").lower()) is not None


def is_grade_category(name: str) -> bool:
    return _CATEGORY.search(name.replace("_", " ").strip().lower()) is not None


def is_grade_picture(name: str) -> bool:
    return _PICTURE.search(name.lower()) is not None
