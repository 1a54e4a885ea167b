"""Walk a page's elements depth first, without recursion, and collect its `Article`."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from sslda.quality._markup import CITATION, Article, Block, Template, html_rules
from sslda.quality._markup.html_rules import BAIKE, WIKI, LinkResolver, Site
from sslda.quality._markup.mediawiki import fold_title, without_stub_notices
from sslda.quality._markup.wiki import Wiki
from sslda.text import Node

_LINE_BREAK = "\x02"
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_ITEMS = {"li", "dd", "dt"}
_CELLS = {"td", "th", "caption"}
_CONTAINERS = {"div", "td", "main", "article"}
_BLOCKS = {*_HEADINGS, *_ITEMS, *_CELLS, *_CONTAINERS, "p", "section", "blockquote", "pre", "hr"}
_BLOCKS |= {"ul", "ol", "dl", "table", "tr", "center", "address", "figure", "form", "fieldset"}
_BLOCKS |= {"header", "footer", "aside", "nav", "details", "summary", "body"}
_ATTRIBUTES = {"class", "id", "name", "role", "style", "hidden", "href", "rel", "about"}
_ROLE_OF_KIND = {"infobox": "aside"} | dict.fromkeys(
    ["cleanup", "citation_needed", "inline_cleanup", "dead_link"], "banner"
)

_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\ufeff\u200e\u200f]")
_BLANK_LINE = re.compile(rf"{_LINE_BREAK}\s*+{_LINE_BREAK}")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_NUMBER_IN_BRACKETS = re.compile(r"\s*+\[\d[\d,\s\N{EN DASH}-]*+\]\s*")
_DEAD_LINK = re.compile(r"dead\s+link|失效(?:链接|連結)")
_MAX_HEADING = 300  # characters; a longer one was never closed
_MIN_BLOCK_PROSE = 40  # bytes outside links, so that a Chinese character counts as three letters


@dataclass(slots=True)
class _Context:
    """The state inside an element, most of it inherited from its parent."""

    node: Node
    #: Whether links, pictures and footnote marks count.
    is_counted: bool
    #: Where its words go: to the next block, a footnote, a caption, or nowhere.
    words: list[str] | None
    kind: Literal["heading", "paragraph", "item", "cell"] = "paragraph"
    level: int = 0
    in_content_table: bool = False
    in_notes: bool = False
    in_link: bool = False
    template: str = ""  # the kind of the nearest template
    about: str = ""  # Parsoid's name for the transclusion that made it
    # These are the element's own:
    role: str = ""
    is_block: bool = False
    pictures_before: int = 0
    prose_before: int = 0


class Walker:
    """Reads what is under `root` into `article`."""

    def __init__(self, root: Node, site: Site, links: LinkResolver, wiki: Wiki) -> None:
        self.article = Article()
        self.templates: list[Template] = []
        #: Parsoid's links to categories and languages, by their "rel".
        self.page_properties: dict[str, list[str]] = defaultdict(list)
        self.grade_notices: list[tuple[Node, str]] = []
        self.prose = 0  # bytes outside links, in the blocks that have enough of them
        self.has_skipped = False
        #: The elements that may be the main content, innermost first, each with its prose.
        self.containers: list[tuple[Node, int]] = []
        self._site, self._links, self._wiki = site, links, wiki
        self._words: list[str] = []
        self._unlinked_bytes = 0
        self._classified: dict[tuple[str, str, str, str], tuple[str, str]] = {}
        self._transclusions: dict[tuple[str, str], list[Template]] = defaultdict(list)
        self._grade_transclusions: set[str] = set()
        #: By transclusion, the kinds that were counted by a given name and not by a class.
        self._given_kinds: dict[str, set[str]] = defaultdict(set)
        self._given_roles: dict[str, str] = {}
        self._ids_seen: set[str] = set()
        self._ids_of_notes: set[str] = set()
        self._stack = [_Context(root, site is not BAIKE, None if site is BAIKE else self._words)]
        self._run(root)

    def _run(self, root: Node) -> None:
        stack, node = self._stack, root.first_child
        parents: list[Node] = []
        while node is not None or parents:
            if node is None:
                node = parents.pop()
                if stack[-1] is not stack[-2]:
                    self._leave(stack[-1], stack[-2])
                stack.pop()
            elif (tag := node.tag) == "#text":
                self._add_text(node, stack[-1])
            elif node.type == root.type and (inner := self._enter(node, tag, stack[-1])):
                if inner is stack[-1] and node.first_element_child is None:
                    self._add_text(node, inner)  # saves making an object for the text
                else:
                    stack.append(inner)
                    parents.append(node)
                    node = node.first_child
                    continue
            node = node.next
        self._end_block()

    def _add_text(self, node: Node, context: _Context) -> None:
        if context.words is not None:
            text = node.text
            context.words.append(text if text.isprintable() else _CONTROLS.sub("", text))
            if context.words is self._words and not context.in_link:
                self._unlinked_bytes += len(text.strip().encode())

    def _enter(self, node: Node, tag: str, outer: _Context) -> _Context | None:
        """Record an element. Return the context inside it, or None to skip its children."""
        attributes = {name: node.getattr(name) or "" for name in node.attrs if name in _ATTRIBUTES}
        classes = attributes.get("class", "")
        role, kind = self._classify(node, tag, attributes, outer)
        about = attributes.get("about", "")
        # A transclusion's name is on its first element, which may be a hidden one.
        if about and (role != "skip" or self._wiki.rules > 1):
            self._add_transclusion(node, about)
            role = role or self._given_roles.get(about, "")
        if role == "skip" or about in self._grade_transclusions:
            self.has_skipped = True
            return None
        about = about or outer.about
        if kind and (kind != outer.template or kind == "cleanup"):  # a banner may list others
            self._add_template(node, kind, about)
        if role == "mark":
            self._add_citation(node, outer)
            return None
        if tag == "br" or (tag in _BLOCKS and outer.words is not self._words):
            if outer.words is not None:
                outer.words.append(_LINE_BREAK)
        elif tag == "link":
            # Parsoid's categories. Those that templates add are mostly hidden ones.
            if not about and attributes.get("rel", "").startswith("mw:PageProp/"):
                self.page_properties[attributes["rel"]].append(attributes.get("href", ""))
            return None
        elif tag == "img" or "lazy-image-placeholder" in classes:
            if outer.is_counted and (picture := html_rules.read_picture(node)):
                self.article.pictures.append(picture)
            return None
        elif tag == "a" and outer.is_counted:
            self._links.add(node, classes, outer.template == "source", self.article)

        is_link = "href" in attributes and self._site is not WIKI
        if not (role or kind or is_link or tag in _BLOCKS) and about == outer.about:
            return outer
        inner = _Context(
            node,
            outer.is_counted,
            outer.words,
            outer.kind,
            outer.level,
            outer.in_content_table,
            outer.in_notes,
            outer.in_link or is_link,
            kind or outer.template,
            about,
            role,
            pictures_before=len(self.article.pictures),
        )
        if role:
            self._apply_role(inner, outer)
        elif outer.role == "title" and tag in _HEADINGS:
            inner.is_counted, inner.words = True, self._words
        if inner.words is self._words and tag in _BLOCKS:
            self._start_block(inner, tag)
        return inner

    def _classify(
        self, node: Node, tag: str, attributes: dict[str, str], outer: _Context
    ) -> tuple[str, str]:
        get, site = attributes.get, self._site
        if "hidden" in attributes and get("hidden") != "until-found":
            return "skip", ""
        if "style" in attributes and _HIDDEN.search(attributes["style"]):
            return "skip", ""
        classes, id_ = get("class", ""), get("id", "")
        # The id of a heading or its section repeats its words, and so is no sign of boilerplate.
        is_slug = tag in _HEADINGS or tag == "section"
        uses_id = id_ and (f"#{id_}" in site.roles or (site.boilerplate and not is_slug))
        key = tag, classes, get("role", ""), id_ if uses_id else ""
        if key not in self._classified:
            self._classified[key] = html_rules.classify(site, *key)
        role, kind = self._classified[key]
        if outer.in_notes and tag == "li":
            return "note", kind
        if site is WIKI:
            return ("skip" if get("rel") == "mw:referencedBy" else role), kind
        if site is not BAIKE:
            if id_ in self._ids_of_notes and tag in _BLOCKS:
                return "note", kind
            self._ids_seen.update((id_, get("name", "")))
            if tag in ("a", "sup") and self._is_mark(node, role):
                return "mark", kind
        return role, kind

    def _is_mark(self, node: Node, role: str) -> bool:
        """Tell a mark by its raised or bracketed link to a later place. Remember that place."""
        anchor = node if node.tag == "a" else node.query_selector("a[href]")
        if anchor is None:
            return _NUMBER_IN_BRACKETS.fullmatch(node.text) is not None
        href = anchor.getattr("href", "")
        if not href.startswith("#") or href[1:] in self._ids_seen or len(node.text.strip()) > 12:
            return False
        is_raised = node.tag == "sup" or node.query_selector("sup") is not None
        if role == "mark" or is_raised or _NUMBER_IN_BRACKETS.fullmatch(node.text):
            self._ids_of_notes.add(href[1:])
            self._ids_seen.update((anchor.getattr("id", ""), anchor.getattr("name", "")))
            return True
        return False

    def _add_transclusion(self, node: Node, about: str) -> None:
        if "mw:Transclusion" not in node.getattr("typeof", ""):
            return
        named, is_whole = _read_transclusion(node.getattr("data-mw", ""), self._wiki)
        if is_whole and {template.kind for _, template in named} == {"grade"}:
            self._grade_transclusions.add(about)
            return
        self.article.names_templates |= bool(named)
        for name, template in reversed(named):
            if template.kind != self._wiki.given_kind(name):
                self._transclusions[about, template.kind].append(template)
                continue
            self.templates.append(template)
            self._given_kinds[about].add(template.kind)
            if is_whole and len(named) == 1:
                self._given_roles[about] = _ROLE_OF_KIND.get(template.kind, "")

    def _add_template(self, node: Node, kind: str, about: str) -> None:
        if kind in self._given_kinds.get(about, ()) or self._given_roles.get(about) == "banner":
            return
        if kind == "inline_cleanup" and _DEAD_LINK.search(node.text):
            kind = "dead_link"
        named = self._transclusions.get((about, kind))
        self.templates.append(named.pop() if named else Template(kind))

    def _add_citation(self, node: Node, outer: _Context) -> None:
        # A wiki gives the page numbers after a mark the mark's class, but no link.
        if self._site is WIKI and node.query_selector("a[href*='#']") is None:
            return
        if outer.is_counted:
            self.article.citations += 1
        if outer.words is self._words:
            self._words.append(CITATION)

    def _apply_role(self, inner: _Context, outer: _Context) -> None:
        role = inner.role
        if role == "banner":
            inner.is_counted, inner.words = False, None
        elif role == "prose":
            if not outer.is_counted:
                inner.is_counted, inner.words = True, self._words
        elif role in ("note", "caption"):
            inner.is_counted |= self._site is BAIKE
            inner.words, inner.in_notes = [], False
        elif role == "aside":
            inner.is_counted |= self._site is BAIKE
            inner.words = None
        elif role == "notes":
            inner.in_notes = True

    def _start_block(self, inner: _Context, tag: str) -> None:
        self._end_block()
        inner.is_block, inner.prose_before = True, self.prose
        if tag in _HEADINGS:
            inner.kind, inner.level = "heading", _HEADINGS[tag]
        elif tag in _ITEMS:
            inner.kind, inner.level = "item", 0
        elif tag in _CELLS and inner.in_content_table:
            inner.kind, inner.level = "cell", 0
        elif tag == "p" and inner.kind == "heading":  # one that was never closed
            inner.kind, inner.level = "paragraph", 0
        elif tag == "table":
            inner.in_content_table = inner.role != "layout" and (
                self._site in (WIKI, BAIKE) or _holds_data(inner.node)
            )
            if inner.in_content_table:
                self.article.tables += 1

    def _leave(self, context: _Context, outer: _Context) -> None:
        if context.is_block:
            self._end_block()
            if self.prose > context.prose_before and context.node.tag in _CONTAINERS:
                self.containers.append((context.node, self.prose - context.prose_before))
        if context.role in ("note", "caption") and context.is_counted:
            text, pictures = _collapse_spaces("".join(context.words or ())), self.article.pictures
            if context.role == "note":
                self.article.notes += [text] if text else []
            elif len(pictures) > outer.pictures_before and not pictures[-1].caption:
                pictures[-1] = pictures[-1]._replace(caption=text)

    def _end_block(self) -> None:
        if not self._words:
            return
        context, words = self._stack[-1], "".join(self._words)
        self._words.clear()
        for text in map(
            _collapse_spaces, [words] if self._site is WIKI else _BLANK_LINE.split(words)
        ):
            if html_rules.is_grade_notice(text):
                self.grade_notices.append((context.node, text))
                continue
            text = without_stub_notices(text).strip()
            if context.level and len(text) > _MAX_HEADING:
                self.article.blocks.append(Block("paragraph", text))
            elif text.strip(CITATION + " \xa0"):
                self.article.blocks.append(Block(context.kind, text, context.level))
        self.prose += self._unlinked_bytes if self._unlinked_bytes >= _MIN_BLOCK_PROSE else 0
        self._unlinked_bytes = 0


def _collapse_spaces(words: str) -> str:
    # `split` would split at no-break spaces too, so NUL replaces them meanwhile.
    words = words.replace(_LINE_BREAK, " ").replace("\xa0", "\x00")
    return " ".join(words.split()).replace("\x00", "\xa0").strip()


def _holds_data(table: Node) -> bool:
    """Tell a table of data from one that lays out a page."""
    if table.query_selector("td table, h1, h2, h3") is not None:
        return False
    if table.query_selector("th, caption") is not None:
        return True
    rows, cells = (len(table.query_selector_all(tag)) for tag in ("tr", "td"))
    return 1 < rows < cells and cells < len("".join(table.text.split())) + 1 < 150 * cells


def _read_transclusion(data_mw: str, wiki: Wiki) -> tuple[list[tuple[str, Template]], bool]:
    """Return the templates that Parsoid lists, by name, and whether they are all that it holds."""
    templates, has_text = [], False
    try:
        for part in json.loads(data_mw)["parts"]:
            if isinstance(part, str):
                has_text |= bool(part.strip())
                continue
            name = fold_title(part["template"]["target"]["wt"]).removeprefix("template:")
            fields = tuple(
                key.strip().lower()
                for key, value in part["template"].get("params", {}).items()
                if not key.isdecimal() and value.get("wt", "").strip()
            )
            templates.append((name, Template(wiki.template_kind(name), fields)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return templates, False
    return templates, not has_text
