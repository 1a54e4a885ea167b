"""Turn an LDA's parameters, its words and some labels into what the sampler is to do."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from sklearn.utils import check_random_state

from sslda._gibbs import Job, Restrictions, Training, check_countable, counts_of
from sslda._labels import Label, check_one_label_a_row, read_label_sets
from sslda.topics._guidance import Classes, Earlier, SelfTraining, sampling_rates
from sslda.topics._restrictions import TopicLayout, name_topics, restrict
from sslda.topics._seeds import SeedMatch, add_batch, match_seeds, read_seeds, warn_of_seeds


class LabelSets(NamedTuple):
    """The distinct labels, and each row's indices into them."""

    classes: list[Label]
    of_rows: list[frozenset[int]]


def read_y(lda: Any, y: Any, n_rows: int) -> LabelSets:
    if y is None or not lda.use_labels:
        return LabelSets([], [frozenset()] * n_rows)
    labels = read_any_labels(y)
    check_one_label_a_row(n_rows, len(labels.of_rows))
    return labels


def read_any_labels(y: Any) -> LabelSets:
    try:
        return LabelSets(*read_label_sets(y))
    except ValueError as error:
        raise ValueError(f"{error} If y is for a later step only, set use_labels=False.") from None


def read_classes(lda: Any, classes: Any) -> list[Label] | None:
    if classes is None or not lda.use_labels:
        return None
    try:
        return read_label_sets(list(classes) if isinstance(classes, set) else classes)[0]
    except ValueError as error:
        raise ValueError(f"classes is read as y is, and cannot be: {error}") from None


def plan_topics(
    lda: Any,
    word_totals: np.ndarray,
    classes: list[Label] | None,
    *,
    goes_on: bool,
    is_batch: bool = False,
) -> None:
    """Name the topics and match the seeds. If the model `goes_on`, they must be those it has."""
    if not (word_totals.any() or (goes_on and is_batch)):
        raise ValueError("X holds no token: every count is 0. Check the vocabulary.")
    seeds = read_seeds(lda.seed_words)
    classes = _fitted_layout(lda).named if classes is None else classes
    named = name_topics(list(seeds), classes, lda.separator, warn=not goes_on)
    layout = TopicLayout(named, lda.separator, lda.n_components, lda.topics_per_label)
    fates = match_seeds(seeds, word_totals, lda.vocabulary_, lda.vectorizer_)
    if goes_on:
        _check_same_topics(lda, layout, fates)
        lda._seed_fates = add_batch(lda._seed_fates, fates) if is_batch else fates
        return

    if lda.n_components is not None and lda.n_components < layout.n_named:
        warnings.warn(
            f"n_components={lda.n_components} is fewer than the {layout.n_named} topics that "
            f"seeds and labels name, so {layout.n_named} are used.",
            UserWarning,
            stacklevel=2,
        )
    check_countable(layout.n_topics, 0)  # before so many are named
    warn_of_seeds(fate for fate in fates if not (is_batch and fate.status == "unseen"))
    lda.n_components_, lda._seed_fates = layout.n_topics, fates
    lda.topic_names_, lda.topic_labels_ = layout.names(), layout.labels()


def _fitted_layout(lda: Any) -> TopicLayout:
    named = list(dict.fromkeys(label for label in lda.topic_labels_.tolist() if label != ""))
    return TopicLayout(named, lda.separator, lda.n_components_, lda.topics_per_label)


def _check_same_topics(lda: Any, layout: TopicLayout, fates: list[SeedMatch]) -> None:
    def seeded(fates: list[SeedMatch]) -> list[tuple[Label, Any, list[int]]]:
        return [(fate.label, fate.seed, fate.columns) for fate in fates]

    is_hard = lda.seed_mode == "hard" and any(fate.columns for fate in fates)
    if seeded(fates) != seeded(lda._seed_fates) or is_hard != lda._word_rules.any():
        changed = "seed_words or seed_mode"
    elif layout.n_topics != lda.n_components_ or (layout.names() != lda.topic_names_).any():
        changed = "classes, n_components or topics_per_label"
    else:
        return
    raise ValueError(
        f"The model cannot go on, because {changed} has changed since the first call, which "
        "fixes the topics. Set it back, or start anew with a clone."
    )


def plan_rules(
    lda: Any, word_totals: np.ndarray, labels: LabelSets
) -> tuple[Restrictions, int, coo_array]:
    """Return all of a job but its counts."""
    check_countable(lda.n_components_, int(word_totals.sum()))
    restrictions, pseudo_counts = restrict(lda, _fitted_layout(lda), word_totals, *labels)
    return restrictions, int(check_random_state(lda.random_state).randint(2**31 - 1)), pseudo_counts


def plan_job(lda: Any, counts: csr_array, labels: LabelSets) -> Job:
    return Job(counts, *plan_rules(lda, counts.sum(axis=0, dtype=np.int64), labels))


def plan_self_training(
    lda: Any,
    stated: Restrictions,
    rule_sizes: np.ndarray,
    n_tokens: int,
    *,
    goes_on: bool,
    is_batch: bool = False,
) -> SelfTraining | None:
    """Plan to infer labels, if any are wanted. `rule_sizes` counts the documents of each rule."""
    if not (lda.infer_labels and stated.n_named):
        return None
    classes = Classes.of(_fitted_layout(lda), lda._seed_fates, len(stated.word_rules))
    rates = sampling_rates(rule_sizes, n_tokens, stated.n_named)
    is_lone = (rule_sizes == 1) & (stated.allowed[:, classes.first_topics].sum(axis=1) == 1)
    is_lone &= rule_sizes.sum() > 1  # one row alone teaches a later classifier nothing
    earlier = None
    if goes_on and lda._label_model:
        earlier = Earlier(counts_of(lda._topics()), lda._label_model, stays=is_batch)
    return SelfTraining(classes, stated, rates, 1 + np.flatnonzero(is_lone[1:]), earlier)


def plan_training(lda: Any, goes_on: bool) -> Training:
    """Start from the given priors. If the model `goes_on`, so do its learned ones and its trace."""
    alpha, beta = lda.doc_topic_prior, lda.topic_word_prior
    is_auto = lda.optimize_priors == "auto"
    training = Training(
        alpha=float(50 / lda.n_components_ if alpha is None else alpha),
        beta=float(0.1 if beta is None else beta),
        learn_alpha=alpha is None if is_auto else bool(lda.optimize_priors),
        learn_beta=beta is None if is_auto else bool(lda.optimize_priors),
    )
    if goes_on:
        if training.learn_alpha or alpha is None:
            training.alpha = lda.doc_topic_prior_
        if training.learn_beta or beta is None:
            training.beta = lda.topic_word_prior_
        sweeps, values = lda.log_likelihood_iter_.tolist(), lda.log_likelihood_.tolist()
        training.trace = dict(zip(sweeps, values, strict=True))
        training.n_sweeps = training.restarted_at = lda.n_iter_
    return training
