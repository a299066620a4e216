"""Readers and writers between vocabulary files and `Vocabulary`.

Each format's module is imported on use, so that a file whose tables are cached opens without them.
"""

from __future__ import annotations

import os

from bpe.files import AtomicFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from bpe.vocabulary import Vocabulary

MAX_FILE_BYTES = 2**28


def write(vocabulary: Vocabulary, path: str | os.PathLike[str]) -> None:
    """Save in the format that the suffix names, unless that format would change the ids."""
    dump = writer_for(path)
    try:
        data = dump(vocabulary)
        check_size(len(data), "the file")
    except ValueError as error:
        raise ValueError(f"cannot save {os.fspath(path)}: {error}") from None
    with AtomicFile(path) as file:
        file.write(data)


def writer_for(path: str | os.PathLike[str]) -> Callable[[Vocabulary], bytes]:
    """Return the function that makes the contents of a file with such a name."""
    from bpe.formats import ranks, tokenizer_json

    name = os.fspath(path)
    if name.lower().endswith(".json"):
        return tokenizer_json.dump
    if name.lower().endswith(".tiktoken"):
        return ranks.dump
    raise ValueError(f"cannot save {name}: the name must end in .json or .tiktoken")


def check_size(size: int, source: str) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(f"{source} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
