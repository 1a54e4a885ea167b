"""The sizes that the sampler can hold."""

import os

from sslda._gibbs.vector import padded

#: Counts are int32, and topics uint16 with one value reserved.
MAX_TOKENS = 2**31 - 1
MAX_TOPICS = 2**16 - 1
#: Within these no float32 weight underflows or overflows.
MIN_PRIOR, MAX_PRIOR = 1e-10, 1e10


def check_fits(n_docs: int, n_words: int, n_topics: int, n_tokens: int, longest_doc: int) -> None:
    """Refuse a job that the sampler cannot count, or that would exhaust the machine."""
    if n_topics > MAX_TOPICS:
        raise ValueError(
            f"The model would have {n_topics:,} topics, and the limit is {MAX_TOPICS:,}. "
            "Lower n_components or topics_per_label, or use fewer labels."
        )
    if n_tokens > MAX_TOKENS:
        raise ValueError(
            f"X holds {n_tokens:,} tokens, and the limit is {MAX_TOKENS:,}. "
            "Fit on a sample of the documents."
        )
    # A token's document, word and topic, and its topic and fold in document order; the places of
    # one document's tokens; both tables of counts, and the topics in float64 with a working copy.
    needed = 15 * n_tokens + 10 * longest_doc + (4 * n_docs + 20 * n_words) * padded(n_topics)
    installed = _installed_memory()
    if installed and needed > installed:
        raise ValueError(
            f"Fitting {n_topics:,} topics to {n_tokens:,} tokens, {n_docs:,} documents and "
            f"{n_words:,} words needs about {needed / 1e9:,.1f} GB of memory, and this machine "
            f"has {installed / 1e9:,.1f} GB. Use fewer topics, documents or words (raise min_df)."
        )


def _installed_memory() -> int | None:
    try:
        return max(0, os.sysconf("SC_PHYS_PAGES")) * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError, OSError):  # Windows has no sysconf
        return None
