"""Parts of words: tf-idf of their character n-grams, which the forms of a word share.

As in fastText (Bojanowski and others, 2017), a word is the sum of its n-grams. So each distinct
word is split once, and a linear model of n-grams is also one of words, seen before or not.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count, repeat
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sslda.text import select_words, widen_bigrams

# In UTF-8, three bytes are three Latin letters, two Cyrillic ones, or one ideograph or syllable.
_MIN_BYTES, _MAX_CHARACTERS = 3, 5
_LONGEST_WORD = 40  # the rest of a longer one is not read
# Most n-grams are endings and the like, so rare ones count for more than in the usual idf.
_IDF_POWER = 1.5

# Subwords pay where the median page has this share of words that no other page has.
_MIN_UNSEEN_SHARE = 0.12
# In a small corpus they cost a second or two, so less will do.
_SMALL_PAGE_WORDS, _MIN_UNSEEN_SHARE_IF_SMALL = 2**16, 0.05
_MIN_PAGES = 10  # among fewer, most words of any text are unseen
# A page has about 20 times as many n-grams as words. These bound a fit's memory, and a model's.
MAX_PAGE_WORDS, _MAX_COEFFICIENTS = 2**20, 2**24
_MIN_NGRAMS, _MAX_NGRAMS = 30_000, 100_000


def affordable_ngrams(n_classes: int) -> int:
    """Return how many n-grams a model has room for, or 0 if those are too few to be of use."""
    n_ngrams = min(_MAX_NGRAMS, _MAX_COEFFICIENTS // n_classes)
    return n_ngrams if n_ngrams >= _MIN_NGRAMS else 0


def subwords_pay(counts: csr_array) -> bool:
    """Estimate by leave-one-out how much of a new page whole words miss. Pages must be distinct."""
    if counts.shape[0] < _MIN_PAGES:
        return False
    n_unseen = counts.sign() @ (np.bincount(counts.indices, minlength=counts.shape[1]) == 1)
    n_words = np.diff(counts.indptr)
    share = np.median(n_unseen[n_words > 0] / n_words[n_words > 0])
    is_small = counts.nnz <= _SMALL_PAGE_WORDS
    return bool(share >= (_MIN_UNSEEN_SHARE_IF_SMALL if is_small else _MIN_UNSEEN_SHARE))


class Subwords:
    """A vocabulary of n-grams, in which a space marks the start or the end of a word."""

    def __init__(self, ngrams: np.ndarray, idf: np.ndarray, unseen_idf: float) -> None:
        self.ngrams, self.idf, self.unseen_idf = ngrams, idf, unseen_idf
        self._column_of = dict(zip(ngrams.tolist(), count()))

    @classmethod
    def fit_transform(
        cls, words: Sequence[str], counts: csr_array, n_ngrams: int
    ) -> tuple[Self, csr_array]:
        """Keep the n-grams that most pages hold. `counts` is pages x `words`."""
        ngrams, by_word = _split(words)
        table = sublinear(counts) @ by_word
        n_pages = np.bincount(table.indices, minlength=len(ngrams))
        kept = np.sort(np.argsort(-n_pages, kind="stable")[:n_ngrams])
        # An unseen n-gram weighs as one of a single page, which a held-out page would have had.
        idf = (1 + np.log((1 + counts.shape[0]) / (1 + np.append(n_pages[kept], 1)))) ** _IDF_POWER
        self = cls(np.array(ngrams, object)[kept], idf[:-1].astype(np.float32), float(idf[-1]))
        return self, self._weigh(ngrams, table)

    def transform(self, words: Sequence[str], weights: csr_array) -> csr_array:
        """Return rows x n-grams, from rows x `words`."""
        ngrams, by_word = _split(words)
        return self._weigh(ngrams, weights @ by_word)

    def word_scores(
        self, text: str, columns: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a page's words, and share out the scores of its n-grams among those."""
        counts = Counter(zip(text.split(), widen_bigrams(text).split(), strict=True))
        holders = select_words(self._column_of, *_split([wide for _, wide in counts]))[:, columns]
        weights = 1 + np.log(list(counts.values()))
        shares = weights * (holders @ (scores / (weights @ holders)))
        return np.array([word for word, _ in counts], object), shares

    def _weigh(self, ngrams: list[str], table: csr_array) -> csr_array:
        """Unknown n-grams count in the norm, or new pages would score higher than held-out ones."""
        columns = np.fromiter(map(self._column_of.get, ngrams, repeat(-1)), int, len(ngrams))
        table.data *= np.append(self.idf, self.unseen_idf)[columns][table.indices]
        table.data /= np.repeat(np.sqrt(table.power(2).sum(axis=1)), np.diff(table.indptr))
        return select_words(self._column_of, ngrams, table.astype(np.float32)).sorted_indices()


def sublinear(counts: csr_array) -> csr_array:
    data = 1 + np.log(counts.data, dtype=np.float64)
    return csr_array((data, counts.indices, counts.indptr), counts.shape)


def _split(words: Sequence[str]) -> tuple[list[str], csr_array]:
    """Return the words' n-grams, and words x n-grams."""
    column_of: dict[str, int] = defaultdict(count().__next__)
    columns, bounds = [], [0]
    for word in words:
        columns += [column_of[ngram] for ngram in _ngrams(word)]
        bounds.append(len(columns))
    cells = np.ones(len(columns)), np.array(columns, np.int32), np.array(bounds, np.int32)
    return list(column_of), csr_array(cells, (len(words), len(column_of)))


def _ngrams(word: str) -> list[str]:
    padded = f" {word[:_LONGEST_WORD]} "
    lengths = range(_MIN_BYTES if word.isascii() else 1, _MAX_CHARACTERS + 1)
    ngrams = [padded[start : start + n] for n in lengths for start in range(len(padded) - n + 1)]
    if word.isascii():
        return ngrams
    return [each for each in ngrams if len(each.encode(errors="replace")) >= _MIN_BYTES]
