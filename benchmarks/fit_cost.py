"""The time and memory of PageClassifier's fit with all labels, against the SVM's time.

Ours includes cleaning the pages, and the SVM is given them cleaned. The two take turns.
"""

import resource
import sys
import time

import numpy as np
from budgets import TASKS, Draw, read_task
from corpora import parser_with_data, print_header, print_row, span
from rivals import svm
from threadpoolctl import threadpool_limits

from sslda import PageClassifier
from sslda.text import TextCleaner


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("task", nargs="?", default="20news", choices=TASKS)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    threadpool_limits(1)
    (pages, paths), _ = read_task(options.data, options.task)
    texts = TextCleaner().transform(pages)
    PageClassifier().fit(pages[::20], paths[::20])  # compiles the kernels

    work = {
        "ours": lambda: PageClassifier().fit(pages, paths),
        "cleaning alone": lambda: TextCleaner().transform(pages),
        "SVM": lambda: svm(texts, Draw(paths, None, 0)),
    }
    seconds = np.empty((options.runs, len(work)))
    for run, column in np.ndindex(seconds.shape):
        start = time.perf_counter()
        list(work.values())[column]()
        seconds[run, column] = time.perf_counter() - start
    ratios = seconds[:, 0] / seconds[:, -1]
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9

    print_header(*(f"{name}, s" for name in work), "ratio", "the process's peak, GB")
    print_row([*np.median(seconds, axis=0).round(1), span(ratios), f"{peak:.2f}"])


if __name__ == "__main__":
    main()
