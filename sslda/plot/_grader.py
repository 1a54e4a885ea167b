"""Pictures of a grader: its out-of-bag error, and the importance of its indexes."""

from typing import Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sslda._validation import check_choice, check_integer
from sslda.diagnostics import unwrap
from sslda.plot._common import (
    BLUE,
    GREY,
    PALE_BLUE,
    Axes,
    axes_or_new,
    despine,
    ordered_colours,
    pick_largest,
)
from sslda.plot._text import LabelStyle, add_legend, add_notes
from sslda.quality import QualityForestClassifier

_AXIS_LABELS = {
    "permutation": "Out-of-bag accuracy lost when shuffled",
    "gini": "Share of the Gini gain",
}


class OutOfBagDisplay:
    """A grader's out-of-bag error by number of trees. Where it is flat, more trees do not help.

    Parameters
    ----------
    errors : DataFrame
        A `QualityForestClassifier`'s `oob_error_curve_`: by number of trees, the overall error
        and then each grade's, worst grade first.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The overall curve, then those of the grades.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sslda import QualityForestClassifier
    >>> grader = QualityForestClassifier(20).fit([[0], [9], [40]] * 5, ["Stub", "B", "FA"] * 5)
    >>> [line.get_label() for line in OutOfBagDisplay.from_estimator(grader).lines_]
    ['overall', 'Stub', 'B', 'FA']
    """

    def __init__(self, errors: pd.DataFrame) -> None:
        self.errors = errors

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, *, max_grades: int | None = 10, ax: Axes | None = None
    ) -> Self:
        """Draw a fitted `QualityForestClassifier`, or a Pipeline or search that ends in one.

        Parameters
        ----------
        estimator : estimator
            The grader, or what holds it.
        max_grades, ax
            As in `plot`.
        """
        return cls(_find_grader(estimator).oob_error_curve_).plot(ax, max_grades=max_grades)

    def plot(self, ax: Axes | None = None, *, max_grades: int | None = 10) -> Self:
        """Draw the curves, and return this display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.
        max_grades : int or None, default=10
            The most grades to draw, of those with the highest final error. 0 draws the overall
            curve alone, and None every grade.
        """
        overall, by_grade = self.errors.iloc[:, 0], self.errors.iloc[:, 1:]
        shown = by_grade.iloc[:, pick_largest(by_grade.iloc[-1], "max_grades", max_grades, 0)]
        self.ax_ = ax = axes_or_new(ax, 7, 4)
        self.figure_ = ax.figure

        marker = "o" if len(overall) == 1 else None
        colour = ax.xaxis.label.get_color()  # black, or white in a dark style
        self.lines_ = ax.plot(overall, c=colour, lw=2.2, zorder=3, marker=marker, label="overall")
        colours = ordered_colours(shown.shape[1])
        for (grade, errors), colour in zip(shown.items(), colours, strict=True):
            self.lines_ += ax.plot(errors, color=colour, lw=1.2, marker=marker, label=str(grade))
        ax.set(xlabel="Trees", ylabel="Out-of-bag error")
        ax.set_ylim(bottom=-0.01)  # so that the axis does not hide a curve at 0
        ax.locator_params(axis="x", integer=True)
        despine(ax, "y")

        labels = [line.get_label() for line in self.lines_]
        add_legend(ax, self.lines_, labels, LabelStyle(labels))
        if 0 < shown.shape[1] < by_grade.shape[1]:
            counts = f"{shown.shape[1]} of {by_grade.shape[1]}"
            add_notes(ax, [f"Showing the {counts} grades with the highest error."])
        return self


