"""Suggest further seed words."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from sslda._validation import check_integer
from sslda.diagnostics._models import (
    find_lda,
    find_route,
    find_words,
    infer_proportions,
    read_documents,
)
from sslda.pages import CleanSeeds, PageClassifier
from sslda.topics import SeedMatcher, SemiSupervisedLDA

# A word's share is taken as if it had this many more, in no topic, or rare words would win by luck.
_DOUBT_IN_TOKENS = 5
_DOUBT_IN_DOCUMENTS = 10


def suggest_seeds(model: Any, X: Any = None, n_words: int = 10) -> pd.DataFrame:
    """Suggest new seed words for each label that names a topic.

    A good seed is common under its label and rare elsewhere. A word is suggested for one label
    at most, and never if a seed matches it already, a free topic has the better claim, or it is
    met only once. Read the list before you use it: it repeats the model's mistakes.

    Parameters
    ----------
    model : estimator
        A fitted `SemiSupervisedLDA`, or an estimator, Pipeline or search that holds one.
    X : documents as `model` takes them, default=None
        With them, a word scores the mean share that the label has in the documents that hold it,
        shrunk towards 0 if they are few. Without, it scores by the model's counts alone, which
        cannot tell a word of many documents from one that a single document repeats.
    n_words : int, default=10
        The most suggestions for a label.

    Returns
    -------
    suggestions : DataFrame
        In the model's order of topics, the best first: `label`, `seed` and `score`. If the topic
        model has no `vocabulary_`, its seeds are column numbers; a column `word` then spells them
        where a Pipeline's vectorizer can.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> seeds = {"storage": ["disk"], "chess": ["pawn", "gambit*"]}
    >>> lda = SemiSupervisedLDA(seed_words=seeds, random_state=0).fit(texts)
    >>> suggest_seeds(lda, texts).groupby("label")["seed"].agg(list).to_dict()
    {'chess': ['rook'], 'storage': ['raid']}
    """
    lda = find_lda(model)
    check_integer("n_words", n_words, 1)
    named = [label for label in lda.topic_labels_ if label != ""]
    if not named:
        raise ValueError(
            "This model has no named topic to suggest seeds for. Fit it with seed_words or "
            "labels; topic_words shows the words of free topics."
        )
    labels = list(dict.fromkeys(named))
    # A label's topics stand side by side, and count as one. Each free topic stands alone.
    starts = np.r_[0 : len(named) : len(named) // len(labels), len(named) : lda.n_components_]
    scores = _score_by_tokens(lda, starts) if X is None else _score_by_documents(model, X, starts)
    for fate in lda._seed_fates:
        scores[:, fate.columns] = 0

    owners, best = scores.argmax(axis=0), scores.max(axis=0)
    is_usable = _usability_test(model)
    chosen: list[int] = []
    for position in range(len(labels)):
        own = np.flatnonzero((owners == position) & (best > 0))
        chosen += islice(filter(is_usable, own[np.argsort(-best[own], kind="stable")]), n_words)

    columns, words = np.array(chosen, np.int64), find_words(model)
    table = {"label": [labels[owner] for owner in owners[columns]], "seed": words[columns]}
    if lda.vocabulary_ is None and words.dtype == object:
        table |= {"seed": columns, "word": words[columns]}
    return pd.DataFrame({**table, "score": best[columns]})


def _score_by_tokens(lda: SemiSupervisedLDA, starts: np.ndarray) -> np.ndarray:
    tokens = np.add.reduceat(lda.components_ - lda.topic_word_prior_, starts)
    totals = np.rint(tokens.sum(axis=0))
    return (totals > 1) * (tokens / (totals + _DOUBT_IN_TOKENS)) ** 2 * np.log1p(tokens)


def _score_by_documents(model: Any, X: Any, starts: np.ndarray) -> np.ndarray:
    counts = read_documents(model, X).counts
    shares = np.add.reduceat(infer_proportions(find_lda(model), counts), starts, axis=1)
    holds = (counts > 0).astype(np.float64)
    totals = holds.sum(axis=0)
    return (totals > 1) * (holds.T @ shares).T / (totals + _DOUBT_IN_DOCUMENTS)


def _usability_test(model: Any) -> Callable[[int], bool]:
    """Return a test of whether a column's word, given as a seed, would match just that column.

    A stem may be stemmed again, and a stop word of one language may be a word of another.
    """
    steps, lda = find_route(model)
    matcher = SeedMatcher(lda.components_.shape[1], lda.vocabulary_, lda.vectorizer_)
    cleaners = [step.cleaner_ for step in steps if isinstance(step, PageClassifier)]

    def is_usable(column: int) -> bool:
        if lda.vocabulary_ is None:
            return True
        word = lda.vocabulary_[column]
        return (
            "*" not in word
            and matcher.match(word) == ([column], "")
            and all(CleanSeeds({0: [word]}, cleaner).whole_words == [word] for cleaner in cleaners)
        )

    return is_usable
