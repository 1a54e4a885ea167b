"""Articles and their indexes from a live wiki, through MediaWiki's Action API."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import date, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from sslda._parallel import with_progress
from sslda._validation import check_choice, check_integer
from sslda.datasets._mediawiki.client import Client, Reply
from sslda.datasets._mediawiki.rows import Row, as_table, batched, history_cells, redirect_target
from sslda.quality import ARTICLE, CATEGORY, TALK, History, as_utc, is_unassessed

if TYPE_CHECKING:
    import pandas as pd

Page = dict[str, Any]
Revision = dict[str, Any]

# The most pages that MediaWiki takes in one query from a client that is not logged in.
_BATCH_SIZE = 50
# Servers commonly refuse a URL over 8,000 bytes.
_MAX_QUOTED_TITLES = 6000
# Two separators of titles, and what is not UTF-8, which makes the wiki misread the whole batch.
_UNSENDABLE = re.compile(r"[|\x1f\ud800-\udfff]")
_CONTENT = {"rvprop": "ids|timestamp|content", "rvslots": "main"}
_DETAILS = {
    "prop": "info|revisions|redirects|langlinks|pageassessments",
    "inprop": "watchers",
    "rdprop": "pageid",
    "rdnamespace": ARTICLE,
    "rdlimit": "max",
    "lllimit": "max",
    "palimit": "max",
    **_CONTENT,
}


def fetch_mediawiki(
    api_url: str,
    titles: Iterable[str] | None = None,
    *,
    category: str | None = None,
    limit: int | None = None,
    now: str | date | None = None,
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
        Your project's name and contact address, which Wikimedia's sites ask for. They allow
        far fewer requests without one.
    timeout : float, default=60.0
        The seconds that the server may stay silent.
    max_retries : int, default=5
        How often to repeat a request after a failure that may pass. Each wait is reported on
        standard error.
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

    See Also
    --------
    read_mediawiki_export : The same table from an XML export.

    Examples
    --------
    >>> fetch_mediawiki("https://wiki.example.org/w/api.php", ["Owl"])  # doctest: +SKIP
    """
    asked = _check_selection(titles, category, limit)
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

    namespaces = _read_namespaces(client)
    if category is None:
        found = _find_pages(client, asked)
    else:
        members = _find_category_articles(client, category, namespaces, limit)
        found = {page["title"]: page for page in members}
        asked = list(found)
    if missing == "raise":
        _refuse_missing(found, client.url)  # before the download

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
    return as_table(rows, namespaces, grade=str)


def _check_selection(titles: object, category: object, limit: int | None) -> list[str]:
    """Return the titles as a list, which is empty for a category."""
    if (titles is None) == (category is None):
        raise ValueError("Pass either titles or category, to say which articles to fetch.")
    if category is not None and not (isinstance(category, str) and category.strip()):
        raise ValueError(f'category must be one name, such as "Birds", not {category!r:.80}.')
    if limit is not None:
        check_integer("limit", limit, 1)
        if category is None:
            raise ValueError("limit applies to a category. Pass fewer titles instead.")
    if titles is None:
        return []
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
        rest = f" and {len(faults) - 10} more" if len(faults) > 10 else ""
        raise ValueError(
            f"{url} has no article for {', '.join(faults[:10])}{rest}. Correct the "
            'titles, or pass missing="keep" for empty rows or missing="skip" for none.'
        )


def _read_namespaces(client: Client) -> dict[str, int]:
    return {
        entry[key]: entry["id"]
        for reply in client.query(meta="siteinfo", siprop="namespaces|namespacealiases")
        for entry in _listed(reply, "namespaces") + _listed(reply, "namespacealiases")
        for key in ("name", "canonical", "alias")
        if entry.get(key)
    }


def _find_pages(
    client: Client, titles: Iterable[str], follow: bool = True
) -> dict[str, Page | str]:
    """Return the page that each title leads to, or the reason why it leads to none."""
    found: dict[str, Page | str] = dict.fromkeys(titles, "not a valid title")
    options = {"redirects": 1} if follow else {"prop": "info"}
    for batch in _title_batches(found):
        aliases: dict[str, str] = {}
        pages: dict[str, Page] = {}
        for reply in client.query(titles="|".join(batch), converttitles=1, **options):
            for kind in ("normalized", "converted", "redirects"):
                for alias in _listed(reply, kind):
                    source = unquote(alias["from"]) if alias.get("fromencoded") else alias["from"]
                    aliases[source] = alias["to"]
            pages |= {page["title"]: page for page in _listed(reply, "pages")}
        for title in batch:
            found[title] = _resolve_title(title, aliases, pages)
    return found


def _title_batches(titles: Iterable[str]) -> Iterator[list[str]]:
    """Group the titles into queries, and leave out those that no page can have."""
    batch: list[str] = []
    length = 0
    for title in titles:
        if not title.strip() or len(title) >= 500 or _UNSENDABLE.search(title):
            continue
        added = len(quote(f"{title}|", safe=" "))
        if len(batch) == _BATCH_SIZE or length + added > _MAX_QUOTED_TITLES:
            yield batch
            batch, length = [], 0
        batch.append(title)
        length += added
    if batch:
        yield batch


def _resolve_title(title: str, aliases: dict[str, str], pages: dict[str, Page]) -> Page | str:
    visited = set()
    while title in aliases:
        if title in visited:
            return "a loop of redirects"
        visited.add(title)
        title = aliases[title]
    page = pages.get(title, {})
    if _exists(page):
        return page
    if "invalid" in page:
        return "not a valid title"
    return f"no page {title!r}" if visited else "no such page"


