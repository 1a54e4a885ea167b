"""Real clusters of worker processes on loopback, and collections to run on them."""

import multiprocessing
import os
import signal
import time

import dask
import dask.array as da
import numpy as np

_PRELOADED = ["distributed", "dask.array", "dask.bag", "dask.dataframe", "pytest", "sslda.dask"]


def start_cluster(n_workers=2, **options):
    """Return a client, whose cluster closes with it."""
    from distributed import Client
    from distributed.utils import get_mp_context

    if "forkserver" in multiprocessing.get_all_start_methods():
        # Workers, and those that replace killed ones, are then spared seconds of imports each.
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"})
        get_mp_context().set_forkserver_preload(_PRELOADED)
    options = {"threads_per_worker": 1, "dashboard_address": "127.0.0.1:0", **options}
    return Client(n_workers=n_workers, host="127.0.0.1", **options)


def in_blocks(counts, n_blocks):
    """Cut a sparse matrix into a Dask array, without Dask's warning of a large graph."""
    from distributed import get_client

    rows = np.array_split(np.arange(counts.shape[0]), n_blocks)
    futures = [get_client().submit(lambda block: block, counts[own], pure=False) for own in rows]
    return from_futures(futures, [len(own) for own in rows], counts)


def from_futures(futures, sizes, like):
    blocks = [
        da.from_delayed(dask.delayed(future), (size, like.shape[1]), meta=like[:0])
        for future, size in zip(futures, sizes, strict=True)
    ]
    return da.concatenate(blocks)


def kill_workers(client, which):
    """Kill some workers' processes, by their place among the sorted addresses."""
    for _, pid in sorted(client.run(os.getpid).items())[which]:
        os.kill(pid, signal.SIGKILL)


def count_shards():
    from sslda.dask._shard import _SHARDS

    return len(_SHARDS)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
