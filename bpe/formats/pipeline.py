"""The steps that a tokenizer.json takes before merging, to and from a vocabulary's patterns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from bpe.formats import dialect
from bpe.pretokenize.patterns import GPT2, NAMED
from bpe.vocabulary import Vocabulary

MAX_STEPS = 16
_WHOLE_TEXT = r"[\s\S]+"


class _Regex(msgspec.Struct):
    pattern: str
    syntax: str


class _Pattern(msgspec.Struct, rename="pascal"):
    string: str = ""
    regex: str | _Regex | None = None


class Step(msgspec.Struct):
    """A normalizer or pre-tokenizer, with the fields of all the kinds that we run."""

    type: str
    normalizers: list[Step] = []
    pretokenizers: list[Step] = []
    pattern: _Pattern = msgspec.field(default_factory=_Pattern)
    content: str = ""
    behavior: str = "Isolated"
    invert: bool = False
    individual_digits: bool = False
    add_prefix_space: bool = True
    use_regex: bool = True


def flatten(step: Step | None) -> Iterator[Step]:
    if step and step.type == "Sequence":
        for inner in step.normalizers + step.pretokenizers:
            yield from flatten(inner)
    elif step:
        yield step


def read_patterns(steps: list[Step]) -> tuple[str, ...]:
    """Return the patterns that cut text as these pre-tokenizers do."""
    if len(steps) > MAX_STEPS:
        raise ValueError(f"it has more pre-tokenizers than the limit of {MAX_STEPS}")
    for step in steps[:-1]:
        if step.type == "ByteLevel":
            raise ValueError("a pre-tokenizer after ByteLevel is not supported")
    splits = [step for step in steps if step.type != "ByteLevel" or step.use_regex]
    return tuple(map(_pattern_of, splits)) or (_WHOLE_TEXT,)


def _pattern_of(step: Step) -> str:
    if step.type == "ByteLevel":
        return GPT2
    if step.type == "Digits":
        return r"\p{N}" if step.individual_digits else r"\p{N}+"
    if step.type != "Split":
        raise ValueError(f"the {step.type} pre-tokenizer is not supported")

    match step.pattern.regex:
        case None:
            pattern = dialect.literal(step.pattern.string)
        case str(source) | _Regex(source, "oniguruma"):
            pattern = dialect.from_oniguruma(source)
        case _Regex(source, "fancy_regex"):
            pattern = dialect.canonical(source)
        case _Regex(_, other):
            raise ValueError(f"the regex syntax {other!r} is not supported")
    # Removing what is not matched removes nothing where the pattern matches everything.
    keeps_all = step.behavior == "Removed" and step.invert and pattern in NAMED.values()
    if step.behavior != "Isolated" and not keeps_all:
        raise ValueError(f"a Split with the behavior {step.behavior} is not supported")
    return pattern


def write_pre_tokenizer(vocabulary: Vocabulary) -> dict[str, Any]:
    ends_as_gpt2 = vocabulary.patterns[-1] == GPT2
    splits = [
        {
            "type": "Split",
            "pattern": {"Regex": dialect.to_oniguruma(pattern)},
            "behavior": "Isolated",
            "invert": False,
        }
        for pattern in vocabulary.patterns[: -1 if ends_as_gpt2 else None]
        if pattern != _WHOLE_TEXT
    ]
    if splits and vocabulary.prefix_space:
        raise ValueError("a tokenizer.json can have a prefix space only with the gpt2 pattern")
    last = byte_level(vocabulary.prefix_space, ends_as_gpt2)
    return {"type": "Sequence", "pretokenizers": [*splits, last]} if splits else last


def byte_level(prefix_space: bool, use_regex: bool) -> dict[str, Any]:
    return {
        "type": "ByteLevel",
        "add_prefix_space": prefix_space,
        "trim_offsets": False,
        "use_regex": use_regex,
    }
