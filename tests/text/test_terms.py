"""Seeds are read as their pages are, in both estimators."""

# ruff: noqa: RUF001

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import sslda
from sslda import PageClassifier, SemiSupervisedLDA
from sslda.text import TextCleaner, WordCounter


def lda(seeds, **params):
    return SemiSupervisedLDA(seed_words=seeds, max_iter=2, random_state=0, **params)


def pages(seeds, **params):
    return PageClassifier(seeds, random_state=0, **params).set_params(lda__max_iter=2)


def fit(make, seeds, texts, **params):
    return make({"a": seeds, "b": ["échecs"]}, **params).fit([*texts, "échecs"])


both = pytest.mark.parametrize("make", [lda, pages])


@both
@pytest.mark.parametrize(
    ("seed", "holds", "lacks"),
    [
        ("pomme de terre", "La pomme de\nterre est dans le sac", "Une pomme sur la terre"),
        ("tipo de cambio", "El Tipo de Cambio de la moneda", "El tipo del cambio"),
        ("taux d'intérêt", "Le taux d’intérêt est bas", "Le taux des intérêts"),
        ("自動車", "電気自動車が走っています", "自動ドアと電動車いす"),
        ("新幹線", "東海道新幹\n線に乗ります", "幹線道路を走ります"),
        ("車", "電車に乗ります", "船に乗ります"),
        ("タイ料理", "私はタイ料理がすきです", "ネクタイ料理とはなんですか"),
        ("ฟุตบอล", "เขาชอบเล่นฟุตบอลมาก", "เขาเดินบนฟุตบาท"),
        ("한국 은행", "한국 은행 금리", "한국 음식"),
        ("AT&T", "Calls on AT&T's network", "Look at T cells"),
        (".NET", "Built on .NET, mostly", "A fishing net from example.net"),
        ("hepatitis A", "Hepatitis A spreads", "Hepatitis B and hepatitis among us"),
        ("Windows 3", "Runs on Windows 3.", "Runs on Windows 3.1 or Windows 30"),
        ("COVID-19", "After Covid 19", "Covid in 19 states"),
        ("U.S. Army", "The US army", "The army of us"),
        ("The Who", "A song by The Who", "Who sang the song"),
        ("WHO", "The WHO said so", "Who said so, and who did not"),
        ("IT", "An IT department", "It is what it is, ITS"),
        ("བོད་སྐད་", "ང་བོད་སྐད་ཤེས།", "བོད་ལ་སྐད"),
        ("አዲስ አበባ", "አዲስ፡አበባ", "አዲስ።አበባ"),
        ("ジョン スミス", "ジョン・スミスです", "ジョンとスミスです"),
        ("__init__", "Call __init__ first", "Call init first"),
        ("银行", "中国银行提高了利率", "我们的经济发展"),
        ("Irmak", "Irmak boyunca", "Nehir boyunca"),
        ("ΚΟΣ*", "Ο ΚΟΣΜΟΣ", "Ο ΚΟΠΟΣ"),
        ("hepatitis A", "<p>Hepatitis\nA spreads", "<p>Hepatitis, a disease. Hepatitis<p>A day"),
        ("Washington, D.C.", "In Washington, D.C. today", "In Washington today"),
        ("hard disk*", "Two hard-disks", "A hard question of disks"),
    ],
)
def test_a_seed_matches_what_was_typed_and_no_more(make, seed, holds, lacks):
    report = fit(make, [seed], [holds, lacks]).seed_report_
    assert report.loc[0, ["seed", "status", "count"]].tolist() == [seed, "matched", 1]


@both
def test_terms_count_in_new_pages_and_saved_models(make, tmp_path):
    seeds = {"a": ["hepatitis A", "WHO"], "b": ["hepatitis B", "自動車"]}
    model = make(seeds).fit(["Hepatitis A, says WHO", "Hepatitis B と自動車です"] * 3)
    sslda.save(model, tmp_path / "model")
    new = ["hepatitis A", "the WHO", "hepatitis B", "軽自動車がある"]
    for each in model, sslda.load(tmp_path / "model"):
        scores = each.transform(new) if make is lda else each.predict_proba(new)
        assert scores.argmax(axis=1).tolist() == [0, 0, 1, 1]
        assert each.seed_report_.equals(model.seed_report_)


@both
@pytest.mark.parametrize(
    ("seed", "page", "offer"),
    [("은행", "은행이 금리를 올렸다", "은행*"), ("مدرسة", "في المدرسة", "*مدرسة")],
)
def test_the_warning_offers_a_wildcard_that_matches(make, seed, page, offer):
    with pytest.warns(UserWarning, match=f"'{offer.replace('*', '[*]')}' would match"):
        fit(make, [seed], [page])
    assert fit(make, [offer], [page]).seed_report_["status"][0] == "matched"


def test_the_error_for_no_seed_at_all_offers_a_wildcard():
    with pytest.raises(ValueError, match=r"'은행\*' would match '은행이'"):
        pages({"a": ["은행"], "b": ["축구"]}).fit(["은행이 금리를 올렸다", "축구를 좋아한다"])


@both
def test_a_seed_in_capitals_matches_the_dotless_i(make):
    assert fit(make, ["KIRMIZI"], ["KIRMIZI kırmızı", "KIRMIZI"]).seed_report_["count"][0] == 3


