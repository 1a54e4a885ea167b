"""Small n-gram language models, one for each group of documents and one for all of them.

They interpolate the orders with absolute discounting (Ney and Essen, 1991). Only the
commonest n-grams are kept, and the mass of the rest goes to the order below.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sslda._jit import Kernel

ROOT, UNSEEN = 0, -1
MAX_ORDER = 10
_MAX_NGRAMS, _MAX_CELLS = 2**17, 2**20  # of one order
_DISCOUNT = 0.75
# Pseudo-counts for the order below, so that a context that was seen once decides little.
_CONCENTRATION = 5.0
_UNSEEN_PROBABILITY = 1e-5
_SMALLEST_PRODUCT = 1e-100  # far enough from underflow for one more probability


class NgramCounts(NamedTuple):
    """A trie of the n-grams in some documents, each an array of tokens.

    The root is the empty n-gram. Nodes are sorted by parent and then by token, and so by order.
    """

    parents: np.ndarray
    tokens: np.ndarray
    counts: np.ndarray  # nodes x groups
    #: By order from 1. An n-gram that all groups together have less often counts as unseen, and
    #: so do those that start with it.
    min_counts: np.ndarray

    @classmethod
    def fit(
        cls, documents: Sequence[np.ndarray], groups: np.ndarray, n_groups: int, order: int
    ) -> Self:
        import pandas as pd

        lengths = np.array([len(document) for document in documents])
        tokens, groups = np.concatenate(documents), groups.repeat(lengths)
        firsts = (lengths.cumsum() - lengths)[lengths > 0]
        limit = min(_MAX_NGRAMS, _MAX_CELLS // n_groups)
        keys, min_counts = [np.array([UNSEEN << 32])], []
        counts = [np.bincount(groups, minlength=n_groups)[np.newaxis]]
        contexts = np.full(len(tokens), ROOT, np.int64)
        for _ in range(order):
            places = np.flatnonzero(contexts != UNSEEN)
            codes, found = pd.factorize(contexts[places] << 32 | tokens[places])
            is_kept, min_count = commonest(np.bincount(codes), limit)
            kept = np.flatnonzero(is_kept)[np.argsort(found[is_kept])]
            row_of, rows = np.full(len(found), UNSEEN), np.full(len(tokens), UNSEEN)
            row_of[kept] = np.arange(len(kept))
            rows[places] = row_of[codes]
            counts.append(_count(rows, groups, len(kept), n_groups))
            contexts = np.roll(np.where(rows == UNSEEN, UNSEEN, rows + sum(map(len, keys))), 1)
            contexts[firsts] = UNSEEN
            keys.append(found[kept])
            min_counts.append(min_count)
        parents, last = np.divmod(np.concatenate(keys), 2**32)
        table = np.concatenate(counts, dtype=np.int32)
        return cls(parents.astype(np.int32), last.astype(np.uint32), table, np.array(min_counts))

    def without(self, documents: Sequence[np.ndarray], groups: np.ndarray) -> Self:
        """Return the counts in the other documents."""
        counts, starts = self.counts.copy(), _first_children(self.parents)
        for document, group in zip(documents, groups.tolist(), strict=True):
            nodes = find_nodes(starts, self.tokens, document, len(self.min_counts))
            np.subtract.at(counts[:, group], nodes[nodes != UNSEEN], np.int32(1))
            counts[ROOT, group] -= len(document)
        return self._replace(counts=counts)


class NgramModels:
    """The smoothed models of some counts."""

    def __init__(self, ngrams: NgramCounts) -> None:
        self.ngrams, self._starts = ngrams, _first_children(ngrams.parents)
        self._direct, self._backoff = smooth(ngrams.parents, ngrams.counts, ngrams.min_counts)

    def score(self, document: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the mean log-probability of a token, by group and then for all; and as a unigram.

        Both are 0 for a document without tokens.
        """
        nodes = find_nodes(self._starts, self.ngrams.tokens, document, len(self.ngrams.min_counts))
        means = log_likelihoods(nodes, self._direct, self._backoff) / max(1, len(document))
        return means[:-1], means[-1]

    def __reduce__(self) -> tuple[type, tuple[NgramCounts]]:
        return type(self), (self.ngrams,)  # a third of the size


