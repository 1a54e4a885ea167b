"""Class prototypes: a pseudo-document of each class's seed words, and one of its name.

Labelling pages by the nearest prototype is dataless classification (Chang and others, 2008).
"""

import re
from bisect import bisect_left
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from sslda._labels import NONE, Label, LabelTree
from sslda.pages._features import Features, PageVectorizer
from sslda.text import CleanPage, TextCleaner
from sslda.topics import Seed

if TYPE_CHECKING:
    import pandas as pd

_LAST_LETTER = "\U0010ffff"
# A name's word also stands for those that start alike: "databases" for "database".
_STEM, _ENDING = 5, 3
_NAME_BREAK = re.compile(r"[_./]|(?<=[a-z])(?=[A-Z][a-z])")
_LSA_WEIGHT = 0.3
_PSEUDO_LABELS_A_CLASS = 20


class CleanSeeds:
    """Seeds, spelled as in cleaned text. A phrase becomes one word: "hard_disk"."""

    def __init__(self, seeds: dict[Label, list[Seed]], cleaner: TextCleaner) -> None:
        self.by_label = {
            label: [_spell(seed, cleaner) for seed in group] for label, group in seeds.items()
        }
        self._given = [seed for group in seeds.values() for seed in group]
        self._is_dropped = [_is_dropped(str(seed), cleaner) for seed in self._given]
        spelled = [seed for group in self.by_label.values() for seed in group]
        #: The seeds that a new page may hold as they are.
        self.whole_words = [
            seed
            for seed, is_dropped in zip(spelled, self._is_dropped, strict=True)
            if "*" not in seed and not is_dropped
        ]

    @cached_property
    def _phrases(self) -> list[tuple[str, re.Pattern[str]]]:
        """Each phrase's longest run of letters, which is quick to look for, and its pattern."""
        phrases = {seed for group in self.by_label.values() for seed in group if "_" in seed}
        return [
            (max(re.split("[*_]", phrase), key=len), _pattern(phrase)) for phrase in sorted(phrases)
        ]

    def as_given(self, report: "pd.DataFrame") -> "pd.DataFrame":
        """Correct the report of the LDA, which saw the seeds and the pages only after cleaning."""
        is_dropped = (report["status"] == "lost") & np.array(self._is_dropped, bool)
        reason = "a stop word, or no word at all, to the cleaner; see cleaner__stop_words"
        return report.assign(seed=self._given, reason=report["reason"].mask(is_dropped, reason))

    def occur_in(self, texts: list[str]) -> bool:
        words = sorted({word for text in texts for word in text.split()})
        return any(_columns(seed, words) for group in self.by_label.values() for seed in group)

    def with_phrases(self, page: CleanPage) -> CleanPage:
        """Add each phrase that the page holds to its words."""
        found = [
            match.replace(" ", "_")
            for letters, pattern in self._phrases
            if letters in page.text
            for match in pattern.findall(page.text)
        ]
        return page._replace(text=" ".join([page.text, *found])) if found else page


def _spell(seed: Seed, cleaner: TextCleaner) -> str:
    if not isinstance(seed, str):
        raise ValueError(f"The seed {seed} is a number. For the word, write {str(seed)!r}.")
    words = cleaner._normalize_seed(seed).split()
    if len(words) > 1:  # the pages have lost the "of" in "bank of england"
        kept = cleaner.transform([" ".join(words).replace("*", "")])[0].split()
        words = [word for word in words if "*" in word or word in kept] or words
    return "_".join(words) or seed


def _is_dropped(seed: str, cleaner: TextCleaner) -> bool:
    return "*" not in seed and not cleaner.transform([seed])[0]


def _pattern(phrase: str) -> re.Pattern[str]:
    words = r"\S*".join(map(re.escape, phrase.replace("_", " ").split("*")))
    return re.compile(rf"(?<!\S){words}(?!\S)")


