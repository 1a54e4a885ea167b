"""Sampler throughput beside tomotopy and lda, on the same tokens, priors and sweeps.

Our time is a whole `fit` on the count matrix. tomotopy's is `train` alone, after it has loaded
and initialised the documents, and with several threads it gets its fastest parallel scheme.
The samplers take turns, so that a noisy spell hits them alike.
"""

import logging
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import lda
import numpy as np
import tomotopy
from corpora import parser_with_data, print_header, print_row, read_pages
from scipy.special import gammaln
from sklearn.feature_extraction.text import CountVectorizer

from sslda import SemiSupervisedLDA

ALPHA, BETA = 0.1, 0.01

#: Seconds, and the joint log-likelihood of the last state.
Run = tuple[float, float]


def timed(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_sslda(counts: Any, n_topics: int, sweeps: int, seed: int, threads: int) -> Run:
    model = SemiSupervisedLDA(
        n_topics,
        doc_topic_prior=ALPHA,
        topic_word_prior=BETA,
        optimize_priors=False,
        max_iter=sweeps,
        tol=0,
        n_jobs=threads,
        random_state=seed,
    )
    return timed(lambda: model.fit(counts)), model.log_likelihood_[-1]


def run_tomotopy(counts: Any, n_topics: int, sweeps: int, seed: int, threads: int) -> Run:
    schemes = tomotopy.ParallelScheme
    runs = []
    for scheme in [schemes.NONE] if threads == 1 else [schemes.PARTITION, schemes.COPY_MERGE]:
        model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=seed)
        model.optim_interval = 0
        for row in counts:
            model.add_doc(np.repeat(row.indices, row.data).astype(str).tolist())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # threads make it unrepeatable
            model.train(0, workers=threads, parallel=scheme)
            seconds = timed(partial(model.train, sweeps, workers=threads, parallel=scheme))
        runs.append((seconds, tomotopy_log_likelihood(model)))
    return min(runs)


def tomotopy_log_likelihood(model: Any) -> float:
    """Apply the formula that sslda and lda report to tomotopy's assignments."""
    lengths = [len(doc) for doc in model.docs]
    docs = np.repeat(np.arange(len(lengths)), lengths)
    words = np.concatenate([doc.words for doc in model.docs])
    topics = np.concatenate([doc.topics for doc in model.docs])
    total = 0.0
    for rows, columns, prior in (docs, topics, ALPHA), (topics, words, BETA):
        table = np.zeros((rows.max() + 1, columns.max() + 1))
        np.add.at(table, (rows, columns), 1)
        mass = table.shape[1] * prior
        total += (gammaln(table + prior) - gammaln(prior)).sum()
        total -= (gammaln(table.sum(axis=1) + mass) - gammaln(mass)).sum()
    return total


def run_lda(counts: Any, n_topics: int, sweeps: int, seed: int) -> Run:
    logging.getLogger("lda").setLevel(logging.ERROR)

    def fit(n_iter: int) -> Run:
        model = lda.LDA(n_topics, n_iter, alpha=ALPHA, eta=BETA, random_state=seed, refresh=10**6)
        return timed(lambda: model.fit(counts)), model.loglikelihood()

    # Its set-up is a Python loop over the tokens, which is not charged to its sampler.
    (set_up, _), (seconds, log_likelihood) = fit(0), fit(sweeps)
    return seconds - set_up, log_likelihood


def span(values: np.ndarray) -> str:
    low, middle, high = np.percentile(values, [0, 50, 100])
    return f"{middle:.1f}" + (f" ({low:.1f} to {high:.1f})" if len(values) > 1 else "")


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--corpus", default="20news")
    parser.add_argument("--topics", type=int, nargs="+", default=[15, 100])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--sweeps", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    texts, _ = read_pages(options.data, options.corpus)
    counts = CountVectorizer(min_df=5, stop_words="english").fit_transform(texts)
    counts = counts[counts.getnnz(axis=1) > 0]  # the peers take no empty document
    n_tokens = counts.sum()
    print(f"{counts.shape[0]:,} documents, {counts.shape[1]:,} words, {n_tokens:,} tokens")
    print(f"tomotopy {tomotopy.__version__} ({tomotopy.isa}), lda {lda.__version__}\n")

    print_header("K", "threads", "sampler", "M tokens/s", "sslda is faster by", "log p / token")
    for n_topics in options.topics:
        run_sslda(counts, n_topics, 1, 0, 1)  # compiles
        for threads in options.threads:
            job = counts, n_topics, options.sweeps
            runs = defaultdict(list)
            for seed in range(options.repeats):
                runs["sslda"].append(run_sslda(*job, seed, threads))
                runs["tomotopy"].append(run_tomotopy(*job, seed, threads))
                if seed == 0 and threads == 1:  # once, since it takes minutes
                    runs["lda"].append(run_lda(*job, seed))
            our_seconds, _ = np.transpose(runs["sslda"])
            for name, results in runs.items():
                seconds, values = np.transpose(results)
                rate = span(n_tokens * options.sweeps / seconds / 1e6)
                ratio = "" if name == "sslda" else span(seconds / our_seconds[: len(seconds)])
                print_row([n_topics, threads, name, rate, ratio, f"{values.mean() / n_tokens:.3f}"])


if __name__ == "__main__":
    main()
