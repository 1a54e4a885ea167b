"""Keep each document's pseudo-label ahead of its rivals, with as little force as that takes.

A document whose own topic has fallen behind gets a larger alpha for that topic, and any other is
sampled as in plain LDA. So the constraint acts as a hinge, as in posterior regularisation (Ganchev,
Graça, Gillenwater and Taskar, 2010), and a true mixture of topics stays one.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sslda._jit import Kernel

#: What a topic is to a pseudo-label. At 0 it is left alone.
OWN, RIVAL = 1, -1
# Pseudo-counts for each token by which a document's own topic trails.
_GAIN = 2


class CommonWords(NamedTuple):
    """Words that several classes share, and the only topics that they take."""

    words: np.ndarray
    topics: np.ndarray  # bool


class Guide(NamedTuple):
    """What has been inferred of some documents, beyond their stated restrictions."""

    roles: np.ndarray  # int8, pseudo-labels x topics
    odds: np.ndarray  # how many times its rival's tokens each pseudo-label must have
    first_choices: np.ndarray  # bool, as `roles`: where a pseudo-label's tokens start
    #: Each document's pseudo-label, and the one under which it starts. -1 is none.
    labels: np.ndarray
    first_labels: np.ndarray
    common_words: tuple[CommonWords, ...] = ()

    @property
    def most_boost(self) -> int:
        """The most pseudo-counts that a document can get for each of its tokens."""
        return _GAIN * int(self.odds.max())


class Boosts(NamedTuple):
    """For each document, a topic and the pseudo-counts that it gets there."""

    topics: np.ndarray
    amounts: np.ndarray


def boosts_for(guide: Guide, doc_topic: csr_array) -> Boosts:
    """Return the boosts of the next sweep, which depend on the chain's state alone."""
    topics = np.argmax(guide.roles == OWN, axis=1)[guide.labels]
    boosts = Boosts(topics, np.zeros(len(topics), np.int32))
    cells = doc_topic.indptr, doc_topic.indices, doc_topic.data
    _find_boosts(guide.roles, guide.odds, guide.labels, *cells, *boosts)
    return boosts


@Kernel
def _find_boosts(
    roles: np.ndarray,
    odds: np.ndarray,
    labels: np.ndarray,
    bounds: np.ndarray,
    cell_topics: np.ndarray,
    counts: np.ndarray,
    topics: np.ndarray,
    amounts: np.ndarray,
) -> None:
    for doc, label in enumerate(labels):
        if label < 0:
            continue
        own = rival = 0
        for cell in range(bounds[doc], bounds[doc + 1]):
            role, count = roles[label, cell_topics[cell]], counts[cell]
            if role == OWN and count > own:
                own, topics[doc] = count, cell_topics[cell]
            elif role == RIVAL:
                rival = max(rival, count)
        amounts[doc] = min(_GAIN * max(odds[label] * rival - own, 0), 2**30)
