"""The categories that labels and seeds name, and each training page's place among them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sslda._labels import NONE, Label, LabelTree, read_labels, read_target, split_path


class Categories(NamedTuple):
    classes: np.ndarray
    tree: LabelTree

    def labels(self, codes: np.ndarray) -> np.ndarray:
        """Return labels as the LDA reads them. It would take the number -1 for no label."""
        labels = self.classes.tolist()
        if -1 in labels:
            labels = [str(label) for label in labels]
        return np.array([*labels, None], dtype=object)[codes]


def read_categories(
    y: Any, n_rows: int, seed_keys: list[Label], separator: str | None
) -> tuple[Categories, np.ndarray]:
    """Return the classes and each page's code. A seed key is a class unless it is above one."""
    if isinstance(y, Iterator):  # it is read twice
        y = list(y)
    if seed_keys and (y is None or _is_blank(y, n_rows)):
        labels, codes = [], np.full(n_rows, NONE)
    elif y is None:
        raise ValueError(
            "PageClassifier requires y to be passed, but the target y is None. "
            "Label some pages, or pass seed_words."
        )
    else:
        found, codes = read_target(y, n_rows)
        labels = found.tolist()

    # The key "3" means the integer label 3, and the key 3 the label "3".
    by_name = {str(label): label for label in [*seed_keys, *labels]}
    paths = {name: split_path(label, separator) for name, label in by_name.items()}
    inner = {path[:end] for path in paths.values() for end in range(1, len(path))}
    names = {name for name in by_name if paths[name] not in inner} | set(map(str, labels))
    named = [by_name[name] for name in names]
    if len({isinstance(label, str) for label in named}) > 1:
        raise ValueError(
            f"The keys of seed_words, such as {seed_keys[0]!r}, and the labels mix strings and "
            "numbers. Key the seeds as y is. Voting, Stacking, Bagging and scikit-learn's "
            "cross_val_predict recode y to integers; for the last, use "
            "sslda.model_selection.cross_val_predict."
        )
    classes, recoded = read_labels([*labels, *named])
    codes = np.append(recoded[: len(labels)], NONE)[codes]
    return Categories(classes, LabelTree(classes, separator)), codes


def _is_blank(y: Any, n_rows: int) -> bool:
    classes, codes = read_labels(y)
    return len(classes) == 0 and len(codes) == n_rows


def true_classes(tree: LabelTree, codes: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Mark each row's class; if its fold never saw that, the nearest relatives that it saw."""
    is_true = is_known & (codes[:, np.newaxis] == np.arange(is_known.shape[1]))
    paths = tree.class_paths
    for row in np.flatnonzero(~is_true.any(axis=1)):
        shared = ((paths == paths[codes[row]]) & (paths != NONE)).sum(axis=1) * is_known[row]
        is_true[row] = shared >= max(1, shared.max())
    return is_true
