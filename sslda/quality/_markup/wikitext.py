"""Read wikitext in time linear in its length, however broken it is.

Three passes: comments and tags whose content is no wikitext; then what nests (templates, links,
footnotes); then lines, in `_wikilines`. Templates are not expanded, only told apart by name.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sslda.quality._markup import titles as _titles
from sslda.quality._markup.article import CITATION, Article, Picture, Template
from sslda.quality._markup.marks import is_grade_category, is_grade_picture, without_notices
from sslda.quality._markup.templates import kind_of, shown_text, source_text
from sslda.quality._markup.titles import (
    MAX_TITLE,
    Namespaces,
    fold_title,
    is_image,
    normalize_title,
)
from sslda.quality._markup.wikilines import NOTHING, UNKNOWN, URL, plain_text, read_lines

# Brackets with more levels inside them are left as text: each level copies what it holds.
_MAX_NESTING = 40

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff\u200e\u200f]")
_LITERAL_TAGS = "nowiki", "pre"
_UNREAD_TAGS = (
    *("math", "chem", "ce", "source", "syntaxhighlight", "score", "timeline", "hiero", "graph"),
    *("mapframe", "maplink", "templatedata", "includeonly", "indicator", "script", "style"),
)
_COMMENT_OR_TAG = re.compile(
    rf"<!--|</?(?:no|only)include>|<({'|'.join(_LITERAL_TAGS + _UNREAD_TAGS)})(?:[\s/][^<>]*+)?>",
    re.IGNORECASE | re.ASCII,
)
_ESCAPES = {ord(symbol): f"&#{ord(symbol)};" for symbol in "[]{}<>|'=*:_!"}
_BRACKET_OR_TAG = re.compile(
    r"\{\{|\}\}|\[\[(?!\[)|\]\]|<(ref|references|gallery|imagemap)(?:[\s/][^<>]*+)?>",
    re.IGNORECASE | re.ASCII,
)
_TABLE = re.compile(r"\n\{\|")
_AFTER_FILE_NAME = re.compile(f"[<{CITATION}{UNKNOWN}]")
_PICTURE_OPTION = re.compile(
    r"thumb(?:nail)?|mini(?:atur)?|vignette|frame(?:d|less)?|border|left|right|cent(?:er|re)|none"
    r"|links|rechts|gauche|droite|upright.*|hochkant.*|[\dx]++ ?(?:px|像素)|[a-z]+ ?=.*"
    r"|缩略图|縮圖|左|右|居中|",
    re.DOTALL,
)


def read_wikitext(source: str, namespaces: Mapping[str, int] | None = None) -> Article:
    """Read a page. `namespaces` adds a wiki's own names, each with its number, to the usual."""
    source = _CONTROLS.sub("", source).replace("\r\n", "\n").replace("\r", "\n")
    scanner = _Scanner(Namespaces(namespaces))
    text = scanner.flatten(without_notices(_without_comments(source), NOTHING))
    blocks, tables = read_lines(text)

    found = defaultdict(list)
    for kind, value in scanner.found:
        found[kind].append(value)
    return Article(
        blocks=blocks,
        citations=len(found["citation"]),
        notes=found["note"],
        pictures=found["picture"],
        tables=tables + len(found["table"]),
        links=found["link"],
        external_links=found["url"] + URL.findall(text),
        templates=found["template"],
        categories=len(set(found["category"])),
        # Most wikis keep these links outside the page now, so finding none says nothing.
        languages=len(set(found["language"])) or None,
    )


def _without_comments(source: str) -> str:
    """Drop comments and what is not prose, and escape what the page shows literally."""
    pieces, position = [], 0
    never_closed = set()
    while match := _COMMENT_OR_TAG.search(source, position):
        pieces += [source[position : match.start()], NOTHING]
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


@dataclass(slots=True)
class _Open:
    """A "{{" or "[[" that waits for its end."""

    bracket: str
    first_piece: int
    first_found: int
    levels: int = 0  # of closed brackets inside it


