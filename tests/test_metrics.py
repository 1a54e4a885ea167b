from functools import partial

import numpy as np
import pytest
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import make_scorer

from sslda import HierarchicalForestClassifier, metrics

TRUE = ["a/b/c", "a/b", "a/x", "d", "d/b", ""]
PREDICTED = ["a/b/c", "a/b/c", "a", "a/b", "a/b", "d"]
# Shared nodes: 3 + 2 + 1 + 0 + 0 = 6, of 11 predicted and 10 true.
EXPECTED = {
    metrics.path_accuracy_score: 1 / 5,
    metrics.hierarchical_precision_score: 6 / 11,
    metrics.hierarchical_recall_score: 6 / 10,
    metrics.hierarchical_f1_score: 12 / 21,
    metrics.layer_accuracy_score: 3 / 5,
}
each_score = pytest.mark.parametrize("score", EXPECTED)


@each_score
def test_a_worked_example(score):
    assert score(TRUE, PREDICTED) == pytest.approx(EXPECTED[score])
    true, predicted = ([path.replace("/", " > ") for path in y] for y in (TRUE, PREDICTED))
    assert score(true, predicted, separator=" > ") == pytest.approx(EXPECTED[score])


def test_a_layer_counts_the_rows_that_reach_it():
    assert metrics.accuracy_per_layer(TRUE, PREDICTED).tolist() == [3 / 5, 2 / 4, 1]
    assert metrics.layer_accuracy_score(TRUE, PREDICTED, layer=2) == 2 / 4
    with pytest.warns(UndefinedMetricWarning, match="layer 4"):
        assert np.isnan(metrics.layer_accuracy_score(TRUE, PREDICTED, layer=4))


@each_score
def test_a_weight_is_a_number_of_copies(score):
    weights = [0, 2, 1, 3, 1, 9]
    repeated = score(np.repeat(TRUE, weights), np.repeat(PREDICTED, weights))
    assert score(TRUE, PREDICTED, sample_weight=weights) == pytest.approx(repeated)


@each_score
def test_integers_and_missing_predictions(score):
    assert score([1, 2, 3, -1], [1.0, 2, 2, 2]) == 0.5
    assert score(["a"], [""]) == 0


@each_score
@pytest.mark.parametrize("labels", [["a/x", "a/y", "b"], ["a/x", "b"]], ids=["three", "binary"])
def test_each_is_a_scorer(score, labels):
    X, y = np.tile(np.eye(len(labels)), (5, 1)), labels * 5
    forest = HierarchicalForestClassifier(10, random_state=0).fit(X, y)
    wrong = y[1:] + y[:1]
    assert make_scorer(score)(forest, X, y) == 1
    assert make_scorer(score)(forest, X, wrong) == score(wrong, y) < 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(metrics.path_accuracy_score, ["a"], ["a", "b"]), "1 rows and y_pred 2"),
        (partial(metrics.path_accuracy_score, [""], ["a"]), "SemiSupervisedKFold"),
        (partial(metrics.path_accuracy_score, ["1"], [1]), "strings, the other integers"),
        (partial(metrics.layer_accuracy_score, ["a"], ["a"], layer=0), "at least 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
