"""Pictures of topics, and the export to pyLDAvis."""

import json
import re
from html.parser import HTMLParser
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from matplotlib.text import Text
from samples import D, S, generated_counts, page_classifier, run_python
from scipy.spatial.distance import pdist
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sslda
from sslda import SemiSupervisedLDA
from sslda.plot import ConvergenceDisplay, TopWordsDisplay, to_pyldavis
from sslda.plot._common import PALE_ORANGE


def fit(texts=D, **params):
    return SemiSupervisedLDA(**{"random_state": 0, **params}).fit(texts)


def export(model, X, **options):
    pytest.importorskip("pyLDAvis")
    return to_pyldavis(model, X, lambda_step=0.5, **options)


def titles(display):
    return [ax.get_title("left") for ax in display.axes_]


def words_in(ax):
    return [text.get_text() for text in ax.texts if "%" not in text.get_text()]


@pytest.fixture(scope="module")
def many():
    return fit(generated_counts(60, 50, 10)[0], n_components=100, max_iter=5)


@pytest.mark.parametrize(("larger", "extra"), [("chess", D[2:]), ("storage", D[:2])])
def test_print_plot_and_export_have_one_order_and_one_set_of_names(larger, extra):
    texts = D + extra * 3
    lda = fit(texts, seed_words=S)
    printed, display, prepared = (
        lda.top_words(3),
        TopWordsDisplay.from_estimator(lda),
        export(lda, texts),
    )
    circles = prepared.topic_coordinates
    assert list(printed) == titles(display) == circles["name"].tolist() == ["chess", "storage"]
    assert circles["topics"].tolist() == prepared.topic_order == [1, 2]
    assert circles["name"][circles["Freq"].idxmax()] == display.sizes.idxmax() == larger
    for number, (words, ax) in enumerate(zip(printed.values(), display.axes_, strict=True), 1):
        assert words == words_in(ax) == prepared.sorted_terms(number)["Term"].tolist()[:3]
    assert re.findall("<li>(.*?)</li>", prepared._repr_html_()) == list(printed)


def test_bars_are_probabilities_and_seeds_are_marked():
    lda = fit(seed_words=S)
    bars = TopWordsDisplay.from_estimator(lda).axes_[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx(np.sort(lda.topic_word_[0])[:-4:-1])
    assert [to_hex(bar.get_facecolor()) == PALE_ORANGE for bar in bars] == [True, False, False]


def test_of_many_topics_the_largest_are_drawn_in_order_and_the_rest_are_owned_up_to(many):
    display = TopWordsDisplay.from_estimator(many, n_words=2, max_topics=6)
    sizes = display.sizes
    assert titles(display) == [name for name in sizes.index if name in display.topics_]
    assert sizes[display.topics_].min() >= sizes.drop(display.topics_).max()
    assert "the largest 6 of 100 topics" in display.ax_.texts[0].get_text()
    assert titles(display.plot(topics=["topic70", 3])) == ["topic70", "topic3"]


@pytest.mark.parametrize("wide", ["topic", "word"])
def test_panels_widen_for_wide_letters_so_that_no_texts_collide(wide):
    words = pd.DataFrame({"topic": ["a", "b"], "word": "x", "probability": 0.125})
    words[wide] += "W" * 50
    display = TopWordsDisplay(words).plot()
    display.figure_.canvas.draw()
    texts = [text for ax in display.axes_ for text in ax.findobj(Text) if "W" in text.get_text()]
    texts += [ax.texts[-1] for ax in display.axes_]
    boxes = [text.get_window_extent() for text in texts]
    assert len(boxes) == 4
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_a_topic_without_words_keeps_its_panel():
    display = TopWordsDisplay.from_estimator(fit(["disk"], n_components=2))
    assert sorted(map(words_in, display.axes_)) == [["disk"], ["no words"]]


def test_a_table_of_words_is_enough_and_panels_stay_in_the_given_axes():
    words = pd.DataFrame({"topic": ["b", "a"], "word": ["x", "y"], "probability": [0.5, 0.2]})
    figure, (_, right) = plt.subplots(1, 2)
    display = TopWordsDisplay(words).plot(right)
    figure.canvas.draw()
    assert (titles(display), display.figure_) == (["b", "a"], figure)
    assert all(right.bbox.contains(*p) for ax in display.axes_ for p in ax.bbox.corners())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"topics": ["ches"]}, "no topic 'ches'.*'chess'"),
        ({"topics": [2]}, "from 0 to 1"),
        ({"topics": []}, "at least one"),
        ({"max_topics": 0}, "max_topics"),
        ({"n_columns": 0}, "n_columns"),
        ({"ax": [1]}, "one matplotlib Axes"),
    ],
)
def test_bad_options_are_named_and_leave_no_figure(options, message):
    with pytest.raises(ValueError, match=message):
        TopWordsDisplay.from_estimator(fit(seed_words=S), **options)
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(CountVectorizer(), SemiSupervisedLDA(2, random_state=0)),
        GridSearchCV(SemiSupervisedLDA(seed_words=S), {"max_iter": [20]}, cv=[([0, 1, 2, 3], [0])]),
        page_classifier(S),
    ],
    ids=lambda model: type(model).__name__,
)
def test_the_topics_are_found_inside_other_models(model):
    with pytest.raises(NotFittedError):
        ConvergenceDisplay.from_estimator(model)
    model.fit(D)
    assert {"disk", "pawn"} <= {
        word for ax in TopWordsDisplay.from_estimator(model).axes_ for word in words_in(ax)
    }
    assert ConvergenceDisplay.from_estimator(model).line_.get_xdata()[0] == 1
    assert {"disk", "pawn"} <= set(export(model, D).topic_info["Term"])


