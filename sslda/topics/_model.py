"""What a fitted topic model holds and answers, however it was fitted."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sslda._gibbs import Topics, Training, log_likelihood_per_token
from sslda._parallel import Threads
from sslda._validation import EstimatorWithParts, check_integer, count_threads
from sslda.topics._corpus import read_new_counts
from sslda.topics._pseudo_labels import LabelModel, infer_with
from sslda.topics._seeds import SeedMatch, report_seeds

if TYPE_CHECKING:
    import pandas as pd


class TopicModel(TransformerMixin, EstimatorWithParts):
    """The part of `SemiSupervisedLDA` that samples nothing."""

    n_jobs: int | None
    topic_names_: np.ndarray
    vocabulary_: Any
    vectorizer_: Any
    _seed_fates: list[SeedMatch]
    _label_model: LabelModel | None
    _doc_topic_counts: csr_array | None = None

    def transform(self, X: Any) -> np.ndarray:
        """Return each document's topic proportions, which depend on that document alone.

        Seeds keep their restriction. A document with no known word gets the prior.
        """
        check_is_fitted(self)
        return self._infer(read_new_counts(self, X))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood per token of held-out documents; higher is better.

        Each half of a document is predicted from its other half. `y` is ignored. Words outside
        the vocabulary are not scored, so compare only models that have the same vocabulary.
        """
        check_is_fitted(self)
        return self._score_counts(read_new_counts(self, X))

    def perplexity(self, X: Any) -> float:
        """Return ``exp(-score(X))``; lower is better."""
        return float(np.exp(-self.score(X)))

    def top_words(self, n_words: int = 10) -> dict[str, list[Any]]:
        """Return, by topic name, up to `n_words` of the topic's words, the likeliest first.

        Without a vocabulary, they are column numbers.
        """
        check_is_fitted(self)
        check_integer("n_words", n_words, 1)
        top = {}
        for name, weights in zip(self.topic_names_, self.components_, strict=True):
            used = np.flatnonzero(weights > self.topic_word_prior_)
            columns = used[np.argsort(-weights[used], kind="stable")[:n_words]]
            top[name] = (
                columns if self.vocabulary_ is None else self.vocabulary_[columns]
            ).tolist()
        return top

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the topics' names. `input_features` is only checked against the fit."""
        check_is_fitted(self)
        if input_features is not None and self.vectorizer_ is None:
            if not np.array_equal(
                input_features, getattr(self, "feature_names_in_", input_features)
            ):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}."
                )
        return self.topic_names_.copy()

    @property
    def topic_word_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.components_ / self._topic_totals[:, np.newaxis]

    @property
    def doc_topic_(self) -> np.ndarray:
        check_is_fitted(self)
        if self._doc_topic_counts is None:
            raise AttributeError(
                "doc_topic_ is not kept by sslda.save, by partial_fit or by a fit on Dask. "
                "Call transform on the documents."
            )
        smoothed = self._doc_topic_counts.toarray() + self.doc_topic_prior_
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    @property
    def seed_report_(self) -> "pd.DataFrame":
        check_is_fitted(self)
        return report_seeds(self._seed_fates, self.vocabulary_)

    def _infer(self, counts: csr_array) -> np.ndarray:
        with self._threads() as threads:
            return infer_with(self._label_model, self._topics(), counts, threads)

    def _score_counts(self, counts: csr_array) -> float:
        with self._threads() as threads:
            return log_likelihood_per_token(self._topics(), counts, threads)

    def _keep(self, topics: Topics, training: Training, label_model: LabelModel | None) -> None:
        self._label_model = label_model
        self.doc_topic_prior_, self.topic_word_prior_ = training.alpha, training.beta
        self.log_likelihood_ = np.array(list(training.trace.values()))
        self.log_likelihood_iter_ = np.array(list(training.trace))
        self.n_iter_, self.converged_ = training.n_sweeps, training.converged
        self._doc_topic_counts = None
        self._word_rules, self._seed_topics = topics.word_rules, topics.allowed
        self._word_totals, self._topic_totals = topics.word_totals, topics.totals
        # Stored word by word, which is how inference reads it.
        self.components_ = topics.word_topic.T

    def _topics(self) -> Topics:
        return Topics(
            word_topic=np.ascontiguousarray(self.components_.T),
            totals=self._topic_totals,
            word_totals=self._word_totals,
            alpha=self.doc_topic_prior_,
            beta=self.topic_word_prior_,
            allowed=self._seed_topics,
            word_rules=self._word_rules,
        )

    def _threads(self) -> Threads:
        return Threads(count_threads(self.n_jobs))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")
