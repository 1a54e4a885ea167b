"""The output of a user's transformer, as evidence."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from sslda.text import html_to_text, is_binary


class ExtraFeatures:
    """Gives a transformer the pages' text, and scales its output to rows of about length 1."""

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit_transform(self, pages: list[str | bytes]) -> Any:
        table = _checked(self.transformer.fit_transform(_texts(pages)), len(pages))
        # Scaling sparse columns one by one would blow up the rare ones.
        is_dense = not issparse(table)
        self._scaler = StandardScaler(with_mean=is_dense, with_std=is_dense).fit(table)
        table = self._scaler.transform(table)
        self._length = float(np.sqrt((table * table).sum() / len(pages))) or 1.0
        return (table / self._length).astype(np.float32)

    def transform(self, pages: list[str | bytes]) -> Any:
        table = _checked(self.transformer.transform(_texts(pages)), len(pages))
        if table.shape[1] != self._scaler.n_features_in_:
            raise ValueError(
                f"extra_features returned {table.shape[1]} columns, but "
                f"{self._scaler.n_features_in_} in fit. It must return the same ones each time."
            )
        return (self._scaler.transform(table) / self._length).astype(np.float32)


def _texts(pages: list[str | bytes]) -> list[str]:
    return ["" if is_binary(page) else html_to_text(page) for page in pages]


def _checked(output: Any, n_pages: int) -> Any:
    try:
        table = check_array(output, accept_sparse="csr", dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"extra_features must return a table of finite numbers. {str(error).splitlines()[0]}"
        ) from error
    if table.shape[0] != n_pages:
        raise ValueError(
            f"extra_features returned {table.shape[0]} rows for {n_pages} pages. "
            "It must return one row a page."
        )
    return csr_array(table) if issparse(table) else table
