"""Gather records into DataFrames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sslda.datasets._files.records import Record
from sslda.datasets._files.tables import size_of

if TYPE_CHECKING:
    import pandas as pd

BATCH_CHARACTERS = 2**24


def in_bounded_batches(records: Iterable[Record], size: int) -> Iterator[tuple[list[Record], int]]:
    """Yield each batch, and the number of records before it."""
    batch: list[Record] = []
    start = n_characters = 0
    for record in records:
        batch.append(record)
        n_characters += len(record.text or "") + size_of(record.others)
        if len(batch) == size or n_characters >= BATCH_CHARACTERS:
            yield batch, start
            batch, start, n_characters = [], start + len(batch), 0
    if batch:
        yield batch, start


def other_names(records: Sequence[Record]) -> list[str]:
    return list({name: None for record in records for name in record.others})


def as_frame(
    records: Sequence[Record],
    start: int,
    texts: Mapping[str, list[Any]],
    others: Mapping[str, tuple[list[Any], Any]],
) -> "pd.DataFrame":
    """Return the ids, the texts, the labels, and the other columns with their dtypes."""
    import pandas as pd

    index = pd.RangeIndex(start, start + len(records))
    columns = {
        "id": ([record.id for record in records], object),
        **{name: (cells, object) for name, cells in texts.items()},
        "label": ([record.label for record in records], object),
        **others,
    }
    return pd.DataFrame(
        {name: pd.Series(cells, index, dtype) for name, (cells, dtype) in columns.items()}
    )
