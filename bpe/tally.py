"""Count the tokens, words and characters of a stream of text."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from bpe.corpus import Batch
from bpe.encoding import Encoding

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_NUMPY_FROM = 2**18  # characters: a shorter text is not worth importing it for
_STRETCH = 2**16  # characters, whose arrays stay in the processor's cache
_LAST_SPACE = 0x3000


class Tally(NamedTuple):
    tokens: int = 0
    words: int = 0
    characters: int = 0


def tally(encoding: Encoding, batches: Iterable[Batch], num_threads: int | None = None) -> Tally:
    """Add up batches whose documents are divided only where no id changes."""
    tokens = words = characters = 0
    in_word = False
    for batch in batches:
        text = " ".join(batch.texts)
        tokens += sum(encoding.count_batch(batch.texts, num_threads=num_threads))
        words += count_words(text) - (in_word and bool(text[:1].strip()))
        characters += sum(map(len, batch.texts))
        in_word = batch.unfinished and bool(text[-1:].strip())
    return Tally(tokens, words, characters)


def count_words(text: str) -> int:
    """Return `len(text.split())`, without building the words, which takes longer than encoding."""
    if len(text) < _NUMPY_FROM:
        return len(text.split())
    import numpy as np

    words = int(not text[0].isspace())
    for start in range(0, len(text), _STRETCH):
        space = _spaces(text[start : start + _STRETCH + 1])
        words += int(np.count_nonzero(space[:-1] > space[1:]))
    return words


def _spaces(text: str) -> NDArray[np.bool_]:
    """Return whether each character is white space."""
    import numpy as np

    codes: NDArray[np.uint8] | NDArray[np.uint32]
    if text.isascii():
        codes = np.frombuffer(text.encode(), np.uint8)
    else:
        codes = np.array([text], f"U{len(text)}").view(np.uint32)
    space: NDArray[np.bool_] = codes <= ord(" ")
    # Only control characters and those beyond ASCII can be other than that says.
    doubtful = (codes < ord("\t")) | (codes - 0x0E < 0x1C - 0x0E) | (codes > 0x7F)
    if doubtful.any():
        places = np.flatnonzero(doubtful)
        space[places] = _space_table().take(codes[places], mode="clip")
    return space


@cache
def _space_table() -> NDArray[np.bool_]:
    import numpy as np

    return np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)])
