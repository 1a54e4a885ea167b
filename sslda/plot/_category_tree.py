"""The category tree, with each category's accuracy or one page's probabilities."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from sslda._labels import Path, split_path
from sslda._validation import check_integer, count_rows
from sslda.diagnostics import grades_of, node_report, separator_of, unwrap
from sslda.plot._canvas import (
    GREY,
    PALE_BLUE,
    PALE_ORANGE,
    axes_or_new,
    keep_text_in_scale,
    size_in_points,
)
from sslda.plot._extras import import_pyplot
from sslda.plot._lettering import Lettering
from sslda.plot._paths import ancestry, join_path, read_root, sort_labels
from sslda.plot._tree_drawing import Box, TreeDrawing
from sslda.plot._tree_layout import grow_branches
from sslda.text import materialize

# Lengths are in points.
_USUAL_ROOM = np.array([800, 480])
_CAPTION_LINE = 13
_CAPTION_SIZE = 8.5


class CategoryTreeDisplay:
    """A tree of categories, each a box that is filled as far as its accuracy or probability.

    A category's accuracy is the share of the rows at or below it that are predicted at or below
    it, which is the `recall` of `sslda.diagnostics.node_report`.

    Parameters
    ----------
    values : Series or dict
        From each node's path to a number from 0 to 1. Siblings are drawn in this order.
    support : Series or dict, default=None
        Each node's number of rows. With it, `values` are accuracies; without, probabilities.
    predicted : str or int, default=None
        A path to mark as the prediction.
    separator : str or None, default="/"
        What separates the levels of a path. None makes labels flat.

    Attributes
    ----------
    bars_ : dict
        From the path of each node that is drawn to the matplotlib Rectangle that fills its box.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> true, predicted = ["Games/Chess", "Games/Poker", "News"], ["Games/Chess", "Games", "News"]
    >>> display = CategoryTreeDisplay.from_predictions(true, predicted)
    >>> display.values.to_dict()
    {'Games': 1.0, 'Games/Chess': 1.0, 'Games/Poker': 0.0, 'News': 1.0}
    """

    def __init__(
        self,
        values: pd.Series | Mapping[Any, float],
        *,
        support: pd.Series | Mapping[Any, float] | None = None,
        predicted: Any = None,
        separator: str | None = "/",
    ) -> None:
        self.values = values
        self.support = support
        self.predicted = predicted
        self.separator = separator

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, **options: Any) -> Self:
        """Draw a fitted classifier's accuracy on `X` and `y`, which it should not have seen.

        It may be a Pipeline or a search. `options` are those of `from_predictions`.
        """
        known = {"separator": separator_of(estimator), "order": grades_of(estimator)}
        return cls.from_predictions(y, estimator.predict(X), **known | options)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        separator: str | None = "/",
        order: Any = None,
        sample_weight: Any = None,
        **options: Any,
    ) -> Self:
        """Draw the accuracy of each category on a true path.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            Paths or integers. A row whose true label is "", None or NaN is left out.
        separator : str or None, default="/"
        order : list, default=None
            The labels in the order to draw them. None sorts paths by name, and grades by rank.
        sample_weight : array-like of shape (n_samples,), default=None
        **options
            Those of `plot`: `ax`, `root`, `max_nodes` and `n_columns`.
        """
        y_true = materialize(y_true)
        report = node_report(y_true, y_pred, separator=separator, sample_weight=sample_weight)
        report = report.reindex(sort_labels(report.index, y_true, order, separator))
        report = report[report["support"] > 0]
        return cls(report["recall"], support=report["support"], separator=separator).plot(**options)

    @classmethod
    def from_page(cls, estimator: Any, page: Any, **options: Any) -> Self:
        """Draw the probability that one page lies at or below each category, the likeliest first.

        Parameters
        ----------
        estimator : classifier
            A fitted `PageClassifier` or `HierarchicalForestClassifier`, or a Pipeline or search
            that ends in one.
        page : str, bytes or one row
            One of what `estimator` takes.
        **options
            Those of `plot`. Here `max_nodes` is 12 unless it is given.
        """
        transformers, classifier = unwrap(estimator)
        if not hasattr(classifier, "predict_node_proba"):
            raise ValueError(
                f"{type(classifier).__name__} has no tree of probabilities. Pass a PageClassifier "
                "or a HierarchicalForestClassifier, or a Pipeline or search that ends in one."
            )
        X = _as_one_row(page)
        for transformer in transformers:
            X = transformer.transform(X)
        chances = classifier.predict_node_proba(X).iloc[0].rename("probability")
        display = cls(
            chances.sort_values(ascending=False, kind="stable"),
            predicted=classifier.predict(X).tolist()[0],
            separator=classifier.separator,
        )
        options.setdefault("max_nodes", 12)
        return display.plot(**options)

    def plot(
        self,
        ax: Any = None,
        *,
        root: str | None = None,
        max_nodes: int | None = 60,
        n_columns: int | None = None,
    ) -> Self:
        """Draw the tree, and return this display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The text is scaled to fit it. None makes a new figure that is large enough.
        root : str, default=None
            Draw only what lies under this category.
        max_nodes : int or None, default=60
            The most categories to draw: those with the most rows, or the likeliest. None is all.
        n_columns : int, default=None
            The most columns to deal the top branches into. None chooses what fits best.
        """
        import_pyplot()
        for name, value in ("max_nodes", max_nodes), ("n_columns", n_columns):
            if value is not None:
                check_integer(name, value, 1)
        boxes, weights = self._read_nodes()
        top = read_root(root, weights, self.separator)
        weights = {path: weight for path, weight in weights.items() if top in _above(path)}
        branches = grow_branches(weights, top, max_nodes)
        shown = [node.path for branch in branches for node in branch.walk() if not node.n_hidden]
        lettering = Lettering([*(path[-1] for path in shown), join_path(top, self.separator)])
        under = lettering.shorten(join_path(top, self.separator), 50)
        caption = self._caption(under, shown, len(weights))

        room = _USUAL_ROOM if ax is None else size_in_points(axes_or_new(ax, 0, 0))
        drawing = TreeDrawing(branches, boxes, lettering, n_columns, room)
        if lettering.measure(" ".join(caption), _CAPTION_SIZE) < drawing.size[0]:
            caption = [" ".join(caption)]
        width = max(drawing.size[0], *(lettering.measure(line, _CAPTION_SIZE) for line in caption))
        size = np.array([width + 2, drawing.size[1] + _CAPTION_LINE * (len(caption) + 0.5)])
        self.ax_ = axes_or_new(ax, *(size + 6) / 72)  # the layout keeps 3 points on each side
        self.figure_ = self.ax_.figure
        if ax is not None:
            size = room / min(1.3, *room / size)  # take the shape of the axes
        self.ax_.set(xlim=(0, size[0]), ylim=(size[1], 0))
        self.ax_.set_axis_off()

        n_earlier = len(self.ax_.texts)
        bars = drawing.draw(self.ax_)
        self.bars_ = {join_path(path, self.separator): bar for path, bar in bars.items()}
        style = {"va": "top", "color": GREY, "fontsize": _CAPTION_SIZE, **lettering.style}
        self.ax_.text(0, drawing.size[1] + _CAPTION_LINE / 2, "\n".join(caption), **style)
        keep_text_in_scale(self.ax_, self.ax_.texts[n_earlier:], size)
        return self

    def _read_nodes(self) -> tuple[dict[Path, Box], dict[Path, float]]:
        """Return each node's box, and its claim to a place in the picture."""
        from matplotlib.colors import LinearSegmentedColormap

        stops = [(0, "#f2998a"), (0.45, "#f9c199"), (0.65, "#fbe9a8"), (0.82, "#c5e5b4")]
        colour_of = LinearSegmentedColormap.from_list("accuracy", [*stops, (1, "#a3d3ea")])
        values = self._by_path(self.values)
        if not values or not all(0 <= value <= 1 + 1e-6 for value in values.values()):
            raise ValueError("values must give each of one or more paths a number from 0 to 1.")
        if absent := [node for path in values for node in ancestry(path) if node not in values]:
            name = join_path(absent[0], self.separator)
            raise ValueError(f"values lacks {name!r:.80}. Give the inner nodes a value too.")
        values = {node: values[node] for path in values for node in ancestry(path)}
        marked = self._predicted_nodes()

        support = None if self.support is None else self._by_path(self.support)
        if support is not None and support.keys() != values.keys():
            raise ValueError("support must have the same paths as values.")
        boxes = {}
        for path, value in values.items():
            figure = _as_percent(value)
            if support is not None:
                figure += f" of {round(support[path], 2):,.10g}"
            colour = PALE_BLUE if support is None else colour_of(value)
            boxes[path] = Box(value, figure, PALE_ORANGE if path in marked else colour)
        weights = {path: np.inf if path in marked else (support or values)[path] for path in values}
        return boxes, weights

    def _predicted_nodes(self) -> list[Path]:
        return (
            [] if self.predicted is None else ancestry(split_path(self.predicted, self.separator))
        )

    def _by_path(self, numbers: Any) -> dict[Path, float]:
        return {split_path(node, self.separator): float(value) for node, value in numbers.items()}

    def _caption(self, under: str, shown: list[Path], n_nodes: int) -> list[str]:
        is_accuracy = self.support is not None
        what = "Accuracy on the rows of each category" if is_accuracy else "Probability by category"
        lines = [f"{what} under {under}." if under else f"{what}."]
        if set(self._predicted_nodes()) & set(shown):
            lines.append("The prediction is orange.")
        if len(shown) < n_nodes:
            which = "largest" if is_accuracy else "likeliest"
            lines.append(f"Showing the {which} {len(shown)} of {n_nodes} categories.")
        return lines


def _above(path: Path) -> list[Path]:
    return [(), *ancestry(path[:-1])]


def _as_percent(share: float) -> str:
    """Keep 0% and 100% for shares that are exactly so."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _as_one_row(page: Any) -> Any:
    if isinstance(page, str | bytes):
        return [page]
    if isinstance(page, pd.Series) and pd.api.types.is_numeric_dtype(page):
        return page.to_frame().T
    if isinstance(page, list | np.ndarray) and np.ndim(page) == 1:
        page = page if all(isinstance(item, str | bytes) for item in page) else [page]
    if not hasattr(page, "__len__") or count_rows(page) != 1:
        raise ValueError("page must be one page: a string, bytes, or one row of X.")
    return page
