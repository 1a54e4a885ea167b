"""Parse JSON Lines, or a JSON array of objects, an object at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sslda.datasets._records import check_row_size

_GAP = re.compile(r"[\s,\ufeff]*+")
# An error this near the end of what was read may only mean that the value goes on.
_LONGEST_TOKEN = 16
_FIX = 'Write one object a line, such as {"text": "...", "label": "Games/Chess"}.'


class JsonScanner:
    """Incremental parsing with `json`, which by itself would hold the whole file."""

    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self._pieces, self._name = pieces, name
        self._text, self._position, self._line = "", 0, 1
        self._decoder = json.JSONDecoder()
        if not (first := self._next_character()):
            raise ValueError(f"{name} is empty. {_FIX}")
        self.is_array = first == "["

    def objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each object, with its number in the array or else its line."""
        is_array = self.is_array
        self._position += is_array
        count = 0
        while (character := self._next_character()) and not (is_array and character == "]"):
            if character != "{":
                start = self._text[self._position : self._position + 40].partition("\n")[0]
                raise ValueError(
                    f"{self._name}, line {self._line}, has {start!r} in place of a JSON object. "
                    f"{_FIX}"
                )
            count += 1
            yield count if is_array else self._line, self._value()
        if is_array and not character:
            raise ValueError(
                f"{self._name} ends at line {self._line} inside its array, so it is cut short. "
                "Save it again."
            )
        self._position += is_array
        if self._next_character():
            raise ValueError(f"{self._name}, line {self._line}, goes on after the array. {_FIX}")

    def _next_character(self) -> str:
        while True:
            gap: Any = _GAP.match(self._text, self._position)
            self._move_to(gap.end())
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                may_go_on = len(self._text) - error.pos < _LONGEST_TOKEN
                if (may_go_on or error.msg.startswith("Unterminated")) and self._read_more():
                    continue
                cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            except (RecursionError, ValueError):
                cause = "too deep a nesting, or too long a number"
            else:
                self._move_to(end)
                return value
            raise ValueError(
                f"{self._name}, line {self._line}, is not valid JSON, or is cut short ({cause}). "
                f"{_FIX}"
            )

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Double what is held, so that a long value is parsed only a few times."""
        held = self._text[self._position :]
        check_row_size(len(held), f"{self._name}, line {self._line},")
        pieces, size = [held], 0
        for piece in self._pieces:
            pieces.append(piece)
            size += len(piece)
            if size > len(held):
                break
        self._text, self._position = "".join(pieces), 0
        return size > 0
