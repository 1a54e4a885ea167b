"""Accuracy in several languages, by five-fold cross-validation over all the rows of each corpus.

The rival is a linear SVM on tf-idf of character 2- to 5-grams. All models get the same folds.
"""

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sslda import HierarchicalForestClassifier, PageClassifier, SemiSupervisedLDA

CORPORA = [f"sib200_{language}" for language in ["en", "de", "tr", "hi", "ja"]]
MODELS = {
    "PageClassifier": PageClassifier(random_state=0),
    "without subwords": PageClassifier(exclude=["subwords"], random_state=0),
    "pipeline": make_pipeline(
        SemiSupervisedLDA(random_state=0), HierarchicalForestClassifier(random_state=0)
    ),
    "SVM": make_pipeline(
        TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5)),
        LinearSVC(random_state=0),
    ),
}


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help=" ".join(CORPORA))
    parser.add_argument("--models", nargs="+", default=list(MODELS), choices=MODELS)
    parser.add_argument("--split", help='only these rows; "train" is for choosing settings')
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    folds, table = StratifiedKFold(5, shuffle=True, random_state=0), []
    print_header("corpus", *options.models)
    for corpus in options.corpora:
        texts, paths = read_pages(options.data, corpus, options.split)
        settings = {"cv": folds, "n_jobs": options.jobs, "error_score": "raise"}
        scores = [
            cross_val_score(MODELS[name], texts, paths, **settings) for name in options.models
        ]
        table.append(np.mean(scores, axis=1))
        print_row([corpus, *(f"{score:.3f}" for score in table[-1])])
    print_row(["mean", *(f"{score:.3f}" for score in np.mean(table, axis=0))])


if __name__ == "__main__":
    main()
