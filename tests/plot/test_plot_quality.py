"""Pictures of a grader."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sslda
from sslda import QualityForestClassifier
from sslda.plot import LayerConfusionDisplay, OutOfBagDisplay, QualityImportanceDisplay

GRADES = ["_poor", "n/a", "fair", "best"]
RUNGS = np.arange(40) % 4
NOISE = np.random.default_rng(0).normal(size=(4, 40))
COLUMNS = ["citations", "sections", "subsections", "mine"]
TABLE = pd.DataFrame((RUNGS + NOISE * [[0.2], [1], [3], [9]]).T, columns=COLUMNS)
Y = np.array(GRADES, object)[RUNGS]


def new_grader(**params):
    return QualityForestClassifier(
        **{"n_estimators": 15, "grades": GRADES, "random_state": 0} | params
    )


@pytest.fixture(scope="module")
def grader():
    return new_grader().fit(TABLE, Y)


@pytest.fixture(scope="module", params=["alone", "search", "loaded"])
def model(request, grader, tmp_path_factory):
    if request.param == "search":
        return GridSearchCV(make_pipeline("passthrough", new_grader()), {}, cv=2).fit(TABLE, Y)
    if request.param == "loaded":
        sslda.save(grader, path := tmp_path_factory.mktemp("models") / "grader")
        return sslda.load(path)
    return grader


def names(display):
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def test_the_error_curves_come_in_the_order_of_the_grades(model, grader):
    display = OutOfBagDisplay.from_estimator(model)
    assert [text.get_text() for text in display.ax_.get_legend().texts] == ["overall", *GRADES]
    drawn = np.transpose([line.get_ydata() for line in display.lines_])
    np.testing.assert_array_equal(drawn, grader.oob_error_curve_)
    assert list(display.lines_[0].get_xdata()) == list(range(1, 16))


def test_confusion_takes_the_graders_order_and_its_flat_labels(model):
    assert names(LayerConfusionDisplay.from_estimator(model, TABLE, Y)) == GRADES


def test_of_many_grades_those_with_most_errors_are_drawn():
    display = OutOfBagDisplay(pd.DataFrame({"overall": [0.3], "c": [0.4], "b": [0], "a": [0.5]}))
    assert [line.get_label() for line in display.plot(max_grades=2).lines_] == ["overall", "c", "a"]
    assert "2 of 3 grades" in display.ax_.texts[0].get_text()
    assert len(display.plot(max_grades=0).lines_) == 1


@pytest.mark.parametrize("kind", ["permutation", "gini"])
def test_each_dimension_is_followed_by_its_indexes(model, grader, kind):
    display = QualityImportanceDisplay.from_estimator(model, kind=kind)
    expected = ["integrity", "citations", "readability", "sections", "subsections", "other", "mine"]
    assert names(display) == expected
    values = pd.concat([grader.importances_, grader.dimension_importances_])[kind]
    assert [bar.get_width() for bar in display.bars_] == pytest.approx(values[expected].tolist())


def test_indexes_that_are_left_out_are_counted(grader):
    display = QualityImportanceDisplay.from_estimator(grader, n_indexes=1)
    assert "3 of 4 indexes" in display.ax_.texts[-1].get_text()
    assert names(display.plot(n_indexes=0)) == ["integrity", "readability", "other"]
    with pytest.raises(ValueError, match="kind must be"):
        display.plot(kind="shap")


@pytest.mark.parametrize("display", [OutOfBagDisplay, QualityImportanceDisplay])
def test_a_model_without_bags_is_refused(display):
    with pytest.raises(NotFittedError):
        display.from_estimator(new_grader())
    with pytest.raises(ValueError, match="not LogisticRegression"):
        display.from_estimator(LogisticRegression())
    with pytest.raises(ValueError, match="need a RandomForestClassifier"):
        display.from_estimator(
            QualityForestClassifier(estimator=LogisticRegression()).fit(TABLE, Y)
        )
    with pytest.raises(ValueError, match="refit=True"):
        display.from_estimator(GridSearchCV(new_grader(), {}, cv=2, refit=False).fit(TABLE, Y))
