"""Parse a regex in tiktoken's dialect into a tree whose character classes are spelled out."""

from __future__ import annotations

import re
import string
from typing import NamedTuple, NoReturn

from bpe.pretokenize import charsets
from bpe.pretokenize.charsets import EVERYTHING, NOTHING, CharSet, complement, difference, union

MAX_LENGTH = 10_000
MAX_NESTING = 50
MAX_SIZE = 200_000  # ranges and operators, with counted repeats written out


class Chars(NamedTuple):
    """One character of a set."""

    chars: CharSet


class Peek(NamedTuple):
    """Holds, consuming nothing, before a character of the set, and at the end if `at_end`."""

    chars: CharSet
    at_end: bool


class Series(NamedTuple):
    items: tuple[Node, ...]


class Choice(NamedTuple):
    items: tuple[Node, ...]


class Repeat(NamedTuple):
    item: Node
    least: int
    most: int | None
    mode: str  # "" is greedy, "?" lazy and "+" possessive


class Group(NamedTuple):
    """A group that captures, is atomic, or looks around, with the text that opens it."""

    opening: str
    item: Node


class Verbatim(NamedTuple):
    """An anchor or back-reference, in the `regex` module's spelling."""

    source: str


Node = Chars | Peek | Series | Choice | Repeat | Group | Verbatim

LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")
_NEWLINE = charsets.of(b"\n")
_CONTROLS = dict(zip("afnrtve", b"\a\f\n\r\t\v\x1b", strict=True))
_POSIX = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "ascii": "".join(map(chr, range(128))),
    "blank": " \t",
    "cntrl": "".join(map(chr, [*range(32), 127])),
    "digit": string.digits,
    "graph": "".join(map(chr, range(33, 127))),
    "lower": string.ascii_lowercase,
    "print": "".join(map(chr, range(32, 127))),
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "word": string.ascii_letters + string.digits + "_",
    "xdigit": string.hexdigits,
}


def parse(pattern: str) -> Node:
    """Parse a pre-split pattern; raise ValueError if it is malformed or can match nothing."""
    if len(pattern) > MAX_LENGTH:
        raise ValueError(f"the pattern is longer than the limit of {MAX_LENGTH:,} characters")
    parser = _Parser(pattern)
    tree = parser.choice()
    if parser.at < len(pattern):
        parser.fail("unbalanced )")
    if can_be_empty(tree):
        raise ValueError(f"pattern {pattern!r} can match nothing (the empty string)")
    if _size(tree) > MAX_SIZE:
        raise ValueError(f"the pattern, written out, passes the limit of {MAX_SIZE:,} parts")
    return tree


def can_be_empty(node: Node) -> bool:
    match node:
        case Chars():
            return False
        case Series(items):
            return all(map(can_be_empty, items))
        case Choice(items):
            return any(map(can_be_empty, items))
        case Repeat(item, least):
            return least == 0 or can_be_empty(item)
        case Group(opening, item):
            return opening in LOOKAROUNDS or can_be_empty(item)
    return True


def _size(node: Node) -> int:
    match node:
        case Chars(chars) | Peek(chars):
            return 1 + len(chars) // 2
        case Series(items) | Choice(items):
            return 1 + sum(map(_size, items))
        case Repeat(item, least, most):
            return max(least, 1) * _size(item) + (most or 0)
        case Group(_, item):
            return _size(item)
    return 1


