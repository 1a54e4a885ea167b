"""Read Dask collections into counts and labels that stay on the workers."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import joblib
import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from sslda._gibbs import Restrictions, fingerprint, starts_of
from sslda._labels import Label, check_one_label_a_row
from sslda._validation import count_rows
from sslda.dask._partitions import (
    broadcast,
    current_client,
    first_rows,
    is_collection,
    naming_partition,
    partitions_of,
)
from sslda.text import as_documents, materialize, prune, quickened, select_words
from sslda.topics import (
    Corpus,
    Documents,
    SemiSupervisedLDA,
    Vocabulary,
    all_seeds,
    as_counts,
    is_ascii,
    read_new_counts,
    read_training_counts,
    read_y,
    sampling_rates,
    terms_among,
    unfitted_vectorizer,
)

if TYPE_CHECKING:
    from distributed import Client, Future

_T = TypeVar("_T")


class Summary(NamedTuple):
    """What the client knows of a partition."""

    n_rows: int
    n_tokens: int
    fingerprint: str


class ClusterCorpus(Corpus):
    """A corpus whose `counts` and `masks` are futures, one for each partition of X.

    Its `labels` have a row for each distinct set of labels in each partition of y.
    """

    def __init__(self, lda: SemiSupervisedLDA, X: Any, y: Any) -> None:
        if (client := current_client()) is None:
            raise RuntimeError(
                "Fitting on a Dask collection needs a running dask.distributed Client. Install "
                "sslda's dask extra, and start one first, as in Client(LocalCluster())."
            )
        self.client, y = client, y if lda.use_labels else None
        counts, vocabulary = _count_partitions(client, lda, X)
        word_totals = tree_reduce(client, np.add, client.map(_word_totals, counts))
        self.summaries: list[Summary] = client.gather(client.map(_summarize, counts))
        self._row_bounds = starts_of(np.array([part.n_rows for part in self.summaries]))

        self._y = _encode_partitions(client, y)
        outlines = client.gather(client.map(_outline, self._y))
        self._y_set_bounds = starts_of(np.array([len(sets) for sets, _, _ in outlines], int))
        self._y_row_bounds = starts_of(np.array([size for _, size, _ in outlines], int))
        self._y_fingerprints = [digest for _, _, digest in outlines]
        if y is not None:
            check_one_label_a_row(int(self._row_bounds[-1]), int(self._y_row_bounds[-1]))
        labels = read_y([each for sets, _, _ in outlines for each in sets])
        super().__init__(counts, word_totals.result(), vocabulary, labels)

    def check_memory(self, n_topics: int) -> None:
        """Leave it to each worker, once it knows its share."""

    def assign_masks(self, restrictions: Restrictions) -> np.ndarray:
        # X and y may be partitioned differently, so the rows are cut at the bounds of both.
        client, x_bounds, y_bounds = self.client, self._row_bounds, self._y_row_bounds
        pieces: list[list[Future]] = [[] for _ in self.summaries]
        for start, stop in pairwise(np.union1d(x_bounds, y_bounds).tolist() if self._y else []):
            of_x, of_y = (bisect_right(bounds, start) - 1 for bounds in (x_bounds, y_bounds))
            masks = restrictions.doc_masks[self._y_set_bounds[of_y] : self._y_set_bounds[of_y + 1]]
            rows = slice(start - y_bounds[of_y], stop - y_bounds[of_y])
            pieces[of_x].append(client.submit(_look_up, self._y[of_y], rows, masks))
        self.masks = client.map(_join_masks, pieces, [part.n_rows for part in self.summaries])

        sizes = np.zeros(len(restrictions.allowed), np.int64)
        for part in client.gather(client.map(np.bincount, self.masks)):
            sizes[: len(part)] += part
        self._rates = sampling_rates(sizes, int(self.word_totals.sum()), restrictions.n_named)
        return sizes

    def apply(self, function: Callable[[Documents], _T], rates: np.ndarray | None = None) -> _T:
        """Call a function on one worker, on the very subsample that a local fit would take."""
        client, rates = self.client, self._rates if rates is None else rates
        partitions = zip(self.counts, self.masks, self._row_bounds[:-1].tolist(), strict=True)
        parts = [client.submit(_subsample, *partition, rates) for partition in partitions]
        return client.submit(apply_to_all, broadcast(client, function), parts, pure=False).result()

    def fingerprint(self) -> object:
        return self.summaries, self._y_fingerprints


def apply_to_all(function: Callable[[Documents], _T], parts: list[Documents]) -> _T:
    counts = as_counts(vstack([part.counts for part in parts], format="csr"))
    return function(Documents(counts, np.concatenate([part.masks for part in parts])))


def tree_reduce(client: "Client", add: Callable[[_T, _T], _T], parts: list["Future"]) -> "Future":
    """Add up futures in a binary tree, so that no worker receives many at once."""
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        odd_one = parts[-1:] if len(parts) % 2 else []
        parts = [client.submit(add, *pair, pure=False) for pair in pairs] + odd_one
    return parts[0]


def _subsample(counts: csr_array, masks: np.ndarray, start: int, rates: np.ndarray) -> Documents:
    return Documents(counts, masks).subsample(rates, start)


def _word_totals(counts: csr_array) -> np.ndarray:
    return counts.sum(axis=0, dtype=np.int64)


def _summarize(counts: csr_array) -> Summary:
    return Summary(counts.shape[0], int(counts.data.sum(dtype=np.int64)), fingerprint(counts))


# Counting words: each partition counts its own, and then all take the columns of one vocabulary.


class _Block(NamedTuple):
    counts: csr_array
    #: Of a partition of text, its own words, which the columns stand for.
    words: list[str] | None = None
    #: Of any other, the first rows as they were given.
    head: Any = None


def _count_partitions(
    client: "Client", lda: SemiSupervisedLDA, X: Any
) -> tuple[list["Future"], Vocabulary]:
    from dask import delayed

    lda = lda if lda._resumes else _with_terms(client, clone(lda), X)
    model = delayed(broadcast(client, lda))
    read = delayed(_read_partition)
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
        vocabulary = _learn_vocabulary(client, lda, filled, sum(n_rows for n_rows, _ in shapes))
        column_of = vocabulary.vectorizer.vocabulary_
        columns, n_words = broadcast(client, column_of), len(column_of)
    elif lda._resumes:
        vocabulary = lda._vocabulary()
    else:
        head = client.submit(attrgetter("head"), filled[0]).result()
        _, vocabulary = read_training_counts(head, lda.vectorizer, lda.vocabulary)
    return [client.submit(_in_columns, block, columns, n_words) for block in blocks], vocabulary


def _with_terms(client: "Client", lda: SemiSupervisedLDA, X: Any) -> SemiSupervisedLDA:
    """Have the vectorizer count the seeds that are terms, where a local fit would."""
    from dask import delayed

    vectorizer = unfitted_vectorizer(lda.vectorizer, None)
    if terms := terms_among(all_seeds(lda.seed_words), vectorizer):
        checks = client.compute([delayed(_is_ascii)(part) for part in partitions_of(X)])
        if lda.vocabulary is not None or not all(client.gather(checks)):
            lda.set_params(vectorizer=vectorizer.set_params(terms=terms))
    return lda


def _is_ascii(partition: Any) -> bool:
    try:
        return is_ascii(as_documents(materialize(partition), strings_only=False) or [])
    except ValueError:  # it is empty, or `_read_partition` will name the fault
        return True


def _read_partition(lda: SemiSupervisedLDA, number: int, partition: Any) -> _Block | None:
    partition = materialize(partition)
    if count_rows(partition) == 0:
        return None
    with naming_partition(number):
        if lda._resumes:
            return _Block(read_new_counts(lda, partition))
        documents = as_documents(partition, strings_only=lda.vectorizer is None)
        if documents is None:
            return _Block(as_counts(partition), head=first_rows(partition))
        vectorizer = _checked_vectorizer(lda)
        vectorizer.set_params(vocabulary=None, min_df=1, max_df=1.0, max_features=None)
        return _count_words(clone(vectorizer), documents)


def _checked_vectorizer(lda: SemiSupervisedLDA) -> CountVectorizer:
    """Refuse one that cannot work by partitions. One with a given vocabulary ends up fitted."""
    vectorizer = unfitted_vectorizer(lda.vectorizer, lda.vocabulary)
    if not isinstance(vectorizer, CountVectorizer) or isinstance(vectorizer, TfidfVectorizer):
        raise ValueError(
            f"On Dask, vectorizer must be a CountVectorizer, not a {type(vectorizer).__name__}. "
            "Count the words yourself, and pass a Dask array of counts with its vocabulary."
        )
    _count_words(vectorizer, [])  # so that scikit-learn checks its parameters
    return vectorizer


def _count_words(vectorizer: CountVectorizer, documents: list[Any]) -> _Block:
    try:
        counts = quickened(vectorizer).fit_transform(documents)
    except ValueError as error:
        if "empty vocabulary" not in str(error):
            raise
        return _Block(csr_array((len(documents), 0), dtype=np.int32), [])
    return _Block(csr_array(counts), vectorizer.get_feature_names_out().tolist())


def _shape_of(block: _Block | None) -> tuple[int, int | None]:
    """Return the rows, and the columns unless the partition is text."""
    if block is None:
        return 0, None
    return block.counts.shape[0], block.counts.shape[1] if block.words is None else None


def _learn_vocabulary(
    client: "Client", lda: SemiSupervisedLDA, blocks: list["Future"], n_docs: int
) -> Vocabulary:
    """Learn the vocabulary that the vectorizer would from all the documents at once."""
    vectorizer = _checked_vectorizer(lda)
    if vectorizer.vocabulary is None:
        totals = tree_reduce(client, _add_frequencies, client.map(_frequencies, blocks))
        vectorizer.vocabulary_ = client.submit(_prune, vectorizer, totals, n_docs).result()
    return Vocabulary(np.asarray(vectorizer.get_feature_names_out(), object), vectorizer)


def _frequencies(block: _Block) -> list[Counter[str]]:
    """Return in how many documents each word is, and how often."""
    counts, words = block.counts, block.words or []
    columns = np.bincount(counts.indices, minlength=len(words)), _word_totals(counts)
    return [Counter(dict(zip(words, each.tolist(), strict=True))) for each in columns]


def _add_frequencies(left: list[Counter[str]], right: list[Counter[str]]) -> list[Counter[str]]:
    return [one + other for one, other in zip(left, right, strict=True)]


def _prune(
    vectorizer: CountVectorizer, frequencies: list[Counter[str]], n_docs: int
) -> dict[str, int]:
    """Return the column of each word that the vectorizer's pruning leaves."""
    documents, tokens = frequencies
    words = sorted(documents)
    by_word = (np.array([each[word] for word in words], np.int64) for each in (documents, tokens))
    kept = prune(vectorizer, n_docs, *by_word)
    if len(kept) == 0:
        raise ValueError(
            "The vectorizer leaves an empty vocabulary. Check that X holds more than stop words, "
            "or lower vectorizer__min_df, or raise vectorizer__max_df."
        )
    return {words[old]: column for column, old in enumerate(kept)}


