"""Articles and their indexes from a MediaWiki XML export, parsed as a stream."""

import os
import re
import unicodedata
import warnings
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn
from xml.parsers import expat

import numpy as np

from sslda._parallel import with_progress
from sslda._validation import check_choice, check_integer
from sslda.datasets._mediawiki.rows import Row, as_table, batched, history_cells, redirect_target
from sslda.datasets._open import CHUNK_BYTES, Source
from sslda.quality import ARTICLE, History, as_utc, read_wikitext

if TYPE_CHECKING:
    import pandas as pd

_END_OF_TIME = datetime.max.replace(tzinfo=UTC)
# MediaWiki's own limit on a page is 2 MiB by default.
_MAX_TEXT_CHARACTERS = 2**26
_MAX_TAG_BYTES = 2**22
_MAX_DEPTH = 20
_OLDEST_SCHEMA = (0, 8)
_DOTTED_I_LANGUAGES = "tr", "az", "kaa", "kk"  # in which MediaWiki's capital of i is İ
_ARCHIVES = {b"7z\xbc\xaf": "7z", b"PK\x03\x04": "zip"}

_SITE, _PAGE = "/mediawiki/siteinfo", "/mediawiki/page"
_NAMESPACE, _REVISION = f"{_SITE}/namespaces/namespace", f"{_PAGE}/revision"
# Whole paths, as a contributor has an <id> too, and another slot its own <text>.
_FIELDS = {
    *[f"{_SITE}/case", _NAMESPACE, f"{_PAGE}/title", f"{_PAGE}/ns"],
    *[f"{_REVISION}/{name}" for name in ("id", "parentid", "timestamp", "model", "text")],
    *[f"{_REVISION}/contributor/{name}" for name in ("username", "ip")],
}

_GET_AGAIN = "Download or export it again."
_PASS_EXPORT = "Pass the XML from Special:Export, dumpBackup.php or a wiki's dumps."


def read_mediawiki_export(
    path: str | os.PathLike[str],
    *,
    now: str | date | None = None,
    namespace: int = 0,
    links: bool = True,
    verbose: int = 0,
) -> "pd.DataFrame":
    """Read the articles of a MediaWiki XML export, with their history and network indexes.

    Parameters
    ----------
    path : path
        The export, in schema 0.8 to 0.11: plain, gzip, bz2, xz or zstd, whatever its name.
    now : str, date or datetime, optional
        The moment at which to take the wiki, in UTC unless it says otherwise. Later revisions
        are ignored. The default is the export's latest timestamp.
    namespace : int, default=0
        The namespace whose pages give rows. Links are counted in the main one, 0, only.
    links : bool, default=True
        Count `redirects` and `in_degree` within the export. False leaves them unknown, which is
        faster, and right for an export of a few pages from a larger wiki.
    verbose : int, default=0
        Show progress bars.

    Returns
    -------
    articles : DataFrame
        One row for each page of wikitext that exists at `now` and is not a redirect, in the
        export's order. The columns are `title`, `content` (None where it is withheld),
        `namespaces`, `as_of`, `created`, `edits`, and the indexes `age_days`, `redirects`,
        `in_degree`, `watchers`, `languages`, `edits_per_day`, `authors`, `recent_edits` and
        `recent_authors`. What the export cannot tell is NaN: always `watchers` and `languages`,
        and the counts of a history that lacks revisions.

    Raises
    ------
    ValueError
        If the file is damaged, cut short or no export.

    See Also
    --------
    iter_mediawiki_export : The same rows, a batch at a time.

    Examples
    --------
    >>> read_mediawiki_export("pages-meta-history.xml.bz2", now="2024-01-31")  # doctest: +SKIP
    """
    export = _Export(path, now, namespace, links, verbose)
    rows = list(export.rows())
    export.count_links(rows)
    return export.table(rows)


