"""The order in which tokens are stored and sampled.

Documents and words are each cut into G groups, which cuts the tokens into G x G blocks. The G
blocks on a diagonal share no document and no word, so threads can sample them at once (Yan, Xu and
Qi, 2009). A block has two sections: the wide tokens, which weigh every vector of topics, then the
narrow ones, which weigh only their mask's. Each is cut again into streams, stored interleaved,
whose draws overlap within one core.

All of this follows from the corpus alone, so the machine and its threads cannot change a result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy import uint64 as index
from scipy.sparse import csr_array

from sslda._gibbs.random import random_bits
from sslda._gibbs.restrictions import TopicMasks, mask_of
from sslda._gibbs.simd import LANES, starts_of
from sslda._jit import Kernel
from sslda._parallel import Threads

#: The topic of a token that is in no count yet.
UNASSIGNED = 2**16 - 1
#: Up to this many topics, dense counts are as fast as sparse ones.
MAX_DENSE_TOPICS = 256
#: With more topics, the documents' dense counts never have more cells than this.
MAX_DENSE_CELLS = 2**27

_EXACT_BELOW_TOKENS = 2**15
_SPECIALIZE_FROM_TOKENS = 2**20
_MIN_BLOCK_TOKENS, _MAX_BLOCK_TOKENS = 2**13, 2**20
_MAX_GROUPS = 64
_MIN_DOC_TOKENS_PER_BLOCK = 16
_MAX_MASKED_VECTORS = 512
# A group has this many ranges of documents, so a corpus sorted by class still mixes in each.
_RANGES_PER_GROUP = 16
_BATCH_TOKENS = 2**18


@dataclass(frozen=True)
class SamplerConfig:
    """How far to depart from one token at a time. The defaults are exact Gibbs sampling."""

    n_groups: int = 1
    #: At most LANES, and 1 if sparse.
    n_streams: int = 1
    #: Steps, of one token a stream, after which the topic totals are read again.
    refresh_every: int = 1
    #: Whether to compile the kernel for a small number of topics, which changes no result.
    specialize: bool = False
    is_sparse: bool = False

    @classmethod
    def for_corpus(cls, n_tokens: int, n_docs: int, n_topics: int, mean_width: float) -> Self:
        """Choose for tokens whose allowed topics, in whole vectors, are `mean_width` on average."""
        # Exact sampling reads every total for every token, so sparse counts would save it no time.
        is_exact = n_tokens < _EXACT_BELOW_TOKENS
        is_sparse = n_topics > MAX_DENSE_TOPICS and (
            n_docs * n_topics > MAX_DENSE_CELLS or (mean_width > MAX_DENSE_TOPICS and not is_exact)
        )
        if is_exact:
            return cls(is_sparse=is_sparse)
        n_groups = 1
        while n_groups < _MAX_GROUPS and (2 * n_groups) ** 2 * _MIN_BLOCK_TOKENS <= n_tokens:
            n_groups *= 2
        if not is_sparse:
            specialize = n_tokens >= _SPECIALIZE_FROM_TOKENS
            return cls(n_groups, LANES, refresh_every=32, specialize=specialize)
        # The sparse kernel loads a document's whole row once for each group.
        while (
            n_groups > 4
            and n_tokens < n_docs * n_groups * _MIN_DOC_TOKENS_PER_BLOCK
            and n_tokens <= (n_groups // 2) ** 2 * _MAX_BLOCK_TOKENS
        ):
            n_groups //= 2
        return cls(n_groups, refresh_every=512, is_sparse=True)

    def is_narrow(self, n_vectors: np.ndarray) -> np.ndarray:
        """Say for which masks, of so many vectors each, a token should weigh only those vectors.

        That has a cost of its own. The other way is the loop of a free token, with a masked copy
        of the topic totals, and such copies must be few and seldom renewed.
        """
        if self.n_streams == 1 or len(n_vectors) * n_vectors[0] > _MAX_MASKED_VECTORS:
            return np.arange(len(n_vectors)) > 0
        return 1.25 * n_vectors + 2 < n_vectors[0]


class CsrRows(NamedTuple):
    """Consecutive rows of a CSR matrix as kernels read them, without a copy."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray

    @classmethod
    def of(cls, matrix: csr_array, rows: slice = slice(None)) -> Self:
        start, stop, _ = rows.indices(matrix.shape[0])
        return cls(matrix.indptr[start : stop + 1], matrix.indices, matrix.data)


