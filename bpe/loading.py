"""`load`: from a file, a folder or a model on the Hugging Face hub to an `Encoding`."""

from __future__ import annotations

import hashlib
import os

from bpe import __version__
from bpe.encoding import Encoding
from bpe.formats import check_size
from bpe.pretokenize.patterns import resolve_pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from bpe.vocabulary import Vocabulary

    Finder = Callable[[str], str | None]  # from a file's name to its path, if there is such a file

_MAIN_FILES = ("tokenizer.json", "tekken.json", "vocab.json", "encoder.json", "tokenizer.model")
_MERGES_OF = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}
_SETTINGS = ("tokenizer.json", "tokenizer_config.json", "added_tokens.json")


def load(
    path: str | os.PathLike[str],
    *,
    pattern: str | None = None,
    special_tokens: Mapping[str, int] | None = None,
) -> Encoding:
    """Open a vocabulary.

    Args:
        path: A tokenizer.json, tekken.json or rank file; a vocab.json beside its merges.txt; a
            folder with one of those; or `hf:OWNER/NAME` for a model on the Hugging Face hub.
        pattern: A pattern's name or a regex. A rank file needs one unless it is a published one.
        special_tokens: The id of each special token: all those of a rank file, or more for a
            file that has its own.
    """
    source = os.fsdecode(path)
    regex = None if pattern is None else resolve_pattern(pattern)
    if special_tokens is not None and not hasattr(special_tokens, "items"):
        raise TypeError(f"special_tokens must map names to ids, not be {special_tokens!r:.60}")
    name, main, find = _locate(source)
    data = _read(main)
    companions = {role: _read(file) for role, file in _companions(main, find).items()}

    def read() -> Vocabulary:
        from bpe.formats import detect

        return detect.read(source, data, companions, regex, special_tokens)

    hashes = [hashlib.sha256(contents).hexdigest() for contents in (data, *companions.values())]
    options = regex, None if special_tokens is None else list(special_tokens.items())
    return Encoding._cached(name, ascii((__version__, hashes, [*companions], options)), read)


def _locate(source: str) -> tuple[str, str, Finder]:
    """Return the encoding's name, its main file, and a way to find the files beside that."""
    if source.startswith("hf:"):
        from bpe.hub import finder

        name = source.removeprefix("hf:")
        find = finder(name)
    elif os.path.isdir(source):
        name, find = os.path.basename(os.path.abspath(source)), _finder(source)
    else:
        folder, filename = os.path.split(source)
        find = _finder(folder)
        for main, merges in _MERGES_OF.items():
            if filename.lower().endswith(merges):
                source = find(filename.lower().removesuffix(merges) + main) or ""
                if not source:
                    raise FileNotFoundError(f"{filename} needs its {main} beside it")
        return os.path.splitext(filename)[0], source, find
    for path in filter(None, map(find, _MAIN_FILES)):
        return name, path, find
    raise FileNotFoundError(f"{source} has no vocabulary: none of {', '.join(_MAIN_FILES)}")


def _finder(folder: str) -> Finder:
    def find(filename: str) -> str | None:
        entries = {entry.lower(): entry for entry in sorted(os.listdir(folder or "."))}
        return os.path.join(folder, entries[filename]) if filename in entries else None

    return find


def _companions(main: str, find: Finder) -> dict[str, str]:
    """Return the files that go with a vocab.json, which may have a prefix such as `toy-`."""
    filename = os.path.basename(main).lower()
    for ending, merges in _MERGES_OF.items():
        if filename.endswith(ending):
            prefix = filename.removesuffix(ending)
            names = {"merges.txt": merges} | {name: name for name in _SETTINGS}
            return {role: path for role, name in names.items() if (path := find(prefix + name))}
    return {}


def _read(path: str) -> bytes:
    blocks = []
    with open(path, "rb") as file:
        check_size(os.fstat(file.fileno()).st_size, path)
        while block := file.read(2**25):  # a pipe or a device does not tell its size
            blocks.append(block)
            check_size(sum(map(len, blocks)), path)
    return b"".join(blocks)
