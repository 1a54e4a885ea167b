"""TopicCoverage against graded neighbours, its keywords by relevance, and the missing ones."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sslda import QualityForestClassifier, TopicCoverage
from sslda._folds import cross_fitting_folds
from sslda.topics import _neighbors

TEXTS = [
    "owl bird small",
    "owl bird nest prey talon",
    "hawk bird nest prey wingspan",
    "chess game small",
    "chess game gambit endgame",
    "draughts game gambit crown",
] * 2
GRADES = ["C", "FA", "FA"] * 4


def coverage(**params):
    params = {"n_components": 2, "n_neighbors": 4, "random_state": 0} | params
    return TopicCoverage(**params).set_params(lda__max_iter=20)


def slow_coverage(training, grades, counts, idf, n_neighbors):
    def of(reference):
        weights = {w: (1 + np.log(n)) * idf[w] for w, n in enumerate(reference) if n}
        keywords = sorted(weights, key=lambda word: -np.float32(weights[word]))[:3]
        whole = sum(weights[word] for word in keywords)
        return sum(weights[word] for word in keywords if counts[word]) / (whole or 1)

    best = [sorted(map(of, training[grades == grade]))[-n_neighbors:] for grade in "ab"]
    means = np.array([np.mean(each or 0) for each in best])
    return means / (means.mean() or 1)


@given(arrays(int, (8, 6), elements=st.integers(0, 3)), st.integers(1, 4))
def test_against_a_slow_twin(counts, n_neighbors):
    counts[0, 0], grades = 1, np.array(["a", "b", "a", "b", "", "a", "b", "a"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_neighbors, "_N_KEYWORDS", 3)
        model = coverage(n_neighbors=n_neighbors)
        crossed = model.fit_transform(counts, grades)
    whole, codes = model.transform(counts), np.array([0, 1, 0, 1, -1, 0, 1, 0])
    folds = cross_fitting_folds(map(tuple, counts > 0), codes, 0)
    for row, fold in enumerate(folds):
        for found, rows in (whole, folds >= 0), (crossed, folds != fold):
            expected = slow_coverage(
                counts[rows], grades[rows], counts[row], model.idf_, n_neighbors
            )
            np.testing.assert_allclose(found[row, 1:], expected, atol=1e-5)
    np.testing.assert_array_equal(crossed[:, 0], whole[:, 0])


def test_the_columns_name_the_grades_and_do_not_follow_length():
    model = coverage(per_topic=True).fit(TEXTS, GRADES)
    names = model.get_feature_names_out().tolist()
    assert names[-2:] == ["topic_coverage_vs_C", "topic_coverage_vs_FA"]
    table = pd.DataFrame(model.transform(["bird small", "bird nest prey", "rain"]), columns=names)
    assert table.iloc[:2, -2:].idxmax(axis=1).tolist() == names[-2:]
    assert table.iloc[:, -2:].mean(axis=1).tolist() == pytest.approx([1, 1, 0])


def test_without_neighbours_the_grades_are_not_read():
    model = coverage(n_neighbors=None)
    np.testing.assert_array_equal(model.fit_transform(TEXTS, [[0.5]]), model.fit_transform(TEXTS))
    assert model.get_feature_names_out().tolist() == ["topic_coverage"]


@pytest.mark.parametrize("y", [None, [""] * 12])
def test_without_grades_there_are_no_neighbours(y):
    assert coverage().fit_transform(TEXTS, y).shape == (12, 1)


def test_a_large_grade_is_sampled(monkeypatch):
    monkeypatch.setattr(_neighbors, "_MAX_REFERENCES", 10)
    assert np.bincount(coverage().fit(TEXTS, GRADES)._references.grades).tolist() == [4, 5]


def test_the_missing_keywords_are_those_that_the_neighbours_share():
    others = [f"subject{number}" for number in range(48)]  # so that no keyword is a common word
    model = coverage().fit(TEXTS + others, GRADES * 5)
    missing = model.missing_keywords("The owl is a bird.", grades=["FA"])
    assert set(missing.index[:2]) == {"nest", "prey"}
    assert set(missing.index[2:]) == {"talon", "hawk", "wingspan"}
    assert missing.is_monotonic_decreasing
    assert model.missing_keywords("The owl is a bird.", grades="C").index.tolist() == ["small"]
    assert model.missing_keywords("chess game", 1, grades="FA").index.tolist() == ["gambit"]
    assert model.missing_keywords("rain").empty


def test_stop_words_of_any_language_are_not_missed():
    model = coverage().fit([f"og og og {text}" for text in TEXTS], GRADES)
    assert "og" not in model.missing_keywords("owl bird", grades="FA")


def test_without_neighbours_they_are_those_of_the_topics():
    texts = ["disk raid backup cache", "pawn rook gambit bishop"] * 5
    model = TopicCoverage(2, random_state=0).fit(texts)
    assert set(model.missing_keywords("a pawn and a rook", 2).index) == {"gambit", "bishop"}
    assert model.missing_keywords("rain").empty
    with pytest.raises(ValueError, match="fitted with n_neighbors"):
        model.missing_keywords("a pawn", grades=["FA"])


def test_the_grader_compares_with_its_better_grades():
    table = pd.DataFrame({"text": TEXTS})
    model = QualityForestClassifier(5, random_state=0).fit(table, GRADES)
    missing = model.missing_keywords(pd.Series({"text": "The owl is a bird."}))
    assert {"nest", "prey"} <= set(missing.index)
    assert "small" not in missing
    with pytest.raises(ValueError, match="has 12 rows"):
        model.missing_keywords(table)
    with pytest.raises(ValueError, match="has no coverage"):
        model.fit([[0], [1]], ["C", "FA"]).missing_keywords([[0]])


def test_relevance_passes_over_a_word_that_all_topics_have():
    seeds = {"chess": ["pawn", "rook"], "storage": ["disk", "raid"]}
    texts = ["page page page page pawn rook", "page page page page disk raid"] * 20
    model = coverage(n_neighbors=None, n_keywords=2).set_params(lda__seed_words=seeds)
    assert "page" in model.fit(texts).topic_keywords_["chess"]
    keywords = model.set_params(relevance=0).fit(texts).topic_keywords_
    assert {topic: sorted(words) for topic, words in keywords.items()} == seeds


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({}, GRADES[:3], "samples: 12 and 3"),
        ({"n_neighbors": 0}, GRADES, "n_neighbors must be"),
        ({"relevance": 2}, GRADES, "relevance must be"),
    ],
)
def test_bad_input(params, y, message):
    with pytest.raises(ValueError, match=message):
        coverage(**params).fit(TEXTS, y)


@pytest.mark.parametrize(
    ("document", "options", "message"),
    [
        (TEXTS, {}, "has 12 rows"),
        ("owl", {"grades": ["GA"]}, "must be some of"),
        ("owl", {"grades": []}, "must be some of"),
        ("owl", {"n_keywords": 0}, "n_keywords must be"),
    ],
)
def test_bad_questions(document, options, message):
    with pytest.raises(ValueError, match=message):
        coverage().fit(TEXTS, GRADES).missing_keywords(document, **options)
