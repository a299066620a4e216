"""Keep the tables of large vocabularies in per-user files, so that they load in milliseconds.

A file is a checksum, the size of the header, the header (plain values and where each buffer is),
and the buffers. It is only ever a shortcut: one that is missing or damaged is built again.
"""

from __future__ import annotations

import marshal
import mmap
import os
import sys

from bpe import __version__, _tables
from bpe.files import AtomicFile, cache_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bpe.compiler import Tables

TABLE_VERSION = 4  # goes up with every change to what the tables hold
MIN_TOKENS = 10_000  # smaller vocabularies are built about as fast as they are read
MAX_TOTAL_BYTES = 256 * 2**20
_ALIGNMENT = 64


def read(key: str) -> Tables | None:
    """Return the tables stored under `key`, if they are there and whole."""
    try:
        with open(_path(key), "rb") as file:
            flags = mmap.MAP_PRIVATE | getattr(mmap, "MAP_POPULATE", 0)
            data = memoryview(mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ))
    except (OSError, ValueError):
        return None
    if data[:8] != _tables.checksum(data[8:]).to_bytes(8, "little"):
        return None
    body = 16 + int.from_bytes(data[8:16], "little")
    stored_key, tables, places = marshal.loads(data[16:body])
    buffers = {name: data[body + start : body + end] for name, (start, end) in places.items()}
    return {**tables, **buffers} if stored_key == _versioned(key) else None


def write(key: str, tables: Tables) -> None:
    """Store `tables` if they are worth it and the cache can be written."""
    if len(tables["token_offsets"]) // 4 < MIN_TOKENS:
        return
    values, places, body, size = {}, {}, [], 0
    for name, value in tables.items():
        if isinstance(value, bytes | bytearray):
            places[name] = size, size + len(value)
            body += [value, bytes(-len(value) % _ALIGNMENT)]
            size += len(value) + len(body[-1])
        else:
            values[name] = value
    header = marshal.dumps((_versioned(key), values, places))
    header += bytes(-(16 + len(header)) % _ALIGNMENT)
    data = b"".join([len(header).to_bytes(8, "little"), header, *body])
    try:
        folder = os.path.dirname(_path(key))
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with AtomicFile(_path(key)) as file:
            file.write(_tables.checksum(data).to_bytes(8, "little"))
            file.write(data)
        _evict(folder)
    except OSError:
        return


def _evict(folder: str) -> None:
    """Remove the oldest files until the rest fit the limit."""
    files = [entry for entry in os.scandir(folder) if entry.name.endswith(".tables")]
    total = 0
    for entry in sorted(files, key=lambda entry: entry.stat().st_mtime, reverse=True):
        total += entry.stat().st_size
        if total > MAX_TOTAL_BYTES:
            os.remove(entry)


def _versioned(key: str) -> str:
    return f"{__version__} {TABLE_VERSION} {sys.implementation.cache_tag} {key}"


def _path(key: str) -> str:
    digest = _tables.checksum(_versioned(key).encode("utf-8", "surrogatepass"))
    return os.path.join(cache_folder(), "tables", f"{digest:016x}.tables")
