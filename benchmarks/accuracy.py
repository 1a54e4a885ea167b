"""Accuracy of the default pipeline with all labels, beside tf-idf and a linear SVM."""

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.metrics import accuracy_per_layer, path_accuracy_score

CORPORA = ["20news", "dmoz_descriptions", "dmoz_pages", "dmoz_deep", "webkb"]


def scores(true: np.ndarray, predicted: np.ndarray) -> str:
    """Format the accuracy in layer 1 and of whole paths."""
    first, whole = accuracy_per_layer(true, predicted)[0], path_accuracy_score(true, predicted)
    return f"{first:.3f}; {whole:.3f}"


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    options = parser.parse_args()

    print_header("corpus", "classes", "pipeline", "SVM", "top topic")
    for name in options.corpora:
        train, y_train = read_pages(options.data, name, "train")
        test, y_test = read_pages(options.data, name, "test")
        ours = make_pipeline(
            SemiSupervisedLDA(random_state=0), HierarchicalForestClassifier(random_state=0)
        )
        tfidf = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
        svm = make_pipeline(tfidf, LinearSVC())
        cells = [name, len(set(y_train))]
        for model in ours, svm:
            cells.append(scores(y_test, model.fit(train, y_train).predict(test)))
        lda = ours[0]
        cells.append(scores(y_test, lda.topic_labels_[lda.transform(test).argmax(axis=1)]))
        print_row(cells)


if __name__ == "__main__":
    main()
