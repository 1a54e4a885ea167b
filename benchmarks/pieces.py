"""What a fit to 20news loses when it is done in batches, or on several workers."""

import json
from functools import partial

import numpy as np
from cluster import in_blocks, start_cluster
from corpora import existing, parser_with_data, print_header, print_row, read_pages, span, timed
from sklearn.feature_extraction.text import CountVectorizer

from sslda import SemiSupervisedLDA
from sslda.dask import DaskSemiSupervisedLDA

N_TOPICS, N_FREE_TOPICS, ROWS_A_LABEL = 50, 8, 25


def stream(X, n_batches, model, y, order="shuffled", n_passes=1):
    rows = np.arange(X.shape[0])
    if order != "as given":
        rows = np.random.default_rng(model.random_state).permutation(rows)
    if order == "labels first":
        rows = rows[np.argsort(y[rows] == "", kind="stable")]
    for batch in np.array_split(rows, n_batches) * n_passes:
        model.partial_fit(X[batch], y[batch], classes=np.unique(y))


def fit(X, model, y):
    model.fit(X, y)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    vectorizer = CountVectorizer(min_df=5, stop_words="english")
    texts, labels = read_pages(options.data, "20news", "train")
    by_class = np.argsort(labels, kind="stable")
    train, labels = vectorizer.fit_transform(texts)[by_class], labels[by_class]
    texts, truth = read_pages(options.data, "20news", "test")
    test = vectorizer.transform(texts)
    few = np.where(np.arange(len(labels)) % ROWS_A_LABEL, "", labels)
    words = json.loads(existing(options.data / "pages" / "20news_seed_words.json").read_text())
    guidance = {"seed_words": words, "vocabulary": vectorizer.get_feature_names_out()}

    def measure(train_on, kind=SemiSupervisedLDA):
        """Return, by seed, the perplexity and seconds with no guidance, and the accuracy with."""
        results = []
        for seed in range(options.seeds):
            plain = kind(N_TOPICS, use_labels=False, random_state=seed)
            seconds = timed(train_on, plain, few)
            guided = kind(len(words) + N_FREE_TOPICS, random_state=seed, **guidance)
            train_on(guided, few)
            top = guided.transform(test)[:, : len(words)].argmax(axis=1)
            accuracy = np.mean(guided.topic_labels_[top] == truth)
            results.append((plain.perplexity(test), seconds, accuracy))
        return np.transpose(results)

    def report(name, results):
        ratios, seconds = results[0] / whole[0].mean(), np.median(results[1])
        print_row([name, span(ratios, 3), f"{seconds:.1f}", span(results[2], 2)])

    whole = measure(partial(fit, train))
    print(f"{train.sum():,} tokens. The mean perplexity of fit is {whole[0].mean():.0f}.\n")
    print_header("fitted by", "perplexity ÷ that of `fit`", "seconds", "accuracy")
    report("`fit`", whole)
    for n_batches in 5, 10, 20, 40, 100:
        report(f"{n_batches} batches", measure(partial(stream, train, n_batches)))
    report("40 batches, twice over", measure(partial(stream, train, 40, n_passes=2)))
    report("10 batches, labels first", measure(partial(stream, train, 10, order="labels first")))
    report("10 batches, sorted by class", measure(partial(stream, train, 10, order="as given")))
    for n_workers, n_blocks in (2, 4), (2, 16), (8, 16):
        with start_cluster(n_workers) as client:
            results = measure(
                partial(fit, in_blocks(client, train, n_blocks)), DaskSemiSupervisedLDA
            )
            report(f"{n_workers} workers, {n_blocks} partitions", results)


if __name__ == "__main__":
    main()
