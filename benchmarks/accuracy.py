"""PageClassifier's accuracy, calibration and fit time at each budget of labels, beside its rivals.

The rivals get the cleaned text. PageClassifier gets the raw pages, so its time includes cleaning.
"""

import time
from collections import defaultdict

import numpy as np
from budgets import BUDGETS, TASKS, Draw, Split, draws, read_task
from corpora import parser_with_data, print_header, print_row
from rivals import RIVALS
from threadpoolctl import threadpool_limits

from sslda import PageClassifier
from sslda.text import TextCleaner

N_BINS = 10


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum(confidence * N_BINS, N_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def as_they_are(pages: list[str | bytes]) -> np.ndarray:
    texts = [page.decode("latin-1") if isinstance(page, bytes) else page for page in pages]
    return np.array(texts, dtype=object)


def measure_ours(train: Split, test: Split, draw: Draw) -> dict[str, float]:
    start = time.perf_counter()
    model = PageClassifier(draw.seeds, random_state=draw.number).fit(train.pages, draw.y)
    seconds = time.perf_counter() - start
    chances = model.predict_proba(test.pages)
    is_right = model.classes_[chances.argmax(axis=1)] == test.paths
    class_tops = np.array([path.split("/")[0] for path in model.classes_])
    tops = np.unique(class_tops)
    top_chances = chances @ (class_tops[:, np.newaxis] == tops)
    is_top_right = tops[top_chances.argmax(axis=1)] == [path.split("/")[0] for path in test.paths]
    return {
        "ours": is_right.mean(),
        "ours seconds": seconds,
        "error": calibration_error(chances.max(axis=1), is_right),
        "top error": calibration_error(top_chances.max(axis=1), is_top_right),
    }


def measure_rivals(
    names: list[str], texts: np.ndarray, test: Split, draw: Draw
) -> dict[str, float]:
    figures = {}
    for name in names:
        start = time.perf_counter()
        predict = RIVALS[name](texts, draw)
        figures[f"{name} seconds"] = time.perf_counter() - start
        figures[name] = np.mean(np.asarray(predict(test.pages)) == test.paths)
    return figures


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=" ".join(TASKS))
    parser.add_argument("--budgets", nargs="+", default=BUDGETS, help="labels a class")
    parser.add_argument("--rivals", nargs="*", default=list(RIVALS), choices=RIVALS)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--raw", action="store_true", help="give the rivals the raw pages")
    options = parser.parse_args()
    threadpool_limits(1)
    PageClassifier().fit(["one", "two"] * 5, ["a", "b", "a", "", ""] * 2)  # compiles the kernels

    names = ["ours", *options.rivals]
    print_header("task", "labels", *names, "calibration error", "seconds to fit")
    for task in options.tasks:
        train, test = read_task(options.data, task)
        read = as_they_are if options.raw else TextCleaner().transform
        texts, test_texts = read(train.pages), read(test.pages)
        for budget in options.budgets:
            runs = defaultdict(list)
            for draw in draws(options.data, task, train.paths, budget, options.draws):
                rivals = measure_rivals(options.rivals, texts, Split(test_texts, test.paths), draw)
                for name, figure in (measure_ours(train, test, draw) | rivals).items():
                    runs[name].append(figure)
            if runs:
                mean = {name: np.mean(figures) for name, figures in runs.items()}
                errors = f"{mean['top error']:.3f}; {mean['error']:.3f}"
                seconds = ", ".join(f"{mean[f'{name} seconds']:.1f}" for name in names)
                print_row([task, budget, *(f"{mean[n]:.3f}" for n in names), errors, seconds])


if __name__ == "__main__":
    main()
