"""Parse JSON Lines, or a JSON array of objects, an object at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sslda.datasets._open import UNDECODABLE, Stream
from sslda.datasets._records import MAX_ROW_CHARACTERS, BadRow, DamagedError, row_too_long

_GAP = re.compile(r"[\s,\ufeff]*+")
# The end of a line, unless the next one goes on with an indented object.
_ROW_END = re.compile(r'\n(?![ \t]++["\]}]|\})')
# An error this near the end of what was read may only mean that the value goes on.
_LONGEST_TOKEN = 16
_FIX = 'Write one object a line, such as {"text": "...", "label": "Games/Chess"}.'


class JsonScanner:
    """Incremental parsing with `json`, which by itself would hold the whole file."""

    def __init__(self, stream: Stream, encoding: str | None) -> None:
        self._stream, self._name = stream, stream.name
        self._pieces = stream.iter_text(encoding, marks=True)
        self._text, self._position, self._line = "", 0, 1
        self._decoder = json.JSONDecoder()
        if not (first := self._next_character()):
            raise ValueError(f"{self._name} is empty. {_FIX}")
        self.is_array = first == "["

    def objects(self) -> Iterator[tuple[int, dict[str, Any] | BadRow]]:
        """Yield each object, with its number in the array or else its line."""
        is_array = self.is_array
        self._position += is_array
        count = 0
        while (character := self._next_character()) and not (is_array and character == "]"):
            count += 1
            yield count if is_array else self._line, self._object()
        if is_array and not character:
            raise DamagedError(
                f"{self._name} ends at line {self._line} inside its array, so it is cut short. "
                "Save it again."
            )
        self._position += is_array
        if self._next_character():
            raise DamagedError(f"{self._name}, line {self._line}, goes on after the array. {_FIX}")

    def _next_character(self) -> str:
        while True:
            gap: Any = _GAP.match(self._text, self._position)
            self._move_to(gap.end())
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _object(self) -> dict[str, Any] | BadRow:
        place = f"{self._name}, line {self._line},"
        value: Any
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                may_go_on = len(self._text) - error.pos < _LONGEST_TOKEN
                if may_go_on or error.msg.startswith("Unterminated"):
                    if len(self._text) - self._position > MAX_ROW_CHARACTERS:
                        return self._skip(row_too_long(place))
                    if self._read_more():
                        continue
                cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            except (RecursionError, ValueError):
                cause = "too deep a nesting, or too long a number"
            else:
                break
            if self._text[self._position] != "{":
                return self._skip(self._no_object(place))
            return self._skip(f"{place} is not valid JSON, or is cut short ({cause}). {_FIX}")
        if not isinstance(value, dict):
            value = BadRow(self._no_object(place))
            if not self.is_array:
                return self._skip(value.error)
        elif self._text.find(UNDECODABLE, self._position, end) >= 0:
            value = BadRow(self._stream.undecodable(self._line))
        self._move_to(end)
        return value

    def _no_object(self, place: str) -> str:
        start = self._text[self._position : self._position + 40].partition("\n")[0]
        return f"{place} has {start!r} in place of a JSON object. {_FIX}"

    def _skip(self, error: str) -> BadRow:
        """Go on at the next line. In an array, nothing tells where the next object begins."""
        if self.is_array:
            raise DamagedError(error)
        while True:
            found = _ROW_END.search(self._text, self._position)
            self._move_to(found.start() if found else len(self._text))
            if found or not self._read_more():
                return BadRow(error)

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Double what is held, so that a long value is parsed only a few times."""
        held = self._text[self._position :]
        pieces, size = [held], 0
        for piece in self._pieces:
            pieces.append(piece)
            size += len(piece)
            if size > len(held) or self._stream.damage:  # the rows before damage come first
                break
        self._text, self._position = "".join(pieces), 0
        return size > 0
