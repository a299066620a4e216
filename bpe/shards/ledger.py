"""How far a run has come: a receipt for each finished shard, and a bookmark in the next one."""

from __future__ import annotations

from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from bpe.shards.assemble import DRAFT_PREFIX, Draft
from bpe.shards.job import Job, Slice
from bpe.shards.manifest import Shard, read_record, write_record


class Position(Struct, frozen=True):
    """A place in the stream of tokens, and the records skipped in the parts before its own."""

    part: int = 0
    token: int = 0
    skipped: int = 0


class Receipt(Struct, frozen=True):
    shard: Shard
    end: Position


class Bookmark(Struct, frozen=True):
    shard_number: int
    content: Slice
    documents: int
    end: Position


class Ledger:
    """What earlier runs finished, as far as it is still there, and what this one adds.

    Attributes:
        shards: The finished shards, in order.
        inherited: The beginning of the next shard in an earlier run's draft, until it is copied.
        end: Where all that ends. The parts before it have been removed.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._bookmark_path = job.work / "bookmark.json"
        self.shards: list[Shard] = []
        self.inherited: Slice | None = None
        self.end = Position()
        with suppress(FileNotFoundError, ValueError):
            for number in count():
                receipt = read_record(self._receipt_path(number), Receipt)
                if not all(file.is_in(job.folder) for file in receipt.shard.files):
                    break
                self.shards.append(receipt.shard)
                self.end = receipt.end
        with suppress(FileNotFoundError, ValueError):
            bookmark = read_record(self._bookmark_path, Bookmark)
            name, _, stop = bookmark.content
            is_next = bookmark.shard_number == len(self.shards)
            if is_next and job.holds(name, stop, bookmark.documents):
                self.inherited, self.end = bookmark.content, bookmark.end
        kept = job.part_files(self.inherited.part) if self.inherited else []
        for path in set(job.work.glob(f"{DRAFT_PREFIX}*")).difference(kept):
            path.unlink(missing_ok=True)

    def enter(self, work: Shard | Draft, end: Position) -> None:
        """Record the next shard or the beginning of it, and remove the parts that are used up."""
        if isinstance(work, Shard):
            write_record(self._receipt_path(len(self.shards)), Receipt(work, end))
            self.shards.append(work)
        else:
            bookmark = Bookmark(len(self.shards), work.content, work.documents, end)
            write_record(self._bookmark_path, bookmark)
        for part in range(self.end.part, end.part):
            self._job.remove(part)
        if self.inherited:
            self._job.remove(self.inherited.part)
        self.inherited, self.end = None, end

    def _receipt_path(self, number: int) -> Path:
        return self._job.work / f"shard-{number}.json"
