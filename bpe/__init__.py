"""A fast, exact byte-level BPE tokenizer and trainer."""

from __future__ import annotations

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bpe.corpus import Corpus as Corpus
    from bpe.encoding import Encoding as Encoding

# Each public name's module, imported on first use so that `import bpe` stays light.
_HOMES = {
    "Corpus": "corpus",
    "Encoding": "encoding",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'bpe' has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(f"bpe.{_HOMES[name]}", fromlist=[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
