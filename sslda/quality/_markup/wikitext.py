"""Parse wikitext in time linear in its length, however broken it is.

Three passes: comments and tags whose content is no wikitext; then what nests (templates, links,
footnotes); then lines. Templates are not expanded, only told apart by name.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import regex

from sslda.quality._markup import CITATION, Article, Block, Picture, Template, mediawiki
from sslda.quality._markup.mediawiki import Namespaces, is_grade_picture, is_image, normalize_title
from sslda.quality._markup.wiki import DEFAULT_WIKI, Wiki

# The placeholder for markup that shows no text. A line of it does not end a paragraph.
_REMOVED = "\x00"
# The placeholder for a template whose text is unknown. It keeps a table's empty cells apart.
_UNEXPANDED = "\x02"
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff\u200e\u200f]")
_URL = re.compile(r"(?:https?|ftp)://[^\s\x00-\x02<>\[\]|\"]+")
# A behaviour switch, such as __NOTOC__, in any language. Lower case is left to words like __init__,
# and a word without case must start its line, since Markdown writes bold the same way.
_SWITCH = regex.compile(
    r"[_\uff3f]{2}(?:(?i:(?:no|force)?toc|noeditsection|nogallery)"
    r"|(?:(?=\p{Lu})|(?<=(?:^|[\n\x00_\uff3f])..)(?=\p{L}))"
    r"[[\p{L}\p{M}_\u200c\u200d]--\p{Changes_When_Titlecased}]{2,60}?)[_\uff3f]{2}",
    regex.V1,
)
# A stub's banner that is written out as a table or as HTML.
_STUB_BOX = re.compile(
    r"""(?:\{\||<(table|div)\b)(?>[^\n<>]{0,200}?(?:class|id)=["'](?:[^"'\n]{0,80} )?"""
    r"""(?:\w*box-)?stub[ "'])(?:(?!\{\||<\1\b).){0,1500}?(?(1)</\1>|\n\|\})""",
    re.DOTALL,
)


def read_wikitext(
    source: str,
    namespaces: Mapping[str, int] | None = None,
    wiki: Wiki = DEFAULT_WIKI,
    *,
    capitalize: bool = True,
) -> Article:
    """Parse a page. `namespaces` adds a wiki's own names, each with its number.

    Without `capitalize`, the titles of links keep their first letter as it is written.
    """
    source = _CONTROLS.sub("", source).replace("\r\n", "\n").replace("\r", "\n")
    source = _without_comments(source)
    if wiki.rules > 1 and "stub" in source:
        source = _STUB_BOX.sub(_REMOVED, source)
    scanner = _Scanner(Namespaces(namespaces), wiki, capitalize)
    text = scanner.flatten(mediawiki.without_stub_notices(source, _REMOVED))
    has_switches = wiki.rules > 1 and ("__" in text or "\uff3f" in text)
    text_shown = _SWITCH.sub(_REMOVED, text) if has_switches else text
    blocks, tables = _read_lines(text_shown)
    is_plain = wiki.rules > 1 and not (scanner.found or tables or any(b.level for b in blocks))

    found = defaultdict(list)
    for kind, value in scanner.found:
        found[kind].append(value)
    return Article(
        blocks=blocks,
        lines=_read_lines(text_shown.replace("\n", "\n\n"))[0] if is_plain else None,
        citations=len(found["citation"]),
        notes=found["note"],
        pictures=found["picture"],
        tables=tables + len(found["table"]),
        links=found["link"],
        external_links=found["url"] + _URL.findall(text),
        templates=found["template"],
        categories=len(set(found["category"])),
        # Most wikis keep these links outside the page now, so none found means unknown.
        languages=len(set(found["language"])) or None,
        names_templates=True,
        category_prefixes=set(filter(mediawiki.is_standard_namespace, found["prefix"])),
    )


# Pass 1: comments and literal tags

_LITERAL_TAGS = "nowiki", "pre"
_SKIPPED_TAGS = (
    *("math", "chem", "ce", "source", "syntaxhighlight", "score", "timeline", "hiero", "graph"),
    *("mapframe", "maplink", "templatedata", "includeonly", "indicator", "script", "style"),
)
_COMMENT_OR_TAG = re.compile(
    rf"<!--|</?(?:no|only)include>|<({'|'.join(_LITERAL_TAGS + _SKIPPED_TAGS)})(?:[\s/][^<>]*+)?>",
    re.IGNORECASE | re.ASCII,
)
_ESCAPES = {ord(symbol): f"&#{ord(symbol)};" for symbol in "[]{}<>|'=*:_!"}


def _without_comments(source: str) -> str:
    """Drop comments and what is not prose, and escape what the page shows literally."""
    pieces, position = [], 0
    never_closed = set()
    while match := _COMMENT_OR_TAG.search(source, position):
        pieces += [source[position : match.start()], _REMOVED]
        position = match.end()
        name = (match[1] or "").lower()
        if match[0] == "<!--":
            end = source.find("-->", position)
            position = len(source) if end < 0 else end + 3
        elif name and not match[0].endswith("/>") and name not in never_closed:
            closer = re.compile(rf"</{name}\s*>", re.IGNORECASE).search(source, position)
            if closer is None:
                never_closed.add(name)
                continue
            if name in _LITERAL_TAGS:
                pieces.append(source[position : closer.start()].translate(_ESCAPES))
            position = closer.end()
    return "".join([*pieces, source[position:]])


# Pass 2: templates, links and footnotes

# Brackets with more levels inside them are left as text: each level copies what it holds.
_MAX_NESTING = 40
_BRACKET_OR_TAG = re.compile(
    r"\{\{|\}\}|\[\[(?!\[)|\]\]|<(ref|references|gallery|imagemap)(?:[\s/][^<>]*+)?>",
    re.IGNORECASE | re.ASCII,
)
_TABLE = re.compile(r"\n\{\|")
_AFTER_FILE_NAME = re.compile(f"[<{CITATION}{_UNEXPANDED}]")
_PICTURE_OPTION = re.compile(
    r"thumb(?:nail)?|mini(?:atur)?|vignette|frame(?:d|less)?|border|left|right|cent(?:er|re)|none"
    r"|links|rechts|gauche|droite|upright.*|hochkant.*|[\dx]++ ?(?:px|像素)|[a-z]+ ?=.*"
    r"|缩略图|縮圖|左|右|居中|",
    re.DOTALL,
)
_SHOWS_FIRST = re.compile(
    r"nowrap|nobr|small|smaller|big|sic|abbr|ill|nihongo.*|lang-.*|link-[a-z]+|le|[bf]y|ship|uss"
    r"|hms|sclass.*|val|as of|us\$|flag|em|strong"
)
_SHOWS_LAST = re.compile(r"lang|transl|tsl|sort")
_RANGE_WORDS = {"to", "and", "or", "by", "x", "-", "\N{EN DASH}", "to(-)", "and(-)", "+/-"}
_PAGE_FIELDS = {"p", "pp", "page", "pages"}
_SYMBOLS = {"'": "’", "'s": "’s", "ndash": "–", "mdash": "—", "nbsp": "&nbsp;", "snd": " – "}  # noqa: RUF001


@dataclass(slots=True)
class _OpenBracket:
    """A "{{" or "[[" that waits for its end."""

    bracket: str
    first_piece: int
    first_found: int
    levels: int = 0  # of closed brackets inside it


class _Scanner:
    """Replaces each nested construct with the text it shows, innermost first."""

    def __init__(self, namespaces: Namespaces, wiki: Wiki, capitalize: bool) -> None:
        #: What was met, as (kind, value). One list, so that an outer template can undo its part.
        self.found: list[tuple[str, Any]] = []
        self._namespaces, self._wiki, self._capitalize = namespaces, wiki, capitalize

    def flatten(self, source: str) -> str:
        pieces: list[str] = []
        stack: list[_OpenBracket] = []
        position = open_templates = 0
        while match := _BRACKET_OR_TAG.search(source, position):
            pieces.append(source[position : match.start()])
            token, position = match[0], match.end()
            if token in ("{{", "[["):
                stack.append(_OpenBracket(token, len(pieces), len(self.found)))
                open_templates += token == "{{"
            elif token == "]]" and stack and stack[-1].bracket == "[[":
                if source.startswith("]", position) and pieces[-1].count("[") == 1:
                    pieces.append("]")  # a caption that ends with an external link
                    position += 1
                self._close(stack, pieces)
            elif token == "}}" and open_templates:
                while stack[-1].bracket == "[[":
                    _pop(stack)
                self._close(stack, pieces)
                open_templates -= 1
            elif match[1]:
                name = match[1].lower()
                content, position = _content_of(name, match)
                pieces.append(self._read_tag(name, content))
        return "".join([*pieces, source[position:]])

    def _close(self, stack: list[_OpenBracket], pieces: list[str]) -> None:
        opened = _pop(stack)
        if opened.levels < _MAX_NESTING:
            inside = "".join(pieces[opened.first_piece :])
            is_link = opened.bracket == "[["
            shown = self._read_link(inside) if is_link else self._read_template(inside, opened)
            pieces[opened.first_piece :] = [shown]

    def _read_tag(self, name: str, content: str) -> str:
        start = len(self.found)
        if name in ("gallery", "imagemap"):
            for line in self.flatten(content).split("\n"):
                self._read_picture(*line.split("|"))
            return ""
        text = self.flatten(content)
        self._drop_citations(start)
        self.found += [("url", url) for url in _URL.findall(text)]
        if name == "references":
            return ""
        self._add_footnote(text if text.strip(_REMOVED + " \n") else None)
        return CITATION

    def _read_link(self, inside: str) -> str:
        target, *labels = inside.split("|")
        target = target.replace(_REMOVED, "").strip()
        if _URL.match(target):
            return f"[{inside.replace('|', ' ')}]"
        is_plain_link = target.startswith(":")
        target = target.removeprefix(":")
        shown = ("&#124;".join(labels) or target).replace("=", "&#61;")
        if len(target) > mediawiki.MAX_TITLE or "\n" in target:
            return shown
        target = target.partition("#")[0]
        namespace = self._namespaces.of(target)
        prefix, _, name = target.partition(":")
        may_state_grade = namespace in (mediawiki.CATEGORY, mediawiki.OTHER)
        if namespace == mediawiki.ARTICLE:
            if _UNEXPANDED not in target and (title := normalize_title(target, self._capitalize)):
                self.found.append(("link", title))
        elif may_state_grade and self._wiki.is_grade_category(name):
            return _REMOVED
        elif is_plain_link:
            pass
        elif namespace == mediawiki.FILE:
            self._read_picture(name, *labels)
            return _REMOVED
        elif namespace == mediawiki.CATEGORY:
            self.found += [
                ("category", normalize_title(name)),
                ("prefix", prefix.strip().casefold()),
            ]
            return _REMOVED
        elif namespace == mediawiki.LANGUAGE:
            self.found.append(("language", prefix))
            return _REMOVED
        return shown

    def _read_picture(self, name: str, *options: str) -> None:
        if is_image(name.strip(_REMOVED + " \t")) and not is_grade_picture(name):
            stripped = [option.strip() for option in options]
            captions = [option for option in stripped if not _PICTURE_OPTION.fullmatch(option)]
            alts = [option[4:] for option in stripped if option.startswith("alt=")]
            picture = Picture(_plain_text("".join(captions[-1:])), _plain_text("".join(alts[-1:])))
            self.found.append(("picture", picture))

    def _read_template(self, inside: str, opened: _OpenBracket) -> str:
        name, *arguments = inside.replace(_REMOVED, "").split("|")
        name = mediawiki.fold_title(name).removeprefix("subst:").removeprefix("template:").lstrip()
        kind = self._wiki.template_kind(name)
        if kind == "grade":
            del self.found[opened.first_found :]
            return _REMOVED

        values, fields = [], {}
        for argument in arguments:
            key, is_named, value = argument.partition("=")
            if not is_named:
                values.append(argument.strip())
            elif value := value.strip():
                fields[key.strip().lower()] = value
        self.found.append(("template", Template(kind, tuple(fields))))
        if shown := _shown_text(name, values):
            return shown
        self.found += [("url", url) for url in _URL.findall(inside)]
        self.found += [("table", None)] * len(_TABLE.findall(inside))
        if kind == "source":
            return _source_text([], fields)
        if kind == "short_source":  # within a <ref>, this is the note's text and no second mark
            self._add_footnote(None)
            return _source_text(values, fields) + CITATION
        if kind == "footnote":
            # {{r}} only names footnotes, as <ref name=... /> does.
            for text in [None] * len(values) if name == "r" else [_source_text(values, fields)]:
                self._add_footnote(text)
            return CITATION
        if kind == "reference_list":  # it may define footnotes, which cites nothing
            self._drop_citations(opened.first_found)
        elif not name.startswith("commons"):  # which only links to a file
            self._read_pictures_in([*values, *fields.values()], fields.get("caption", ""))
        return _UNEXPANDED

    def _read_pictures_in(self, arguments: list[str], caption: str) -> None:
        for argument in arguments:
            name = _AFTER_FILE_NAME.split(argument, maxsplit=1)[0].rstrip()
            if is_image(name) and "//" not in name and not is_grade_picture(name):
                self.found.append(("picture", Picture(_plain_text(caption[:500]))))

    def _add_footnote(self, text: str | None) -> None:
        self.found.append(("citation", None))
        if text is not None:
            self.found.append(("note", _plain_text(text.replace(CITATION, ""))))

    def _drop_citations(self, start: int) -> None:
        self.found[start:] = [entry for entry in self.found[start:] if entry[0] != "citation"]


def _pop(stack: list[_OpenBracket]) -> _OpenBracket:
    opened = stack.pop()
    if stack:
        stack[-1].levels = max(stack[-1].levels, opened.levels + 1)
    return opened


def _content_of(name: str, opener: re.Match[str]) -> tuple[str, int]:
    """Return a tag's content and its end. If another of its name opens first, it has none."""
    source, start = opener.string, opener.end()
    if not opener[0].endswith("/>"):
        closer = re.compile(rf"</{name}\s*>|(<{name}[\s/>])", re.IGNORECASE).search(source, start)
        if closer and not closer[1]:
            return source[start : closer.start()], closer.end()
    return "", start


def _shown_text(name: str, values: list[str]) -> str:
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


def _source_text(values: list[str], fields: dict[str, str]) -> str:
    """Return roughly what a citation template shows."""
    named = [f"p. {value}" if key in _PAGE_FIELDS else value for key, value in fields.items()]
    return " ".join(value for value in values + named if not value.startswith("http"))


# Pass 3: lines and inline markup

_TAGS = (
    "abbr|b|bdi|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|q|r[bpt]|ruby|s|samp|small|span"
    "|strike|strong|su[bp]|time|tt|u|var|wbr|section|templatestyles"
    "|ref|references|gallery|imagemap|nowiki|math"
)
_SPACING_TAGS = "blockquote|br|caption|center|d[dlt]|div|h[1-6r]|li|[ou]l|p|poem|pre|table|t[dhr]"
_MARKUP = re.compile(
    rf"'{{2,}}|(?-i:__[A-Z]++__)|</?(?:{_TAGS})(?:[\s/][^<>]*+)?>|(?:https?|ftp)://\S+",
    re.IGNORECASE,
)
_SPACING = re.compile(rf"</?(?:{_SPACING_TAGS})(?:[\s/][^<>]*+)?>", re.IGNORECASE)
_EXTERNAL_LINK = re.compile(r"\[(?:(?:https?|ftp):)?//[^\s\[\]]*+([^\[\]]*+)\]")
# Chinese wikis give a word in several scripts: -{zh-hans:...; zh-hant:...}-. The first is kept.
_VARIANTS = re.compile(r"-\{(?:([A-Z-])\|)?(?:zh[a-z-]*+:([^{};]*+))?([^{}]*+)\}-")
_SPACES = re.compile(r"[^\S\xa0]{2,}|[^\S \xa0]")
_HEADING_TAG = re.compile(r"<h([1-6])[\s>].*</h\1>", re.IGNORECASE)
_CELL_BREAK = re.compile(r"\|\||!!")


def _read_lines(text: str) -> tuple[list[Block], int]:
    """Return the blocks, and the number of tables."""
    blocks: list[Block] = []
    paragraph: list[str] = []
    tables = len(re.findall(r"<table[\s>]", text, re.IGNORECASE))
    depth = 0
    for raw in [*text.split("\n"), ""]:
        line = raw.replace(_REMOVED, "").strip()
        if not line and _REMOVED in raw:
            continue
        line = line.strip(_UNEXPANDED + " ")
        new: list[Block] = []
        if line.lstrip(": ").startswith("{|"):
            tables += 1
            depth += 1
        elif line.startswith("|}"):
            depth = max(0, depth - 1)
        elif line.startswith(("=", "<")) and (heading := _heading(line)):
            new, depth = [heading], 0  # so that an unclosed table ends with its section
        elif line.startswith(("|-", "----")):
            pass
        elif line.startswith(("|", "!")):
            # A template may have opened the table. What comes before a lone | is the cell's style.
            cells = _CELL_BREAK.split(line[1:].removeprefix("+"))
            new = [Block("cell", _plain_text(cell.split("|", 1)[-1])) for cell in cells]
        elif line.startswith(("*", "#", ":", ";")):
            new = [Block("item", _plain_text(line.lstrip("*#:;")))]
        elif depth:
            new = [Block("cell", _plain_text(line))]
        elif line:
            paragraph.append(line)
            continue
        if paragraph:
            new.insert(0, Block("paragraph", _plain_text(" ".join(paragraph))))
            paragraph.clear()
        blocks += [block for block in new if block.text.strip(CITATION + " ")]
    return blocks, tables


def _heading(line: str) -> Block | None:
    if tag := _HEADING_TAG.fullmatch(line):
        return Block("heading", _plain_text(line), max(2, int(tag[1])))
    level = min(len(line) - len(line.lstrip("=")), len(line) - len(line.rstrip("=")), 6)
    return Block("heading", _plain_text(line.strip("=")), max(2, level)) if level else None


def _plain_text(markup: str) -> str:
    """Drop inline markup. No-break spaces and footnote marks stay."""
    text = markup.replace(_REMOVED, "").replace(_UNEXPANDED, "")
    if "[" in text:
        text = _EXTERNAL_LINK.sub(r"\1", text)
    if "-{" in text:
        text = _VARIANTS.sub(_first_variant, text)
    if "<" in text:
        text = _SPACING.sub(" ", text)
    if "''" in text or "<" in text or "__" in text or "://" in text:
        text = _MARKUP.sub("", text)
    if "&" in text:
        text = mediawiki.unescape(text)
    return _SPACES.sub(" ", text).strip()


def _first_variant(match: re.Match[str]) -> str:
    return "" if match[1] in ("H", "T", "-") else match[2] or match[3]
