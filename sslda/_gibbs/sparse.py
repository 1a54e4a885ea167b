"""The sampler for many topics: sparse counts, and a weight only for the non-zero ones.

This is SparseLDA (Yao, Mimno and McCallum, 2009). With the coefficients
c_k = (n_dk + alpha) / (n_k + V * beta), the collapsed Gibbs weight of topic k is

    (n_dk + alpha) * (n_wk + beta) / (n_k + V * beta) = n_wk * c_k + beta * c_k.

The first terms, the paper's topic-word bucket q, need only the word's non-zero counts. The second
ones are its smoothing and document buckets, taken together. Their mass s + r is cheap to keep up to
date, and it is small, so few draws have to look inside them.

In a large corpus the sampler is approximate: the denominators of c_k are refreshed every 512
tokens. n_dk includes a pseudo-label's pseudo-counts.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64 as index
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.random import ROW_COUNTER, draw_one, search_lane, uniforms
from sslda._gibbs.schedule import UNASSIGNED, Schedule, Tokens
from sslda._gibbs.simd import (
    LANES,
    aligned_zeros,
    decrement,
    extract,
    find_lane,
    gather_keys,
    load,
    no_unroll,
    padded,
    prefetch,
    prefix_sum,
    reduce_add,
    splat,
    starts_of,
    store,
)
from sslda._gibbs.work_queue import SweepParams, Worker, WorkQueue, claim_block, finish_block
from sslda._jit import Kernel, inlined_no_refcount
from sslda._parallel import Threads

_PREFETCH_DISTANCE = 4


class SparseRows(NamedTuple):
    """Rows of counts that store only the topics in use, with room to grow.

    A row's first `size` cells have distinct topics. A word's other cells have a count of 0.
    """

    starts: np.ndarray  # uint64
    sizes: np.ndarray  # uint16
    topics: np.ndarray  # uint16
    counts: np.ndarray  # int32

    @classmethod
    def empty(cls, capacities: np.ndarray, n_topics: int, multiple: int) -> Self:
        """Make rows with room for so many topics and a spare cell, in whole `multiple`s."""
        n_cells = np.minimum(capacities, n_topics) + 1
        starts = starts_of(-(-n_cells // multiple) * multiple)
        topics, counts = (aligned_zeros((starts[-1],), dtype) for dtype in (np.uint16, np.int32))
        return cls(starts.astype(np.uint64), np.zeros(len(capacities), np.uint16), topics, counts)

    def assign(self, matrix: csr_array) -> None:
        """Replace the rows by a matrix's, in their stored order. They must have room."""
        if self.sizes.any():  # memory that is never written costs nothing
            self.counts.fill(0)
        sizes = np.diff(matrix.indptr)
        shifts = self.starts[:-1].astype(np.int64) - matrix.indptr[:-1]
        cells = np.arange(matrix.nnz) + np.repeat(shifts, sizes)
        self.topics[cells], self.counts[cells], self.sizes[:] = matrix.indices, matrix.data, sizes

    def to_csr(self, n_topics: int) -> csr_array:
        """Copy the non-zero counts. With no `topics`, a row holds every topic in order."""
        data, indices = (np.empty(np.count_nonzero(self.counts) + 1, np.int32) for _ in range(2))
        indptr = np.zeros(len(self.sizes) + 1, np.int32)
        nnz = _copy_nonzero(self, data, indices, indptr)
        return csr_array((data[:nnz], indices[:nnz], indptr), (len(self.sizes), n_topics))


