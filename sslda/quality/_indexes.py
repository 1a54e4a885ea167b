"""The table of quality indexes: its columns, the transformer that makes it, and its validation."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from math import nan
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from sslda._decoding import decode
from sslda._labels import is_missing
from sslda._parallel import starmap_in_processes, with_progress
from sslda._validation import check_choice, count_threads, from_arrow
from sslda.quality._content import BY_GRADE, DIMENSIONS
from sslda.quality._extended import BY_DIMENSION, MEASURES
from sslda.quality._markup.html import looks_like_html, read_html
from sslda.quality._markup.wiki import Wiki
from sslda.quality._markup.wikitext import read_wikitext
from sslda.quality._metadata import as_article_table, as_utc, read_metadata, read_namespaces
from sslda.quality._profile import Profile
from sslda.text import RULES, check_rules

if TYPE_CHECKING:
    import pandas as pd

#: Indexes 1 to 15 of the paper's Table 1, in its order.
PAPER_INDEXES = {
    "age_days": "timeliness",
    "length": "correctness",
    "sections": "readability",
    "subsections": "readability",
    "pictures_and_tables": "readability",
    "citations": "integrity",
    "redirects": "usability",
    "in_degree": "usability",
    "out_degree": "usability",
    "watchers": "usability",
    "languages": "usability",
    "edits_per_day": "correctness",
    "authors": "correctness",
    "recent_edits": "uniformity",
    "recent_authors": "uniformity",
}


class _Dimensions(dict[str, str]):
    """It also finds the indexes that a grader adds, whose names cannot all be listed."""

    def __missing__(self, name: str) -> str:
        for prefix, dimension in {"topic_coverage": "integrity", **BY_GRADE}.items():
            if str(name).startswith(f"{prefix}_"):
                return dimension
        return DIMENSIONS[name]


#: The quality dimension of every index.
QUALITY_DIMENSIONS: Mapping[str, str] = MappingProxyType(
    _Dimensions(
        PAPER_INDEXES
        | {"topic_coverage": "integrity"}
        | {name: dimension for dimension, group in BY_DIMENSION.items() for name in group}
    )
)

# Under this many characters in all, starting processes costs more than they save.
_MIN_PARALLEL_CHARACTERS = 4_000_000
_PIPELINE_HINT = "Articles need make_pipeline(QualityIndexes(), QualityForestClassifier())."


class QualityIndexes(TransformerMixin, BaseEstimator):
    """Turn articles in wikitext or HTML into a table of quality indexes, and their text.

    It learns nothing, so it needs no `fit`. An index that the input does not give is NaN. Marks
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
    templates : dict, default=None
        A wiki's own template names by kind, such as ``{"citation_needed": ["Bron?"]}``, where ``*``
        matches any part of a name. The kinds are "grade", "citation_needed", "dead_link",
        "inline_cleanup", "cleanup", "infobox", "source", "short_source", "footnote" and
        "reference_list". "grade" also names categories. English and Chinese names are built in;
        on a page in another language, a kind that is neither given nor found is NaN.
    appendices : list of str, default=None
        A wiki's own headings for sections such as "References", which are no prose.
    rules : {1, 2}, default=2
        The version of the rules for words, sentences and markup. A saved model keeps its own.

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
        now: str | datetime | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        templates: Mapping[str, Collection[str]] | None = None,
        appendices: Collection[str] | None = None,
        rules: int = RULES,
    ) -> None:
        self.extended = extended
        self.markup = markup
        self.now = now
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.templates = templates
        self.appendices = appendices
        self.rules = rules

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters.

        Parameters
        ----------
        X, y : object
            Ignored.
        """
        self._check_parameters()
        return self

    def transform(self, X: Any) -> "pd.DataFrame":
        """Return one row an article: the column `text`, then the indexes as floats.

        Parameters
        ----------
        X : iterable of str or bytes, or DataFrame
            Articles of up to 10 million characters and 150,000 elements. A DataFrame holds them
            in `content`, and keeps its index. A column named after a history or network index is
            used as it is. Others are derived from `revisions`, or from `created` and `edits`.
            `namespaces` holds dicts from a wiki's own namespace names to their numbers. All else
            is ignored.
        """
        import pandas as pd

        wiki = self._check_parameters()
        table = as_article_table(X, self.rules)
        metadata = read_metadata(table, None if self.now is None else as_utc(self.now, "now"))

        size = sum(len(content or "") for content in table["content"])
        n_jobs = self.n_jobs if size >= _MIN_PARALLEL_CHARACTERS else 1
        articles = zip(table["content"], read_namespaces(table), strict=True)
        tasks = ((*article, wiki, self.markup, self.extended) for article in articles)
        results = starmap_in_processes(_measure_article, tasks, n_jobs)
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
        """Return the names of the columns.

        Parameters
        ----------
        input_features : object, default=None
            Ignored.
        """
        return np.array(["text", *PAPER_INDEXES, *(MEASURES if self.extended else [])], object)

    def _check_parameters(self) -> Wiki:
        """Return the wiki that the parameters describe."""
        check_choice("extended", self.extended, [True, False])
        check_choice("markup", self.markup, ["auto", "wikitext", "html"])
        count_threads(self.n_jobs)
        if self.now is not None:
            as_utc(self.now, "now")
        check_rules(self.rules)
        return Wiki(self.templates, self.appendices, self.rules)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _measure_article(
    content: str | bytes | None,
    namespaces: Mapping[str, int] | None,
    wiki: Wiki,
    markup: str,
    extended: bool,
) -> tuple[str, dict[str, float]]:
    """Return an article's text, and the indexes that its content gives."""
    if content is None:
        return "", {}
    source = decode(content) if isinstance(content, bytes) else content
    is_html = looks_like_html(source, wiki) if markup == "auto" else markup == "html"
    article = (read_html if is_html else read_wikitext)(source, namespaces, wiki)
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
        profile = Profile(article, text, wiki)
        indexes |= {name: measure(profile) for name, measure in MEASURES.items()}
    return text, indexes