def _in_columns(block: _Block | None, columns: dict[str, int] | None, n_words: int) -> csr_array:
    if block is None:
        return csr_array((0, n_words), dtype=np.int32)
    if columns is None or block.words is None:
        return block.counts
    return as_counts(select_words(columns, block.words, block.counts))


# Reading labels: the client gets only each partition's distinct sets of them.


class _Coded(NamedTuple):
    """A partition's distinct sets of labels, and each row's index into them."""

    sets: list[list[Label]]
    codes: np.ndarray


def _encode_partitions(client: "Client", y: Any) -> list["Future"]:
    from dask import delayed

    if not is_collection(y):
        return [] if y is None else [broadcast(client, _encode(y))]
    parts = enumerate(partitions_of(y, "y"))
    return client.compute([delayed(_encode_partition)(*part) for part in parts])


def _encode(y: Any) -> _Coded:
    classes, of_rows = read_y(y)
    code_of = {labels: code for code, labels in enumerate(dict.fromkeys(of_rows))}
    codes = np.array([code_of[labels] for labels in of_rows], np.min_scalar_type(len(code_of)))
    return _Coded([[classes[label] for label in sorted(labels)] for labels in code_of], codes)


def _encode_partition(number: int, y: Any) -> _Coded:
    with naming_partition(number, "y"):
        return _encode(y)


def _outline(part: _Coded) -> tuple[list[list[Label]], int, str]:
    return part.sets, len(part.codes), joblib.hash(part.codes)


def _look_up(part: _Coded, rows: slice, masks: np.ndarray) -> np.ndarray:
    return masks[part.codes[rows]]


def _join_masks(pieces: list[np.ndarray], n_rows: int) -> np.ndarray:
    return np.concatenate(pieces or [np.zeros(n_rows, np.uint32)])
