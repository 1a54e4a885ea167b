"""Run every library's jobs in turn, each in a new process."""

import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import metadata
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import save_npz

from sslda import __version__
from sslda._validation import check_choice, check_integer, check_real
from sslda.benchmark import _machine, _report
from sslda.benchmark._corpus import generate_counts, hold_out, read_counts
from sslda.benchmark._libraries import ALPHA, AUTO, BETA, LIBRARIES, RANDOM, Job, unigram_perplexity

_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "TOMOTOPY_ISA": "avx2"}
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# Not multiprocessing, which would run a caller's unguarded script again.
_WORKER = "import sys, sslda.benchmark._libraries as jobs; jobs.run_saved_job(sys.argv[1])"
# With more topics in a document, a sampler needs hundreds of sweeps to beat a unigram model.
_DRAWN_ALPHA = 0.02
_SKIPPED_STARTS = {"both": None, "auto": RANDOM, "random": AUTO}


def compare_libraries(
    data: Any = None,
    topics: int | Sequence[int] = 50,
    *,
    threads: int | Sequence[int] = 1,
    libraries: str | Sequence[str] | None = None,
    init: str = "both",
    sweeps: int = 60,
    max_seconds: float | None = None,
    budget: float | None = None,
    perplexity: float | None = None,
    margin: float | None = None,
    held_out: float = 0.05,
    repeats: int = 1,
    min_df: int = 5,
    generate: int = 1_200_000,
    avx2: bool = False,
    out: str | PathLike[str] | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Measure tokens a second, seconds to a held-out perplexity, and peak memory.

    Every library gets the same counts, with alpha = 0.1 and beta = 0.01 fixed, in a process of its
    own. sslda is charged for a whole `fit`, but not for compiling its kernels. A library that
    fails is left out, with a warning.

    Parameters
    ----------
    data : path, iterable of str, or matrix of counts, default=None
        A path is any source of `read_pages`, a file with one document a line, or a .npz file from
        `scipy.sparse.save_npz`. None draws a corpus from a topic model.
    topics : int or list of int, default=50
        The numbers of topics.
    threads : int or list of int, default=1
        The numbers of threads. `lda` runs only with one.
    libraries : str or list of str, default=None
        Of "sslda", "tomotopy", "topica", "lda", "gensim" and "scikit-learn". None means all that
        are installed.
    init : {"both", "auto", "random"}, default="both"
        The starts of sslda that get a row. "random" is the one to compare by tokens a second, and
        "auto" by the seconds to a perplexity.
    sweeps : int, default=60
        The most sweeps, or variational passes, of a run.
    max_seconds : float, default=None
        A run ends at its first score after so long. None means 30, or 2 without `data`.
    budget : float, default=None
        Seconds for each library, in place of both `sweeps` and `max_seconds`. sslda stops sooner
        if it reaches the target.
    perplexity : float, default=None
        The target. None means the best that a peer reaches, or with no peer, a `margin` of 0.05.
    margin : float, default=None
        Puts the target this share above the lowest perplexity of any library, sslda included.
    held_out : float, default=0.05
        The share of the documents to score on. 0 measures only speed and memory.
    repeats : int, default=1
        The runs of each method, with different seeds. The libraries take turns.
    min_df : int, default=5
        In text, the fewest documents that a word must be in. English stop words are dropped too.
    generate : int, default=1_200_000
        About how many tokens to draw, without `data`.
    avx2 : bool, default=False
        Whether to hold sslda and tomotopy to AVX2.
    out : str or path, default=None
        Write every run to this name plus ".json", and with matplotlib, a plot to it plus ".png".
    verbose : int, default=0
        Above 0, print the table as it is measured.

    Returns
    -------
    table : DataFrame
        A row for each of `topics`, `threads`, `library` and `method`, with medians over the
        repeats. `sweeps`, `seconds`, `perplexity` and the samplers' `log_likelihood_per_token` are
        those at a run's end. The others are `tokens_per_second`, `target_perplexity`,
        `seconds_to_target`, `peak_mb`, and a peer's two ratios, `sslda_is_faster_by` and
        `sslda_is_sooner_by`. NaN marks what was not reached or does not apply, and memory off
        Linux. `attrs` holds the `machine`, `versions`, `corpus`, `priors`, and who was `left_out`.
    """
    topics, threads = _as_list("topics", topics), _as_list("threads", threads)
    names = list(LIBRARIES) if libraries is None else _as_list("libraries", libraries)
    for name in names:
        check_choice("libraries", name, LIBRARIES)
    check_choice("init", init, _SKIPPED_STARTS)
    wholes = {"sweeps": sweeps, "repeats": repeats, "min_df": min_df, "generate": generate}
    for name, value in (
        *product(["topics"], topics),
        *product(["threads"], threads),
        *wholes.items(),
    ):
        check_integer(name, value, 1)
    check_real("topics", max(topics), 1, np.iinfo(np.uint16).max)
    check_real("held_out", held_out, 0, 0.99)
    limits = {"max_seconds": max_seconds, "budget": budget, "perplexity": perplexity}
    for name, limit in (limits | {"margin": margin}).items():
        if limit is not None:
            check_real(name, limit, 0, np.inf if name == "max_seconds" else 1e9)
    if not held_out and (perplexity or budget is not None):
        raise ValueError("perplexity= and budget= need scores, so held_out= must be above 0.")
    if out is not None:
        _report.check_files(Path(out), data)
    if budget is not None:
        sweeps, max_seconds = sys.maxsize, budget
    elif max_seconds is None:
        max_seconds = 2 if data is None else 30

    counts = generate_counts(generate, _DRAWN_ALPHA) if data is None else read_counts(data, min_df)
    train, test = hold_out(counts, held_out)
    n_tokens = int(train.data.sum())
    unigram = unigram_perplexity(train, test) if held_out else None
    versions = {name: version for name in names if (version := _version(name))}
    report: dict[str, Any] = {
        "machine": _machine.describe() | {"held_to_avx2": bool(avx2)},
        "versions": versions,
        "corpus": {"documents": train.shape[0], "words": train.shape[1], "tokens": n_tokens},
        "priors": {"alpha": ALPHA, "beta": BETA},
    }
    report["corpus"]["unigram_perplexity"] = unigram and round(unigram, 1)
    left_out = [
        f"{name} is not installed, and is left out." for name in names if name not in versions
    ]
    if verbose:
        _report.print_head(report, left_out)
    elif libraries is not None and left_out:
        warnings.warn(" ".join(left_out), UserWarning, stacklevel=2)

    def good_enough(peers_best: float) -> float:
        return 0 if budget is None else perplexity or (peers_best if margin is None else 0)

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        save_npz(Path(folder, "train.npz"), train, compressed=False)
        save_npz(Path(folder, "test.npz"), test, compressed=False)
        del counts, train
        for n_topics, n_threads in product(map(int, topics), map(int, threads)):
            shared = Path(folder), n_topics, n_threads, int(sweeps), max_seconds
            jobs = [
                Job(name, method, *shared, _AVX2 if avx2 else {}, is_scored=held_out > 0)
                for name in versions
                for method in LIBRARIES[name].methods
                if method != _SKIPPED_STARTS[init] and (name != "lda" or n_threads == 1)
            ]
            runs = _take_turns(jobs, repeats, good_enough, left_out)
            cycles = report["machine"]["ghz"] * 1e9 * n_threads
            for row in _report.summarize(runs, n_tokens, cycles, perplexity, margin, unigram):
                rows.append({"topics": n_topics, "threads": n_threads} | row)
                if verbose:
                    _report.print_row(rows[-1], n_tokens)
    if not rows:
        raise ValueError(" ".join(["No library was measured.", *left_out]))
    report["left_out"] = left_out
    if verbose:
        _report.print_notes(rows, unigram)
    if out is not None:
        _report.write_files(report | {"rows": rows}, Path(out), verbose)
    table = pd.DataFrame([_report.medians(row, n_tokens) for row in rows])
    table.attrs.update(report)
    return table


def _as_list(name: str, given: Any) -> list[Any]:
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    if not (values := [given] if is_one else list(dict.fromkeys(given))):
        raise ValueError(f"{name} is empty. Give at least one.")
    return values


def _version(name: str) -> str | None:
    try:
        return __version__ if name == "sslda" else metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _take_turns(
    jobs: list[Job], repeats: int, good_enough: Callable[[float], float], left_out: list[str]
) -> _report.Runs:
    """Repeat the jobs in turns, so that a noisy spell hits all alike. Drop any that fails."""
    runs: _report.Runs = {(job.library, job.method): [] for job in jobs}
    # The peers go first, so that sslda knows what it has to reach.
    jobs = sorted(jobs, key=lambda job: job.library == "sslda")
    for seed, (turn, job) in product(range(repeats), enumerate(jobs)):
        if (key := (job.library, job.method)) not in runs:
            continue
        job = jobs[turn]
        try:
            if job.library == "tomotopy" and seed == 0:
                job = jobs[turn] = _fastest_tomotopy(job)
            if job.library == "sslda":
                peers = [run for (name, _), own in runs.items() if name != "sslda" for run in own]
                best = min(map(_report.lowest_perplexity, peers), default=0)
                job = replace(job, good_enough=good_enough(best))
            runs[key].append(_run_apart(replace(job, seed=seed)))
        except ChildProcessError as error:
            del runs[key]
            case = f"{job.library} ({job.method}, K = {job.n_topics}, threads = {job.threads})"
            left_out.append(f"{case} failed, and is left out: {error}")
            warnings.warn(left_out[-1], UserWarning, stacklevel=3)
    return runs


def _run_apart(job: Job) -> dict[str, Any]:
    """Run a job in a new process, which has its own peak memory and environment, and may crash."""
    file, log = job.folder / "job.pickle", job.folder / "log.txt"
    file.write_bytes(pickle.dumps(job))
    environment = os.environ | _ONE_THREAD | job.environment
    environment["RAYON_NUM_THREADS"] = str(job.threads)  # topica's
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    # A pipe would be held open by the workers of a library that has crashed.
    with log.open("wb") as output:
        command = [sys.executable, "-P", "-c", _WORKER, str(file)]
        status = subprocess.call(command, env=environment, stdout=output, stderr=output)
    if status < 0:
        raise ChildProcessError(f"signal {-status} ended it. It crashed, or the memory ran out.")
    if status:
        lines = log.read_text("utf-8", "replace").strip().splitlines()
        raise ChildProcessError(lines[-1] if lines else f"its exit status was {status}.")
    return pickle.loads(file.read_bytes())


def _fastest_tomotopy(job: Job) -> Job:
    """Choose its instruction set and parallel scheme by a short trial."""
    environments = [job.environment]
    if "TOMOTOPY_ISA" not in job.environment and _machine.has_avx512():
        environments.append({"TOMOTOPY_ISA": "avx2"})
    schemes = ["NONE"] if job.threads == 1 else ["PARTITION", "COPY_MERGE"]
    choices = [replace(job, environment=e, scheme=s) for e, s in product(environments, schemes)]

    def seconds(choice: Job) -> float:
        trial = replace(choice, sweeps=min(10, max(2, 1000 // job.n_topics)), is_scored=False)
        return _run_apart(trial)["curve"][0]["seconds"]

    return choices[0] if len(choices) == 1 else min(choices, key=seconds)
