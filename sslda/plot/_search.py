"""The scores of a search over parameters."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from sslda.plot._common import GREY, Axes, axes_or_new, despine, ordered_colours
from sslda.plot._text import SLANTED, LabelStyle, add_legend, add_notes

_MAX_LINES = 8
_MAX_TICKS = 12
_NOT_SET = "not set"


class SearchDisplay:
    """A search's mean test scores: one parameter along the axis, and a line for each of another.

    Error bars are the standard deviation over the folds, and a ring marks the best mean. Where
    further parameters vary, each point is the best over them.

    Parameters
    ----------
    cv_results : dict or DataFrame
        The `cv_results_` of a search, such as `GridSearchCV` or `RandomizedSearchCV`.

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

    def __init__(self, cv_results: Mapping[str, Any] | pd.DataFrame) -> None:
        self.cv_results = cv_results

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
        return cls(search.cv_results_).plot(ax, x=x, hue=hue, metric=metric)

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
        settings, scores, notes = _read_candidates(pd.DataFrame(self.cv_results), metric)
        x, hue, others = _choose_parameters(settings, x, hue)
        names = _ordered(settings[x])
        lines = [None] if hue is None else _ordered(settings[hue])
        style = LabelStyle([*settings.columns, metric, *names, *lines])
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
