"""The scores of a search over parameters."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from sslda.plot._common import GREY, Axes, axes_or_new, despine, ordered_colours
from sslda.plot._text import SLANTED, LabelStyle, add_legend, add_notes
from sslda.topics import SemiSupervisedLDA, TopicCoverage

_MAX_LINES = 8
_MAX_TICKS = 12
_NOT_SET = "not set"
# Besides the labels, these decide which topics an LDA names.
_NAMING = {"seed_words", "use_labels", "separator"}


class SearchDisplay:
    """A search's mean test scores: one parameter along the axis, and a line for each of another.

    Error bars are the standard deviation over the folds, and a ring marks the best mean. Where
    further parameters vary, each point is the best over them.

    Parameters
    ----------
    cv_results : dict or DataFrame
        The `cv_results_` of a search, such as `GridSearchCV` or `RandomizedSearchCV`.
    fitted_params : list of dict, default=None
        For each candidate, the values that were fitted in place of those in its `params`, or None
        for a value that is not known. `from_estimator` finds them for the number of topics, as an
        LDA fits at least those that seeds and labels name.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "pawn rook pawn"] * 4
    >>> search = GridSearchCV(SemiSupervisedLDA(), {"n_components": [1, 2, 4]}, cv=2).fit(texts)
    >>> SearchDisplay.from_estimator(search).ax_.get_xlabel()
    'n_components'
    """

    def __init__(
        self,
        cv_results: Mapping[str, Any] | pd.DataFrame,
        *,
        fitted_params: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        self.cv_results = cv_results
        self.fitted_params = fitted_params

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        x: str | None = None,
        hue: str | None = None,
        metric: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted search, or a Pipeline that ends in one.

        Parameters
        ----------
        estimator : estimator
            The search, or what holds it.
        x, hue, metric, ax
            As in `plot`, but `metric` defaults to the search's `refit`.
        """
        search = estimator
        while isinstance(search, Pipeline):
            search = search[-1]
        if not hasattr(search, "cv_results_"):
            raise ValueError(
                f"This {type(search).__name__} has no cv_results_. Pass a fitted search, such as "
                "GridSearchCV(...).fit(X, y)."
            )
        if metric is None and f"mean_test_{search.refit}" in search.cv_results_:
            metric = search.refit
        fitted = [_fitted_topics(search, params) for params in search.cv_results_["params"]]
        return cls(search.cv_results_, fitted_params=fitted).plot(ax, x=x, hue=hue, metric=metric)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        x: str | None = None,
        hue: str | None = None,
        metric: str | None = None,
    ) -> Self:
        """Draw the scores, and return this display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.
        x : str, default=None
            The parameter along the axis. None means the number of topics if it varies, or else
            the parameter with the most values.
        hue : str, default=None
            The parameter that has a line for each value. None means the one with the most values
            among the others that have up to 8.
        metric : str, default=None
            Which score, if the search has several. None means the first.
        """
        metric = self._find_metric(metric)
        results = pd.DataFrame(self.cv_results)
        changes: list[str] = []
        if self.fitted_params is not None:
            params, changes = _as_fitted(list(results["params"]), self.fitted_params)
            results = results.assign(params=params)
        settings, scores, notes = _read_candidates(results, metric)
        x, hue, others = _choose_parameters(settings, x, hue)
        names = _ordered(settings[x])
        lines = [None] if hue is None else _ordered(settings[hue])
        style = LabelStyle([*settings.columns, *changes, metric, *names, *lines])
        self.ax_ = ax = axes_or_new(ax, 7, 4)
        self.figure_ = ax.figure

        positions, step = _lay_out_axis(ax, names, style)
        points = scores.assign(
            x=[positions[value] for value in settings[x]],
            line=0 if hue is None else [lines.index(value) for value in settings[hue]],
        ).dropna(subset="mean")
        # Side by side, so that no error bar hides another.
        points["x"] += step * 0.04 * (points["line"] - (len(lines) - 1) / 2)
        points = points.sort_values("mean", ascending=False, kind="stable")
        points = points.drop_duplicates(["x", "line"])
        self.lines_ = []
        for line, colour in enumerate(ordered_colours(len(lines))):
            own = points[points["line"] == line].sort_values("x")
            options = {"color": colour, "ms": 5, "elinewidth": 0.8, "fmt": "o-" if step else "o"}
            self.lines_.append(ax.errorbar(*own[["x", "mean", "std"]].to_numpy().T, **options)[0])
        best = points.iloc[0]
        ax.plot(best["x"], best["mean"], "o", ms=13, mfc="none", mec=GREY, mew=1.8)

        ax.set_xlabel(style.shorten(x, 60), **style.font)
        ax.set_ylabel(f"Mean test {style.shorten(metric, 30)}", **style.font)
        despine(ax, "y")
        if hue is not None:
            add_legend(
                ax, self.lines_, list(map(_show, lines)), style, title=style.shorten(hue, 28)
            )
        notes += [style.shorten(change, 90) for change in changes]
        if others:
            notes.append(f"Each point is the best over {style.shorten(', '.join(others), 50)}.")
        add_notes(
            ax, ["Bars: standard deviation over folds. Ring: the best.", *notes], **style.font
        )
        return self

    def _find_metric(self, metric: str | None) -> str:
        prefix = "mean_test_"
        metrics = [key.removeprefix(prefix) for key in self.cv_results if key.startswith(prefix)]
        if not metrics or "params" not in self.cv_results:
            raise ValueError("cv_results lacks params or mean scores. Pass a search's cv_results_.")
        if metric is not None and metric not in metrics:
            raise ValueError(f"metric must be one of {metrics}, not {metric!r}.")
        return metric or metrics[0]


