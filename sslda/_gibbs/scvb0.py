"""The E-step and M-step of stochastic collapsed variational Bayes, on one mini-batch.

An entry is a word of a document, with its count. Its responsibility for topic k is, as in CVB0,

    gamma_k ~ (E[n_dk] - gamma_k + alpha) * phi_k,   phi_k = (E[n_wk] + beta) / (E[n_k] + V * beta).

Only the E-step's last iteration takes the entry's own gamma out, and it takes out more than CVB0
does. The earlier ones discount small expected counts instead, which needs no gamma and converges
sooner. An entry then keeps one topic from each SIMD lane, with the whole lane's tokens. That
stratified sample of gamma is unbiased, and has the same size for any number of topics.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy import uint64 as index
from scipy.sparse import csr_array

from sslda._gibbs.random import uniforms
from sslda._gibbs.restrictions import TopicMasks, mask_of
from sslda._gibbs.schedule import CsrRows
from sslda._gibbs.simd import (
    LANES,
    aligned_zeros,
    extract,
    find_lane,
    load,
    no_unroll,
    padded,
    prefetch,
    prefix_sum,
    reduce_add,
    relu,
    select_le,
    splat,
    store,
    take_sums,
)
from sslda._jit import Kernel, inlined_no_refcount

#: A word's shares of the topics add up to this. They have 16 bits, as wide rows wait for memory.
WHOLE = 2**16 - 1
_PREFETCH_DISTANCE = 16
# Entries are taken LANES at a time. A tile holds one vector for each of them.
_TILE = LANES * LANES


class ExpectedCounts(NamedTuple):
    """E[n_wk], as each word's tokens and pseudo-counts, and the topics' shares of those."""

    shares: np.ndarray  # uint16, words x padded topics
    units: np.ndarray  # float32: what one unit of a word's share stands for
    word_totals: np.ndarray  # float32, without the pseudo-counts
    pseudo_counts: CsrRows


class MiniBatch(NamedTuple):
    """Some documents, whose entries are numbered in order, and the same entries by word."""

    docs: np.ndarray
    doc_starts: np.ndarray  # each document's first entry
    words: np.ndarray
    word_starts: np.ndarray  # where each word begins in `entries`
    entries: np.ndarray

    @classmethod
    def of(cls, counts: csr_array, docs: np.ndarray) -> Self:
        rows = counts[docs]
        rows.data = np.arange(rows.nnz, dtype=np.uint32)
        columns = rows.tocsc()
        words = np.flatnonzero(np.diff(columns.indptr)).astype(np.uint32)
        word_starts = np.append(columns.indptr[words], rows.nnz).astype(np.uint32)
        return cls(docs, rows.indptr.astype(np.int64), words, word_starts, columns.data)


class Responsibilities(NamedTuple):
    """For each entry of a mini-batch, a vector of topics and one of its tokens in them."""

    topics: np.ndarray  # uint16
    tokens: np.ndarray  # float32


class EStepParams(NamedTuple):
    alpha: np.float32
    beta: np.float32
    #: An expected count of this size is halved, until the last iteration.
    discount: np.float32
    #: How many times the last iteration takes out an entry's own gamma.
    own_weight: np.float32
    n_iterations: int
    masks: TopicMasks
    inv_totals: np.ndarray  # masks x padded topics: 1 / (E[n_k] + V * beta) where allowed, else 0
    key: np.uint64


class Scratch(NamedTuple):
    phi: np.ndarray  # for each LANES entries of a document, a tile for each vector of topics
    counts: np.ndarray  # of those entries
    scales: np.ndarray  # each one's count, over the sum of `weights` * phi
    weights: np.ndarray  # the discounted E[n_dk] + alpha
    sums: np.ndarray  # of `scales` * phi, so that E[n_dk] = weights * sums
    lane_sums: np.ndarray  # a tile, which is zero between uses
    lane_tokens: np.ndarray  # a tile
    lane_topics: np.ndarray  # a tile
    lanes: np.ndarray  # 0, 1, 2, ...
    rows: np.ndarray  # the offsets of a tile's words, of the next tile's, and of its masks

    @classmethod
    def of(cls, max_entries: int, width: int) -> Self:
        n_entries = padded(max_entries)
        sizes = n_entries * width, n_entries, n_entries, width, width, _TILE, _TILE, _TILE
        floats = [aligned_zeros((size,), np.float32) for size in sizes]
        return cls._make(
            [*floats, np.arange(LANES, dtype=np.float32), aligned_zeros((3, LANES), np.int64)]
        )


@Kernel
def e_step(
    X: CsrRows,
    batch: MiniBatch,
    rows: tuple[int, int],
    expected: ExpectedCounts,
    params: EStepParams,
    scratch: Scratch,
    out: Responsibilities,
) -> None:
    """Infer a range of the batch's documents, each from scratch."""
    for row in range(*rows):
        first, size = batch.doc_starts[row], batch.doc_starts[row + 1] - batch.doc_starts[row]
        _load_phi(X, batch.docs[row], expected, params, scratch)
        _iterate(size, params, scratch)
        _sample_lanes(first, size, params, scratch, out)


