"""`WordCounter`, and the matrices that carry its words."""

import re
from collections.abc import Callable, Collection
from copy import copy
from functools import cache, partial
from itertools import chain, compress, count, repeat
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix, hstack
from sklearn import get_config
from sklearn.feature_extraction.text import CountVectorizer

from sslda.text._cleaner import as_documents, materialize, read_words
from sslda.text._languages import OTHER, is_known
from sslda.text._terms import Reading, TermFinder
from sslda.text._tokenize import (
    find_plain_words,
    is_keyword_candidate,
    keyword_candidates,
    mark_keyword_candidates,
    mark_plain_words,
    plain_words,
)
from sslda.text._unicode import normalize

# Under these patterns an ASCII character is either a separator or part of a token wherever it
# stands, and two or more of the second kind between separators are one token. So are two or more
# letters or digits of any script.
_DEFAULT_PATTERN = CountVectorizer().token_pattern
_QUICK_PATTERNS = _DEFAULT_PATTERN, r"\S+"


class WordCounter(CountVectorizer):
    r"""A `CountVectorizer` for any script, whose output tells the next step its words.

    A `SemiSupervisedLDA` or `TopicCoverage` that is given the output matches seeds and names words
    as if it had counted the text itself. Rows and copies of the output keep the words; any other
    matrix made from it has none. It pickles if the counter does.

    On ASCII text the counts are those of `CountVectorizer`, and come several times as fast for
    single words under the default `token_pattern` or ``r"\S+"``. Other text is normalised as by
    `TextCleaner`. The default pattern then keeps words whole at their vowel signs, and cuts scripts
    without spaces into character bigrams, unless the document has spaces between its words.

    Parameters
    ----------
    input : {"content", "filename", "file"}, default="content"
        Whether a document is text, a path or an open file.
    encoding : str, default="utf-8"
        The encoding of bytes and files.
    decode_error : {"strict", "ignore", "replace"}, default="strict"
        What to do with bytes that are not in that encoding.
    strip_accents : {"ascii", "unicode"} or callable, default=None
        How to remove accents. None keeps them.
    lowercase : bool, default=True
        Whether to lower the case.
    preprocessor : callable, default=None
        A function from text to text, in place of `strip_accents` and `lowercase`.
    tokenizer : callable, default=None
        A function from text to tokens, in place of `token_pattern`.
    stop_words : "english" or list of str, default=None
        Tokens to drop.
    token_pattern : str or None, default=r"(?u)\b\w\w+\b"
        The regular expression that finds tokens.
    ngram_range : tuple of int, default=(1, 1)
        The fewest and the most tokens in a term.
    analyzer : {"word", "char", "char_wb"} or callable, default="word"
        What terms are made of, or a function from a document to its terms.
    max_df : float or int, default=1.0
        Drop terms that are in more than this share, or number, of the documents.
    min_df : float or int, default=1
        Drop terms that are in fewer.
    max_features : int, default=None
        Keep only so many of the commonest terms.
    vocabulary : mapping or iterable, default=None
        The terms to count, in place of learning them.
    binary : bool, default=False
        Whether every count above 0 becomes 1.
    dtype : dtype, default=np.int64
        The type of the counts.
    language : str or None, default="auto"
        "zh" cuts Chinese into words, with the extra "zh"; "tr" and "az" lower every I to a dotless
        one. Other ISO 639-1 codes are as "auto". None reads any text as `CountVectorizer` does.
    terms : list of str, default=None
        Phrases, words with signs and acronyms to count as well, such as "hard disk*", "AT&T" and
        "WHO". They are found as seeds are.

    Attributes
    ----------
    vocabulary_ : dict
        Each term's column.
    fixed_vocabulary_ : bool
        Whether `vocabulary` was given.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> counts = WordCounter().fit_transform(["Disk, RAID, disk", "Pawn takes pawn"])
    >>> lda = SemiSupervisedLDA(seed_words={"chess": ["Pawn"], "storage": ["disk*"]})
    >>> lda.fit(counts).top_words(1)
    {'chess': ['pawn'], 'storage': ['disk']}
    """

    vocabulary_: Any
    # What a plain CountVectorizer's state lacks; see `quickened`.
    language: str | None = None
    terms: Collection[str] | None = None

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: Any = None,
        lowercase: bool = True,
        preprocessor: Any = None,
        tokenizer: Any = None,
        stop_words: Any = None,
        token_pattern: str | None = _DEFAULT_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: Any = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Any = None,
        binary: bool = False,
        dtype: Any = np.int64,
        language: str | None = "auto",
        terms: Collection[str] | None = None,
    ) -> None:
        super().__init__(
            input=input,
            encoding=encoding,
            decode_error=decode_error,
            strip_accents=strip_accents,
            lowercase=lowercase,
            preprocessor=preprocessor,
            tokenizer=tokenizer,
            stop_words=stop_words,
            token_pattern=token_pattern,
            ngram_range=ngram_range,
            analyzer=analyzer,
            max_df=max_df,
            min_df=min_df,
            max_features=max_features,
            vocabulary=vocabulary,
            binary=binary,
            dtype=dtype,
        )
        self.language = language
        self.terms = terms

    def fit_transform(self, raw_documents: Any, y: Any = None) -> Any:
        """Learn the vocabulary, and return a sparse matrix of documents x words.

        Parameters
        ----------
        raw_documents : iterable of documents, or a table of one column
            Strings or bytes, unless `input` or a function says otherwise.
        y : object, default=None
            Ignored.
        """
        documents = self._read(raw_documents)
        counts = self._fit_quickly(documents) if self._is_quick() else None
        # If no word is left, scikit-learn says why.
        return self._with_words(super().fit_transform(documents) if counts is None else counts)

    def transform(self, raw_documents: Any) -> Any:
        """Return a sparse matrix of documents x words. Words outside the vocabulary are ignored.

        Parameters
        ----------
        raw_documents : iterable of documents, or a table of one column
            As in `fit_transform`.
        """
        documents = self._read(raw_documents)
        if not (self._is_quick() and getattr(self, "vocabulary_", None)):
            return self._with_words(super().transform(documents))
        return self._with_words(self._select(self.vocabulary_, *self._count_tokens(documents)))

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: the counts stay sparse, so a whole Pipeline can be set to "pandas".

        Parameters
        ----------
        transform : str, default=None
            Ignored.
        """
        return self

    def build_preprocessor(self) -> Callable[[str], str]:
        """Return the function that normalises a text."""
        plain = super().build_preprocessor()
        if self.language is None or self.preprocessor is not None:
            return plain
        respell = partial(normalize, language=self.language, lowercase=self.lowercase)
        return respell if self.strip_accents is None else partial(_in_turn, respell, plain)

    def build_tokenizer(self) -> Callable[[str], list[str]]:
        """Return the function that cuts a normalised text into tokens."""
        if self._has_own_words():
            return partial(plain_words, language=str(self.language), whole=self._given_words())
        return super().build_tokenizer()

    def build_analyzer(self) -> Callable[[Any], list[str]]:
        """Return the function from a document to all that is counted in it."""
        analyze = super().build_analyzer()
        if not (finder := self._term_finder(self.terms)):
            return analyze
        return partial(_with_terms, self.decode, self._reading(), finder)

    def get_stop_words(self) -> frozenset[str] | None:
        """Return the stop words, also as normalised text spells them."""
        words = super().get_stop_words()
        if self.language is None or not words or isinstance(self.stop_words, str):
            return words
        return words | {normalize(word, lowercase=False) for word in words}

    def _has_own_words(self) -> bool:
        is_default = self.tokenizer is None and self.token_pattern == _DEFAULT_PATTERN
        return is_default and self.language is not None

    def _given_words(self) -> Collection[str]:
        return getattr(self, "vocabulary_", ()) if self.vocabulary is not None else ()

    def _reading(self) -> Reading:
        twin = copy(self)
        twin.input, twin.terms = "content", None  # a seed is text, even among file names
        has_bigrams = self._has_own_words() and self.language != "zh"
        return Reading(self.build_preprocessor(), twin.build_analyzer(), has_bigrams)

    def _term_finder(self, terms: Collection[str] | None) -> TermFinder | None:
        if not (terms := read_words("terms", terms)):
            return None
        reading = self._reading()
        return TermFinder({term: reading.name(term) for term in sorted(terms)}, reading)

    def _read(self, X: Any) -> list[Any]:
        language = self.language
        if language not in ("auto", OTHER, None) and not is_known(str(language)):
            raise ValueError(
                f"language must be 'auto', None or an ISO 639-1 code, not {language!r:.80}."
            )
        X = materialize(X)
        if (isinstance(X, list | tuple) and not X) or getattr(X, "shape", None) == (0,):
            return []
        functions = self.analyzer, self.preprocessor, self.tokenizer
        strings_only = self.input == "content" and not any(map(callable, functions))
        documents = as_documents(X, strings_only)
        if documents is None and strings_only:
            raise ValueError("X holds no text. Pass a list of documents, each a str or bytes.")
        return list(X) if documents is None else documents

    def _is_quick(self) -> bool:
        return (
            type(self) is WordCounter  # a subclass may have an analyzer of its own
            and (self.input, self.analyzer, self.ngram_range) == ("content", "word", (1, 1))
            and (
                self.tokenizer is keyword_candidates
                or (self.tokenizer is None and self.token_pattern in _QUICK_PATTERNS)
            )
        )

    def _count_tokens(self, documents: list[Any]) -> tuple[list[str], csr_array]:
        """Return tokens and documents x tokens. A token's count may be spread over columns.

        The texts are cut at ASCII separators, so the tokenizer need not see a chunk's repeats.
        """
        from sslda.text._chunks import count_chunks  # cleaning need not wait for Numba

        texts = map(self.build_preprocessor(), map(self.decode, documents))
        tokenize, stop_words = self.build_tokenizer(), self.get_stop_words() or ()
        pattern, wants_keywords = self.token_pattern, self.tokenizer is keyword_candidates
        if wants_keywords:
            texts, tokenize = map(mark_keyword_candidates, texts), find_plain_words
            pattern = _DEFAULT_PATTERN
        elif self._has_own_words():
            language = str(self.language)
            texts = map(mark_plain_words, texts, repeat(language), repeat(self._given_words()))
            tokenize = find_plain_words
        chunks, counts = count_chunks(texts, _separators_to_spaces(pattern), tokenize)
        is_token = [len(each) > 1 and (each.isascii() or each.isalnum()) for each in chunks]
        others = np.flatnonzero(np.logical_not(is_token))
        found = [tokenize(chunks[column]) for column in others.tolist()]
        tokens = [*compress(chunks, is_token), *chain.from_iterable(found)]
        columns = np.append(np.flatnonzero(is_token), others.repeat(list(map(len, found))))
        is_kept = [
            token not in stop_words and (not wants_keywords or is_keyword_candidate(token))
            for token in tokens
        ]
        tokens, counts = (
            list(compress(tokens, is_kept)),
            counts[:, columns[np.array(is_kept, bool)]],
        )
        if finder := self._term_finder(self.terms):
            names, of_terms = self._count_terms(finder, documents)
            return tokens + names, csr_array(hstack([counts, of_terms], format="csr"))
        return tokens, counts

    def _count_terms(self, finder: TermFinder, documents: list[Any]) -> tuple[list[str], csr_array]:
        """Return a name and a column for each occurrence of a term."""
        reading = self._reading()
        found = [
            finder.find(text, reading.normalize(text), partial(reading.words, text))
            for text in map(self.decode, documents)
        ]
        names, bounds = list(chain.from_iterable(found)), np.cumsum([0, *map(len, found)])
        parts = np.ones(len(names), np.int32), np.arange(len(names)), bounds
        return names, csr_array(parts, (len(documents), len(names)))

    def _select(self, vocabulary: dict[str, int], tokens: list[str], counts: csr_array) -> Any:
        counts = select_words(vocabulary, tokens, counts)
        data = np.ones(counts.nnz, self.dtype) if self.binary else counts.data.astype(self.dtype)
        return csr_array((data, counts.indices, counts.indptr), counts.shape)

    def _fit_quickly(self, documents: list[Any]) -> csr_array | None:
        """Return None if no word is left."""
        try:
            super().fit_transform([])  # checks the parameters, and reads a given vocabulary
        except ValueError as error:
            if not str(error).startswith("empty vocabulary;"):
                raise
        tokens, counts = self._count_tokens(documents)
        if self.fixed_vocabulary_:
            return self._select(self.vocabulary_, tokens, counts)
        words = sorted(dict.fromkeys(tokens))
        vocabulary = dict(zip(words, count()))
        counts = self._select(vocabulary, tokens, counts)
        n_docs = np.bincount(counts.indices, minlength=len(words))
        kept = prune(self, len(documents), n_docs, counts.sum(axis=0))
        if len(kept) == 0:
            return None
        if len(kept) < len(words):
            vocabulary = {words[old]: new for new, old in enumerate(kept.tolist())}
            counts = counts[:, kept]
        self.vocabulary_ = vocabulary
        return counts

    def _with_words(self, counts: Any) -> Any:
        is_array = get_config().get("sparse_interface") == "sparray"
        counts = (WordArray if is_array else WordMatrix)(counts)
        # A twin, which a later fit leaves alone. It gets no private attribute: a Pipeline lends
        # its steps one with the time in it, and the next step's cache would never be hit.
        counts.counter = type(self)(**self.get_params(deep=False))
        for name, value in vars(self).items():
            if name.endswith("_"):
                setattr(counts.counter, name, value)
        return counts

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self).copy()
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Suit joblib's cache, which hashes and loads a dict item by item, in Python."""
        state = dict(super().__getstate__())
        state.pop("_stop_words_id", None)  # an address, which would differ in each process
        vocabulary = state.get("vocabulary_", {})
        joined = "\0".join(vocabulary) if set(map(type, vocabulary)) == {str} else ""
        if joined and joined.count("\0") == len(vocabulary) - 1:
            state["vocabulary_"] = joined, np.fromiter(vocabulary.values(), np.int64)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(packed := state.get("vocabulary_"), tuple):
            self.vocabulary_ = dict(zip(packed[0].split("\0"), packed[1].tolist(), strict=True))


