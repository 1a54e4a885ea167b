"""The transformer from articles to their quality indexes."""

from collections.abc import Mapping
from math import nan
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from sslda._decoding import decode
from sslda._parallel import with_progress
from sslda._validation import check_choice, count_threads
from sslda.quality._dimensions import PAPER_INDEXES
from sslda.quality._extended import MEASURES
from sslda.quality._history import as_utc
from sslda.quality._markup.detection import looks_like_html
from sslda.quality._markup.html import read_html
from sslda.quality._markup.wikitext import read_wikitext
from sslda.quality._metadata import as_table, name_row, read_metadata, read_namespaces
from sslda.quality._profile import Profile

if TYPE_CHECKING:
    import pandas as pd

MAX_LENGTH = 10_000_000
# Under this many characters in all, starting processes costs more than they save.
_WORTH_PROCESSES = 4_000_000


class QualityIndexes(TransformerMixin, BaseEstimator):
    """Turn articles in wikitext or HTML into a table of quality indexes, and their text.

    It learns nothing, so it needs no `fit`. An index that the input does not tell is NaN. Marks
    that state an article's grade, such as ``{{featured article}}``, change no column.

    Parameters
    ----------
    extended : bool, default=True
        Whether to add about a hundred indexes of sourcing, layout and style to the paper's 15.
    markup : {"auto", "wikitext", "html"}, default="auto"
        What the articles are written in. "auto" decides for each.
    now : str or datetime, default=None
        The time up to which a `created` or `revisions` column is counted. None means each row's
        `as_of`. The clock is never read.
    n_jobs : int, default=None
        The number of processes, or -1 for all cores. It never changes a result.
    verbose : int, default=0
        Above 0, show a progress bar.

    References
    ----------
    He, Tang and Wang, "Quality Assessment Method of Web Documents Based on Random Forest",
    Table 1.

    Examples
    --------
    >>> article = "[[Owl]]s hunt.<ref>Lee 2001</ref> [[File:Owl.jpg|thumb|An owl]] {{bird-stub}}"
    >>> table = QualityIndexes().transform([article])
    >>> table[["text", "citations", "pictures_and_tables", "out_degree", "watchers"]]
             text  citations  pictures_and_tables  out_degree  watchers
    0  Owls hunt.        1.0                  1.0         1.0       NaN
    """

    def __init__(
        self,
        extended: bool = True,
        *,
        markup: str = "auto",
        now: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.extended = extended
        self.markup = markup
        self.now = now
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters. `X` and `y` are not read."""
        self._check_parameters()
        return self

    def transform(self, X: Any) -> "pd.DataFrame":
        """Return one row an article: the column `text`, then the indexes as floats.

        Parameters
        ----------
        X : iterable of str or bytes, or DataFrame
            Articles of up to 10 million characters. A DataFrame holds them in `content`, and
            keeps its index. A column named after a history or network index is used as it is.
            Others are derived from `revisions`, or from `created` and `edits`. `namespaces` holds
            dicts from a wiki's own namespace names to their numbers. All else is ignored.
        """
        import pandas as pd

        self._check_parameters()
        table = as_table(X)
        _check_articles(table)
        metadata = read_metadata(table, None if self.now is None else as_utc(self.now, "now"))

        size = sum(len(content or "") for content in table["content"])
        n_jobs = self.n_jobs if size >= _WORTH_PROCESSES else 1
        results = Parallel(n_jobs, return_as="generator")(
            delayed(_measure)(content, namespaces, self.markup, self.extended)
            for content, namespaces in zip(table["content"], read_namespaces(table), strict=True)
        )
        names = self.get_feature_names_out()[1:].tolist()
        texts, values = [], np.empty((len(table), len(names)))
        progress = with_progress(results, self.verbose, len(table), "article")
        for (text, indexes), known, row in zip(progress, metadata, values, strict=True):
            # With pyarrow installed, pandas keeps text as UTF-8, which has no lone surrogates.
            texts.append(text.encode(errors="replace").decode())
            indexes |= known
            row[:] = [indexes.get(name, nan) for name in names]
        frame = pd.DataFrame(values, index=table.index, columns=names)
        frame.insert(0, "text", texts)
        return frame

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns. `input_features` is ignored."""
        return np.array(["text", *PAPER_INDEXES, *(MEASURES if self.extended else [])], object)

    def _check_parameters(self) -> None:
        check_choice("extended", self.extended, [True, False])
        check_choice("markup", self.markup, ["auto", "wikitext", "html"])
        count_threads(self.n_jobs)
        if self.now is not None:
            as_utc(self.now, "now")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _check_articles(table: "pd.DataFrame") -> None:
    if len(table) == 0:
        raise ValueError("X has 0 samples. Pass at least one article.")
    for row, content in enumerate(table["content"]):
        if not isinstance(content, str | bytes | None):
            raise ValueError(
                f"{name_row(table, row)} is a {type(content).__name__}. Pass each article as one "
                "string of wikitext or HTML, and metadata as columns of a DataFrame."
            )
        if len(content or "") > MAX_LENGTH:
            raise ValueError(
                f"{name_row(table, row)} has {len(content or ''):,} characters, over the limit "
                f"of {MAX_LENGTH:,}. Check that it is one article, or cut it shorter."
            )


def _measure(
    content: str | bytes | None, namespaces: Mapping[str, int] | None, markup: str, extended: bool
) -> tuple[str, dict[str, float]]:
    if content is None:
        return "", {}
    source = decode(content) if isinstance(content, bytes) else content
    is_html = looks_like_html(source) if markup == "auto" else markup == "html"
    article = (read_html if is_html else read_wikitext)(source, namespaces)
    text = article.text
    levels = [block.level for block in article.blocks if block.kind == "heading"]
    indexes = {
        "length": len(text),
        "sections": levels.count(2),
        "subsections": len(levels) - levels.count(2),
        "pictures_and_tables": len(article.pictures) + article.tables,
        "citations": article.citations,
        "out_degree": len(set(article.links)),
        "languages": nan if article.languages is None else article.languages,
    }
    if extended:
        profile = Profile(article, text)
        indexes |= {name: measure(profile) for name, measure in MEASURES.items()}
    return text, indexes
