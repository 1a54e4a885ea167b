"""Read a Dask collection into counts that stay on the workers."""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone

from sslda._gibbs import fingerprint
from sslda._validation import count_rows
from sslda.dask._client import ship
from sslda.dask._partitions import first_rows, naming_partition, partitions_of
from sslda.dask._tree import merge
from sslda.dask._vocabulary import (
    WordCounts,
    add_word_counts,
    check_vectorizer,
    choose_words,
    count_all_words,
    tally_words,
)
from sslda.topics import (
    as_counts,
    as_documents,
    materialize,
    read_new_counts,
    read_training_corpus,
    select_words,
    unfitted_vectorizer,
)


class Summary(NamedTuple):
    """What the client knows of a partition."""

    n_rows: int
    n_tokens: int
    fingerprint: str


class Corpus(NamedTuple):
    """A future of each partition's counts, and their sizes."""

    counts: list[Any]
    summaries: list[Summary]
    word_totals: np.ndarray


class _Block(NamedTuple):
    counts: csr_array
    #: Of a partition of text, its own words, which the columns stand for.
    words: list[str] | None = None
    #: Of any other, a sample as it was given.
    head: Any = None


def read_corpus(client: Any, lda: Any, X: Any, goes_on: bool) -> Corpus:
    """Count X. Unless the model `goes_on`, set its vocabulary as a local fit does."""
    from dask import delayed

    model = delayed(ship(client, lda if goes_on else clone(lda)))
    read = delayed(_read_known if goes_on else _read_new)
    blocks = client.compute([read(model, n, part) for n, part in enumerate(partitions_of(X))])
    shapes = client.gather(client.map(_shape_of, blocks))
    filled = [block for block, (n_rows, _) in zip(blocks, shapes, strict=True) if n_rows]
    widths = {width for n_rows, width in shapes if n_rows}
    if not filled:
        raise ValueError("X has 0 samples. Pass at least one document.")
    if len(widths) > 1:
        found = sorted("text" if width is None else f"{width} columns" for width in widths)
        raise ValueError(
            f"The partitions of X differ: they hold {' and '.join(found[:2])}. Pass only text, or "
            "count every partition with the same fitted vectorizer."
        )

    columns, n_words = None, widths.pop()
    if n_words is None:
        _learn_vocabulary(client, lda, filled, sum(n_rows for n_rows, _ in shapes))
        columns, n_words = ship(client, lda.vectorizer_.vocabulary_), len(lda.vocabulary_)
    elif not goes_on:
        head = client.submit(attrgetter("head"), filled[0]).result()
        _, lda.vocabulary_, lda.vectorizer_ = read_training_corpus(lda, head)
    counts = [client.submit(_in_columns, block, columns, n_words) for block in blocks]
    del blocks, filled  # so that each is freed once it is converted
    word_totals = merge(client, _add, client.map(_word_totals, counts))
    return Corpus(counts, client.gather(client.map(_summarize, counts)), word_totals.result())


def _learn_vocabulary(client: Any, lda: Any, blocks: list[Any], n_docs: int) -> None:
    vectorizer = unfitted_vectorizer(lda)
    check_vectorizer(vectorizer)
    if vectorizer.vocabulary is None:
        counts = merge(client, add_word_counts, client.map(_tally, blocks))
        vectorizer.vocabulary_ = client.submit(choose_words, vectorizer, counts, n_docs).result()
    lda.vectorizer_ = vectorizer
    lda.vocabulary_ = np.asarray(vectorizer.get_feature_names_out(), object)


def _read_new(lda: Any, number: int, partition: Any) -> _Block | None:
    partition = materialize(partition)
    if count_rows(partition) == 0:
        return None
    with naming_partition(number):
        documents = as_documents(partition, strings_only=lda.vectorizer is None)
        if documents is None:
            return _Block(as_counts(partition), head=first_rows(partition))
        vectorizer = unfitted_vectorizer(lda)
        check_vectorizer(vectorizer)
        words, counts = count_all_words(vectorizer, documents)
        return _Block(counts, words)


def _read_known(lda: Any, number: int, partition: Any) -> _Block | None:
    partition = materialize(partition)
    with naming_partition(number):
        return _Block(read_new_counts(lda, partition)) if count_rows(partition) else None


def _shape_of(block: _Block | None) -> tuple[int, int | None]:
    """Return the rows, and the columns unless the partition is text."""
    if block is None:
        return 0, None
    return block.counts.shape[0], block.counts.shape[1] if block.words is None else None


def _tally(block: Any) -> WordCounts:
    return tally_words(block.words, block.counts)


def _in_columns(block: Any, columns: dict[str, int] | None, n_words: int) -> csr_array:
    if block is None:
        return csr_array((0, n_words), dtype=np.int32)
    if columns is None:
        return block.counts
    return as_counts(select_words(columns, block.words, block.counts.tocsc()))


def _word_totals(counts: csr_array) -> np.ndarray:
    return counts.sum(axis=0, dtype=np.int64)


def _add(*parts: np.ndarray) -> np.ndarray:
    return np.sum(parts, axis=0)


def _summarize(counts: csr_array) -> Summary:
    return Summary(counts.shape[0], int(counts.data.sum(dtype=np.int64)), fingerprint(counts))
