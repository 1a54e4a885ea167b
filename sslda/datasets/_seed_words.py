"""Read seed words: tell the file's format, and parse JSON and YAML."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sslda.datasets._open import Opened, Source, open_source
from sslda.datasets._records import (
    Examples,
    Options,
    Readable,
    as_label,
    check_size,
    tidy,
    warn_of_case,
)
from sslda.datasets._seed_tables import (
    OTHER_COMMAS,
    Entry,
    sheet_entries,
    split_words,
    text_entries,
    without_quoted,
)

_FORMAT_FIX = "Pass JSON, YAML, CSV, TSV, xlsx, or lines such as 'Games/Chess: pawn, gambit*'."
_JSON_FIX = 'Write an object of lists, such as {"Games/Chess": ["pawn", "gambit*"]}.'
_YAML_FIX = (
    "Write 'label: [word, word]', indent with spaces, and put quotes around a word that has a "
    "colon or starts with a sign such as # or @."
)
_MAX_DEPTH = 50
# Stand-ins for the wildcards * and ?, with which YAML starts an alias and a key.
_ANY, _ANY_ONE = "\ufdd1", "\ufdd2"

_LEADING_COMMENTS = re.compile(r"(?:#++(?: .*+)?\n|[ \t]*+\n)*+")
# These two are searched for in the start of the file, with "x" in place of what is in quotes.
_OTHER_FORMATS = {
    "a LIWC dictionary (.dic)": r"\A%\s*?\n",
    "a WordStat dictionary (.cat)": r"^ *+\t[\t ]*+[^\t\n]+ \([01]\)$",
    "a Lexicoder dictionary (.lc3)": r"\A\+[^\t\n,;:|]++\n",
    "XML or HTML, as a Yoshikoder dictionary (.ykd) is": r"\A<[?!a-z][^>]*+>(?![\t,;:])",
    "rich text (RTF)": r"\A\{\\rtf",
    "lists of words without labels": r"\A\[\s*+(?:[\[']|x[,\]])",
    "INI or TOML": r"^\[[^\n,\[\]]++\]\n++[^\n-]",
    "TOML, or code such as Python or R": (
        r"^[\w$. /-]+?(?:=|<-) *+(?:[\[{]|[\w.:]*+\(\s*+(?:['x][^)]|[\w.]++ ?[=(]))"
        r"|\A(?:list|dict|dictionary|structure)\("
    ),
    "Markdown": (
        r"^[*+] |^(?:- )?\*\*\w|^[|: ]*+-{3,}+[: ]*+\|"  # bullets, bold type, a table
        r"|^(?:#++ .++\n++\w[^#:=\t\n]*+\n++){2}"  # headings, each over a line of words
    ),
}
_YAML = re.compile(
    r"\A(?:---\s|%YAML|\{|- )"
    r"|^ *+[^\t\n#][^\t\n]*?:[ \t]++(?:[\[{]|[|>][-+]?$|[&!]\S++ *+(?:$|\[))"
    r"|^ *+[^\t\n#][^\t\n]*?:[ \t]*+(?:#.*+)?\n(?:[ \t]*+(?:#.*+)?\n)*+(?: ++\S|\t*+- )",
    re.MULTILINE,
)


def read_seed_words(
    source: Readable,
    *,
    separator: str | None = "/",
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
) -> dict[str, list[str]]:
    """Read the seed words of each category from JSON, YAML, a list, CSV, TSV or xlsx.

    Parameters
    ----------
    source : path, "-" or binary file
        A JSON or YAML dictionary from labels to lists of words, whose nesting gives the path;
        lines such as ``birds:owl,wren``; or a table with or without a header. A row holds a label
        and its words: one, one a cell, or several in a cell with commas between them. One column
        a category is read too, if its labels are paths or have capitals and the words do not.
    separator, encoding, delimiter, sheet
        As in `read_pages`.

    Returns
    -------
    seed_words : dict from str to list of str
        In the file's order. A label that comes twice gets the words of both places.

    Raises
    ------
    ValueError
        If the file is damaged, is in another format, holds no seed words, or has a layout that
        can be read in two ways.

    Examples
    --------
    >>> from io import BytesIO
    >>> read_seed_words(BytesIO(b"Games/Chess;pawn, gambit*\\nBirds;barn owl\\nBirds;wren\\n"))
    {'Games/Chess': ['pawn', 'gambit*'], 'Birds': ['barn owl', 'wren']}
    >>> read_seed_words(BytesIO(b"EUROPE:\\n  NO: [Norway, Norwegian*]\\n"))
    {'EUROPE/NO': ['Norway', 'Norwegian*']}
    """
    options = Options(separator=separator, encoding=encoding, delimiter=delimiter, sheet=sheet)
    found: dict[str, dict[str, None]] = {}
    listed = set()  # the labels whose words came as a list, which leaves no doubt
    with open_source(Source(source), options, needs_table=True) as opened:
        name = opened.stream.name
        for place, cells, words in _entries(opened, options):
            label = as_label(cells, separator, place)
            if isinstance(words, str):
                words = split_words(words)
            else:
                listed.add(label)
            if not label:
                raise ValueError(f"{place} has the words {words!r:.80} but no label. Add one.")
            found.setdefault(label, {}).update(dict.fromkeys(filter(None, map(tidy, words))))
    if not any(found.values()):
        raise ValueError(
            f"{name} holds no seed words. Write a label and its words in each row, as in "
            "'Games/Chess,pawn,gambit*', or check delimiter=."
        )
    keeps_all = opened.format == "json"
    seeds = {k: list(words) for k, words in found.items() if words or keeps_all or k in listed}
    if wordless := Examples(repr(label) for label in found if label not in seeds):
        options.warn(f"{name} gives no words for {wordless}, which is left out.")
    if not listed:
        seeds = _split_at_spaces(seeds, name, options)
        if 0 < len(hashed := [label for label in seeds if label[0] == "#"]) < len(seeds):
            options.warn(f"{name} has the label {hashed[0]!r:.80}. If that is a comment, drop it.")
    warn_of_case(seeds, name, options)
    return seeds


def _split_at_spaces(
    seeds: dict[str, list[str]], name: str, options: Options
) -> dict[str, list[str]]:
    """Warn if each label has one seed, with spaces. Split these if too long for phrases."""
    if any(len(words) != 1 for words in seeds.values()):
        return seeds
    split = {label: phrase.split() for label, (phrase,) in seeds.items()}
    n_words = sum(map(len, split.values()))
    if n_words < max(3, 2 * len(seeds)):
        return seeds
    are_words = n_words > 3 * len(seeds)
    longest = max((phrase for (phrase,) in seeds.values()), key=len)
    options.warn(
        f"{name} has only spaces between a label's seeds, so {longest!r:.80} "
        f"is read as {'single words' if are_words else 'one phrase'}. Put commas between seeds, "
        "or write a lone phrase as 'label: [barn owl]'."
    )
    return {label: list(dict.fromkeys(split[label])) for label in seeds} if are_words else seeds


def _entries(opened: Opened, options: Options) -> Iterator[Entry]:
    """Go by the content, whatever the file's name."""
    format, stream, _ = opened
    name = stream.name
    if format == "xlsx":
        return sheet_entries(stream, options)
    if format not in ("csv", "tsv", "json", "page"):
        raise ValueError(f"{name} is no file of seed words. {_FORMAT_FIX}")
    pieces, size = [], 0
    for piece in stream.iter_text(options.encoding):
        pieces.append(piece)
        check_size(size := size + len(piece), name, "a file of seed words")
    whole = "".join(pieces).removeprefix("\ufeff").rstrip() + "\n"
    whole = re.sub(r"(?m)^```\w*+$", "", whole)  # the fence of a block of code
    if format == "json" and whole.lstrip().startswith(("{", "[", "/")):
        return _tree_entries(_parse_json(whole, name), (), name, _JSON_FIX)
    text = _LEADING_COMMENTS.sub(lambda comments: "\n" * comments[0].count("\n"), whole, count=1)
    start = without_quoted(text.lstrip("\n")[: 2**16])
    if not options.delimiter:
        for other, pattern in _OTHER_FORMATS.items():
            # Markdown's headings look like comments.
            sample = without_quoted(whole[: 2**16]) if other == "Markdown" else start
            if re.search(pattern, sample, re.MULTILINE):
                raise ValueError(f"{name} seems to be {other}, which is not read. {_FORMAT_FIX}")
        if _YAML.search(start) or (stream.suffix in (".yml", ".yaml") and ": " in start):
            return _tree_entries(_YamlParser(text, name).parse(), (), name, _YAML_FIX)
    return text_entries(text, name, options)


