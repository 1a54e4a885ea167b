"""The semi-supervised LDA estimator, on a Dask cluster."""

import inspect
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sslda._gibbs import Training, as_topics
from sslda._validation import count_rows
from sslda.dask._coordinator import ClusterSampler
from sslda.dask._corpus import ClusterCorpus
from sslda.dask._partitions import (
    as_delayed,
    concatenate,
    infer_meta,
    is_collection,
    is_frame,
    naming_partition,
    partitions_of,
    transform,
)
from sslda.dask._shard import ShardConfig
from sslda.text import materialize
from sslda.topics import Corpus, Problem, PseudoLabeler, Result, SemiSupervisedLDA, read_new_counts

if TYPE_CHECKING:
    from distributed import Future

# A larger corpus starts from a sample of about this size, and is folded into the sample's topics.
_START_TOKENS, _MIN_START_DOCUMENTS = 2**23, 50


class DaskSemiSupervisedLDA(SemiSupervisedLDA):
    """`SemiSupervisedLDA` that fits a Dask collection on the current `dask.distributed` client.

    Each worker samples its own documents with the local kernel. After every sweep, the workers
    merge their changes to the counts of words and topics. If one dies, the fit goes on. Data that
    is no Dask collection is handled in this process, as the local estimator does.

    Its parameters and attributes are the local estimator's, but for these:

    - `n_jobs` is the number of threads on each worker. None or -1 means all that it has.
    - `vectorizer` must be a `CountVectorizer`.
    - `random_state` repeats a fit on the same partitions and number of workers, if none is lost.
    - `warm_start` and checkpoints go on from the topics alone, so not to the very same model.
    - `doc_topic_` is not kept.
    - `sampling_time_` includes the workers' exchanges, and any compiling there.

    Examples
    --------
    >>> import dask.bag
    >>> from dask.distributed import Client
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> seeds = {"storage": ["disk"], "chess": ["pawn"]}
    >>> lda = DaskSemiSupervisedLDA(seed_words=seeds, random_state=0)
    >>> with Client(n_workers=2, dashboard_address="127.0.0.1:0"):
    ...     lda.fit(dask.bag.from_sequence(texts * 5, npartitions=2)).top_words(2)
    {'chess': ['pawn', 'rook'], 'storage': ['disk', 'raid']}
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the topics.

        Parameters
        ----------
        X : Dask array, bag, Series or DataFrame
            Documents, or their word counts in sparse or dense blocks.
        y : Dask collection or array-like of shape (n_samples,), default=None
            Labels as in `SemiSupervisedLDA.fit`. They are matched to the rows by position, and
            may be partitioned in any way.
        """
        return super().fit(X, y)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn the topics, and return the training rows' proportions as if the rows were new.

        They are a Dask collection. With labels, it is held by the workers that made it, and lost
        with them.

        Parameters
        ----------
        X : Dask array, bag, Series or DataFrame
            Documents, or their word counts in sparse or dense blocks.
        y : Dask collection or array-like of shape (n_samples,), default=None
            The labels, as in `fit`.
        """
        if not is_collection(X):
            return super().fit_transform(X, y)
        self._start_fit()
        corpus = ClusterCorpus(self, X, y)
        problem = self._restrict_topics(corpus, self._name_topics(corpus))
        cross_fit = bool(self.cross_fit and corpus.labels.classes)
        result, blocks = self._sample_shards(corpus, problem, self._self_train(problem), cross_fit)
        self._warn_of_drift(result)
        self._set_fitted(result)
        if not cross_fit:
            return self.transform(X)
        from dask import delayed

        partitions = partitions_of(X)
        meta = infer_meta(as_delayed(self), "transform", partitions)
        if hasattr(meta, "iloc"):
            indexes = [part.index if is_frame(X) else None for part in partitions]
            blocks = list(map(delayed(type(meta)), blocks, indexes, [meta.columns] * len(blocks)))
        return concatenate(blocks, [part.n_rows for part in corpus.summaries], meta)

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Add a batch of documents that is in memory, as the local estimator does.

        Parameters
        ----------
        X, y, classes : array-like
            As in `SemiSupervisedLDA.partial_fit`. A Dask collection is refused.
        """
        if is_collection(X):
            raise ValueError(
                "partial_fit takes one batch in memory, not a Dask collection. Call fit, with "
                "warm_start=True to go on from the topics."
            )
        return super().partial_fit(X, y, classes)

    def transform(self, X: Any) -> Any:
        """Return each document's topic proportions; for a Dask collection, as a lazy one.

        Parameters
        ----------
        X : Dask array, bag, Series or DataFrame
            Documents, or their word counts in sparse or dense blocks.
        """
        return transform(self, X) if is_collection(X) else super().transform(X)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood per token of held-out documents; higher is better.

        Parameters
        ----------
        X : Dask array, bag, Series or DataFrame
            Documents, or their word counts in sparse or dense blocks.
        y : None
            Ignored.
        """
        if not is_collection(X):
            return super().score(X)
        import dask

        check_is_fitted(self)
        model, partitions = as_delayed(self), enumerate(partitions_of(X))
        parts = dask.compute(*(dask.delayed(_score)(model, *part) for part in partitions))
        scores, n_tokens = np.transpose(parts)
        if not n_tokens.any():
            return -float(np.log(self.components_.shape[1]))
        return float(np.average(scores, weights=n_tokens))

    def _read_corpus(self, X: Any, y: Any) -> Corpus:
        return ClusterCorpus(self, X, y) if is_collection(X) else super()._read_corpus(X, y)

    def _sample(self, problem: Problem, labeler: PseudoLabeler | None) -> Result:
        if not isinstance(problem.corpus, ClusterCorpus):
            return super()._sample(problem, labeler)
        return self._sample_shards(problem.corpus, problem, labeler, cross_fit=False)[0]

    def _sample_shards(
        self,
        corpus: ClusterCorpus,
        problem: Problem,
        labeler: PseudoLabeler | None,
        cross_fit: bool,
    ) -> tuple[Result, list["Future"]]:
        """Run AD-LDA (Newman et al., 2009). `cross_fit` adds each partition's proportions."""
        config = ShardConfig(
            problem.restrictions,
            problem.seed,
            problem.pseudo_counts,
            corpus.word_totals,
            self.n_jobs,
            labeler,
            word_topic=self._word_topic() if self._resumes else None,
        )
        training = self._initial_training(problem)
        checkpoint = self._checkpoint(
            problem, training, lambda: (problem.fingerprint, bool(labeler))
        )
        if saved := checkpoint.read(config.restore):
            training, config = saved
            training.note_restart()
        elif self.init == "auto" and not self._resumes:
            config = _with_start(config, corpus, training)
        with checkpoint, ClusterSampler(corpus, config, training) as sampler:
            self._run(sampler, training, checkpoint, sampler.state)
            blocks = (
                sampler.cross_fit(problem.self_training, self.init, self.verbose)
                if cross_fit
                else []
            )
        topics = as_topics(sampler.word_topic, problem.restrictions, training.alpha, training.beta)
        return Result(problem, topics, training, labeler, sampler.throughput), blocks