class QualityImportanceDisplay:
    """The importance of each quality dimension, each followed by its most important indexes.

    A dimension's indexes are shuffled together, so its permutation importance is not their sum.

    Parameters
    ----------
    importances, dimension_importances : DataFrame
        A `QualityForestClassifier`'s `importances_` and `dimension_importances_`.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
        From the top down.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sslda import QualityForestClassifier
    >>> table = pd.DataFrame({"citations": [0, 30] * 9, "sections": [4, 4] * 9})
    >>> grader = QualityForestClassifier(20).fit(table, ["Stub", "GA"] * 9)
    >>> display = QualityImportanceDisplay.from_estimator(grader)
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['integrity', 'citations', 'readability', 'sections']
    """

    def __init__(self, importances: pd.DataFrame, dimension_importances: pd.DataFrame) -> None:
        self.importances = importances
        self.dimension_importances = dimension_importances

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        *,
        kind: str = "permutation",
        n_indexes: int | None = 3,
        ax: Axes | None = None,
    ) -> Self:
        """Draw a fitted `QualityForestClassifier`, or a Pipeline or search that ends in one.

        Parameters
        ----------
        estimator : estimator
            The grader, or what holds it.
        kind, n_indexes, ax
            As in `plot`.
        """
        grader = _find_grader(estimator)
        display = cls(grader.importances_, grader.dimension_importances_)
        return display.plot(ax, kind=kind, n_indexes=n_indexes)

    def plot(
        self, ax: Axes | None = None, *, kind: str = "permutation", n_indexes: int | None = 3
    ) -> Self:
        """Draw the bars, and return this display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.
        kind : {"permutation", "gini"}, default="permutation"
            Which importance to draw.
        n_indexes : int or None, default=3
            The most indexes under each dimension. 0 draws dimensions alone, and None all indexes.
        """
        check_choice("kind", kind, list(_AXIS_LABELS))
        if n_indexes is not None:
            check_integer("n_indexes", n_indexes, 0)
        rows = self._rows(kind, n_indexes)
        self.ax_ = ax = axes_or_new(ax, 7, 1.2 + 0.22 * len(rows))
        self.figure_ = ax.figure

        positions = (1 + 0.5 * rows["is_dimension"]).cumsum()
        colours = [BLUE if is_dimension else PALE_BLUE for is_dimension in rows["is_dimension"]]
        self.bars_ = ax.barh(positions, rows["value"], color=colours)
        ax.bar_label(self.bars_, fmt="{:z.3f}", padding=3, fontsize="small", color=GREY)
        style = LabelStyle(rows["name"])
        ax.set_yticks(positions, [style.shorten(name, 36) for name in rows["name"]], **style.font)
        for label, is_dimension in zip(ax.get_yticklabels(), rows["is_dimension"], strict=True):
            label.set(**{"fontweight": "bold"} if is_dimension else {"fontsize": "small"})
        ax.set(xlabel=_AXIS_LABELS[kind], ylim=(positions.max() + 0.8, positions.min() - 0.8))
        ax.margins(x=0.12)
        ax.tick_params(axis="y", length=0)
        despine(ax, "x")

        if 0 < (n_shown := sum(~rows["is_dimension"])) < len(self.importances):
            counts = f"{n_shown} of {len(self.importances)}"
            add_notes(ax, [f"Showing {counts} indexes: the top {n_indexes} of each dimension."])
        return self

    def _rows(self, kind: str, n_indexes: int | None) -> pd.DataFrame:
        indexes, dimensions = (
            table.sort_values(kind, ascending=False, kind="stable")
            for table in (self.importances, self.dimension_importances)
        )
        rows = []
        for dimension, total in dimensions[kind].items():
            own = indexes.loc[indexes["dimension"] == dimension, kind].iloc[:n_indexes]
            rows += [(dimension, total, True), *((*index, False) for index in own.items())]
        return pd.DataFrame(rows, columns=["name", "value", "is_dimension"])


def _find_grader(model: BaseEstimator) -> QualityForestClassifier:
    grader = unwrap(model)[1]
    if not isinstance(grader, QualityForestClassifier):
        raise ValueError(
            "Pass a fitted QualityForestClassifier, or a Pipeline or search that ends in one, "
            f"not {type(grader).__name__}."
        )
    check_is_fitted(grader)
    try:
        grader.oob_error_  # noqa: B018
    except AttributeError as error:
        raise ValueError(str(error)) from None
    return grader
