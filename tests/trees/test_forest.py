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

from sslda._trees import approximate, exact
from sslda._trees import forest as _compact_forest
from sslda._trees.exact import SortedTable, grow_tree
from sslda._trees.flat import LEAF
from sslda._trees.forest import CompactForest


@given(st.integers(0, 2**31), st.sampled_from([2, 5, 40]), st.sampled_from([1, 30, 4000]))
def test_every_split_is_a_best_one_and_every_leaf_is_final(seed, n_classes, n_rows):
    rng = np.random.default_rng(seed)
    X = (rng.integers(-3, [0, 4, 20, -2], (n_rows, 4)) / 3).astype(np.float32)
    y = rng.integers(n_classes, size=n_rows).astype(np.uint32)
    # Few rows of a long table take the path that sorts without marking bits.
    copies = np.bincount(rng.integers(n_rows, size=50), minlength=n_rows)
    assert_best_splits(X, y, copies, *grow_tree(SortedTable.of(X), y, copies, 4, rng))
    order = np.argsort(y)
    assert_best_splits(*grow_approximately(X[order], y[order], copies[order], rng))


def test_a_large_node_takes_the_best_of_its_thresholds():
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(3, size=400)).astype(np.uint32)
    X = (rng.normal(size=(400, 4)) + 2 * np.eye(4)[y]).astype(np.float32)
    assert_best_splits(*grow_approximately(X, y, rng.poisson(1, 400), rng))


@pytest.mark.parametrize("odd", [-1, 1])
def test_one_odd_row_among_many_is_split_off(odd):
    X, y = np.zeros((1000, 4), np.float32), (np.arange(1000) >= 500).astype(np.uint32)
    X[777, 2] = odd
    tree, _ = approximate.grow_trees(
        X.T.copy(), y, np.ones((1, 1000), int), 1, np.random.default_rng(0)
    )
    assert tree.features.tolist() == [2, LEAF, LEAF]
    assert tree.thresholds[0] == odd / 2


def lowest_cost_among_thresholds(X, y, weights):
    """Try every value of a small node. Of a large one, try even steps and each group's ends."""
    if len(y) <= 64:
        return naive.lowest_split_cost(X, y, weights)
    groups = np.array([np.arange(16) + min(at, len(y) - 16) for at in range(0, len(y), 16)])
    groups = np.vstack([groups, np.zeros(16, int)])
    costs = []
    for column in X.T:
        steps = column[np.arange(32) * len(y) // 32]
        for value in {*steps, *column[groups].min(axis=0), *column[groups].max(axis=0)}:
            if not (is_left := column <= value).all():
                costs.append(sum(naive.gini_cost(y[s], weights[s]) for s in (is_left, ~is_left)))
    return min(costs, default=None)


def grow_approximately(X, y, copies, rng):
    """Return the last of two trees, which starts where the first ends."""
    trees, gains = approximate.grow_trees(X.T.copy(), y, np.array([copies[::-1], copies]), 4, rng)
    return X, y, copies, trees, gains[-1]


def assert_best_splits(X, y, copies, tree, gains):
    expected_gains = np.zeros(4)
    pending = [(tree.roots[-1], np.flatnonzero(copies))]
    while pending:
        node, rows = pending.pop()
        lowest = lowest_cost_among_thresholds(X[rows], y[rows], copies[rows])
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


@pytest.mark.parametrize("grower", [exact, approximate], ids=["exact", "approximate"])
def test_a_tree_grown_in_many_calls_is_the_same(grower, monkeypatch):
    X, y = load_digits(return_X_y=True)
    X = X.astype(np.float32)
    expected = CompactForest(3, 0).fit(X, y, exact=grower is exact).predict_proba(X)
    monkeypatch.setattr(grower, "_WORK_PER_CALL", 100)
    np.testing.assert_array_equal(
        CompactForest(3, 0).fit(X, y, exact=grower is exact).predict_proba(X), expected
    )


@pytest.mark.parametrize("is_exact", [True, False])
def test_it_does_as_well_as_scikit_learns_forest(is_exact):
    X, y = load_digits(return_X_y=True)
    # Noise, since only scikit-learn counts a constant feature among those that it tries.
    X = (X + np.random.default_rng(0).random(X.shape)).astype(np.float32)
    ours = CompactForest(200, 0).fit(X[:600], y[:600], exact=is_exact)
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


@pytest.mark.parametrize("is_exact", [True, False])
def test_a_value_missing_only_in_prediction_goes_with_most_rows(is_exact):
    X, y = np.repeat([[0], [1]], [10, 90], axis=0).astype(np.float32), np.repeat([0, 1], [10, 90])
    missing = np.full((1, 1), np.nan, np.float32)
    assert CompactForest(20, 0).fit(X, y, exact=is_exact).predict_proba(missing).tolist() == [
        [0, 1]
    ]
    assert CompactForest(20, 0).fit(-X, y, exact=is_exact).predict_proba(missing).tolist() == [
        [0, 1]
    ]


@pytest.mark.parametrize("is_exact", [True, False])
def test_a_wide_forest_stays_small(is_exact):
    rng = np.random.default_rng(0)
    X, y = rng.random((1700, 16), np.float32), np.arange(1700) % 339
    CompactForest(1, 0).fit(X, y, exact=is_exact)  # compiles
    tracemalloc.start()
    forest = CompactForest(50, 0).fit(X, y, exact=is_exact)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(pickle.dumps(forest)) < 50 * 70_000
    assert peak < 50 * 200_000


def test_out_of_bag_votes_come_from_the_trees_that_lack_the_row(monkeypatch):
    monkeypatch.setattr(_compact_forest, "_DRAWS_PER_TASK", 150)
    # Each row is its own class, so a tree gives it a vote if and only if it drew the row.
    y = np.random.default_rng(0).permutation(50)
    X, rows = y[:, np.newaxis].astype(np.float32), np.arange(50)
    forest = CompactForest(20, 0).fit(X, y, exact=False)
    votes = forest.out_of_bag_votes(X, y, rows, 20)
    assert not votes[rows, y].any()
    np.testing.assert_allclose(votes.sum(axis=1), 20 - 20 * forest.predict_proba(X)[rows, y])
    assert forest.out_of_bag_votes(X, y, rows, 4).sum(axis=1).max() in (3, 4)


def test_rows_are_drawn_by_their_weights():
    X, y = np.zeros((4, 1), np.float32), np.array([1, 0, 1, 0])
    for weights, expected in (None, 0.5), (np.array([3.0, 1, 3, 1]), 0.75):
        forest = CompactForest(1000, 0).fit(X, y, weights, exact=False)
        assert forest.predict_proba(X)[0, 1] == pytest.approx(expected, abs=0.03)
