"""What holds for every estimator: other containers, back ends and processes, and odd weights."""

import multiprocessing
import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import cpu_count, parallel_config
from samples import generated_pages, page_classifier
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, StandardScaler
from stored_models import FUNCTIONS, lengths

import sslda
from sslda import (
    HierarchicalForestClassifier,
    QualityForestClassifier,
    QualityIndexes,
    SemiSupervisedLDA,
    TopicCoverage,
    _parallel,
)
from sslda._validation import count_threads
from sslda.diagnostics import layer_report, topic_table
from sslda.metrics import hierarchical_f1_score
from sslda.model_selection import cross_val_predict
from sslda.quality import _indexes
from sslda.text import TextCleaner, _cleaner

PAGES, PATHS = generated_pages(4)
ARTICLES = [page + "<ref>a</ref>" * len(path) for page, path in zip(PAGES, PATHS, strict=True)]
GRADES = ["C" if path.startswith("Games") else "GA" for path in PATHS]
TABLE = np.random.default_rng(0).random((len(PATHS), 3))


def lda(**params):
    return SemiSupervisedLDA(max_iter=5, random_state=0, **params)


def forest(**params):
    return HierarchicalForestClassifier(random_state=0, **params)


def grader(**params):
    return QualityForestClassifier(5, random_state=0, **params)


# transform_output

MODELS = {
    "pages": page_classifier(),
    "paper": page_classifier(method="paper"),
    "dense extra": page_classifier(extra_features=FunctionTransformer(lengths)),
    "sparse extra": page_classifier(
        extra_features=make_pipeline(CountVectorizer(), TfidfTransformer())
    ),
    "pipeline": make_pipeline(TextCleaner(), lda(), forest(n_estimators=5)),
    "threads": make_pipeline(
        lda(), forest(estimator=make_pipeline(StandardScaler(), LogisticRegression()), n_jobs=2)
    ),
    "vectorizer": lda(
        vectorizer=make_pipeline(CountVectorizer(), Binarizer()),
        seed_words={PATHS[0]: PAGES[0].split()[:1]},
    ),
    "coverage": TopicCoverage(2, random_state=0),
    "grader": make_pipeline(QualityIndexes(extended=False), grader()),
}


def answers(name, path):
    X, y = (ARTICLES, GRADES) if name == "grader" else (PAGES, PATHS)
    model = clone(MODELS[name]).fit(X, y)
    if name != "vectorizer":  # a Binarizer cannot be saved
        sslda.save(model, path, functions=FUNCTIONS)
        model = sslda.load(path, functions=FUNCTIONS)
    method = model.predict_proba if hasattr(model, "predict_proba") else model.transform
    found = [pd.DataFrame(np.asarray(method(X))), topic_table(model, X)]
    if name == "grader":
        found.append(model[-1].explain(model[0].transform(X[:1]), n_indexes=None))
    return [*found, model.explain(X)] if hasattr(model, "explain") else found


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_transform_output_changes_no_result(library, name, tmp_path):
    pytest.importorskip(library)
    expected = answers(name, tmp_path / "model")
    with config_context(transform_output=library):
        for found, table in zip(answers(name, tmp_path / "model"), expected, strict=True):
            pd.testing.assert_frame_equal(found, table, rtol=1e-9)


# joblib


def in_parallel(n_jobs):
    """Return the results of all that uses joblib, and the sizes of the LDA's pools of threads."""
    sizes, pool = set(), _parallel.ThreadPoolExecutor
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        patch.setattr(_cleaner, "_CHARACTERS_PER_BATCH", 500)
        patch.setattr(_indexes, "_MIN_PARALLEL_CHARACTERS", 0)
        patch.setattr(_parallel, "ThreadPoolExecutor", lambda n: sizes.add(n) or pool(n))
        results = [
            lda(n_jobs=n_jobs).fit_transform(PAGES),
            TextCleaner(n_jobs=n_jobs).transform([f"<p>{page}" for page in PAGES]),
            QualityIndexes(n_jobs=n_jobs).transform(ARTICLES)["citations"],
            grader(n_jobs=n_jobs).fit(TABLE, GRADES).predict_proba(TABLE),
            cross_val_predict(forest(n_estimators=2), TABLE, PATHS, cv=2, n_jobs=n_jobs),
        ]
    return [each.tolist() for each in results], sizes


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "loky", "sequential"])
def test_every_joblib_backend(backend):
    expected = in_parallel(1)[0]
    with parallel_config(backend):
        assert in_parallel(2) == (expected, {2})


@pytest.mark.slow
def test_inside_a_daemonic_process():
    expected = in_parallel(1)[0]
    with multiprocessing.Pool(1) as pool:
        assert pool.apply(in_parallel, [2]) == (expected, {2})


