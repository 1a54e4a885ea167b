"""Warm starts, and fits that go on from a checkpoint."""

from pathlib import Path

import numpy as np
import pytest
from samples import (
    PATHS,
    D,
    assert_counts_add_up,
    assert_same_fit,
    generated_counts,
    start_python,
    topic_counts,
)
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import sslda
from sslda import SemiSupervisedLDA
from sslda._gibbs.chain import Chain

COUNTS = generated_counts(800, 60, 4)[0]
Y = np.tile([0, 1, -1, -1], 200)
SAMPLERS = {
    "tables": {"n_components": 4},
    "lists": {"n_components": 300},
    "hard seeds": {"n_components": 5, "seed_words": {0: [3], 1: [3, 4]}},
    "soft seeds": {"n_components": 300, "seed_words": {0: [3]}, "seed_mode": "soft"},
}


def lda(**params):
    return SemiSupervisedLDA(**{"n_components": 4, "max_iter": 30, "random_state": 0, **params})


@pytest.fixture
def sweeps(monkeypatch):
    """Return a list of the sweeps that are run."""
    done, sweep = [], Chain.sweep
    monkeypatch.setattr(Chain, "sweep", lambda *given: done.append(sweep(*given)))
    return done


def interrupt(model, *data, after=25):
    sweep = Chain.sweep

    def sweep_or_stop(chain, *arguments):
        if len(done) == after:
            raise KeyboardInterrupt
        done.append(sweep(chain, *arguments))

    done = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Chain, "sweep", sweep_or_stop)
        with pytest.raises(KeyboardInterrupt):
            model.fit(*data)


@pytest.mark.parametrize("params", SAMPLERS.values(), ids=SAMPLERS)
def test_two_warm_fits_are_one_long_fit(params):
    model = lda(warm_start=True, tol=0, max_iter=20, **params).fit(COUNTS, Y).fit(COUNTS, Y)
    expected = lda(tol=0, max_iter=40, **params).fit(COUNTS, Y)
    assert_same_fit(model, expected)
    np.testing.assert_array_equal(model.doc_topic_, expected.doc_topic_)


@pytest.mark.parametrize("source", ["fit", "file", "stream"])
def test_a_warm_start_on_other_documents_keeps_the_topics(source, tmp_path):
    model = lda(max_iter=60)
    (model.partial_fit if source == "stream" else model.fit)(COUNTS[:400])
    if source == "file":
        sslda.save(model, tmp_path / "model")
        model = sslda.load(tmp_path / "model")
    before, n_iter = model.topic_word_, model.n_iter_
    model.set_params(warm_start=True, max_iter=1, random_state=1).fit(COUNTS[400:])
    assert np.abs(model.topic_word_ - before).sum(axis=1).max() < 0.3
    assert model.n_iter_ == n_iter + 1
    assert model.doc_topic_.shape == (400, 4)
    assert_counts_add_up(model, COUNTS[400:])


def test_a_warm_start_obeys_new_labels_and_settles_by_its_own_trace():
    model = lda(n_components=None, warm_start=True, max_iter=500).fit(COUNTS, Y)
    n_iter, y = model.n_iter_, np.tile([1, 0], 50)
    model.fit(COUNTS[:100].toarray() * 20, y)  # of a far lower likelihood
    np.testing.assert_allclose(topic_counts(model)[1], 20 * COUNTS[:100:2].sum(axis=0))
    assert model.converged_
    assert model.n_iter_ == n_iter + 40


def test_an_interrupted_fit_sets_no_attribute():
    model = lda().fit(D)
    interrupt(model, COUNTS, Y)
    assert [name for name in vars(model) if name.endswith("_")] == []


def test_a_warm_start_that_fails_leaves_the_model():
    model = lda(warm_start=True).fit(D, PATHS)
    with pytest.raises(ValueError, match="'News', which has no topic"):
        model.fit(D, ["News"] * 4)
    with pytest.raises(ValueError, match="n_components"):
        model.set_params(n_components=6).fit(D)
    interrupt(model.set_params(n_components=4), D, after=3)
    assert_same_fit(model, lda().fit(D, PATHS))
    assert model.set_params(warm_start=False, n_components=6).fit(D).n_components_ == 6


@pytest.mark.parametrize("params", SAMPLERS.values(), ids=SAMPLERS)
def test_an_interrupted_fit_ends_in_the_same_model(params, tmp_path, sweeps):
    model = lda(checkpoint_dir=tmp_path / "new" / "folder", checkpoint_every=7, **params)
    interrupt(model, COUNTS, Y)
    sweeps.clear()
    resumed = clone(model).set_params(n_jobs=2).fit(COUNTS, Y)
    assert len(sweeps) == 30 - 21
    assert_same_fit(resumed, lda(**params).fit(COUNTS, Y))
    assert list(model.checkpoint_dir.iterdir()) == []


