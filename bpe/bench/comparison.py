"""Time this library and its installed peers on some documents, in turn, and check their ids."""

from __future__ import annotations

import importlib.util
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from bpe import formats
from bpe.bench.contenders import CONTENDERS, Files
from bpe.bench.trial import JOBS, digest
from bpe.encoding import Encoding

# Where the process cannot be pinned to a core, these at least hold the peers to one thread.
_ONE_THREAD = {"RAYON_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}


class Row(NamedTuple):
    """Median MB/s of UTF-8, or the reason why there is no figure."""

    job: str
    contender: str
    first_pass: float | None
    repeated: float | None
    problem: str | None


def installed() -> list[str]:
    return [name for name, (module, *_) in CONTENDERS.items() if importlib.util.find_spec(module)]


def compare(
    encoding: Encoding,
    documents: list[str],
    jobs: Sequence[str] = tuple(JOBS),
    contenders: Sequence[str] | None = None,
    runs: int = 3,
    progress: Callable[[str, int, int], object] = lambda *_: None,
) -> list[Row]:
    """Return a row for each job that each contender can do. Wrong results get no figure."""
    megabytes = sum(len(document.encode()) for document in documents) / 1e6
    if not megabytes:
        raise ValueError("there is no text to time")
    pairs = list(product(jobs, contenders or installed()))
    times: dict[tuple[str, str], list[list[float]]] = {pair: [] for pair in pairs}
    problems: dict[tuple[str, str], str] = {}
    with tempfile.TemporaryDirectory(prefix="bpe-bench-") as name:
        folder = Path(name)
        _write_vocabulary(encoding, folder)
        expected = {job: _write_inputs(encoding, documents, job, folder) for job in jobs}
        for done, (run, pair) in enumerate(product(range(runs), pairs)):
            progress("bench", done, runs * len(pairs))
            if run and not times[pair]:
                continue
            outcome = _trial(folder, *pair)
            size, checksum = expected[pair[0]]
            if "error" in outcome:
                problems[pair] = outcome["error"]
            elif outcome and outcome["digest"] not in ([size, checksum], [size, None]):
                problems[pair] = "its results differ"
            elif outcome:
                times[pair].append(outcome["seconds"])
    rows = []
    for pair in pairs:
        if pair in problems:
            rows.append(Row(*pair, None, None, problems[pair]))
        elif times[pair]:
            first, repeated = (megabytes / median(each) for each in zip(*times[pair], strict=True))
            rows.append(Row(*pair, first, repeated, None))
    return rows


def _write_vocabulary(encoding: Encoding, folder: Path) -> None:
    # Special tokens are ordinary text in these jobs, and not every peer can be told so.
    vocabulary = replace(encoding._vocabulary, special_tokens={})

    def written(path: Path) -> Path | None:
        try:
            formats.write(vocabulary, path)
        except ValueError:
            return None
        return path

    name = encoding.name if encoding._reopen else "vocabulary"
    pickled = folder / "encoding.pickle"
    pickled.write_bytes(pickle.dumps(encoding))
    ranks = written(folder / f"{name}.tiktoken")
    pattern = encoding._pat_str if ranks else None
    files = Files(name, pickled, written(folder / "tokenizer.json"), ranks, pattern)
    (folder / "files").write_bytes(pickle.dumps(files))


def _write_inputs(encoding: Encoding, texts: list[str], job: str, folder: Path) -> list[int | None]:
    """Write a job's inputs, and return the digest that its results must have."""
    if job == "lines":
        texts = [line for text in texts for line in text.splitlines(keepends=True)]
    ids = encoding.encode_ordinary_batch(texts)
    (folder / job).write_bytes(pickle.dumps(ids if job == "decode" else texts))
    return digest(encoding.decode_batch(ids) if job == "decode" else ids)


def _trial(folder: Path, job: str, contender: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "bpe.bench.trial", str(folder), contender, job]
    # Run elsewhere, since a checkout's bpe/ would shadow the installed package.
    process = subprocess.run(
        command, capture_output=True, text=True, cwd=folder, env=os.environ | _ONE_THREAD
    )
    if process.returncode:
        return {"error": [f"exit status {process.returncode}", *process.stderr.splitlines()][-1]}
    return dict(json.loads(process.stdout.splitlines()[-1]))
