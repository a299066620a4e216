"""How far a run has come: a receipt for each finished shard, and a bookmark in the next one."""

from __future__ import annotations

from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from bpe.shards.assemble import DRAFT_PREFIX, Draft
from bpe.shards.job import MARK, Job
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
    draft: str
    tokens: int
    documents: int
    end: Position


class Ledger:
    """What earlier runs finished, as far as it is still there, and what this one adds.

    Attributes:
        shards: The finished shards, in order.
        draft: The beginning of the next shard, if an earlier run left one.
        end: Where all that ends. The parts before it have been removed.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._bookmark_path = job.work / "bookmark.json"
        self.shards: list[Shard] = []
        self.draft: Draft | None = None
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
            draft = Draft(bookmark.draft, bookmark.tokens, bookmark.documents)
            ids_size, marks_size = job.part_sizes(draft.name)
            if (
                job.is_local  # elsewhere a task may run twice, and so needs a draft of its own
                and bookmark.shard_number == len(self.shards)
                and ids_size >= job.shard_bytes(draft.tokens)  # it may have grown since
                and marks_size >= draft.documents * MARK.itemsize
            ):
                self.draft, self.end = draft, bookmark.end
        kept = job.part_files(self.draft.name) if self.draft else []
        for path in set(job.work.glob(f"{DRAFT_PREFIX}*")).difference(kept):
            path.unlink(missing_ok=True)

    def enter(self, work: Shard | Draft, end: Position) -> None:
        """Record the next shard or the beginning of it, and remove the parts that are used up."""
        if isinstance(work, Shard):
            write_record(self._receipt_path(len(self.shards)), Receipt(work, end))
            self.shards.append(work)
        else:
            bookmark = Bookmark(len(self.shards), work.name, work.tokens, work.documents, end)
            write_record(self._bookmark_path, bookmark)
        for part in range(self.end.part, end.part):
            self._job.remove(part)
        self.end = end

    def _receipt_path(self, number: int) -> Path:
        return self._job.work / f"shard-{number}.json"
