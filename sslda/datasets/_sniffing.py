"""Tell apart the formats of text, which have no magic number: a table, lines, or one page."""

from collections.abc import Collection

from sslda.datasets._foreign import suffix_format, text_format
from sslda.datasets._lines import has_paragraphs, looks_like_fasttext
from sslda.datasets._open import CHUNK_BYTES, CONVERT, PAGE_SUFFIXES, Opened, Stream
from sslda.datasets._records import Options
from sslda.datasets._tables import looks_delimited

# So many lines without paragraphs draw a warning, and so many an error.
_DOUBTFUL_LINES, _TOO_MANY_LINES = 5, 100


def sniff_format(opened: Opened, options: Options, known: Collection[str]) -> str:
    """Return the format to read a corpus in, which is never "plain"."""
    format, stream, _ = opened
    if format not in ("plain", "page", "csv", "tsv") or (options.format and format != "plain"):
        return format
    if stream.suffix in PAGE_SUFFIXES and not stream.head.startswith(b"__label__"):
        return format
    table = "csv" if format == "plain" else format
    if options.delimiter or not options.header:
        return table
    start = stream.text_head()
    if looks_like_fasttext(start) and not looks_delimited(stream, known, needs_name=True):
        return "fasttext"
    if not (kind := text_format(start)) and format != "page":
        kind = suffix_format(stream.suffix)
        if format != "plain" or options.text or looks_delimited(stream, known, bool(kind)):
            return table
    if kind:
        raise ValueError(
            f"{stream.name} looks like the format {kind}, which is not read. {CONVERT} If it is "
            "one page, pass format=text."
        )
    if format == "plain" and not has_paragraphs(start):
        _check_lines(stream, start.rstrip().count("\n") + 1, options)
    return "page"


def _check_lines(stream: Stream, n_lines: int, options: Options) -> None:
    choice = (
        "Pass format=lines if it has a document a line, header=False if it is a table, or "
        "format=text if it is one page."
    )
    if n_lines >= (_DOUBTFUL_LINES if len(stream.head) == CHUNK_BYTES else _TOO_MANY_LINES):
        raise ValueError(f"{stream.name} has many lines, and no paragraphs. {choice}")
    if n_lines >= _DOUBTFUL_LINES:
        options.warn(f"{stream.name} has {n_lines} lines, which are read as one page. {choice}")
