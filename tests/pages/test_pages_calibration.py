"""`PageClassifier`'s probabilities mean what they say."""

import numpy as np
import pytest
from samples import LEAVES, generated_pages, keep_labels, page_classifier
from scipy.special import softmax

from sslda.hierarchy._stacking import fit_weights
from sslda.pages._stacking import estimate_prior_shift


def calibration_error(confidence, is_right):
    bins = np.array_split(np.argsort(confidence), 5)
    return np.mean([abs(confidence[rows].mean() - is_right[rows].mean()) for rows in bins])


@pytest.mark.parametrize(
    ("n_labels", "limit"), [pytest.param(150, 0.06, marks=pytest.mark.slow), (25, 0.1)]
)
def test_each_layer_is_calibrated(n_labels, limit):
    pages, paths = generated_pages(150, signal=0.12)
    model = page_classifier().fit(pages, keep_labels(paths, n_labels))
    new_pages, new_paths = generated_pages(400, signal=0.12, seed=1)
    for layer in 1, 2:
        proba = model.predict_node_proba(new_pages, layer)
        truth = ["/".join(path.split("/")[:layer]) for path in new_paths]
        is_right = (proba.idxmax(axis=1) == truth).to_numpy()
        assert 0.5 < is_right.mean() < 0.97  # else calibration would be easy
        assert calibration_error(proba.max(axis=1).to_numpy(), is_right) < limit


@pytest.mark.parametrize("n_labels", [50, 250], ids=["mostly unlabelled", "all labelled"])
def test_random_labels_give_probabilities_near_chance(n_labels):
    pages, paths = generated_pages(250)
    y = keep_labels(np.random.default_rng(1).permutation(paths), n_labels)
    proba = page_classifier().fit(pages, y).predict_proba(generated_pages(50, seed=1)[0])
    assert proba.max(axis=1).mean() < 1 / len(LEAVES) + 0.12


@pytest.mark.slow
def test_unlabelled_pages_tell_which_class_is_common():
    pages, paths = generated_pages([700, 60, 60, 60], signal=0.15)
    y = keep_labels(paths, 20)
    new_pages, _ = generated_pages(50, signal=0.15, seed=1)
    with_mix, without = (
        page_classifier(exclude=exclude).fit(pages, y).predict_proba(new_pages)[:, 0].mean()
        for exclude in ([], ["mix"])
    )
    assert with_mix > without + 0.02


def proba_of(sizes, seed):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(codes), len(sizes)))
    return softmax(2 * np.eye(len(sizes))[codes] + noise, axis=1), codes


def test_a_random_sample_needs_no_offsets():
    rng, shares = np.random.default_rng(0), [0.4, 0.3, 0.2, 0.1]
    offsets = [
        estimate_prior_shift(
            *proba_of(rng.multinomial(400, shares), seed),
            proba_of(rng.multinomial(3000, shares), seed + 100)[0],
            3000,
        )
        for seed in range(20)
    ]
    assert np.abs(offsets).mean() < 0.08


def test_offsets_favour_the_classes_that_the_labels_underrate():
    offsets = estimate_prior_shift(*proba_of([20] * 3, 0), proba_of([1500, 400, 100], 1)[0], 2000)
    assert offsets[0] > 0 > offsets[2]
    assert offsets[0] > offsets[1] > offsets[2]


def test_a_few_unlabelled_pages_among_many_labels_move_little():
    tables = *proba_of([500] * 3, 0), proba_of([90, 5, 5], 1)[0]
    assert (
        np.abs(estimate_prior_shift(*tables, 100)).max()
        < np.abs(estimate_prior_shift(*tables, 10**5)).max() / 3
    )


def test_no_offset_without_enough_pages_to_measure():
    unlabelled, _ = proba_of([1500, 100, 100], 1)
    assert not estimate_prior_shift(*proba_of([20] * 3, 0), unlabelled[:5], 5).any()
    assert not estimate_prior_shift(*proba_of([1] * 3, 0), unlabelled, 1700).any()
    assert estimate_prior_shift(*proba_of([20, 20, 0], 0), unlabelled, 1700)[2] == 0


def drawn_choices(n_rows, **weights):
    rng = np.random.default_rng(0)
    scores = {name: rng.normal(size=(n_rows, 4)) for name in weights}
    total = sum(weights[name] * scores[name] for name in weights) + rng.gumbel(size=(n_rows, 4))
    return scores, np.ones((n_rows, 4), bool), np.eye(4, dtype=bool)[total.argmax(axis=1)]


def test_many_rows_find_the_true_weights_but_none_below_zero():
    choices = drawn_choices(5000, good=1.5, idle=0, misleading=-0.1)
    weights = fit_weights(*choices, dict.fromkeys(choices[0], 0.5))
    assert weights == pytest.approx({"good": 1.5, "idle": 0, "misleading": 0}, abs=0.1)
    assert weights["misleading"] == 0


@pytest.mark.parametrize(("n_rows", "leeway"), [(0, 1e-9), (2, 0.4)])
def test_few_rows_keep_the_usual_weights(n_rows, leeway):
    usual = {"good": 0.5, "idle": 0.5}
    weights = fit_weights(*drawn_choices(n_rows, good=3, idle=0), usual)
    assert weights == pytest.approx(usual, abs=leeway)


def test_unknown_classes_and_rows_without_a_true_one_do_not_count():
    scores, is_known, is_true = drawn_choices(200, good=1)
    expected = fit_weights(scores, is_known, is_true, {"good": 0.5})
    padded = {"good": np.pad(scores["good"], (0, 1), constant_values=50)}
    is_known = np.pad(np.pad(is_known, [(0, 1), (0, 0)], constant_values=True), [(0, 0), (0, 1)])
    weights = fit_weights(padded, is_known, np.pad(is_true, (0, 1)), {"good": 0.5})
    assert weights == pytest.approx(expected, abs=1e-3)