def class_prototypes(
    seeds: CleanSeeds, tree: LabelTree, cleaner: TextCleaner, vectorizer: PageVectorizer
) -> dict[str, Features]:
    """Return a row for each class under "seeds" and under "names", where those hold any word.

    A class has its own words, and at half the weight those of the nodes above it.
    """
    passes = tree.passes()
    own = csr_array(
        (np.ones(passes.shape[0]), tree.class_nodes, np.arange(passes.shape[0] + 1)), passes.shape
    )
    by_name = {str(label): group for label, group in seeds.by_label.items()}
    patterns = {
        "seeds": [by_name.get(str(node), []) for node in tree.nodes],
        "names": _name_patterns(tree, cleaner),
    }
    return {
        kind: vectorizer.transform_weights((own + passes) @ weights)
        for kind, by_node in patterns.items()
        if (weights := _word_weights(by_node, vectorizer.vocabulary)).nnz
    }


def cosine_similarity(pages: Features, prototypes: Features) -> np.ndarray:
    """Return pages x classes: the similarity in tf-idf, plus some of that in LSA."""
    in_words = (pages.words @ prototypes.words.T).toarray()
    return in_words + _LSA_WEIGHT * pages.lsa @ prototypes.lsa.T


def pseudo_label_by_seeds(
    pages: Features, codes: np.ndarray, seeds: Features | None, tree: LabelTree
) -> np.ndarray:
    """Return codes in which each class that has only seeds has the pages nearest to its prototype.

    Those are taken from the unlabelled pages, and from those labelled with a node above it.
    """
    sizes = class_sizes(tree, codes)
    if seeds is None or sizes.all():
        return codes
    similarity = cosine_similarity(pages, seeds)
    best = similarity.argmax(axis=1)
    has_seed = (pages.words * seeds.words[best]).sum(axis=1) > 0
    n_wanted = max(_PSEUDO_LABELS_A_CLASS, int(np.median(sizes)))
    nodes = np.append(tree.class_nodes, NONE)[codes]
    codes = codes.copy()
    for code in np.flatnonzero(sizes == 0):
        is_free = np.isin(nodes, [NONE, *tree.class_paths[code]])
        rows = np.flatnonzero(is_free & has_seed & (best == code))
        n_taken = min(n_wanted, (len(rows) + 1) // 2)
        codes[rows[np.argsort(-similarity[rows, code], kind="stable")[:n_taken]]] = code
    return codes


def class_sizes(tree: LabelTree, codes: np.ndarray) -> np.ndarray:
    return np.bincount(codes[codes != NONE], minlength=len(tree.class_nodes))


def _name_patterns(tree: LabelTree, cleaner: TextCleaner) -> list[list[str]]:
    """Return the stems of the words in each node's own level."""
    paths = tree.nodes.tolist()
    levels = [
        path[0 if parent == NONE else len(paths[parent]) :] if isinstance(path, str) else ""
        for path, parent in zip(paths, tree.parents, strict=True)
    ]
    names = cleaner.transform([_NAME_BREAK.sub(" ", level) for level in levels])
    return [[_stem(word) for word in name.split()] for name in names]


def _stem(word: str) -> str:
    if word.isdigit():  # "Class 3" says nothing of its pages
        return ""
    return word if len(word) < _STEM else word[: max(_STEM, len(word) - _ENDING)] + "*"


def _word_weights(patterns_by_row: list[list[str]], vocabulary: np.ndarray) -> csr_array:
    """Return rows x words. Each pattern has unit norm, however many words it matches."""
    words = vocabulary.tolist()
    bounds, columns, weights = [0], [], []
    for patterns in patterns_by_row:
        for pattern in patterns:
            matches = _columns(pattern, words)
            columns += matches
            weights += [len(matches) ** -0.5 for _ in matches]
        bounds.append(len(columns))
    table = csr_array((weights, columns, bounds), (len(bounds) - 1, len(words)), np.float32)
    table.sum_duplicates()
    return table


def _columns(pattern: str, sorted_words: list[str]) -> list[int]:
    start, star, _ = pattern.partition("*")
    first = bisect_left(sorted_words, start)
    last = bisect_left(sorted_words, start + (_LAST_LETTER if star else "\0"))
    return [column for column in range(first, last) if fnmatchcase(sorted_words[column], pattern)]
