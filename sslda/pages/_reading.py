"""From pages to the text and numbers that the models read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sslda.pages._cues import CleanSeeds
from sslda.pages._extra import ExtraFeatures
from sslda.pages._features import Features, WordSpace
from sslda.text import CleanPage, TextCleaner


class Batch(NamedTuple):
    texts: list[str]
    #: None for a method that reads only the texts.
    features: Any


class PageReader:
    def __init__(self, cleaner: TextCleaner, seeds: CleanSeeds, transformer: Any) -> None:
        self._cleaner, self.seeds = cleaner, seeds
        self.extra = None if transformer is None else ExtraFeatures(transformer)
        self.space: WordSpace | None = None

    def fit(self, pages: list[str | bytes], needs_features: bool, seed: int) -> Batch:
        cleaned = self._clean(pages)
        texts = [page.text for page in cleaned]
        if not any(texts):
            raise ValueError(
                "No page of X has a word left after cleaning. Check that X holds the pages "
                "themselves, and that the stop words leave some."
            )
        if not needs_features:
            return Batch(texts, None)
        extra = None if self.extra is None else self.extra.fit_transform(pages)
        self.space = WordSpace()
        features = self.space.fit_transform(cleaned, seed, always=self.seeds.whole_words)
        return Batch(texts, features._replace(extra=extra))

    def batches(self, pages: list[str | bytes], size: int) -> Iterator[Batch]:
        cleaned = self._clean(pages)
        for start in range(0, len(pages), size):
            rows = slice(start, start + size)
            texts = [page.text for page in cleaned[rows]]
            yield Batch(texts, self._features(pages[rows], cleaned[rows]))

    def _clean(self, pages: list[str | bytes]) -> list[CleanPage]:
        return [self.seeds.with_phrases(page) for page in self._cleaner._clean_parts(pages)]

    def _features(self, pages: list[str | bytes], cleaned: list[CleanPage]) -> Features | None:
        if self.space is None:
            return None
        extra = None if self.extra is None else self.extra.transform(pages)
        return self.space.transform(cleaned)._replace(extra=extra)
