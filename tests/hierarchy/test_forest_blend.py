"""The forests stacked on simpler models of their input."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.datasets import load_digits, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

from sslda import HierarchicalForestClassifier
from sslda.hierarchy._stacking import held_out_rows, stratified_folds

CLASSES = np.array([f"{top}/{leaf}" for top in "abcd" for leaf in "vwxyz"], dtype=object)


def forest(**params):
    return HierarchicalForestClassifier(**{"n_estimators": 30, "random_state": 0, **params})


def shares(n_each, seed, n_free=0):
    """Return noisy proportions whose first columns stand for the classes."""
    rng = np.random.default_rng(seed)
    codes = np.tile(np.arange(20), n_each)
    logits = rng.normal(size=(len(codes), 20 + n_free)) + 2.5 * np.eye(20, 20 + n_free)[codes]
    return softmax(logits, axis=1), CLASSES[codes]


def top_column(X, y):
    return np.mean(CLASSES[X[:, :20].argmax(axis=1)] == y)


@pytest.mark.parametrize("n_free", [0, 60])
@pytest.mark.parametrize("n_each", [1, 2, 4, 20, pytest.param(100, marks=pytest.mark.slow)])
def test_it_keeps_up_with_the_top_column_where_votes_do_not(n_each, n_free):
    train, test = shares(n_each, 0, n_free), shares(100, 1, n_free)
    assert forest().fit(*train).score(*test) >= top_column(*test) - 0.01
    assert forest(blend=False).fit(*train).score(*test) < top_column(*test) - 0.02


def test_columns_are_found_by_name_in_any_order():
    def table(X):
        return pd.DataFrame(X, columns=[f"{name}#1" for name in CLASSES]).iloc[:, ::-1].assign(n=7)

    (X, y), (new, truth) = shares(2, 0), shares(100, 1)
    assert forest().fit(table(X), y).score(table(new), truth) == top_column(new, truth)


@pytest.mark.parametrize("layout", ["others between", "two a class"])
def test_columns_are_found_in_the_order_of_an_ldas_topics(layout):
    def table(X):
        if layout == "two a class":
            is_first = np.random.default_rng(0).random((len(X), 1)) < 0.5
            return np.stack([X * is_first, X * ~is_first], axis=2).reshape(len(X), -1)
        return np.insert(0.6 * X, [0, 5, 10, 15], 0.1, axis=1)

    (X, y), (new, truth) = shares(4, 0), shares(100, 1)
    assert forest().fit(table(X), y).score(table(new), truth) == top_column(new, truth)


def test_proportions_in_another_order_are_learned():
    (X, y), (new, truth) = shares(20, 0), shares(100, 1)
    assert forest().fit(X[:, ::-1], y).score(new[:, ::-1], truth) > top_column(new, truth) - 0.03


@pytest.mark.parametrize("n_each", [4, 100])
def test_confidence_matches_accuracy(n_each):
    model, (new, truth) = forest().fit(*shares(n_each, 0)), shares(200, 1)
    proba = model.predict_proba(new)
    assert proba.max(axis=1).mean() == pytest.approx(model.score(new, truth), abs=0.07)
    tops = model.predict_node_proba(new, layer=1)
    np.testing.assert_allclose(tops, proba.reshape(-1, 4, 5).sum(axis=2))


@pytest.mark.parametrize("n_rows", [100, 900])
def test_on_any_table_it_keeps_up_with_centroids_and_votes(n_rows):
    X, y = load_digits(return_X_y=True)
    X = X + np.random.default_rng(0).random((len(X), 1))  # no pixel is constant
    models = forest(), forest(blend=False), NearestCentroid()
    ours, *others = (each.fit(X[:n_rows], y[:n_rows]).score(X[900:], y[900:]) for each in models)
    assert ours > max(others) - 0.03


def test_the_forest_decides_where_no_line_can():
    X, y = make_circles(1000, noise=0.08, factor=0.5, random_state=0)
    model = forest().fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.97
    assert max(model.blend_weights_, key=model.blend_weights_.get) == "forest"


@pytest.mark.parametrize("strategy", ["per_parent", "per_layer"])
@pytest.mark.parametrize("n_estimators", [10, 100], ids=["folds", "out of bag"])
def test_forests_get_no_credit_for_rows_that_they_memorised(strategy, n_estimators):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 5)), rng.choice(["a", "a/x", "a/y", "a-z", "b/x", "b/y"], 900)
    model = forest(n_estimators=n_estimators, strategy=strategy).fit(X[:600], y[:600])
    assert model.predict_proba(X[600:]).max(axis=1).mean() < 0.25


def signal(seed):
    y = np.arange(90) % 3
    return np.random.default_rng(seed).poisson(1 + 6 * np.eye(4)[y]).astype(float), y


def test_an_odd_value_in_a_useless_column_does_not_decide():
    (X, y), (new, truth) = signal(0), signal(1)
    new[:, 3] = 1e6
    assert forest().fit(X, y).score(new, truth) > 0.9


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_dense_and_sparse_rows_get_the_same_answer(form):
    (X, y), (new, _) = signal(0), signal(1)
    model = forest().fit(form(X), y)
    np.testing.assert_allclose(model.predict_proba(csr_array(new)), model.predict_proba(new))


def test_missing_values():
    (X, y), (new, truth) = signal(0), signal(1)
    X[:, 3], X[::9, 0], new[::9, 1] = np.nan, np.nan, np.nan
    assert forest().fit(X, y).score(new, truth) > 0.9


def test_another_classifier_is_blended_only_on_request():
    X, y = signal(0)
    plain = forest(n_estimators=100, estimator=LogisticRegression()).fit(X, y)
    assert plain.blend_weights_ == {}
    np.testing.assert_allclose(plain.predict_proba(X), plain.estimators_[""].predict_proba(X))
    train, test = shares(4, 0), shares(100, 1)
    blended = forest(n_estimators=100, estimator=KNeighborsClassifier(1), blend=True)
    assert blended.fit(*train).score(*test) >= top_column(*test) - 0.01


def test_a_table_too_wide_for_linear_models(monkeypatch):
    monkeypatch.setattr("sslda.hierarchy._stacking._MAX_COEFFICIENTS", 5)
    model = forest().fit(*signal(0))
    assert model.blend_weights_.keys() == {"forest", "sizes"}
    assert model.score(*signal(1)) > 0.9


def test_forests_that_have_no_weight_are_not_asked():
    X, y = shares(4, 0)
    model = forest().fit(X, y)
    assert "forest" not in model.blend_weights_
    expected = model.predict_proba(X)
    model.estimators_ = dict.fromkeys(model.estimators_)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_a_wrong_blend_is_refused():
    with pytest.raises(ValueError, match="blend must be 'auto' or True or False, not 'yes'"):
        forest(blend="yes").fit(*signal(0))


@pytest.mark.parametrize(("whole_folds", "sizes"), [(True, [4, 4, 4]), (False, [4, 4, 1])])
def test_folds_are_held_out_until_there_are_enough_rows(whole_folds, sizes):
    codes = np.tile([0, 1, -1], 10)
    tests = held_out_rows(stratified_folds(codes, 0), 9, whole_folds)
    assert [len(rows) for rows in tests] == sizes
    assert len(np.unique(np.concatenate(tests))) == sum(sizes)
    assert sorted(codes[tests[0]]) == [0, 0, 1, 1]
