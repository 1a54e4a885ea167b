"""Match seed words to the columns of a count matrix.

`read_seeds` checks the user's mapping, and `match_seeds` turns it into one `SeedMatch` a seed,
which is all that the rest of the model reads.
"""

import fnmatch
import re
import sys
import warnings
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sslda._labels import Label
from sslda._validation import with_plain_output
from sslda.topics._input import Vocabulary

if TYPE_CHECKING:
    import pandas as pd

Seed = str | int


class SeedMatch(NamedTuple):
    """The columns that one seed matches, and their tokens in the training documents."""

    label: Label
    seed: Seed
    columns: list[int]
    n_tokens: int
    #: Why the seed is anything but matched; else empty.
    reason: str

    @property
    def status(self) -> str:
        if not self.columns:
            return "lost"
        if not self.n_tokens:
            return "unseen"
        return "changed" if self.reason else "matched"


def read_seeds(seed_words: Any) -> dict[Label, list[Seed]]:
    """Check the `seed_words` parameter, and return it in plain types."""
    if seed_words is None:
        return {}
    if not isinstance(seed_words, Mapping):
        raise ValueError(
            'seed_words must map each label to its words, as in {"Games/Chess": ["pawn"]}, '
            f"not be a {type(seed_words).__name__}."
        )
    seeds = {}
    for label, words in seed_words.items():
        if isinstance(words, str | bytes | Iterator | Mapping) or not isinstance(words, Iterable):
            raise ValueError(
                f"seed_words[{label!r}] must be a list of words, not {words!r:.80}. "
                'Write even a single seed in brackets: ["pawn"].'
            )
        plain = [_plain(word, f"A seed of {label!r}") for word in words]
        if any(isinstance(word, str) and "*" in word and not word.strip("* ") for word in plain):
            raise ValueError(f'A seed of {label!r} matches every word. Give it letters: "gambit*".')
        is_unordered = isinstance(words, set | frozenset)
        seeds[_plain(label, "A key of seed_words")] = (
            sorted(plain, key=str) if is_unordered else plain
        )
    return seeds


def _plain(value: Any, what: str) -> str | int:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Integral):
        return value if isinstance(value, bool) else int(value)
    raise ValueError(f"{what} is {value!r:.80}. It must be a string or an integer.")


def match_seeds(
    seeds: dict[Label, list[Seed]], vocabulary: Vocabulary, word_totals: np.ndarray
) -> list[SeedMatch]:
    """Find every seed's columns."""
    matcher = SeedMatcher(len(word_totals), vocabulary.words, vocabulary.vectorizer)
    matches = []
    for label, group in seeds.items():
        for seed in group:
            if not isinstance(seed, str) and vocabulary.n_features is None:
                raise ValueError(
                    f"The seed {seed} is a column number, but X is text. "
                    f"For the word, write {str(seed)!r}."
                )
            columns, reason = matcher.match(seed)
            n_tokens = int(word_totals[columns].sum())
            if columns and not n_tokens:
                reason = "in the vocabulary, but in no training document"
            matches.append(SeedMatch(label, seed, columns, n_tokens, reason))
    return matches


def warn_of_seeds(matches: Iterable[SeedMatch]) -> None:
    """Warn once of all that are lost or changed."""
    lines = [f"  {each.seed!r} ({each.label}): {each.reason}" for each in matches if each.reason]
    if lines:
        heading = "Some seed words are lost or changed; seed_report_ lists them all."
        warnings.warn("\n".join([heading, *lines]), UserWarning, stacklevel=2)


def add_batch(earlier: list[SeedMatch], batch: list[SeedMatch]) -> list[SeedMatch]:
    """Return the same seeds' matches over all batches so far."""
    return [
        (old if old.n_tokens else new)._replace(n_tokens=old.n_tokens + new.n_tokens)
        for old, new in zip(earlier, batch, strict=True)
    ]


def report_seeds(matches: list[SeedMatch], vocabulary: Vocabulary) -> "pd.DataFrame":
    """Return a table with one row a seed."""
    import pandas as pd

    rows = [
        (m.label, m.seed, m.status, vocabulary.words_of(m.columns), m.n_tokens, m.reason)
        for m in matches
    ]
    columns = ["label", "seed", "status", "words", "count", "reason"]
    return pd.DataFrame(rows, columns=columns, dtype=object).astype({"count": np.int64})


