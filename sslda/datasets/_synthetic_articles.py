"""Made-up wiki articles with grades, for trying the grader without any data."""

import re
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state

from sslda._validation import check_integer, check_real
from sslda.datasets._api_docs import load_api_docs

_GRADES = ["Stub", "Start", "C", "B", "GA", "FA"]
# What the typical article of the worst grade has, and that of the best.
_TYPICAL = {
    "sentences": (4, 90),
    "sections": (0.5, 9),
    "citations": (0.5, 50),
    "links": (3, 45),
    "pictures": (0.2, 4),
}
_HEADINGS = ["History", "Background", "Definition", "Method", "Properties", "Variants", "Uses"]
_PLAIN_SENTENCE = re.compile(r"(?:\A|(?<=\. ))[A-Z][a-z]*(?:,? [a-z]+){5,30}\.(?= |\Z)")
_SENTENCES_PER_PARAGRAPH = 5


def make_articles(
    n_articles: int = 300,
    *,
    noise: float = 0.5,
    random_state: int | np.random.RandomState | None = None,
    return_X_y: bool = False,
) -> Any:
    """Generate synthetic articles in wikitext, graded from Stub to FA.

    The articles are not real, and accuracy on them says nothing of real ones: they are for
    examples and tests. Their sentences are drawn from `load_api_docs`, so they change a little
    with the libraries' versions. A higher grade tends to have more sentences, sections, citations,
    links and pictures, and neighbouring grades overlap.

    Parameters
    ----------
    n_articles : int, default=300
        They are shared evenly among six grades, and shuffled.
    noise : float, default=0.5
        How far articles stray from what is typical of their grade: a standard deviation, in
        grades, from 0 to 3.
    random_state : int or RandomState, default=None
        An integer makes the articles repeatable.
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    corpus : Bunch
        `data` is the list of articles, `target` their grades, `target_names` the six grades,
        worst first, and `names` the articles' titles.

    Examples
    --------
    >>> corpus = make_articles(12, random_state=0)
    >>> len(corpus.data), corpus.target_names
    (12, ['Stub', 'Start', 'C', 'B', 'GA', 'FA'])
    """
    check_integer("n_articles", n_articles, 1)
    check_real("noise", noise, 0, 3)
    rng = check_random_state(random_state)
    subjects = _sentences_by_subject()
    rungs = rng.permutation(np.arange(n_articles) % len(_GRADES))
    names = np.array([f"Article {number + 1}" for number in range(n_articles)], dtype=object)
    data = [
        _write(name, subjects[rng.randint(len(subjects))], _draw_amounts(rung, noise, rng), rng)
        for name, rung in zip(names, rungs, strict=True)
    ]
    target = np.array(_GRADES, dtype=object)[rungs]
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, target_names=list(_GRADES), names=names)


def _sentences_by_subject() -> list[list[str]]:
    found: dict[str, set[str]] = {}
    for text, path in zip(*load_api_docs(return_X_y=True), strict=True):
        found.setdefault(path, set()).update(_PLAIN_SENTENCE.findall(text))
    return [sorted(sentences) for sentences in found.values() if len(sentences) >= 20]


def _draw_amounts(rung: int, noise: float, rng: np.random.RandomState) -> dict[str, int]:
    """Stray once for the whole article, which no model can undo, and once for each amount."""
    best = len(_GRADES) - 1
    rungs = rung + rng.normal(0, noise / 2) + rng.normal(0, noise, len(_TYPICAL))
    shares = np.clip(rungs, -1, best + 1) / best
    return {
        name: int(rng.poisson(low * (high / low) ** share))
        for (name, (low, high)), share in zip(_TYPICAL.items(), shares, strict=True)
    }


def _write(title: str, pool: list[str], amounts: dict[str, int], rng: np.random.RandomState) -> str:
    def places(name: str) -> np.ndarray:
        return rng.randint(len(sentences), size=amounts[name])

    sentences = [pool[n].split() for n in rng.randint(len(pool), size=1 + amounts["sentences"])]
    for place in places("links"):
        words = sentences[place]
        if plain := [word for word in words if word.isalpha()]:
            longest = max(plain, key=len)
            words[words.index(longest)] = f"[[{longest}]]"
    for number, place in enumerate(places("citations"), 1):
        source = f"{{{{cite book |title=Source {number} |year={rng.randint(1980, 2020)}}}}}"
        sentences[place][-1] += f"<ref>{source}</ref>"

    before = [" " if n % _SENTENCES_PER_PARAGRAPH else "\n\n" for n in range(len(sentences))]
    for number, place in enumerate(sorted(set(places("sections")) - {0})):
        marks = "===" if number and rng.rand() < 0.3 else "=="
        before[place] = f"\n\n{marks} {_HEADINGS[number % len(_HEADINGS)]} {marks}\n"
    for number, place in enumerate(places("pictures"), 1):
        picture = f"[[File:{title}, figure {number}.png|thumb|Figure {number}]]\n"
        before[place] = ("\n\n" if before[place] == " " else before[place]) + picture
    body = "".join(gap + " ".join(words) for gap, words in zip(before, sentences, strict=True))
    return f"'''{title}''' is a synthetic article.{body}"
