"""The sampler for many topics: lists of non-zero counts, and a weight only for those.

With w_k = (n_dk + alpha) / (n_k + V * beta), a topic's weight is n_wk * w_k + beta * w_k, as in
SparseLDA (Yao, Mimno and McCallum, 2009). The first term needs only the word's list. The second
has a sum that is cheap to keep up to date, and it is small, so few draws have to look inside it.

A visit samples a run of one document's tokens, with that document's list spread out by topic.
Indices are cast to unsigned integers, which spares Numba's check for negative ones.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.board import Board, claim_turn, finish_turn
from sslda._gibbs.draw import Model, Worker, draw_one, search_lane
from sslda._gibbs.hints import short_loop
from sslda._gibbs.lists import (
    Lists,
    add_one,
    add_to_rows,
    as_csr,
    count_into,
    drop_zeros,
    new_lists,
    refill,
)
from sslda._gibbs.memory import aligned_zeros, load, look_up, prefetch, store, take_one
from sslda._gibbs.random import SECOND, uniforms
from sslda._gibbs.schedule import Schedule
from sslda._gibbs.tokens import UNASSIGNED, Tokens
from sslda._gibbs.vector import LANES, in_lane, lane_at, padded, prefix_sum, splat, total
from sslda._jit import Kernel, lean

_TOKENS_AHEAD = 4


class _Scratch(NamedTuple):
    scales: np.ndarray  # 1 / (n_k + V * beta), and 0 for a forbidden topic
    weights: np.ndarray  # w_k
    running: np.ndarray  # sums down the lanes
    across: np.ndarray  # each token's first random number, until the next refresh
    down: np.ndarray  # its second
    doc_counts: np.ndarray  # n_dk
    visited: np.ndarray  # every topic that the document has had in this visit, some twice


class SparseCounts:
    """The topics of each document and of each word, with their counts."""

    def __init__(
        self,
        schedule: Schedule,
        tokens: Tokens,
        pseudo_counts: coo_array,
        word_totals: np.ndarray,
        doc_totals: np.ndarray,
    ) -> None:
        self._tokens, self._schedule, self._n_topics = tokens, schedule, pseudo_counts.shape[1]
        nothing = csr_array((len(schedule.doc_lengths), self._n_topics), dtype=np.int32)
        # Pseudo-counts take one more cell at most.
        self._docs = new_lists(
            np.minimum(doc_totals, schedule.doc_lengths + 1), nothing, multiple=1
        )
        self._words = new_lists(word_totals, pseudo_counts.tocsr(), multiple=LANES)

    def doc_topic(self) -> csr_array:
        return as_csr(*self._docs, self._n_topics)

    def word_topic(self) -> csr_array:
        return as_csr(*self._words, self._n_topics)

    def set_word_topic(self, table: csr_array) -> None:
        refill(self._words, table)

    def order(self) -> np.ndarray:
        """Return the topics of all lists, whose order decides where a random number lands."""
        return np.concatenate([self.doc_topic().indices, self.word_topic().indices])

    def restore_order(self, order: np.ndarray) -> None:
        """Put the lists in an `order` that was taken of the same counts."""
        for lists in self._docs, self._words:
            table = as_csr(*lists, self._n_topics)
            wanted, order = order[: table.nnz], order[table.nnz :]
            if len(wanted) != table.nnz:
                raise ValueError("the lists are too short")
            rows = np.repeat(np.arange(table.shape[0]) << 16, np.diff(table.indptr))
            sources, targets = np.argsort(rows + table.indices), np.argsort(rows + wanted)
            if not np.array_equal(table.indices[sources], wanted[targets]):
                raise ValueError("the lists do not match the tokens")
            table.data[targets], table.indices[:] = table.data[sources], wanted
            refill(lists, table)

    def count(self, totals: np.ndarray) -> None:
        """Count the tokens that have a topic."""
        docs, words, topics, *_ = self._tokens
        count_into(self._docs, docs, topics, self._schedule.doc_lengths, np.zeros_like(totals))
        count_into(self._words, words, topics, self._schedule.word_totals, totals)

    def add_to_docs(self, topics: np.ndarray, amounts: np.ndarray) -> None:
        """Add pseudo-counts to one topic of each document, or take them out again."""
        add_to_rows(self._docs, topics, amounts)

    def tidy(self) -> None:
        """Shorten the words' lists, between sweeps."""
        drop_zeros(self._words)

    def new_worker(self, board: Board) -> Worker:
        """Return a function for one thread to call."""
        width, refresh = padded(self._n_topics), self._schedule.plan.refresh
        scales, weights, running = aligned_zeros((3, width), np.float32)
        across, down = aligned_zeros((2, padded(refresh)), np.float32)
        doc_counts, visited = np.zeros(width, np.int32), np.zeros(width + refresh, np.uint16)
        scratch = _Scratch(scales, weights, running, across, down, doc_counts, visited)
        lists = self._docs, self._words
        return partial(_sample_blocks, self._tokens, *lists, board, scratch, refresh)


