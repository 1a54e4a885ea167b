"""Cut any Dask collection into partitions of whole rows, and apply a fitted estimator to each."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import hstack, issparse

from sslda._validation import count_rows, take_rows
from sslda.text import materialize

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from distributed import Client, Future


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
    meta = infer_meta(model, method, partitions)
    if is_frame(X) and (hasattr(meta, "iloc") or meta.ndim == 1):
        with _keeping_types():  # map_partitions lets the result be assigned to X
            return X.map_partitions(_apply_to_frame, model, method, meta, meta=_as_pandas(meta))
    apply, keep = delayed(_apply), _KeepAlive(X, model)
    blocks = [apply(model, method, n, part, meta, keep) for n, part in enumerate(partitions)]
    sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(blocks)
    return concatenate(blocks, sizes, meta)


def transform(estimator: Any, X: Any) -> Any:
    """Return a transformer's output for a Dask collection, as a lazy collection.

    This is `predict` with ``method="transform"``. `QualityIndexes` needs no fit.

    Parameters
    ----------
    estimator : fitted transformer
        Of any library, a Pipeline too. The workers get a copy of it as it is now.
    X : Dask array, bag, Series or DataFrame
        Each partition must be something that the transformer takes.

    Returns
    -------
    result : Dask array, Series or DataFrame
        It has the partitions of X, in their order.

    Examples
    --------
    >>> import dask.bag, sslda
    >>> articles = dask.bag.from_sequence(["Owls hunt.<ref>Lee</ref>", "Wrens sing."])
    >>> transform(sslda.QualityIndexes(), articles)["citations"].compute().tolist()
    [1.0, 0.0]
    """
    return predict(estimator, X, method="transform")


def is_collection(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def is_frame(X: Any) -> bool:
    return is_collection(X) and hasattr(X, "divisions")


def partitions_of(X: Any, name: str = "X") -> list["Delayed"]:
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


def current_client() -> "Client | None":
    """Return the client, or None if there is none."""
    try:
        from distributed import get_client

        return get_client()
    except (ImportError, ValueError):
        return None


def broadcast(client: "Client", value: Any) -> "Future":
    """Return a future of a copy. Unlike scattered data, it outlives the workers that hold it."""
    import dask

    # Dask would advise scattering it.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return client.submit(_Opaque.get, _Opaque(value), pure=False)


class _Opaque:
    """Keeps Dask from searching a value for futures."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def get(self) -> Any:
        return self._value


class _KeepAlive:
    """Keeps objects alive on the client for as long as a graph that holds it, and travels as None.

    Optimizing a graph drops its futures, so the data of a persisted X would be freed with X.
    """

    def __init__(self, *held: Any) -> None:
        self._held = held

    def __reduce__(self) -> tuple[Any, tuple[()]]:
        return type(None), ()


def as_delayed(estimator: Any) -> "Delayed":
    """Return a copy that all partitions share."""
    import cloudpickle
    from dask import delayed

    if (client := current_client()) is None:
        return delayed(pickle.loads)(cloudpickle.dumps(estimator))
    return delayed(broadcast(client, estimator))


def infer_meta(model: "Delayed", method: str, partitions: list["Delayed"]) -> Any:
    """Return a result of no rows, which tells Dask the type and columns of the others."""
    from dask import delayed

    for number, partition in enumerate(partitions):
        meta = delayed(_meta_of)(model, method, number, partition).compute()
        if meta is not None:
            return meta
    raise ValueError("X has 0 samples. Pass at least one row.")


def concatenate(blocks: list[Any], sizes: Any, meta: Any) -> Any:
    """Join delayed results, of so many rows each, into a collection."""
    if hasattr(meta, "iloc"):
        import dask.dataframe as dd

        with _keeping_types():
            return dd.from_delayed(blocks, meta=meta, verify_meta=False)
    import dask.array as da

    arrays = [
        da.from_delayed(block, (size, *meta.shape[1:]), meta=meta)
        for block, size in zip(blocks, sizes, strict=True)
    ]
    return da.concatenate(arrays, allow_unknown_chunksizes=True)


def _keeping_types() -> Any:
    """Stop Dask from turning every column of objects, such as integer labels, into strings."""
    import dask

    return dask.config.set({"dataframe.convert-string": False})


def _meta_of(model: Any, method: str, number: int, partition: Any) -> Any:
    result = _apply(model, method, number, first_rows(materialize(partition)), None)
    if result is None:
        return None
    return result.iloc[:0] if hasattr(result, "iloc") else result[:0]


def _apply_to_frame(
    partition: Any, model: Any, method: str, meta: Any, partition_info: Any = None
) -> Any:
    result = _apply(model, method, partition_info["number"], partition, meta)
    return _as_pandas(result).set_axis(partition.index)


def _as_pandas(result: Any) -> Any:
    import pandas as pd

    return result if hasattr(result, "iloc") else pd.Series(result, dtype=result.dtype)


def _apply(
    model: Any, method: str, number: int, partition: Any, meta: Any, keep: Any = None
) -> Any:
    partition = materialize(partition)
    n_rows = count_rows(partition)
    if n_rows == 0:
        return meta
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
