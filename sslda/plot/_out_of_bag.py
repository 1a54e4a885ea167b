"""A grader's out-of-bag error, tree by tree."""

from typing import Any, Self

import pandas as pd

from sslda.diagnostics import find_grader
from sslda.plot._canvas import (
    add_legend,
    add_notes,
    axes_or_new,
    ordered_colours,
    pick_largest,
    tidy,
)
from sslda.plot._lettering import Lettering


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
    def from_estimator(cls, estimator: Any, *, max_grades: int | None = 10, ax: Any = None) -> Self:
        """Draw a fitted `QualityForestClassifier`, or a Pipeline or search that ends in one.

        The other arguments are those of `plot`.
        """
        return cls(find_grader(estimator).oob_error_curve_).plot(ax, max_grades=max_grades)

    def plot(self, ax: Any = None, *, max_grades: int | None = 10) -> Self:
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
        ink = ax.xaxis.label.get_color()
        self.lines_ = ax.plot(overall, color=ink, lw=2.2, zorder=3, marker=marker, label="overall")
        colours = ordered_colours(shown.shape[1])
        for (grade, errors), colour in zip(shown.items(), colours, strict=True):
            self.lines_ += ax.plot(errors, color=colour, lw=1.2, marker=marker, label=str(grade))
        ax.set(xlabel="Trees", ylabel="Out-of-bag error")
        ax.set_ylim(bottom=-0.01)  # so that the axis does not hide a curve at 0
        ax.locator_params(axis="x", integer=True)
        tidy(ax, "y")

        labels = [line.get_label() for line in self.lines_]
        add_legend(ax, self.lines_, labels, Lettering(labels))
        if 0 < shown.shape[1] < by_grade.shape[1]:
            counts = f"{shown.shape[1]} of {by_grade.shape[1]}"
            add_notes(ax, [f"Showing the {counts} grades with the highest error."])
        return self