class _Parser:
    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.at = 0
        self.depth = 0
        self.flags: set[str] = set()

    def fail(self, problem: str) -> NoReturn:
        raise ValueError(f"bad pattern: {problem} at position {self.at} of {self.pattern!r}")

    def take(self, expected: str) -> re.Match[str] | None:
        """Consume the regex `expected` if it comes next."""
        found = re.compile(expected, re.DOTALL).match(self.pattern, self.at)
        if found:
            self.at = found.end()
        return found

    def descend(self, levels: int) -> None:
        self.depth += levels
        if self.depth > MAX_NESTING:
            self.fail(f"nesting passes the limit of {MAX_NESTING}")

    def skip_comments(self) -> None:
        self.take(r"(\(\?#[^)]*\)|\s|#[^\n]*)*" if "x" in self.flags else r"(\(\?#[^)]*\))*")

    def choice(self) -> Node:
        options = [self.series()]
        while self.take(r"\|"):
            options.append(self.series())
        return options[0] if len(options) == 1 else Choice(tuple(options))

    def series(self) -> Node:
        items = []
        self.skip_comments()
        while not self.take(r"(?=[|)]|\Z)"):
            if found := self.take(r"\(\?([imsxu]*)-?([imsx]*)\)"):
                self.set_flags(found)
            else:
                items.append(self.repeated(self.atom()))
            self.skip_comments()
        return items[0] if len(items) == 1 else Series(tuple(items))

    def set_flags(self, found: re.Match[str]) -> None:
        self.flags = (self.flags | {*found[1]}) - {*found[2]}

    def repeated(self, item: Node) -> Node:
        self.skip_comments()
        most: int | None
        if found := self.take(r"[?*+]"):
            least, most = int(found[0] == "+"), 1 if found[0] == "?" else None
        elif found := self.take(r"\{(?!,?\})([0-9]*)(?:,([0-9]*))?\}"):
            least = int(found[1] or 0)
            most = least if found[2] is None else int(found[2]) if found[2] else None
            if most is not None and most < least:
                self.fail("a repeat's maximum is below its minimum")
        else:
            return item
        mode = self.take(r"[?+]")
        return Repeat(item, least, most, mode[0] if mode else "")

    def atom(self) -> Node:
        if self.take(r"(?=[?*+])"):
            self.fail("nothing to repeat")
        if self.take(r"(?=\((?!\?P=))"):
            return self.group()
        if self.take(r"\["):
            return Chars(self.bracket())
        if self.take(r"\."):
            return Chars(EVERYTHING if "s" in self.flags else complement(_NEWLINE))
        if found := self.take(r"\$|\\z"):
            return Peek(_NEWLINE if found[0] == "$" and "m" in self.flags else NOTHING, True)
        if found := self.take(r"\^|\\A"):
            return Verbatim(r"(?<![^\n])" if found[0] == "^" and "m" in self.flags else r"\A")
        if found := self.take(r"\\[bB]"):
            return _word_boundary(found[0] == r"\b")
        if found := self.take(r"\\([1-9][0-9]*)|\\k<(\w+)>|\(\?P=(\w+)\)"):
            case = "i" if "i" in self.flags else ""
            return Verbatim(rf"(?{case}:\g<{found[1] or found[2] or found[3]}>)")
        return Chars(self.named_class() or self.cased(charsets.of([self.literal()])))

    def group(self) -> Node:
        outer_flags, opening = self.flags, None
        if found := self.take(r"\(\?([imsxu]*)-?([imsx]*):"):
            self.set_flags(found)
        elif found := self.take(r"\((\?([=!>]|<[=!]|P?<\w+>)|(?!\?))"):
            opening = found[0]
        else:
            self.fail("unknown kind of group")
        self.descend(1)
        item = self.choice()
        self.descend(-1)
        self.flags = outer_flags
        if not self.take(r"\)"):
            self.fail("missing )")
        if isinstance(item, Chars) and opening in ("(?=", "(?!"):
            negative = opening == "(?!"
            return Peek(complement(item.chars) if negative else item.chars, at_end=negative)
        return Group(opening, item) if opening else item

    def bracket(self) -> CharSet:
        """Parse a class from just after its opening bracket."""
        self.descend(1)
        negated = self.take(r"\^")
        chars = self.members(first=True)
        while operator := self.take(r"&&|--|~~"):
            other = self.members(first=False)
            chars = {
                "&&": difference(chars, complement(other)),
                "--": difference(chars, other),
                "~~": union(difference(chars, other), difference(other, chars)),
            }[operator[0]]
        self.take(r"\]")
        self.descend(-1)
        return complement(chars) if negated else chars

    def members(self, first: bool) -> CharSet:
        classes: list[CharSet] = []
        literals: list[CharSet] = []
        while first or not self.take(r"(?=\]|&&|--|~~)"):
            first = False
            if found := self.take(rf"\[:(\^?)({'|'.join(_POSIX)}):\]"):
                chars = self.cased(charsets.of(_POSIX[found[2]].encode()))
                classes.append(complement(chars) if found[1] else chars)
            elif self.take(r"\["):
                classes.append(self.bracket())
            elif chars := self.named_class():
                classes.append(chars)
            else:
                low = self.literal()
                high = self.literal() if self.take(r"-(?![\]-])") else low
                if high < low:
                    self.fail("a range runs backwards")
                literals.append((low, high + 1))
        return union(*classes, self.cased(union(*literals)))

    def named_class(self) -> CharSet:
        r"""Parse \s, \p{L} or the like, if it comes next."""
        if found := self.take(r"\\([dswDSW])"):
            chars = charsets.shorthand(found[1].lower())
        elif found := self.take(r"\\([pP])(?:(\w)|\{([\w =:.&-]+)\})"):
            chars = self.cased(charsets.unicode_property(found[2] or found[3]))
        else:
            return NOTHING
        return complement(chars) if found[1].isupper() else chars

    def literal(self) -> int:
        hex_ = "[0-9a-fA-F]"
        if found := self.take(rf"\\([xuU]\{{{hex_}+\}}|x{hex_}{{2}}|u{hex_}{{4}}|U{hex_}{{8}})"):
            code_point = int(found[1][1:].strip("{}"), 16)
            if code_point >= charsets.LIMIT:
                self.fail("no such code point")
            return code_point
        if found := self.take(rf"\\([{''.join(_CONTROLS)}])"):
            return _CONTROLS[found[1]]
        if not (found := self.take(r"[^\\]|\\[^0-9A-Za-z<>]")):
            self.fail("unknown escape" if self.at < len(self.pattern) else "missing ]")
        return ord(found[0][-1])

    def cased(self, chars: CharSet) -> CharSet:
        return charsets.ignoring_case(chars) if "i" in self.flags else chars


def _word_boundary(wanted: bool) -> Node:
    word = charsets.shorthand("w")
    before_word, before_other = Peek(word, False), Peek(complement(word), True)
    return Choice(
        (
            Series((Group("(?<=", Chars(word)), before_other if wanted else before_word)),
            Series((Group("(?<!", Chars(word)), before_word if wanted else before_other)),
        )
    )
