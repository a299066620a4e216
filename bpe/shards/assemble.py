"""The second task: copy slices of parts into the draft of a shard, and publish it.

A draft has the files of a part, so a killed worker leaves nothing among the shards. A task that
begins its own draft may be repeated.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from bpe.shards.job import MARK, Job, Slice
from bpe.shards.layouts import LAYOUTS, megatron_index
from bpe.shards.manifest import COPY_BYTES, Output, Shard, sha256_of

DRAFT_PREFIX = "draft-"


class Draft(NamedTuple):
    """The beginning of a shard. It has no running `digest` if an earlier run began it."""

    name: str
    tokens: int
    documents: int
    digest: hashlib._Hash | None = None


def extend_draft(
    job: Job, begun: Future[Draft] | None, slices: list[Slice], expected: int
) -> Draft:
    """Add slices to a draft, or to a new one for a shard of `expected` tokens."""
    job.check_ticket()
    name, tokens, documents, digest = begun.result() if begun else _begin(job, expected)
    ids_path, marks_path, _ = job.part_files(name)
    with ids_path.open("r+b") as stream:
        stream.seek(job.shard_bytes(tokens))
        for block in _read_slices(job, slices):
            if digest:
                digest.update(block)
            stream.write(block)
            _write_behind(stream.fileno())
    with marks_path.open("r+b") as stream:
        stream.seek(documents * MARK.itemsize)
        for source in slices:
            marks = job.marks(source.part)
            first, last = np.searchsorted(marks, [source.start, source.stop])
            stream.write((marks[first:last] + (tokens - source.start)).astype(MARK).data)
            documents += int(last - first)
            tokens += source.tokens
    return Draft(name, tokens, documents, digest)


def write_shard(
    job: Job, begun: Future[Draft] | None, slices: list[Slice], stem: str, split: str
) -> Shard:
    """Add the last slices to a draft, or all to a new one, and move it among the shards."""
    draft = extend_draft(job, begun, slices, sum(source.tokens for source in slices))
    path = job.part_files(draft.name)[0]
    finished = {path: Output(f"{stem}.bin", job.shard_bytes(draft.tokens), _seal(job, draft))}
    if LAYOUTS[job.options.format].indexed:
        path, ends = path.with_suffix(".idx"), job.marks(draft.name)[: draft.documents] + 1
        with path.open("wb") as stream:
            stream.writelines(megatron_index(job.options.dtype, ends))
        finished[path] = Output(f"{stem}.idx", path.stat().st_size, sha256_of(path))
    job.check_ticket()
    for path, output in finished.items():
        os.replace(path, job.folder / output.name)
    job.remove(draft.name)
    return Shard(split, draft.tokens, draft.documents, list(finished.values()))


def _begin(job: Job, expected: int) -> Draft:
    name, head = DRAFT_PREFIX + os.urandom(8).hex(), job.header(expected)
    ids_path, marks_path, _ = job.part_files(name)
    ids_path.write_bytes(head)
    marks_path.touch()
    return Draft(name, 0, 0, hashlib.sha256(head))


def _seal(job: Job, draft: Draft) -> str:
    """Correct the header of a shard that was expected to be larger. Return the checksum."""
    path, head = job.part_files(draft.name)[0], job.header(draft.tokens)
    with path.open("r+b") as stream:
        if draft.digest and stream.read(len(head)) == head:
            return draft.digest.hexdigest()
        stream.seek(0)
        stream.write(head)
        stream.truncate(job.shard_bytes(draft.tokens))
    return sha256_of(path)


def _read_slices(job: Job, slices: list[Slice]) -> Iterator[memoryview]:
    buffer = memoryview(bytearray(COPY_BYTES))
    width = job.dtype.itemsize
    for source in slices:
        with job.part_files(source.part)[0].open("rb") as stream:
            stream.seek(source.start * width)
            for left in range(source.tokens * width, 0, -COPY_BYTES):
                job.check_ticket()
                block = buffer[:left]
                if stream.readinto(block) < len(block):
                    raise OSError(f"{stream.name} was cut short during the run")
                yield block


def _write_behind(descriptor: int) -> None:
    """Start a file on its way to the disk, and free the memory of what has arrived there.

    Otherwise the output would fill the page cache, where it displaces the corpus and the parts.
    """
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