class Tokens(NamedTuple):
    """Every token, in the schedule's order."""

    docs: np.ndarray  # uint32
    words: np.ndarray  # uint32
    topics: np.ndarray  # uint16
    masks: np.ndarray  # uint32, or empty if there is only mask 0
    starts: np.ndarray  # of the schedule's sections


class Schedule:
    """The position of every token. Tokens with one allowed topic come last, in no block."""

    def __init__(
        self, counts: csr_array, masks: TopicMasks, config: SamplerConfig | None = None
    ) -> None:
        self._counts, self._masks = counts, masks
        # Row 0 counts the fixed tokens, and row 1 those that are sampled.
        per_doc, per_word = (np.zeros((2, size), np.int64) for size in counts.shape)
        per_mask = np.zeros(len(masks.sizes), np.int64)
        _count_tokens(CsrRows.of(counts), masks, per_doc, per_word, per_mask)
        self.doc_lengths, self.word_totals = per_doc.sum(axis=0), per_word.sum(axis=0)
        self.n_sampled = int(per_doc[1].sum())

        per_mask[masks.sizes == 1] = 0
        n_vectors = np.diff(masks.starts).astype(np.int64)
        mean_width = LANES * int(per_mask @ n_vectors) / max(1, self.n_sampled)
        corpus_sizes = self.n_sampled, counts.shape[0], int(masks.sizes[0])
        self.config = config or SamplerConfig.for_corpus(*corpus_sizes, mean_width)
        n_groups = self.config.n_groups
        doc_groups = _equal_ranges(per_doc[1], n_groups * _RANGES_PER_GROUP) % n_groups
        word_groups = _equal_ranges(per_word[1], n_groups)

        is_narrow = self.config.is_narrow(n_vectors)
        #: The masks of wide tokens are all below this one.
        self.n_wide_masks = 1 + int(np.flatnonzero(per_mask * ~is_narrow).max(initial=0))
        self._sections = np.empty(counts.nnz, np.uint16)
        sizes = np.zeros(2 * n_groups**2 + 1, np.int64)
        partition = doc_groups * n_groups, word_groups, is_narrow
        _assign_sections(CsrRows.of(counts), masks, partition, self._sections, sizes)
        #: Where each section begins. Block b has sections 2b and 2b + 1.
        self.starts = starts_of(sizes)
        self.block_sizes = np.diff(self.starts[:-1:2])

        groups = np.arange(n_groups)
        blocks = groups * n_groups + (groups + groups[:, np.newaxis]) % n_groups
        largest_first = np.argsort(-self.block_sizes[blocks], kind="stable")
        #: The blocks of each diagonal. The small ones come last, to fill the threads' gaps.
        self.diagonals = np.take_along_axis(blocks, largest_first, axis=1)

    def batches(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield slices of the corpus's rows in order, each with the positions of its tokens."""
        cursors, indptr = self.starts[:-1].copy(), self._counts.indptr
        for rows in split_rows(self.doc_lengths, _BATCH_TOKENS):
            cells = slice(indptr[rows.start], indptr[rows.stop])
            sections, counts = self._sections[cells], self._counts.data[cells]
            positions = np.empty(self.doc_lengths[rows].sum(), np.uint32)
            _interleave(sections, counts, self.starts, cursors, self.config.n_streams, positions)
            yield rows, positions

    def make_tokens(
        self,
        topic_sets: np.ndarray,
        doc_sets: np.ndarray,
        start: np.ndarray,
        key: np.uint64,
        threads: Threads,
    ) -> Tokens:
        """Lay out the tokens, each in its topic of `start`, which may be empty.

        Any other gets a random topic of its set, or none if that is empty. Its row of `topic_sets`
        is its word's mask, or else the one that `doc_sets` gives.
        """
        size = self.starts[-1]
        docs, words = np.empty(size, np.uint32), np.empty(size, np.uint32)
        token_masks = np.empty(size if len(self._masks.sizes) > 1 else 0, np.uint32)
        tokens = Tokens(docs, words, np.empty(size, np.uint16), token_masks, self.starts)
        set_topics = np.flatnonzero(topic_sets) % topic_sets.shape[1]
        sets = doc_sets, starts_of(topic_sets.sum(axis=1)), set_topics
        first_tokens, batches = starts_of(self.doc_lengths), self.batches()

        def write(batch: tuple[slice, np.ndarray]) -> None:
            rows, positions = batch
            cells, given = CsrRows.of(self._counts, rows), start[first_tokens[rows.start] :]
            _write_tokens(tokens, cells, rows.start, positions, given, self._masks, sets, key)

        while some := list(islice(batches, threads.count)):  # all positions would take much memory
            threads.map(write, some)
        return tokens


def split_rows(costs: np.ndarray, budget: int) -> list[slice]:
    """Cut rows into consecutive slices that each cost about the budget, or hold one row."""
    spent = np.cumsum(costs) // budget
    bounds = [0, *(np.flatnonzero(np.diff(spent)) + 1).tolist(), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def _equal_ranges(loads: np.ndarray, n_ranges: int) -> np.ndarray:
    midpoints = np.cumsum(loads) - loads // 2
    return midpoints * n_ranges // (loads.sum() + 1)


@Kernel
def _count_tokens(
    X: CsrRows, masks: TopicMasks, per_doc: np.ndarray, per_word: np.ndarray, per_mask: np.ndarray
) -> None:
    indptr, words, counts = X
    for doc in range(len(indptr) - 1):
        for cell in range(index(indptr[doc]), index(indptr[doc + 1])):
            word, count = index(words[cell]), counts[cell]
            mask = mask_of(masks, index(doc), word)
            is_sampled = index(masks.sizes[mask] > 1)
            per_doc[is_sampled, index(doc)] += count
            per_word[is_sampled, word] += count
            per_mask[mask] += count


@Kernel
def _assign_sections(
    X: CsrRows, masks: TopicMasks, partition: tuple, sections: np.ndarray, sizes: np.ndarray
) -> None:
    """Write the section of each non-zero cell, and count each section's tokens."""
    indptr, words, counts = X
    first_blocks, word_groups, is_narrow = partition
    for doc in range(len(indptr) - 1):
        for cell in range(index(indptr[doc]), index(indptr[doc + 1])):
            word = index(words[cell])
            mask = mask_of(masks, index(doc), word)
            section = 2 * (first_blocks[doc] + word_groups[word]) + is_narrow[mask]
            if masks.sizes[mask] == 1:
                section = len(sizes) - 1
            sections[cell] = section
            sizes[index(section)] += counts[cell]


@Kernel
def _interleave(
    sections: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    cursors: np.ndarray,
    n_streams: int,
    positions: np.ndarray,
) -> None:
    """Give each token the next position in its section, filling one stream after the other."""
    token = index(0)
    for cell in range(len(sections)):
        section = sections[cell]
        start, stop, position = starts[section], starts[section + 1], cursors[section]
        for _ in range(counts[cell]):
            positions[token] = position
            token += index(1)
            position += n_streams
            if position >= stop:
                position = start + (position - start) % n_streams + 1
        cursors[section] = position


@Kernel
def _write_tokens(
    tokens: Tokens,
    X: CsrRows,
    first_doc: int,
    positions: np.ndarray,
    given: np.ndarray,
    masks: TopicMasks,
    sets: tuple,
    key: np.uint64,
) -> None:
    indptr, words, counts = X
    doc_sets, set_starts, set_topics = sets
    token = index(0)
    for row in range(len(indptr) - 1):
        doc = index(first_doc + row)
        for cell in range(index(indptr[row]), index(indptr[row + 1])):
            word = index(words[cell])
            mask = mask_of(masks, doc, word)
            topic_set = mask if masks.of_words[word] else doc_sets[doc]
            first = index(set_starts[topic_set])
            n_choices = index(set_starts[topic_set + 1]) - first
            for _ in range(counts[cell]):
                at, topic = positions[token], given[token] if len(given) else UNASSIGNED
                if topic == UNASSIGNED and n_choices:
                    fraction = random_bits(key, at) >> index(32)
                    topic = set_topics[first + (fraction * n_choices >> index(32))]
                tokens.docs[at], tokens.words[at], tokens.topics[at] = doc, word, topic
                if len(tokens.masks):
                    tokens.masks[at] = mask
                token += index(1)
