"""What `PageClassifier` learns from each mix of seeds and labels, and how it predicts."""

import numpy as np
import pytest
from samples import LEAVES, D, generated_pages, keep_labels, page_classifier, seeds_of

from sslda.pages._stacking import EXCLUDABLE

methods = pytest.mark.parametrize("method", ["blend", "paper"])
PAGES, TRUTH = generated_pages(30)
NEW_PAGES, NEW_TRUTH = generated_pages(25, seed=1)


def recall(model, leaf):
    return np.mean(model.predict(NEW_PAGES)[leaf == NEW_TRUTH] == leaf)


@methods
@pytest.mark.parametrize(
    ("seeded", "labelled", "n_labels"),
    [
        (LEAVES, [], 0),
        ([], LEAVES, 3),
        ([], LEAVES, 30),
        (LEAVES, LEAVES, 1),
        (LEAVES[3:], LEAVES[:3], 3),
        (LEAVES[3:], LEAVES[:3], 30),
        (LEAVES[2:], LEAVES[:2], 10),
    ],
)
def test_every_category_is_learned(method, seeded, labelled, n_labels):
    y = keep_labels(TRUTH, n_labels, labelled)
    model = page_classifier(seeds_of(seeded), method=method).fit(PAGES, y)
    assert model.classes_.tolist() == LEAVES
    # With one label a class, the paper's method scores 0.8 give or take 0.1, by the random state.
    assert model.score(NEW_PAGES, NEW_TRUTH) > (0.7 if method == "blend" or n_labels != 1 else 0.5)
    # In the paper's method, a labelled sibling's topic takes the words that the two share.
    assert min(recall(model, leaf) for leaf in LEAVES) > (0.75 if method == "blend" else 0)


def test_seeds_alone_need_no_y_and_no_forest():
    model = page_classifier(seeds_of(LEAVES)).fit(PAGES)
    blank = page_classifier(seeds_of(LEAVES)).fit(PAGES, [None, np.nan, ""] * 40)
    assert model.forest_ is None
    np.testing.assert_array_equal(model.predict_proba(PAGES), blank.predict_proba(PAGES))


def test_unlabelled_pages_help():
    pages, paths = generated_pages(100, signal=0.3)
    y, new = keep_labels(paths, 2), generated_pages(100, signal=0.3, seed=1)
    alone = page_classifier().fit(np.array(pages)[y != ""], y[y != ""])
    assert page_classifier().fit(pages, y).score(*new) > alone.score(*new) + 0.05


@pytest.mark.filterwarnings("ignore:Some seed words are lost")  # to the LDA
@pytest.mark.parametrize("n_mentions", [0, 3])
def test_a_category_that_has_seeds_and_no_page_at_all(n_mentions):
    pages, paths = generated_pages(100, LEAVES[:3])
    seeds = seeds_of(LEAVES[3:])
    words = seeds[LEAVES[3]]
    pages[:n_mentions] = [f"{pages[row]} {words[row]}" for row in range(n_mentions)]
    model = page_classifier(seeds).fit(pages, paths)
    with_seed = [page for page in NEW_PAGES if len(set(words) & set(page.split())) > 1]
    assert np.mean(model.predict(with_seed) == LEAVES[3]) > 0.5
    assert min(recall(model, leaf) for leaf in LEAVES[:3]) > 0.9


@methods
def test_seeds_on_an_inner_node_make_no_class(method):
    model = page_classifier(seeds_of([*LEAVES, "Games"]), method=method).fit(PAGES)
    assert model.classes_.tolist() == LEAVES
    assert model.score(NEW_PAGES, NEW_TRUTH) > 0.7


def test_seeds_divide_pages_that_are_labelled_with_their_parent():
    y = [path.split("/")[0] for path in TRUTH]
    model = page_classifier(seeds_of(LEAVES)).fit(PAGES, y)
    assert model.classes_.tolist() == sorted([*LEAVES, "Computers", "Games"])
    assert all(map(str.startswith, NEW_TRUTH, model.predict(NEW_PAGES)))
    assert min(recall(model, leaf) for leaf in LEAVES) > 0.4


def test_ragged_paths_and_a_label_on_an_inner_node():
    leaves = ["Games", "Games/Board/Chess", "Games/Poker", "News"]
    model = page_classifier().fit(*generated_pages(30, leaves))
    pages, paths = generated_pages(10, leaves, seed=1)
    assert set(model.predict(pages)) == set(leaves)
    assert model.score(pages, paths) > 0.85
    layers = model.predict_layers(pages)[model.predict(pages) == "Games/Poker"]
    assert layers.iloc[0].tolist() == ["Games", "Games/Poker", ""]


