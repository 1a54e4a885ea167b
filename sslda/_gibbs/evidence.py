"""The joint likelihood of a chain's state, and the symmetric priors that maximise it.

A document's Dirichlet spans the topics open to it, as in Labeled LDA, so a document that is held
to one topic says nothing about alpha.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.special import digamma, gammaln

from sslda._gibbs.chain import Chain
from sslda._gibbs.restrictions import Restrictions

_LEARNED_RANGE = (1e-4, 1e3)
_FIXED_POINT_STEPS = 20


class _Tally(NamedTuple):
    """Distinct values and how often each occurs, which is all that the sums below need."""

    values: np.ndarray
    times: np.ndarray

    def rise(self, function: np.ufunc, prior: np.ndarray | float) -> np.ndarray:
        return self.times * (function(prior + self.values) - function(prior))


class DocTallies(NamedTuple):
    """All that the likelihood needs of some documents, in a size that hardly grows with them."""

    cells: _Tally
    #: Of a document's open topics in the high 32 bits, and its length in the low ones.
    shapes: _Tally

    @classmethod
    def of(cls, chain: Chain) -> Self:
        doc_topic = chain.counts.doc_topic()
        n_open = _open_topics(chain.restrictions, doc_topic)
        return cls(_tally(doc_topic.data), _tally(n_open << 32 | chain.schedule.doc_lengths))


class Evidence:
    """A summary of the words' counts, and of the documents in any number of parts."""

    def __init__(
        self, word_topic: csr_array, pseudo_counts: coo_array, parts: list[DocTallies]
    ) -> None:
        self._n_words = word_topic.shape[0]
        self._word_cells = _tally(word_topic.data)
        self._topic_sizes = _tally(word_topic.sum(axis=0))
        self._pseudo_cells = _tally(pseudo_counts.data)
        self._pseudo_sizes = _tally(pseudo_counts.sum(axis=0))

        self._doc_cells = _join([part.cells for part in parts])
        shapes, times = _join([part.shapes for part in parts])
        self._n_open, lengths = shapes >> 32, shapes & (2**32 - 1)
        self._doc_lengths = _Tally(lengths, times)
        with_choice = times * ((self._n_open > 1) & (lengths > 1))
        self._tokens_per_open_topic = with_choice @ lengths / max(1, with_choice @ self._n_open)

    @classmethod
    def of(cls, chain: Chain) -> Self:
        return cls(chain.counts.word_topic(), chain.pseudo_counts, [DocTallies.of(chain)])

    def log_likelihood(self, alpha: float, beta: float) -> float:
        """Return log p(words, topics | alpha, beta)."""
        doc_cells = self._doc_cells.rise(gammaln, alpha).sum()
        docs = self._doc_lengths.rise(gammaln, self._n_open * alpha).sum()
        word_cells, topics = self._word_terms(gammaln, beta)
        return float(doc_cells - docs + word_cells - topics)

    def better_alpha(self, alpha: float, max_share: float | None = None) -> float:
        """Return an alpha of higher likelihood, at most `max_share` of a document's weight."""

        def ratio(alpha: float) -> float:
            docs = self._n_open * self._doc_lengths.rise(digamma, self._n_open * alpha)
            return self._doc_cells.rise(digamma, alpha).sum() / docs.sum()

        if self._tokens_per_open_topic == 0:
            return alpha
        highest = np.inf if max_share is None else max_share * self._tokens_per_open_topic
        return float(min(_fixed_point(ratio, alpha), highest))

    def better_beta(self, beta: float) -> float:
        """Return a beta of higher likelihood."""

        def ratio(beta: float) -> float:
            word_cells, topics = self._word_terms(digamma, beta)
            return word_cells / (self._n_words * topics)

        return _fixed_point(ratio, beta)

    def _word_terms(self, function: np.ufunc, beta: float) -> tuple[float, float]:
        """Return the sums over cells and over topics, less what is prior in them."""
        smoothing = self._n_words * beta
        cells = self._word_cells.rise(function, beta).sum()
        cells -= self._pseudo_cells.rise(function, beta).sum()
        topics = self._topic_sizes.rise(function, smoothing).sum()
        topics -= self._pseudo_sizes.rise(function, smoothing).sum()
        return cells, topics


def _fixed_point(ratio: Callable[[float], float], prior: float) -> float:
    """Run Minka's iteration for the parameter of a Dirichlet-multinomial."""
    for _ in range(_FIXED_POINT_STEPS):
        prior = float(np.clip(prior, *_LEARNED_RANGE))
        prior *= ratio(prior)
    return float(np.clip(prior, *_LEARNED_RANGE))


def _tally(values: np.ndarray) -> _Tally:
    return _Tally(*np.unique(values, return_counts=True))


def _join(tallies: list[_Tally]) -> _Tally:
    return _Tally(*map(np.concatenate, zip(*tallies, strict=True)))


def _open_topics(restrictions: Restrictions, doc_topic: csr_array) -> np.ndarray:
    """Count each document's allowed topics, and those that its seed words have brought in."""
    allowed, doc_rules = restrictions.allowed, restrictions.doc_rules
    n_open = allowed.sum(axis=1)[doc_rules]
    if doc_rules.any() and restrictions.word_rules.any():
        cells = doc_topic.tocoo()
        is_brought_in = ~allowed[doc_rules[cells.row], cells.col]
        n_open += np.bincount(cells.row[is_brought_in], minlength=len(n_open))
    return n_open
