"""What the displays share: the optional imports, axes, colours, and the order of labels."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from sslda._labels import Path, read_labels, split_path
from sslda._validation import check_integer
from sslda.diagnostics import separator_of, unwrap
from sslda.quality import order_of_categories, rank_grades

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # matplotlib is optional, and imported only to draw

BLUE, PALE_BLUE, PALE_ORANGE, GREY = "#2b6ca3", "#b5d4ec", "#fbc98f", "#6f6f6f"


class ClassifierDisplay:
    """A display of true and predicted labels."""

    from_predictions: Any

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, X: Any, y: Any, **options: Any) -> Self:
        """Draw a fitted classifier's predictions against the true labels.

        Parameters
        ----------
        estimator : classifier
            It may be a Pipeline or a search.
        X, y : array-like
            Rows and their true labels, which `estimator` should not have seen.
        **options
            Those of `from_predictions`. `separator` and `order` default to the classifier's.
        """
        grades = getattr(unwrap(estimator)[1], "grades_", None)
        defaults = {"separator": separator_of(estimator), "order": grades}
        return cls.from_predictions(y, estimator.predict(X), **defaults | options)


def import_extra(module: str, extra: str, advice: str = "") -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which could not be imported ({error}). "
            f'{advice}Install sslda\'s extra "{extra}": in a clone, pip install ".[{extra}]"'
        ) from error


def import_pyplot() -> ModuleType:
    return import_extra("matplotlib.pyplot", "plot")


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the user's axes, or those of a new figure of this many inches."""
    pyplot = import_pyplot()
    if ax is None:
        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    if not isinstance(ax, pyplot.Axes):
        raise ValueError(f"ax must be one matplotlib Axes, or None, not {ax!r:.80}.")
    return ax


def size_in_points(ax: Axes) -> np.ndarray:
    return np.asarray(ax.bbox.size) * 72 / ax.figure.dpi


def despine(ax: Axes, grid: Literal["x", "y"]) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, alpha=0.3)
    ax.set_axisbelow(True)


def ordered_colours(count: int) -> np.ndarray:
    """Return colours for things that have an order: along the spectrum, ending in blue."""
    positions = np.linspace(min(0.9, 0.12 + 0.35 * (count - 1)), 0.12, count)
    return 0.82 * import_pyplot().get_cmap("turbo")(positions)[:, :3]  # its middle is too pale


def pick_largest(sizes: Any, name: str, limit: int | None, lowest: int = 1) -> np.ndarray:
    """Return, in their own order, the positions of the largest sizes. `name` is that of `limit`."""
    if limit is not None:
        check_integer(name, limit, lowest)
    return np.sort(np.argsort(-np.asarray(sizes, float), kind="stable")[:limit])


def sort_labels(labels: Iterable[Any], y_true: Any, order: Any, separator: str | None) -> list[Any]:
    """Sort labels by `order`, as grades, or else as paths. Those that `order` lacks come last."""
    classes = read_labels(list(labels)).classes
    if order is None:
        order = order_of_categories(y_true) or rank_grades(classes, None)[0]
    if isinstance(order, str | set) or not isinstance(order, Iterable | None):
        raise ValueError(f"order must be a list of labels, not {order!r:.80}.")
    positions: dict[Path, int] = {}
    for label in [] if order is None else np.array(list(order), object).tolist():
        for node in ancestry(split_path(label, separator)):
            positions.setdefault(node, len(positions))

    def key(label: Any) -> list[tuple[int, str]]:
        nodes = ancestry(split_path(label, separator))
        return [(positions.get(node, len(positions)), node[-1]) for node in nodes]

    return sorted(classes.tolist(), key=key)


def read_root(root: Any, paths: Iterable[Path], separator: str | None) -> Path:
    """Return the path of `root`, which some of `paths` must lie under. None is above them all."""
    if root is None:
        return ()
    parents = {node for path in paths for node in ancestry(path[:-1])}
    if (path := split_path(root, separator)) in parents:
        return path
    names = sorted(join_path(parent, separator) for parent in parents)
    examples = get_close_matches(str(root), names, cutoff=0)
    fix = f"Pass one such as {examples!r:.200}, or None" if examples else "Leave it out"
    raise ValueError(f"root={root!r:.80} has no category under it to draw. {fix}.")


def ancestry(path: Path) -> list[Path]:
    """Return the nodes from layer 1 down to a path."""
    return [path[: end + 1] for end in range(len(path))]


def join_path(path: Path, separator: str | None) -> str:
    return (separator or "").join(path)
