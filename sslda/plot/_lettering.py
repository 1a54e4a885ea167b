"""Draw users' text as it is: never as mathtext, and in fonts that have its characters."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import Any

from sslda.plot._extras import import_pyplot

# Fonts that go well with matplotlib's own are tried first.
_PREFERRED = "Sans CJK SC|Source Han Sans|PingFang|Hiragino Sans|YaHei|WenQuanYi|Hei", "Sans"
# These map characters to placeholders or to mathematical signs.
_MISLEADING = re.compile(r"Last ?Resort|Adobe Blank|^cm[a-z]+10$|^STIX(?:NonUni|Size)")
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_MISSING = "□"
_ELLIPSIS = "…"


class Lettering:
    """How to write the labels of one picture. Pass `style` to whatever draws one of them."""

    def __init__(self, labels: Iterable[Any]) -> None:
        families = list(import_pyplot().rcParams["font.family"])
        missing = set("".join(map(_one_line, labels)) + _ELLIPSIS + _MISSING)
        for family in families:
            missing -= _characters_of(family, missing)
        candidates = _installed_families()
        while missing and (family := next(candidates, None)):
            if found := _characters_of(family, missing):
                families.append(family)
                missing -= found
        if missing:
            warnings.warn(
                f"No installed font has the characters {''.join(sorted(missing)[:10])!r}, so they "
                "are drawn as boxes. Install one that has, and draw again. For Chinese, Japanese "
                "and Korean that is Noto Sans CJK: on Debian or Ubuntu, apt install fonts-noto-cjk",
                UserWarning,
                stacklevel=3,
            )
        # Left in, each would draw a warning of matplotlib's whenever the figure is rendered.
        self._boxes = dict.fromkeys(map(ord, missing), _MISSING)
        self.style: dict[str, Any] = {"fontfamily": families, "parse_math": False, "usetex": False}

    def shorten(self, label: Any, width: int) -> str:
        """Cut out the middle of a label that is wider than this many Latin letters."""
        text = _one_line(label)
        widths = [2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text]
        if sum(widths) > width:
            # The end of a path tells more than its start.
            head = sum(total <= width * 2 // 5 for total in accumulate(widths))
            room = width - 1 - sum(widths[:head])
            tail = sum(total <= room for total in accumulate(reversed(widths)))
            text = text[:head] + _ELLIPSIS + text[len(text) - tail :]
        return text.translate(self._boxes)

    def shorten_all(self, labels: Iterable[Any], width: int) -> list[str]:
        return [self.shorten(label, width) for label in labels]

    def fit(self, label: Any, points: float, size: float) -> str:
        """Shorten a label until it is no wider than this many points."""
        width = int(points / size * 3)  # few letters are narrower than a third of their height
        text = self.shorten(label, width)
        # No letter is much wider than it is high, which spares most words the measuring.
        while len(text) * size > points and self.measure(text, size) > points and width > 3:
            width -= 1
            text = self.shorten(label, width)
        return text

    def measure(self, text: str, size: float) -> float:
        """Return the width of a line of text, in points."""
        from matplotlib.font_manager import FontProperties
        from matplotlib.textpath import text_to_path

        font = FontProperties(family=self.style["fontfamily"], size=size)
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def _one_line(label: Any) -> str:
    return _INVISIBLE.sub(" ", str(label))


def _characters_of(family: str, wanted: set[str]) -> set[str]:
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
        _add_font(path)
    upright = [font for font in fontManager.ttflist if font.style == "normal"]
    # Asking for a family that has no regular weight makes matplotlib log a complaint.
    regular = {font.name for font in upright if font.weight in (400, "normal", "regular")}
    names = {font.name for font in upright if not _MISLEADING.search(font.name)}
    yield from sorted(
        names,
        key=lambda name: (
            name not in regular,
            [not re.search(pattern, name) for pattern in _PREFERRED],
            name,
        ),
    )


@cache
def _add_font(path: str) -> None:
    from matplotlib.font_manager import fontManager

    with suppress(OSError, RuntimeError, ValueError):  # damaged, or bitmaps only
        fontManager.addfont(path)
