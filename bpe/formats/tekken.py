"""Mistral's tekken.json: ranks in JSON, with the special tokens on the first ids."""

from __future__ import annotations

from typing import Annotated

import msgspec

from bpe.vocabulary import MAX_TOKENS, Vocabulary

_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_TOKENS)]

# Early files do not list their special tokens.
_UNLISTED = """
    <unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS]
    [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX]
    [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]
"""


class _Config(msgspec.Struct):
    pattern: str
    default_vocab_size: _Count
    default_num_special_tokens: _Count


class _Token(msgspec.Struct, gc=False):
    rank: int
    token_bytes: bytes


class _SpecialToken(msgspec.Struct):
    rank: int
    token_str: str


class _File(msgspec.Struct):
    config: _Config
    vocab: list[_Token]
    special_tokens: list[_SpecialToken] | None = None


def read(text: str) -> Vocabulary:
    file = msgspec.json.decode(text, type=_File)
    reserved = file.config.default_num_special_tokens
    size = file.config.default_vocab_size - reserved
    # The file lists more tokens than the model has.
    tokens = {token.token_bytes: token.rank + reserved for token in file.vocab[:size]}
    if len(tokens) != size:
        raise ValueError(f"it has {len(tokens):,} distinct tokens where its config says {size:,}")

    if file.special_tokens is None:
        names = dict(enumerate(_UNLISTED.split()))
    else:
        names = {token.rank: token.token_str for token in file.special_tokens}
    special_tokens = {names.get(id_, f"<SPECIAL_{id_}>"): id_ for id_ in range(reserved)}
    return Vocabulary(tokens, (file.config.pattern,), special_tokens=special_tokens)
