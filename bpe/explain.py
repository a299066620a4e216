"""How a text became its ids: the pieces, and the merges within each."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from bpe.engine import Engine
from bpe.reference import Pair, merge_steps
from bpe.segments import Names

# Every step lists all of a piece's tokens, so an explanation grows as the square of its length.
MAX_PIECE_BYTES = 4096

_PRIORITIES: WeakKeyDictionary[Engine, dict[Pair, int]] = WeakKeyDictionary()


class Step(NamedTuple):
    """A piece's tokens at one moment.

    Attributes:
        kind: "bytes" at the start, "merge" after a merge, "whole" where the piece is a token that
            its merges do not reach, and "added" for a token that is cut out before the pre-split.
        tokens: The tokens after this step.
        merge: For a merge, its index in `Encoding.merges`.
        at: For a merge, the index in `tokens` of the token that it made.
    """

    kind: Literal["bytes", "merge", "whole", "added"]
    tokens: list[bytes]
    merge: int | None = None
    at: int | None = None


class Explanation(NamedTuple):
    """One piece of a text. The tokens of the last step are those of `ids`."""

    piece: str
    steps: list[Step]
    ids: list[int]


def explain(engine: Engine, text: str, allowed_special: Names = ()) -> list[Explanation]:
    """Return each piece of `text` with its merges, step by step."""
    return [explain_piece(engine, piece) for piece in pieces(engine, text, allowed_special)]


def pieces(engine: Engine, text: str, allowed_special: Names = ()) -> Iterator[bytes | int]:
    """Yield the bytes of each piece, and the id of each added or special token between them."""
    for part in engine._parts(text, allowed_special):
        if isinstance(part, str):
            yield from map(str.encode, engine._splitter.split(part))
        else:
            yield part


def explain_piece(
    engine: Engine, piece: bytes | int, max_bytes: int = MAX_PIECE_BYTES
) -> Explanation:
    """Return the steps of one of `pieces`."""
    if isinstance(piece, int):
        name = engine.decode_single_token_bytes(piece)
        return Explanation(name.decode(), [Step("added", [name])], [piece])
    if len(piece) > max_bytes:
        raise ValueError(
            f"a piece of {len(piece):,} bytes is too long to explain: the limit is {max_bytes:,}"
        )
    ids = engine._encode_single_piece(piece)
    priorities = _priorities(engine)
    states = list(merge_steps(piece, priorities))
    steps = [Step("bytes", states[0])]
    for before, after in pairwise(states):
        at = next(at for at, token in enumerate(after) if token != before[at])
        steps.append(Step("merge", after, priorities[before[at], before[at + 1]], at))
    if len(ids) == 1 < len(states[-1]):
        steps.append(Step("whole", [piece]))
    return Explanation(piece.decode(), steps, ids)


def _priorities(engine: Engine) -> dict[Pair, int]:
    if engine not in _PRIORITIES:
        _PRIORITIES[engine] = {pair: index for index, pair in enumerate(engine._merges)}
    return _PRIORITIES[engine]
