"""The words of many scripts, in both presets of the tokeniser."""

# ruff: noqa: RUF001

import pytest
from sklearn.feature_extraction.text import CountVectorizer

from sslda import SemiSupervisedLDA, TopicCoverage
from sslda.text import TextCleaner, WordCounter, stop_words


def clean(page, **params):
    return TextCleaner(**params).transform([page])[0]


def cleaners_words(text):
    return clean(text, stop_words=None).split()


presets = pytest.mark.parametrize("words_of", [cleaners_words, WordCounter().build_analyzer()])


@presets
@pytest.mark.parametrize(
    "text",
    [
        *["किसान खेती पानी", "কৃষক চাষ", "விவசாயி தண்ணீர்", "ಕನ್ನಡ ಭಾಷೆ", "සිංහල භාෂාව", "ދިވެހި ބަސް"],
        *["ገበሬ ውሃ", "ọ̀rọ̀ ẹ̀kọ́", "tiếng việt", "물 은행이", "𞤆𞤵𞤤𞤢𞥄𞤪".lower(), "sınır sinir"],
    ],
)
def test_words_stay_whole(words_of, text):
    assert words_of(text) == text.split()


@presets
@pytest.mark.parametrize(
    ("forms", "word"),
    [
        ("IŞIK Işık ışık", "ışık"),
        ("IRMAK Irmak ırmak", "ırmak"),
        ("İZMİR İzmir izmir", "izmir"),
        ("مَدْرَسَة مدرسة مـدرسة ﻣﺪﺭﺳﺔ", "مدرسة"),
        ("שָׁלוֹם שלום", "שלום"),
        ('צה"ל צה״ל', "צהל"),
        ("за́мок замок", "замок"),
        ("ինչո՞ւ ինչու", "ինչու"),
        ("col·legi collegi", "collegi"),
        ("Cafe\u0301 ＣＡＦÉ ca\xadfé ca\U000e0100fé", "café"),
        ("ｺﾝﾋﾟｭｰﾀｰ コンピューター", "コンピューター"),
    ],
)
def test_the_spellings_of_a_word_are_one(words_of, forms, word):
    assert words_of(forms) == [word] * len(forms.split())


@presets
def test_a_turkish_word_leaves_other_capitals_alone(words_of):
    assert words_of("IBM In Diyarbakır") == ["ibm", "in", "diyarbakır"]
    assert words_of("IAŞI română") == ["iaşi", "română"]


def test_turkish_by_name_has_no_dotted_capital_i():
    assert clean("KIZ İz", language="tr") == "kız iz"
    assert WordCounter(language="tr").build_analyzer()("KIZ İz") == ["kız", "iz"]


@presets
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("新幹線とコンピューター", "新幹 幹線 コンピューター"),
        ("ภาษา", "ภา าษ ษา"),
        ("ꆈꌠꁱ", "ꆈꌠ ꌠꁱ"),
    ],
)
def test_text_without_spaces_is_cut(words_of, text, words):
    assert [word for word in words_of(text) if word != "と"] == words.split()


@pytest.mark.parametrize("text", ["人工智能 改变 世界", "自動車 工場 見学", "ภาษา ไทย สวย"])
def test_the_counter_trusts_a_users_segmentation(text):
    assert WordCounter().build_analyzer()(text) == text.split()


def test_the_counters_other_languages():
    assert WordCounter().build_analyzer()("м’яч") == ["мʼяч"]
    text = "किसान 経済発展"
    plain = CountVectorizer().build_analyzer()(text)
    assert WordCounter(language=None).build_analyzer()(text) == plain
    assert WordCounter(stop_words=["فِي"]).fit(["في مدرسة"]).vocabulary_ == {"مدرسة": 0}
    with pytest.raises(ValueError, match="ISO 639-1"):
        WordCounter(language="hindi").fit([text])
    pytest.importorskip("rjieba")
    assert WordCounter(language="zh").build_analyzer()("经济发展") == ["经济", "发展"]


def test_the_defaults_of_the_estimators():
    texts = ["किसान खेती पानी", "क्रिकेट खिलाड़ी मैदान", "新幹線で"]
    words = sorted([*" ".join(texts[:2]).split(), "新幹", "幹線"])
    assert SemiSupervisedLDA(2, max_iter=2).fit(texts).vocabulary_.tolist() == words
    texts[2] = "新幹線です。コンピューター"
    found = TopicCoverage(2).fit(texts).lda_.vocabulary_.tolist()
    assert found == sorted([*words, "です", "コンピューター"])


def test_a_vocabulary_from_scikit_learn_is_counted_by_its_rules():
    texts = ["ﬁsh ＣＡＦÉ", "m² ﬁsh"]
    words = CountVectorizer().fit(texts).get_feature_names_out()
    lda = SemiSupervisedLDA(2, vocabulary=words, max_iter=2).fit(texts)
    assert lda.vectorizer_.transform(texts).sum(axis=0).tolist() == [[1, 2, 1]]


@pytest.mark.parametrize(
    ("page", "params", "words"),
    [
        ("Här är en and på sjön", {"language": "sv"}, "and sjön"),
        ("किसान के खेत में", {"stop_words": "hi"}, "किसान खेत"),
        ("The owls were hunting", {"stem": True}, "owl hunt"),
        ("Die Häuser der Stadt", {"stem": True}, "haus stadt"),
        ("KİTAPLARI için", {"language": "tr", "stem": True}, "kitap"),
        ("The Owls of the U.S. don't use C++", {"lowercase": False}, "Owls US use C++"),
        ("Die Häuser der STADT", {"lowercase": False, "stem": True}, "Haus STADT"),
        ("The X-ray - at www.x.org", {"tokenizer": str.split}, "x-ray"),
        ("New York|The|Owls", {"tokenizer": lambda text: text.split("|")}, "new_york owls"),
        ("مَدْرَسَة IŞIK", {"rules": 1}, "مَدْرَسَة işik"),
    ],
)
def test_the_cleaners_options(page, params, words):
    assert clean(page, **params) == words


def test_a_large_batch_is_stemmed_too():
    assert set(TextCleaner(stem=True).transform(["The owls were hunting"] * 10_000)) == {"owl hunt"}


def test_a_tokenizer_must_return_strings():
    for tokenizer in str.lower, len, lambda text: [(text, 0)]:
        with pytest.raises(ValueError, match="must return a list of strings"):
            clean("owl", tokenizer=tokenizer)


def test_stop_words_for_any_vectorizer():
    counter = WordCounter(stop_words=stop_words("hi")).fit(["किसान के खेत में"])
    assert list(counter.vocabulary_) == ["किसान", "खेत"]
    assert "결과에" not in stop_words("ko")  # it is listed only within a phrase
    with pytest.raises(ValueError, match="ISO 639-1"):
        stop_words("hindi")
