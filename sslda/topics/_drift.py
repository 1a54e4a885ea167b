"""Warn of named topics that are not about their seeds."""

import warnings
from typing import Any

import numpy as np
from scipy.special import rel_entr

from sslda._gibbs.restrictions import Restrictions
from sslda._labels import Label
from sslda.topics._guidance import Guidance, Sample

_FEWEST_DOCS = 20
# Of a topic's key words, so many must be commoner beside its seeds, by so many standard errors.
_N_KEY_WORDS, _FEWEST_WITH_SEEDS, _LEAST_Z = 10, 2, 1.5
_FEWEST_SWEEPS = 20  # before that, no topic has had the time to form
_LEAST_COVERAGE = 1 / 3
_MOST_NAMED = 5


def _seed_columns(lda: Any) -> dict[Label, list[int]]:
    columns: dict[Label, list[int]] = {}
    for fate in lda._seed_fates:
        columns.setdefault(fate.label, []).extend(fate.columns)
    return columns


def drifted_labels(lda: Any, stated: Restrictions, sample: Sample) -> list[Label]:
    """Return the seed keys whose topics' key words hardly ever keep company with their seeds.

    A topic that has labelled documents is about those, so it is not judged.
    """
    if not lda._seed_fates or lda.n_iter_ < _FEWEST_SWEEPS:
        return []
    is_labelled = stated.allowed[np.setdiff1d(stated.doc_rules, [0])].any(axis=0)
    counts = sample.counts[sample.doc_rules == 0]  # a label may close the topic to a document
    by_word, sizes, drifted = counts.tocsc(), np.diff(counts.indptr), []
    corpus_rates = lda.components_.sum(axis=0) / lda._topic_totals.sum()
    for label, seeds in _seed_columns(lda).items():
        has_seed = by_word[:, seeds].sum(axis=1) > 0
        is_own = lda.topic_labels_.astype(str) == str(label)
        n_fewer = min(np.count_nonzero(has_seed), np.count_nonzero(sizes[~has_seed]))
        if n_fewer < _FEWEST_DOCS or is_labelled[is_own].any():
            continue
        # Key words add most to the divergence from the corpus, which common words do not.
        rates = lda.components_[is_own].sum(axis=0) / lda._topic_totals[is_own].sum()
        keyness = rel_entr(rates, corpus_rates)
        of_seeds, keyness[seeds] = keyness[seeds].sum(), 0
        key_words = np.argsort(-keyness, kind="stable")[:_N_KEY_WORDS]
        if of_seeds >= keyness[key_words].sum():  # the topic is mostly its seeds
            continue
        uses = np.log1p(by_word[:, key_words].toarray())
        if np.count_nonzero(_z_scores(uses, sizes, has_seed) > _LEAST_Z) < _FEWEST_WITH_SEEDS:
            drifted.append(label)
    return drifted


def _z_scores(uses: np.ndarray, sizes: np.ndarray, has_seed: np.ndarray) -> np.ndarray:
    """Say how much more the seeds' documents use each word than their sizes explain.

    The standard errors are robust ones (White, 1980), so that one odd document proves nothing.
    """
    residuals = uses - np.outer(sizes, uses.sum(axis=0) / sizes.sum())
    terms = residuals * (has_seed - sizes[has_seed].sum() / sizes.sum())[:, np.newaxis]
    return terms.sum(axis=0) / np.sqrt((terms**2).sum(axis=0) + 1e-12)


def warn_of_drift(lda: Any, drifted: list[Label], guidance: Guidance | None) -> None:
    """Say in one warning what is wrong with the named topics, if anything."""
    lines = []
    coverage = guidance.coverage if guidance and lda._seed_fates else 1
    if coverage < _LEAST_COVERAGE and all(lda.topic_labels_ != ""):
        lines.append(
            f"The seeds cover only about {coverage:.0%} of the documents, and with no free topic "
            f"the named ones must take the rest too. Raise n_components well above "
            f"{lda.n_components_}, or seed the other subjects."
        )
    if drifted:
        top_words = dict(zip(map(str, lda.topic_labels_), lda.top_words(4).values(), strict=True))
        shown = [f"{label!r} ({', '.join(map(str, top_words[str(label)]))})" for label in drifted]
        more = f" and {len(shown) - _MOST_NAMED} more" if len(shown) > _MOST_NAMED else ""
        advice = "Give" if lda.infer_labels else "Set infer_labels=True, or give"
        lines.append(
            f"Some topics have left their seeds: {', '.join(shown[:_MOST_NAMED])}{more}. {advice} "
            "them seeds that are specific to their subject, or label a few documents."
        )
    if lines:
        warnings.warn("\n".join(lines), UserWarning, stacklevel=2)
