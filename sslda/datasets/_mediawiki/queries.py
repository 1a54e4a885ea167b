"""The questions put to a wiki's API, and how to read its answers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from sslda.datasets._mediawiki.client import Client, Reply
from sslda.datasets._mediawiki.rows import in_batches
from sslda.quality import ARTICLE, CATEGORY, TALK

Page = dict[str, Any]

#: The most pages that MediaWiki takes in one query from a client that is not logged in.
BATCH_SIZE = 50
CONTENT = {"rvprop": "ids|timestamp|content", "rvslots": "main"}

# Servers commonly refuse a URL over 8,000 bytes.
_MAX_QUOTED_TITLES = 6000
# Two separators of titles, and what is not UTF-8, which makes the wiki misread every title.
_SPOILS_BATCH = re.compile(r"[|\x1f\ud800-\udfff]")
_OVERALL_ASSESSMENT = "Project-independent assessment"


def _listed(reply: Reply, key: str) -> list[Any]:
    """Return a part of a reply, which may be a list or be keyed by id."""
    found = (reply.get("query") or {}).get(key, [])
    return list(found.values()) if isinstance(found, dict) else found


def _exists(page: Page) -> bool:
    return "pageid" in page and "missing" not in page


def read_namespaces(client: Client) -> dict[str, int]:
    return {
        entry[key]: entry["id"]
        for reply in client.query(meta="siteinfo", siprop="namespaces|namespacealiases")
        for entry in _listed(reply, "namespaces") + _listed(reply, "namespacealiases")
        for key in ("name", "canonical", "alias")
        if entry.get(key)
    }


def find_pages(client: Client, titles: Iterable[str], follow: bool = True) -> dict[str, Page | str]:
    """Return the page that each title leads to, or the reason why it leads to none."""
    found: dict[str, Page | str] = dict.fromkeys(titles, "not a valid title")
    options = {"redirects": 1} if follow else {"prop": "info"}
    for batch in _title_batches(filter(_can_be_sent, found)):
        steps: dict[str, str] = {}
        pages: dict[str, Page] = {}
        for reply in client.query(titles="|".join(batch), converttitles=1, **options):
            for kind in ("normalized", "converted", "redirects"):
                for step in _listed(reply, kind):
                    source = unquote(step["from"]) if step.get("fromencoded") else step["from"]
                    steps[source] = step["to"]
            pages |= {page["title"]: page for page in _listed(reply, "pages")}
        for title in batch:
            found[title] = _follow(title, steps, pages)
    return found


def _can_be_sent(title: str) -> bool:
    return bool(title.strip()) and len(title) < 500 and not _SPOILS_BATCH.search(title)


def _title_batches(titles: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    length = 0
    for title in titles:
        added = len(quote(f"{title}|", safe=" "))
        if len(batch) == BATCH_SIZE or length + added > _MAX_QUOTED_TITLES:
            yield batch
            batch, length = [], 0
        batch.append(title)
        length += added
    if batch:
        yield batch


def _follow(title: str, steps: dict[str, str], pages: dict[str, Page]) -> Page | str:
    passed = set()
    while title in steps:
        if title in passed:
            return "a loop of redirects"
        passed.add(title)
        title = steps[title]
    page = pages.get(title, {})
    if _exists(page):
        return page
    if "invalid" in page:
        return "not a valid title"
    return f"no page {title!r}" if passed else "no such page"


def find_category_articles(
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
    for batch in in_batches(titles(), BATCH_SIZE):
        for page in find_pages(client, batch, follow=False).values():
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


def read_pages(client: Client, ids: Iterable[int], **parameters: Any) -> dict[int, Page]:
    """Return the pages that exist, each joined from its parts in several replies."""
    pages: dict[int, Page] = {}
    for batch in in_batches(ids, BATCH_SIZE):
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


def read_revisions(client: Client, page: Page, **parameters: Any) -> Iterator[dict[str, Any]]:
    """Yield a page's revisions, newest first, asking for more only as they are used."""
    for reply in client.query(pageids=page["pageid"], prop="revisions", **parameters):
        for part in _listed(reply, "pages"):
            yield from part.get("revisions", [])


def count_in_links(client: Client, pages: Iterable[Page]) -> dict[int, int]:
    """Count the other articles that link to each page, directly or through a redirect."""
    names = {
        page["pageid"]: [named["pageid"] for named in [page, *page.get("redirects", [])]]
        for page in pages
    }
    linked = read_pages(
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


def content_of(revision: dict[str, Any]) -> str | None:
    slot = revision.get("slots", {}).get("main", revision)  # slots came with MediaWiki 1.32
    return slot.get("content", slot.get("*"))


def grade_of(page: Page) -> str:
    """Return the article's overall grade, or else the one that most of its projects give."""
    grades = {
        project: assessment["class"]
        for project, assessment in (page.get("pageassessments") or {}).items()
        if assessment.get("class") and assessment["class"] != "Unassessed"
    }
    votes = Counter(grades.values())
    return grades.get(_OVERALL_ASSESSMENT) or max(votes, key=votes.__getitem__, default="")
