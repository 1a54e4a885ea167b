"""What a grader relies on, by quality dimension."""

from typing import Any, Self

import pandas as pd

from sslda._validation import check_choice, check_integer
from sslda.diagnostics import find_grader
from sslda.plot._canvas import BLUE, GREY, PALE_BLUE, add_notes, axes_or_new, tidy
from sslda.plot._lettering import Lettering

_AXIS_LABELS = {
    "permutation": "Out-of-bag accuracy lost when shuffled",
    "gini": "Share of the Gini gain",
}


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
        cls, estimator: Any, *, kind: str = "permutation", n_indexes: int | None = 3, ax: Any = None
    ) -> Self:
        """Draw a fitted `QualityForestClassifier`, or a Pipeline or search that ends in one.

        The other arguments are those of `plot`.
        """
        grader = find_grader(estimator)
        display = cls(grader.importances_, grader.dimension_importances_)
        return display.plot(ax, kind=kind, n_indexes=n_indexes)

    def plot(self, ax: Any = None, *, kind: str = "permutation", n_indexes: int | None = 3) -> Self:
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

        places = (1 + 0.5 * rows["is_dimension"]).cumsum()
        colours = [BLUE if is_dimension else PALE_BLUE for is_dimension in rows["is_dimension"]]
        self.bars_ = ax.barh(places, rows["value"], color=colours)
        ax.bar_label(self.bars_, fmt="{:z.3f}", padding=3, fontsize="small", color=GREY)
        lettering = Lettering(rows["name"])
        ax.set_yticks(places, lettering.shorten_all(rows["name"], 36), **lettering.style)
        for label, is_dimension in zip(ax.get_yticklabels(), rows["is_dimension"], strict=True):
            label.set(**{"fontweight": "bold"} if is_dimension else {"fontsize": "small"})
        ax.set(xlabel=_AXIS_LABELS[kind], ylim=(places.max() + 0.8, places.min() - 0.8))
        ax.margins(x=0.12)
        ax.tick_params(axis="y", length=0)
        tidy(ax, "x")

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
