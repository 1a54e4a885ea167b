"""The semi-supervised LDA estimator."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from sslda._gibbs import MAX_PRIOR, MIN_PRIOR, CrossFitting, Job, check_fits
from sslda._labels import check_separator
from sslda._validation import check_choice, check_integer, check_real, count_threads
from sslda.topics._checkpoints import check_folder
from sslda.topics._corpus import default_vectorizer, read_new_counts, read_training_corpus
from sslda.topics._drift import drifted_labels, warn_of_drift
from sslda.topics._guidance import Guidance, Hints, Sample
from sslda.topics._model import TopicModel
from sslda.topics._planning import plan_job, plan_topics, read_classes, read_y
from sslda.topics._sampling import Ending, Run, absorb_batch, cross_fit, run_chain
from sslda.topics._seeds import read_seeds


class SemiSupervisedLDA(TopicModel):
    """Latent Dirichlet allocation, guided by seed words and by labels on some documents.

    A seed's tokens take only its topics. The other tokens of a labelled document take only its
    labels' topics and the free ones. Seeds and labels also guide the documents that resemble them.
    With neither, this is plain LDA, fitted by collapsed Gibbs sampling.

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
    infer_labels : bool, default=True
        Whether to give each document, in training and in `transform`, a pseudo-label whose topic
        is kept ahead of the other named ones. That holds topics to their names. Free topics then
        also take the words common to all classes. False is the model of Sayadi, Bui and Bui.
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
    sweeps_per_batch : int, default=200
        The sweeps that `partial_fit` runs over a batch, in place of `max_iter` and `tol`. The
        first batch gets three times as many.
    warm_start : bool, default=False
        Whether `fit` goes on from the fitted model, for up to `max_iter` more sweeps. The words
        and the topics' names stay as they are.
    checkpoint_dir : str or path, default=None
        A folder in which `fit` keeps its state until it ends. If it is killed, the same fit on
        the same data goes on from there, to the model that it would have reached.
    checkpoint_every : int, default=20
        The sweeps between checkpoints.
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
        the labels, so they are no features for a classifier. `partial_fit` and `sslda.save` do
        not keep them.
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
        and after the last sweep. After `partial_fit`, that of the last batch.
    log_likelihood_iter_ : ndarray
        The sweep that each of those values belongs to.
    n_iter_ : int
        The sweeps that were run, over all batches and warm starts.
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

    _ending: Ending | None = None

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
        infer_labels: bool = True,
        cross_fit: bool = True,
        doc_topic_prior: float | None = None,
        topic_word_prior: float | None = None,
        optimize_priors: bool | str = "auto",
        max_iter: int = 500,
        tol: float = 1e-4,
        evaluate_every: int = 10,
        sweeps_per_batch: int = 200,
        warm_start: bool = False,
        checkpoint_dir: str | PathLike[str] | None = None,
        checkpoint_every: int = 20,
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
        self.infer_labels = infer_labels
        self.cross_fit = cross_fit
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.optimize_priors = optimize_priors
        self.max_iter = max_iter
        self.tol = tol
        self.evaluate_every = evaluate_every
        self.sweeps_per_batch = sweeps_per_batch
        self.warm_start = warm_start
        self.checkpoint_dir = checkpoint_dir
        self.checkpoint_every = checkpoint_every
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
        without its labels, under topics and pseudo-labels learned without it. That takes extra
        sweeps, and the result differs from ``fit(X, y).transform(X)``. The switch is
        `cross_fit`.
        """
        counts, (chain, self_training, _) = self._fit(X, y)
        if not (self.cross_fit and chain.restrictions.doc_rules.any()):
            return self._infer(counts)
        folds = CrossFitting(chain, counts)
        del chain  # each fold needs as much memory again
        return cross_fit(self, folds, self_training)

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Add a batch of documents to the topics, and keep nothing else of it.

        The first call fixes the topics and the vocabulary. Later calls, and calls after `fit`,
        count only those words. A batch that raises an error changes nothing.

        Parameters
        ----------
        X : iterable of str, or array-like or sparse matrix of shape (n_samples, n_words)
            Documents, or their word counts. Large batches in random order give the best topics.
        y : array-like of shape (n_samples,), default=None
            The batch's labels, as in `fit`.
        classes : array-like, default=None
            Every label that will come. None means those in the first batch's `y`.
        """
        goes_on = self.__sklearn_is_fitted__()
        with self._draft(goes_on) as draft:
            counts = draft._read_counts(X, goes_on)
            labels = read_y(draft, y, counts.shape[0])
            expected = read_classes(draft, classes)
            if expected is None and not goes_on:
                expected = labels.classes
            word_totals = counts.sum(axis=0, dtype=np.int64)
            plan_topics(draft, word_totals, expected, goes_on=goes_on, is_batch=True)
            check_fits(counts, draft.n_components_)
            job = plan_job(draft, counts, labels)
            if counts.nnz:
                guidance = absorb_batch(draft, job)
                if not goes_on:
                    draft._warn_of_drift(job, guidance)
        return self

    def _fit(self, X: Any, y: Any, hints: Hints | None = None) -> tuple[csr_array, Run]:
        goes_on = self._starts_warm()
        with self._draft(goes_on) as draft:
            counts = draft._read_counts(X, goes_on)
            labels = read_y(draft, y, counts.shape[0])
            word_totals = counts.sum(axis=0, dtype=np.int64)
            plan_topics(draft, word_totals, None if goes_on else labels.classes, goes_on=goes_on)
            check_fits(counts, draft.n_components_)
            job = plan_job(draft, counts, labels)
            run = run_chain(draft, job, goes_on, hints)
            draft._warn_of_drift(job, run.guidance)
            return counts, run

    def _warn_of_drift(self, job: Job, guidance: Guidance | None) -> None:
        sample = Sample(job.counts, job.restrictions.doc_rules)
        warn_of_drift(self, drifted_labels(self, job.restrictions, sample), guidance)

    def _refit(self, counts: csr_array, y: Any, hints: Hints | None) -> Self:
        """Return a new fit of the same words and topics to other rows."""
        twin = copy(self).set_params(verbose=0, warm_start=False)
        job = plan_job(twin, counts, read_y(twin, y, len(y)))
        run_chain(twin, job, goes_on=False, hints=hints)
        return twin

    def _starts_warm(self) -> bool:
        check_choice("warm_start", self.warm_start, [True, False])
        return self.warm_start and self.__sklearn_is_fitted__()

    @contextmanager
    def _draft(self, goes_on: bool) -> Iterator[Self]:
        """Yield a copy to fit. If that fails, the model is as before if it `goes_on`, else gone."""
        if not goes_on:
            self._forget_fit()
            self._ending = None
        self._check_parameters()
        draft = copy(self)
        yield draft
        self.__dict__.update(vars(draft))

    def _read_counts(self, X: Any, goes_on: bool) -> csr_array:
        if goes_on:
            return read_new_counts(self, X)
        counts, self.vocabulary_, self.vectorizer_ = read_training_corpus(self, X)
        return counts

    def _check_parameters(self) -> None:
        if self.n_components is not None:
            check_integer("n_components", self.n_components, 1)
        for name in "topics_per_label", "max_iter", "evaluate_every":
            check_integer(name, getattr(self, name), 1)
        for name in "sweeps_per_batch", "checkpoint_every":
            check_integer(name, getattr(self, name), 1)
        for name in "doc_topic_prior", "topic_word_prior":
            if getattr(self, name) is not None:
                check_real(name, getattr(self, name), MIN_PRIOR, MAX_PRIOR)
        for name in "share_free_topics", "use_labels", "infer_labels", "cross_fit":
            check_choice(name, getattr(self, name), [True, False])
        check_choice("optimize_priors", self.optimize_priors, ["auto", True, False])
        check_choice("seed_mode", self.seed_mode, ["hard", "soft"])
        check_real("seed_weight", self.seed_weight, 0, 1e6)
        check_real("tol", self.tol, 0, np.inf)
        check_separator(self.separator)
        count_threads(self.n_jobs)
        check_folder(self.checkpoint_dir)
        read_seeds(self.seed_words)

    def _default_parts(self) -> dict[str, BaseEstimator]:
        return {"vectorizer": default_vectorizer()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags
