"""A vocabulary as plain data: what files are read into and tables are built from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field
from typing import Literal

MAX_TOKENS = 2_000_000
MAX_ID = 2**24 - 1
MAX_TOKEN_BYTES = 2**24

Flag = Literal["lstrip", "rstrip", "single_word", "normalized"]


@dataclass(frozen=True)
class Vocabulary:
    """Everything that decides a text's ids.

    Attributes:
        tokens: The id of each ordinary token.
        patterns: Regexes in tiktoken's dialect. Each splits the pieces of the one before.
        merges: The pairs that merge, earliest first. With None, as in a rank file, any two
            neighbours that spell a token merge, lowest id first.
        whole_pieces: Whether a piece that is a token is that token even if no merges reach it.
        special_tokens: Names that become one id where the caller allows it. Two names may share
            an id, which decodes to the first. A name may share the id of the ordinary token
            that it spells.
        added_tokens: Like special tokens, but always recognised.
        flags: How special and added tokens match, in tokenizer.json's terms.
        nfc: Whether text is normalised to NFC first.
        prefix_space: Whether each segment is made to begin with a space.
        verified: Whether a published hash has shown all this to be valid already.
    """

    tokens: Mapping[bytes, int]
    patterns: tuple[str, ...]
    merges: Sequence[tuple[bytes, bytes]] | None = None
    whole_pieces: bool = True
    special_tokens: Mapping[str, int] = field(default_factory=dict)
    added_tokens: Mapping[str, int] = field(default_factory=dict)
    flags: Mapping[str, tuple[Flag, ...]] = field(default_factory=dict)
    nfc: bool = False
    prefix_space: bool = False
    verified: InitVar[bool] = False

    def __post_init__(self, verified: bool) -> None:
        if verified:
            return
        _check_ids(self.tokens, bytes, "token")
        _check_ids(self.special_tokens, str, "special token")
        _check_ids(self.added_tokens, str, "added token")
        if not self.tokens:
            raise ValueError("the vocabulary has no tokens")
        ids = set(self.tokens.values())
        if len(ids) < len(self.tokens):
            [(shared, _)] = Counter(self.tokens.values()).most_common(1)
            first, second, *_ = (token for token, id_ in self.tokens.items() if id_ == shared)
            raise ValueError(f"duplicate rank: {first!r} and {second!r} both have id {shared}")
        for name, id_ in (*self.special_tokens.items(), *self.added_tokens.items()):
            if not name:
                raise ValueError("a special or added token cannot be empty")
            if self.tokens.get(name.encode()) != id_ and id_ in ids:
                raise ValueError(f"{name!r} has id {id_}, which belongs to another token")


def _check_ids(ids: Mapping[bytes, int] | Mapping[str, int], key_type: type, what: str) -> None:
    if not isinstance(ids, Mapping):
        raise TypeError(f"{what}s must be a mapping to ids, not {type(ids).__name__}")
    if len(ids) > MAX_TOKENS:
        raise ValueError(f"{len(ids):,} {what}s are more than the limit of {MAX_TOKENS:,}")
    for token, id_ in ids.items():
        if not isinstance(token, key_type):
            raise TypeError(f"a {what} must be {key_type.__name__}, not {token!r}")
        if not hasattr(id_, "__index__"):
            raise TypeError(f"the id of {what} {token!r} must be an int, not {id_!r}")
        if not 0 <= id_ <= MAX_ID:
            raise ValueError(f"{what} {token!r} has id {id_}, outside 0 to {MAX_ID:,}")
    if max(map(len, ids), default=0) > MAX_TOKEN_BYTES:
        raise ValueError(f"a {what} is longer than the limit of {MAX_TOKEN_BYTES:,} bytes")
