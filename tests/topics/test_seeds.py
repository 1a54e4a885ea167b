import numpy as np
import pandas as pd
import pytest
from samples import D, S
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from sslda import SemiSupervisedLDA


def fit(seeds, X=D, y=None, **params):
    return SemiSupervisedLDA(seed_words=seeds, **{"random_state": 0, **params}).fit(X, y)


def tokens_in_topics(lda, word):
    counts = lda.components_[:, lda.vocabulary_.tolist().index(word)] - lda.topic_word_prior_
    return {name: round(n) for name, n in zip(lda.topic_names_, counts, strict=True) if n > 0.5}


def matched(lda):
    return dict(zip(lda.seed_report_["seed"], lda.seed_report_["words"], strict=True))


def test_a_seed_stays_in_its_topic_against_the_evidence():
    lda = fit({"storage": ["disk"], "chess": ["pawn", "raid"]}, max_iter=500, tol=0)
    assert lda.n_iter_ == 500
    assert tokens_in_topics(lda, "raid") == {"chess": 2}


def test_a_shared_seed_takes_either_topic_and_never_a_third():
    seeds = {"storage": ["disk", "board"], "chess": ["pawn", "board"]}
    texts = [f"{text} board" for text in D]
    used = set()
    for state in range(10):
        used |= set(
            tokens_in_topics(fit(seeds, texts, n_components=3, random_state=state), "board")
        )
    assert used == {"storage", "chess"}


def test_lost_seeds_give_one_warning_and_move_no_topic():
    seeds = {"storage": ["Disk", "floppy", "C++", "system"], "chess": ["pawn"], "art": ["opera"]}
    with pytest.warns(UserWarning, match="lost") as caught:
        lda = fit(seeds)
    (message,) = [str(warning.message) for warning in caught]
    lines = {line.split("'")[1]: line for line in message.splitlines()[1:]}
    assert set(lines) == {"floppy", "C++", "system", "opera"}
    assert "not in the vocabulary" in lines["floppy"]
    assert "token_pattern" in lines["C++"]
    assert "stop word" in lines["system"]
    assert lda.topic_names_.tolist() == ["art", "chess", "storage"]
    assert lda.seed_report_.iloc[0].tolist() == ["storage", "Disk", "matched", ["disk"], 3, ""]
    assert lda.seed_report_["status"].tolist() == ["matched", *["lost"] * 3, "matched", "lost"]


def test_a_seed_with_half_of_a_character_is_reported():
    lda = SemiSupervisedLDA(seed_words={"storage": ["disk", "\ud83d"]}, max_iter=2)
    with pytest.warns(UserWarning, match="Some seed words are lost"):
        lda.fit(D)
    assert lda.seed_report_["seed"].tolist() == ["disk", "\ud83d"]


def test_a_phrase_needs_ngrams():
    texts, seeds = ["hard disk raid", *D], {"storage": ["Hard  disk"], "chess": ["pawn"]}
    with pytest.warns(UserWarning, match="ngram_range"):
        lda = fit(seeds, texts)
    assert matched(lda)["Hard  disk"] == []
    lda.set_params(vectorizer__ngram_range=(1, 2)).fit(texts)
    assert matched(lda)["Hard  disk"] == ["hard disk"]
    assert tokens_in_topics(lda, "hard disk") == {"storage": 1}


def test_a_phrase_that_loses_a_stop_word_is_reported():
    with pytest.warns(UserWarning, match="shortened to 'backup'"):
        lda = fit({"storage": ["backup system"]})
    assert lda.seed_report_["status"].tolist() == ["changed"]


@pytest.mark.parametrize(("seed", "word"), [("c++11", "11"), ("e-mail", "mail"), (".NET", "net")])
def test_a_seed_that_loses_characters_is_reported(seed, word):
    with pytest.warns(UserWarning, match=f"shortened to '{word}'"):
        fit({"a": [seed]}, ["11 mail net"])


def test_a_seed_that_no_training_document_holds_is_reported_and_still_works():
    with pytest.warns(UserWarning, match="in no training document"):
        lda = fit({**S, "art": ["opera"]}, vocabulary=["opera", "disk", "pawn"])
    assert lda.seed_report_["status"].tolist() == ["matched", "matched", "unseen"]
    assert lda.topic_names_[lda.transform(["opera"]).argmax()] == "art"


def test_seeds_of_a_vectorizer_that_reads_no_text():
    with pytest.warns(UserWarning, match="floppy"):
        lda = fit(
            {"a": ["disk", "floppy"]}, [{"disk": 2}, {"pawn": 1}], vectorizer=DictVectorizer()
        )
    assert matched(lda) == {"disk": ["disk"], "floppy": []}


