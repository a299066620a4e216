"""Compile patterns into automata that find all piece boundaries in one pass, never going back.

A backtracking engine tries for a longer match, fails, and returns to where it last matched. Here
the next match is attempted from that place in the meantime. So a state is a stack of attempts,
each begun where the one below last matched, and the output is a stack of boundaries. When an
attempt matches again, those above it are dropped with their boundaries, and a new one begins.

The top attempt always matches after one character (see `Program`), so every step is the same:
move the top of the output by some `delta`, and write the current position there.
"""

from array import array
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from bpe.pretokenize import charsets, syntax
from bpe.pretokenize.program import Accept, Consume, Fork, Program, Require, Unsupported

MAX_CLASSES = 127
MAX_STACK = 32
MAX_STATES = 2000
MAX_PAIR_STEPS = 2**20  # the splitter tabulates each state on each pair of classes

Threads = tuple[int, ...]  # an attempt: where in the program it may be, best first
Stack = tuple[Threads, ...]


class Step(NamedTuple):
    """What a state does on seeing the next character, or the end of the text."""

    state: int
    delta: int
    unmatched: bool  # the piece that ends here is a character that the pattern does not match


Table = list[list[Step]]  # by state, from the start; then by class, with the end of the text last


class Automata(NamedTuple):
    """The arguments of the compiled `Splitter`."""

    class_count: int
    run_starts: bytes  # uint32: the code points at which the class changes
    run_classes: bytes
    stages: tuple[tuple[bytes, bytes], ...]  # each pattern's steps as int32, and its clean cuts
    safe_cuts: bytes  # by the classes on either side: whether a cut there changes no piece


@lru_cache(maxsize=32)
def compile_patterns(patterns: tuple[str, ...]) -> Automata | None:
    """Return the automata for a series of patterns, or None if one needs backtracking."""
    trees = [syntax.parse(pattern) for pattern in patterns]
    try:
        programs = [Program(tree) for tree in trees]
        run_starts, run_classes, samples = _find_classes(programs)
        tables = [_minimise(_determinise(program, samples)) for program in programs]
    except Unsupported:
        return None
    tables, renumbered = _join_classes(tables)
    class_count = max(renumbered) + 1
    if sum(map(len, tables)) * class_count**2 > MAX_PAIR_STEPS:
        return None

    # A cut is safe if some pattern always ends a piece there, and it disturbs none before that.
    stages, safe = [], bytes(class_count**2)
    for table in reversed(tables):
        clean, final = _find_cuts(table)
        safe = bytes(c and (f or s) for c, f, s in zip(clean, final, safe, strict=True))
        steps = array("i", (number for row in table for step in row for number in step))
        stages.append((steps.tobytes(), clean))
    starts = array("I", run_starts).tobytes()
    classes = bytes(renumbered[cls] for cls in run_classes)
    return Automata(class_count, starts, classes, tuple(reversed(stages)), safe)


def _find_classes(programs: Sequence[Program]) -> tuple[list[int], list[int], list[int]]:
    """Group the code points that no pattern tells apart; also return a member of each class."""
    instructions = (each for program in programs for each in program.instructions)
    sets = dict.fromkeys(each.chars for each in instructions if isinstance(each, Consume | Require))
    flips: dict[int, int] = {}
    for bit, chars in enumerate(sets):
        for code_point in chars:
            flips[code_point] = flips.get(code_point, 0) | 1 << bit
    run_starts = sorted(flips)[:-1]
    samples: list[int] = []
    run_classes, membership = [], 0
    classes: dict[int, int] = {}
    for start in run_starts:
        membership ^= flips[start]
        if membership not in classes:
            classes[membership] = len(samples)
            samples.append(start)
        run_classes.append(classes[membership])
    if len(samples) > MAX_CLASSES:
        raise Unsupported
    return run_starts, run_classes, samples


