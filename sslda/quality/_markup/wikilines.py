"""Cut wikitext that nests no more into headings, paragraphs, list items and table cells."""

import re

from sslda.quality._markup.article import CITATION, Block
from sslda.quality._markup.titles import unescape

#: Left by what shows nothing. A line of it is no blank line, and so ends no paragraph.
NOTHING = "\x00"
#: Left by a template whose words are unknown. It keeps a table's empty cells apart.
UNKNOWN = "\x02"
URL = re.compile(r"(?:https?|ftp)://[^\s\x00-\x02<>\[\]|\"]+")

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


def plain_text(markup: str) -> str:
    """Drop inline markup. No-break spaces and footnote marks stay."""
    text = markup.replace(NOTHING, "").replace(UNKNOWN, "")
    if "[" in text:
        text = _EXTERNAL_LINK.sub(r"\1", text)
    if "-{" in text:
        text = _VARIANTS.sub(_first_variant, text)
    if "<" in text:
        text = _SPACING.sub(" ", text)
    if "''" in text or "<" in text or "__" in text or "://" in text:
        text = _MARKUP.sub("", text)
    if "&" in text:
        text = unescape(text)
    return _SPACES.sub(" ", text).strip()


def _first_variant(match: re.Match[str]) -> str:
    return "" if match[1] in ("H", "T", "-") else match[2] or match[3]


def read_lines(text: str) -> tuple[list[Block], int]:
    """Return the blocks, and the number of tables."""
    blocks: list[Block] = []
    paragraph: list[str] = []
    tables = len(re.findall(r"<table[\s>]", text, re.IGNORECASE))
    depth = 0
    for raw in [*text.split("\n"), ""]:
        line = raw.replace(NOTHING, "").strip()
        if not line and NOTHING in raw:
            continue
        line = line.strip(UNKNOWN + " ")
        made: list[Block] = []
        if line.lstrip(": ").startswith("{|"):
            tables += 1
            depth += 1
        elif line.startswith("|}"):
            depth = max(0, depth - 1)
        elif line.startswith(("=", "<")) and (heading := _heading(line)):
            made, depth = [heading], 0  # so that an unclosed table ends with its section
        elif line.startswith(("|-", "----")):
            pass
        elif line.startswith(("|", "!")):
            # A template may have opened the table. What comes before a lone | is the cell's style.
            cells = _CELL_BREAK.split(line[1:].removeprefix("+"))
            made = [Block("cell", plain_text(cell.split("|", 1)[-1])) for cell in cells]
        elif line.startswith(("*", "#", ":", ";")):
            made = [Block("item", plain_text(line.lstrip("*#:;")))]
        elif depth:
            made = [Block("cell", plain_text(line))]
        elif line:
            paragraph.append(line)
            continue
        if paragraph:
            made.insert(0, Block("paragraph", plain_text(" ".join(paragraph))))
            paragraph.clear()
        blocks += [block for block in made if block.text.strip(CITATION + " ")]
    return blocks, tables


def _heading(line: str) -> Block | None:
    if tag := _HEADING_TAG.fullmatch(line):
        return Block("heading", plain_text(line), max(2, int(tag[1])))
    level = min(len(line) - len(line.lstrip("=")), len(line) - len(line.rstrip("=")), 6)
    return Block("heading", plain_text(line.strip("=")), max(2, level)) if level else None
