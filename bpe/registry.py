"""Encodings by name. With their tables cached, opening one reads no rank file."""

from __future__ import annotations

from bpe.encoding import Encoding
from bpe.model_names import encoding_name_for_model
from bpe.pretokenize.patterns import NAMED
from bpe.published import RANK_FILES, SHA256, special_tokens_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from bpe.vocabulary import Vocabulary

    Constructor = Callable[[], dict[str, Any]]

# Programs written for tiktoken add their own encodings to these two.
ENCODINGS: dict[str, Encoding] = {}
ENCODING_CONSTRUCTORS: dict[str, Constructor] = {}


def get_encoding(encoding_name: str) -> Encoding:
    """Return the encoding of that name, downloading its vocabulary if no copy is at hand."""
    if not isinstance(encoding_name, str):
        raise ValueError(f"an encoding's name is a str, not {type(encoding_name).__name__}")
    if encoding_name not in ENCODINGS:
        # No lock, so a fork cannot inherit a held one. Racing threads all get the first result.
        ENCODINGS.setdefault(encoding_name, _open(encoding_name))
    return ENCODINGS[encoding_name]


def encoding_for_model(model_name: str) -> Encoding:
    """Return a model's encoding; raise `KeyError` for an unknown model."""
    return get_encoding(encoding_name_for_model(model_name))


def list_encoding_names() -> list[str]:
    """Return the names that `get_encoding` takes."""
    return list(dict.fromkeys([*RANK_FILES, *_constructors()]))


def published_vocabulary(name: str) -> Vocabulary:
    """Return a published encoding as plain data."""
    from bpe.downloads import read_published
    from bpe.formats.ranks import parse_published
    from bpe.vocabulary import Vocabulary

    tokens = parse_published(read_published(RANK_FILES[name]))
    return Vocabulary(tokens, (NAMED[name],), special_tokens=special_tokens_of(name), verified=True)


def _open(name: str) -> Encoding:
    if name in RANK_FILES:
        key = f"{SHA256[RANK_FILES[name]]} {NAMED[name]} {special_tokens_of(name)}"
        encoding = Encoding._cached(name, key, lambda: published_vocabulary(name))
        encoding._reopen = (get_encoding, (name,))
        return encoding
    if constructor := _constructors().get(name):
        return Encoding(**constructor())
    raise ValueError(f"Unknown encoding {name!r}: use one of {', '.join(list_encoding_names())}")


def _constructors() -> dict[str, Constructor]:
    """Return the encodings that installed tiktoken plug-ins, or the program, have registered."""
    import importlib.util
    import pkgutil

    found: dict[str, Constructor] = {}
    namespace = importlib.util.find_spec("tiktoken_ext")
    folders = namespace.submodule_search_locations if namespace else None
    for plugin in pkgutil.iter_modules(folders or [], "tiktoken_ext."):
        if plugin.name != "tiktoken_ext.openai_public":
            found |= importlib.import_module(plugin.name).ENCODING_CONSTRUCTORS
    return found | ENCODING_CONSTRUCTORS
