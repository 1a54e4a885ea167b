"""The classifier from quality indexes to a grade."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from joblib import parallel_config
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from sslda._labels import NONE, check_one_label_a_row, rarest_codes, read_labels, read_target
from sslda._validation import (
    EstimatorWithParts,
    check_choice,
    check_classifier,
    check_integer,
    clone_with_seed,
    count_rows,
    count_threads,
    default_mark,
    mark_default,
    warn_if_trees_ignored,
)
from sslda.metrics import path_accuracy_score
from sslda.quality._content import FLUENCY, ContentIndexes
from sslda.quality._grades import order_of_categories, rank_grades
from sslda.quality._importance import Forest, OutOfBag, evaluate_out_of_bag, margins, shapley_values
from sslda.quality._indexes import check_table, dimension_of, find_text
from sslda.quality._outliers import FluencyFences
from sslda.quality._voting import SoftVoting
from sslda.topics import TopicCoverage

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_TREES = 500
# On fewer rows a forest alone was as good as voting. Boosting grows a tree a class in every round.
_MIN_VOTE_ROWS, _MAX_VOTE_CLASSES = 500, 12
_DEFAULT_NEIGHBORS = 5
#: The parameters whose parts read the text, in the order of their columns.
_READERS = {"coverage": TopicCoverage, "content": ContentIndexes}


class QualityForestClassifier(ClassifierMixin, EstimatorWithParts):
    """Grade articles by their quality indexes, with a random forest, and say why.

    Each split tries ``floor(log2(M)) + 1`` of the M indexes. An index that is NaN in every
    training row is left out, and does not count towards M.

    Parameters
    ----------
    n_estimators : int, default=500
        The trees in the forest.
    grades : list, default=None
        The grades, worst first, which `predict_score` and `explain` need. Wikipedia's names are
        known, an ordered Categorical has its own order, and numbers are taken to rise with quality.
    coverage : "auto", TopicCoverage or None, default="auto"
        What turns a column named `text` into the indexes of topic coverage; it is cloned. "auto" is
        ``TopicCoverage(n_neighbors=5)`` if there is any text. None leaves the text unread, unless
        `content` is set.
    content : "auto", ContentIndexes or None, default="auto"
        What turns that column into indexes of what it says; it is cloned. "auto" is
        ``ContentIndexes()`` if there is any text and `coverage` is not None. None turns it off.
    estimator : classifier, default=None
        Any classifier with `predict_proba`, cloned in place of the forest. It gets a seed from
        `random_state` where it has none. It wins over `n_estimators`.
    blend : "auto" or bool, default="auto"
        Whether to average the forest's probabilities with those of gradient boosting and a logistic
        regression (soft voting). "auto" does so with the default forest, 500 or more labelled rows
        and at most 12 grades. False is the paper's method.
    n_jobs : int, default=None
        The number of threads in `fit`, or -1 for all cores. It never changes a result.
    random_state : int or RandomState, default=None
        An integer makes the fit repeatable.
    verbose : int, default=0
        Above 0, report the progress of the parts and the forest.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The distinct labels, sorted. They are the columns of `predict_proba`.
    grades_ : ndarray or None
        The grades, worst first, if their order is known.
    estimator_ : classifier
        The fitted forest. The out-of-bag figures and importances are its own, without the blend.
    coverage_ : TopicCoverage or None
        The fitted coverage, if the text is read.
    content_ : ContentIndexes or None
        The fitted content indexes, likewise.
    blended_ : bool
        Whether soft voting is used.
    index_names_ : ndarray of shape (n_indexes,)
        The columns that `estimator_` reads.
    oob_error_ : float
        The share of training rows that the trees grown without them get wrong.
    oob_class_errors_ : Series
        That share within each class.
    oob_error_curve_ : DataFrame
        By number of trees, the error "overall" and within each class.
    oob_margins_ : ndarray of shape (n_samples,)
        Each training row's `margin` out of bag; NaN if it is unlabelled or never out of bag.
    importances_ : DataFrame
        By index, the most important first: its `dimension`, its share of the `gini` gain, and
        the out-of-bag accuracy that a tree loses under its `permutation`.
    dimension_importances_ : DataFrame
        The same by quality dimension, whose indexes are permuted together.
    feature_importances_ : ndarray of shape (n_features,)
        The Gini shares in the order of the columns of `X`. That of `text` is the sum for the
        indexes that are read from it.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if all are strings.

    References
    ----------
    He, Tang and Wang, "Quality Assessment Method of Web Documents Based on Random Forest".

    Breiman, "Random Forests", 2001.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"citations": [0, 2, 30, 90] * 5, "sections": [5, 6, 6, 5] * 5})
    >>> forest = QualityForestClassifier(50, random_state=0).fit(table, ["C", "C", "GA", "FA"] * 5)
    >>> forest.grades_.tolist(), forest.predict(table[:3]).tolist()
    (['C', 'GA', 'FA'], ['C', 'C', 'GA'])
    >>> forest.explain(table.iloc[[1]])[["value", "typical", "target"]]
               value  typical target
    citations    2.0     30.0     GA
    """

    def __init__(
        self,
        n_estimators: int = _DEFAULT_TREES,
        *,
        grades: Iterable[Any] | None = None,
        coverage: TopicCoverage | str | None = "auto",
        content: ContentIndexes | str | None = "auto",
        estimator: BaseEstimator | None = None,
        blend: bool | str = "auto",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.grades = grades
        self.coverage = coverage
        self.content = content
        self.estimator = estimator
        self.blend = blend
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Fit what reads the text on all rows, and the forest on the labelled ones.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Numbers, with NaN for what is unknown. A DataFrame may have a column named `text`.
        y : array-like of shape (n_samples,)
            Names or integers. "", None and NaN mark a row as unlabelled.
        """
        import pandas as pd

        self._forget_fit()
        self._check_parameters()
        numbers, texts = check_table(self, X, reset=True)
        classes, members = read_target(y, len(numbers))
        codes = rarest_codes(members)
        grades = order_of_categories(y) if self.grades is None else self.grades
        self.grades_, self._ranks = rank_grades(classes, grades)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))

        self._is_labelled = is_labelled = codes != NONE
        labels = np.array([*classes.tolist(), None], object)[codes]
        table, names = self._fit_readers(numbers, texts, labels, seed)
        # A column of X wins over a content index of its name.
        is_first = ~pd.Index(names).duplicated()
        self._is_known = is_first & ~np.isnan(table[is_labelled]).all(axis=0)
        if not self._is_known.any():
            raise ValueError("X has no index with a known value in a labelled row. Pass some.")
        self.index_names_ = names[self._is_known]
        table, codes = table[is_labelled][:, self._is_known], codes[is_labelled]

        self.estimator_ = self._fit_forest(table, classes[codes], seed)
        self.blended_ = self._uses_voting(len(table), len(classes))
        self._voting = SoftVoting.fit(table, codes, seed) if self.blended_ else None
        self._fences: FluencyFences | None = None
        if self.content_ is not None and FLUENCY not in self.feature_names_in_:
            self._fences = FluencyFences.fit(table, list(self.index_names_).index(FLUENCY), codes)

        # For `explain` and the out-of-bag attributes, so that the training rows need not be kept.
        self._class_medians = pd.DataFrame(table).groupby(codes).median().to_numpy(np.float32)
        self._oob: OutOfBag | None = None
        if isinstance(self.estimator_, Forest) and self.estimator_.bootstrap:
            groups = np.unique(self._dimensions(), return_inverse=True)[1]
            n_threads = count_threads(self.n_jobs)
            self._oob = evaluate_out_of_bag(self.estimator_, table, codes, groups, seed, n_threads)
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's likeliest grade.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns of the fit.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each of `classes_`.

        Like every prediction, it warns of texts that are far less fluent than the training
        documents of their grade.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns of the fit.
        """
        return self._grade(X)[1]

    def predict_score(self, X: Any) -> np.ndarray:
        """Return each row's expected rank: 0 for the worst of `grades_`, 1 for the next, and on.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns of the fit.
        """
        ranks = self._known_ranks()
        return self.predict_proba(X) @ ranks

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of labelled rows whose grade is predicted.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns of the fit.
        y : array-like of shape (n_samples,)
            The true grades. Unlabelled rows are left out.
        sample_weight : array-like of shape (n_samples,), default=None
            Each row's weight.
        """
        return path_accuracy_score(y, self.predict(X), sample_weight=sample_weight, separator=None)

    def margin(self, X: Any, y: Any) -> np.ndarray:
        """Return the true grade's probability, less the highest of another grade.

        This is the paper's equation 1. It lies in [-1, 1], is negative where the prediction is
        wrong, and is NaN for an unlabelled row.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns of the fit.
        y : array-like of shape (n_samples,)
            The true grades.
        """
        proba = self.predict_proba(X)
        names, codes = read_labels(y)
        check_one_label_a_row(len(proba), len(codes))
        column_of = {name: column for column, name in enumerate(self.classes_.tolist())}
        if absent := [name for name in names.tolist() if name not in column_of]:
            raise ValueError(f"y holds {absent!r:.200}, which the fit did not see. Check them.")
        columns = np.array([*(column_of[name] for name in names.tolist()), NONE])[codes]
        return np.where(codes == NONE, np.nan, margins(proba, columns))

    def explain(self, X: Any, *, target: Any = None, n_indexes: int | None = 10) -> "pd.DataFrame":
        """List the indexes that lower one article's grade, the largest gain first.

        Parameters
        ----------
        X : DataFrame, Series or array-like
            One row, with the columns of the fit.
        target : grade, default=None
            The grade to compare with. None means the one above the predicted grade, or the best.
        n_indexes : int or None, default=10
            The most to list. None lists every index, those in the article's favour too.

        Returns
        -------
        reasons : DataFrame
            By index: its `dimension`, the article's `value`, the `typical` (median) value in the
            `target` grade, and the `gain` in `predict_score` that is due to moving there, which
            is a Shapley value. All the gains add up to the gap in score between the article and
            that typical one.
        """
        self._known_ranks()
        if n_indexes is not None:
            check_integer("n_indexes", n_indexes, 1)
        (row,), (proba,) = self._grade(_one_row(X))
        return self._explain(row, proba, target, n_indexes)

    def missing_keywords(self, X: Any, n_keywords: int = 10) -> "pd.Series":
        """List the keywords that one article lacks, and that good ones on its subject have.

        Those are the nearest training articles in the better half of the grades.

        Parameters
        ----------
        X : DataFrame or Series
            One row, with the columns of the fit.
        n_keywords : int, default=10
            The most to list.

        Returns
        -------
        keywords : Series
            By keyword, its weight in the subject, the largest first.
        """
        ranks = self._known_ranks()
        if self.coverage_ is None:
            raise ValueError(
                "This model has no coverage. Fit it with coverage='auto', on a column named 'text'."
            )
        texts = check_table(self, _one_row(X), reset=False)[1]
        better = self.classes_[ranks >= np.median(ranks)] if len(self.coverage_.classes_) else None
        return self.coverage_.missing_keywords(texts, n_keywords, grades=better)

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        shares = np.zeros(len(self._is_known))
        shares[self._is_known] = self.estimator_.feature_importances_
        names = list(getattr(self, "feature_names_in_", []))
        if (text := find_text(names)) is None:
            return shares
        n_numbers = len(names) - 1
        return np.insert(shares[:n_numbers], names.index(text), shares[n_numbers:].sum())

    @property
    def oob_error_(self) -> float:
        return float(self._out_of_bag().errors[-1, 0])

    @property
    def oob_class_errors_(self) -> "pd.Series":
        return self.oob_error_curve_.iloc[-1, 1:].rename("oob_error")

    @property
    def oob_error_curve_(self) -> "pd.DataFrame":
        import pandas as pd

        errors = self._out_of_bag().errors
        classes = self.estimator_.classes_.tolist()
        order = classes if self.grades_ is None else self.grades_.tolist()
        columns = [0, *(1 + classes.index(name) for name in order if name in classes)]
        index = pd.RangeIndex(1, len(errors) + 1, name="n_estimators")
        return pd.DataFrame(errors, index, ["overall", *classes]).iloc[:, columns]

    @property
    def oob_margins_(self) -> np.ndarray:
        labelled = self._out_of_bag().margins
        by_row = np.full(len(self._is_labelled), np.nan)
        by_row[self._is_labelled] = labelled
        return by_row

    @property
    def importances_(self) -> "pd.DataFrame":
        import pandas as pd

        decreases = self._out_of_bag().column_importances
        gini = self.estimator_.feature_importances_
        columns = {"dimension": self._dimensions(), "gini": gini, "permutation": decreases}
        return _by_importance(pd.DataFrame(columns, index=self.index_names_))

    @property
    def dimension_importances_(self) -> "pd.DataFrame":
        table = self.importances_.groupby("dimension")[["gini"]].sum()
        return _by_importance(table.assign(permutation=self._out_of_bag().group_importances))

    def _out_of_bag(self) -> OutOfBag:
        check_is_fitted(self)
        if self._oob is None:
            raise AttributeError(
                "Out-of-bag figures and importances need a RandomForestClassifier or an "
                "ExtraTreesClassifier with bootstrap=True. For another estimator, use "
                "cross-validation and sklearn.inspection.permutation_importance."
            )
        return self._oob

    def _dimensions(self) -> list[str]:
        of_content = {} if self.content_ is None else self.content_.dimensions_
        added = of_content.keys() - set(getattr(self, "feature_names_in_", []))
        return [of_content[n] if n in added else dimension_of(n) for n in self.index_names_]

    def _check_parameters(self) -> None:
        check_integer("n_estimators", self.n_estimators, 1)
        check_choice("blend", self.blend, ["auto", True, False])
        count_threads(self.n_jobs)
        for name, cls in _READERS.items():
            if not ((value := getattr(self, name)) in ("auto", None) or isinstance(value, cls)):
                raise ValueError(
                    f"{name} must be 'auto', None or a {cls.__name__}, not {value!r:.80}."
                )
        if not self._has_default_forest():
            check_classifier(self.estimator)
            warn_if_trees_ignored(self.estimator, self.n_estimators, _DEFAULT_TREES)

    def _has_default_forest(self) -> bool:
        return self.estimator is None or default_mark(self.estimator) == "grader"

    def _uses_voting(self, n_rows: int, n_classes: int) -> bool:
        if self.blend != "auto":
            return bool(self.blend) and n_classes > 1
        has_enough_rows = n_rows >= _MIN_VOTE_ROWS
        return self._has_default_forest() and has_enough_rows and 1 < n_classes <= _MAX_VOTE_CLASSES

    def _fit_readers(
        self, numbers: np.ndarray, texts: list[str] | None, y: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the table with the cross-fitted indexes of the text after its own, and names."""
        unnamed = [f"x{column}" for column in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", unnamed))
        if texts is not None:
            names.remove(find_text(names))
        off = [None] if self.coverage is not None and any(texts or []) else [None, "auto"]
        used = [name for name in _READERS if getattr(self, name) not in off]
        if used and texts is None:
            raise ValueError(f"{used[0]} needs a column named 'text' in X. Add it, or pass None.")
        if "coverage" in used and "topic_coverage" in names:
            raise ValueError("X has a topic_coverage column already. Drop it, or coverage=None.")

        readers, tables = {}, [numbers]
        for name in used:
            reader = clone_with_seed(self._part(name), seed).set_output(transform="default")
            reader.set_params(
                n_jobs=reader.n_jobs or self.n_jobs, verbose=reader.verbose or self.verbose
            )
            try:
                tables.append(reader.fit_transform(texts, y))
            except ValueError as error:
                error.add_note(f"This was the {name} of the column 'text'; {name}=None skips it.")
                raise
            readers[name] = reader
            names += reader.get_feature_names_out().tolist()
        self.coverage_: TopicCoverage | None = readers.get("coverage")
        self.content_: ContentIndexes | None = readers.get("content")
        return np.hstack(tables, dtype=np.float32), np.array(names, object)

    def _fit_forest(self, table: np.ndarray, y: np.ndarray, seed: int) -> Any:
        if not self._has_default_forest():
            return clone_with_seed(self.estimator, seed).fit(table, y)
        inherited = {
            "n_estimators": self.n_estimators,
            "max_features": table.shape[1].bit_length(),  # which is floor(log2(M)) + 1
            "n_jobs": self.n_jobs,
            "random_state": seed,
            "verbose": self.verbose,
        }
        params = {
            name: inherited[name] if isinstance(value, str) and value == "auto" else value
            for name, value in self._part("estimator").get_params().items()
        }
        with parallel_config("threading"):
            forest = RandomForestClassifier(**params).fit(table, y)
        # Threads would add up the trees' votes in any order, which rounds differently.
        return forest.set_params(n_jobs=None, verbose=0)

    def _grade(self, X: Any, row_names: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows' indexes and probabilities. `row_names` are for a warning."""
        check_is_fitted(self)
        numbers, texts = check_table(self, X, reset=False)
        read = [each.transform(texts) for each in (self.coverage_, self.content_) if each]
        table = np.hstack([numbers, *read], dtype=np.float32)[:, self._is_known]
        proba = self._proba(table)
        if self._fences is not None and texts is not None:
            names = range(len(table)) if row_names is None else row_names
            self._fences.warn(table, texts, proba.argmax(axis=1), names)
        return table, proba

    def _explain(
        self, row: np.ndarray, proba: np.ndarray, target: Any, n_indexes: int | None
    ) -> "pd.DataFrame":
        import pandas as pd

        ranks = self._known_ranks()
        target_class = self._find_target(target, ranks, ranks[proba.argmax()])
        medians = self._class_medians[target_class]
        typical = np.where(np.isnan(medians), row, medians)
        reasons = pd.DataFrame(
            {
                "dimension": self._dimensions(),
                "value": row,
                "typical": typical,
                "gain": shapley_values(lambda rows: self._proba(rows) @ ranks, row, typical),
                "target": self.classes_[target_class],
            },
            index=self.index_names_,
        ).sort_values("gain", ascending=False, kind="stable")
        return reasons if n_indexes is None else reasons[reasons["gain"] > 1e-9].head(n_indexes)

    def _proba(self, table: np.ndarray) -> np.ndarray:
        proba = self.estimator_.predict_proba(table)
        return proba if self._voting is None else self._voting.predict_proba(table, proba)

    def _known_ranks(self) -> np.ndarray:
        check_is_fitted(self)
        if self._ranks is None:
            raise ValueError(
                f"The order of {self.classes_.tolist()!r:.200} is not known. "
                "Fit with grades=[...], worst first."
            )
        return self._ranks

    def _find_target(self, target: Any, ranks: np.ndarray, predicted_rank: int) -> int:
        """Return the target's index in `classes_`."""
        names = self.classes_.tolist()
        if target is None:
            above = np.flatnonzero(ranks > predicted_rank)
            return int(above[ranks[above].argmin()] if len(above) else ranks.argmax())
        if target not in names:
            raise ValueError(f"target must be one of {names!r:.200}, not {target!r:.80}.")
        return names.index(target)

    def _default_parts(self) -> dict[str, BaseEstimator]:
        inherited = ["n_estimators", "max_features", "n_jobs", "random_state", "verbose"]
        forest = mark_default(RandomForestClassifier(**dict.fromkeys(inherited, "auto")), "grader")
        coverage = TopicCoverage(n_neighbors=_DEFAULT_NEIGHBORS)
        return {"coverage": coverage, "content": ContentIndexes(), "estimator": forest}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_tagged = not self._has_default_forest() and hasattr(self.estimator, "__sklearn_tags__")
        tags.input_tags.allow_nan = not is_tagged or get_tags(self.estimator).input_tags.allow_nan
        return tags


def _one_row(X: Any) -> Any:
    import pandas as pd

    X = X.to_frame().T if isinstance(X, pd.Series) else X
    if not isinstance(X, str | bytes) and (n_rows := count_rows(X)) != 1:
        raise ValueError(f"X has {n_rows} rows. Pass one, such as table.iloc[[row]].")
    return X


def _by_importance(table: "pd.DataFrame") -> "pd.DataFrame":
    return table.sort_values("permutation", ascending=False, kind="stable")
