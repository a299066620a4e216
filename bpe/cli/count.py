"""`bpe count`: tokens, cost and context window."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import click

import bpe
from bpe.cli import options
from bpe.corpus import Batch, Corpus, File
from bpe.corpus.source import STDIN, Part, Reader
from bpe.costs import Cost, Request, Terms
from bpe.encoding import Encoding
from bpe.tally import Tally, tally
from bpe.terminal import printable

# What a kind of input comes to: its requests, its facts for --json, and its lines for people.
Counted = tuple[list[Request], dict[str, Any], list[str]]

_MESSAGE_OVERHEAD = 4  # a role and three markers, as in OpenAI's chat format
_HIGHEST_PRICE = 10**9


def _price(text: str) -> Decimal:
    try:
        if 0 <= (price := Decimal(text.removeprefix("$"))) <= _HIGHEST_PRICE:
            return price
    except InvalidOperation:
        pass
    raise ValueError(f"{text!r} is not a price such as 2.50")


@click.command()
@options.corpus_options
@click.option(
    "--vocab",
    "-v",
    metavar="VOCAB",
    help=f"{options.VOCAB_HELP}  [default: that of --model, or {options.DEFAULT_VOCAB}]",
)
@options.pattern_option
@click.option("--model", "-m", metavar="NAME", help="Use its tokenizer, prices and window.")
@click.option("--price-in", type=_price, metavar="DOLLARS", help="Per million input tokens.")
@click.option("--price-out", type=_price, metavar="DOLLARS", help="Per million output tokens.")
@click.option("--output-tokens", type=click.IntRange(0), metavar="N", help="The size of a reply.")
@click.option("--window", type=click.IntRange(1), metavar="N", help="Fail unless all fits in N.")
@click.option("--chat", is_flag=True, help="Read a JSON list of messages, and count each turn.")
@click.option(
    "--message-overhead",
    type=click.IntRange(0),
    default=_MESSAGE_OVERHEAD,
    metavar="N",
    help=f"Tokens around each message of --chat.  [default: {_MESSAGE_OVERHEAD}]",
)
@options.threads_option
@options.json_option
def count(
    corpus: Corpus,
    vocab: str | None,
    pattern: str | None,
    output_tokens: int | None,
    chat: bool,
    message_overhead: int,
    threads: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Count tokens, their cost, and the room they leave.

    Cost and window take all the input as one request. The exit status is 1 if it does not fit.
    """
    terms = Terms(**given)
    if vocab is None and terms.model is not None:
        vocab = _vocab_of(terms.model)
    terms = terms.with_window()
    encoding = options.open_vocab(vocab, pattern)
    requests, facts, lines = (
        _count_chat(corpus, encoding, output_tokens, message_overhead)
        if chat
        else _count_files(corpus, encoding, output_tokens or 0, threads)
    )
    total = Request(*map(sum, zip(*requests, strict=True)))
    facts |= {"input_tokens": total.input, "output_tokens": total.output}
    if cost := terms.cost(requests):
        facts["cost"] = {**cost._asdict(), "total": cost.total}
        lines.append(_cost_line(cost, total))
    left = 0
    if terms.window is not None:
        used = max(map(sum, requests))
        left = terms.window - used
        facts["window"] = {"size": terms.window, "used": used, "left": left, "fits": left >= 0}
        room = f"{left:,} left" if left >= 0 else f"{-left:,} too many"
        lines.append(f"window: {used:,} of {terms.window:,} tokens used, {room}")
    facts = {"vocab": encoding.name, **facts}
    click.echo(json.dumps(facts, default=float) if as_json else "\n".join(lines))
    if left < 0:
        raise ValueError(f"this does not fit the window of {terms.window:,} tokens")


def _vocab_of(model: str) -> str:
    try:
        return bpe.encoding_name_for_model(model)
    except KeyError:
        raise ValueError(
            f"{model!r} has no published tokenizer that bpe knows, so its tokens cannot be counted "
            "exactly. Ask its provider's API, or name a vocabulary to count with in --vocab"
        ) from None


def _count_files(corpus: Corpus, encoding: Encoding, output: int, threads: int | None) -> Counted:
    files = corpus.files()
    done, size = 0, sum(file.size or 0 for file in files)

    def batches(file: File) -> Iterator[Batch]:
        nonlocal done
        for unit in corpus.units(sys.maxsize, files=[file]):
            for batch in unit.batches(encoding._last_cut):
                yield batch
                done += batch.size
                progress("count", done, size or None)

    with options.progress_bar() as progress:
        tallies = [(file.path, tally(encoding, batches(file), threads)) for file in files]
    total = Tally(*map(sum, zip(*(each for _, each in tallies), strict=True)))
    facts = {
        "files": [{"path": path, **_facts(each)} for path, each in tallies],
        "total": _facts(total),
    }
    rows = [["tokens", "words", "chars", "chars/token", "words/token", ""]]
    for path, each in tallies if len(tallies) == 1 else [*tallies, ("total", total)]:
        figures = [_figure(value) for value in _facts(each).values()]
        rows.append([*figures, "" if path == STDIN else printable(path)])
    return [Request(total.tokens, output)], facts, _table(rows)


def _facts(counts: Tally) -> dict[str, float | None]:
    tokens, words, characters = counts
    return {
        **counts._asdict(),
        "characters_per_token": characters / tokens if tokens else None,
        "words_per_token": words / tokens if tokens else None,
    }


def _count_chat(corpus: Corpus, encoding: Encoding, output: int | None, overhead: int) -> Counted:
    from bpe import chat

    files = corpus.files()
    if len(files) != 1:
        raise click.UsageError("--chat takes one file")
    text = "".join(Reader(Part(files[0], files[0].size)).texts())
    turns = list(chat.turns(chat.read_messages(text, files[0].name), encoding.count, overhead))
    if output is not None:
        turns = [turn._replace(output=output) for turn in turns]
    figures = [(*turn[:-1], *turn.request) for turn in turns]
    totals = list(map(sum, zip(*figures, strict=True)))
    keys = "new", "history", "estimated_overhead", "input", "output"
    facts = {
        "turns": [dict(zip(keys, row, strict=True)) for row in figures],
        "total": dict(zip(keys, totals, strict=True)),
    }
    rows = [["new", "history", "overhead*", "input", "output", ""]]
    rows += [[*map(_figure, row), f"turn {number}"] for number, row in enumerate(figures, 1)]
    rows.append([*map(_figure, totals), "total"])
    note = f"* an estimate, at {overhead} tokens a message; input is history plus overhead"
    return [turn.request for turn in turns], facts, [*_table(rows), note]


def _cost_line(cost: Cost, tokens: Request) -> str:
    parts = []
    for kind, dollars, number in zip(("in", "out"), cost, tokens, strict=True):
        if number:
            price = f"not priced (give --price-{kind})" if dollars is None else _dollars(dollars)
            parts.append(f"{number:,} {kind}put tokens {price}")
    return f"cost: {_dollars(cost.total)}" + f" ({', '.join(parts)})" * bool(parts)


def _dollars(amount: Decimal) -> str:
    """Spell an amount in full, since that of a short text is far below a cent."""
    whole, _, fraction = f"{amount:,f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Align the figures to the right. As in wc, a name ends each row."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return ["  ".join([*map(str.rjust, row, widths), row[-1]]).rstrip() for row in rows]
