"""Cut text to fit a number of tokens.

A part of a text can take more tokens than it did within the whole. So the ids of the longer text
only suggest where to cut, and every part is counted by itself before it is returned.
"""

from __future__ import annotations

import operator
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from bpe._text import repaired
from bpe.breaks import BREAKS, WORD_START, Break, grapheme_end, grapheme_start
from bpe.engine import Engine
from bpe.offsets import character_starts

_LOOKAHEAD = 128  # characters read past a cut: the length of the longest published token
_USUAL_WIDTH = 4.0  # characters a token, until the text shows otherwise
_GREAT_WIDTH = 8  # characters a token that little text exceeds
_SPARE = 1.15  # reading this much more than expected is cheaper than often reading twice
_LONG_WORD = 16


@dataclass(frozen=True, slots=True)
class Chunk:
    """`text[start:end]` of a longer text, and the tokens that it takes by itself."""

    text: str
    start: int
    end: int
    count: int


def truncate(engine: Engine, text: str, max_tokens: int) -> str:
    """Return a prefix of `text` that encodes to at most `max_tokens`, and nearly fills them."""
    budget = _at_least(0, max_tokens, "max_tokens")
    if not isinstance(text, str):
        raise TypeError(f"text must be str, not {type(text).__name__}")
    # Twice the budget shows whether the grapheme at the cut would exceed it alone.
    size = _GREAT_WIDTH * (budget + _LOOKAHEAD)
    while (count := engine.count(head := text[:size])) <= 2 * budget + _LOOKAHEAD:
        if size >= len(text):
            break
        size *= 2
    if count <= budget:
        return text
    whole = repaired(head)
    return text[: character_starts(head, whole)[_Cutter(engine, whole, budget).prefix()]]


def chunk(engine: Engine, text: str, max_tokens: int, overlap: int = 0) -> list[Chunk]:
    """Cut `text` at natural breaks into chunks that each encode to at most `max_tokens`."""
    budget, overlap = _at_least(1, max_tokens, "max_tokens"), _at_least(0, overlap, "overlap")
    if overlap >= budget:
        raise ValueError(f"overlap ({overlap}) must be less than max_tokens ({budget})")
    whole = repaired(text)
    index = character_starts(text, whole)
    return [
        Chunk(text[index[start] : index[end]], index[start], index[end], count)
        for start, end, count in _Cutter(engine, whole, budget, overlap).chunks()
    ]


def _at_least(least: int, value: int, name: str) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)


