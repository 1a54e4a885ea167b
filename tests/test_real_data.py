"""The pipeline on public corpora. These tests skip where the corpora are absent."""

import re

import numpy as np
import pytest
from samples import keep_labels
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sslda import HierarchicalForestClassifier, PageClassifier, SemiSupervisedLDA
from sslda.metrics import accuracy_per_layer
from sslda.text import TextCleaner

pytestmark = pytest.mark.slow


def test_20news_with_default_settings(read_pages):
    model = make_pipeline(
        SemiSupervisedLDA(random_state=0), HierarchicalForestClassifier(random_state=0)
    )
    assert model.fit(*read_pages("20news", "train")).score(*read_pages("20news", "test")) >= 0.80


@pytest.mark.parametrize(
    ("corpus", "n_labelled"), [("20news", None), ("dmoz_descriptions", None), ("20news", 400)]
)
def test_shuffled_labels_score_at_chance(read_pages, corpus, n_labelled):
    texts, paths = read_pages(corpus, "train")
    rng = np.random.default_rng(0)
    texts = [texts[row] for row in rng.permutation(len(texts))]
    shuffled = rng.permutation(paths)[:n_labelled]
    y = [*shuffled, *[""] * (len(texts) - len(shuffled))]
    theta = SemiSupervisedLDA(random_state=0).fit_transform(texts, y)[:n_labelled]
    forest = RandomForestClassifier(30, max_depth=25, oob_score=True, n_jobs=2, random_state=0)
    chance = np.unique(shuffled, return_counts=True)[1].max() / len(shuffled)
    noise = np.sqrt(chance * (1 - chance) / len(shuffled))
    assert forest.fit(theta, shuffled).oob_score_ < chance + 3 * noise


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    """Return a folder in which pipelines share a fitted LDA."""
    return str(tmp_path_factory.mktemp("pipelines"))


@pytest.mark.parametrize("strategy", ["per_parent", "per_layer"])
def test_a_tree_of_thirteen_layers(read_pages, strategy, memory):
    texts, paths = read_pages("dmoz_deep", "train")
    test_texts, test_paths = read_pages("dmoz_deep", "test")
    forest = HierarchicalForestClassifier(5, strategy=strategy, random_state=0)
    model = make_pipeline(SemiSupervisedLDA(random_state=0), forest, memory=memory)
    model.fit(texts, paths)
    assert forest.node_layers_.max() == 13
    np.testing.assert_allclose(model.predict_proba(test_texts[:50]).sum(axis=1), 1)
    assert accuracy_per_layer(test_paths, model.predict(test_texts))[5] > 0.8


NEWS = {
    "comp/graphics": ["graphics", "image", "animation"],
    "rec/autos": ["car", "engine", "dealer"],
    "rec/sport/hockey": ["hockey", "nhl", "playoffs"],
    "sci/space": ["space", "orbit", "nasa"],
}


@pytest.fixture(scope="module")
def news(read_pages):
    """Return training and test pages of four groups, with paths from `NEWS`."""
    by_last_level = {path.split("/")[-1]: path for path in NEWS}

    def read(split, n_each):
        texts, paths = read_pages("20news", split)
        paths = np.array([by_last_level.get(re.split("[./]", path)[-1], "") for path in paths])
        rows = np.flatnonzero(keep_labels(paths, n_each, NEWS) != "")
        return np.array(texts, dtype=object)[rows], paths[rows].astype(object)

    return read("train", 300), read("test", 150)


def test_pages_with_four_labels_a_class_beat_the_svm(news):
    (texts, paths), test = news
    y = keep_labels(paths, 4)
    svm = make_pipeline(TextCleaner(), TfidfVectorizer(sublinear_tf=True), LinearSVC())
    baseline = svm.fit(texts[y != ""], y[y != ""]).score(*test)
    assert PageClassifier(random_state=0).fit(texts, y).score(*test) > baseline + 0.05


@pytest.mark.filterwarnings("ignore:Some seed words are lost")  # no other group says "orbit"
@pytest.mark.parametrize(("has_unlabelled", "least"), [(True, 0.6), (False, 0.2)])
def test_seeds_hold_their_own_against_hundreds_of_labels(news, has_unlabelled, least):
    (texts, paths), (test_texts, test_paths) = news
    y = np.where(paths == "sci/space", "", paths)
    rows = (y != "") | has_unlabelled
    model = PageClassifier({"sci/space": NEWS["sci/space"]}, random_state=0)
    is_right = model.fit(texts[rows], y[rows]).predict(test_texts) == test_paths
    assert is_right[test_paths == "sci/space"].mean() > least
    assert is_right[test_paths != "sci/space"].mean() > 0.85


@pytest.mark.parametrize("n_components", [None, 7])
def test_five_class_names_keep_their_topics(read_pages, n_components):
    names = {"comp": "computer", "rec": "sports", "sci": "science"}
    texts, paths = read_pages("20news", "train")
    tops = [names.get(top, top) for top, _ in (path.split("/") for path in paths)]
    rows = [(text, top) for text, top in zip(texts, tops, strict=True) if top != "misc"]
    texts, tops = map(list, zip(*rows, strict=True))
    lda = SemiSupervisedLDA(n_components, seed_words={top: [top] for top in tops}, random_state=0)
    theta = lda.fit_transform(texts)
    assert np.mean(lda.topic_labels_[theta[:, :5].argmax(axis=1)] == tops) > 0.78
    words = lda.top_words(10)
    assert {"team", "game"} <= set(words["sports"])
    if n_components:
        assert not any({"writes", "article"} & set(words[top]) for top in set(tops))
        with pytest.warns(UserWarning, match="left their seeds.*Set infer_labels=True"):
            lda.set_params(n_components=None, infer_labels=False).fit(texts)


def test_encoded_attachments_stay_out_of_the_named_topics(read_pages):
    texts, paths = read_pages("20news", "train")
    lda = SemiSupervisedLDA(22, random_state=0).fit(texts, keep_labels(paths, 4))
    with_code = [name for name, words in lda.top_words(10).items() if "g9v" in words]
    assert with_code in (["topic20"], ["topic21"])


@pytest.mark.filterwarnings("error:Some topics have left")
@pytest.mark.parametrize("first", range(5))
def test_a_few_short_texts_are_no_sign_of_drift(read_pages, first):
    texts, _ = read_pages("agnews", "train")
    seeds = {
        "Business": ["stocks", "market", "profit"],
        "Sports": ["football", "coach", "league"],
        "Technology": ["software", "internet", "space"],
        "World": ["minister", "troops", "government"],
    }
    lda = SemiSupervisedLDA(6, seed_words=seeds, random_state=0).fit(texts[first::10])
    assert {"game", "team", "season"} & set(lda.top_words(10)["Sports"])
