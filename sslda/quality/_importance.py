"""Out-of-bag error and permutation importance (Breiman, 2001), and Shapley values."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.utils import gen_batches

from sslda._jit import Kernel, inlined
from sslda._parallel import Threads
from sslda._trees import LEAF, Trees, add_votes, from_sklearn, next_node

Forest: TypeAlias = RandomForestClassifier | ExtraTreesClassifier

_TREES_PER_BATCH = 32
_N_PERMUTATIONS = 32
_CELLS_PER_BATCH = 2**22


class OutOfBag(NamedTuple):
    #: Trees x (1 + classes): the error of the first 1, 2, ... trees, overall and in each class.
    errors: np.ndarray
    #: Each row's margin, or NaN if every tree was grown on it.
    margins: np.ndarray
    #: The mean decrease in a tree's accuracy when one column, or one group of them, is permuted.
    column_importances: np.ndarray
    group_importances: np.ndarray


def evaluate_out_of_bag(
    forest: Forest, X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, n_threads: int
) -> OutOfBag:
    """`y` holds indices into the forest's classes, and `groups` each column's group."""
    n_classes, bags = len(forest.classes_), forest.estimators_samples_

    def evaluate_tree(number: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        rows = np.flatnonzero(np.bincount(bags[number], minlength=len(y)) == 0)
        fitted = forest.estimators_[number].tree_
        tree, table = from_sklearn(fitted), X[rows]
        proba = np.zeros((len(rows), n_classes))
        add_votes(tree, table, proba)
        order = np.random.default_rng([seed, number]).permutation(len(rows))
        labels = fitted.value[:, 0].argmax(axis=1)
        decreases = [
            permutation_losses(tree, labels, table, y[rows], order, grouping) / max(1, len(rows))
            for grouping in (np.arange(X.shape[1]), groups)
        ]
        return rows, proba, decreases

    votes, n_votes, is_wrong = np.zeros((len(y), n_classes)), np.zeros(len(y)), np.zeros(len(y))
    errors, by_tree = [], []
    with Threads(n_threads) as threads:
        for start in range(0, len(bags), _TREES_PER_BATCH):
            numbers = range(start, min(start + _TREES_PER_BATCH, len(bags)))
            for rows, proba, decreases in threads.map(evaluate_tree, numbers):
                votes[rows] += proba
                n_votes[rows] += 1
                is_wrong[rows] = votes[rows].argmax(axis=1) != y[rows]
                wrong, seen = (np.bincount(y, each, n_classes) for each in (is_wrong, n_votes > 0))
                errors.append(_divide(np.r_[wrong.sum(), wrong], np.r_[seen.sum(), seen]))
                by_tree.append(decreases)
    by_column, by_group = (np.mean(each, axis=0) for each in zip(*by_tree, strict=True))
    return OutOfBag(np.array(errors), _divide(margins(votes, y), n_votes), by_column, by_group)


def margins(votes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the margins: the true class's share, less the highest share of another."""
    is_true = np.arange(votes.shape[1]) == y[:, np.newaxis]
    return (votes * is_true).sum(axis=1) - (votes * ~is_true).max(axis=1)


def _divide(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return parts / np.where(wholes > 0, wholes, np.nan)


@Kernel
def permutation_losses(
    tree: Trees,
    labels: np.ndarray,
    table: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    groups: np.ndarray,
) -> np.ndarray:
    """Count, for each group of columns, the right predictions lost when it is put in `order`.

    `labels` holds each node's class. Only the groups that a row's own path splits on can change
    its leaf, so only those are tried.
    """
    losses = np.zeros(groups.max() + 1)
    last_tried = np.full(len(losses), -1)
    for row in range(len(table)):
        own, other = table[row], table[order[row]]
        was_right = labels[_descend(tree, 0, own, other, groups, -1)] == y[row]
        node = 0
        while tree.features[node] != LEAF:
            group = groups[tree.features[node]]
            if last_tried[group] != row:
                last_tried[group] = row
                is_right = labels[_descend(tree, node, own, other, groups, group)] == y[row]
                losses[group] += int(was_right) - int(is_right)
            node = next_node(tree, node, own[tree.features[node]])
    return losses


@inlined
def _descend(
    tree: Trees, node: int, own: np.ndarray, other: np.ndarray, groups: np.ndarray, group: int
) -> int:
    """Return the leaf of the row `own`, with the values of `other` in one group of columns."""
    while tree.features[node] != LEAF:
        column = tree.features[node]
        node = next_node(tree, node, other[column] if groups[column] == group else own[column])
    return node


def shapley_values(
    score: Callable[[np.ndarray], np.ndarray], start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """Return each column's share of ``score(end) - score(start)``, by permutation sampling.

    The columns change one after another, in several random orders, and each gets its mean
    marginal contribution (Strumbelj and Kononenko, 2014). These add up to the whole difference.
    """
    n_columns = len(start)
    ranks = np.random.default_rng(0).random((_N_PERMUTATIONS // 2, n_columns)).argsort(axis=1)
    ranks = np.concatenate([ranks, n_columns - 1 - ranks])  # antithetic pairs lower the variance
    # One row to score for each permutation and each size of the coalition of changed columns.
    permutations, sizes = np.divmod(np.arange(_N_PERMUTATIONS * (n_columns + 1)), n_columns + 1)
    scores = [
        score(np.where(ranks[permutations[rows]] < sizes[rows, None], end, start))
        for rows in gen_batches(len(sizes), max(1, _CELLS_PER_BATCH // n_columns))
    ]
    contributions = np.diff(np.concatenate(scores).reshape(_N_PERMUTATIONS, -1))
    return np.take_along_axis(contributions, ranks, axis=1).mean(axis=0)
