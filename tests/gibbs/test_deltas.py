"""The deltas by which chains keep in step, against counting every token again."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import generated_counts
from scipy.sparse import coo_array, csr_array

from sslda._gibbs.chain import Chain
from sslda._gibbs.deltas import Deltas, sum_deltas, track_deltas
from sslda._gibbs.restrictions import Restrictions
from sslda._gibbs.schedule import SamplerConfig
from sslda._parallel import Threads


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("n_topics", [1, 16, 19])
@pytest.mark.parametrize("largest", [1, 70_000])
def test_synced_chains_hold_the_counts_of_all_their_tokens(is_sparse, n_topics, largest):
    dense = generated_counts(30, 20, 3, n_words=40)[0].toarray()
    dense[0, 0] = largest
    parts = [csr_array(dense[first::3]) for first in range(3)]
    pseudo = coo_array(([7], ([2], [0])), (40, n_topics))
    masks = Restrictions(np.ones((1, n_topics), bool), *(np.zeros(n, np.uint32) for n in (10, 40)))
    config, totals = SamplerConfig(is_sparse=is_sparse), dense.sum(axis=0)
    chains = [Chain(part, masks, 0, pseudo, config, word_totals=totals) for part in parts]
    trackers = list(map(track_deltas, chains))
    for _ in range(4):
        deltas = [tracker.collect() for tracker in trackers]
        expected = pseudo.toarray()
        for position, (part, chain) in enumerate(zip(parts, chains, strict=True)):
            trackers[position].apply(sum_deltas(*deltas[:position], *deltas[position + 1 :]))
            words = np.repeat(part.indices, part.data)
            np.add.at(expected, (words, chain.assignments()), 1)
        for chain in chains:
            np.testing.assert_array_equal(chain.counts.word_topic().toarray(), expected)
            np.testing.assert_array_equal(chain.totals, expected.sum(axis=0))
            chain.sweep(0.5, 0.5, Threads())


@given(st.lists(arrays(np.int32, (3, 4), elements=st.integers(-70_000, 70_000)), min_size=1))
def test_deltas_add_up_in_narrow_types(tables):
    total = sum_deltas(*(Deltas.of(csr_array(table)) for table in tables))
    np.testing.assert_array_equal(total.to_csr().toarray(), sum(tables))


@pytest.mark.parametrize("amount", [127, 128, -128, 32_768, 2**31 - 1])
def test_deltas_at_the_edge_of_a_type(amount):
    table = csr_array(np.full((1, 256), amount, np.int32))
    assert (Deltas.of(table).to_csr() != table).nnz == 0
