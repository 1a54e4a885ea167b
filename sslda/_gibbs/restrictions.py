"""Which topics each token may take."""

from dataclasses import dataclass

import numpy as np

from sslda._gibbs.vector import aligned_zeros, padded


@dataclass(frozen=True)
class Restrictions:
    """Rules, each a set of topics, and the rule of every document and word.

    Rule 0 allows every topic. A token follows its word's rule unless that is 0, and else its
    document's.
    """

    allowed: np.ndarray  # bool, rules x topics
    doc_rules: np.ndarray  # uint32
    word_rules: np.ndarray  # uint32
    #: A restricted token starts in one of its allowed topics below this one, if it has any.
    n_named: int = 0

    @property
    def n_topics(self) -> int:
        return self.allowed.shape[1]

    def rules_of(self, docs: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Return the rule of each pair of a document and a word."""
        word_rules = self.word_rules[words]
        return np.where(word_rules, word_rules, self.doc_rules[docs])


def as_masks(allowed: np.ndarray) -> np.ndarray:
    """Return rules as padded rows of ones and zeros, for kernels to multiply by."""
    n_rules, n_topics = allowed.shape
    masks = aligned_zeros((n_rules, padded(n_topics)), np.float32)
    masks[:, :n_topics] = allowed
    return masks
