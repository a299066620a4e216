"""Where in a text each of its tokens comes from."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from bpe._text import repaired
from bpe.engine import Engine
from bpe.pretokenize import charsets

Span = tuple[int, int]

_CONTINUATIONS = bytes(range(0x80, 0xC0))


def encode_with_offsets(engine: Engine, text: str) -> tuple[list[int], list[Span]]:
    """Return the ids, and each one's span in `text`."""
    ids = engine.encode_ordinary(text)
    spans = decoded_spans(engine, ids)
    if engine.decode(ids) != text:
        sources = _sources(engine, text)
        spans = [(sources[start][0], sources[end - 1][1]) for start, end in spans]
    return ids, spans


def decoded_spans(engine: Engine, ids: Sequence[int]) -> list[Span]:
    """Return each token's span in the text that `ids` decode to."""
    spans, end = [], 0
    for token in map(engine.decode_single_token_bytes, ids):
        start = end - (b"\x80" <= token < b"\xc0")
        end += len(token.translate(None, _CONTINUATIONS))
        spans.append((start, end))
    return spans


def character_starts(text: str, whole: str) -> Sequence[int]:
    """Return the index in `text` of each character of `whole = repaired(text)`, and of its end."""
    if len(whole) == len(text):
        return range(len(text) + 1)
    characters = re.findall("(?s)[\ud800-\udbff][\udc00-\udfff]|.", text)
    return list(accumulate(map(len, characters), initial=0))


def _sources(engine: Engine, text: str) -> list[Span]:
    """Return the span in `text` of each character that its ids decode to.

    NFC only regroups and reorders the parts into which characters decompose. So the text and its
    segments are lined up part by part, and meet wherever both have had the same parts.
    """
    whole = repaired(text)
    source = _decompose(engine, whole)
    spelled, spans = _line_up(engine, engine._segmenter.segments(whole, (), ()), source)
    drift = list(accumulate(map(int.__sub__, map(ord, source), map(ord, spelled)), initial=0))
    edges = accumulate((len(_decompose(engine, char)) for char in whole), initial=0)
    index_at = {
        edge: index
        for edge, index in zip(edges, character_starts(text, whole), strict=True)
        if not drift[edge]
    }
    meetings, indices = list(index_at), list(index_at.values())
    return [
        (indices[bisect_right(meetings, start) - 1], indices[bisect_left(meetings, end)])
        for start, end in spans
    ]


def _line_up(engine: Engine, segments: list[str | int], source: str) -> tuple[str, list[Span]]:
    """Return `source` in the order of the segments, and the span there of each of their characters.

    A prefix space has an empty span, and an added token's span takes in the space that it strips.
    """
    spelled: list[str] = []
    spans: list[Span] = []
    end = 0
    for segment, following in pairwise([*segments, ""]):
        start = end
        if isinstance(segment, str):
            if engine._tables["prefix_space"] and source[start] != " ":
                segment = segment[1:]
                spans.append((start, start))
            widths = (len(_decompose(engine, char)) for char in segment)
            spans += pairwise(accumulate(widths, initial=start))
            spelled.append(_decompose(engine, segment))
            end += len(spelled[-1])
            continue
        name = engine.decode([segment])
        flags, parts = engine._tables["flags"].get(name, ()), _decompose(engine, name)
        first = _skip_space(source, start, parts) if "lstrip" in flags else start
        end = last = first + len(parts)
        if "rstrip" in flags:
            next_name = "" if isinstance(following, str) else engine.decode([following])
            end = _skip_space(source, last, next_name)
        spelled += source[start:first], parts, source[last:end]
        spans += [(start, end)] * len(name)
    return "".join(spelled), spans


def _decompose(engine: Engine, text: str) -> str:
    """Decompose each character by itself, so that nothing is reordered."""
    if text.isascii() or not engine._tables["nfc"]:
        return text
    return "".join(unicodedata.normalize("NFD", char) for char in text)


def _skip_space(text: str, index: int, name: str) -> int:
    """Return where the white space at `index` ends, or `name` begins within it."""
    space = charsets.shorthand("s")
    while index < len(text) and charsets.contains(space, ord(text[index])):
        if name and text.startswith(name, index):
            break
        index += 1
    return index
