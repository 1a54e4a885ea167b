"""Match seed words to the columns of a count matrix.

`read_seeds` checks the user's mapping, and `match_seeds` turns it into one `SeedMatch` a seed,
which is all that the rest of the model reads.
"""

import fnmatch
import re
import sys
import warnings
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import category

import numpy as np

from sslda._labels import Label
from sslda._validation import with_plain_output
from sslda.text import Reading, WordCounter, add_spaces, normalize_wildcard
from sslda.topics._input import Vocabulary

if TYPE_CHECKING:
    import pandas as pd

Seed = str | int
_ABSENT = "not in the vocabulary: absent from the text, or cut by min_df or the like"
_PHRASE_HINT = "; a * after a word would match its endings too"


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


def all_seeds(seed_words: Any) -> list[Seed]:
    return [seed for group in read_seeds(seed_words).values() for seed in group]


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
        self.n_columns, self._has_words = n_columns, words is not None
        self._words = np.empty(0, object) if words is None else words
        self._vectorizer = copy(vectorizer)
        self._names_of_terms: dict[str, str] = {}
        self._may_have_terms = isinstance(vectorizer, WordCounter)
        if self._may_have_terms and vectorizer.terms is not None:
            self._names_of_terms = {term: self._reading.name(term) for term in vectorizer.terms}
            self._vectorizer.terms = None
        self._has_analyzer = hasattr(vectorizer, "build_analyzer")
        self._has_tokenizer = self._has_analyzer and getattr(vectorizer, "analyzer", "") == "word"
        if hasattr(vectorizer, "input"):  # a seed is text even where documents are file names
            self._vectorizer.input = "content"

    def match(self, seed: Seed) -> tuple[list[int], str]:
        """Return the columns, and the reason if the seed is lost or changed."""
        if not isinstance(seed, str):
            if not 0 <= seed < self.n_columns:
                raise ValueError(
                    f"The seed {seed} is no column of X. Use 0 to {self.n_columns - 1}."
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
        name = self._name_as_term(seed) if self._names_of_terms else None
        if name is not None and name in self._column_of:
            return [self._column_of[name]], ""
        if self._vectorizer is None or (not self._has_analyzer and seed in self._column_of):
            return self._look_up(" ".join(seed.split()))
        return self._match_analyzed(seed)

    def columns_of(self, word: str) -> list[int]:
        """Return the columns of a word or wildcard that is spelled as the vocabulary is."""
        if "*" in word:
            return self._match_wildcard(word)[0]
        return [self._column_of[word]] if word in self._column_of else []

    def _name_as_term(self, seed: str) -> str | None:
        name = self._reading.name(seed)
        return name if self._reading.is_term(seed, name) else None

    @cached_property
    def _reading(self) -> Reading:
        return self._vectorizer._reading()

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
            return [], _ABSENT + self.wildcard_hint(term)
        if term.casefold() in self._columns_in_any_case:
            return self._columns_in_any_case[term.casefold()], ""
        hint = "; a phrase needs a vectorizer with a wider ngram_range" if " " in term else ""
        return [], f"not in the vocabulary{hint or self.wildcard_hint(term)}"

    @cached_property
    def _lines_of_words(self) -> str:
        return "\n".join(["", *(word for word in self._column_of if " " not in word), ""])

    def wildcard_hint(self, term: str) -> str:
        """Offer a wildcard for a lost word: many languages attach endings or articles to it."""
        lines = self._lines_of_words
        for pattern, sought in (
            (f"{term}*", f"\n{term}"),
            (f"*{term}", f"{term}\n"),
            (f"*{term}*", term),
        ):
            if term and (at := lines.find(sought)) >= 0:
                at += sought.index(term)
                word = lines[lines.rindex("\n", 0, at) + 1 : lines.index("\n", at)]
                return f"; {pattern!r} would match {word!r}"
        return _PHRASE_HINT if "_" in term else ""

    def _match_analyzed(self, seed: str) -> tuple[list[int], str]:
        terms = self._analyze(seed)
        if not terms:
            return [], self._why_no_term(seed) + self._terms_hint(seed)
        whole = max(terms, key=len)
        is_one_term = all(f" {term} " in f" {whole} " for term in terms)
        if not is_one_term or (len(terms) > 1 and len(set(terms)) == 1):
            if seed.strip() in self._column_of:  # a segmenter may cut a word that stands alone
                return self._look_up(seed.strip())
            return self._match_bigrams(seed) or ([], self._why_no_phrase(seed))
        columns, reason = self._look_up(whole)
        if columns and (len(whole.split()) < len(seed.split()) or self._loses_part(seed, whole)):
            reason = f"shortened to {whole!r} by the vectorizer's stop_words or token_pattern"
            reason += self._terms_hint(seed)
        return (columns, reason) if columns else self._match_bigrams(seed) or (columns, reason)

    def _match_bigrams(self, seed: str) -> tuple[list[int], str] | None:
        """Match a word of an unspaced script in text that an earlier step has cut into bigrams."""
        parts = list(dict.fromkeys(add_spaces(seed).split()))
        if (
            len(seed.split()) > 1
            or len(parts) < 2
            or not all(map(self._column_of.__contains__, parts))
        ):
            return None
        reason = f"cut into {', '.join(map(repr, parts))}, which other words may hold too"
        return [self._column_of[part] for part in parts], reason + self._terms_hint(seed)

    def _why_no_phrase(self, seed: str) -> str:
        if seed in self._names_of_terms:
            return _ABSENT + _PHRASE_HINT
        return (
            "a phrase, which the vectorizer does not keep whole; widen its ngram_range, as in "
            f"vectorizer__ngram_range=(1, {max(2, len(seed.split()))}){self._terms_hint(seed)}"
        )

    def _terms_hint(self, seed: str) -> str:
        if seed in self._names_of_terms:
            return f"; whole, it is {_ABSENT}"
        if self._may_have_terms and self._name_as_term(seed):
            return "; or list it in the WordCounter's terms, to count it whole"
        return ""

    def _loses_part(self, seed: str, term: str) -> bool:
        """Tell whether more than spaces and hyphens is dropped, as from "c++11" or "AT&T"."""
        if self._has_tokenizer and self._vectorizer.tokenizer is None:
            lost = Counter(self._vectorizer.build_preprocessor()(seed)) - Counter(term)
            return any(not (each.isspace() or each == "-") for each in lost)
        # A function of the user's may stem, which is no loss. So only a lost sign counts.
        return any(category(each)[0] in "PS" and each not in f"{term}-" for each in seed)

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
        pattern = " ".join(self._names_of_terms.get(seed, seed).split())
        flags = re.NOFLAG
        if self._has_analyzer:
            pattern = normalize_wildcard(pattern, self._vectorizer.build_preprocessor())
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
        needs_ngrams = spaces and seed not in self._names_of_terms
        hint = "; a phrase needs a wide enough ngram_range" if needs_ngrams else ""
        return columns, "" if columns else f"matches no word in the vocabulary{hint}"
