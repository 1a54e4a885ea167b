"""Why a page got its class, and which pages would teach the most."""

from itertools import compress

import numpy as np


def strongest(names: np.ndarray, weights: np.ndarray, n: int) -> dict[str, float]:
    """Return the `n` names of the largest positive weights. A name may come several times."""
    distinct, where = np.unique(names, return_inverse=True)
    totals = np.bincount(where, weights, len(distinct))
    top = np.argsort(-totals, kind="stable")[:n]
    return {distinct[each]: round(float(totals[each]), 3) for each in top if totals[each] > 0}


def labelling_order(chances: np.ndarray, texts: list[str], is_labelled: np.ndarray) -> np.ndarray:
    """Rank the unlabelled rows: close calls first, in turns by class; blanks and copies last."""
    rows = np.flatnonzero(~is_labelled)
    first_rows = dict.fromkeys(["", *compress(texts, is_labelled)], -1)
    is_useless = np.array([first_rows.setdefault(texts[row], row) != row for row in rows.tolist()])
    best = chances[rows].argmax(axis=1)
    second, first = np.sort(np.pad(chances[rows], [(0, 0), (1, 0)]), axis=1)[:, -2:].T
    margins = first - second

    by_class = np.lexsort([margins, is_useless, best])
    turns = np.empty(len(rows), int)
    turns[by_class] = np.arange(len(rows)) - np.searchsorted(best[by_class], best[by_class])
    return rows[np.lexsort([margins, turns, is_useless])]
