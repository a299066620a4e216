"""Compile a `Vocabulary` into the tables that the encoder runs on, and get it back from them.

Tables are a dict of buffers and plain values, so that bpe.table_cache can keep them in a file.
"""

from __future__ import annotations

import struct
from array import array
from itertools import compress, pairwise
from typing import Any

from bpe import _tables
from bpe.pretokenize.automaton import compile_patterns
from bpe.vocabulary import MAX_ID, MAX_TOKENS, Vocabulary

Tables = dict[str, Any]

_BYTES = [bytes([byte]) for byte in range(256)]


def compile_tables(vocabulary: Vocabulary) -> Tables:
    automata = compile_patterns(vocabulary.patterns)
    if automata is None:
        from bpe.pretokenize.backtracking import compile_pattern

        for pattern in vocabulary.patterns:
            compile_pattern(pattern)  # so that a bad one fails now
    tokens = vocabulary.tokens
    special = {str(name): int(id_) for name, id_ in vocabulary.special_tokens.items()}
    added = {str(name): int(id_) for name, id_ in vocabulary.added_tokens.items()}
    names = [*special.items(), *added.items()]
    by_id: list[bytes | None] = [None] * (max([*tokens.values(), *dict(names).values()]) + 1)
    for token, id_ in tokens.items():
        by_id[id_] = token
    made_ids, left_lengths = _merge_order(vocabulary, by_id)
    symbols = [*_BYTES, *filter(None, map(by_id.__getitem__, made_ids))]
    symbol_ids = array(
        "I", [tokens.get(byte, MAX_ID + 1 + ord(byte)) for byte in _BYTES] + made_ids
    )
    tables, reached = _tables.merge_tables(symbols, left_lengths)
    unreachable = {}
    byte_count = sum(map(tokens.__contains__, _BYTES))
    if vocabulary.whole_pieces and reached.count(True) + byte_count < len(tokens):
        merged = set(compress(symbols, reached))
        unreachable = {t: int(id_) for t, id_ in tokens.items() if len(t) > 1 and t not in merged}

    name_only_ids = sorted({id_ for _, id_ in names if by_id[id_] is None})
    for name, id_ in reversed(names):
        by_id[id_] = name.encode()

    return {
        **tables,
        **_tables.token_tables(by_id),
        **_tables.id_tables(symbols, symbol_ids.tobytes(), reached),
        "unreachable": unreachable,
        "automata": automata and tuple(automata),
        "patterns": tuple(vocabulary.patterns),
        "by_rank": vocabulary.merges is None,
        "whole_pieces": vocabulary.whole_pieces,
        "special_tokens": special,
        "added_tokens": added,
        "name_only_ids": name_only_ids,
        "flags": dict(vocabulary.flags),
        "nfc": vocabulary.nfc,
        "prefix_space": vocabulary.prefix_space,
    }


def recover_vocabulary(tables: Tables) -> Vocabulary:
    """Return the vocabulary that `tables` came from, less any merges that can never apply."""
    names = set(tables["name_only_ids"])
    tokens = {
        token: id_
        for id_, token in enumerate(_tokens_by_id(tables))
        if (token or id_ == tables["empty_token"]) and id_ not in names
    }
    rules = ("whole_pieces", "special_tokens", "added_tokens", "flags", "nfc", "prefix_space")
    merges = None if tables["by_rank"] else merges_in(tables)
    return Vocabulary(tokens, tables["patterns"], merges, **{rule: tables[rule] for rule in rules})


def merges_in(tables: Tables) -> list[tuple[bytes, bytes]]:
    """Return the merges that can ever apply, earliest first: one for each token they reach."""
    by_id = _tokens_by_id(tables)
    merges = struct.iter_unpack("II", _tables.merge_list(tables))
    return [(by_id[id_][:split], by_id[id_][split:]) for id_, split in merges]


def applied_merges(vocabulary: Vocabulary) -> list[tuple[bytes, bytes]]:
    return merges_in(compile_tables(vocabulary))


def _merge_order(
    vocabulary: Vocabulary, by_id: list[bytes | None]
) -> tuple[list[int], list[int] | None]:
    """Return the id that each merge makes and, unless any will do, the length of its left token."""
    if vocabulary.merges is None:
        return [id_ for id_, token in enumerate(by_id) if token and len(token) > 1], None
    if len(vocabulary.merges) > MAX_TOKENS:
        raise ValueError(f"there are more merges than the limit of {MAX_TOKENS:,}")
    # As in Hugging Face's tokenizers, a pair that is listed twice counts where it is last.
    merges = [*dict.fromkeys(reversed(vocabulary.merges))][::-1]
    ids = [
        vocabulary.tokens.get(left + right, -1) if left and right else -1 for left, right in merges
    ]
    if -1 in ids:
        pair = merges[ids.index(-1)]
        raise ValueError(f"the merge {pair} does not make a token of the vocabulary")
    return ids, [len(left) for left, _ in merges]


def _tokens_by_id(tables: Tables) -> list[bytes]:
    joined = bytes(tables["token_bytes"])
    offsets = memoryview(tables["token_offsets"]).cast("I")
    return [joined[start:end] for start, end in pairwise(offsets)]