class SparseCounts:
    """n_dk and n_wk, as sparse rows. It has the arguments and methods of `DenseCounts`."""

    def __init__(
        self,
        schedule: Schedule,
        tokens: Tokens,
        pseudo_counts: coo_array,
        capacities: tuple[np.ndarray, np.ndarray],
        totals: np.ndarray,
        threads: Threads,
    ) -> None:
        self._tokens, self._schedule, self._n_topics = tokens, schedule, pseudo_counts.shape[1]
        (doc_capacities, word_capacities), prior = capacities, pseudo_counts.tocsr()
        # A document's boost takes one more cell at most.
        doc_capacities = np.minimum(doc_capacities, schedule.doc_lengths + 1)
        word_capacities = word_capacities + np.diff(prior.indptr)
        self.doc_rows = SparseRows.empty(doc_capacities, self._n_topics, multiple=1)
        self.word_rows = SparseRows.empty(word_capacities, self._n_topics, multiple=LANES)
        self.word_rows.assign(prior)

        def count(
            rows: SparseRows, token_rows: np.ndarray, lengths: np.ndarray, sums: np.ndarray
        ) -> None:
            buffers = starts_of(lengths), np.empty_like(tokens.topics), np.full(len(totals), -1)
            _count_tokens(rows, token_rows, tokens.topics, sums, buffers)

        threads.run(
            partial(count, self.doc_rows, tokens.docs, schedule.doc_lengths, np.zeros_like(totals)),
            partial(count, self.word_rows, tokens.words, schedule.word_totals, totals),
        )

    def doc_topic(self) -> csr_array:
        return self.doc_rows.to_csr(self._n_topics)

    def word_topic(self) -> csr_array:
        return self.word_rows.to_csr(self._n_topics)

    def order(self) -> np.ndarray:
        """Return the topics of all rows, whose order decides where a random number lands."""
        return np.concatenate([self.doc_topic().indices, self.word_topic().indices])

    def restore_order(self, order: np.ndarray) -> None:
        """Put the rows in an `order` that was taken of the same counts."""
        for rows in self.doc_rows, self.word_rows:
            matrix = rows.to_csr(self._n_topics)
            wanted, order = order[: matrix.nnz], order[matrix.nnz :]
            if len(wanted) != matrix.nnz:
                raise ValueError("the sparse rows are too short")
            keys = np.repeat(np.arange(matrix.shape[0]) << 16, np.diff(matrix.indptr))
            sources, targets = np.argsort(keys + matrix.indices), np.argsort(keys + wanted)
            if not np.array_equal(matrix.indices[sources], wanted[targets]):
                raise ValueError("the sparse rows do not match the tokens")
            matrix.data[targets], matrix.indices[:] = matrix.data[sources], wanted
            rows.assign(matrix)

    def compact(self) -> None:
        """Shorten the words' rows, between sweeps."""
        _drop_zeros(self.word_rows)

    def add_to_docs(self, topics: np.ndarray, amounts: np.ndarray) -> None:
        _add_to_rows(self.doc_rows, topics, amounts)

    def new_worker(self, queue: WorkQueue) -> Worker:
        width, refresh_every = padded(self._n_topics), self._schedule.config.refresh_every
        inv_totals, coefficients, cumsums = aligned_zeros((3, width), np.float32)
        u_lane, u_row = aligned_zeros((2, padded(refresh_every)), np.float32)
        counts, topics = np.zeros(width, np.int32), np.zeros(width + refresh_every, np.uint16)
        scratch = _Scratch(inv_totals, coefficients, cumsums, u_lane, u_row, counts, topics)
        rows = self.doc_rows, self.word_rows
        return partial(_sample_blocks, self._tokens, *rows, queue, scratch, refresh_every)


class _Scratch(NamedTuple):
    inv_totals: np.ndarray  # 1 / (n_k + V * beta), and 0 for a forbidden topic
    coefficients: np.ndarray  # c_k
    cumsums: np.ndarray  # of a bucket's weights, in each lane
    u_lane: np.ndarray  # each token's first random number, until the next refresh
    u_row: np.ndarray  # its second
    doc_counts: np.ndarray  # n_dk of the loaded document
    doc_topics: np.ndarray  # every topic that it has had since it was loaded, some twice


