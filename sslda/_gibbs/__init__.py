"""Collapsed Gibbs sampling for LDA with restrictions: arrays in, arrays out.

`training` runs a `chain`, which lays its tokens out by a `schedule` and samples them with the
`dense` or the `sparse` kernel. `variational` finds its start, with the kernels of `scvb0`.

Callers validate their input first, since no kernel checks an index.
Kernels cast indices to unsigned integers (`index`), which spares Numba's check for negative ones.
"""

from sslda._gibbs.chain import (
    MAX_PRIOR,
    MAX_TOKENS,
    MIN_PRIOR,
    Chain,
    SamplerInput,
    Snapshot,
    check_countable,
    check_fits,
    fingerprint,
    memory_limit,
)
from sslda._gibbs.cross_fitting import CrossFitting, FoldConfig, burn_in_sweeps
from sslda._gibbs.deltas import Deltas, sum_deltas, track_deltas
from sslda._gibbs.inference import Topics, as_topics, infer, word_topic_counts
from sslda._gibbs.likelihood import DocStatistics, SufficientStatistics, log_likelihood_per_token
from sslda._gibbs.restrictions import (
    OWN,
    RIVAL,
    BackgroundWords,
    DocPseudoCounts,
    PseudoLabels,
    Restrictions,
)
from sslda._gibbs.simd import (
    LANES,
    aligned_zeros,
    load,
    prefetch,
    reduce_add,
    select_le,
    splat,
    starts_of,
    store,
)
from sslda._gibbs.training import (
    FIRST_BATCH_SWEEP_FACTOR,
    ChainSampler,
    OnlineBatch,
    Sampler,
    Throughput,
    Training,
    fold_in,
    new_chain,
)
from sslda._gibbs.variational import START_ALPHA, START_BETA, variational_start
