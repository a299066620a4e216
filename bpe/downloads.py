"""Find a copy of a file that has a URL, or download it. No file already on disk is ever changed."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

from bpe.files import AtomicFile, cache_folder
from bpe.published import PUBLISHER, RANK_FILES, SHA256

TIMEOUT_SECONDS = 30

_PUBLISHED = {f"{PUBLISHER}/{name}.tiktoken": name for name in RANK_FILES.values()}


def offline() -> bool:
    """Return whether the user has forbidden downloads."""
    return os.environ.get("BPE_OFFLINE", "").lower() not in ("", "0", "false", "no")


def read_published(name: str) -> bytes:
    """Return the contents of one of OpenAI's rank files."""
    return read_url(f"{PUBLISHER}/{name}.tiktoken")


def is_published(path: str, name: str) -> bool:
    """Return whether `path` holds one of OpenAI's rank files."""
    return os.path.isfile(path) and has_hash(Path(path).read_bytes(), SHA256[name])


def read_url(url: str, sha256: str | None = None) -> bytes:
    """Return what is at `url`, from the first copy on disk that has the right hash if any does."""
    filename = hashed_name = hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()
    if name := _PUBLISHED.get(url):
        filename, sha256 = f"{name}.tiktoken", sha256 or SHA256[name]
        url = f"{(os.environ.get('BPE_VOCAB_URL') or PUBLISHER).rstrip('/')}/{filename}"

    places = [
        (os.environ.get("BPE_VOCAB_DIR"), filename),
        (cache_folder(), filename),
        (_tiktoken_cache(), hashed_name),
    ]
    problems = []
    for path in (os.path.join(folder, entry) for folder, entry in places if folder):
        try:
            return verified(Path(path).read_bytes(), sha256, path)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, ValueError) as error:
            problems.append(str(error))

    try:
        data = verified(download(url), sha256, "the download")
    except (OSError, ValueError) as error:
        # tiktoken's callers expect ValueError for a wrong hash and OSError for a failed download.
        kind = OSError if isinstance(error, OSError) else ValueError
        raise kind(
            f"cannot get {filename}: {'; '.join([*problems, str(error)])}. Save {url} as "
            f"{os.path.join(cache_folder(), filename)}, or in the folder that BPE_VOCAB_DIR names"
        ) from error
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        keep(data, os.path.join(cache_folder(), filename))
    return data


def download(url: str) -> bytes:
    """Return what is at `url` now."""
    if offline():
        raise OSError("BPE_OFFLINE forbids a download")
    import requests

    response = requests.get(url, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    return response.content


def has_hash(data: bytes, expected_hash: str) -> bool:
    return hashlib.sha256(data).hexdigest() == expected_hash


def verified(data: bytes, sha256: str | None, source: str) -> bytes:
    """Return `data` if it has the given hash, or if none is given."""
    if sha256 and not has_hash(data, sha256):
        raise ValueError(f"{source} is damaged or another file (its SHA-256 is not {sha256})")
    return data


def keep(data: bytes, path: str) -> None:
    """Make `path` hold `data`, unless it holds something else."""
    if os.path.exists(path):
        if Path(path).read_bytes() != data:
            raise FileExistsError(f"{path} is damaged or another file: move it away")
        return
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with AtomicFile(path) as file:
        file.write(data)


def _tiktoken_cache() -> str:
    for variable in "TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR":
        if variable in os.environ:
            return os.environ[variable]
    return os.path.join(tempfile.gettempdir(), "data-gym-cache")
