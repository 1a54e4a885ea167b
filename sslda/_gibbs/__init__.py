"""Collapsed Gibbs sampling for LDA with restrictions: arrays in, arrays out.

Callers validate their input first, since no kernel checks an index.
"""

from sslda._gibbs.chain import Chain, as_topics
from sslda._gibbs.changes import Changes, add_changes, link_to
from sslda._gibbs.completion import log_likelihood_per_token
from sslda._gibbs.cross_fitting import CrossFitting, FoldPlan
from sslda._gibbs.evidence import DocTallies, Evidence
from sslda._gibbs.guidance import OWN, RIVAL, Boosts, CommonWords, Guide
from sslda._gibbs.inference import Topics, infer
from sslda._gibbs.limits import (
    MAX_PRIOR,
    MAX_TOKENS,
    MIN_PRIOR,
    check_countable,
    check_fits,
    memory_limit,
)
from sslda._gibbs.memory import aligned_zeros, load, prefetch, store
from sslda._gibbs.restrictions import Restrictions, starts_of
from sslda._gibbs.resuming import Job, Snapshot, counts_of, fingerprint, place_under
from sslda._gibbs.streaming import FIRST_BATCH_EFFORT, Batch
from sslda._gibbs.training import ChainSampler, Sampler, Training
from sslda._gibbs.vector import LANES, splat
