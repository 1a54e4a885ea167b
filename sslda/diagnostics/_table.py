"""Sum up each topic in a row."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from sslda._validation import check_integer
from sslda.diagnostics._coherence import Cooccurrence, sliding_windows
from sslda.diagnostics._models import Documents, find_lda, find_route, find_words, read_documents
from sslda.diagnostics._words import rank_words, seed_columns, topic_sizes
from sslda.topics import SemiSupervisedLDA


def topic_table(
    model: Any,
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
    lda, words = find_lda(model), find_words(model)
    tops, _ = rank_words(lda, n_words, relevance)
    if window is not None:
        check_integer("window", window, 2)
        if X is None:
            raise ValueError("window is for coherence, which needs documents. Pass X too.")
    columns: dict[str, Any] = {"size": topic_sizes(lda), "exclusivity": _exclusivity(lda, tops)}
    if X is not None:
        documents = read_documents(model, X)
        in_documents = in_windows = Cooccurrence(tops, [documents.counts])
        if window is not None:
            tokens = _tokenize(model, documents)
            in_windows = Cooccurrence(tops, sliding_windows(tokens, words, tops, int(window)))
        columns |= {
            "npmi": in_windows.npmi(),
            "umass": in_documents.umass(),
            "n_absent": in_documents.count_absent(),
        }
    columns["words"] = [
        ", ".join(f"[{words[column]}]" if column in seeds else str(words[column]) for column in top)
        for top, seeds in zip(tops, map(set, seed_columns(lda)), strict=True)
    ]
    return pd.DataFrame(columns, index=pd.Index(lda.topic_names_, name="topic"))


def _exclusivity(lda: SemiSupervisedLDA, tops: list[np.ndarray]) -> list[float]:
    scales = 1 / lda.components_.sum(axis=1)
    in_all = scales @ lda.components_
    return [
        np.mean(weights[top] * scale / in_all[top]) if len(top) else np.nan
        for weights, scale, top in zip(lda.components_, scales, tops, strict=True)
    ]


def _tokenize(model: Any, documents: Documents) -> Iterable[list[Any]]:
    steps, lda = find_route(model)
    vectorizers = [step for step in (*steps, lda.vectorizer_) if hasattr(step, "build_analyzer")]
    if documents.cleaned is None or not vectorizers:
        raise ValueError(
            "A window needs the words in their order: text as X, and a model that counts it with "
            "a CountVectorizer. Leave window=None to score whole documents."
        )
    if vectorizers[-1].ngram_range[1] > 1:
        raise ValueError(
            "A window slides over single words, and this model counts n-grams. Leave window=None "
            "to score whole documents."
        )
    return map(vectorizers[-1].build_analyzer(), documents.cleaned)
