"""A tree of pages, on disk or in an archive, whose folders are the labels."""

import io
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from sslda.datasets._files.cells import as_label
from sslda.datasets._files.page_files import (
    ASSET_SUFFIXES,
    is_html_document,
    read_page_file,
    start_of,
)
from sslda.datasets._files.records import Examples, Options, Record
from sslda.datasets._files.streams import Origin, suffix_of
from sslda.text import is_binary

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin"}
# What browsers, in their several languages, add to a page's name for the folder of its parts.
_PARTS_FOLDER = re.compile(
    r"(.+)[_.-](?:files?|dateien|fichiers|archivos|arquivos|ficheiros|bestanden|pliki|soubory"
    r"|filer|tiedostot|dosyalar|elemei)",
    re.IGNORECASE,
)
_DATA_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xml", ".warc", ".wet", ".rtf"}
_DATA_SUFFIXES |= {".url", ".webloc", ".ipynb", ".log", ".pdf", ".xlsx", ".xls", ".parquet"}


class Entry(NamedTuple):
    #: The folders, then the file's name.
    parts: tuple[str, ...]
    #: None if it cannot be read.
    open: Callable[[], AbstractContextManager[IO[bytes]]] | None


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def is_parts_folder(name: str, siblings: Collection[str]) -> bool:
    found = _PARTS_FOLDER.fullmatch(name)
    suffixes = (".html", ".htm", ".xhtml", ".HTML", ".HTM")
    return bool(found and any(found[1] + suffix in siblings for suffix in suffixes))


def walk(folder: Path, labels: object) -> Iterator[Entry]:
    """Yield the files in sorted order, without the table of `labels`."""
    table = None
    if isinstance(labels, str | os.PathLike):
        table = os.path.realpath(os.path.expanduser(labels))
    return _walk(os.path.realpath(folder), (), table, frozenset())


def _walk(
    folder: str, parts: tuple[str, ...], table: str | None, above: frozenset[str]
) -> Iterator[Entry]:
    names = {name for name in os.listdir(folder) if not is_hidden(name)}
    for name in sorted(names, key=os.fsencode):
        path = os.path.join(folder, name)
        path = os.path.realpath(path) if os.path.islink(path) else path
        here = (*parts, _printable(name))
        if os.path.isdir(path):
            leads_back = any(Path(each).is_relative_to(path) for each in (folder, *above))
            if not (leads_back or is_parts_folder(name, names)):
                yield from _walk(path, here, table, above | {folder})
        elif path != table:
            yield Entry(here, partial(io.FileIO, path) if os.path.isfile(path) else None)


def _printable(name: str) -> str:
    try:
        return os.fsencode(name).decode("utf-8")
    except UnicodeError:
        return os.fsencode(name).decode("cp1252", "backslashreplace")


def tree_records(entries: Iterable[Entry], name: str, options: Options) -> Iterator[Record]:
    skipped, n_pages = Examples(), 0
    for entry in entries:
        path = "/".join(entry.parts)
        place = f"{name}/{path}"
        if (page := _read(entry, place, options)) is not None:
            n_pages += 1
            folders = entry.parts[:-1] if options.label is not False else ()
            yield Record(path, page, as_label(folders, options.separator, place), {}, place)
        elif suffix_of(path) not in ASSET_SUFFIXES:
            skipped.add(path)
    if not n_pages:
        others = f", only {skipped}. Pass a table or a WARC file by its own path" if skipped else ""
        raise ValueError(f"{name} holds no HTML or text file{others}.")
    if skipped:
        options.warn(
            f"{name} holds files that are no HTML or text pages, and are left out: {skipped}. "
            "Save documents as text to have them read; a table of labels goes in labels=."
        )


def _read(entry: Entry, place: str, options: Options) -> str | bytes | None:
    if entry.open is None:
        return None
    with entry.open() as file, Origin(file, place).open() as stream:
        # A crawler names a page after its address, which may end in anything.
        if stream.suffix in ASSET_SUFFIXES or stream.suffix in _DATA_SUFFIXES:
            is_page = is_html_document(stream) and not start_of(stream).startswith(("<?", "<svg"))
        else:
            is_page = not is_binary(stream.head)
        return read_page_file(stream, options.encoding) if is_page else None
