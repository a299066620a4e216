"""Files of a model on the Hugging Face hub."""

from __future__ import annotations

from collections.abc import Callable

from bpe.downloads import offline


def finder(model: str) -> Callable[[str], str | None]:
    """Return a function that downloads a file of `OWNER/NAME[@REVISION]`, if it has that file."""
    try:
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache
    except ImportError:
        raise ImportError(f"loading hf:{model} needs the package huggingface_hub") from None
    repo, _, revision = model.partition("@")

    def find(filename: str) -> str | None:
        if offline():
            cached = try_to_load_from_cache(repo, filename, revision=revision or None)
            if cached is None:
                raise OSError(f"hf:{model} has not been downloaded, and BPE_OFFLINE is set")
            return cached if isinstance(cached, str) else None
        try:
            return hf_hub_download(repo, filename, revision=revision or None)
        except errors.LocalEntryNotFoundError:
            raise  # the hub did not answer, so the file may well exist
        except errors.EntryNotFoundError:
            return None

    return find
