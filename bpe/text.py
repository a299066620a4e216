"""Bytes to text. A byte-order mark overrides the charset, and is not part of the text."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain

import webencodings


def find_codec(charset: str) -> codecs.CodecInfo:
    """Return the Python codec of that name."""
    try:
        "".encode(charset)  # unlike the look-up, refuses codecs that are not for text
    except LookupError:
        raise ValueError(f"unknown charset {charset!r}") from None
    return codecs.lookup(charset)


def decode_text(data: bytes, source: str, charset: str = "utf-8") -> str:
    """Decode strictly. A `ValueError` names `source` and the offset of the first bad byte."""
    return "".join(decode_blocks([data], source, charset))


def decode_blocks(
    blocks: Iterable[bytes], source: str, charset: str = "utf-8", offset: int = 0
) -> Iterator[str]:
    """Decode a stream as `decode_text` does, yielding no empty string.

    `offset` is where in the source the stream begins: only at 0 can there be a byte-order mark.
    """
    codec = find_codec(charset)
    decoder = (
        codec.incrementaldecoder("strict")
        if offset or codec.name.startswith("utf-32")  # whose mark begins like that of UTF-16
        else webencodings.IncrementalDecoder(webencodings.Encoding(charset, codec), "strict")
    )
    for block in chain(filter(None, blocks), [b""]):
        offset += len(block)
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            # The error's own offset counts from bytes that the decoder was holding back.
            at = offset - len(error.object) + error.start
            raise ValueError(
                f"{source}: not valid {error.encoding} at byte offset {at} ({error.reason}); "
                "if it is text, name its charset or save it as UTF-8"
            ) from None
        if text:
            yield text
