"""Topic coverage (He, Tang and Wang): how well a document's keywords match its topics'."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sslda._folds import cross_fitting_folds
from sslda._labels import NONE, check_one_label_a_row, read_labels
from sslda._parallel import Threads
from sslda._validation import (
    EstimatorWithParts,
    check_choice,
    check_integer,
    check_real,
    count_rows,
    count_threads,
    default_mark,
    mark_default,
    unmarked_clone,
)
from sslda.text import WordCounter, keyword_candidates, materialize
from sslda.topics._input import read_new_counts, top_columns
from sslda.topics._label_model import smooth_idf
from sslda.topics._lda import SemiSupervisedLDA
from sslda.topics._neighbors import References, choose_references, ranks_in_rows
from sslda.topics._relevance import rank_words
from sslda.topics._similarity import NO_WORD, Embedding, embedded_vectors, lsa_vectors, similarities

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_TOPICS = 3
_COLUMN = "topic_coverage"
_NUMBERS_PER_BATCH = 2**21


class TopicCoverage(TransformerMixin, EstimatorWithParts):
    """How well a document's keywords cover the keywords of the topics that it is about.

    The coverage is ``sqrt(sum(COT[i] * P[i]))``, where ``P[i]`` is the document's share of topic
    i, and ``COT[i]`` is the mean, over that topic's keywords, of each one's best match among the
    document's keywords. A document with no known word gets 0.

    Parameters
    ----------
    n_components : int, default=3
        The number of topics.
    lda : SemiSupervisedLDA, default=None
        The topic model; it is cloned, fitted without labels, and wins over `n_components`. It
        takes `n_jobs`, `random_state` and `verbose` from here unless it has its own. None means
        at most 50 sweeps over the 20,000 commonest words. Chinese needs the extra "zh".
    n_keywords : int, default=100
        The most keywords of a document (by tf-idf) and of a topic (by `relevance`).
    relevance : float, default=1.0
        From 1, for a topic's likeliest words, to 0, for those that are most its own.
    similarity : {"exact", "corpus"} or callable, default="exact"
        A word matches itself with 1. Two words match with the cosine of their vectors, or 0 if
        that is negative. "exact" has no vectors, and "corpus" learns them by a truncated SVD. A
        function takes a list of words and returns an array with one vector a word. It is called
        in `fit` only, on the vocabulary.
    aggregation : {"max", "sum"}, default="max"
        Whether a topic's keyword scores its best match, which keeps the result in [0, 1], or the
        sum of its matches, which is the paper's equation 7 as printed.
    per_topic : bool, default=False
        Whether to add each topic's ``COT[i]`` as a column.
    n_neighbors : int, default=None
        If set, each grade in `y` gets a column: the coverage of so many training
        documents of that grade on the nearest subject, over the mean of that among all grades.
    n_jobs : int, default=None
        The number of threads, or -1 for all cores. It never changes a result.
    random_state : int or RandomState, default=None
        An integer makes the fit repeatable.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    lda_ : SemiSupervisedLDA
        The fitted topic model.
    classes_ : ndarray of shape (n_classes,)
        The distinct grades, sorted. It is empty without `n_neighbors` or `y`.
    topic_keywords_ : dict
        Each topic's keywords, by its name. Without a vocabulary, they are column numbers.
    idf_ : ndarray of shape (n_words,)
        Each word's inverse document frequency in training.
    word_vectors_ : ndarray of shape (n_words, n_dimensions)
        Each word's vector, of length 1 or 0. It has no columns if `similarity` is "exact".
    n_features_in_ : int
        The number of columns, if `X` was counts.
    feature_names_in_ : ndarray of shape (n_words,)
        Their names, if `X` was a DataFrame of counts.

    References
    ----------
    He, Tang and Wang, "Quality Assessment Method of Web Documents Based on Random Forest",
    equations 6 and 7.

    Examples
    --------
    >>> texts = ["disk raid backup cache", "pawn rook gambit bishop"] * 5
    >>> coverage = TopicCoverage(2, random_state=0).fit(texts)
    >>> coverage.transform(["pawn rook gambit bishop", "a pawn", "the weather"]).round(1)
    array([[1. ],
           [0.5],
           [0. ]])
    """

    def __init__(
        self,
        n_components: int = _DEFAULT_TOPICS,
        *,
        lda: SemiSupervisedLDA | None = None,
        n_keywords: int = 100,
        relevance: float = 1.0,
        similarity: str | Embedding = "exact",
        aggregation: str = "max",
        per_topic: bool = False,
        n_neighbors: int | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.lda = lda
        self.n_keywords = n_keywords
        self.relevance = relevance
        self.similarity = similarity
        self.aggregation = aggregation
        self.per_topic = per_topic
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the topics, their keywords and the words' vectors.

        Parameters
        ----------
        X : iterable of str, or array-like or sparse matrix of shape (n_samples, n_words)
            Documents, or their word counts.
        y : array-like of shape (n_samples,), default=None
            The grades, which only `n_neighbors` reads. "", None and NaN mark a row as unlabelled.
        """
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Return ``fit(X).transform(X)``, reading the text only once.

        The columns of `n_neighbors` are cross-fitted: no row is compared with itself or a copy.

        Parameters
        ----------
        X : iterable of str, or array-like or sparse matrix of shape (n_samples, n_words)
            Documents, or their word counts.
        y : array-like of shape (n_samples,), default=None
            The grades, which only `n_neighbors` reads. "", None and NaN mark a row as unlabelled.

        Returns
        -------
        coverage : ndarray of shape (n_samples, n_columns)
            The columns of `get_feature_names_out`.
        """
        counts, codes, chosen = self._fit(X, y)
        by_grade = np.empty((len(codes), len(self.classes_)))
        if self._references is not None:
            words = map(np.ndarray.tobytes, np.split(counts.indices, counts.indptr[1:-1]))
            folds = cross_fitting_folds(words, codes, self.random_state)
            for fold in np.unique(folds):
                rows, others = np.flatnonzero(folds == fold), folds[chosen] != fold
                by_grade[rows] = self._cover_grades(counts[rows], self._references.select(others))
        return np.hstack([self._cover(counts), by_grade])

    def transform(self, X: Any) -> np.ndarray:
        """Return each document's coverage, which depends on that document alone.

        Parameters
        ----------
        X : iterable of str, or array-like or sparse matrix of shape (n_samples, n_words)
            Documents, or their word counts.

        Returns
        -------
        coverage : ndarray of shape (n_samples, n_columns)
            The columns of `get_feature_names_out`.
        """
        check_is_fitted(self)
        counts = read_new_counts(self.lda_, X, owner=self)
        return np.hstack([self._cover(counts), self._cover_grades(counts, self._references)])

    def missing_keywords(
        self, document: Any, n_keywords: int = 10, *, grades: Iterable[Any] | None = None
    ) -> "pd.Series":
        """List the keywords of one document's subject that it lacks, the weightiest first.

        With `n_neighbors`, they are those of the nearest training documents. Otherwise they are
        those of its topics, which are specific only if there are many.

        Parameters
        ----------
        document : str, or array-like or sparse matrix of shape (1, n_words)
            A text, or its word counts.
        n_keywords : int, default=10
            The most to list.
        grades : list, default=None
            The grades whose documents to compare with, such as the best two. None means all.

        Returns
        -------
        keywords : Series
            By keyword, its weight in the subject. It is empty if the document has no known word.
        """
        import pandas as pd

        check_is_fitted(self)
        check_integer("n_keywords", n_keywords, 1)
        X = [document] if isinstance(document, str | bytes) else document
        counts = read_new_counts(self.lda_, X, owner=self)
        if counts.shape[0] != 1:
            raise ValueError(f"document has {counts.shape[0]} rows. Pass one text, or one row.")
        wanted = self._read_grades(grades)
        if self._references is None:
            weights = np.zeros(counts.shape[1])
            shares = self.lda_._infer(counts)[0] * bool(counts.nnz)  # no known word, no subject
            for share, columns in zip(shares, self._topic_columns, strict=True):
                weights[columns] += share / max(1, len(columns))
        else:
            weights = self._references.subject_keywords(
                counts, self.idf_, wanted, self._n_neighbors
            )
        weights[counts.indices] = 0
        best = top_columns(weights, 0, n_keywords)
        words = pd.Index(self.lda_._vocabulary().words_of(best), name="keyword")
        return pd.Series(weights[best], words, float, "weight")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the columns' names.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the columns seen in `fit`.

        Returns
        -------
        names : ndarray of shape (n_columns,)
            "topic_coverage"; with `per_topic`, "topic_coverage_<topic>"; and with `n_neighbors`,
            "topic_coverage_vs_<grade>".
        """
        check_is_fitted(self)
        topics = self.lda_.get_feature_names_out(input_features)
        extra = [f"{_COLUMN}_{topic}" for topic in topics] if self.per_topic else []
        by_grade = [f"{_COLUMN}_vs_{grade}" for grade in self.classes_.tolist()]
        return np.array([_COLUMN, *extra, *by_grade], dtype=object)

    @property
    def topic_keywords_(self) -> dict[str, list[Any]]:
        check_is_fitted(self)
        keywords = map(self.lda_._vocabulary().words_of, self._topic_columns)
        return dict(zip(self.lda_.topic_names_, keywords, strict=True))

    def _fit(self, X: Any, y: Any) -> tuple[csr_array, np.ndarray, np.ndarray]:
        """Return the counts, each row's grade, and the rows that became references."""
        self._forget_fit()
        self._check_parameters()
        X = materialize(X)
        labels = None if self.n_neighbors is None or y is None else read_labels(y)
        if labels:
            check_one_label_a_row(count_rows(X), len(labels.codes))
        lda = self._unfitted_lda()
        counts = _fit_topics(lda, X)
        n_docs, n_words = counts.shape
        idf = smooth_idf(n_docs, np.bincount(counts.indices, minlength=n_words))
        if callable(self.similarity):
            vectors = embedded_vectors(self.similarity, lda.vocabulary_)
        elif self.similarity == "corpus":
            seed = lda.random_state if self.random_state is None else self.random_state
            vectors = lsa_vectors(counts, idf, seed)
        else:
            vectors = np.empty((n_words, 0), np.float32)

        self.idf_, self.word_vectors_ = idf, vectors
        self._n_keywords = min(int(self.n_keywords), n_words)
        self._topic_columns = rank_words(lda, self._n_keywords, self.relevance)[0]
        self._n_neighbors, self._references = int(self.n_neighbors or 0), None
        classes, codes = labels or (np.empty(0, object), np.full(n_docs, NONE))
        self.classes_: np.ndarray = classes
        chosen = np.empty(0, int)
        if len(classes):
            chosen = choose_references(codes, self.random_state)
            self._references = References.of(counts[chosen], idf, codes[chosen])
        for name in "n_features_in_", "feature_names_in_":
            if hasattr(lda, name):
                setattr(self, name, getattr(lda, name))
        self.lda_ = lda
        return counts, codes, chosen

    def _check_parameters(self) -> None:
        check_integer("n_components", self.n_components, 1)
        check_integer("n_keywords", self.n_keywords, 1)
        check_real("relevance", self.relevance, 0, 1)
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, 1)
        check_choice("aggregation", self.aggregation, ["max", "sum"])
        check_choice("per_topic", self.per_topic, [True, False])
        count_threads(self.n_jobs)
        is_named = isinstance(self.similarity, str) and self.similarity in ("exact", "corpus")
        if not (is_named or callable(self.similarity)):
            raise ValueError(
                "similarity must be 'exact', 'corpus' or a function from a list of words to an "
                f"array of their vectors, not {self.similarity!r:.80}."
            )
        if not isinstance(self.lda, SemiSupervisedLDA | None):
            raise ValueError(f"lda must be a SemiSupervisedLDA or None, not {self.lda!r:.80}.")

    def _unfitted_lda(self) -> SemiSupervisedLDA:
        part = self._part("lda")
        lda = unmarked_clone(part)
        if default_mark(part) and lda.n_components is None:
            lda.n_components = self.n_components
        if self.n_components not in (_DEFAULT_TOPICS, lda.n_components):
            warnings.warn(
                f"n_components={self.n_components} is ignored, because lda is set. "
                "Set the topic model's own parameter, lda__n_components.",
                UserWarning,
                stacklevel=4,
            )
        for name in "n_jobs", "random_state":
            if getattr(lda, name) is None:
                setattr(lda, name, getattr(self, name))
        return lda.set_params(verbose=lda.verbose or self.verbose)

    def _cover(self, counts: csr_array) -> np.ndarray:
        """Apply equation 6."""
        per_document = self._n_keywords * (self._n_keywords + self.word_vectors_.shape[1])
        step = max(1, _NUMBERS_PER_BATCH // per_document)
        shares = self.lda_._infer(counts)
        with Threads(count_threads(self.n_jobs)) as threads:
            batches = threads.map(
                lambda start: self._cover_each_topic(counts[start : start + step]),
                range(0, counts.shape[0], step),
            )
        by_topic = np.concatenate(batches)
        # The shares may add up to a hair over 1, which must not lift a mean above its terms.
        mean = np.minimum((by_topic * shares).sum(axis=1), by_topic.max(axis=1))
        coverage = np.sqrt(mean)[:, np.newaxis]
        return np.hstack([coverage, by_topic]) if self.per_topic else coverage

    def _cover_each_topic(self, counts: csr_array) -> np.ndarray:
        """Apply equation 7."""
        keywords = _document_keywords(counts, self.idf_, self._n_keywords)
        by_topic = np.zeros((len(keywords), len(self._topic_columns)))
        for topic, columns in enumerate(self._topic_columns):
            if len(columns):
                matches = similarities(self.word_vectors_, keywords, columns)
                scores = matches.max(axis=1) if self.aggregation == "max" else matches.sum(axis=1)
                by_topic[:, topic] = scores.astype(np.float64).mean(axis=1)
        return by_topic

    def _cover_grades(self, counts: csr_array, references: References | None) -> np.ndarray:
        if references is None:
            return np.empty((counts.shape[0], 0))
        return references.coverage(counts, len(self.classes_), self._n_neighbors)

    def _read_grades(self, grades: Iterable[Any] | None) -> list[int]:
        """Return some grades' places in `classes_`."""
        names = self.classes_.tolist()
        if grades is None:
            return list(range(len(names)))
        if not names:
            raise ValueError("grades needs a coverage that was fitted with n_neighbors and y.")
        wanted = list(grades) if np.iterable(grades) and not isinstance(grades, str) else [grades]
        if not wanted or any(grade not in names for grade in wanted):
            raise ValueError(f"grades must be some of {names!r:.200}, not {grades!r:.80}.")
        return list(map(names.index, wanted))

    def _default_parts(self) -> dict[str, BaseEstimator]:
        # A cap bounds the model as min_df would, yet leaves a tiny corpus its words.
        vectorizer = WordCounter(
            tokenizer=keyword_candidates,
            token_pattern=None,
            stop_words="english",
            max_features=20_000,
        )
        lda = SemiSupervisedLDA(max_iter=50, vectorizer=vectorizer)
        return {"lda": mark_default(lda, "coverage")}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "lda_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags


def _fit_topics(lda: SemiSupervisedLDA, X: Any) -> csr_array:
    """Fit the model without labels, and return the counts that it read."""
    try:
        return lda._fit_in_memory(X, None)[0]
    except ValueError as error:
        if "empty vocabulary" not in str(error):
            raise
        raise ValueError(
            "X holds no word to learn topics from: its documents are empty, or have only words "
            "that the vectorizer drops, such as stop words and numbers. Pass documents with "
            "text, or change lda__vectorizer."
        ) from error


def _document_keywords(counts: csr_array, idf: np.ndarray, n_keywords: int) -> np.ndarray:
    """Return each row's columns of highest tf-idf. A tie goes to the earlier column."""
    lengths = np.diff(counts.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    ranks = ranks_in_rows(counts, counts.data * idf[counts.indices])
    is_kept = ranks < n_keywords
    keywords = np.full((len(lengths), n_keywords), NO_WORD)
    keywords[rows[is_kept], ranks[is_kept]] = counts.indices[is_kept]
    return keywords
