"""What every display promises: users' text as it is, fonts, and no effect on global state."""

import io
import pickle
import warnings

import matplotlib
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib import pyplot as plt
from matplotlib.text import Text
from samples import run_python

from sslda import plot
from sslda.plot._text import LabelStyle


def displays_of(label):
    """Return every display, each with `label` wherever it takes a user's text."""
    importances = pd.DataFrame({"dimension": "other", "permutation": 0.1}, index=[label])
    params = [{label: label, f"{label}2": value} for value in (label, "b")]
    return [
        plot.TopWordsDisplay(pd.DataFrame({"topic": [label], "word": label, "probability": 1})),
        plot.ConvergenceDisplay([1, 2], [-2, -1], name=label),
        plot.SearchDisplay({"params": params, "mean_test_a": [1, 2], "std_test_a": [0, 0]}),
        plot.CategoryTreeDisplay({label: 1}),
        plot.LayerConfusionDisplay(pd.DataFrame([[1]], [label], [label])),
        plot.OutOfBagDisplay(pd.DataFrame({"overall": [1, 0], label: [1, 0]})),
        plot.QualityImportanceDisplay(importances, importances.set_index("dimension")),
    ]


each_display = pytest.mark.parametrize(
    "number", range(7), ids=[type(display).__name__ for display in displays_of("")]
)


def render(display):
    """Return the texts of a figure after drawing it."""
    display.figure_.savefig(io.BytesIO(), format="png", dpi=72)
    return [text.get_text() for text in display.figure_.findobj(Text)]


@pytest.fixture
def installed_fonts(monkeypatch):
    """Leave matplotlib only its own fonts, and return the list of the system's font files."""
    manager, files = font_manager.fontManager, []
    own = [font for font in manager.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    return files


def write_font(path, family, characters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "peak"], pen.glyph())
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "peak"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": family, "styleName": "Regular", "psName": path.stem})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


@each_display
def test_text_stays_text_and_nothing_global_changes(number, monkeypatch):
    monkeypatch.setattr(plt, "show", pytest.fail)
    label = r"_$\nosuch{x$"  # as mathtext this raises an error, and a legend would drop it
    plt.close(plt.figure())  # which settles the backend
    before = dict(matplotlib.rcParams)
    display = displays_of(label)[number]
    assert display.plot() is display
    assert label in render(display)
    assert dict(matplotlib.rcParams) == before
    assert plt.get_fignums() == [display.figure_.number]
    assert label in render(pickle.loads(pickle.dumps(display)))


@each_display
def test_given_axes_are_used(number):
    figure, (other, ax) = plt.subplots(2)
    display = displays_of("name")[number].plot(ax)
    assert (display.ax_, display.figure_, plt.get_fignums()) == (ax, figure, [figure.number])
    assert "name" in render(display)
    assert not other.has_data()


@each_display
def test_a_very_long_name_is_cut_and_stays_in_the_figure(number):
    display = displays_of("Start of " + "WIDE name " * 200 + "the end")[number].plot()
    render(display)
    display.figure_.canvas.draw()
    cut = [text for text in display.figure_.findobj(Text) if "…" in text.get_text()]
    assert any(text.get_text().startswith("Start") for text in cut)
    corners = [p for text in cut if text.get_visible() for p in text.get_window_extent().corners()]
    assert all(display.figure_.bbox.padded(1).contains(*corner) for corner in corners)


@each_display
def test_a_font_is_found_even_if_matplotlib_has_not_listed_it(number, installed_fonts, tmp_path):
    (tmp_path / "damaged.ttf").write_text("no font")
    font = write_font(tmp_path / "test.ttf", f"Test {number}", "象棋")
    installed_fonts += [str(tmp_path / "damaged.ttf"), font]
    # matplotlib warns of each glyph that it lacks, which is an error here.
    assert "象棋 chess" in render(displays_of("象棋 chess")[number].plot())


@each_display
def test_without_a_font_there_is_one_warning_with_the_fix(number, installed_fonts):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        texts = render(displays_of("象棋 chess")[number].plot())
    messages = [str(warning.message) for warning in caught if warning.category is UserWarning]
    assert ["fonts-noto-cjk" in message for message in messages] == [True]
    assert "□□ chess" in texts


def test_shortening_keeps_both_ends_and_counts_wide_characters_twice(installed_fonts):
    style = LabelStyle([])
    assert style.shorten("Computers/Hardware/Storage", 15) == "Comput…/Storage"
    assert style.shorten("一二三四五六七八九十", 10) == "一二…九十"
    assert style.shorten("two\nlines\0here", 20) == "two lines here"


@pytest.mark.slow
def test_without_the_extras_the_import_works_and_drawing_names_them():
    code = """
        import sys
        sys.modules["matplotlib"] = sys.modules["pyLDAvis"] = None
        from sslda import plot
        for draw in (
            lambda: plot.CategoryTreeDisplay.from_predictions(["a"], ["a"]),
            lambda: plot.LayerConfusionDisplay.from_predictions(["a"], ["a"]),
            lambda: plot.ConvergenceDisplay([1], [1]).plot(),
            lambda: plot.to_pyldavis(None, None),
        ):
            try:
                draw()
            except ImportError as error:
                print(str(error).split()[-1])
    """
    assert run_python(code).split() == ['".[plot]"'] * 3 + ['".[ldavis]"']
