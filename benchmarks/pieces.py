"""What a fit loses when it is done in batches or on several workers: held-out perplexity."""

import numpy as np
from cluster import in_blocks, start_cluster
from corpora import parser_with_data, print_header, print_row, read_pages, span, timed
from sklearn.feature_extraction.text import CountVectorizer

from sslda import SemiSupervisedLDA
from sslda.dask import DaskSemiSupervisedLDA

N_TOPICS = 50


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--corpus", default="20news")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    vectorizer = CountVectorizer(min_df=5, stop_words="english")
    texts, labels = read_pages(options.data, options.corpus, "train")
    train = vectorizer.fit_transform(texts)[np.argsort(labels, kind="stable")]
    test = vectorizer.transform(read_pages(options.data, options.corpus, "test")[0])
    seeds, n_docs = range(options.seeds), train.shape[0]

    def measure(kind, fit):
        models = [kind(N_TOPICS, random_state=seed) for seed in seeds]
        seconds = [timed(fit, model) for model in models]
        return np.array([model.perplexity(test) for model in models]), np.median(seconds)

    def report(name, kind, fit):
        perplexities, seconds = measure(kind, fit)
        print_row([name, span(perplexities / whole.mean(), 3), f"{seconds:.1f}"])

    def stream(n_batches, is_shuffled=True, n_passes=1):
        def fit(model):
            rng = np.random.default_rng(model.random_state)
            order = rng.permutation(n_docs) if is_shuffled else np.arange(n_docs)
            for rows in np.array_split(order, n_batches) * n_passes:
                model.partial_fit(train[rows])

        return fit

    whole, seconds = measure(SemiSupervisedLDA, lambda model: model.fit(train))
    print(f"{train.sum():,} tokens. The mean perplexity of fit is {whole.mean():.0f}.\n")
    print_header("fitted by", "perplexity ÷ that of `fit`", "seconds")
    print_row(["`fit`", span(whole / whole.mean(), 3), f"{seconds:.1f}"])
    for n_batches in 5, 10, 20, 40, 100:
        report(f"{n_batches} batches", SemiSupervisedLDA, stream(n_batches))
    report("40 batches, twice over", SemiSupervisedLDA, stream(40, n_passes=2))
    report("10 batches, sorted by class", SemiSupervisedLDA, stream(10, is_shuffled=False))
    for n_workers, n_blocks in (2, 4), (2, 16), (8, 16):
        with start_cluster(n_workers) as client:
            X = in_blocks(client, train, n_blocks)
            name = f"{n_workers} workers, {n_blocks} partitions"
            report(name, DaskSemiSupervisedLDA, lambda model, X=X: model.fit(X))


if __name__ == "__main__":
    main()
