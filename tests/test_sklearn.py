"""The estimators inside scikit-learn's own machinery."""

import multiprocessing
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from samples import (
    PATH_SEEDS,
    PATHS,
    D,
    S,
    generated_pages,
    keep_labels,
    page_classifier,
    run_python,
)
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from sslda import HierarchicalForestClassifier, PageClassifier, SemiSupervisedLDA
from sslda.metrics import hierarchical_f1_score, layer_accuracy_score
from sslda.model_selection import SemiSupervisedKFold, cross_val_predict


def with_estimator_checks(estimators, expected):
    # scikit-learn 1.6 hands its cases over as a generator, which pytest 9 refuses.
    mark = parametrize_with_checks(estimators, expected_failed_checks=expected)
    names, cases = mark.args
    return pytest.mark.parametrize(names, list(cases), **mark.kwargs)


def expected_failures(estimator):
    if isinstance(estimator, HierarchicalForestClassifier):
        reason = "a bootstrap draws differently from weighted rows than from repeated ones"
        return {
            f"check_sample_weight_equivalence_on_{kind}_data": reason
            for kind in ("dense", "sparse")
        }
    reason = "fit_transform takes each row's own counts out, so that its label cannot leak"
    names = ["check_transformer_general", "check_transformer_data_not_an_array"]
    return dict.fromkeys(names if estimator.cross_fit else [], reason)


@pytest.mark.filterwarnings("ignore")  # the checks pass fractions, -1 and the like on purpose
@with_estimator_checks(
    [
        SemiSupervisedLDA(cross_fit=False),
        SemiSupervisedLDA(),
        HierarchicalForestClassifier(10),
        HierarchicalForestClassifier(10, strategy="per_layer"),
    ],
    expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def pipeline(**params):
    lda = SemiSupervisedLDA(seed_words=PATH_SEEDS, random_state=0)
    forest = HierarchicalForestClassifier(10, random_state=0)
    return Pipeline([("lda", lda), ("forest", forest)], **params)


def test_clone_pickle_and_memory_map(tmp_path):
    model = pipeline().fit(D * 5, PATHS * 5)
    joblib.dump(model, tmp_path / "model")
    for twin in (
        clone(model).fit(D * 5, PATHS * 5),
        pickle.loads(pickle.dumps(model)),
        joblib.load(tmp_path / "model", mmap_mode="r"),
    ):
        np.testing.assert_array_equal(twin[0].transform(D), model[0].transform(D))
        np.testing.assert_array_equal(twin.predict_proba(D), model.predict_proba(D))


def test_a_cached_pipeline_fits_the_topics_once(tmp_path, capsys):
    model = pipeline(memory=str(tmp_path)).set_params(lda__verbose=1)
    first = clone(model).fit(D * 5, PATHS * 5)
    assert "sweep" in capsys.readouterr().err
    second = clone(model).set_params(forest__n_estimators=20).fit(D * 5, PATHS * 5)
    assert "sweep" not in capsys.readouterr().err
    assert first.predict(D).tolist() == second.predict(D).tolist() == PATHS


@pytest.mark.slow
def test_a_default_search_with_unlabelled_rows_and_nested_parts():
    grid = {
        "lda__n_components": [2, 3],
        "lda__vectorizer__min_df": [2],
        "forest__n_estimators": [5, 10],
    }
    search = GridSearchCV(pipeline(), grid, error_score="raise")
    search.fit(D * 7, PATHS * 5 + [""] * 8)
    assert search.best_score_ == 1
    vectorizer = search.best_estimator_["lda"].vectorizer_
    assert (vectorizer.min_df, vectorizer.stop_words) == (2, "english")


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_a_parallel_search_after_a_threaded_fit(backend):
    if backend == "multiprocessing" and "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system cannot fork")
    code = f"""
        import joblib, numpy as np
        from samples import D, S, generated_counts
        from sklearn.model_selection import GridSearchCV
        from sslda import SemiSupervisedLDA

        SemiSupervisedLDA(max_iter=2, n_jobs=2).fit(generated_counts(1000, 80, 5)[0])
        lda = SemiSupervisedLDA(seed_words=S, n_jobs=2)
        search = GridSearchCV(lda, dict(n_components=[1, 2, 4]), n_jobs=2, error_score="raise")
        with joblib.parallel_config({backend!r}):
            search.fit(D * 5)
        print(np.isfinite(search.cv_results_["mean_test_score"]).tolist())
    """
    start_method = {"JOBLIB_START_METHOD": "fork"} if backend == "multiprocessing" else {}
    assert run_python(code, **start_method) == "[True, True, True]"


@pytest.mark.parametrize("column", ["body", ["body"]])
def test_a_text_column_in_a_column_transformer(column):
    table = pd.DataFrame({"body": D, "size": range(4)})
    step = (SemiSupervisedLDA(seed_words=S), column)
    columns = make_column_transformer(
        step, remainder="passthrough", verbose_feature_names_out=False
    )
    output = columns.set_output(transform="pandas").fit_transform(table)
    assert output.columns.tolist() == ["chess", "storage", "size"]


def test_voting_recodes_the_labels_and_the_seeds_say_so():
    with pytest.warns(UserWarning, match="recode y to integers"):
        VotingClassifier([("only", pipeline())]).fit(D * 5, PATHS * 5)


@pytest.mark.parametrize("method", ["blend", "paper"])
@pytest.mark.parametrize(
    "name",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_estimators_unfitted",
    ],
)
def test_the_checks_that_apply_to_a_classifier_of_text(name, method):
    getattr(estimator_checks, name)("PageClassifier", PageClassifier(method=method))


def test_a_search_over_the_parts_of_the_page_classifier():
    pages, paths = generated_pages(12)
    params = {
        "lda__max_iter": 10,
        "lda__vectorizer__min_df": 2,
        "forest__n_estimators": 3,
        "cleaner__extra_stop_words": ["any1"],
    }
    grid = {"method": ["blend", "paper"]} | {name: [value] for name, value in params.items()}
    scoring = {
        "layer 1": make_scorer(layer_accuracy_score, layer=1),
        "F1": make_scorer(hierarchical_f1_score),
    }
    search = GridSearchCV(
        PageClassifier(random_state=0),
        grid,
        scoring=scoring,
        refit="F1",
        cv=SemiSupervisedKFold(2),
        error_score="raise",
    )
    best = search.fit(pages, keep_labels(paths, 8)).best_estimator_
    assert search.best_score_ > 0.9
    assert (best.lda_.max_iter, best.lda_.vectorizer_.min_df) == (10, 2)
    assert best.forest_.n_estimators == 3
    assert best.cleaner_.transform(["any1 any2"]).tolist() == ["any2"]


def test_cross_validating_the_page_classifier():
    y = [*PATHS * 3, *[""] * 4]
    assert cross_val_score(page_classifier(), D * 4, y, cv=2).tolist() == [1, 1]
    model, folds = page_classifier(PATH_SEEDS), SemiSupervisedKFold(2)
    chances = cross_val_predict(model, D * 3, PATHS * 3, cv=folds, method="predict_proba")
    assert np.asarray(chances).argmax(axis=1).tolist() == [0, 0, 1, 1] * 3


def test_voting_recodes_the_labels_and_the_page_classifier_says_so():
    with pytest.raises(ValueError, match="recode y to integers"):
        VotingClassifier([("only", page_classifier(PATH_SEEDS))]).fit(D, PATHS)
