"""Units of work: stretches of a corpus that any worker can read by itself."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from bpe.corpus.source import BLOCK_BYTES, Batch, Cut, File, Part

UNIT_BYTES = 2**24

# The module that reads each format. It is imported, with its libraries, when a file needs it.
FORMATS = {"text": "plain", "jsonl": "jsonl", "parquet": "parquet"}


class _Format(Protocol):
    def divide(self, file: File, length: int, size: int, cut: Cut | None) -> Iterator[Part]: ...
    def read(
        self, part: Part, cut: Cut | None, skip_bad: bool, block_bytes: int
    ) -> Iterator[Batch]: ...


def _format(file: File) -> _Format:
    return importlib.import_module(f"bpe.corpus.{FORMATS[file.format]}")


class Unit(NamedTuple):
    """Some small files, or one stretch of a large one."""

    parts: tuple[Part, ...]

    @property
    def source(self) -> str:
        """The path of the first file."""
        return self.parts[0].file.path

    @property
    def size(self) -> int | None:
        """Bytes on disk. None marks a pipe, which only this process can read, and only once."""
        return None if self.parts[0].size is None else sum(part.size or 0 for part in self.parts)

    @property
    def continues(self) -> bool:
        """Whether the first text goes on from the unit before."""
        return self.parts[0].file.format == "text" and self.parts[0].start > 0

    def batches(
        self, cut: Cut | None = None, *, skip_bad: bool = False, block_bytes: int | None = None
    ) -> Iterator[Batch]:
        """Read the documents, `block_bytes` at a time. Without `cut`, none is divided any further.

        With `skip_bad`, bad records are counted in each batch and raise no error.
        """
        block_bytes = block_bytes or BLOCK_BYTES
        texts: list[str] = []
        size = skipped = length = 0
        for part in self.parts:
            for batch in _format(part.file).read(part, cut, skip_bad, block_bytes):
                texts += batch.texts
                size += batch.size
                skipped += batch.skipped
                length += sum(map(len, batch.texts)) + len(batch.texts)
                if batch.unfinished or max(length, size) >= block_bytes // 4:
                    yield Batch(texts, batch.unfinished, size, skipped)
                    texts = []
                    size = skipped = length = 0
        if texts or size or skipped:
            yield Batch(texts, False, size, skipped)


def total_size(units: list[Unit]) -> int | None:
    """Return the bytes on disk, or None if there is a pipe among the units."""
    sizes = [unit.size for unit in units]
    return None if None in sizes else sum(filter(None, sizes))


def plan(files: Iterable[File], size: int, cut: Cut | None) -> Iterator[Unit]:
    """Group small files and divide large ones, keeping their order."""
    group: list[Part] = []
    grouped = 0
    for file in files:
        if group and (file.size is None or grouped + file.size > size):
            yield Unit(tuple(group))
            group, grouped = [], 0
        if file.size is None:
            yield Unit((Part(file, None),))
        elif file.size > size:
            yield from (Unit((part,)) for part in _format(file).divide(file, file.size, size, cut))
        else:
            group.append(Part(file, file.size))
            grouped += file.size
    if group:
        yield Unit(tuple(group))
