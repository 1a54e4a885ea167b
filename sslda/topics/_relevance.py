"""The words that are most relevant to each topic."""

import numpy as np

from sslda._validation import check_integer, check_real
from sslda.topics._lda import SemiSupervisedLDA


def rank_words(
    lda: SemiSupervisedLDA, n_words: int, relevance: float
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return each topic's top columns, and their relevance (Sievert and Shirley, 2014)."""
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
