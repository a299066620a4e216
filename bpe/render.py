"""Tokens for people to look at: in a terminal, in a notebook, or on a page."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from html import escape as escape_html
from importlib.resources import files
from itertools import islice

import click
import regex
from rich.cells import cell_len

from bpe import explain as explaining
from bpe.encoding import Encoding
from bpe.explain import Explanation, Step
from bpe.segments import Names
from bpe.terminal import escape, printable

STYLE = files("bpe").joinpath("render.css").read_text("utf-8")

_UNSEEN = regex.compile(r"([\p{White_Space}\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}])")
_SIGNS = {" ": "·", "\n": "↵", "\t": "⇥"}
_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
_BACKGROUNDS = (153, 223, 157, 218, 183)  # of a terminal's 256; render.css has as many
_BLACK = 16  # unlike colour 0, the same in every theme
_PAINTS = [click.style("{}", fg=_BLACK, bg=background) for background in _BACKGROUNDS]


@dataclass(frozen=True)
class Cell:
    """What is drawn as one box: a token, or the tokens that share a character.

    Attributes:
        runs: Text and stand-ins by turns. A stand-in is the sign or escape of something unseen.
        ids: Shown under the text.
        direction: "ltr" or "rtl" by the first letter, or "" if there is none.
        ends_line: Whether the text ends with a newline.
    """

    runs: list[str]
    ids: list[int]
    direction: str
    ends_line: bool

    @classmethod
    @lru_cache(maxsize=2**14)
    def of(cls, data: bytes, ids: tuple[int, ...] = ()) -> Cell:
        text = data.decode("utf-8", "surrogateescape")
        runs = _UNSEEN.split(text)
        kinds = map(unicodedata.bidirectional, "".join(runs[::2]))
        direction = next((_DIRECTIONS[kind] for kind in kinds if kind in _DIRECTIONS), "")
        runs[1::2] = [_SIGNS.get(char) or escape(char) for char in runs[1::2]]
        return cls(runs, list(ids), direction, text.endswith("\n"))

    @cached_property
    def label(self) -> str:
        """The text for a terminal, where a leading accent needs something to sit on."""
        text = "".join(self.runs)
        return "◌" + text if unicodedata.category(text[0]).startswith("M") else text

    @cached_property
    def id_label(self) -> str:
        return "+".join(map(str, self.ids))

    @cached_property
    def width(self) -> int:
        """Of the label, in a terminal's columns."""
        return cell_len(self.label)


def cells(encoding: Encoding, ids: Iterable[int]) -> Iterator[Cell]:
    """Yield the cells of a text's ids, so that no character is broken."""
    data = bytearray()
    group: list[int] = []
    for id_ in ids:
        token = encoding.decode_single_token_bytes(id_)
        if group and not b"\x80" <= token < b"\xc0":  # it does not begin inside a character
            yield Cell.of(bytes(data), tuple(group))
            data, group = bytearray(), []
        data += token
        group.append(id_)
    if group:
        yield Cell.of(bytes(data), tuple(group))


def caption(step: Step) -> str:
    """Return a step's name. People count merges from 1."""
    if step.merge is not None:
        return f"merge {step.merge + 1:,}"
    return {"whole": "whole piece", "added": "added token"}.get(step.kind, step.kind)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def show(
    encoding: Encoding,
    text: str,
    *,
    explain: bool = False,
    allowed_special: Names = (),
    limit: int | None = 10_000,
) -> View:
    """Return the tokens of `text`, for `print` or as the result of a notebook's cell.

    Args:
        explain: Whether to show each piece's merges too.
        allowed_special: Special tokens to take as such. Any others are ordinary text.
        limit: The most boxes to draw and pieces to explain. The counts are of the whole text.
    """
    if not isinstance(encoding, Encoding):
        raise TypeError(f"show takes an Encoding and then a text, not {type(encoding).__name__}")
    if limit is not None and limit < 0:
        raise ValueError(f"limit must not be negative, but is {limit}")
    ids = encoding.encode(text, allowed_special=allowed_special, disallowed_special=())
    drawn = list(islice(cells(encoding, ids), limit))
    summary = f"{plural(len(ids), 'token')}, {plural(len(text), 'character')}"
    if hidden := len(ids) - sum(len(cell.ids) for cell in drawn):
        summary += f" ({plural(hidden, 'token')} not shown)"
    pieces = islice(explaining.pieces(encoding, text, allowed_special), limit) if explain else ()
    return View(drawn, ids, summary, [explaining.explain_piece(encoding, p) for p in pieces])


