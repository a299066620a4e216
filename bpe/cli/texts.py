"""Options of the commands that look at tokens: files, typed texts, and several vocabularies."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator
from functools import wraps
from typing import Any, NamedTuple

import click

from bpe.cli import options
from bpe.corpus import Corpus

_NAME_LENGTH = 32


class Inputs(NamedTuple):
    corpus: Corpus | None
    typed: list[str]

    def sources(self) -> Iterator[tuple[str, Iterable[str]]]:
        """Yield the name and documents of each file, and then of each typed text."""
        for file, documents in self.corpus.by_file() if self.corpus else ():
            yield file.name, documents
        for text in self.typed:
            yield text if len(text) <= _NAME_LENGTH else text[: _NAME_LENGTH - 1] + "…", [text]

    def documents(self) -> Iterator[tuple[str, str]]:
        """Yield each document with a name, which is numbered after a file's first."""
        for name, documents in self.sources():
            for number, text in enumerate(documents, 1):
                yield name if number == 1 else f"{name} #{number}", text

    def include(self, path: str) -> bool:
        """Return whether `path` is one of the files to be read."""
        files = self.corpus.files() if self.corpus and os.path.exists(path) else []
        return any(file.size is not None and os.path.samefile(file.path, path) for file in files)


def text_options(command: options.Command) -> options.Command:
    """Add PATH... and --text; the command receives `inputs`."""

    @options.corpus_options
    @click.option("--text", "-t", multiple=True, help="A text itself, not a file; may repeat.")
    @wraps(command)
    def run(corpus: Corpus, text: tuple[str, ...], **rest: Any) -> Any:
        paths = click.get_current_context().params["paths"]
        for path in paths:
            if path != "-" and not os.path.exists(path) and not glob.glob(path, recursive=True):
                raise ValueError(f"{path}: no such file; for a text itself, use --text")
        typed = list(map(argument_text, text))
        return command(inputs=Inputs(corpus if paths or not text else None, typed), **rest)

    return run


def vocabs_options(command: options.Command) -> options.Command:
    """Add a --vocab that may repeat; the command receives `encodings`, by their names as given."""
    text = f"{options.VOCAB_HELP} May repeat.  [default: {options.DEFAULT_VOCAB}]"

    @click.option("--vocab", "-v", multiple=True, metavar="VOCAB", help=text)
    @options.pattern_option
    @wraps(command)
    def run(vocab: tuple[str, ...], pattern: str | None, **rest: Any) -> Any:
        ranks = [name for name in vocab if name.lower().endswith((".tiktoken", ".model"))]
        if pattern is not None and not ranks:
            raise click.UsageError("--pattern is for rank files (.tiktoken or .model)")
        opened = {v: options.open_vocab(v, pattern if v in ranks else None) for v in vocab}
        return command(encodings=opened, **rest)

    return run


def argument_text(argument: str) -> str:
    """Return an argument as text, even where the locale could not decode it."""
    try:
        return argument.encode("utf-8", "surrogateescape").decode()
    except UnicodeError:
        raise ValueError(f"{argument}: this argument is not valid UTF-8") from None
