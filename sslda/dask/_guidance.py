"""Learn the guidance of a corpus on one worker, from a sample of all the partitions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from sslda._gibbs import starts_of
from sslda.dask._corpus import Corpus
from sslda.topics import Sample, as_counts


def count_rules(client: Any, corpus: Corpus, doc_rules: list[list[Any]], n_rules: int) -> Any:
    """Return how many documents each rule has."""
    pieces = [piece for of_partition in doc_rules for piece in of_partition]
    sizes = np.zeros(n_rules, np.int64)
    for part in client.gather(client.map(np.bincount, pieces)):
        sizes[: len(part)] += part
    sizes[0] = sum(summary.n_rows for summary in corpus.summaries) - sizes[1:].sum()
    return sizes


def sample_partitions(
    client: Any, corpus: Corpus, doc_rules: list[list[Any]], rates: np.ndarray
) -> list[Any]:
    """Return futures of the very documents that a local fit would learn from."""
    first_rows = starts_of(np.array([summary.n_rows for summary in corpus.summaries]))
    parts = zip(corpus.counts, doc_rules, first_rows.tolist(), strict=False)
    return [client.submit(_sample, *part, rates) for part in parts]


def join_rules(pieces: list[np.ndarray], n_rows: int) -> np.ndarray:
    """Return the rules of some rows. There are no pieces if there is no `y`."""
    return np.concatenate(pieces or [np.zeros(n_rows, np.uint32)])


def on_sample(function: Callable[[Any, Sample], Any], owner: Any, parts: list[Sample]) -> Any:
    """Call ``function(owner, sample)`` on the parts together."""
    counts = as_counts(vstack([part.counts for part in parts], format="csr"))
    return function(owner, Sample(counts, np.concatenate([part.doc_rules for part in parts])))


def _sample(counts: csr_array, pieces: list[Any], first_row: int, rates: np.ndarray) -> Sample:
    return Sample(counts, join_rules(pieces, counts.shape[0])).thinned(rates, first_row)
