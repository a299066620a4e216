"""Sample corpora, and readers of each shard layout that share no code with the writer."""

import json
import random
import struct
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet
from xopen import xopen

WORDS = ["the", "cat's", "naïve", "世界", "🙂", "12345", "<|endoftext|>", "\n", "\r\n", "\t", ""]


def write_corpus(folder):
    """Write one file of each kind, and return their documents."""
    rng = random.Random(0)

    def texts(count):
        return [" ".join(rng.choices(WORDS, k=rng.randrange(60))) for _ in range(count)]

    def records(documents):
        return "".join(json.dumps({"text": text}) + "\n" for text in documents).encode()

    lines, long, packed, rows = texts(200), "".join(texts(300)), texts(30), texts(100)
    folder.mkdir()
    (folder / "a.jsonl").write_bytes(records(lines))
    (folder / "b.txt").write_bytes(long.encode())
    (folder / "c.txt").write_bytes(b"")
    with xopen(folder / "d.jsonl.zst", "wb", threads=0) as stream:
        stream.write(records(packed))
    table = pyarrow.table({"text": rows})
    pyarrow.parquet.write_table(table, folder / "e.parquet", row_group_size=10)
    return [*lines, long, "", *packed, *rows]


def contents(folder):
    """Return every file's bytes, by name. A folder left behind makes this fail."""
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def shard_paths(folder):
    return sorted(Path(folder).glob("*.bin"), key=lambda path: path.stem[-6:])


def read_llmc(path):
    magic, version, count, *rest = np.fromfile(path, "<i4", 256).tolist()
    dtype = {(20240520, 1): "<u2", (20240801, 7): "<u4"}[magic, version]
    ids = np.fromfile(path, dtype, offset=1024)
    assert len(ids) == count
    assert not any(rest)
    return ids


def read_megatron(path):
    """Return the documents of a .bin file, as its .idx file lists them."""
    index, data = path.with_suffix(".idx").read_bytes(), path.read_bytes()
    assert index[:9] == b"MMIDIDX\0\0"
    version, code, count, bounds = struct.unpack_from("<QBQQ", index, 9)
    assert (version, bounds, len(index)) == (1, count + 1, 34 + 20 * count + 8)
    lengths = struct.unpack_from(f"<{count}i", index, 34)
    offsets = struct.unpack_from(f"<{count}q", index, 34 + 4 * count)
    assert struct.unpack_from(f"<{bounds}q", index, 34 + 12 * count) == tuple(range(bounds))
    dtype = np.dtype({8: "<u2", 4: "<i4"}[code])
    assert sum(lengths) * dtype.itemsize == len(data)
    return [np.frombuffer(data, dtype, *place) for place in zip(lengths, offsets, strict=True)]
