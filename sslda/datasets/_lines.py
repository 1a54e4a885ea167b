"""Split a stream into lines, and read fastText's format, which has a document a line."""

import re
from collections.abc import Iterator

from sslda.datasets._open import UNDECODABLE, Stream
from sslda.datasets._records import MAX_ROW_CHARACTERS, BadRow, Row, row_too_long

#: Text with paragraphs has at least this share of blank lines.
BLANK_IN_PROSE = 0.05
# Many lines that may be blank rows come as one, since a small compressed file can hold millions.
_LINE_OR_RUN = re.compile(r'[ \t\n\xa0,;|"]{64,}\n|.*\n')
_LABEL = re.compile(r"(?<!\S)__label__(\S*)\s*")
# A table's writer puts quotes around a line that has a comma.
_QUOTED_LINE = re.compile(r'"(__label__[^\s"]+ (?:[^"]++|"")*)"')


class BadLine(str):
    """What can be read of a line."""

    error: str


def iter_lines(stream: Stream, encoding: str | None) -> Iterator[str]:
    """Yield the lines, each with its "\\n". In a run of several, all quotes are in pairs."""
    pending: list[str] = []
    number, n_pending = 1, 0
    for piece in _with_last_line_end(stream.iter_text(encoding, marks=True)):
        whole, end, rest = piece.rpartition("\n")
        if end:
            whole += end
            if n_pending > MAX_ROW_CHARACTERS:
                yield _bad("\n", row_too_long(f"{stream.name}, line {number},"))
                number, whole = number + 1, whole.partition("\n")[2]
            text = "".join([*pending, whole])
            items, n_lines = _LINE_OR_RUN.findall(text), whole.count("\n")
            is_plain = len(items) == n_lines and UNDECODABLE not in text
            yield from items if is_plain else _checked(items, number, stream)
            number += n_lines
            pending, n_pending = [], 0
        pending.append(rest)
        n_pending += len(rest)
        if n_pending > MAX_ROW_CHARACTERS:
            pending.clear()


def _checked(items: list[str], number: int, stream: Stream) -> Iterator[str]:
    for item in items:
        count = count_lines(item)
        if count > 1 and ('"""' in item or '"' in item.replace('""', "")):
            yield from split_run(item)
        else:
            yield _bad(item, stream.undecodable(number)) if UNDECODABLE in item else item
        number += count


def _with_last_line_end(pieces: Iterator[str]) -> Iterator[str]:
    piece = "\n"
    for piece in pieces:
        yield piece
    if not piece.endswith("\n"):
        yield "\n"


def _bad(text: str, error: str) -> BadLine:
    line = BadLine(text)
    line.error = error
    return line


def count_lines(item: str) -> int:
    return 1 if item.index("\n") == len(item) - 1 else item.count("\n")


def split_run(run: str) -> list[str]:
    return [line + "\n" for line in run.split("\n")[:-1]]


def blank_share(start: str) -> float:
    lines = start.strip().split("\n")
    return sum(not line.strip() for line in lines) / len(lines)


def looks_like_fasttext(start: str) -> bool:
    """Tell fastText's lines from prose about them, and from a table with such labels in it."""
    if "__label__" not in start:
        return False
    lines = [_unquoted(line) for line in start.split("\n") if line.strip()]
    found = list(filter(None, map(_LABEL.search, lines)))
    if sum(bool(re.search("[,;|]", label[1])) for label in found) >= len(found) / 2:
        return False
    is_at_edge = any(not label.start() or label.end() == label.endpos for label in found)
    return len(found) > len(lines) / 2 or (is_at_edge and blank_share(start) < BLANK_IN_PROSE)


def _unquoted(line: str) -> str:
    found = _QUOTED_LINE.fullmatch(line)
    return found[1].replace('""', '"') if found else line


def fasttext_rows(stream: Stream, encoding: str | None) -> Iterator[Row]:
    """Yield the text, the first label and all labels of each line that is not blank.

    As in fastText, a label is any word that begins with "__label__".
    """
    number = 0
    for item in iter_lines(stream, encoding):
        if isinstance(item, BadLine):
            yield number + 1, BadRow(item.error)
        elif not item.isspace():
            for offset, line in enumerate(item.split("\n"), 1):
                parts = _LABEL.split(_unquoted(line))
                text, labels = (
                    "".join(parts[::2]).strip(),
                    [*dict.fromkeys(filter(None, parts[1::2]))],
                )
                if text or labels:
                    yield number + offset, [text, labels[0] if labels else "", labels]
        number += count_lines(item)
