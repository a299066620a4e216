"""`bpe playground`."""

from __future__ import annotations

import sys
import threading
import webbrowser
from contextlib import suppress

import click

from bpe.cli import options, texts
from bpe.encoding import Encoding
from bpe.terminal import printable


@click.command()
@texts.vocabs_options
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8256, help="0 is any.  [default: 8256]"
)
@click.option(
    "--open/--no-open", "browse", default=None, help="A browser.  [default: on a terminal]"
)
def playground(encodings: dict[str, Encoding], port: int, browse: bool | None) -> None:
    """Serve a page for trying vocabularies and stepping through training."""
    from bpe.playground import server

    with server.listen(port) as listener:
        if not encodings:
            try:
                encodings = {options.DEFAULT_VOCAB: options.open_vocab(None)}
            except (OSError, ValueError) as error:
                click.echo(f"Using a toy vocabulary instead: {printable(str(error))}", err=True)
        url = "http://{}:{}/".format(*listener.getsockname())
        click.echo(f"The playground is at {url} (Ctrl-C stops it).")
        if sys.stdout.isatty() if browse is None else browse:
            # A text browser would not return until it had the page.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve(listener, encodings)
