"""`bpe truncate` and `bpe chunk`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import islice

import click

from bpe.cli import options
from bpe.corpus import Corpus, File
from bpe.corpus.source import Part, Reader
from bpe.encoding import Encoding
from bpe.terminal import printable

_SURE_AFTER = 4096  # characters: with this many cut off, the rest of a file cannot matter


@click.command()
@options.corpus_options
@options.vocab_options()
@click.option("--max-tokens", "-n", type=click.IntRange(0), required=True, metavar="N")
@options.json_option
def truncate(corpus: Corpus, encoding: Encoding, max_tokens: int, as_json: bool) -> None:
    """Print as much of a text as fits a number of tokens.

    With --json, print a line for each document.
    """
    heads = _heads(corpus, encoding, max_tokens)
    if as_json:
        for file, number, head, was_cut in heads:
            _print_record(file, number, count=encoding.count(head), truncated=was_cut, text=head)
        return
    texts = [head for _, _, head, _ in islice(heads, 2)]
    if len(texts) > 1:
        raise click.UsageError("there are several documents: add --json to print a line for each")
    text = "".join(texts)
    if sys.stdout.isatty():
        lines = (line.removesuffix("\r").expandtabs() for line in text.split("\n"))
        text = "\n".join(map(printable, lines)).removesuffix("\n") + "\n"
    sys.stdout.write(text)


@click.command()
@options.corpus_options
@options.vocab_options()
@click.option("--max-tokens", "-n", type=click.IntRange(1), required=True, metavar="N")
@click.option(
    "--overlap", type=click.IntRange(0), default=0, metavar="N", help="The most tokens to repeat."
)
@click.option("--json", is_flag=True, expose_value=False, help="The output is JSON in any case.")
def chunk(corpus: Corpus, encoding: Encoding, max_tokens: int, overlap: int) -> None:
    """Cut documents at natural breaks, and print JSON Lines."""
    if overlap >= max_tokens:
        raise click.UsageError("--overlap must be less than --max-tokens")
    for file, documents in corpus.by_file():
        for number, document in enumerate(documents):
            try:
                chunks = encoding.chunk(document, max_tokens, overlap=overlap)
            except ValueError as error:
                raise ValueError(f"{file.name}, document {number}: {error}") from None
            for index, part in enumerate(chunks):
                place = {"chunk": index, "start": part.start, "end": part.end}
                _print_record(file, number, **place, count=part.count, text=part.text)


def _heads(
    corpus: Corpus, encoding: Encoding, budget: int
) -> Iterator[tuple[File, int, str, bool]]:
    """Yield each document's file, number and truncated text, and whether any was cut off."""
    for file, documents in corpus.by_file():
        streams: Iterable[Iterable[str]] = ([document] for document in documents)
        if file.format == "text":
            streams = [Reader(Part(file, file.size)).texts()]
        for number, blocks in enumerate(streams):
            text = head = ""
            for block in blocks:
                text += block
                head = encoding.truncate(text, budget)
                if len(text) - len(head) >= _SURE_AFTER:
                    break
            yield file, number, head, len(head) < len(text)


def _print_record(file: File, number: int, **fields: object) -> None:
    # ASCII, so that neither a terminal nor a reader that splits at U+2028 takes text for more.
    sys.stdout.write(json.dumps({"path": file.path, "document": number, **fields}) + "\n")
