import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import PATHS, D
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from sslda import HierarchicalForestClassifier, PageClassifier, hierarchy

strategies = pytest.mark.parametrize("strategy", ["per_parent", "per_layer"])
paths = st.lists(st.sampled_from(["a", "b", "a-"]), min_size=1, max_size=5).map("/".join)


def fit(X, y, sample_weight=None, **params):
    forest = HierarchicalForestClassifier(**{"random_state": 0, **params})
    return forest.fit(X, y, sample_weight=sample_weight)


def separable(labels, copies=10):
    return np.tile(np.eye(len(labels)), (copies, 1)), labels * copies


def by_frequency(y, **params):
    """Fit a model whose every probability is the share of the training rows."""
    return fit(np.zeros((len(y), 1)), y, estimator=DummyClassifier(), **params)


@strategies
def test_ragged_paths(strategy):
    forest = fit(*separable(["News", "Games/Chess", "Games/Poker"]), strategy=strategy)
    assert forest.classes_.tolist() == ["Games/Chess", "Games/Poker", "News"]
    assert forest.predict_proba(np.eye(3))[0, 2] > 0.9
    assert forest.predict(np.eye(3)).tolist() == ["News", "Games/Chess", "Games/Poker"]
    assert forest.predict_layers(np.eye(3)).to_dict("list") == {
        1: ["News", "Games", "Games"],
        2: ["", "Games/Chess", "Games/Poker"],
    }


@strategies
def test_it_stops_at_the_parent_when_unsure(strategy):
    X = [[0]] * 20 + [[1]] * 20
    y = ["Games/Chess", "Games/Poker"] * 10 + ["News/World"] * 20
    forest = fit(X, y, min_confidence=0.8, strategy=strategy)
    assert forest.predict([[0], [1]]).tolist() == ["Games", "News/World"]
    assert forest.set_params(min_confidence=0).predict([[0]])[0].startswith("Games/")


def test_min_confidence_is_inclusive_and_spares_layer_one():
    forest = by_frequency(["a/x"] * 7 + ["a/y"] + ["b"] * 2)
    assert forest.set_params(min_confidence=0.7).predict([[0]]).tolist() == ["a/x"]
    assert forest.set_params(min_confidence=1).predict([[0]]).tolist() == ["a"]


@strategies
def test_an_inner_node_and_its_child_can_both_be_predicted(strategy):
    labels = ["Games", "Games/Chess", "Computers/Software", "Games/Software"]
    assert fit(*separable(labels), strategy=strategy).predict(np.eye(4)).tolist() == labels


def test_the_best_whole_path_beats_greedy_descent():
    forest = by_frequency(["a/x", "a/y", "a/z"] * 2 + ["b/x"] * 4)
    assert forest.predict_node_proba([[0]], layer=1).iloc[0].to_dict() == {"a": 0.6, "b": 0.4}
    assert forest.predict([[0]]).tolist() == ["b/x"]


@strategies
@given(y=st.lists(paths, min_size=1, max_size=25))
def test_probabilities_multiply_down_to_each_labels_share(strategy, y):
    forest = by_frequency(y, strategy=strategy)
    shares = [y.count(label) / len(y) for label in forest.classes_]
    np.testing.assert_allclose(forest.predict_proba([[0]])[0], shares)


@strategies
@given(y=st.lists(paths, min_size=1, max_size=25))
def test_a_node_holds_the_probability_of_the_labels_at_and_below_it(strategy, y):
    X = np.random.default_rng(0).random((len(y) + 5, 3))
    forest = fit(X[5:], y, n_estimators=3, strategy=strategy)
    proba = forest.predict_proba(X)
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    for node, column in forest.predict_node_proba(X).items():
        below = [f"{label}/".startswith(f"{node}/") for label in forest.classes_]
        np.testing.assert_allclose(column, proba[:, below].sum(axis=1), atol=1e-12)
    np.testing.assert_array_equal(forest.predict(X), forest.classes_[proba.argmax(axis=1)])


def test_what_each_strategy_trains_and_its_importances():
    X = pd.DataFrame([[0, 0, 0], [1, 0, 0], [1, 1, 0]] * 9, columns=["game", "cards", "noise"])
    y = ["News/World/Asia", "Games/Chess", "Games/Poker"] * 9
    per_parent = fit(X, y)
    importances = per_parent.node_importances_
    assert importances.idxmax(axis=1).to_dict() == {"": "game", "Games": "cards"}
    np.testing.assert_allclose(per_parent.feature_importances_, [0.6, 0.4] @ importances.to_numpy())
    per_layer = fit(X, y, strategy="per_layer")
    assert {n: len(model.classes_) for n, model in per_layer.estimators_.items()} == {1: 2, 2: 3}
    assert not hasattr(fit(X, y, estimator=LogisticRegression()), "feature_importances_")


@pytest.mark.parametrize("mark", ["", None, np.nan])
def test_unlabelled_rows_change_neither_fit_nor_score(mark):
    X, y = separable(["a/x", "a/y", "b"])
    more_X, more_y = np.vstack([X, X]), y + [mark] * len(y)
    forest = fit(more_X, more_y)
    np.testing.assert_array_equal(forest.predict_proba(X), fit(X, y).predict_proba(X))
    assert forest.score(more_X, more_y) == 1
    assert forest.score(X[:3], ["a", mark, "b"]) == 0.5


