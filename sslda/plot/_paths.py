"""Put paths in order, and find those under a root."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np

from sslda._labels import Path, read_labels, split_path
from sslda.quality import order_of_categories, rank_grades


def sort_labels(labels: Iterable[Any], y_true: Any, order: Any, separator: str | None) -> list[Any]:
    """Sort labels by `order`, as grades, or else as paths. Those that `order` lacks come last."""
    classes = read_labels(list(labels)).classes
    if order is None:
        order = order_of_categories(y_true) or rank_grades(classes, None)[0]
    if isinstance(order, str | set) or not isinstance(order, Iterable | None):
        raise ValueError(f"order must be a list of labels, not {order!r:.80}.")
    places: dict[Path, int] = {}
    for label in [] if order is None else np.array(list(order), object).tolist():
        for node in ancestry(split_path(label, separator)):
            places.setdefault(node, len(places))

    def key(label: Any) -> list[tuple[int, str]]:
        nodes = ancestry(split_path(label, separator))
        return [(places.get(node, len(places)), node[-1]) for node in nodes]

    return sorted(classes.tolist(), key=key)


def ancestry(path: Path) -> list[Path]:
    """Return the nodes from layer 1 down to a path."""
    return [path[: end + 1] for end in range(len(path))]


def join_path(path: Path, separator: str | None) -> str:
    return (separator or "").join(path)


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
