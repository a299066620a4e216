"""Places where a reader would accept a cut: between paragraphs, sentences, words or graphemes."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

_STOPS = ".!?…։؟۔।॥።။។"  # these end a sentence only before white space
_WIDE_STOPS = "。！？｡"
_CLOSERS = r"""'"’”»)\]）」』】》"""
_LAST = f"[{_STOPS}{_WIDE_STOPS}{_CLOSERS}]"
_BLANKS = r"[^\S\n]*"

_PARAGRAPH = rf"\n{_BLANKS}\n"
_FINISHED_LINE = rf"\n(?:{_BLANKS}\n|(?<={_LAST}\n)|(?<={_LAST}\r\n))"
_SENTENCE = (
    rf"[{_STOPS}][{_CLOSERS}]*(?=\s){_BLANKS}\n?"
    rf"|[{_WIDE_STOPS}][{_CLOSERS}]*(?!{_LAST}){_BLANKS}\n?"
    rf"|{_PARAGRAPH}"
)
_LINE = r"\n"
_WORD = rf"[\s\u200b，、；：{_WIDE_STOPS}]|\S(?=\s)"


class Break:
    """One kind of break. It lies at the end of a match of its pattern."""

    def __init__(self, pattern: str) -> None:
        self._first = re.compile(pattern)
        self._last = re.compile(f"(?s).*(?:{pattern})(?=.)")  # `.*` makes it search backwards

    def first(self, text: str, low: int, high: int) -> int:
        """Return the first break after `low`, or `high` if none comes before it."""
        match = self._first.search(text, low, high)
        return match.end() if match else high

    def last(self, text: str, low: int, high: int) -> int:
        """Return the last break up to `high`, or `low` if none comes after it."""
        match = self._last.match(text, low, high + 1)
        return match.end() if match else low


# Strongest first. A bare line end is weaker than a sentence, since prose is often wrapped.
BREAKS = tuple(map(Break, (_PARAGRAPH, _FINISHED_LINE, _SENTENCE, _LINE, _WORD)))
WORD_START = Break(r"[\s，、。](?=\S)")


def grapheme_start(text: str, origin: int, index: int) -> int:
    """Return the last grapheme boundary up to `index`, as if `text` began at `origin`."""
    pair = text[index - 1 : index + 1]
    if index in (origin, len(text)) or pair[0] == "\n" or (pair.isascii() and pair != "\r\n"):
        return index
    # `regex` looks back past where a match begins: through a run of flags, all the way.
    view, grapheme = text[origin : index + 1], _grapheme()
    for edge in range(index - origin, 0, -1):
        if grapheme.fullmatch(view, edge - 1, edge + 1) is None:
            return origin + edge
    return origin


def grapheme_end(text: str, start: int, high: int) -> int:
    """Return the end of the grapheme that begins at `start`, or `high` if that comes first."""
    match = _grapheme().match(text[start:high])
    return start + match.end() if match else start


@cache
def _grapheme() -> regex.Pattern[str]:
    import regex

    return regex.compile(r"\X")
