"""The semi-supervised LDA estimator, on a Dask cluster."""

import inspect
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sslda._validation import count_rows
from sslda.dask._bulk import as_delayed, collect, learn_result, transform
from sslda.dask._fitting import fit_on_cluster
from sslda.dask._partitions import is_collection, is_frame, naming_partition, partitions_of
from sslda.text import materialize
from sslda.topics import SemiSupervisedLDA, TopicModel, read_new_counts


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
        if not is_collection(X):
            return super().fit(X, y)
        self._fit_on_cluster(X, y, cross_fit=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn the topics, and return the training rows' proportions as if the rows were new.

        They are a Dask collection. With labels, it is held by the workers that made it, and lost
        with them.
        """
        if not is_collection(X):
            return super().fit_transform(X, y)
        held = self._fit_on_cluster(X, y, self.cross_fit)
        if held is None:
            return self.transform(X)
        from dask import delayed

        partitions = partitions_of(X)
        empty = learn_result(as_delayed(self), "transform", partitions)
        blocks, sizes = zip(*held, strict=True)
        if hasattr(empty, "iloc"):
            indexes = [part.index if is_frame(X) else None for part in partitions]
            blocks = tuple(map(delayed(type(empty)), blocks, indexes, [empty.columns] * len(held)))
        return collect(list(blocks), sizes, empty)

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Add a batch of documents that is in memory, as the local estimator does."""
        if is_collection(X):
            raise ValueError(
                "partial_fit takes one batch in memory, not a Dask collection. Call fit, with "
                "warm_start=True to go on from the topics."
            )
        return super().partial_fit(X, y, classes)

    def transform(self, X: Any) -> Any:
        """Return each document's topic proportions; for a Dask collection, as a lazy one."""
        return transform(self, X) if is_collection(X) else super().transform(X)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood per token of held-out documents; higher is better."""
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

    def _fit_on_cluster(self, X: Any, y: Any, cross_fit: bool) -> list[tuple[Any, int]] | None:
        goes_on = self._starts_warm()
        with self._draft(goes_on) as draft:
            return fit_on_cluster(draft, X, y, goes_on, cross_fit)


# set_output wraps these, and would bring a collection to the client to make a table of it. The
# methods that they call, on each partition or on data in memory, are wrapped already.
for _name in "transform", "fit_transform":
    setattr(DaskSemiSupervisedLDA, _name, inspect.unwrap(vars(DaskSemiSupervisedLDA)[_name]))


def _score(lda: TopicModel, number: int, partition: Any) -> tuple[float, int]:
    partition = materialize(partition)
    if count_rows(partition) == 0:
        return 0.0, 0
    with naming_partition(number):
        counts = read_new_counts(lda, partition)
    return lda._score_counts(counts), int(counts.data.sum(dtype=np.int64))
