"""Fuzz harnesses: `python tests/fuzz.py TARGET SECONDS`, best on a build with sanitizers.

Each target makes a case from a seed and holds it to an oracle. The seed in hand is kept in a file,
whose name is printed, so that a crash can be replayed with `python tests/fuzz.py TARGET 0 SEED`.
"""

import json
import os
import random
import re
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path
from unittest import mock

import strategies

import bpe
from bpe import reference, table_cache
from bpe._idtext import parse_ids
from bpe._split import Splitter
from bpe.pretokenize import backtracking, patterns
from bpe.pretokenize.automaton import compile_patterns
from bpe.vocabulary import Vocabulary

_OPERATORS = r"""
    (?: (?: (?i: (?! (?= (?> (?<= ) ) [^ && {2} {1,3} {2,} \s \S \d \w \n \z \b \1
    [ab] [^a] \p{L} \p{Lu} \P{N} \x{e9} (?!\S) (?=a) (?m) (?s) \s+ a+ \p{L}+
"""
SYNTAX = [*"aabbcA1 é中.||()?*++[]^$-\\", *_OPERATORS.split()]


def mutate(rng, data):
    """Damage bytes in a few places."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at = rng.randrange(len(data) + 1)
        other = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 1, 1, 8, len(data)])] = rng.choice(
            [b"", rng.randbytes(1), data[other : other + 12], b"-1", b"9" * 30, b"\n", b"null"]
        )
    return bytes(data)


def encoder(rng, _folder):
    """A merge list in any order, on any bytes, against the reference."""
    alphabet = rng.sample(strategies.FRAGMENTS, rng.randint(2, 12))
    sample = "".join(rng.choices(alphabet, k=150)).encode()
    tokens, merges = reference.to_bytes(sample), []
    while len(tokens) > 1 and len(merges) < 60:
        at = rng.randrange(len(tokens) - 1)
        merges.append((tokens[at], tokens[at + 1]))
        tokens = reference.merge_all(tokens, merges[-1])
    merges = list(dict.fromkeys(merges))
    for _ in range(rng.choice([0, 3, 60])):
        merges.insert(rng.randrange(len(merges)), merges.pop(rng.randrange(len(merges))))
    spelled = dict.fromkeys([*reference.to_bytes(bytes(range(256))), *map(b"".join, merges)])
    series = tuple(
        rng.sample([patterns.GPT2, patterns.O200K, r"\S+", ".{1,90}"], rng.randint(1, 2))
    )
    ids = {token: id_ for id_, token in enumerate(spelled)}
    enc = bpe.Encoding._from_vocabulary("fuzz", Vocabulary(ids, series, merges, False))

    text = "".join(rng.choices([*alphabet, sample.decode()[:40]], k=rng.choice([3, 30, 150])))
    data = mutate(rng, text.encode()) if rng.random() < 0.3 else text.encode()
    pieces = []
    runs = re.split("([\udc80-\udcff]+)", data.decode("utf-8", "surrogateescape"))
    for index, run in enumerate(runs):
        pieces += [run] if index % 2 else backtracking.split(series, run)
    pieces = [piece.encode("utf-8", "surrogateescape") for piece in pieces]
    expected = [ids[token] for token in reference.encode(pieces, merges)]
    assert enc.encode_bytes(data) == enc.encode_bytes(data) == expected
    assert enc.decode_bytes(parse_ids(json.dumps(expected).encode())) == data

    text = strategies.long_text(rng.random(), rng.choice([10, 3000, 30_000]), alphabet)
    by_piece = [id_ for piece in enc.split(text) for id_ in enc._encode_single_piece(piece)]
    assert enc.encode(text) == by_piece
    assert enc.decode(by_piece) == text


def pattern(rng, _folder):
    """Any string as a pattern: a ValueError, or the pieces that `regex` gives."""
    series = ("".join(rng.choices(SYNTAX, k=rng.randint(1, 12))),)
    try:
        automata = compile_patterns(series)
        backtracking.compile_pattern(series[0])
    except ValueError:
        return
    for length in 5, 12, 24:
        text = "".join(rng.choices(strategies.PATTERN_ALPHABET, k=length))
        pieces = backtracking.split(series, text)
        assert "".join(pieces) == text
        if automata:
            splitter = Splitter(*automata)
            assert splitter.split(text) == pieces
            text = "\n1".join([text] * 12)
            cut = splitter.last_cut(text, rng.randrange(len(text)))
            assert splitter.split(text[:cut]) + splitter.split(text[cut:]) == splitter.split(text)


@cache
def saved_files():
    enc = bpe.train([strategies.long_text(0, 400)], 280, special_tokens=["<s>"])
    with tempfile.TemporaryDirectory() as folder:
        for name in "tokenizer.json", "ranks.tiktoken":
            enc.save(Path(folder, name))
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    model = json.loads(files["tokenizer.json"])["model"]
    merges = (merge if isinstance(merge, str) else " ".join(merge) for merge in model["merges"])
    ranks = [line.split() for line in files["ranks.tiktoken"].decode().splitlines()]
    tekken = {
        "config": {"pattern": ".+", "default_vocab_size": 282, "default_num_special_tokens": 3},
        "vocab": [{"rank": int(rank), "token_bytes": token} for token, rank in ranks],
    }
    return files | {
        "vocab.json": json.dumps(model["vocab"]).encode(),
        "merges.txt": "\n".join(merges).encode(),
        "tekken.json": json.dumps(tekken).encode(),
    }


def mutate_json(rng, value):
    """Replace one value somewhere inside."""
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice([*value] if isinstance(value, dict) else range(len(value)))
        value[key] = mutate_json(rng, value[key])
        return value
    return rng.choice([None, True, -1, 0, 65, 2**40, 1.5, "", "a", "\ud800", [], [[]], {}, [value]])


def reader(rng, folder):
    """A damaged vocabulary file: a ValueError, or an encoding that works."""
    files = dict(saved_files())
    name = rng.choice(sorted(files))
    if name.endswith(".json") and rng.random() < 0.6:
        files[name] = json.dumps(mutate_json(rng, json.loads(files[name]))).encode()
    else:
        files[name] = mutate(rng, files[name])
    for each in {name, "vocab.json", "merges.txt"}:
        (folder / each).write_bytes(files[each])
    try:
        enc = bpe.load(folder / name, pattern="gpt2" if name == "ranks.tiktoken" else None)
        ids = enc.encode(" hello wörld 123")
    except ValueError:
        return
    finally:
        (folder / name).unlink()
    assert enc.decode(ids) == " hello wörld 123"


def tables(rng, folder):
    """A damaged file of cached tables: the same ids as ever."""
    vocabulary = Vocabulary({b"a": 0, b"b": 1, b"ab": 20_000}, (".+",), special_tokens={"<s>": 2})
    with mock.patch.dict(os.environ, BPE_CACHE_DIR=str(folder)):
        bpe.Encoding._cached("fuzz", "key", lambda: vocabulary)
        path = Path(table_cache._path("key"))
        whole = path.read_bytes()
        reach = rng.choice([16, 1000, len(whole)])
        damaged = mutate(rng, whole[:reach]) + whole[reach:]
        path.write_bytes(damaged)
        assert (table_cache.read("key") is None) == (damaged != whole)
        enc = bpe.Encoding._cached("fuzz", "key", lambda: vocabulary)
        assert enc.encode("abb<s>", allowed_special="all") == [20_000, 1, 2]


TARGETS = {target.__name__: target for target in (encoder, pattern, reader, tables)}


def main(target, seconds, seed=None):
    warnings.simplefilter("ignore")
    first = seed = random.randrange(2**40) if seed is None else int(seed)
    folder = Path(tempfile.mkdtemp(prefix="bpe-fuzz-"))
    print(f"the current seed is in {folder / 'seed'}", flush=True)
    end = time.monotonic() + float(seconds)
    while seed == first or time.monotonic() < end:
        (folder / "seed").write_text(str(seed))
        TARGETS[target](random.Random(seed), folder)
        seed += 1
    print(f"{target}: {seed - first:,} cases in {seconds} s, and no fault")


if __name__ == "__main__":
    main(*sys.argv[1:])
