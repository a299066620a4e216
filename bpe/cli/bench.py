"""`bpe bench`."""

from __future__ import annotations

import json
import sys
import sysconfig
from importlib import metadata
from itertools import groupby
from pathlib import Path

import click

from bpe import _simd
from bpe.bench import comparison
from bpe.bench.contenders import CONTENDERS
from bpe.bench.trial import JOBS
from bpe.cli import options
from bpe.corpus import Corpus
from bpe.encoding import Encoding
from bpe.terminal import printable


@click.command()
@options.corpus_options
@options.vocab_options()
@click.option("--job", "jobs", multiple=True, type=click.Choice(list(JOBS)), help="[default: all]")
@click.option(
    "--peer", "peers", multiple=True, type=click.Choice(list(CONTENDERS)), help="[default: all]"
)
@click.option("--runs", default=3, type=click.IntRange(1), show_default=True, help="Of each.")
@click.option("--limit", default=32.0, show_default=True, help="The most MB of text to read.")
@options.json_option
def bench(
    corpus: Corpus,
    encoding: Encoding,
    jobs: tuple[str, ...],
    peers: tuple[str, ...],
    runs: int,
    limit: float,
    as_json: bool,
) -> None:
    """Time encoding and decoding on one core, beside the tokenizers that are installed.

    With no PATH, the text is the source of Python's standard library.
    """
    if not click.get_current_context().params["paths"]:
        corpus = Corpus(*sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    documents, size = [], 0
    for batch in options.read_batches(corpus, encoding, "read"):
        for text in batch.texts:
            if size < limit * 1e6:
                documents.append(text)
                size += len(text.encode())
        if size >= limit * 1e6:
            break
    contenders = list(dict.fromkeys(["bpe", *peers])) if peers else comparison.installed()
    with options.progress_bar() as progress:
        rows = comparison.compare(encoding, documents, jobs or [*JOBS], contenders, runs, progress)

    if as_json:
        versions = {name: _version(name) for name in contenders}
        facts = {"vocab": encoding.name, "bytes": size, "documents": len(documents), "runs": runs}
        results = [row._asdict() for row in rows]
        json.dump({**facts, "simd": _simd.TIER, "versions": versions, "rows": results}, sys.stdout)
        click.echo()
        return
    click.echo(
        f"{printable(encoding.name)} on {size / 1e6:.1f} MB in {len(documents):,} documents; "
        f"one core ({_simd.TIER}); MB/s, median of {runs}"
    )
    for job, group in groupby(rows, lambda row: row.job):
        click.echo(f"\n{JOBS[job]:<26}{'first pass':>12}{'repeated':>12}")
        for row in sorted(group, key=lambda row: -(row.first_pass or 0)):
            if row.problem:
                figures = f"  not timed: {printable(row.problem)[:100]}"
            else:
                figures = f"{row.first_pass:>12.1f}{row.repeated:>12.1f}"
            click.echo(f"  {f'{row.contender} {_version(row.contender)}':<24}{figures}")


def _version(contender: str) -> str:
    try:
        return metadata.version(CONTENDERS[contender][1])
    except metadata.PackageNotFoundError:
        return ""
