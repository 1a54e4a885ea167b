"""Warn of named topics that are not about their seeds."""

import warnings
from typing import Any

import numpy as np
from scipy.special import rel_entr

from sslda._gibbs import Restrictions
from sslda._labels import Label
from sslda.topics._guidance import Guidance, Sample

_FEWEST_DOCS = 20
# A topic's key words must be so much commoner beside its seeds, give or take a standard error.
_N_KEY_WORDS, _LEAST_RATE_RATIO = 20, 1.25
_MOST_APART = 0.6  # the share of them that may never occur there
_FEWEST_SWEEPS = 20  # before that, no topic has had the time to form
_LEAST_COVERAGE = 1 / 3
_MOST_NAMED = 5
_FREE_TOPICS_ADVISED = 2


def _seed_columns(lda: Any) -> dict[Label, list[int]]:
    columns: dict[Label, list[int]] = {}
    for fate in lda._seed_fates:
        columns.setdefault(fate.label, []).extend(fate.columns)
    return columns


def drifted_labels(lda: Any, stated: Restrictions, sample: Sample) -> list[Label]:
    """Return the seed keys whose topics' key words are hardly commoner beside their seeds.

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
        table = by_word[:, key_words].astype(np.float64).log1p()
        log_lifts = np.maximum(keyness[key_words], 0) / rates[key_words]
        uses = table @ log_lifts
        near, error = _rate_of(uses[has_seed], sizes[has_seed])
        far, _ = _rate_of(uses[~has_seed], sizes[~has_seed])
        # The words of a few long documents weigh little in those rates, but can top the topic.
        is_taken_over = np.mean(has_seed @ table == 0) > _MOST_APART
        if is_taken_over or near + error < _LEAST_RATE_RATIO * far:
            drifted.append(label)
    return drifted


def _rate_of(uses: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """Return the ratio of two sums over documents, and its standard error."""
    rate = uses.sum() / sizes.sum()
    return rate, np.sqrt(((uses - rate * sizes) ** 2).sum()) / sizes.sum()


def warn_of_drift(lda: Any, drifted: list[Label], guidance: Guidance | None) -> None:
    """Say in one warning what is wrong with the named topics, if anything."""
    lines = []
    coverage = guidance.coverage if guidance and lda._seed_fates else 1
    has_free = any(lda.topic_labels_ == "")
    if coverage < _LEAST_COVERAGE and not has_free:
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
        n_advised = lda.n_components_ + _FREE_TOPICS_ADVISED
        lines.append(
            f"Some topics have left their seeds: {', '.join(shown[:_MOST_NAMED])}{more}. {advice} "
            "them seeds that are specific to their subject, or label a few documents."
            + ("" if has_free else f" Free topics help too: set n_components={n_advised}.")
        )
    if lines:
        warnings.warn("\n".join(lines), UserWarning, stacklevel=2)
