"""Fit several chains of one topic model, match their topics, and compare them."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.utils import check_random_state

from sslda._validation import check_integer
from sslda.diagnostics._models import TopicPipeline, find_topic_pipeline
from sslda.diagnostics._topics import topic_table
from sslda.text import materialize
from sslda.topics import rank_words

Models: TypeAlias = BaseEstimator | Sequence[BaseEstimator]


class AlignedChain(NamedTuple):
    pipeline: TopicPipeline
    #: For each topic of the first chain, its match in this one, and their cosine similarity.
    matches: np.ndarray
    similarities: np.ndarray


def fit_chains(
    model: BaseEstimator, X: Any, y: Any = None, *, n_chains: int = 5, n_starts: int | None = None
) -> list[BaseEstimator]:
    """Fit copies of a model that differ only in their random numbers.

    Some chains get stuck, with one topic split and two merged. So more are started than kept, and
    those of the highest log-likelihood are kept. The model's `random_state` makes them repeatable.

    Parameters
    ----------
    model : estimator
        A `SemiSupervisedLDA`, or an estimator or Pipeline that holds one. If it is fitted, it is
        kept as the first chain, so its topics keep their names. A fitted search stands for its
        `best_estimator_`.
    X, y : as the model's `fit` takes them
        The training data. For a fitted model, pass what it was fitted on.
    n_chains : int, default=5
        How many models to return.
    n_starts : int, default=None
        How many to choose them from. None means twice `n_chains`.

    Returns
    -------
    chains : list of fitted estimators
        The likeliest first, after `model` itself if that was fitted. Pass the list to
        `topic_prevalence`, `prevalence_difference` and `topic_stability`.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> len(fit_chains(SemiSupervisedLDA(2, random_state=0), texts, n_chains=3))
    3
    """
    check_integer("n_chains", n_chains, 1)
    n_starts = 2 * n_chains if n_starts is None else n_starts
    check_integer("n_starts", n_starts, n_chains)
    model, X, y = getattr(model, "best_estimator_", model), materialize(X), materialize(y)
    try:
        find_topic_pipeline(model)
        given = [model]
    except NotFittedError:
        given = []
    states = {key: value for key, value in model.get_params().items() if _is_random_state(key)}
    rng = check_random_state(next((state for state in states.values() if state is not None), None))

    def starts() -> Iterator[BaseEstimator]:
        for seed in rng.randint(2**31 - 1, size=n_starts - len(given)).tolist():
            chain = clone(model).set_params(**dict.fromkeys(states, seed)).fit(X, y)
            _check_alike([find_topic_pipeline(each) for each in (*given, chain)])
            yield chain

    def log_likelihood(chain: BaseEstimator) -> float:
        return find_topic_pipeline(chain).lda.log_likelihood_[-1]

    return given + nlargest(n_chains - len(given), starts(), log_likelihood)


def topic_stability(chains: Sequence[BaseEstimator], *, n_words: int = 10) -> pd.DataFrame:
    """Tell how well each topic of the first chain recurs in the others.

    Topics are matched one to one, for the highest sum of the cosine similarities of their word
    probabilities. A named topic is matched only with those of its own label.

    Parameters
    ----------
    chains : list of estimators
        Two or more fits of one model to the same documents, as from `fit_chains`.
    n_words : int, default=10
        How many top words to show and to compare.

    Returns
    -------
    table : DataFrame
        Indexed by `topic`, in the first chain's order.

        - `similarity`, `worst_match`: the mean and the lowest similarity to its matches, 0 to 1.
        - `nearest_other`: its similarity to the nearest other topic of its own chain. A match
          that is no nearer than this is hardly the same topic.
        - `shared_words`: the mean share of its top words that are among its match's.
        - `size`, `size_std`: the mean and the standard deviation of its share of the tokens.
        - `words`: its top words, as in `topic_table`.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"] * 5
    >>> chains = fit_chains(SemiSupervisedLDA(2, random_state=0), texts, n_chains=3)
    >>> topic_stability(chains)["similarity"].round(2).tolist()
    [1.0, 1.0]
    """
    first, *others = aligned = align_chains(chains)
    if not others:
        raise ValueError("Stability needs two or more chains. Pass fit_chains(model, X).")
    lda = first.pipeline.lda
    tops, shared = rank_words(lda, n_words, 1)[0], []
    for pipeline, matches, _ in others:
        theirs = rank_words(pipeline.lda, n_words, 1)[0]
        pairs = zip(tops, matches, strict=True)
        shared.append([np.isin(top, theirs[k]).sum() / max(len(top), 1) for top, k in pairs])
    similarities = np.array([chain.similarities for chain in others])
    sizes = np.array([chain.pipeline.topic_sizes[chain.matches] for chain in aligned])
    within = cosine_similarity(lda.components_)
    np.fill_diagonal(within, 0)
    return pd.DataFrame(
        {
            "similarity": similarities.mean(axis=0),
            "worst_match": worst_matches(aligned),
            "nearest_other": within.max(axis=1),
            "shared_words": np.mean(shared, axis=0),
            "size": sizes.mean(axis=0),
            "size_std": sizes.std(axis=0, ddof=1),
            "words": topic_table(chains[0], n_words=n_words)["words"],
        }
    )


def align_chains(models: Models) -> list[AlignedChain]:
    """Match each chain's topics to those of the first, by the Hungarian method."""
    chains = models if isinstance(models, list | tuple) else [models]
    pipelines = [find_topic_pipeline(model) for model in chains]
    if not pipelines:
        raise ValueError("The list of chains is empty. Pass fit_chains(model, X).")
    _check_alike(pipelines)
    first = pipelines[0].lda
    is_same_label = first.topic_labels_[:, np.newaxis] == first.topic_labels_
    aligned = []
    for pipeline in pipelines:
        similarities = np.minimum(cosine_similarity(first.components_, pipeline.lda.components_), 1)
        topics, matches = linear_sum_assignment(np.where(is_same_label, -similarities, np.inf))
        matches = topics if pipeline.lda is first else matches  # even if two topics are alike
        aligned.append(AlignedChain(pipeline, matches, similarities[topics, matches]))
    return aligned


def worst_matches(chains: list[AlignedChain]) -> np.ndarray:
    """Return each topic's lowest similarity to a match; NaN if there is no other chain."""
    none = np.full(len(chains[0].matches), np.nan)
    return np.min([chain.similarities for chain in chains[1:]] or [none], axis=0)


def _is_random_state(parameter: str) -> bool:
    return parameter.rpartition("__")[2] == "random_state"


def _check_alike(pipelines: list[TopicPipeline]) -> None:
    first, *others = pipelines
    for other in others:
        if not np.array_equal(first.lda.topic_names_, other.lda.topic_names_):
            what = "topics, in their number or their names"
        elif not np.array_equal(first.words, other.words):
            what = "words"
        else:
            continue
        raise ValueError(
            f"The chains have different {what}. Fit them all with the same settings, to the same "
            "X and y."
        )
