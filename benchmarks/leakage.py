"""How much of its label a training row's features give away.

The labels are shuffled, so the text says nothing about them. A forest's out-of-bag accuracy on
`fit_transform`'s output is then at chance, unless the labels leak.
"""

from collections import Counter

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages
from sklearn.ensemble import RandomForestClassifier

from sslda import SemiSupervisedLDA


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--corpus", default="20news")
    options = parser.parse_args()
    texts, paths = read_pages(options.data, options.corpus, "train")
    rng = np.random.default_rng(0)
    shuffled, order = rng.permutation(paths), rng.permutation(len(paths))
    n_classes = len(set(paths))

    print_header("labelled rows", "free topics", "cross_fit=True", "cross_fit=False", "chance")
    for n_labelled, n_free in (len(paths), 0), (len(paths), 10), (20 * n_classes, 0):
        is_labelled = order < n_labelled
        y = np.where(is_labelled, shuffled, "")
        scores = []
        for cross_fit in True, False:
            n_topics = len(set(y[is_labelled])) + n_free
            lda = SemiSupervisedLDA(n_topics, cross_fit=cross_fit, n_jobs=-1, random_state=0)
            theta = lda.fit_transform(texts, y)
            forest = RandomForestClassifier(oob_score=True, n_jobs=-1, random_state=0)
            scores.append(forest.fit(theta[is_labelled], y[is_labelled]).oob_score_)
        largest_class = max(Counter(y[is_labelled]).values()) / n_labelled
        print_row([n_labelled, n_free, *(f"{score:.3f}" for score in [*scores, largest_class])])


if __name__ == "__main__":
    main()
