"""Small MediaWiki exports. Run as a script, it prints the pages of the test wiki."""

import sys
from itertools import count
from xml.sax.saxutils import escape, quoteattr

_ids = count(1)


def revision(day, text="Text.", author="A", parent=None, number=None, model="wikitext"):
    """Return a <revision>, in which a text or an author of None is suppressed."""
    who = '<contributor deleted="deleted"/>'
    if author is not None:
        tag = "ip" if author[0].isdigit() else "username"
        who = f"<contributor><{tag}>{author}</{tag}><id>0</id></contributor>"
    body = '<text deleted="deleted"/>' if text is None else f"<text>{escape(text)}</text>"
    return (
        f"<revision><id>{number or next(_ids)}</id>"
        + (f"<parentid>{parent}</parentid>" if parent else "")
        + f"<timestamp>{day}T00:00:00Z</timestamp>{who}<model>{model}</model>{body}</revision>\n"
    )


def history(*edits):
    """Return revisions that follow one another, from tuples of day, text and author."""
    numbers = [next(_ids) for _ in edits]
    chain = zip(edits, [None, *numbers], numbers, strict=False)
    return [revision(*edit, parent=parent, number=number) for edit, parent, number in chain]


def page(title, *revisions, namespace=0, redirect=None):
    mark = "" if redirect is None else f"<redirect title={quoteattr(redirect)}/>"
    return (
        f"<page><title>{escape(title)}</title><ns>{namespace}</ns><id>{next(_ids)}</id>{mark}\n"
        f"{''.join(revisions)}</page>\n"
    )


def plain_page(title, text="Text.", namespace=0):
    return page(title, revision("2020-01-01", text), namespace=namespace)


def redirect_page(title, target, namespace=0):
    only = revision("2020-01-01", f"#REDIRECT [[{target}]]")
    return page(title, only, namespace=namespace, redirect=target)


def export(*pages, case="first-letter"):
    return (
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/" version="0.10">\n'
        f'<siteinfo><case>{case}</case><namespaces><namespace key="0"/>'
        '<namespace key="1">Talk</namespace><namespace key="100">Nest</namespace>'
        f"</namespaces></siteinfo>\n{''.join(pages)}</mediawiki>\n"
    )


NOW = "2021-01-01"
OWL_TEXT = "An [[owl]] is no [[hawk]] & no [[Dodo]]: 猫头鹰. [[Category:Birds]]"
OWL_HISTORY = history(
    ("2020-01-02", "First.", "A"),
    ("2020-03-01", "Second. [[Wren]]", "B"),
    ("2020-06-01", "Suppressed in the wiki.", "A"),
    ("2020-07-01", "Fourth.", "192.0.2.1"),
    ("2020-12-10", "Fifth.", "A"),
    ("2020-12-20", "Sixth.", "C"),
    ("2021-01-01", OWL_TEXT, "C"),
)
# Hawk, Wren and the five Long pages link to Owl. Itself, redirects and a talk page do not count.
OWL = {
    "edits": 7,
    "age_days": 365,
    "redirects": 5,
    "in_degree": 7,
    "edits_per_day": 7 / 365,
    "authors": 4,
    "recent_edits": 3,
    "recent_authors": 2,
}
LONG_TITLES = [f"Long {number}" for number in range(5)]
BIRDS = export(
    page("Owl", *OWL_HISTORY),
    plain_page("Hawk", "[[Owl]], [[Owl#Diet|it]] and [[Strix]]. [[Category:Birds]]"),
    page(
        "Wren",
        *history(
            ("2020-01-01", "#REDIRECT [[hawk#Prey]]", "A"),
            ("2020-09-01", "[[night_bird]] [[Nest:Hawk]] [[Category:Birds]]", "B"),
        ),
    ),
    plain_page("Café: 鸟", "[[Twice removed]] [[Category:Birds]]"),
    *[plain_page(title, "[[Owl]] [[Category:Birds]] " + "word " * 1500) for title in LONG_TITLES],
    *[redirect_page(title, "Owl") for title in ["Strix", "Night bird", "Owls", "Owlet", "Bubo"]],
    redirect_page("Twice removed", "Strix"),
    redirect_page("Broken", "Dodo"),
    redirect_page("Loop", "Pool"),
    redirect_page("Pool", "Loop"),
    redirect_page("Nest:Owl", "Owl", namespace=100),
    plain_page("Nest:Hawk", "[[Hawk]] [[Category:Birds]]", namespace=100),
    *[
        plain_page(f"Talk:{title}", "[[Owl]] [[Category:Good articles]]", namespace=1)
        for title in ["Hawk", "Café: 鸟", "Strix", "Dodo"]
    ],
    plain_page("Category:Birds", "[[Category:Animals]]", namespace=14),
)

if __name__ == "__main__":
    sys.stdout.buffer.write(BIRDS.encode())
