"""Warn of named topics that are not about their seeds."""

import warnings
from typing import Any

import numpy as np

from sslda._gibbs.inference import infer
from sslda._gibbs.restrictions import Restrictions
from sslda._labels import Label
from sslda.topics._guidance import Guidance, Sample

_FEWEST_DOCS, _MOST_DOCS = 20, 200
# A topic must have at least these odds, over its usual ones, beside its seeds.
_LEAST_ODDS_RATIO = 1.3
_FEWEST_SWEEPS = 20  # before that, no topic has had the time to form
_LEAST_COVERAGE = 1 / 3
_MOST_NAMED = 5


def _seed_columns(lda: Any) -> dict[Label, list[int]]:
    columns: dict[Label, list[int]] = {}
    for fate in lda._seed_fates:
        columns.setdefault(fate.label, []).extend(fate.columns)
    return columns


def drifted_labels(lda: Any, stated: Restrictions, sample: Sample) -> list[Label]:
    """Return the seed keys whose topics the seeds' own documents hardly prefer.

    A topic that has labelled documents is about those, so it is not judged.
    """
    if not lda._seed_fates or lda.n_iter_ < _FEWEST_SWEEPS:
        return []
    is_labelled = stated.allowed[np.setdiff1d(stated.doc_rules, [0])].any(axis=0)
    counts = sample.counts[sample.doc_rules == 0]  # a label may close the topic to a document
    topics, by_label, drifted = lda._topics(), _seed_columns(lda), []
    is_seed = np.zeros(counts.shape[1], bool)
    is_seed[[column for columns in by_label.values() for column in columns]] = True
    by_word = counts[:, is_seed].tocsc()

    def mean_shares(rows: np.ndarray) -> np.ndarray:
        docs = counts[rows[:: 1 + len(rows) // _MOST_DOCS]]
        docs.data *= ~is_seed[docs.indices]  # they would vouch for their own topic
        masses = docs.sum(axis=1)[:, np.newaxis] + lda.n_components_ * topics.alpha
        with lda._threads() as threads:
            tokens = np.maximum(infer(topics, docs, threads) * masses - topics.alpha, 0)
        return (tokens / masses).sum(axis=0) / max((tokens / masses).sum(), 1e-12)

    for label, columns in by_label.items():
        rows = np.unique(by_word[:, np.cumsum(is_seed)[columns] - 1].indices)
        others = np.setdiff1d(np.arange(counts.shape[0]), rows)
        is_own = lda.topic_labels_.astype(str) == str(label)
        if min(len(rows), len(others)) >= _FEWEST_DOCS and not is_labelled[is_own].any():
            near, far = (mean_shares(each)[is_own].sum() for each in (rows, others))
            if near * (1 - far) < _LEAST_ODDS_RATIO * far * (1 - near):
                drifted.append(label)
    return drifted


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