def test_a_loaded_model_is_drawn_as_the_original(tmp_path):
    lda = fit(seed_words=S)
    sslda.save(lda, tmp_path / "model")
    loaded = sslda.load(tmp_path / "model")
    assert TopWordsDisplay.from_estimator(loaded).words.equals(
        TopWordsDisplay.from_estimator(lda).words
    )
    trace = ConvergenceDisplay.from_estimator(loaded).line_.get_ydata()
    assert trace.tolist() == lda.log_likelihood_.tolist()
    assert export(loaded, D).to_json() == export(lda, D).to_json()


def test_convergence_curves_share_axes_and_a_legend():
    lda = fit(n_components=2, max_iter=25, tol=0)
    ax = plt.gca()
    ax.axhline(0, label="mine")
    display = ConvergenceDisplay.from_estimator(lda, name="_first", ax=ax, color="red")
    ConvergenceDisplay([1, 2], [-9, -8], converged=True).plot(ax)
    assert display.line_.get_xdata().tolist() == [1, 10, 20, 25]
    assert display.line_.get_ydata().tolist() == lda.log_likelihood_.tolist()
    assert display.line_.get_color() == "red"
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["mine", "_first, reached max_iter", "converged"]
    with pytest.raises(ValueError, match="same length"):
        ConvergenceDisplay([1, 2], [-9]).plot()


@pytest.mark.parametrize("n_topics", [1, 2, 3, 30])
def test_the_export_is_finite_json_even_with_empty_topics_and_documents(n_topics):
    prepared = export(fit(n_components=n_topics), ["", "zzz", *D])
    data = json.loads(prepared.to_json(), parse_constant=pytest.fail)
    assert data["mdsDat"]["topics"] == list(range(1, n_topics + 1))
    assert sum(data["mdsDat"]["Freq"]) == pytest.approx(100)


def test_topics_lie_where_pyldavis_would_put_them():
    pyLDAvis = pytest.importorskip("pyLDAvis")
    counts = generated_counts(60, 50, 5)[0]
    lda = fit(counts, n_components=5, max_iter=20)
    ours = export(lda, counts).topic_coordinates[["x", "y"]]
    assert pdist(ours) == pytest.approx(pdist(pyLDAvis.js_PCoA(lda.topic_word_).real))


def tags_in(page):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(page)
    return tags


def test_words_and_names_do_not_become_markup():
    pyLDAvis = pytest.importorskip("pyLDAvis")
    word, name = "</script><img/src=x><!--", "<img src=x> & 棋"
    texts = [*D, f"pawn {word}"]
    vectorizer = CountVectorizer(analyzer=str.split)
    prepared = export(fit(texts, seed_words={name: ["pawn"]}, vectorizer=vectorizer), texts)
    assert tags_in(pyLDAvis.prepared_data_to_html(prepared)) == ["link", "div", "script"]
    assert tags_in(prepared.to_html()) == ["ol", "li", "link", "div", "script"]
    assert prepared.to_html().isascii()
    data = json.loads(prepared.to_json())
    assert word in data["tinfo"]["Term"]
    assert data["mdsDat"]["name"] == [name]


@pytest.mark.slow
def test_the_export_needs_none_of_the_packages_that_its_advice_leaves_out():
    pytest.importorskip("pyLDAvis")
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["funcy", "gensim", "numexpr", "pkg_resources"]))
        from samples import D
        from sslda import SemiSupervisedLDA, plot
        print(plot.to_pyldavis(SemiSupervisedLDA(2).fit(D), D, lambda_step=0.5).to_html())
    """
    assert "<li>topic1</li>" in run_python(code)


def test_the_export_refuses_what_would_mislead():
    with pytest.raises(ValueError, match="no word that the model knows"):
        export(fit(), ["", "zzz"])
    with pytest.raises(ValueError, match="Leave out sort_topics"):
        export(fit(), D, sort_topics=True)
