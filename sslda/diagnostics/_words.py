"""Rank each topic's words."""

from typing import Any

import numpy as np
import pandas as pd

from sslda._validation import check_integer, check_real
from sslda.diagnostics._models import find_lda, find_words
from sslda.topics import SemiSupervisedLDA


def topic_words(model: Any, n_words: int = 10, *, relevance: float = 1.0) -> pd.DataFrame:
    """List each topic's top words, with a row for each topic and word.

    Parameters
    ----------
    model : estimator
        A fitted `SemiSupervisedLDA`, or an estimator, Pipeline or search that holds one.
    n_words : int, default=10
        The most words of a topic. A word with no token in the topic is never listed.
    relevance : float, default=1.0
        Sievert and Shirley's lambda, from 0 to 1. At 1, words rank by their probability in the
        topic; at 0, by its ratio to their probability in the corpus. Try 0.6.

    Returns
    -------
    words : DataFrame
        In the model's order of topics: `topic`, `rank` (from 1), `word` (a column number if the
        words are unknown), its `probability` in the topic, its `relevance`, and `is_seed`, which
        says whether one of this topic's seeds matches it.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> seeds = {"storage": ["disk"], "chess": ["pawn"]}
    >>> lda = SemiSupervisedLDA(seed_words=seeds, random_state=0).fit(texts)
    >>> topic_words(lda, 2)[["topic", "rank", "word", "is_seed"]]
         topic  rank  word  is_seed
    0    chess     1  pawn     True
    1    chess     2  rook    False
    2  storage     1  disk     True
    3  storage     2  raid    False
    """
    lda = find_lda(model)
    tops, scores = rank_words(lda, n_words, relevance)
    topics = np.repeat(np.arange(len(tops)), [len(top) for top in tops])
    columns = np.concatenate(tops)
    return pd.DataFrame(
        {
            "topic": lda.topic_names_[topics],
            "rank": np.concatenate([np.arange(1, len(top) + 1) for top in tops]),
            "word": find_words(model)[columns],
            "probability": lda.components_[topics, columns] / lda.components_.sum(axis=1)[topics],
            "relevance": np.concatenate(scores),
            "is_seed": np.concatenate(list(map(np.isin, tops, seed_columns(lda)))),
        }
    )


def rank_words(
    lda: SemiSupervisedLDA, n_words: int, relevance: float
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return each topic's top columns, and their relevance."""
    check_integer("n_words", n_words, 1)
    check_real("relevance", relevance, 0, 1)
    # With the prior in it, no word has probability 0.
    log_overall = np.log(lda.components_.sum(axis=0) / lda.components_.sum())
    tops, scores = [], []
    for weights in lda.components_:
        used = np.flatnonzero(weights > lda.topic_word_prior_)
        score = np.log(weights[used] / weights.sum()) - (1 - relevance) * log_overall[used]
        best = np.argsort(-score, kind="stable")[:n_words]
        tops.append(used[best])
        scores.append(score[best])
    return tops, scores


def seed_columns(lda: SemiSupervisedLDA) -> list[list[int]]:
    """Return, for each topic, the columns that its seeds match."""
    by_label: dict[str, list[int]] = {}
    for fate in lda._seed_fates:
        by_label.setdefault(str(fate.label), []).extend(fate.columns)
    return [by_label.get(str(label), []) for label in lda.topic_labels_]


def topic_sizes(lda: SemiSupervisedLDA) -> np.ndarray:
    """Return each topic's share of the training tokens."""
    n_words = lda.components_.shape[1]
    tokens = np.rint(lda.components_.sum(axis=1) - n_words * lda.topic_word_prior_)
    return np.abs(tokens) / tokens.sum()  # an empty topic may round to -0.0
