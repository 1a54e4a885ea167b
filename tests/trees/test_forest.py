"""The default forest at a fork: growing, storing and predicting."""

import pickle
import tracemalloc

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

from sslda._trees import forest as _compact_forest
from sslda._trees.flat import LEAF
from sslda._trees.forest import CompactForest, SortedTable, grow_tree


@given(st.integers(0, 2**31), st.sampled_from([2, 5, 40]), st.sampled_from([1, 30, 4000]))
def test_every_split_is_a_best_one_and_every_leaf_is_final(seed, n_classes, n_rows):
    rng = np.random.default_rng(seed)
    X = (rng.integers(-3, [0, 4, 20, -2], (n_rows, 4)) / 3).astype(np.float32)
    y = rng.integers(n_classes, size=n_rows).astype(np.uint32)
    # Few rows of a long table take the path that sorts without marking bits.
    copies = np.bincount(rng.integers(n_rows, size=50), minlength=n_rows)
    tree, gains = grow_tree(SortedTable.of(X), y, copies, 4, rng)

    expected_gains = np.zeros(4)
    pending = [(0, np.flatnonzero(copies))]
    while pending:
        node, rows = pending.pop()
        lowest = naive.lowest_split_cost(X[rows], y[rows], copies[rows])
        if tree.features[node] == LEAF:
            assert lowest is None or len(set(y[rows])) == 1
            entries = slice(*tree.links[node])
            shares = np.bincount(tree.share_classes[entries], tree.shares[entries])
            np.testing.assert_allclose(
                shares * copies[rows].sum(), np.bincount(y[rows], copies[rows])
            )
            continue
        is_left = X[rows, tree.features[node]] <= tree.thresholds[node]
        sides = rows[is_left], rows[~is_left]
        assert len(set(y[rows])) > 1
        assert sum(naive.gini_cost(y[s], copies[s]) for s in sides) == pytest.approx(lowest)
        expected_gains[tree.features[node]] += naive.gini_cost(y[rows], copies[rows]) - lowest
        pending += zip(tree.links[node], sides, strict=True)
    np.testing.assert_allclose(gains, expected_gains, atol=1e-9)


def test_a_tree_grown_in_many_calls_is_the_same(monkeypatch):
    X, y = load_digits(return_X_y=True)
    X = X.astype(np.float32)
    expected = CompactForest(3, 0).fit(X, y).predict_proba(X)
    monkeypatch.setattr(_compact_forest, "_WORK_PER_CALL", 100)
    np.testing.assert_array_equal(CompactForest(3, 0).fit(X, y).predict_proba(X), expected)


def test_it_does_as_well_as_scikit_learns_forest():
    X, y = load_digits(return_X_y=True)
    # Noise, since only scikit-learn counts a constant feature among those that it tries.
    X = (X + np.random.default_rng(0).random(X.shape)).astype(np.float32)
    ours = CompactForest(200, 0).fit(X[:600], y[:600])
    theirs = RandomForestClassifier(200, random_state=0).fit(X[:600], y[:600])
    our_proba, their_proba = (
        forest.predict_proba(X[600:])[np.arange(len(y) - 600), y[600:]] for forest in (ours, theirs)
    )
    assert our_proba.mean() == pytest.approx(their_proba.mean(), abs=0.01)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.01)


@pytest.mark.parametrize("kind", ["sparse", "NaN"])
def test_trees_grown_by_scikit_learn_predict_as_they_did(kind, monkeypatch):
    monkeypatch.setattr(_compact_forest, "_BATCH_BYTES", 200_000)
    monkeypatch.setattr(_compact_forest, "_CELLS_PER_CALL", 500)
    rng = np.random.default_rng(0)
    X, y = rng.poisson(0.5, (400, 5)).astype(np.float32), rng.integers(3, 9, size=400)
    X = csr_array(X) if kind == "sparse" else np.where(rng.random(X.shape) < 0.1, np.nan, X)
    ours = CompactForest(10, 0).fit(X[:300], y[:300])
    theirs = RandomForestClassifier(10, random_state=0).fit(X[:300], y[:300])
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)


def test_a_value_missing_only_in_prediction_goes_with_most_rows():
    X, y = np.repeat([[0], [1]], [10, 90], axis=0).astype(np.float32), np.repeat([0, 1], [10, 90])
    missing = np.full((1, 1), np.nan, np.float32)
    assert CompactForest(20, 0).fit(X, y).predict_proba(missing).tolist() == [[0, 1]]
    assert CompactForest(20, 0).fit(-X, y).predict_proba(missing).tolist() == [[0, 1]]


def test_a_wide_forest_stays_small():
    rng = np.random.default_rng(0)
    X, y = rng.random((1700, 16), np.float32), np.arange(1700) % 339
    CompactForest(1, 0).fit(X, y)  # compiles
    tracemalloc.start()
    forest = CompactForest(50, 0).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(pickle.dumps(forest)) < 50 * 70_000
    assert peak < 50 * 200_000
