"""Accuracy and calibration at each budget of labels, beside the rivals.

The table "pipeline" is for an LDA and a forest on plain text, which their rivals get too. In the
table "pages", PageClassifier gets the raw pages, and its rivals get the cleaned text.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from budgets import BUDGETS, TASKS, Draw, Split, draws, read_task
from corpora import parser_with_data, print_header, print_row
from joblib import Parallel, delayed
from rivals import RIVALS, SEEDED_PEERS
from sklearn.pipeline import make_pipeline

from sslda import HierarchicalForestClassifier, PageClassifier, SemiSupervisedLDA
from sslda.text import TextCleaner, html_to_text

N_BINS = 10
COLUMNS = {
    "pipeline": ["pipeline", "top topic", "error", "unguided pipeline", "unguided top topic"],
    "pages": ["PageClassifier", "error in layer 1", "error"],
}
RIVALS_OF = {"pipeline": {"SVM": RIVALS["SVM"], **SEEDED_PEERS}, "pages": RIVALS}


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum(confidence * N_BINS, N_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def as_they_are(pages: list[str | bytes]) -> np.ndarray:
    texts = [page.decode("latin-1") if isinstance(page, bytes) else page for page in pages]
    return np.array(texts, dtype=object)


def as_plain_text(task: str, pages: list[str | bytes]) -> np.ndarray:
    if task == "fudan":  # Chinese must be cut into words
        return TextCleaner().transform(pages)
    return as_they_are([html_to_text(page) if isinstance(page, bytes) else page for page in pages])


def top_topics(lda: SemiSupervisedLDA, theta: np.ndarray) -> np.ndarray:
    """Return the label of each row's largest named topic."""
    return lda.topic_labels_[theta[:, lda.topic_labels_ != ""].argmax(axis=1)]


def measure_pipeline(train: Split, test: Split, draw: Draw) -> Iterator[tuple[str, float]]:
    for prefix, is_guided in ("", True), ("unguided ", False):
        lda = SemiSupervisedLDA(seed_words=draw.seeds, infer_labels=is_guided)
        lda.set_params(init="auto" if is_guided else "random", random_state=draw.number)
        forest = HierarchicalForestClassifier(blend=is_guided, random_state=draw.number)
        # With seeds alone, a forest has nothing to learn from.
        (lda if draw.seeds else make_pipeline(lda, forest)).fit(train.pages, draw.y)
        theta = lda.transform(test.pages)
        yield f"{prefix}top topic", np.mean(top_topics(lda, theta) == test.paths)
        if not draw.seeds:
            proba = forest.predict_proba(theta)
            is_right = forest.classes_[proba.argmax(axis=1)] == test.paths
            yield f"{prefix}pipeline", is_right.mean()
            yield f"{prefix}error", calibration_error(proba.max(axis=1), is_right)


def measure_pages(train: Split, test: Split, draw: Draw) -> Iterator[tuple[str, float]]:
    model = PageClassifier(draw.seeds, random_state=draw.number).fit(train.pages, draw.y)
    proba = model.predict_proba(test.pages)
    is_right = model.classes_[proba.argmax(axis=1)] == test.paths
    class_tops = np.array([path.split("/")[0] for path in model.classes_])
    tops = np.unique(class_tops)
    top_proba = proba @ (class_tops[:, np.newaxis] == tops)
    is_top_right = tops[top_proba.argmax(axis=1)] == [path.split("/")[0] for path in test.paths]
    yield "PageClassifier", is_right.mean()
    yield "error", calibration_error(proba.max(axis=1), is_right)
    yield "error in layer 1", calibration_error(top_proba.max(axis=1), is_top_right)


def measure(
    table: str, rivals: list[str], raw: list[Split], texts: list[Split], draw: Draw
) -> dict[str, float]:
    """`raw` and `texts` each hold the training and the test rows."""
    warnings.simplefilter("ignore")  # of lost seeds, and of unguided topics that leave theirs
    ours = measure_pages(*raw, draw) if table == "pages" else measure_pipeline(*texts, draw)
    figures, (train, test) = dict(ours), texts
    for name in rivals:
        if draw.seeds or name not in SEEDED_PEERS:
            predict = RIVALS_OF[table][name](train.pages, draw)
            figures[name] = np.mean(np.asarray(predict(test.pages)) == test.paths)
    return figures


def cell(runs: list[dict[str, float]], name: str, with_range: bool) -> str:
    figures = [run[name] for run in runs if name in run]
    if not figures:
        return ""
    extremes = f" ({min(figures):.3f} to {max(figures):.3f})" if with_range else ""
    return f"{np.mean(figures):.3f}{extremes}"


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=" ".join(TASKS))
    parser.add_argument("--tables", nargs="+", default=list(COLUMNS), choices=COLUMNS)
    parser.add_argument("--budgets", nargs="+", default=BUDGETS, help="labels a class")
    everyone = [*RIVALS, *SEEDED_PEERS]
    parser.add_argument("--rivals", nargs="*", default=everyone, choices=everyone)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--raw", action="store_true", help="give all models the raw pages")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    for table in options.tables:
        rivals = [name for name in options.rivals if name in RIVALS_OF[table]]
        names = [*COLUMNS[table], *rivals]
        print_header("task", "labels", *names)
        for task in options.tasks:
            raw = read_task(options.data, task)
            read = TextCleaner().transform if table == "pages" else partial(as_plain_text, task)
            texts = [Split((as_they_are if options.raw else read)(s.pages), s.paths) for s in raw]
            for budget in options.budgets:
                drawn = draws(options.data, task, raw[0].paths, budget, options.draws)
                jobs = (delayed(measure)(table, rivals, raw, texts, draw) for draw in drawn)
                if runs := Parallel(options.jobs)(jobs):
                    cells = [cell(runs, n, budget == "seeds" and "topic" in n) for n in names]
                    print_row([task, budget, *cells])
        print()


if __name__ == "__main__":
    main()
