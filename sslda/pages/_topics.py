"""The LDA inside `PageClassifier`, and what its topics say of the classes."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs import OWN
from sslda.pages._target import Categories
from sslda.topics import LabelModel, SemiSupervisedLDA


class TopicReading(NamedTuple):
    """Some pages as the LDA sees them."""

    counts: csr_array
    theta: np.ndarray

    @classmethod
    def of(cls, lda: SemiSupervisedLDA, counts: csr_array) -> Self:
        return cls(counts, lda._infer(counts))

    def take(self, rows: slice) -> "TopicReading":
        return TopicReading(self.counts[rows], self.theta[rows])


def class_scores(lda: SemiSupervisedLDA, reading: TopicReading, classes: csr_array) -> np.ndarray:
    """Return pages x classes: the scores behind the pseudo-labels, or else the roots of shares.

    `classes` is the table of `topic_classes`.
    """
    model = lda._label_model
    if model is None:
        return np.sqrt(reading.theta.astype(np.float32) @ classes)
    scores = model.scores(model.tf_idf.transform(reading.counts), reading.theta)
    return (scores @ _label_classes(model, classes)).astype(np.float32)


def class_word_scores(
    lda: SemiSupervisedLDA, page: TopicReading, classes: csr_array, code: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return one page's words, and what each adds to a class's score."""
    model = lda._label_model
    if model is None:
        return np.empty(0, object), np.empty(0)
    X = model.tf_idf.transform(page.counts)
    weights = (model.weights[X.indices] @ _label_classes(model, classes))[:, code]
    return lda.vocabulary_[model.tf_idf.words[X.indices]], X.data * weights


def _label_classes(model: LabelModel, classes: csr_array) -> csr_array:
    """Return the label model's classes x the classifier's, which takes means."""
    table = csr_array(model.roles == OWN) @ classes
    return csr_array(table / np.maximum(table.sum(axis=0), 1e-9))


def topic_classes(lda: SemiSupervisedLDA, categories: Categories) -> csr_array:
    """Return topics x classes, which sums a class's own topics.

    A class that has none, as it stands above others, takes the mean of those below it.
    """
    tree = categories.tree
    code_of = {str(label): code for code, label in enumerate(categories.classes.tolist())}
    codes = np.array([code_of.get(str(label), -1) for label in lda.topic_labels_])
    named = np.flatnonzero(codes >= 0)
    cells = np.ones(len(named), np.float32), (named, codes[named])
    own = csr_array(cells, shape=(len(codes), len(code_of)))
    below = own @ tree.passes()[:, tree.class_nodes]
    shares = (own.sum(axis=0) == 0) / np.maximum(below.sum(axis=0), 1)
    return csr_array(own + below * shares, dtype=np.float32)