def test_wildcards_match_within_words():
    texts = ["gambit gambits pawn", "gambling café rooks", "[x] queens gambit"]
    vectorizer = CountVectorizer(ngram_range=(1, 2), strip_accents="unicode")
    lda = fit({"a": ["Gambit*", "*ooks", "queens gamb*", "CAFÉ*"]}, texts, vectorizer=vectorizer)
    assert list(matched(lda).values()) == [
        ["gambit", "gambits"],
        ["rooks"],
        ["queens gambit"],
        ["cafe"],
    ]
    with pytest.warns(UserWarning, match="matches no word"):
        fit({"a": ["[gp]a*", "ga?bit*"]}, texts)


def test_the_word_wins_over_the_label():
    lda = fit(S, [*D, "disk raid pawn"], ["storage", "storage", "chess", "chess", "storage"])
    assert tokens_in_topics(lda, "pawn") == {"chess": 4}
    assert tokens_in_topics(lda, "raid") == {"storage": 3}


def test_seeds_hold_in_transform():
    lda = fit(S, doc_topic_prior=1.0, topic_word_prior=100.0)
    np.testing.assert_allclose(lda.transform(["pawn pawn pawn disk"]), [[4 / 6, 2 / 6]])


def test_a_soft_seed_is_a_prior_that_labels_can_overrule():
    labels = ["storage", "storage", "chess", "chess"]
    lda = fit({"chess": ["raid"]}, y=labels, seed_mode="soft", seed_weight=1.5)
    assert tokens_in_topics(lda, "raid") == {"storage": 2, "chess": 3}


def test_soft_seeds_name_the_topics():
    for state in range(5):
        lda = fit(S, D * 5, seed_mode="soft", random_state=state)
        assert lda.topic_names_[lda.transform(["raid", "rook"]).argmax(axis=1)].tolist() == list(S)


def test_every_way_to_name_a_matrixs_words_gives_the_model_of_the_text():
    vectorizer = CountVectorizer().fit(D)
    counts, words = vectorizer.transform(D), vectorizer.get_feature_names_out()
    columns = {label: [vectorizer.vocabulary_[seed]] for label, (seed,) in S.items()}
    for lda in (
        fit(S, counts, vocabulary=words),
        fit({"storage": ["DISK"], "chess": ("paw*",)}, counts, vocabulary=vectorizer.vocabulary_),
        fit(S, pd.DataFrame(counts.toarray(), columns=words)),
        fit(columns, counts),
        fit(S, vectorizer=make_pipeline(CountVectorizer())),
        fit(S, vocabulary=words),
    ):
        np.testing.assert_array_equal(lda.components_, fit(S).components_)


def test_seeds_pass_through_a_custom_analyzer():
    vectorizer = CountVectorizer(analyzer=lambda text: [w.rstrip("s") for w in text.split()])
    assert matched(fit({"chess": ["pawns"]}, vectorizer=vectorizer)) == {"pawns": ["pawn"]}


def test_a_seed_is_never_opened_as_a_file(tmp_path):
    files = [tmp_path / f"{number}.txt" for number in range(len(D))]
    for file, text in zip(files, D, strict=True):
        file.write_text(text)
    lda = fit(S, files, vectorizer=CountVectorizer(input="filename"))
    np.testing.assert_array_equal(lda.transform(files), fit(S).transform(D))


@pytest.mark.parametrize(
    ("seeds", "X", "message"),
    [
        (S, np.eye(3), r"vocabulary=vectorizer.get_feature_names_out\(\)"),
        ({"a": [3]}, np.eye(3), "no column of X"),
        ({"a": [3]}, D, "X is text"),
        ({"a": "disk"}, D, "in brackets"),
        ([["disk"]], D, "map each label"),
        ({"a": ["*"]}, D, "every word"),
        ({"a": [None]}, D, "string or an integer"),
        ({"a/": ["disk"]}, D, "empty level"),
    ],
)
def test_bad_seeds_are_refused(seeds, X, message):
    with pytest.raises(ValueError, match=message):
        fit(seeds, X)


def test_seed_names_never_miss_labels_in_silence():
    with pytest.warns(UserWarning, match="match no label.*cross_val_predict"):
        fit(S, y=[1, 1, 0, 0])
    with pytest.warns(UserWarning, match="did you mean 'Games/Chess'"):
        fit({"chess": ["pawn"]}, y=["Storage", "", "Games/Chess", ""])
    with pytest.warns(UserWarning, match="did you mean 'Games/Chess'"):
        fit({"Games.Chess": ["pawn"]}, y=["Storage", "", "Games/Chess", ""])
    with pytest.warns(UserWarning, match=r"\[0\] of seed_words match no label"):
        fit({0: ["pawn"], 1: ["disk"]}, y=[1, 1, 2, 2])
    assert fit({1: ["disk"], "0": ["pawn"]}, y=[1, 1, 0, 0]).topic_labels_.tolist() == [0, 1]


def test_labels_that_seem_to_have_another_separator_draw_a_warning():
    with pytest.warns(UserWarning, match='separator=" > "'):
        fit(None, y=["Tech > I/O Cards", "", "Tech > Mice", ""])
