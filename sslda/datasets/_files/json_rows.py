"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sslda.datasets._files.cells import tidy
from sslda.datasets._files.decoding import check_row_size, text_pieces
from sslda.datasets._files.records import Options
from sslda.datasets._files.streams import Stream
from sslda.datasets._files.tables import Row, Table, peek

_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*+")
# An error this near the end of what was read may only mean that the value goes on.
_LONGEST_TOKEN = 16
_FIX = 'Write one object a line, such as {"text": "...", "label": "Games/Chess"}.'


def read_json_rows(stream: Stream, options: Options) -> Table:
    scanner = _Scanner(text_pieces(stream, options.encoding), stream.name)
    first = scanner.next_character()
    if not first:
        raise ValueError(f"{stream.name} is empty. {_FIX}")
    head, objects = peek(scanner.objects(is_array=first == "["), 1000)
    columns: list[str] = []
    positions: dict[str, int] = {}

    def as_row(number: int, values: dict[str, Any]) -> Row:
        for key in values:
            if key not in positions:
                positions[key] = len(columns)
                columns.append(tidy(key))
        return number, [values.get(key) for key in positions]

    for item in head:
        as_row(*item)
    rows = (as_row(*item) for item in objects)
    return Table(stream.name, columns, rows, unit="item" if first == "[" else "line")


class _Scanner:
    """Take one value after another from a text, of which only the current one is held."""

    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self._pieces, self._name = pieces, name
        self._text, self._position, self._line = "", 0, 1
        self._decoder = json.JSONDecoder()

    def objects(self, is_array: bool) -> Iterator[tuple[int, dict[str, Any]]]:
        self._position += is_array
        count = 0
        while (character := self.next_character()) and not (is_array and character == "]"):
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
        if self.next_character():
            raise ValueError(f"{self._name}, line {self._line}, goes on after the array. {_FIX}")

    def next_character(self) -> str:
        while True:
            gap: Any = _BETWEEN_VALUES.match(self._text, self._position)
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
