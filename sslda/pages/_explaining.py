"""Why a page got its class, and which pages would teach the most."""

from itertools import compress
from zlib import crc32

import numpy as np
from scipy.stats import rankdata

_LONG_ENOUGH = 0.7  # a quantile


def strongest(names: np.ndarray, weights: np.ndarray, n: int) -> dict[str, float]:
    """Return the `n` names of the largest positive weights. A name may come several times."""
    distinct, where = np.unique(names, return_inverse=True)
    totals = np.bincount(where, weights, len(distinct))
    top = np.argsort(-totals, kind="stable")[:n]
    return {distinct[each]: round(float(totals[each]), 3) for each in top if totals[each] > 0}


def labelling_order(chances: np.ndarray, texts: list[str], is_labelled: np.ndarray) -> np.ndarray:
    """Rank the unlabelled rows, in turns by likeliest class. Blanks and copies come last."""
    rows = np.flatnonzero(~is_labelled)
    first_rows = dict.fromkeys(["", *compress(texts, is_labelled)], -1)
    is_useless = np.array([first_rows.setdefault(texts[row], row) != row for row in rows.tolist()])
    costs = _costs(chances[rows], [texts[row] for row in rows])

    best = chances[rows].argmax(axis=1)
    by_class = np.lexsort([costs, is_useless, best])
    places = np.empty(len(rows))
    places[by_class] = np.arange(len(rows)) - np.searchsorted(best[by_class], best[by_class])
    turns = (places + 0.5) / np.sqrt(np.bincount(best)[best])  # large classes get more
    return rows[np.lexsort([costs, turns, is_useless])]


def _costs(chances: np.ndarray, texts: list[str]) -> np.ndarray:
    """Favour close calls with many words. Those alone are odd pages, so chance has a say too."""
    second, first = np.sort(np.pad(chances, [(0, 0), (1, 0)]), axis=1)[:, -2:].T
    sureness = rankdata(first - second) / len(texts)
    length = rankdata([len(set(text.split())) for text in texts]) / len(texts)
    lots = np.array([crc32(text.encode(errors="replace")) for text in texts]) / 2**32
    return sureness - np.minimum(length, _LONG_ENOUGH) + lots
