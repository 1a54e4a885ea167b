"""The classifiers that PageClassifier is compared with.

Each takes cleaned training texts and a draw, and returns the function that predicts.
"""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from budgets import Draw
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import ComplementNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

Predict = Callable[[Sequence[str]], Sequence[str]]


def tf_idf() -> TfidfVectorizer:
    return TfidfVectorizer(sublinear_tf=True, min_df=2, stop_words="english")


def labelled_rows(texts: np.ndarray, draw: Draw) -> tuple[np.ndarray, np.ndarray]:
    """With seeds alone, a text is labelled by the class whose seeds it has most often, if any."""
    y = draw.y
    if draw.seeds is not None:
        by_text = map(str.split, texts)
        hits = np.array([[sum(map(t.count, s)) for s in draw.seeds.values()] for t in by_text])
        is_clear = (hits == hits.max(axis=1, keepdims=True)).sum(axis=1) == 1
        y = np.where(is_clear, np.array(list(draw.seeds), dtype=object)[hits.argmax(axis=1)], "")
    return texts[y != ""], y[y != ""]


def svm(texts: np.ndarray, draw: Draw) -> Predict:
    with warnings.catch_warnings(action="ignore"):  # of having so many classes
        return make_pipeline(tf_idf(), LinearSVC()).fit(*labelled_rows(texts, draw)).predict


def complement_bayes(texts: np.ndarray, draw: Draw) -> Predict:
    with warnings.catch_warnings(action="ignore"):
        return make_pipeline(tf_idf(), ComplementNB()).fit(*labelled_rows(texts, draw)).predict


def hiclass(texts: np.ndarray, draw: Draw) -> Predict:
    """The same SVM at each parent node."""
    from hiclass import LocalClassifierPerParentNode

    texts, y = labelled_rows(texts, draw)
    levels = [path.split("/") for path in y]
    depth = max(map(len, levels))
    # The mark lets a path end at an inner node, which hiclass would always pass through.
    table = [([*path, "."] + [""] * depth)[: depth + 1] for path in levels]
    model = make_pipeline(tf_idf(), LocalClassifierPerParentNode(LinearSVC()))
    with warnings.catch_warnings(action="ignore"):
        model.fit(texts, table)
    return lambda new: ["/".join(filter(None, row))[:-2] for row in model.predict(new)]


def tomotopy(texts: np.ndarray, draw: Draw) -> Predict:
    """The top topic of Labeled LDA, or of LDA with seeds as priors. A word counts once a text."""
    import tomotopy as tp

    settings = {"alpha": 0.1, "eta": 0.05, "min_df": 2, "seed": draw.number}
    if draw.seeds is None:
        model = tp.PLDAModel(latent_topics=0, **settings)
    else:
        model = tp.LDAModel(k=len(draw.seeds), **settings)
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

    def predict(new: Sequence[str]) -> np.ndarray:
        labels = {} if draw.seeds else {"labels": classes}
        docs = [model.make_doc(_distinct_words(text), **labels) for text in new]
        # One at a time, each text would get its own copy of the model, which takes minutes.
        shares, _ = model.infer(docs, iterations=20, workers=1, together=True)
        return names[np.argmax(shares, axis=1)]

    return predict


def _distinct_words(text: str) -> list[str]:
    return list(dict.fromkeys(text.split())) or ["_"]  # tomotopy refuses an empty text


RIVALS = {"SVM": svm, "complement NB": complement_bayes, "hiclass": hiclass, "tomotopy": tomotopy}
