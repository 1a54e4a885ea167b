"""The rates of cleaning and of PageClassifier.predict, each against a simpler tool's.

Cleaning takes turns with resiliparse's bare extraction, and predicting with tf-idf and a linear
SVM. All get the same raw pages and one thread. Set PYTHONPATH to time another checkout.
"""

import warnings
from collections.abc import Callable

import numpy as np
from corpora import parser_with_data, print_header, print_row, read_pages, span, timed
from resiliparse.extract.html2text import extract_plain_text
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from sslda import PageClassifier
from sslda.text import TextCleaner


def extract(pages: list[str]) -> list[str]:
    return [extract_plain_text(page) for page in pages]


def compare(ours: Callable, theirs: Callable, pages: list[str], n_runs: int) -> list[str]:
    """Return both rates and their ratio. A first run, which compiles the kernels, is not timed."""
    runs = [[timed(work, pages) for work in (ours, theirs)] for _ in range(1 + n_runs)]
    our_rates, their_rates = len(pages) / np.transpose(runs[1:])
    return [span(our_rates, 0), span(their_rates, 0), span(our_rates / their_rates, 2)]


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("corpora", nargs="*", default=["webkb", "20news"])
    parser.add_argument("--train", type=int, default=3000, help="the most pages to fit on")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    threadpool_limits(1)
    warnings.filterwarnings("ignore", "These rows of X are binary files")

    print_header("corpus", "step", "pages/s", "the other tool's", "ratio")
    for name in options.corpora:
        pages, paths = read_pages(options.data, name, "train")
        rows = np.random.default_rng(0).permutation(len(pages))[: options.train]
        train, (new, _) = [pages[row] for row in rows], read_pages(options.data, name, "test")
        model = PageClassifier(random_state=0).fit(train, paths[rows])
        tf_idf = TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")
        svm = make_pipeline(tf_idf, LinearSVC()).fit(train, paths[rows])
        print_row([name, "clean", *compare(TextCleaner().transform, extract, new, options.runs)])
        print_row([name, "predict", *compare(model.predict, svm.predict, new, options.runs)])


if __name__ == "__main__":
    main()
