"""GPT-2's pair of files, vocab.json and merges.txt, and the settings that lie beside them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from bpe.formats import tokenizer_json
from bpe.formats.pipeline import Step
from bpe.formats.tokenizer_json import AddedToken, File, Model
from bpe.vocabulary import Vocabulary

# The classes of transformers that split as GPT-2 does. The two files do not say how to split.
_LIKE_GPT2 = r"(GPT2|GPTNeoX|Roberta|Bart|Longformer|LED|Whisper|CodeGen|Deberta)Tokenizer(Fast)?"


class _Settings(msgspec.Struct):
    tokenizer_class: str | None = None
    add_prefix_space: bool | None = None
    added_tokens_decoder: dict[int, AddedToken] = {}


def read(texts: Mapping[str, str], pattern: str | None) -> Vocabulary:
    """Return the vocabulary of a set of files, keyed by their usual names."""
    ids = msgspec.json.decode(texts["vocab.json"], type=dict[str, int])
    merges = parse_merges(texts["merges.txt"])
    if "tokenizer.json" in texts:
        file = tokenizer_json.parse(texts["tokenizer.json"])
    else:
        file = _from_settings(texts, ids, merges, pattern)
    file.model.vocab, file.model.merges = ids, list(merges)
    vocabulary = tokenizer_json.read(file)
    return replace(vocabulary, patterns=(pattern,)) if pattern else vocabulary


def parse_merges(text: str) -> list[tuple[str, str]]:
    merges = []
    for number, line in enumerate(text.splitlines(), 1):
        match line.split():
            case [] | ["#version:", *_]:  # any other line that begins with # is a merge
                pass
            case [left, right]:
                merges.append((left, right))
            case _:
                raise ValueError(f"line {number} of the merges is not two tokens: {line[:40]!r}")
    return merges


def _from_settings(
    texts: Mapping[str, str],
    ids: dict[str, int],
    merges: list[tuple[str, str]],
    pattern: str | None,
) -> File:
    settings = msgspec.json.decode(texts.get("tokenizer_config.json", "{}"), type=_Settings)
    kind = settings.tokenizer_class
    if kind and not pattern and not re.fullmatch(_LIKE_GPT2, kind):
        raise ValueError(f"a {kind} has rules that these files lack: load its tokenizer.json")

    listed = msgspec.json.decode(texts.get("added_tokens.json", "{}"), type=dict[str, int])
    added = {id_: AddedToken(name, normalized=True) for name, id_ in listed.items()}
    added |= settings.added_tokens_decoder
    unmade = ids.keys() - map("".join, merges)
    if not settings.added_tokens_decoder:
        marks = (name for name in unmade if re.fullmatch(r"<[!-~]+>", name))
        added |= {ids[name]: AddedToken(name, special=True) for name in marks}
    if lost := [name for name in unmade if len(name) > 1 and ids[name] not in added]:
        _check_complete(lost, ids)
    ids |= {token.content: id_ for id_, token in added.items() if token.content not in ids}
    return File(
        model=Model(end_of_word_suffix="</w>" if "a</w>" in ids else None),
        added_tokens=list(added.values()),
        pre_tokenizer=Step("ByteLevel", add_prefix_space=bool(settings.add_prefix_space)),
    )


def _check_complete(unmade: list[str], ids: dict[str, int]) -> None:
    """Refuse a merge list that was cut short, which would quietly give other ids."""
    for name in unmade:
        if any(name[:cut] in ids and name[cut:] in ids for cut in range(1, min(len(name), 256))):
            raise ValueError(f"no merge makes the token {name[:40]!r}: the merges are incomplete")
