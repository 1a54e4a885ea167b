"""Each topic's top words, as bars."""

from collections.abc import Iterable
from difflib import get_close_matches
from math import ceil
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from sslda._validation import check_integer
from sslda.diagnostics import find_lda, topic_sizes, topic_words
from sslda.plot._canvas import (
    GREY,
    PALE_BLUE,
    PALE_ORANGE,
    axes_or_new,
    keep_text_in_scale,
    pick_largest,
)
from sslda.plot._lettering import Lettering

# Lengths are in points.
_FONT_SIZE = 9
_PANEL_WIDTH = 150
_GAP = 14
_ROW = 13
_HEADER = 38
_NOTE = 13
_FIGURES = {"color": GREY, "fontsize": 7.5}


class TopWordsDisplay:
    """A panel for each topic, in the model's order, with a bar for each of its top words.

    A bar is the word's probability in the topic, on a scale of the panel's own. Seeds are orange.

    Parameters
    ----------
    words : DataFrame
        The columns `topic`, `word`, `probability` and, optionally, `is_seed`, as
        `sslda.diagnostics.topic_words` returns them.
    sizes : Series, default=None
        By topic name, its share of the tokens. This gives the topics' order too.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        One for each topic that is drawn.
    topics_ : list of str
        Those topics' names.
    ax_ : matplotlib Axes
        The frame around the panels.
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sslda import SemiSupervisedLDA
    >>> texts = ["disk raid disk", "raid backup disk", "pawn rook pawn", "rook gambit pawn"]
    >>> lda = SemiSupervisedLDA(seed_words={"storage": ["disk"], "chess": ["pawn"]}).fit(texts)
    >>> [ax.get_title("left") for ax in TopWordsDisplay.from_estimator(lda).axes_]
    ['chess', 'storage']
    """

    def __init__(self, words: pd.DataFrame, *, sizes: pd.Series | None = None) -> None:
        self.words = words
        self.sizes = sizes

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        n_words: int = 10,
        relevance: float = 1.0,
        topics: Iterable[str | int] | None = None,
        max_topics: int | None = 25,
        n_columns: int | None = None,
        ax: Any = None,
    ) -> Self:
        """Draw the topics of a fitted `SemiSupervisedLDA`, or of a model that holds one.

        `n_words` and `relevance` choose the words, as in `sslda.diagnostics.topic_words`. The
        other arguments are those of `plot`.
        """
        lda = find_lda(estimator)
        sizes = pd.Series(topic_sizes(lda), index=lda.topic_names_)
        display = cls(topic_words(estimator, n_words, relevance=relevance), sizes=sizes)
        return display.plot(ax, topics=topics, max_topics=max_topics, n_columns=n_columns)

    def plot(
        self,
        ax: Any = None,
        *,
        topics: Iterable[str | int] | None = None,
        max_topics: int | None = 25,
        n_columns: int | None = None,
    ) -> Self:
        """Draw the panels, and return this display.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            The space to share among the panels. None makes a new figure that is large enough.
        topics : list of str or int, default=None
            The names or positions of the topics to draw. This wins over `max_topics`.
        max_topics : int or None, default=25
            The most topics to draw, of the largest. None draws all.
        n_columns : int, default=None
            The panels in a row. None means up to 5, or up to 10 for more than 50 topics.
        """
        self.topics_, notes = self._choose(topics, max_topics)
        words = self.words[self.words["topic"].isin(self.topics_)]
        words = words.assign(is_seed=words.get("is_seed", False))
        notes.append("Bars are probabilities.")
        notes += ["Seed words are orange."] * bool(words["is_seed"].any())

        count = len(self.topics_)
        if n_columns is None:
            n_columns = ceil(count / ceil(count / (5 if count <= 50 else 10)))
        check_integer("n_columns", n_columns, 1)
        n_words = max(words["topic"].value_counts(), default=1)
        cell = np.array([_PANEL_WIDTH + _GAP, _HEADER + n_words * _ROW])
        notes = [" ".join(notes)] if n_columns > 2 else notes
        size = cell * [n_columns, ceil(count / n_columns)] + [0, _NOTE * (len(notes) + 0.5)]
        self.ax_ = axes_or_new(ax, *size / 72)
        self.figure_ = self.ax_.figure
        self.ax_.set_axis_off()

        lettering = Lettering([*self.topics_, *words["word"]])
        style = {"transform": self.ax_.transAxes, "va": "bottom", "fontsize": _FONT_SIZE}
        texts = [self.ax_.text(_GAP / 2 / size[0], 0, "\n".join(notes), color=GREY, **style)]
        self.axes_ = np.empty(count, object)
        for place, topic in enumerate(self.topics_):
            row, column = divmod(place, n_columns)
            corner = np.array([column * cell[0] + _GAP / 2, size[1] - (row + 1) * cell[1]])
            bounds = [*corner / size, *(cell - [_GAP, _HEADER]) / size]
            panel = self.axes_[place] = self.ax_.inset_axes(bounds, ylim=(n_words - 0.5, -0.5))
            panel.set_in_layout(False)  # it has its room, and measuring it is slow
            title = self._draw_header(panel, topic, n_words * _ROW, lettering)
            _draw_words(panel, words[words["topic"] == topic], lettering)
            texts += [title, *panel.texts]
        keep_text_in_scale(self.ax_, texts, size)
        return self

    def _choose(self, topics: Any, max_topics: int | None) -> tuple[list[Any], list[str]]:
        """Return the topics to draw, and notes of those left out."""
        names = (self.words["topic"].unique() if self.sizes is None else self.sizes.index).tolist()
        if topics is not None:
            is_one = isinstance(topics, str | Integral)
            chosen = [_find_topic(topic, names) for topic in ([topics] if is_one else topics)]
            chosen, which = list(dict.fromkeys(chosen)), ""
        else:
            sizes = np.ones(len(names)) if self.sizes is None else self.sizes
            chosen = [names[place] for place in pick_largest(sizes, "max_topics", max_topics)]
            which = "the first " if self.sizes is None else "the largest "
        if not chosen:
            raise ValueError("There is no topic to draw. Pass at least one.")
        note = f"Showing {which}{len(chosen)} of {len(names)} topics."
        return chosen, [note] * (len(chosen) < len(names))

    def _draw_header(self, ax: Any, topic: Any, height: float, lettering: Lettering) -> Any:
        """Write a topic's size and its name over a panel of this height. Return the name's text."""
        if self.sizes is not None:
            size = f"{_as_percent(self.sizes[topic])} of tokens"
            ax.text(0, 1 + 4 / height, size, transform=ax.transAxes, **_FIGURES)
        name = lettering.fit(topic, _PANEL_WIDTH, _FONT_SIZE + 1)
        style = {"fontsize": _FONT_SIZE + 1, **lettering.style}
        return ax.set_title(name, loc="left", y=1 + 15 / height, pad=0, **style)


