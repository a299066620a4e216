"""Hugging Face's tokenizer.json. Versions 1.0 and 2.0 are read; 1.0, which all read, is written."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain
from typing import Any, get_args

import msgspec

from bpe.compiler import applied_merges
from bpe.formats import pipeline
from bpe.formats.alphabet import spell, unspell
from bpe.formats.pipeline import Step
from bpe.vocabulary import Flag, Vocabulary

FLAGS: tuple[Flag, ...] = get_args(Flag)


class AddedToken(msgspec.Struct):
    content: str
    special: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    normalized: bool = False


class Model(msgspec.Struct):
    """The fields of a BPE model, and enough of the others to name them."""

    type: str | None = None
    vocab: dict[str, int] | list[msgspec.Raw] = {}
    merges: list[str | tuple[str, str]] | None = None
    max_input_chars_per_word: int | None = None
    byte_level: bool = False
    ignore_merges: bool = False
    dropout: float | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None


class File(msgspec.Struct):
    model: Model
    version: str = "1.0"
    added_tokens: list[AddedToken] = []
    normalizer: Step | None = None
    piece_normalizer: Step | None = None
    pre_tokenizer: Step | None = None


def parse(text: str) -> File:
    return msgspec.json.decode(text, type=File)


def read(file: File) -> Vocabulary:
    """Return the vocabulary that gives tokenizers' ids, or raise `ValueError` if none does."""
    if file.version not in ("1.0", "2.0"):
        raise ValueError(f"version {file.version} of tokenizer.json is not supported")
    ids = _ids_of(file.model)
    steps = list(pipeline.flatten(file.pre_tokenizer))
    if not file.model.byte_level and all(step.type != "ByteLevel" for step in steps):
        kinds = ", ".join(step.type for step in steps) or "none"
        raise ValueError(
            f"no pre-tokenizer is ByteLevel (it has {kinds}), "
            "and BPE on characters, as in SentencePiece, is not supported"
        )

    added = {token.content: token for token in file.added_tokens if token.content}
    # tokenizers numbers the added tokens that the model lacks itself, whatever the file says.
    new = [name for name in added if name not in ids]
    every_id = ids | {name: id_ for id_, name in enumerate(new, len(ids))}
    special_tokens = {name: every_id[name] for name in added if added[name].special}
    flags = {name: tuple(f for f in FLAGS if getattr(added[name], f)) for name in added}

    normalizers = list(pipeline.flatten(file.normalizer))
    nfc = any(step.type == "NFC" for step in normalizers)
    for step in normalizers:
        if not nfc and _is_second_name(step, added):
            special_tokens[step.pattern.string] = special_tokens[step.content]
            flags[step.content] = ()
        elif step.type != "NFC":
            raise ValueError(f"the {step.type} normalizer is not supported")

    tokens, merges = _tokens_and_merges(ids, file.model.merges or [], added)
    return Vocabulary(
        tokens=tokens,
        patterns=pipeline.read_patterns(steps),
        merges=merges,
        whole_pieces=file.model.ignore_merges,
        special_tokens=special_tokens,
        added_tokens={name: every_id[name] for name in added if not added[name].special},
        flags={name: set_flags for name, set_flags in flags.items() if set_flags},
        nfc=nfc,
        prefix_space=_has_prefix_space(steps, file.piece_normalizer),
    )


