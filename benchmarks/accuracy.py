"""Accuracy of the default pipeline with all labels, beside tf-idf and a linear SVM.

The last columns test for a leak: with shuffled labels, a forest's out-of-bag accuracy on
`fit_transform`'s output must not beat always guessing the largest class.
"""

import time
from collections import Counter

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.metrics import accuracy_per_layer, path_accuracy_score


def leak_test(texts: list[str], paths: np.ndarray) -> tuple[float, float]:
    shuffled = np.random.default_rng(0).permutation(paths)
    theta = SemiSupervisedLDA(random_state=0).fit_transform(texts, shuffled)
    forest = RandomForestClassifier(oob_score=True, n_jobs=-1, random_state=0).fit(theta, shuffled)
    return forest.oob_score_, max(Counter(paths).values()) / len(paths)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("corpora", nargs="*", default=["20news", "dmoz_descriptions", "webkb"])
    parser.add_argument("--without-leak-test", action="store_true")
    options = parser.parse_args()

    print_header(
        "corpus", "model", "layer 1", "whole path", "fit, s", "shuffled labels", "largest class"
    )
    for name in options.corpora:
        train, y_train = read_pages(options.data, name, "train")
        test, y_test = read_pages(options.data, name, "test")
        ours = make_pipeline(
            SemiSupervisedLDA(random_state=0), HierarchicalForestClassifier(random_state=0)
        )
        ours.fit(train[::50], y_train[::50])  # compiles
        tfidf = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
        for title, model in ("sslda", ours), ("SVM", make_pipeline(tfidf, LinearSVC())):
            start = time.perf_counter()
            model.fit(train, y_train)
            seconds = time.perf_counter() - start
            predicted = model.predict(test)
            scores = (
                accuracy_per_layer(y_test, predicted)[0],
                path_accuracy_score(y_test, predicted),
            )
            leak = ["", ""]
            if model is ours and not options.without_leak_test:
                leak = [f"{value:.3f}" for value in leak_test(train, y_train)]
            print_row([name, title, *(f"{score:.3f}" for score in scores), f"{seconds:.1f}", *leak])


if __name__ == "__main__":
    main()