def _find_topic(topic: Any, names: list[Any]) -> Any:
    if topic in names:
        return topic
    if isinstance(topic, Integral) and 0 <= int(topic) < len(names):
        return names[int(topic)]
    examples = get_close_matches(str(topic), list(map(str, names)), cutoff=0)
    raise ValueError(
        f"There is no topic {topic!r:.80}. Pass names, such as {examples!r:.200}, or positions "
        f"from 0 to {len(names) - 1}."
    )


def _draw_words(ax: Any, words: pd.DataFrame, lettering: Lettering) -> None:
    """Write the words on their bars, so that a long one takes no room from the others."""
    ax.set_axis_off()
    colours = [PALE_ORANGE if is_seed else PALE_BLUE for is_seed in words["is_seed"]]
    ax.barh(range(len(words)), words["probability"], height=0.86, color=colours)
    ax.set_xlim(0, 1.27 * (max(words["probability"], default=0) or 1))
    placing = {"transform": ax.get_yaxis_transform(), "va": "center_baseline"}
    for row, (word, chance) in enumerate(zip(words["word"], words["probability"], strict=True)):
        text = lettering.fit(word, 0.75 * _PANEL_WIDTH, _FONT_SIZE)
        ax.text(0.02, row, text, color="black", fontsize=_FONT_SIZE, **placing, **lettering.style)
        ax.text(0.98, row, _as_percent(chance), ha="right", **placing, **_FIGURES)
    if words.empty:
        ax.text(0, 0, "no words", **placing, **_FIGURES)


def _as_percent(share: float) -> str:
    if 0 < share < 0.00005:
        return "<.01%"
    return f"{share:.2%}" if 0 < share < 0.001 else f"{share:.1%}"
