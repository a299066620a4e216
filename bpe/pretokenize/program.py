"""Turn a pattern's tree into a program: a nondeterministic automaton with ordered choices."""

from typing import NamedTuple

from bpe.pretokenize import charsets, syntax
from bpe.pretokenize.charsets import CharSet

MAX_INSTRUCTIONS = 2000


class Unsupported(Exception):
    """The pattern is valid, but needs a backtracking engine."""


class Consume(NamedTuple):
    chars: CharSet
    then: int


class Require(NamedTuple):
    chars: CharSet
    at_end: bool
    then: int


class Fork(NamedTuple):
    """Try each target, the first preferred."""

    targets: tuple[int, ...]


class Accept(NamedTuple):
    unmatched: bool


Instruction = Consume | Require | Fork | Accept


class Program:
    """A pattern, then a last choice that takes any one character, so that a match always exists."""

    def __init__(self, tree: syntax.Node) -> None:
        self.instructions: list[Instruction] = []
        pattern = self._compile(tree, self._add(Accept(unmatched=False)))
        any_character = self._add(Consume(charsets.EVERYTHING, self._add(Accept(unmatched=True))))
        self.start = self._add(Fork((pattern, any_character)))

    def _add(self, instruction: Instruction) -> int:
        if len(self.instructions) == MAX_INSTRUCTIONS:
            raise Unsupported
        self.instructions.append(instruction)
        return len(self.instructions) - 1

    def _compile(self, node: syntax.Node, then: int) -> int:
        """Add instructions that match `node` and go on at `then`; return the first."""
        match node:
            case syntax.Chars(chars):
                return self._add(Consume(chars, then))
            case syntax.Peek(chars, at_end):
                return self._add(Require(chars, at_end, then))
            case syntax.Series(items):
                for item in reversed(items):
                    then = self._compile(item, then)
                return then
            case syntax.Choice(items):
                return self._add(Fork(tuple(self._compile(item, then) for item in items)))
            case syntax.Group(opening, item) if opening not in ("(?>", *syntax.LOOKAROUNDS):
                return self._compile(item, then)
            case syntax.Repeat(item, _, most) if most == 1 or not syntax.can_be_empty(item):
                return self._repeat(node, then)
        raise Unsupported

    def _repeat(self, node: syntax.Repeat, then: int) -> int:
        leave = then
        if node.mode == "+":
            if not isinstance(node.item, syntax.Chars):
                raise Unsupported
            # A possessive repeat may stop early only where it could not go on.
            leave = self._add(Require(charsets.complement(node.item.chars), True, then))

        def again_or_leave(after: int) -> Fork:
            again = self._compile(node.item, after)
            return Fork((leave, again) if node.mode == "?" else (again, leave))

        if node.most is None:
            then = self._add(Fork(()))
            self.instructions[then] = again_or_leave(then)
        else:
            for _ in range(node.most - node.least):
                then = self._add(again_or_leave(then))
        for _ in range(node.least):
            then = self._compile(node.item, then)
        return then
