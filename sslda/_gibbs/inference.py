"""Infer documents' topic proportions under fixed topics.

The update is the sampler's own conditional with expected counts in place of drawn ones (CVB0).
It needs no random numbers, so a document's result depends on that document alone.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.restrictions import as_masks
from sslda._gibbs.schedule import cut_rows
from sslda._gibbs.vector import LANES, aligned_zeros, at_least_zero, load, splat, store, total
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


def infer(topics: Topics, counts: csr_array, threads: Threads) -> np.ndarray:
    """Return the topic proportions of each row."""
    masks = as_masks(topics.allowed)
    theta = np.empty((counts.shape[0], len(topics.totals)))

    def infer_batch(rows: slice) -> None:
        bounds = counts.indptr[rows.start : rows.stop + 1]
        longest = int(np.diff(bounds).max())
        phi, shares = aligned_zeros((2, longest, masks.shape[1]), np.float32)
        _infer_rows(topics, masks, bounds, counts.indices, counts.data, phi, shares, theta[rows])

    threads.map(infer_batch, row_batches(counts, len(topics.totals)))
    theta /= theta.sum(axis=1, keepdims=True)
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
    phi: np.ndarray,
    shares: np.ndarray,
    theta: np.ndarray,
) -> None:
    """Write each document's expected tokens per topic, plus alpha."""
    n_topics = len(topics.totals)
    weights = np.empty(len(phi), np.float32)
    for doc in range(len(theta)):
        n_used = 0
        for entry in range(bounds[doc], bounds[doc + 1]):
            word = words[entry]
            rule = topics.word_rules[word]
            # A word that the topics have never seen would only favour the smallest of them.
            if counts[entry] and (topics.word_totals[word] or rule):
                for k in range(n_topics):
                    phi[n_used, k] = topics.word_topic[word, k] / topics.totals[k] * masks[rule, k]
                weights[n_used] = counts[entry]
                n_used += 1

        _settle(phi, weights[:n_used], np.float32(topics.alpha), shares)

        for k in range(n_topics):
            theta[doc, k] = topics.alpha
        for row in range(n_used):
            for k in range(n_topics):
                theta[doc, k] += np.float64(weights[row]) * shares[row, k]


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
