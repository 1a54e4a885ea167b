"""Each topic's top words, their coherence, and further seed words."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array
from sklearn.base import BaseEstimator

from sslda._validation import check_integer
from sslda.diagnostics._models import Corpus, TopicPipeline, find_topic_pipeline
from sslda.pages import PageClassifier
from sslda.topics import SeedMatcher, SemiSupervisedLDA, rank_words

# Additive smoothing of a candidate seed's share in a label, or rare words would win by chance.
_SMOOTHING_TOKENS = 5
_SMOOTHING_DOCUMENTS = 10

_EPSILON = 1e-12  # gensim's
_OTHER_WORD = -1
_CELLS_PER_BATCH = 2**21


def topic_words(model: BaseEstimator, n_words: int = 10, *, relevance: float = 1.0) -> pd.DataFrame:
    """List each topic's top words, with a row for each topic and word.

    Parameters
    ----------
    model : estimator
        A fitted `SemiSupervisedLDA`, or an estimator, Pipeline or search that holds one.
    n_words : int, default=10
        The most words of a topic. A word with no token in the topic is never listed.
    relevance : float, default=1.0
        Sievert and Shirley's lambda, from 0 to 1. At 1, words rank by their probability in the
        topic; at 0, by its ratio to their probability in the corpus. Try 0.6.

    Returns
    -------
    words : DataFrame
        In the model's order of topics: `topic`, `rank` (from 1), `word` (a column number if the
        words are unknown), its `probability` in the topic, its `relevance`, and `is_seed`, which
        says whether one of this topic's seeds matches it.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> seeds = {"storage": ["disk"], "chess": ["pawn"]}
    >>> lda = SemiSupervisedLDA(seed_words=seeds, random_state=0).fit(texts)
    >>> topic_words(lda, 2)[["topic", "rank", "word", "is_seed"]]
         topic  rank  word  is_seed
    0    chess     1  pawn     True
    1    chess     2  rook    False
    2  storage     1  disk     True
    3  storage     2  raid    False
    """
    pipeline = find_topic_pipeline(model)
    lda = pipeline.lda
    tops, scores = rank_words(lda, n_words, relevance)
    topics = np.repeat(np.arange(len(tops)), [len(top) for top in tops])
    columns = np.concatenate(tops)
    return pd.DataFrame(
        {
            "topic": lda.topic_names_[topics],
            "rank": np.concatenate([np.arange(1, len(top) + 1) for top in tops]),
            "word": pipeline.words[columns],
            "probability": lda.components_[topics, columns] / lda.components_.sum(axis=1)[topics],
            "relevance": np.concatenate(scores),
            "is_seed": pipeline.is_seed[topics, columns],
        }
    )


def topic_table(
    model: BaseEstimator,
    X: Any = None,
    *,
    n_words: int = 10,
    relevance: float = 1.0,
    window: int | None = None,
) -> pd.DataFrame:
    """Describe the topics, with a row for each.

    Parameters
    ----------
    model : estimator
        A fitted `SemiSupervisedLDA`, or an estimator, Pipeline or search that holds one.
    X : documents as `model` takes them, default=None
        The corpus to measure coherence on. It may be the training documents or others.
    n_words : int, default=10
        How many top words to show and to score.
    relevance : float, default=1.0
        How to rank the words, as in `topic_words`.
    window : int, default=None
        For `npmi`, the length of a sliding window in which two words count as together. It needs
        text; gensim's default is 10. None takes the whole document, as `umass` always does.

    Returns
    -------
    table : DataFrame
        Indexed by `topic`, in the model's order. Higher scores are better.

        - `size`: the topic's share of the training tokens.
        - `exclusivity`: the mean, over its top words, of a word's probability in this topic
          divided by the sum of its probabilities in all topics.
        - `npmi`, `umass`: with `X`, gensim's "c_npmi" and "u_mass" coherence of the top words.
          They are NaN for a topic of fewer than two words.
        - `n_absent`: with `X`, how many top words it lacks. They distort both scores.
        - `words`: the top words as one string, with the topic's seeds in brackets.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> seeds = {"storage": ["disk"], "chess": ["pawn"]}
    >>> lda = SemiSupervisedLDA(seed_words=seeds, random_state=0).fit(texts)
    >>> table = topic_table(lda, texts, n_words=3).round(2)
    >>> table[["size", "npmi", "umass", "words"]]  # doctest: +NORMALIZE_WHITESPACE
             size  npmi  umass                 words
    topic
    chess     0.5  0.67  -0.46  [pawn], rook, gambit
    storage   0.5  0.67  -0.46  [disk], raid, backup
    """
    pipeline = find_topic_pipeline(model)
    lda, words = pipeline.lda, pipeline.words
    tops, _ = rank_words(lda, n_words, relevance)
    if window is not None:
        check_integer("window", window, 2)
        if X is None:
            raise ValueError("window is for coherence, which needs documents. Pass X too.")
    table = pd.DataFrame(
        {"size": pipeline.topic_sizes, "exclusivity": _exclusivity(lda, tops)},
        index=pd.Index(lda.topic_names_, name="topic"),
    )
    if X is not None:
        corpus = pipeline.read(X)
        in_documents = in_windows = _cooccurrence(tops, [corpus.counts])
        if window is not None:
            windows = _sliding_windows(_tokenize(pipeline, corpus), words, tops, int(window))
            in_windows = _cooccurrence(tops, windows)
        table["npmi"] = [_npmi(joint) for joint in in_windows]
        table["umass"] = [_umass(joint) for joint in in_documents]
        table["n_absent"] = [np.sum(joint.diagonal() == 0) for joint in in_documents]
    table["words"] = [
        ", ".join(f"[{words[column]}]" if is_seed[column] else str(words[column]) for column in top)
        for top, is_seed in zip(tops, pipeline.is_seed, strict=True)
    ]
    return table


def suggest_seeds(model: BaseEstimator, X: Any = None, n_words: int = 10) -> pd.DataFrame:
    """Suggest new seed words for each label that names a topic.

    A good seed is common under its label and rare elsewhere. A word is suggested for one label
    at most, and never if a seed matches it already, it scores higher in a free topic, or it
    occurs only once. Read the list before you use it: it repeats the model's mistakes.

    Parameters
    ----------
    model : estimator
        A fitted `SemiSupervisedLDA`, or an estimator, Pipeline or search that holds one.
    X : documents as `model` takes them, default=None
        With them, a word scores the mean share that the label has in the documents that hold it,
        shrunk towards 0 if they are few. Without, it scores by the model's counts alone, which
        cannot tell a word of many documents from one that a single document repeats.
    n_words : int, default=10
        The most suggestions for a label.

    Returns
    -------
    suggestions : DataFrame
        In the model's order of topics, the best first: `label`, `seed` and `score`. If the topic
        model has no `vocabulary_`, its seeds are column numbers; a column `word` then spells them
        where a Pipeline's vectorizer can.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> seeds = {"storage": ["disk"], "chess": ["pawn", "gambit*"]}
    >>> lda = SemiSupervisedLDA(seed_words=seeds, random_state=0).fit(texts)
    >>> suggest_seeds(lda, texts).groupby("label")["seed"].agg(list).to_dict()
    {'chess': ['rook'], 'storage': ['raid']}
    """
    pipeline = find_topic_pipeline(model)
    lda, words = pipeline.lda, pipeline.words
    check_integer("n_words", n_words, 1)
    named = [label for label in lda.topic_labels_ if label != ""]
    if not named:
        raise ValueError(
            "This model has no named topic to suggest seeds for. Fit it with seed_words or "
            "labels; topic_words shows the words of free topics."
        )
    labels = list(dict.fromkeys(named))
    # A label's topics are adjacent, and count as one group. Each free topic is a group of its own.
    starts = np.r_[0 : len(named) : len(named) // len(labels), len(named) : lda.n_components_]
    scores = _score_seeds(pipeline, X, starts)
    scores[:, pipeline.is_seed.any(axis=0)] = 0

    groups, best = scores.argmax(axis=0), scores.max(axis=0)
    matcher = SeedMatcher(len(words), lda.vocabulary_, lda.vectorizer_)
    chosen: list[int] = []
    for group in range(len(labels)):
        own = np.flatnonzero((groups == group) & (best > 0))
        ranked = own[np.argsort(-best[own], kind="stable")]
        usable = (column for column in ranked if _works_as_seed(pipeline, matcher, column))
        chosen += islice(usable, n_words)

    columns = np.array(chosen, np.int64)
    table = {"label": [labels[group] for group in groups[columns]], "seed": words[columns]}
    if lda.vocabulary_ is None and words.dtype == object:
        table |= {"seed": columns, "word": words[columns]}
    return pd.DataFrame({**table, "score": best[columns]})


def _exclusivity(lda: SemiSupervisedLDA, tops: list[np.ndarray]) -> list[float]:
    scales = 1 / lda.components_.sum(axis=1)
    in_all = scales @ lda.components_
    return [
        np.mean(weights[top] * scale / in_all[top]) if len(top) else np.nan
        for weights, scale, top in zip(lda.components_, scales, tops, strict=True)
    ]


def _score_seeds(pipeline: TopicPipeline, X: Any, starts: np.ndarray) -> np.ndarray:
    """Return groups x words, for the groups of topics that begin at `starts`."""
    if X is None:
        tokens = np.add.reduceat(pipeline.lda.components_ - pipeline.lda.topic_word_prior_, starts)
        totals = np.rint(tokens.sum(axis=0))
        return (totals > 1) * (tokens / (totals + _SMOOTHING_TOKENS)) ** 2 * np.log1p(tokens)
    counts = pipeline.read(X).counts
    shares = np.add.reduceat(pipeline.infer(counts), starts, axis=1)
    occurs = (counts > 0).astype(np.float64)
    totals = occurs.sum(axis=0)
    return (totals > 1) * (occurs.T @ shares).T / (totals + _SMOOTHING_DOCUMENTS)


def _works_as_seed(pipeline: TopicPipeline, matcher: SeedMatcher, column: int) -> bool:
    """Tell whether a column's word, given as a seed, would match just that column.

    A stem may be stemmed again, and a stop word of one language may be a word of another.
    """
    if pipeline.lda.vocabulary_ is None:
        return True
    word = pipeline.words[column]
    cleaners = [step.cleaner_ for step in pipeline.steps if isinstance(step, PageClassifier)]
    return (
        "*" not in word
        and matcher.match(word) == ([column], "")
        and all(cleaner.transform([word])[0] == word for cleaner in cleaners)
    )


def _cooccurrence(tops: list[np.ndarray], batches: Iterable[csr_array]) -> list[np.ndarray]:
    """Return, for each topic, the share of the documents or windows that hold each two top words.

    The diagonal has each word's marginal share.
    """
    n_contexts, tables = 0, [np.zeros((len(top), len(top))) for top in tops]
    wanted = np.unique(np.concatenate(tops))
    for contexts in batches:
        n_contexts += contexts.shape[0]
        occurs = csc_array(contexts[:, wanted] > 0, dtype=np.float64)
        for table, top in zip(tables, tops, strict=True):
            own = occurs[:, np.searchsorted(wanted, top)]
            table += (own.T @ own).toarray()
    return [table / n_contexts for table in tables]


def _umass(joint: np.ndarray) -> float:
    """Return the mean of log P(word | a word that ranks above it), as gensim's "u_mass".

    A pair counts as 0 if the higher word is absent.
    """
    lower, higher = np.tril_indices(len(joint), -1)
    both, given = joint[lower, higher] + _EPSILON, joint[higher, higher]
    return np.log(both[given > 0] / given[given > 0]).sum() / len(both) if len(both) else np.nan


def _npmi(joint: np.ndarray) -> float:
    """Return the pairs' mean normalised pointwise mutual information, as gensim's "c_npmi".

    A pair counts as -1, the lowest, if a word is absent.
    """
    lower, higher = np.tril_indices(len(joint), -1)
    both, independent = joint[lower, higher] + _EPSILON, joint[lower, lower] * joint[higher, higher]
    npmi, is_seen = np.full(len(both), -1.0), independent > 0
    npmi[is_seen] = np.log(both[is_seen] / independent[is_seen]) / -np.log(both[is_seen])
    return npmi.mean() if len(both) else np.nan


def _tokenize(pipeline: TopicPipeline, corpus: Corpus) -> Iterable[list[Any]]:
    vectorizer = pipeline.vectorizer
    if corpus.cleaned is None or vectorizer is None:
        raise ValueError(
            "A window needs the words in their order: text as X, and a model that counts it with "
            "a CountVectorizer. Leave window=None to score whole documents."
        )
    if vectorizer.ngram_range[1] > 1:
        raise ValueError(
            "A window slides over single words, and this model counts n-grams. Leave window=None "
            "to score whole documents."
        )
    return map(vectorizer.build_analyzer(), corpus.cleaned)


def _sliding_windows(
    documents: Iterable[list[Any]], words: np.ndarray, tops: list[np.ndarray], size: int
) -> Iterator[csr_array]:
    """Yield batches of windows x words, above 0 where a window counts as holding a top word.

    A document that is shorter than `size`, or empty, is one window.
    """
    column_of = {words[column]: column for top in tops for column in top.tolist()}
    batch, n_cells = [], 0
    for tokens in documents:
        batch.append(np.fromiter(map(column_of.get, tokens, repeat(_OTHER_WORD)), np.int64))
        n_cells += 1 + len(tokens) * min(size, len(column_of))
        if n_cells >= _CELLS_PER_BATCH:
            yield _mark_windows(batch, size, len(words))
            batch, n_cells = [], 0
    if batch:
        yield _mark_windows(batch, size, len(words))


def _mark_windows(documents: list[np.ndarray], size: int, n_words: int) -> csr_array:
    lengths = np.array([len(document) for document in documents])
    size = min(size, max(1, lengths.max()))
    n_windows = np.maximum(1, lengths - size + 1)
    tokens = np.concatenate(documents)
    positions = np.flatnonzero(tokens != _OTHER_WORD)
    positions = positions[np.argsort(tokens[positions], kind="stable")]
    document_ids = np.searchsorted(lengths.cumsum(), positions, side="right")
    starts = (lengths.cumsum() - lengths)[document_ids]

    # A token is marked from the first window that holds it. gensim clears the mark when any copy
    # of the word leaves the window, even if this one stays.
    first = np.maximum(starts, positions - size + 1)
    by_word = tokens[positions] * len(tokens)
    first_to_leave = positions[np.searchsorted(by_word + positions, by_word + first)]
    last = np.minimum(first_to_leave, starts + n_windows[document_ids] - 1)

    # A copy that enters while its word is marked adds nothing, since their marks end together.
    is_new = np.diff(by_word + last, prepend=-1) != 0
    spans = (last - first + 1)[is_new]
    first_rows = ((n_windows.cumsum() - n_windows)[document_ids] + first - starts)[is_new]
    rows = np.repeat(first_rows - (spans.cumsum() - spans), spans) + np.arange(spans.sum())
    cells = np.ones(len(rows), bool), (rows, np.repeat(tokens[positions][is_new], spans))
    return csr_array(cells, shape=(n_windows.sum(), n_words))
