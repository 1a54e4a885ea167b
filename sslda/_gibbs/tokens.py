"""The tokens of a corpus, and the topics in which they start."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index

from sslda._gibbs.random import random_bits
from sslda._gibbs.restrictions import Rules, rule_of, starts_of
from sslda._gibbs.schedule import Entries, Schedule
from sslda._jit import Kernel

#: The topic of a token that no table counts yet.
UNASSIGNED = 2**16 - 1


class Tokens(NamedTuple):
    """Every token, in the schedule's order."""

    docs: np.ndarray  # uint32
    words: np.ndarray  # uint32
    topics: np.ndarray  # uint16
    rules: np.ndarray  # uint32, or empty if there is only rule 0
    starts: np.ndarray  # of the schedule's sections


def place_tokens(
    schedule: Schedule, rules: Rules, first_choices: np.ndarray, of_docs: np.ndarray, key: np.uint64
) -> Tokens:
    """Start each token in a random one of its first choices, or in none if there is none.

    Its row of `first_choices` is its word's rule, or else the one that `of_docs` gives.
    """
    size = schedule.starts[-1]
    docs, words = np.empty(size, np.uint32), np.empty(size, np.uint32)
    of_tokens = np.empty(size if len(rules.sizes) > 1 else 0, np.uint32)
    tokens = Tokens(docs, words, np.empty(size, np.uint16), of_tokens, schedule.starts)
    choice_starts = starts_of(first_choices.sum(axis=1))
    choices = np.flatnonzero(first_choices) % first_choices.shape[1]
    for entries, places in schedule.walk():
        _place(tokens, entries, places, rules, of_docs, choice_starts, choices, key)
    return tokens


@Kernel
def _place(
    tokens: Tokens,
    entries: Entries,
    places: np.ndarray,
    rules: Rules,
    of_docs: np.ndarray,
    choice_starts: np.ndarray,
    choices: np.ndarray,
    key: np.uint64,
) -> None:
    first_doc, bounds, words, counts = entries
    token = index(0)
    for row in range(len(bounds) - 1):
        doc = index(first_doc + row)
        for entry in range(index(bounds[row]), index(bounds[row + 1])):
            word = index(words[entry])
            rule = rule_of(rules, doc, word)
            first_rule = rule if rules.of_words[word] else of_docs[doc]
            first = index(choice_starts[first_rule])
            n_choices = index(choice_starts[first_rule + 1]) - first
            for _ in range(counts[entry]):
                place, topic = places[token], UNASSIGNED
                if n_choices:
                    fraction = random_bits(key, place) >> index(32)
                    topic = choices[first + (fraction * n_choices >> index(32))]
                tokens.docs[place], tokens.words[place], tokens.topics[place] = doc, word, topic
                if len(tokens.rules):
                    tokens.rules[place] = rule
                token += index(1)