class _Pairs(tuple[tuple[str, Any], ...]):
    """A dictionary, in which a key may come twice."""


def _tree_entries(pairs: _Pairs, parents: tuple[str, ...], name: str, fix: str) -> Iterator[Entry]:
    if len(parents) > _MAX_DEPTH:
        raise ValueError(f"{name} is nested too deeply. {fix}")
    for key, value in pairs:
        path = (*parents, key) if key else parents  # quanteda keeps a parent's own words under ""
        if isinstance(value, _Pairs):
            yield from _tree_entries(value, path, name, fix)
        elif isinstance(value, str | list) and all(isinstance(word, str) for word in value):
            yield name, path, value
        else:
            raise ValueError(f"{name} has {value!r:.80} as the words of {key!r}. {fix}")


def _parse_json(text: str, name: str) -> _Pairs:
    try:
        value = json.loads(text, object_pairs_hook=_Pairs, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{name}, line {error.lineno}, is not valid JSON, at "
            f"{text[error.pos : error.pos + 20]!r} ({error.msg}). {_JSON_FIX} "
            "JSON allows no comments, and no comma after the last item."
        ) from None
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply. {_JSON_FIX}") from None
    if not isinstance(value, _Pairs):
        raise ValueError(f"{name} holds no JSON object. {_JSON_FIX}")
    return value


