"""The LDA inside `PageClassifier`, and what its topics say of the classes."""

import numpy as np
from scipy.sparse import csr_array

from sslda.hierarchy._pages.target import Categories
from sslda.topics import SemiSupervisedLDA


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
