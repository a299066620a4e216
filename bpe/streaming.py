"""Decode ids as they arrive."""

from __future__ import annotations

import codecs
from typing import SupportsIndex

from bpe.engine import Engine


class StreamDecoder:
    """Turns ids into text one at a time, holding back only an unfinished character.

    Joined, the results of `step` and `flush` are `decode` of all the ids.
    """

    def __init__(self, engine: Engine) -> None:
        self._bytes_of = engine.decode_single_token_bytes
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")

    def step(self, id: SupportsIndex) -> str:
        """Return the characters that this id completes. An unknown id changes nothing."""
        text = self._utf8.decode(self._bytes_of(id))
        held, _ = self._utf8.getstate()
        # Python also holds back the start of a surrogate, which can never become a character.
        return text + self.flush() if b"\xed\xa0" <= held < b"\xee" else text

    def flush(self) -> str:
        """End the stream, ready for another. An unfinished character becomes U+FFFD."""
        return self._utf8.decode(b"", final=True)
