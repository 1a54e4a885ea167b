"""Infer the training documents without their own counts.

A document's label shapes the topics through its own counts, so those must come out. Taking out
one document at a time still leaks: pages made from one template then differ only in which topic
lost their counts, and a forest reads the label from that. So a whole random fold comes out at
once, and all of its documents see the same topics.
"""

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.inference import Topics, infer
from sslda._threads import Threads

_N_FOLDS = 32


def infer_out_of_fold(
    topics: Topics, counts: csr_array, assignments: np.ndarray, seed: int, threads: Threads
) -> np.ndarray:
    """Return each row's proportions under topics that lack its fold's tokens."""
    n_docs = counts.shape[0]
    n_words, n_topics = topics.word_topic.shape
    folds = (np.random.default_rng(seed).permutation(n_docs) % _N_FOLDS).astype(np.uint8)
    token_folds = np.repeat(folds, counts.sum(axis=1, dtype=np.int64))
    table = topics.word_topic.copy()
    theta = np.empty((n_docs, n_topics))
    for fold in range(min(n_docs, _N_FOLDS)):
        rows = np.flatnonzero(folds == fold)
        held_out = counts[rows]
        words = np.repeat(held_out.indices.astype(np.int64), held_out.data)
        taken = assignments[token_folds == fold]
        cells, amounts = np.unique(words * n_topics + taken, return_counts=True)
        table.flat[cells] = np.maximum(table.flat[cells] - amounts, topics.beta)
        totals = topics.totals - np.bincount(taken, minlength=n_topics)
        rest = topics._replace(
            word_topic=table,
            totals=np.maximum(totals, n_words * topics.beta),
            word_totals=topics.word_totals - np.bincount(words, minlength=n_words),
        )
        theta[rows] = infer(rest, held_out, threads)
        table.flat[cells] = topics.word_topic.flat[cells]
    return theta
