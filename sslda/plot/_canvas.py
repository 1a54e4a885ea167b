"""What the displays share: axes, colours, legends, and notes of what is left out."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sslda._validation import check_integer
from sslda.plot._extras import import_pyplot
from sslda.plot._lettering import Lettering

BLUE, PALE_BLUE, PALE_ORANGE, GREY = "#2b6ca3", "#b5d4ec", "#fbc98f", "#6f6f6f"


def axes_or_new(ax: Any, width: float, height: float) -> Any:
    """Return the user's axes, or those of a new figure of this many inches."""
    pyplot = import_pyplot()
    if ax is None:
        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    if not isinstance(ax, pyplot.Axes):
        raise ValueError(f"ax must be one matplotlib Axes, or None, not {ax!r:.80}.")
    return ax


def size_in_points(ax: Any) -> np.ndarray:
    return ax.bbox.size * 72 / ax.figure.dpi


def tidy(ax: Any, grid: str) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, alpha=0.3)
    ax.set_axisbelow(True)


def ordered_colours(count: int) -> np.ndarray:
    """Return colours for things that have an order: along the spectrum, ending in blue."""
    places = np.linspace(min(0.9, 0.12 + 0.35 * (count - 1)), 0.12, count)
    return 0.82 * import_pyplot().get_cmap("turbo")(places)[:, :3]  # its middle is too pale


def add_legend(
    ax: Any, handles: Sequence[Any], labels: Sequence[Any], lettering: Lettering, **options: Any
) -> None:
    """Add a legend. Unless `options` give its `loc`, it is beside the axes and hides nothing."""
    if not (is_inside := "loc" in options):
        options |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    # The labels go in afterwards, since matplotlib drops those that start with "_".
    legend = ax.legend(handles, ["?"] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=lettering.shorten(label, 44 if is_inside else 28), **lettering.style)
    legend.get_title().set(**lettering.style)


def keep_text_in_scale(ax: Any, texts: Iterable[Any], size: np.ndarray) -> None:
    """Scale the texts with the axes, for which they were sized at `size` points."""
    from sslda.plot._scaling import TextScaler

    ax.add_artist(TextScaler(texts, size))


def add_notes(ax: Any, notes: Sequence[str], lettering: Lettering | None = None) -> None:
    """Write small lines under the axes and their label."""
    if notes:
        ax.annotate(
            "\n".join(notes),
            (0, 0),
            (0, -5),
            xycoords=("axes fraction", ax.xaxis.label if ax.axison else "axes fraction"),
            textcoords="offset points",
            va="top",
            color=GREY,
            fontsize="small",
            annotation_clip=False,
            **(lettering.style if lettering else {}),
        )


def pick_largest(sizes: Any, name: str, most: int | None, lowest: int = 1) -> np.ndarray:
    """Return, in their own order, the positions of the largest sizes. `name` is that of `most`."""
    if most is not None:
        check_integer(name, most, lowest)
    return np.sort(np.argsort(-np.asarray(sizes, float), kind="stable")[:most])