class _YamlParser:
    """Build a dictionary from PyYAML's events, in which NO, 007 and null are still the text typed.

    No object is constructed, a repeated key is kept, and an alias counts at its full size.
    """

    def __init__(self, text: str, name: str) -> None:
        import yaml

        text = re.sub(r"\?(?:(?<=\S\?)|(?=\S))", _ANY_ONE, text).replace("*", _ANY)
        if anchors := set(re.findall(r"&(?<![^\s\[,]&)([\w-]+)", text)):
            alias = rf"{_ANY}([\w-]++)(?![^\s,\]}}])"
            text = re.sub(alias, lambda m: f"*{m[1]}" if m[1] in anchors else m[0], text)
        self._events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._name, self._size = name, 0
        self._anchors: dict[str, tuple[Any, int]] = {}

    def parse(self) -> _Pairs:
        import yaml

        try:
            roots = [self._value(e, 0) for e in self._events if isinstance(e, yaml.NodeEvent)]
        except yaml.YAMLError as error:
            mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or getattr(error, "reason", "")
            raise self._error(mark, f"is not valid YAML ({cause})") from None
        if not all(isinstance(root, _Pairs) for root in roots if root):
            raise ValueError(f"{self._name} is a YAML or Markdown list without labels. {_YAML_FIX}")
        return _Pairs(("", root) for root in roots if root)

    def _value(self, event: Any, depth: int) -> Any:
        import yaml

        mark, size_before = event.start_mark, self._size
        if depth > _MAX_DEPTH:
            raise self._error(mark, "is nested too deeply")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(mark, f"uses the alias *{event.anchor} before it is defined")
            value, size = self._anchors[event.anchor]
            self._size += size
            check_size(self._size, f"{self._name}, with its aliases,", "a file of seed words")
            return value
        if event.tag and not re.fullmatch("tag:yaml.org,2002:(?:str|seq|o?map)", event.tag):
            raise self._error(mark, f"has the YAML tag {event.tag:.80}")
        if isinstance(event, yaml.ScalarEvent):
            value = event.value.replace(_ANY, "*").replace(_ANY_ONE, "?")
            self._size += len(value) + 8
        else:
            items, is_mapping = [], isinstance(event, yaml.MappingStartEvent)
            while not isinstance(item := next(self._events), yaml.CollectionEndEvent):
                items.append(self._value(item, depth + 1))
                # YAML would join a word a line into one phrase.
                is_plain = is_mapping and isinstance(item, yaml.ScalarEvent) and not item.style
                if is_plain and item.end_mark.line > item.start_mark.line and "," not in item.value:
                    raise self._error(item.start_mark, "starts lines of words that lack '- '")
            value = self._mapping(items, mark) if is_mapping else self._sequence(items, mark)
            self._size += 8
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _mapping(self, items: list[Any], mark: Any) -> _Pairs:
        keys = items[::2]
        if not all(isinstance(key, str) for key in keys) or "<<" in keys:
            raise self._error(mark, "has a merge key (<<), or a key that is no label")
        return _Pairs(zip(keys, items[1::2], strict=True))

    def _sequence(self, items: list[Any], mark: Any) -> list[str] | _Pairs:
        """Return the words, or, if subcategories are among them, a dictionary."""
        words: list[str] = []
        children = []
        for item in items:
            if not item and isinstance(item, str):
                raise self._error(mark, "starts a list that has an empty item")
            if not isinstance(item, _Pairs):
                words += re.split(f"[{OTHER_COMMAS}]", item) if isinstance(item, str) else item
            elif any(isinstance(value, str) for _, value in item):
                raise self._error(mark, "has 'name: text' in a list, as Markdown or records do")
            else:
                children.append(("", item))
        return _Pairs(([("", words)] if words else []) + children) if children else words

    def _error(self, mark: Any, problem: str) -> ValueError:
        place = f"{self._name}, line {mark.line + 1}," if mark else self._name
        return ValueError(f"{place} {problem}. {_YAML_FIX}")
