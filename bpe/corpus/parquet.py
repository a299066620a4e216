"""Parquet: one column of each row is a document."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bpe.corpus.source import BLOCK_BYTES, Batch, Cut, File, Part

try:
    import pyarrow
    import pyarrow.parquet
except ImportError as error:
    raise ImportError("reading Parquet needs the pyarrow package: pip install pyarrow") from error

_MAX_BATCH_ROWS = 2048  # stored sizes understate text that repeats


def divide(file: File, length: int, size: int, cut: Cut | None) -> Iterator[Part]:
    with _opened(file) as table:
        weights = [group.total_byte_size for group in _row_groups(table)]
    start = weight = assigned = 0
    total = sum(weights)
    for stop in range(1, len(weights)):
        weight += weights[stop - 1]
        if weight >= size:
            share = length * weight // total
            yield Part(file, share, start, stop)
            start, weight, assigned = stop, 0, assigned + share
    yield Part(file, length - assigned, start)


def read(part: Part, cut: Cut | None, skip_bad: bool, block_bytes: int) -> Iterator[Batch]:
    file, size, start, stop = part
    with _opened(file) as table:
        groups = _row_groups(table)
        row = sum(group.num_rows for group in groups[:start])
        rows_left = sum(group.num_rows for group in groups[start:stop])
        size_left = size or 0
        for index in range(len(groups))[start:stop]:
            rows = groups[index].num_rows * block_bytes // (groups[index].total_byte_size + 1)
            rows = max(1, min(rows, _MAX_BATCH_ROWS))
            for batch in table.iter_batches(rows, [index], [file.field], use_threads=False):
                values = batch.column(0).to_pylist()
                texts = [value for value in values if isinstance(value, str)]
                if len(texts) < len(values) and not skip_bad:
                    raise _refusal(file, row, values)
                step = size_left * len(values) // rows_left
                yield Batch(texts, False, step, len(values) - len(texts))
                row += len(values)
                rows_left -= len(values)
                size_left -= step


def _refusal(file: File, row: int, values: list[object]) -> ValueError:
    index = [isinstance(value, str) for value in values].index(False)
    shown = "null" if values[index] is None else f"{values[index]!r:.40}"
    return ValueError(
        f"{file.name}, row {row + index + 1}: the {file.field!r} column is {shown}, not a string"
    )


def _row_groups(table: Any) -> list[Any]:
    metadata = table.metadata
    return [metadata.row_group(index) for index in range(metadata.num_row_groups)]


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    if file.size is None or file.compression:
        raise ValueError(f"{file.name}: Parquet cannot be read from a pipe or a compressed file")
    with open(file.location, "rb") as stream:
        try:
            table = pyarrow.parquet.ParquetFile(
                stream, buffer_size=BLOCK_BYTES, pre_buffer=False, page_checksum_verification=True
            )
            names = table.schema_arrow.names
            if file.field not in names:
                raise ValueError(f"{file.name}: there is no {file.field!r} column; it has {names}")
            yield table
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise ValueError(f"{file.name}: damaged, or not Parquet: {error}") from None