class _Scanner:
    """Replaces each nested construct with the text it shows, innermost first, noting what it is."""

    def __init__(self, namespaces: Namespaces) -> None:
        self.found: list[tuple[str, Any]] = []
        self._namespaces = namespaces

    def flatten(self, source: str) -> str:
        pieces: list[str] = []
        stack: list[_Open] = []
        position = open_templates = 0
        while match := _BRACKET_OR_TAG.search(source, position):
            pieces.append(source[position : match.start()])
            token, position = match[0], match.end()
            if token in ("{{", "[["):
                stack.append(_Open(token, len(pieces), len(self.found)))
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

    def _close(self, stack: list[_Open], pieces: list[str]) -> None:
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
        self._forget("citation", start)
        self.found += [("url", url) for url in URL.findall(text)]
        if name == "references":
            return ""
        self._note(text if text.strip(NOTHING + " \n") else None)
        return CITATION

    def _read_link(self, inside: str) -> str:
        target, *labels = inside.split("|")
        target = target.replace(NOTHING, "").strip()
        if URL.match(target):
            return f"[{inside.replace('|', ' ')}]"
        is_plain_link = target.startswith(":")
        target = target.removeprefix(":")
        shown = ("&#124;".join(labels) or target).replace("=", "&#61;")
        if len(target) > MAX_TITLE or "\n" in target:
            return shown
        target = target.partition("#")[0]
        namespace = self._namespaces.of(target)
        prefix, _, name = target.partition(":")
        if namespace == _titles.ARTICLE:
            if UNKNOWN not in target and (title := normalize_title(target)):
                self.found.append(("link", title))
        elif namespace in (_titles.CATEGORY, _titles.OTHER) and is_grade_category(name):
            return NOTHING
        elif is_plain_link:
            pass
        elif namespace == _titles.FILE:
            self._read_picture(name, *labels)
            return NOTHING
        elif namespace == _titles.CATEGORY:
            self.found.append(("category", normalize_title(name)))
            return NOTHING
        elif namespace == _titles.LANGUAGE:
            self.found.append(("language", prefix))
            return NOTHING
        return shown

    def _read_picture(self, name: str, *options: str) -> None:
        if is_image(name.strip(NOTHING + " \t")) and not is_grade_picture(name):
            stripped = [option.strip() for option in options]
            captions = [option for option in stripped if not _PICTURE_OPTION.fullmatch(option)]
            alts = [option[4:] for option in stripped if option.startswith("alt=")]
            picture = Picture(plain_text("".join(captions[-1:])), plain_text("".join(alts[-1:])))
            self.found.append(("picture", picture))

    def _read_template(self, inside: str, opened: _Open) -> str:
        name, *arguments = inside.replace(NOTHING, "").split("|")
        name = fold_title(name).removeprefix("subst:").removeprefix("template:").lstrip()
        kind = kind_of(name)
        if kind == "grade":
            del self.found[opened.first_found :]
            return NOTHING

        values, fields = [], {}
        for argument in arguments:
            key, is_named, value = argument.partition("=")
            if not is_named:
                values.append(argument.strip())
            elif value := value.strip():
                fields[key.strip().lower()] = value
        self.found.append(("template", Template(kind, tuple(fields))))
        if shown := shown_text(name, values):
            return shown
        self.found += [("url", url) for url in URL.findall(inside)]
        self.found += [("table", None)] * len(_TABLE.findall(inside))
        if kind == "source":
            return source_text([], fields)
        if kind == "short_source":  # within a <ref>, this is the note's text and no second mark
            self._note(None)
            return source_text(values, fields) + CITATION
        if kind == "footnote":
            # {{r}} only names footnotes, as <ref name=... /> does.
            for text in [None] * len(values) if name == "r" else [source_text(values, fields)]:
                self._note(text)
            return CITATION
        if kind == "reference_list":  # it may define footnotes, which cites nothing
            self._forget("citation", opened.first_found)
        elif not name.startswith("commons"):  # which only links to a file
            self._read_pictures_in([*values, *fields.values()], fields.get("caption", ""))
        return UNKNOWN

    def _read_pictures_in(self, arguments: list[str], caption: str) -> None:
        for argument in arguments:
            name = _AFTER_FILE_NAME.split(argument, maxsplit=1)[0].rstrip()
            if is_image(name) and "//" not in name and not is_grade_picture(name):
                self.found.append(("picture", Picture(plain_text(caption[:500]))))

    def _note(self, text: str | None) -> None:
        self.found.append(("citation", None))
        if text is not None:
            self.found.append(("note", plain_text(text.replace(CITATION, ""))))

    def _forget(self, kind: str, start: int) -> None:
        self.found[start:] = [entry for entry in self.found[start:] if entry[0] != kind]


def _pop(stack: list[_Open]) -> _Open:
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