def iter_mediawiki_export(
    path: str | os.PathLike[str],
    *,
    batch_size: int = 1000,
    now: str | date | None = None,
    namespace: int = 0,
    links: bool = True,
    verbose: int = 0,
) -> Iterator["pd.DataFrame"]:
    """Read the articles of a MediaWiki XML export a batch at a time, in bounded memory.

    The call reads the file once to check it, and once more to count links; the batches come
    from a last reading. Only the table of titles, which `links` needs, grows with the export.

    Parameters
    ----------
    path : path
        The export, in schema 0.8 to 0.11: plain, gzip, bz2, xz or zstd, whatever its name.
    batch_size : int, default=1000
        The most rows in a batch.
    now : str, date or datetime, optional
        The moment at which to take the wiki, in UTC unless it says otherwise. Later revisions
        are ignored. The default is the export's latest timestamp.
    namespace : int, default=0
        The namespace whose pages give rows. Links are counted in the main one, 0, only.
    links : bool, default=True
        Count `redirects` and `in_degree` within the export. False leaves them unknown, which is
        faster, and right for an export of a few pages from a larger wiki.
    verbose : int, default=0
        Show progress bars.

    Returns
    -------
    batches : iterator of DataFrame
        The rows of `read_mediawiki_export`, numbered on from one batch to the next.

    Examples
    --------
    >>> for articles in iter_mediawiki_export("pages-articles.xml.bz2"):  # doctest: +SKIP
    ...     print(len(articles))
    """
    check_integer("batch_size", batch_size, 1)
    export = _Export(path, now, namespace, links, verbose)
    export.count_links(export.rows())
    batches = enumerate(batched(export.rows(), batch_size))
    return (export.table(rows, number * batch_size) for number, rows in batches)


class _Export:
    """An export after the first pass, which finds its date, its titles and any damage."""

    def __init__(
        self, path: object, now: object, namespace: int, links: bool, verbose: int
    ) -> None:
        check_integer("namespace", namespace, 0)
        check_choice("links", links, [True, False])
        self._path, self._namespace, self._verbose = _as_file(path), namespace, verbose
        self._has_links = links and namespace == ARTICLE
        self._in_degrees: dict[str, int] = {}
        self._redirects: dict[str, str] = {}
        self._n_articles = 0
        self._scan(None if now is None else as_utc(now, "now"))
        self._n_redirects = Counter(self._redirects.values())

    def _scan(self, now: datetime | None) -> None:
        parser = _ExportParser(self._path, now or _END_OF_TIME)
        latest, too_new = None, None
        has_history = has_text = False
        namespaces = set()
        for page in parser.pages():
            latest = max(filter(None, [latest, page.latest_time]))
            has_history |= page.n_revisions > 1
            namespaces.add(page.namespace)
            if page.namespace != self._namespace:
                continue
            if page.is_article:
                self._n_articles += 1
                has_text |= page.text is not None
                too_new = page if page.has_gap_now else too_new
                if self._has_links:
                    self._in_degrees[page.title] = 0
            elif self._has_links and page.redirect:
                self._redirects[page.title] = page.redirect
        if too_new and not has_history:
            raise ValueError(
                f"{self._path} holds only one revision of each page, and that of "
                f"{too_new.title!r} is from {too_new.latest_time}, after now={now}. "
                "Leave now out, or export the full history."
            )
        if not self._n_articles:
            warnings.warn(
                f"{self._path} gives no row. Its pages are in the namespaces {sorted(namespaces)}, "
                f"and a row needs one in namespace={self._namespace} that is wikitext, is no "
                "redirect and exists at `now`.",
                UserWarning,
                stacklevel=4,
            )
        self._now = now or latest or _END_OF_TIME
        self._namespaces = parser.namespaces
        self._is_case_sensitive = parser.is_case_sensitive
        self._has_dotted_i = parser.language.partition("-")[0] in _DOTTED_I_LANGUAGES
        self._redirects = {title: self._find(to) for title, to in self._redirects.items()}
        if not has_text:
            self._in_degrees = {}

    def _find(self, link: str) -> str:
        """Return the title that a link leads to.

        Which first letters a wiki leaves small, as it does Georgian ones, depends on its version
        and settings. So the export's own titles decide.
        """
        link = unicodedata.normalize("NFC", link)
        first, rest = link[:1], link[1:]
        capitals = [] if self._is_case_sensitive else [first.upper(), first.title()]
        if capitals and first == "i":
            capitals = ["İ"] if self._has_dotted_i else ["I"]
        titles = (letter + rest for letter in [first, *capitals])
        return next((t for t in titles if t in self._in_degrees or t in self._redirects), link)

    def rows(self) -> Iterator[Row]:
        pages = _ExportParser(self._path, self._now).pages()
        articles = (p for p in pages if p.namespace == self._namespace and p.is_article)
        for page in with_progress(articles, self._verbose, self._n_articles, "article"):
            yield {"title": page.title, "content": page.text, "as_of": self._now, **page.indexes()}

    def count_links(self, rows: Iterable[Row]) -> None:
        for row in rows if self._in_degrees else ():
            article = read_wikitext(row["content"] or "", self._namespaces, capitalize=False)
            links = map(self._find, set(article.links))
            for target in {self._redirects.get(link, link) for link in links} - {row["title"]}:
                if target in self._in_degrees:
                    self._in_degrees[target] += 1

    def table(self, rows: list[Row], first_row: int = 0) -> "pd.DataFrame":
        for row in rows if self._has_links else ():
            row["redirects"] = self._n_redirects[row["title"]]
            row["in_degree"] = self._in_degrees.get(row["title"])
        return as_table(rows, self._namespaces, first_row=first_row)


