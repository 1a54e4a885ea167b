"""Choose the keywords of documents and of topics, as column numbers."""

import numpy as np
from scipy.sparse import csr_array

#: Fills the row of a document that has too few words.
NO_WORD = -1


def inverse_document_frequencies(counts: csr_array) -> np.ndarray:
    """Return scikit-learn's smoothed idf, which is positive even for a word that is everywhere."""
    n_docs, n_words = counts.shape
    return np.log((1 + n_docs) / (1 + np.bincount(counts.indices, minlength=n_words))) + 1


def document_keywords(counts: csr_array, idf: np.ndarray, n_keywords: int) -> np.ndarray:
    """Return each row's columns of highest tf-idf. A tie goes to the earlier column."""
    lengths = np.diff(counts.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    order = np.lexsort((-counts.data * idf[counts.indices], rows))
    ranks = np.arange(len(rows)) - counts.indptr[rows]
    is_kept = ranks < n_keywords
    keywords = np.full((len(lengths), n_keywords), NO_WORD)
    keywords[rows[is_kept], ranks[is_kept]] = counts.indices[order[is_kept]]
    return keywords


def topic_keywords(components: np.ndarray, prior: float, n_keywords: int) -> list[np.ndarray]:
    """Return each topic's likeliest columns, of those that it holds more of than the prior."""
    tops = np.argsort(-components, axis=1, kind="stable")[:, :n_keywords]
    return [top[weights[top] > prior] for top, weights in zip(tops, components, strict=True)]
