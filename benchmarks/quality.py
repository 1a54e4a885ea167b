"""Grade articles: what each group of indexes adds, and the source paper's tables."""

from collections.abc import Iterator
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from corpora import existing, parser_with_data, print_header, print_row, read_rows
from joblib import Parallel, delayed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sslda import QUALITY_DIMENSIONS, QualityForestClassifier, QualityIndexes, TopicCoverage

SIX_GRADES = ["Stub", "Start", "C", "B", "GA", "FA"]
PAPER = list(QUALITY_DIMENSIONS)[:15]
# The columns of the two feature tables that stand for the paper's indexes.
OUR_NAMES = {
    "enwiki_features": {
        **{"HA": "age_days", "CC": "length", "CS": "sections", "CB": "subsections"},
        **{"CI": "pictures_and_tables", "CCC": "citations", "NIN": "in_degree"},
        **{"NOUT": "out_degree", "NT": "languages", "HRPD": "edits_per_day", "HC": "authors"},
        **{"HREC": "recent_edits"},
    },
    "baike_features": {
        **{"content": "length", "s_content": "sections", "t_content": "subsections"},
        **{"img": "pictures_and_tables", "ref": "citations"},
    },
}
TEXT_COLUMNS = {"enwiki": "wikitext", "tq_is": "text"}
COVERAGES = {
    "the paper's coverage": TopicCoverage(),
    "30 topics": TopicCoverage(30),
    "30 topics, relevance 0.5": TopicCoverage(30, relevance=0.5),
    "neighbours": "auto",
}
TASKS = {
    "enwiki6": ("enwiki", SIX_GRADES),
    "enwiki3": ("enwiki", SIX_GRADES[3:]),
    "enwiki_features6": ("enwiki_features", SIX_GRADES),
    "enwiki_features3": ("enwiki_features", SIX_GRADES[3:]),
    "tq_is": ("tq_is", ["low", "high"]),
    "baike": ("baike_features", ["ordinary", "featured"]),
}


class Run(NamedTuple):
    """One fit with the default settings, and the accuracies of it and of its rivals."""

    accuracies: dict[str, float]
    by_grade: pd.DataFrame
    oob_curve: pd.Series
    importances: pd.DataFrame
    dimensions: pd.DataFrame
    paper_importances: pd.DataFrame


def read_table(data: Path, name: str, n_jobs: int) -> pd.DataFrame:
    if name in TEXT_COLUMNS:
        rows = pd.DataFrame(read_rows(data / "quality" / f"{name}.jsonl.gz"))
        indexes = QualityIndexes(n_jobs=n_jobs).transform(rows[TEXT_COLUMNS[name]])
        return indexes.join(rows[["label", "split"]])
    table = pd.read_csv(existing(data / "quality" / f"{name}.csv"))
    return table.drop(columns="Title", errors="ignore").rename(columns=OUR_NAMES[name])


def splits(table: pd.DataFrame, n_runs: int, by_folds: bool) -> Iterator[list[pd.DataFrame]]:
    train, test = (table[table["split"] == split] for split in ("train", "test"))
    if not by_folds:
        yield from [[train, test]] * n_runs
        return
    for rows in StratifiedKFold(n_runs, shuffle=True, random_state=0).split(train, train["label"]):
        yield [train.iloc[part] for part in rows]


def run(train: pd.DataFrame, test: pd.DataFrame, grades: list[str], seed: int) -> Run:
    columns = train.columns.drop(["label", "split"]).tolist()
    default = QualityForestClassifier(grades=grades, random_state=seed)
    predicted = default.fit(train[columns], train["label"]).predict(test[columns])

    paper = [name for name in PAPER if name in columns]
    numeric = [name for name in columns if name != "text"]
    rivals = {"length": (["length"], {}), "paper": (paper, {}), "all": (numeric, {})}
    if "text" in columns:
        for name, coverage in COVERAGES.items():
            rivals[f"paper + {name}"] = [*paper, "text"], {"coverage": coverage, "content": None}
        rivals["all + neighbours"] = columns, {"content": None}
    accuracies, importances = {}, {}
    for name, (used, params) in rivals.items():
        forest = QualityForestClassifier(blend=False, random_state=seed, **params)
        accuracies[name] = forest.fit(train[used], train["label"]).score(test[used], test["label"])
        importances[name] = forest.importances_
    if "text" in columns:
        for name, used in ("default, content=None", columns), ("default, text alone", ["text"]):
            model = QualityForestClassifier(
                content=None if used is columns else "auto", random_state=seed
            )
            accuracies[name] = model.fit(train[used], train["label"]).score(
                test[used], test["label"]
            )
    accuracies["default"] = float(np.mean(predicted == test["label"]))

    scores = precision_recall_fscore_support(test["label"], predicted, labels=grades)[:3]
    by_grade = pd.DataFrame(np.transpose(scores), grades, ["precision", "recall", "F"])
    return Run(
        accuracies,
        by_grade.assign(**{"OOB error": default.oob_class_errors_}),
        default.oob_error_curve_["overall"].loc[[10, 50, 100, 500]],
        default.importances_[["gini", "permutation"]],
        default.dimension_importances_,
        importances.get("paper + neighbours", importances["paper"])[["gini", "permutation"]],
    )


def letter_svm(train: pd.DataFrame, test: pd.DataFrame) -> float:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    svm = make_pipeline(vectorizer, LinearSVC()).fit(train["text"], train["label"])
    return svm.score(test["text"], test["label"])


def print_table(corner: str, table: pd.DataFrame) -> None:
    print()
    print_header(corner, *table.columns)
    for name, *values in table.itertuples():
        print_row([name, *(f"{value:.3f}" for value in values)])


def report(runs: list[Run]) -> None:
    def mean(field: str) -> pd.DataFrame:
        tables = pd.concat([pd.DataFrame(getattr(each, field)) for each in runs])
        return tables.groupby(level=0, sort=False).mean()

    accuracies = pd.DataFrame([each.accuracies for each in runs])
    print_table("indexes", accuracies.agg(["mean", "std"]).T)
    print_table("grade", mean("by_grade"))
    print_table("OOB error by trees", mean("oob_curve"))
    print_table("dimension", mean("dimensions"))
    print_table("index", mean("importances").nlargest(10, "permutation"))
    print_table("the paper's indexes alone", mean("paper_importances").nlargest(16, "permutation"))


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument(
        "--cross-validate",
        action="store_true",
        help="leave the test rows out: each run scores one fold of the training rows",
    )
    options = parser.parse_args()
    tables: dict[str, pd.DataFrame] = {}
    for task in options.tasks:
        name, grades = TASKS[task]
        if name not in tables:
            tables[name] = read_table(options.data, name, options.jobs)
        table = tables[name][tables[name]["label"].isin(grades)]
        pairs = splits(table, options.runs, options.cross_validate)
        print(f"\n## {task}")
        jobs = (delayed(run)(*pair, grades, seed) for seed, pair in enumerate(pairs))
        report(Parallel(options.jobs)(jobs))
        if name == "tq_is":
            pairs = splits(
                table, options.runs if options.cross_validate else 1, options.cross_validate
            )
            print(
                f"\nA linear SVM on letter n-grams: {np.mean(list(starmap(letter_svm, pairs))):.3f}"
            )


if __name__ == "__main__":
    main()
