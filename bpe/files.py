"""Where the library keeps its files, and how it writes one safely."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO


def cache_folder() -> str:
    """Return the per-user cache folder, which may not exist yet."""
    default = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(default)
    return os.environ.get("BPE_CACHE_DIR") or os.path.join(root, "bpe")


class AtomicFile:
    """A context manager for a binary file that appears whole or not at all."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        self._target = os.path.realpath(path)
        folder, name = os.path.split(self._target)
        self._draft = os.path.join(folder, f".{name[:64]}.{os.urandom(6).hex()}.tmp")

    def __enter__(self) -> BinaryIO:
        try:
            self._file = open(self._draft, "xb")
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._path) from None
        return self._file

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._file.close()
            if failure is None:
                os.replace(self._draft, self._target)
        finally:
            if os.path.exists(self._draft):
                os.remove(self._draft)
