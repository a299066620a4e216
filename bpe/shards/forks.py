"""Encoding in forked processes, which unlike threads need not take turns to parse their input."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager

from bpe.corpus import Unit
from bpe.shards.encode import Submit, Summary, encode_unit
from bpe.shards.job import Job

_job: Job  # in a child: inherited, and so with the vocabulary's tables already open


@contextmanager
def forked_encoders(job: Job, count: int) -> Iterator[Submit]:
    """Give a function that hands a numbered unit to one of `count` children."""
    context = multiprocessing.get_context("fork")
    try:
        with ProcessPoolExecutor(count, context, _adopt, (job,)) as pool:
            pool.submit(int).result()  # forks them all, before the run starts any thread
            yield lambda part, unit: pool.submit(_encode, part, unit)
    except BrokenExecutor:
        raise ChildProcessError(
            "a worker process was killed, perhaps for lack of memory; the same command resumes"
        ) from None


def _adopt(job: Job) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its tasks by their ticket
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _encode(part: int, unit: Unit) -> Summary:
    return encode_unit(_job, part, unit)
