"""ContentIndexes: the signs of poor text, the learned indexes, and their place in the grader."""

import pickle
import re
import unicodedata
import warnings
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
import sklearn
from conftest import DATA, present
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from benchmarks.content import mix_subjects, shuffle_words
from benchmarks.corpora import read_rows
from sslda import (
    QUALITY_DIMENSIONS,
    ContentIndexes,
    QualityForestClassifier,
    QualityIndexes,
    TopicCoverage,
)
from sslda.quality import _content
from sslda.quality._signs import SIGNS, Text

SENTENCES = {
    "en": "The owl hunts voles and mice in the fields at night.",
    "fr": "Le hibou a dit\xa0: «\xa0J'ai déjà chassé cet été\xa0».",
    "de": "Die Eule sagte: „Der Wald ist GROß, und ich weiß.“",
    "cs": "ÚŽASNÝ výr je nejbližší příbuzný naší sovy pálené.",
    "is": "„ÞAÐ“ er uglan sem veiðir mýs á túninu um nætur.",
    "el": "Πού κυνηγά η κουκουβάγια τη νύχτα στα χωράφια;",
    "ru": "Сова охотится на мышей в полях России по ночам.",
    "hi": "किसान खेती करता है और खिलाड़ी मैदान में है।",
    "ur": "کسان کھیت میں کام کرتا ہے اور بارش ہوتی ہے۔",  # noqa: RUF001
    "hy": "Բուն գիշերը դաշտերում մկներ է որսում:",
    "am": "ጉጉት በሌሊት በሜዳ ላይ አይጦችን ታድናለች።",
    "ja": "フクロウは夜に畑でネズミを狩る。",
    "zh": "猫头鹰夜里在田野上捕捉老鼠。",
    "th": "นกฮูกล่าหนูในทุ่งนาตอนกลางคืนเป็นประจำทุกวัน",
}
FAULTS = [
    *["broken_encoding_share", "markup_share", "menu_line_share", "ellipsis_line_share"],
    *["bullet_line_share", "repeated_line_share", "repeated_5gram_share", "symbol_share"],
]


@pytest.fixture(scope="module")
def signs():
    content = ContentIndexes().fit(["The owl hunts."])
    return lambda text: content.transform([text]).iloc[0]


@pytest.fixture(scope="module")
def prose():
    """Return documents of set phrases on 40 subjects, and grades that say nothing of them."""
    rng = np.random.default_rng(0)

    def phrases(n):
        words = ["".join(letters) for letters in rng.choice([*ascii_lowercase], (3 * n, 5))]
        return [" ".join(words[at : at + 3]) for at in range(0, 3 * n, 3)]

    common, subjects = phrases(200), [phrases(15) for _ in range(40)]
    texts = [
        " ".join(f"{rng.choice(common)} {rng.choice(subjects[subject])}." for _ in range(30))
        for subject in rng.integers(40, size=240)
    ]
    return texts, rng.permutation(["poor", "fair", "good"] * 80)


def forest(**params):
    params = {"grades": ["poor", "fair", "good"], "random_state": 0} | params
    return QualityForestClassifier(60, **params)


@pytest.mark.parametrize("language", SENTENCES)
def test_the_signs_work_in_any_script(signs, language):
    sentence = SENTENCES[language]
    clean = signs(sentence)
    assert clean["sentence_line_share"] == 1
    assert clean["letter_share"] > 0.8
    assert not clean[FAULTS].any()

    repeated = signs("\n".join([sentence] * 4))
    assert repeated["repeated_line_share"] == repeated["repeated_length_share"] == 0.75
    assert signs(" ".join([sentence] * 8))["repeated_10gram_share"] > 0.7
    piece = sentence[:4]
    assert signs(f"{piece}\n{sentence}")["menu_line_share"] == 0.5
    assert signs(" | ".join([piece] * 9))["menu_length_share"] == 1
    if not sentence.isascii():
        for encoding in "cp1252", "latin-1":
            assert (
                signs(sentence.encode().decode(encoding, "ignore"))["broken_encoding_share"] > 0.05
            )


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("ab 12 ३ $#!", "digit_share", 3 / 8),
        ("ab 12 ३ $#!", "symbol_share", 2 / 8),
        ("ab 12 ३ $#!", "punctuation_share", 1 / 8),
        ("ab 12 ३ $#!", "letter_share", 2 / 8),
        ("BUY now 猫 ДА", "capital_share", 5 / 8),
        ("ab\ufffd\x00", "broken_encoding_share", 0.5),
        ("привет".encode().decode("cp1251"), "broken_encoding_share", 1),
        ("a &amp; <b> x < y", "markup_share", 8 / 17),
        ("Read more...\nSo on […]\nIt ends.\nNo", "ellipsis_line_share", 0.5),
        ("Read more...\nSo on […]\nIt ends.\nNo", "sentence_line_share", 0.25),
        ("It ends.\nNo", "sentence_length_share", 0.8),
        ("• one\n- two\n-3 is cold\nfour", "bullet_line_share", 0.5),
        ("Yes.\n猫头鹰夜里在田野上捕捉老鼠", "short_line_share", 0.5),
        ("buy now and buy now or buy now", "top_bigram_share", 4 / 8),
        ("aa bb cc dd aa bb cc", "top_trigram_share", 3 / 7),
        ("aa bb cc dd ee aa bb cc dd ee", "repeated_5gram_share", 1 / 6),
    ],
)
def test_signs_worked_out_on_paper(signs, text, name, value):
    assert signs(text)[name] == pytest.approx(value)


