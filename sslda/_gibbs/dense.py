"""The sampler for few topics: full tables of counts, and a weight for every allowed topic.

One draw is a long chain of dependent instructions. So each step takes one token from every stream,
and each phase runs over all of them before the next begins, which the CPU can overlap.

Indices are cast to unsigned integers, which spares Numba's check for negative ones.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.board import Board, claim_turn, finish_turn
from sslda._gibbs.draw import Model, Worker, draw_many, draw_one
from sslda._gibbs.hints import short_loop
from sslda._gibbs.lists import as_csr
from sslda._gibbs.memory import aligned_zeros, load, prefetch, store
from sslda._gibbs.random import SECOND, uniforms
from sslda._gibbs.schedule import Schedule
from sslda._gibbs.tokens import UNASSIGNED, Tokens
from sslda._gibbs.vector import LANES, in_lane, padded, splat
from sslda._jit import Kernel, lean

# A constant width saves a third of the time on the shortest rows, and a tenth on longer ones.
_MAX_KNOWN_VECTORS = 8


class _Tables(NamedTuple):
    """Counts, in flattened rows of whole vectors."""

    doc_topic: np.ndarray
    word_topic: np.ndarray
    #: One item for each vector in a row, or none. A tuple's length is part of its type, so this
    #: compiles a variant of the kernel in which the width is a constant.
    known_width: tuple[bool, ...]


class _Scratch(NamedTuple):
    scales: np.ndarray  # for each wide rule, 1 / (n_k + V * beta) where it allows, and else 0
    running: np.ndarray  # for each stream, a row of sums down the lanes
    sums: np.ndarray  # the last vector of each row
    tops: np.ndarray  # where each row begins
    bottoms: np.ndarray  # the offset of that last vector in the row
    begins: np.ndarray  # the first vector of each stream's rule
    drawn: np.ndarray  # the offset of each draw in its row


class DenseCounts:
    """Tokens per document and topic, and per word and topic."""

    def __init__(
        self,
        schedule: Schedule,
        tokens: Tokens,
        pseudo_counts: coo_array,
        word_totals: np.ndarray,
        doc_totals: np.ndarray,
    ) -> None:
        self._tokens, self._schedule = tokens, schedule
        n_words, self._n_topics = pseudo_counts.shape
        self._width = width = padded(self._n_topics)
        self._doc_cells = _new_table(doc_totals, width)
        self._word_cells = _new_table(word_totals + pseudo_counts.sum(axis=1), width)
        self.word_rows = self._word_cells.reshape(n_words, width)
        self.word_rows[pseudo_counts.row, pseudo_counts.col] = pseudo_counts.data

    def doc_topic(self) -> csr_array:
        return self._as_csr(self._doc_cells)

    def word_topic(self) -> csr_array:
        return self._as_csr(self._word_cells)

    def order(self) -> np.ndarray:
        """Return nothing: a table has only one order."""
        return np.empty(0, np.int32)

    def restore_order(self, order: np.ndarray) -> None:
        """Do nothing."""

    def count(self, totals: np.ndarray) -> None:
        """Count the tokens that have a topic."""
        _count(self._tokens, self._doc_cells, self._word_cells, totals)

    def add_to_docs(self, topics: np.ndarray, amounts: np.ndarray) -> None:
        """Add pseudo-counts to one topic of each document, or take them out again."""
        cells = np.arange(len(topics)) * self._width + topics
        self._doc_cells[cells] = self._doc_cells[cells] + amounts

    def tidy(self) -> None:
        """Do nothing: a table has no gaps."""

    def new_worker(self, board: Board) -> Worker:
        """Return a function for one thread to call."""
        width, plan = self._width, self._schedule.plan
        is_known = plan.specialize and width <= _MAX_KNOWN_VECTORS * LANES
        known_width = (True,) * (width // LANES) if is_known else ()
        tables = _Tables(self._doc_cells, self._word_cells, known_width)
        sizes = self._schedule.n_wide_rules * width, LANES * width, LANES**2
        floats = (aligned_zeros((size,), np.float32) for size in sizes)
        scratch = _Scratch(*floats, *aligned_zeros((4, LANES), np.int32))
        scratch.tops[:] = np.arange(LANES) * width
        steps = plan.n_streams, plan.refresh
        return partial(_sample_blocks, self._tokens, tables, board, scratch, steps)

    def _as_csr(self, cells: np.ndarray) -> csr_array:
        starts = np.arange(0, len(cells), self._width, dtype=np.uint64)
        sizes = np.full(len(starts), self._n_topics, np.uint16)
        return as_csr(starts, sizes, np.empty(0, np.uint16), cells, self._n_topics)


def _new_table(row_totals: np.ndarray, width: int) -> np.ndarray:
    # Wide rows wait for memory, so half the bytes are up to a quarter faster.
    dtype = np.uint16 if row_totals.max(initial=0) < 2**16 else np.int32
    return aligned_zeros((len(row_totals) * width,), dtype)


@Kernel
def _count(
    tokens: Tokens, doc_topic: np.ndarray, word_topic: np.ndarray, totals: np.ndarray
) -> None:
    width = index(len(totals))
    for token, topic in enumerate(tokens.topics):
        if topic != UNASSIGNED:
            doc_topic[tokens.docs[token] * width + topic] += 1
            word_topic[tokens.words[token] * width + topic] += 1
            totals[topic] += 1


@Kernel
def _sample_blocks(
    tokens: Tokens,
    tables: _Tables,
    board: Board,
    scratch: _Scratch,
    steps: tuple[int, int],
    model: Model,
    budget: int,
) -> int:
    n_done = 0
    while n_done < budget:
        turn = claim_turn(board)
        if turn < 0:
            break
        totals, section = board.own_totals[turn % len(board.own_totals)], 2 * board.order[turn]
        _sample_section(tokens, tables, totals, model, scratch, steps, section, np.bool_(False))
        _sample_section(tokens, tables, totals, model, scratch, steps, section + 1, np.bool_(True))
        finish_turn(board)
        n_done += tokens.starts[section + 2] - tokens.starts[section]
    return n_done


@lean
def _sample_section(
    tokens: Tokens,
    tables: _Tables,
    totals: np.ndarray,
    model: Model,
    scratch: _Scratch,
    steps: tuple[int, int],
    section: int,
    is_narrow: bool,
) -> None:
    """Draw topics with the weights (n_dk + alpha) * (n_wk + beta) / (n_k + V * beta)."""
    docs, words, topics, token_rules, starts = tokens
    doc_topic, word_topic, known_width = tables
    alpha, beta, smoothing, rules, key = model
    scales, running, sums, tops, bottoms, begins, drawn = scratch
    n_streams, refresh = steps
    width, lanes = index(len(known_width) * LANES or len(running) // LANES), index(LANES)
    stop, has_rules = starts[section + 1], is_narrow or len(scales) > width

    until_refresh = 0
    for first in range(starts[section], stop, n_streams):
        active = index(min(n_streams, stop - first))
        ahead = index(n_streams if first + 2 * n_streams <= stop else 0)

        for stream in range(active):
            short_loop()
            token = index(first) + stream
            old = topics[token]
            if old != UNASSIGNED:
                doc_cell, word_cell = docs[token] * width + old, words[token] * width + old
                doc_topic[doc_cell] -= 1
                word_topic[word_cell] -= 1
                totals[old] -= 1

        if until_refresh == 0:
            until_refresh = refresh
            for at in range(0, np.int64(width), LANES):
                scale = splat(1.0) / (load(totals, at) + splat(smoothing))
                for row in range(at, at + 1 if is_narrow else len(scales), np.int64(width)):
                    short_loop()
                    store(scales, row, scale * load(rules.masks, row))
        until_refresh -= 1

        n_rows = index(1) if is_narrow else width // lanes
        for stream in range(active):
            short_loop()
            token = index(first) + stream
            doc, word = docs[token], words[token]
            next_doc, next_word = docs[token + ahead], words[token + ahead]
            rule = index(token_rules[token] if has_rules else 0)
            begin, end = index(0), width // lanes
            if is_narrow:
                begin, end = rules.starts[rule], rules.starts[rule + index(1)]
                begins[stream], bottoms[stream] = begin, (end - begin - index(1)) * lanes
                n_rows = max(n_rows, end - begin)
            so_far, cell = splat(-0.0), stream * width
            for vector in range(begin, end):
                short_loop()
                if is_narrow:
                    k = index(rules.offsets[vector])
                    scale = load(scales, k) * load(rules.masks, rule * width + k)
                else:
                    k = vector * lanes
                    scale = load(scales, rule * width + k)
                prefetch(doc_topic, next_doc * width + k)
                prefetch(word_topic, next_word * width + k)
                weights = (load(doc_topic, doc * width + k) + splat(alpha)) * scale
                so_far = so_far + weights * (load(word_topic, word * width + k) + splat(beta))
                store(running, cell, so_far)
                cell += lanes
            store(sums, stream * lanes, so_far)

        across, down = uniforms(key, first), uniforms(key, first + SECOND)
        if n_streams == 1:
            drawn[0] = draw_one(running, n_rows, in_lane(across, 0), in_lane(down, 0))
        else:
            lasts = load(bottoms, 0) if is_narrow else splat(width - lanes)
            store(drawn, 0, draw_many(running, sums, load(tops, 0), lasts, n_rows, across, down))

        for stream in range(active):
            short_loop()
            token, new = index(first) + stream, index(np.uint32(drawn[stream]))
            if is_narrow:
                new = rules.offsets[index(begins[stream]) + new // lanes] + new % lanes
            doc_cell, word_cell = docs[token] * width + new, words[token] * width + new
            topics[token] = new
            doc_topic[doc_cell] += 1
            word_topic[word_cell] += 1
            totals[new] += 1
