"""Tell text from counts, and bring counts into the one form that the kernels read."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array

from sslda._gibbs import MAX_TOKENS
from sslda.text import as_documents, materialize

__all__ = ["as_counts", "as_documents", "as_words", "materialize"]


def as_counts(X: Any) -> csr_array:
    """Return int32 counts above zero with sorted, distinct indices. They may share X's memory."""
    checked = check_array(X, accept_sparse=["csr", "csc", "coo"], ensure_all_finite=False)
    counts = _plain_counts(checked)
    if counts is None:
        counts = _repaired_counts(checked)
    # One kind of array, so that the kernels are compiled once.
    is_narrow = max(counts.nnz, counts.shape[1]) <= np.iinfo(np.int32).max
    index_type = np.int32 if is_narrow else np.int64
    for part, dtype in ("data", np.int32), ("indices", index_type), ("indptr", index_type):
        setattr(counts, part, np.require(getattr(counts, part), dtype, ["C", "A", "W", "E"]))
    return counts


def _plain_counts(checked: Any) -> csr_array | None:
    """Take what a vectorizer gives with little copying. Return None for anything else."""
    if not issparse(checked) or checked.format != "csr" or checked.dtype.kind != "i":
        return None
    if not (checked.data.size and checked.data.min() > 0 and checked.data.max() <= MAX_TOKENS):
        return None
    data = checked.data.astype(np.int32, copy=False)
    counts = csr_array((data, checked.indices, checked.indptr), checked.shape)
    counts.check_format(full_check=True)
    if not counts.has_sorted_indices and counts.shape[1] <= counts.nnz:
        counts = counts.tocsc().tocsr()  # twice as fast as sorting each row
    return counts if counts.has_canonical_format else None


def _repaired_counts(checked: Any) -> csr_array:
    if issparse(checked):
        # Widen first: adding up repeated entries could overflow a narrow type. astype would add
        # them before the indices are checked.
        checked = checked.copy()
        checked.data = checked.data.astype(np.float64, copy=False)
        if checked.format != "coo":
            checked.check_format(full_check=True)
    elif checked.dtype == np.float16:  # SciPy has no sparse float16
        checked = checked.astype(np.float32)
    counts = csr_array(checked, dtype=np.float64)
    counts.sum_duplicates()

    _refuse(counts, ~np.isfinite(counts.data), "X contains NaN or infinity", "Replace it with 0.")
    _refuse(
        counts,
        counts.data < 0,
        "Negative values in data",
        "Pass word counts as they are, without centring or signed hashing.",
    )
    _refuse(
        counts,
        counts.data > MAX_TOKENS,
        f"A count is too large, above the limit of {MAX_TOKENS:,}",
        "Check that this column holds word counts, not ids or times.",
    )
    whole = np.ceil(counts.data).astype(np.int32)
    if np.any(whole != counts.data):
        warnings.warn(
            "X has fractional counts, which were rounded up. The likely cause is tf-idf "
            "weighting; LDA needs plain counts, as CountVectorizer gives.",
            DataConversionWarning,
            stacklevel=2,
        )
    counts.data = whole
    counts.eliminate_zeros()
    return counts


def _refuse(counts: csr_array, is_bad: np.ndarray, fault: str, fix: str) -> None:
    if is_bad.any():
        entry = is_bad.argmax()
        row = np.searchsorted(counts.indptr, entry, side="right") - 1
        column, value = counts.indices[entry], counts.data[entry]
        raise ValueError(f"{fault}: row {row}, column {column} is {value:g}. {fix}")


def as_words(vocabulary: Any) -> np.ndarray:
    """Return the words in column order, from a sequence or a mapping of word to column."""
    if isinstance(vocabulary, Mapping):
        if set(vocabulary.values()) != set(range(len(vocabulary))):
            raise ValueError("vocabulary must map its words to columns 0, 1, 2, ..., each once.")
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    if isinstance(vocabulary, str | Set | Iterator) or not isinstance(vocabulary, Iterable):
        raise ValueError(
            "vocabulary must be a list of words in column order, or a dict from word to column, "
            f"not a {type(vocabulary).__name__}."
        )
    words = list(vocabulary)
    for word, times in Counter(words).items():
        if not isinstance(word, str):
            raise ValueError(f"vocabulary holds {word!r}. Every word must be a string.")
        if times > 1:
            raise ValueError(f"vocabulary holds {word!r} {times} times. Merge those columns.")
    return np.array([str(word) for word in words], dtype=object)
