"""The pairs that might be merged: their counts, their places in the text, and the best of them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FRONT_SIZE = 1024


class Pairs:
    """Every pair seen so far, by index.

    All occurrences of a pair arise in the round that makes the newer of its two tokens. So its
    places are one slice of an append-only array, its count only ever falls, and keys that begin
    with the newer token are in ascending order without ever being sorted.
    """

    def __init__(self, id_bits: int, cell_count: int, min_count: int) -> None:
        self._id_bits = id_bits
        self._min_count = min_count
        self._size = self._place_count = 0
        self._keys, self._counts, self._starts, self._ends = np.empty((4, 0), np.int64)
        # A cell begins with one pair, and a merge, which uses one up, makes two.
        self._places = np.empty(3 * cell_count, np.min_scalar_type(cell_count))
        # The front holds every pair that is at least as good as the bar, a (count, tie-break).
        self._front: Array = np.empty(0, np.int64)
        self._bar = (np.iinfo(np.int64).max, -1)

    def key(self, left: Array, right: Array) -> Array:
        """The newer token, then whether it is on the left, then the other token."""
        newer = np.maximum(left, right, dtype=np.int64)
        keys: Array = (2 * newer + (left > right)) << self._id_bits | np.minimum(left, right)
        return keys

    def tokens(self, keys: Array) -> tuple[Array, Array]:
        """The left and right tokens of `keys`."""
        newer, other = keys >> self._id_bits + 1, keys & (1 << self._id_bits) - 1
        newer_is_left = keys & 1 << self._id_bits
        return np.where(newer_is_left, newer, other), np.where(newer_is_left, other, newer)

    def add(self, keys: Array, counts: Array, places: Array, starts: Array, ends: Array) -> None:
        """Add new pairs in order of key. Each occurs at `places[start:end]`."""
        kept = np.flatnonzero(counts >= self._min_count)
        old, new = self._size, self._size + len(kept)
        if new > len(self._keys):
            columns = np.empty((4, 2 * new), np.int64)
            for row, column in enumerate((self._keys, self._counts, self._starts, self._ends)):
                columns[row, :old] = column[:old]
            self._keys, self._counts, self._starts, self._ends = columns
        self._keys[old:new] = keys[kept]
        self._counts[old:new] = counts[kept]
        self._starts[old:new] = starts[kept] + self._place_count
        self._ends[old:new] = ends[kept] + self._place_count
        self._places[self._place_count : self._place_count + len(places)] = places
        self._size, self._place_count = new, self._place_count + len(places)
        contenders = old + np.flatnonzero(self._counts[old:new] >= self._bar[0])
        self._front = np.concatenate((self._front, contenders))

    def subtract(self, keys: Array, counts: Array) -> None:
        """Take occurrences away. Pairs that were too rare or too long to keep are passed over."""
        order = keys.argsort()  # searches in order share their paths
        keys, counts = keys[order], counts[order]
        indices = np.searchsorted(self._keys[: self._size - 1], keys)
        np.subtract.at(self._counts, indices, counts * (self._keys[indices] == keys))

    def retire(self, indices: list[int]) -> tuple[Array, Array]:
        """Remove pairs from the running; return all their places, and how many each has."""
        self._counts[indices] = 0
        starts, ends = self._starts[indices], self._ends[indices]
        slices = map(slice, starts.tolist(), ends.tolist())
        return np.concatenate([self._places[part] for part in slices], dtype=np.intp), ends - starts

    def best(self, limit: int) -> list[tuple[int, int, int, int]]:
        """Return (index, left, right, count) of up to `limit` of the best pairs, best first."""
        self._sort_front()
        if not len(self._front):
            self._lower_bar()
            self._sort_front()
        top = self._front[:limit]
        columns = (top, *self.tokens(self._keys[top]), self._counts[top])
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def _tie_breaks(self, indices: Array) -> Array:
        left, right = self.tokens(self._keys[indices])
        ties: Array = left << self._id_bits | right
        return ties

    def _sort_front(self) -> None:
        counts, ties = self._counts[self._front], self._tie_breaks(self._front)
        bar_count, bar_tie = self._bar
        above = np.count_nonzero((counts > bar_count) | (counts == bar_count) & (ties <= bar_tie))
        self._front = self._front[np.lexsort((ties, -counts))[:above]]

    def _lower_bar(self) -> None:
        """Refill the front with the best FRONT_SIZE pairs."""
        counts = self._counts[: self._size]
        floor = max(int(counts.max(initial=0)), self._min_count)
        while np.count_nonzero(counts >= floor) < FRONT_SIZE and floor > self._min_count:
            floor = max(floor * 3 // 4, self._min_count)
        front: Array = np.flatnonzero(counts >= floor)
        self._bar = (floor, np.iinfo(np.int64).max)
        if len(front) > FRONT_SIZE:
            counts = counts[front]
            floor = int(np.partition(counts, -FRONT_SIZE)[-FRONT_SIZE])
            better, tied = front[counts > floor], front[counts == floor]
            ties, room = self._tie_breaks(tied), FRONT_SIZE - len(better)
            self._bar = (floor, int(np.partition(ties, room - 1)[room - 1]))
            front = np.concatenate((better, tied[ties <= self._bar[1]]))
        self._front = front
