"""The generator of graded articles."""

import numpy as np
import pytest

from sslda import QualityForestClassifier, QualityIndexes
from sslda.datasets import make_articles


@pytest.fixture(scope="module")
def corpus():
    return make_articles(180, random_state=0)


@pytest.fixture(scope="module")
def table(corpus):
    return QualityIndexes(extended=False).transform(corpus.data)


def test_grades_are_even_shuffled_and_listed_worst_first(corpus):
    assert corpus.target_names == ["Stub", "Start", "C", "B", "GA", "FA"]
    assert np.unique(corpus.target, return_counts=True)[1].tolist() == [30] * 6
    assert corpus.target.tolist() != corpus.target_names * 30
    assert len(set(corpus.names)) == len(corpus.data) == 180


@pytest.mark.slow
def test_a_seed_repeats_the_articles(corpus):
    data, target = make_articles(180, random_state=0, return_X_y=True)
    assert (data, target.tolist()) == (corpus.data, corpus.target.tolist())
    assert make_articles(180, random_state=1).data != data


def test_the_markup_is_well_formed(corpus, table):
    assert table["citations"].tolist() == [text.count("<ref>") for text in corpus.data]
    assert table["pictures_and_tables"].tolist() == [text.count("[[File:") for text in corpus.data]
    assert not table["text"].str.contains(r"[\[\]{}<>=|]").any()


@pytest.mark.parametrize(
    "index", ["length", "sections", "citations", "out_degree", "pictures_and_tables"]
)
def test_better_grades_have_more(corpus, table, index):
    means = table[index].groupby(corpus.target).mean()
    assert means["Stub"] < means["B"] < means["FA"]


@pytest.mark.slow
def test_grades_can_be_learned_but_overlap(corpus, table):
    forest = QualityForestClassifier(50, coverage=None, random_state=0).fit(table, corpus.target)
    assert 0.1 < forest.oob_error_ < 0.55


@pytest.mark.parametrize("params", [{"n_articles": 0}, {"n_articles": 2.5}, {"noise": -1}])
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make_articles(**params)
