"""Tell from its contents which format a vocabulary file has, and read it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from bpe.formats import merges_txt, ranks, tekken, tokenizer_json
from bpe.text import decode_text
from bpe.vocabulary import MAX_TOKENS, Vocabulary

# How files begin that people mistake for a byte-level vocabulary.
_OTHER_FILES = {
    rb"\n[\x01-\x7f]\n[\x01-\x7f].{1,127}\x15": "a SentencePiece model, not byte-level BPE",
    rb"\[PAD\]\s": "a WordPiece vocabulary, not byte-level BPE",
    rb"GGUF": "a GGUF model: load the tokenizer.json that it was made from",
    rb"version https://git-lfs": "a Git LFS pointer: run `git lfs pull` to get the file itself",
    rb"\x1f\x8b|PK\x03\x04": "compressed: unpack it first",
    rb"\s*<(?i:!doctype|html)": "a web page: download the raw file",
    rb"\s*$": "empty",
}


class _Outline(msgspec.Struct):
    """What tells the JSON formats apart. In a vocab.json, these keys would be tokens."""

    model: msgspec.Raw = msgspec.Raw()
    config: msgspec.Raw = msgspec.Raw()


def read(
    source: str,
    data: bytes,
    companions: Mapping[str, bytes],
    pattern: str | None,
    special_tokens: Mapping[str, int] | None,
) -> Vocabulary:
    """Return the vocabulary in `data`. `companions` are the files that go with a vocab.json."""
    for start, what in _OTHER_FILES.items():
        if re.match(start, data, re.DOTALL):
            raise ValueError(f"cannot load {source}: it is {what}")
    text = decode_text(data, source)
    texts = {name: decode_text(contents, name) for name, contents in companions.items()}
    try:
        if not re.match(r"\s*\{", text):
            return ranks.read(text, pattern, special_tokens)
        vocabulary = _read_json(text, texts, pattern)
        if pattern and vocabulary.patterns != (pattern,):
            raise ValueError("it has a pattern of its own, which is not the one given")
        return with_special_tokens(vocabulary, special_tokens or {})
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"cannot load {source}: {error}") from None


def _read_json(text: str, companions: dict[str, str], pattern: str | None) -> Vocabulary:
    # Counted before parsing, since a parsed value takes far more memory than its text.
    for contents in text, *companions.values():
        if max(contents.count(","), contents.count("\n") // 2) > 5 * MAX_TOKENS:
            raise ValueError(f"it has more entries than the limit of {MAX_TOKENS:,} tokens allows")
    outline = msgspec.json.decode(text, type=_Outline)
    if bytes(outline.model)[:1] == b"{":
        return tokenizer_json.read(tokenizer_json.parse(text))
    if bytes(outline.config)[:1] == b"{":
        return tekken.read(text)
    if "merges.txt" in companions:
        return merges_txt.read(companions | {"vocab.json": text}, pattern)
    raise ValueError("it is not a tokenizer.json, a tekken.json, or a vocab.json beside merges.txt")


def with_special_tokens(vocabulary: Vocabulary, special_tokens: Mapping[str, int]) -> Vocabulary:
    """Return the vocabulary with more special tokens. Those that it has must keep their ids."""
    if not special_tokens:
        return vocabulary
    own = {**vocabulary.special_tokens, **vocabulary.added_tokens}
    for name, id_ in special_tokens.items():
        if own.get(name, id_) != id_:
            raise ValueError(f"{name!r} already has the id {own[name]}, not {id_}")
    return replace(
        vocabulary,
        special_tokens={**vocabulary.special_tokens, **special_tokens},
        added_tokens={k: v for k, v in vocabulary.added_tokens.items() if k not in special_tokens},
    )
