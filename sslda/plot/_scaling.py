"""Keep a diagram's text in proportion to its axes. This imports matplotlib."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist

from sslda.plot._canvas import size_in_points

_MOST_GROWTH = 1.5


class TextScaler(Artist):
    """Sizes texts just before they are drawn, since a layout or a window can resize their axes.

    The texts have their present sizes when the axes measure `size` points.
    """

    zorder = -np.inf

    def __init__(self, texts: Iterable[Any], size: np.ndarray) -> None:
        super().__init__()
        self._font_sizes = {text: text.get_fontsize() for text in texts}
        self._size, self._scale = size, 1.0
        for artist in self, *self._font_sizes:
            artist.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        scale = min(_MOST_GROWTH, *size_in_points(self.axes) / self._size)
        if not np.isclose(scale, self._scale):
            self._scale = scale
            for text, font_size in self._font_sizes.items():
                text.set_fontsize(max(1, font_size * scale))
