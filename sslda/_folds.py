"""Folds for cross-fitting the indexes that read grades."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sslda._labels import NONE

# With more, a row's index nears the total of its near-copies' grades less its own, from which a
# forest can work that grade out. Ten folds were no more accurate.
_N_FOLDS = 3


def cross_fitting_folds(
    documents: Iterable[Hashable], codes: np.ndarray, random_state: Any
) -> np.ndarray:
    """Return each row's fold. Grades are spread evenly, and copies of a document stay together."""
    number_of: dict[Hashable, int] = {}
    originals = np.array([number_of.setdefault(each, len(number_of)) for each in documents])
    grades = np.full(len(number_of), NONE)
    np.maximum.at(grades, originals, codes)
    order = np.lexsort([check_random_state(random_state).random_sample(len(grades)), grades])
    return np.argsort(order)[originals] % _N_FOLDS
