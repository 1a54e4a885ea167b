"""Small models of every kind that a file can hold, and what they must say when it is opened.

`python tests/stored_models.py` writes the files that the current format version lacks to
`tests/models/`. Those of a released version are never written again.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import stored_pages
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sslda
from sslda import (
    ContentIndexes,
    HierarchicalForestClassifier,
    PageClassifier,
    QualityForestClassifier,
    QualityIndexes,
    SemiSupervisedLDA,
    TopicCoverage,
)
from sslda._storage.api import FORMAT_VERSION
from sslda.dask import DaskSemiSupervisedLDA
from sslda.diagnostics import steps_of
from sslda.text import TextCleaner

FOLDER = Path(__file__).parent / "models"

LABELLED = {
    "Computers/Storage": [
        "<h1>A failed disk</h1><p>One hard disk of the raid failed, so restore the backup.",
        "Copy the backup to a second disk before you rebuild the raid.",
        "The disk is full, and the nightly backup of the server has stopped.",
        "A spare hard disk lets the server rebuild the volume at once.",
    ],
    "Games/Chess": [
        "<title>Gambits</title><p>White gives a pawn in this gambit, and the rook gets a file.",
        "A rook and a pawn beat a lone king, if the player is patient.",
        "The bishop pins the knight, and the player wins a pawn.",
        "Black declines the gambit, and brings the king to safety.",
    ],
    "Games/Poker": [
        "<h2>Bluffs</h2>The player raises with a weak hand, and the others fold.",
        "A flush beats a straight, so call the raise and take the pot.",
        "Fold a weak hand early, and keep your chips for a flush.",
        "The dealer burns a card, and the player with most chips bets the pot.",
    ],
    "": ["Check the raid every week.", "The knight forks king and rook.", "Bet half the pot."],
}
PAGES = [page for pages in LABELLED.values() for page in pages]
PATHS = [path for path, pages in LABELLED.items() for _ in pages]
SEEDS = {"Computers/Storage": ["hard disk", "backup*"], "Games/Chess": ["pawn", "rook"]}
WORD_SEEDS = {"Computers/Storage": ["disk"], "Games/Chess": ["pawn", "gambit*"]}
NEW_PAGES = ["<p>Which hard disk holds the backup?", "A rook ending", "Fold or raise?", ""]

ARTICLES = [
    "\n\n".join(
        f"== Part {n} ==\n{PAGES[(row + n) % 3 * 4 + 1]}" + "<ref>A book</ref>" * (row % 3)
        for n in range(1 + row % 3 + row % 2)
    )
    for row in range(60)
]
GRADES = ["Stub", "C", "GA"] * 20
TABLE = pd.DataFrame(
    {"length": [row % 3 + row % 7 / 5 for row in range(60)], "watchers": [1, np.nan, 4, 2] * 15}
)


def lengths(texts):
    return np.array([[len(text), text.count("k")] for text in texts], float)


FUNCTIONS = {"lengths": lengths}


def lda(kind=SemiSupervisedLDA):
    return kind(4, seed_words=WORD_SEEDS, max_iter=20, random_state=0)


def forest(**params):
    return HierarchicalForestClassifier(random_state=0, **params)


def pages(**params):
    return PageClassifier(SEEDS, forest=forest(n_estimators=3), random_state=0, **params)


def on_pages(model, labelled=slice(None)):
    return model.fit(PAGES[labelled], PATHS[labelled]), NEW_PAGES


def on_lists(model):
    both = [f"{PAGES[row]} {PAGES[row + 4]}" for row in range(8)]
    y = [[path] for path in PATHS] + [[PATHS[row], PATHS[row + 4]] for row in range(8)]
    return model.fit(PAGES + both, y), [*NEW_PAGES, both[0]]


def with_forests():
    tfidf = make_pipeline(CountVectorizer(ngram_range=(1, 2)), TfidfTransformer())
    own = forest(estimator=ExtraTreesClassifier(3))
    return on_pages(make_pipeline(TextCleaner(), make_union(tfidf, TfidfVectorizer()), own))


def with_logistic_regression():
    steps = lda(), StandardScaler(), LogisticRegression()
    return on_pages(make_pipeline(*steps).set_output(transform="pandas"), slice(12))


def grader():
    last = QualityForestClassifier(5, random_state=0).set_params(coverage__lda__max_iter=10)
    return make_pipeline(QualityIndexes(), last).fit(ARTICLES, GRADES), ARTICLES[:5]


def blended_grader():
    model = QualityForestClassifier(5, blend=True, random_state=0)
    return model.set_params(estimator__max_depth=3).fit(TABLE, GRADES), TABLE[:8]


def on_corpus(model, corpus):
    return model.fit(corpus.pages, corpus.labels), corpus.new


def cleaned_pipeline(corpus):
    topics = SemiSupervisedLDA(3, max_iter=20, random_state=0)
    return on_corpus(make_pipeline(TextCleaner(), topics, forest(n_estimators=3)), corpus)


def seeded_pages(corpus):
    model = PageClassifier(corpus.seeds, forest=forest(n_estimators=3), random_state=0)
    return on_corpus(model, corpus)


def wiki_grader():
    last = QualityForestClassifier(5, random_state=0).set_params(coverage__lda__max_iter=10)
    return on_corpus(make_pipeline(QualityIndexes(), last), stored_pages.WIKI)


#: For each corpus, the models that read its words by different rules.
READERS = {
    "pages": seeded_pages,
    "pipeline": cleaned_pipeline,
    "cleaner": lambda corpus: on_corpus(TextCleaner(), corpus),
    "lda": lambda corpus: on_corpus(
        lda().set_params(seed_words=None, vectorizer__decode_error="replace"), corpus
    ),
    "coverage": lambda corpus: on_corpus(
        TopicCoverage(2, random_state=0).set_params(lda__vectorizer__decode_error="replace"), corpus
    ),
}
#: By name: a function that returns a fitted model, and some input for it.
MAKERS = {
    "lda": lambda: on_pages(lda()),
    "lda_dask": lambda: on_pages(lda(DaskSemiSupervisedLDA)),
    "coverage": lambda: on_pages(TopicCoverage(2, similarity="corpus", random_state=0)),
    "content": lambda: on_pages(ContentIndexes(letter_order=3, random_state=0)),
    "cleaner": lambda: on_pages(TextCleaner(extra_stop_words={"rook"})),
    "indexes": lambda: (QualityIndexes(extended=False), ARTICLES[:2]),
    "forest": lambda: (forest(n_estimators=3).fit(TABLE, PATHS[:12] * 5), TABLE[:8]),
    "pages": lambda: on_pages(pages().set_params(lda__max_iter=10)),
    "pages_extra": lambda: on_pages(pages(extra_features=FunctionTransformer(lengths))),
    "pages_paper": lambda: on_pages(pages(method="paper").set_params(lda__max_iter=10)),
    "pages_multilabel": lambda: on_lists(pages(multilabel=True, reject_rate=0.1)),
    "pipeline_multilabel": lambda: on_lists(
        make_pipeline(lda(), forest(n_estimators=3, multilabel=True, class_weight={"Games": 2}))
    ),
    "pipeline": lambda: on_pages(make_pipeline(lda(), forest(n_estimators=3))),
    "pipeline_forests": with_forests,
    "pipeline_flat": lambda: on_pages(make_pipeline(lda(), RandomForestClassifier(3)), slice(12)),
    "pipeline_logistic": with_logistic_regression,
    "grader": grader,
    "grader_blended": blended_grader,
    "grader_wiki": wiki_grader,
    "indexes_wiki": lambda: on_corpus(QualityIndexes(), stored_pages.WIKI),
    "pages_terms": partial(seeded_pages, stored_pages.TERMS),
    "lda_terms": lambda: on_corpus(
        lda().set_params(seed_words=stored_pages.TERMS.seeds), stored_pages.TERMS
    ),
    "cleaner_options": lambda: on_corpus(TextCleaner("tr", lowercase=False), stored_pages.TURKISH),
    **{
        f"{kind}_{name}": partial(make, corpus)
        for kind, make in READERS.items()
        for name, corpus in stored_pages.CORPORA.items()
    },
}


def answers(model, X):
    """Return, by method, a model's output as nested lists."""
    methods = "predict", "predict_proba", "predict_score", "transform"
    outputs = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    if getattr(steps_of(model)[-1], "multilabel", False):
        outputs["predict"] = [";".join(labels) for labels in outputs["predict"]]
    return {name: pd.DataFrame(out).fillna(-1).to_numpy().tolist() for name, out in outputs.items()}


def as_json(X):
    if isinstance(X, pd.DataFrame):
        return X.replace(np.nan, None).to_dict("list")
    return [{"hex": page.hex()} if isinstance(page, bytes) else page for page in X]


def from_json(X):
    if isinstance(X, dict):
        return pd.DataFrame(X, dtype=float)
    return [bytes.fromhex(page["hex"]) if isinstance(page, dict) else page for page in X]


def write_missing_files():
    folder = FOLDER / f"v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    with_answers = folder / "expected.json"
    expected = json.loads(with_answers.read_text()) if with_answers.exists() else {}
    for name in [name for name in MAKERS if name not in expected]:
        model, X = MAKERS[name]()
        sslda.save(model, folder / f"{name}.sslda", functions=FUNCTIONS)
        expected[name] = {"X": as_json(X), "answers": answers(model, X)}
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in expected.items()]
    with_answers.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_missing_files()