@Kernel
def _sample_blocks(
    tokens: Tokens,
    doc_rows: SparseRows,
    word_rows: SparseRows,
    queue: WorkQueue,
    scratch: _Scratch,
    refresh_every: int,
    params: SweepParams,
    budget: int,
) -> int:
    n_done = 0
    while n_done < budget:
        claimed = claim_block(queue)
        if claimed < 0:
            break
        totals, block = queue.local_totals[claimed % len(queue.local_totals)], queue.blocks[claimed]
        for section in range(2 * block, 2 * block + 2):
            stop = tokens.starts[section + 1]
            for first in range(tokens.starts[section], stop, refresh_every):
                run = index(first), index(min(first + refresh_every, stop)), section % 2 == 1
                _sample_run(tokens, doc_rows, word_rows, totals, params, scratch, run)
            n_done += stop - tokens.starts[section]
        finish_block(queue)
    return n_done


@inlined_no_refcount
def _sample_run(
    tokens: Tokens,
    doc_rows: SparseRows,
    word_rows: SparseRows,
    totals: np.ndarray,
    params: SweepParams,
    scratch: _Scratch,
    run: tuple[np.uint64, np.uint64, bool],
) -> None:
    """Sample consecutive tokens. The totals are read at the first, and where the mask changes."""
    docs, words, topics, token_masks, _ = tokens
    alpha, beta, _, masks, key = params
    inv_totals, coefficients, cumsums, u_lane, u_row, doc_counts, doc_topics = scratch
    first, stop, is_narrow = run
    one, lanes = index(1), index(LANES)
    for token in range(first, stop, lanes):
        store(u_lane, token - first, uniforms(key, token))
        store(u_row, token - first, uniforms(key, token + index(ROW_COUNTER)))

    # No document and no mask is loaded yet. The two masses are s / beta and r / beta.
    doc, mask, n_doc_topics = index(len(doc_rows.sizes)), index(len(masks.sizes)), index(0)
    begin, end, smoothing_mass, doc_mass = index(0), index(0), 0.0, 0.0
    for token in range(first, stop + one):
        # 1. At a new document or mask, store the last document, and set up c_k, s and r.
        next_mask = mask
        if token < stop:
            next_mask = index(token_masks[token] if is_narrow else 0)
        if token == stop or docs[token] != doc or next_mask != mask:
            if token > first:
                _store_doc(doc_rows, doc, scratch, n_doc_topics, alpha)
            if token == stop or next_mask != mask:
                for vector in range(begin, end):
                    no_unroll()
                    store(inv_totals, masks.offsets[vector], splat(0.0))
                    store(coefficients, masks.offsets[vector], splat(0.0))
                if token == stop:
                    return
                mask, begin, end = next_mask, masks.starts[next_mask], masks.starts[next_mask + one]
                smoothing_mass = _load_totals(totals, topics[token], params, scratch, mask)
            doc = index(docs[token])
            n_doc_topics, doc_mass = index(doc_rows.sizes[doc]), _load_doc(doc_rows, doc, scratch)

        # 2. Take the token out of n_dk and n_k, and update r and the numerator of c_k.
        word, old = words[token], topics[token]
        ahead = word_rows.starts[words[min(token + index(_PREFETCH_DISTANCE), stop - one)]]
        prefetch(word_rows.topics, ahead)
        prefetch(word_rows.counts, ahead)
        prefetch(word_rows.counts, ahead + lanes)
        if old != UNASSIGNED:
            doc_mass -= _update_doc(scratch, totals, old, -1, alpha)

        # 3. Take it out of n_wk, and accumulate the topic-word bucket: q is the sum of n_wk * c_k.
        start, n_rows = word_rows.starts[word], (word_rows.sizes[word] + lanes - one) // lanes
        sums = splat(0.0)
        for row in range(n_rows):
            no_unroll()
            cell = start + row * lanes
            counts = decrement(word_rows.counts, word_rows.topics, cell, old)
            sums = sums + counts * gather_keys(coefficients, word_rows.topics, cell)
            store(cumsums, row * lanes, sums)
        ends = prefix_sum(sums)

        # 4. Draw a bucket by its mass, q or s + r, then a topic in it. Put the token back in n_wk.
        word_mass = extract(ends, LANES - 1)
        prior_mass = beta * np.float32(smoothing_mass + max(doc_mass, 0))
        point, u = u_lane[token - first] * (word_mass + prior_mass), u_row[token - first]
        if point < word_mass:
            cell = start + search_lane(cumsums, find_lane(sums, ends, splat(point)), n_rows, u)
            new = index(word_rows.topics[cell])
            word_rows.counts[cell] += 1
        else:
            sums = splat(0.0)
            for vector in range(begin, end):
                sums = sums + load(coefficients, masks.offsets[vector])
                store(cumsums, (vector - begin) * lanes, sums)
            cell = draw_one(cumsums, end - begin, (point - word_mass) / prior_mass, u)
            new = masks.offsets[begin + cell // lanes] + cell % lanes
            _increment(word_rows, word, new)

        # 5. Put it back into n_dk and n_k, and update r and the numerator of c_k.
        doc_mass += _update_doc(scratch, totals, new, 1, alpha)
        topics[token] = doc_topics[n_doc_topics] = new
        n_doc_topics += index(doc_counts[new] == 1)


@inlined_no_refcount
def _load_totals(
    totals: np.ndarray, old: int, params: SweepParams, scratch: _Scratch, mask: np.uint64
) -> float:
    """Set a mask's c_k for an empty document, with a token of `old` left out. Return their sum."""
    alpha, _, beta_sum, masks, _ = params
    if old != UNASSIGNED:
        totals[old] -= 1
    sums = splat(0.0)
    for vector in range(masks.starts[mask], masks.starts[mask + index(1)]):
        no_unroll()
        k = masks.offsets[vector]
        is_allowed = load(masks.rows, mask * index(len(scratch.inv_totals)) + k)
        inv_total = is_allowed / (load(totals, k) + splat(beta_sum))
        store(scratch.inv_totals, k, inv_total)
        store(scratch.coefficients, k, inv_total * splat(alpha))
        sums = sums + inv_total * splat(alpha)
    if old != UNASSIGNED:
        totals[old] += 1
    return np.float64(reduce_add(sums))


@inlined_no_refcount
def _load_doc(doc_rows: SparseRows, doc: np.uint64, scratch: _Scratch) -> float:
    """Scatter a document's row by topic, and return what that adds to the sum of c_k."""
    starts, sizes, topics, counts = doc_rows
    prefetch(topics, starts[doc + index(1)])
    prefetch(counts, starts[doc + index(1)])
    start, doc_mass = starts[doc], 0.0
    for cell in range(index(sizes[doc])):
        no_unroll()
        topic, count = topics[start + cell], counts[start + cell]
        scratch.doc_topics[cell], scratch.doc_counts[topic] = topic, count
        weight = np.float32(count) * scratch.inv_totals[topic]
        scratch.coefficients[topic] += weight
        doc_mass += weight
    return doc_mass


@inlined_no_refcount
def _update_doc(
    scratch: _Scratch, totals: np.ndarray, topic: int, step: int, alpha: np.float32
) -> np.float32:
    """Add a token to the loaded document or take one out, and return what a token adds to c_k."""
    count, inv_total = np.int32(scratch.doc_counts[topic] + step), scratch.inv_totals[topic]
    coefficient = (np.float32(count) + alpha) * inv_total
    scratch.doc_counts[topic], scratch.coefficients[topic] = count, coefficient
    totals[topic] += step
    return inv_total


@inlined_no_refcount
def _store_doc(
    doc_rows: SparseRows, doc: np.uint64, scratch: _Scratch, n_topics: np.uint64, alpha: np.float32
) -> None:
    """Write a document's row back, and leave c_k as for an empty document."""
    starts, sizes, topics, counts = doc_rows
    start = kept = starts[doc]
    for cell in range(n_topics):
        no_unroll()
        k = scratch.doc_topics[cell]
        count = scratch.doc_counts[k]
        topics[kept], counts[kept] = k, count
        kept += index(count > 0)
        scratch.doc_counts[k], scratch.coefficients[k] = 0, alpha * scratch.inv_totals[k]
    sizes[doc] = kept - start


@inlined_no_refcount
def _increment(rows: SparseRows, row: int, topic: int) -> None:
    """Count a token in its topic's cell, or else in the first empty one."""
    start = rows.starts[row]
    stop = start + rows.sizes[row]
    for cell in range(start, stop):
        if rows.topics[cell] == topic:
            rows.counts[cell] += 1
            return
    cell = start
    while rows.counts[cell]:
        cell += index(1)
    rows.topics[cell], rows.counts[cell] = topic, 1
    rows.sizes[row] += cell == stop


@Kernel
def _add_to_rows(rows: SparseRows, row_topics: np.ndarray, amounts: np.ndarray) -> None:
    """Add an amount to one topic of each row. A cell that falls to 0 goes."""
    starts, sizes, topics, counts = rows
    for row, amount in enumerate(amounts):
        if amount == 0:
            continue
        cell, stop = starts[row], starts[row] + sizes[row]
        while cell < stop and topics[cell] != row_topics[row]:
            cell += index(1)
        if cell == stop:
            topics[cell], counts[cell] = row_topics[row], 0
            sizes[row] += 1
        counts[cell] += amount
        if counts[cell] == 0:
            last = stop - index(1)
            topics[cell], counts[cell] = topics[last], counts[last]
            counts[last] = 0
            sizes[row] -= 1


@Kernel
def _drop_zeros(rows: SparseRows) -> None:
    starts, sizes, topics, counts = rows
    for row in range(len(sizes)):
        kept = starts[row]
        for cell in range(kept, kept + sizes[row]):
            topic, count = topics[cell], counts[cell]
            counts[cell] = 0
            topics[kept], counts[kept] = topic, count
            kept += index(count > 0)
        sizes[row] = kept - starts[row]


@Kernel
def _count_tokens(
    rows: SparseRows, token_rows: np.ndarray, topics: np.ndarray, totals: np.ndarray, buffers: tuple
) -> None:
    """Add the tokens that have a topic to their rows, and to the topic totals."""
    ends, by_row, cell_of = buffers
    for token, row in enumerate(token_rows):  # a counting sort: each row's start moves to its end
        by_row[ends[row]] = topics[token]
        ends[row] += 1
    for row in range(len(rows.sizes)):
        start = np.int64(rows.starts[row])
        for cell in range(start, start + rows.sizes[row]):
            cell_of[rows.topics[cell]] = cell
        for token in range(ends[row - 1] if row else 0, ends[row]):
            topic = by_row[token]
            if topic != UNASSIGNED:
                if cell_of[topic] < start:
                    cell_of[topic] = start + rows.sizes[row]
                    rows.topics[cell_of[topic]] = topic
                    rows.sizes[row] += 1
                rows.counts[cell_of[topic]] += 1
                totals[topic] += 1


@Kernel
def _copy_nonzero(
    rows: SparseRows, data: np.ndarray, indices: np.ndarray, indptr: np.ndarray
) -> int:
    starts, sizes, topics, counts = rows
    kept = index(0)
    for row in range(len(sizes)):
        start = starts[row]
        for cell in range(start, start + sizes[row]):
            count = counts[cell]
            data[kept], indices[kept] = count, topics[cell] if len(topics) else cell - start
            kept += index(count > 0)
        indptr[row + 1] = kept
    return int(kept)
