"""Encoding in forked processes, which unlike threads need not take turns to parse their input."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection

from bpe.corpus import Unit
from bpe.shards.encode import Submit, Summary, encode_unit
from bpe.shards.job import Job

# A child inherits these, and with them the vocabulary's open tables.
_job: Job
_units: list[Unit]


@contextmanager
def forked_encoders(job: Job, units: list[Unit], count: int) -> Iterator[Submit]:
    """Give a function that hands a unit to one of `count` children.

    They end at once when the parent lets go of a pipe, as it also does if it is killed. The pool's
    own way of ending them can hang if Ctrl-C interrupts it.
    """
    context = multiprocessing.get_context("fork")
    watched, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, _adopt, (job, units, watched, held))
    try:
        with pool, watched, held:
            pool.submit(int).result()  # forks them all, before the run starts any thread
            yield lambda part: pool.submit(_encode, part)
    except BrokenExecutor:
        raise ChildProcessError(
            "a worker process was killed, perhaps for lack of memory; the same command resumes"
        ) from None


def _adopt(job: Job, units: list[Unit], watched: Connection, held: Connection) -> None:
    global _job, _units
    _job, _units = job, units
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    held.close()
    threading.Thread(target=_end_with, args=[watched], daemon=True).start()


def _end_with(pipe: Connection) -> None:
    pipe.poll(None)
    os._exit(0)


def _encode(part: int) -> Summary:
    return encode_unit(_job, part, _units[part])
