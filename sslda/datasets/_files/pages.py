"""Read pages and their labels."""

import os
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING, Literal

from sslda._validation import check_integer
from sslda.datasets._files.frames import as_frame, in_bounded_batches, other_names
from sslda.datasets._files.records import Names, Options, Record
from sslda.datasets._files.sources import Source

if TYPE_CHECKING:
    import pandas as pd

Readable = str | os.PathLike[str] | IO[bytes]


def read_pages(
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
    """Read pages and their labels from a folder, a table or a web archive.

    Parameters
    ----------
    source : path, "-" or binary file
        A tree of HTML or text files whose folders are the labels, or a zip or tar archive of
        one; a CSV, TSV, xlsx, JSON Lines or Parquet table; a WARC or WET file; a MediaWiki
        export; or one page. Files may be compressed. "-" is standard input.
    text : str or list of str, optional
        The column of text, or several to join. The default is `text`, or else the only one of
        `html`, `content`, `wikitext` and `body`. Names match in any letter case.
    label : str, list of str or False, optional
        The column of labels, or one column a layer, top first. The default is `label`, if there
        is one. False reads no labels at all.
    id : str, optional
        The column that names each page. The default is one such as `id`, `url` or `file`.
    labels : path or DataFrame, optional
        A second table, which gives labels by file name, URL or id, and wins over the source's
        own. `label` and `id` then name its columns.
    separator : str or None, default="/"
        What stands between the layers of a label.
    format : str, optional
        "csv", "tsv", "xlsx", "jsonl", "parquet", "warc", "wet", "mediawiki", "html" or "text".
        By default, the content and the file's name tell.
    encoding : str, optional
        The encoding of text that has no byte order mark. By default it is detected.
    delimiter : str, optional
        What stands between the cells of a CSV file. By default it is detected.
    sheet : str or int, optional
        The name of a workbook's sheet, or its number from 1. The default is the one with a table.

    Returns
    -------
    pages : DataFrame
        `id` is the file's relative path, the URL, the id column or the row's number, as a string.
        `text` is str, or bytes for the estimators to decode. `label` is a path, or "" for none.
        The source's other columns follow, as they are stored.

    Raises
    ------
    ValueError
        If the source is damaged or ambiguous, or a page is over 10 million characters.

    See Also
    --------
    iter_pages : The same rows, a batch at a time.

    Examples
    --------
    >>> from io import BytesIO
    >>> file = BytesIO(b"Text;Label\\nThe pawn moves.;Games / Chess\\nOwls hunt.;\\n")
    >>> read_pages(file).to_dict("list")
    {'id': ['2', '3'], 'text': ['The pawn moves.', 'Owls hunt.'], 'label': ['Games/Chess', '']}
    """
    options = Options(text, label, id, labels, separator, format, encoding, delimiter, sheet)
    return _as_pages(list(Source(source, options).records()), 0)


def iter_pages(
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
    """Read pages a batch at a time, in bounded memory.

    Parameters
    ----------
    source : path, "-" or binary file
    batch_size : int, default=1000
        The most rows in a batch. A batch also ends once it holds about 16 million characters.
    text, label, id, labels, separator, format, encoding, delimiter, sheet
        As in `read_pages`.

    Returns
    -------
    batches : iterator of DataFrame
        The rows of `read_pages`, numbered on from one batch to the next. Damage to the source
        raises its error when the reading reaches it.

    Examples
    --------
    >>> from io import BytesIO
    >>> file = BytesIO(b'{"text": "pawn"}\\n{"text": "owl"}\\n{"text": "rook"}\\n')
    >>> [pages["text"].tolist() for pages in iter_pages(file, batch_size=2, label=False)]
    [['pawn', 'owl'], ['rook']]
    """
    check_integer("batch_size", batch_size, 1)
    options = Options(text, label, id, labels, separator, format, encoding, delimiter, sheet)
    batches = in_bounded_batches(Source(source, options).records(), batch_size)
    return (_as_pages(*batch) for batch in batches)


def _as_pages(records: Sequence[Record], start: int) -> "pd.DataFrame":
    others = {
        name: ([record.others.get(name) for record in records], object)
        for name in other_names(records)
    }
    texts = ["" if record.text is None else record.text for record in records]
    return as_frame(records, start, {"text": texts}, others)
