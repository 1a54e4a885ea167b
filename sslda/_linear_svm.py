"""Linear support vector machines for many classes at once.

Each column solves `LinearSVC()`'s problem by dual coordinate descent (Hsieh et al., 2008).
`LinearSVC` reads the rows again for each class, and shuffles them with one generator for the whole
process, so that fits in concurrent threads would differ from run to run.
"""

import numpy as np
from scipy.sparse import csr_array

from sslda._jit import Kernel

_MAX_PASSES = 30
# The descent ends when a pass moves the duals by less than this share of their sum.
_TOLERANCE = 0.02
# Non-zero cells times columns in one kernel call, so that Ctrl-C is heard.
_WORK_PER_CALL = 2**27


def fit_margins(
    X: csr_array, is_member: np.ndarray, seed: int, sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """Return (features + 1) x columns: the weights, then the intercepts. X is float32."""
    n_rows, n_columns = is_member.shape
    weights = np.zeros((X.shape[1] + 1, n_columns), np.float32)
    duals = np.zeros((n_rows, n_columns), np.float32)
    cells = X.indptr.astype(np.int64), X.indices.astype(np.uint32), X.data
    costs = np.ones(n_rows) if sample_weight is None else np.maximum(sample_weight, 1e-30)
    n_calls = 1 + X.nnz * n_columns // _WORK_PER_CALL
    rng = np.random.default_rng(seed)
    for _ in range(_MAX_PASSES):
        batches = np.array_split(rng.permutation(n_rows), n_calls)
        moved = sum(_descend(rows, *cells, is_member, costs, duals, weights) for rows in batches)
        if moved <= _TOLERANCE * duals.sum():
            break
    return weights


@Kernel
def _descend(
    rows: np.ndarray,
    bounds: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    is_member: np.ndarray,
    costs: np.ndarray,
    duals: np.ndarray,
    weights: np.ndarray,
) -> float:
    """Give each row its best duals in turn, and return how far they moved."""
    n_columns = weights.shape[1]
    scores, steps = np.empty(n_columns, np.float32), np.empty(n_columns, np.float32)
    moved = 0.0
    for row in rows:
        slack = 0.5 / costs[row]  # 1 / 2C
        curvature = 1 + slack  # the intercept's feature is 1
        for column in range(n_columns):
            scores[column] = weights[-1, column]
        for cell in range(bounds[row], bounds[row + 1]):
            value, of_feature = values[cell], weights[features[cell]]
            curvature += value * value
            for column in range(n_columns):
                scores[column] += value * of_feature[column]

        for column in range(n_columns):
            sign = 1.0 if is_member[row, column] else -1.0
            slope = sign * scores[column] - 1 + slack * duals[row, column]
            change = max(-slope / curvature, -duals[row, column])
            duals[row, column] += change
            steps[column] = sign * change
            weights[-1, column] += steps[column]
            moved += abs(change)
        for cell in range(bounds[row], bounds[row + 1]):
            value, of_feature = values[cell], weights[features[cell]]
            for column in range(n_columns):
                of_feature[column] += value * steps[column]
    return moved


def scores_of(X: np.ndarray | csr_array, weights: np.ndarray) -> np.ndarray:
    """Apply a linear model whose last row holds the intercepts."""
    return X @ weights[:-1] + weights[-1]


def deviation_of(scores: np.ndarray) -> float:
    """Return how far a row's scores lie from their mean, or 1 if they do not."""
    deviation = float(np.sqrt(scores.var(axis=1).mean())) if len(scores) else 0
    return deviation if deviation > 1e-4 else 1.0
