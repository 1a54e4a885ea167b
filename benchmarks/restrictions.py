"""How much faster labels make a fit of 20news, by the number of topics that they leave a token."""

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages, span, timed
from sklearn.feature_extraction.text import CountVectorizer

from sslda.benchmark._libraries import new_sslda

#: Topics in all, and for each of the 20 labels. The rest are free, and open to every document.
CASES = (32, 1), (40, 2), (100, 1), (100, 5), (500, 1), (500, 25)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--sweeps", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    texts, labels = read_pages(options.data, "20news")
    counts = CountVectorizer(min_df=5, stop_words="english").fit_transform(texts)

    print_header("K", "allowed topics", "times as fast as with no labels")
    for n_topics, per_label in CASES:
        lda = new_sslda(n_topics, 1, topics_per_label=per_label, random_state=0)
        lda.fit(counts).fit(counts, labels).set_params(max_iter=options.sweeps)
        repeats = range(options.repeats)
        gains = [timed(lda.fit, counts) / timed(lda.fit, counts, labels) for _ in repeats]
        print_row([n_topics, per_label + np.sum(lda.topic_labels_ == ""), span(gains, digits=2)])


if __name__ == "__main__":
    main()
