"""Infer the training documents under topics that their labels have not shaped.

A label shapes the topics through its document's own counts, so those come out. They come out a
whole random fold at a time: if each document were left out alone, pages made from one template
would differ only in which topic had lost their counts, and a forest reads the label from that.

A labelled document also pulls similar ones into its topic, wherever they are free to follow. So
unless every token is fixed, the chain runs on for a while without the fold, to forget it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.chain import Chain
from sslda._gibbs.inference import Topics, infer
from sslda._threads import Threads

_FEWEST_FOLDS, _MOST_FOLDS = 8, 32
_SWEEPS_TO_FORGET = 20


class FoldPlan(NamedTuple):
    n_folds: int
    #: How long the chain runs on without each fold.
    n_sweeps: int

    @classmethod
    def for_corpus(cls, n_docs: int, n_tokens: int, n_sampled: int, n_sweeps_run: int) -> Self:
        # More folds leave the topics more data, and cost less the fewer tokens are sampled.
        affordable = _FEWEST_FOLDS * n_tokens // max(1, n_sampled)
        n_sweeps = min(n_sweeps_run, _SWEEPS_TO_FORGET) if n_sampled else 0
        return cls(min(n_docs, affordable, _MOST_FOLDS), n_sweeps)


class CrossFitting:
    """The folds of a finished chain. It keeps the chain's assignments, but not its tables.

    A chain that holds only part of a corpus is given the `plan` of the whole, and the number of
    documents in the parts before it.
    """

    def __init__(
        self, chain: Chain, counts: csr_array, plan: FoldPlan | None = None, n_before: int = 0
    ) -> None:
        self._counts = counts
        self._assignments = chain.assignments()
        self._restrictions = chain.restrictions
        self._pseudo_counts = chain.pseudo_counts
        self._seed = chain.seed

        n_docs = counts.shape[0]
        self.n_folds, self._n_sweeps = plan or FoldPlan.for_corpus(
            n_docs, chain.n_tokens, chain.schedule.n_sampled, chain.n_sweeps
        )
        order = np.random.default_rng(chain.seed).permutation(n_docs)
        # The labelled documents are dealt in a row, so that a few of them spread evenly.
        order = order[np.argsort(chain.restrictions.doc_rules[order] == 0, kind="stable")]
        self._folds = np.empty(n_docs, np.uint8)
        self._folds[order] = (n_before + np.arange(n_docs)) % self.n_folds
        self._token_folds = np.repeat(self._folds, chain.schedule.doc_lengths)

    def infer(self, topics: Topics, threads: Threads, folds: Iterable[int]) -> np.ndarray:
        """Return every row's topic proportions. `folds` counts to `n_folds`, perhaps aloud."""
        others = self._resampled(topics, threads) if self._n_sweeps else self._subtracted(topics)
        theta = np.empty((len(self._folds), len(topics.totals)))
        for fold in folds:
            rows = self.rows_of(fold)
            theta[rows] = infer(next(others), self._counts[rows], threads)
        return theta

    def rows_of(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self._folds == fold)

    def chain_without(self, fold: int, word_totals: np.ndarray | None = None) -> Chain:
        """Return the finished chain, less a fold's documents."""
        kept = np.flatnonzero(self._folds != fold)
        return Chain(
            self._counts[kept],
            replace(self._restrictions, doc_rules=self._restrictions.doc_rules[kept]),
            seed=self._seed + 1 + fold,
            pseudo_counts=self._pseudo_counts,
            start=self._assignments[self._token_folds != fold],
            word_totals=word_totals,
        )

    def _subtracted(self, topics: Topics) -> Iterator[Topics]:
        n_words, n_topics = topics.word_topic.shape
        table = topics.word_topic.copy()
        for fold in range(self.n_folds):
            held_out = self._counts[self.rows_of(fold)]
            words = np.repeat(held_out.indices.astype(np.int64), held_out.data)
            taken = self._assignments[self._token_folds == fold]
            cells, amounts = np.unique(words * n_topics + taken, return_counts=True)
            table.flat[cells] = np.maximum(table.flat[cells] - amounts, topics.beta)
            totals = topics.totals - np.bincount(taken, minlength=n_topics)
            yield topics._replace(
                word_topic=table,
                totals=np.maximum(totals, n_words * topics.beta),
                word_totals=topics.word_totals - np.bincount(words, minlength=n_words),
            )
            table.flat[cells] = topics.word_topic.flat[cells]

    def _resampled(self, topics: Topics, threads: Threads) -> Iterator[Topics]:
        for fold in range(self.n_folds):
            chain = self.chain_without(fold)
            for _ in range(self._n_sweeps):
                chain.sweep(topics.alpha, topics.beta, threads)
            yield chain.topics(topics.alpha, topics.beta)
            del chain  # before the next one is built
