"""Held-out likelihood by document completion.

Coin flips deal a document's tokens into two halves, and each half is scored under the proportions
inferred from the other. Dealing them in turn instead would put every repeated word in both
halves, which rewards a model for memorising a document and so for having too many topics.
"""

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.inference import Topics, infer, row_batches
from sslda._gibbs.random import random_bits
from sslda._jit import Kernel, inlined
from sslda._parallel import Threads


def log_likelihood_per_token(topics: Topics, counts: csr_array, threads: Threads) -> float:
    """Return the mean over all tokens; with no token, that of a uniform model."""
    n_tokens = counts.data.sum(dtype=np.int64)
    if n_tokens == 0:
        return -float(np.log(len(topics.word_topic)))

    def score_batch(rows: slice) -> float:
        batch = counts[rows]
        heads = toss_tokens(batch.indptr, batch.indices, batch.data)
        tails = batch.data - heads
        score = 0.0
        for seen, unseen in (heads, tails), (tails, heads):
            half = csr_array((seen, batch.indices, batch.indptr), shape=batch.shape)
            mixes = infer(topics, half, Threads()) / topics.totals
            score += _score_rows(topics.word_topic, mixes, batch.indptr, batch.indices, unseen)
        return score

    return float(sum(threads.map(score_batch, row_batches(counts, len(topics.totals)))) / n_tokens)


@Kernel
def toss_tokens(bounds: np.ndarray, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Count each entry's heads, in flips that depend only on the document's own contents."""
    heads = np.zeros_like(counts)
    for doc in range(len(bounds) - 1):
        key = np.uint64(0)
        for entry in range(bounds[doc], bounds[doc + 1]):
            key = random_bits(key, np.int64(counts[entry]) << 32 | words[entry])
        for entry in range(bounds[doc], bounds[doc + 1]):
            for done in range(0, counts[entry], 64):
                flips = random_bits(key, np.int64(done) << 32 | words[entry])
                heads[entry] += _count_bits(flips >> np.uint64(max(0, 64 + done - counts[entry])))
    return heads


@inlined
def _count_bits(bits: np.uint64) -> int:
    n_set = 0
    while bits:
        bits &= bits - np.uint64(1)
        n_set += 1
    return n_set


@Kernel
def _score_rows(
    word_topic: np.ndarray,
    mixes: np.ndarray,
    bounds: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
) -> float:
    score = 0.0
    for doc in range(len(mixes)):
        for entry in range(bounds[doc], bounds[doc + 1]):
            if counts[entry]:
                probability = 0.0
                for k in range(mixes.shape[1]):
                    probability += mixes[doc, k] * word_topic[words[entry], k]
                score += counts[entry] * np.log(probability)
    return score
