"""What workers do: encode a unit into a part, and copy slices of parts into a shard.

A part is three files in the work folder: its ids, the positions of its end-of-text tokens
("marks"), and a summary that is written last. Both tasks may be repeated, and return no ids.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bpe.corpus import Unit
from bpe.encoding import Encoding
from bpe.files import AtomicFile
from bpe.shards.layouts import LAYOUTS, header, megatron_index
from bpe.shards.manifest import COPY_BYTES, Options, Output, Shard, read_record, write_record

_MARK = np.dtype("<i8")
_loading = threading.Lock()


class Summary(Struct, frozen=True):
    tokens: int
    documents: int
    skipped: int


class Slice(NamedTuple):
    """A range of one part's tokens."""

    part: int
    start: int
    stop: int


@dataclass(frozen=True)
class Job:
    """What all tasks of a run share.

    Attributes:
        ticket: A file that exists while the run lasts. Tasks stop once it is gone, which works
            with any executor, and also for tasks left over from a client that was killed.
        encoding: The vocabulary, or the SHA-256 of its pickle in the ticket.
        advance: Told of the input consumed, where tasks run in the caller's process.
    """

    folder: Path
    work: Path
    ticket: Path
    options: Options
    encoding: Encoding | str
    num_threads: int = 1
    advance: Callable[[int], None] | None = None

    @property
    def dtype(self) -> np.dtype[np.integer]:
        return np.dtype(self.options.dtype).newbyteorder("<")

    def part_files(self, part: int) -> list[Path]:
        return [self.work / f"{part}.{suffix}" for suffix in ("ids", "marks", "json")]

    def marks(self, part: int) -> NDArray[np.int64]:
        path = self.part_files(part)[1]
        return np.memmap(path, _MARK, "r") if path.stat().st_size else np.empty(0, _MARK)

    def check_ticket(self) -> None:
        if not self.ticket.exists():
            raise FileNotFoundError(
                f"this run's files are not in {self.folder}: either another run has taken "
                "the folder over, or a worker does not share that storage"
            )


def encode_unit(job: Job, part: int, unit: Unit) -> Summary:
    """Write a unit's ids, with end-of-text tokens, unless an earlier run has done so."""
    job.check_ticket()
    ids_path, marks_path, summary_path = job.part_files(part)
    with suppress(FileNotFoundError, ValueError):
        summary = read_record(summary_path, Summary)
        expected = summary.tokens * job.dtype.itemsize, summary.documents * _MARK.itemsize
        if (ids_path.stat().st_size, marks_path.stat().st_size) == expected:
            if job.advance:
                job.advance(unit.size or 0)
            return summary
    with AtomicFile(ids_path) as ids_file, AtomicFile(marks_path) as marks_file:
        tokens = documents = skipped = 0
        for data, marks, bad in _encode_batches(job, unit):
            ids_file.write(data)
            marks_file.write((marks + tokens).astype(_MARK).data)
            tokens += len(data) // job.dtype.itemsize
            documents += len(marks)
            skipped += bad
    summary = Summary(tokens, documents, skipped)
    write_record(summary_path, summary)
    return summary


def _encode_batches(job: Job, unit: Unit) -> Iterator[tuple[bytes, NDArray[np.int64], int]]:
    encoding = job.encoding
    if isinstance(encoding, str):
        with _loading:
            encoding = _load_encoding(job.ticket, encoding)
    eot = np.array(job.options.eot_token, job.dtype).tobytes()
    continued = unit.continues
    for batch in unit.batches(encoding._last_cut, skip_bad=job.options.skip_bad_records):
        job.check_ticket()
        ids, offsets = encoding.encode_batch_to_numpy(batch.texts, num_threads=job.num_threads)
        if LAYOUTS[job.options.format].eot_first:
            gaps = offsets[int(continued) : -1]
        else:
            gaps = offsets[1 : len(offsets) - batch.unfinished]
        continued = batch.unfinished
        view = ids.astype(job.dtype, copy=False).data
        data = eot.join([view[a:b] for a, b in pairwise([0, *gaps.tolist(), len(ids)])])
        yield data, gaps + np.arange(len(gaps)), batch.skipped
        if job.advance:
            job.advance(batch.size)


@lru_cache(maxsize=1)  # one Encoding a process keeps its piece cache warm
def _load_encoding(ticket: Path, sha256: str) -> Encoding:
    data = ticket.read_bytes()
    # Whoever can write to the shared folder must not thereby be able to run code.
    if hashlib.sha256(data).hexdigest() != sha256:
        raise OSError(f"{ticket} was changed during the run")
    encoding: Encoding = pickle.loads(data)
    return encoding


def write_shard(job: Job, stem: str, split: str, slices: list[Slice]) -> Shard:
    """Join slices into a shard."""
    job.check_ticket()
    format, dtype = job.options.format, job.options.dtype
    tokens = 0
    ends = []
    for part, start, stop in slices:
        marks = job.marks(part)
        first, last = np.searchsorted(marks, [start, stop])
        ends.append(marks[first:last] + (tokens - start + 1))
        tokens += stop - start
    blocks = chain([memoryview(header(format, dtype, tokens))], _read_slices(job, slices))
    files = [_publish(job, f"{stem}.bin", blocks)]
    if LAYOUTS[format].indexed:
        files.append(_publish(job, f"{stem}.idx", megatron_index(dtype, np.concatenate(ends))))
    return Shard(split, tokens, sum(map(len, ends)), files)


def _read_slices(job: Job, slices: list[Slice]) -> Iterator[memoryview]:
    buffer = memoryview(bytearray(COPY_BYTES))
    width = job.dtype.itemsize
    for part, start, stop in slices:
        with job.part_files(part)[0].open("rb") as stream:
            stream.seek(start * width)
            for left in range((stop - start) * width, 0, -COPY_BYTES):
                job.check_ticket()
                block = buffer[:left]
                if stream.readinto(block) < len(block):
                    raise OSError(f"{stream.name} was cut short during the run")
                yield block


def _publish(job: Job, name: str, blocks: Iterable[bytes | memoryview]) -> Output:
    digest = hashlib.sha256()
    # Drafted in the work folder, so that a killed worker leaves nothing among the shards.
    with AtomicFile(job.work / name) as stream:
        for block in blocks:
            digest.update(block)
            stream.write(block)
        size = stream.tell()
    os.replace(job.work / name, job.folder / name)
    return Output(name, size, digest.hexdigest())
