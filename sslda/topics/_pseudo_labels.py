"""The fitted label model of an LDA, and inference that keeps to its pseudo-labels."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs import OWN, RIVAL, Boosts, Topics, infer
from sslda._linear_svm import scores_of
from sslda._parallel import Threads
from sslda.topics._label_model import TfIdf

_CELLS_PER_BATCH = 2**22
# What the roots of a document's shares add to its scores.
_SHARES_WEIGHT = 0.7
# A certain pseudo-label must lead by this part of its own and its rival's shares together.
_LEAD = 0.25
_CERTAIN_MARGIN = 2.0
_MOST_BOOSTS, _BOOST_GROWTH = 6, 4


class LabelModel(NamedTuple):
    """It scores the classes for which there was an example."""

    tf_idf: TfIdf
    weights: np.ndarray  # float32, (words in use + 1) x classes
    roles: np.ndarray  # int8, classes x topics

    @property
    def first_topics(self) -> np.ndarray:
        return np.argmax(self.roles == OWN, axis=1)

    def averaged_with(self, earlier: "LabelModel") -> "LabelModel":
        """Weigh a batch's model against that of the earlier batches, by their documents."""
        share = earlier.tf_idf.n_docs / self.tf_idf.n_docs
        weights = (1 - share) * self.weights
        rows = np.append(np.searchsorted(self.tf_idf.words, earlier.tf_idf.words), -1)
        weights[rows] += share * earlier.weights
        return self._replace(weights=weights)

    def scores(self, X: csr_array, theta: np.ndarray) -> np.ndarray:
        """Return documents x classes, from their tf-idf and their topic proportions."""
        shares = theta @ csr_array(self.roles == OWN).T
        roots = np.sqrt(shares / shares.sum(axis=1, keepdims=True))
        return scores_of(X, self.weights) + _SHARES_WEIGHT * roots

    def infer(self, topics: Topics, counts: csr_array, threads: Threads) -> np.ndarray:
        """Return proportions in which each document's pseudo-label leads its rivals."""
        theta = infer(topics, counts, threads)
        if len(self.roles) > 1:
            for rows in batches(*theta.shape):
                self._boost(topics, counts[rows], theta[rows], threads)
        return theta

    def _boost(
        self, topics: Topics, counts: csr_array, theta: np.ndarray, threads: Threads
    ) -> None:
        """Infer the documents that fall short again, with ever more alpha for their own topic."""
        X = self.tf_idf.transform(counts)
        scores = self.scores(X, theta)
        roles = self.roles[scores.argmax(axis=1)]
        runner_up, best = np.partition(scores, -2, axis=1)[:, -2:].T
        leads = _LEAD * np.minimum((best - runner_up) / _CERTAIN_MARGIN, 1)
        own_topics = np.where(roles == OWN, theta, -1).argmax(axis=1)
        masses = counts.sum(axis=1) + theta.shape[1] * topics.alpha

        rows, amounts = np.flatnonzero(np.diff(X.indptr)), np.zeros(len(theta))
        for _ in range(_MOST_BOOSTS):
            tokens = np.maximum(theta[rows] * masses[rows, np.newaxis] - topics.alpha, 0)
            own = tokens[np.arange(len(rows)), own_topics[rows]]
            rival = tokens.max(axis=1, where=roles[rows] == RIVAL, initial=0)
            shortfalls = rival - own + leads[rows] * (own + rival)
            rows, shortfalls = rows[shortfalls > 0], shortfalls[shortfalls > 0]
            if len(rows) == 0:
                break
            amounts[rows] = _BOOST_GROWTH * amounts[rows] + shortfalls + topics.alpha
            boosts = Boosts(own_topics[rows], amounts[rows])
            theta[rows] = infer(topics, counts[rows], threads, boosts)


def infer_with(
    model: LabelModel | None, topics: Topics, counts: csr_array, threads: Threads
) -> np.ndarray:
    return infer(topics, counts, threads) if model is None else model.infer(topics, counts, threads)


def batches(n_rows: int, n_columns: int) -> list[slice]:
    """Cut rows into slices whose dense tables stay small."""
    step = max(1, _CELLS_PER_BATCH // n_columns)
    return [slice(start, start + step) for start in range(0, n_rows, step)]
