"""`bpe convert` and `bpe fetch`: vocabulary files in another format, or in another place."""

from __future__ import annotations

import os
import shlex

import click

import bpe
from bpe import downloads, formats
from bpe.cli.options import open_vocab, pattern_option
from bpe.files import cache_folder
from bpe.formats.detect import with_special_tokens
from bpe.pretokenize.patterns import NAMED
from bpe.published import RANK_FILES


@click.command()
@click.argument("source")
@click.argument("target")
@pattern_option
@click.option(
    "--special", multiple=True, metavar="NAME=ID", help="Add a special token. Repeatable."
)
def convert(source: str, target: str, pattern: str | None, special: tuple[str, ...]) -> None:
    """Save a vocabulary as .json or .tiktoken.

    SOURCE is a file or folder, hf:OWNER/NAME, an encoding's name or a model's name. TARGET's
    suffix chooses the format. A format that would change the ids is refused.
    """
    formats.writer_for(target)  # a wrong suffix fails before any download
    more = dict(map(_special_token, special))
    vocabulary = with_special_tokens(open_vocab(source, pattern)._vocabulary, more)
    formats.write(vocabulary, target)
    if target.lower().endswith(".tiktoken"):
        [regex] = vocabulary.patterns
        name = next((name for name in NAMED if NAMED[name] == regex), regex)
        click.echo(
            "A rank file holds no pattern or special tokens. "
            f"Open it with --pattern {shlex.quote(name) if name.isprintable() else ascii(name)}",
            err=True,
        )


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--output", "-o", metavar="DIR", help="Where to put them.  [default: the cache]")
def fetch(names: tuple[str, ...], output: str | None) -> None:
    """Download published vocabularies for offline use.

    NAME is an encoding or a model; with none, all are fetched. Prints each file's path. On the
    offline machine, set BPE_VOCAB_DIR to the folder.
    """
    for name in dict.fromkeys(map(_rank_file, names or RANK_FILES)):
        path = os.path.join(output or cache_folder(), f"{name}.tiktoken")
        if not downloads.is_published(path, name):
            downloads.keep(downloads.read_published(name), path)
        click.echo(path)


def _special_token(option: str) -> tuple[str, int]:
    name, _, id_ = option.rpartition("=")
    if not (name and id_.isdecimal()):
        raise click.UsageError(f"--special takes NAME=ID, not {option!r}")
    return name, int(id_)


def _rank_file(name: str) -> str:
    try:
        return RANK_FILES.get(name) or RANK_FILES[bpe.encoding_name_for_model(name)]
    except KeyError:
        raise ValueError(f"{name!r} is not a model or one of {', '.join(RANK_FILES)}") from None
