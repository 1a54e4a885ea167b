"""Apply a fitted estimator to each partition of a Dask collection."""

import pickle
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sslda._validation import count_rows
from sslda.dask._client import current_client, ship
from sslda.dask._partitions import first_rows, is_frame, naming_partition, partitions_of
from sslda.text import materialize


def predict(estimator: Any, X: Any, *, method: str = "predict") -> Any:
    """Return a fitted estimator's predictions for a Dask collection, as a lazy collection.

    Parameters
    ----------
    estimator : fitted estimator
        Of any library, a Pipeline too. The workers get a copy of it as it is now.
    X : Dask array, bag, Series or DataFrame
        Each partition must be something that the method takes. The first one is read at once,
        to learn the result's columns.
    method : str, default="predict"
        A method that answers row by row, such as "predict_proba" or "predict_layers".

    Returns
    -------
    result : Dask array, Series or DataFrame
        It has the partitions of X, in their order. It is a DataFrame if the method returns one,
        and a Series if X has an index and the method returns one value a row.

    Examples
    --------
    >>> import dask.bag, sslda
    >>> model = sslda.PageClassifier({"Chess": ["pawn"], "Storage": ["disk"]}, random_state=0)
    >>> _ = model.fit(["Pawn takes rook", "One disk of the RAID failed"])
    >>> pages = dask.bag.from_sequence(["Rook endings", "A new disk"])
    >>> predict(model, pages).compute().tolist()
    ['Chess', 'Storage']
    """
    if not (isinstance(method, str) and callable(getattr(estimator, method, None))):
        raise ValueError(
            f"{type(estimator).__name__} has no method {method!r}. Pass the fitted estimator "
            "first and X second, and name one of its methods."
        )
    partitions = partitions_of(X)
    from dask import delayed

    model = as_delayed(estimator)
    empty = learn_result(model, method, partitions)
    if is_frame(X) and (hasattr(empty, "iloc") or empty.ndim == 1):
        with _keeping_types():  # map_partitions lets the result be assigned to X
            return X.map_partitions(_apply_to_frame, model, method, empty, meta=_as_pandas(empty))
    apply, anchor = delayed(_apply), _Anchor(X, model)
    blocks = [apply(model, method, n, part, empty, anchor) for n, part in enumerate(partitions)]
    sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(blocks)
    return collect(blocks, sizes, empty)


def transform(estimator: Any, X: Any) -> Any:
    """Return a transformer's output for a Dask collection, as a lazy collection.

    This is `predict` with ``method="transform"``. `QualityIndexes` needs no fit.

    Examples
    --------
    >>> import dask.bag, sslda
    >>> articles = dask.bag.from_sequence(["Owls hunt.<ref>Lee</ref>", "Wrens sing."])
    >>> transform(sslda.QualityIndexes(), articles)["citations"].compute().tolist()
    [1.0, 0.0]
    """
    return predict(estimator, X, method="transform")


class _Anchor:
    """Keeps objects alive on the client for as long as a graph that holds it, and travels as None.

    Optimizing a graph drops its futures, so the data of a persisted X would be freed with X.
    """

    def __init__(self, *held: Any) -> None:
        self._held = held

    def __reduce__(self) -> tuple[Any, tuple[()]]:
        return type(None), ()


def as_delayed(estimator: Any) -> Any:
    """Return a copy that all partitions share."""
    import cloudpickle
    from dask import delayed

    if (client := current_client()) is None:
        return delayed(pickle.loads)(cloudpickle.dumps(estimator))
    return delayed(ship(client, estimator))


def learn_result(model: Any, method: str, partitions: list[Any]) -> Any:
    """Return a result of no rows."""
    from dask import delayed

    for number, partition in enumerate(partitions):
        empty = delayed(_try_out)(model, method, number, partition).compute()
        if empty is not None:
            return empty
    raise ValueError("X has 0 samples. Pass at least one row.")


def collect(blocks: list[Any], sizes: Any, empty: Any) -> Any:
    """Join delayed results, of so many rows each, into a collection."""
    if hasattr(empty, "iloc"):
        import dask.dataframe as dd

        with _keeping_types():
            return dd.from_delayed(blocks, meta=empty, verify_meta=False)
    import dask.array as da

    arrays = [
        da.from_delayed(block, (size, *empty.shape[1:]), meta=empty)
        for block, size in zip(blocks, sizes, strict=True)
    ]
    return da.concatenate(arrays, allow_unknown_chunksizes=True)


def _keeping_types() -> Any:
    """Stop Dask from turning every column of objects, such as integer labels, into strings."""
    import dask

    return dask.config.set({"dataframe.convert-string": False})


def _try_out(model: Any, method: str, number: int, partition: Any) -> Any:
    result = _apply(model, method, number, first_rows(materialize(partition)), None)
    if result is None:
        return None
    return result.iloc[:0] if hasattr(result, "iloc") else result[:0]


def _apply_to_frame(
    partition: Any, model: Any, method: str, empty: Any, partition_info: Any = None
) -> Any:
    result = _apply(model, method, partition_info["number"], partition, empty)
    return _as_pandas(result).set_axis(partition.index)


def _as_pandas(result: Any) -> Any:
    import pandas as pd

    return result if hasattr(result, "iloc") else pd.Series(result, dtype=result.dtype)


def _apply(
    model: Any, method: str, number: int, partition: Any, empty: Any, anchor: Any = None
) -> Any:
    partition = materialize(partition)
    n_rows = count_rows(partition)
    if n_rows == 0:
        return empty
    with naming_partition(number):
        result = getattr(model, method)(partition)
    if issparse(result):
        result = result.tocsr()
    elif not hasattr(result, "iloc"):
        result = np.asarray(result)
        # Every partition must have one type, however long its strings are.
        result = result.astype(object) if result.dtype.kind in "SU" else result
    if result.shape[:1] != (n_rows,):
        raise ValueError(
            f"{method} gives a result of shape {result.shape} for {n_rows} rows. "
            "Name a method that answers row by row."
        )
    return result
