"""`bpe shard`."""

from __future__ import annotations

import re
from contextlib import nullcontext
from decimal import Decimal
from typing import Any

import click

from bpe import cluster, shards
from bpe.cli import options
from bpe.shards.layouts import LAYOUTS
from bpe.shards.manifest import Manifest, to_json

_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def _count(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\d\d?)?)([kmb]?)", text.lower().replace("_", ""))
    if not match or (count := Decimal(match[1]) * _SCALES[match[2]]) != int(count):
        raise ValueError(f"{text!r} is not a number of tokens, such as 5000, 250k, 100M or 1.5B")
    return int(count)


@click.command()
@options.corpus_options
@options.vocab_options(required=True)
@click.option("--output", "-o", "folder", required=True, metavar="DIR", help="For the shards.")
@click.option("--format", type=click.Choice(list(LAYOUTS)), default="raw", show_default=True)
@click.option(
    "--shard-size",
    type=_count,
    default=str(shards.SHARD_TOKENS),
    metavar="TOKENS",
    help="With 0, write train.bin and val.bin.  [default: 100M]",
)
@click.option(
    "--val-tokens",
    type=_count,
    metavar="TOKENS",
    help="Give the first tokens to validation.  [default: 0; one shard for llmc]",
)
@click.option("--name", default="data", show_default=True, help="What the files' names begin with.")
@click.option("--eot-token", metavar="TEXT|ID", help="[default: <|endoftext|>]")
@click.option("--skip-bad-records", is_flag=True, help="Count them, and go on.")
@click.option("--overwrite", is_flag=True, help="Remove earlier shards, and start afresh.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.threads_option
@options.json_option
def shard(
    eot_token: str | None,
    scheduler: str | None,
    threads: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write training data for nanoGPT, llm.c or Megatron.

    After an interruption, the same command resumes.
    """
    with (
        cluster.connect(scheduler) if scheduler else nullcontext() as executor,
        options.progress_bar() as progress,
    ):
        manifest = shards.shard(
            eot_token=int(eot_token) if eot_token and eot_token.isdecimal() else eot_token,
            num_threads=threads,
            executor=executor,
            progress=progress,
            fork=True,
            **settings,
        )
    click.echo(to_json(manifest) if as_json else _summary(manifest))


def _summary(manifest: Manifest) -> str:
    totals = f"{_many(manifest.documents, 'document')}, {_many(manifest.tokens, 'token')}"
    lines = [f"{totals} as {manifest.options.dtype}"]
    for split in "val", "train":
        if group := [entry for entry in manifest.shards if entry.split == split]:
            tokens = _many(sum(entry.tokens for entry in group), "token")
            lines.append(f"  {split}: {tokens} in {_many(len(group), 'shard')}")
    if manifest.skipped_records:
        lines.append(f"  skipped {_many(manifest.skipped_records, 'bad record')}")
    return "\n".join(lines)


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
