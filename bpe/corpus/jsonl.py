"""JSON Lines: one field of each record is a document."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from typing import Any

import msgspec

from bpe.corpus.source import (
    BLOCK_BYTES,
    UTF16_MARKS,
    Batch,
    Cut,
    File,
    Part,
    Reader,
    is_seekable_utf8,
)
from bpe.text import decode_blocks

MAX_RECORD_BYTES = 2**28


def divide(file: File, length: int, size: int, cut: Cut | None) -> Iterator[Part]:
    """Divide blindly: a record belongs to the part in which it begins."""
    if not is_seekable_utf8(file):
        size = length
    for start in range(0, length, size):
        stop = min(start + size, length)
        yield Part(file, stop - start, start, stop if stop < length else None)


def read(part: Part, cut: Cut | None, skip_bad: bool, block_bytes: int) -> Iterator[Batch]:
    file = part.file
    start = _line_start(file, part.start)
    stop = part.stop and _line_start(file, part.stop)
    reader = Reader(Part(file, None, start, stop), block_bytes)
    decode = _decoder(file.field)
    number = 0

    def refusal(problem: object) -> ValueError:
        before = sum(block.count(b"\n") for block in Reader(Part(file, None, 0, start)).blocks())
        return ValueError(f"{file.name}, line {before + number}: {problem}")

    for lines in _lines(_utf8_blocks(reader, file, start)):
        texts, skipped = [], 0
        for line in lines:
            number += 1
            if len(line) > MAX_RECORD_BYTES:
                raise refusal(f"the record is longer than the limit of {MAX_RECORD_BYTES:,} bytes")
            try:
                texts.append(decode(line).text)
            except (ValueError, RecursionError):
                try:
                    texts += _parse_unusual(line, file.field)
                except (ValueError, RecursionError) as error:
                    if not skip_bad:
                        raise refusal(error) from None
                    skipped += 1
        yield Batch(texts, False, reader.progress(), skipped)


def _line_start(file: File, position: int) -> int:
    """Return where the first line at or after `position` begins."""
    if position == 0:
        return 0
    with open(file.location, "rb") as stream:
        stream.seek(position - 1)
        # Giving up is safe, since the part in which so long a record begins refuses it.
        for _ in range(MAX_RECORD_BYTES // BLOCK_BYTES + 1):
            if stream.readline(BLOCK_BYTES)[-1:] in (b"\n", b""):
                break
        return stream.tell()


def _utf8_blocks(reader: Reader, file: File, start: int) -> Iterator[bytes]:
    rest = reader.blocks()
    first = next(rest, b"")
    blocks = chain([first], rest)
    if file.charset == "utf-8" and (start or not first.startswith(UTF16_MARKS)):
        return blocks
    return map(str.encode, decode_blocks(blocks, file.name, file.charset))


def _lines(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Yield the lines that end in each block; give up on one that passes the limit."""
    held = bytearray()
    for block in blocks:
        lines = io.BytesIO(block).readlines()  # several times faster than bytes.split
        tail = lines.pop() if block and not block.endswith(b"\n") else b""
        if lines:
            lines[0] = b"".join([held, lines[0]])
            held = bytearray()
            yield lines
        held += tail
        if len(held) > MAX_RECORD_BYTES:
            break
    yield [held]  # type: ignore[list-item]  # a copy would double the memory of a long record


@cache
def _decoder(field: str) -> Callable[[bytes], Any]:
    record = msgspec.defstruct("Record", [("text", str)], rename={"text": field}, gc=False)
    return msgspec.json.Decoder(record).decode


def _parse_unusual(line: bytes, field: str) -> list[str]:
    """Return the documents of a line that msgspec refuses, or say what is wrong with it.

    Real corpora hold blank lines, byte-order marks, NaN and halves of surrogate pairs.
    """
    try:
        text = line.decode("utf-8-sig").rstrip()
        if not text:
            return []
        record = json.loads(text)
    except UnicodeDecodeError as error:
        raise ValueError(
            f"not valid utf-8 at byte {error.start + 1} of the line; name the file's charset"
        ) from None
    except json.JSONDecodeError as error:
        raise ValueError(f"not one JSON record: {error.msg} (column {error.colno})") from None
    if not isinstance(record, dict):
        raise ValueError(f"the record is not an object with a {field!r} field")
    if field not in record:
        raise ValueError(f"the record has no {field!r} field; it has {list(record)!r:.200}")
    if not isinstance(record[field], str):
        raise ValueError(f"the {field!r} field is {json.dumps(record[field]):.40}, not a string")
    return [record[field]]
