"""Options that several commands share, and the progress bar."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

import bpe
from bpe.corpus import FORMATS, Batch, Corpus

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

Command = Callable[..., Any]
Report = Callable[[str, int, int | None], None]

DEFAULT_VOCAB = "o200k_base"
VOCAB_HELP = "A file or folder, hf:OWNER/NAME, an encoding's name or a model's name."
_SECONDS_BEFORE_BAR = 0.5

pattern_option = click.option(
    "--pattern", metavar="NAME|REGEX", help="The pre-split of a rank file, such as cl100k."
)
threads_option = click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="The most threads.  [default: all cores]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
charset_option = click.option(
    "--charset", default="utf-8", help="Of files with no byte-order mark.  [default: utf-8]"
)


def open_vocab(vocab: str | None, pattern: str | None = None) -> bpe.Encoding:
    """Open what `--vocab` names; with none, open the default and say so."""
    if vocab is None:
        click.echo(f"Using {DEFAULT_VOCAB}; choose another with --vocab.", err=True)
        vocab = DEFAULT_VOCAB
    if vocab not in bpe.list_encoding_names():
        if os.path.exists(vocab) or vocab.startswith("hf:"):
            return bpe.load(vocab, pattern=pattern)
        try:
            if vocab.lower().endswith((".json", ".tiktoken", ".model")):  # not gpt-4-tuned.json
                raise KeyError(vocab)
            vocab = bpe.encoding_name_for_model(vocab)
        except KeyError:
            raise ValueError(
                f"{vocab!r} is not a file, a model with a published tokenizer, "
                f"or one of {', '.join(bpe.list_encoding_names())}"
            ) from None
    if pattern is not None:
        raise click.UsageError(f"--pattern is for rank files; {vocab} has its own")
    return bpe.get_encoding(vocab)


def vocab_options(required: bool = False) -> Callable[[Command], Command]:
    """Add --vocab and --pattern; the command receives `encoding`."""
    text = VOCAB_HELP if required else f"{VOCAB_HELP}  [default: {DEFAULT_VOCAB}]"

    def decorate(command: Command) -> Command:
        @click.option("--vocab", "-v", required=required, metavar="VOCAB", help=text)
        @pattern_option
        @wraps(command)
        def run(vocab: str | None, pattern: str | None, **options: Any) -> Any:
            return command(encoding=open_vocab(vocab, pattern), **options)

        return run

    return decorate


def corpus_options(command: Command) -> Command:
    """Add PATH... and how to read it; the command receives `corpus`. No path is standard input."""

    @click.argument("paths", nargs=-1, metavar="[PATH]...")
    @click.option("--field", default="text", help="Of JSON Lines or Parquet.  [default: text]")
    @click.option("--input-format", type=click.Choice(list(FORMATS)), help="[default: by suffix]")
    @charset_option
    @wraps(command)
    def run(
        paths: Sequence[str], field: str, input_format: str | None, charset: str, **options: Any
    ) -> Any:
        corpus = Corpus(*paths or ["-"], field=field, charset=charset, format=input_format)
        return command(corpus=corpus, **options)

    return run


def read_batches(
    corpus: Corpus, encoding: bpe.Encoding, stage: str, show_progress: bool = True
) -> Iterator[Batch]:
    """Read in level memory, dividing documents only where no id changes."""
    units = corpus.units(sys.maxsize)
    done, total = 0, sum(unit.size or 0 for unit in units)
    with progress_bar(show_progress) as progress:
        for unit in units:
            for batch in unit.batches(encoding._last_cut):
                yield batch
                done += batch.size
                progress(stage, done, total or None)


@contextmanager
def progress_bar(enabled: bool = True) -> Iterator[Report]:
    """Give a `progress(stage, done, total)` that draws on a terminal once the work proves long."""
    show_from = time.monotonic() + _SECONDS_BEFORE_BAR
    enabled = enabled and sys.stderr.isatty()
    tasks: dict[str, TaskID] = {}
    bar: Progress | None = None

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal bar
        if not enabled or time.monotonic() < show_from:
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            bar = Progress(console=console, transient=True, redirect_stdout=False)
            stack.enter_context(bar)
        if stage not in tasks:
            tasks[stage] = bar.add_task(stage)
        bar.update(tasks[stage], completed=done, total=total)

    with ExitStack() as stack:
        yield report
