"""The second task: copy slices of parts into the draft of a shard, and publish it.

A draft is itself a part, so a later run can go on from one, and a killed worker leaves nothing
among the shards. A task that begins its own draft may be repeated.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from bpe.shards.job import MARK, Job, Slice
from bpe.shards.layouts import LAYOUTS, header, megatron_index
from bpe.shards.manifest import COPY_BYTES, Output, Shard, sha256_of

DRAFT_PREFIX = "draft-"


class Draft(NamedTuple):
    """The beginning of a shard. Its `content` starts after the header, which `digest` includes."""

    content: Slice
    documents: int
    header: bytes
    digest: hashlib._Hash


def extend_draft(job: Job, begun: Future[Draft] | None, slices: list[Slice], tokens: int) -> Draft:
    """Add slices to a draft, or to a new one for a shard that is expected to hold `tokens`."""
    job.check_ticket()
    (name, start, stop), documents, head, digest = begun.result() if begun else _begin(job, tokens)
    ids_path, marks_path, _ = job.part_files(name)
    with ids_path.open("r+b") as stream:
        stream.seek(stop * job.dtype.itemsize)
        for block in _read_slices(job, slices):
            digest.update(block)
            stream.write(block)
            _write_behind(stream.fileno())
    with marks_path.open("ab") as stream:
        for source in slices:
            marks = job.marks(source.part)
            first, last = np.searchsorted(marks, [source.start, source.stop])
            stream.write((marks[first:last] + (stop - source.start)).astype(MARK).data)
            documents += int(last - first)
            stop += source.tokens
    return Draft(Slice(name, start, stop), documents, head, digest)


def write_shard(
    job: Job, begun: Future[Draft] | None, slices: list[Slice], stem: str, split: str
) -> Shard:
    """Add the last slices to a draft, or all to a new one, and move it among the shards."""
    draft = extend_draft(job, begun, slices, sum(source.tokens for source in slices))
    format, dtype, tokens = job.options.format, job.options.dtype, draft.content.tokens
    path, checksum = job.part_files(draft.content.part)[0], draft.digest.hexdigest()
    if (head := header(format, dtype, tokens)) != draft.header:  # the corpus ended early
        with path.open("r+b") as stream:
            stream.write(head)
        checksum = sha256_of(path)
    finished = {path: Output(f"{stem}.bin", path.stat().st_size, checksum)}
    if LAYOUTS[format].indexed:
        path = path.with_suffix(".idx")
        with path.open("xb") as stream:
            stream.writelines(megatron_index(dtype, job.marks(draft.content.part) + 1))
        finished[path] = Output(f"{stem}.idx", path.stat().st_size, sha256_of(path))
    job.check_ticket()
    for path, output in finished.items():
        os.replace(path, job.folder / output.name)
    job.remove(draft.content.part)
    return Shard(split, tokens, draft.documents, list(finished.values()))


def _begin(job: Job, tokens: int) -> Draft:
    name = DRAFT_PREFIX + os.urandom(8).hex()
    head = header(job.options.format, job.options.dtype, tokens)
    job.part_files(name)[0].write_bytes(head)
    start = len(head) // job.dtype.itemsize
    return Draft(Slice(name, start, start), 0, head, hashlib.sha256(head))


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
