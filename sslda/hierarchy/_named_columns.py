"""Find the columns of a table that stand for the classes, as a semi-supervised LDA's topics do."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from sslda._labels import NONE, LabelTree
from sslda.hierarchy._stacking import sample_rows

_ROWS_TO_COMPARE = 2000
_MOST_COLUMNS_A_CLASS = 10


def find_columns(
    X: Any, names: np.ndarray | None, tree: LabelTree, codes: np.ndarray
) -> csr_array | None:
    """Return classes x columns, if columns bear the classes' names or are proportions."""
    shape = len(tree.class_nodes), X.shape[1]
    code_of = {str(label): code for code, label in enumerate(tree.nodes[tree.class_nodes].tolist())}
    cells = [
        (code, column)
        for column, name in enumerate([] if names is None else names)
        if (code := code_of.get(name, code_of.get(name.rpartition("#")[0]))) is not None
    ]
    if cells:
        return csr_array((np.ones(len(cells)), np.transpose(cells)), shape)
    leaves = np.flatnonzero(~np.isin(tree.class_nodes, tree.parents))
    if len(leaves) > shape[1] or X.min() < 0 or not np.allclose(X.sum(axis=1), 1, atol=1e-3):
        return None
    rows = sample_rows(np.flatnonzero(codes != NONE), _ROWS_TO_COMPARE)
    return _in_order(X[rows], codes[rows], leaves, shape)


def _in_order(X: Any, codes: np.ndarray, leaves: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """An LDA's topics follow the sorted leaves, but a leaf may have several, or others between.

    One column a leaf, from the first on, stands unless another layout is clearly right more often.
    """

    def layout(columns: np.ndarray) -> tuple[csr_array, np.ndarray]:
        cells = np.repeat(leaves, len(columns) // len(leaves)), columns
        table = csr_array((np.ones(len(columns)), cells), shape)
        return table, largest_of(X, table, are_shares=False).argmax(axis=1) == codes

    widths = range(1, min(shape[1] // len(leaves), _MOST_COLUMNS_A_CLASS) + 1)
    (best, hits), *others = (layout(np.arange(width * len(leaves))) for width in widths)
    if shape[1] > len(leaves) and not issparse(X):
        roots = np.sqrt(X)
        members = csr_array(leaves[:, np.newaxis] == codes)
        others.append(layout(_align(members @ (roots - roots.mean(axis=0)))))
    for table, other_hits in others:
        if other_hits.sum() - hits.sum() > 2 * np.sqrt(np.count_nonzero(other_hits != hits)):
            best, hits = table, other_hits
    return best


def _align(gains: np.ndarray) -> np.ndarray:
    """Return the ascending columns, one a row, of the largest sum. This is dynamic programming."""
    n_rows, n_columns = gains.shape
    # By row and by the columns skipped so far, the best sum up to there.
    sums = np.array([row[n : n + n_columns - n_rows + 1] for n, row in enumerate(gains)])
    for row in range(1, n_rows):
        sums[row] += np.maximum.accumulate(sums[row - 1])
    skipped = np.full(n_rows + 1, n_columns - n_rows)
    for row in reversed(range(n_rows)):
        skipped[row] = sums[row, : skipped[row + 1] + 1].argmax()
    return skipped[:-1] + np.arange(n_rows)


def largest_of(X: Any, columns: csr_array, are_shares: bool) -> np.ndarray:
    """Score each class by its largest column. One that has none gets the row's lowest."""
    table = X[:, columns.indices]
    table = np.nan_to_num(table.toarray() if issparse(table) else table).astype(np.float64)
    if are_shares:  # free topics take a different part of each row
        table = np.maximum(table, 0)
        table = np.sqrt(table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300))
    scores = np.repeat(table.min(axis=1, keepdims=True), columns.shape[0], axis=1)
    has_any = np.diff(columns.indptr) > 0
    scores[:, has_any] = np.maximum.reduceat(table, columns.indptr[:-1][has_any], axis=1)
    return scores
