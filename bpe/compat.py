"""`patch_tiktoken`: stand in for the tiktoken package, for code that imports it by name."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

from bpe import downloads, model_names, registry
from bpe.encoding import Encoding
from bpe.files import AtomicFile
from bpe.formats import merges_txt, ranks
from bpe.text import decode_text

TIKTOKEN_VERSION = "0.14.0"


def patch_tiktoken() -> None:
    """Make every later `import tiktoken` give this library, whether or not tiktoken is installed.

    Call it before importing the packages that use tiktoken: one that has already imported it
    keeps what it has.
    """
    if getattr(sys.modules.get("tiktoken"), "Encoding", None) is Encoding:
        return
    for name in [name for name in sys.modules if name.partition(".")[0] == "tiktoken"]:
        del sys.modules[name]

    by_name = _pick(registry, "get_encoding list_encoding_names")
    by_model = _pick(registry, "encoding_for_model encoding_name_for_model")
    submodules: dict[str, Mapping[str, object]] = {
        "core": {"Encoding": Encoding},
        "registry": by_name | _pick(registry, "Encoding ENCODINGS ENCODING_CONSTRUCTORS"),
        "model": by_model
        | _pick(registry, "Encoding get_encoding")
        | _pick(model_names, "MODEL_TO_ENCODING MODEL_PREFIX_TO_ENCODING"),
        "load": _pick(
            sys.modules[__name__],
            "read_file read_file_cached check_hash load_tiktoken_bpe dump_tiktoken_bpe "
            "data_gym_to_mergeable_bpe_ranks",
        ),
    }
    modules = {name: _install(f"tiktoken.{name}", names) for name, names in submodules.items()}
    own = {"Encoding": Encoding, "__version__": TIKTOKEN_VERSION}
    _install("tiktoken", {**modules, **by_name, **by_model, **own})


def _pick(module: object, names: str) -> dict[str, object]:
    return {name: getattr(module, name) for name in names.split()}


def _install(name: str, members: Mapping[str, object]) -> object:
    module = sys.modules[name] = module_from_spec(
        ModuleSpec(name, None, is_package="." not in name)
    )
    vars(module).update(members)
    return module


# The functions of tiktoken.load, with its names for their parameters.


check_hash = downloads.has_hash


def read_file(blobpath: str) -> bytes:
    return downloads.download(blobpath) if _is_url(blobpath) else Path(blobpath).read_bytes()


def read_file_cached(blobpath: str, expected_hash: str | None = None) -> bytes:
    """Return a file's contents. A local file is read afresh each time, so it is never stale."""
    if _is_url(blobpath):
        return downloads.read_url(blobpath, expected_hash)
    return downloads.verified(read_file(blobpath), expected_hash, blobpath)


def load_tiktoken_bpe(tiktoken_bpe_file: str, expected_hash: str | None = None) -> dict[bytes, int]:
    return ranks.parse(_read_text(tiktoken_bpe_file, expected_hash))


def dump_tiktoken_bpe(bpe_ranks: dict[bytes, int], tiktoken_bpe_file: str) -> None:
    with AtomicFile(tiktoken_bpe_file) as file:
        file.write(ranks.lines(bpe_ranks))


def data_gym_to_mergeable_bpe_ranks(
    vocab_bpe_file: str,
    encoder_json_file: str,
    vocab_bpe_hash: str | None = None,
    encoder_json_hash: str | None = None,
    clobber_one_byte_tokens: bool = False,
) -> dict[bytes, int]:
    """Return GPT-2's pair of files as ranks. The ids of single bytes are always the file's own."""
    texts = {
        "merges.txt": _read_text(vocab_bpe_file, vocab_bpe_hash),
        "vocab.json": _read_text(encoder_json_file, encoder_json_hash),
    }
    return ranks.parse(ranks.dump(merges_txt.read(texts, None)).decode())


def _read_text(path: str, expected_hash: str | None) -> str:
    return decode_text(read_file_cached(path, expected_hash), str(path))


def _is_url(path: str) -> bool:
    return "://" in str(path)