@dataclass(frozen=True, repr=False)
class View:
    """A text's tokens, ready to draw."""

    cells: list[Cell]
    ids: list[int]
    summary: str
    explanations: list[Explanation]

    def __repr__(self) -> str:
        return self.text()

    def text(self, width: int = 80, color: bool = False) -> str:
        """Return rows of tokens over their ids. A gap is a boundary, since spaces have a sign."""
        lines = [*_text_rows(self.cells, width), self.summary]
        if self.explanations:
            pieces = (Cell.of(each.piece.encode()).label for each in self.explanations)
            lines += "", f"{plural(len(self.explanations), 'piece')}: {' '.join(pieces)}"
        for explanation in self.explanations:
            lines += "", *_text_steps(explanation)
        return "\n".join(lines) if color else click.unstyle("\n".join(lines))

    def html(self) -> str:
        """Return a fragment of HTML, which `STYLE` colours."""
        tables = "".join(map(_html_steps, self.explanations))
        return f'<div class="bpe">{_html_rows(self.cells)}<p>{self.summary}</p>{tables}</div>'

    def _repr_html_(self) -> str:
        return f"<style>{STYLE}</style>{self.html()}"


def page(title: str, views: Iterable[tuple[str, View]]) -> str:
    """Return a page that stands alone, with each view under its heading, if it has one."""
    sections = "".join(
        f"<h2>{escape_html(printable(heading))}</h2>" * bool(heading) + view.html()
        for heading, view in views
    )
    title = escape_html(printable(title))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>
body {{ font: 16px system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }}
{STYLE}</style>
<h1>{title}</h1>
{sections}
</html>
"""


def _paint(text: str, index: int) -> str:
    return _PAINTS[index % len(_PAINTS)].format(text)


def _text_rows(drawn: Sequence[Cell], width: int) -> Iterator[str]:
    above, below, used = "", "", 0
    for index, cell in enumerate(drawn):
        label, ids = cell.label, cell.id_label
        size = max(cell.width, len(ids)) + 1
        if used and (used + size > width + 1 or drawn[index - 1].ends_line):
            yield from (above.rstrip(), click.style(below.rstrip(), dim=True))
            above, below, used = "", "", 0
        above += _paint(label, index) + " " * (size - cell.width)
        below += ids.ljust(size)
        used += size
    if used:
        yield from (above.rstrip(), click.style(below.rstrip(), dim=True))


def _text_steps(explanation: Explanation) -> Iterator[str]:
    yield click.style(Cell.of(explanation.piece.encode()).label, bold=True)
    for step in explanation.steps:
        labels = [Cell.of(token).label for token in step.tokens]
        if step.at is not None:
            labels[step.at] = _paint(labels[step.at], 1)
        yield f"  {caption(step):<15}{' '.join(labels)}"
    yield f"  {'ids':<15}{' '.join(map(str, explanation.ids))}"


def _html_cell(cell: Cell, colour: str) -> str:
    text = "".join(
        f"<i>{escape_html(run)}</i>" if index % 2 else escape_html(run)
        for index, run in enumerate(cell.runs)
    )
    ids = f"<small>{cell.id_label}</small>" if cell.ids else ""
    box = f'<span class="bpe-box"><bdi>{text}</bdi>{ids}</span>'
    return f'<span class="bpe-cell {colour} {cell.direction}">{box}</span>'


def lines_of(drawn: Iterable[Cell]) -> list[tuple[str, list[Cell]]]:
    """Return each line's direction and cells."""
    lines: list[list[Cell]] = []
    for cell in drawn:
        if not lines or lines[-1][-1].ends_line:
            lines.append([])
        lines[-1].append(cell)
    return [(next(filter(None, (c.direction for c in line)), "ltr"), line) for line in lines]


def _html_rows(drawn: Sequence[Cell]) -> str:
    return "".join(
        f'<div class="bpe-line" dir="{direction}">'
        + "".join(_html_cell(cell, "bpe-token") for cell in line)
        + "</div>"
        for direction, line in lines_of(drawn)
    )


def _html_steps(explanation: Explanation) -> str:
    rows = ""
    for step in explanation.steps:
        boxes = (
            _html_cell(Cell.of(token), "bpe-new" if at == step.at else "")
            for at, token in enumerate(step.tokens)
        )
        rows += f"<tr><th>{caption(step)}</th><td>{''.join(boxes)}</td></tr>"
    piece = _html_cell(Cell.of(explanation.piece.encode()), "bpe-token")
    ids = f"<tr><th>ids</th><td>{' '.join(map(str, explanation.ids))}</td></tr>"
    return f'<table class="bpe-steps"><tr><th>piece</th><td>{piece}</td></tr>{rows}{ids}</table>'