def test_a_text_gives_the_same_row_however_it_was_saved(signs):
    text = "\n".join(SENTENCES.values())
    saved = [
        "\ufeff" + text.replace("\n", " \r\n\r\n"),
        unicodedata.normalize("NFD", text),
        text.encode("utf-16"),
    ]
    for each in saved:
        pd.testing.assert_series_equal(signs(each), signs(text))


def test_a_long_run_of_marks_is_broken_before_it_is_sorted():
    text = Text("e" + "\u0301\u0316" * 100, np.empty(0, np.uint32)).text
    assert max(map(len, text.split("\u034f"))) <= 31


@given(st.lists(st.text(st.characters(exclude_categories=[])), min_size=1, max_size=4))
def test_any_text_gives_numbers(texts):
    table = ContentIndexes(random_state=0).fit_transform(texts, ["a", "", "b", "a"][: len(texts)])
    assert np.isfinite(table).all(axis=None)
    shares = table[[*SIGNS, "cohesion", "local_cohesion"]]
    assert ((shares >= 0) & (shares <= 1 + 1e-9)).all(axis=None)


def test_plain_text_keeps_its_lines_whatever_marks_its_grade():
    plain = "Home\nLog in\nOwls hunt."
    table = QualityIndexes().transform(
        [plain, f"{{{{good article}}}}\n{plain}", f"{plain} [[Vole]]"]
    )
    assert table["text"].tolist() == [plain, plain, "Home Log in Owls hunt. Vole"]
    assert table["paragraphs"].tolist() == [1, 1, 1]
    assert QualityIndexes(rules=1).transform([plain])["text"][0] == "Home Log in Owls hunt."


def test_every_column_has_a_dimension_and_a_definition():
    content = ContentIndexes().fit(["Owls hunt.", "Voles hide."], ["GRADE", None])
    manual = (Path(__file__).parents[2] / "docs" / "content.md").read_text("utf-8")
    rows = re.findall(
        r"^\| (`.+?) \| ([a-z]+) \|", manual.replace("<grade>", "GRADE"), re.MULTILINE
    )
    defined = {name: dimension for cell, dimension in rows for name in re.findall("`(.+?)`", cell)}
    assert defined == content.dimensions_
    assert list(content.transform([""])) == content.get_feature_names_out().tolist()
    assert set(defined.values()) <= set(QUALITY_DIMENSIONS.values())
    assert defined.keys().isdisjoint(QUALITY_DIMENSIONS)