def _fitted_topics(search: Any, params: dict[str, Any]) -> dict[str, int | None]:
    """Return a candidate's numbers of topics. The refitted model tells how many are named."""
    fitted: dict[str, int | None] = {}
    best = getattr(search, "best_params_", {})
    for key, asked in params.items():
        *path, name = key.split("__")
        if name != "n_components" or not isinstance(asked, int | np.integer):
            continue
        lda = _find_part(getattr(search, "best_estimator_", search.estimator), path)
        if isinstance(lda, TopicCoverage):
            lda = getattr(lda, "lda_", None)
        is_like_best = all(
            repr(params.get(each)) == repr(best.get(each))
            for each in [*params, *best]
            if each.rpartition("__")[2] in _NAMING or key.startswith(f"{each}__")
        )
        if lda is not None and not isinstance(lda, SemiSupervisedLDA):
            continue
        fitted[key] = None
        if is_like_best and lda is not None and hasattr(lda, "topic_labels_"):
            # Where this candidate leaves it unset, the best one's value may not be its own.
            per_key = "__".join([*path, "topics_per_label"])
            unset = _find_part(search.estimator, path) if per_key in best else lda
            per_label = params.get(per_key, getattr(unset, "topics_per_label", 1))
            fitted[key] = max(int(asked), len(set(lda.topic_labels_) - {""}) * per_label)
    return fitted


def _find_part(model: Any, path: list[str]) -> Any:
    """Follow a parameter's prefixes, to fitted clones where the model has them."""
    for name in path:
        if not hasattr(model, "get_params"):
            return None
        parts = {**model.get_params(), **getattr(model, "named_transformers_", {})}
        model = getattr(model, f"{name}_", parts.get(name))
    return model


