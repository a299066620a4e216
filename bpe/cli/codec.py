"""`bpe encode` and `bpe decode`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise

import click

from bpe._idtext import SEPARATORS, format_ids, parse_ids
from bpe.cli import options
from bpe.corpus import Corpus
from bpe.encoding import Encoding
from bpe.text import decode_blocks

_BLOCK_BYTES = 2**18
_LONGEST_ID = 100  # characters: anything longer is an error, so it need not be kept whole


@click.command()
@options.corpus_options
@options.vocab_options(required=True)
@click.option("--allow-special", is_flag=True, help="Encode special tokens as their own ids.")
@options.threads_option
@options.json_option
def encode(
    corpus: Corpus, encoding: Encoding, allow_special: bool, threads: int | None, as_json: bool
) -> None:
    """Print the ids of each document on a line."""
    opening, separator, closing = (b"[", b",", b"]\n") if as_json else (b"", b" ", b"\n")
    continuing = False
    for batch in options.read_batches(corpus, encoding, "encode", not sys.stdout.isatty()):
        ids, offsets = encoding._encode_all(
            batch.texts, "all" if allow_special else (), (), threads
        )
        lines: list[bytes] = []
        for start, end in pairwise(offsets):
            lead = separator * (start < end) if continuing else opening
            lines += lead, format_ids(ids, start, end, separator), closing
            continuing = False
        if continuing := batch.unfinished:
            lines.pop()
        sys.stdout.buffer.write(b"".join(lines))


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@options.vocab_options(required=True)
def decode(paths: tuple[str, ...], encoding: Encoding) -> None:
    """Write the text of ids, which white space, commas or brackets separate."""
    for path in paths or ["-"]:
        name = "standard input" if path == "-" else path
        for block in _blocks_of_whole_ids(path, name):
            try:
                sys.stdout.buffer.write(encoding.decode_bytes(parse_ids(block)))
            except (ValueError, KeyError) as error:
                raise ValueError(f"{name}: {error.args[0]}") from None


def _blocks_of_whole_ids(path: str, name: str) -> Iterator[bytes]:
    with click.open_file(path, "rb") as file:
        held = b""
        texts = decode_blocks(iter(partial(file.read, _BLOCK_BYTES), b""), name)
        for text in chain(texts, [" "]):
            block = held + text.encode()
            tail = block[-_LONGEST_ID:]
            end = len(block) - len(tail) + max(map(tail.rfind, SEPARATORS)) + 1
            yield block[:end]
            held = block[end:]
