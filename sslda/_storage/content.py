"""The record of `ContentIndexes`."""

from typing import Any

import numpy as np

from sslda._storage import checks as c
from sslda.quality import (
    MAX_ORDER,
    ContentIndexes,
    ContentModels,
    DocumentFrequencies,
    NgramCounts,
    NgramModels,
)


def write_content(content: ContentIndexes) -> dict[str, Any]:
    words, letters, frequencies = content._models
    return {
        "classes_": content.classes_,
        "word_ngrams": words.ngrams._asdict(),
        "letter_ngrams": letters.ngrams._asdict(),
        "document_frequencies": frequencies._asdict(),
    }


def read_content(content: ContentIndexes, stored: c.Record) -> None:
    def ngrams(value: Any, sizes: c.Sizes) -> NgramModels:  # each trie has sizes of its own
        return NgramModels(c.record(_read_ngrams)(value, {"groups": sizes["classes"] + 1}))

    content.classes_ = stored.read("classes_", c.array("labels", "classes"))
    content._models = ContentModels(
        stored.read("word_ngrams", ngrams),
        stored.read("letter_ngrams", ngrams),
        stored.read("document_frequencies", c.record(_read_frequencies)),
    )


def _read_ngrams(stored: c.Record) -> NgramCounts:
    read = stored.read
    min_counts = read("min_counts", c.array(np.int64, "orders", lowest=1))
    c.require(0 < len(min_counts) <= MAX_ORDER, "its order is out of range")
    counts = read("counts", c.array(np.int32, "nodes", "groups", lowest=0))
    tokens = read("tokens", c.array(np.uint32, "nodes"))
    parents = read("parents", c.array(np.int32, "nodes", lowest=-1))
    c.require(_is_trie(parents, len(min_counts)), "its n-grams are out of order")
    below = np.zeros(counts.shape, np.int64)
    np.add.at(below, parents[1:], counts[1:].astype(np.int64))
    c.require(np.all(below <= counts), "an n-gram is commoner than its context")
    return NgramCounts(parents, tokens, counts, min_counts)


def _is_trie(parents: np.ndarray, order: int) -> bool:
    """Tell whether the nodes are sorted, and each reaches the one root within `order` steps."""
    if np.count_nonzero(parents < 0) != 1 or np.any(np.diff(parents) < 0):
        return False
    return not np.any(parents >= np.arange(len(parents))) and _depth(parents) <= order


def _depth(parents: np.ndarray) -> int:
    """The last node is the deepest."""
    node, depth = len(parents) - 1, 0
    while node and depth <= MAX_ORDER:
        node, depth = parents[node], depth + 1
    return depth


def _read_frequencies(stored: c.Record) -> DocumentFrequencies:
    read = stored.read
    n_documents = read("n_documents", c.number(1))
    return DocumentFrequencies(
        words=read("words", c.array(np.uint32, "words")),
        counts=read("counts", c.array(np.int64, "words", lowest=0, largest=n_documents)),
        min_count=read("min_count", c.number(1)),
        n_documents=n_documents,
    )
