"""Parsers of wikitext and HTML, and the `Article` that both give."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

#: Stands in a block's text wherever a footnote's mark does.
CITATION = "\x01"


class Block(NamedTuple):
    """A heading, paragraph, list item or table cell, with single spaces and no markup."""

    kind: Literal["heading", "paragraph", "item", "cell"]
    text: str
    level: int = 0  # of a heading: 2 for a section, more for a subsection


class Picture(NamedTuple):
    caption: str = ""
    alt: str = ""


class Template(NamedTuple):
    kind: str  # as `mediawiki.template_kind` gives it
    fields: tuple[str, ...] | None = None  # the names of the arguments that are filled in


@dataclass
class Article:
    """A page without the markers of its grade. None means unknown."""

    #: The running text: no footnotes, captions, infoboxes, banners or navigation.
    blocks: list[Block] = field(default_factory=list)
    #: The same for plain text, whose lines the signs of poor text need apart.
    lines: list[Block] | None = None
    citations: int = 0  # footnote marks, anywhere on the page
    notes: list[str] = field(default_factory=list)  # the text of each footnote
    pictures: list[Picture] = field(default_factory=list)
    tables: int = 0
    links: list[str] = field(default_factory=list)  # to other articles, with repeats
    external_links: list[str] = field(default_factory=list)
    templates: list[Template] | None = None
    categories: int | None = None
    languages: int | None = None
    #: Whether the markup names its templates, as wikitext and Parsoid's HTML do.
    names_templates: bool = field(default=False, compare=False)
    #: The words for "Category" in its wikitext, which tell the wiki's language.
    category_prefixes: set[str] = field(default_factory=set, compare=False)

    @property
    def text(self) -> str:
        blocks = self.lines or self.blocks
        lines = (" ".join(block.text.replace(CITATION, "").split()) for block in blocks)
        return "\n".join(filter(None, lines))
