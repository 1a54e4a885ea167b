"""What every format is given, and what it gives back."""

import codecs
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sslda._labels import check_separator
from sslda.text import MAX_LENGTH

Names = str | Sequence[str] | None


class Record(NamedTuple):
    id: str
    #: None where the source has no text at all.
    text: str | bytes | None
    label: str
    others: dict[str, Any]
    #: The file and the row, for messages.
    place: str


@dataclass(frozen=True)
class Options:
    """The arguments of one call."""

    text: Names = None
    label: Names | Literal[False] = None
    id: str | None = None
    labels: Any = None
    separator: str | None = "/"
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    #: Articles have flat labels, and need no text.
    for_articles: bool = False
    _warned: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        check_separator(self.separator)
        _check_names("text", self.text)
        _check_names("label", None if self.label is False else self.label)
        if not isinstance(self.id, str | None):
            raise ValueError(f"id= must be the name of a column, not {self.id!r:.80}.")
        if self.delimiter in ("\\t", "tab"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and not _is_delimiter(self.delimiter):
            raise ValueError(
                f"delimiter= must be one character, such as ';', or 'tab', not {self.delimiter!r}."
            )
        if self.encoding is not None:
            _check_encoding(self.encoding)

    def warn(self, message: str) -> None:
        """Warn once, however often the source is read, and point at the caller's line."""
        if message in self._warned:
            return
        self._warned.add(message)
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, UserWarning, stacklevel=level)


def _check_names(option: str, names: Any) -> None:
    is_list = isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names)
    if not (isinstance(names, str | None) or is_list):
        raise ValueError(
            f"{option}= must be the name of a column or a list of names, not {names!r:.80}."
        )


def _is_delimiter(value: Any) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in '"\r\n'


def _check_encoding(encoding: Any) -> None:
    try:
        "".encode(codecs.lookup(encoding).name)
    except (LookupError, TypeError):
        raise ValueError(
            f"encoding={encoding!r} is no known encoding. Try 'utf-8', 'cp1252' or 'gbk'."
        ) from None


def as_list(names: Names | Literal[False]) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def check_size(size: int, place: str, what: str = "one page") -> None:
    if size > MAX_LENGTH:
        raise ValueError(
            f"{place} is over the limit of {MAX_LENGTH:,} characters or bytes for {what}. "
            "Remove it, or cut it shorter."
        )


class Examples:
    """A count of things to report, and the first few of them."""

    def __init__(self) -> None:
        self.count = 0
        self._first: list[str] = []

    def add(self, example: str) -> None:
        self.count += 1
        if len(self._first) < 5:
            self._first.append(f"{example:.200}")

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        n_more = self.count - len(self._first)
        return ", ".join(self._first) + (f" and {n_more:,} more" if n_more else "")
