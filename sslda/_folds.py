"""Folds for cross-fitting the indexes that read grades."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sslda._labels import NONE

_MAX_FOLDS = 10


def cross_fitting_folds(
    documents: Iterable[Hashable], codes: np.ndarray, random_state: Any
) -> np.ndarray:
    """Return each row's fold. Grades are spread evenly, and copies of a document stay together.

    A fold that lacks a grade would tell which its rows are not, so few rows get few folds.
    """
    number_of: dict[Hashable, int] = {}
    originals = np.array([number_of.setdefault(each, len(number_of)) for each in documents])
    grades = np.full(len(number_of), NONE)
    np.maximum.at(grades, originals, codes)
    sizes = np.unique(grades[grades != NONE], return_counts=True)[1]
    n_folds = np.clip(int(np.median(sizes)), 2, _MAX_FOLDS) if len(sizes) else _MAX_FOLDS
    order = np.lexsort([check_random_state(random_state).random_sample(len(grades)), grades])
    return np.argsort(order)[originals] % n_folds
