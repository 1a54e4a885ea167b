"""Accuracy of the default pipeline with all labels, beside tf-idf and a linear SVM."""

import time

from corpora import parser_with_data, print_header, print_row, read_pages
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.metrics import accuracy_per_layer, path_accuracy_score

CORPORA = ["20news", "dmoz_descriptions", "dmoz_pages", "dmoz_deep", "webkb"]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    options = parser.parse_args()

    print_header("corpus", "classes", "model", "layer 1", "whole path", "fit, s")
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
            first, whole = (
                accuracy_per_layer(y_test, predicted)[0],
                path_accuracy_score(y_test, predicted),
            )
            print_row(
                [name, len(set(y_train)), title, f"{first:.3f}", f"{whole:.3f}", f"{seconds:.1f}"]
            )


if __name__ == "__main__":
    main()
