"""Read articles, their metadata and their grades."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from sslda._validation import check_integer
from sslda.datasets._files.frames import as_frame, in_bounded_batches
from sslda.datasets._files.pages import Readable
from sslda.datasets._files.records import Names, Options, Record
from sslda.datasets._files.sources import Source
from sslda.datasets._files.survey import Survey

if TYPE_CHECKING:
    import pandas as pd


def read_articles(
    source: Readable,
    *,
    text: Names = None,
    label: Names | Literal[False] = None,
    id: str | None = None,
    labels: "Readable | pd.DataFrame | None" = None,
    separator: str | None = "/",
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
) -> "pd.DataFrame":
    """Read articles to grade, or a table of numbers about them.

    Parameters
    ----------
    source : path, "-" or binary file
        Any source of `read_pages`. A table needs no column of text.
    text, label, id, labels, separator, format, encoding, delimiter, sheet
        As in `read_pages`. The labels are also found under `grade`, and the ids under `title`.

    Returns
    -------
    articles : DataFrame
        `id`, `content` if the source has text, `label`, and the source's other columns. Columns
        of numbers are floats, with NaN for what is unknown; `created` and `as_of` are times in
        UTC. With `content`, the frame is an `X` for `QualityIndexes`.

    Raises
    ------
    ValueError
        If the source is damaged, or a number or a date can be read in two ways.

    See Also
    --------
    iter_articles : The same rows, a batch at a time.

    Examples
    --------
    >>> from io import BytesIO
    >>> file = BytesIO(b"Wikitext;Grade;Edits per day\\nOwls [[hunt]].;Stub;0,25\\n")
    >>> read_articles(file)
      id         content label  edits_per_day
    0  2  Owls [[hunt]].  Stub           0.25
    """
    options = Options(text, label, id, labels, separator, format, encoding, delimiter, sheet, True)
    reader, survey = Source(source, options), Survey()
    records = list(reader.records())
    survey.add(records)
    survey.settle(reader.delimiter, options)
    return _as_articles(records, 0, survey, reader.has_text)


def iter_articles(
    source: Readable,
    *,
    batch_size: int = 1000,
    text: Names = None,
    label: Names | Literal[False] = None,
    id: str | None = None,
    labels: "Readable | pd.DataFrame | None" = None,
    separator: str | None = "/",
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
) -> Iterator["pd.DataFrame"]:
    """Read articles a batch at a time, in bounded memory.

    A table is read twice, so that a column has the same type in every batch. A pipe is first
    copied to a temporary file.

    Parameters
    ----------
    source : path, "-" or binary file
    batch_size : int, default=1000
        The most rows in a batch. A batch also ends once it holds about 16 million characters.
    text, label, id, labels, separator, format, encoding, delimiter, sheet
        As in `read_articles`.

    Returns
    -------
    batches : iterator of DataFrame
        The rows of `read_articles`, numbered on from one batch to the next.

    Examples
    --------
    >>> from io import BytesIO
    >>> file = BytesIO(b'id,views\\nOwl,"1,200"\\nRook,\\nWren,7.5\\n')
    >>> [articles["views"].tolist() for articles in iter_articles(file, batch_size=2)]
    [[1200.0, nan], [7.5]]
    """
    check_integer("batch_size", batch_size, 1)
    options = Options(text, label, id, labels, separator, format, encoding, delimiter, sheet, True)
    return _batches(Source(source, options), batch_size)


def _batches(reader: Source, batch_size: int) -> Iterator["pd.DataFrame"]:
    survey = Survey()
    with reader.origin.kept() as origin:
        if has_cells := reader.has_cells(origin):
            survey.add(reader.records(origin))
            survey.settle(reader.delimiter, reader.options)
        for records, start in in_bounded_batches(reader.records(origin), batch_size):
            if not has_cells:
                survey.add(records)
            yield _as_articles(records, start, survey, reader.has_text)


def _as_articles(
    records: Sequence[Record], start: int, survey: Survey, has_text: bool
) -> "pd.DataFrame":
    texts: dict[str, Any] = {"content": [record.text for record in records]} if has_text else {}
    others = {
        name: survey.convert(name, [record.others.get(name) for record in records])
        for name in survey.names
    }
    return as_frame(records, start, texts, others)
