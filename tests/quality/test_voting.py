"""Soft voting's own predictor against the scikit-learn models that it is read from."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer

from sslda.quality import _voting


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_predicts_as_scikit_learn_does(n_classes, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=400), rng.poisson(1, (400, 2)), np.ones(400)])
    y = (X[:300, 0] + X[:300, 1] + rng.random(300)).clip(0, n_classes - 1).astype(int)
    X[rng.random(400) < 0.2, 1] = X[350:360, 2] = np.nan
    train, new = np.split(X.astype(np.float32), [300])

    models = []
    for kind in GradientBoostingClassifier, LogisticRegression:

        def remembered(kind=kind, **params):
            models.append(kind(**params))
            return models[-1]

        monkeypatch.setattr(_voting, kind.__name__, remembered)
    voting = _voting.SoftVoting.fit(train, y, seed=0)

    imputer = SimpleImputer(strategy="constant", fill_value=0.5, add_indicator=True)
    ranker = make_pipeline(QuantileTransformer(n_quantiles=200), imputer).fit(train)
    ranks = (ranker.transform(new) - 0.5) * 0.3**0.5
    expected = sum(model.predict_proba(ranks) for model in models) / 3
    found = voting.predict_proba(new, np.zeros_like(expected))
    np.testing.assert_allclose(found, expected, atol=1e-6)
