"""From raw text: where a fit's time goes, and a search over K and trees beside scikit-learn's."""

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages, span, timed
from libraries import new_sslda
from sklearn.base import clone
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sslda import SemiSupervisedLDA
from sslda.topics._input import fit_and_count

VECTORIZER = CountVectorizer(min_df=5, stop_words="english")
GRID = {"lda__n_components": [20, 50], "forest__n_estimators": [50, 200]}


def profile(texts: list[str], repeats: int) -> None:
    counts = clone(VECTORIZER).fit_transform(texts)
    lda = new_sslda(50, 60, vectorizer=VECTORIZER, random_state=0)
    clone(lda).set_params(max_iter=1).fit(counts)
    steps = {
        "`CountVectorizer.fit_transform`": (clone(VECTORIZER).fit_transform, texts),
        "the same counts, as `fit` makes them": (fit_and_count, clone(VECTORIZER), texts),
        "`fit` on counts": (lda.fit, counts),
        "`fit` on text": (lda.fit, texts),
    }
    times = [[timed(*step) for step in steps.values()] for _ in range(repeats)]
    print_header("step", "seconds")
    for name, own in zip(steps, np.transpose(times), strict=True):
        print_row([name, span(own)])


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--rows", type=int, default=3000, help="the training rows to search on")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    profile(read_pages(options.data, "20news")[0], repeats=3)

    texts, labels = read_pages(options.data, "20news", "train")
    rows = np.random.default_rng(0).permutation(len(texts))[: options.rows]
    texts, labels = [texts[row] for row in rows], labels[rows]
    test = read_pages(options.data, "20news", "test")
    ours = SemiSupervisedLDA(vectorizer=VECTORIZER, random_state=0)
    first_steps = {
        "scikit-learn's LDA": [
            ("counts", VECTORIZER),
            ("lda", LatentDirichletAllocation(random_state=0)),
        ],
        "sslda, `use_labels=False`": [("lda", clone(ours).set_params(use_labels=False))],
        "sslda": [("lda", ours)],
    }
    print()
    print_header("topics from", "seconds", "best K", "best trees", "test accuracy")
    for name, steps in first_steps.items():
        pipeline = Pipeline([*steps, ("forest", RandomForestClassifier(random_state=0))])
        search = GridSearchCV(pipeline, GRID, cv=3, n_jobs=options.jobs, error_score="raise")
        seconds = timed(search.fit, texts, labels)
        best = (search.best_params_[key] for key in GRID)
        print_row([name, f"{seconds:.0f}", *best, f"{search.score(*test):.3f}"])


if __name__ == "__main__":
    main()
