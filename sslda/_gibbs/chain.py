"""One Markov chain over the topics of a corpus's tokens."""

import time
from functools import partial
from hashlib import blake2b

import numpy as np
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.board import begin_sweep, is_all_claimed, new_board
from sslda._gibbs.dense import DenseCounts
from sslda._gibbs.draw import Model, Worker
from sslda._gibbs.guidance import boosts_for
from sslda._gibbs.inference import Topics
from sslda._gibbs.plan import Plan
from sslda._gibbs.restrictions import Restrictions
from sslda._gibbs.schedule import Schedule
from sslda._gibbs.sparse import SparseCounts
from sslda._gibbs.tokens import UNASSIGNED, place_tokens
from sslda._gibbs.vector import padded
from sslda._parallel import Threads

# Tokens times topics in one kernel call: about a tenth of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 2**29
_NAP_SECONDS = 1e-5


class Chain:
    """The state of a collapsed Gibbs sampler.

    Restricted tokens start in a named topic that they may take. If documents are labelled, the
    other tokens get their topics from the first sweep, so they gather around the labels. So do
    those of plain LDA with many topics, whose lists then start short. In all other cases, and
    always with pseudo-counts, they start uniformly, which measures better there. A guide starts
    documents under their pseudo-labels.

    `pseudo_counts` (words x topics, whole numbers) are added to the topic-word prior.
    `start` overrides where tokens start, in the order of `assignments`, wherever it is not
    `UNASSIGNED`. With `is_blank`, all tokens that have a choice get their topics from the first
    sweep, unless a guide places them.
    `word_totals`, of a larger corpus that this is a part of, make room for the rest's counts.
    """

    def __init__(
        self,
        counts: csr_array,
        restrictions: Restrictions,
        seed: int,
        pseudo_counts: coo_array | None = None,
        plan: Plan | None = None,
        start: np.ndarray | None = None,
        *,
        is_blank: bool = False,
        word_totals: np.ndarray | None = None,
    ) -> None:
        if pseudo_counts is None:
            pseudo_counts = coo_array((counts.shape[1], restrictions.n_topics), dtype=np.int32)
        self.restrictions, self.pseudo_counts = restrictions, pseudo_counts
        self.seed, self.n_sweeps = seed, 0
        in_force = restrictions.with_common_words()
        self._rules = in_force.for_kernels()
        self.schedule = Schedule(counts, self._rules, plan)
        self.n_tokens = int(self.schedule.doc_lengths.sum())

        choices = self._first_choices(in_force, is_blank)
        self._tokens = place_tokens(self.schedule, self._rules, *choices, self._key())
        if start is not None:
            for _, places in self.schedule.walk():
                given, start = start[: len(places)], start[len(places) :]
                is_given = given != UNASSIGNED
                self._tokens.topics[places[is_given]] = given[is_given]
        kind = SparseCounts if self.schedule.plan.is_sparse else DenseCounts
        room = self.schedule.word_totals if word_totals is None else word_totals
        most_boost = 0 if restrictions.guide is None else restrictions.guide.most_boost
        doc_room = self.schedule.doc_lengths * (1 + most_boost)
        self.counts: SparseCounts | DenseCounts = kind(
            self.schedule, self._tokens, pseudo_counts, room, doc_room
        )
        self._totals = np.zeros(padded(restrictions.n_topics), np.int32)
        self.totals[:] = pseudo_counts.sum(axis=0)
        self.counts.count(self._totals)
        self._board = new_board(self.schedule.diagonals, self._totals)
        self._workers: list[Worker] = []
        self._is_abandoned = False

    @property
    def totals(self) -> np.ndarray:
        """Tokens and pseudo-counts per topic."""
        return self._totals[: self.restrictions.n_topics]

    def assignments(self) -> np.ndarray:
        """Return every token's topic, ordered by document and then by word."""
        return np.concatenate([self._tokens.topics[places] for _, places in self.schedule.walk()])

    def topics(self, alpha: float, beta: float) -> Topics:
        """Return the topics as they stand, with the words' restrictions."""
        return as_topics(self.counts.word_topic(), self.restrictions, alpha, beta)

    def sweep(self, alpha: float, beta: float, threads: Threads) -> None:
        """Sample every token once."""
        self.n_sweeps += 1
        smoothing = np.float32(beta * len(self.schedule.word_totals))
        model = Model(np.float32(alpha), np.float32(beta), smoothing, self._rules, self._key())
        n_workers = min(threads.count, self.schedule.plan.n_groups)
        while len(self._workers) < n_workers:
            self._workers.append(self.counts.new_worker(self._board))
        guide = self.restrictions.guide
        boosts = None if guide is None else boosts_for(guide, self.counts.doc_topic())
        if boosts is not None:
            self.counts.add_to_docs(*boosts)
        begin_sweep(self._board)
        try:
            threads.map(partial(self._take_turns, model), self._workers[:n_workers])
        except BaseException:
            self._is_abandoned = True  # after Ctrl-C, the other threads must stop too
            raise
        if boosts is not None:
            self.counts.add_to_docs(boosts.topics, -boosts.amounts)
        self.counts.tidy()

    def _take_turns(self, model: Model, worker: Worker) -> None:
        budget = 1 + _WORK_PER_CALL // (len(self._totals) + 128)
        while not (is_all_claimed(self._board) or self._is_abandoned):
            if worker(model, budget) == 0 and not is_all_claimed(self._board):
                time.sleep(_NAP_SECONDS)

    def _key(self) -> np.uint64:
        digest = blake2b(f"{self.seed} {self.n_sweeps}".encode(), digest_size=8).digest()
        return np.uint64(int.from_bytes(digest))

    def _first_choices(
        self, restrictions: Restrictions, is_blank: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return sets of topics to start in, first those of the rules, and each document's set."""
        allowed, doc_rules, guide = restrictions.allowed, restrictions.doc_rules, restrictions.guide
        choices = allowed & (np.arange(allowed.shape[1]) < restrictions.n_named)
        is_labelled = doc_rules.any()
        is_plain_and_wide = self.schedule.plan.is_sparse and not restrictions.word_rules.any()
        choices[0] = self.pseudo_counts.nnz > 0 or not (is_labelled or is_plain_and_wide)
        choices &= not is_blank
        is_fixed = allowed.sum(axis=1) == 1
        choices[is_fixed] = allowed[is_fixed]
        if guide is None:
            return choices, doc_rules
        is_guided = (doc_rules == 0) & (guide.first_labels >= 0)
        of_docs = np.where(is_guided, len(choices) + guide.first_labels, doc_rules)
        return np.vstack([choices, guide.first_choices]), of_docs.astype(np.uint32)


def as_topics(counts: csr_array, restrictions: Restrictions, alpha: float, beta: float) -> Topics:
    """Return the topics that some counts, words x topics, stand for."""
    smoothed = (counts * 1.0).toarray()
    smoothed += beta
    return Topics(
        smoothed,
        totals=counts.sum(axis=0) + len(smoothed) * beta,
        word_totals=np.rint(counts.sum(axis=1)).astype(np.int64),
        alpha=alpha,
        beta=beta,
        allowed=restrictions.allowed[: restrictions.word_rules.max() + 1].copy(),
        word_rules=restrictions.word_rules,
    )
