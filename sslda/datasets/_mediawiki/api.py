"""Articles and their indexes from a live wiki."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sslda._parallel import with_progress
from sslda._validation import check_choice, check_integer
from sslda.datasets._mediawiki import queries as queries
from sslda.datasets._mediawiki.client import Client
from sslda.datasets._mediawiki.queries import Page
from sslda.datasets._mediawiki.rows import (
    COLUMNS,
    Row,
    as_table,
    history_cells,
    in_batches,
    redirect_target,
)
from sslda.quality import ARTICLE, History, as_utc

if TYPE_CHECKING:
    import pandas as pd

_MAX_NAMED = 10
_DETAILS = {
    "prop": "info|revisions|redirects|langlinks|pageassessments",
    "inprop": "watchers",
    "rdprop": "pageid",
    "rdnamespace": ARTICLE,
    "rdlimit": "max",
    "lllimit": "max",
    "palimit": "max",
    **queries.CONTENT,
}


def fetch_mediawiki(
    api_url: str,
    titles: Iterable[str] | None = None,
    *,
    category: str | None = None,
    limit: int | None = None,
    now: Any = None,
    missing: str = "raise",
    history: bool = True,
    links: bool = True,
    cache_dir: str | os.PathLike[str] | None = None,
    user_agent: str | None = None,
    timeout: float = 60.0,
    max_retries: int = 5,
    maxlag: int | None = 5,
    verbose: int = 0,
) -> "pd.DataFrame":
    """Download articles, with their grades and their history and network indexes, from a wiki.

    Parameters
    ----------
    api_url : str
        The http or https address of the wiki's `api.php`.
    titles : list of str, optional
        Each gives one row, in order. Redirects are followed.
    category : str, optional
        In place of `titles`: the articles that are in this category, or whose talk pages are.
        Subcategories are not searched.
    limit : int, optional
        Take only the category's first articles, in the wiki's order.
    now : str, date or datetime, optional
        The moment at which to take the text and the history, in UTC unless it says otherwise.
        The default is the server's time. Links, watchers, languages and grades are always the
        present ones.
    missing : {"raise", "keep", "skip"}, default="raise"
        For a title that leads to no page, or to none at `now`: raise an error that names it,
        keep a row with nothing known, or give no row.
    history : bool, default=True
        False saves a request for each 500 edits of each article, and leaves `created`, `edits`
        and the history indexes unknown.
    links : bool, default=True
        False saves a request for each 500 links, and leaves `redirects` and `in_degree` unknown.
    cache_dir : path, optional
        A folder that keeps every reply, so that the same call goes on after an interruption.
        Replies never expire: delete the folder to get fresh ones.
    user_agent : str, optional
        Your project's name and contact address, which Wikimedia's sites ask for.
    timeout : float, default=60.0
        The seconds that the server may stay silent.
    max_retries : int, default=5
        How often to repeat a request after a failure that may pass.
    maxlag : int or None, default=5
        Wait while the wiki's databases lag by more than these seconds. None never waits.
    verbose : int, default=0
        Show a progress bar.

    Returns
    -------
    articles : DataFrame
        The columns of `read_mediawiki_export`, and `grade`: the class from the PageAssessments
        extension, or "". `watchers` is NaN where the wiki hides it.

    Raises
    ------
    ValueError
        If a page is missing, the category is empty, or the address is not that of a public API.
    ConnectionError
        If the wiki still fails after `max_retries`.

    Examples
    --------
    >>> fetch_mediawiki("https://wiki.example.org/w/api.php", ["Owl"])  # doctest: +SKIP
    """
    _check_selection(titles, category, limit)
    asked = [] if titles is None else _as_titles(titles)
    moment = None if now is None else as_utc(now, "now")
    check_choice("missing", missing, ["raise", "keep", "skip"])
    check_choice("history", history, [True, False])
    check_choice("links", links, [True, False])
    client = Client(
        api_url,
        cache_dir=cache_dir,
        user_agent=user_agent,
        timeout=timeout,
        max_retries=max_retries,
        maxlag=maxlag,
    )

    namespaces = queries.read_namespaces(client)
    if category is None:
        found = queries.find_pages(client, asked)
    else:
        members = queries.find_category_articles(client, category, namespaces, limit)
        found = {page["title"]: page for page in members}
        asked = list(found)
    if missing == "raise":
        _refuse_missing(found, client.url)  # before the long part

    ids = list(dict.fromkeys(page["pageid"] for page in found.values() if isinstance(page, dict)))
    downloads = _download(client, ids, moment, history, links)
    by_id = dict(with_progress(downloads, verbose, len(ids), "article"))
    found = {
        title: by_id[page["pageid"]] if isinstance(page, dict) else page
        for title, page in found.items()
    }
    if missing == "raise":
        _refuse_missing(found, client.url)

    rows = []
    for title in asked:
        if isinstance(row := found[title], dict):
            rows.append(row)
        elif missing == "keep":
            rows.append({"title": title, "grade": ""})
    return as_table(rows, namespaces, COLUMNS | {"grade": str})


def _check_selection(titles: Any, category: Any, limit: Any) -> None:
    if (titles is None) == (category is None):
        raise ValueError("Pass either titles or category, to say which articles to fetch.")
    if category is not None and not (isinstance(category, str) and category.strip()):
        raise ValueError(f'category must be one name, such as "Birds", not {category!r:.80}.')
    if limit is not None:
        check_integer("limit", limit, 1)
        if category is None:
            raise ValueError("limit applies to a category. Pass fewer titles instead.")


def _as_titles(titles: Any) -> list[str]:
    is_table = getattr(titles, "ndim", 1) != 1
    if is_table or isinstance(titles, str | bytes | Set) or not isinstance(titles, Iterable):
        raise ValueError(
            f'titles must be a list, such as ["Owl"], or one column, not a {type(titles).__name__}.'
        )
    listed = list(titles)
    for number, title in enumerate(listed):
        if not isinstance(title, str):
            raise ValueError(f"Item {number} of titles is {title!r:.80}. Each must be a string.")
    return list(map(str, listed))


def _refuse_missing(found: Mapping[str, Page | str], url: str) -> None:
    faults = [f"{title[:80]!r} ({why})" for title, why in found.items() if isinstance(why, str)]
    if faults:
        rest = f" and {len(faults) - _MAX_NAMED} more" if len(faults) > _MAX_NAMED else ""
        raise ValueError(
            f"{url} has no article for {', '.join(faults[:_MAX_NAMED])}{rest}. Correct the "
            'titles, or pass missing="keep" for empty rows or missing="skip" for none.'
        )


def _download(
    client: Client, ids: list[int], now: datetime | None, history: bool, links: bool
) -> Iterator[tuple[int, Row | str]]:
    """Yield each page's id with its row, or with the reason why it has none."""
    for batch in in_batches(ids, queries.BATCH_SIZE):
        pages = queries.read_pages(client, batch, **_DETAILS)
        linked = [page for page in pages.values() if links and page["ns"] == ARTICLE]
        in_degrees = queries.count_in_links(client, linked)
        for number in batch:
            page = pages.get(number, {})
            row = _read_article(client, page, now, history)
            if isinstance(row, dict) and number in in_degrees:
                row.update(redirects=len(page.get("redirects", [])), in_degree=in_degrees[number])
            yield number, row


def _read_article(client: Client, page: Page, now: datetime | None, history: bool) -> Row | str:
    if not page.get("revisions"):
        return "deleted during the download"
    as_of = now or as_utc(page["read_at"], f"The curtimestamp of {client.url}")
    revision = page["revisions"][0]
    if _time_of(revision) > as_of:
        start = as_of.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"
        older = queries.read_revisions(client, page, rvstart=start, rvlimit=1, **queries.CONTENT)
        revision = next(older, None)
        if revision is None:
            return f"created after {start}"
        if redirect_target(queries.content_of(revision)):
            return f"a redirect at {start}"
    tally = History(as_of)
    if history:
        for edit in queries.read_revisions(
            client, page, rvstartid=revision["revid"], rvprop="timestamp|user", rvlimit="max"
        ):
            tally.add(_time_of(edit), edit.get("user") or None)
    return {
        "title": page["title"],
        "content": queries.content_of(revision),
        "as_of": as_of,
        "watchers": page.get("watchers"),
        "languages": len(page.get("langlinks", [])),
        "grade": queries.grade_of(page),
        **history_cells(tally),
    }


def _time_of(revision: dict[str, Any]) -> datetime:
    return as_utc(revision.get("timestamp"), "A revision's timestamp")
