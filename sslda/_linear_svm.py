"""Linear support vector machines for many classes at once.

Each column solves `LinearSVC()`'s problem, the L2-regularised squared hinge loss, by dual
coordinate descent (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).
`LinearSVC` reads the rows again for each class, and shuffles them with one generator for the whole
process, so that fits in concurrent threads would differ from run to run.
"""

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs import LANES, aligned_zeros, load, prefetch, splat, store
from sslda._jit import Kernel

_MAX_EPOCHS = 30
TOLERANCE = 0.02
# Non-zero cells in one kernel call, so that Ctrl-C is heard.
_WORK_PER_CALL = 2**23


def fit_linear_svm(
    X: csr_array,
    is_member: np.ndarray,
    seed: int,
    sample_weight: np.ndarray | None = None,
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    """Return (features + 1) x columns: the weights, then the intercepts. X is float32.

    The descent ends when an epoch moves the duals by at most `tolerance` times their sum.
    """
    n_rows, n_columns = is_member.shape
    # A block of columns fills one vector, and its weights are few enough to stay in the cache.
    members = [is_member[:, first : first + LANES].copy() for first in range(0, n_columns, LANES)]
    duals = [np.zeros(block.shape, np.float32) for block in members]
    weights = aligned_zeros((len(members), X.shape[1] + 1, LANES), np.float32)
    cells = X.indptr.astype(np.int64), X.indices.astype(np.uint32), X.data
    C = np.ones(n_rows) if sample_weight is None else np.maximum(sample_weight, 1e-30)
    rng = np.random.default_rng(seed)
    for _ in range(_MAX_EPOCHS):
        batches = np.array_split(rng.permutation(n_rows), 1 + X.nnz // _WORK_PER_CALL)
        moved = sum(
            _coordinate_descent(rows, *cells, C, *block)
            for block in zip(members, duals, weights, strict=True)
            for rows in batches
        )
        if moved <= tolerance * sum(block.sum() for block in duals):
            break
    return np.hstack([w[:, : block.shape[1]] for w, block in zip(weights, members, strict=True)])


@Kernel
def _coordinate_descent(
    rows: np.ndarray,
    indptr: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    C: np.ndarray,
    is_member: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Minimise over each row's duals in one block of columns, and return how far they moved."""
    scores, steps = np.empty(LANES, np.float32), np.zeros(LANES, np.float32)
    intercepts = (len(weights) - 1) * LANES
    moved = 0.0
    for position, row in enumerate(rows):
        # Rows come in random order, which the CPU cannot foresee.
        next_row = rows[min(position + 1, len(rows) - 1)]
        for ahead in range(indptr[next_row], indptr[next_row + 1], LANES):
            prefetch(features, ahead)
            prefetch(values, ahead)
        cells = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))
        diagonal = 0.5 / C[row]  # D_ii
        curvature = 1 + diagonal  # Q_ii + D_ii, in which the intercept's feature is 1
        sums = load(weights, intercepts)
        for cell in cells:
            curvature += values[cell] * values[cell]
            sums = sums + splat(values[cell]) * load(weights, np.int64(features[cell]) * LANES)
        store(scores, 0, sums)

        # A Newton step on each dual, projected so that the dual stays non-negative.
        distance = 0.0
        for column in range(is_member.shape[1]):
            sign = 1.0 if is_member[row, column] else -1.0
            gradient = sign * scores[column] - 1 + diagonal * duals[row, column]
            change = max(-gradient / curvature, -duals[row, column])
            duals[row, column] += change
            steps[column] = sign * change
            distance += abs(change)
        if distance == 0:  # the row is no support vector
            continue

        # Keep the weights equal to the sum over rows of dual * sign * x.
        moved += distance
        step = load(steps, 0)
        store(weights, intercepts, load(weights, intercepts) + step)
        for cell in cells:
            at = np.int64(features[cell]) * LANES
            store(weights, at, load(weights, at) + splat(values[cell]) * step)
    return moved


def linear_scores(X: np.ndarray | csr_array, weights: np.ndarray) -> np.ndarray:
    """Return the decision function of a linear model whose last row holds the intercepts."""
    return X @ weights[:-1] + weights[-1]


def pooled_std(scores: np.ndarray) -> float:
    """Return the pooled standard deviation of the scores within a row, or 1 if there is none."""
    deviation = float(np.sqrt(scores.var(axis=1).mean())) if len(scores) else 0
    return deviation if deviation > 1e-4 else 1.0
