"""The indexes of what a text says: the signs of poor text, fluency and cohesion."""

from collections.abc import Iterable
from functools import cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sslda._decoding import decode
from sslda._folds import cross_fitting_folds
from sslda._labels import NONE, check_one_label_a_row, read_labels
from sslda._parallel import starmap_in_processes, with_progress
from sslda._validation import check_integer, count_threads
from sslda.quality._cohesion import DocumentFrequencies, cohesion
from sslda.quality._ngrams import MAX_ORDER, NgramCounts, NgramModels
from sslda.quality._signs import BY_DIMENSION, SIGNS, Text, code_points
from sslda.text import MAX_LENGTH, WordCounter, as_documents, materialize

if TYPE_CHECKING:
    import pandas as pd

#: The column that falls when a text's words are in an order that the training documents lack.
FLUENCY = "fluency"
#: The quality dimension of each column, and of those that have a grade's name after theirs.
DIMENSIONS = {name: dimension for dimension, group in BY_DIMENSION.items() for name in group} | {
    FLUENCY: "readability",
    "letter_fluency": "correctness",
    "word_familiarity": "readability",
    "cohesion": "uniformity",
    "local_cohesion": "uniformity",
}
BY_GRADE = {FLUENCY: "readability", "word_odds": "readability", "letter_odds": "correctness"}

# Of a long text, the letter models read so many characters, in so many evenly spaced pieces.
_MAX_LETTERS, _N_PIECES = 2000, 8
_MAX_TRAINING_TOKENS = 2**22  # words, and again letters
# Under this many characters in all, starting processes costs more than they save.
_MIN_PARALLEL_CHARACTERS = 8_000_000
_CHARACTERS_PER_TASK = 1_000_000


