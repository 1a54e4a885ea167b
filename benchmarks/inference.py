"""`transform` beside tomotopy's `infer` and scikit-learn's `transform`, on one thread.

All three get the topics of one tomotopy model. Each infers proportions from a random half of every
held-out document's tokens, and the perplexity is that of the other half.
"""

import time
from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import tomotopy
from corpora import pages_file, parser_with_data, print_header, print_row, span
from scipy.sparse import csr_array
from scipy.special import digamma
from threadpoolctl import threadpool_limits

from sslda.benchmark._corpus import hold_out, read_counts
from sslda.benchmark._libraries import (
    BETA,
    as_word_lists,
    new_scikit_learn,
    new_sslda,
    new_tomotopy,
    tomotopy_topics,
)

Inferred = tuple[np.ndarray, float]


def with_transform(model: Any, counts: csr_array) -> Inferred:
    start = time.perf_counter()
    return model.transform(counts), time.perf_counter() - start


def with_tomotopy(model: Any, iterations: int, counts: csr_array) -> Inferred:
    docs = [model.make_doc(words) for words in as_word_lists(counts)]
    start = time.perf_counter()
    # One at a time, it would copy the model for each document.
    theta, _ = model.infer(docs, iterations, workers=1, together=True)
    seconds = time.perf_counter() - start
    return np.array(theta), seconds


def prepare(train: csr_array, n_topics: int, sweeps: int) -> tuple[np.ndarray, dict[str, Any]]:
    """Return the topics, and each library's way to infer under them."""
    peer = new_tomotopy(train, n_topics, seed=0)
    peer.train(sweeps, workers=0)
    phi = tomotopy_topics(peer).astype(np.float64)
    totals = peer.get_count_by_topics() + train.shape[1] * BETA
    components = phi * totals[:, np.newaxis]

    ours = new_sslda(n_topics, 1).fit(train)
    ours.components_[:], ours._topic_totals = components, totals
    ours.transform(train[:1])
    theirs = new_scikit_learn(n_topics, 1).partial_fit(train[:1])
    theirs.components_ = components
    theirs.exp_dirichlet_component_ = np.exp(digamma(components) - digamma(totals)[:, np.newaxis])
    return phi, {
        "sslda": partial(with_transform, ours),
        "scikit-learn": partial(with_transform, theirs),
        "tomotopy": partial(with_tomotopy, peer, 100),
        "tomotopy, 10 iterations": partial(with_tomotopy, peer, 10),
    }


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--topics", type=int, nargs="+", default=[15, 100, 1024])
    parser.add_argument("--sweeps", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    train, test = hold_out(read_counts(pages_file(options.data, "20news")), 0.05)
    seen = test.copy()
    seen.data = np.random.default_rng(0).binomial(test.data, 0.5)
    is_used = seen.sum(axis=1) > 0
    seen, unseen = seen[is_used], (test - seen)[is_used].tocoo()
    seen.eliminate_zeros()

    print(f"tomotopy ({tomotopy.isa}); {seen.shape[0]:,} documents\n")
    print_header("K", "library", "documents/s", "sslda is faster by", "perplexity")
    for n_topics in options.topics:
        phi, ways = prepare(train, n_topics, options.sweeps)
        seconds, thetas = defaultdict(list), {}
        for name, infer in [*ways.items()] * options.repeats:
            with threadpool_limits(1):
                thetas[name], took = infer(seen)
            seconds[name].append(took)
        for name, theta in thetas.items():
            score = np.average(np.log((theta @ phi)[unseen.row, unseen.col]), weights=unseen.data)
            ratio = "" if name == "sslda" else span(np.divide(seconds[name], seconds["sslda"]))
            rate = seen.shape[0] / np.median(seconds[name])
            print_row([n_topics, name, f"{rate:,.0f}", ratio, f"{np.exp(-score):,.0f}"])


if __name__ == "__main__":
    main()
