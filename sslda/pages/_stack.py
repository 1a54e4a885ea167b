"""The forest's second opinion, from the topics and the blended scores."""

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.special import softmax
from sklearn.base import clone

from sslda._labels import LabelTree
from sslda.hierarchy import HierarchicalForestClassifier
from sslda.pages._features import Features, largest

# A forest needs rows to learn from. Below layer 1, it is asked only of nodes that have this many.
_ROWS_A_NODE = 20
_MOST_NODES = 100  # the largest; each is two columns of the table
_MOST_EXTRA_COLUMNS = 64
_ROWS_TO_JUDGE = 1000
_FLOOR = 0.02  # a share of votes too small to tell from none


class ForestOpinion:
    """Groups the classes under nodes with enough rows, and asks a forest for a page's group."""

    def __init__(self, tree: LabelTree, sizes: np.ndarray) -> None:
        node_sizes = sizes @ tree.passes()
        is_large = np.zeros(len(node_sizes) + 1, bool)  # the last is for the end of a path
        is_large[largest(node_sizes, _MOST_NODES)] = True
        is_grouped = (sizes > 0) & is_large[tree.class_paths[:, 0]]
        is_large[:-1] &= node_sizes >= _ROWS_A_NODE
        layers = np.maximum(is_large[tree.class_paths].sum(axis=1), 1) - 1
        nodes = tree.class_paths[np.arange(len(sizes)), layers]
        groups = np.unique(nodes[is_grouped])
        self._class_labels, self._labels = tree.nodes[nodes], tree.nodes[groups]
        self._is_grouped = is_grouped
        #: Classes x groups. A class without a labelled page is in none.
        self._members = csr_array((nodes[:, np.newaxis] == groups) & is_grouped[:, np.newaxis])

    @property
    def n_groups(self) -> int:
        return len(self._labels)

    def table(self, blend: np.ndarray, topics: np.ndarray | None, pages: Features) -> np.ndarray:
        """Return the forest's input. It starts with the blend's probability of each group."""
        columns = [
            softmax(np.where(self._is_grouped, blend, -np.inf), axis=1) @ self._members,
            np.diff(pages.words.indptr)[:, np.newaxis],
        ]
        if topics is not None:  # the roots of shares
            columns.append(topics**2 @ self._members)
        if pages.extra is not None and pages.extra.shape[1] <= _MOST_EXTRA_COLUMNS:
            columns.append(pages.extra.toarray() if issparse(pages.extra) else pages.extra)
        return np.hstack(columns, dtype=np.float32)

    def fit(
        self, forest: HierarchicalForestClassifier, table: np.ndarray, codes: np.ndarray
    ) -> HierarchicalForestClassifier:
        rows = self._is_grouped[codes]
        return clone(forest).fit(table[rows], self._class_labels[codes[rows]])

    def cross_validate(
        self,
        forest: HierarchicalForestClassifier,
        table: np.ndarray,
        codes: np.ndarray,
        folds: np.ndarray,
    ) -> np.ndarray:
        """Return `scores` for the rows of enough folds, from forests without them; else NaN."""
        scores = np.full((len(table), len(self._class_labels)), np.nan, np.float32)
        for fold in np.unique(folds):
            held = folds == fold
            if not self._is_grouped[codes[~held]].any():
                continue
            scores[held] = self.scores(self.fit(forest, table[~held], codes[~held]), table[held])
            if np.count_nonzero(folds <= fold) >= _ROWS_TO_JUDGE:
                break
        return scores

    def scores(self, forest: HierarchicalForestClassifier, table: np.ndarray) -> np.ndarray:
        """Return rows x classes: how much likelier the forest finds a group than the blend does."""
        column_of = {label: column for column, label in enumerate(self._labels.tolist())}
        votes = np.zeros((len(table), self.n_groups))
        votes[:, [column_of[label] for label in forest.classes_]] = forest.predict_proba(table)
        return np.log((votes + _FLOOR) / (table[:, : self.n_groups] + _FLOOR)) @ self._members.T
