"""Read X as a list of documents, whatever holds them."""

from collections.abc import Iterable, Iterator, Mapping, Set
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import issparse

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
