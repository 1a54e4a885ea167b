"""The order in which tokens are stored and sampled.

Documents and words are each cut into G groups, which cuts the tokens into G x G blocks. The G
blocks on a diagonal share no document and no word, so threads can sample them at once. A block
has two sections: the tokens that weigh every vector of topics, then the narrow ones that weigh
only their rule's. Each is cut again into streams, stored interleaved, whose draws overlap within
one core.

All of this follows from the corpus alone, so the number of threads cannot change a result.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from scipy.sparse import csr_array

from sslda._gibbs.plan import Plan
from sslda._gibbs.restrictions import Rules, rule_of, starts_of
from sslda._gibbs.vector import LANES
from sslda._jit import Kernel

# Documents are dealt to the groups in turns, so a corpus sorted by class still mixes in each.
_TURNS = 16
_BATCH_TOKENS = 2**18


class Entries(NamedTuple):
    """The non-zero counts of some consecutive documents, as in a CSR matrix."""

    first_doc: int
    bounds: np.ndarray
    words: np.ndarray
    counts: np.ndarray


def cut_rows(costs: np.ndarray, budget: int) -> list[slice]:
    """Cut rows into consecutive slices that each cost about the budget, or hold one row."""
    spent = np.cumsum(costs) // budget
    bounds = [0, *(np.flatnonzero(np.diff(spent)) + 1).tolist(), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


class Schedule:
    """The place of every token. Tokens with one allowed topic come last, in no block."""

    def __init__(self, counts: csr_array, rules: Rules, plan: Plan | None = None) -> None:
        self._entries = Entries(0, counts.indptr, counts.indices, counts.data)
        # Row 0 counts the fixed tokens, and row 1 those that are sampled.
        per_doc, per_word = (np.zeros((2, size), np.int64) for size in counts.shape)
        per_rule = np.zeros(len(rules.sizes), np.int64)
        _add_up(self._entries, rules, per_doc, per_word, per_rule)
        self.doc_lengths, self.word_totals = per_doc.sum(axis=0), per_word.sum(axis=0)
        self.n_sampled = int(per_doc[1].sum())

        per_rule[rules.sizes == 1] = 0
        n_vectors = np.diff(rules.starts).astype(np.int64)
        mean_width = LANES * int(per_rule @ n_vectors) / max(1, self.n_sampled)
        n_docs, n_topics = counts.shape[0], int(rules.sizes[0])
        self.plan = plan or Plan.for_corpus(self.n_sampled, n_docs, n_topics, mean_width)
        n_groups = self.plan.n_groups
        doc_groups = _equal_ranges(per_doc[1], n_groups * _TURNS) % n_groups
        word_groups = _equal_ranges(per_word[1], n_groups)

        self._sections = np.empty(counts.nnz, np.uint16)
        sizes = np.zeros(2 * n_groups**2 + 1, np.int64)
        is_narrow = self.plan.finds_narrow(n_vectors)
        #: The rules of tokens that take the full width are all below this one.
        self.n_wide_rules = 1 + int(np.flatnonzero(per_rule * ~is_narrow).max(initial=0))
        parts = is_narrow, doc_groups * n_groups, word_groups
        _sort_out(self._entries, rules, *parts, self._sections, sizes)
        #: Where each section begins. Block b has sections 2b and 2b + 1.
        self.starts = starts_of(sizes)
        self.block_sizes = np.diff(self.starts[:-1:2])

        groups = np.arange(n_groups)
        blocks = groups * n_groups + (groups + groups[:, np.newaxis]) % n_groups
        largest_first = np.argsort(-self.block_sizes[blocks], kind="stable")
        #: The blocks of each diagonal. The small ones come last, to fill the threads' gaps.
        self.diagonals = np.take_along_axis(blocks, largest_first, axis=1)

    def walk(self) -> Iterator[tuple[Entries, np.ndarray]]:
        """Yield the corpus in its own order, each batch with the places of its tokens."""
        cursors = self.starts[:-1].copy()
        _, bounds, words, counts = self._entries
        for rows in cut_rows(self.doc_lengths, _BATCH_TOKENS):
            own = slice(bounds[rows.start], bounds[rows.stop])
            places = np.empty(self.doc_lengths[rows].sum(), np.uint32)
            _deal(
                self._sections[own], counts[own], self.starts, cursors, self.plan.n_streams, places
            )
            yield Entries(rows.start, bounds[rows.start : rows.stop + 1], words, counts), places


def _equal_ranges(loads: np.ndarray, n_ranges: int) -> np.ndarray:
    midpoints = np.cumsum(loads) - loads // 2
    return midpoints * n_ranges // (loads.sum() + 1)


@Kernel
def _add_up(
    entries: Entries, rules: Rules, per_doc: np.ndarray, per_word: np.ndarray, per_rule: np.ndarray
) -> None:
    _, bounds, words, counts = entries
    for doc in range(len(bounds) - 1):
        for entry in range(index(bounds[doc]), index(bounds[doc + 1])):
            word, count = index(words[entry]), counts[entry]
            rule = rule_of(rules, index(doc), word)
            is_sampled = index(rules.sizes[rule] > 1)
            per_doc[is_sampled, index(doc)] += count
            per_word[is_sampled, word] += count
            per_rule[rule] += count


@Kernel
def _sort_out(
    entries: Entries,
    rules: Rules,
    is_narrow: np.ndarray,
    first_blocks: np.ndarray,
    word_groups: np.ndarray,
    sections: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Write each entry's section, and count each section's tokens."""
    _, bounds, words, counts = entries
    for doc in range(len(bounds) - 1):
        for entry in range(index(bounds[doc]), index(bounds[doc + 1])):
            word = index(words[entry])
            rule = rule_of(rules, index(doc), word)
            section = 2 * (first_blocks[doc] + word_groups[word]) + is_narrow[rule]
            if rules.sizes[rule] == 1:
                section = len(sizes) - 1
            sections[entry] = section
            sizes[index(section)] += counts[entry]


@Kernel
def _deal(
    sections: np.ndarray,
    counts: np.ndarray,
    starts: np.ndarray,
    cursors: np.ndarray,
    n_streams: int,
    places: np.ndarray,
) -> None:
    """Give each token the next place in its section, filling one stream after the other."""
    token = index(0)
    for entry in range(len(sections)):
        section = sections[entry]
        start, stop, place = starts[section], starts[section + 1], cursors[section]
        for _ in range(counts[entry]):
            places[token] = place
            token += index(1)
            place += n_streams
            if place >= stop:
                place = start + (place - start) % n_streams + 1
        cursors[section] = place