class ContentIndexes(TransformerMixin, BaseEstimator):
    """Turn plain text in any script into a table of indexes of what it says.

    Twenty are the signs by which corpus builders filter web text, such as repeated lines and broken
    encoding. The others are learned from the training documents: fluency under n-gram models of
    words and of letters, and lexical cohesion. No column is ever NaN.

    Parameters
    ----------
    word_order : int, default=2
        The most words in an n-gram, from 2 to 10.
    letter_order : int, default=5
        The most characters in an n-gram, likewise.
    n_jobs : int, default=None
        The number of processes that read the texts, or -1 for all cores. It never changes a result.
    random_state : int or RandomState, default=None
        An integer makes the fit repeatable.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The distinct grades, sorted. Each has its own models and columns.
    dimensions_ : dict
        Each column's quality dimension.

    References
    ----------
    Rae and others, "Scaling Language Models: Methods, Analysis & Insights from Training Gopher",
    2021.

    Penedo and others, "The FineWeb Datasets", 2024.

    Examples
    --------
    >>> texts = ["The owl hunts at night.", "Home\\nLog in\\nHome\\nBUY 2 NOW"]
    >>> table = ContentIndexes().fit(texts, ["high", "low"]).transform(texts)
    >>> table[["sentence_line_share", "menu_line_share", "repeated_line_share"]]
       sentence_line_share  menu_line_share  repeated_line_share
    0                  1.0              0.0                 0.00
    1                  0.0              1.0                 0.25
    """

    def __init__(
        self,
        *,
        word_order: int = 2,
        letter_order: int = 5,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.word_order = word_order
        self.letter_order = letter_order
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the n-gram models and the words' document frequencies.

        Parameters
        ----------
        X : iterable of str or bytes, or a table of one column
            Plain text, of up to 10 million characters a document.
        y : array-like of shape (n_samples,), default=None
            The grades, in no order. "", None and NaN mark a row as unlabelled.
        """
        self._fit(_read_texts(X), y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> "pd.DataFrame":
        """Fit, and return indexes that are cross-fitted: no row is scored by a model that saw it.

        Parameters
        ----------
        X : iterable of str or bytes, or a table of one column
            Plain text, of up to 10 million characters a document.
        y : array-like of shape (n_samples,), default=None
            The grades, in no order. "", None and NaN mark a row as unlabelled.
        """
        documents, groups, is_learned = self._fit(_read_texts(X), y)
        codes = np.where(groups < len(self.classes_), groups, NONE)
        folds = cross_fitting_folds(
            (crc32(each.words.data) for each in documents), codes, self.random_state
        )
        values = np.empty((len(documents), len(self.dimensions_)))
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            seen = rows[is_learned[rows]]
            models = self._models.without([documents[row] for row in seen], groups[seen])
            values[rows] = [models.measure(documents[row]) for row in rows]
        return self._table(values, X)

    def transform(self, X: Any) -> "pd.DataFrame":
        """Return one row of floats a document, which depends on that document alone.

        Parameters
        ----------
        X : iterable of str or bytes, or a table of one column
            Plain text, of up to 10 million characters a document. pandas' index is kept.
        """
        check_is_fitted(self)
        documents = self._read_documents(_read_texts(X))
        return self._table(np.array(list(map(self._models.measure, documents))), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns.

        Parameters
        ----------
        input_features : object, default=None
            Ignored.
        """
        return np.array(list(self.dimensions_), object)

    @property
    def dimensions_(self) -> dict[str, str]:
        check_is_fitted(self)
        grades = self.classes_.tolist()
        by_grade = {f"{name}_{grade}": BY_GRADE[name] for name in BY_GRADE for grade in grades}
        return DIMENSIONS | by_grade

    def _fit(self, texts: list[str], y: Any) -> tuple[list["Document"], np.ndarray, np.ndarray]:
        """Return the documents, their groups, and which of them the models learned from."""
        for name in "word_order", "letter_order":
            check_integer(name, order := getattr(self, name), 2)
            if order > MAX_ORDER:
                raise ValueError(f"{name} must be at most {MAX_ORDER}, not {order}.")
        classes, codes = read_labels([""] * len(texts) if y is None else y)
        check_one_label_a_row(len(texts), len(codes))
        groups = np.where(codes == NONE, len(classes), codes)  # the unlabelled come last
        documents = list(self._read_documents(texts))
        is_learned = _sample(documents, groups, self.random_state)
        learned = [documents[row] for row in np.flatnonzero(is_learned)]
        words, letters = [each.words for each in learned], [each.letters for each in learned]
        of_groups = groups[is_learned], len(classes) + 1
        self._models = ContentModels(
            NgramModels(NgramCounts.fit(words, *of_groups, self.word_order)),
            NgramModels(NgramCounts.fit(letters, *of_groups, self.letter_order)),
            DocumentFrequencies.fit(words),
        )
        self.classes_ = classes
        return documents, groups, is_learned

    def _read_documents(self, texts: list[str]) -> Iterable["Document"]:
        count_threads(self.n_jobs)
        ends = np.cumsum([len(text) for text in texts])
        n_jobs = self.n_jobs if ends[-1] >= _MIN_PARALLEL_CHARACTERS else 1
        bounds = [0, *np.flatnonzero(np.diff(ends // _CHARACTERS_PER_TASK)) + 1, len(texts)]
        tasks = ((texts[start:end],) for start, end in pairwise(bounds))
        documents = chain.from_iterable(starmap_in_processes(_read_batch, tasks, n_jobs))
        return with_progress(documents, self.verbose, len(texts), "document")

    def _table(self, values: np.ndarray, X: Any) -> "pd.DataFrame":
        import pandas as pd

        index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
        return pd.DataFrame(values, index, list(self.dimensions_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class Document(NamedTuple):
    signs: list[float]
    words: np.ndarray  # each as its CRC-32, so that a model holds no vocabulary
    letters: np.ndarray  # code points


class ContentModels(NamedTuple):
    """All that `ContentIndexes` learns. The groups are the grades, and then the unlabelled rows."""

    words: NgramModels
    letters: NgramModels
    frequencies: DocumentFrequencies

    def without(self, documents: list[Document], groups: np.ndarray) -> Self:
        words, letters = [each.words for each in documents], [each.letters for each in documents]
        return type(self)(
            NgramModels(self.words.ngrams.without(words, groups)),
            NgramModels(self.letters.ngrams.without(letters, groups)),
            self.frequencies.without(words),
        )

    def measure(self, document: Document) -> np.ndarray:
        """Return a row, in the order of `dimensions_`."""
        words, word_unigram = self.words.score(document.words)
        letters, letter_unigram = self.letters.score(document.letters)
        learned = [
            words[-1] - word_unigram,
            letters[-1] - letter_unigram,
            word_unigram,
            *cohesion(document.words, self.frequencies),
        ]
        by_grade = words[:-2] - word_unigram, _centred(words[:-2]), _centred(letters[:-2])
        return np.concatenate([document.signs, learned, *by_grade])


def _centred(scores: np.ndarray) -> np.ndarray:
    """A tree cannot subtract one column from another, and only their gaps tell grades apart."""
    return scores - scores.sum() / max(1, len(scores))


def _read_texts(X: Any) -> list[str]:
    documents = as_documents(materialize(X), strings_only=True)
    if documents is None:
        raise ValueError("X holds no text. Pass a list of documents, such as table['text'].")
    for row, document in enumerate(documents):
        if len(document) > MAX_LENGTH:
            raise ValueError(
                f"Row {row} of X has {len(document):,} characters, and the limit is "
                f"{MAX_LENGTH:,}. Cut or drop it."
            )
    return [decode(each) if isinstance(each, bytes) else each for each in documents]


def _read_batch(texts: list[str]) -> list[Document]:
    find_words = WordCounter().build_analyzer()
    code_of = cache(lambda word: crc32(word.encode()))
    documents = []
    for source in texts:
        text = Text(source, np.fromiter(map(code_of, find_words(source)), np.uint32))
        signs = [sign(text) for sign in SIGNS.values()]
        documents.append(Document(signs, text.words, code_points(_excerpt(text.text))))
    return documents


def _excerpt(text: str) -> str:
    if len(text) <= _MAX_LETTERS:
        return text
    size = _MAX_LETTERS // _N_PIECES
    starts = (piece * (len(text) - size) // (_N_PIECES - 1) for piece in range(_N_PIECES))
    return "".join(text[start : start + size] for start in starts)


def _sample(documents: list[Document], groups: np.ndarray, random_state: Any) -> np.ndarray:
    """Choose the documents to learn from: at random, until each group has its share of tokens."""
    sizes = np.array([max(len(each.words), len(each.letters)) for each in documents])
    order = check_random_state(random_state).permutation(len(sizes))
    distinct, is_chosen = np.unique(groups), np.zeros(len(sizes), bool)
    for group in distinct:
        rows = order[groups[order] == group]
        is_chosen[rows] = sizes[rows].cumsum() - sizes[rows] < _MAX_TRAINING_TOKENS / len(distinct)
    return is_chosen
