"""Tell a source's format, by its content and its name, and open it."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from sslda.datasets._files.archives import open_zip, tar_entries, zip_entries
from sslda.datasets._files.decoding import marked_encoding
from sslda.datasets._files.delimited import DELIMITERS, first_rows, rate_delimiter, read_delimited
from sslda.datasets._files.folders import Entry, walk
from sslda.datasets._files.json_rows import read_json_rows
from sslda.datasets._files.page_files import PAGE_SUFFIXES, start_of
from sslda.datasets._files.parquet import read_parquet
from sslda.datasets._files.records import Options
from sslda.datasets._files.streams import Origin, Stream, damaged, suffix_of
from sslda.datasets._files.tables import Table
from sslda.datasets._files.workbook import read_workbook
from sslda.text import is_binary

#: What format= may be, which is also the usual extension, and what that is read as.
FORMATS = {
    **{name: name for name in ("csv", "tsv", "xlsx", "parquet", "warc", "zip", "tar", "mediawiki")},
    **dict.fromkeys(["jsonl", "ndjson", "json"], "json"),
    **dict.fromkeys(["html", "text", "txt"], "page"),
    "wet": "warc",
}
TABLES = ("csv", "tsv", "json", "xlsx", "parquet")

_SIGNATURES = {
    "zip": re.compile(rb"PK(?:\x03\x04|\x05\x06)"),
    "parquet": re.compile(rb"PAR1[\x00-\x1f]"),
    "warc": re.compile(rb"\s*WARC/\d"),
    "tar": re.compile(rb".{257}ustar[\x00 ]", re.DOTALL),
}
_MEDIAWIKI = re.compile(r"(?:<\?xml[^>]*>\s*)?<mediawiki[\s>]")
_JSON = re.compile(r'(?:\[\s*)?\{\s*"')
_SAVE_AS_XLSX = "Save it as xlsx or CSV, without a password."


class Opened(NamedTuple):
    format: str
    name: str
    #: The entries of a "tree", a seekable file of "xlsx" and "parquet", or else a Stream.
    content: Any


def check_format(format: Any) -> None:
    if format is not None and _named_format(format) is None:
        raise ValueError(f"format= must be one of {', '.join(sorted(FORMATS))}, not {format!r}.")


def _named_format(name: Any) -> str | None:
    return FORMATS.get(str(name).lower().lstrip("."))


@contextmanager
def open_source(
    origin: Origin, options: Options, known: Collection[str], needs_table: bool = False
) -> Iterator[Opened]:
    if origin.path and origin.path.is_dir():
        yield Opened("tree", origin.name, walk(origin.path, options.labels))
        return
    with ExitStack() as stack:
        stream = stack.enter_context(origin.open())
        opened = _open(stream, stack, options, known, needs_table)
        if opened.format == "tree" and _is_one_data_file(opened.content, options, needs_table):
            parts, opener = opened.content[0]
            member = Origin(stack.enter_context(opener()), f"{origin.name}/{parts[-1]}")
            opened = _open(stack.enter_context(member.open()), stack, options, known, needs_table)
        yield opened


def _is_one_data_file(entries: list[Entry], options: Options, needs_table: bool) -> bool:
    if len(entries) != 1 or entries[0].open is None:
        return False
    suffix = suffix_of(entries[0].parts[-1])
    is_named = options.format is not None and _named_format(options.format) not in ("zip", "tar")
    is_data = suffix == ".xml" or _named_format(suffix) not in (None, "page")
    return needs_table or is_named or is_data or len(entries[0].parts) == 1


def _open(
    stream: Stream, stack: ExitStack, options: Options, known: Collection[str], needs_table: bool
) -> Opened:
    name, format = stream.name, _format_of(stream, options, known, needs_table)
    if format not in ("zip", "tar", "parquet"):
        return Opened(format, name, stream)
    file = stack.enter_context(stream.as_file())
    if format == "parquet":
        return Opened(format, name, file)
    if format == "tar":
        return Opened("tree", name, tar_entries(file, name))
    archive = stack.enter_context(open_zip(file, name))
    members = set(archive.namelist())
    if members & {"[Content_Types].xml", "META-INF/manifest.xml"}:
        if "xl/workbook.xml" in members:
            return Opened("xlsx", name, file)
        raise ValueError(f"{name} is an office document, but no xlsx workbook. {_SAVE_AS_XLSX}")
    if stream.suffix == ".xlsx":
        raise damaged(name, "it holds no workbook")
    return Opened("tree", name, zip_entries(archive, name, options.encoding))


def _format_of(stream: Stream, options: Options, known: Collection[str], needs_table: bool) -> str:
    for format, signature in _SIGNATURES.items():
        if signature.match(stream.head):
            return format
    if stream.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{stream.name} is an old or locked Office file. {_SAVE_AS_XLSX}")
    named = _named_format(options.format or stream.suffix)
    if named in ("xlsx", "parquet", "warc", "zip", "tar"):
        if options.format or is_binary(stream.head) or not stream.head:
            raise damaged(stream.name, f"it does not begin as {named} files do")
        named = None
    if is_binary(stream.head) and not marked_encoding(stream.head):
        raise ValueError(
            f"{stream.name} is a binary file of no format that can be read. Pass pages as HTML or "
            "text, a table as CSV, xlsx, JSON Lines or Parquet, or an archive as zip or tar."
        )
    start = start_of(stream)
    if named and (options.format or named != "page"):
        return "json" if not options.format and _JSON.match(start) else named
    if _MEDIAWIKI.match(start):
        return "mediawiki"
    if stream.suffix in PAGE_SUFFIXES or start.startswith("<"):
        return "page"
    if _JSON.match(start):
        return "json"
    is_asked = needs_table or options.text or options.delimiter
    if is_asked or _looks_delimited(start, known, is_sure=stream.suffix == ".txt"):
        return "csv"
    if not start and not stream.suffix:
        raise ValueError(f"{stream.name} is empty. Check the command that made it.")
    return "page"


def _looks_delimited(start: str, known: Collection[str], is_sure: bool) -> bool:
    """Tell a table from prose. Excel saves tables as .txt too, but they must show a header."""
    lines = start.splitlines(keepends=True)
    for delimiter in DELIMITERS:
        n_known, has_columns, share, minus_position = rate_delimiter(lines, delimiter, known)
        n_rows = len(first_rows(lines, delimiter)) + minus_position
        if n_known > 1 or (n_known and (share >= 0.9 if has_columns else not minus_position)):
            return True
        if not is_sure and has_columns and share >= 0.9 and n_rows > 1 and not minus_position:
            return True
    return False


def read_table(opened: Opened, options: Options, known: Collection[str]) -> Table:
    format, name, content = opened
    if format == "xlsx":
        return read_workbook(content, name, options, known)
    if format == "parquet":
        return read_parquet(content, name)
    if format == "json":
        return read_json_rows(content, options)
    if format in ("csv", "tsv"):
        return read_delimited(content, options, known, "\t" if format == "tsv" else ",")
    raise ValueError(f"{name} is no table. Pass a CSV, TSV, xlsx, JSON Lines or Parquet file.")