def commonest(counts: np.ndarray, limit: int) -> tuple[np.ndarray, int]:
    """Return which counts reach the lowest threshold that at most `limit` reach, and that.

    A threshold, unlike a rank, prunes the same after some documents' counts are taken off.
    """
    min_count = int(np.sort(counts)[-limit - 1]) + 1 if len(counts) > limit else 1
    return counts >= min_count, min_count


def _count(rows: np.ndarray, groups: np.ndarray, n_rows: int, n_groups: int) -> np.ndarray:
    cells = np.bincount((rows - UNSEEN) * n_groups + groups, minlength=(n_rows + 1) * n_groups)
    return cells.reshape(-1, n_groups)[1:]


def _first_children(parents: np.ndarray) -> np.ndarray:
    """Return where each node's children start, and then where the last one's end."""
    return np.bincount(parents - UNSEEN, minlength=len(parents) + 1).cumsum(dtype=np.int32)


@Kernel
def find_nodes(
    starts: np.ndarray, tokens: np.ndarray, document: np.ndarray, order: int
) -> np.ndarray:
    """Return orders x places: the n-gram that ends at each place of a document, or `UNSEEN`."""
    nodes = np.empty((order, len(document)), np.int32)
    for n in range(order):
        context = ROOT if n == 0 else UNSEEN
        for at in range(len(document)):
            nodes[n, at] = UNSEEN
            if context != UNSEEN and starts[context] < starts[context + 1]:
                # A binary search without branches, so that the searches of several places overlap.
                low, size = starts[context], starts[context + 1] - starts[context]
                while size > 1:
                    half = size >> 1
                    low += half * (tokens[low + half] <= document[at])
                    size -= half
                if tokens[low] == document[at]:
                    nodes[n, at] = low
            if n:
                context = nodes[n - 1, at]
    return nodes


@Kernel
def smooth(
    parents: np.ndarray, counts: np.ndarray, min_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each n-gram's own probability, and the weight that it leaves to the order below.

    Both have a column for each group, and then one for all groups together.
    """
    n_nodes, n_groups = counts.shape
    kept = np.zeros((n_nodes, n_groups + 1))
    direct, left = np.zeros(kept.shape, np.float32), np.zeros(kept.shape)
    backoff, orders = np.empty(kept.shape, np.float32), np.zeros(n_nodes, np.int64)
    for node in range(n_nodes):
        total, parent = 0, parents[node]
        for group in range(n_groups):
            total += counts[node, group]
        orders[node] = 0 if node == ROOT else orders[parent] + 1
        is_kept = node == ROOT or (
            total >= min_counts[orders[node] - 1] and kept[parent, n_groups] > _CONCENTRATION
        )
        for group in range(n_groups + 1):
            count = is_kept * (counts[node, group] if group < n_groups else total)
            kept[node, group] = left[node, group] = count + _CONCENTRATION
            if count and node != ROOT:
                direct[node, group] = (count - _DISCOUNT) / kept[parent, group]
                left[parent, group] -= count - _DISCOUNT
    for node in range(n_nodes):
        for group in range(n_groups + 1):
            backoff[node, group] = left[node, group] / kept[node, group]
    return direct, backoff


@Kernel
def log_likelihoods(nodes: np.ndarray, direct: np.ndarray, backoff: np.ndarray) -> np.ndarray:
    """Return a document's log-likelihood under each model, and then under the last's unigrams."""
    n_models = direct.shape[1]
    proba, products, sums = np.empty(n_models + 1), np.ones(n_models + 1), np.zeros(n_models + 1)
    for at in range(nodes.shape[1]):
        for model in range(n_models):
            proba[model] = _UNSEEN_PROBABILITY
        for n in range(min(len(nodes), at + 1)):
            node, context = nodes[n, at], nodes[n - 1, at - 1] if n else ROOT
            if context == UNSEEN:
                continue
            for model in range(n_models):
                # The root's own probability is 0, as is that of an unseen n-gram.
                own = direct[max(node, ROOT), model]
                proba[model] = own + backoff[context, model] * proba[model]
            if n == 0:
                proba[n_models] = proba[n_models - 1]
        for model in range(n_models + 1):  # a logarithm for each token would take most of the time
            products[model] *= proba[model]
            if products[model] < _SMALLEST_PRODUCT or at == nodes.shape[1] - 1:
                sums[model] += np.log(products[model])
                products[model] = 1
    return sums