@inlined_no_refcount
def _load_phi(
    X: CsrRows, doc: int, expected: ExpectedCounts, params: EStepParams, scratch: Scratch
) -> None:
    """Copy a document's rows of phi. Its last entry fills the last tile, with a count of 0."""
    (shares, units, _, _), phi, rows = expected, scratch.phi, scratch.rows
    width, start, last = len(scratch.sums), X.indptr[doc], X.indptr[doc + 1] - 1
    for first in range(0, last + 1 - start, LANES):
        for n in range(LANES):
            no_unroll()
            cell = start + first + n
            word, ahead = (
                X.indices[index(min(cell, last))],
                X.indices[index(min(cell + LANES, last))],
            )
            scratch.counts[index(first + n)] = X.data[index(cell)] if cell <= last else 0
            scratch.scales[n] = units[index(word)]
            mask = mask_of(params.masks, index(doc), index(word))
            rows[0, n], rows[1, n], rows[2, n] = word * width, ahead * width, mask * width
        for k in range(0, width, LANES):
            no_unroll()
            for n in range(LANES):
                prefetch(shares, rows[1, n] + k)
                smoothed = load(shares, rows[0, n] + k) * splat(scratch.scales[n]) + splat(
                    params.beta
                )
                at = first * width + (k + n) * LANES
                store(phi, at, smoothed * load(params.inv_totals, rows[2, n] + k))


@inlined_no_refcount
def _iterate(size: int, params: EStepParams, scratch: Scratch) -> None:
    """Run EM on the loaded document's E[n_dk], from equal weights."""
    phi, counts, scales, weights, sums, lane_sums = scratch[:6]
    width = len(sums)
    for iteration in range(params.n_iterations):
        for k in range(0, width, LANES):
            no_unroll()
            weight = splat(1.0)
            if iteration:
                n_dk = load(sums, k) * load(weights, k)
                weight = n_dk * n_dk / (n_dk + splat(params.discount)) + splat(params.alpha)
            store(weights, k, weight)
            store(sums, k, splat(0.0))
        for first in range(0, size, LANES):
            for k in range(0, width, LANES):
                no_unroll()
                tile, weight = first * width + k * LANES, load(weights, k)
                for at in range(0, _TILE, LANES):
                    store(lane_sums, at, load(lane_sums, at) + weight * load(phi, tile + at))
            store(scales, first, load(counts, first) / take_sums(lane_sums))
            for k in range(0, width, LANES):
                no_unroll()
                tile, total = first * width + k * LANES, load(sums, k)
                for n in range(LANES):
                    total = total + splat(scales[index(first + n)]) * load(phi, tile + n * LANES)
                store(sums, k, total)


@inlined_no_refcount
def _sample_lanes(
    first_entry: int, size: int, params: EStepParams, scratch: Scratch, out: Responsibilities
) -> None:
    """Run the last iteration, and keep a topic from each lane. This overwrites phi."""
    phi, counts, scales, weights, sums, lane_sums, lane_tokens, lane_topics, lanes, _ = scratch
    width = len(sums)
    for first in range(0, size, LANES):
        # 1. Accumulate each lane's weights. An entry's own gamma was weights * phi * scale / count.
        count = load(counts, first)
        at_least_one = select_le(count, splat(1.0), splat(1.0), count)
        store(scales, first, load(scales, first) * splat(params.own_weight) / at_least_one)
        for k in range(0, width, LANES):
            no_unroll()
            tile, weight, total = first * width + k * LANES, load(weights, k), load(sums, k)
            for n in range(LANES):
                found = load(phi, tile + n * LANES)
                others = relu(total - splat(scales[index(first + n)]) * found) * weight
                cumsum = load(lane_sums, n * LANES) + (others + splat(params.alpha)) * found
                store(lane_sums, n * LANES, cumsum)
                store(phi, tile + n * LANES, cumsum)

        # 2. In each lane, find the first topic whose cumulative sum is above a random point.
        u = uniforms(params.key, first_entry + first)
        for at in range(0, _TILE, LANES):
            store(lane_tokens, at, load(lane_sums, at))
            store(lane_topics, at, load(lanes, 0))
        for k in range(LANES, width, LANES):
            no_unroll()
            tile, topics = first * width + (k - LANES) * LANES, load(lanes, 0) + splat(k)
            for at in range(0, _TILE, LANES):
                cumsum, point = load(phi, tile + at), u * load(lane_tokens, at)
                store(lane_topics, at, select_le(cumsum, point, topics, load(lane_topics, at)))

        # 3. Scale the lanes' sums to the entry's count.
        store(scales, first, count / take_sums(lane_sums))
        for n in range(min(LANES, size - first)):
            no_unroll()
            at, scale = (first_entry + first + n) * LANES, splat(scales[index(first + n)])
            store(out.tokens, at, load(lane_tokens, n * LANES) * scale)
            store(out.topics, at, load(lane_topics, n * LANES))


