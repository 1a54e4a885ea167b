"""What a forest's trees say of the rows that they were not grown on."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from sslda._jit import Kernel, inlined
from sslda._parallel import Threads
from sslda._trees import LEAF, Trees, add_votes, from_sklearn

_TREES_PER_BATCH = 32


class OutOfBag(NamedTuple):
    #: Trees x (1 + classes): the error of the first 1, 2, ... trees, overall and in each class.
    errors: np.ndarray
    #: Each row's margin, or NaN if every tree was grown on it.
    margins: np.ndarray
    #: The mean loss of a tree's accuracy when one column, or one group of columns, is shuffled.
    column_losses: np.ndarray
    group_losses: np.ndarray


def has_bags(forest: Any) -> bool:
    return isinstance(forest, RandomForestClassifier | ExtraTreesClassifier) and forest.bootstrap


def margins(votes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return equation 1: the true class's share, less the highest share of another."""
    is_true = np.arange(votes.shape[1]) == y[:, np.newaxis]
    return (votes * is_true).sum(axis=1) - (votes * ~is_true).max(axis=1)


def measure_out_of_bag(
    forest: Any, X: np.ndarray, y: np.ndarray, groups: np.ndarray, seed: int, threads: Threads
) -> OutOfBag:
    """`y` holds indices into the forest's classes, and `groups` each column's group."""
    n_classes, bags = len(forest.classes_), forest.estimators_samples_

    def try_tree(number: int) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        rows = np.flatnonzero(np.bincount(bags[number], minlength=len(y)) == 0)
        fitted = forest.estimators_[number].tree_
        tree, table = from_sklearn(fitted), X[rows]
        shares = np.zeros((len(rows), n_classes))
        add_votes(tree, table, shares)
        donors = np.random.default_rng([seed, number]).permutation(len(rows))
        verdicts = fitted.value[:, 0].argmax(axis=1)
        losses = [
            count_losses(tree, verdicts, table, y[rows], donors, grouping) / max(1, len(rows))
            for grouping in (np.arange(X.shape[1]), groups)
        ]
        return rows, shares, losses

    votes, voters = np.zeros((len(y), n_classes)), np.zeros(len(y))
    is_wrong = np.zeros(len(y))
    errors, all_losses = [], []
    for start in range(0, len(bags), _TREES_PER_BATCH):
        numbers = range(start, min(start + _TREES_PER_BATCH, len(bags)))
        for rows, shares, losses in threads.map(try_tree, numbers):
            votes[rows] += shares
            voters[rows] += 1
            is_wrong[rows] = votes[rows].argmax(axis=1) != y[rows]
            wrong, judged = (np.bincount(y, flags, n_classes) for flags in (is_wrong, voters > 0))
            errors.append(_divide(np.r_[wrong.sum(), wrong], np.r_[judged.sum(), judged]))
            all_losses.append(losses)
    by_column, by_group = (np.mean(losses, axis=0) for losses in zip(*all_losses, strict=True))
    return OutOfBag(np.array(errors), _divide(margins(votes, y), voters), by_column, by_group)


def _divide(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return parts / np.where(wholes > 0, wholes, np.nan)


@Kernel
def count_losses(
    tree: Trees,
    verdicts: np.ndarray,
    table: np.ndarray,
    y: np.ndarray,
    donors: np.ndarray,
    groups: np.ndarray,
) -> np.ndarray:
    """Count, for each group of columns, the rows lost when it takes the donors' values.

    Only a group that a row's own path asks about can change its leaf, so only those are tried.
    """
    losses = np.zeros(groups.max() + 1)
    last_tried = np.full(len(losses), -1)
    for row in range(len(table)):
        own, donor = table[row], table[donors[row]]
        was_right = verdicts[_descend(tree, 0, own, donor, groups, -1)] == y[row]
        node = 0
        while tree.features[node] != LEAF:
            group = groups[tree.features[node]]
            if last_tried[group] != row:
                last_tried[group] = row
                is_right = verdicts[_descend(tree, node, own, donor, groups, group)] == y[row]
                losses[group] += int(was_right) - int(is_right)
            node = _child(tree, node, own[tree.features[node]])
    return losses


@inlined
def _descend(
    tree: Trees, node: int, own: np.ndarray, donor: np.ndarray, groups: np.ndarray, group: int
) -> int:
    while tree.features[node] != LEAF:
        column = tree.features[node]
        node = _child(tree, node, donor[column] if groups[column] == group else own[column])
    return node


@inlined
def _child(tree: Trees, node: int, value: float) -> int:
    is_left = tree.missing_goes_left[node] if np.isnan(value) else value <= tree.thresholds[node]
    return tree.links[node, 0 if is_left else 1]