@Kernel
def _sample_blocks(
    tokens: Tokens,
    doc_lists: Lists,
    word_lists: Lists,
    board: Board,
    scratch: _Scratch,
    refresh: int,
    model: Model,
    budget: int,
) -> int:
    n_done = 0
    while n_done < budget:
        turn = claim_turn(board)
        if turn < 0:
            break
        totals, block = board.own_totals[turn % len(board.own_totals)], board.order[turn]
        for section in range(2 * block, 2 * block + 2):
            stop = tokens.starts[section + 1]
            for first in range(tokens.starts[section], stop, refresh):
                run = index(first), index(min(first + refresh, stop)), section % 2 == 1
                _sample_run(tokens, doc_lists, word_lists, totals, model, scratch, run)
            n_done += stop - tokens.starts[section]
        finish_turn(board)
    return n_done


@lean
def _sample_run(
    tokens: Tokens,
    doc_lists: Lists,
    word_lists: Lists,
    totals: np.ndarray,
    model: Model,
    scratch: _Scratch,
    run: tuple[np.uint64, np.uint64, bool],
) -> None:
    """Sample consecutive tokens. The totals are read at the first, and where the rule changes."""
    docs, words, topics, token_rules, _ = tokens
    alpha, beta, _, rules, key = model
    scales, weights, running, across, down, doc_counts, visited = scratch
    first, stop, is_narrow = run
    one, lanes = index(1), index(LANES)
    for token in range(first, stop, lanes):
        store(across, token - first, uniforms(key, token))
        store(down, token - first, uniforms(key, token + index(SECOND)))

    # No document and no rule is open yet. The weights add up to `base` plus the document's `extra`.
    doc, rule, n_visited = index(len(doc_lists.sizes)), index(len(rules.sizes)), index(0)
    begin, end, base, extra = index(0), index(0), 0.0, 0.0
    for token in range(first, stop + one):
        own_rule = rule
        if token < stop:
            own_rule = index(token_rules[token] if is_narrow else 0)
        if token == stop or docs[token] != doc or own_rule != rule:
            if token > first:
                _close_visit(doc_lists, doc, scratch, n_visited, alpha)
            if token == stop or own_rule != rule:
                for vector in range(begin, end):
                    short_loop()
                    store(scales, rules.offsets[vector], splat(0.0))
                    store(weights, rules.offsets[vector], splat(0.0))
                if token == stop:
                    return
                rule, begin, end = own_rule, rules.starts[own_rule], rules.starts[own_rule + one]
                base = _read_totals(totals, topics[token], model, scratch, rule)
            doc = index(docs[token])
            n_visited, extra = index(doc_lists.sizes[doc]), _open_visit(doc_lists, doc, scratch)

        word, old = words[token], topics[token]
        coming = word_lists.starts[words[min(token + index(_TOKENS_AHEAD), stop - one)]]
        prefetch(word_lists.topics, coming)
        prefetch(word_lists.counts, coming)
        prefetch(word_lists.counts, coming + lanes)
        if old != UNASSIGNED:
            extra -= _change(scratch, totals, old, -1, alpha)

        top, n_rows = word_lists.starts[word], (word_lists.sizes[word] + lanes - one) // lanes
        sums = splat(0.0)
        for row in range(n_rows):
            short_loop()
            cell = top + row * lanes
            counts = take_one(word_lists.counts, word_lists.topics, cell, old)
            sums = sums + counts * look_up(weights, word_lists.topics, cell)
            store(running, row * lanes, sums)
        ends = prefix_sum(sums)

        in_list, in_prior = in_lane(ends, LANES - 1), beta * np.float32(base + max(extra, 0))
        point, second = across[token - first] * (in_list + in_prior), down[token - first]
        if point < in_list:
            cell = top + search_lane(running, lane_at(sums, ends, splat(point)), n_rows, second)
            new = index(word_lists.topics[cell])
            word_lists.counts[cell] += 1
        else:
            sums = splat(0.0)
            for vector in range(begin, end):
                sums = sums + load(weights, rules.offsets[vector])
                store(running, (vector - begin) * lanes, sums)
            cell = draw_one(running, end - begin, (point - in_list) / in_prior, second)
            new = rules.offsets[begin + cell // lanes] + cell % lanes
            add_one(word_lists, word, new)

        extra += _change(scratch, totals, new, 1, alpha)
        topics[token] = visited[n_visited] = new
        n_visited += index(doc_counts[new] == 1)


@lean
def _read_totals(
    totals: np.ndarray, own: int, model: Model, scratch: _Scratch, rule: np.uint64
) -> float:
    """Weigh a rule's vectors for an empty document, less a token of one topic. Return the sum."""
    alpha, _, smoothing, rules, _ = model
    if own != UNASSIGNED:
        totals[own] -= 1
    sums = splat(0.0)
    for vector in range(rules.starts[rule], rules.starts[rule + index(1)]):
        short_loop()
        k = rules.offsets[vector]
        scale = load(rules.masks, rule * index(len(scratch.scales)) + k) / (
            load(totals, k) + splat(smoothing)
        )
        store(scratch.scales, k, scale)
        store(scratch.weights, k, scale * splat(alpha))
        sums = sums + scale * splat(alpha)
    if own != UNASSIGNED:
        totals[own] += 1
    return np.float64(total(sums))


@lean
def _open_visit(doc_lists: Lists, doc: np.uint64, scratch: _Scratch) -> float:
    """Spread out a document's list, and return what that adds to the sum of the weights."""
    starts, sizes, topics, counts = doc_lists
    prefetch(topics, starts[doc + index(1)])
    prefetch(counts, starts[doc + index(1)])
    top, extra = starts[doc], 0.0
    for cell in range(index(sizes[doc])):
        short_loop()
        topic, count = topics[top + cell], counts[top + cell]
        scratch.visited[cell], scratch.doc_counts[topic] = topic, count
        weight = np.float32(count) * scratch.scales[topic]
        scratch.weights[topic] += weight
        extra += weight
    return extra


@lean
def _change(
    scratch: _Scratch, totals: np.ndarray, topic: int, step: int, alpha: np.float32
) -> np.float32:
    """Add a token to the open document or take one out, and return what a token weighs there."""
    count, scale = np.int32(scratch.doc_counts[topic] + step), scratch.scales[topic]
    scratch.doc_counts[topic], scratch.weights[topic] = count, (np.float32(count) + alpha) * scale
    totals[topic] += step
    return scale


@lean
def _close_visit(
    doc_lists: Lists, doc: np.uint64, scratch: _Scratch, n_visited: np.uint64, alpha: np.float32
) -> None:
    """Write a document's list back, and leave the weights as for an empty document."""
    starts, sizes, topics, counts = doc_lists
    top = kept = starts[doc]
    for cell in range(n_visited):
        short_loop()
        topic = scratch.visited[cell]
        count = scratch.doc_counts[topic]
        topics[kept], counts[kept] = topic, count
        kept += index(count > 0)
        scratch.doc_counts[topic], scratch.weights[topic] = 0, alpha * scratch.scales[topic]
    sizes[doc] = kept - top
