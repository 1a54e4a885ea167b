"""The classifiers that ours are compared with.

Each takes training texts and a draw, and returns the function that predicts.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from budgets import Draw
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import ComplementNB
from sklearn.svm import LinearSVC

Predict = Callable[[Sequence[str]], Sequence[str]]

PEER_SWEEPS = 200  # twice what our fits take
# The best of eight settings on training rows of agnews.
PEER_SETTINGS = {"SeededLDA": {"weight": 0.1}, "KeyATM": {"beta": 0.1}}


def tf_idf() -> TfidfVectorizer:
    return TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")


def labels_of(texts: np.ndarray, draw: Draw) -> np.ndarray:
    """With seeds alone, a text is labelled by the class whose seeds it has most often, if any."""
    if draw.seeds is None:
        return draw.y
    by_text = map(CountVectorizer(token_pattern=r"\w+").build_analyzer(), texts)
    hits = np.array([[sum(map(t.count, s)) for s in draw.seeds.values()] for t in by_text])
    is_clear = (hits == hits.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return np.where(is_clear, np.array(list(draw.seeds), dtype=object)[hits.argmax(axis=1)], "")


def on_tf_idf(model: Any, texts: np.ndarray, y: np.ndarray, as_target: Callable = list) -> Predict:
    """The unlabelled texts also shape the vocabulary and the idf, as they do PageClassifier's."""
    vectorizer = tf_idf()
    words = vectorizer.fit_transform(texts)
    with warnings.catch_warnings(action="ignore"):  # of having so many classes
        model.fit(words[y != ""], as_target(y[y != ""]))
    return lambda new: model.predict(vectorizer.transform(new))


def svm(texts: np.ndarray, draw: Draw) -> Predict:
    return on_tf_idf(LinearSVC(), texts, labels_of(texts, draw))


def complement_bayes(texts: np.ndarray, draw: Draw) -> Predict:
    return on_tf_idf(ComplementNB(), texts, labels_of(texts, draw))


def hiclass(texts: np.ndarray, draw: Draw) -> Predict:
    """The same SVM at each parent node."""
    from hiclass import LocalClassifierPerParentNode

    def as_table(paths: np.ndarray) -> list[list[str]]:
        levels = [path.split("/") for path in paths]
        depth = max(map(len, levels))
        # The mark lets a path end at an inner node, which hiclass would always pass through.
        return [([*path, "."] + [""] * depth)[: depth + 1] for path in levels]

    model = LocalClassifierPerParentNode(LinearSVC())
    predict = on_tf_idf(model, texts, labels_of(texts, draw), as_table)
    return lambda new: ["/".join(filter(None, row))[:-2] for row in predict(new)]


def tomotopy(texts: np.ndarray, draw: Draw) -> Predict:
    """The top topic of Labeled LDA, or of LDA with seeds as priors. A word counts once a text.

    A new text's words each vote by their shares in the topics. On held-out training rows that
    beats tomotopy's own `infer`, and by far with hundreds of classes.
    """
    import tomotopy as tp

    settings = {"alpha": 0.1, "min_df": 2, "seed": draw.number}
    if draw.seeds is None:
        model = tp.PLDAModel(latent_topics=0, eta=0.01, **settings)
    else:
        model = tp.LDAModel(k=len(draw.seeds), eta=0.05, **settings)
        for topic, seeds in enumerate(draw.seeds.values()):
            for seed in seeds:
                model.set_word_prior(
                    seed, np.where(np.arange(model.k) == topic, 100, 1e-4).tolist()
                )
    classes = list(draw.seeds or sorted(set(draw.y) - {""}))
    for text, path in zip(texts, draw.y, strict=True):
        labels = {} if draw.seeds else {"labels": [path] if path else classes}
        model.add_doc(_distinct_words(text), **labels)
    model.train(50, workers=1)
    names = np.array(classes if draw.seeds else list(model.topic_label_dict), dtype=object)
    shares = np.array([model.get_topic_word_dist(topic) for topic in range(model.k)])
    shares /= shares.sum(axis=0)
    counter = CountVectorizer(analyzer=_distinct_words, vocabulary=list(model.used_vocabs))
    return lambda new: names[np.argmax(counter.transform(new) @ shares.T, axis=1)]


def _distinct_words(text: str) -> list[str]:
    return list(dict.fromkeys(text.split())) or ["_"]  # tomotopy refuses an empty text


def seeded_peer(name: str, texts: np.ndarray, draw: Draw) -> Predict:
    """The top topic of topica's SeededLDA or KeyATM, on the words of two or more texts."""
    import topica

    counter = CountVectorizer(stop_words="english", min_df=2).fit(texts)
    analyze = counter.build_analyzer()

    def tokens(texts: Sequence[str]) -> list[list[str]]:
        return [[word for word in analyze(text) if word in counter.vocabulary_] for text in texts]

    model = getattr(topica, name)(draw.seeds, seed=draw.number, **PEER_SETTINGS[name])
    model.fit(list(filter(None, tokens(texts))), iters=PEER_SWEEPS, keep_theta_draws=False)
    names = np.array(model.topic_names, dtype=object)
    return lambda new: names[np.argmax(model.transform(tokens(new)), axis=1)]


SEEDED_PEERS = {name: partial(seeded_peer, name) for name in PEER_SETTINGS}
RIVALS = {"SVM": svm, "complement NB": complement_bayes, "hiclass": hiclass, "tomotopy": tomotopy}
