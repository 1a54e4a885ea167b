"""Parquet files."""

from collections.abc import Iterator
from typing import IO, Any

from sslda.datasets._files.cells import tidy
from sslda.datasets._files.streams import CHUNK_BYTES, check_ratio, damaged
from sslda.datasets._files.tables import Row, Table

_BATCH_ROWS = 64


def read_parquet(file: IO[bytes], name: str) -> Table:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(
            f"{name} is a Parquet file, which needs the extra 'parquet' ({error}): "
            'run pip install ".[parquet]" in a clone of sslda.'
        ) from error

    errors = (pyarrow.ArrowException, OSError, UnicodeError)
    try:
        # With a buffer and no reading ahead, a large row group is not held whole.
        reader = pyarrow.parquet.ParquetFile(
            file, buffer_size=CHUNK_BYTES, pre_buffer=False, page_checksum_verification=True
        )
        names = reader.schema_arrow.names
    except errors as error:
        raise damaged(name, error) from None
    groups = map(reader.metadata.row_group, range(reader.num_row_groups))
    check_ratio(sum(group.total_byte_size for group in groups), file.seek(0, 2), name)
    # pandas stores an unnamed index under such a name.
    columns = ["" if each.startswith("__index_level_") else tidy(each) for each in names]
    return Table(name, columns, _rows(reader, name, errors))


def _rows(reader: Any, name: str, errors: tuple[type[Exception], ...]) -> Iterator[Row]:
    number = 0
    try:
        for group in range(reader.num_row_groups):
            for batch in reader.iter_batches(_BATCH_ROWS, row_groups=[group], use_threads=False):
                for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    number += 1
                    yield number, cells
    except errors as error:
        raise damaged(name, f"after row {number}: {error}") from None
    if number != reader.metadata.num_rows:
        raise damaged(name, f"it gives {number} of its {reader.metadata.num_rows} rows")
