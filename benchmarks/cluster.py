"""A fit on Dask beside one on local threads: throughput, bytes moved and memory. It needs Linux."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import dask.array as da
import numpy as np
import psutil
from corpora import print_header, print_row, span, timed
from dask import delayed
from distributed import Client
from scipy.sparse import csr_array, load_npz, save_npz, vstack

from sslda import SemiSupervisedLDA
from sslda.benchmark._corpus import generate_counts
from sslda.benchmark._machine import describe, peak_bytes, restart_peak
from sslda.dask import DaskSemiSupervisedLDA
from sslda.dask._coordinator import Coordinator

N_FILES = 16


def start_cluster(n_workers: int) -> Client:
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": None}
    return Client(n_workers=n_workers, threads_per_worker=1, **options)


def cut(counts: csr_array, n_blocks: int) -> list[csr_array]:
    return [counts[rows] for rows in np.array_split(np.arange(counts.shape[0]), n_blocks)]


def as_array(blocks: list, n_words: int) -> da.Array:
    empty = csr_array((0, n_words), dtype=np.int32)
    arrays = [da.from_delayed(delayed(block), (np.nan, n_words), meta=empty) for block in blocks]
    return da.concatenate(arrays, allow_unknown_chunksizes=True)


def in_blocks(client: Client, counts: csr_array, n_blocks: int) -> da.Array:
    return as_array(client.scatter(cut(counts, n_blocks)), counts.shape[1])


def write_corpus(files: list[Path], n_tokens: int) -> tuple[int, int]:
    counts = generate_counts(n_tokens).astype(np.int32)
    for file, block in zip(files, cut(counts, len(files)), strict=True):
        save_npz(file, block, compressed=False)
    return int(counts.sum()), counts.shape[1]


def fit_locally(files: list[Path], params: dict) -> tuple[float, int]:
    """Return the seconds of a fit to counts in memory, and the peak bytes of the process."""
    counts = vstack([load_npz(file) for file in files], format="csr")
    SemiSupervisedLDA(**{**params, "max_iter": 1}).fit(counts)  # loads the kernels
    restart_peak()
    return timed(SemiSupervisedLDA(n_jobs=2, **params).fit, counts), peak_bytes()


def in_new_process(work, *arguments):
    """Keep the corpus out of the client, whose memory is measured."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def meters() -> np.ndarray:
    return np.array([time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent])


def fit_on(client: Client, X: da.Array, params: dict) -> list[float]:
    """Return the seconds; those and the bytes to start, and of a further sweep; and two peaks."""

    def run_and_note(coordinator, priors):
        result = run(coordinator, priors)
        readings.append(meters())
        return result

    client.run(restart_peak), restart_peak()
    run, readings = Coordinator.run, [meters()]
    with patch.object(Coordinator, "run", run_and_note):  # its first call is of sweep 1 alone
        seconds = timed(DaskSemiSupervisedLDA(**params).fit, X)
    a_sweep = (readings[-1] - readings[1]) / (params["max_iter"] - 1)
    time.sleep(1)  # for the workers to free their shards
    peaks = peak_bytes(), max(client.run(peak_bytes).values())
    return [seconds, *(readings[1] - readings[0]), *a_sweep, *peaks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=21_000_000)
    parser.add_argument("--topics", type=int, default=50)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--sweeps", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    params = {
        "n_components": options.topics,
        "max_iter": options.sweeps,
        "tol": 0,
        "random_state": 0,
    }

    with tempfile.TemporaryDirectory() as folder, start_cluster(options.workers) as client:
        files = [Path(folder, f"{number}.npz") for number in range(N_FILES)]
        n_tokens, n_words = in_new_process(write_corpus, files, options.tokens)
        X = as_array(list(map(delayed(load_npz), files)), n_words)
        fit_on(client, X, {**params, "max_iter": 2})  # loads the kernels
        idle = restart_peak() / 1e6, max(client.run(restart_peak).values()) / 1e6
        runs = [
            [*in_new_process(fit_locally, files, params), *fit_on(client, X, params)]
            for _ in range(options.repeats)
        ]
    local, local_peak, seconds, start, start_bytes, sweep, sweep_bytes, *peaks = np.transpose(runs)

    work = n_tokens * options.sweeps / 1e6
    print(describe(), f"\n{n_tokens:,} tokens, {n_words:,} words\n")
    print_header("figure", "value")
    for row in [
        ("M tokens/s, two local threads", span(work / local)),
        ("M tokens/s, the workers", span(work / seconds)),
        ("workers ÷ threads", span(local / seconds, 2)),
        ("seconds to read the files, start and sweep once", span(start)),
        ("ms a further sweep", span(sweep * 1e3, 0)),
        ("MB moved to start", span(start_bytes / 1e6)),
        ("MB moved a sweep", span(sweep_bytes / 1e6, 2)),
        ("peak MB, client with scheduler", f"{peaks[0].max() / 1e6:.0f} (idle {idle[0]:.0f})"),
        ("peak MB, a worker", f"{peaks[1].max() / 1e6:.0f} (idle {idle[1]:.0f})"),
        ("peak MB, the local fit", f"{local_peak.max() / 1e6:.0f}"),
    ]:
        print_row(row)


if __name__ == "__main__":
    main()
