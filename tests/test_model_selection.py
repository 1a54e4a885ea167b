import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import PATH_SEEDS, PATHS, D
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GroupKFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.model_selection import SemiSupervisedKFold, cross_val_predict


def pipeline():
    lda = SemiSupervisedLDA(seed_words=PATH_SEEDS, random_state=0)
    return make_pipeline(lda, HierarchicalForestClassifier(10, random_state=0))


@given(st.lists(st.sampled_from(["a/x", "a/y", "b", "", None]), max_size=40), st.booleans())
def test_folds_test_each_labelled_row_once_and_spread_each_class(y, shuffle):
    y = np.array([*y, "c", "c", "c", "c", "d"], object)
    labelled = np.flatnonzero(y.astype(bool))
    cv = SemiSupervisedKFold(shuffle=shuffle, random_state=0 if shuffle else None)
    folds = list(cv.split(y, y))
    assert len(folds) == cv.get_n_splits() == 5
    assert sorted(np.concatenate([test for _, test in folds])) == labelled.tolist()
    assert np.ptp([len(test) for _, test in folds]) <= 1
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(y)))
    for label in set(y[labelled]):
        assert np.ptp([np.sum(y[test] == label) for _, test in folds]) <= 1


def test_shuffling_follows_the_seed():
    def first_test(seed):
        return next(SemiSupervisedKFold(shuffle=True, random_state=seed).split(D * 9, PATHS * 9))[1]

    assert first_test(0).tolist() == first_test(0).tolist() != first_test(1).tolist()


def test_bad_splits_are_refused():
    with pytest.raises(ValueError, match="more than the 2 labelled rows"):
        list(SemiSupervisedKFold(3).split(D, ["a", "", "b", ""]))
    with pytest.raises(ValueError, match="needs y"):
        list(SemiSupervisedKFold().split(D))
    with pytest.raises(ValueError, match="shuffle=True"):
        SemiSupervisedKFold(random_state=0)
    with pytest.raises(ValueError, match="exactly once"):
        cross_val_predict(pipeline(), D * 5, PATHS * 5, cv=ShuffleSplit(2))


def test_four_labels_a_class_among_unlabelled_rows():
    scores = cross_val_score(pipeline(), D * 5, PATHS * 2 + [None] * 12, cv=SemiSupervisedKFold())
    assert scores.tolist() == [1] * 5


def test_cross_val_predict_keeps_paths_seeds_and_every_row():
    texts, y = pd.Series(D * 5, index=range(20, 0, -1)), PATHS * 2 + [""] * 12
    assert cross_val_predict(pipeline(), texts, y).tolist() == PATHS * 5
    proba = cross_val_predict(pipeline(), texts, y, method="predict_proba")
    assert proba.shape == (20, 2)
    assert proba.argmax(axis=1).tolist() == [0, 0, 1, 1] * 5


def test_cross_val_predict_aligns_classes_and_cuts_weights():
    proba = cross_val_predict(
        DummyClassifier(),
        np.zeros((4, 1)),
        ["a", "b", "b", "c"],
        groups=[0, 0, 1, 1],
        cv=GroupKFold(2),
        params={"sample_weight": [1, 3, 1, 4]},
        method="predict_proba",
    )
    np.testing.assert_allclose(proba, [[0, 0.2, 0.8]] * 2 + [[0.25, 0.75, 0]] * 2)
