"""Start a chain from a few passes of stochastic variational inference.

Drawn counts are sticky: a token seldom leaves its topic before its word or its document has.
Expected counts have no such barrier, and climb in a few passes as far as a chain does in hundreds
of sweeps. The method is SCVB0 (Foulds, Boyles, DuBois, Smyth and Welling, 2013), whose kernels are
in `scvb0`. Threads share a mini-batch's documents and then its words, so their number changes
nothing. The constants were chosen on training rows.
"""

from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.chain import SamplerInput
from sslda._gibbs.restrictions import Restrictions, TopicMasks
from sslda._gibbs.schedule import CsrRows, split_rows
from sslda._gibbs.scvb0 import (
    WHOLE,
    EStepParams,
    ExpectedCounts,
    MiniBatch,
    Responsibilities,
    Scratch,
    draw_topics,
    e_step,
    m_step,
)
from sslda._gibbs.simd import LANES, aligned_zeros, padded, starts_of
from sslda._parallel import Threads

#: The start's own priors. Under larger ones, topics part slowly or not at all.
START_ALPHA, START_BETA = 0.02, 0.01
# The number of passes falls with the cube root of the entries that a topic has to learn from.
_MIN_PASSES, _MAX_PASSES, _PASSES_FOR_ONE_ENTRY = 3, 12, 110
_BATCHES, _MIN_BATCH_ENTRIES, _MAX_BATCH_ENTRIES = 32, 2**10, 2**16
# `EStepParams` describes these.
_ITERATIONS, _DISCOUNT, _OWN_WEIGHT = 5, 6, 1.5
# How many times a word's counts are replaced in a pass, at first and at last. It has then all but
# forgotten a document when that comes again, which stands in for taking the document's counts out.
_FIRST_RATE, _LAST_RATE = 30, 5
_EXAMPLES_WEIGHT = 0.1
# With many free topics a few would swell. So each one's weight is divided by 1 + b * (size / mean
# size - 1), where b grows from 0 toward 1 with their number, and is a half at this one.
_TOPICS_FOR_HALF_BALANCE = 256
_WORD_PARTS = 16
# Left alone, free topics would split each class among them, and leave its own topic the scraps.
_NAMED_ODDS = 3
# A pass weighs every topic for every entry, and a sweep only those that a token may take.
_MAX_TOPICS, _MAX_WIDTH_RATIO = 2**13, 8


