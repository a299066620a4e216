"""Hands out the tasks, and decides where shards end.

Shard boundaries follow from the stream of tokens alone, so the output does not depend on the
units, the workers, or where an earlier run stopped.
"""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait

import numpy as np

from bpe.corpus import Unit
from bpe.shards.assemble import Draft, extend_draft, write_shard
from bpe.shards.encode import Submit, Summary
from bpe.shards.folder import shard_stem
from bpe.shards.job import Job, Slice
from bpe.shards.layouts import LAYOUTS
from bpe.shards.ledger import Ledger, Position
from bpe.shards.manifest import Shard

_SECONDS_BETWEEN_REPORTS = 0.1


class Coordinator:
    """One run, taken up where the ledger ends. `submit` encodes, and `executor` assembles.

    Attributes:
        skipped: The bad records passed over so far.
    """

    def __init__(self, job: Job, submit: Submit, executor: Executor, max_running: int) -> None:
        self._job = job
        self._submit = submit
        self._executor = executor
        self._max_running = max_running
        self._ledger = ledger = Ledger(job)
        self._writing: deque[tuple[Future[Shard] | Future[Draft], Position]] = deque()
        self.skipped = ledger.end.skipped
        # The shard being filled: its number, the tokens before it and in it, and where they are.
        self._number = len(ledger.shards)
        self._placed = sum(shard.tokens for shard in ledger.shards)
        self._filled = 0
        self._draft: Future[Draft] | None = None
        self._slices: list[Slice] = []
        if ledger.draft:
            self._filled, self._draft = ledger.draft.tokens, Future()
            self._draft.set_result(ledger.draft)

    @property
    def shards(self) -> list[Shard]:
        return self._ledger.shards

    def run(self, units: list[Unit], report: Callable[[int], object]) -> None:
        end = resumed = self._ledger.end
        for part, summary in enumerate(self._encode(units, resumed.part, report), resumed.part):
            start = resumed.token if part == resumed.part else 0
            while start < summary.tokens:
                stop = self._shard_end(part, summary, start + max(1, self._quota() - self._filled))
                end = Position(part, min(stop, summary.tokens), self.skipped)
                self._slices.append(Slice(part, start, end.token))
                self._filled += end.token - start
                start = end.token
                if stop <= summary.tokens:
                    self._finish_shard(end)
            self.skipped += summary.skipped
            self._record(backlog=self._max_running)
            if self._job.is_local and self._slices and not self._writing:
                self._extend_shard(end)
        if self._filled:
            self._finish_shard(end)
        self._record(backlog=0)

    def _encode(
        self, units: list[Unit], first: int, report: Callable[[int], object]
    ) -> Iterator[Summary]:
        """Yield summaries in order. Few tasks wait at a time, so that shards get their turn."""
        ordered: deque[Future[Summary]] = deque()
        running: set[Future[Summary]] = set()
        consumed = np.zeros(0) if self._job.consumed is None else self._job.consumed
        passed, coming, stop = sum(unit.size or 0 for unit in units[:first]), first, len(units)
        while first < stop:
            while coming < stop and len(running) < self._max_running:
                ordered.append(self._submit(coming))
                running.add(ordered[-1])
                coming += 1
            done, running = wait(running, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED)
            if any(future.exception() for future in done):
                stop = coming  # the first failure in the corpus's order is raised below
            while ordered and ordered[0].done():
                yield ordered.popleft().result()
                passed += units[first].size or int(consumed[first : first + 1].sum())
                first += 1
            report(passed + int(consumed[first:coming].sum()))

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

    def _extend_shard(self, end: Position) -> None:
        """Copy ahead, so that parts are short-lived. A running checksum cannot leave a process."""
        self._draft = self._executor.submit(
            extend_draft, self._job, self._draft, self._slices, self._quota()
        )
        self._slices = []
        self._writing.append((self._draft, end))

    def _finish_shard(self, end: Position) -> None:
        options = self._job.options
        split = "val" if self._placed < options.val_tokens else "train"
        stem = shard_stem(options, split, self._number)
        shard = self._executor.submit(
            write_shard, self._job, self._draft, self._slices, stem, split
        )
        self._writing.append((shard, end))
        self._number += 1
        self._placed += self._filled
        self._filled, self._draft, self._slices = 0, None, []
        self._record(backlog=self._max_running)

    def _record(self, backlog: int) -> None:
        """Enter finished copies in the ledger, waiting until at most `backlog` are unfinished."""
        while self._writing and (len(self._writing) > backlog or self._writing[0][0].done()):
            future, end = self._writing.popleft()
            self._ledger.enter(future.result(), end)
