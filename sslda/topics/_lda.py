"""The semi-supervised LDA estimator."""

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sslda._gibbs.chain import Chain
from sslda._gibbs.completion import log_likelihood_per_token
from sslda._gibbs.cross_fitting import CrossFitting
from sslda._gibbs.inference import Topics, infer
from sslda._gibbs.limits import MAX_PRIOR, MIN_PRIOR, check_fits
from sslda._gibbs.training import Training
from sslda._labels import Label, check_one_label_a_row, check_separator, read_label_sets
from sslda._params import EstimatorWithParts, check_choice, check_integer, check_real, count_threads
from sslda._progress import with_progress
from sslda._threads import Threads
from sslda.topics._corpus import default_vectorizer, read_new_counts, read_training_corpus
from sslda.topics._restrictions import (
    TopicLayout,
    build_pseudo_counts,
    build_restrictions,
    topics_by_column,
)
from sslda.topics._seeds import match_seeds, read_seeds, report_seeds

if TYPE_CHECKING:
    import pandas as pd


class SemiSupervisedLDA(TransformerMixin, EstimatorWithParts):
    """Latent Dirichlet allocation, guided by seed words and by labels on some documents.

    A seed's tokens take only its topics. The other tokens of a labelled document take only its
    labels' topics and the free ones. With neither seeds nor labels, this is plain LDA, fitted by
    collapsed Gibbs sampling.

    Parameters
    ----------
    n_components : int, default=None
        The number of topics. Those that seeds and labels name come first, in sorted order, and
        the rest are free. None means no free topic, or 10 if none is named.
    seed_words : dict, default=None
        From a label to its words, as in ``{"Games/Chess": ["pawn", "gambit*"]}``. Seeds pass
        through the vectorizer's analyzer. ``*`` matches any part of a word, and a phrase needs a
        wide enough `ngram_range`. For a matrix, a seed may also be a column number.
    seed_mode : {"hard", "soft"}, default="hard"
        A hard seed takes only its topics. A soft seed raises its topics' prior for that word.
    seed_weight : float, default=1.0
        A soft seed's extra prior, as a multiple of the word's count in the training documents.
    topics_per_label : int, default=1
        How many topics each name gets. Several are called ``name#1``, ``name#2`` and so on.
    share_free_topics : bool, default=True
        Whether labelled documents may use the free topics.
    use_labels : bool, default=True
        Whether to read `y`. Turn it off in a Pipeline whose `y` is meant for a later step only.
    cross_fit : bool, default=True
        Whether `fit_transform`, given labels, takes each row's own counts out of the topics.
        Without that, a row's label leaks into its features.
    doc_topic_prior : float, default=None
        The symmetric prior alpha. None starts at 50 / `n_components_`.
    topic_word_prior : float, default=None
        The symmetric prior beta. None starts at 0.1.
    optimize_priors : "auto" or bool, default="auto"
        Which priors to learn: "auto" those left at None, True both, False neither.
    max_iter : int, default=500
        The most sweeps over the tokens.
    tol : float, default=1e-4
        Stop once the log-likelihood gains less than this share of itself a sweep, averaged over
        the last three evaluations. 0 runs all `max_iter` sweeps.
    evaluate_every : int, default=10
        The sweeps between evaluations, each of which also updates the learned priors.
    vectorizer : estimator, default=None
        Turns text into counts; it is cloned, and fitted without `y`. None means
        ``CountVectorizer(stop_words="english")``. Not used for a matrix.
    vocabulary : list of str or dict, default=None
        The words of a matrix's columns. For text, the only words to count.
    separator : str or None, default="/"
        What separates the levels of a label. None makes labels flat.
    n_jobs : int, default=None
        The number of threads, or -1 for all cores. It never changes a result.
    random_state : int or RandomState, default=None
        An integer makes the fit repeatable.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_words)
        Each topic's word counts plus its prior.
    topic_word_ : ndarray of shape (n_components_, n_words)
        Each topic's word probabilities, built on access.
    doc_topic_ : ndarray of shape (n_samples, n_components_)
        The training documents' topic proportions in the last sweep, built on access. They obey
        the labels, so they are no features for a classifier. `sslda.save` does not keep them.
    topic_names_ : ndarray of shape (n_components_,)
        Distinct names. A free topic is called ``topic`` and its index.
    topic_labels_ : ndarray of shape (n_components_,)
        The label or seed key that each topic belongs to, and "" for a free topic.
    seed_report_ : DataFrame
        One row a seed: `label`, `seed`, `status` ("matched", "changed", "unseen" in training, or
        "lost"), the `words` that it matches, their `count` in training, and the `reason`.
    n_components_ : int
    doc_topic_prior_, topic_word_prior_ : float
        The priors at the end of the fit.
    log_likelihood_ : ndarray
        The joint log-likelihood of words and topics after the first sweep, at each evaluation
        and after the last sweep.
    log_likelihood_iter_ : ndarray
        The sweep that each of those values belongs to.
    n_iter_ : int
        The sweeps that were run.
    converged_ : bool
        Whether `tol` ended the fit.
    vectorizer_ : estimator or None
        The fitted vectorizer, if `X` was text.
    vocabulary_ : ndarray of shape (n_words,) or None
        The words in column order, if they are known.
    n_features_in_, feature_names_in_
        As in scikit-learn, if `X` was a matrix or a DataFrame of counts.

    Examples
    --------
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> seeds = {"storage": ["disk"], "chess": ["pawn"]}
    >>> lda = SemiSupervisedLDA(seed_words=seeds, random_state=0).fit(texts)
    >>> lda.top_words(2)
    {'chess': ['pawn', 'rook'], 'storage': ['disk', 'raid']}
    >>> lda.topic_names_[lda.transform(["a rook gambit"]).argmax()]
    'chess'
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        seed_words: Mapping[Any, Any] | None = None,
        seed_mode: str = "hard",
        seed_weight: float = 1.0,
        topics_per_label: int = 1,
        share_free_topics: bool = True,
        use_labels: bool = True,
        cross_fit: bool = True,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        optimize_priors: bool | str = "auto",
        max_iter: int = 500,
        tol: float = 1e-4,
        evaluate_every: int = 10,
        vectorizer: Any = None,
        vocabulary: Any = None,
        separator: str | None = "/",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.seed_words = seed_words
        self.seed_mode = seed_mode
        self.seed_weight = seed_weight
        self.topics_per_label = topics_per_label
        self.share_free_topics = share_free_topics
        self.use_labels = use_labels
        self.cross_fit = cross_fit
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.optimize_priors = optimize_priors
        self.max_iter = max_iter
        self.tol = tol
        self.evaluate_every = evaluate_every
        self.vectorizer = vectorizer
        self.vocabulary = vocabulary
        self.separator = separator
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the topics.

        Parameters
        ----------
        X : iterable of str, or array-like or sparse matrix of shape (n_samples, n_words)
            Documents, or their word counts.
        y : array-like of shape (n_samples,), default=None
            For each row a path, an integer or a list of either. "", None, NaN and -1 mark a row
            as unlabelled.
        """
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Learn the topics, and return the training rows' proportions as if the rows were new.

        If any row has a label, the rows are dealt into random folds, and each fold is inferred
        without its labels, under topics from which it has been taken out. That takes extra sweeps,
        and the result differs from ``fit(X, y).transform(X)``. The switch is `cross_fit`.
        """
        counts, chain = self._fit(X, y)
        with self._threads() as threads:
            if not (self.cross_fit and chain.restrictions.doc_rules.any()):
                return infer(self._topics(), counts, threads)
            folds = CrossFitting(chain, counts)
            del chain  # each fold needs as much memory again
            theta = np.empty((counts.shape[0], self.n_components_))
            results = folds.infer(self._topics(), threads)
            for rows, proportions in with_progress(results, self.verbose, folds.n_folds, "fold"):
                theta[rows] = proportions
            return theta

    def transform(self, X: Any) -> np.ndarray:
        """Return each document's topic proportions, which depend on that document alone.

        Seeds keep their restriction. A document with no known word gets the prior.
        """
        check_is_fitted(self)
        with self._threads() as threads:
            return infer(self._topics(), read_new_counts(self, X), threads)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood per token of held-out documents; higher is better.

        Each half of a document is predicted from its other half. `y` is ignored. Words outside
        the vocabulary are not scored, so compare only models that have the same vocabulary.
        """
        check_is_fitted(self)
        with self._threads() as threads:
            return log_likelihood_per_token(self._topics(), read_new_counts(self, X), threads)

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
        if not hasattr(self, "_doc_topic_counts"):
            raise AttributeError(
                "doc_topic_ is not kept by sslda.save. Call transform on the documents."
            )
        smoothed = self._doc_topic_counts.toarray() + self.doc_topic_prior_
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    @property
    def seed_report_(self) -> "pd.DataFrame":
        check_is_fitted(self)
        return report_seeds(self._seed_fates, self.vocabulary_)

    def _fit(self, X: Any, y: Any) -> tuple[csr_array, Chain]:
        self._forget_fit()
        self._check_parameters()
        seeds = read_seeds(self.seed_words)
        counts, self.vocabulary_, self.vectorizer_ = read_training_corpus(self, X)
        classes, label_sets = self._read_labels(y, counts.shape[0])
        self._lay_out_topics(counts, seeds, classes)
        return counts, self._train(counts, classes, label_sets)

    def _transform_held_out(self, counts: csr_array, y: Any, is_held: np.ndarray) -> np.ndarray:
        """Infer some rows under a new fit of the same topics to the rest, whose labels are `y`."""
        twin = copy(self)
        twin.verbose = 0
        twin._train(counts[~is_held], *self._read_labels(y, len(y)))
        with self._threads() as threads:
            return infer(twin._topics(), counts[is_held], threads)

    def _train(
        self, counts: csr_array, classes: list[Label], label_sets: list[frozenset[int]]
    ) -> Chain:
        chain = self._start_chain(counts, classes, label_sets)
        training = self._plan_training()
        with self._threads() as threads:
            sweeps = training.run(chain, threads, self.max_iter, self.evaluate_every, self.tol)
            for _ in with_progress(sweeps, self.verbose, self.max_iter, "sweep"):
                pass
        self._keep(chain, training)
        return chain

    def _check_parameters(self) -> None:
        if self.n_components is not None:
            check_integer("n_components", self.n_components, 1)
        for name in "topics_per_label", "max_iter", "evaluate_every":
            check_integer(name, getattr(self, name), 1)
        for name in "doc_topic_prior", "topic_word_prior":
            if getattr(self, name) is not None:
                check_real(name, getattr(self, name), MIN_PRIOR, MAX_PRIOR)
        for name in "share_free_topics", "use_labels", "cross_fit":
            check_choice(name, getattr(self, name), [True, False])
        check_choice("optimize_priors", self.optimize_priors, ["auto", True, False])
        check_choice("seed_mode", self.seed_mode, ["hard", "soft"])
        check_real("seed_weight", self.seed_weight, 0, 1e6)
        check_real("tol", self.tol, 0, np.inf)
        check_separator(self.separator)
        count_threads(self.n_jobs)

    def _read_labels(self, y: Any, n_rows: int) -> tuple[list[Label], list[frozenset[int]]]:
        if y is None or not self.use_labels:
            return [], [frozenset()] * n_rows
        try:
            classes, label_sets = read_label_sets(y)
        except ValueError as error:
            raise ValueError(
                f"{error} If y is for a later step only, set use_labels=False."
            ) from None
        check_one_label_a_row(n_rows, len(label_sets))
        return classes, label_sets

    def _lay_out_topics(
        self, counts: csr_array, seeds: dict[Label, list[Any]], classes: list[Label]
    ) -> None:
        if counts.nnz == 0:
            raise ValueError("X holds no token: every count is 0. Check the vocabulary.")
        n_docs, n_words = counts.shape
        layout = TopicLayout(
            list(seeds), classes, self.separator, self.n_components, self.topics_per_label
        )
        lengths = counts.sum(axis=1, dtype=np.int64)
        check_fits(n_docs, n_words, layout.n_topics, int(lengths.sum()), int(lengths.max()))
        self._layout, self.n_components_ = layout, layout.n_topics
        self.topic_names_, self.topic_labels_ = layout.names(), layout.labels()

        word_totals = counts.sum(axis=0, dtype=np.int64)
        self._seed_fates = match_seeds(seeds, word_totals, self.vocabulary_, self.vectorizer_)

    def _start_chain(
        self, counts: csr_array, classes: list[Label], label_sets: list[frozenset[int]]
    ) -> Chain:
        layout, word_totals = self._layout, counts.sum(axis=0, dtype=np.int64)
        seeded = topics_by_column(layout, self._seed_fates)
        hard, soft = (seeded, {}) if self.seed_mode == "hard" else ({}, seeded)
        restrictions = build_restrictions(
            layout, hard, counts.shape[1], classes, label_sets, self.share_free_topics
        )
        pseudo_counts = build_pseudo_counts(layout, soft, word_totals, self.seed_weight)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Chain(counts, restrictions, seed, pseudo_counts)

    def _plan_training(self) -> Training:
        alpha, beta = self.doc_topic_prior, self.topic_word_prior
        is_auto = self.optimize_priors == "auto"
        return Training(
            alpha=float(50 / self.n_components_ if alpha is None else alpha),
            beta=float(0.1 if beta is None else beta),
            learn_alpha=alpha is None if is_auto else bool(self.optimize_priors),
            learn_beta=beta is None if is_auto else bool(self.optimize_priors),
        )

    def _keep(self, chain: Chain, training: Training) -> None:
        self.doc_topic_prior_, self.topic_word_prior_ = training.alpha, training.beta
        self.log_likelihood_ = np.array(list(training.trace.values()))
        self.log_likelihood_iter_ = np.array(list(training.trace))
        self.n_iter_, self.converged_ = chain.n_sweeps, training.converged
        self._doc_topic_counts = chain.counts.doc_topic()
        topics = chain.topics(training.alpha, training.beta)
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

    def _default_parts(self) -> dict[str, BaseEstimator]:
        return {"vectorizer": default_vectorizer()}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags
