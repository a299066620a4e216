"""Hugging Face tokenizers as an oracle, whichever version is installed."""

import json

import tokenizers
from hypothesis import strategies as st

from bpe.formats.alphabet import spell

IS_1 = not tokenizers.__version__.startswith("0.")

FRAGMENTS = [
    *"aAbz \n\r\t_-.,'!/$#0123456789éßſǅ中ア한яع²½Ⅷ😀\u0301\u0323\u00a0\u0085\u200d\u3000",
    *["'s", "'LL", " the", "Hello", "  ", "\r\n", "1234567", "e\u0301", "\u1112\u1161", "####"],
]


def texts(*more):
    return st.lists(st.sampled_from([*FRAGMENTS, *more]), max_size=30).map("".join)


def encoder(path):
    """Return tokenizers' function from text to ids for a tokenizer.json."""
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    ready = tokenizer.compile() if IS_1 else tokenizer
    return lambda text: ready.encode(text, add_special_tokens=False).ids


def byte_level(prefix_space=False, use_regex=True):
    options = {"add_prefix_space": prefix_space, "trim_offsets": True, "use_regex": use_regex}
    return {"type": "ByteLevel", **options}


def split(regex, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": invert}


def sequence(*steps, use_regex=False):
    return {"type": "Sequence", "pretokenizers": [*steps, byte_level(use_regex=use_regex)]}


def added(content, *flags, id_=0):
    names = "special", "lstrip", "rstrip", "single_word", "normalized"
    return {"id": id_, "content": content} | {name: name in flags for name in names}


def write(path, model=(), **fields):
    """Write a tokenizer.json in which any two bytes merge, so that its ids show every split."""
    letters = spell(bytes(range(256)))
    seen = spell(bytes(sorted({*"".join(FRAGMENTS).encode()})))
    merges = [[left, right] for left in seen for right in seen]
    vocab = {token: id_ for id_, token in enumerate([*letters, *map("".join, merges)])}
    file = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": byte_level(),
        "model": {"type": "BPE", "vocab": vocab, "merges": merges, **dict(model)},
        **fields,
    }
    path.write_text(json.dumps(file), "utf-8")
    return path
