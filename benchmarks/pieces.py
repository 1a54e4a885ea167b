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
    parser.add_argument("tables", nargs="*", default=["perplexity", "accuracy"])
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

    def perplexity(train_on, kind, seed):
        model = kind(N_TOPICS, use_labels=False, random_state=seed)
        seconds = timed(train_on, model, few)
        return model.perplexity(test), seconds

    def accuracy(train_on, kind, seed):
        model = kind(len(words) + N_FREE_TOPICS, random_state=seed, **guidance)
        seconds = timed(train_on, model, few)
        top = model.transform(test)[:, : len(words)].argmax(axis=1)
        return np.mean(model.topic_labels_[top] == truth), seconds

    def rows(is_short):
        yield "`fit`", partial(fit, train), SemiSupervisedLDA
        streams = {
            f"{n} batches": (n, {}) for n in ((10, 40) if is_short else (5, 10, 20, 40, 100))
        }
        if not is_short:
            streams["40 batches, twice over"] = 40, {"n_passes": 2}
        streams["10 batches, labels first"] = 10, {"order": "labels first"}
        streams["10 batches, sorted by class"] = 10, {"order": "as given"}
        for name, (n_batches, settings) in streams.items():
            yield name, partial(stream, train, n_batches, **settings), SemiSupervisedLDA
        for n_workers, n_blocks in [(2, 4)] if is_short else [(2, 4), (2, 16), (8, 16)]:
            with start_cluster(n_workers) as client:
                name = f"{n_workers} workers, {n_blocks} partitions"
                yield name, partial(fit, in_blocks(client, train, n_blocks)), DaskSemiSupervisedLDA

    for table in options.tables:
        measure, unit = {"perplexity": perplexity, "accuracy": accuracy}[table], None
        print_header("fitted by", table, "seconds")
        for name, *how in rows(is_short=measure is accuracy):
            figures, seconds = np.transpose([measure(*how, seed) for seed in range(options.seeds)])
            unit = unit or (figures.mean() if measure is perplexity else 1)  # that of `fit`
            print_row([name, span(figures / unit, 3), f"{np.median(seconds):.1f}"])
        print()


if __name__ == "__main__":
    main()
