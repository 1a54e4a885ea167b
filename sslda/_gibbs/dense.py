"""The sampler for few topics: dense counts, and a weight for every allowed topic.

This is collapsed Gibbs sampling (Griffiths and Steyvers, 2004). A token of word w in document d
takes topic k with a probability proportional to

    (n_dk + alpha) * (n_wk + beta) / (n_k + V * beta),

where the counts leave out the token itself. One draw is a long chain of dependent instructions. So
each step takes one token from every stream, and each phase runs over all of them before the next
begins, which the CPU can overlap.

With several streams the sampler is approximate: the tokens of a step do not see each other, and the
denominators are refreshed every 512 tokens. n_dk includes a pseudo-label's pseudo-counts.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.random import ROW_COUNTER, draw_many, draw_one, uniforms
from sslda._gibbs.schedule import UNASSIGNED, Schedule, Tokens
from sslda._gibbs.simd import LANES, aligned_zeros, extract, load, no_unroll, prefetch, splat, store
from sslda._gibbs.sparse import SparseRows
from sslda._gibbs.work_queue import SweepParams, Worker, WorkQueue, claim_block, finish_block
from sslda._jit import Kernel, inlined_no_refcount
from sslda._parallel import Threads

# A constant width saves a third of the time on the shortest rows, and a tenth on longer ones.
_MAX_SPECIALIZED_VECTORS = 8


class DenseCounts:
    """n_dk and n_wk, in flattened rows of whole vectors. Making them adds the tokens to `totals`.

    `capacities` bound the sum of each document's row and, less its pseudo-counts, of each word's.
    """

    def __init__(
        self,
        schedule: Schedule,
        tokens: Tokens,
        pseudo_counts: coo_array,
        capacities: tuple[np.ndarray, np.ndarray],
        totals: np.ndarray,
        threads: Threads,
    ) -> None:
        self._tokens, self._schedule = tokens, schedule
        (n_words, self._n_topics), self._width = pseudo_counts.shape, len(totals)
        doc_capacities, word_capacities = capacities
        self._doc_topic = _allocate(doc_capacities, self._width)
        self._word_topic = _allocate(word_capacities + pseudo_counts.sum(axis=1), self._width)
        self.word_rows = self._word_topic.reshape(n_words, self._width)
        self.word_rows[pseudo_counts.row, pseudo_counts.col] = pseudo_counts.data
        self.doc_rows = self._as_rows(self._doc_topic)
        threads.run(
            partial(
                _count_tokens, self._doc_topic, tokens.docs, tokens.topics, np.zeros_like(totals)
            ),
            partial(_count_tokens, self._word_topic, tokens.words, tokens.topics, totals),
        )

    def doc_topic(self) -> csr_array:
        return self.doc_rows.to_csr(self._n_topics)

    def word_topic(self) -> csr_array:
        return self._as_rows(self._word_topic).to_csr(self._n_topics)

    def order(self) -> np.ndarray:
        """Return nothing: dense rows have only one order."""
        return np.empty(0, np.int32)

    def restore_order(self, order: np.ndarray) -> None:
        """Do nothing."""

    def compact(self) -> None:
        """Do nothing: dense rows have no gaps."""

    def add_to_docs(self, topics: np.ndarray, amounts: np.ndarray) -> None:
        """Add pseudo-counts to one topic of each document, or take them out again."""
        cells = np.arange(len(topics)) * self._width + topics
        self._doc_topic[cells] = self._doc_topic[cells] + amounts

    def new_worker(self, queue: WorkQueue) -> Worker:
        """Return a function for one thread to call."""
        width, config = self._width, self._schedule.config
        is_constant = config.specialize and width <= _MAX_SPECIALIZED_VECTORS * LANES
        constant_width = (True,) * (width // LANES) if is_constant else ()
        counts = _Counts(self._doc_topic, self._word_topic, constant_width)
        sizes = self._schedule.n_wide_masks * width, LANES * width, LANES**2
        floats = (aligned_zeros((size,), np.float32) for size in sizes)
        scratch = _Scratch(*floats, *aligned_zeros((4, LANES), np.int32))
        scratch.stream_starts[:] = np.arange(LANES) * width
        steps = config.n_streams, config.refresh_every
        return partial(_sample_blocks, self._tokens, counts, queue, scratch, steps)

    def _as_rows(self, cells: np.ndarray) -> SparseRows:
        starts = np.arange(0, len(cells), self._width, dtype=np.uint64)
        sizes = np.full(len(starts), self._n_topics, np.uint16)
        return SparseRows(starts, sizes, np.empty(0, np.uint16), cells)


def _allocate(capacities: np.ndarray, width: int) -> np.ndarray:
    # Wide rows wait for memory, so half the bytes are up to a quarter faster.
    dtype = np.uint16 if capacities.max(initial=0) < 2**16 else np.int32
    return aligned_zeros((len(capacities) * width,), dtype)


@Kernel
def _count_tokens(
    cells: np.ndarray, token_rows: np.ndarray, topics: np.ndarray, totals: np.ndarray
) -> None:
    width = index(len(totals))
    for token, topic in enumerate(topics):
        if topic != UNASSIGNED:
            cells[token_rows[token] * width + topic] += 1
            totals[topic] += 1


class _Counts(NamedTuple):
    doc_topic: np.ndarray
    word_topic: np.ndarray
    #: One item for each vector in a row, or none. A tuple's length is part of its type, so this
    #: compiles a variant of the kernel in which the width is a constant.
    constant_width: tuple[bool, ...]


class _Scratch(NamedTuple):
    inv_totals: np.ndarray  # for each wide mask, 1 / (n_k + V * beta) where it allows, and else 0
    cumsums: np.ndarray  # for each stream, the cumulative sums of its weights in each lane
    lane_sums: np.ndarray  # the last vector of those
    stream_starts: np.ndarray  # where each stream begins in `cumsums`
    last_rows: np.ndarray  # the offset of that last vector from there
    mask_starts: np.ndarray  # the first vector of each stream's mask
    draws: np.ndarray  # the offset of each stream's draw


@Kernel
def _sample_blocks(
    tokens: Tokens,
    counts: _Counts,
    queue: WorkQueue,
    scratch: _Scratch,
    steps: tuple[int, int],
    params: SweepParams,
    budget: int,
) -> int:
    n_done = 0
    while n_done < budget:
        claimed = claim_block(queue)
        if claimed < 0:
            break
        totals = queue.local_totals[claimed % len(queue.local_totals)]
        section = 2 * queue.blocks[claimed]
        _sample_section(tokens, counts, totals, params, scratch, steps, section, np.bool_(False))
        _sample_section(tokens, counts, totals, params, scratch, steps, section + 1, np.bool_(True))
        finish_block(queue)
        n_done += tokens.starts[section + 2] - tokens.starts[section]
    return n_done


@inlined_no_refcount
def _sample_section(
    tokens: Tokens,
    counts: _Counts,
    totals: np.ndarray,
    params: SweepParams,
    scratch: _Scratch,
    steps: tuple[int, int],
    section: int,
    is_narrow: bool,
) -> None:
    docs, words, topics, token_masks, starts = tokens
    doc_topic, word_topic, constant_width = counts
    alpha, beta, beta_sum, masks, key = params
    inv_totals, cumsums, lane_sums, stream_starts, last_rows, mask_starts, draws = scratch
    n_streams, refresh_every = steps
    width, lanes = index(len(constant_width) * LANES or len(cumsums) // LANES), index(LANES)
    stop, has_masks = starts[section + 1], is_narrow or len(inv_totals) > width

    until_refresh = 0
    for first in range(starts[section], stop, n_streams):
        n_active = index(min(n_streams, stop - first))
        ahead = index(n_streams if first + 2 * n_streams <= stop else 0)

        # 1. Take the tokens out of n_dk, n_wk and n_k.
        for stream in range(n_active):
            no_unroll()
            token = index(first) + stream
            old = topics[token]
            if old != UNASSIGNED:
                doc_cell, word_cell = docs[token] * width + old, words[token] * width + old
                doc_topic[doc_cell] -= 1
                word_topic[word_cell] -= 1
                totals[old] -= 1

        # 2. Every so many steps, renew the denominators 1 / (n_k + V * beta).
        if until_refresh == 0:
            until_refresh = refresh_every
            for at in range(0, np.int64(width), LANES):
                inv_total = splat(1.0) / (load(totals, at) + splat(beta_sum))
                for row in range(at, at + 1 if is_narrow else len(inv_totals), np.int64(width)):
                    no_unroll()
                    store(inv_totals, row, inv_total * load(masks.rows, row))
        until_refresh -= 1

        # 3. Accumulate the weights (n_dk + alpha) / (n_k + V * beta) * (n_wk + beta), masked.
        n_rows = index(1) if is_narrow else width // lanes
        for stream in range(n_active):
            no_unroll()
            token = index(first) + stream
            doc, word = docs[token], words[token]
            next_doc, next_word = docs[token + ahead], words[token + ahead]
            mask = index(token_masks[token] if has_masks else 0)
            begin, end = index(0), width // lanes
            if is_narrow:
                begin, end = masks.starts[mask], masks.starts[mask + index(1)]
                mask_starts[stream], last_rows[stream] = begin, (end - begin - index(1)) * lanes
                n_rows = max(n_rows, end - begin)
            cumsum, cell = splat(-0.0), stream * width
            for vector in range(begin, end):
                no_unroll()
                if is_narrow:
                    k = index(masks.offsets[vector])
                    inv_total = load(inv_totals, k) * load(masks.rows, mask * width + k)
                else:
                    k = vector * lanes
                    inv_total = load(inv_totals, mask * width + k)
                prefetch(doc_topic, next_doc * width + k)
                prefetch(word_topic, next_word * width + k)
                weights = (load(doc_topic, doc * width + k) + splat(alpha)) * inv_total
                cumsum = cumsum + weights * (load(word_topic, word * width + k) + splat(beta))
                store(cumsums, cell, cumsum)
                cell += lanes
            store(lane_sums, stream * lanes, cumsum)

        # 4. Draw a topic for each token, in proportion to its weights.
        u_lane, u_row = uniforms(key, first), uniforms(key, first + ROW_COUNTER)
        if n_streams == 1:
            draws[0] = draw_one(cumsums, n_rows, extract(u_lane, 0), extract(u_row, 0))
        else:
            lasts = load(last_rows, 0) if is_narrow else splat(width - lanes)
            firsts = load(stream_starts, 0)
            store(draws, 0, draw_many(cumsums, lane_sums, firsts, lasts, n_rows, u_lane, u_row))

        # 5. Put the tokens back into n_dk, n_wk and n_k, under their new topics.
        for stream in range(n_active):
            no_unroll()
            token, new = index(first) + stream, index(np.uint32(draws[stream]))
            if is_narrow:
                new = masks.offsets[index(mask_starts[stream]) + new // lanes] + new % lanes
            doc_cell, word_cell = docs[token] * width + new, words[token] * width + new
            topics[token] = new
            doc_topic[doc_cell] += 1
            word_topic[word_cell] += 1
            totals[new] += 1
