"""Documents from files, folders and globs."""

from __future__ import annotations

import os
import stat
import warnings
from collections.abc import Iterator

from bpe.corpus.listing import expand, is_binary, is_single_file
from bpe.corpus.source import STDIN, Batch, Cut, File, Part, read_suffixes
from bpe.corpus.units import FORMATS, UNIT_BYTES, Unit, plan
from bpe.text import find_codec

__all__ = ["FORMATS", "Batch", "Corpus", "Cut", "File", "Unit"]

_NAMES_IN_WARNING = 5


class Corpus:
    """Lazy, re-iterable, picklable documents.

    A text file is one document; so is a JSON Lines record or a Parquet row.

    Args:
        paths: Files, folders and globs, or "-" for standard input. They are read in the order
            given, and the files of each in sorted order.
        field: The field or column that holds the text.
        charset: The character encoding of files that have no byte-order mark.
        format: "text", "jsonl" or "parquet" for every file. By default each file's suffix decides.
    """

    def __init__(
        self,
        *paths: str | os.PathLike[str],
        field: str = "text",
        charset: str = "utf-8",
        format: str | None = None,
    ) -> None:
        if not paths:
            raise ValueError("a corpus needs at least one file, folder or glob")
        if not isinstance(field, str):
            raise TypeError(f"field must be a str, not {type(field).__name__}")
        if format is not None and format not in FORMATS:
            raise ValueError(f"unknown corpus format {format!r}; choose from {', '.join(FORMATS)}")
        self.paths = tuple(map(os.fsdecode, paths))
        self.field = field
        self.charset = find_codec(charset).name
        self.format = format

    def __repr__(self) -> str:
        return f"Corpus({', '.join(map(repr, self.paths))})"

    def __iter__(self) -> Iterator[str]:
        for _, documents in self.by_file():
            yield from documents

    def by_file(self) -> Iterator[tuple[File, Iterator[str]]]:
        """Yield each file with its documents."""
        for file in self.files():
            batches = Unit((Part(file, file.size),)).batches()
            yield file, (text for batch in batches for text in batch.texts)

    def files(self) -> list[File]:
        """List the files as they are now. A warning names binary files that were left out."""
        files, binary = [], []
        for path in self.paths:
            if is_single_file(path):
                files.append(self._describe(path))
                continue
            for file in map(self._describe, expand(path)):
                if is_binary(file):
                    binary.append(file.path)
                else:
                    files.append(file)
        if binary:
            names = ", ".join(binary[:_NAMES_IN_WARNING])
            if len(binary) > _NAMES_IN_WARNING:
                names += f" and {len(binary) - _NAMES_IN_WARNING:,} more"
            warnings.warn(f"left out as binary: {names}", stacklevel=2)
        return files

    def units(
        self, size: int = UNIT_BYTES, cut: Cut | None = None, files: list[File] | None = None
    ) -> list[Unit]:
        """Divide the corpus, or some of its `files`, into units of about `size` stored bytes.

        A text file is divided only where `cut` allows, and a compressed file never.
        """
        if size < 1:
            raise ValueError(f"the size of a unit must be at least 1, not {size}")
        return list(plan(self.files() if files is None else files, size, cut))

    def _describe(self, path: str) -> File:
        status = None if path == STDIN else os.stat(path)
        size = status.st_size if status and stat.S_ISREG(status.st_mode) else None
        format, compression = read_suffixes(path)
        # Not abspath, which would resolve ".." without regard to links.
        location = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        return File(
            path, location, size, self.format or format, compression, self.field, self.charset
        )
