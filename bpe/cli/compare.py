"""`bpe compare`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import click
from rich.cells import cell_len

from bpe._text import repaired
from bpe.cli import options, texts
from bpe.encoding import Encoding
from bpe.terminal import printable

Row = dict[str, Any]

_HEADINGS = ("tokens", "bytes/token", "multiple")


@click.command()
@texts.text_options
@texts.vocabs_options
@click.option("--each", is_flag=True, help="A row for each record, not for each file.")
@options.json_option
def compare(
    inputs: texts.Inputs, encodings: dict[str, Encoding], each: bool, as_json: bool
) -> None:
    """Count texts with several vocabularies.

    The multiple is a text's tokens over those of the first text, with the same vocabulary.
    """
    encodings = encodings or {options.DEFAULT_VOCAB: options.open_vocab(None)}
    sources = ((name, [text]) for name, text in inputs.documents()) if each else inputs.sources()
    rows = [_measure(name, documents, encodings) for name, documents in sources]
    for row in rows:
        for vocab, figures in row["vocabularies"].items():
            first = rows[0]["vocabularies"][vocab]
            figures["bytes_per_token"] = _ratio(row["bytes"], figures["tokens"])
            figures["multiple"] = _ratio(figures["tokens"], first["tokens"])
    click.echo(json.dumps(rows) if as_json else "\n".join(_table(rows, list(encodings))))


def _measure(name: str, documents: Iterable[str], encodings: dict[str, Encoding]) -> Row:
    size, counts = 0, {vocab: {"tokens": 0} for vocab in encodings}
    for text in documents:
        size += len(repaired(text).encode())
        for vocab, encoding in encodings.items():
            counts[vocab]["tokens"] += encoding.count(text)
    return {"name": name, "bytes": size, "vocabularies": counts}


def _ratio(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None


def _table(rows: Sequence[Row], vocabs: Sequence[str]) -> Iterator[str]:
    """Yield lines with a block of columns for each vocabulary. Names go last: their widths vary."""
    blocks = [["", *_align([["bytes"], *([f"{row['bytes']:,}"] for row in rows)])]]
    for vocab in vocabs:
        figures = [_figures(**row["vocabularies"][vocab]) for row in rows]
        blocks.append([printable(vocab), *_align([_HEADINGS, *figures])])
    widths = [max(map(cell_len, block)) for block in blocks]
    names = ["", "text", *(printable(row["name"]) for row in rows)]
    for *line, name in zip(*blocks, names, strict=True):
        padded = [
            " " * (width - cell_len(part)) + part for part, width in zip(line, widths, strict=True)
        ]
        yield " │ ".join([*padded, name]).rstrip()


def _figures(tokens: int, bytes_per_token: float | None, multiple: float | None) -> list[str]:
    return [f"{tokens:,}", *("-" if x is None else f"{x:.2f}" for x in (bytes_per_token, multiple))]


def _align(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]
