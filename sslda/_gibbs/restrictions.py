"""Which topics each token may take, and which ones pseudo-labels favour.

Seeds and labels are hard restrictions: a mask of allowed topics for a word, or for a document as
in Labeled LDA (Ramage, Hall, Nallapati and Manning, 2009).

A pseudo-label is a soft one. A document in which its topic trails a rival gets a larger alpha for
that topic, and any other is sampled as in plain LDA. So the constraint acts as a hinge, as in
posterior regularisation (Ganchev, Graça, Gillenwater and Taskar, 2010), and a true mixture of
topics stays one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from sslda._gibbs.simd import LANES, aligned_zeros, padded, starts_of
from sslda._jit import Kernel, inlined_no_refcount
from sslda._parallel import Threads

#: What a topic is to a pseudo-label. At 0 it is unconstrained.
OWN, RIVAL = 1, -1
# Pseudo-counts for each token by which a document's own topic trails.
_GAIN = 2


@dataclass(frozen=True)
class Restrictions:
    """Masks, each a set of topics, and the number of every document's and word's mask.

    Mask 0 allows every topic. A token has its word's mask unless that is 0, and else its
    document's.
    """

    allowed: np.ndarray  # bool, masks x topics
    doc_masks: np.ndarray  # uint32
    word_masks: np.ndarray  # uint32
    #: A restricted token starts in one of its allowed topics below this one, if it has any.
    n_named: int = 0
    pseudo_labels: "PseudoLabels | None" = None

    @property
    def n_topics(self) -> int:
        return self.allowed.shape[1]

    def with_background_words(self) -> Self:
        """Add a mask for each set of background words that came with the pseudo-labels."""
        allowed, word_masks = self.allowed, self.word_masks.copy()
        for words, topics in self.pseudo_labels.background_words if self.pseudo_labels else ():
            word_masks[words] = len(allowed)
            allowed = np.vstack([allowed, topics])
        return replace(self, allowed=allowed, word_masks=word_masks)


class TopicMasks(NamedTuple):
    """Hard restrictions as kernels read them. Each mask lists the vectors that hold its topics."""

    of_docs: np.ndarray
    of_words: np.ndarray
    sizes: np.ndarray  # how many topics each mask allows
    starts: np.ndarray  # where its vectors begin in `offsets`
    offsets: np.ndarray  # the first topic of each vector
    rows: np.ndarray  # as `float_masks` gives them

    @classmethod
    def of(cls, restrictions: Restrictions) -> Self:
        rows = float_masks(restrictions.allowed)
        is_used = rows.reshape(len(rows), -1, LANES).any(axis=2)
        return cls(
            restrictions.doc_masks,
            restrictions.word_masks,
            sizes=restrictions.allowed.sum(axis=1),
            starts=starts_of(is_used.sum(axis=1)).astype(np.uint64),
            offsets=(np.nonzero(is_used)[1] * LANES).astype(np.uint32),
            rows=rows,
        )


def float_masks(allowed: np.ndarray) -> np.ndarray:
    """Return masks as padded float32 rows of ones and zeros, for kernels to multiply by."""
    n_masks, n_topics = allowed.shape
    rows = aligned_zeros((n_masks, padded(n_topics)), np.float32)
    rows[:, :n_topics] = allowed
    return rows


@inlined_no_refcount
def mask_of(masks: TopicMasks, doc: int, word: int) -> int:
    """Return the number of a token's mask."""
    of_doc, of_word = masks.of_docs[doc], masks.of_words[word]
    return of_word if of_word else of_doc


class BackgroundWords(NamedTuple):
    """Words that several classes share, and the only topics that they take."""

    words: np.ndarray
    topics: np.ndarray  # bool


class DocPseudoCounts(NamedTuple):
    """For each document, a topic and what is added to its alpha there."""

    topics: np.ndarray
    amounts: np.ndarray


class PseudoLabels(NamedTuple):
    """The documents' pseudo-labels, and what each pseudo-label asks of the topics."""

    roles: np.ndarray  # int8, pseudo-labels x topics
    odds: np.ndarray  # how many times its rival's tokens each pseudo-label must have
    initial_topics: np.ndarray  # bool, as `roles`: where a pseudo-label's tokens start
    #: Each document's pseudo-label, and the one under which it starts. -1 is none.
    labels: np.ndarray
    initial_labels: np.ndarray
    background_words: tuple[BackgroundWords, ...] = ()

    @property
    def max_boost(self) -> int:
        """The most pseudo-counts that a document can get for each of its tokens."""
        return _GAIN * int(self.odds.max())

    def boosts(self, doc_rows: tuple, threads: Threads) -> DocPseudoCounts:
        """Return the boosts of the next sweep, from n_dk as `SparseRows`."""
        topics = np.argmax(self.roles == OWN, axis=1)[self.labels]
        boosts = DocPseudoCounts(topics, np.zeros(len(topics), np.int32))

        def find(docs: slice) -> None:
            _find_boosts(
                self.roles, self.odds, self.labels, doc_rows, docs.start, docs.stop, boosts
            )

        threads.map(find, threads.split(len(topics)))
        return boosts


@Kernel
def _find_boosts(
    roles: np.ndarray,
    odds: np.ndarray,
    labels: np.ndarray,
    doc_rows: tuple,
    first: int,
    stop: int,
    boosts: DocPseudoCounts,
) -> None:
    starts, sizes, topics, counts = doc_rows
    for doc in range(first, stop):
        label = labels[doc]
        if label < 0:
            continue
        own = rival = np.int64(0)
        for cell in range(starts[doc], starts[doc] + sizes[doc]):
            topic = topics[cell] if len(topics) else cell - starts[doc]
            role, count = roles[np.uint32(label), topic], np.int64(counts[cell])
            rival = max(rival, count * (role == RIVAL))
            if role == OWN and count > own:
                own, boosts.topics[doc] = count, topic
        boosts.amounts[doc] = min(_GAIN * max(odds[label] * rival - own, 0), 2**30)
