"""Turn a table's bytes into text, a piece at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress

from sslda._decoding import BYTE_ORDER_MARKS, guessed_encoding
from sslda.datasets._files.streams import CHUNK_BYTES, Stream

#: Room for the longest page, with every character escaped.
MAX_ROW_CHARACTERS = 2**26

_LOOK_AHEAD = 2**20
# The detector takes "Café" for Czech and "Bücher" for Maltese. In the Latin script, the right code
# page is the first that spells the text with the letters of one language.
_ALPHABETS = {
    "cp1252": [
        *["àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíñóúüªº", "áâãàçéêíóôõúªº", "àèéìòù", "åäöé", "æøåé"],
        *["áðéíóúýþæö", "àçèéíïòóúü", "äöõüšž"],
    ],
    "cp1250": ["ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "áéíóöőúüű", "ăâîşţ", "čćđšž"],
    "cp1254": ["çğıİöşüâîû"],
    "cp1257": ["ąčęėįšųūž", "āčēģīķļņšūž"],
}
_MIN_SHARE_OF_LETTERS = 0.9


def marked_encoding(head: bytes) -> str | None:
    """Return the encoding that a byte order mark, or UTF-16's pattern of zeros, tells."""
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0:64:2], head[1:64:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2 and 0 not in letters:
            return encoding
    return None


def is_utf8(data: bytes) -> bool:
    """Tell whether the bytes are UTF-8 with more than ASCII in it. They may stop anywhere."""
    with suppress(UnicodeDecodeError):
        return not codecs.getincrementaldecoder("utf-8")().decode(data).isascii()
    return False


def guess_encoding(sample: bytes) -> str | None:
    """Return the encoding of bytes that are not all ASCII, or None if too little tells it."""
    if is_utf8(sample):
        return "utf-8"
    lines = [line for line in sample.splitlines() if not line.isascii()]
    guess = guessed_encoding(b"\n".join(lines))
    if guess == "utf-8":
        return guess
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    is_latin = sum(n for n in runs if n > 3) < sum(runs) / 3
    if is_latin and guess not in ("cp932", "big5hkscs"):  # their second bytes may be ASCII
        return _latin_code_page(re.sub(rb"[\x00-\x7f]+", b"", sample), guess)
    return None if guess == "cp1252" else {"iso8859-7": "cp1253"}.get(guess, guess)


def _latin_code_page(high_bytes: bytes, guess: str) -> str:
    shares = {}
    for page, alphabets in _ALPHABETS.items():
        with suppress(UnicodeDecodeError):
            # Quotes, dashes and the like are the same in all of these code pages.
            letters = re.sub(r"[\u2010-\u2122\xa0§©«®°±µ·»]", "", high_bytes.decode(page))
            counts = (len(re.findall(f"(?i)[{alphabet}]", letters)) for alphabet in alphabets)
            shares[page] = max(counts) / len(letters) if letters else 1.0
    best = max(shares, key=shares.__getitem__, default=guess)
    is_clear = shares.get(best, 0) >= _MIN_SHARE_OF_LETTERS > shares.get("cp1252", 0)
    return "cp1252" if "cp1252" in shares and not is_clear else best


def text_pieces(stream: Stream, encoding: str | None) -> Iterator[str]:
    """Yield the text with "\\n" for every line end. Its first non-ASCII part tells the encoding."""
    encoding = marked_encoding(stream.head) or encoding
    decoder = codecs.getincrementaldecoder(encoding or "ascii")()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, is_last = 1, False
    while not is_last:
        data = stream.read_up_to(CHUNK_BYTES)
        is_last = not data
        if encoding is None and not data.isascii():
            data += stream.read_up_to(_LOOK_AHEAD)
            encoding = guess_encoding(data)
            decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
        try:
            text = newlines.decode(decoder.decode(data, is_last), is_last)
        except UnicodeError as error:
            before = data[: getattr(error, "start", 0)].decode(encoding or "utf-8", "replace")
            line += before.count("\n")
            raise ValueError(
                f"{stream.name}, line {line}, is not valid {encoding or 'utf-8'}. Name the file's "
                "encoding with encoding=, such as cp1252 or gbk. If it mixes encodings or is cut "
                "short, repair that line."
            ) from None
        line += text.count("\n")
        if text:
            yield text


def text_lines(stream: Stream, encoding: str | None) -> Iterator[str]:
    """Yield the lines, each with its "\\n"."""
    begun: list[str] = []
    n_lines = n_begun = 0
    for piece in text_pieces(stream, encoding):
        *lines, rest = piece.split("\n")
        if lines:
            lines[0] = "".join([*begun, lines[0]])
            begun, n_begun = [], 0
        yield from (line + "\n" for line in lines)
        n_lines += len(lines)
        begun.append(rest)
        n_begun += len(rest)
        check_row_size(n_begun, f"{stream.name}, line {n_lines + 1},")
    if last := "".join(begun):
        yield last + "\n"


def check_row_size(size: int, place: str) -> None:
    if size > MAX_ROW_CHARACTERS:
        raise ValueError(
            f"{place} is over the limit of {MAX_ROW_CHARACTERS:,} characters for one row. "
            "Check the file's format, or cut the row shorter."
        )
