"""From a corpus to the token files that trainers read."""

from __future__ import annotations

import hashlib
import mmap
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from bpe import __version__
from bpe._batch import thread_limit
from bpe.corpus import Corpus, File, Unit
from bpe.corpus.units import UNIT_BYTES, total_size
from bpe.encoding import Encoding
from bpe.shards import folder as output
from bpe.shards.coordinator import Coordinator
from bpe.shards.encode import Summary, encode_unit
from bpe.shards.job import Job
from bpe.shards.manifest import MANIFEST, Manifest, Options, VocabularyInfo, write_record
from bpe.shards.request import describe_inputs, settle_options

__all__ = ["Manifest", "shard"]

SHARD_TOKENS = 10**8
_MAX_REMOTE_TASKS = 1024

Progress = Callable[[str, int, int | None], object]


def shard(
    corpus: Corpus,
    encoding: Encoding,
    folder: str | os.PathLike[str],
    *,
    format: str = "raw",
    shard_size: int = SHARD_TOKENS,
    val_tokens: int | None = None,
    name: str = "data",
    eot_token: str | int | None = None,
    skip_bad_records: bool = False,
    overwrite: bool = False,
    num_threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    unit_size: int = UNIT_BYTES,
    fork: bool = False,
) -> Manifest:
    """Encode a corpus into `folder`, or finish a run that was interrupted there.

    Args:
        format: "raw" (nanoGPT), "llmc" or "megatron".
        shard_size: Tokens a shard. A Megatron shard runs on to the end of its last document.
            With 0, each split is one file, train.bin or val.bin.
        val_tokens: How many of the first tokens are for validation. By default none, but one
            shard for llm.c.
        name: What the shards' file names begin with.
        eot_token: The text or id of the token that separates documents.
        skip_bad_records: Whether to count bad records in the manifest, and not stop at them.
        overwrite: Whether to start afresh, removing earlier shards.
        executor: Runs the work in place of `num_threads` threads. Its workers must see the corpus
            and the folder at the same paths.
        progress: Called with a stage, the input bytes done and their total.
        unit_size: The input bytes of one task. It has no effect on the output.
        fork: Whether to encode in processes and not threads, on Linux. That is faster, above all
            on many cores, but is safe only if the program runs no other threads.
    """
    options = settle_options(
        corpus, encoding, format, shard_size, val_tokens, name, eot_token, skip_bad_records
    )
    threads = thread_limit(num_threads)
    folder = Path(folder)
    files = _input_files(corpus, folder, options, executor)
    vocabulary = VocabularyInfo(encoding.name, encoding.n_vocab, encoding._fingerprint)
    wanted = Manifest(vocabulary=vocabulary, options=options, inputs=describe_inputs(files))
    units = corpus.units(unit_size, encoding._last_cut, files)
    manifest = output.claim(folder, wanted, overwrite)
    if manifest.complete:
        return manifest
    total = total_size(units)
    try:
        with _start(folder.absolute(), options, encoding, units, executor, threads, fork) as run:
            run.run(units, lambda done: progress and progress("encoding", done, total))
        if not run.shards:
            raise ValueError(
                "the corpus has no documents" + ", only bad records" * bool(run.skipped)
            )
        for change in output.input_changes(wanted.inputs, describe_inputs(files)):
            raise ValueError(f"{change} while it was being read")
    except ValueError:
        output.abandon_if_empty(folder, options)  # so that the mended input is not refused
        raise
    manifest = replace(manifest, complete=True, shards=run.shards, skipped_records=run.skipped)
    write_record(folder / MANIFEST, manifest)
    output.remove_work(folder)
    if manifest.shards[-1].split == "val":
        warnings.warn(
            f"all {manifest.tokens:,} tokens went to validation; for training data, "
            "pass a smaller --val-tokens (val_tokens=)",
            stacklevel=2,
        )
    return manifest


def _input_files(
    corpus: Corpus, folder: Path, options: Options, executor: Executor | None
) -> list[File]:
    # The output may lie inside an input folder.
    files = [
        file
        for file in corpus.files()
        if not output.is_output(os.path.basename(file.path), options)
        or Path(file.location).parent.resolve() != folder.resolve()
    ]
    for file in files:
        if executor and file.size is None:
            raise ValueError(f"workers cannot read {file.name}: save it as a file that they share")
        if not corpus.format and file.path.lower().endswith(".json"):
            warnings.warn(
                "each .json file is one text document; for JSON Lines, "
                'pass --input-format jsonl (Corpus(..., format="jsonl"))',
                stacklevel=3,
            )
    return files


@contextmanager
def _start(
    folder: Path,
    options: Options,
    encoding: Encoding,
    units: list[Unit],
    executor: Executor | None,
    threads: int,
    fork: bool,
) -> Iterator[Coordinator]:
    # Parts left by an earlier run are of use only if its units were the same.
    ranges = [__version__, *([(part.start, part.stop) for part in unit.parts] for unit in units)]
    work = output.open_work(folder, hashlib.sha256(repr(ranges).encode()).hexdigest()[:16])
    ticket = work / f"{os.urandom(8).hex()}.ticket"
    with ExitStack() as stack:
        if executor:
            pickled, max_running = pickle.dumps(encoding), _MAX_REMOTE_TASKS
            job = Job(folder, work, ticket, options, hashlib.sha256(pickled).hexdigest())
        else:
            pickled, max_running = b"", threads + 1
            spare = max(1, threads // max(1, len(units)))  # one compressed file is one unit
            consumed = np.frombuffer(mmap.mmap(-1, 8 * len(units) or 8), np.int64)  # forks share it
            job = Job(folder, work, ticket, options, encoding, spare, consumed)
            executor = stack.enter_context(ThreadPoolExecutor(threads))

        def submit(part: int, /) -> Future[Summary]:
            return executor.submit(encode_unit, job, part, units[part])

        children = min(threads, len(units))
        piped = total_size(units) is None
        if fork and job.is_local and sys.platform == "linux" and children > 1 and not piped:
            from bpe.shards.forks import forked_encoders

            submit = stack.enter_context(forked_encoders(job, units, children))
        stack.callback(ticket.unlink, missing_ok=True)
        ticket.write_bytes(pickled)
        yield Coordinator(job, submit, executor, max_running)
