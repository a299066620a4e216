"""Each tokenizer's fastest call for each job. Peers get local files, so none downloads anything."""

from __future__ import annotations

import base64
import importlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Files(NamedTuple):
    """One vocabulary in every form that it has."""

    name: str
    pickled: Path
    json: Path | None
    ranks: Path | None
    pattern: str | None


class Calls(NamedTuple):
    encode: Callable[[str], Any] | None = None  # a text to a list of ids
    batch: Callable[[list[str]], Any] | None = None  # texts to arrays, in whatever form
    flatten: Callable[[Any], Any] = lambda ids: ids  # that form to one buffer of uint32; untimed
    decode: Callable[[list[int]], str] | None = None


def _bpe(_: Any, files: Files) -> Calls:
    enc = pickle.loads(files.pickled.read_bytes())
    return Calls(enc.encode_ordinary, enc.encode_batch_to_numpy, lambda out: out[0], enc.decode)


def _bpe_default(_: Any, files: Files) -> Calls:
    return Calls(pickle.loads(files.pickled.read_bytes()).encode)


def _bpe_count(_: Any, files: Files) -> Calls:
    return Calls(pickle.loads(files.pickled.read_bytes()).count)


def _tiktoken(tiktoken: Any, files: Files) -> Calls:
    lines = map(bytes.split, _need(files.ranks).read_bytes().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    enc = tiktoken.Encoding("", pat_str=files.pattern, mergeable_ranks=ranks, special_tokens={})
    return Calls(
        enc.encode_ordinary, lambda texts: [*map(enc.encode_to_numpy, texts)], b"".join, enc.decode
    )


def _fastokens(fastokens: Any, files: Files) -> Calls:
    if files.ranks and files.name in ("cl100k_base", "o200k_base"):  # by name it is much faster
        enc = fastokens.Tokenizer.from_tiktoken(str(files.ranks), None, {}, files.name)
    elif files.ranks:
        enc = fastokens.Tokenizer.from_tiktoken(str(files.ranks), files.pattern, {})
    else:
        enc = fastokens.Tokenizer.from_file(str(_need(files.json)))
    encode = enc.encode_ordinary
    return Calls(lambda text: encode(text).ids, enc.encode_batch_flat, lambda o: o[0], enc.decode)


def _gigatoken(gigatoken: Any, files: Files) -> Calls:
    if files.ranks and files.name in ("r50k_base", "cl100k_base", "o200k_base"):
        enc = gigatoken.Tokenizer.from_tiktoken(files.ranks, special_tokens={})
    else:
        enc = gigatoken.Tokenizer.from_json(_need(files.json).read_bytes())
    awkward = importlib.import_module("awkward")
    return Calls(
        lambda text: enc.encode(text).tolist(),
        enc.encode_batch,
        lambda out: awkward.to_numpy(awkward.flatten(out)),
        lambda ids: enc.decode(ids).decode(),
    )


def _toktok(toktok: Any, files: Files) -> Calls:
    enc = toktok._encoding(files.name)  # it carries its own copies of a few vocabularies
    return Calls(enc.encode_ordinary, enc.encode_batch_to_numpy, lambda out: out[0], enc.decode)


def _splintr(splintr: Any, files: Files) -> Calls:
    # Its own spellings of the published patterns take a faster path.
    pattern = getattr(splintr, f"{files.name.upper()}_PATTERN", files.pattern)
    enc = splintr.Tokenizer(str(_need(files.ranks)), pattern)
    return Calls(enc.encode_ordinary, enc.encode_batch_flat, lambda out: out[0], enc.decode)


def _tokenizers(tokenizers: Any, files: Files) -> Calls:
    enc = tokenizers.Tokenizer.from_file(str(_need(files.json)))
    enc = enc.compile() if hasattr(enc, "compile") else enc
    numpy = importlib.import_module("numpy")
    return Calls(
        lambda text: enc.encode(text, add_special_tokens=False).ids,
        lambda texts: enc.encode_batch(texts, add_special_tokens=False),
        lambda out: numpy.array([id_ for each in out for id_ in each.ids], numpy.uint32),
        enc.decode,
    )


def _need(path: Path | None) -> Path:
    if path is None:
        raise ValueError("the vocabulary has no exact form in the format that it reads")
    return path


# By name: the module to import, its distribution, and how to get its calls.
CONTENDERS: dict[str, tuple[str, str, Callable[[Any, Files], Calls]]] = {
    "bpe": ("bpe", "bpe", _bpe),
    "bpe.encode": ("bpe", "bpe", _bpe_default),
    "bpe.count": ("bpe", "bpe", _bpe_count),
    "fastokens": ("fastokens", "fastokens", _fastokens),
    "gigatoken": ("gigatoken", "gigatoken", _gigatoken),
    "toktok": ("toktok", "toktok-rs", _toktok),
    "splintr": ("splintr", "splintr-rs", _splintr),
    "tokenizers": ("tokenizers", "tokenizers", _tokenizers),
    "tiktoken": ("tiktoken", "tiktoken", _tiktoken),
}
