"""How an estimator tells its default part from a user's own."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sslda import PageClassifier, QualityForestClassifier, SemiSupervisedLDA, TopicCoverage
from sslda._validation import EstimatorWithParts, default_mark, mark_default, unmarked_clone


class Owner(EstimatorWithParts):
    def __init__(self, scaler=None):
        self.scaler = scaler

    def _default_parts(self):
        return {"scaler": mark_default(StandardScaler(with_mean=False), "owner")}


@pytest.mark.parametrize(
    "duplicate",
    [
        clone,
        copy.deepcopy,
        lambda owner: pickle.loads(pickle.dumps(owner)),
        lambda owner: clone(make_pipeline(owner))[0],
        lambda owner: Owner(**owner.get_params(deep=False)),
        lambda owner: Owner(clone(owner.scaler)),
        lambda owner: Owner(clone(pickle.loads(pickle.dumps(owner.scaler)))),
    ],
)
def test_a_part_made_by_a_nested_parameter_stays_the_default_in_copies(duplicate):
    part = duplicate(Owner().set_params(scaler__with_std=False))._part("scaler")
    assert (part.with_mean, part.with_std, default_mark(part)) == (False, False, "owner")


def test_a_users_part_and_a_clone_to_fit_have_no_mark():
    owner = Owner().set_params(scaler__with_std=False)
    to_fit = unmarked_clone(owner._part("scaler"))
    assert (type(to_fit), to_fit.with_std, default_mark(to_fit)) == (StandardScaler, False, None)
    owner.set_params(scaler=StandardScaler(), scaler__with_std=False)
    assert default_mark(clone(owner)._part("scaler")) is None


def test_a_shallow_copy_of_a_part_has_parameters_of_its_own():
    part = Owner().set_params(scaler__with_std=False).scaler
    twin = clone(copy.copy(part).set_params(with_std=True))
    assert (twin.with_std, part.with_std, default_mark(twin)) == (True, False, "owner")


def test_the_graders_forest_is_still_the_default_after_a_clone_of_its_own():
    forest = clone(QualityForestClassifier().set_params(estimator__max_depth=3).estimator)
    grader = QualityForestClassifier(n_estimators=7, estimator=forest)
    fitted = grader.fit(np.arange(80.0).reshape(20, 4), [0, 1] * 10).estimator_
    assert (fitted.n_estimators, fitted.max_features, fitted.max_depth) == (7, 3, 3)


@pytest.mark.slow
def test_so_is_an_owners_lda():
    texts = ["disk raid drive", "pawn rook chess", "disk drive", "chess pawn"] * 3
    lda = clone(TopicCoverage().set_params(lda__max_iter=3).lda)
    coverage = TopicCoverage(4, lda=lda).fit(texts)
    lda = clone(PageClassifier().set_params(lda__max_iter=3).lda)
    pages = PageClassifier(lda=lda).fit(texts, ["a", "b", "", ""] * 3)
    assert (coverage.lda_.n_components_, pages.lda_.n_components_) == (4, 2 + 8)
    assert type(coverage.lda_) is type(pages.lda_) is SemiSupervisedLDA
