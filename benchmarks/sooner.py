"""This checkout against another: the time to the other's perplexity, and a default fit.

Both fit on one thread, to the same counts, and are not charged for compiling. This checkout scores
the topics of both. It is refitted with more and more sweeps, and the first good fit counts.
"""

import argparse
import math
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from corpora import pages_file, parser_with_data, print_header, print_row, span, timed
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

import sslda
from sslda.benchmark._corpus import hold_out, read_counts
from sslda.benchmark._libraries import ALPHA, BETA, new_sslda, perplexity

HERE = Path(sslda.__file__).parents[1]
# The first fit compiles every kernel, those that learn the priors too.
FIT = """
import pathlib, pickle, sys, time, sslda
counts, params = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
sslda.SemiSupervisedLDA(**params | {"max_iter": 2, "evaluate_every": 1}).fit(counts)
start = time.perf_counter()
lda = sslda.SemiSupervisedLDA(**params).fit(counts)
result = time.perf_counter() - start, lda.n_iter_, lda.components_, lda.doc_topic_prior_
pathlib.Path(sys.argv[1]).write_bytes(pickle.dumps(result))
"""


def fit_in(checkout: Path, train: csr_array, test: csr_array, **params: Any) -> list[float]:
    """Return the seconds, sweeps and perplexity of a checkout's fit."""
    environment = os.environ | {"PYTHONPATH": str(checkout), "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "fit")).write_bytes(pickle.dumps((train, params)))
        subprocess.run([sys.executable, "-P", "-c", FIT, file], env=environment, check=True)
        seconds, sweeps, topics, alpha = pickle.loads(file.read_bytes())
    return [seconds, sweeps, perplexity(topics, test, alpha)]


def race(options: Any, train: csr_array, test: csr_array, n_topics: int, seed: int) -> list[float]:
    """Return their seconds and perplexity, then our sweeps and seconds to that, or NaN."""
    ours = new_sslda(n_topics, 1, "auto", random_state=seed).fit(train)
    fixed = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA, "tol": 0, "random_state": seed}
    theirs, _, target = fit_in(
        options.other, train, test, n_components=n_topics, max_iter=options.sweeps, **fixed
    )
    while ours.max_iter <= 2 * options.sweeps:
        seconds = timed(ours.fit, train)
        if perplexity(ours.components_, test) <= target:
            return [theirs, target, ours.max_iter, seconds]
        ours.max_iter = math.ceil(1.5 * ours.max_iter)
    return [theirs, target, math.nan, math.nan]


def checkout(text: str) -> Path:
    if not Path(text, "sslda", "__init__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} is no checkout of sslda")
    return Path(text).resolve()


def main() -> None:
    parser = parser_with_data(__doc__)
    add = parser.add_argument
    add("other", type=checkout, help="a checkout, as from `git worktree add`")
    add("--corpora", nargs="+", default=["20news", "reuters"], help="names in --data, or paths")
    add("--topics", type=int, nargs="*", default=[64, 512])
    add("--default-topics", type=int, nargs="*", default=[10, 50], help="for the default fits")
    add("--sweeps", type=int, default=300, help="of the other checkout")
    add("--repeats", type=int, default=1)
    options = parser.parse_args()
    threadpool_limits(1)
    paths = {n: n if Path(n).exists() else pages_file(options.data, n) for n in options.corpora}
    splits = {name: hold_out(read_counts(path), 0.05) for name, path in paths.items()}
    seeds = range(options.repeats)

    print_header("corpus", "K", "their seconds", "perplexity", "our sweeps", "seconds", "sooner by")
    for name, split in splits.items():
        for n_topics in options.topics:
            runs = np.transpose([race(options, *split, n_topics, seed) for seed in seeds])
            cells = [*map(span, runs, [2, 0, 0, 2]), span(runs[0] / runs[3])]
            print_row([name, n_topics, *(c if "nan" not in c else "not reached" for c in cells)])

    print()
    print_header("corpus", "K", "a default fit", "seconds", "sweeps", "perplexity")
    for name, split in splits.items():
        for n_topics in options.default_topics:
            runs = [
                [
                    fit_in(side, *split, n_components=n_topics, random_state=seed)
                    for side in (options.other, HERE)
                ]
                for seed in seeds
            ]
            for side, own in zip(["theirs", "ours"], np.transpose(runs, (1, 2, 0)), strict=True):
                print_row([name, n_topics, side, *map(span, own, [2, 0, 0])])


if __name__ == "__main__":
    main()
