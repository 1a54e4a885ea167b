"""The records of a source of any format, with their labels."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from sslda.datasets._files.cells import name_key
from sslda.datasets._files.columns import known_names, table_records
from sslda.datasets._files.folders import tree_records
from sslda.datasets._files.formats import TABLES, Opened, check_format, open_source, read_table
from sslda.datasets._files.label_table import LabelTable
from sslda.datasets._files.page_files import read_page_file
from sslda.datasets._files.records import Examples, Options, Record
from sslda.datasets._files.streams import Origin
from sslda.datasets._files.warc import warc_records
from sslda.datasets._mediawiki.export import iter_mediawiki_export


class Source:
    """A source whose options are checked. It is not opened until its records are asked for."""

    def __init__(self, source: Any, options: Options) -> None:
        check_format(options.format)
        self.origin = Origin(source)
        self.options = replace(options, labels=None) if options.label is False else options
        self._labels = None if self.options.labels is None else LabelTable(self.options)
        self._is_matched = False
        #: That of the last table of text that was opened.
        self.delimiter: str | None = None
        #: False once a table has turned out to hold none.
        self.has_text = True

    def has_cells(self, origin: Origin) -> bool:
        """Tell whether the records carry cells of a table, whose types are not known yet."""
        with open_source(origin, self.options, known_names(self.options)) as opened:
            return opened.format in TABLES or self._labels is not None

    def records(self, origin: Origin | None = None) -> Iterator[Record]:
        origin = origin or self.origin
        if self._labels is None:
            yield from _with_case_checked(self._own_records(origin), origin.name, self.options)
            return
        with origin.kept() as origin:
            if not self._is_matched:
                self._labels.match(self._own_records(origin))
                self._is_matched = True
            records = self._labels.apply(self._own_records(origin))
            yield from _with_case_checked(records, origin.name, self.options)

    def _own_records(self, origin: Origin) -> Iterator[Record]:
        options, known = self.options, known_names(self.options)
        with open_source(origin, options, known) as opened:
            if opened.format in TABLES:
                table = read_table(opened, options, known)
                self.delimiter = table.delimiter
                if self._labels:  # label= is meant for that table, and id= may be
                    is_own = name_key(options.id) in map(name_key, table.columns)
                    options = replace(options, label=None, id=options.id if is_own else None)
                for record in table_records(table, options):
                    self.has_text = record.text is not None
                    yield record
                return
            for option in ("text",) if self._labels else ("text", "label", "id"):
                if getattr(options, option):
                    raise ValueError(
                        f"{option}= names a column, but {opened.name} is no table. Leave it out; "
                        "a table of labels for these pages goes in labels=."
                    )
            yield from _page_records(opened, origin, options)


def _page_records(opened: Opened, origin: Origin, options: Options) -> Iterator[Record]:
    format, name, content = opened
    if format == "tree":
        yield from tree_records(content, name, options)
    elif format == "warc":
        yield from warc_records(content, options)
    elif format == "page":
        yield Record(PurePath(name).name, read_page_file(content, options.encoding), "", {}, name)
    elif origin.path and origin.path.is_file() and name == origin.name and not _is_zstd(origin):
        yield from _export_records(origin.path, name)
    else:  # an export is read several times, and by its path
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, PurePath(name).name)
            with copy.open("wb") as file:
                shutil.copyfileobj(content, file)
            yield from _export_records(copy, name)


def _is_zstd(origin: Origin) -> bool:
    return origin.name.lower().endswith(".zst")


def _export_records(path: Path, name: str) -> Iterator[Record]:
    for batch in iter_mediawiki_export(path, batch_size=100):
        for row in batch.to_dict("records"):
            content = row.pop("content")
            yield Record(row["title"], content, "", row, f"{name}, page {row['title']!r},")


def _with_case_checked(records: Iterable[Record], name: str, options: Options) -> Iterator[Record]:
    labels: dict[str, None] = {}
    for record in records:
        labels[record.label] = None
        yield record
    warn_of_case(labels, name, options)


def warn_of_case(labels: Iterable[str], name: str, options: Options) -> None:
    """Warn of labels, or upper layers of them, that differ only in letter case."""
    separator = options.separator
    spellings: dict[tuple[str, str], dict[str, None]] = {}
    for label in labels:
        parent = ""
        for level in label.split(separator) if separator else [label]:
            spellings.setdefault((parent, level.casefold()), {})[parent + level] = None
            parent += level + (separator or "")
    clashes = Examples()
    for group in spellings.values():
        if len(group) > 1:
            clashes.add(" and ".join(map(repr, group)))
    if clashes:
        options.warn(
            f"Some labels for {name} differ only in letter case, and are kept apart: {clashes}. "
            "If they mean the same, spell them the same."
        )
