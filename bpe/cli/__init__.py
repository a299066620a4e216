"""The `bpe` command. Each subcommand's module is imported only when it is used."""

from __future__ import annotations

import importlib
import io
import sys
import warnings
from typing import Any

import click

from bpe import __version__
from bpe.terminal import printable

# The module in this package that defines each command, as a function of the command's name.
COMMANDS = {
    "train": "train",
    "encode": "codec",
    "decode": "codec",
    "count": "count",
    "truncate": "cut",
    "chunk": "cut",
    "bench": "bench",
    "convert": "convert",
    "fetch": "convert",
    "show": "show",
    "inspect": "inspect",
    "compare": "compare",
    "playground": "playground",
    "shard": "shard",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except BrokenPipeError:
            raise  # click ends quietly
        except click.UsageError as error:
            error.ctx = None  # the message alone, without the usage lines
            raise
        except (OSError, ValueError, KeyError, OverflowError, ImportError, MemoryError) as error:
            raise click.ClickException(_one_line(error)) from error


def _one_line(problem: BaseException | str) -> str:
    message = str(problem.args[0] if isinstance(problem, KeyError) else problem)
    return printable(" ".join(message.split())) or type(problem).__name__


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    click.echo(f"Warning: {_one_line(message)}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bpe")
def main() -> None:
    """Train byte-level BPE vocabularies; encode, count and look at tokens."""
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
