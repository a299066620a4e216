"""Byte-pair encoding in plain loops, after Sennrich, Haddow and Birch (2016).

This is the definition: the tests hold the fast trainer and encoder to the same results.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

Pair = tuple[bytes, bytes]


def train(
    piece_counts: Mapping[bytes, int], min_frequency: int = 2, max_token_length: int | None = None
) -> Iterator[tuple[Pair, int]]:
    """Yield each merge with its count, until no pair is frequent enough."""
    ids = {bytes([byte]): byte for byte in range(256)}
    words = [(to_bytes(piece), count) for piece, count in piece_counts.items()]
    while True:
        counts: Counter[Pair] = Counter()
        for tokens, count in words:
            for left, right in pairwise(tokens):
                if max_token_length is None or len(left + right) <= max_token_length:
                    counts[left, right] += count
        # The most frequent pair wins. On a tie, the one with the lowest ids does.
        best = min(counts, key=lambda p: (-counts[p], ids[p[0]], ids[p[1]]), default=None)
        if best is None or counts[best] < max(min_frequency, 1):
            return
        yield best, counts[best]
        ids[best[0] + best[1]] = len(ids)
        words = [(merge_all(tokens, best), count) for tokens, count in words]


def merge_all(tokens: Sequence[bytes], pair: Pair) -> list[bytes]:
    """Join every occurrence of `pair`, from left to right."""
    merged: list[bytes] = []
    for token in tokens:
        if merged and (merged[-1], token) == pair:
            merged[-1] += token
        else:
            merged.append(token)
    return merged


def merge_steps(piece: bytes, priorities: Mapping[Pair, int]) -> Iterator[list[bytes]]:
    """Yield the tokens of a piece at the start, and again after each merge."""
    tokens = to_bytes(piece)
    while True:
        yield tokens
        offers = [(priorities[p], at) for at, p in enumerate(pairwise(tokens)) if p in priorities]
        if not offers:
            return
        _, at = min(offers)  # the merge that was learned first, and its leftmost occurrence
        tokens = [*tokens[:at], tokens[at] + tokens[at + 1], *tokens[at + 2 :]]


def encode(pieces: Sequence[bytes], merges: Sequence[Pair]) -> list[bytes]:
    """Return the tokens of a text that has been cut into pieces."""
    priorities = {pair: priority for priority, pair in enumerate(merges)}
    return [token for piece in pieces for token in [*merge_steps(piece, priorities)][-1]]


def to_bytes(piece: bytes) -> list[bytes]:
    return [bytes([byte]) for byte in piece]
