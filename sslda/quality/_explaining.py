"""Share out, among the indexes, the gap in score between an article and a better one."""

from collections.abc import Callable

import numpy as np

_ORDERS = 32
_CELLS_PER_CALL = 2**22


def share_gain(
    score: Callable[[np.ndarray], np.ndarray], values: np.ndarray, typical: np.ndarray
) -> np.ndarray:
    """Return each column's Shapley value in the move from `values` to `typical`.

    Indexes overlap, so changing one alone does little. Here they change one after another, in
    several random orders, and each is credited with its mean step. The steps add up to the gap.
    """
    n_columns = len(values)
    turns = np.random.default_rng(0).random((_ORDERS // 2, n_columns)).argsort(axis=1)
    turns = np.concatenate([turns, n_columns - 1 - turns])  # reversed orders cancel some noise
    orders, stages = np.divmod(np.arange(_ORDERS * (n_columns + 1)), n_columns + 1)
    step = max(1, _CELLS_PER_CALL // n_columns)
    scores = []
    for start in range(0, len(orders), step):
        rows = slice(start, start + step)
        scores.append(score(np.where(turns[orders[rows]] < stages[rows, None], typical, values)))
    steps = np.diff(np.concatenate(scores).reshape(_ORDERS, -1))
    return np.take_along_axis(steps, turns, axis=1).mean(axis=0)
