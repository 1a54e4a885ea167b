"""`TextCleaner`, and the checks that X holds documents."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from itertools import chain
from numbers import Number
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from sslda._labels import is_missing
from sslda._parallel import starmap_in_processes, with_progress
from sslda._validation import check_choice, count_threads, from_arrow
from sslda.text._html import check_page, is_binary, read_page
from sslda.text._languages import (
    LANGUAGES,
    OTHER,
    is_known,
    library_stop_words,
    stemmer_of,
    stop_words_of,
)
from sslda.text._terms import Reading
from sslda.text._tokenize import CleanPage, Tokenizer, find_words
from sslda.text._unicode import RULES, check_rules, normalize

_CHARACTERS_PER_BATCH = 5_000_000  # fewer are not worth starting a process for
_ROWS_SHOWN = 10
_PAGES_FOR_LANGUAGE = 50


class TextCleaner(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn pages into their words: in lower case, joined by spaces, and ready for a vectorizer.

    It extracts the text as `html_to_text` does, drops URLs and mail addresses, writes out English
    contractions and slang, and drops stop words. It learns nothing, so it needs no `fit`, and a
    page's words never depend on the other pages.

    Parameters
    ----------
    language : str, default="auto"
        An ISO 639-1 code, such as "tr"; "other" for no language's rules; or "auto" to decide for
        each page among "en", "de", "fr", "es", "pt", "it", "nl", "ru", "zh", "ja" and "other".
        Chinese needs the extra "zh".
    stop_words : str, list of str or None, default="auto"
        "auto" drops those of the page's language, with English interjections. A language's code
        or a list drops those from every page. None drops none.
    extra_stop_words : list of str, default=None
        Words to drop as well.
    n_jobs : int, default=None
        The number of processes, or -1 for all cores. It never changes a result.
    verbose : int, default=0
        Above 0, show a progress bar.
    tokenizer : callable, default=None
        A function from a normalised text to its tokens, in place of the rules for words.
    stem : bool, default=False
        Whether to reduce words by the Snowball stemmer of the page's language.
    lowercase : bool, default=True
        Whether to lower the case. Stop words are dropped in any case.
    rules : {1, 2}, default=2
        The version of the rules for extracting and spelling. A saved model keeps its own.

    References
    ----------
    Sayadi, Bui and Bui, "Multilayer classification of web pages using Random Forest and
    semi-supervised Latent Dirichlet Allocation", 2015, Fig. 6.

    Examples
    --------
    >>> pages = ["<h1>Ann's C++ pics</h1><p>They're at http://example.org", "Der Bär und die Eule"]
    >>> TextCleaner().transform(pages).tolist()
    ['ann c++ pictures', 'bär eule']
    """

    #: The library's stop list as it was when this cleaner was saved, if it has changed since.
    _saved_lists: Mapping[str, list[str]] = {}

    def __init__(
        self,
        language: str = "auto",
        *,
        stop_words: str | Collection[str] | None = "auto",
        extra_stop_words: Collection[str] | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        tokenizer: Callable[[str], Iterable[str]] | None = None,
        stem: bool = False,
        lowercase: bool = True,
        rules: int = RULES,
    ) -> None:
        self.language = language
        self.stop_words = stop_words
        self.extra_stop_words = extra_stop_words
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.tokenizer = tokenizer
        self.stem = stem
        self.lowercase = lowercase
        self.rules = rules

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters.

        Parameters
        ----------
        X, y : object
            Ignored.
        """
        self._make_tokenizer()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return a 1-D array of objects, with one string a page.

        Parameters
        ----------
        X : iterable of str or bytes, or a table of one column
            Pages in HTML or plain text, of up to 10 million characters or bytes. A binary file
            gives "", and one warning names all such rows.
        """
        return np.array([page.text for page in self._clean_parts(check_pages(X))], dtype=object)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return ``["text"]``.

        Parameters
        ----------
        input_features : object, default=None
            Ignored.
        """
        return np.array(["text"], dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Change nothing: given a DataFrame, a vectorizer would read only its column's name.

        Parameters
        ----------
        transform : str, default=None
            Ignored.
        """
        return self

    def _clean_parts(
        self, pages: list[str | bytes], terms: Mapping[str, str] | None = None
    ) -> list[CleanPage]:
        """Clean what `check_pages` returns. `terms` has seeds to look for, and their names."""
        tokenizer = replace(self._make_tokenizer(), terms=terms or {})
        pages = _with_binary_files_emptied(pages)
        batches = list(_in_batches(pages))
        tasks = ((tokenizer, pages[rows], rows.start) for rows in batches)
        results = starmap_in_processes(_clean_batch, tasks, self.n_jobs if len(batches) > 1 else 1)
        return list(with_progress(chain.from_iterable(results), self.verbose, len(pages), "page"))

    def _reading(self, pages: list[str | bytes]) -> Reading:
        """Return how most of the pages are read."""
        tokenizer = self._make_tokenizer()
        rows = range(0, len(pages), len(pages) // _PAGES_FOR_LANGUAGE + 1)
        texts = [
            read_page(pages[row], rules=self.rules, name=f"Row {row} of X").text
            for row in rows
            if self.language == "auto" and not is_binary(pages[row])
        ]
        languages = Counter(tokenizer.language_of(tokenizer.normalize(text)) for text in texts)
        return tokenizer.reading(
            max(languages, key=languages.__getitem__, default=None) or tokenizer.language_of("")
        )

    def _make_tokenizer(self) -> Tokenizer:
        self._check_parameters()
        is_code = isinstance(self.stop_words, str)
        entries = read_words("extra_stop_words", self.extra_stop_words)
        entries += [] if is_code else read_words("stop_words", self.stop_words)
        words = {word for entry in entries for word in self._spell(entry, self.language)}
        words |= {f"{word}'" for word in words}  # "l" also stands for "l'"
        language = self._stop_language()
        listed = (self._spell(entry, language) for entry in self._library_stop_words())
        # The words of a listed phrase are no stop words alone.
        words |= stop_words_of(language) | {found[0] for found in listed if len(found) == 1}
        settings = self.tokenizer, bool(self.stem), bool(self.lowercase), self.rules
        drops_own = is_code and self.stop_words == "auto"
        return Tokenizer(self.language, frozenset(words), drops_own, *settings)

    def _stop_language(self) -> str:
        """Return the language whose stop words go from every page, or else OTHER."""
        is_own = isinstance(self.stop_words, str) and self.stop_words == "auto"
        language = self.language if is_own else self.stop_words
        return language if isinstance(language, str) and language != "auto" else OTHER

    def _library_stop_words(self) -> list[str]:
        language = self._stop_language()
        return self._saved_lists.get(language, library_stop_words(language))

    def _spell(self, entry: str, language: str) -> list[str]:
        return find_words(normalize(entry, language, rules=self.rules))

    def _check_parameters(self) -> None:
        count_threads(self.n_jobs)
        check_choice("stem", self.stem, [True, False])
        check_choice("lowercase", self.lowercase, [True, False])
        check_rules(self.rules)
        language, stop_words = self.language, self.stop_words
        if not isinstance(language, str) or not (language in ("auto", OTHER) or is_known(language)):
            raise ValueError(
                "language must be 'auto' or one of the ISO 639-1 codes that have a stop list or a "
                f"stemmer, such as 'en' or 'tr', not {language!r}. For any other language, pass "
                f"{OTHER!r}, and a list as stop_words."
            )
        if isinstance(stop_words, str) and not (
            stop_words in ("auto", *LANGUAGES)
            or (stop_words.islower() and library_stop_words(stop_words))
        ):
            raise ValueError(
                "stop_words must be 'auto', a list of words, None, or one of 'en', 'tr' and the "
                f"other ISO 639-1 codes that have a list, not {stop_words!r}."
            )
        if self.stem and language != "auto" and stemmer_of(language) is None:
            raise ValueError(
                f"There is no stemmer for language={language!r}. Leave stem=False, or pass a "
                "tokenizer that stems."
            )
        if not (self.tokenizer is None or callable(self.tokenizer)):
            raise ValueError(
                "tokenizer must be a function from a text to a list of words, such as str.split, "
                f"not {self.tokenizer!r:.80}."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def stop_words(language: str) -> list[str]:
    """Return the stop words that `TextCleaner` drops for a language, sorted, for any vectorizer.

    Parameters
    ----------
    language : str
        An ISO 639-1 code.

    Examples
    --------
    >>> "için" in stop_words("tr")
    True
    """
    if not isinstance(language, str) or language == "auto":
        raise ValueError(f"language must be an ISO 639-1 code, such as 'tr', not {language!r}.")
    words = TextCleaner(stop_words=language)._make_tokenizer().stop_words
    return sorted({word.removesuffix("'") for word in words})


def read_words(name: str, words: Any) -> list[str]:
    if words is None:
        return []
    is_list = isinstance(words, Collection) and not isinstance(words, str | bytes | Mapping)
    if not is_list or not all(isinstance(word, str) for word in words):
        raise ValueError(f'{name} must be a list of strings, as in ["home"], not {words!r:.80}.')
    return list(words)


def _with_binary_files_emptied(pages: list[str | bytes]) -> list[str | bytes]:
    pages = list(pages)
    rows = [row for row, page in enumerate(pages) if is_binary(page)]
    for row in rows:
        pages[row] = ""
    if rows:
        more = f" and {len(rows) - _ROWS_SHOWN:,} more" if len(rows) > _ROWS_SHOWN else ""
        warnings.warn(
            "These rows of X are binary files, such as images, PDFs or archives, and are kept as "
            f"pages without words: {', '.join(map(str, rows[:_ROWS_SHOWN]))}{more}. "
            "Unpack them or extract their text first, or leave them out.",
            UserWarning,
            stacklevel=4,
        )
    return pages


def _in_batches(pages: list[str | bytes]) -> Iterator[slice]:
    start = size = 0
    for end, page in enumerate(pages, 1):
        size += len(page)
        if size >= _CHARACTERS_PER_BATCH or end == len(pages):
            yield slice(start, end)
            start, size = end, 0


def _clean_batch(tokenizer: Tokenizer, pages: list[str | bytes], start: int) -> list[CleanPage]:
    cleaned: list[CleanPage] = []
    texts = [
        read_page(page, rules=tokenizer.rules, name=f"Row {row} of X")
        for row, page in enumerate(pages, start)
    ]
    try:
        for page in tokenizer.clean(texts):
            cleaned.append(page)
    except ImportError as error:
        if error.name != "rjieba":
            raise
        raise ImportError(
            f"Row {start + len(cleaned)} of X is read as Chinese. {error}. Or, if most pages are "
            "in another language, name that one before training, as in language='en'."
        ) from None
    return cleaned


# Input validation


def check_pages(X: Any) -> list[str | bytes]:
    """Return the rows of X, checked."""
    if getattr(X, "ndim", 1) == 2 and X.shape[1] != 1:
        raise ValueError(f"X has {X.shape[1]} columns. Pass the one column that holds the pages.")
    pages = as_documents(materialize(X), strings_only=False)
    if pages is None:
        raise ValueError("X holds no text. Pass a list of pages, each a str or bytes.")
    for row, page in enumerate(pages):
        check_page(page, f"Row {row} of X")
    return pages


def materialize(X: Any) -> Any:
    """Return something that can be read twice."""
    return list(X) if isinstance(X, Iterator) else X


def as_documents(X: Any, strings_only: bool) -> list[Any] | None:
    """Return X as a list of documents, or None if it is meant as counts.

    A user's own vectorizer may read more than strings, such as paths or lists of tokens.
    """
    if isinstance(X, str | bytes):
        raise ValueError("X is a single string. Pass a list of documents, such as [text].")
    rows = _rows_that_may_be_text(X)
    if rows is None:
        return None
    if not rows:
        raise ValueError("X has 0 samples. Pass at least one document.")
    if not any(isinstance(row, str | bytes) for row in rows) and any(map(_is_numeric, rows)):
        return None
    for number, row in enumerate(rows):
        if isinstance(row, str | bytes):
            continue
        if is_missing(row):
            raise ValueError(
                f'Row {number} of X is {row!r}, not text. Replace missing documents with "", '
                'for example with fillna("").'
            )
        if strings_only:
            raise ValueError(
                f"Row {number} of X is a {type(row).__name__}, not text. Pass one string a "
                "document (join tokens with spaces), or a vectorizer that can read it."
            )
    return rows


def _rows_that_may_be_text(X: Any) -> list[Any] | None:
    if issparse(X):
        return None
    if isinstance(X, Mapping | Set):
        raise ValueError(f"X is a {type(X).__name__}. Pass the documents as a list, in order.")
    if hasattr(X, "iloc") and X.ndim == 2:
        if all(dtype.kind in "biuf" for dtype in X.dtypes):
            return None
    elif not hasattr(X, "__array__"):
        return list(X) if isinstance(X, Iterable) else None
    array = np.asarray(from_arrow(X))
    is_blank = array.ndim == 1 and array.dtype.kind == "f" and np.isnan(array).all()
    if not (is_blank or array.dtype.kind in "OSTU") or array.ndim not in (1, 2):
        return None
    if array.ndim == 1 or array.shape[1] == 1:
        return array.ravel().tolist()
    if any(isinstance(cell, str | bytes) for cell in array.flat):
        raise ValueError(
            f"X has {array.shape[1]} columns, and text among them. Pass the one column that "
            "holds the documents, or only columns of counts."
        )
    return None


def _is_numeric(row: Any) -> bool:
    if isinstance(row, list | tuple | np.ndarray):
        return len(row) > 0 and isinstance(row[0], Number | np.bool_)
    return isinstance(row, Number) and not is_missing(row)