def dimension_of(column: str) -> str:
    """Return a column's quality dimension, or "other" if it is no known index."""
    name = column.rpartition("__")[2]  # a ColumnTransformer puts its step's name in front
    if name.startswith("topic_coverage"):
        name = "topic_coverage"
    return QUALITY_DIMENSIONS.get(name, "other")


# Input validation, for the classifier


def check_table(model: BaseEstimator, X: Any, reset: bool) -> tuple[np.ndarray, list[str] | None]:
    """Return the numeric columns as float32, and the `text` column if there is one."""
    import pandas as pd

    if isinstance(X, str | bytes):
        raise ValueError(f"X is a single string. {_PIPELINE_HINT}")
    X = from_arrow(X)
    if not hasattr(X, "columns"):
        if not reset and find_text(getattr(model, "feature_names_in_", [])):
            raise ValueError(
                "This model was fitted on a DataFrame with a text column, and X is none. "
                "Pass the same columns; for one row, that is table.iloc[[row]]."
            )
        try:
            numbers = validate_data(
                model, X, reset=reset, dtype=np.float32, ensure_all_finite="allow-nan"
            )
        except ValueError as error:
            if "could not convert string" not in str(error):
                raise
            raise ValueError(
                f"X holds text, and a forest needs numbers. {_PIPELINE_HINT} A ColumnTransformer "
                'between them needs set_output(transform="pandas").'
            ) from None
        return numbers, None

    # Older scikit-learn does not find the column names of polars 2.
    validate_data(model, pd.DataFrame(columns=X.columns), reset=reset, skip_check_array=True)
    text = find_text(X.columns)
    columns = [_as_numbers(X[name], name) for name in X.columns if name != text]
    numbers = np.column_stack(columns) if columns else np.empty((len(X), 0))
    numbers = check_array(
        numbers, dtype=np.float32, ensure_all_finite="allow-nan", ensure_min_features=0
    )
    return numbers, None if text is None else as_texts(X[text])


def find_text(names: Iterable[Any]) -> Any:
    """Return the first column named "text", before which a ColumnTransformer may put its step."""
    return next((name for name in names if str(name).rpartition("__")[2] == "text"), None)


def _as_numbers(column: Any, name: Any) -> np.ndarray:
    values = np.asarray(column)
    try:
        if values.ndim != 1 or values.dtype.kind in "mMc":
            raise TypeError
        if values.dtype == object:
            values = np.array([np.nan if is_missing(value) else value for value in values])
        numbers = values.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            f"Column {name!r} of X is not one column of numbers. Drop or convert it: only a "
            f"column named 'text' may hold text. {_PIPELINE_HINT}"
        ) from None
    if (is_huge := np.abs(numbers) > np.finfo(np.float32).max).any():
        raise ValueError(
            f"Column {name!r} of X holds infinity or a huge value, in row {is_huge.argmax()}. "
            "Use NaN for what is unknown."
        )
    return numbers


def as_texts(column: Any) -> list[str]:
    # A CSV file gives an empty text back as NaN.
    texts = ["" if is_missing(text) else text for text in column]
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(
                f"Row {row} of the column 'text' is {text!r:.80}, not a string. "
                "If the column holds numbers, give it another name."
            )
    return texts
