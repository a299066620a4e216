"""How each trainer expects its files to look. Every number is little-endian."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

INT32_MAX = 2**31 - 1

_LLMC_HEADER = struct.Struct("<3i1012x")
_LLMC_MAGIC_AND_VERSION = {"uint16": (20240520, 1), "uint32": (20240801, 7)}
_MEGATRON_HEADER = struct.Struct("<9sQBQQ")
_MEGATRON_TYPE_CODES = {"uint16": 8, "int32": 4}


class Layout(NamedTuple):
    """The rules of one format.

    Attributes:
        eot_first: Whether end-of-text comes before each document, and not after it.
        indexed: Whether a shard holds whole documents, listed in an .idx file.
        max_narrow: The largest vocabulary that is stored as uint16.
        wide: The type for larger vocabularies.
    """

    eot_first: bool = False
    indexed: bool = False
    max_narrow: int = 2**16
    wide: str = "uint32"


LAYOUTS = {
    "raw": Layout(),
    "llmc": Layout(eot_first=True),
    "megatron": Layout(indexed=True, max_narrow=65_499, wide="int32"),
}


def header(format: str, dtype: str, tokens: int) -> bytes:
    """Return what comes before the ids in a .bin file."""
    return _LLMC_HEADER.pack(*_LLMC_MAGIC_AND_VERSION[dtype], tokens) if format == "llmc" else b""


def megatron_index(dtype: str, ends: NDArray[np.int64]) -> Iterator[bytes]:
    """Yield the .idx file of documents that end at these token counts, each one sequence."""
    lengths = np.diff(ends, prepend=0)
    if lengths.max() > INT32_MAX:
        raise ValueError(f"a Megatron document can have at most {INT32_MAX:,} tokens")
    count = len(ends)
    yield _MEGATRON_HEADER.pack(b"MMIDIDX", 1, _MEGATRON_TYPE_CODES[dtype], count, count + 1)
    yield lengths.astype("<i4").tobytes()
    yield ((ends - lengths) * np.dtype(dtype).itemsize).astype("<i8").tobytes()
    yield np.arange(count + 1, dtype="<i8").tobytes()