@Kernel
def m_step(
    batch: MiniBatch,
    parts: tuple[int, int],
    found: Responsibilities,
    rate: np.float32,
    key: np.uint64,
    expected: ExpectedCounts,
    sums: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Update a range of the parts of the batch's words. Each adds to its row of E[n_k]'s changes.

    A word's total is known, so only its shares move: at `rate` times the part of its tokens that
    are in the batch. The words that are not there cost nothing.
    """
    n_words, n_parts = len(batch.words), len(changes)
    for k in range(0, len(sums), LANES):
        store(sums, k, splat(0.0))
    for part in range(*parts):
        for row in range(part * n_words // n_parts, (part + 1) * n_words // n_parts):
            n_tokens = _sum_entries(batch, row, found, sums)
            word, ahead = batch.words[row], batch.words[min(row + 4, n_words - 1)]
            _move_shares(expected, (word, ahead), n_tokens, rate, key, sums, changes, part)


@inlined_no_refcount
def _sum_entries(
    batch: MiniBatch, row: int, found: Responsibilities, sums: np.ndarray
) -> np.float32:
    """Add a word's tokens in the batch to their topics' sums, and return how many they are."""
    n_tokens, last = splat(0.0), index(len(batch.entries) - 1)
    for cell in range(index(batch.word_starts[row]), index(batch.word_starts[row + 1])):
        at = batch.entries[cell] * index(LANES)
        ahead = batch.entries[min(cell + index(_PREFETCH_DISTANCE), last)] * index(LANES)
        prefetch(found.tokens, ahead)
        prefetch(found.topics, ahead)
        n_tokens = n_tokens + load(found.tokens, at)
        for lane in range(LANES):
            sums[found.topics[at + index(lane)]] += found.tokens[at + index(lane)]
    return reduce_add(n_tokens)


@inlined_no_refcount
def _move_shares(
    expected: ExpectedCounts,
    words: tuple[int, int],
    n_tokens: np.float32,
    rate: np.float32,
    key: np.uint64,
    sums: np.ndarray,
    changes: np.ndarray,
    part: int,
) -> None:
    """Move a word's shares toward those of `sums`, and clear those. The second word comes soon."""
    (shares, units, word_totals, pseudo_counts), (word, ahead) = expected, words
    width, one = len(sums), np.float32(1)
    seen = min(n_tokens / word_totals[word], one)
    for cell in range(pseudo_counts.indptr[word], pseudo_counts.indptr[word + 1]):
        sums[pseudo_counts.indices[cell]] += seen * np.float32(pseudo_counts.data[cell])
    step = min(rate * seen / (one + (rate - one) * seen), one)
    kept, gain, unit = splat(one - step), splat(step / (seen * units[word])), splat(units[word])
    u = uniforms(key, word * LANES)  # rounding at random lets steps of less than a unit add up
    for k in range(0, width, LANES):
        no_unroll()
        prefetch(shares, ahead * width + k)
        at, change = word * width + k, part * changes.shape[1] + k
        old = load(shares, at)
        new = old * kept + gain * load(sums, k) + u
        store(shares, at, select_le(new, splat(WHOLE), new, splat(WHOLE)))
        store(changes, change, load(changes, change) + (load(shares, at) - old) * unit)
        store(sums, k, splat(0.0))


@Kernel
def draw_topics(
    X: CsrRows,
    batch: MiniBatch,
    rows: tuple[int, int],
    found: Responsibilities,
    key: np.uint64,
    first_tokens: np.ndarray,
    topics: np.ndarray,
) -> None:
    """Draw a topic for each token of a range of the batch's documents."""
    (indptr, _, counts), (lane_topics, lane_tokens) = X, found
    for row in range(*rows):
        doc = batch.docs[row]
        token, at = index(first_tokens[doc]), index(batch.doc_starts[row] * LANES)
        for cell in range(index(indptr[doc]), index(indptr[doc + 1])):
            weights = load(lane_tokens, at)
            ends = prefix_sum(weights)
            for _ in range(counts[cell]):
                point = extract(uniforms(key, token), 0) * extract(ends, LANES - 1)
                topics[token] = lane_topics[at + find_lane(weights, ends, splat(point))]
                token += index(1)
            at += index(LANES)
