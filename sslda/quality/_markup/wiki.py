"""One wiki's names for its templates and appendices: the user's, on top of the built-in ones."""

import fnmatch
import re
from collections.abc import Collection, Mapping
from typing import Any

from sslda.quality._markup import mediawiki
from sslda.quality._markup.mediawiki import ARTICLE, Namespaces, fold_title
from sslda.text import RULES

#: The kinds of templates that can be named. Of two that fit a name, the earlier is taken.
KINDS = (
    *("grade", "citation_needed", "dead_link", "inline_cleanup", "cleanup", "infobox"),
    *("source", "short_source", "footnote", "reference_list"),
)

_APPENDIX = re.compile(
    r"(?:notes and |references and )?(?:references?|(?:foot)?notes?)|citations|sources|bibliography"
    r"|further reading|external links?|see also|works cited|literature"
    r"|notes et références|références|bibliographie|liens externes|voir aussi"
    r"|einzelnachweise|literatur|weblinks|siehe auch|referencias|enlaces externos"
    r"|[参參]考(?:[资資]料|文[献獻]|[来來]源)?|[注註][释釋]|[脚腳][注註]|[参參][见見]"
    r"|外部(?:链接|連結|鏈接)|延伸[阅閱][读讀]"
)
_TEMPLATE_OR_LINK = re.compile(
    r"\{\{([^{}|]*+)[^{}]*+\}\}|\[\[[^\[\]:]*+:([^\[\]|]*+)[^\[\]]*+\]\]|</?indicator[^<>]*+>"
)
_NOT_IN_TITLES = re.compile(r"[{}\[\]|<>]")


class Wiki:
    """What the parsers know of a wiki. `rules` is the version of the text rules."""

    def __init__(self, templates: Any = None, appendices: Any = None, rules: int = RULES) -> None:
        self.rules = rules
        by_kind = _read_templates(templates)
        #: The kinds whose names were given, and "appendix" if the headings were.
        self.given = {*by_kind, *([] if appendices is None else ["appendix"])}
        self._patterns = {kind: _any_of(by_kind[kind]) for kind in KINDS if by_kind.get(kind)}
        headings = [] if appendices is None else _read_names("appendices", appendices)
        self._appendices = _any_of(headings)

    def given_kind(self, name: str) -> str:
        """Return the kind that a folded name was given under, or "". It may have a namespace."""
        for kind, pattern in self._patterns.items():
            if pattern.match(name) or pattern.match(name.partition(":")[2].lstrip()):
                return kind
        return ""

    def template_kind(self, name: str) -> str:
        """Return one of `KINDS`, or "other". A built-in mark of the grade is always one."""
        kind = mediawiki.template_kind(name)
        return kind if kind == "grade" else self.given_kind(name) or kind

    def is_grade_category(self, name: str) -> bool:
        return mediawiki.is_grade_category(name) or self.given_kind(fold_title(name)) == "grade"

    def is_appendix(self, heading: str) -> bool:
        return bool(
            _APPENDIX.fullmatch(heading.lower()) or self._appendices.match(fold_title(heading))
        )

    def without_grade_markers(self, source: str) -> str:
        """Drop the markers that are written in wikitext from a source that may be HTML."""

        def unless_marker(match: re.Match[str]) -> str:
            template, title = match.groups()
            if template is not None:
                return "" if self.template_kind(fold_title(template)) == "grade" else match[0]
            is_marker = (
                title is None or self.is_grade_category(title) or mediawiki.is_grade_picture(title)
            )
            return "" if is_marker else match[0]

        return _TEMPLATE_OR_LINK.sub(unless_marker, source)


def _any_of(names: list[str]) -> re.Pattern[str]:
    """Only * is a wildcard, since many names end with a question mark."""
    return re.compile("|".join(fnmatch.translate(n.replace("?", "[?]")) for n in names) or "(?!)")


def _read_templates(templates: Any) -> dict[str, list[str]]:
    if templates is None:
        return {}
    if not isinstance(templates, Mapping):
        raise ValueError(
            'templates must be a dict from kinds to names, such as {"citation_needed": ["Bron?"]}, '
            f"not {templates!r:.80}."
        )
    by_kind: dict[str, list[str]] = {}
    kind_of: dict[str, str] = {}
    for kind, names in templates.items():
        if kind not in KINDS:
            raise ValueError(f"templates has the key {kind!r:.80}. Use only {', '.join(KINDS)}.")
        by_kind[kind] = list(map(_without_namespace, _read_names(f"templates[{kind!r}]", names)))
        for name in by_kind[kind]:
            if kind_of.setdefault(name, kind) != kind:
                raise ValueError(
                    f"templates lists {name!r} under {kind_of[name]!r} and {kind!r}. Keep one."
                )
    return by_kind


def _read_names(parameter: str, names: Any) -> list[str]:
    if isinstance(names, str | bytes | Mapping) or not isinstance(names, Collection):
        raise ValueError(f"{parameter} must be a list of names, not {names!r:.80}.")
    for name in names:
        if not isinstance(name, str) or not name.strip("*_ \t\n") or _NOT_IN_TITLES.search(name):
            raise ValueError(
                f"{parameter} holds {name!r:.80}, which is no name. Give each as a string, "
                "without brackets or arguments."
            )
    return list(map(fold_title, names))


def _without_namespace(name: str) -> str:
    rest = name.partition(":")[2].lstrip()
    return rest if rest.strip("*") and Namespaces().of(name) != ARTICLE else name


#: A wiki of which nothing was given.
DEFAULT_WIKI = Wiki()
