"""The seeds of `PageClassifier`, read as its pages are. Each becomes one word of cleaned text."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, islice
from typing import TYPE_CHECKING, Self

import numpy as np

from sslda._labels import Label
from sslda.text import CleanPage, Reading, TextCleaner, normalize_wildcard, stop_words_of
from sslda.topics import Seed, SeedMatch, SeedMatcher, warn_of_seeds

if TYPE_CHECKING:
    import pandas as pd

_HINTS_SHOWN = 3


@dataclass
class CleanSeeds:
    #: The word that stands for each seed. That of a phrase is "hard_disk".
    by_label: dict[Label, list[str]]
    #: For all seeds in turn: as they were typed; whether the cleaner leaves nothing of them; and
    #: why they are another word than was typed, or "". Format version 1 has no `changes`.
    given: list[str]
    is_dropped: list[bool]
    changes: list[str] | None

    @classmethod
    def of(
        cls, seeds: dict[Label, list[Seed]], cleaner: TextCleaner, pages: list[str | bytes]
    ) -> Self:
        given = [_checked(seed) for seed in chain.from_iterable(seeds.values())]
        reading = cleaner._reading(pages if given else [])
        names = _short_names({seed: reading.name(seed) or seed for seed in given})
        return cls(
            {label: [names[str(seed)] for seed in group] for label, group in seeds.items()},
            given,
            list(map(reading.drops, given)),
            [_change(seed, reading) for seed in given],
        )

    @property
    def names(self) -> list[str]:
        return list(chain.from_iterable(self.by_label.values()))

    @property
    def whole_words(self) -> list[str]:
        """The seeds that a new page may hold as they are."""
        kept = compress(self.names, np.logical_not(self.is_dropped))
        return [name for name in kept if "*" not in name]

    def clean(self, pages: list[str | bytes], cleaner: TextCleaner) -> list[CleanPage]:
        """Clean the pages, and add a seed's word wherever the cleaner alone would lose the seed."""
        if self.changes is None:
            return list(map(self._with_version_1_phrases, cleaner._clean_parts(pages)))
        return cleaner._clean_parts(pages, dict(zip(self.given, self.names, strict=True)))

    def check_occur_in(self, texts: list[str]) -> None:
        words = np.array(sorted({word for text in texts for word in text.split()}), object)
        matcher = SeedMatcher(len(words), words, None)
        if not any(map(matcher.columns_of, self.names)):
            hints = islice(filter(None, map(matcher.wildcard_hint, self.names)), _HINTS_SHOWN)
            raise ValueError(
                "No page has a label, and none holds a seed word, so there is nothing to learn "
                f"from. Choose seeds that the pages use and that are no stop words{''.join(hints)}."
            )

    def warn_of_changes(self) -> None:
        labels = [label for label, group in self.by_label.items() for _ in group]
        warn_of_seeds(
            SeedMatch(label, seed, [], 0, reason)
            for label, seed, reason in zip(labels, self.given, self.changes or [], strict=False)
        )

    def as_given(self, report: "pd.DataFrame") -> "pd.DataFrame":
        """Correct the report of the LDA, which saw the seeds and the pages only after cleaning."""
        status, reasons = report["status"], report["reason"]
        changes = np.array(self.changes or [""] * len(report), object)
        is_changed = (status == "matched") & (changes != "")
        is_dropped = (status == "lost") & np.array(self.is_dropped, bool)
        reason = "a stop word, or no word at all, to the cleaner; see cleaner__stop_words"
        return report.assign(
            seed=self.given,
            status=status.mask(is_changed, "changed"),
            reason=reasons.mask(is_dropped, reason).mask(is_changed, changes),
        )

    def _with_version_1_phrases(self, page: CleanPage) -> CleanPage:
        """The models of format version 1 look for a phrase in the cleaned text."""
        found = [
            match.replace(" ", "_")
            for letters, pattern in self._version_1_phrases
            if letters in page.text
            for match in pattern.findall(page.text)
        ]
        return page._replace(text=" ".join([page.text, *found])) if found else page

    @cached_property
    def _version_1_phrases(self) -> list[tuple[str, re.Pattern[str]]]:
        """Each phrase's longest run of letters, which is quick to look for, and its pattern."""
        phrases = []
        for phrase in sorted({name for name in self.names if "_" in name}):
            words = r"\S*".join(map(re.escape, phrase.replace("_", " ").split("*")))
            letters = max(re.split("[*_]", phrase), key=len)
            phrases.append((letters, re.compile(rf"(?<!\S){words}(?!\S)")))
        return phrases


def _checked(seed: Seed) -> str:
    if not isinstance(seed, str):
        raise ValueError(f"The seed {seed} is a number. For the word, write {str(seed)!r}.")
    return seed


def _short_names(spellings: dict[str, str]) -> dict[str, str]:
    """Join a phrase's words by "_", as in "bank_england", unless two phrases would then be one.

    Programs know that word from `seed_report_`, so English stop words stay out of it.
    """
    short = {}
    for spelling in set(spellings.values()):
        words = spelling.split()
        inner = [word for word in words[1:-1] if word not in stop_words_of("en")]
        short[spelling] = "_".join([*words[:1], *inner, *words[1:][-1:]])
    uses = Counter(short.values())
    return {
        seed: short[spelling] if uses[short[spelling]] == 1 else "_".join(spelling.split())
        for seed, spelling in spellings.items()
    }


def _change(seed: str, reading: Reading) -> str:
    """Say so if a seed is read as another word. Stemming is what the user asked for."""
    name, typed = reading.name(seed), normalize_wildcard(seed, reading.normalize).strip()
    is_same = name in (typed, reading.stem(typed)) or " " in name or reading.drops(seed)
    return "" if is_same else f"read as {name!r}, as in the pages"
