"""Where HTML states its own grade. `_marks` has the names; this has the elements."""

import json
import re

from sslda.quality._markup.article import Template
from sslda.quality._markup.marks import STUB_NOTICE
from sslda.quality._markup.templates import kind_of
from sslda.quality._markup.titles import fold_title
from sslda.text import Node, select

_ELEMENTS = (
    ".mw-indicators, .mw-indicator, [typeof~='mw:Extension/indicator'], .topicon, #featured-star,"
    "#good-star, .mw-hidden-catlinks, #mw-hidden-catlinks, .asbox, div.stub, table.stub, p.stub,"
    "div#stub, table#stub, .ebauche, .bandeau-niveau-ebauche, #Vorlage_Exzellent,"
    "#Vorlage_Lesenswert, .excellent-icon, .posterFlag"
)
_BADGE = re.compile(
    r"This is an? (?:featured|good) (?:article|list)(?:\.? ?Click here for more information)?\.?"
    r"|特色词条|[这這]是一篇(?:特色|典范|典範|优良|優良)(?:条目|條目).{0,20}"
)


def remove_marks(document: Node) -> None:
    for node in select(document, _ELEMENTS):
        remove(node)


def remove(node: Node) -> None:
    if node.parent is not None and node.tag not in ("html", "body"):
        node.parent.remove_child(node)


def is_notice(text: str) -> bool:
    """Tell by its words a mark that no class gives away."""
    return len(text) < 500 and bool(STUB_NOTICE.fullmatch(text) or _BADGE.fullmatch(text))


def remove_notice(node: Node, text: str) -> None:
    """Remove the elements around a notice that hold no other words, for their icons and links."""
    letters = "".join(text.split())
    outermost = None
    while node.tag != "body" and node.parent is not None and "".join(node.text.split()) == letters:
        outermost, node = node, node.parent
    if outermost is not None:
        remove(outermost)


def transcluded(data_mw: str) -> tuple[list[Template], bool]:
    """Return the templates that Parsoid names, and whether they are all marks and stand alone."""
    templates, has_text = [], False
    try:
        for part in json.loads(data_mw)["parts"]:
            if isinstance(part, str):
                has_text |= bool(part.strip())
                continue
            name = fold_title(part["template"]["target"]["wt"])
            fields = tuple(
                key.strip().lower()
                for key, value in part["template"].get("params", {}).items()
                if not key.isdecimal() and value.get("wt", "").strip()
            )
            templates.append(Template(kind_of(name.removeprefix("template:")), fields))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return templates, False
    return templates, not has_text and {template.kind for template in templates} == {"grade"}
