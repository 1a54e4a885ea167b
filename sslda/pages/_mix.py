"""Correct for labels that were not drawn in the proportions of the corpus.

Four labels a class say nothing of which classes are common. The unlabelled pages do: they get
more of a common class's probability than the labelled ones did.
"""

import numpy as np

# Errors spread a class's pages over other classes, so the difference seen is too small.
_GAIN = 1.5
_FEWEST_PAGES = 50


def mix_offsets(
    held_out: np.ndarray, codes: np.ndarray, unlabelled: np.ndarray, n_unlabelled: int
) -> np.ndarray:
    """Return what to add to each class's log-probability, which is 0 as far as chance explains.

    The tables hold probabilities: of held-out pages of the classes `codes`, and of a sample of the
    unlabelled ones.
    """
    sizes = np.bincount(codes, minlength=held_out.shape[1])
    offsets, is_measured = np.zeros(len(sizes)), sizes > 1
    if np.count_nonzero(is_measured) < 2 or len(unlabelled) < _FEWEST_PAGES:
        return offsets
    held_out, unlabelled = held_out[:, is_measured], unlabelled[:, is_measured]
    expected, seen = held_out.mean(axis=0) + 1e-9, unlabelled.mean(axis=0) + 1e-9
    ratios = np.log(seen / expected)
    ratios -= ratios.mean()

    sums = np.zeros((len(sizes), len(ratios)))
    np.add.at(sums, codes, held_out)
    peers = sizes[codes, np.newaxis]
    others = np.where(peers > 1, (sums[codes] - held_out) / np.maximum(peers - 1, 1), expected)
    scatter = ((held_out - others) ** 2 * np.maximum(peers - 1, 1) / peers).mean(axis=0)
    noise = scatter / len(codes) / expected**2 + unlabelled.var(axis=0) / len(unlabelled) / seen**2
    signal = max(0.0, ratios.var() - noise.mean())
    # The corpus is the labelled pages too.
    share = n_unlabelled / (n_unlabelled + len(codes))
    trusted = np.exp(ratios * signal / (signal + noise + 1e-12))
    offsets[is_measured] = _GAIN * np.log(1 - share + share * trusted)
    return offsets
