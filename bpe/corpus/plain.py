"""Text files: each is one document, streamed in stretches where a cut function allows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import BinaryIO

from bpe.corpus.source import Batch, Cut, File, Part, Reader, is_seekable_utf8

_WINDOW_BYTES = 4096
_CONTINUATION = bytes(range(0x80, 0xC0))
_UNDECODED = re.compile("[\udc80-\udcff]")


def divide(file: File, length: int, size: int, cut: Cut | None) -> Iterator[Part]:
    start = 0
    if cut and is_seekable_utf8(file):
        with open(file.location, "rb") as stream:
            while stop := _next_cut(stream, start + size, cut):
                yield Part(file, stop - start, start, stop)
                start = stop
    yield Part(file, length - start, start)


def _next_cut(stream: BinaryIO, position: int, cut: Cut) -> int | None:
    stream.seek(position)
    while window := stream.read(_WINDOW_BYTES).lstrip(_CONTINUATION):
        # The window may end inside a character. Reporting damage is left to `read`.
        text = _UNDECODED.split(window.decode(errors="surrogateescape"), maxsplit=1)[0]
        if index := cut(text):
            return stream.tell() - len(window) + len(text[:index].encode())
    return None


def read(part: Part, cut: Cut | None, skip_bad: bool, block_bytes: int) -> Iterator[Batch]:
    reader = Reader(part, block_bytes)
    held: list[str] = []
    for text in reader.texts():
        if held and cut and (index := cut(held[-1])):
            last = held.pop()
            yield Batch(["".join([*held, last[:index]])], True, reader.progress())
            held = [last[index:]]
        held.append(text)
    held = ["".join(held)]
    yield Batch(held, part.stop is not None, reader.progress())
