"""Cut any Dask collection into partitions of whole rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import hstack, issparse

from sslda._validation import count_rows, take_rows


def is_collection(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def is_frame(X: Any) -> bool:
    return is_collection(X) and hasattr(X, "divisions")


def partitions_of(X: Any, name: str = "X") -> list[Any]:
    """Return a delayed value for each partition, in the order of the rows."""
    if not (is_collection(X) and hasattr(type(X), "to_delayed")):  # a Delayed has any attribute
        raise TypeError(
            f"{name} is a {type(X).__name__}. Pass a Dask array, bag, Series or DataFrame; "
            "their from_delayed functions make one of delayed partitions."
        )
    from dask import delayed

    # Optimized twice, an array's graph gives one key two meanings, which the scheduler warns of.
    parts = X.to_delayed(optimize_graph=not hasattr(X, "chunks"))
    if not isinstance(parts, np.ndarray):
        return list(parts)
    if parts.ndim not in (1, 2):
        raise ValueError(f"{name} has {parts.ndim} dimensions. Pass one row for each document.")
    rows = parts.reshape(len(parts), -1)
    return [row[0] if len(row) == 1 else delayed(_side_by_side)(*row) for row in rows]


def _side_by_side(*blocks: Any) -> Any:
    return hstack(blocks, format="csr") if issparse(blocks[0]) else np.hstack(blocks)


def first_rows(partition: Any) -> Any:
    """Return enough of a partition to tell what kind of data it holds."""
    return take_rows(partition, np.arange(min(count_rows(partition), 5)))


@contextmanager
def naming_partition(number: int, name: str = "X") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This is about partition {number} of {name}, and counts rows from there.")
        raise
