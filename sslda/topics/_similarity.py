"""The similarity of two words: `syn` in equation 7 of He, Tang and Wang.

Every kind is a table with one vector a word, of length 1 or 0. A word always matches itself, so
exact matching is the table with no columns.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

Embedding = Callable[[list[str]], Any]

#: Pads the keywords of a document that has too few words.
NO_WORD = -1
_DIMENSIONS = 100
_WORDS_PER_CALL = 1024
# A word that keeps less of its length than this in the SVD has only rounding for a direction.
_NOISE = 1e-4


def sublinear_tf_idf(counts: csr_array, idf: np.ndarray) -> csr_array:
    weights = counts.astype(np.float32)
    weights.data = (1 + np.log(weights.data)) * idf[weights.indices].astype(np.float32)
    return weights


def lsa_vectors(counts: csr_array, idf: np.ndarray, random_state: Any) -> np.ndarray:
    """Return word vectors by LSA: a truncated SVD of sublinear tf-idf (Deerwester et al., 1990)."""
    weights = normalize(sublinear_tf_idf(counts, idf), copy=False)
    n_dimensions = min(_DIMENSIONS, *weights.shape)
    documents, _, _ = randomized_svd(weights, n_dimensions, n_iter=3, random_state=random_state)
    vectors = weights.T @ documents
    full_lengths = np.sqrt(np.bincount(weights.indices, weights.data**2, len(vectors)))
    vectors[np.linalg.norm(vectors, axis=1) < _NOISE * full_lengths] = 0
    return _unit_rows(vectors)


def embedded_vectors(embed: Embedding, words: np.ndarray | None) -> np.ndarray:
    """Return the vectors that the user's function gives to the words."""
    if words is None:
        raise ValueError(
            "similarity is a function of words, but X is a matrix whose words are unknown. Pass "
            "text or a DataFrame of counts, or set lda__vocabulary to the words of the columns."
        )
    batches = [
        _embed_batch(embed, words[start : start + _WORDS_PER_CALL].tolist())
        for start in range(0, len(words), _WORDS_PER_CALL)
    ]
    if len(widths := {batch.shape[1] for batch in batches}) > 1:
        raise ValueError(
            f"similarity returned vectors of the lengths {sorted(widths)} in different calls. "
            "A word's vector must not depend on the other words in the list."
        )
    return np.concatenate(batches)


def similarities(vectors: np.ndarray, keywords: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return values in [0, 1], of shape (documents, their keywords, other words)."""
    # One product of the same shape a document, so that its rounding is the same in any batch.
    cosines = np.clip(vectors[keywords] @ vectors[others].T, 0, 1)
    cosines[keywords == NO_WORD] = 0
    cosines[keywords[:, :, np.newaxis] == others] = 1
    return cosines


def _embed_batch(embed: Embedding, words: list[str]) -> np.ndarray:
    n_words, output = len(words), embed(words)
    fix = "It must return one row of numbers for each word, and zeros for a word that it lacks."
    try:
        vectors = np.asarray(output, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"similarity returned no dense array of numbers. {fix}") from error
    if vectors.ndim != 2 or len(vectors) != n_words or vectors.size == 0:
        raise ValueError(f"similarity returned shape {vectors.shape} for {n_words} words. {fix}")
    is_finite = np.isfinite(vectors).all(axis=1)
    if not is_finite.all():
        word = words[is_finite.argmin()]
        raise ValueError(f"similarity returned NaN or infinity for {word!r}. {fix}")
    return _unit_rows(vectors)


def _unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32, copy=False)
