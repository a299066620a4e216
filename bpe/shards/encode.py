"""The first task: encode a unit of the corpus into a part. It may be repeated."""

from __future__ import annotations

import hashlib
import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from bpe.corpus import Batch, Unit
from bpe.encoding import Encoding
from bpe.files import AtomicFile
from bpe.shards.job import MARK, Job
from bpe.shards.layouts import LAYOUTS
from bpe.shards.manifest import read_record, write_record
from bpe.threads import map_ahead

_BLOCK_BYTES = 2**19  # a batch's text and ids then stay in one core's cache
_loading = threading.Lock()


class Summary(Struct, frozen=True):
    tokens: int
    documents: int
    skipped: int


Submit = Callable[[int], Future[Summary]]  # starts `encode_unit` for the unit of that number


class Encoded(NamedTuple):
    batch: Batch
    ids: NDArray[np.integer]
    marks: NDArray[np.int64]


def encode_unit(job: Job, part: int, unit: Unit) -> Summary:
    """Write a unit's ids, with end-of-text tokens, unless an earlier run has done so."""
    job.check_ticket()
    ids_path, marks_path, summary_path = job.part_files(part)
    with suppress(FileNotFoundError, ValueError):
        summary = read_record(summary_path, Summary)
        expected = summary.tokens * job.dtype.itemsize, summary.documents * MARK.itemsize
        if job.part_sizes(part) == expected:
            return summary
    with AtomicFile(ids_path) as ids_file, AtomicFile(marks_path) as marks_file:
        tokens = documents = skipped = 0
        for batch, ids, marks in _encode_batches(job, unit):
            ids_file.write(ids.data)
            marks_file.write((marks + tokens).astype(MARK).data)
            tokens += len(ids)
            documents += len(marks)
            skipped += batch.skipped
            if job.consumed is not None:
                job.consumed[part] += batch.size
    summary = Summary(tokens, documents, skipped)
    write_record(summary_path, summary)
    return summary


def _encode_batches(job: Job, unit: Unit) -> Iterator[Encoded]:
    """Encode the batches in order. Spare threads encode them while this one reads the next."""
    encoding = job.encoding
    if isinstance(encoding, str):
        with _loading:
            encoding = _load_encoding(job.ticket, encoding)
    batches = unit.batches(
        encoding._last_cut, skip_bad=job.options.skip_bad_records, block_bytes=_BLOCK_BYTES
    )

    def with_continuation() -> Iterator[tuple[Batch, bool]]:
        continued = unit.continues
        for batch in batches:
            job.check_ticket()
            yield batch, continued
            continued = batch.unfinished

    threads = job.num_threads
    return map_ahead(
        lambda item: _encode(job, encoding, *item), with_continuation(), threads, ahead=threads
    )


def _encode(job: Job, encoding: Encoding, batch: Batch, continued: bool) -> Encoded:
    eot_first = LAYOUTS[job.options.format].eot_first
    ended, bounds = encoding._encode_all(batch.texts, num_threads=1, end_id=job.options.eot_token)
    ids, offsets = np.asarray(ended), np.asarray(bounds, np.int64)
    marks = offsets[1:] - 1
    if continued if eot_first else batch.unfinished:  # a divided document has one token in all
        ids, marks = ids[:-1], marks[:-1]
    elif eot_first:
        ids, marks = np.roll(ids, 1), offsets[:-1]
    return Encoded(batch, ids.astype(job.dtype, copy=False), marks)


@lru_cache(maxsize=1)  # one Encoding a process keeps its piece cache warm
def _load_encoding(ticket: Path, sha256: str) -> Encoding:
    data = ticket.read_bytes()
    # Whoever can write to the shared folder must not thereby be able to run code.
    if hashlib.sha256(data).hexdigest() != sha256:
        raise OSError(f"{ticket} was changed during the run")
    encoding: Encoding = pickle.loads(data)
    return encoding
