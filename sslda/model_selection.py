"""Cross-validation that understands paths and unlabelled rows."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import check_random_state, indexable
from sklearn.utils.parallel import Parallel, delayed

from sslda._labels import NONE, check_one_label_a_row, read_labels
from sslda._parallel import usable_backend
from sslda._validation import check_choice, check_integer, count_rows, is_arrow, take_rows

__all__ = ["SemiSupervisedKFold", "cross_val_predict"]


class SemiSupervisedKFold(BaseCrossValidator):
    """Stratified folds that test on labelled rows only, and always train on the unlabelled ones.

    A class with fewer rows than folds is fine: its rows go to different folds. A class of one
    row is missing from the training rows of the fold that tests it.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether to shuffle each class's rows. If not, they go to the folds in consecutive runs.
    random_state : int or RandomState, default=None
        An integer makes the shuffle repeatable.

    Examples
    --------
    >>> y = ["a", "a", "", "b", "b"]
    >>> for train, test in SemiSupervisedKFold(2).split(y, y):
    ...     print(train, test)
    [1 2 4] [0 3]
    [0 2 3] [1 4]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        check_integer("n_splits", n_splits, 2)
        check_choice("shuffle", shuffle, [True, False])
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect without shuffling. Set shuffle=True.")
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : object, default=None
            Ignored.
        """
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each fold's training and test rows.

        Parameters
        ----------
        X : array-like, sparse matrix or list of documents
            Only its length is read.
        y : array-like of shape (n_samples,)
            Paths or integers. "", None and NaN mark a row as unlabelled.
        groups : None
            Ignored, with a warning.
        """
        if y is None:
            raise ValueError("SemiSupervisedKFold needs y, to tell which rows are labelled.")
        if groups is not None:
            warnings.warn("SemiSupervisedKFold ignores groups.", UserWarning, stacklevel=2)
        codes = read_labels(y).codes
        if X is not None:
            check_one_label_a_row(count_rows(X), len(codes))
        rows = np.flatnonzero(codes != NONE)
        if len(rows) < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {len(rows)} labelled rows. Lower it."
            )
        if self.shuffle:
            rows = check_random_state(self.random_state).permutation(rows)

        # Round robin over the sorted paths spreads every class, and so every branch, evenly.
        rows = rows[np.argsort(codes[rows], kind="stable")]
        turns = np.arange(len(rows)) % self.n_splits
        folds = np.full(len(codes), NONE)
        folds[rows] = turns[np.lexsort([turns, codes[rows]])]
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    params: dict[str, Any] | None = None,
    method: str = "predict",
) -> np.ndarray:
    """Predict every row with a model that never saw its label, passing `y` on as it is.

    For probabilities, scikit-learn's function recodes `y` to integers, which flattens the tree,
    makes "" a class and parts the seeds from their labels.

    Parameters
    ----------
    estimator : classifier
        It is cloned for each fold.
    X : array-like, sparse matrix or list of documents
        All the rows, labelled or not.
    y : array-like of shape (n_samples,)
        Paths or integers. "", None and NaN mark a row as unlabelled.
    groups : array-like of shape (n_samples,), default=None
        Passed to the splitter.
    cv : int, splitter or iterable of splits, default=None
        A number of folds means `SemiSupervisedKFold`, and None means 5. Every labelled row must
        be tested once. Unlabelled rows that no fold tests are shared out among the folds' models.
    n_jobs : int, default=None
        How many folds to fit at once.
    params : dict, default=None
        Passed to `fit`. A value with one entry a row is cut to the fold's training rows.
    method : {"predict", "predict_proba"}, default="predict"
        The method to call on the held-out rows.

    Returns
    -------
    predictions : ndarray of shape (n_samples,) or (n_samples, n_classes)
        The columns are the sorted labels. A class that a fold did not train on gets 0.
    """
    check_choice("method", method, ["predict", "predict_proba"])
    classes, codes = read_labels(y)
    check_one_label_a_row(count_rows(X), len(codes))
    X, y = indexable(X, y)
    if cv is None or isinstance(cv, Integral):
        cv = SemiSupervisedKFold(5 if cv is None else int(cv))
    trains, tests = zip(*check_cv(cv).split(X, y, groups), strict=True)

    times_tested = np.bincount(np.concatenate(tests), minlength=len(codes))
    if np.any(times_tested > 1) or np.any(times_tested[codes != NONE] == 0):
        raise ValueError("cv must test every labelled row exactly once, as K-fold splitters do.")
    untested = np.flatnonzero(times_tested == 0)
    shares = [np.append(test, untested[fold :: len(tests)]) for fold, test in enumerate(tests)]
    outputs = Parallel(n_jobs, usable_backend())(
        delayed(_fit_and_predict)(
            clone(estimator), X, y, train, test, params or {}, method, classes
        )
        for train, test in zip(trains, shares, strict=True)
    )
    return np.concatenate(outputs)[np.argsort(np.concatenate(shares))]


def _fit_and_predict(
    estimator: Any,
    X: Any,
    y: Any,
    train: np.ndarray,
    test: np.ndarray,
    params: dict[str, Any],
    method: str,
    classes: np.ndarray,
) -> np.ndarray:
    fold_params = {
        name: take_rows(value, train) if _has_rows(value, count_rows(X)) else value
        for name, value in params.items()
    }
    estimator.fit(take_rows(X, train), take_rows(y, train), **fold_params)
    output = getattr(estimator, method)(take_rows(X, test))
    if method == "predict":
        return output
    column_of = {label: column for column, label in enumerate(classes.tolist())}
    if not all(label in column_of for label in estimator.classes_):
        raise ValueError(
            "The estimator learned the mark of unlabelled rows as a class. Use one that knows "
            "of them, such as HierarchicalForestClassifier, or pass labelled rows only."
        )
    proba = np.zeros((len(test), len(classes)))
    proba[:, [column_of[label] for label in estimator.classes_]] = output
    return proba


def _has_rows(value: Any, n_rows: int) -> bool:
    is_table = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    is_table = is_table or is_arrow(value) or hasattr(value, "to_arrow")  # polars has no ndim
    return is_table and count_rows(value) == n_rows
