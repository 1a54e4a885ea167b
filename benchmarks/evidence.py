"""What each part of PageClassifier adds: its accuracy without that part, on the first draw."""

from budgets import TASKS, Draw, Split, draws, read_task
from corpora import parser_with_data, print_header, print_row
from joblib import Parallel, delayed

from sslda import PageClassifier

WORD_SCORES = ["words", "headings", "branches", "common", "themes", "names"]
VARIANTS = {
    "default": {},
    "no topics": {"exclude": ["topics"]},
    "no forest": {"exclude": ["forest"]},
    "no names": {"exclude": ["names"]},
    "no word scores": {"exclude": WORD_SCORES},
    "the paper's method": {"method": "paper"},
}


def accuracy(train: Split, test: Split, draw: Draw, settings: dict[str, object]) -> float:
    model = PageClassifier(draw.seeds, random_state=0, **settings).fit(train.pages, draw.y)
    return model.score(*test)


def main() -> None:
    parser = parser_with_data(__doc__)
    default = ["20news", "agnews", "dmoz_pages_1", "dmoz_descriptions", "webkb"]
    parser.add_argument("tasks", nargs="*", default=default, help=" ".join(TASKS))
    parser.add_argument("--budgets", nargs="+", default=["seeds", "4", "all"])
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    print_header("task", "labels", *VARIANTS)
    for task in options.tasks:
        train, test = read_task(options.data, task)
        for budget in options.budgets:
            for draw in draws(options.data, task, train.paths, budget, 1):
                runs = (delayed(accuracy)(train, test, draw, each) for each in VARIANTS.values())
                print_row([task, budget, *(f"{a:.3f}" for a in Parallel(options.jobs)(runs))])


if __name__ == "__main__":
    main()