class SeedMatcher:
    """Finds a seed's columns, reading it as the vectorizer reads a document."""

    def __init__(self, n_columns: int, words: np.ndarray | None, vectorizer: Any) -> None:
        self._n_columns, self._has_words = n_columns, words is not None
        self._words = np.empty(0, object) if words is None else words
        self._vectorizer = copy(vectorizer)
        self._has_analyzer = hasattr(vectorizer, "build_analyzer")
        self._has_tokenizer = self._has_analyzer and getattr(vectorizer, "analyzer", "") == "word"
        if hasattr(vectorizer, "input"):  # a seed is text even where documents are file names
            self._vectorizer.input = "content"

    def match(self, seed: Seed) -> tuple[list[int], str]:
        """Return the columns, and the reason if the seed is lost or changed."""
        if not isinstance(seed, str):
            if not 0 <= seed < self._n_columns:
                raise ValueError(
                    f"The seed {seed} is no column of X. Use 0 to {self._n_columns - 1}."
                )
            return [seed], ""
        if not self._has_words:
            raise ValueError(
                f"The seed {seed!r} is a word, but X is a matrix whose words are unknown. Count "
                "with sslda.text.WordCounter in place of CountVectorizer, with no step between it "
                "and this one. Or pass vocabulary=vectorizer.get_feature_names_out(), or pass the "
                "raw text as X and your vectorizer as SemiSupervisedLDA(vectorizer=...)."
            )
        if "*" in seed:
            return self._match_wildcard(seed)
        if self._vectorizer is None or (not self._has_analyzer and seed in self._column_of):
            return self._look_up(" ".join(seed.split()))
        return self._match_analyzed(seed)

    @cached_property
    def _column_of(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self._words)}

    @cached_property
    def _columns_in_any_case(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for word, column in self._column_of.items():
            columns[word.casefold()].append(column)
        return columns

    @cached_property
    def _sorted_in_any_case(self) -> list[str]:
        return sorted(self._columns_in_any_case)

    def _columns_starting_with(self, prefix: str) -> list[int]:
        folded, words = prefix.casefold(), self._sorted_in_any_case
        span = slice(bisect_left(words, folded), bisect_left(words, folded + chr(sys.maxunicode)))
        return sorted(column for word in words[span] for column in self._columns_in_any_case[word])

    def _look_up(self, term: str) -> tuple[list[int], str]:
        if term in self._column_of:
            return [self._column_of[term]], ""
        if self._vectorizer is not None:
            return [], "not in the vocabulary: absent from the text, or cut by min_df or the like"
        if term.casefold() in self._columns_in_any_case:
            return self._columns_in_any_case[term.casefold()], ""
        hint = "; a phrase needs a vectorizer with a wider ngram_range" if " " in term else ""
        return [], f"not in the vocabulary{hint}"

    def _match_analyzed(self, seed: str) -> tuple[list[int], str]:
        terms = self._analyze(seed)
        if not terms:
            return [], self._why_no_term(seed)
        whole = max(terms, key=len)
        is_one_term = all(f" {term} " in f" {whole} " for term in terms)
        if not is_one_term or (len(terms) > 1 and len(set(terms)) == 1):
            if seed.strip() in self._column_of:  # a segmenter may cut a word that stands alone
                return self._look_up(seed.strip())
            return [], (
                "a phrase, which the vectorizer does not keep whole; widen its ngram_range, "
                f"as in vectorizer__ngram_range=(1, {max(2, len(seed.split()))})"
            )
        columns, reason = self._look_up(whole)
        if columns and (len(whole.split()) < len(seed.split()) or self._loses_characters(seed)):
            reason = f"shortened to {whole!r} by the vectorizer's stop_words or token_pattern"
        return columns, reason

    def _loses_characters(self, seed: str) -> bool:
        """Tell whether the tokenizer drops more than spaces and hyphens, as from "c++11"."""
        if not self._has_tokenizer:
            return False
        prepared = self._vectorizer.build_preprocessor()(seed)
        is_custom = self._vectorizer.tokenizer is not None  # it may stem, which is no loss
        kept = "".join(self._vectorizer.build_tokenizer()(prepared))
        return not is_custom and re.sub(r"[\s-]", "", kept) != re.sub(r"[\s-]", "", prepared)

    def _analyze(self, seed: str) -> list[str]:
        if self._has_analyzer:
            return list(self._vectorizer.build_analyzer()(seed))
        try:
            found = with_plain_output(self._vectorizer.transform)([seed])
        except (AttributeError, TypeError):  # it reads no text, as DictVectorizer does not
            return []
        return self._words[found.nonzero()[1]].tolist()

    def _why_no_term(self, seed: str) -> str:
        if not self._has_tokenizer:
            return "the vectorizer finds no known word in it"
        tokens = self._vectorizer.build_tokenizer()(self._vectorizer.build_preprocessor()(seed))
        if not tokens:
            return "the vectorizer finds no word in it; change its token_pattern"
        if set(tokens) <= set(self._vectorizer.get_stop_words() or ()):
            return "a stop word; change the vectorizer's stop_words"
        return "shorter than the vectorizer's ngram_range allows"

    def _match_wildcard(self, seed: str) -> tuple[list[int], str]:
        pattern = " ".join(seed.split())
        flags = re.NOFLAG
        if self._has_analyzer:
            prepare = self._vectorizer.build_preprocessor()
            pattern = "*".join(prepare(piece) for piece in pattern.split("*"))
        else:
            flags = re.IGNORECASE
        only_stars = re.sub(r"([?\[])", r"[\1]", pattern)
        matches = re.compile(fnmatch.translate(only_stars), flags).match
        spaces = pattern.count(" ")  # a star stays within one word of an n-gram
        candidates = self._columns_starting_with(pattern.partition("*")[0])
        columns = [
            column
            for column, word in zip(candidates, self._words[candidates], strict=True)
            if matches(word) and word.count(" ") == spaces
        ]
        hint = "; a phrase needs a wide enough ngram_range" if spaces else ""
        return columns, "" if columns else f"matches no word in the vocabulary{hint}"
