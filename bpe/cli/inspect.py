"""`bpe inspect`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import click
import regex

from bpe.cli import options, texts
from bpe.encoding import Encoding
from bpe.terminal import printable, quote

_ENDS_SHOWN = 5


class Entry(NamedTuple):
    """A token, and the merge that makes it if there is one. Merges are numbered from 1."""

    id: int
    token: bytes
    kind: str
    merge: int | None = None
    pair: tuple[bytes, bytes] | None = None

    @property
    def text(self) -> str:
        return self.token.decode("utf-8", "surrogateescape")

    def line(self) -> str:
        origin = self.kind
        if self.pair:
            origin = f"merge {self.merge:,}: {' + '.join(map(quote, self.pair))}"
        return f"{self.id:>7}  {quote(self.token):<24}  {origin}"

    def record(self) -> dict[str, Any]:
        text = self.text if self.token.decode(errors="ignore") == self.text else None
        pair = self.pair and [token.hex() for token in self.pair]
        spelled = {"id": self.id, "text": text, "hex": self.token.hex(), "kind": self.kind}
        return spelled | {"merge": self.merge, "pair": pair}


@click.command()
@click.argument("named", required=False, metavar="[VOCAB]")
@click.option("--vocab", "-v", metavar="VOCAB", help=options.VOCAB_HELP)
@options.pattern_option
@click.option("--tokens", is_flag=True, help="List the tokens, by id.")
@click.option("--merges", is_flag=True, help="List the merges, earliest first.")
@click.option("--special", is_flag=True, help="List the special and added tokens.")
@click.option("--search", "-s", metavar="TEXT", help="List tokens that hold this text.")
@click.option("--regex", "expression", metavar="REGEX", help="List tokens in which this matches.")
@click.option("--ignore-case", "-i", is_flag=True, help="For --search and --regex.")
@click.option("--id", "ids", multiple=True, metavar="N[-M]", help="List these ids; may repeat.")
@click.option("--longest", is_flag=True, help="List the longest tokens first.")
@click.option("--limit", "-n", type=click.IntRange(0), metavar="N", help="List at most N.")
@options.json_option
def inspect(
    named: str | None,
    vocab: str | None,
    pattern: str | None,
    tokens: bool,
    merges: bool,
    special: bool,
    search: str | None,
    expression: str | None,
    ignore_case: bool,
    ids: tuple[str, ...],
    longest: bool,
    limit: int | None,
    as_json: bool,
) -> None:
    """Describe a vocabulary, or list and search its tokens and merges."""
    if named is not None and vocab is not None:
        raise click.UsageError("name the vocabulary once")
    if tokens + merges + special > 1:
        raise click.UsageError("choose one of --tokens, --merges and --special")
    ranges = list(map(_id_range, ids))
    searches = [_compile(expression, ignore_case)] if expression is not None else []
    if search is not None:
        searches.append(_compile(regex.escape(search), ignore_case))
    encoding = options.open_vocab(vocab if named is None else named, pattern)
    entries = _entries(encoding)

    if not (tokens or merges or special or searches or ranges or longest or limit is not None):
        facts = _facts(encoding, entries)
        click.echo(json.dumps(facts) if as_json else "\n".join(_overview(facts, entries)))
        return
    found = [
        entry
        for entry in (_merged(entries) if merges else entries)
        if (not special or entry.kind in ("special", "added"))
        and (not ranges or any(entry.id in each for each in ranges))
        and all(each.search(entry.text) for each in searches)
    ]
    if longest:
        found.sort(key=lambda entry: -len(entry.token))
    if as_json:
        click.echo(json.dumps([entry.record() for entry in found[:limit]]))
    else:
        click.echo("".join(entry.line() + "\n" for entry in found[:limit]), nl=False)
    if not found:
        click.echo("Nothing matches.", err=True)


def _id_range(text: str) -> range:
    match = regex.fullmatch(r"([0-9]+)(?:-([0-9]+))?", text)
    if not match or not (ids := range(int(match[1]), int(match[2] or match[1]) + 1)):
        raise click.UsageError(f"--id takes a number or a range such as 256-300, not {text!r}")
    return ids


def _compile(expression: str, ignore_case: bool) -> regex.Pattern[str]:
    try:
        return regex.compile(texts.argument_text(expression), regex.IGNORECASE * ignore_case)
    except regex.error as error:
        raise ValueError(f"{expression!r} is not a regex: {error}") from None


def _entries(encoding: Encoding) -> list[Entry]:
    """Return every token, by id."""
    vocabulary = encoding._vocabulary
    names = [
        Entry(id_, name.encode(), kind)
        for kind, ids in (
            ("special", vocabulary.special_tokens),
            ("added", vocabulary.added_tokens),
        )
        for name, id_ in ids.items()
    ]
    named = {entry.id for entry in names}
    makers = {b"".join(pair): (number, pair) for number, pair in enumerate(encoding.merges, 1)}
    ordinary = [
        Entry(id_, token, "merge", *makers[token])
        if token in makers
        else Entry(id_, token, "byte" if len(token) == 1 else "unmerged")
        for token, id_ in vocabulary.tokens.items()
        if token in makers or id_ not in named
    ]
    return sorted([*ordinary, *names], key=lambda entry: entry.id)


def _merged(entries: Sequence[Entry]) -> list[Entry]:
    return sorted((entry for entry in entries if entry.merge), key=lambda entry: entry.merge or 0)


def _facts(encoding: Encoding, entries: Sequence[Entry]) -> dict[str, Any]:
    vocabulary = encoding._vocabulary
    kinds = [entry.kind for entry in entries]
    return {
        "name": encoding.name,
        "n_vocab": encoding.n_vocab,
        "bytes": kinds.count("byte"),
        "merges": kinds.count("merge"),
        "unmerged_tokens": kinds.count("unmerged"),
        "special_tokens": kinds.count("special"),
        "added_tokens": kinds.count("added"),
        "unused_ids": encoding.n_vocab - len({entry.id for entry in entries}),
        "longest_token_bytes": max(map(len, vocabulary.tokens)),
        "nfc": vocabulary.nfc,
        "prefix_space": vocabulary.prefix_space,
        "patterns": list(vocabulary.patterns),
    }


def _overview(facts: dict[str, Any], entries: Sequence[Entry]) -> Iterator[str]:
    for fact, value in facts.items():
        for each in value if isinstance(value, list) else [value]:
            if each or fact == "merges":
                shown = f"{each:,}" if type(each) is int else "yes" if each is True else each
                yield f"{fact.replace('_', ' ').replace('n vocab', 'size'):<21}{printable(shown)}"
    names = [entry for entry in entries if entry.kind in ("special", "added")]
    for group in filter(None, (_merged(entries), names)):
        lines = [entry.line() for entry in group[: 2 * _ENDS_SHOWN]]
        if len(group) > 2 * _ENDS_SHOWN:
            lines[_ENDS_SHOWN:] = ["    ...", *(entry.line() for entry in group[-_ENDS_SHOWN:])]
        yield from ("", *lines)