def test_a_chinese_seed_does_not_straddle_two_words():
    report = fit(pages, ["和服"], ["她穿着和服", "产品和服务很好"]).seed_report_
    assert report["count"][0] == 1


def test_a_wildcard_is_stemmed_and_reported():
    with pytest.warns(UserWarning, match=r"read as 'comput\*'"):
        model = fit(pages, ["computer*"], ["computer computers"], cleaner=TextCleaner(stem=True))
    assert model.seed_report_["count"][0] == 2


def test_a_given_vocabulary_keeps_its_words_and_phrases():
    words = ["计算机", "人工智能", "hard disk"]
    model = lda({"a": ["hard disk"], "b": ["计算机"]}, vocabulary=words)
    model.partial_fit(["hard disk"])
    counts = model.vectorizer_.transform(
        ["人工智能", "中华人民共和国 计算机科学 计算机", "hard disk"]
    )
    assert counts.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]


def test_a_name_with_a_turkish_ending():
    assert fit(lda, ["Ankara"], ["Ankara'da yaşıyor"]).seed_report_["count"][0] == 1
    with pytest.warns(UserWarning, match=r"'ankara\*' would match"):
        fit(pages, ["Ankara"], ["Ankara'da yaşıyor"])


@pytest.mark.parametrize(
    ("seed", "word"), [("pics", "pictures"), ("Ann's", "ann"), ("Yahoo!", "yahoo")]
)
def test_a_seed_that_is_read_as_another_word_is_reported(seed, word):
    with pytest.warns(UserWarning, match=f"read as '{word}'"):
        report = fit(pages, [seed], ["The pictures of Ann on Yahoo"]).seed_report_
    assert report.loc[0, ["status", "words"]].tolist() == ["changed", [word]]


def test_a_sign_that_a_users_function_drops_is_reported():
    vectorizer = make_pipeline(TextCleaner(), CountVectorizer(token_pattern=r"\S+"))
    with pytest.warns(UserWarning, match="shortened to 't'"):
        fit(lda, ["AT&T"], ["AT&T"], vectorizer=vectorizer)


def test_two_phrases_that_differ_in_a_stop_word_stay_apart():
    seeds = ["vitamin A deficiency", "vitamin deficiency"]
    report = fit(pages, seeds, ["Vitamin A deficiency"] * 2 + ["vitamin deficiency"]).seed_report_
    assert report["count"].tolist() == [2, 1, 1]


@pytest.mark.parametrize(
    ("cleaner", "seeds", "counts"),
    [
        (TextCleaner(stem=True), ["hunting", "barn owl"], [2, 2]),
        (TextCleaner(lowercase=False), ["Owls", "barn owl"], [1, 1]),
        (TextCleaner(tokenizer=str.split), ["x-ray", "barn owl"], [1, 1]),
    ],
)
def test_seeds_follow_the_cleaners_options(cleaner, seeds, counts):
    texts = ["The barn Owls hunt other owls", "A barn owl hunted by x-ray"]
    model = pages({"a": seeds, "b": ["pawn"]}, cleaner=cleaner).fit([*texts, "the pawn"])
    assert model.seed_report_["count"].tolist() == [*counts, 1]
    assert model.predict(texts).tolist() == ["a", "a"]


def test_a_seed_is_stemmed_in_the_language_of_its_pages():
    texts = ["Das Haus und der Garten", "Die Häuser der Stadt", "Der Bauer und die Dame"]
    model = pages({"a": ["Häuser"], "b": ["Bauer"]}, cleaner=TextCleaner(stem=True)).fit(texts)
    assert model.seed_report_["count"].tolist() == [2, 1]


def test_an_address_holds_no_phrase():
    texts = ["hard disk WHO", "see http://x.org/hard-disk/WHO/a"]
    assert fit(pages, ["hard disk", "WHO"], texts).seed_report_["count"].tolist() == [1, 1, 1]


def test_on_ascii_text_only_listed_terms_join_the_vocabulary():
    seeds, texts = {"a": ["hard disk"], "b": ["pawn"]}, ["a hard disk", "pawn"]
    with pytest.warns(UserWarning, match="list it in the WordCounter's terms"):
        assert lda(seeds).fit(texts).vocabulary_.tolist() == ["disk", "hard", "pawn"]
    inside = lda(seeds).set_params(vectorizer__terms=["hard disk"]).fit(texts)
    behind = make_pipeline(WordCounter(terms=["Hard Disk"]), lda(seeds)).fit(texts)[-1]
    for model in inside, behind:
        assert model.seed_report_["words"][0] == ["hard disk"]


def test_a_term_that_is_a_token_already_counts_once():
    counter = WordCounter(terms=["hard disk", "Hard-Disk", "自動車"], ngram_range=(1, 2))
    counts = counter.fit_transform(["hard disk", "自動車 工場"]).toarray()
    assert counts.max() == 1
    counter.set_params(ngram_range=(1, 1))
    np.testing.assert_array_equal(counter.fit_transform(["hard disk"]).toarray(), [[1, 1, 1]])


def test_a_seed_behind_a_step_that_cut_it_matches_its_bigrams():
    model = make_pipeline(WordCounter(), lda({"a": ["自動車"], "b": ["船"]}))
    with pytest.warns(UserWarning, match="cut into '自動', '動車'"):
        model.fit(["自動車がある", "船がある"])
    assert model[-1].seed_report_["words"][0] == ["自動", "動車"]
