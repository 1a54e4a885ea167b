"""Parts of words: when `PageClassifier` uses them, what it gains, and how it explains them."""

import numpy as np
import pytest
from samples import generated_pages, keep_labels, page_classifier

import sslda
from sslda.pages._features import WordCounts
from sslda.pages._subwords import Subwords, affordable_ngrams, sublinear, subwords_pay

#: By script, the stems of each class, and the letters of the endings.
SCRIPTS = {
    "Latin": (["futbol", "hakem", "turnuva"], ["doktor", "tedavi", "hasta"], "abeilmnr"),
    "Cyrillic": (["футбол", "судь", "турнир"], ["врач", "лечен", "больн"], "аеимоухы"),
    "Hangul": (["공", "팀", "골"], ["약", "병", "암"], "은는이가을를에도"),
}


def inflected_pages(n_pages, seed, script="Latin"):
    """Draw pages in which hardly a word form comes twice. Those of seed 0 and 1 share none."""
    *stems, letters = SCRIPTS[script]
    rng, codes = np.random.default_rng(seed), np.arange(n_pages) % 2
    pages = [
        " ".join(
            stem + "".join(rng.choice(list(letters), 3 + seed))
            for stem in rng.choice(stems[code], 5)
        )
        for code in codes
    ]
    return pages, np.array(["A/x", "B/y"], object)[codes]


PAGES, TRUTH = inflected_pages(40, 0)
NEW_PAGES, NEW_TRUTH = inflected_pages(40, 1)


@pytest.fixture(scope="module")
def model():
    return page_classifier().fit(PAGES, TRUTH)


@pytest.mark.parametrize("script", SCRIPTS)
def test_unseen_forms_are_known_by_their_stems(script):
    model = page_classifier().fit(*inflected_pages(40, 0, script))
    assert model.score(*inflected_pages(40, 1, script)) == 1


def test_ngrams_span_the_bigrams_of_a_script_without_spaces():
    rng = np.random.default_rng(0)
    # The two classes have the same bigrams, and only the letters on both sides of one tell.
    words = ["กขค งขจ", "กขจ งขค"]
    pages = [
        f"{words[row % 2]} {''.join(rng.choice(list('นบปผฝพฟภมยรลวศษ'), 3))}" for row in range(60)
    ]
    y = np.arange(60) % 2
    model = page_classifier().fit(pages[:40], y[:40])
    assert model.score(pages[40:], y[40:]) == 1
    shown = set(model.explain(words[:1])["words"][0])
    assert shown
    assert shown <= {"กข", "ขค", "งข", "ขจ"}


def test_two_labels_a_class_are_enough():
    assert page_classifier().fit(PAGES, keep_labels(TRUTH, 2)).score(NEW_PAGES, NEW_TRUTH) == 1


def test_seeds_alone_are_enough():
    seeds = {"A/x": [PAGES[0].split()[0]], "B/y": [PAGES[1].split()[0]]}
    assert page_classifier(seeds).fit(PAGES).score(NEW_PAGES, NEW_TRUTH) == 1


def test_they_can_be_left_out(model):
    without = page_classifier(exclude=["subwords"]).fit(PAGES, TRUTH)
    assert set(model.evidence_weights_) - set(without.evidence_weights_) == {"subwords"}
    assert model.evidence_weights_["bayes"] > without.evidence_weights_["bayes"] == 0
    np.testing.assert_allclose(without.predict_proba(NEW_PAGES), 0.5)


def test_words_that_recur_need_none():
    assert "subwords" not in page_classifier().fit(*generated_pages(40)).evidence_weights_


def test_copies_of_pages_do_not_hide_rare_forms():
    assert "subwords" in page_classifier().fit(PAGES * 2, [*TRUTH, *TRUTH]).evidence_weights_


def test_one_odd_page_does_not_decide():
    texts = [*generated_pages(40)[0], " ".join(f"odd{n}" for n in range(2000)), ""]
    assert not subwords_pay(WordCounts.of(texts).counts)


def test_many_classes_get_fewer_ngrams_or_none():
    assert [affordable_ngrams(n) for n in (2, 512, 1000)] == [100_000, 32_768, 0]


def test_a_page_without_a_known_part_gets_the_class_shares(model):
    for pages in [""], ["zzzz", ""]:
        np.testing.assert_allclose(model.predict_proba(pages), 0.5)
        assert not any(model.explain(pages)["words"])


def test_an_explanation_shows_whole_words_even_if_unseen(model):
    row = model.explain(["futbolcu zzzz hakemsiz doktorsuz turnuvacu"]).iloc[0]
    assert row["label"] == "A/x"
    assert set(row["words"]) == {"futbolcu", "hakemsiz", "turnuvacu"}


def test_a_page_does_not_depend_on_its_batch(model):
    alone = np.vstack([model.predict_proba([page]) for page in NEW_PAGES[:4]])
    np.testing.assert_allclose(alone, model.predict_proba(NEW_PAGES)[:4], atol=1e-6)


@pytest.mark.parametrize("exclude", [[], ["bayes"]])
def test_a_saved_model_predicts_and_explains_the_same(exclude, tmp_path):
    model = page_classifier(exclude=exclude).fit(PAGES, keep_labels(TRUTH, 5))
    sslda.save(model, tmp_path / "model")
    loaded = sslda.load(tmp_path / "model")
    assert ("bayes" in loaded.evidence_weights_) == (not exclude)
    np.testing.assert_array_equal(loaded.predict_proba(NEW_PAGES), model.predict_proba(NEW_PAGES))
    assert loaded.explain(NEW_PAGES[:3]).equals(model.explain(NEW_PAGES[:3]))


@pytest.mark.parametrize(
    ("word", "ngrams"),
    [
        ("ev", {" ev", "ev ", " ev "}),
        ("ил", {" и", "ил", "л ", " ил", "ил ", " ил "}),
        ("山", {"山", " 山", "山 ", " 山 "}),
    ],
)
def test_an_ngram_has_three_bytes_or_more(word, ngrams):
    assert set(Subwords.fit_transform(*WordCounts.of([word]), 100)[0].ngrams) == ngrams


def test_a_training_page_gets_the_features_of_a_new_one():
    words, counts = WordCounts.of(PAGES)
    subwords, table = Subwords.fit_transform(words, counts, 50)
    assert table.shape == (len(PAGES), 50)
    again = subwords.transform(words, sublinear(counts))
    np.testing.assert_array_equal(again.toarray(), table.toarray())


def test_an_ngrams_score_is_shared_by_the_words_that_hold_it():
    subwords = Subwords(np.array([" ev", "ler", "unused"], object), np.ones(3), 1.0)
    words, scores = subwords.word_scores("ev evler su", np.array([0, 1]), np.array([4.0, 1.0]))
    assert dict(zip(words, scores, strict=True)) == {"ev": 2, "evler": 3, "su": 0}
