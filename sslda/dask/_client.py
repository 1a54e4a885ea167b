"""Find the current client, and send things to its workers."""

from typing import Any


def current_client() -> Any:
    """Return the client, or None if there is none."""
    try:
        from distributed import get_client

        return get_client()
    except (ImportError, ValueError):
        return None


def require_client() -> Any:
    client = current_client()
    if client is None:
        raise RuntimeError(
            "Fitting on a Dask collection needs a running dask.distributed Client. Install "
            "sslda's dask extra, and start one first, as in Client(LocalCluster())."
        )
    return client


class _Parcel:
    """Keeps Dask from searching a value for futures."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value


def ship(client: Any, value: Any) -> Any:
    """Return a future of a copy. Unlike scattered data, it outlives the workers that hold it."""
    import dask

    # Dask would advise scattering it.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return client.submit(_Parcel.open, _Parcel(value), pure=False)
