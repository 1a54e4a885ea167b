"""The procedure of Sayadi, Bui and Bui: topics give the lowest layer, and forests those above."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone

from sslda._labels import NONE
from sslda.hierarchy import HierarchicalForestClassifier
from sslda.pages._reading import Batch
from sslda.pages._target import Categories
from sslda.pages._topics import TopicReading, topic_classes
from sslda.topics import SemiSupervisedLDA


class PaperModel:
    """The forest picks a leaf's parent, and the topics share that out among its leaves."""

    def __init__(self, categories: Categories, lda: SemiSupervisedLDA) -> None:
        self._categories, self._lda = categories, lda
        self.forest: HierarchicalForestClassifier | None = None
        self.weights: dict[str, float] = {}
        tree = categories.tree
        nodes = tree.class_nodes
        self._is_leaf = ~np.isin(nodes, tree.parents)
        is_moved_up = self._is_leaf & (tree.parents[nodes] != NONE)
        self._upper_nodes = np.where(is_moved_up, tree.parents[nodes], nodes)

    def fit(self, batch: Batch, codes: np.ndarray, forest: HierarchicalForestClassifier) -> None:
        tree = self._categories.tree
        theta = self._lda.fit_transform(batch.texts, self._categories.labels(codes))
        self._topic_classes = topic_classes(self._lda, self._categories)
        if tree.layers.max() == 1:
            return
        # Where no page is labelled with a parent, pages whose top topic is under it stand in.
        nodes = np.append(self._upper_nodes, NONE)[codes]
        by_topic = self._upper_nodes[self._shares(theta).argmax(axis=1)]
        nodes = np.where((nodes == NONE) & ~np.isin(by_topic, nodes), by_topic, nodes)
        rows = nodes != NONE
        self.forest = clone(forest).fit(theta[rows], tree.nodes[nodes[rows]])

    def probabilities(self, batch: Batch, reading: TopicReading) -> np.ndarray:
        theta = reading.theta
        chances = self._shares(theta)
        if self.forest is not None:
            labels = self._categories.tree.nodes[self._upper_nodes]
            families = csr_array(labels[:, np.newaxis] == self.forest.classes_)
            totals = np.maximum(chances @ families, 1e-300)
            voted = chances * ((self.forest.predict_proba(theta) / totals) @ families.T)
            chances = np.where(voted.any(axis=1, keepdims=True), voted, chances)
        return chances / chances.sum(axis=1, keepdims=True)

    def word_scores(
        self, batch: Batch, row: int, reading: TopicReading, code: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a page's words, and how many tokens of each lie in a class's topics."""
        counts, theta = reading.counts[[row]], reading.theta[row]
        chances = self._lda.components_[:, counts.indices].T * (theta / self._lda._topic_totals)
        shares = (chances @ self._topic_classes)[:, code] / chances.sum(axis=1)
        return np.asarray(self._lda.vocabulary_)[counts.indices], counts.data * shares

    def _shares(self, theta: np.ndarray) -> np.ndarray:
        return (theta @ self._topic_classes + 1e-300) * self._is_leaf
