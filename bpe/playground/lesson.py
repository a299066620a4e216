"""The playground's second tab: training on a small corpus, one merge at a time."""

from __future__ import annotations

import threading
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

import bpe
from bpe import reference
from bpe.reference import Pair
from bpe.render import Cell

MAX_CORPUS_BYTES = 20_000
MAX_MERGES = 300
MAX_PIECES_SHOWN = 120
MAX_TOKENS_SHOWN = 60  # of one piece

# No UTF-8 text holds this byte, so it can stand for the paper's end-of-word symbol.
END_OF_WORD = b"\xff"

Split = Literal["words", "gpt2", "cl100k", "o200k"]

_WARNINGS_LOCK = threading.Lock()  # catch_warnings changes what all threads share


class Query(msgspec.Struct, forbid_unknown_fields=True):
    corpus: str
    split: Split = "words"
    step: Annotated[int, msgspec.Meta(ge=0)] = 0
    probe: Annotated[str, msgspec.Meta(max_length=100)] = ""


class History(NamedTuple):
    """A whole training run. `states[n][i]` is the tokens of piece i after n merges."""

    counts: list[int]
    merges: list[tuple[Pair, int]]
    states: list[list[list[bytes]]]
    totals: list[int]


def moment(query: Query) -> dict[str, Any]:
    """Return the corpus and the vocabulary after `query.step` merges, or after the last."""
    if len(query.corpus.encode()) > MAX_CORPUS_BYTES:
        raise ValueError(f"the corpus is over {MAX_CORPUS_BYTES:,} bytes: use `bpe train` for it")
    counts, merges, states, totals = _history(query.corpus, query.split)
    step = min(query.step, len(merges))
    pairs = [pair for pair, _ in merges[:step]]
    newest = b"".join(pairs[-1]) if pairs else None
    shown = zip(states[step][:MAX_PIECES_SHOWN], counts, strict=False)
    return {
        "step": step,
        "totals": totals,
        "capped": len(merges) == MAX_MERGES,
        "alphabet": list(map(_cell, sorted({byte for piece in states[0] for byte in piece}))),
        "merges": [
            {"left": _cell(left), "right": _cell(right), "made": _cell(left + right), "count": n}
            for (left, right), n in merges[: step + 1]  # and the next one
        ],
        "pieces": [_piece(tokens, newest) | {"count": count} for tokens, count in shown],
        "distinct": len(counts),
        "probe": [
            _piece(reference.encode([piece], pairs), newest)
            for piece in _pieces(query.probe, query.split)
        ],
    }


@lru_cache(maxsize=2)
def _history(corpus: str, split: Split) -> History:
    counts = dict(Counter(_pieces(corpus, split)).most_common())
    merges: list[tuple[Pair, int]] = []
    with _WARNINGS_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the vocabulary has")  # the pairs are meant to run out
        bpe.train(
            counts,
            256 + MAX_MERGES,
            min_frequency=1,
            on_merge=lambda left, right, count: merges.append(((left, right), count)),
        )
    states = [list(map(reference.to_bytes, counts))]
    for pair, _ in merges:
        made = b"".join(pair)
        pieces = zip(counts, states[-1], strict=True)
        states.append([reference.merge_all(old, pair) if made in p else old for p, old in pieces])
    weights = list(counts.values())
    totals = [sum(map(int.__mul__, map(len, state), weights)) for state in states]
    return History(weights, merges, states, totals)


def _pieces(text: str, split: Split) -> list[bytes]:
    if split == "words":
        return [word.encode() + END_OF_WORD for word in text.split()]
    return list(map(str.encode, _splitter(split).split(text)))


@lru_cache
def _splitter(pattern: str) -> bpe.Encoding:
    ranks = {bytes([byte]): byte for byte in range(256)}
    return bpe.Encoding(pattern, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def _piece(tokens: Sequence[bytes], newest: bytes | None) -> dict[str, Any]:
    shown = tokens[:MAX_TOKENS_SHOWN]
    new = [at for at, token in enumerate(shown) if token == newest]
    return {"cells": list(map(_cell, shown)), "new": new, "more": len(tokens) - len(shown)}


def _cell(token: bytes) -> Cell:
    cell = Cell.of(token.removesuffix(END_OF_WORD))
    return replace(cell, runs=[*cell.runs, "</w>", ""]) if token.endswith(END_OF_WORD) else cell
