"""From a caller's arguments to the manifest of the run that they ask for."""

from __future__ import annotations

import operator
import os
from contextlib import suppress

from bpe.corpus import Corpus, File
from bpe.encoding import Encoding
from bpe.shards.layouts import INT32_MAX, LAYOUTS
from bpe.shards.manifest import Input, Options

_EOT_NAMES = ("<|endoftext|>", "<|end_of_text|>")


def settle_options(
    corpus: Corpus,
    encoding: Encoding,
    format: str,
    shard_size: int,
    val_tokens: int | None,
    name: str,
    eot_token: str | int | None,
    skip_bad_records: bool,
) -> Options:
    """Check the arguments, and fill in what follows from the format and the vocabulary."""
    if not isinstance(corpus, Corpus):
        raise TypeError(f"corpus must be a bpe.Corpus(path), not {type(corpus).__name__}")
    if not isinstance(encoding, Encoding):
        raise TypeError(f"encoding must be a bpe.Encoding, not {type(encoding).__name__}")
    if format not in LAYOUTS:
        raise ValueError(f"unknown shard format {format!r}; choose from {', '.join(LAYOUTS)}")
    if val_tokens is None:
        val_tokens = shard_size if format == "llmc" else 0
    shard_size, val_tokens = operator.index(shard_size), operator.index(val_tokens)
    if shard_size < 0 or val_tokens < 0:
        raise ValueError("the shard size and the number of validation tokens cannot be negative")
    if format == "llmc" and not 0 < shard_size <= INT32_MAX:
        raise ValueError(f"an llm.c shard holds 1 to {INT32_MAX:,} tokens, not {shard_size:,}")
    if not name or os.path.basename(name) != name:
        raise ValueError(f"the shards' name must be a plain file name, not {name!r}")
    eot_id = _eot_id(encoding, eot_token)
    narrow = max(encoding.n_vocab, eot_id + 1) <= LAYOUTS[format].max_narrow
    return Options(
        format=format,
        dtype="uint16" if narrow else LAYOUTS[format].wide,
        eot_token=eot_id,
        shard_size=shard_size,
        val_tokens=val_tokens,
        name=name,
        field=corpus.field,
        charset=corpus.charset,
        skip_bad_records=bool(skip_bad_records),
    )


def _eot_id(encoding: Encoding, token: str | int | None) -> int:
    if token is not None and not isinstance(token, str):
        if not 0 <= operator.index(token) <= encoding.n_vocab:
            raise ValueError(f"the end-of-text id must be 0 to {encoding.n_vocab}, not {token}")
        return int(token)
    for name in _EOT_NAMES if token is None else [token]:
        if name in encoding._special_tokens:  # without listing the other tokens, which is slow
            return encoding._special_tokens[name]
        with suppress(KeyError):
            return encoding.encode_single_token(name)
    examples = ", ".join(sorted(encoding.special_tokens_set)[:5])
    raise ValueError(
        f"the vocabulary has no {'end-of-text token' if token is None else f'token {token!r}'}: "
        f"pass --eot-token (eot_token=) with {encoding.n_vocab} for a new id, or with a token's "
        f"id or text{examples and f', such as {examples}'}"
    )


def describe_inputs(files: list[File]) -> list[Input]:
    inputs = []
    for file in files:
        status = None if file.size is None else os.stat(file.location)
        size, modified = (status.st_size, status.st_mtime_ns) if status else (None, None)
        inputs.append(Input(os.path.normpath(file.path), file.format, size, modified))
    return inputs
