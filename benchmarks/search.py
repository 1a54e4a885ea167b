"""Time a search over K and trees from text with all labels, on one thread.

Each search runs in a process of its own, after fits that compile the kernels. With --against, the
plain search also runs under another checkout of sslda, and the others are compared with that.
"""

import json
import os
import subprocess
import sys
import time
from argparse import SUPPRESS, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages, timed
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline

import sslda

HERE = Path(__file__).resolve().parents[1]
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def sample(options: Namespace, corpus: str, split: str) -> tuple[list[str], np.ndarray]:
    texts, labels = read_pages(options.data, corpus, split)
    rows = np.random.default_rng(0).permutation(len(texts))[: options.rows]
    return [texts[row] for row in rows], labels[rows]


def search(options: Namespace, corpus: str, is_cached: bool) -> list[float]:
    """Return the seconds on the clock and of the CPU, the best K and trees, and test accuracy."""
    texts, labels = sample(options, corpus, "train")
    steps = [
        ("lda", sslda.SemiSupervisedLDA(random_state=0)),
        ("forest", sslda.HierarchicalForestClassifier(random_state=0)),
    ]
    if is_cached:
        steps.insert(0, ("words", sslda.text.WordCounter(stop_words="english")))
    for n_topics in options.topics:
        first = clone(Pipeline(steps)).set_params(lda__n_components=n_topics, lda__max_iter=11)
        first.fit(texts, labels).predict(texts[:10])

    grid = {"lda__n_components": options.topics, "forest__n_estimators": options.trees}
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    with TemporaryDirectory() as folder:
        pipeline = Pipeline(steps, memory=folder if is_cached else None)
        model = GridSearchCV(pipeline, grid, cv=folds, error_score="raise")
        start = time.process_time()
        seconds = timed(model.fit, texts, labels), time.process_time() - start
    accuracy = model.score(*sample(options, corpus, "test"))
    return [*seconds, *(model.best_params_[name] for name in grid), accuracy]


def search_under(checkout: Path, corpus: str, kind: str) -> list[float]:
    command = [sys.executable, __file__, *sys.argv[1:], "--one", corpus, kind]
    environment = {**os.environ, **ONE_THREAD, "PYTHONPATH": str(checkout)}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--corpora", nargs="+", default=["20news", "agnews"])
    parser.add_argument("--rows", type=int, default=3000, help="the rows to search and to test on")
    parser.add_argument("--topics", type=int, nargs="+", default=[20, 40, 80])
    parser.add_argument("--trees", type=int, nargs="+", default=[50, 100, 200])
    parser.add_argument("--against", type=Path, help="the root of another checkout")
    parser.add_argument("--one", nargs=2, help=SUPPRESS)
    options = parser.parse_args()
    if options.one:
        corpus, kind = options.one
        print(json.dumps(search(options, corpus, kind == "cached")))
        return

    runs = {"from text": (HERE, "plain"), "`WordCounter` and `memory=`": (HERE, "cached")}
    if options.against:
        if not (options.against / "sslda" / "__init__.py").is_file():
            parser.error(f"{options.against} holds no sslda package")
        runs = {"from text, the other checkout": (options.against, "plain"), **runs}
    print_header(
        "corpus", "search", "seconds", "of CPU", "times as fast", "K", "trees", "test accuracy"
    )
    for corpus in options.corpora:
        first = None
        for name, (checkout, kind) in runs.items():
            seconds, cpu, *best, accuracy = search_under(checkout, corpus, kind)
            first = first or seconds
            times = (f"{each:.1f}" for each in (seconds, cpu, first / seconds))
            print_row([corpus, name, *times, *best, f"{accuracy:.3f}"])


if __name__ == "__main__":
    main()
