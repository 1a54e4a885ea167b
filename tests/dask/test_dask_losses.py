"""Fits on Dask that lose workers, or are stopped."""

import os
import signal

import dask
import dask.bag as db
import numpy as np
import pytest
from clusters import (
    count_shards,
    from_futures,
    in_blocks,
    kill_workers,
    start_cluster,
    wait_until,
)
from samples import assert_counts_add_up, generated_counts, topic_counts

from sslda import SemiSupervisedLDA
from sslda.dask import DaskSemiSupervisedLDA, _coordinator
from sslda.dask._coordinator import Coordinator
from sslda.dask._shard import Shard, ShardLost

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="no SIGKILL here"),
]

ALL, TRUTH = generated_counts(2400, 60, 5)
COUNTS, HELD_OUT = ALL[:2000], ALL[2000:]
Y = np.where(np.arange(2000) % 10, -1, TRUTH[:2000].argmax(axis=1))
PARAMS = {"seed_words": {0: [COUNTS.sum(axis=0).argmax()]}, "max_iter": 60, "tol": 0}


def lda(**params):
    return DaskSemiSupervisedLDA(**{"random_state": 0, **PARAMS, **params})


def assert_sound(model):
    assert model.n_iter_ == 60
    assert_counts_add_up(model, COUNTS)
    assert not topic_counts(model)[1:, PARAMS["seed_words"][0]].any()
    local = SemiSupervisedLDA(random_state=0, **PARAMS).fit(COUNTS, Y)
    assert model.perplexity(HELD_OUT) < 1.02 * local.perplexity(HELD_OUT)


@pytest.fixture
def client():
    with start_cluster() as started:
        yield started


@pytest.fixture
def before_step(monkeypatch):
    """Return a function that has something done as the client sends a chosen step, once."""

    def arrange(action, method, nth=1):
        send, calls = Coordinator._step, []

        def send_after(coordinator, sent, arguments):
            calls.append(sent)
            if sent is method and calls.count(method) == nth:
                action()
            return send(coordinator, sent, arguments)

        monkeypatch.setattr(Coordinator, "_step", send_after)
        return calls

    return arrange


@pytest.mark.parametrize(
    ("which", "method", "nth"),
    [
        (slice(1), Shard.sweep, 35),
        (slice(1, 2), Shard.sweep, 60),
        (slice(2), Shard.sweep, 25),
        (slice(1), Shard.load, 1),
    ],
    ids=["the root", "in the last sweep", "all", "before the first sweep"],
)
def test_a_killed_worker_costs_time_only(client, before_step, caplog, which, method, nth):
    calls = before_step(lambda: kill_workers(client, which), method, nth)
    assert_sound(lda().fit(in_blocks(COUNTS, 6), Y))
    assert "goes on after a loss" in caplog.text
    assert calls.count(Shard.load) > 1


def test_the_others_take_over_if_no_worker_comes_in_its_place(client, before_step, monkeypatch):
    monkeypatch.setattr(_coordinator, "_SECONDS_FOR_A_REPLACEMENT", 0.5)
    before_step(lambda: client.cluster.scale(1), Shard.sweep, 15)
    before_step(lambda: wait_until(lambda: len(client.nthreads()) == 1), Shard.sweep, 18)
    assert_sound(lda().fit(in_blocks(COUNTS, 6), Y))
    assert len(client.nthreads()) == 1


def test_losses_during_and_after_cross_fitting(client, before_step):
    before_step(lambda: kill_workers(client, slice(1)), Shard.leave_out, 3)
    model = lda()
    theta = model.fit_transform(in_blocks(COUNTS, 6), Y)
    assert_sound(model)
    assert np.mean(theta.compute().argmax(axis=1) == TRUTH[:2000].argmax(axis=1)) > 0.9

    workers = client.nthreads().keys()
    kill_workers(client, slice(2))
    wait_until(lambda: not workers & client.nthreads().keys())
    with pytest.raises(ShardLost, match="only a new fit"):
        theta.compute()


def test_scattered_data_cannot_be_made_again(client, before_step):
    blocks = client.scatter([COUNTS[:1000], COUNTS[1000:]])
    before_step(lambda: kill_workers(client, slice(2)), Shard.sweep, 15)
    with pytest.raises(RuntimeError, match="scattered data"):
        lda().fit(from_futures(blocks, [1000, 1000], COUNTS), Y)


def test_data_that_changes_when_it_is_made_again(client, before_step):
    def draw(_):
        return np.random.default_rng().integers(9, size=(50, 20)).tolist()

    before_step(lambda: kill_workers(client, slice(2)), Shard.sweep, 15)
    with pytest.raises(ValueError, match="came out differently"):
        lda(seed_words=None).fit(db.from_delayed([dask.delayed(draw)(n) for n in range(2)]))


def test_a_fit_that_kills_every_worker_gives_up(client, monkeypatch):
    def die(*arguments):
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr(Shard, "sweep", die)
    monkeypatch.setattr(_coordinator, "_MAX_ATTEMPTS", 2)
    with pytest.raises(RuntimeError, match="too little memory"):
        lda().fit(in_blocks(COUNTS, 2), Y)


def test_a_share_that_is_too_large_for_a_worker_is_refused():
    with start_cluster(memory_limit="2 GB"), pytest.raises(ValueError, match=r"has 2\.0 GB"):
        lda(seed_words=None).fit(db.from_sequence([[2 * 10**8, 1]] * 2))


def test_an_interrupted_fit_frees_the_workers_and_goes_on_from_its_checkpoint(
    client, before_step, tmp_path
):
    def interrupt():
        raise KeyboardInterrupt

    calls = before_step(interrupt, Shard.sweep, 55)
    model, X = lda(checkpoint_dir=tmp_path, checkpoint_every=15), in_blocks(COUNTS, 4)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    wait_until(lambda: not any(client.run(count_shards).values()))
    assert len(list(tmp_path.iterdir())) == 1

    assert_sound(model.fit(X, Y))
    assert calls.count(Shard.sweep) == 55 + 15
    assert list(tmp_path.iterdir()) == []
