"""Infer documents' topic proportions under fixed topics.

The update is the sampler's own conditional with expected counts in place of drawn ones (CVB0).
It needs no random numbers, so a document's result depends on that document alone.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from scipy.sparse import csr_array

from sslda._gibbs.guidance import Boosts
from sslda._gibbs.hints import short_loop
from sslda._gibbs.memory import aligned_zeros, load, store
from sslda._gibbs.restrictions import as_masks
from sslda._gibbs.schedule import cut_rows
from sslda._gibbs.vector import LANES, at_least_zero, splat, total
from sslda._jit import Kernel, lean
from sslda._parallel import Threads

_MAX_PASSES = 50
# A document is done when a pass moves less than this share of its tokens.
_TOLERANCE = 3e-3
# Non-zero counts times topics in one kernel call, small enough for Ctrl-C and for balance.
_WORK_PER_CALL = 2**23
# A few words are updated from the same counts, so that the CPU overlaps them. They must be a small
# part of their document, or they could swap topics for ever. Wide rows overlap by themselves.
_WORDS_PER_PARTNER = 8
_GROUP_TOPICS = 256


class Topics(NamedTuple):
    """All that inference needs of a fitted model."""

    word_topic: np.ndarray  # float64, words x topics: counts + beta
    totals: np.ndarray  # its sums over words
    word_totals: np.ndarray  # its counts' sums over topics
    alpha: float
    beta: float
    allowed: np.ndarray  # bool, word rules x topics
    word_rules: np.ndarray


class _Scratch(NamedTuple):
    phi: np.ndarray  # a row for each of a document's words
    shares: np.ndarray  # the same
    weights: np.ndarray  # each word's count
    proposals: np.ndarray  # a group's new shares, before scaling
    scales: np.ndarray
    expected: np.ndarray  # the document's tokens per topic
    before: np.ndarray  # the same, a pass ago
    priors: np.ndarray  # its alpha for each topic


def infer(
    topics: Topics, counts: csr_array, threads: Threads, boosts: Boosts | None = None
) -> np.ndarray:
    """Return the topic proportions of each row. `boosts` draw tokens, and are not counted."""
    boosted, amounts = boosts or np.zeros((2, counts.shape[0]), np.int64)
    amounts = amounts.astype(np.float32)
    factors = as_masks(topics.allowed)
    factors[:, : len(topics.totals)] /= topics.totals
    theta = np.empty((counts.shape[0], len(topics.totals)))

    def infer_batch(rows: slice) -> None:
        bounds = counts.indptr[rows.start : rows.stop + 1]
        longest, width = int(np.diff(bounds).max()), factors.shape[1]
        group = max(1, _GROUP_TOPICS // width)
        shapes = [(longest, width)] * 2 + [(longest,), (group, width), (group,)] + [(width,)] * 3
        scratch = _Scratch(*(aligned_zeros(shape, np.float32) for shape in shapes))
        cells, own = (bounds, counts.indices, counts.data), Boosts(boosted[rows], amounts[rows])
        _infer_rows(topics, factors, *cells, own, scratch, theta[rows])

    threads.map(infer_batch, row_batches(counts, len(topics.totals)))
    theta /= theta.sum(axis=1, keepdims=True)
    return theta


def row_batches(counts: csr_array, n_topics: int) -> list[slice]:
    """Cut rows into slices that each take a kernel a short time."""
    return cut_rows(np.diff(counts.indptr) + 1, max(1, _WORK_PER_CALL // (n_topics + 2 * LANES)))


@Kernel
def _infer_rows(
    topics: Topics,
    factors: np.ndarray,
    bounds: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    boosts: Boosts,
    scratch: _Scratch,
    theta: np.ndarray,
) -> None:
    """Write each document's expected tokens per topic, plus alpha."""
    word_topic, totals, word_totals, alpha, _, _, word_rules = topics
    phi, shares, weights = scratch[:3]
    n_topics = index(len(totals))
    for doc in range(len(theta)):
        n_used = index(0)
        for entry in range(bounds[doc], bounds[doc + 1]):
            word = index(words[entry])
            rule = word_rules[word]
            # A word that the topics have never seen would only favour the smallest of them.
            if counts[entry] and (word_totals[word] or rule):
                for k in range(n_topics):
                    phi[n_used, k] = np.float32(word_topic[word, k]) * factors[rule, k]
                weights[n_used] = counts[entry]
                n_used += index(1)

        scratch.priors[:] = alpha
        scratch.priors[boosts.topics[doc]] += boosts.amounts[doc]
        _settle(scratch, np.int64(n_used))

        mix = theta[doc]
        for k in range(n_topics):
            mix[k] = alpha
        for row in range(n_used):
            weight = np.float64(weights[row])
            for k in range(n_topics):
                mix[k] += weight * shares[row, k]


@lean
def _settle(scratch: _Scratch, n_words: int) -> None:
    """Find the share of each of one document's words that goes to each topic."""
    phi, shares, weights, proposals, scales, expected, before, priors = scratch
    width = len(expected)
    group = min(len(proposals), 1 + n_words // _WORDS_PER_PARTNER)

    # Every word starts from its own evidence alone, so the first ones have no head start.
    for k in range(0, width, LANES):
        store(expected, k, splat(0.0))
    for row in range(n_words):
        sums = splat(0.0)
        for k in range(0, width, LANES):
            short_loop()
            sums = sums + load(phi, row * width + k)
        scale = splat(np.float32(1) / total(sums))
        for k in range(0, width, LANES):
            short_loop()
            share = load(phi, row * width + k) * scale
            store(shares, row * width + k, share)
            store(expected, k, load(expected, k) + splat(weights[row]) * share)

    for _ in range(_MAX_PASSES):
        for k in range(0, width, LANES):
            short_loop()
            store(before, k, load(expected, k))
        for first in range(0, n_words, group):
            rows = range(index(first), index(min(first + group, n_words)))
            for member, row in enumerate(rows):
                sums, at = splat(0.0), np.int64(row) * width
                for k in range(0, width, LANES):
                    short_loop()
                    others = at_least_zero(load(expected, k) - load(shares, at + k))
                    weight = (others + load(priors, k)) * load(phi, at + k)
                    store(proposals, member * width + k, weight)
                    sums = sums + weight
                scales[index(member)] = np.float32(1) / total(sums)
            for member, row in enumerate(rows):
                scale, times = splat(scales[index(member)]), splat(weights[row])
                at = np.int64(row) * width
                for k in range(0, width, LANES):
                    short_loop()
                    share = load(proposals, member * width + k) * scale
                    store(expected, k, load(expected, k) + times * (share - load(shares, at + k)))
                    store(shares, at + k, share)
        gained, size = splat(0.0), splat(0.0)
        for k in range(0, width, LANES):
            short_loop()
            gained = gained + at_least_zero(load(expected, k) - load(before, k))
            size = size + load(expected, k)
        if total(gained) <= _TOLERANCE * total(size):
            break
