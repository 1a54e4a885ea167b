"""Tell apart the formats of text, which have no magic number: a table, lines, or one page."""

from collections.abc import Collection

from sslda.datasets._foreign import suffix_format, text_format
from sslda.datasets._lines import BLANK_IN_PROSE, blank_share, looks_like_fasttext
from sslda.datasets._open import CHUNK_BYTES, CONVERT, PAGE_SUFFIXES, Opened, Stream
from sslda.datasets._records import Options
from sslda.datasets._tables import looks_delimited

# So many lines draw a warning: without paragraphs, and with them.
_FEW_LINES, _MANY_LINES = 5, 1000


def sniff_format(opened: Opened, options: Options, known: Collection[str]) -> str:
    """Return the format to read a corpus in, which is never "plain"."""
    format, stream, _ = opened
    if format not in ("plain", "page", "csv", "tsv") or options.format:
        return format
    if stream.suffix in PAGE_SUFFIXES and not stream.head.startswith(b"__label__"):
        return format
    table = "csv" if format == "plain" else format
    if options.delimiter or not options.header:
        return table
    start = stream.text_head()
    if format == "plain" and start.startswith("{{") and not options.text:  # wikitext
        return "page"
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
    if format == "plain":
        _warn_of_lines(stream, start, options)
    return "page"


def _warn_of_lines(stream: Stream, start: str, options: Options) -> None:
    """A document a line cannot be told from a page without paragraphs, so it is no error."""
    n_lines = start.rstrip().count("\n") + 1
    is_long = len(stream.head) == CHUNK_BYTES or n_lines >= _MANY_LINES
    if n_lines >= _FEW_LINES and (is_long or blank_share(start) < BLANK_IN_PROSE):
        options.warn(
            f"{stream.name} is read as one page. Pass format=lines if it has a document a line, "
            "header=False if it is a table, or format=text if it is one page."
        )
