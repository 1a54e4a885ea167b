"""Count, select and weigh the rows of anything that scikit-learn accepts as X."""

from typing import Any

import numpy as np
from scipy.sparse import issparse


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: np.ndarray) -> Any:
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if issparse(X):
        return X.tocsr()[rows]
    if hasattr(X, "shape"):
        return X[rows]
    return [X[row] for row in rows]


def read_weights(sample_weight: Any, is_labelled: np.ndarray) -> np.ndarray:
    """Return one checked weight a row, which is 1 if none are given."""
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(len(is_labelled), weights)
    if weights.shape != is_labelled.shape:
        raise ValueError(
            f"sample_weight has shape {weights.shape}. Give one weight to each of the "
            f"{len(is_labelled)} rows, the unlabelled ones too."
        )
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError("sample_weight has negative, NaN or infinite values. Use 0 or more.")
    if not weights[is_labelled].any():
        raise ValueError("sample_weight is zero for every labelled row. Give some a weight.")
    return weights