def test_fluency_falls_with_shuffled_words_and_cohesion_with_mixed_subjects(prose):
    texts, grades = prose
    content = ContentIndexes(random_state=0).fit(texts[::2], grades[::2])
    new, rng = texts[1::2], np.random.default_rng(0)
    table, shuffled = (content.transform(x) for x in (new, [shuffle_words(t, rng) for t in new]))
    assert (table > shuffled).filter(like="fluency").mean().min() >= 0.99
    halves = [
        text[: len(text) // 2] + other[len(other) // 2 :]
        for text, other in zip(new, new[::-1], strict=True)
    ]
    assert (table > content.transform(halves))["cohesion"].mean() > 0.9


def test_each_grade_has_its_own_models():
    texts = [SENTENCES["en"], SENTENCES["ru"], SENTENCES["hi"]]
    table = ContentIndexes().fit(texts, [2, 0, 1]).transform(texts)
    for name in "fluency", "word_odds", "letter_odds":
        assert table.filter(regex=f"^{name}_").idxmax(axis=1).str[-1].tolist() == [*"201"]


def test_no_row_is_scored_by_a_model_that_saw_it_or_its_copy(prose):
    texts, grades = [*prose[0][:30], prose[0][0].upper() + "\n"], np.append(prose[1][:30], "")
    folds = _content.cross_fitting_folds(
        [*range(30), 0], np.unique(grades, return_inverse=True)[1] - 1, 0
    )
    table = ContentIndexes(random_state=0).fit_transform(texts, grades)
    for fold in folds[:2]:
        others, rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        twin = ContentIndexes().fit([texts[row] for row in others], grades[others])
        np.testing.assert_allclose(table.iloc[rows], twin.transform([texts[row] for row in rows]))


def test_a_large_corpus_is_sampled_evenly_by_grade(prose, monkeypatch):
    monkeypatch.setattr(_content, "_MAX_TRAINING_TOKENS", 30_000)
    content = ContentIndexes(random_state=0)
    table = content.fit_transform(prose[0], ["rare"] * 30 + ["common"] * 210)
    letters = content._models.letters.ngrams.counts[0]
    assert all(15_000 <= n <= 15_000 + _content._MAX_LETTERS for n in letters[:2])
    assert np.isfinite(table).all(axis=None)


@pytest.mark.slow
def test_a_row_is_the_same_alone_in_processes_and_after_pickling(prose, monkeypatch):
    texts, grades = pd.Series(prose[0][:40], range(100, 140)), prose[1][:40]
    content = ContentIndexes(random_state=0).fit(texts, grades)
    table = content.transform(texts)
    assert table.index.equals(texts.index)
    pd.testing.assert_frame_equal(content.transform(texts.to_frame()[7:8]), table[7:8])
    with sklearn.config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(content)).transform(texts), table)
    monkeypatch.setattr(_content, "_MIN_PARALLEL_CHARACTERS", 0)
    monkeypatch.setattr(_content, "_CHARACTERS_PER_TASK", 9000)
    pd.testing.assert_frame_equal(content.set_params(n_jobs=2).transform(texts), table)


@pytest.mark.parametrize(
    ("params", "X", "y", "message"),
    [
        ({}, "Owls hunt.", None, "single string"),
        ({}, [], None, "0 samples"),
        ({}, ["Owls hunt.", None], None, "Row 1 of X is None"),
        ({}, np.eye(2), None, "holds no text"),
        ({}, ["", "x" * 10_000_001], None, "Row 1 of X has 10,000,001"),
        ({}, ["Owls hunt."], ["a", "b"], "samples: 1 and 2"),
        ({"word_order": 1}, ["Owls hunt."], None, "word_order must be"),
        ({"letter_order": 11}, ["Owls hunt."], None, "letter_order must be"),
        ({"n_jobs": 0}, ["Owls hunt."], None, "n_jobs must be"),
    ],
)
def test_bad_input(params, X, y, message):
    content = ContentIndexes(**params)
    with pytest.raises(ValueError, match=message):
        content.fit(X, y)
    with pytest.raises(NotFittedError):
        content.transform(["Owls hunt."])


# In the grader


def spoiled(prose):
    """Return a table of text alone, in which the poor documents have their words shuffled."""
    texts, grades = prose[0], np.where(prose[1] == "poor", "poor", "good")
    rng = np.random.default_rng(0)
    pairs = zip(texts, grades, strict=True)
    return pd.DataFrame(
        {"text": [shuffle_words(t, rng) if g == "poor" else t for t, g in pairs]}
    ), grades


def test_the_grader_reads_what_a_text_says_and_explains_it(prose):
    table, y = spoiled(prose)
    model = forest().fit(table[::2], y[::2])
    assert model.score(table[1::2], y[1::2]) > 0.95
    assert forest(content=None).fit(table[::2], y[::2]).score(table[1::2], y[1::2]) < 0.75
    reasons = model.explain(table[1::2][y[1::2] == "poor"][:1])
    assert reasons.index[:5].str.contains("fluency").any()
    dimensions = model.importances_["dimension"]
    assert [QUALITY_DIMENSIONS[name] for name in dimensions.index] == dimensions.tolist()
    assert "other" not in model.dimension_importances_.index
    assert model.feature_importances_ == pytest.approx([1])


