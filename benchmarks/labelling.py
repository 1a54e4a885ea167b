"""Accuracy after labelling the pages that rank_for_labelling suggests, and as many random ones.

A model starts with 4 labels a class, and gets twice as many again.
"""

import numpy as np
from budgets import TASKS, Draw, Split, draws, read_task
from corpora import parser_with_data, print_header, print_row
from joblib import Parallel, delayed

from sslda import PageClassifier


def accuracies(train: Split, test: Split, draw: Draw) -> list[float]:
    model = PageClassifier(random_state=draw.number).fit(train.pages, draw.y)
    figures = [model.score(*test)]
    at_random = np.random.default_rng(draw.number).permutation(np.flatnonzero(draw.y == ""))
    for order in at_random, model.rank_for_labelling(train.pages, draw.y):
        y, rows = draw.y.copy(), order[: 2 * np.count_nonzero(draw.y != "")]
        y[rows] = train.paths[rows]
        figures.append(model.fit(train.pages, y).score(*test))
    return figures


def main() -> None:
    parser = parser_with_data(__doc__)
    default = ["20news", "dmoz_pages_1", "dmoz_descriptions"]
    parser.add_argument("tasks", nargs="*", default=default, help=" ".join(TASKS))
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    print_header("task", "at the start", "random pages", "suggested pages")
    for task in options.tasks:
        train, test = read_task(options.data, task)
        starts = draws(options.data, task, train.paths, "4", options.draws)
        runs = Parallel(options.jobs)(delayed(accuracies)(train, test, draw) for draw in starts)
        print_row([task, *(f"{figure:.3f}" for figure in np.mean(runs, axis=0))])


if __name__ == "__main__":
    main()
