"""The playground's first tab: a text's tokens in the vocabularies on offer."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

import bpe
from bpe import explain, render
from bpe.published import RANK_FILES
from bpe.terminal import printable

TOY = "toy"
MAX_CELLS = 4000
MAX_EXPLAINED_BYTES = 256

_TOY_SIZE = 1500


class Query(msgspec.Struct, forbid_unknown_fields=True):
    vocab: str
    text: str
    special: bool = False
    token: int = 0  # the index of the token to explain


class Shelf:
    """The vocabularies that a request may name. A name is never taken as a path."""

    def __init__(self, given: Mapping[str, bpe.Encoding]) -> None:
        self._given = {printable(name): encoding for name, encoding in given.items()}
        self.names = list(dict.fromkeys([*self._given, TOY, *reversed(RANK_FILES)]))
        self.defaults = self.names[: 2 if len(given) > 1 else 1]

    def open(self, name: str) -> bpe.Encoding:
        if name in self._given:
            return self._given[name]
        if name not in self.names:
            raise ValueError(f"{name[:80]!r} is not one of this playground's vocabularies")
        return _toy() if name == TOY else bpe.get_encoding(name)

    def tokens(self, query: Query) -> dict[str, Any]:
        """Return the counts, and the cells of each line."""
        encoding = self.open(query.vocab)
        allowed = encoding.special_tokens_set if query.special else ()
        view = render.show(encoding, query.text, allowed_special=allowed, limit=MAX_CELLS)
        return {
            "size": encoding.n_vocab,
            "ids": view.ids,
            "characters": len(query.text),
            "bytes": len(query.text.encode()),
            "lines": render.lines_of(view.cells),
        }

    def merges(self, query: Query) -> list[dict[str, Any]]:
        """Return the steps of the piece that holds one token."""
        encoding = self.open(query.vocab)
        passed = 0
        for piece in explain.pieces(encoding, query.text, "all" if query.special else ()):
            passed += 1 if isinstance(piece, int) else len(encoding._encode_single_piece(piece))
            if passed > query.token >= 0:
                steps = explain.explain_piece(encoding, piece, MAX_EXPLAINED_BYTES).steps
                return list(map(_step, steps))
        raise ValueError(f"the text has no token number {query.token}")


def _step(step: explain.Step) -> dict[str, Any]:
    cells = list(map(render.Cell.of, step.tokens))
    return {"caption": render.caption(step), "cells": cells, "at": step.at}


@cache
def _toy() -> bpe.Encoding:
    """Train on the one text that is sure to be at hand: this library's source."""
    source = bpe.Corpus(*Path(bpe.__file__).parent.rglob("*.py"))
    return bpe.train(source, _TOY_SIZE, special_tokens=["<|endoftext|>"])
