"""Cut a vocabulary back to its earlier merges."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace

from bpe.vocabulary import Vocabulary


def shrink(vocabulary: Vocabulary, merges: Sequence[tuple[bytes, bytes]], size: int) -> Vocabulary:
    """Keep the ids below `size`, less room for the special tokens that follow the last merge."""
    size = operator.index(size)
    tokens = vocabulary.tokens
    made = [tokens[left + right] for left, right in merges]
    parts = [max(tokens.get(left, 0), tokens.get(right, 0)) for left, right in merges]
    last_byte = max(tokens.get(bytes([byte]), 0) for byte in range(256))
    if made != sorted(made) or (made and made[0] < last_byte) or any(map(operator.gt, parts, made)):
        raise ValueError("this vocabulary cannot be shrunk: its ids are not in merge order")

    names = {**vocabulary.added_tokens, **vocabulary.special_tokens}
    named_ids = set(names.values())
    last_token = max(id_ for id_ in tokens.values() if id_ not in named_ids)
    trailing = sorted(id_ for id_ in named_ids if id_ > last_token)
    smallest, largest = last_byte + 1 + len(trailing), max([last_token, *trailing]) + 1
    if not smallest <= size <= largest:
        raise ValueError(f"vocab_size must be from {smallest:,} to {largest:,}, not {size:,}")
    if size == largest:
        return vocabulary

    limit = size - len(trailing)
    new_ids = {id_: id_ for id_ in named_ids if id_ < limit}
    new_ids |= {id_: new_id for new_id, id_ in enumerate(trailing, limit)}
    if lost := [name for name, id_ in names.items() if id_ not in new_ids]:
        raise ValueError(f"vocab_size {size:,} would lose the special token {lost[0]!r}")
    return replace(
        vocabulary,
        tokens={t: new_ids.get(i, i) for t, i in tokens.items() if i < limit or i in new_ids},
        merges=[pair for pair, id_ in zip(merges, made, strict=True) if id_ < limit],
        special_tokens={name: new_ids[id_] for name, id_ in vocabulary.special_tokens.items()},
        added_tokens={name: new_ids[id_] for name, id_ in vocabulary.added_tokens.items()},
    )
