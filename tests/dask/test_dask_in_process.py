"""What can be checked of sslda.dask without a cluster."""

from itertools import chain

import dask.bag as db
import numpy as np
import pytest
from samples import assert_same_fit, generated_pages

from sslda import SemiSupervisedLDA
from sslda.dask import DaskSemiSupervisedLDA, transform
from sslda.dask._coordinator import all_reduce, balance

PAGES = generated_pages(15)[0]
PARAMS = {"n_components": 5, "max_iter": 5, "random_state": 0}


def test_data_in_memory_and_transform_need_no_cluster():
    model = DaskSemiSupervisedLDA(**PARAMS).fit(PAGES)
    assert_same_fit(model, SemiSupervisedLDA(**PARAMS).fit(PAGES))
    theta = transform(model, db.from_sequence(PAGES, npartitions=3))
    np.testing.assert_array_equal(theta.compute(scheduler="sync"), model.transform(PAGES))


@pytest.mark.parametrize("n_workers", [1, 2, 5, 64, 70])
def test_no_worker_hears_from_more_than_a_few_at_once(n_workers):
    class Recorder:
        def submit(self, function, *parts, workers, pure):
            return workers[0], fetch(parts, workers[0])

    def fetch(parts, worker):
        assert len(parts) <= 2
        links.update((place, worker, *values) for place, values in parts if place != worker)
        return sorted(chain(*(values for _, values in parts)))

    links, workers = set(), list(range(n_workers))
    parts = [(worker, [worker]) for worker in workers]
    for worker, others in enumerate(all_reduce(Recorder(), None, parts, workers)):
        assert fetch(others, worker) == workers[:worker] + workers[worker + 1 :]
    assert len(links) <= 3 * n_workers
    for worker in workers:
        assert sum(worker in link[:2] for link in links) <= 3 * np.ceil(np.log2(n_workers))


def test_partitions_are_assigned_evenly():
    assert balance([5, 1, 0, 4, 2], 2) == [[0, 1, 2], [3, 4]]
    assert balance([0, 7], 3) == [[0, 1]]
