"""The kernel that fits many linear SVMs at once."""

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from sslda import _linear_svm


def problem(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = normalize(rng.random((n_rows, 30)) * (rng.random((n_rows, 30)) < 0.2))
    X[0] = 0
    is_member = X @ rng.normal(size=(30, n_columns)) + rng.normal(size=(n_rows, 1)) / 2 > 0.5
    return csr_array(X, dtype=np.float32), is_member


def objective(X, is_member, weights):
    gaps = 1 - np.where(is_member, 1, -1) * (X @ weights[:-1] + weights[-1])
    return (weights**2).sum(axis=0) / 2 + (np.maximum(gaps, 0) ** 2).sum(axis=0)


def linear_svc(X, is_member):
    models = [LinearSVC(tol=1e-8).fit(X, column) for column in is_member.T]
    return np.transpose([[*model.coef_[0], *model.intercept_] for model in models])


@given(st.integers(1, 15), st.integers(1, 16), st.integers(0, 100))
def test_the_kernel_takes_the_same_steps_as_its_twin(n_rows, n_columns, seed):
    X, is_member = problem(n_rows, n_columns, seed)
    rng = np.random.default_rng(seed)
    costs = rng.uniform(0.2, 3, n_rows)
    orders = [rng.permutation(n_rows) for _ in range(3)]
    weights, duals = np.zeros((31, 16), np.float32), np.zeros(is_member.shape, np.float32)
    cells = X.indptr.astype(np.int64), X.indices.astype(np.uint32), X.data
    for rows in orders:
        before = duals.copy()
        moved = _linear_svm._coordinate_descent(rows, *cells, costs, is_member, duals, weights)
        assert moved == pytest.approx(np.abs(duals - before).sum(), abs=1e-4)
    expected = naive.linear_svm(X, is_member, costs, orders)
    np.testing.assert_allclose(weights[:, :n_columns], expected, atol=1e-4)


@pytest.mark.parametrize("n_columns", [3, 16, 35])
def test_it_converges_to_linear_svc(n_columns, monkeypatch):
    monkeypatch.setattr(_linear_svm, "_MAX_EPOCHS", 1000)
    X, is_member = problem(200, n_columns)
    weights = _linear_svm.fit_linear_svm(X, is_member, 0, tolerance=1e-6)
    np.testing.assert_allclose(weights, linear_svc(X, is_member), atol=1e-3)


def test_it_stops_near_the_optimum():
    X, is_member = problem(200, 3)
    reached = objective(X, is_member, _linear_svm.fit_linear_svm(X, is_member, 0))
    np.testing.assert_allclose(reached, objective(X, is_member, linear_svc(X, is_member)), 0.05)


def test_cutting_an_epoch_into_calls_changes_nothing(monkeypatch):
    X, is_member = problem(50, 3)
    whole = _linear_svm.fit_linear_svm(X, is_member, 0)
    monkeypatch.setattr(_linear_svm, "_WORK_PER_CALL", 10)
    np.testing.assert_array_equal(_linear_svm.fit_linear_svm(X, is_member, 0), whole)


def test_no_rows_give_no_weight():
    X, is_member = problem(5, 2)
    np.testing.assert_array_equal(
        _linear_svm.fit_linear_svm(X[:0], is_member[:0], 0), np.zeros((31, 2))
    )
