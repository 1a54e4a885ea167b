"""Tell HTML from wikitext and plain text."""

import re

from sslda.quality._markup.html_marks import remove_marks
from sslda.quality._markup.marks import without_notices, without_wiki_marks
from sslda.text import holds_nodes, parse

# Groups repeat as (?>(?:...)*), since (?:...)*+ matches wrongly before Python 3.11.5.
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_PREAMBLE = r"[\s\ufeff]++|<!--.*?-->|<\?[^>]*+>"
_DOCUMENT = re.compile(
    rf"(?>(?:{_PREAMBLE})*)<(?:!doctype\s++html|html|head|body|title|meta)\b", _FLAGS
)
_BLOCKS = ["p", "li", "h1", "h2", "h3", "h4", "h5", "h6"]
# These tell only at the very start.
_OPENERS = ["div", "span", "table", "dl", "pre", "blockquote", "center", "font", "b", "i", "em"]
# MediaWiki would show these tags as text, so wikitext has no use for them.
_NO_WIKITEXT = "a[href], img[src], script, style, article, main, nav, .mw-parser-output"
# An article may mention <title>, so it takes a closing tag or a line of its own.
_DOCUMENT_TAG = re.compile(r"</(?:html|head|title|body|frameset)>|\n<(?:html|body)[\s>]", _FLAGS)
_HINT_OF_HTML = re.compile(
    rf"<(?:{'|'.join(_BLOCKS)}|a|img|script|style|article|main|nav)[\s>]|mw-parser-output"
    rf"|{_DOCUMENT_TAG.pattern}",
    _FLAGS,
)
_OPENS_WITH_TAG = re.compile(
    rf"(?>(?:{_PREAMBLE}|\{{\{{[^{{}}]*+\}}\}}|\[\[[^\[\]]*+\]\])*)<(?:{'|'.join(_OPENERS)})[\s>]",
    _FLAGS,
)
_LITERAL = re.compile(r"<(nowiki|syntaxhighlight|source)\b(?>(?:[^<]++|<(?!/?\1))*)</\1>", _FLAGS)
_SHOWN_OR_TAG = re.compile(
    r"<(p|li|h[1-6]|pre|code|script|style)(?:\s[^<>]*+)?>(?>(?:[^<]++|<(?!/?\1[\s>]))*)</\1>"
    r"""|<(?!ref)[a-z](?>(?:[^<>"']++|"[^"<]*+"|'[^'<]*+')*)>""",
    _FLAGS,
)
_WIKI_SYNTAX = re.compile(r"\[\[|\{\{|'''|<ref[\s>]|^(?:==|\{\||\*)|\[https?://", re.MULTILINE)


def looks_like_html(source: str) -> bool:
    """A whole document is HTML. A fragment is if it has more of HTML's syntax than of a wiki's."""
    if _DOCUMENT.match(source):
        return True
    if not (_OPENS_WITH_TAG.match(source) or _HINT_OF_HTML.search(source)):
        return False
    return _is_more_html(_LITERAL.sub("", without_notices(without_wiki_marks(source))))


@holds_nodes
def _is_more_html(source: str) -> bool:
    document = parse(source)
    remove_marks(document)
    n_html = len(document.query_selector_all(_NO_WIKITEXT)) + len(_DOCUMENT_TAG.findall(source))
    n_wiki = len(_WIKI_SYNTAX.findall(_SHOWN_OR_TAG.sub(" ", source)))
    if n_html or n_wiki:
        return n_html >= n_wiki
    if document.query_selector(", ".join(_BLOCKS)) is not None:
        return True
    body = document.query_selector("body")
    node = None if body is None else body.first_child
    while node is not None and node.tag not in _OPENERS:
        if node.tag == "#text" and node.text.strip():
            return False
        node = node.next
    return node is not None
