"""One input file: what its name says about it, and its bytes."""

from __future__ import annotations

import codecs
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import BinaryIO, NamedTuple

from bpe.text import decode_blocks

STDIN = "-"
BLOCK_BYTES = 2**21
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

_COMPRESSIONS = {".gz": "gz", ".xz": "xz", ".bz2": "bz2", ".zst": "zst", ".zstd": "zst"}
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".jsonlines": "jsonl", ".parquet": "parquet"}

# The last index at which any text around this window may be divided, or 0 if there is none.
Cut = Callable[[str], int]


class Batch(NamedTuple):
    """A few megabytes of documents.

    Attributes:
        texts: The documents. The first goes on from the batch before, if that was unfinished.
        unfinished: Whether the last text goes on in the next batch, of this unit or the next.
        size: The bytes of input consumed, as stored.
        skipped: The bad records passed over.
    """

    texts: list[str]
    unfinished: bool = False
    size: int = 0
    skipped: int = 0


class File(NamedTuple):
    """A file of a corpus, and how to read it.

    Attributes:
        path: As the user wrote it, or "-" for standard input.
        location: The absolute path, for workers in other directories.
        size: Bytes on disk, or None for standard input and other pipes.
    """

    path: str
    location: str
    size: int | None
    format: str
    compression: str | None
    field: str
    charset: str

    @property
    def name(self) -> str:
        """What messages call the file."""
        return "standard input" if self.path == STDIN else self.path


class Part(NamedTuple):
    """A stretch of a file, in bytes or in Parquet row groups. No `stop` means the end."""

    file: File
    size: int | None
    start: int = 0
    stop: int | None = None


def read_suffixes(path: str) -> tuple[str, str | None]:
    """Return the format and the compression that a file's name declares."""
    stem, suffix = os.path.splitext(path.lower())
    compression = _COMPRESSIONS.get(suffix)
    if compression:
        suffix = os.path.splitext(stem)[1]
        if suffix == ".json":  # how C4, Dolma and RedPajama name their JSON Lines
            return "jsonl", compression
    return _FORMATS.get(suffix, "text"), compression


def is_seekable_utf8(file: File) -> bool:
    """Whether reading can begin in the middle of the file."""
    if file.size is None or file.compression or file.charset != "utf-8":
        return False
    return not read_head(file, 2).startswith(UTF16_MARKS)


def read_head(file: File, length: int) -> bytes:
    """Return a file's first bytes, decompressed."""
    return b"".join(Reader(Part(file, None, 0, length)).blocks())


class Reader:
    """Streams a range of a file's decompressed bytes, and measures its progress."""

    def __init__(self, part: Part, block_bytes: int = BLOCK_BYTES) -> None:
        self._part = part
        self._block_bytes = block_bytes
        self._consumed = 0
        self._reported = 0

    def blocks(self) -> Iterator[bytes]:
        file, _, start, stop = self._part
        left = sys.maxsize if stop is None else stop - start
        with (
            nullcontext(sys.stdin.buffer)
            if file.path == STDIN
            else open(file.location, "rb") as raw
        ):
            if start:
                raw.seek(start)
            stream = _decompressed(raw, file.compression) if file.compression else raw
            while block := self._read(stream, min(left, self._block_bytes)):
                left -= len(block)
                piped = file.size is None
                self._consumed = self._consumed + len(block) if piped else raw.tell() - start
                yield block
                if piped and len(block) < self._block_bytes:
                    break  # a terminal would wait for a second end-of-file

    def texts(self) -> Iterator[str]:
        file = self._part.file
        return decode_blocks(self.blocks(), file.name, file.charset, self._part.start)

    def progress(self) -> int:
        """Return the stored bytes consumed since the last call."""
        step, self._reported = self._consumed - self._reported, self._consumed
        return step

    def _read(self, stream: BinaryIO, length: int) -> bytes:
        file = self._part.file
        try:
            return stream.read(length)
        except Exception as error:  # each decompressor has exception types of its own
            if not file.compression or isinstance(error, MemoryError):
                raise
            raise ValueError(f"{file.name}: damaged, or not .{file.compression}: {error}") from None


def _decompressed(raw: BinaryIO, compression: str) -> BinaryIO:
    from xopen import xopen

    # With threads, xopen starts other programs, and takes a truncated file for a whole one.
    return xopen(raw, "rb", threads=0, format=compression)
