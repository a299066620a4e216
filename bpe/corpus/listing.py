"""From the paths that a user names to the files that they mean."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator

from bpe.corpus.source import STDIN, UTF16_MARKS, File, read_head

_SNIFF_BYTES = 8192


def is_single_file(path: str) -> bool:
    """Whether `path` names one file. A file that exists is never taken for a glob."""
    return path == STDIN or (os.path.exists(path) and not os.path.isdir(path))


def expand(path: str) -> Iterator[str]:
    """Yield the files of a folder or a glob in sorted order, without hidden ones."""
    import glob

    matches = [path] if os.path.isdir(path) else glob.glob(path, recursive=True)
    if not matches:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    # "data/**" matches a folder and also the files in it.
    found = {file for match in matches for file in _walk(match, ())}
    yield from sorted(found, key=lambda file: os.fsencode(file).split(os.sep.encode()))


def _walk(path: str, ancestors: tuple[str, ...]) -> Iterator[str]:
    if not os.path.isdir(path):
        yield path
    elif (real := os.path.realpath(path)) not in ancestors:  # a link can lead back up
        for name in os.listdir(path):
            if not name.startswith("."):
                yield from _walk(os.path.join(path, name), (*ancestors, real))


def is_binary(file: File) -> bool:
    """Whether a file is a pipe or a device, or has a zero character near its start."""
    if file.size is None:
        return True
    if file.format != "text":
        return False
    head = read_head(file, _SNIFF_BYTES)
    charset = "utf-16" if head.startswith(UTF16_MARKS) else file.charset
    return "\0" in head.decode(charset, "replace")
