"""Draw users' text as it is: never as mathtext, and in fonts that have its characters."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np

from sslda.plot._common import GREY, Axes, import_pyplot, size_in_points

_PREFERRED_FONTS = re.compile("Sans CJK SC|Source Han Sans|PingFang|Hiragino Sans|WenQuanYi|Hei")
# These map characters to placeholders or to mathematical signs.
_SYMBOL_FONTS = re.compile(r"Last ?Resort|Adobe Blank|^cm[a-z]+10$|^STIX(?:NonUni|Size)")
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_MISSING, _ELLIPSIS = "□", "…"
_MAX_TEXT_SCALE = 1.5
#: For crowded tick labels.
SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}


class LabelStyle:
    """How to write the labels of one picture. Pass `font` to whatever draws one of them.

    Its families are matplotlib's font fallback list: those of `rcParams`, then as many installed
    ones as the labels need.
    """

    def __init__(self, labels: Iterable[Any]) -> None:
        families = list(import_pyplot().rcParams["font.family"])
        missing = set(_INVISIBLE.sub(" ", "".join(map(str, labels))) + _ELLIPSIS + _MISSING)
        for family in chain(families.copy(), _installed_families()):
            if found := _characters_in(family, missing):
                families += [] if family in families else [family]
                missing -= found
            if not missing:
                break
        else:
            warnings.warn(
                f"No installed font has the characters {''.join(sorted(missing)[:10])!r}, so they "
                "are drawn as boxes. Install one that has, and draw again. For Chinese, Japanese "
                "and Korean that is Noto Sans CJK: on Debian or Ubuntu, apt install fonts-noto-cjk",
                UserWarning,
                stacklevel=3,
            )
        # Left in, each would raise a warning of matplotlib's whenever the figure is rendered.
        self._boxes = dict.fromkeys(map(ord, missing), _MISSING)
        self.font: dict[str, Any] = {"fontfamily": families, "parse_math": False, "usetex": False}

    def shorten(self, label: Any, width: int) -> str:
        """Return a label on one line, without its middle if it is over `width` Latin letters."""
        text = _INVISIBLE.sub(" ", str(label))
        widths = [2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text]
        if sum(widths) > width:
            # The end of a path tells more than its start.
            head = sum(total <= width * 2 // 5 for total in accumulate(widths))
            remaining = width - 1 - sum(widths[:head])
            tail = sum(total <= remaining for total in accumulate(reversed(widths)))
            text = text[:head] + _ELLIPSIS + text[len(text) - tail :]
        return text.translate(self._boxes)

    def width(self, texts: Iterable[str], size: float) -> float:
        """Return the width of the widest text, in points."""
        from matplotlib.font_manager import FontProperties
        from matplotlib.textpath import text_to_path

        font = FontProperties(family=self.font["fontfamily"], size=size)
        measure = text_to_path.get_text_width_height_descent
        return max((measure(text, font, ismath=False)[0] for text in texts), default=0)


def scale_text_with_axes(ax: Axes, texts: Iterable[Any], size: np.ndarray) -> None:
    """Keep texts in proportion if a layout or a window resizes the axes from `size` points."""
    from matplotlib.artist import Artist

    # An artist that is drawn first is the one hook between the layout and the texts' drawing.
    hook: Any = Artist()
    hook.draw = _TextScaler(ax, size, {text: text.get_fontsize() for text in texts})
    ax.add_artist(hook).set_zorder(-np.inf)
    for artist in hook, *hook.draw.font_sizes:
        artist.set_in_layout(False)


@dataclass
class _TextScaler:
    ax: Axes
    size: np.ndarray
    font_sizes: dict[Any, float]
    scale: float = 1.0

    def __call__(self, renderer: Any) -> None:
        scale = min(_MAX_TEXT_SCALE, *size_in_points(self.ax) / self.size)
        if not np.isclose(scale, self.scale):
            self.scale = scale
            for text, font_size in self.font_sizes.items():
                text.set_fontsize(max(1, font_size * scale))


def add_legend(
    ax: Axes, handles: Sequence[Any], labels: Sequence[Any], style: LabelStyle, **options: Any
) -> None:
    """Add a legend. Unless `options` give its `loc`, it is beside the axes and hides nothing."""
    if not (is_inside := "loc" in options):
        options |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    # The labels go in afterwards, since matplotlib drops those that start with "_".
    legend = ax.legend(handles, ["?"] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=style.shorten(label, 44 if is_inside else 28), **style.font)
    legend.get_title().set(**style.font)


def add_notes(ax: Axes, notes: Sequence[str], **font: Any) -> None:
    """Write small lines under the label of the x axis."""
    anchor = "axes fraction", ax.xaxis.label
    note = ax.annotate("\n".join(notes), (0, 0), (0, -5), anchor, "offset points", **font)
    note.set(va="top", color=GREY, fontsize="small", annotation_clip=False)


def _characters_in(family: str, wanted: set[str]) -> set[str]:
    from matplotlib.font_manager import FontProperties, findfont, get_font

    try:
        font = get_font(findfont(FontProperties(family=[family]), fallback_to_default=False))
    except (OSError, RuntimeError, ValueError):  # the font is gone or damaged
        return set()
    return {character for character in wanted if font.get_char_index(ord(character))}


def _installed_families() -> Iterator[str]:
    from matplotlib.font_manager import findSystemFonts, fontManager

    yield "DejaVu Sans"  # matplotlib's own, which is quick to find
    # Its list of fonts is cached on disk, and lacks those that were installed later.
    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # damaged, or bitmaps only
            fontManager.addfont(path)
    upright = [font for font in fontManager.ttflist if font.style == "normal"]
    # Asking for a family that has no regular weight makes matplotlib log a complaint.
    regular = {font.name for font in upright if font.weight in (400, "normal", "regular")}
    yield from sorted(
        {font.name for font in upright if not _SYMBOL_FONTS.search(font.name)},
        key=lambda n: (n not in regular, not _PREFERRED_FONTS.search(n), "Sans" not in n, n),
    )
