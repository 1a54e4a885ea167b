"""Find the estimator that a Pipeline or a search ends in."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from sslda.quality import QualityForestClassifier


def steps_of(model: Any) -> list[Any]:
    """Return the steps of a Pipeline, however nested, that do something; or the model alone."""
    if isinstance(model, Pipeline):
        return [step for _, part in model.steps for step in steps_of(part)]
    return [] if model is None or isinstance(model, str) else [model]


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """Return the transformers that X passes through, and the estimator that gets their output."""
    before = []
    while isinstance(model, Pipeline) or hasattr(model, "refit"):
        if isinstance(model, Pipeline):
            before += [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
            model = model[-1]
            continue
        check_is_fitted(model)
        if not hasattr(model, "best_estimator_"):
            if hasattr(model, "predict"):  # such as LogisticRegressionCV
                break
            raise ValueError("This search kept no best_estimator_. Fit it with refit=True.")
        model = model.best_estimator_
    return before, model


def find_grader(model: Any) -> QualityForestClassifier:
    grader = unwrap(model)[1]
    if not isinstance(grader, QualityForestClassifier):
        raise ValueError(
            "Pass a fitted QualityForestClassifier, or a Pipeline or search that ends in one, "
            f"not {type(grader).__name__}."
        )
    check_is_fitted(grader)
    try:
        grader.oob_error_  # noqa: B018
    except AttributeError as error:
        raise ValueError(str(error)) from None
    return grader


def separator_of(model: Any) -> str | None:
    """Return what separates the levels of a classifier's labels. Grades are flat."""
    classifier = unwrap(model)[1]
    if isinstance(classifier, QualityForestClassifier):
        return None
    return getattr(classifier, "separator", "/")


def grades_of(model: Any) -> Any:
    """Return a grader's grades, worst first, or None."""
    return getattr(unwrap(model)[1], "grades_", None)