def _as_fitted(
    asked: list[dict[str, Any]], fitted: Sequence[Mapping[str, Any]]
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the candidates' parameters as they were fitted, and notes of what differs."""
    changed: dict[tuple[str, Any], dict[str, None]] = {}
    candidates, unknown = [], {}
    for params, own in zip(asked, fitted, strict=True):
        candidates.append(params | {key: new for key, new in own.items() if new is not None})
        for key, new in own.items():
            if new is None:
                unknown[key] = f"{key} is as asked; more may have been fitted."
            elif new != params[key]:
                changed.setdefault((key, new), {})[_show(params[key])] = None
    notes = [f"{key}={', '.join(old)}: fitted as {new}." for (key, new), old in changed.items()]
    return candidates, [*notes, *unknown.values()]


def _read_candidates(
    results: pd.DataFrame, metric: str
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return each candidate's settings and its scores, and notes of what is left out."""
    notes = []
    if "iter" in results and results["iter"].max() > 0:
        # The rounds of a halving search have different budgets, so their scores do not compare.
        notes.append(f"Showing round 1 of {results['iter'].max() + 1}, which has every candidate.")
        results = results[results["iter"] == 0]
    names = list(dict.fromkeys(name for params in results["params"] for name in params))
    rows = [[_as_key(params.get(name, _NOT_SET)) for name in names] for params in results["params"]]
    means, deviations = (results[f"{of}_test_{metric}"].to_numpy(float) for of in ("mean", "std"))
    is_scored = np.isfinite(means)
    if not is_scored.any():
        raise ValueError('No candidate has a score. Search with error_score="raise" to see why.')
    if not is_scored.all():
        notes.append(f"{sum(~is_scored)} of {len(means)} candidates have no score.")
    scores = pd.DataFrame({"mean": np.where(is_scored, means, np.nan), "std": deviations})
    return pd.DataFrame(rows, columns=names, dtype=object), scores, notes


def _as_key(value: Any) -> Any:
    """Keep a number, and turn all else, which may not be hashable, into text."""
    is_number = (
        isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value))
    )
    return value if is_number else str(value)


def _ordered(values: pd.Series) -> list[Any]:
    """Return the distinct values: text as it came, then numbers from the smallest."""
    return sorted(dict.fromkeys(values), key=lambda key: -np.inf if isinstance(key, str) else key)


def _show(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)


def _choose_parameters(
    settings: pd.DataFrame, x: str | None, hue: str | None
) -> tuple[str, str | None, list[str]]:
    """Return the parameter of the axis, that of the lines, and the others that vary."""
    counts = {name: len(set(values)) for name, values in settings.items()}
    for argument, name in ("x", x), ("hue", hue):
        if name is not None and name not in counts:
            raise ValueError(f"{argument} must be one of {list(counts)}, not {name!r}.")
    free = sorted((name for name in counts if name not in (x, hue)), key=lambda n: -counts[n])
    if (x is None and not free) or (x is not None and x == hue):
        raise ValueError(f"x and hue need a parameter each, and the search has {list(counts)}.")
    if x is None:
        x = next((n for n in free if n.endswith("n_components") and counts[n] > 1), free[0])
    varying = [name for name in free if name != x and counts[name] > 1]
    if hue is None:
        hue = next((name for name in varying if counts[name] <= _MAX_LINES), None)
    return x, hue, [name for name in varying if name != hue]


def _lay_out_axis(ax: Axes, values: list[Any], style: LabelStyle) -> tuple[dict[Any, Any], int]:
    """Return each value's position, and their spacing: 1 in a row of ticks, 0 on a scale."""
    if len(values) > _MAX_TICKS and not any(isinstance(value, str) for value in values):
        if values[0] > 0 and values[-1] > 50 * values[0]:
            ax.set_xscale("log")
        return {value: float(value) for value in values}, 0
    every = 1 + (len(values) - 1) // (3 * _MAX_TICKS)
    labels = [style.shorten(_show(value), 24) for value in values[::every]]
    slant = SLANTED if len(labels) * max(map(len, labels)) > 48 else {}
    ax.set_xticks(range(0, len(values), every), labels, **slant, **style.font)
    ax.set_xlim(-0.4, len(values) - 0.6)
    return {value: float(position) for position, value in enumerate(values)}, 1