class _Cutter:
    """Finds the cuts of a text that holds no surrogates."""

    def __init__(self, engine: Engine, text: str, budget: int, overlap: int = 0) -> None:
        self._engine, self._text, self._overlap = engine, text, overlap
        self._budget = budget
        self._width = _USUAL_WIDTH
        self._torn = -1  # the last cut inside a grapheme

    def prefix(self) -> int:
        """Return the end of a prefix that nearly fills the budget."""
        text = self._text
        end, _ = self._reach(0)
        while end:
            edge = grapheme_start(text, 0, end)
            if edge < end and self._fits(edge, grapheme_end(text, edge, len(text))):
                end = edge
            if self._fits(0, end):
                break
            end -= 1
        return end or self._first_grapheme(0, _LOOKAHEAD)

    def chunks(self) -> Iterator[tuple[int, int, int]]:
        """Yield each chunk's start, end and count."""
        start = done = 0
        while done < len(self._text):
            end, count = self._cut(start, done)
            if end > done:
                yield start, end, count
                done = end
            # An overlap is given up if it leaves no room for new text, or would tear a grapheme.
            repeats = self._overlap and count and self._torn != done < len(self._text)
            start = self._overlap_start(start, end) if repeats else done

    def _cut(self, start: int, done: int) -> tuple[int, int]:
        """Return the end and count of a chunk that goes past `done`, or else `(done, 0)`."""
        reach, count = self._reach(start)
        if count:
            return reach, count
        limit = reach
        while limit > done and (end := self._best_break(start, done, limit)) > done:
            if (count := self._count(start, end)) <= self._budget:
                return end, count
            limit = end - 1
        if start < done:
            return done, 0
        if not (end := self._first_grapheme(start, reach + _LOOKAHEAD)):
            end = self._torn = self._characters(start, reach)
        return end, self._count(start, end)

    def _reach(self, start: int) -> tuple[int, int]:
        """Return about where the budget runs out, and 0; if it lasts, the end and the count."""
        budget, left = self._budget, len(self._text) - start
        size = int(min(budget, left) * self._width * _SPARE) + _LOOKAHEAD
        while True:
            window = self._text[start : start + size]
            ids = self._engine._encode_to_view(window)
            if len(ids) > budget:
                length = self._covered(window, ids, budget)
                if size >= min(left, length + _LOOKAHEAD):
                    self._width = len(window) / len(ids)
                    return start + min(length, len(window) - 1), 0
            elif size >= left:
                return start + left, len(ids)
            size += size // 2

    def _covered(self, window: str, ids: memoryview, count: int) -> int:
        """Return about how many characters of `window` the first `count` of its ids stand for."""
        head = self._engine.decode(ids[:count], "ignore")
        for spelling in head, head.removeprefix(" "):
            if window.startswith(spelling):
                return len(spelling)
        # The vocabulary alters this text, so its ids do not spell it.
        lengths = range(1, len(window))
        return bisect_right(lengths, count, key=lambda length: self._engine.count(window[:length]))

    def _best_break(self, start: int, done: int, limit: int) -> int:
        """Return the last break of the strongest kind that is worth the room that it leaves."""
        for kind in BREAKS:
            end = kind.last(self._text, done, limit)
            if end > done and (2 * end >= done + limit or self._keeps_whole(kind, end, limit)):
                end = grapheme_start(self._text, self._origin(start), end)
                if end > done:
                    return end
        return grapheme_start(self._text, self._origin(start), limit)

    def _keeps_whole(self, kind: Break, start: int, limit: int) -> bool:
        """Whether the paragraph, sentence or word at `start` will fit the next chunk."""
        far = limit + int(self._budget * max(_GREAT_WIDTH, self._width))
        end = kind.first(self._text, start, min(far, len(self._text)))
        return end < far and self._count(start, end) <= self._budget - self._overlap

    def _first_grapheme(self, start: int, high: int) -> int:
        """Return the end of the grapheme at `start` if it ends before `high` and fits, or 0."""
        end = grapheme_end(self._text, self._origin(start), high)
        return end if start < end < high and self._fits(start, end) else 0

    def _characters(self, start: int, reach: int) -> int:
        """Return the end of as many characters as fit."""
        for end in range(max(reach, start + 1), start, -1):
            if self._fits(start, end):
                return end
        raise ValueError(
            f"the character {self._text[start]!r} takes {self._count(start, start + 1)} tokens, "
            f"more than max_tokens ({self._budget})"
        )

    def _overlap_start(self, start: int, end: int) -> int:
        """Return where the next chunk starts, so as to repeat the end of this one."""
        text, window = self._text, self._text[start:end]
        ids = self._engine._encode_to_view(window)
        index = start + max(1, self._covered(window, ids, max(0, len(ids) - self._overlap)))
        near = min(end, index + max(_LONG_WORD, (end - index) // 2))
        while index < end:
            if index < near and (word := WORD_START.first(text, index - 1, near)) < near:
                index = word
            edge = grapheme_start(text, self._origin(start), index)
            if edge < index:
                index = grapheme_end(text, edge, end)
            if index >= end or self._count(index, end) <= self._overlap:
                break
            index += 1
        return min(index, end)

    def _origin(self, start: int) -> int:
        """Return where to read graphemes from: half a flag must not pair with the next flag."""
        return start - (start == self._torn)

    def _count(self, start: int, end: int) -> int:
        return self._engine.count(self._text[start:end])

    def _fits(self, start: int, end: int) -> bool:
        return self._count(start, end) <= self._budget
