"""Which categories of one layer are taken for which."""

from collections import Counter
from typing import Any, Self

import numpy as np
import pandas as pd

from sslda._labels import NONE, Path, read_labels, split_path
from sslda._validation import check_integer, read_weights
from sslda.diagnostics import grades_of, separator_of
from sslda.metrics import accuracy_per_layer
from sslda.plot._canvas import GREY, add_notes, axes_or_new, pick_largest, size_in_points
from sslda.plot._lettering import Lettering
from sslda.plot._paths import join_path, read_root, sort_labels
from sslda.text import materialize

# Lengths are in points.
_FONT_SIZE = 9
_WIDEST_LABEL = 200


class LayerConfusionDisplay:
    """The confusion matrix of one layer of a category tree, or of flat labels such as grades.

    A cell shows its count, and is shaded by its share of the row.

    Parameters
    ----------
    counts : DataFrame
        True categories down and predicted ones across, in the order to draw them. The column ""
        counts the predictions that stop above the layer.
    layer : int, default=None
        The layer, for the title.
    separator : str or None, default="/"
        What separates the levels of a path. None makes labels flat.

    Attributes
    ----------
    image_ : matplotlib AxesImage
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> true, predicted = ["Games/Chess", "Games/Go", "News"], ["Games/Go", "Games/Go", "Games"]
    >>> LayerConfusionDisplay.from_predictions(true, predicted, layer=1).counts
           Games  News
    Games      2     0
    News       1     0
    """

    def __init__(
        self, counts: pd.DataFrame, *, layer: int | None = None, separator: str | None = "/"
    ) -> None:
        self.counts = counts
        self.layer = layer
        self.separator = separator

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: Any, **options: Any) -> Self:
        """Draw a fitted classifier's confusion on `X` and `y`, which it should not have seen.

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
        layer: int = 1,
        separator: str | None = "/",
        order: Any = None,
        sample_weight: Any = None,
        **options: Any,
    ) -> Self:
        """Draw the confusion of the rows whose true path reaches a layer.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            Paths or integers. A row whose true label is "", None or NaN is left out.
        layer : int, default=1
            Counted from the top.
        separator : str or None, default="/"
        order : list, default=None
            The labels in the order to draw them. None sorts paths by name, and grades by rank.
        sample_weight : array-like of shape (n_samples,), default=None
        **options
            Those of `plot`: `ax`, `root`, `max_categories` and `cmap`.
        """
        check_integer("layer", layer, 1)
        y_true, y_pred = materialize(y_true), materialize(y_pred)
        scores = accuracy_per_layer(
            y_true, y_pred, sample_weight=sample_weight, separator=separator
        )
        if layer > len(scores):
            raise ValueError(f"No true label reaches layer {layer}. Pass 1 to {len(scores)}.")
        true, predicted = (_nodes_in_layer(y, layer, separator) for y in (y_true, y_pred))
        weights = read_weights(sample_weight, read_labels(y_true).codes != NONE)
        cells: Counter[tuple[Any, Any]] = Counter()
        for row, column, weight in zip(true, predicted, weights, strict=True):
            if row != "" and weight:
                cells[row, column] += weight

        nodes = sort_labels({node for cell in cells for node in cell}, y_true, order, separator)
        columns = nodes + [""] * any(column == "" for _, column in cells)
        table = [[cells[row, column] for column in columns] for row in nodes]
        counts = pd.DataFrame(table, nodes, columns).astype(int if sample_weight is None else float)
        display = cls(counts, layer=layer if len(scores) > 1 else None, separator=separator)
        return display.plot(**options)

    def plot(
        self,
        ax: Any = None,
        *,
        root: str | None = None,
        max_categories: int | None = 25,
        cmap: Any = "Blues",
    ) -> Self:
        """Draw the matrix, and return this display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure that is large enough.
        root : str, default=None
            Draw only the categories under this one.
        max_categories : int or None, default=25
            The most categories to draw, of those with the most rows. None draws all. Predictions
            of the others share a column.
        cmap : str or matplotlib Colormap, default="Blues"
        """
        paths = {node: split_path(node, self.separator) for node in self.counts.index}
        top = read_root(root, paths.values(), self.separator)
        under = self.counts.loc[np.array([path[: len(top)] == top for path in paths.values()])]
        rows = under.iloc[pick_largest(under.sum(axis=1), "max_categories", max_categories)]
        cells, extra_names = _fold_columns(rows)
        shown = [paths[node] for node in rows.index]
        names = [join_path(path[len(top) :], self.separator) for path in shown]
        lettering = Lettering([*names, join_path(top, self.separator)])
        names = [lettering.fit(name, _WIDEST_LABEL, _FONT_SIZE) for name in names]

        side = max(260 / cells.shape[1], 23)
        margin = max(lettering.measure(name, _FONT_SIZE) for name in names + extra_names)
        size = side * np.array(cells.shape[::-1]) + [margin + 40, 0.72 * margin + 80]
        self.ax_ = axes_or_new(ax, *size / 72)
        self.figure_ = self.ax_.figure
        if ax is not None:
            side = min(size_in_points(ax) / cells.shape[::-1])
        self._draw_cells(cells, side, cmap)
        self._draw_borders(shown, bool(extra_names))
        self._label_axes(names, extra_names, side, lettering)

        title = [f"Layer {self.layer}"] * (self.layer is not None)
        title += [f"under {lettering.shorten(join_path(top, self.separator), 40)}"] * bool(top)
        self.ax_.set_title(" ".join(title), fontsize="medium", **lettering.style)
        notes = ["Shade: share of the row."]
        if self.layer not in (None, 1):
            notes.append("Rows count only if their true path reaches this layer.")
        if len(rows) < len(under):
            notes.append(f"Showing the largest {len(rows)} of {len(under)} categories.")
        add_notes(self.ax_, notes)
        return self

    def _draw_cells(self, cells: np.ndarray, side: float, cmap: Any) -> None:
        totals = cells.sum(axis=1, keepdims=True)
        shares = cells / np.where(totals > 0, totals, 1)
        # With square cells enforced, the layout can push long labels out of the figure.
        self.image_ = self.ax_.imshow(
            shares, cmap, aspect="auto", vmin=0, vmax=1, interpolation="nearest"
        )
        figures = {place: f"{round(n, 2):.10g}" for place, n in np.ndenumerate(cells) if n}
        longest = max(map(len, figures.values()), default=1)
        style = {"ha": "center", "va": "center", "fontsize": min(10, 1.3 * side / max(longest, 3))}
        for (row, column), figure in figures.items():
            is_dark = np.dot(self.image_.to_rgba(shares[row, column])[:3], [0.3, 0.6, 0.1]) < 0.5
            self.ax_.text(column, row, figure, color="white" if is_dark else "black", **style)

    def _draw_borders(self, paths: list[Path], has_extra_columns: bool) -> None:
        """Part the children of different parents, and the categories from the extra columns."""
        for place in range(1, len(paths)):
            if paths[place][:-1] != paths[place - 1][:-1]:
                self.ax_.axhline(place - 0.5, color=GREY, lw=0.4)
                self.ax_.axvline(place - 0.5, color=GREY, lw=0.4)
        if has_extra_columns:
            self.ax_.axvline(len(paths) - 0.5, color="black", lw=0.8)

    def _label_axes(
        self, names: list[str], extra_names: list[str], side: float, lettering: Lettering
    ) -> None:
        size, columns = min(_FONT_SIZE, 0.62 * side), names + extra_names
        style = {"fontsize": size, **lettering.style}
        self.ax_.set_yticks(range(len(names)), names, **style)
        if max(lettering.measure(name, size) for name in columns) > 0.9 * side:
            style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        self.ax_.set_xticks(range(len(columns)), columns, **style)
        self.ax_.set(xlabel="Predicted", ylabel="True")
        self.ax_.grid(False)


def _nodes_in_layer(y: Any, layer: int, separator: str | None) -> np.ndarray:
    """Return each row's node in a layer, and "" where its path ends above."""
    classes, codes = read_labels(y)
    nodes = []
    for label in classes.tolist():
        path = split_path(label, separator)
        node = join_path(path[:layer], separator) if isinstance(label, str) else label
        nodes.append(node if len(path) >= layer else "")
    return np.array([*nodes, ""], object)[codes]  # the code NONE finds the last


def _fold_columns(rows: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """Return a column for each row's category, then those for all else, and the latter's names."""
    columns = [rows.reindex(columns=rows.index, fill_value=0).to_numpy(float)]
    is_stopped = np.array([name == "" for name in rows.columns])
    is_other = ~is_stopped & ~rows.columns.isin(rows.index)
    names = []
    for name, is_in in ("(others)", is_other), ("(stops above)", is_stopped):
        if (total := rows.to_numpy(float)[:, is_in].sum(axis=1)).any():
            names.append(name)
            columns.append(total)
    return np.column_stack(columns), names
