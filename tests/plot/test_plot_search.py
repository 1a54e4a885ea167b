"""Pictures of searches."""

import numpy as np
import pytest
from samples import D, generated_pages, page_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline, make_pipeline

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.plot import SearchDisplay


def results(grid, scores, **more):
    params = list(ParameterGrid(grid))
    return {
        "params": params,
        "mean_test_score": scores,
        "std_test_score": [0.1] * len(params),
        **more,
    }


def scores_of(display):
    return [line.get_ydata().tolist() for line in display.lines_]


def ticks(display):
    return [label.get_text() for label in display.ax_.get_xticklabels()]


def note(display):
    return display.ax_.texts[0].get_text()


@pytest.mark.slow
def test_topics_go_along_the_axis_and_trees_get_a_line_each():
    steps = [("lda", SemiSupervisedLDA(max_iter=5)), ("forest", HierarchicalForestClassifier())]
    grid = {"lda__n_components": [10, 4], "forest__n_estimators": [1, 2, 3]}
    scoring = {"accuracy": "accuracy", "f1": "f1_macro"}
    search = GridSearchCV(Pipeline(steps), grid, cv=2, scoring=scoring, refit="f1")
    with pytest.raises(ValueError, match="Pass a fitted search"):
        SearchDisplay.from_estimator(search)
    display = SearchDisplay.from_estimator(
        make_pipeline(search).fit(*generated_pages(4, signal=0.3))
    )
    assert (display.ax_.get_xlabel(), ticks(display)) == ("lda__n_components", ["4", "10"])
    assert display.ax_.get_legend().get_title().get_text() == "forest__n_estimators"
    assert scores_of(display) == search.cv_results_["mean_test_f1"].reshape(3, 2)[:, ::-1].tolist()
    assert display.ax_.lines[-1].get_ydata() == [search.best_score_]
    assert display.plot(metric="accuracy").ax_.get_ylabel() == "Mean test accuracy"


def search_of(model, grid, **options):
    scorer = {"scoring": lambda fitted, X, y: 0.5, "cv": [(np.arange(8), np.arange(8))]}
    return GridSearchCV(model, grid, **scorer, **options).fit(D * 2, list("abcd") * 2)


@pytest.mark.filterwarnings("ignore:n_components=. is fewer")
@pytest.mark.parametrize(
    ("model", "prefix"),
    [
        (SemiSupervisedLDA(), ""),
        (make_pipeline(SemiSupervisedLDA()), "semisupervisedlda__"),
        (page_classifier(method="paper"), "lda__"),
    ],
)
def test_the_number_of_topics_is_the_one_that_was_fitted(model, prefix):
    grid = {f"{prefix}n_components": [2, 3, 6]}
    display = SearchDisplay.from_estimator(search_of(model, grid))
    assert ticks(display) == ticks(display.plot()) == ["4", "6"]
    assert "n_components=2, 3: fitted as 4." in note(display)
    search = search_of(model, grid | {f"{prefix}topics_per_label": [2, 1]})
    assert ticks(SearchDisplay.from_estimator(search)) == ["4", "6", "8"]
    assert search.cv_results_["params"][0][f"{prefix}n_components"] == 2


@pytest.mark.filterwarnings("ignore:n_components=. is fewer")
@pytest.mark.parametrize(("more", "refit"), [({}, False), ({"use_labels": [False, True]}, True)])
def test_a_number_of_topics_that_cannot_be_known_is_marked(more, refit):
    search = search_of(SemiSupervisedLDA(), {"n_components": [2, 6]} | more, refit=refit)
    assert "n_components is as asked" in note(SearchDisplay.from_estimator(search))


def test_a_point_is_the_best_over_further_parameters():
    display = SearchDisplay(
        results({"a": [1, 2], "b": [1, 2], "c": [1, 2]}, [1, 2, 4, 3, 5, 6, 8, 7])
    )
    assert scores_of(display.plot()) == [[2, 6], [4, 8]]
    assert "best over c" in note(display)
    assert scores_of(display.plot(x="c", hue="a")) == [[4, 3], [8, 7]]


def test_values_of_any_kind_get_a_tick_and_failures_are_counted():
    grid = [{"a": [20, None, (1, 2), {"k": []}, True, 1]}, {"b": [0]}]
    display = SearchDisplay(results(grid, [1, 2, 3, np.nan, 5, 6, 7])).plot()
    assert ticks(display) == ["None", "(1, 2)", "{'k': []}", "True", "not set", "1", "20"]
    assert scores_of(display) == [[2, 3, 5, 6, 1], [7]]
    assert "1 of 7 candidates have no score" in note(display)


def test_a_random_search_gets_a_scale():
    priors = np.logspace(-3, 1, 20)
    display = SearchDisplay(results({"prior": priors}, range(20))).plot()
    assert display.ax_.get_xscale() == "log"
    assert display.lines_[0].get_xdata().tolist() == pytest.approx(priors)


def test_the_rounds_of_a_halving_search_are_not_mixed():
    display = SearchDisplay(results({"a": [1, 2, 2]}, [3, 4, 9], iter=[0, 0, 1])).plot()
    assert scores_of(display) == [[3, 4]]
    assert "round 1 of 2" in note(display)


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([1, 2], {"x": "b"}, r"x must be one of \['a'\]"),
        ([1, 2], {"hue": "a"}, "a parameter each"),
        ([1, 2], {"metric": "f1"}, r"metric must be one of \['score'\]"),
        ([np.nan, np.nan], {}, "No candidate has a score"),
    ],
)
def test_bad_input_is_named(scores, options, message):
    with pytest.raises(ValueError, match=message):
        SearchDisplay(results({"a": [1, 2]}, scores)).plot(**options)