def _advance(program: Program, threads: Threads, char: int | None) -> tuple[Accept | None, Threads]:
    """Return the match that ends just before `char`, if any, and the threads that outrank it."""
    pending, seen, survivors = list(reversed(threads)), set(), []
    accepted = None
    while pending and accepted is None:
        thread = pending.pop()
        if thread in seen:
            continue
        seen.add(thread)
        match instruction := program.instructions[thread]:
            case Consume(chars, then):
                if char is not None and charsets.contains(chars, char):
                    survivors.append(then)
            case Require(chars, at_end, then):
                if at_end if char is None else charsets.contains(chars, char):
                    pending.append(then)
            case Fork(targets):
                pending += reversed(targets)
            case Accept():
                accepted = instruction
    return accepted, tuple(dict.fromkeys(survivors))


def _determinise(program: Program, samples: list[int]) -> Table:
    advance = cache(lambda threads, char: _advance(program, threads, char))
    stacks: list[Stack] = [()]
    numbers = {stacks[0]: 0}

    @cache
    def will_match(threads: Threads) -> bool:
        """Whether the attempt matches sooner or later, whatever follows."""
        waiting = [threads]
        for each in waiting:  # the list grows
            if advance(each, None)[0] is None or len(waiting) > MAX_STATES:
                return False
            outcomes = {advance(each, char) for char in samples}
            waiting += {later for accepted, later in outcomes if accepted is None} - {*waiting}
        return True

    def step(stack: Stack, char: int | None) -> Step:
        kept: list[Threads] = []
        delta, unmatched = 0, False
        for threads in stack:
            accepted, survivors = advance(threads, char)
            if will_match(survivors):  # then those above it are doomed: drop them now
                accepted = Accept(unmatched=False)
            if survivors or kept:  # the boundary of a finished attempt at the bottom is final
                kept.append(survivors)
            delta += 1
            if accepted is not None:
                delta, unmatched = delta - len(stack) + 1, accepted.unmatched
                break
        after = () if char is None else (*kept, advance((program.start,), char)[1])
        if after not in numbers:
            if len(after) > MAX_STACK or len(stacks) == MAX_STATES:
                raise Unsupported
            numbers[after] = len(stacks)
            stacks.append(after)
        return Step(numbers[after], delta, unmatched)

    return [[step(stack, char) for char in (*samples, None)] for stack in stacks]  # stacks grows


def _minimise(table: Table) -> Table:
    """Join the states that give the same output on every text."""
    groups, count = [0] * len(table), 1
    while True:
        rows: dict[tuple[tuple[int, int, bool], ...], int] = {}
        groups = [
            rows.setdefault(tuple((groups[to], delta, mark) for to, delta, mark in row), len(rows))
            for row in table
        ]
        if len(rows) == count:
            return [[Step(*step) for step in row] for row in rows]
        count = len(rows)


def _join_classes(tables: list[Table]) -> tuple[list[Table], list[int]]:
    """Join the classes on which every state acts alike; also return each one's new number."""
    *columns, _ = zip(*(row for table in tables for row in table), strict=True)
    distinct = list(dict.fromkeys(columns))
    kept = [*map(columns.index, distinct), -1]
    joined = [[[row[cls] for cls in kept] for row in table] for table in tables]
    return joined, list(map(distinct.index, columns))


def _find_cuts(table: Table) -> tuple[bytes, bytes]:
    """For each pair of classes, say whether a cut between them is clean, and whether it is final.

    At a clean cut, every state acts as at the end of the text and goes on as from the start.
    It is final unless the characters on both sides may be unmatched, and so belong to one piece.
    """
    classes = range(len(table[0]) - 1)
    after = [[table[state] for state in {row[cls].state for row in table}] for cls in classes]
    clean, final = bytearray(), bytearray()
    for left, right in product(classes, classes):
        fresh = table[0][right].state
        clean.append(all(row[right] == (fresh, *row[-1][1:]) for row in after[left]))
        final.append(
            not any(row[-1].unmatched for row in after[left])
            or not any(step.unmatched for step in table[fresh])
        )
    return bytes(clean), bytes(final)
