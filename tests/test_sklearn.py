"""Both estimators inside scikit-learn's own machinery."""

import multiprocessing
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from samples import PATH_SEEDS, PATHS, D, S, run_python
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA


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
