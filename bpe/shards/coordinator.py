"""Hands out the tasks, decides where shards end, and records each finished shard.

Shard boundaries follow from the stream of tokens alone, so the output does not depend on the
units, the workers, or where an earlier run stopped.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
from msgspec import Struct

from bpe.corpus import Unit
from bpe.shards.folder import shard_stem
from bpe.shards.layouts import LAYOUTS
from bpe.shards.manifest import Shard, read_record, write_record
from bpe.shards.tasks import Job, Slice, Summary, encode_unit, write_shard


class Position(Struct, frozen=True):
    """A place in the stream of tokens, and the records skipped in the parts before its own."""

    part: int = 0
    token: int = 0
    skipped: int = 0


class Receipt(Struct, frozen=True):
    shard: Shard
    end: Position


class Coordinator:
    """One run, taken up after the last shard that has a receipt.

    Attributes:
        shards: The finished shards, in order.
        skipped: The bad records passed over so far.
    """

    def __init__(self, job: Job, executor: Executor, max_running: int) -> None:
        self._job = job
        self._executor = executor
        self._max_running = max_running
        self._writing: deque[tuple[Future[Shard], Position]] = deque()
        self._recorded = Position()
        self.shards: list[Shard] = []
        with suppress(FileNotFoundError, ValueError):
            for number in count():
                receipt = read_record(self._receipt_path(number), Receipt)
                if not all(file.is_in(job.folder) for file in receipt.shard.files):
                    break
                self.shards.append(receipt.shard)
                self._recorded = receipt.end
        self.skipped = self._recorded.skipped
        self._placed = sum(shard.tokens for shard in self.shards)

    def run(self, units: list[Unit], advance: Callable[[int], None]) -> None:
        end = resumed = self._recorded
        advance(sum(unit.size or 0 for unit in units[: resumed.part]))
        slices: list[Slice] = []
        filled = 0
        for part, summary in enumerate(self._encode(units, resumed.part), resumed.part):
            start = resumed.token if part == resumed.part else 0
            while start < summary.tokens:
                stop = self._shard_end(part, summary, start + max(1, self._quota() - filled))
                end = Position(part, min(stop, summary.tokens), self.skipped)
                slices.append(Slice(part, start, end.token))
                filled += end.token - start
                start = end.token
                if stop <= summary.tokens:
                    self._write(slices, end)
                    slices, filled = [], 0
            self.skipped += summary.skipped
            self._record(backlog=self._max_running)
            if self._job.advance is None:
                advance(units[part].size or 0)
        if slices:
            self._write(slices, end)
        self._record(backlog=0)

    def _encode(self, units: list[Unit], first: int) -> Iterator[Summary]:
        """Yield summaries in order. Few tasks wait at a time, so that shards get their turn."""
        ordered: deque[Future[Summary]] = deque()
        running: set[Future[Summary]] = set()
        for part in range(first, len(units)):
            ordered.append(self._executor.submit(encode_unit, self._job, part, units[part]))
            running.add(ordered[-1])
            if len(running) >= self._max_running:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                if any(future.exception() for future in done):
                    break  # the first failure in the corpus's order is raised below
            while ordered and ordered[0].done():
                yield ordered.popleft().result()
        while ordered:
            yield ordered.popleft().result()

    def _quota(self) -> int:
        """Return how many tokens the shard being filled should hold."""
        size = self._job.options.shard_size or sys.maxsize
        val_left = self._job.options.val_tokens - self._placed
        return min(size, val_left) if val_left > 0 else size

    def _shard_end(self, part: int, summary: Summary, wanted: int) -> int:
        """Return where a shard that is full at `wanted` ends; that may be beyond the part."""
        if wanted > summary.tokens or not LAYOUTS[self._job.options.format].indexed:
            return wanted
        marks = self._job.marks(part)
        index = np.searchsorted(marks, wanted - 1)
        return (int(marks[index]) if index < len(marks) else summary.tokens) + 1

    def _write(self, slices: list[Slice], end: Position) -> None:
        options = self._job.options
        split = "val" if self._placed < options.val_tokens else "train"
        stem = shard_stem(options, split, len(self.shards) + len(self._writing))
        future = self._executor.submit(write_shard, self._job, stem, split, slices)
        self._writing.append((future, end))
        self._placed += sum(stop - start for _, start, stop in slices)
        self._record(backlog=self._max_running)

    def _record(self, backlog: int) -> None:
        """Write receipts for finished shards, waiting until at most `backlog` are unfinished."""
        while self._writing and (len(self._writing) > backlog or self._writing[0][0].done()):
            future, end = self._writing.popleft()
            shard = future.result()
            write_record(self._receipt_path(len(self.shards)), Receipt(shard, end))
            self.shards.append(shard)
            for part in range(self._recorded.part, end.part):
                for path in self._job.part_files(part):
                    path.unlink(missing_ok=True)
            self._recorded = end

    def _receipt_path(self, number: int) -> Path:
        return self._job.work / f"shard-{number}.json"
