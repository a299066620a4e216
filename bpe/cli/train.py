"""`bpe train`."""

from __future__ import annotations

import json
import os
import time
from contextlib import nullcontext
from pathlib import Path

import click

from bpe import cluster, formats, render
from bpe.cli import options
from bpe.cli.show import print_view
from bpe.corpus import Corpus
from bpe.terminal import printable, quote
from bpe.training.trainer import run_training

_MERGES_SHOWN = 5


@click.command()
@options.corpus_options
@click.option("--vocab-size", "-n", type=int, required=True, help="Special tokens included.")
@click.option("--output", "-o", required=True, metavar="FILE", help="A .json or .tiktoken file.")
@click.option("--pattern", metavar="NAME|REGEX", help="The pre-split.  [default: o200k]")
@click.option("--special", multiple=True, metavar="TOKEN", help="A special token; may repeat.")
@click.option("--min-frequency", default=2, show_default=True, help="Merge no rarer pair.")
@click.option("--max-token-length", type=int, metavar="BYTES", help="Learn no longer token.")
@click.option("--base", metavar="VOCAB", help="Continue this vocabulary, keeping its ids.")
@click.option("--show", metavar="TEXT", help="Show this text's tokens afterwards.")
@click.option("--scheduler", metavar="ADDRESS", help="Count pieces on this Dask cluster.")
@options.threads_option
@options.json_option
def train(
    corpus: Corpus,
    vocab_size: int,
    output: str,
    pattern: str | None,
    special: tuple[str, ...],
    min_frequency: int,
    max_token_length: int | None,
    base: str | None,
    show: str | None,
    scheduler: str | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Learn a vocabulary from files, folders or standard input."""
    _check_output(Path(output), corpus)
    began = time.perf_counter()
    merges: list[tuple[bytes, bytes, int]] = []
    with (
        cluster.connect(scheduler) if scheduler else nullcontext() as executor,
        options.progress_bar() as progress,
    ):
        encoding, bytes_per_token = run_training(
            corpus,
            vocab_size,
            pattern=pattern,
            special_tokens=special,
            min_frequency=min_frequency,
            max_token_length=max_token_length,
            base=None if base is None else options.open_vocab(base, pattern),
            num_threads=threads,
            executor=executor,
            on_merge=lambda *merge: merges.append(merge),
            progress=progress,
        )
    encoding.save(output)
    seconds = time.perf_counter() - began
    ids = encoding.encode_ordinary(show or "")

    if as_json:
        summary = {"output": output, "vocab_size": encoding.n_vocab, "merges": len(merges)}
        summary |= {"bytes_per_token": bytes_per_token, "seconds": seconds}
        click.echo(json.dumps(summary | ({"ids": ids} if show is not None else {})))
        return
    click.echo(f"Saved {encoding.n_vocab:,} tokens to {printable(output)} in {seconds:.2f} s.")
    click.echo(f"{bytes_per_token:.2f} bytes per token on the training text.")
    for number, (left, right, count) in enumerate(merges, 1):
        if not _MERGES_SHOWN < number <= len(merges) - _MERGES_SHOWN:
            click.echo(f"  merge {number:>7,}  {count:>11,} times  {quote(left)} + {quote(right)}")
        elif number == _MERGES_SHOWN + 1:
            click.echo("  ...")
    if show is not None:
        click.echo()
        print_view(render.show(encoding, show, limit=None))


def _check_output(output: Path, corpus: Corpus) -> None:
    """Fail now rather than after the training."""
    formats.writer_for(output)
    if output.is_dir() or not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise ValueError(f"{output}: not a file in a folder that exists and can be written")
    if output.exists() and any(os.path.exists(p) and output.samefile(p) for p in corpus.paths):
        raise ValueError(f"{output}: the output would overwrite an input")
