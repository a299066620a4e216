"""What the tasks of a run share, and the parts in which they leave ids for each other.

A part is some files in the work folder: its ids, the positions of its end-of-text tokens
("marks"), and for a unit's part a summary that is written last.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bpe.encoding import Encoding
from bpe.shards import layouts
from bpe.shards.manifest import Options

MARK = np.dtype("<i8")


class Slice(NamedTuple):
    """A range of one part's tokens."""

    part: int
    start: int
    stop: int

    @property
    def tokens(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True)
class Job:
    """What every task is given.

    Attributes:
        ticket: A file that exists while the run lasts. Tasks stop once it is gone, which works
            with any executor, and also for tasks left over from a client that was killed.
        encoding: The vocabulary, or the SHA-256 of its pickle in the ticket.
        consumed: The input bytes done of each unit, where tasks share memory with the caller.
    """

    folder: Path
    work: Path
    ticket: Path
    options: Options
    encoding: Encoding | str
    num_threads: int = 1
    consumed: NDArray[np.int64] | None = None

    @property
    def is_local(self) -> bool:
        """Whether shards are assembled in the caller's process."""
        return not isinstance(self.encoding, str)

    @property
    def dtype(self) -> np.dtype[np.integer]:
        return np.dtype(self.options.dtype).newbyteorder("<")

    def header(self, tokens: int) -> bytes:
        return layouts.header(self.options.format, self.options.dtype, tokens)

    def shard_bytes(self, tokens: int) -> int:
        return len(self.header(0)) + tokens * self.dtype.itemsize

    def part_files(self, part: int | str) -> list[Path]:
        """A unit's part has a number, and a shard's draft a name."""
        return [self.work / f"{part}.{suffix}" for suffix in ("ids", "marks", "json")]

    def part_sizes(self, part: int | str) -> tuple[int, int]:
        """The bytes of a part's ids and of its marks."""
        ids, marks, _ = self.part_files(part)
        return ids.stat().st_size, marks.stat().st_size

    def marks(self, part: int | str) -> NDArray[np.int64]:
        path = self.part_files(part)[1]
        count = path.stat().st_size // MARK.itemsize
        return np.memmap(path, MARK, "r", shape=count) if count else np.empty(0, MARK)

    def remove(self, part: int | str) -> None:
        for path in self.part_files(part):
            path.unlink(missing_ok=True)

    def check_ticket(self) -> None:
        if not self.ticket.exists():
            raise FileNotFoundError(
                f"this run's files are not in {self.folder}: either another run has taken "
                "the folder over, or a worker does not share that storage"
            )