def _find_category_articles(
    client: Client, category: str, namespaces: dict[str, int], limit: int | None
) -> list[Page]:
    """Return the articles that are in a category or whose talk pages are, in the wiki's order."""
    prefix, colon, _ = category.partition(":")
    names = {name.lower() for name, number in namespaces.items() if number == CATEGORY}
    if not (colon and prefix.strip().lower() in names):
        category = f"Category:{category}"
    subcategories: list[str] = []

    def titles() -> Iterator[str]:
        for reply in client.query(
            list="categorymembers",
            cmtitle=category,
            cmnamespace=f"{ARTICLE}|{TALK}|{CATEGORY}",
            cmprop="title",
            cmlimit="max",
        ):
            for member in _listed(reply, "categorymembers"):
                if member["ns"] == CATEGORY:
                    subcategories.append(member["title"])
                elif member["ns"] == TALK:
                    yield member["title"].partition(":")[2]
                else:
                    yield member["title"]

    articles: dict[int, Page] = {}
    for batch in batched(titles(), _BATCH_SIZE):
        for page in _find_pages(client, batch, follow=False).values():
            # A redirect's target need not belong in the category.
            if isinstance(page, dict) and page["ns"] == ARTICLE and "redirect" not in page:
                articles[page["pageid"]] = page
        if limit is not None and len(articles) >= limit:
            break
    if not articles:
        fix = "Check its spelling and capitals."
        if subcategories:
            fix = f"Subcategories are not searched; pass one, such as {subcategories[0]!r}."
        raise ValueError(f"{category!r} holds no article at {client.url}. {fix}")
    return list(articles.values())[:limit]


def _download(
    client: Client, ids: list[int], now: datetime | None, history: bool, links: bool
) -> Iterator[tuple[int, Row | str]]:
    """Yield each page's id with its row, or with the reason why it has none."""
    for batch in batched(ids, _BATCH_SIZE):
        pages = _read_pages(client, batch, **_DETAILS)
        linked = [page for page in pages.values() if links and page["ns"] == ARTICLE]
        in_degrees = _count_in_links(client, linked)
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
        older = _read_revisions(client, page, rvstart=start, rvlimit=1, **_CONTENT)
        revision = next(older, None)
        if revision is None:
            return f"created after {start}"
        if redirect_target(_content_of(revision)):
            return f"a redirect at {start}"
    edits = History(as_of)
    if history:
        for edit in _read_revisions(
            client, page, rvstartid=revision["revid"], rvprop="timestamp|user", rvlimit="max"
        ):
            edits.add(_time_of(edit), edit.get("user") or None)
    return {
        "title": page["title"],
        "content": _content_of(revision),
        "as_of": as_of,
        "watchers": page.get("watchers"),
        "languages": len(page.get("langlinks", [])),
        "grade": _grade_of(page),
        **history_cells(edits),
    }


def _count_in_links(client: Client, pages: Iterable[Page]) -> dict[int, int]:
    """Count the other articles that link to each page, directly or through a redirect."""
    names = {
        page["pageid"]: [named["pageid"] for named in [page, *page.get("redirects", [])]]
        for page in pages
    }
    linked = _read_pages(
        client,
        [name for group in names.values() for name in group],
        prop="linkshere",
        lhprop="pageid",
        lhnamespace=ARTICLE,
        lhshow="!redirect",
        lhlimit="max",
    )
    counts = {}
    for target, group in names.items():
        links = (link for name in group for link in linked.get(name, {}).get("linkshere", []))
        counts[target] = len({link["pageid"] for link in links} - {target})
    return counts


def _read_pages(client: Client, ids: Iterable[int], **parameters: object) -> dict[int, Page]:
    """Return the pages that exist, each joined from its parts in several replies."""
    pages: dict[int, Page] = {}
    for batch in batched(ids, _BATCH_SIZE):
        for reply in client.query(pageids="|".join(map(str, batch)), **parameters):
            for part in filter(_exists, _listed(reply, "pages")):
                page = pages.setdefault(part["pageid"], {})
                for key, value in part.items():
                    if key not in page or not page[key]:
                        page[key] = value
                    elif value and isinstance(value, list):
                        page[key] += value
                    elif value and isinstance(value, dict):
                        page[key] |= value
                if "revisions" in part:
                    page["read_at"] = reply.get("curtimestamp")
    return pages


def _read_revisions(client: Client, page: Page, **parameters: object) -> Iterator[Revision]:
    """Yield a page's revisions, newest first, asking for more only as they are used."""
    for reply in client.query(pageids=page["pageid"], prop="revisions", **parameters):
        for part in _listed(reply, "pages"):
            yield from part.get("revisions", [])


def _listed(reply: Reply, key: str) -> list[Any]:
    """Return a part of a reply, which may be a list or be keyed by id."""
    found = (reply.get("query") or {}).get(key, [])
    return list(found.values()) if isinstance(found, dict) else found


def _exists(page: Page) -> bool:
    return "pageid" in page and "missing" not in page


def _time_of(revision: Revision) -> datetime:
    return as_utc(revision.get("timestamp"), "A revision's timestamp")


def _content_of(revision: Revision) -> str | None:
    slot = revision.get("slots", {}).get("main", revision)  # slots came with MediaWiki 1.32
    return slot.get("content", slot.get("*"))


def _grade_of(page: Page) -> str:
    """Return the article's overall grade, or else the one that most of its projects give."""
    grades = {
        project: assessment["class"]
        for project, assessment in (page.get("pageassessments") or {}).items()
        if not is_unassessed(assessment.get("class") or "")
    }
    votes = Counter(grades.values())
    commonest = max(votes, key=votes.__getitem__, default="")
    return grades.get("Project-independent assessment", commonest)
