"""The pages and seeds that `PageClassifier` reads, and the errors for those that it cannot."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from samples import PATH_SEEDS, PATHS, D, S, page_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer

from sslda import HierarchicalForestClassifier, SemiSupervisedLDA

methods = pytest.mark.parametrize("method", ["blend", "paper"])
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
TINY = {
    "one page": (D[:1], ["a"]),
    "one page of one word": (["disk"], ["a/b"]),
    "two pages": (D[1:3], ["a/x", "b/y"]),
    "three pages": (D[:3], ["a", "a/x", "b"]),
    "one class": (D, ["a/b"] * 4),
    "one label a class": (D, ["a/x", "a/y", "b", "c"]),
    "one labelled page": (D, ["a", "", "", ""]),
    "one distinct word": (["disk", "disk disk"] * 2, PATHS),
    "identical pages": (["disk raid"] * 4, PATHS),
    "no word in two pages": (["disk", "raid", "pawn", "rook"], PATHS),
    "only empty labelled pages": (["", "", *D], ["a/x", "b/y", "", "", "", ""]),
    "only empty unlabelled pages": ([*D, "", ""], [*PATHS, "", ""]),
}


@methods
@pytest.mark.parametrize("corpus", TINY)
def test_a_tiny_corpus(method, corpus):
    pages, y = TINY[corpus]
    model = page_classifier(method=method).fit(pages, y)
    new_pages = [*D, "", "zzz"]
    assert model.classes_.tolist() == sorted(set(y) - {""})
    np.testing.assert_allclose(model.predict_proba(new_pages).sum(axis=1), 1)
    assert model.explain(new_pages)["label"].tolist() == model.predict(new_pages).tolist()
    assert sorted(model.rank_for_labelling(new_pages)) == list(range(6))


paths = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)
words = st.lists(st.sampled_from(["disk", "raid", "pawn", "rook", "the"]), max_size=3)


@methods
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Some (seed words|keys of seed_words)")
@given(
    rows=st.lists(st.tuples(words.map(" ".join), st.just("") | paths), min_size=1, max_size=8),
    seeds=st.dictionaries(paths, words, max_size=3),
)
def test_any_small_corpus_gives_probabilities(method, rows, seeds):
    pages, y = zip(*rows, strict=True)
    known = set(" ".join(pages).split()) - {"the"}
    assume(known and (any(y) or any(known & set(group) for group in seeds.values())))
    model = page_classifier(seeds, method=method).fit(pages, y)
    np.testing.assert_allclose(model.predict_proba([*D, ""]).sum(axis=1), 1)
    assert model.explain(D)["label"].tolist() == model.predict(D).tolist()


@pytest.mark.parametrize("corpus", ["two pages", "one label a class", "no word in two pages"])
def test_a_tiny_corpus_is_learned(corpus):
    assert page_classifier().fit(*TINY[corpus]).score(*TINY[corpus]) == 1


def test_identical_pages_leave_it_unsure():
    model = page_classifier().fit(*TINY["identical pages"])
    np.testing.assert_allclose(model.predict_proba(["disk raid"]), 0.5, atol=0.05)


def test_pages_without_known_words_get_the_shares_of_the_classes():
    pages, y = [*D, *D[:2] * 2, "", PNG], [*PATHS, *PATHS[:2] * 2, PATHS[0], PATHS[2]]
    with pytest.warns(UserWarning, match="binary files.*: 9"):
        model = page_classifier().fit(pages, y)
    with pytest.warns(UserWarning, match="binary files.*: 3"):
        proba = model.predict_proba(["", "zzz", "<script>pawn</script>", PNG])
    np.testing.assert_allclose(proba, [[0.7, 0.3]] * 4, atol=0.01)


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        iter,
        np.array,
        lambda pages: [page.encode() for page in pages],
        lambda pages: [page.encode("utf-16") for page in pages],
        lambda pages: [f"<p>{page.upper()}</p><script>pawn()</script>" for page in pages],
        lambda pages: pd.Series(pages, index=[9, 3, 3, 0]),
        lambda pages: pd.DataFrame({"page": pages}),
    ],
)
def test_every_form_of_the_pages_gives_one_result(convert):
    expected = page_classifier().fit(D, PATHS).predict_proba(D)
    model = page_classifier().fit(convert(D), PATHS)
    np.testing.assert_array_equal(model.predict_proba(convert(D)), expected)
    assert model.score(convert(D), PATHS) == 1
    assert len(model.explain(convert(D))) == len(model.rank_for_labelling(convert(D))) == 4


@pytest.mark.parametrize("convert", [iter, lambda y: pd.Series(y, [3, 2, 1, 0], "category")])
def test_every_form_of_the_labels_gives_one_result(convert):
    y = [PATHS[0], None, PATHS[2], None]
    expected, proba = (
        page_classifier(PATH_SEEDS).fit(D, each).predict_proba(D) for each in (y, convert(y))
    )
    np.testing.assert_array_equal(proba, expected)


def test_tables_keep_the_index_of_the_pages():
    pages = pd.Series(D, index=list("wxyz"))
    model = page_classifier().fit(pages, PATHS)
    for method in model.explain, model.predict_layers, model.predict_node_proba:
        assert method(pages).index.tolist() == list("wxyz")


@pytest.mark.parametrize(
    ("seed", "page", "words"),
    [
        ("Disk", "A DISK failed", ["disk"]),
        ("dis*", "disks and discs", ["discs", "disks"]),
        ("C++", "written in c++", ["c++"]),
        ("hard disk", "a Hard Disk failed", ["hard_disk"]),
        ("hard disk*", "hard disks fail", ["hard_disks"]),
        ("Bank of England", "the Bank of England lends", ["bank_england"]),
    ],
)
def test_kinds_of_seed(seed, page, words):
    pages = [page, "pawn rook", "hard pawn gambit"]
    model = page_classifier({"wanted": [seed], "chess": ["pawn"]}).fit(pages)
    assert model.predict(pages).tolist() == ["wanted", "chess", "chess"]
    row = model.seed_report_.iloc[0]
    assert (row["seed"], row["status"], row["words"]) == (seed, "matched", words)


def test_a_phrase_needs_its_words_in_order():
    pages = ["hard disk", "disk hard", "pawn hard"]
    model = page_classifier({"storage": ["hard disk"], "chess": ["pawn"]}).fit(pages)
    assert model.seed_report_["count"].tolist() == [1, 1]


def test_lost_seeds_give_one_warning_and_the_report_says_why():
    with pytest.warns(UserWarning, match=r"(?s)'floppy'.*'the'.*'tape\*'") as caught:
        model = page_classifier({**S, "storage": ["Disk", "floppy", "The", "tape*"]}).fit(D)
    report = model.seed_report_.set_index("seed")
    assert len(caught) == 1
    assert report["status"].tolist() == ["matched", "lost", "lost", "lost", "matched"]
    assert "absent from the text" in report.loc["floppy", "reason"]
    assert "stop word" in report.loc["The", "reason"]
    assert model.score(D, ["storage", "storage", "chess", "chess"]) == 1


@methods
@pytest.mark.parametrize("n_unlabelled", [0, 4])
def test_a_key_that_was_meant_as_a_label(method, n_unlabelled):
    model = page_classifier({"chess": ["pawn"]}, method=method)
    with pytest.warns(UserWarning, match="did you mean 'Games/Chess'") as caught:
        model.fit(D + D[:n_unlabelled], PATHS + [""] * n_unlabelled)
    assert len(caught) == 1


def test_the_report_is_empty_without_seeds():
    assert page_classifier().fit(D, PATHS).seed_report_.empty


def test_chinese_seeds():
    pytest.importorskip("rjieba")
    pages = ["我的硬盘坏了需要备份数据", "我喜欢看围棋比赛和棋手"]
    model = page_classifier({"电脑/存储": ["硬盘"], "游戏/围棋": ["围棋比赛"]}).fit(pages)
    assert model.predict(["怎样备份硬盘", "棋手参加比赛"]).tolist() == ["电脑/存储", "游戏/围棋"]
    assert set(model.seed_report_["status"]) == {"matched"}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"method": "svm"}, "method must be 'blend' or 'paper'"),
        ({"min_confidence": 80}, "min_confidence must be a number from 0 to 1"),
        ({"separator": ""}, "separator must be a non-empty string"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"language": "english"}, "language must be 'auto' or one of"),
        ({"exclude": "names"}, "exclude must be a list"),
        ({"exclude": None}, "exclude must be a list"),
        ({"exclude": ["seeds"]}, "Each item of exclude must be 'words' or"),
        ({"method": "paper", "exclude": ["names"]}, "Leave exclude and extra_features unset"),
        ({"method": "paper", "extra_features": TfidfVectorizer()}, "reads only the topics"),
        ({"extra_features": len}, "Wrap a function in FunctionTransformer"),
        ({"extra_features": TfidfVectorizer}, r"Pass an instance: TfidfVectorizer\(\)"),
        ({"lda": 20}, "lda must be None or a SemiSupervisedLDA"),
        ({"cleaner": "en"}, "cleaner must be None or a TextCleaner"),
        ({"forest": RandomForestClassifier()}, r"Wrap it: HierarchicalForestClassifier\("),
        ({"lda": SemiSupervisedLDA(separator=">")}, "Set separator on the PageClassifier"),
        ({"forest": HierarchicalForestClassifier(separator=">")}, "forest splits labels at '>'"),
        ({"lda__topics_per_label": "2"}, "topics_per_label must be a whole number"),
        ({"forest__n_estimators": 0}, "n_estimators must be a whole number"),
        ({"seed_words": ["disk"]}, "seed_words must map each label"),
        ({"seed_words": {"a": "disk"}}, "must be a list of words"),
        ({"seed_words": {"a": [386]}}, "For the word, write '386'"),
        ({"seed_words": {"a//b": ["disk"]}}, "has an empty level"),
        ({"seed_words": {0: ["disk"]}}, "mix strings and numbers. Key the seeds as y is"),
    ],
)
def test_a_bad_parameter(params, message):
    with pytest.raises(ValueError, match=message):
        page_classifier().set_params(**params).fit(D, [PATHS[0], "", PATHS[2], ""])


@pytest.mark.parametrize(
    ("seeds", "pages", "y", "message"),
    [
        (None, D, None, "Label some pages, or pass seed_words"),
        (None, D, [""] * 4, "No row of y has a label"),
        (None, D, PATHS[:3], "inconsistent numbers of samples: 4 and 3"),
        (S, D, [""], "inconsistent numbers of samples: 4 and 1"),
        (None, D, [["Games", "Chess"]] * 4, "join_levels"),
        (S, "disk pawn", None, "X is a single string"),
        (S, [], None, "X has 0 samples"),
        (S, [*D, None], None, "Row 4 of X is None"),
        (S, np.eye(4), None, "X has 4 columns"),
        (S, np.ones((4, 1)), None, "X holds no text"),
        (S, ["", "the"], None, "No page of X has a word left"),
        (S, ["owl", "bear"], None, "none holds a seed word"),
    ],
)
def test_bad_input_leaves_the_model_unfitted(seeds, pages, y, message):
    model = page_classifier().fit(D, PATHS).set_params(seed_words=seeds)
    with pytest.raises(ValueError, match=message):
        model.fit(pages, y)
    with pytest.raises(NotFittedError):
        model.predict(D)


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("predict", ["disk"], "X is a single string"),
        ("predict_node_proba", [D, 3], "layer must be from 1 to 2"),
        ("explain", [D, -1], "n_words must be a whole number"),
        ("explain", [D, 5, 0.5], "n_topics must be a whole number"),
        ("rank_for_labelling", [D, PATHS[:1]], "inconsistent numbers of samples"),
    ],
)
def test_a_bad_question(method, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(page_classifier().fit(D, PATHS), method)(*arguments)


@pytest.mark.parametrize(
    "method",
    ["predict", "predict_proba", "predict_layers", "explain", "rank_for_labelling", "seed_report_"],
)
def test_an_unfitted_model_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(page_classifier(), method)(D)
