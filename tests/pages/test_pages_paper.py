"""`PageClassifier(method="paper")` is the published procedure."""

import numpy as np
import pytest
from samples import LEAVES, generated_pages, keep_labels, page_classifier, seeds_of

PAGES, TRUTH = generated_pages(30, length=40)
NEW_PAGES, NEW_TRUTH = generated_pages(25, length=40, seed=1)


def paper(seed_words=None):
    return page_classifier(seed_words, method="paper")


@pytest.mark.parametrize("params", [{}, {"lda__max_iter": 40}])
def test_the_priors_are_the_papers(params):
    model = page_classifier().set_params(**params, method="paper")
    lda = model.fit(PAGES, keep_labels(TRUTH, 10)).lda_
    assert lda.topic_names_.tolist() == LEAVES
    assert (lda.doc_topic_prior_, lda.topic_word_prior_) == (50 / 4, 0.1)
    assert not lda.vectorizer_.binary
    assert lda.max_iter == params.get("lda__max_iter", lda.max_iter)


@pytest.mark.parametrize(("first", "second"), [("blend", "paper"), ("paper", "blend")])
def test_the_other_methods_defaults_are_not_kept_in_silence(first, second):
    model = page_classifier(method=first).set_params(lda__max_iter=10).set_params(method=second)
    with pytest.warns(UserWarning, match=f"keeps the defaults of method='{first}'"):
        model.fit(PAGES, TRUTH)


def test_flat_labels_give_the_top_topic():
    model = paper().fit(PAGES, [path.split("/")[1] for path in TRUTH])
    pages, _ = generated_pages(25, signal=0.1, seed=1)
    theta = model.lda_.transform(model.cleaner_.transform(pages))
    assert model.predict(pages).tolist() == model.lda_.topic_names_[theta.argmax(axis=1)].tolist()
    np.testing.assert_allclose(model.predict_proba(pages), theta, rtol=1e-5)
    assert model.forest_ is None
    assert model.evidence_weights_ == {}


def test_seeds_give_the_lowest_layer_and_a_forest_the_labels_above():
    model = paper(seeds_of(LEAVES)).fit(PAGES, [path.split("/")[0] for path in TRUTH])
    theta = model.lda_.transform(model.cleaner_.transform(NEW_PAGES))
    assert model.forest_.classes_.tolist() == ["Computers", "Games"]
    np.testing.assert_allclose(
        model.predict_node_proba(NEW_PAGES, layer=1), model.forest_.predict_proba(theta), atol=1e-6
    )
    assert model.score(NEW_PAGES, NEW_TRUTH) > 0.8


def test_ragged_paths_of_three_layers():
    leaves = ["Games/Board/Chess", "Games/Board/Go", "Games/Poker", "News"]
    model = paper().fit(*generated_pages(30, leaves, length=40))
    assert model.forest_.classes_.tolist() == ["Games", "Games/Board", "News"]
    assert model.score(*generated_pages(10, leaves, length=40, seed=1)) > 0.8