# set_output wraps these, and would bring a collection to the client to make a table of it. The
# methods that they call, on each partition or on data in memory, are wrapped already.
for _name in "transform", "fit_transform":
    setattr(DaskSemiSupervisedLDA, _name, inspect.unwrap(vars(DaskSemiSupervisedLDA)[_name]))

# The reference lists the parameters and attributes here too, without a second copy in the source.
_local = inspect.getdoc(SemiSupervisedLDA) or ""
_shared = _local[_local.find("Parameters\n") : _local.find("Examples\n")]
_own = inspect.getdoc(DaskSemiSupervisedLDA) or ""
DaskSemiSupervisedLDA.__doc__ = _own.replace("Examples\n", f"{_shared}Examples\n")


def _with_start(config: ShardConfig, corpus: ClusterCorpus, training: Training) -> ShardConfig:
    """Find the variational start on one worker. On their own, all would number the topics anew."""
    sizes = [part.n_tokens for part in corpus.summaries]
    rate = _START_TOKENS / sum(sizes)
    if rate < 1 and rate * sum(part.n_rows for part in corpus.summaries) < _MIN_START_DOCUMENTS:
        return config
    rates = np.full(len(config.restrictions.allowed), rate)
    if (found := corpus.apply(config.find_start, rates)) is None:
        return config
    training.note_start()
    topics, word_topic = found
    if len(topics) < sum(sizes):
        return replace(config, word_topic=word_topic)
    return replace(config, starts=np.split(topics, np.cumsum(sizes)[:-1]))


def _score(lda: SemiSupervisedLDA, number: int, partition: Any) -> tuple[float, int]:
    partition = materialize(partition)
    if count_rows(partition) == 0:
        return 0.0, 0
    with naming_partition(number):
        counts = read_new_counts(lda, partition)
    return lda._score_counts(counts), int(counts.data.sum(dtype=np.int64))
