"""Cleaned pages as numbers. Nothing here reads a label, so all folds can share it."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from sslda.text import CleanPage

_MOST_WORDS = 100_000
# Words of a single page are kept only while the vocabulary is this small.
_FEW_WORDS = 30_000
# Plain text has no headings, but tends to open with one.
_OPENING_WORDS = 10
# Repeats count a little more than in the usual sublinear tf, which helps on long pages.
_REPEATS_POWER = 1.3
# Few axes suit few labels and many suit many, so pages are placed at each of these scales.
_THEME_SCALES = 16, 32, 64, 128, 256
_THEME_WORDS = 20_000


class Features(NamedTuple):
    """One row a page."""

    words: csr_array  # tf-idf
    headings: csr_array  # tf-idf of the heading alone
    themes: np.ndarray  # the page's place among the corpus's main axes
    extra: Any  # the user's features, or None

    def take(self, rows: np.ndarray | slice) -> "Features":
        extra = None if self.extra is None else self.extra[rows]
        return Features(self.words[rows], self.headings[rows], self.themes[rows], extra)

    @property
    def n_rows(self) -> int:
        return len(self.themes)


class WordSpace:
    """A corpus's words, their weights, and the axes along which they vary together."""

    def fit_transform(
        self, pages: Sequence[CleanPage], seed: int, always: Collection[str] = ()
    ) -> Features:
        """The words in `always` join the vocabulary even if no page has them."""
        counter = CountVectorizer(analyzer=str.split, dtype=np.float32)
        texts = [*(page.text for page in pages), " ".join(always)]
        counts = csr_array(counter.fit_transform(texts))
        counts, wanted = counts[:-1], counts[[-1]].indices
        n_pages = np.bincount(counts.indices, minlength=counts.shape[1])
        n_kept = min(max(int(np.sum(n_pages > 1)), _FEW_WORDS), _MOST_WORDS)
        kept = np.union1d(largest(n_pages, n_kept), wanted)
        self.vocabulary = counter.get_feature_names_out()[kept]
        self._counter = counter.set_params(vocabulary=self.vocabulary).fit([])
        self._idf = (1 + np.log((1 + len(pages)) / (1 + n_pages[kept]))).astype(np.float32)
        self._rarest = 1 + np.log(1 + len(pages))

        words = self._weigh(counts[:, kept], np.diff(counts.indptr))
        headings = self._tf_idf(_headings(pages))
        self.heading_columns = np.unique(headings.indices)
        self._theme_columns = largest(n_pages[kept], _THEME_WORDS)
        common = words[:, self._theme_columns]
        n_axes = min(_THEME_SCALES[-1], *common.shape)
        _, strengths, axes = randomized_svd(common, n_axes, n_iter=2, random_state=seed)
        is_kept = strengths > 1e-3 * strengths[0]
        self._axes = np.ascontiguousarray(axes[is_kept].T)
        # A page has drawn the weak axes toward itself. Undo that, to place it as if it were new.
        own_pull = common.power(2).sum(axis=1)[:, np.newaxis] / strengths[is_kept] ** 2
        directions = _directions(self._places(words) * np.maximum(1 - own_pull, 0))
        self._centres = [each.mean(axis=0) for each in directions]
        return self._assemble(words, headings, directions)

    def transform(self, pages: Sequence[CleanPage]) -> Features:
        words = self._tf_idf([page.text for page in pages])
        return self._assemble(
            words, self._tf_idf(_headings(pages)), _directions(self._places(words))
        )

    def from_weights(self, weights: csr_array) -> Features:
        """Make a page of each row of weights on words."""
        words = csr_array(normalize(weights * self._idf), dtype=np.float32).sorted_indices()
        return self._assemble(words, words, _directions(self._places(words)))

    def _tf_idf(self, texts: list[str]) -> csr_array:
        n_distinct = np.array([len(set(text.split())) for text in texts])
        return self._weigh(csr_array(self._counter.transform(texts)), n_distinct)

    def _weigh(self, counts: csr_array, n_distinct: np.ndarray) -> csr_array:
        counts.sort_indices()
        counts.data = (1 + np.log(counts.data)) ** _REPEATS_POWER * self._idf[counts.indices]
        # Unknown words count in the length, or new pages would score higher than held-out ones.
        n_known = np.diff(counts.indptr)
        squares = counts.power(2).sum(axis=1) + (n_distinct - n_known) * self._rarest**2
        counts.data /= np.repeat(np.sqrt(squares), n_known)
        return counts

    def _places(self, words: csr_array) -> np.ndarray:
        return words[:, self._theme_columns] @ self._axes

    def _assemble(
        self, words: csr_array, headings: csr_array, directions: list[np.ndarray]
    ) -> Features:
        centred = [
            normalize(each - centre) * each.any(axis=1, keepdims=True)
            for each, centre in zip(directions, self._centres, strict=True)
        ]
        themes = np.hstack(centred) / np.float32(np.sqrt(len(centred)))
        return Features(words, headings[:, self.heading_columns], themes, None)


def largest(values: np.ndarray, n: int) -> np.ndarray:
    return np.sort(np.argsort(-values, kind="stable")[:n])


def _directions(places: np.ndarray) -> list[np.ndarray]:
    return [normalize(places[:, :scale]) for scale in _THEME_SCALES]


def _headings(pages: Sequence[CleanPage]) -> list[str]:
    return [
        page.heading or " ".join(page.text.split(" ", _OPENING_WORDS)[:_OPENING_WORDS])
        for page in pages
    ]
