"""Which topics each token may take."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sslda._gibbs.guidance import Guide
from sslda._gibbs.memory import aligned_zeros
from sslda._gibbs.vector import LANES, padded
from sslda._jit import lean


class Rules(NamedTuple):
    """Restrictions as kernels read them. A rule lists only the vectors that hold its topics."""

    of_docs: np.ndarray
    of_words: np.ndarray
    sizes: np.ndarray  # how many topics each rule allows
    starts: np.ndarray  # where its vectors begin in `offsets`
    offsets: np.ndarray  # the first topic of each vector
    masks: np.ndarray  # float32, rules x padded topics: 1 for an allowed topic, else 0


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
    guide: Guide | None = None

    @property
    def n_topics(self) -> int:
        return self.allowed.shape[1]

    def with_common_words(self) -> Self:
        """Add a rule for each set of the guide's common words."""
        allowed, word_rules = self.allowed, self.word_rules.copy()
        for words, topics in self.guide.common_words if self.guide else ():
            word_rules[words] = len(allowed)
            allowed = np.vstack([allowed, topics])
        return replace(self, allowed=allowed, word_rules=word_rules)

    def for_kernels(self) -> Rules:
        masks = as_masks(self.allowed)
        is_used = masks.reshape(len(masks), -1, LANES).any(axis=2)
        return Rules(
            self.doc_rules,
            self.word_rules,
            sizes=self.allowed.sum(axis=1),
            starts=starts_of(is_used.sum(axis=1)).astype(np.uint64),
            offsets=(np.nonzero(is_used)[1] * LANES).astype(np.uint32),
            masks=masks,
        )


@lean
def rule_of(rules: Rules, doc: int, word: int) -> int:
    """Return the rule of a token."""
    of_doc, of_word = rules.of_docs[doc], rules.of_words[word]
    return of_word if of_word else of_doc


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """Return where each of some consecutive runs begins, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def as_masks(allowed: np.ndarray) -> np.ndarray:
    """Return rules as padded rows of ones and zeros, for kernels to multiply by."""
    n_rules, n_topics = allowed.shape
    masks = aligned_zeros((n_rules, padded(n_topics)), np.float32)
    masks[:, :n_topics] = allowed
    return masks
