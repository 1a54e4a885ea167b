"""The kernels that assign topics to tokens.

Indices are cast to unsigned integers, which spares Numba's check for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index

from sslda._gibbs.random import random_bits, uniform
from sslda._gibbs.vector import LANES, count_up_to, load, prefetch, prefix_sum, splat, store
from sslda._jit import Kernel, inlined

#: The topic of a token that no table counts yet.
UNASSIGNED = 2**16 - 1


class State(NamedTuple):
    """The tokens, in the schedule's order, and the tables that count them."""

    docs: np.ndarray  # uint32
    words: np.ndarray  # uint32
    topics: np.ndarray  # uint16
    doc_topic: np.ndarray  # int32, rows padded to whole vectors
    word_topic: np.ndarray  # the same


class Model(NamedTuple):
    """What stays constant during a sweep."""

    alpha: np.float32
    beta: np.float32
    masks: np.ndarray
    doc_rules: np.ndarray
    word_rules: np.ndarray
    #: One item for each vector in a row, or none. A tuple's length is part of its type, so this
    #: compiles a variant of the kernel in which the width is a constant.
    known_width: tuple[bool, ...]


@Kernel
def place_tokens(
    state: State,
    places: np.ndarray,
    docs: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    rules: np.ndarray,
    choice_starts: np.ndarray,
    choices: np.ndarray,
    given: np.ndarray,
    key: np.uint64,
) -> None:
    """Store tokens in the `given` topics, else in a random one of their rule's choices."""
    token = 0
    for entry in range(len(docs)):
        doc, word, rule = docs[entry], words[entry], rules[entry]
        first = choice_starts[rule]
        n_choices = choice_starts[rule + 1] - first
        for place in places[token : token + counts[entry]]:
            topic = UNASSIGNED
            if len(given):
                topic = given[token]
            elif n_choices:
                topic = choices[first + np.int64(random_bits(key, place) % index(n_choices))]
            if topic != UNASSIGNED:
                state.doc_topic[doc, topic] += 1
                state.word_topic[word, topic] += 1
            state.docs[place], state.words[place], state.topics[place] = doc, word, topic
            token += 1


@Kernel
def sample_tokens(
    state: State,
    model: Model,
    totals: np.ndarray,
    start: int,
    stop: int,
    n_streams: int,
    refresh: int,
    key: np.uint64,
) -> None:
    """Draw a new topic for every token in a range of places.

    A topic's weight is (n_wk + beta) * (n_dk + alpha) * mask_k / (n_k + V * beta). A stream
    keeps the product of all but the first factor while it stays in one document.

    One draw is a long chain of dependent instructions. Each phase therefore runs over all the
    streams before the next begins, which gives the CPU independent work to overlap.
    """
    docs, words, topics, doc_topic, word_topic = state
    alpha, beta, masks, doc_rules, word_rules, known_width = model
    n_words, width = len(word_topic), len(known_width) * LANES or word_topic.shape[1]
    doc_topic = doc_topic.reshape(len(doc_topic), width)  # so that the strides are constants too
    word_topic = word_topic.reshape(n_words, width)

    inverse_totals = np.empty(width, np.float32)
    contexts = np.empty(n_streams, np.uint64)  # the document and word rule that a stream caches
    scales = np.zeros((n_streams, width), np.float32)  # mask_k / (n_k + V * beta)
    doc_weights = np.empty((n_streams, width), np.float32)  # scales * (n_dk + alpha)
    running = np.empty((n_streams, width), np.float32)  # sums down each lane
    prefixes = np.zeros((n_streams, 2 * LANES), np.float32)  # zeros, then sums across the lanes
    remainders = np.empty(n_streams, np.float32)
    drawn = np.empty(n_streams, np.uint64)

    until_refresh = 0
    for first in range(start, stop, n_streams):
        active = index(min(n_streams, stop - first))

        for stream in range(active):
            token = index(first) + stream
            doc, old = docs[token], topics[token]
            if old != UNASSIGNED:
                count = np.int32(doc_topic[doc, old] - 1)
                doc_topic[doc, old] = count
                word_topic[words[token], old] -= 1
                totals[old] -= 1
                doc_weights[stream, old] = (np.float32(count) + alpha) * scales[stream, old]

        if until_refresh == 0:
            until_refresh = refresh
            smoothing = splat(beta * np.float32(n_words))
            for k in range(0, width, LANES):
                store(inverse_totals, k, splat(1.0) / (load(totals, k) + smoothing))
            contexts[:] = ~index(0)
        until_refresh -= 1

        for stream in range(active):
            token = index(first) + stream
            doc, word = docs[token], words[token]
            row = np.int64(stream) * width
            context = index(word_rules[word]) << index(32) | index(doc)
            if context != contexts[stream]:
                contexts[stream] = context
                rule = word_rules[word] or doc_rules[doc]
                for k in range(0, width, LANES):
                    scale = load(inverse_totals, k) * load(masks, rule * width + k)
                    smoothed = load(doc_topic, doc * width + k) + splat(alpha)
                    store(scales, row + k, scale)
                    store(doc_weights, row + k, smoothed * scale)
                    prefetch(doc_topic, (doc + 1) * width + k)
            next_word = words[min(token + index(n_streams), index(stop - 1))]
            sums = splat(0.0)
            for k in range(0, width, LANES):
                prefetch(word_topic, next_word * width + k)
                smoothed = load(word_topic, word * width + k) + splat(beta)
                sums = sums + smoothed * load(doc_weights, row + k)
                store(running, row + k, sums)
            store(prefixes, (2 * np.int64(stream) + 1) * LANES, prefix_sum(sums))

        for stream in range(active):
            threshold = uniform(key, index(first) + stream) * prefixes[stream, 2 * LANES - 1]
            across = load(prefixes, (2 * np.int64(stream) + 1) * LANES)
            lane = count_up_to(across, splat(threshold))
            remainders[stream] = threshold - prefixes[stream, index(LANES - 1 + lane)]
            drawn[stream] = lane

        _search_lanes(running, remainders, drawn, active)

        for stream in range(active):
            token = index(first) + stream
            doc, new = docs[token], drawn[stream]
            while scales[stream, new] == 0:  # rounding picked padding or a forbidden topic
                new = (new or index(width)) - index(1)
            topics[token] = new
            count = np.int32(doc_topic[doc, new] + 1)
            doc_topic[doc, new] = count
            word_topic[words[token], new] += 1
            totals[new] += 1
            doc_weights[stream, new] = (np.float32(count) + alpha) * scales[stream, new]


@inlined
def _search_lanes(
    running: np.ndarray, remainders: np.ndarray, drawn: np.ndarray, active: np.uint64
) -> None:
    """Move each draw down its lane to the first sum above its remainder, without a branch."""
    left = running.shape[1] // LANES
    while left > 1:
        half = left // 2
        jump = index(half * LANES)
        for stream in range(active):
            passed = running[stream, drawn[stream] + jump - index(LANES)] <= remainders[stream]
            drawn[stream] += jump * index(passed)
        left -= half
