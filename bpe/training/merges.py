"""Learn merges from counted pieces, in Python and numpy alone.

The results are those of bpe.reference.train. The speed comes from touching only the places where
a merge applies, and from applying many merges in each round of array operations.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bpe.training.pairs import Array, Pairs

MAX_BATCH = 128
_BLOCK = 32  # cells that share a weight, which keeps the weights within the processor's cache
_CHUNK = 2**16  # cells that are worked on at a time where all of them would take too much memory


class Pieces(NamedTuple):
    """Distinct pieces, as the tokens that they start from. Equal counts should come together."""

    ids: Array  # of all pieces, joined
    lengths: Array
    counts: Array


class Merge(NamedTuple):
    left: int
    right: int
    frequency: int


class Learner:
    """Iterate to get each merge in turn.

    The pieces lie in one array of cells, with a separator between them. A token covers as many
    cells as it began with, and its id stands in the first and the last of them. The place of a pair
    is the first cell of its right token; the pair is still there if that cell and the one before
    it still hold its ids.

    Args:
        pieces: The training text.
        tokens: The bytes of each existing id. New tokens are numbered on from there.
        taken: Other bytes that no new token may spell.
        merge_count: The most merges to learn.
        min_frequency: The fewest occurrences for which a pair is merged.
        max_token_length: The most bytes in a new token.
    """

    def __init__(
        self,
        pieces: Pieces,
        tokens: Sequence[bytes],
        taken: Iterable[bytes],
        merge_count: int,
        min_frequency: int,
        max_token_length: int | None,
    ) -> None:
        self.tokens = list(tokens)
        self._taken = {*tokens, *taken}
        self._max_length = max_token_length
        self._separator = len(tokens) + min(merge_count, len(pieces.ids))  # one past the last id
        self._id_bits = self._separator.bit_length()
        # By id: cells covered, bytes, and for new tokens the two that made them.
        self._spans, self._lengths, self._lefts, self._rights = np.ones(
            (4, self._separator + 1), int
        )
        self._lengths[: len(tokens)] = [len(token) for token in tokens]
        # The tokens on the left and right of pairs that were refused for what they spell.
        self._refused_lefts: set[int] = set()
        self._refused_rights: set[int] = set()
        self.token_count = int(pieces.lengths @ pieces.counts)  # of the text, as merged so far
        self._lay_out(pieces)
        self._pairs = Pairs(self._id_bits, len(self._cells), max(min_frequency, 1))
        self._find_first_pairs()

    def __iter__(self) -> Iterator[Merge]:
        while (room := self._separator - len(self.tokens)) > 0:
            candidates = self._pairs.best(min(room, MAX_BATCH))
            if not candidates:
                return
            first_id = len(self.tokens)
            if batch := self._choose(candidates):
                self._apply([*batch], [*batch.values()], first_id)
                yield from batch.values()

    def _lay_out(self, pieces: Pieces) -> None:
        """Pad each run of pieces with one count to whole blocks, so that a block has one weight.

        Block n holds the places from `_BLOCK * (n - 1) + 1` to `_BLOCK * n`.
        """
        firsts = np.flatnonzero(np.diff(pieces.counts, prepend=-1))
        gaps = np.ones_like(pieces.lengths)  # separators before each piece
        sizes = np.add.reduceat(pieces.lengths + gaps, firsts)
        blocks = sizes // _BLOCK + 1
        gaps[firsts] += blocks * _BLOCK - sizes
        runs = np.column_stack((gaps, pieces.lengths)).ravel()
        in_piece = np.tile([False, True], len(gaps)).repeat(runs)
        self._cells = np.full(
            len(in_piece) + 1, self._separator, np.min_scalar_type(self._separator)
        )
        self._cells[:-1][in_piece] = pieces.ids
        counts = pieces.counts[firsts].astype(np.min_scalar_type(-1 - int(pieces.counts.max())))
        self._weights = np.insert(counts.repeat(blocks), 0, 0)

    def _find_first_pairs(self) -> None:
        cells = self._cells
        keys: Array = np.empty(len(cells) - 1, np.int64)
        for start in range(0, len(keys), _CHUNK):
            chunk = cells[start : start + _CHUNK + 1]
            keys[start : start + _CHUNK] = self._pairs.key(chunk[:-1], chunk[1:])
        places = np.arange(1, len(cells), dtype=np.min_scalar_type(len(cells)))
        keys, counts, places, starts, ends = self._group(keys, places, 2 * self._id_bits + 1)
        left, right = self._pairs.tokens(keys)
        real = np.maximum(left, right) < self._separator
        self._pairs.add(keys, counts * (real & self._fits(left, right)), places, starts, ends)

    def _choose(self, candidates: list[tuple[int, int, int, int]]) -> dict[int, Merge]:
        """Take the best pairs up to the first that could overlap an earlier one.

        One at a time would give the same. A merge changes only the counts of pairs that overlap
        it, and each pair that it makes sorts after the overlapping pair that it replaces. That one
        is not in the batch, so it sorts after all of it, unless it has been refused.
        """
        batch: dict[int, Merge] = {}
        lefts, rights = set(), set()
        for index, left, right, count in candidates:
            token = self.tokens[left] + self.tokens[right]
            if batch and (
                left in rights or right in lefts or left == right or token in self._taken
            ):
                break
            if token in self._taken:
                self._pairs.retire([index])
                self._refused_lefts.add(left)
                self._refused_rights.add(right)
                continue
            batch[index] = Merge(left, right, count)
            self.tokens.append(token)
            self._taken.add(token)
            lefts.add(left)
            rights.add(right)
            if left == right or left in self._refused_rights or right in self._refused_lefts:
                break
        return batch

    def _apply(self, indices: list[int], merges: list[Merge], first_id: int) -> None:
        cells = self._cells
        left, right, _ = np.array(merges).T
        made = slice(first_id, first_id + len(merges))
        self._lefts[made], self._rights[made] = left, right
        self._spans[made] = self._spans[left] + self._spans[right]
        self._lengths[made] = self._lengths[left] + self._lengths[right]

        places, sizes = self._pairs.retire(indices)
        current = cells.take(places) == right.astype(cells.dtype).repeat(sizes)
        current &= cells.take(places - 1) == left.astype(cells.dtype).repeat(sizes)
        kept = np.flatnonzero(current)
        if left[0] == right[0]:
            kept = kept[_alternate(places[kept], self._spans[left[0]])]
        places, sizes = places[kept], np.diff(kept.searchsorted(sizes.cumsum()), prepend=0)

        ids = np.arange(made.start, made.stop).astype(cells.dtype).repeat(sizes)
        starts = places - self._spans[left].repeat(sizes)
        ends = places + self._spans[right].repeat(sizes)
        cells[starts] = cells[ends - 1] = ids

        # Each new token makes a pair on either side. These are their keys, less `first_id`.
        sides = (np.arange(len(merges)) << self._id_bits + 1).repeat(sizes)
        before, after = cells.take(starts - 1), cells.take(ends)
        keys = np.concatenate((sides | before, sides | after | 1 << self._id_bits))
        key_bits = self._id_bits + (2 * len(merges)).bit_length()
        keys, *groups = self._group(keys, np.concatenate((starts, ends)), key_bits)
        self.token_count -= sum(groups[0].tolist()) // 2
        self._replace_pairs(first_id, keys + (first_id << self._id_bits + 1), *groups)

    def _replace_pairs(
        self, first_id: int, keys: Array, counts: Array, places: Array, starts: Array, ends: Array
    ) -> None:
        """Add the pairs that a round has made, and take their counts from the ones they replace."""
        left, right = self._pairs.tokens(keys)
        # Two new tokens side by side are found from both; only one of those keys is canonical.
        # No key with the separator is, since that has the highest id of all.
        counts = counts * (self._pairs.key(left, right) == keys)
        old_left = np.where(left >= first_id, self._rights[left], left)
        old_right = np.where(right >= first_id, self._lefts[right], right)
        self._pairs.subtract(self._pairs.key(old_left, old_right), counts)
        self._pairs.add(keys, counts * self._fits(left, right), places, starts, ends)

    def _group(self, keys: Array, places: Array, key_bits: int) -> tuple[Array, ...]:
        """Return the distinct keys, their counts, and places with each key's slice of them.

        Both arguments are overwritten.
        """
        place_bits = len(self._cells).bit_length()
        if key_bits + place_bits < 64:  # sorting values is several times faster than argsort
            keys <<= place_bits
            np.bitwise_or(keys, places, out=keys, dtype=np.int64)
            keys.sort()
            np.bitwise_and(keys, (1 << place_bits) - 1, out=places, casting="unsafe")
            keys >>= place_bits
        else:
            order = keys.argsort(kind="stable")
            keys, places = keys[order], places[order]
        is_edge = np.ones(len(keys) + 1, bool)
        np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
        edges = np.flatnonzero(is_edge)
        starts, ends = edges[:-1], edges[1:]
        distinct = keys[starts]
        for start in range(0, len(keys), _CHUNK):
            blocks = (places[start : start + _CHUNK] + (_BLOCK - 1)) // _BLOCK
            keys[start : start + _CHUNK] = self._weights.take(blocks)
        return distinct, np.add.reduceat(keys, starts), places, starts, ends

    def _fits(self, left: Array, right: Array) -> Array | bool:
        if self._max_length is None:
            return True
        return self._lengths[left] + self._lengths[right] <= self._max_length


def _alternate(places: Array, span: int) -> Array:
    """In a run such as aaaaa the pairs overlap: mark every other one, from the left."""
    index = np.arange(len(places))
    begins_run = np.diff(places, prepend=-span - 1) != span
    marked: Array = (index - np.maximum.accumulate(index * begins_run)) % 2 == 0
    return marked
