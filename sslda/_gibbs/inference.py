"""Infer documents' topic proportions under fixed topics.

The update is the sampler's own conditional with expected counts in place of drawn ones (CVB0).
It needs no random numbers, so a document's result depends on that document alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.restrictions import as_masks
from sslda._gibbs.schedule import cut_rows
from sslda._gibbs.vector import LANES, at_least_zero, load, splat, store, total
from sslda._jit import Kernel, inlined
from sslda._threads import Threads

_MAX_PASSES = 50
# A document is done when a pass moves less than this share of its tokens.
_TOLERANCE = 1e-3
# Non-zero counts times topics in one kernel call, small enough for Ctrl-C and for balance.
_WORK_PER_CALL = 2**21


class Topics(NamedTuple):
    """All that inference needs of a fitted model."""

    word_topic: np.ndarray  # float64, words x topics: counts + beta
    totals: np.ndarray  # its sums over words
    word_totals: np.ndarray  # its counts' sums over topics
    alpha: float
    beta: float
    allowed: np.ndarray  # bool, word rules x topics
    word_rules: np.ndarray


def infer(
    topics: Topics, counts: csr_array, threads: Threads, assignments: np.ndarray | None = None
) -> np.ndarray:
    """Return the topic proportions of each row.

    With the training rows' `assignments`, each row's own tokens are first taken out of the topics.
    """
    masks = as_masks(topics.allowed)
    theta = np.empty((counts.shape[0], len(topics.totals)))
    token_starts = np.concatenate([[0], np.cumsum(counts.sum(axis=1, dtype=np.int64))])
    own = np.empty(0, np.uint16) if assignments is None else assignments

    def infer_batch(rows: slice) -> None:
        bounds = counts.indptr[rows.start : rows.stop + 1]
        own_tokens = own[token_starts[rows.start] : token_starts[rows.stop]]
        _infer_rows(topics, masks, bounds, counts.indices, counts.data, own_tokens, theta[rows])

    threads.map(infer_batch, row_batches(counts, len(topics.totals)))
    return theta


def row_batches(counts: csr_array, n_topics: int) -> list[slice]:
    """Cut rows into slices that each take a kernel a short time."""
    return cut_rows(np.diff(counts.indptr) + 1, max(1, _WORK_PER_CALL // (n_topics + 2 * LANES)))


@Kernel
def _infer_rows(
    topics: Topics,
    masks: np.ndarray,
    bounds: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    own: np.ndarray,
    theta: np.ndarray,
) -> None:
    n_words, n_topics = topics.word_topic.shape
    width = masks.shape[1]
    longest = 0
    for doc in range(len(theta)):
        longest = max(longest, bounds[doc + 1] - bounds[doc])
    phi = np.zeros((longest, width), np.float32)
    shares = np.empty((longest, width), np.float32)
    weights = np.empty(longest, np.float32)
    own_counts = np.zeros(n_topics)
    scales = np.empty(n_topics)

    token = 0
    for doc in range(len(theta)):
        for k in range(n_topics):
            scales[k] = topics.totals[k]
        n_used = 0
        for entry in range(bounds[doc], bounds[doc + 1]):
            word, count = words[entry], counts[entry]
            seen, rule = topics.word_totals[word], topics.word_rules[word]
            if len(own):
                for topic in own[token : token + count]:
                    own_counts[topic] += 1
                    scales[topic] -= 1
                seen -= count
            # A word that the topics have never seen would only favour the smallest of them.
            if count and (seen or rule):
                for k in range(n_topics):
                    rest = max(topics.word_topic[word, k] - own_counts[k], topics.beta)
                    phi[n_used, k] = rest * masks[rule, k]
                weights[n_used] = count
                n_used += 1
            if len(own):
                for topic in own[token : token + count]:
                    own_counts[topic] = 0
                token += count

        for k in range(n_topics):
            scales[k] = 1 / max(scales[k], n_words * topics.beta)
        for row in range(n_used):
            for k in range(n_topics):
                phi[row, k] *= scales[k]

        _settle(phi, weights[:n_used], np.float32(topics.alpha), shares)

        for k in range(n_topics):
            theta[doc, k] = topics.alpha
        for row in range(n_used):
            for k in range(n_topics):
                theta[doc, k] += np.float64(weights[row]) * shares[row, k]
        size = theta[doc].sum()
        for k in range(n_topics):
            theta[doc, k] /= size


@inlined
def _settle(phi: np.ndarray, weights: np.ndarray, alpha: np.float32, shares: np.ndarray) -> None:
    """Find the share of each of one document's words that goes to each topic."""
    width = phi.shape[1]
    expected = np.zeros(width, np.float32)  # the document's tokens per topic
    before = np.empty(width, np.float32)
    proposal = np.empty(width, np.float32)

    # Every word starts from its own evidence alone, so the first ones have no head start.
    for row in range(len(weights)):
        sums = splat(0.0)
        for k in range(0, width, LANES):
            sums = sums + load(phi, row * width + k)
        scale = splat(np.float32(1) / total(sums))
        for k in range(0, width, LANES):
            share = load(phi, row * width + k) * scale
            store(shares, row * width + k, share)
            store(expected, k, load(expected, k) + splat(weights[row]) * share)

    for _ in range(_MAX_PASSES):
        for k in range(0, width, LANES):
            store(before, k, load(expected, k))
        for row in range(len(weights)):
            sums = splat(0.0)
            for k in range(0, width, LANES):
                others = at_least_zero(load(expected, k) - load(shares, row * width + k))
                weight = (others + splat(alpha)) * load(phi, row * width + k)
                store(proposal, k, weight)
                sums = sums + weight
            scale = splat(np.float32(1) / total(sums))
            for k in range(0, width, LANES):
                share = load(proposal, k) * scale
                change = splat(weights[row]) * (share - load(shares, row * width + k))
                store(expected, k, load(expected, k) + change)
                store(shares, row * width + k, share)
        gained, size = splat(0.0), splat(0.0)
        for k in range(0, width, LANES):
            gained = gained + at_least_zero(load(expected, k) - load(before, k))
            size = size + load(expected, k)
        if total(gained) <= _TOLERANCE * total(size):
            break
