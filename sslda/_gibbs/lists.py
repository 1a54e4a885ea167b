"""Rows of counts that store only the topics in use, with room to grow."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index
from scipy.sparse import csr_array

from sslda._gibbs.memory import aligned_zeros
from sslda._gibbs.restrictions import starts_of
from sslda._gibbs.tokens import UNASSIGNED
from sslda._jit import Kernel, lean


class Lists(NamedTuple):
    """A row's first `size` cells have distinct topics. A word's other cells have a count of 0."""

    starts: np.ndarray  # uint64
    sizes: np.ndarray  # uint16
    topics: np.ndarray  # uint16
    counts: np.ndarray  # int32


def new_lists(n_tokens: np.ndarray, first_counts: csr_array, multiple: int) -> Lists:
    """Make lists with room for each row's tokens and a spare cell, in whole `multiple`s."""
    sizes = np.diff(first_counts.indptr)
    room = np.minimum(n_tokens + sizes, first_counts.shape[1]) + 1
    starts = starts_of(-(-room // multiple) * multiple)
    topics, counts = (aligned_zeros((starts[-1],), dtype) for dtype in (np.uint16, np.int32))
    lists = Lists(starts.astype(np.uint64), np.zeros(len(sizes), np.uint16), topics, counts)
    _write(lists, first_counts)
    return lists


def refill(lists: Lists, table: csr_array) -> None:
    """Replace the lists by a table's rows, in their stored order. They must have room."""
    lists.counts.fill(0)
    _write(lists, table)


def _write(lists: Lists, table: csr_array) -> None:
    sizes = np.diff(table.indptr)
    shifts = lists.starts[:-1].astype(np.int64) - table.indptr[:-1]
    cells = np.arange(table.nnz) + np.repeat(shifts, sizes)
    lists.topics[cells], lists.counts[cells], lists.sizes[:] = table.indices, table.data, sizes


def count_into(
    lists: Lists, rows: np.ndarray, topics: np.ndarray, n_tokens: np.ndarray, totals: np.ndarray
) -> None:
    """Add tokens, of which each row has `n_tokens`, to the lists and to the topics' totals."""
    cell_of = np.full(len(totals), -1)
    _count(lists, rows, topics, totals, starts_of(n_tokens), np.empty_like(topics), cell_of)


def as_csr(
    starts: np.ndarray, sizes: np.ndarray, topics: np.ndarray, counts: np.ndarray, n_topics: int
) -> csr_array:
    """Copy the non-zero counts of lists. With no `topics`, a row holds every topic in order."""
    data, columns = (np.empty(np.count_nonzero(counts) + 1, np.int32) for _ in range(2))
    bounds = np.zeros(len(sizes) + 1, np.int32)
    _copy_nonzero(starts, sizes, topics, counts, data, columns, bounds)
    return csr_array((data[: bounds[-1]], columns[: bounds[-1]], bounds), (len(sizes), n_topics))


@lean
def add_one(lists: Lists, row: int, topic: int) -> None:
    """Count a token in its topic's cell, or else in the first empty one."""
    start = lists.starts[row]
    stop = start + lists.sizes[row]
    for cell in range(start, stop):
        if lists.topics[cell] == topic:
            lists.counts[cell] += 1
            return
    cell = start
    while lists.counts[cell]:
        cell += index(1)
    lists.topics[cell], lists.counts[cell] = topic, 1
    lists.sizes[row] += cell == stop


@Kernel
def add_to_rows(lists: Lists, row_topics: np.ndarray, amounts: np.ndarray) -> None:
    """Add an amount to one topic of each row. A cell that falls to 0 goes."""
    starts, sizes, topics, counts = lists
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
def drop_zeros(lists: Lists) -> None:
    """Close the gaps that topics have left."""
    starts, sizes, topics, counts = lists
    for row in range(len(sizes)):
        kept = starts[row]
        for cell in range(kept, kept + sizes[row]):
            topic, count = topics[cell], counts[cell]
            counts[cell] = 0
            topics[kept], counts[kept] = topic, count
            kept += index(count > 0)
        sizes[row] = kept - starts[row]


@Kernel
def _count(
    lists: Lists,
    rows: np.ndarray,
    topics: np.ndarray,
    totals: np.ndarray,
    ends: np.ndarray,
    by_row: np.ndarray,
    cell_of: np.ndarray,
) -> None:
    for token, row in enumerate(rows):  # moves each row's start to its end
        by_row[ends[row]] = topics[token]
        ends[row] += 1
    for row in range(len(lists.sizes)):
        start = np.int64(lists.starts[row])
        for cell in range(start, start + lists.sizes[row]):
            cell_of[lists.topics[cell]] = cell
        for token in range(ends[row - 1] if row else 0, ends[row]):
            topic = by_row[token]
            if topic != UNASSIGNED:
                if cell_of[topic] < start:
                    cell_of[topic] = start + lists.sizes[row]
                    lists.topics[cell_of[topic]] = topic
                    lists.sizes[row] += 1
                lists.counts[cell_of[topic]] += 1
                totals[topic] += 1


@Kernel
def _copy_nonzero(
    starts: np.ndarray,
    sizes: np.ndarray,
    topics: np.ndarray,
    counts: np.ndarray,
    data: np.ndarray,
    columns: np.ndarray,
    bounds: np.ndarray,
) -> None:
    kept = index(0)
    for row in range(len(sizes)):
        start = starts[row]
        for cell in range(start, start + sizes[row]):
            count = counts[cell]
            data[kept], columns[kept] = count, topics[cell] if len(topics) else cell - start
            kept += index(count > 0)
        bounds[row + 1] = kept
