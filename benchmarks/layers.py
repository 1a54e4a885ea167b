"""Table I of Sayadi, Bui and Bui (2015), on the top two layers of dmoz_pages.

The LDA infers no labels and the forests are not blended, as in the paper. Each run fits both on the
training rows only. Layer 2 is scored end to end: no test page is routed by its true parent.
"""

from collections import defaultdict

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.metrics import accuracy_per_layer

STRATEGIES = {"A (per_layer)": "per_layer", "B (per_parent)": "per_parent"}


def top_two_layers(paths: np.ndarray) -> list[str]:
    return ["/".join(path.split("/")[:2]) for path in paths]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--corpus", default="dmoz_pages")
    parser.add_argument("--trees", type=int, nargs="+", default=[100, 200, 500, 1000])
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    train, train_paths = read_pages(options.data, options.corpus, "train")
    test, test_paths = read_pages(options.data, options.corpus, "test")
    y_train, y_test = top_two_layers(train_paths), top_two_layers(test_paths)

    scores = defaultdict(list)
    for seed in range(options.runs):
        lda = SemiSupervisedLDA(infer_labels=False, n_jobs=options.jobs, random_state=seed)
        X_train, X_test = lda.fit_transform(train, y_train), lda.transform(test)
        top_topics = lda.topic_labels_[X_test.argmax(axis=1)]
        scores["no forest: the top topic", ""].append(accuracy_per_layer(y_test, top_topics))
        for name, strategy in STRATEGIES.items():
            for trees in options.trees:
                forest = HierarchicalForestClassifier(
                    trees, strategy=strategy, blend=False, n_jobs=options.jobs, random_state=seed
                )
                predicted = forest.fit(X_train, y_train).predict(X_test)
                scores[name, trees].append(accuracy_per_layer(y_test, predicted))

    print(f"{len(train):,} training and {len(test):,} test pages, {lda.n_components_} topics\n")
    print_header("layer", "strategy", "trees", "minimum", "maximum", "mean", "deviation")
    for layer, by_setting in enumerate(np.moveaxis(np.array(list(scores.values())), 2, 0), start=1):
        for setting, runs in zip(scores, by_setting, strict=True):
            statistics = runs.min(), runs.max(), runs.mean(), runs.std()
            print_row([layer, *setting, *(f"{100 * value:.1f}" for value in statistics)])


if __name__ == "__main__":
    main()
