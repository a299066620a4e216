"""A fast, exact byte-level BPE tokenizer and trainer."""

from __future__ import annotations

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bpe.compat import patch_tiktoken as patch_tiktoken
    from bpe.corpus import Corpus as Corpus
    from bpe.encoding import Encoding as Encoding
    from bpe.loading import load as load
    from bpe.model_names import encoding_name_for_model as encoding_name_for_model
    from bpe.registry import encoding_for_model as encoding_for_model
    from bpe.registry import get_encoding as get_encoding
    from bpe.registry import list_encoding_names as list_encoding_names
    from bpe.render import show as show
    from bpe.shards import Manifest as Manifest
    from bpe.shards import shard as shard
    from bpe.training.trainer import train as train

# Each public name's module, imported on first use so that `import bpe` stays light.
_HOMES = {
    "Corpus": "corpus",
    "Encoding": "encoding",
    "encoding_for_model": "registry",
    "encoding_name_for_model": "model_names",
    "get_encoding": "registry",
    "list_encoding_names": "registry",
    "load": "loading",
    "patch_tiktoken": "compat",
    "Manifest": "shards",
    "shard": "shards",
    "show": "render",
    "train": "training.trainer",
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
