"""Tell text from counts, and bring counts into the one form that the kernels read."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array

from sslda._gibbs.limits import MAX_TOKENS
from sslda._labels import is_missing


def materialize(X: Any) -> Any:
    """Return something that can be read twice."""
    return list(X) if isinstance(X, Iterator) else X


def as_documents(X: Any, strings_only: bool) -> list[Any] | None:
    """Return X as a list of documents, or None if it is meant as counts.

    A user's own vectorizer may read more than strings, such as paths or lists of tokens.
    """
    if isinstance(X, str | bytes):
        raise ValueError("X is a single string. Pass a list of documents, such as [text].")
    rows = _rows_that_may_be_text(X)
    if rows is None:
        return None
    if not rows:
        raise ValueError("X has 0 samples. Pass at least one document.")
    if not any(isinstance(row, str | bytes) for row in rows) and any(map(_is_numeric, rows)):
        return None
    for number, row in enumerate(rows):
        if isinstance(row, str | bytes):
            continue
        if is_missing(row):
            raise ValueError(
                f'Row {number} of X is {row!r}, not text. Replace missing documents with "", '
                'for example with fillna("").'
            )
        if strings_only:
            raise ValueError(
                f"Row {number} of X is a {type(row).__name__}, not text. Pass one string a "
                "document (join tokens with spaces), or a vectorizer that can read it."
            )
    return rows


def _rows_that_may_be_text(X: Any) -> list[Any] | None:
    if issparse(X):
        return None
    if isinstance(X, Mapping | Set):
        raise ValueError(f"X is a {type(X).__name__}. Pass the documents as a list, in order.")
    if hasattr(X, "iloc") and X.ndim == 2:
        if all(dtype.kind in "biuf" for dtype in X.dtypes):
            return None
    elif not hasattr(X, "__array__"):
        return list(X) if isinstance(X, Iterable) else None
    array = np.asarray(X)
    is_blank = array.ndim == 1 and array.dtype.kind == "f" and np.isnan(array).all()
    if not (is_blank or array.dtype.kind in "OSTU") or array.ndim not in (1, 2):
        return None
    if array.ndim == 1 or array.shape[1] == 1:
        return array.ravel().tolist()
    if any(isinstance(cell, str | bytes) for cell in array.flat):
        raise ValueError(
            f"X has {array.shape[1]} columns, and text among them. Pass the one column that "
            "holds the documents, or only columns of counts."
        )
    return None


def _is_numeric(row: Any) -> bool:
    if isinstance(row, list | tuple | np.ndarray):
        return len(row) > 0 and isinstance(row[0], Number | np.bool_)
    return isinstance(row, Number) and not is_missing(row)


def as_counts(X: Any) -> csr_array:
    """Return a copy with int32 counts above zero, and sorted, distinct indices."""
    checked = check_array(X, accept_sparse=["csr", "csc", "coo"], ensure_all_finite=False)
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
    # One index type, so that the kernels are compiled once.
    if max(counts.nnz, counts.shape[1]) <= np.iinfo(np.int32).max:
        counts.indices = counts.indices.astype(np.int32, copy=False)
        counts.indptr = counts.indptr.astype(np.int32, copy=False)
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