def dump(vocabulary: Vocabulary) -> bytes:
    """Return a tokenizer.json that gives the same ids here and in tokenizers."""
    ids = {spell(token): id_ for token, id_ in vocabulary.tokens.items()}
    named = {**vocabulary.special_tokens, **vocabulary.added_tokens}
    first_names = {id_: name for name, id_ in reversed(named.items())}
    second_names = {name: first_names[id_] for name, id_ in named.items()}
    second_names = {name: first for name, first in second_names.items() if name != first}
    has_rules = vocabulary.flags or vocabulary.added_tokens or vocabulary.nfc
    if second_names and (has_rules or not _apart(named)):
        raise ValueError(f"{next(iter(second_names))!r} shares its id with another token")

    # Listed in the model too, they keep their ids even after a gap.
    for id_, name in first_names.items():
        in_place = vocabulary.tokens.get(name.encode()) == id_
        if ids.setdefault(name, id_) != id_ or (in_place and spell(name.encode()) != name):
            raise ValueError(f"tokenizer.json cannot tell {name!r} from an ordinary token")

    normalizers: list[dict[str, Any]] = [{"type": "NFC"}] if vocabulary.nfc else []
    flags = dict(vocabulary.flags)
    for name, first in second_names.items():
        # tokenizers has one name for an id, so it is told to rewrite the others.
        normalizers.append({"type": "Replace", "pattern": {"String": name}, "content": first})
        flags[first] = ("normalized",)

    merges = applied_merges(vocabulary) if vocabulary.merges is None else vocabulary.merges
    file = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [
            {"id": id_, "content": name, "special": name in vocabulary.special_tokens}
            | {flag: flag in flags.get(name, ()) for flag in FLAGS}
            for id_, name in sorted(first_names.items())
        ],
        "normalizer": {"type": "Sequence", "normalizers": normalizers} if normalizers else None,
        "pre_tokenizer": pipeline.write_pre_tokenizer(vocabulary),
        "post_processor": None,
        "decoder": pipeline.byte_level(prefix_space=False, use_regex=False),
        "model": {
            "type": "BPE",
            "ignore_merges": vocabulary.whole_pieces,
            "vocab": {name: ids[name] for name in sorted(ids, key=ids.__getitem__)},
            "merges": [(spell(left), spell(right)) for left, right in merges],
        },
    }
    return msgspec.json.format(msgspec.json.encode(file, enc_hook=int), indent=1) + b"\n"


def _ids_of(model: Model) -> dict[str, int]:
    """Return the ids of a model that is plain BPE."""
    if isinstance(model.vocab, list) or model.merges is None or model.type not in (None, "BPE"):
        # Old files do not name their model.
        by_word = "WordPiece" if model.max_input_chars_per_word else "WordLevel"
        kind = model.type or ("Unigram" if isinstance(model.vocab, list) else by_word)
        raise ValueError(
            "its BPE model lacks a vocab or merges"
            if kind == "BPE"
            else f"it is a {kind} model, and only byte-level BPE is supported"
        )
    for option in "dropout", "continuing_subword_prefix", "end_of_word_suffix":
        if getattr(model, option):
            raise ValueError(f"BPE with {option} is not supported")
    return model.vocab


def _tokens_and_merges(
    ids: dict[str, int], listed: list[str | tuple[str, str]], added: Iterable[str]
) -> tuple[dict[bytes, int], list[tuple[bytes, bytes]]]:
    pairs = [merge.partition(" ")[::2] if isinstance(merge, str) else merge for merge in listed]
    # An added token is an ordinary one too only if merging has a use for it.
    in_use = chain(spell(bytes(range(256))), chain.from_iterable(pairs), map("".join, pairs))
    only_added = set(added).difference(in_use)
    tokens = {name: unspell(name) for name in ids if name not in only_added}
    try:
        merges = [(tokens[left], tokens[right]) for left, right in pairs]
    except KeyError as error:
        raise ValueError(f"a merge has the part {error}, which is not a token") from None
    return {token: ids[name] for name, token in tokens.items()}, merges


def _has_prefix_space(steps: list[Step], piece_normalizer: Step | None) -> bool:
    if piece_normalizer and piece_normalizer.type != "PrefixSpace":
        raise ValueError(f"the {piece_normalizer.type} piece normalizer is not supported")
    if any(step.type == "ByteLevel" and step.add_prefix_space for step in steps[1:]):
        raise ValueError("add_prefix_space after another pre-tokenizer is not supported")
    return bool(piece_normalizer) or any(
        step.type == "ByteLevel" and step.add_prefix_space for step in steps
    )


def _is_second_name(step: Step, added: dict[str, AddedToken]) -> bool:
    """Return whether a normalizer does no more than give a special token another name."""
    plain = AddedToken(step.content, special=True, normalized=True)
    return (
        step.type == "Replace"
        and added.get(step.content) == plain
        and step.pattern.string not in added
        and _apart([step.pattern.string, *added])
    )


def _apart(names: Iterable[str]) -> bool:
    """Return whether the names have a form in which no two can overlap."""
    return all(re.fullmatch(r"<\|\w+\|>", name, re.ASCII) for name in names)
