"""The sizes that the sampler can hold."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from sslda._gibbs.plan import MAX_DENSE_TOPICS, MAX_WIDE_TABLE_CELLS
from sslda._gibbs.vector import padded

#: Counts are int32, and topics uint16 with one value reserved.
MAX_TOKENS = 2**31 - 1
MAX_TOPICS = 2**16 - 1
#: Within these no float32 weight underflows or overflows.
MIN_PRIOR, MAX_PRIOR = 1e-10, 1e10

# Where a container finds its own limit, under the two versions of Linux's control groups.
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def check_fits(counts: csr_array, n_topics: int, limit: int | None = None) -> None:
    """Refuse a job that the sampler cannot count, or that needs more than `limit` bytes.

    The default is the machine's memory.
    """
    (n_docs, n_words), lengths = counts.shape, counts.sum(axis=1, dtype=np.int64)
    n_tokens = int(lengths.sum())
    check_countable(n_topics, n_tokens)
    needed = _bytes_needed(n_docs, n_words, n_topics, n_tokens, int(lengths.max()))
    limit = limit or memory_limit()
    if limit and needed > limit:
        raise ValueError(
            f"Fitting {n_topics:,} topics to {n_tokens:,} tokens, {n_docs:,} documents and "
            f"{n_words:,} words needs about {needed / 1e9:,.1f} GB of memory, and this machine "
            f"has {limit / 1e9:,.1f} GB. Use fewer topics, documents or words (raise min_df), "
            "or partial_fit on batches."
        )


def check_countable(n_topics: int, n_tokens: int) -> None:
    if n_topics > MAX_TOPICS:
        raise ValueError(
            f"The model would have {n_topics:,} topics, and the limit is {MAX_TOPICS:,}. "
            "Lower n_components or topics_per_label, or use fewer labels."
        )
    if n_tokens > MAX_TOKENS:
        raise ValueError(
            f"X holds {n_tokens:,} tokens, and the limit is {MAX_TOKENS:,}. "
            "Fit on a sample of the documents, or call partial_fit on batches."
        )


def _bytes_needed(n_docs: int, n_words: int, n_topics: int, n_tokens: int, longest_doc: int) -> int:
    doc_cells, word_cells = n_docs * padded(n_topics), n_words * padded(n_topics)
    if n_topics > MAX_DENSE_TOPICS and doc_cells > MAX_WIDE_TABLE_CELLS:
        doc_counts = 6 * min(doc_cells, n_tokens)
    else:
        doc_counts = (2 if longest_doc < 2**16 else 4) * doc_cells
    # A token's document, word, topic and rule, and its share of the checked input.
    tokens = 20 * n_tokens + 4 * longest_doc
    # The words' counts, and the topics in float64 with a copy for cross-fitting.
    topics = 20 * word_cells
    # The likelihood reads the non-zero counts, of which there are seldom more than this.
    return tokens + doc_counts + topics + 12 * min(doc_cells, n_tokens // 3)


def memory_limit() -> int | None:
    limits = []
    with suppress(AttributeError, ValueError, OSError):  # Windows has no sysconf
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):  # it says "max" if there is none
            limits.append(int(Path(path).read_text()))
    return min((limit for limit in limits if limit > 0), default=None)
