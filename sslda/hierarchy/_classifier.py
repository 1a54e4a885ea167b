"""The hierarchical classifier."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from sslda._labels import NONE, LabelTree, read_target
from sslda._parallel import Threads, with_progress
from sslda._trees import CompactForest
from sslda._validation import (
    check_choice,
    check_classifier,
    check_integer,
    check_real,
    clone_with_seed,
    count_rows,
    count_threads,
    read_weights,
    take_rows,
    warn_if_trees_ignored,
)
from sslda.hierarchy._blend import fit_blend
from sslda.hierarchy._decisions import Decision, Steps
from sslda.hierarchy._named_columns import find_columns
from sslda.hierarchy._predictions import PathClassifier

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_TREES = 100
_TREES_TO_JUDGE = 30
_CELLS_PER_BATCH = 2**22


class HierarchicalForestClassifier(PathClassifier):
    """Sort rows into a tree of categories, with random forests at its forks.

    Labels are paths such as ``"Games/Board/Chess"``. They may differ in depth, and one may be
    the parent of another. Votes multiply down a path, are blended with simpler readings of the
    table, and the best whole path wins.

    Parameters
    ----------
    n_estimators : int, default=100
        The trees in each forest.
    estimator : classifier, default=None
        Any classifier with `predict_proba`, cloned in place of each forest. It gets `X` as it
        is, and a seed from `random_state` where it has none. It wins over `n_estimators`.
    strategy : {"per_parent", "per_layer"}, default="per_parent"
        One classifier for each node that forks, trained on the rows below it; or one for each
        layer, trained on all the rows that get there.
    blend : "auto" or bool, default="auto"
        Whether the forests correct a steadier first guess: the largest column, the nearest
        centroid or a linear SVM. Cross-validation on the training rows weighs them and calibrates
        the probabilities. "auto" blends unless `estimator` is set. With True, that gets an array of
        numbers. False gives the forests' votes, as in the paper.
    min_confidence : float, default=0.0
        `predict` stops at the deepest node of the best path that has this probability, and in
        layer 1 at the least. It can be changed after fitting.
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
    classes_ : ndarray of shape (n_classes,)
        The distinct labels, sorted.
    nodes_ : ndarray of shape (n_nodes,)
        The labels and their ancestors, each after its parent.
    node_layers_ : ndarray of shape (n_nodes,)
        Each node's layer, counted from 1.
    estimators_ : dict
        The fitted classifiers by parent ("" is the top), or by layer number. Their classes are
        the children, and a parent's own label for the rows that end there.
    blend_weights_ : dict
        What each model's score adds to a class's logit. It is empty without a blend.
    node_importances_ : DataFrame
        Feature importances, with one row for each of `estimators_`.
    feature_importances_ : ndarray of shape (n_features,)
        The mean of those rows, weighted by the training rows that each classifier saw.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X = [[0, 0], [1, 0], [1, 1]] * 5
    >>> y = ["News", "Games/Chess", "Games/Poker"] * 5
    >>> forest = HierarchicalForestClassifier(random_state=0).fit(X, y)
    >>> forest.predict([[0, 0], [1, 1]]).tolist()
    ['News', 'Games/Poker']
    >>> forest.nodes_.tolist()
    ['Games', 'Games/Chess', 'Games/Poker', 'News']
    """

    def __init__(
        self,
        n_estimators: int = _DEFAULT_TREES,
        *,
        estimator: Any = None,
        strategy: str = "per_parent",
        blend: bool | str = "auto",
        min_confidence: float = 0.0,
        separator: str | None = "/",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.estimator = estimator
        self.strategy = strategy
        self.blend = blend
        self.min_confidence = min_confidence
        self.separator = separator
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a classifier wherever the tree of labels forks.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Numbers, such as topic proportions. A dense table may hold NaN.
        y : array-like of shape (n_samples,)
            Paths or integers. Rows marked "", None or NaN are unlabelled, and not trained on.
        sample_weight : array-like of shape (n_samples,), default=None
        """
        self._forget_fit()
        self._check_parameters(is_weighted=sample_weight is not None)
        self._has_own_forests = self.estimator is None
        wants_blend = self._has_own_forests if self.blend == "auto" else bool(self.blend)
        X = self._read(X, reset=True, as_numbers=wants_blend)
        classes, codes = read_target(y, count_rows(X))
        weights = read_weights(sample_weight, codes != NONE)
        codes[weights == 0] = NONE

        tree = LabelTree(classes, self.separator)
        given_weights = None if sample_weight is None else weights
        seeds = self._fit_forests(X, tree, codes, given_weights)
        self._blend = None
        if wants_blend and len(seeds):
            votes = partial(self._held_out_votes, X, codes, given_weights, int(seeds[0]))
            columns = find_columns(X, getattr(self, "feature_names_in_", None), tree, codes)
            self._blend = fit_blend(X, codes, weights, columns, len(classes), votes, int(seeds[0]))
        self._keep_tree(tree, classes)
        return self

    @property
    def blend_weights_(self) -> dict[str, float]:
        check_is_fitted(self)
        return {} if self._blend is None else dict(self._blend.weights)

    @property
    def node_importances_(self) -> "pd.DataFrame":
        import pandas as pd

        check_is_fitted(self)
        rows = [fitted.feature_importances_ for fitted in self.estimators_.values()]
        columns = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return pd.DataFrame(rows, index=list(self.estimators_), columns=columns, dtype=float)

    @property
    def feature_importances_(self) -> np.ndarray:
        summed = (self.node_importances_.to_numpy() * self._loads[:, np.newaxis]).sum(axis=0)
        return summed / (summed.sum() or 1)

    def _check_parameters(self, is_weighted: bool) -> None:
        check_integer("n_estimators", self.n_estimators, 1)
        check_choice("strategy", self.strategy, ["per_parent", "per_layer"])
        check_choice("blend", self.blend, ["auto", True, False])
        check_real("min_confidence", self.min_confidence, 0, 1)
        count_threads(self.n_jobs)
        if self.estimator is not None:
            check_classifier(self.estimator, is_weighted)
            warn_if_trees_ignored(self.estimator, self.n_estimators, _DEFAULT_TREES)

    def _read(self, X: Any, reset: bool, as_numbers: bool) -> Any:
        if isinstance(X, str | bytes):
            raise ValueError("X is a single string. Pass a list of rows, such as [text].")
        if not (self._has_own_forests or as_numbers):
            (X,) = indexable(X)
            return validate_data(self, X, reset=reset, skip_check_array=True)
        finite = True if issparse(X) else "allow-nan"
        try:
            return validate_data(
                self,
                X,
                reset=reset,
                accept_sparse="csr",
                dtype=np.float32,
                ensure_all_finite=finite,
            )
        except ValueError as error:
            if "could not convert string" not in str(error):
                raise
            raise ValueError(
                "X holds text, and a forest needs numbers. Put a SemiSupervisedLDA before it: "
                "make_pipeline(SemiSupervisedLDA(), HierarchicalForestClassifier())."
            ) from error

    def _fit_forests(
        self, X: Any, tree: LabelTree, codes: np.ndarray, given_weights: np.ndarray | None
    ) -> np.ndarray:
        """Fit on the rows whose code is not `NONE`, and return each classifier's seed."""
        weights = np.ones(len(codes)) if given_weights is None else given_weights
        self._steps = Steps(tree, codes, weights)
        decisions = self._steps.decisions(codes, per_layer=self.strategy == "per_layer")
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=len(decisions))
        self.estimators_ = {
            decision.name: self._fit_one(decision, X, given_weights, int(seed))
            for decision, seed in zip(
                with_progress(decisions, self.verbose, len(decisions), "forest"), seeds, strict=True
            )
        }
        self._outcomes = [
            self._steps.steps_of(decision, self.estimators_[decision.name].classes_)
            for decision in decisions
        ]
        self._loads = np.array([weights[decision.rows].sum() for decision in decisions])
        return seeds

    def _fit_one(self, decision: Decision, X: Any, weights: np.ndarray | None, seed: int) -> Any:
        if self.estimator is None:
            model = CompactForest(self.n_estimators, seed, count_threads(self.n_jobs))
        else:
            model = clone_with_seed(self.estimator, seed)
        labels = self._steps.labels_of(decision.steps)
        extra = {} if weights is None else {"sample_weight": weights[decision.rows]}
        try:
            return model.fit(take_rows(X, decision.rows), labels, **extra)
        except Exception as error:
            error.add_note(
                f"This was the classifier at {decision.name!r}, on {len(decision.rows)} rows."
            )
            raise

    def _votes(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the forests' own probabilities of the nodes and of the classes."""
        chances = self._steps.start(count_rows(X))
        with Threads(count_threads(self.n_jobs)) as threads:
            outputs = threads.map(methodcaller("predict_proba", X), self.estimators_.values())
        for steps, proba in zip(self._outcomes, outputs, strict=True):
            self._steps.record(chances, steps, proba)
        return self._steps.multiply_down(chances)

    def _held_out_votes(
        self, X: Any, codes: np.ndarray, weights: np.ndarray | None, seed: int, held: np.ndarray
    ) -> np.ndarray:
        """Return the classes' probabilities for some rows, from smaller forests on the others."""
        n_trees, codes = min(self.n_estimators, _TREES_TO_JUDGE), codes.copy()
        codes[held] = NONE
        twin = copy(self).set_params(n_estimators=n_trees, random_state=seed, verbose=0)
        twin._fit_forests(X, self._steps.tree, codes, weights)
        return twin._votes(X[held])[1]

    def _probabilities(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        check_is_fitted(self)
        X = self._read(X, reset=False, as_numbers=self._blend is not None)
        width = len(self.nodes_)
        if self._blend is not None and not self._blend.readings.scaling.keeps_sparse(X):
            width += X.shape[1]
        n_rows, step = count_rows(X), max(1, _CELLS_PER_BATCH // width)
        if n_rows == 0:
            raise ValueError("X has 0 samples. Pass at least one row.")
        for start in range(0, n_rows, step):
            batch = take_rows(X, np.arange(start, min(start + step, n_rows)))
            if self._blend is None:
                yield self._votes(batch)
            else:
                ends = self._blend.predict_proba(batch, lambda rows: self._votes(rows)[1])
                yield np.minimum(ends @ self._tree.passes(), 1), ends

    def _default_parts(self) -> dict[str, BaseEstimator]:
        return {"estimator": RandomForestClassifier(self.n_estimators, n_jobs=self.n_jobs)}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.sparse = tags.input_tags.allow_nan = True
        elif hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
            tags.input_tags.pairwise = False
        return tags
