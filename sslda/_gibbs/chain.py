"""One Markov chain over the topics of a corpus's tokens."""

from functools import partial

import numpy as np
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.restrictions import Restrictions, as_masks
from sslda._gibbs.sampling import Model, State, place_tokens, sample_tokens
from sslda._gibbs.schedule import Plan, Schedule
from sslda._gibbs.vector import LANES, aligned_zeros, padded
from sslda._threads import Threads

# Tokens times topics in one kernel call: about a tenth of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 2**27
# A constant width saves a sixth of the time on rows this short, and little on longer ones.
_MAX_KNOWN_VECTORS = 4


class Chain:
    """The state of a collapsed Gibbs sampler.

    Restricted tokens start in a named topic that they may take. If documents are labelled, the
    other tokens get their topics from the first sweep, so they gather around the labels. With no
    labels, or with pseudo-counts, they start uniformly, which measures better there.

    `pseudo_counts` (words x topics, whole numbers) are added to the topic-word prior.
    `start` overrides where tokens start, in the order of `assignments`.
    """

    def __init__(
        self,
        counts: csr_array,
        restrictions: Restrictions,
        seed: int,
        pseudo_counts: coo_array | None = None,
        plan: Plan | None = None,
        start: np.ndarray | None = None,
    ) -> None:
        n_docs, n_words = counts.shape
        self.restrictions = restrictions
        self.schedule = Schedule(counts, restrictions, plan)
        self.n_tokens = int(self.schedule.doc_lengths.sum())
        self.n_sweeps = 0
        self.seed = seed
        self._masks = as_masks(restrictions.allowed)

        width = padded(restrictions.n_topics)
        self._state = State(
            docs=np.empty(self.n_tokens, np.uint32),
            words=np.empty(self.n_tokens, np.uint32),
            topics=np.empty(self.n_tokens, np.uint16),
            doc_topic=aligned_zeros((n_docs, width), np.int32),
            word_topic=aligned_zeros((n_words, width), np.int32),
        )
        if pseudo_counts is None:
            pseudo_counts = coo_array((n_words, restrictions.n_topics), dtype=np.int32)
        self.pseudo_counts = pseudo_counts
        self._state.word_topic[pseudo_counts.row, pseudo_counts.col] = pseudo_counts.data
        self._place_tokens(np.empty(0, np.uint16) if start is None else start)
        self._totals = self._state.word_topic.sum(axis=0, dtype=np.int32)

    @property
    def doc_topic(self) -> np.ndarray:
        """Tokens per document and topic."""
        return self._state.doc_topic[:, : self.restrictions.n_topics]

    @property
    def word_topic(self) -> np.ndarray:
        """Tokens and pseudo-counts per word and topic."""
        return self._state.word_topic[:, : self.restrictions.n_topics]

    @property
    def totals(self) -> np.ndarray:
        """Tokens and pseudo-counts per topic."""
        return self._totals[: self.restrictions.n_topics]

    def assignments(self) -> np.ndarray:
        """Return every token's topic, ordered by document and then by word."""
        return np.concatenate([self._state.topics[places] for _, places in self.schedule.walk()])

    def sweep(self, alpha: float, beta: float, threads: Threads) -> None:
        """Sample every token once."""
        self.n_sweeps += 1
        rules, n_vectors = self.restrictions, len(self._totals) // LANES
        is_known = self.schedule.plan.specialize and n_vectors <= _MAX_KNOWN_VECTORS
        known_width = (True,) * n_vectors if is_known else ()
        model = Model(
            np.float32(alpha),
            np.float32(beta),
            self._masks,
            rules.doc_rules,
            rules.word_rules,
            known_width,
        )
        sample = partial(self._sample, model, self._key())
        n_streams = self.schedule.plan.n_streams
        step = n_streams * max(1, _WORK_PER_CALL // (n_streams * (len(self._totals) + 64)))
        for blocks in self.schedule.diagonals():
            for offset in range(0, max(map(len, blocks)), step):
                changes = threads.map(sample, [block[offset : offset + step] for block in blocks])
                self._totals += np.sum(changes, axis=0, dtype=np.int32)

    def _sample(self, model: Model, key: np.uint64, places: range) -> np.ndarray:
        """Sample against a private copy of the totals, and return how they changed."""
        plan = self.schedule.plan
        totals = self._totals.copy()
        sample_tokens(
            self._state, model, totals, places.start, places.stop, plan.n_streams, plan.refresh, key
        )
        return totals - self._totals

    def _key(self) -> np.uint64:
        return np.random.SeedSequence([self.seed, self.n_sweeps]).generate_state(1, np.uint64)[0]

    def _place_tokens(self, start: np.ndarray) -> None:
        allowed = self.restrictions.allowed
        first_choices = allowed & (np.arange(allowed.shape[1]) < self.restrictions.n_named)
        first_choices[0] = self.pseudo_counts.nnz > 0 or not self.restrictions.doc_rules.any()
        is_fixed = allowed.sum(axis=1) == 1
        first_choices[is_fixed] = allowed[is_fixed]
        starts = np.concatenate([[0], np.cumsum(first_choices.sum(axis=1))])
        choices = np.flatnonzero(first_choices) % allowed.shape[1]
        key = self._key()
        for batch, places in self.schedule.walk():
            given, start = start[: len(places)], start[len(places) :]
            entries = batch.docs, batch.words, batch.counts, batch.rules
            place_tokens(self._state, places, *entries, starts, choices, given, key)
