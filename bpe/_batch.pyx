"""Encode many texts, or one large one, on several threads and without the GIL.

The input is cut into shares. The calling thread takes them from the front, so that its ids are
already in their places. The others take them from the back, and copy theirs over at the end.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from ._text cimport RAW_PIECE, TOKEN_ID, Text, size_of, skip
from ._worker cimport Model, Worker

import os
from collections import deque


cdef enum:
    MIN_LOAD = 1 << 18  # characters; below this, a thread's cold cache costs what it would gain
    SHARES_PER_THREAD = 32  # since some texts take several times as long as others


cdef struct Place:
    size_t part
    size_t offset


def thread_limit(num_threads):
    """Return the most threads to use: as many as asked for, and as the process has cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if num_threads is None:
        return cores or 1
    if not hasattr(num_threads, "__index__"):
        raise TypeError(f"num_threads must be an int or None, not {type(num_threads).__name__}")
    if num_threads < 1:
        raise ValueError(f"num_threads must be at least 1, not {num_threads}")
    return min(num_threads.__index__(), cores or 1)


cdef size_t useful_threads(Parts parts, object limit) except 0:
    if limit is None and parts.size < 2 * MIN_LOAD:
        return 1
    return min(<size_t>thread_limit(limit), parts.size // MIN_LOAD) or 1


cdef Ids encode_parts(Parts parts, list workers, bytearray offsets):
    """Return the ids of all parts. `offsets` gets, as int64, where each part's begin and end."""
    cdef Worker worker, first = workers[0]
    cdef Share share
    cdef size_t total = 0, threads = len(workers)
    shares = divide(parts, first.model, offsets, 1 if threads == 1 else threads * SHARES_PER_THREAD)
    for worker in workers:
        worker.cache.prepare_for(parts.size // threads)
        if not first.counting:
            worker.out.room_for(parts.size // 3 // (1 if worker is first else threads))
    if threads == 1:
        shares[0].encode(first)
        return first.out
    run_together(Share.encode, shares, workers)
    for share in shares:
        share.destination = total
        total += share.count
    if not first.counting:
        first.out.room_for(total - first.out.count)
        first.out.count = total
    strays = [share for share in shares if share.worker is not first]
    run_together(lambda share, _: share.deliver(first.out), strays, workers)
    return first.out


cdef list divide(Parts parts, Model model, bytearray offsets, size_t count):
    """Make near-equal shares, cutting a text only where that changes no piece."""
    cdef Place place = Place(0, 0)
    cdef size_t i, goal, passed = 0
    cdef Share share
    shares = []
    for i in range(count):
        share = Share()
        share.parts, share.offsets, share.start = parts, offsets, place
        share.ends = <int64_t *><char *>offsets + 1
        goal = parts.size * (i + 1) // count
        while place.part < parts.count and passed + size_of(parts.texts + place.part) <= goal:
            passed += size_of(parts.texts + place.part)
            place = Place(place.part + 1, 0)
        if place.part < parts.count and parts.texts[place.part].width > 0:
            place.offset = model.splitter.next_cut(
                parts.texts[place.part], max(goal - passed, place.offset)
            )
        share.end = place
        shares.append(share)
    return shares


@cython.final
cdef class Share:
    cdef Parts parts
    cdef bytearray offsets  # owns `ends`
    cdef int64_t *ends
    cdef Worker worker
    cdef Place start, end
    cdef size_t source, destination, count  # of its ids: in the worker's, and among all

    def encode(self, Worker worker not None):
        cdef size_t index
        self.worker, self.source = worker, worker.total()
        with nogil:
            for index in range(self.start.part, self.end.part):
                self.encode_part(index, self.parts.texts[index].length)
                self.worker.mark(self.ends + index)
            if self.end.offset:
                self.encode_part(self.end.part, self.end.offset)
            self.worker.finish()
        self.count = worker.total() - self.source

    cdef int encode_part(self, size_t index, size_t end) except -1 nogil:
        cdef Text part = self.parts.texts[index]
        if part.width == TOKEN_ID:
            return self.worker.append(part.length)
        if part.width == RAW_PIECE:
            return self.worker.encode_piece(<const uint8_t *>part.data, part.length, True)
        part.length = end
        if index == self.start.part:
            skip(&part, self.start.offset)
        return self.worker.encode_text(&part)

    def deliver(self, Ids result not None):
        """Move this share's ids and ends to their places among all."""
        cdef size_t index
        with nogil:
            for index in range(self.start.part, self.end.part):
                self.ends[index] += self.destination - self.source
            if not self.worker.counting:
                memcpy(
                    result.memory.data + 4 * self.destination,
                    self.worker.out.memory.data + 4 * self.source, 4 * self.count,
                )


def run_together(job, shares, list workers):
    """Call `job(share, worker)` for each share. Threads end with the call, so forks are safe."""
    from threading import Thread

    waiting, errors, threads = deque(shares), [], []

    def stop(error):
        errors.append(error)
        for worker in workers:
            (<Worker>worker).merger.cancelled = True

    def work(take, worker):
        try:
            while waiting and not errors:  # compiled code keeps the GIL from the test to `take`
                job(take(), worker)
        except BaseException as error:
            stop(error)

    try:
        for worker in workers[1:]:
            thread = Thread(target=work, args=(waiting.pop, worker))
            thread.start()
            threads.append(thread)
        work(waiting.popleft, workers[0])
        for thread in threads:
            thread.join()
    except BaseException as error:
        stop(error)
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]
