"""Sets of code points, on Unicode 16.

A set is the sorted tuple of the places where membership flips: (65, 91) is A to Z.
"""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

CharSet = tuple[int, ...]

TABLE_PATH = Path(__file__).with_name("unicode.txt")
LIMIT = sys.maxunicode + 1
NOTHING: CharSet = ()
EVERYTHING: CharSet = (0, LIMIT)


def ranges(chars: CharSet) -> Iterator[tuple[int, int]]:
    """Yield the set's half-open ranges."""
    return zip(chars[::2], chars[1::2], strict=True)


def union(*sets: CharSet) -> CharSet:
    flips: list[int] = []
    for start, stop in sorted(pair for chars in sets for pair in ranges(chars)):
        if flips and start <= flips[-1]:
            flips[-1] = max(flips[-1], stop)
        else:
            flips += start, stop
    return tuple(flips)


def complement(chars: CharSet) -> CharSet:
    return tuple(sorted({*chars} ^ {0, LIMIT}))


def difference(chars: CharSet, without: CharSet) -> CharSet:
    return complement(union(complement(chars), without))


def of(code_points: Iterable[int]) -> CharSet:
    return union(*((point, point + 1) for point in code_points))


def contains(chars: CharSet, code_point: int) -> bool:
    return bisect_right(chars, code_point) % 2 == 1


@cache
def ignoring_case(chars: CharSet) -> CharSet:
    """Add every character that simple case folding makes equal to a member."""
    points, groups = _foldable()
    spans = (slice(*(bisect_left(points, end) for end in run)) for run in ranges(chars))
    return union(chars, of(point for span in spans for group in groups[span] for point in group))


@cache
def shorthand(letter: str) -> CharSet:
    r"""Return \d, \s or \w."""
    if letter == "d":
        return unicode_property("Nd")
    if letter == "s":
        return union(unicode_property("Z"), (0x09, 0x0E), of([0x85]))
    joiners = (0x200C, 0x200E)
    enclosed_letters = (0x24B6, 0x24EA, 0x1F130, 0x1F14A, 0x1F150, 0x1F16A, 0x1F170, 0x1F18A)
    return union(*map(unicode_property, ["L", "M", "Nd", "Nl", "Pc"]), joiners, enclosed_letters)


@cache
def unicode_property(name: str) -> CharSet:
    r"""Return \p{name}.

    General categories come from the table. Other properties, such as scripts, come from `regex`,
    less the characters that Unicode 16 does not have.
    """
    categories = [row for row in _table() if len(row) == 2 and name in (row, row[0])]
    if categories:
        return union(*(run for category in categories for run in _row(category)))
    import regex

    try:
        runs = regex.finditer(rf"\p{{{name}}}+", "".join(map(chr, range(LIMIT))))
    except regex.error:
        raise ValueError(f"unknown Unicode property {name!r}") from None
    return difference(union(*(run.span() for run in runs)), unicode_property("Cn"))


@cache
def _foldable() -> tuple[list[int], list[tuple[int, ...]]]:
    """The code points that have other cases, in order, and the group of each."""
    group_of = {point: group for group in _row("fold") for point in group}
    points = sorted(group_of)
    return points, [group_of[point] for point in points]


@cache
def _table() -> dict[str, str]:
    lines = TABLE_PATH.read_text("ascii").splitlines()[1:]
    return dict(line.split(" ", 1) for line in lines)


@cache
def _row(name: str) -> list[tuple[int, ...]]:
    return [tuple(int(point, 16) for point in item.split("-")) for item in _table()[name].split()]