def _in_turn(first: Callable[[str], str], second: Callable[[str], str], text: str) -> str:
    return second(first(text))


def _with_terms(
    decode: Callable[[Any], str], reading: Reading, finder: TermFinder, document: Any
) -> list[str]:
    text = decode(document)
    words = list(reading.words(text))
    return words + finder.find(text, reading.normalize(text), words.copy)


@cache
def _separators_to_spaces(token_pattern: str) -> bytes:
    """Return a table for `bytes.translate`."""
    is_kept = [code > 127 or re.match(token_pattern, 2 * chr(code)) for code in range(256)]
    return bytes(code if is_kept[code] else ord(" ") for code in range(256))


def quickened(vectorizer: Any) -> Any:
    """Return a `WordCounter` that shares a plain `CountVectorizer`'s state; any other as it is."""
    if type(vectorizer) is not CountVectorizer:
        return vectorizer
    counter = WordCounter()
    counter.__dict__ = vars(vectorizer)
    return counter


def prune(
    vectorizer: CountVectorizer, n_rows: int, n_docs: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """Return the sorted words' columns that `min_df`, `max_df` and `max_features` leave."""
    limits = vectorizer.min_df, vectorizer.max_df
    fewest, most = (df if isinstance(df, Integral) else df * n_rows for df in limits)
    kept = np.flatnonzero((fewest <= n_docs) & (n_docs <= most))
    if vectorizer.max_features is None:
        return kept
    return np.sort(kept[np.argsort(-totals[kept])[: vectorizer.max_features]])


def select_words(vocabulary: dict[str, int], words: list[str], counts: csr_array) -> csr_array:
    """Add up the columns of each of the vocabulary's words in its own column, and drop the rest."""
    columns = np.fromiter(map(vocabulary.get, words, repeat(-1)), np.int32, len(words))
    known = np.flatnonzero(columns >= 0)
    kept = counts[:, known]
    parts = kept.data, columns[known][kept.indices], kept.indptr
    selected = csr_array(parts, (counts.shape[0], len(vocabulary)))
    if selected.nnz > len(vocabulary):
        selected = selected.tocsc().tocsr()  # twice as fast as sorting each row
    selected.sum_duplicates()
    return selected


class _CarriesWords:
    """SciPy makes every other result by the constructor, which leaves it without a counter."""

    #: The fitted `WordCounter` whose words the columns are.
    counter: WordCounter | None = None

    def __getitem__(self, key: Any) -> Any:
        result = super().__getitem__(key)  # type: ignore[misc]
        if isinstance(result, _CarriesWords):
            result.counter = self.counter if _takes_whole_rows(key) else None
        return result

    def copy(self) -> Any:
        twin = super().copy()  # type: ignore[misc]
        twin.counter = self.counter
        return twin

    def __reduce__(self: Any) -> tuple[Any, ...]:
        """Leave out the flags that SciPy caches, so that equal counts have one hash."""
        parts = self.data, self.indices, self.indptr
        return type(self), (parts, self.shape), {"counter": self.counter}


class WordMatrix(_CarriesWords, csr_matrix):
    """A `csr_matrix` that knows the words of its columns."""


class WordArray(_CarriesWords, csr_array):
    """The same as a `csr_array`, for scikit-learn's ``sparse_interface="sparray"``."""


def _takes_whole_rows(key: Any) -> bool:
    rows, *others = key if isinstance(key, tuple) and key else (key,)
    if rows is Ellipsis or rows is None or np.ndim(rows) > 1:
        return False
    return all(each is Ellipsis or (type(each) is slice and each == slice(None)) for each in others)


def counter_of(X: Any) -> WordCounter | None:
    """Return the fitted `WordCounter` whose words are the columns of X, if X knows it."""
    counter = X.counter if isinstance(X, _CarriesWords) else None
    # `resize` changes a matrix in place.
    return counter if counter and X.shape[1:] == (len(counter.vocabulary_),) else None
