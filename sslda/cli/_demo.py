"""`sslda demo`: train on the built-in corpus, and show what the model has learned."""

import sys

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline

from sslda.datasets import load_api_docs
from sslda.hierarchy import HierarchicalForestClassifier
from sslda.metrics import accuracy_per_layer
from sslda.topics import SemiSupervisedLDA

_FREE_TOPICS = 3
_SHOWN_PREDICTIONS = 8


def run_demo() -> None:
    corpus = load_api_docs()
    train, test, train_paths, test_paths, _, test_names = train_test_split(
        corpus.data, corpus.target, corpus.names, stratify=corpus.target, random_state=0
    )
    print(
        f"The API documentation of NumPy, SciPy and scikit-learn: {len(train):,} documents to "
        f"train on and {len(test):,} to test, in {len(corpus.target_names)} categories.",
        flush=True,
    )
    print("Training. The first run also compiles the sampler.", file=sys.stderr, flush=True)
    lda = SemiSupervisedLDA(len(corpus.target_names) + _FREE_TOPICS, random_state=0)
    forest = HierarchicalForestClassifier(random_state=0)
    model = Pipeline([("lda", lda), ("forest", forest)]).fit(train, train_paths)

    print("\nTopics")
    for name, words in lda.top_words(7).items():
        print(f"  {name:<24} {' '.join(words)}")

    predicted = model.predict(test)
    print("\nAccuracy on the test documents")
    for layer, accuracy in enumerate(accuracy_per_layer(test_paths, predicted), start=1):
        print(f"  layer {layer}: {accuracy:.3f}")

    print("\nPredictions")
    shown = slice(_SHOWN_PREDICTIONS)
    chances = np.max(model.predict_proba(test[shown]), axis=1)
    for name, path, chance in zip(test_names[shown], predicted[shown], chances, strict=True):
        print(f"  {name:<46} -> {path} ({chance:.2f})")