def _as_file(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must name a file, not be a {type(path).__name__}.")
    file = Path(path).expanduser()
    if file.exists() and not file.is_file():
        raise ValueError(
            f"{file} is a folder or a pipe. Pass one regular file, as it is read more than once."
        )
    return file


class _Revision(NamedTuple):
    time: datetime
    id: int
    #: 0 for a page's first revision.
    parent: int
    is_wikitext: bool
    text: str | None


class _Page:
    """What a page's revisions, added in any order, say of it at one moment."""

    def __init__(self, title: str, namespace: int, redirect: str | None, now: datetime) -> None:
        self.title, self.namespace = title, namespace
        self.history = History(now)
        self._first: _Revision | None = None
        self.latest_time: datetime | None = None
        self._present_redirect = redirect
        self._current: _Revision | None = None
        self._next: _Revision | None = None
        self._ids, self._parents = array("q"), array("q")

    def add(self, revision: _Revision, author: str | None) -> None:
        self.history.add(revision.time, author)
        self._ids.append(revision.id)
        self._parents.append(revision.parent)
        self.latest_time = max(revision.time, self.latest_time or revision.time)
        if self._first is None or revision[:2] < self._first[:2]:
            self._first = revision
        if revision.time > self.history.now:
            if self._next is None or revision[:2] < self._next[:2]:
                self._next = revision
        elif self._current is None or revision[:2] > self._current[:2]:
            self._current = revision

    @property
    def n_revisions(self) -> int:
        return len(self._ids)

    @property
    def has_gap_now(self) -> bool:
        """Tell whether the revision of the moment may be one that the export lacks."""
        return bool(self._next and self._next.parent and self._next.parent not in self._ids)

    @property
    def text(self) -> str | None:
        return None if self._current is None or self.has_gap_now else self._current.text

    @property
    def redirect(self) -> str | None:
        if self._next is None or self.text is None:
            return self._present_redirect if self._current or self.has_gap_now else None
        return redirect_target(self.text)

    @property
    def is_article(self) -> bool:
        shown = self._next if self.has_gap_now else self._current
        return shown is not None and shown.is_wikitext and self.redirect is None

    def indexes(self) -> Row:
        """Return what the history tells: with gaps, at most the page's age."""
        cells = history_cells(self.history)
        parents = np.asarray(self._parents)
        if np.isin(parents[parents != 0], self._ids).all():  # no revision's parent is absent
            return cells
        has_first = self._first is not None and not self._first.parent
        return {name: cells[name] for name in ("created", "age_days") if has_first}


class _ExportParser:
    """One SAX pass over an export. The <siteinfo> is known from the first page on."""

    def __init__(self, path: Path, now: datetime) -> None:
        self.namespaces: dict[str, int] = {}
        self.is_case_sensitive = False
        self.language = ""
        self._path, self._now = path, now
        self._open_paths = [""]
        self._fields: dict[str, str] = {}
        self._attributes: dict[str, str] = {}
        self._pieces: list[str] = []
        self._n_characters = 0
        self._title: str | None = None
        self._page: _Page | None = None
        self._finished: list[_Page] = []
        self._has_begun = False
        self._expat = expat.ParserCreate("UTF-8")
        self._expat.buffer_text = True
        self._expat.StartDoctypeDeclHandler = self._refuse_doctype
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end

    def pages(self) -> Iterator[_Page]:
        # A full history can exceed the limit on compression, and memory is bounded without it.
        with Source(self._path).open(max_ratio=None) as stream:
            if archive := _ARCHIVES.get(stream.head[:4]):
                raise ValueError(
                    f"{self._path} is a {archive} file. Unpack it first; plain XML, gzip, bz2, "
                    "xz and zstd are read."
                )
            n_bytes = 0
            while chunk := stream.read(CHUNK_BYTES):
                self._parse(chunk)
                n_bytes += len(chunk)
                # Expat's count has 32 bits on Windows.
                if (n_bytes - max(self._expat.CurrentByteIndex, 0)) % 2**32 > _MAX_TAG_BYTES:
                    self._fail("a tag or a comment does not end")
                yield from self._finished
                self._finished.clear()
            self._parse(b"")
            yield from self._finished

    def _parse(self, chunk: bytes) -> None:
        try:
            self._expat.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            if not self._has_begun:
                self._fail("it is not XML")
            is_cut = not chunk and len(self._open_paths) > 1
            self._fail("it is cut short" if is_cut else f"its XML is damaged ({error})")

    def _fail(self, fault: str, fix: str | None = None) -> NoReturn:
        place = f"line {self._expat.CurrentLineNumber}"
        if self._title is not None:
            place += f", in or after the page {self._title[:255]!r}"
        raise ValueError(
            f"Cannot read {self._path} as a MediaWiki export, at {place}: {fault}. "
            + (fix or (_GET_AGAIN if self._has_begun else _PASS_EXPORT))
        ) from None

    def _refuse_doctype(self, *_: object) -> None:
        # Entities can only be declared there, so this stops every entity bomb.
        self._fail("it has a DOCTYPE, which web pages have and exports do not")

    def _check_root(self, name: str, attributes: dict[str, str]) -> None:
        if name != "mediawiki":
            self._fail(f"it starts with <{name[:80]}>, not <mediawiki>")
        self._has_begun = True
        self.language = attributes.get("xml:lang", "")
        schema = re.fullmatch(r"(\d{1,3})\.(\d{1,3})", attributes.get("version", ""))
        if schema and (int(schema[1]), int(schema[2])) < _OLDEST_SCHEMA:
            self._fail(
                f"its schema, {schema[0]}, is older than 0.8",
                "Import it into a newer MediaWiki, and export it from there.",
            )

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._has_begun:
            self._check_root(name, attributes)
        if self._expat.CharacterDataHandler or len(self._open_paths) > _MAX_DEPTH:
            self._fail(f"<{name[:80]}> is out of place")
        path = f"{self._open_paths[-1]}/{name}"
        self._open_paths.append(path)
        if path in _FIELDS:
            self._attributes, self._pieces, self._n_characters = attributes, [], 0
            self._expat.CharacterDataHandler = self._collect
        elif path == _PAGE:
            self._page, self._fields = None, {}
        elif path == f"{_PAGE}/redirect":
            self._fields["redirect"] = attributes.get("title", "")
        elif path == _REVISION:
            self._page = self._page or self._new_page()
            self._fields = {}

    def _collect(self, piece: str) -> None:
        self._pieces.append(piece)
        self._n_characters += len(piece)
        if self._n_characters > _MAX_TEXT_CHARACTERS:
            self._fail(
                f"a text is over the limit of {_MAX_TEXT_CHARACTERS:,} characters",
                "Export it again without that page.",
            )

    def _end(self, name: str) -> None:
        path = self._open_paths.pop()
        if path in _FIELDS:
            self._expat.CharacterDataHandler = None
            self._end_field(name, "".join(self._pieces))
        elif path == _REVISION and self._page:
            author = self._fields.get("username") or self._fields.get("ip") or None
            self._page.add(self._new_revision(), author)
        elif path == _PAGE and self._page:
            self._finished.append(self._page)

    def _end_field(self, name: str, value: str) -> None:
        attributes = self._attributes
        if name == "case":
            self.is_case_sensitive = value == "case-sensitive"
        elif name == "namespace":
            if value:
                self.namespaces[value] = self._number(attributes.get("key"), "namespace's key")
            elif "case" in attributes:  # the main namespace may differ from the rest of the wiki
                self.is_case_sensitive = attributes["case"] == "case-sensitive"
        elif name == "title":
            self._title = self._fields[name] = value
        elif name != "text" or value or not _is_withheld(attributes):
            self._fields[name] = value

    def _number(self, value: str | None, name: str) -> int:
        if value is None or not re.fullmatch(r"\s*-?[0-9]{1,18}\s*", value):
            self._fail(f"a {name} is {'missing' if value is None else repr(value[:80])}")
        return int(value)

    def _new_page(self) -> _Page:
        if not self._fields.get("title"):
            self._fail("a page has no <title>")
        namespace = self._number(self._fields.get("ns"), "page's <ns>")
        return _Page(self._fields["title"], namespace, self._fields.get("redirect"), self._now)

    def _new_revision(self) -> _Revision:
        fields = self._fields
        try:
            time = as_utc(fields.get("timestamp"), "timestamp")
        except ValueError:
            self._fail(f"a revision's <timestamp> is {fields.get('timestamp', '')[:80]!r}")
        return _Revision(
            time,
            self._number(fields.get("id", "0"), "revision's <id>"),
            self._number(fields.get("parentid") or "0", "revision's <parentid>"),
            fields.get("model", "wikitext") == "wikitext",
            fields.get("text"),
        )


def _is_withheld(attributes: dict[str, str]) -> bool:
    """Tell an empty <text> that is suppressed, or left out of a stub dump, from a blank page."""
    size = attributes.get("bytes")
    return "deleted" in attributes or ("id" in attributes if size is None else size != "0")
