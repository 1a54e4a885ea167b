"""`PageClassifier` gives one result, however it is run."""

import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from samples import LEAVES, generated_pages, keep_labels, page_classifier, run_python, seeds_of
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer

from sslda import SemiSupervisedLDA
from sslda.pages import _classifier as classifier

PAGES, TRUTH = generated_pages(30, signal=0.3)
Y = keep_labels(TRUTH, 8, LEAVES[:3])
NEW_PAGES = [*generated_pages(4, signal=0.2, seed=1)[0], "", "zzz"]


@pytest.fixture(
    scope="module",
    params=[{}, {"method": "paper"}, {"extra_features": TfidfVectorizer()}],
    ids=["blend", "paper", "extra"],
)
def model(request):
    return page_classifier(seeds_of(LEAVES[2:]), **request.param).fit(PAGES, Y)


def assert_same(first, second):
    np.testing.assert_array_equal(first.predict_proba(NEW_PAGES), second.predict_proba(NEW_PAGES))


def test_a_page_gets_the_same_result_in_any_company(model, monkeypatch):
    together = model.predict_proba(NEW_PAGES)
    alone = np.vstack([model.predict_proba([page]) for page in NEW_PAGES])
    backwards = model.predict_proba(NEW_PAGES[::-1])[::-1]
    monkeypatch.setattr(classifier, "_CELLS_PER_BATCH", 5000)
    for proba in alone, backwards, model.predict_proba(NEW_PAGES):
        np.testing.assert_allclose(proba, together, atol=1e-5)  # BLAS rounds by a table's shape


def test_threads_change_nothing(model):
    twins = [clone(model).set_params(n_jobs=n_jobs) for n_jobs in (1, 2)]
    with ThreadPoolExecutor(2) as pool:
        for twin in pool.map(lambda twin: twin.fit(PAGES, Y), twins):
            assert_same(twin, model)


def test_pickle_and_memory_map(model, tmp_path):
    joblib.dump(model, tmp_path / "model")
    for twin in pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r"):
        assert_same(twin, model)
        assert twin.explain(NEW_PAGES).equals(model.explain(NEW_PAGES))


def test_a_second_fit_forgets_the_first(model):
    twin = clone(model).fit(PAGES[::-1], ["Games/Go", "News", ""] * 40)
    assert_same(twin.fit(PAGES, Y), model)


def test_global_random_state_is_untouched(model):
    before = pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002
    clone(model).fit(PAGES, Y).explain(NEW_PAGES)
    assert pickle.dumps((np.random.get_state(), random.getstate())) == before  # noqa: NPY002


def test_parameters_and_input_are_not_changed():
    model = page_classifier({LEAVES[3]: ["ANY1", "any2*"]}, lda=SemiSupervisedLDA(max_iter=5))
    pages, y = list(PAGES), Y.copy()
    before = joblib.hash(copy.deepcopy(model.get_params()))
    model.fit(pages, y)
    assert joblib.hash(copy.deepcopy(model.get_params())) == before
    assert (pages, y.tolist()) == (PAGES, Y.tolist())


@pytest.mark.slow
def test_another_process_gives_the_same_result():
    code = """
        from samples import LEAVES, generated_pages, keep_labels, page_classifier, seeds_of

        pages, paths = generated_pages(30, signal=0.3)
        model = page_classifier(seeds_of(LEAVES)).fit(pages, keep_labels(paths, 3))
        print(model.predict_proba(pages).tolist())
    """
    pages, paths = generated_pages(30, signal=0.3)
    model = page_classifier(seeds_of(LEAVES)).fit(pages, keep_labels(paths, 3))
    assert run_python(code, PYTHONHASHSEED=1) == str(model.predict_proba(pages).tolist())