def test_integer_labels():
    X, y = separable([10, 2, -1])
    with pytest.warns(UserWarning, match="keeps as a class"):
        forest = fit(X, y)
    assert forest.predict(X).dtype.kind == "i"
    assert forest.predict(X).tolist() == forest.predict_layers(X)[1].tolist() == y


@strategies
def test_sample_weight(strategy):
    X, y = np.zeros((40, 1)), ["a/x", "a/y", "b/x", "b/y"] * 10
    forest = fit(X, y, [6, 3, 1, 0] * 10, strategy=strategy)
    np.testing.assert_allclose(forest.predict_proba([[0]]), [[0.6, 0.3, 0.1, 0]], atol=0.03)
    without_b = fit(X, y, [1, 1, 0, 0] * 10, strategy=strategy).predict_proba([[0]])
    np.testing.assert_allclose(without_b, [[0.5, 0.5, 0, 0]], atol=0.05)


@pytest.mark.parametrize("missing", [0, np.nan])
def test_threads_and_batches_change_nothing(missing, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 4)), rng.choice(["a/x", "a/y", "b"], 300)
    X[0, 0] = missing
    expected = fit(X, y, n_estimators=10).predict_proba(X)
    monkeypatch.setattr("sslda.hierarchy._classifier._CELLS_PER_BATCH", 100)
    np.testing.assert_array_equal(fit(X, y, n_estimators=10, n_jobs=2).predict_proba(X), expected)


def test_any_probabilistic_classifier_gets_x_as_it_is():
    words = make_pipeline(TfidfVectorizer(), LogisticRegression())
    forest = fit(pd.Series(D, index=list("wxyz")), PATHS, estimator=words)
    assert forest.predict(D).tolist() == PATHS
    assert forest.predict_layers(pd.Series(["rook"], index=["q"])).loc["q", 1] == "Games"


def test_a_given_estimator_sees_the_labels_themselves():
    favouring_one = LogisticRegression(class_weight={1: 1000})
    assert fit(np.zeros((4, 1)), [1, 2] * 2, estimator=favouring_one).predict([[0]]).tolist() == [1]
    forest = fit(*separable(["a", "a/x", "b"]), estimator=LogisticRegression())
    assert forest.estimators_["a"].classes_.tolist() == ["a", "a/x"]


def test_a_given_estimator_is_seeded_only_where_it_has_no_seed():
    X, y = separable(["a", "b"])
    unseeded = ExtraTreesClassifier(3)
    first, second = (fit(X, y, estimator=unseeded).estimators_[""].random_state for _ in "12")
    assert first == second is not None
    assert unseeded.random_state is None
    assert (
        fit(X, y, estimator=ExtraTreesClassifier(3, random_state=7)).estimators_[""].random_state
        == 7
    )


def test_the_estimator_wins_over_the_shortcut_with_a_warning():
    with pytest.warns(UserWarning, match="n_estimators=7 is ignored"):
        forest = fit(*separable(["a", "b"]), n_estimators=7, estimator=DecisionTreeClassifier())
    assert isinstance(forest.estimators_[""], DecisionTreeClassifier)


def test_a_nested_parameter_creates_the_forest_with_the_shortcuts_trees():
    forest = HierarchicalForestClassifier().set_params(estimator__max_depth=2, n_estimators=7)
    fitted = forest.fit(*separable(["a", "b"])).estimators_[""]
    assert (fitted.n_estimators, fitted.max_depth) == (7, 2)


def test_progress(capsys):
    fit(*separable(["a/x", "a/y", "b"]), verbose=1)
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("X", "y", "params", "message"),
    [
        ("ab", [0, 1], {"estimator": DummyClassifier()}, "single string"),
        (D, PATHS, {}, "Put a SemiSupervisedLDA before it"),
        (np.eye(2), [["a", "x"], ["a", "y"]], {}, "join_levels"),
        (np.eye(2), ["", None], {}, "No row of y has a label"),
        (np.eye(2), ["a"], {}, "inconsistent numbers"),
        (np.eye(2), ["a", "b"], {"strategy": "B"}, "'per_parent' or 'per_layer'"),
        (np.eye(2), ["a", "b"], {"min_confidence": 80}, "from 0 to 1"),
        (np.eye(2), ["a", "b"], {"estimator": LinearSVC()}, "predict_proba"),
        (np.eye(2), ["a", "b"], {"sample_weight": [1, -1]}, "negative"),
        (np.eye(2), ["a", ""], {"sample_weight": [0, 1]}, "zero for every labelled row"),
        (
            np.eye(2),
            [0, 1],
            {"sample_weight": [1, 2], "estimator": KNeighborsClassifier()},
            "takes no",
        ),
    ],
)
def test_bad_input_is_refused(X, y, params, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, **params)


def test_the_page_classifier_can_be_imported_from_here():
    assert hierarchy.PageClassifier is PageClassifier
    assert "PageClassifier" in dir(hierarchy)
    assert not hasattr(hierarchy, "PageClassifiers")
