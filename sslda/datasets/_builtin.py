"""Corpora that need no download: the dependencies' docstrings, and articles made up from them."""

import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state

from sslda._validation import check_integer, check_real

_SUBPACKAGES = {
    "numpy": ["fft", "linalg", "polynomial.chebyshev", "polynomial.legendre", "random"],
    "scipy": [
        *["integrate", "interpolate", "linalg", "ndimage", "optimize", "signal", "sparse"],
        *["special", "stats"],
    ],
    "sklearn": [
        *["cluster", "datasets", "decomposition", "ensemble", "linear_model", "metrics"],
        *["model_selection", "preprocessing"],
    ],
}
_MIN_WORDS = 20

_SECTION_HEADING = re.compile(r"^ *(\S.*)\n *-{3,} *$", re.MULTILINE)
# Examples import the module, and the other two list its members and its authors' sources.
_LEAKING_SECTIONS = {"examples", "example", "see also", "references"}
_SUBPACKAGE_NAMES = {name.split(".")[0] for names in _SUBPACKAGES.values() for name in names}
_LEAKING_TEXT = re.compile(
    "|".join(
        [
            r"^ *>>>.*(?:\n *\S.*)*",  # an example outside its section, with its output
            r"^ *\.\. (?:version\w+|deprecated)::.*",  # each library numbers versions its own way
            r":ref:`[^`]*`",  # links into one library's user guide
            r"https?://\S+",
            r"\b(?:numpy|np|scipy|sklearn|scikit-learn)\w*(?:\.\w+)*",
            # From every document, so that a missing word says no more than a present one.
            rf"\b(?:{'|'.join(sorted(_SUBPACKAGE_NAMES))})\b(?:\.\w+)*",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)

_GRADES = ["Stub", "Start", "C", "B", "GA", "FA"]
# What the typical article of the worst grade has, and that of the best.
_TYPICAL = {
    "sentences": (4, 90),
    "sections": (0.5, 9),
    "citations": (0.5, 50),
    "links": (3, 45),
    "pictures": (0.2, 4),
}
_ARTICLE_HEADINGS = [
    "History",
    "Background",
    "Definition",
    "Method",
    "Properties",
    "Variants",
    "Uses",
]
_PLAIN_SENTENCE = re.compile(r"(?:\A|(?<=\. ))[A-Z][a-z]*(?:,? [a-z]+){5,30}\.(?= |\Z)")
_SENTENCES_PER_PARAGRAPH = 5


def load_api_docs(*, return_X_y: bool = False) -> Any:
    """Load the API documentation of the installed NumPy, SciPy and scikit-learn.

    Each document is the docstring of a public function or class, labelled by library and
    subpackage, as in ``"scipy/linalg"``. Examples, cross-references and the names of libraries
    and subpackages are taken out, since they give the label away. Nothing is downloaded, and the
    corpus changes a little with the libraries' versions.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    corpus : Bunch
        `data` is the list of texts, `target` their paths, `target_names` the sorted paths, and
        `names` the dotted name of what each text documents.
    """
    if sys.flags.optimize > 1:
        raise RuntimeError("Python's -OO flag strips the docstrings that this corpus is made of.")
    documents: dict[str, tuple[str, str]] = {}
    for library, subpackages in _SUBPACKAGES.items():
        for subpackage in subpackages:
            label = f"{library}/{subpackage.split('.')[0]}"
            for name, docstring in _docstrings(f"{library}.{subpackage}"):
                text = _without_label_leaks(docstring)
                if len(text.split()) >= _MIN_WORDS:
                    documents.setdefault(text, (name, label))  # an alias repeats its text

    data = list(documents)
    names, target = np.array(list(documents.values()), dtype=object).T
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, target_names=sorted(set(target)), names=names)


def _docstrings(module_name: str) -> Iterator[tuple[str, str]]:
    module = importlib.import_module(module_name)
    # Not getattr: deprecated and experimental names are made on access, and warn or raise.
    for name, member in sorted(vars(module).items()):
        if name in module.__all__ and callable(member) and not name.startswith("_"):
            yield f"{module_name}.{name}", inspect.cleandoc(member.__doc__ or "")


def _without_label_leaks(docstring: str) -> str:
    summary, *sections = _SECTION_HEADING.split(docstring)
    kept = [
        body
        for heading, body in zip(sections[::2], sections[1::2], strict=True)
        if heading.strip().lower() not in _LEAKING_SECTIONS
    ]
    return " ".join(_LEAKING_TEXT.sub(" ", "\n".join([summary, *kept])).split())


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
    ranks = rng.permutation(np.arange(n_articles) % len(_GRADES))
    names = np.array([f"Article {number + 1}" for number in range(n_articles)], dtype=object)
    data = [
        _wikitext(name, subjects[rng.randint(len(subjects))], _draw_counts(rank, noise, rng), rng)
        for name, rank in zip(names, ranks, strict=True)
    ]
    target = np.array(_GRADES, dtype=object)[ranks]
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, target_names=list(_GRADES), names=names)


def _sentences_by_subject() -> list[list[str]]:
    found: dict[str, set[str]] = {}
    for text, path in zip(*load_api_docs(return_X_y=True), strict=True):
        found.setdefault(path, set()).update(_PLAIN_SENTENCE.findall(text))
    return [sorted(sentences) for sentences in found.values() if len(sentences) >= 20]


def _draw_counts(rank: int, noise: float, rng: np.random.RandomState) -> dict[str, int]:
    """Draw Poisson counts, with noise on the grade for the whole article and for each count."""
    best = len(_GRADES) - 1
    ranks = rank + rng.normal(0, noise / 2) + rng.normal(0, noise, len(_TYPICAL))
    shares = np.clip(ranks, -1, best + 1) / best
    return {
        name: int(rng.poisson(low * (high / low) ** share))
        for (name, (low, high)), share in zip(_TYPICAL.items(), shares, strict=True)
    }


def _wikitext(
    title: str, pool: list[str], counts: dict[str, int], rng: np.random.RandomState
) -> str:
    def places(name: str) -> np.ndarray:
        return rng.randint(len(sentences), size=counts[name])

    sentences = [pool[n].split() for n in rng.randint(len(pool), size=1 + counts["sentences"])]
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
        before[place] = (
            f"\n\n{marks} {_ARTICLE_HEADINGS[number % len(_ARTICLE_HEADINGS)]} {marks}\n"
        )
    for number, place in enumerate(places("pictures"), 1):
        picture = f"[[File:{title}, figure {number}.png|thumb|Figure {number}]]\n"
        before[place] = ("\n\n" if before[place] == " " else before[place]) + picture
    body = "".join(gap + " ".join(words) for gap, words in zip(before, sentences, strict=True))
    return f"'''{title}''' is a synthetic article.{body}"
