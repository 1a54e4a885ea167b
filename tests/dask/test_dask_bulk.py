"""Predictions, indexes and searches on a cluster of two worker processes."""

import gc
import os
import sys
import time

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from clusters import in_blocks
from samples import generated_pages, page_classifier
from scipy.sparse import issparse
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from stored_models import ARTICLES, MAKERS, TABLE

from sslda import HierarchicalForestClassifier, PageClassifier, QualityIndexes, SemiSupervisedLDA
from sslda.dask import predict, transform
from sslda.text import TextCleaner

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("client")]

PAGES, PATHS = generated_pages(10)


def collections(X):
    if isinstance(X, pd.DataFrame):
        return [dd.from_pandas(X, npartitions=3)]
    parts = [dask.delayed(list)(rows) for rows in ([], X[:1], [], X[1:])]
    if any(isinstance(page, bytes) for page in X):  # Dask's tables would decode them
        return [db.from_delayed(parts)]
    return [db.from_delayed(parts), dd.from_pandas(pd.Series(X), npartitions=2)]


@pytest.mark.parametrize("name", MAKERS)
def test_every_model_answers_as_it_does_locally(name):
    model, X = MAKERS[name]()
    for method in "predict", "predict_proba", "predict_score", "predict_layers", "transform":
        for collection in collections(X) if hasattr(model, method) else []:
            expected, lazy = getattr(model, method)(X), predict(model, collection, method=method)
            assert isinstance(lazy, dd.DataFrame) == isinstance(expected, pd.DataFrame)
            found = pd.DataFrame(lazy.compute()).reset_index(drop=True)
            pd.testing.assert_frame_equal(found, pd.DataFrame(expected), check_dtype=False)


def test_indexes_keep_their_rows_index_and_metadata():
    table = pd.DataFrame({"content": ARTICLES, "watchers": range(60)}, index=range(100, 160))
    articles = dd.from_pandas(table, npartitions=4)
    indexes = transform(QualityIndexes(), articles)
    assert indexes.divisions == articles.divisions
    pd.testing.assert_frame_equal(indexes.compute(), QualityIndexes().transform(table))
    few = transform(QualityIndexes(), articles[articles["watchers"] > 50])
    pd.testing.assert_frame_equal(few.compute(), indexes.compute()[51:], check_dtype=False)


def test_predictions_become_a_column_of_the_table(tmp_path):
    model = page_classifier().fit(PAGES, PATHS)
    table = pd.DataFrame({"text": PAGES, "other": "x" * 1000})
    dd.from_pandas(table, npartitions=8).to_parquet(tmp_path)
    pages = dd.read_parquet(tmp_path)
    pages["category"] = predict(model, pages["text"])
    assert pages.compute()["category"].tolist() == model.predict(PAGES).tolist()


def test_other_libraries_estimators_and_sparse_results():
    counts = CountVectorizer().fit_transform(PAGES)
    weights = TfidfTransformer().fit(counts)
    found = transform(weights, in_blocks(counts, 3))
    assert found.shape == counts.shape
    assert issparse(found.compute())
    np.testing.assert_allclose(found.compute().toarray(), weights.transform(counts).toarray())

    X = TABLE.fillna(0).to_numpy()
    regression = LinearRegression().fit(X, X[:, 0])
    lazy = predict(regression, da.from_array(X, (25, 1)))
    regression.fit(X, X[:, 1])  # too late to matter
    np.testing.assert_allclose(lazy.compute(), X[:, 0], atol=1e-9)


def test_a_result_keeps_its_persisted_input_alive():
    counter, weights = CountVectorizer().fit(PAGES), TfidfTransformer()
    expected = weights.fit_transform(counter.transform(PAGES))
    for pages in collections(PAGES):
        result = transform(weights, transform(counter, pages.persist()))
        gc.collect()
        time.sleep(0.3)  # for the scheduler to hear of what has been dropped
        np.testing.assert_allclose(result.compute().toarray(), expected.toarray())


def test_integer_labels_stay_integers():
    model = HierarchicalForestClassifier(2).fit(TABLE, np.arange(60) % 3)
    for X in dd.from_pandas(TABLE, npartitions=2), dd.from_pandas(TABLE, npartitions=2).values:
        model.fit(TABLE if hasattr(X, "columns") else TABLE.to_numpy(), np.arange(60) % 3)
        assert set(predict(model, X, method="predict_layers").compute().iloc[:, 0]) <= {0, 1, 2}


def test_the_workers_profiler_frees_no_part_of_a_page(client):
    def listen():
        sys.complaints = []
        sys.unraisablehook = lambda fault: sys.complaints.append(str(fault.exc_value))

    client.run(listen)
    page = "<div><h2>Owls</h2><p hidden>A <a href='/vole'>vole</a></p><p>Wings</p></div>" * 100
    pages = db.from_sequence([page] * 400, npartitions=4)
    for reader in QualityIndexes(), TextCleaner().fit([page]):
        assert len(transform(reader, pages).compute()) == 400
    assert not any(client.run(lambda: sys.complaints).values())


def test_bad_input():
    model, pages = page_classifier().fit(PAGES, PATHS), db.from_sequence(PAGES, npartitions=2)
    with pytest.raises(NotFittedError):
        predict(PageClassifier(), pages)
    with pytest.raises(ValueError, match="no method 'transform'"):
        transform(model, pages)
    with pytest.raises(TypeError, match="X is a list"):
        predict(model, PAGES)
    with pytest.raises(ValueError, match="0 samples"):
        predict(model, pages.filter(lambda page: False))
    with pytest.raises(ValueError, match="row by row"):
        predict(model.lda_, pages, method="perplexity")
    with pytest.raises(ValueError, match=r"(?s)Row 0 of X is None.*partition 2 of X"):
        predict(model, db.concat([pages, db.from_sequence([None])])).compute()


def test_a_search_runs_on_the_workers(client):
    def accuracy_and_process(model, X, y):
        return {"accuracy": model.score(X, y), "process": os.getpid()}

    steps = SemiSupervisedLDA(random_state=0), HierarchicalForestClassifier(5, random_state=0)
    grid = {"semisupervisedlda__n_components": [4, 6], "semisupervisedlda__max_iter": [5, 10]}
    options = {"scoring": accuracy_and_process, "refit": "accuracy", "error_score": "raise"}
    search = GridSearchCV(make_pipeline(*steps), grid, cv=2, **options)
    expected = search.fit(PAGES, PATHS).cv_results_["mean_test_accuracy"]
    with joblib.parallel_config("dask"):
        results = search.set_params(n_jobs=-1).fit(PAGES, PATHS).cv_results_
    np.testing.assert_array_equal(results["mean_test_accuracy"], expected)
    assert set(results["split0_test_process"]) <= set(client.run(os.getpid).values())
