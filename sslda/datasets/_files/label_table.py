"""The second table, which gives labels to pages that are kept elsewhere."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from sslda.datasets._files import columns
from sslda.datasets._files.cells import name_key, tidy
from sslda.datasets._files.decoding import is_utf8
from sslda.datasets._files.formats import open_source, read_table
from sslda.datasets._files.matching import PageFinder
from sslda.datasets._files.records import Examples, Options, Record, as_list
from sslda.datasets._files.streams import Origin, Stream
from sslda.datasets._files.tables import Table, filled

_KEY_NAMES = (*columns.ID_NAMES, *columns.URL_NAMES, "path", "page", "name", "document", "title")
_LABEL_ALIASES = ("labels", "category", "class", "topic")


class _Line(NamedTuple):
    number: int
    key: str
    label: str
    others: dict[str, Any]


class LabelTable:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._table, self._rows = _load(options)
        table = self._table
        self._layers = self._label_columns()
        #: Two columns of unknown names may have no header at all.
        self._may_lack_header = False
        if options.id is not None:
            self._keys = columns.named_columns(table, [options.id], "id")
        else:
            found = (columns.find_column(table, [name], "id") for name in dict.fromkeys(_KEY_NAMES))
            self._keys = [key for key in found if key is not None and key not in self._layers]
        rest = [c for c, name in enumerate(table.columns) if name and c not in self._layers]
        if not self._layers and len(rest) == 2 and len(self._keys) < 2:
            self._may_lack_header = not self._keys and table.header_number > 0
        elif not self._layers:
            raise ValueError(
                f"{table.name} has no column named 'label'. {columns.listing(table)} "
                "Name it, or one column a layer, with label=."
            )
        self._keys, self._rest = self._keys or rest, rest
        if self._may_lack_header and not self._rows:
            self._rows = [(table.header_number, table.columns)]
        self._lines: dict[str, _Line] = {}
        #: The source's column that the keys are looked for in, if not its ids.
        self._field: str | None = None
        self._blanks: dict[str, None] = {}

    def _label_columns(self) -> list[int]:
        if self._options.label:
            return columns.named_columns(self._table, as_list(self._options.label), "label")
        names = [*columns.label_names(self._options), *_LABEL_ALIASES]
        column = columns.find_column(self._table, names, "label")
        return [] if column is None else [column]

    def match(self, records: Iterable[Record]) -> None:
        """Find each row's page, by the column that finds the most."""
        wanted = {name_key(self._table.columns[key]) for key in self._keys}
        names: dict[str | None, list[str]] = {None: []}
        for record in records:
            for field in [None, *(name for name in record.others if name_key(name) in wanted)]:
                names.setdefault(field, []).append(_name_of(record, field))
        finders = {field: PageFinder(each) for field, each in names.items()}
        fields = {name_key(field): field for field in finders if field}

        def field_for(key: int) -> str | None:
            return fields.get(name_key(self._table.columns[key]))

        def count_found(key: int) -> int:
            cells = {tidy(cells[key]) for _, cells in self._rows}
            return sum(bool(finders[field_for(key)].find(cell)[1]) for cell in cells)

        counts = {key: count_found(key) for key in self._keys}
        if not any(counts.values()) and self._options.id is None:
            # A column of another name must fit most rows, since numbers may fit by chance.
            counts = {key: n for key in self._rest if (n := count_found(key)) > len(self._rows) / 2}
        if not any(counts.values()):
            raise ValueError(
                f"No row of {self._table.name} matches a page. Pages have names such as "
                f"{names[None][:3]!r:.200}. {columns.listing(self._table)} Name the column "
                "that holds such names with id=."
            )
        key = max(counts, key=counts.__getitem__)
        self._field = field_for(key)
        self._assign(self._read_lines(key, finders[self._field]), finders[self._field])

    def _read_lines(self, key: int, finder: PageFinder) -> Iterator[_Line]:
        table, rows, failed = self._table, self._rows, Examples()
        layers = self._layers or [c for c, name in enumerate(table.columns) if name and c != key]
        if self._may_lack_header:
            first_key, first_label = table.columns[key], table.columns[layers[0]]
            is_used = any(tidy(cells[layers[0]]) == first_label for _, cells in rows)
            if is_used or re.search(r"\w[./\\]\w", first_key) or finder.find(first_key)[1]:
                rows = [(table.header_number, table.columns), *rows]
        others = columns.other_columns(table, [key, *layers], self._options)
        for number, cells in rows:
            names = [cells[layer] for layer in layers]
            label = columns.read_label(names, table.place(number), self._options, failed)
            yield _Line(number, tidy(cells[key]), label, {n: cells[c] for n, c in others.items()})
        columns.warn_of_failed_formulas(failed, self._options)
        self._blanks = dict.fromkeys(others)

    def _assign(self, lines: Iterable[_Line], finder: PageFinder) -> None:
        table, unmatched = self._table, Examples()
        matches = sorted(((*finder.find(line.key), line) for line in lines), key=lambda m: m[0])
        depths: dict[str, int] = {}
        for looseness, pages, line in matches:
            if len(pages) > 1:
                raise ValueError(
                    f"{table.place(line.number)} names {line.key!r}, which fits several pages, "
                    f"such as {pages[0]!r} and {pages[1]!r}. Write its whole path."
                )
            # "old/a.html" is another file than the "a.html" that a closer row has named.
            depth = line.key.replace("\\", "/").count("/")
            if not pages or (looseness > 3 and depths.get(pages[0], depth) != depth):
                unmatched.add(f"row {line.number} ({line.key!r:.100})")
                continue
            depths.setdefault(pages[0], depth)
            earlier = self._lines.setdefault(pages[0], line)
            if earlier.label and line.label and earlier.label != line.label:
                raise ValueError(
                    f"{table.name} gives {pages[0]!r} two labels: {earlier.label!r} in row "
                    f"{earlier.number} and {line.label!r} in row {line.number}. Keep one."
                )
            self._lines[pages[0]] = earlier if earlier.label else line
        if unmatched:
            self._options.warn(
                f"{table.name} has rows that match no page, so their labels are not used: "
                f"{unmatched}. Check their spelling, and that the pages are there."
            )

    def apply(self, records: Iterable[Record]) -> Iterator[Record]:
        labels, strangers = {line.label for line in self._lines.values()}, Examples()
        for record in records:
            line = self._lines.get(_name_of(record, self._field))
            if line is None and record.label and record.label not in labels:
                strangers.add(f"{record.id} ({record.label!r})")
            others = record.others | (line.others if line else self._blanks | record.others)
            yield record._replace(label=line.label if line else record.label, others=others)
        if strangers:
            self._options.warn(
                f"{self._table.name} does not list some pages, which keep a label of their own "
                f"that it never uses: {strangers}. List them, with an empty label for none."
            )


def _name_of(record: Record, field: str | None) -> str:
    return record.id if field is None else tidy(record.others.get(field))


def _load(options: Options) -> tuple[Table, list[tuple[int, Any]]]:
    if hasattr(options.labels, "iloc"):
        frame = options.labels
        if frame.ndim == 1:
            frame = frame.to_frame("label")
        if frame.index.name or frame.index.inferred_type == "string" or frame.shape[1] == 1:
            frame = frame.reset_index(allow_duplicates=True)
        cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        table = Table("The table in labels=", list(map(tidy, frame.columns)), iter(()))
        return table, [row for row in enumerate(cells, 1) if filled(row[1])]
    given = [*as_list(options.label), *as_list(options.id)]
    known = {*_KEY_NAMES, *_LABEL_ALIASES, *columns.label_names(options), *map(name_key, given)}
    options = replace(options, format=None)
    with open_source(Origin(options.labels), options, known, needs_table=True) as opened:
        # encoding= may be meant for the pages.
        if isinstance(opened.content, Stream) and is_utf8(opened.content.head):
            options = replace(options, encoding=None)
        table = read_table(opened, options, known)
        return table, list(table.rows)
