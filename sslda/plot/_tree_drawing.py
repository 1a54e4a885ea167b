"""Draw a tree's branches as linked boxes, each filled as far as its value. Lengths are points."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from sslda._labels import Path
from sslda.plot._canvas import GREY
from sslda.plot._lettering import Lettering
from sslda.plot._tree_layout import Node, deal_into_columns

_FONT_SIZE = 9
_FIGURE_SIZE = 8
_ROW, _BOX, _PAD, _LINK, _COLUMN_GAP = 18, 15, 4, 14, 22
_WIDEST_NAME = 130
_MOST_COLUMNS = 8


class Box(NamedTuple):
    share: float
    figure: str
    colour: Any


class TreeDrawing:
    """The measured boxes of some branches, in as many columns as suit the room."""

    def __init__(
        self,
        branches: Sequence[Node],
        boxes: Mapping[Path, Box],
        lettering: Lettering,
        n_columns: int | None,
        room: np.ndarray,
    ) -> None:
        self.boxes, self.lettering = boxes, lettering
        self.names: dict[Path, str] = {}
        self.needs: dict[Path, float] = {}
        for node in (node for branch in branches for node in branch.walk()):
            label = f"+ {node.n_hidden} more" if node.n_hidden else node.path[-1]
            name = self.names[node.path] = lettering.fit(label, _WIDEST_NAME, _FONT_SIZE)
            width = lettering.measure(name, _FONT_SIZE)
            if not node.n_hidden:
                width += 2 * _PAD + lettering.measure(boxes[node.path].figure, _FIGURE_SIZE)
            self.needs[node.path] = 1.08 * width + 2 * _PAD  # hinting can widen text a little

        def scale_with(count: int) -> float:
            return min(1, *room / self._arrange(branches, count))

        best = n_columns or max(range(1, _MOST_COLUMNS + 1), key=scale_with)
        self.size = self._arrange(branches, best)

    def _arrange(self, branches: Sequence[Node], n_columns: int) -> np.ndarray:
        """Set each node's left edge and width, and return the size of the whole."""
        columns, n_rows = deal_into_columns(branches, n_columns)
        self.spans: list[tuple[Node, float, float]] = []
        left = 0.0
        for column in columns:
            nodes = [node for branch in column for node in branch.walk()]
            layers = sorted({len(node.path) for node in nodes})
            widths = [
                max(self.needs[node.path] for node in nodes if len(node.path) == layer)
                for layer in layers
            ]
            lefts = list(accumulate((width + _LINK for width in widths), initial=left))
            for node in nodes:
                place = layers.index(len(node.path))
                self.spans.append((node, lefts[place], widths[place]))
            left = lefts[-1] - _LINK + _COLUMN_GAP
        return np.array([left - _COLUMN_GAP, n_rows * _ROW])

    def draw(self, ax: Any) -> dict[Path, Any]:
        """Draw on axes whose unit is a point. Return each node's filled rectangle."""
        from matplotlib.collections import LineCollection
        from matplotlib.colors import to_rgb
        from matplotlib.patches import Rectangle

        links, bars = [], {}
        name_style = {"fontsize": _FONT_SIZE, **self.lettering.style}
        figure_style = name_style | {"fontsize": _FIGURE_SIZE, "color": "#333333"}
        for node, left, width in self.spans:
            middle, right = (node.row + 0.5) * _ROW, left + width
            baseline, corner = middle + 0.35 * _FONT_SIZE, (left, middle - _BOX / 2)
            ink = GREY if node.n_hidden else "black"
            ax.text(left + _PAD, baseline, self.names[node.path], color=ink, **name_style)
            if node.n_hidden:
                continue
            share, figure, colour = self.boxes[node.path]
            ax.text(right - _PAD, baseline, figure, ha="right", **figure_style)
            tint = 0.7 + 0.3 * np.array(to_rgb(colour))
            ax.add_artist(Rectangle(corner, width, _BOX, fc=tint, lw=0))
            bars[node.path] = ax.add_artist(Rectangle(corner, share * width, _BOX, fc=colour, lw=0))
            fork = right + _LINK / 2
            for end in ((child.row + 0.5) * _ROW for child in node.children):
                links.append([(right, middle), (fork, middle), (fork, end), (right + _LINK, end)])
        ax.add_collection(LineCollection(links, colors="#aaaaaa", lw=0.8), autolim=False)
        return bars