@methods
@pytest.mark.parametrize(
    ("separator", "nodes"),
    [(" > ", ["a", "a > b/c", "d", "d > e"]), (None, ["a > b/c", "d > e"])],
)
def test_other_separators(method, separator, nodes):
    y = ["a > b/c", "a > b/c", "d > e", "d > e"]
    model = page_classifier(separator=separator, method=method).fit(D * 5, y * 5)
    assert model.nodes_.tolist() == nodes
    assert model.lda_.separator == separator
    assert model.score(D, y) == 1


@methods
@pytest.mark.parametrize(("storage", "chess"), [(10, 9), (True, False), (0, 1)])
@pytest.mark.parametrize("from_seeds", [False, True])
def test_numbers_come_back_as_they_were_given(method, storage, chess, from_seeds):
    y = [storage, storage, chess, chess]
    seeds = {storage: ["disk", "raid"], chess: ["pawn", "rook"]} if from_seeds else None
    model = page_classifier(seeds, method=method).fit(D * 5, None if from_seeds else y * 5)
    assert model.predict(D).tolist() == y
    assert model.predict(D).dtype == np.array(y).dtype


@methods
def test_minus_one_is_a_class_with_a_topic(method):
    with pytest.warns(UserWarning, match="keeps as a class"):
        model = page_classifier(method=method).fit(D * 5, [-1, -1, 1, 1] * 5)
    assert model.predict(D).tolist() == [-1, -1, 1, 1]
    assert model.lda_.topic_names_.tolist() == ["-1", "1"]


@methods
def test_children_add_up_to_their_parent(method):
    model = page_classifier(method=method).fit(PAGES, TRUTH)
    nodes = model.predict_node_proba(NEW_PAGES)
    np.testing.assert_allclose(nodes[LEAVES], model.predict_proba(NEW_PAGES))
    np.testing.assert_allclose(nodes["Games"], nodes["Games/Chess"] + nodes["Games/Poker"])
    np.testing.assert_allclose(nodes["Games"] + nodes["Computers"], 1)


@pytest.mark.parametrize("name", ["min_confidence", "forest__min_confidence"])
@pytest.mark.parametrize("is_set_late", [False, True])
def test_an_unsure_prediction_stops_at_the_parent(name, is_set_late):
    pages = ["play pawn", "play pawn", "disk"] * 10
    model = page_classifier(forest=None if is_set_late else page_classifier().forest)
    model.set_params(**{} if is_set_late else {name: 0.8})
    model.fit(pages, ["Games/Chess", "Games/Poker", "Computers/Storage"] * 10)
    model.set_params(**{name: 0.8})
    assert model.predict(["play pawn", "disk"]).tolist() == ["Games", "Computers/Storage"]
    assert model.predict([""])[0] in ("Games", "Computers")


@pytest.fixture(scope="module")
def all_evidence():
    pages, paths = generated_pages([200, 20, 20, 20], signal=0.3)
    pages = [f"{page} {path.split('/')[1]}" for page, path in zip(pages, paths, strict=True)]
    corpus = pages, keep_labels(paths, 10)
    return corpus, page_classifier().fit(*corpus)


@pytest.mark.parametrize("name", [name for name in EXCLUDABLE if name != "subwords"])
def test_each_kind_of_evidence_can_be_left_out(all_evidence, name):
    corpus, full = all_evidence
    model = page_classifier(exclude=[name]).fit(*corpus)
    assert name in [*full.evidence_weights_, "mix"]
    assert set(model.evidence_weights_) == set(full.evidence_weights_) - {name}
    assert (model.forest_ is None) == (name == "forest")
    is_same = np.array_equal(model.predict_proba(NEW_PAGES), full.predict_proba(NEW_PAGES))
    assert is_same == (name == "bayes")
    assert full.evidence_weights_["bayes"] == 0
    assert model.score(NEW_PAGES, NEW_TRUTH) > 0.7
    assert all(model.explain(NEW_PAGES[:2])["words"])


def test_with_all_evidence_left_out_only_seeds_tell_pages_apart():
    y = keep_labels(TRUTH, 5)
    blind = page_classifier(exclude=EXCLUDABLE).fit(PAGES, y)
    np.testing.assert_allclose(blind.predict_proba(NEW_PAGES), 0.25, atol=1e-6)
    seeded = page_classifier(seeds_of(LEAVES), exclude=EXCLUDABLE).fit(PAGES, y)
    assert seeded.score(NEW_PAGES, NEW_TRUTH) > 0.7
