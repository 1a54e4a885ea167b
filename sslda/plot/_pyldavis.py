"""Export a topic model to pyLDAvis."""

from typing import Any

import numpy as np
from scipy.spatial.distance import squareform
from scipy.special import entr
from sklearn.base import BaseEstimator

from sslda.diagnostics import find_topic_pipeline
from sslda.plot._common import import_extra

_WITHOUT_GENSIM = (
    "On Python 3.14 or later, where its dependency gensim has no wheel and is not needed, run "
    "pip install --no-deps pyLDAvis jinja2 markupsafe. Otherwise: "
)


def to_pyldavis(estimator: BaseEstimator, X: Any, **options: Any) -> Any:
    """Prepare pyLDAvis's interactive map of the topics, in the model's own order.

    pyLDAvis knows topics only by numbers from 1, so its topic `n` is ``topic_names_[n - 1]``.
    This needs the extra `ldavis`.

    Parameters
    ----------
    estimator : estimator
        A fitted `SemiSupervisedLDA`, or an estimator, Pipeline or search that holds one.
    X : documents, or their counts
        What `estimator` takes. They give the topics' sizes; those with no known word add nothing.
    **options
        Passed to `pyLDAvis.prepare`, such as `R`, `lambda_step`, `mds` and `n_jobs`.

    Returns
    -------
    prepared : pyLDAvis.PreparedData
        It works with pyLDAvis's functions, and its `topic_coordinates` has a column `name`. A
        notebook shows it with a key from numbers to names, and ``prepared.to_html()`` returns
        the same as a page.

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> lda = SemiSupervisedLDA(seed_words={"storage": ["disk"], "chess": ["pawn"]}).fit(texts)
    >>> prepared = to_pyldavis(lda, texts)  # doctest: +SKIP
    >>> prepared.topic_coordinates[["topics", "name"]].to_numpy().tolist()  # doctest: +SKIP
    [[1, 'chess'], [2, 'storage']]
    """
    pyldavis = import_extra("pyLDAvis", "ldavis", _WITHOUT_GENSIM)
    from sslda.plot._pyldavis_page import NamedPreparedData

    if fixed := sorted({"sort_topics", "start_index"} & set(options)):
        raise ValueError(f"Leave out {fixed[0]}: topics keep the model's order, counted from 1.")
    pipeline = find_topic_pipeline(estimator)
    lda, counts = pipeline.lda, pipeline.read(X).counts
    if not counts.sum():
        raise ValueError("X holds no word that the model knows. Pass documents like those it saw.")
    prepared = pyldavis.prepare(
        topic_term_dists=lda.topic_word_,
        doc_topic_dists=pipeline.infer(counts),
        doc_lengths=counts.sum(axis=1),
        vocab=[str(word) for word in pipeline.words],
        term_frequency=counts.sum(axis=0),
        sort_topics=False,
        **{"mds": _principal_coordinates, "n_jobs": 1} | options,
    )
    prepared.topic_coordinates["name"] = lda.topic_names_
    return NamedPreparedData(*prepared)


def _principal_coordinates(topic_word: Any) -> np.ndarray:
    """Place the topics as pyLDAvis does, by classical MDS of their Jensen-Shannon divergences.

    Its own function fails on one topic, and can return complex numbers, which JSON cannot hold.
    """
    topics = np.asarray(topic_word)
    entropies = entr(topics).sum(axis=1)
    pairs = zip(*np.triu_indices(len(topics), 1), strict=True)
    divergences = [
        entr((topics[a] + topics[b]) / 2).sum() - (entropies[a] + entropies[b]) / 2
        for a, b in pairs
    ]
    centring = np.eye(len(topics)) - 1 / len(topics)
    values, vectors = np.linalg.eigh(-centring @ squareform(divergences) ** 2 @ centring / 2)
    axes = (vectors * np.sqrt(values.clip(0)))[:, ::-1]
    return np.pad(axes, [(0, 0), (0, 1)])[:, :2]
