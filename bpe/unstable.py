"""Text that may go on: which ids could change with what follows. The results are tiktoken's."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Protocol

from bpe.pretokenize import charsets


class _Codec(Hashable, Protocol):
    def encode_ordinary(self, text: str) -> list[int]: ...
    def decode_bytes(self, tokens: list[int]) -> bytes: ...
    def decode_single_token_bytes(self, token: int) -> bytes: ...
    def token_byte_values(self) -> list[bytes]: ...
    def encode_single_token(self, text_or_bytes: bytes) -> int: ...
    def _encode_single_piece(self, text_or_bytes: bytes, *, whole: bool = ...) -> list[int]: ...


def complete(
    enc: _Codec, ids: list[int], last_piece_tokens: int
) -> tuple[list[int], list[list[int]]]:
    """Return the ids that no further text can change, and the ways in which the rest may begin."""
    stable, rest = _divide(enc, ids, last_piece_tokens)
    if not rest:
        return stable, []
    tokens, longest = _sorted_tokens(enc)
    completions: set[tuple[int, ...]] = set()
    completions |= {(enc.encode_single_token(token),) for token in _beginning_with(tokens, rest)}

    # The token that reaches past the end of the text may begin at any byte within its own length.
    for cut in range(max(1, len(rest) - longest), len(rest)):
        for token in _beginning_with(tokens, rest[cut:]):
            encoded = _encode_whole(enc, rest[:cut] + token)
            ends = list(accumulate(len(enc.decode_single_token_bytes(id_)) for id_ in encoded))
            completions.add(tuple(encoded[: bisect_left(ends, len(rest)) + 1]))

    # A word that follows would take the last white-space character for itself.
    last = rest.decode(errors="replace")[-1]
    head = rest.removesuffix(last.encode())
    if head and charsets.contains(charsets.shorthand("s"), ord(last)):
        parts = (enc._encode_single_piece(part, whole=False) for part in (head, last.encode()))
        completions.add(tuple(id_ for part in parts for id_ in part))
    return stable, [list(completion) for completion in sorted(completions)]


def encode_with_tail(enc: _Codec, ids: list[int], last_piece_tokens: int, tail: bytes) -> list[int]:
    """Append bytes that are not UTF-8, as if they went on from the text's last piece."""
    stable, rest = _divide(enc, ids, last_piece_tokens)
    return stable + enc._encode_single_piece(rest + tail)


def _divide(enc: _Codec, ids: list[int], last_piece_tokens: int) -> tuple[list[int], bytes]:
    """Return the stable ids, and the bytes of the others."""

    def is_blank(index: int) -> bool:
        return not enc.decode_single_token_bytes(ids[index]).strip(b" \n\t")

    start = len(ids) - last_piece_tokens
    # More text can join pieces of white space that are now apart.
    if last_piece_tokens and is_blank(start):
        while start and is_blank(start - 1):
            start -= 1
    return ids[:start], enc.decode_bytes(ids[start:])


@lru_cache(maxsize=2)
def _sorted_tokens(enc: _Codec) -> tuple[list[bytes], int]:
    """Return the tokens in order, and the length of the longest."""
    tokens = enc.token_byte_values()
    return tokens, max(map(len, tokens))


def _beginning_with(sorted_tokens: list[bytes], prefix: bytes) -> Iterator[bytes]:
    for index in range(bisect_left(sorted_tokens, prefix), len(sorted_tokens)):
        if not sorted_tokens[index].startswith(prefix):
            return
        yield sorted_tokens[index]


def _encode_whole(enc: _Codec, data: bytes) -> list[int]:
    try:
        return enc.encode_ordinary(data.decode())
    except UnicodeDecodeError:
        return enc._encode_single_piece(data, whole=False)
