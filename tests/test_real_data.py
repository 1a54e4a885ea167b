"""The pipeline on public corpora. These tests skip where the corpora are absent."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA
from sslda.metrics import accuracy_per_layer


def test_20news_with_default_settings(read_pages):
    model = make_pipeline(
        SemiSupervisedLDA(random_state=0), HierarchicalForestClassifier(random_state=0)
    )
    assert model.fit(*read_pages("20news", "train")).score(*read_pages("20news", "test")) >= 0.80


@pytest.mark.parametrize(
    ("corpus", "n_labelled"), [("20news", None), ("dmoz_descriptions", None), ("20news", 400)]
)
def test_shuffled_labels_score_at_chance(read_pages, corpus, n_labelled):
    texts, paths = read_pages(corpus, "train")
    rng = np.random.default_rng(0)
    texts = [texts[row] for row in rng.permutation(len(texts))]
    shuffled = rng.permutation(paths)[:n_labelled]
    y = [*shuffled, *[""] * (len(texts) - len(shuffled))]
    theta = SemiSupervisedLDA(random_state=0).fit_transform(texts, y)[:n_labelled]
    forest = RandomForestClassifier(30, max_depth=25, oob_score=True, n_jobs=2, random_state=0)
    chance = np.unique(shuffled, return_counts=True)[1].max() / len(shuffled)
    noise = np.sqrt(chance * (1 - chance) / len(shuffled))
    assert forest.fit(theta, shuffled).oob_score_ < chance + 3 * noise


@pytest.mark.parametrize("strategy", ["per_parent", "per_layer"])
def test_a_tree_of_thirteen_layers(read_pages, strategy):
    texts, paths = read_pages("dmoz_deep", "train")
    test_texts, test_paths = read_pages("dmoz_deep", "test")
    forest = HierarchicalForestClassifier(5, strategy=strategy, random_state=0)
    model = make_pipeline(SemiSupervisedLDA(random_state=0), forest).fit(texts, paths)
    assert forest.node_layers_.max() == 13
    np.testing.assert_allclose(model.predict_proba(test_texts[:50]).sum(axis=1), 1)
    assert accuracy_per_layer(test_paths, model.predict(test_texts))[5] > 0.8