def test_n_jobs_is_read_as_joblib_does():
    assert (count_threads(None), count_threads(-1)) == (1, cpu_count())
    with parallel_config("loky", n_jobs=3):
        assert (count_threads(None), count_threads(2)) == (3, 2)


# Arrow and polars


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


@pytest.fixture(params=["pyarrow", "polars"])
def table_of(request):
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


def test_articles_in_arrow_arrays(pa):
    articles = [*ARTICLES[:2], None]
    for X in (
        pa.array(articles),
        pa.chunked_array([articles[:1], articles[1:]], pa.large_string()),
        pa.chunked_array([pa.array(articles).dictionary_encode()]),
        pa.array([{"content": article} for article in articles]),
        pa.RecordBatch.from_pydict({"content": articles}),
    ):
        pd.testing.assert_frame_equal(*map(QualityIndexes().transform, [X, articles]))


def test_articles_in_other_tables(table_of):
    columns = {
        "content": ["[[Ficheru:A.jpg]] [[Tiedosto:B.jpg]] owl"] * 2,
        "watchers": [3, None],
        "namespaces": [{"Ficheru": 6}, {"Tiedosto": 6}],
        "revisions": [[{"timestamp": "2020-01-01", "user": "Ann"}], None],
    }
    indexes = QualityIndexes(now="2020-01-03")
    found = indexes.transform(table_of(columns))
    pd.testing.assert_frame_equal(found, indexes.transform(pd.DataFrame(columns)))
    assert found["age_days"][0] == 2


def test_the_grader_on_other_tables(table_of):
    columns = {"text": [None, *PAGES[1:]], "citations": [None, *map(len, PATHS[1:])]}
    columns |= {"grade": [*GRADES[:-1], None]}
    results = []
    for make in pd.DataFrame, table_of:
        y = make(columns)["grade"]
        X = make({name: columns[name] for name in ("text", "citations")})
        model = grader().fit(X, y)
        results.append(
            [
                model.predict_proba(X).tolist(),
                model.score(X, y),
                model.explain(X[1:2], n_indexes=None).to_dict(),
                topic_table(model, X).to_json(),
                cross_val_predict(grader(coverage=None), X, y, cv=2).tolist(),
            ]
        )
    assert results[0] == results[1]


def test_weights_in_other_tables_are_cut_to_the_folds(table_of):
    weights = {"weight": TABLE[:, 0]}
    found, expected = (
        cross_val_predict(forest(n_estimators=2), TABLE, PATHS, cv=2, params={"sample_weight": w})
        for w in (table_of(weights)["weight"], weights["weight"])
    )
    assert found.tolist() == expected.tolist()


def test_an_arrow_dictionary_keeps_its_order_and_its_nulls(pa):
    y = pd.Categorical(["poor", "good", None, "good"] * 4, ["poor", "good"], ordered=True)
    model = grader().fit(TABLE, pa.chunked_array([pa.array(y)]))
    assert model.grades_.tolist() == ["poor", "good"]
    assert (
        model.predict_proba(TABLE).tolist() == grader().fit(TABLE, y).predict_proba(TABLE).tolist()
    )


def test_a_null_page_in_an_arrow_dictionary_is_named(pa):
    with pytest.raises(ValueError, match=r"Row 1 of X is .*, not text"):
        TextCleaner().transform(pa.chunked_array([pa.array(["owl", None]).dictionary_encode()]))


# Weights

WEIGHTS = np.arange(len(PATHS)) % 3 + 1.0


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scale", [2.0**-1074, 2.0**900])
@pytest.mark.parametrize("X", [TABLE, csr_array(TABLE)], ids=["dense", "sparse"])
def test_the_scale_of_weights_changes_nothing(X, scale):
    found, expected = (forest(n_estimators=2).fit(X, PATHS, WEIGHTS * s) for s in (scale, 1))
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))
    np.testing.assert_allclose(found.feature_importances_, expected.feature_importances_)
    assert found.score(X, PATHS, WEIGHTS * scale) == expected.score(X, PATHS, WEIGHTS)


@pytest.mark.parametrize("weight", [1e308, 1e299])
def test_weights_whose_sums_could_overflow_are_refused(weight):
    message = "sample_weight adds up to more than 1e.300"
    with pytest.raises(ValueError, match=message):
        forest().fit(TABLE, PATHS, weight)
    for score in hierarchical_f1_score, layer_report:
        with pytest.raises(ValueError, match=message):
            score(PATHS, PATHS, sample_weight=weight)


@pytest.mark.parametrize("weight", [1e200, 1e-200])
def test_a_users_estimator_gets_no_extreme_weights(weight):
    with pytest.raises(ValueError, match=r"largest sample_weight is 1e.200"):
        forest(estimator=LogisticRegression()).fit(TABLE, PATHS, weight)