def variational_start(inputs: SamplerInput, threads: Threads) -> np.ndarray | None:
    """Return a topic for each token, in a chain's order, or None where this would not pay."""
    counts, restrictions, seed, _ = inputs
    guided = _with_pseudo_labels_as_masks(restrictions)
    masks = TopicMasks.of(guided.with_background_words())
    lengths = counts.sum(axis=1, dtype=np.int64)
    if not _pays(masks, lengths):
        return None

    rng = np.random.default_rng(seed)
    order, n_entries = rng.permutation(counts.shape[0]), np.diff(counts.indptr)
    batch_size = min(max(1 + counts.nnz // _BATCHES, _MIN_BATCH_ENTRIES), _MAX_BATCH_ENTRIES)
    parts = split_rows(n_entries[order], batch_size)
    batches = threads.map(partial(MiniBatch.of, counts), [np.sort(order[part]) for part in parts])
    state = _State(
        inputs, masks, _count_examples(inputs._replace(restrictions=guided), rng), batches, threads
    )

    topics, first_tokens = np.empty(lengths.sum(), np.uint16), starts_of(lengths)
    n_passes = round(_PASSES_FOR_ONE_ENTRY * (restrictions.n_topics / counts.nnz) ** (1 / 3))
    n_passes = min(max(n_passes, _MIN_PASSES), _MAX_PASSES)
    rates = np.geomspace(_FIRST_RATE, _LAST_RATE, n_passes * len(batches), dtype=np.float32)
    for step, rate in enumerate(rates):
        batch, keys = batches[step % len(batches)], rng.integers(2**64, size=3, dtype=np.uint64)
        state.infer(batch, keys[0])
        if step >= len(rates) - len(batches):
            state.draw(batch, keys[1], first_tokens, topics)
        state.update(batch, rate, keys[2])
    return topics


def _with_pseudo_labels_as_masks(restrictions: Restrictions) -> Restrictions:
    """Close the rivals' topics to each document that starts under a pseudo-label."""
    if (pseudo := restrictions.pseudo_labels) is None:
        return restrictions
    allowed, doc_masks = restrictions.allowed, restrictions.doc_masks
    is_free = np.arange(restrictions.n_topics) >= restrictions.n_named
    is_guided = (doc_masks == 0) & (pseudo.initial_labels >= 0)
    doc_masks = np.where(is_guided, len(allowed) + pseudo.initial_labels, doc_masks)
    allowed = np.vstack([allowed, pseudo.initial_topics | is_free])
    return replace(restrictions, allowed=allowed, doc_masks=doc_masks.astype(np.uint32))


def _pays(masks: TopicMasks, lengths: np.ndarray) -> bool:
    """Say whether the tokens have enough choice, by their documents' masks."""
    n_vectors = np.diff(masks.starts).astype(np.int64) * (masks.sizes > 1)
    mean_vectors = n_vectors[masks.of_docs] @ lengths / max(1, lengths.sum())
    return masks.sizes[0] <= _MAX_TOPICS and 0 < n_vectors[0] <= _MAX_WIDTH_RATIO * mean_vectors


def _count_examples(inputs: SamplerInput, rng: np.random.Generator) -> csr_array:
    """Return topics x words: the counts of the documents that each topic is first made from.

    Those are the documents that have its label or its seeds, and failing them one at random.
    """
    counts, restrictions, _, pseudo_counts = inputs
    n_docs, n_topics = counts.shape[0], restrictions.n_topics
    is_named = restrictions.allowed & (np.arange(n_topics) < restrictions.n_named)
    is_named[0] = False
    named = csr_array(is_named)
    sizes = np.diff(named.indptr)[restrictions.doc_masks]
    docs = np.flatnonzero(sizes)
    topics = named.indices[named.indptr[restrictions.doc_masks[docs]] + rng.integers(sizes[docs])]
    links = csr_array((np.ones(len(docs)), (topics, docs)), (n_topics, n_docs))
    if (seeds := named[restrictions.word_masks] + pseudo_counts.sign()).nnz:
        seeded = csr_array((counts @ seeds).T, dtype=np.float64)
        seeded.data *= rng.random(seeded.nnz)  # or topics that share their seeds would stay alike
        links = links + seeded
    others = np.flatnonzero(np.diff(links.indptr) == 0)
    docs = np.resize(rng.permutation(np.flatnonzero(np.diff(counts.indptr))), len(others))
    return (links + csr_array((np.ones(len(docs)), (others, docs)), links.shape)) @ counts


class _State:
    """The expected counts, and the threads' room to work in."""

    def __init__(
        self,
        inputs: SamplerInput,
        masks: TopicMasks,
        examples: csr_array,
        batches: list[MiniBatch],
        threads: Threads,
    ) -> None:
        counts, pseudo_counts = inputs.counts, inputs.pseudo_counts.tocsr()
        self._has_labels = masks.of_docs.any()
        self._free = slice(inputs.restrictions.n_named, inputs.restrictions.n_topics)
        self._rows, self._masks, self._threads = CsrRows.of(counts), masks, threads
        word_totals, width = counts.sum(axis=0, dtype=np.int64), padded(examples.shape[0])
        shares = _initial_shares(examples, word_totals)
        units = ((word_totals + pseudo_counts.sum(axis=1)) / WHOLE).astype(np.float32)
        prior = CsrRows(*(part.astype(np.int64) for part in CsrRows.of(pseudo_counts)))
        self._expected = ExpectedCounts(shares, units, word_totals.astype(np.float32), prior)
        self._totals = np.einsum("w,wk->k", units, shares, dtype=np.float64)
        # Two spare cache lines after each row keep a core's prefetcher out of its neighbour's.
        self._changes = aligned_zeros((_WORD_PARTS, width + 32), np.float32)
        size = LANES * max(len(batch.entries) for batch in batches)
        self._found = Responsibilities(
            np.empty(size, np.uint16), aligned_zeros((size,), np.float32)
        )
        longest = int(np.diff(counts.indptr).max())
        self._scratches = [Scratch.of(longest, width) for _ in range(threads.count)]

    def infer(self, batch: MiniBatch, key: np.uint64) -> None:
        sizes = np.maximum(self._totals, 0) + len(self._expected.units) * START_BETA
        if len(free := sizes[self._free]):
            balance = len(free) / (len(free) + _TOPICS_FOR_HALF_BALANCE)
            free *= 1 + balance * (free / free.mean() - 1)
        sizes[: self._free.start] /= _NAMED_ODDS if self._has_labels else 1
        inv_totals = self._masks.rows / sizes.astype(np.float32)
        numbers = np.array([START_ALPHA, START_BETA, _DISCOUNT, _OWN_WEIGHT], np.float32)
        params = EStepParams._make([*numbers, _ITERATIONS, self._masks, inv_totals, key])

        def infer_rows(task: tuple[tuple[int, int], Scratch]) -> None:
            rows, scratch = task
            e_step(self._rows, batch, rows, self._expected, params, scratch, self._found)

        self._threads.map(
            infer_rows, zip(self._split(batch.doc_starts), self._scratches, strict=True)
        )

    def update(self, batch: MiniBatch, rate: np.float32, key: np.uint64) -> None:
        def update_parts(task: tuple[tuple[int, int], Scratch]) -> None:
            parts, scratch = task
            m_step(
                batch, parts, self._found, rate, key, self._expected, scratch.sums, self._changes
            )

        self._changes[:] = 0
        self._threads.map(
            update_parts, zip(self._split(np.arange(_WORD_PARTS + 1)), self._scratches, strict=True)
        )
        self._totals += self._changes[:, : len(self._totals)].sum(axis=0)

    def draw(
        self, batch: MiniBatch, key: np.uint64, first_tokens: np.ndarray, topics: np.ndarray
    ) -> None:
        def draw_rows(rows: tuple[int, int]) -> None:
            draw_topics(self._rows, batch, rows, self._found, key, first_tokens, topics)

        self._threads.map(draw_rows, self._split(batch.doc_starts))

    def _split(self, starts: np.ndarray) -> list[tuple[int, int]]:
        """Give each thread a range of some consecutive items, of about the same size."""
        bounds = np.searchsorted(starts, np.linspace(0, starts[-1], self._threads.count + 1))
        return list(pairwise(bounds.tolist()))


def _initial_shares(examples: csr_array, word_totals: np.ndarray) -> np.ndarray:
    """Give every topic the corpus's word rates, with a little of its examples' added."""
    n_topics, n_words = examples.shape
    rates = np.maximum(word_totals, 1) / word_totals.sum()
    weights = _EXAMPLES_WEIGHT / np.maximum(examples.sum(axis=1), np.finfo(float).tiny)
    scales = WHOLE / (n_topics * rates + weights @ examples)
    shares = aligned_zeros((n_words, padded(n_topics)), np.uint16)
    shares[:, :n_topics] = (rates * scales).astype(np.uint16)[:, np.newaxis]
    for topic, cells in enumerate(starmap(slice, pairwise(examples.indptr))):  # to spare memory
        words, extra = examples.indices[cells], weights[topic] * examples.data[cells]
        shares[words, topic] = (rates[words] + extra) * scales[words]
    return shares
