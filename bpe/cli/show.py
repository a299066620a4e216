"""`bpe show`."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import click

from bpe import render
from bpe.cli import options, texts
from bpe.encoding import Encoding
from bpe.explain import Step
from bpe.files import AtomicFile
from bpe.terminal import printable


@click.command()
@texts.text_options
@options.vocab_options()
@click.option("--explain", is_flag=True, help="Show the pre-split and each merge.")
@click.option("--allow-special", is_flag=True, help="Show special tokens as their own ids.")
@click.option("--limit", type=click.IntRange(0), metavar="N", help="Draw only each text's first N.")
@click.option("--html", metavar="FILE", help="Write a page instead; - is standard output.")
@click.option("--color/--no-color", default=None, help="[default: on a terminal]")
@options.json_option
def show(
    inputs: texts.Inputs,
    encoding: Encoding,
    explain: bool,
    allow_special: bool,
    limit: int | None,
    html: str | None,
    color: bool | None,
    as_json: bool,
) -> None:
    """Show how a text is cut into tokens, with their ids."""
    if html is not None and as_json:
        raise click.UsageError("choose one of --html and --json")
    if html is not None and inputs.include(html):
        raise ValueError(f"{html}: the output would overwrite an input")

    def view_of(text: str) -> render.View:
        allowed = encoding.special_tokens_set if allow_special else ()
        return render.show(encoding, text, explain=explain, allowed_special=allowed, limit=limit)

    views = ((name, view_of(text)) for name, text in inputs.documents())
    if as_json:
        for name, view in views:
            click.echo(json.dumps(_record(name, view, encoding, explain)))
    elif html == "-":
        click.echo(render.page(encoding.name, _headed(views)), nl=False)
    elif html is not None:
        with AtomicFile(html) as file:
            file.write(render.page(encoding.name, _headed(views)).encode())
    else:
        for index, (heading, view) in enumerate(_headed(views)):
            if heading:
                click.echo("\n" * bool(index) + f"==> {printable(heading)} <==")
            print_view(view, color)


def print_view(view: render.View, color: bool | None = None) -> None:
    """Print tokens at the terminal's width."""
    if color is None:
        color = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    click.echo(view.text(shutil.get_terminal_size().columns, color), color=color)


def _headed(views: Iterator[tuple[str, render.View]]) -> Iterator[tuple[str, render.View]]:
    """Drop the name of a text that is the only one."""
    first = list(islice(views, 2))
    return iter([("", first[0][1])]) if len(first) == 1 else chain(first, views)


def _record(name: str, view: render.View, encoding: Encoding, explain: bool) -> dict[str, Any]:
    tokens = [{"text": encoding.decode(cell.ids), "ids": cell.ids} for cell in view.cells]
    record = {"name": name, "count": len(view.ids), "ids": view.ids, "tokens": tokens}
    if explain:
        record["pieces"] = [
            {"piece": piece, "ids": ids, "steps": list(map(_step_record, steps))}
            for piece, steps, ids in view.explanations
        ]
    return record


def _step_record(step: Step) -> dict[str, Any]:
    number = None if step.merge is None else step.merge + 1
    return {"kind": step.kind, "merge": number, "hex": [token.hex() for token in step.tokens]}
