"""Compare the installed LDA libraries: tokens a second, time to a perplexity, and peak memory.

The libraries take turns, so that a noisy spell hits them alike. tomotopy gets the instruction set
and parallel scheme that were fastest in a short trial.
"""

import argparse
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import machine
from libraries import ALPHA, BETA, TRAINERS, Job, run
from matrices import generate_counts, hold_out, read_counts
from scipy.sparse import save_npz
from throughput_report import print_rows, print_table_head, summarize, write_files

_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "TOMOTOPY_ISA": "avx2"}
_STOPS = 1 / 12, 1 / 6, 1 / 3, 1 / 2, 3 / 4, 1


def positive(text: str) -> int:
    if float(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(float(text))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", nargs="?", type=Path, help="lines of text, .jsonl, a folder or .npz counts")
    add("--generate", type=positive, default=2_000_000, help="the tokens to draw, with no corpus")
    add("--min-df", type=positive, default=5, help="the fewest documents that a word must be in")
    add("--topics", type=positive, nargs="+", default=[50])
    add("--threads", type=positive, nargs="+", default=[1])
    add("--libraries", nargs="+", choices=list(TRAINERS), default=list(TRAINERS))
    add("--sweeps", type=positive, default=60)
    add("--repeats", type=positive, default=1)
    add("--held-out", type=float, default=0.05, help="a share of the documents; 0 for speed alone")
    add("--perplexity", type=float, help="to be reached; by default 5%% above the lowest")
    add("--max-seconds", type=float, default=120, help="end a run at its next score after this")
    add("--avx2", action="store_true", help="hold Numba and tomotopy to AVX2")
    add("--out", type=Path, default=Path("build/throughput"), help="for OUT.json and OUT.png")
    options = parser.parse_args()
    if not 0 <= options.held_out < 1:
        parser.error("--held-out must be at least 0 and below 1")
    if options.perplexity and not options.held_out:
        parser.error("--perplexity needs a --held-out above 0")
    return options


def installed_versions(names: list[str]) -> dict[str, str]:
    versions = {}
    for name in names:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            print(f"{name} is not installed, and is left out.")
    return versions


def run_apart(job: Job) -> dict[str, Any]:
    """Run a job in a new process, which has its own peak memory and environment."""
    blas = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    with (
        mock.patch.dict(os.environ, blas | job.environment),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(run, job).result()


def at_its_best(job: Job) -> Job:
    if job.library != "tomotopy":
        return job
    environments = [job.environment]
    if "TOMOTOPY_ISA" not in job.environment and machine.has_avx512():
        environments.append({"TOMOTOPY_ISA": "avx2"})
    schemes = ["NONE"] if job.threads == 1 else ["PARTITION", "COPY_MERGE"]
    choices = [replace(job, environment=e, scheme=s) for e, s in product(environments, schemes)]
    if len(choices) == 1:
        return choices[0]
    trial = (min(10, max(2, 1000 // job.n_topics)),)
    return min(choices, key=lambda job: run_apart(replace(job, stops=trial))["curve"][0]["seconds"])


def main() -> None:
    options = parse_options()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    versions = installed_versions(options.libraries)
    if options.corpus:
        train, test = hold_out(read_counts(options.corpus, options.min_df), options.held_out)
    else:
        train, test = hold_out(generate_counts(options.generate), options.held_out)
    if not train.nnz or (options.held_out and not test.nnz):
        raise SystemExit("The corpus is too small to split. Give more, or change --held-out.")
    n_tokens = int(train.data.sum())
    report = {
        "machine": machine.describe() | {"held_to_avx2": options.avx2},
        "versions": versions,
        "corpus": {"documents": train.shape[0], "words": train.shape[1], "tokens": n_tokens},
        "priors": {"alpha": ALPHA, "beta": BETA},
    }
    for part in report.values():
        print(", ".join(f"{name}: {value}" for name, value in part.items()))
    print_table_head()

    shares = _STOPS if options.held_out else [1]
    stops = tuple(sorted({max(1, round(share * options.sweeps)) for share in shares}))
    max_seconds = options.max_seconds
    environment = _AVX2 if options.avx2 else {}
    report["rows"] = []
    with tempfile.TemporaryDirectory() as folder:
        save_npz(Path(folder, "train.npz"), train, compressed=False)
        save_npz(Path(folder, "test.npz"), test, compressed=False)
        del train
        for n_topics, threads in product(options.topics, options.threads):
            job = Job("", Path(folder), n_topics, threads, stops, max_seconds, 0, environment)
            names = [name for name in versions if name != "lda" or threads == 1]
            jobs = [at_its_best(replace(job, library=name)) for name in names]
            runs = {name: [] for name in names}
            for seed, job in product(range(options.repeats), jobs):
                runs[job.library].append(run_apart(replace(job, seed=seed)))
            cycles = report["machine"]["ghz"] * 1e9 * threads
            rows = summarize(runs, n_tokens, cycles, options.perplexity)
            rows = [{"topics": n_topics, "threads": threads, **row} for row in rows]
            print_rows(rows, n_tokens)
            report["rows"] += rows
    write_files(report, options.out)


if __name__ == "__main__":
    main()
