"""manifest.json: what a folder of shards was made from, and what it holds."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from bpe.files import AtomicFile
from bpe.text import decode_text

MANIFEST = "manifest.json"
COPY_BYTES = 2**22

Record = TypeVar("Record", bound=Struct)


class VocabularyInfo(Struct, frozen=True):
    name: str
    size: int
    sha256: str


class Options(Struct, frozen=True):
    format: str
    dtype: str
    eot_token: int
    shard_size: int
    val_tokens: int
    name: str
    field: str
    charset: str
    skip_bad_records: bool


class Input(Struct, frozen=True):
    """An input file. A pipe has no size or time."""

    path: str
    format: str
    size: int | None
    modified_ns: int | None


class Output(Struct, frozen=True):
    name: str
    size: int
    sha256: str

    def is_in(self, folder: Path) -> bool:
        """Whether the file is there, with the right size."""
        path = folder / self.name
        return path.is_file() and path.stat().st_size == self.size


class Shard(Struct, frozen=True):
    """One shard. A document is counted in the shard that holds its end-of-text token."""

    split: str
    tokens: int
    documents: int
    files: list[Output]


class Manifest(Struct, frozen=True, kw_only=True):
    """The record of a run. It lists the shards once it is `complete`."""

    version: Literal[1] = 1
    complete: bool = False
    vocabulary: VocabularyInfo
    options: Options
    inputs: list[Input]
    skipped_records: int = 0
    shards: list[Shard] = []

    @property
    def tokens(self) -> int:
        return sum(shard.tokens for shard in self.shards)

    @property
    def documents(self) -> int:
        return sum(shard.documents for shard in self.shards)

    @property
    def files(self) -> list[Output]:
        return [file for shard in self.shards for file in shard.files]

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Manifest:
        """Read the manifest of a folder of shards."""
        return read_record(Path(folder, MANIFEST), cls)

    def verify(self, folder: str | os.PathLike[str]) -> None:
        """Read every shard, and raise `ValueError` unless all are there and unchanged."""
        if not self.complete:
            raise ValueError(f"{os.fspath(folder)} is unfinished: run the same command again")
        for file in self.files:
            path = Path(folder, file.name)
            if not file.is_in(Path(folder)) or sha256_of(path) != file.sha256:
                raise ValueError(f"{path} is missing, or differs from its checksum")


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(COPY_BYTES):
            digest.update(block)
    return digest.hexdigest()


# These go through the json module, since msgspec refuses file names that are not valid UTF-8.
def to_json(record: Struct) -> str:
    return json.dumps(msgspec.to_builtins(record), indent=2)


def write_record(path: Path, record: Struct) -> None:
    with AtomicFile(path) as stream:
        stream.write(f"{to_json(record)}\n".encode())


def read_record(path: Path, kind: type[Record]) -> Record:
    text = decode_text(path.read_bytes(), str(path))
    try:
        return msgspec.convert(json.loads(text), kind)
    except ValueError as error:
        raise ValueError(f"{path} is not a shard {kind.__name__.lower()}: {error}") from None
