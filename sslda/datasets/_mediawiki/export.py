"""Articles and their indexes from a MediaWiki XML export."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sslda._parallel import with_progress
from sslda._validation import check_choice, check_integer
from sslda.datasets._mediawiki.rows import Row, as_table, history_cells, in_batches
from sslda.datasets._mediawiki.xml import ExportParser, Page
from sslda.quality import ARTICLE, as_utc, read_wikitext

if TYPE_CHECKING:
    import pandas as pd

_END_OF_TIME = datetime.max.replace(tzinfo=UTC)


def read_mediawiki_export(
    path: str | os.PathLike[str],
    *,
    now: Any = None,
    namespace: int = 0,
    links: bool = True,
    verbose: int = 0,
) -> "pd.DataFrame":
    """Read the articles of a MediaWiki XML export, with their history and network indexes.

    Parameters
    ----------
    path : path
        The export, in schema 0.8 to 0.11: plain, gzip, bz2 or xz, whatever its name.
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
    now: Any = None,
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
    batch_size : int, default=1000
        The most rows in a batch.
    now, namespace, links, verbose
        As in `read_mediawiki_export`.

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
    batches = enumerate(in_batches(export.rows(), batch_size))
    return (export.table(rows, number * batch_size) for number, rows in batches)


class _Export:
    """An export that was read once, for its date, its titles and any damage."""

    def __init__(self, path: Any, now: Any, namespace: int, links: bool, verbose: int) -> None:
        check_integer("namespace", namespace, 0)
        check_choice("links", links, [True, False])
        self._path, self._namespace, self._verbose = _as_file(path), namespace, verbose
        self._has_links = links and namespace == ARTICLE
        self._in_degrees: dict[str, int] = {}
        self._targets: dict[str, str] = {}
        self._n_articles = 0
        self._survey(None if now is None else as_utc(now, "now"))
        self._n_redirects = Counter(self._targets.values())

    def _survey(self, now: datetime | None) -> None:
        parser = ExportParser(self._path, now or _END_OF_TIME)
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
                self._list_title(page)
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
        # Links come with a capital first letter, so they cannot tell "polish" from "Polish".
        if parser.is_case_sensitive or not has_text:
            self._in_degrees = {}

    def _list_title(self, page: Page) -> None:
        if page.is_article:
            self._in_degrees[page.title] = 0
        elif page.redirect:
            self._targets[page.title] = page.redirect

    def rows(self) -> Iterator[Row]:
        pages = ExportParser(self._path, self._now).pages()
        articles = (p for p in pages if p.namespace == self._namespace and p.is_article)
        for page in with_progress(articles, self._verbose, self._n_articles, "article"):
            yield {"title": page.title, "content": page.text, "as_of": self._now, **_history(page)}

    def count_links(self, rows: Iterable[Row]) -> None:
        for row in rows if self._in_degrees else ():
            links = read_wikitext(row["content"] or "", self._namespaces).links
            for target in {self._targets.get(link, link) for link in links} - {row["title"]}:
                if target in self._in_degrees:
                    self._in_degrees[target] += 1

    def table(self, rows: list[Row], first_row: int = 0) -> "pd.DataFrame":
        for row in rows if self._has_links else ():
            row["redirects"] = self._n_redirects[row["title"]]
            row["in_degree"] = self._in_degrees.get(row["title"])
        return as_table(rows, self._namespaces, first_row=first_row)


def _as_file(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must name a file, not be a {type(path).__name__}.")
    file = Path(path).expanduser()
    if file.exists() and not file.is_file():
        raise ValueError(
            f"{file} is a folder or a pipe. Pass one regular file, as it is read more than once."
        )
    return file


def _history(page: Page) -> Row:
    cells = history_cells(page.history)
    if not page.has_gaps:
        return cells
    has_first = page.first is not None and not page.first.parent
    return {name: cells[name] for name in ("created", "age_days") if has_first}