@pytest.mark.slow
def test_a_killed_process_goes_on_to_the_same_model(tmp_path, sweeps):
    params = {"max_iter": 500, "checkpoint_dir": str(tmp_path), "checkpoint_every": 3}
    code = f"""
        import sys, time
        sys.path.append({str(Path(__file__).parent)!r})
        from test_resuming import COUNTS, Chain, lda
        sweep = Chain.sweep
        def sweep_and_tell(chain, *arguments):
            sweep(chain, *arguments)
            if chain.n_sweeps == 26:
                print(flush=True)
                time.sleep(600)
        Chain.sweep = sweep_and_tell
        lda(**{params!r}).fit(COUNTS)
    """
    with start_python(code) as process:
        assert process.stdout.readline() == "\n", process.stderr.read()
        process.kill()
    resumed = lda(**params).fit(COUNTS)
    assert resumed.converged_
    assert len(sweeps) == resumed.n_iter_ - 24
    assert_same_fit(resumed, lda(max_iter=500).fit(COUNTS))


def test_a_fit_with_no_seed_or_a_warm_start_goes_on_too(tmp_path, sweeps):
    model = lda(checkpoint_dir=tmp_path, random_state=None)
    interrupt(model, COUNTS)
    assert model.fit(COUNTS).n_iter_ == 30
    assert len(sweeps) == 25 + 10

    model, expected = (lda().fit(COUNTS[:99]).set_params(warm_start=True) for _ in range(2))
    interrupt(model.set_params(checkpoint_dir=tmp_path, tol=0), COUNTS, after=35)
    sweeps.clear()
    model.fit(COUNTS)
    assert len(sweeps) == 20
    assert_same_fit(model, expected.set_params(tol=0).fit(COUNTS))


@pytest.mark.parametrize(
    ("params", "data"),
    [
        ({}, (COUNTS[::-1], Y)),
        ({}, (COUNTS, Y[::-1])),
        ({"random_state": 1}, (COUNTS, Y)),
        ({"doc_topic_prior": 0.5}, (COUNTS, Y)),
        ({"evaluate_every": 7}, (COUNTS, Y)),
        ({"n_components": 5}, (COUNTS, Y)),
        ({"seed_words": {0: [3]}, "seed_mode": "soft"}, (COUNTS, Y)),
    ],
)
def test_another_fit_neither_takes_a_checkpoint_nor_removes_it(params, data, tmp_path):
    interrupt(lda(checkpoint_dir=tmp_path), COUNTS, Y)
    assert_same_fit(lda(checkpoint_dir=tmp_path, **params).fit(*data), lda(**params).fit(*data))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.slow
def test_a_search_may_share_a_folder_and_a_model_saves_its_path(tmp_path):
    model = lda(checkpoint_dir=tmp_path, checkpoint_every=1)
    search = GridSearchCV(model, {"n_components": [2, 4]}, cv=2, n_jobs=2, error_score="raise")
    sslda.save(search.fit(COUNTS).best_estimator_, tmp_path / "model")
    assert sslda.load(tmp_path / "model").checkpoint_dir == str(tmp_path)


@pytest.mark.parametrize("damage", ["cut", "empty", "flipped", "topics", "tokens", "order"])
def test_a_damaged_checkpoint_is_named(damage, tmp_path):
    model = lda(checkpoint_dir=tmp_path, n_components=300)
    interrupt(model, COUNTS)
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    with np.load(path) as stored:
        text, seed, topics, order = stored.values()
    match damage:
        case "cut" | "empty":
            path.write_bytes(content[: 5000 if damage == "cut" else 0])
        case "flipped":
            path.write_bytes(content[:5000] + bytes([content[5000] ^ 1]) + content[5001:])
        case "topics":
            np.savez(path, text, seed, topics + 300, order)
        case "tokens":
            np.savez(path, text, seed, topics[1:], order)
        case "order":
            np.savez(path, text, seed, topics, order[::-1])
    with pytest.raises(ValueError, match=f"{path.name} is damaged. Delete it"):
        model.fit(COUNTS)


@pytest.mark.parametrize(
    "params",
    [
        {"checkpoint_dir": __file__},
        {"checkpoint_dir": True},
        {"checkpoint_dir": ""},
        {"checkpoint_every": 0},
        {"warm_start": "yes"},
    ],
)
def test_bad_settings(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        lda(**params).fit(D)


def test_warm_fits_shorter_than_an_evaluation_learn_the_same_priors():
    model = lda(warm_start=True, tol=0, max_iter=5).fit(COUNTS).fit(COUNTS).fit(COUNTS)
    expected = lda(tol=0, max_iter=15).fit(COUNTS)
    assert model.topic_word_prior_ == expected.topic_word_prior_
    np.testing.assert_array_equal(model.components_, expected.components_)
