"""How an estimator tells its default part from a user's own."""

import copy
import pickle

import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sslda._validation import EstimatorWithParts, default_mark, mark_default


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
    ],
)
def test_a_part_made_by_a_nested_parameter_stays_the_default_in_copies(duplicate):
    part = duplicate(Owner().set_params(scaler__with_std=False))._part("scaler")
    assert (part.with_mean, part.with_std, default_mark(part)) == (False, False, "owner")


def test_a_users_part_and_a_clone_to_fit_have_no_mark():
    owner = Owner().set_params(scaler__with_std=False)
    assert default_mark(clone(owner._part("scaler"))) is None
    owner.set_params(scaler=StandardScaler(), scaler__with_std=False)
    assert default_mark(clone(owner)._part("scaler")) is None