@pytest.mark.parametrize(
    ("params", "fitted"),
    [
        ({}, [True, True]),
        ({"content": None}, [True, False]),
        ({"coverage": None}, [False, False]),
        ({"coverage": None, "content": ContentIndexes()}, [False, True]),
        ({"coverage": TopicCoverage(2)}, [True, True]),
    ],
)
def test_either_reader_can_be_off(params, fitted):
    table = pd.DataFrame({"size": range(4), "text": list(SENTENCES.values())[:4]})
    model = forest(**params).fit(table, ["poor", "good"] * 2)
    assert [model.coverage_ is not None, model.content_ is not None] == fitted
    assert ["topic_coverage" in model.index_names_, "cohesion" in model.index_names_] == fitted
    assert len(model.predict(table)) == 4


def test_content_can_be_searched_and_suits_a_classifier_that_refuses_nan():
    table = pd.DataFrame({"text": ["", *SENTENCES.values()][:12]})
    model = QualityForestClassifier(estimator=LogisticRegression(max_iter=1000), random_state=0)
    search = GridSearchCV(model, {"content__letter_order": [3]}, cv=2, error_score="raise")
    assert search.fit(table, [0, 1] * 6).best_estimator_.content_.letter_order == 3
    for params, message in [
        ({"content": True}, "content must be"),
        ({"content": ContentIndexes()}, "content needs"),
    ]:
        with pytest.raises(ValueError, match=message):
            forest(**params).fit([[0], [1]], ["poor", "good"])


def test_a_users_column_wins_over_an_index_of_its_name():
    table = pd.DataFrame({"fluency": [7.0, 9.0] * 2, "text": list(SENTENCES.values())[:4]})
    model = forest().fit(table, ["poor", "good"] * 2)
    assert model.explain(table[:1], n_indexes=None).loc[["fluency"], "value"].tolist() == [7]
    assert model.importances_.loc["fluency", "dimension"] == "other"


@pytest.mark.parametrize("copies", [1, 2])
def test_shuffled_grades_leave_the_out_of_bag_error_at_chance(prose, copies):
    texts, grades = prose[0] * copies, np.tile(prose[1], copies)
    content, coverage = ContentIndexes(random_state=0), TopicCoverage(n_neighbors=5, random_state=0)
    # A forest would know a copy by its other indexes, so it gets one of each document.
    crossed = [each.fit_transform(texts, grades)[:240] for each in (content, coverage)]
    assert forest().fit(np.hstack(crossed), prose[1]).oob_error_ == pytest.approx(2 / 3, abs=0.09)
    for leaky in content, coverage:
        assert forest().fit(leaky.transform(prose[0]), prose[1]).oob_error_ < 0.3


def test_the_grader_cross_fits_both(prose):
    model = forest().fit(pd.DataFrame({"text": prose[0]}), prose[1])
    assert model.oob_error_ == pytest.approx(2 / 3, abs=0.09)


@pytest.mark.slow
def test_real_web_text_is_graded():
    rows = pd.DataFrame(read_rows(present(DATA / "quality" / "tq_is.jsonl.gz"), "train"))
    pipe = make_pipeline(QualityIndexes(), QualityForestClassifier(100, random_state=0))
    assert (
        pipe.fit(rows["text"][:800], rows["label"][:800]).score(
            rows["text"][800:], rows["label"][800:]
        )
        > 0.95
    )


@pytest.mark.slow
def test_a_scrambled_article_is_found_out(enwiki):
    rows = pd.DataFrame(enwiki("train")[:900])
    table, y = QualityIndexes().transform(rows["wikitext"]), rows["label"]
    model = QualityForestClassifier(60, blend=False, random_state=0).fit(table[:700], y[:700])
    new, rng = table[700:][y[700:] == "FA"], np.random.default_rng(0)
    with warnings.catch_warnings(action="error"):
        model.predict(new)
    scrambled = new.assign(text=[shuffle_words(text, rng) for text in new["text"]])
    with warnings.catch_warnings(action="error"):
        model.predict(scrambled.assign(text=scrambled["text"].str[:299]))
    with pytest.warns(UserWarning, match="unlike the training documents") as caught:
        model.predict(scrambled)
    assert int(str(caught[0].message).split()[0]) >= 0.9 * len(new)

    whole, mixed = mix_subjects(table["text"][700:].tolist(), rng)
    is_above = model.content_.transform(whole) > model.content_.transform(mixed)
    assert is_above["cohesion"].mean() >= 0.9
