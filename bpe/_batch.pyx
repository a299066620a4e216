"""Encode many texts, or one large one, on several threads and without the GIL."""

cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from ._text cimport RAW_PIECE, TOKEN_ID, Text, size_of, stretch
from ._worker cimport Model, Worker

import os


cdef enum:
    MIN_SHARE = 1 << 18  # characters; below this, a thread's cold cache costs what it would gain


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
    if limit is None and parts.size < 2 * MIN_SHARE:
        return 1
    return min(<size_t>thread_limit(limit), parts.size // MIN_SHARE) or 1


cdef Ids encode_parts(Parts parts, list workers, int64_t *ends):
    """Give each worker an equal share, and join their ids; `ends` gets where each part's end."""
    cdef Worker first = workers[0]
    cdef Share share
    cdef size_t total = 0
    cdef list shares = divide(parts, workers, ends)
    if len(shares) == 1:
        shares[0].encode()
        return first.out
    run_together([share.encode for share in shares], workers)
    for share in shares:
        share.ids_before = total
        total += share.worker.total()
    if not first.counting:
        first.out.room_for(total - first.out.count)
        first.out.count = total
    for share in shares[1:]:
        share.deliver(first.out)
    return first.out


cdef list divide(Parts parts, list workers, int64_t *ends):
    """Divide the parts among the workers, cutting a text only where that changes no piece."""
    cdef Model model = (<Worker>workers[0]).model
    cdef Place place = Place(0, 0)
    cdef size_t i, goal, passed = 0, count = len(workers)
    cdef Share share
    shares = []
    for i in range(count):
        share = Share()
        share.parts, share.ends, share.worker, share.start = parts, ends, workers[i], place
        goal = parts.size * (i + 1) // count
        while place.part < parts.count and passed + size_of(parts.texts + place.part) <= goal:
            passed += size_of(parts.texts + place.part)
            place = Place(place.part + 1, 0)
        if place.part < parts.count and parts.texts[place.part].width > 0:
            place.offset = model.splitter.next_cut(
                parts.texts[place.part], max(goal - passed, place.offset)
            )
        share.end, share.size = place, parts.size // count
        shares.append(share)
    return shares


@cython.final
cdef class Share:
    cdef Parts parts
    cdef int64_t *ends
    cdef Worker worker
    cdef Place start, end
    cdef size_t size, ids_before

    def encode(self):
        cdef size_t index
        with nogil:
            if not self.worker.counting:
                self.worker.out.room_for(self.size // 3)
            for index in range(self.start.part, self.end.part):
                self.encode_part(index, self.parts.texts[index].length)
                self.worker.mark(self.ends + index)
            if self.end.offset:
                self.encode_part(self.end.part, self.end.offset)
            self.worker.finish()

    cdef int encode_part(self, size_t index, size_t end) except -1 nogil:
        cdef Text part = self.parts.texts[index]
        if part.width == TOKEN_ID:
            return self.worker.append(part.length)
        if part.width == RAW_PIECE:
            return self.worker.encode_piece(<const uint8_t *>part.data, part.length, True)
        cdef size_t start = self.start.offset if index == self.start.part else 0
        return self.worker.encode_text(stretch(part, start, end))

    cdef int deliver(self, Ids result) except -1:
        """Move this share's ids and ends to their places among all."""
        cdef size_t index
        with nogil:
            for index in range(self.start.part, self.end.part):
                self.ends[index] += self.ids_before
            if self.worker.out.count:
                memcpy(
                    result.memory.data + 4 * self.ids_before, self.worker.out.memory.data,
                    4 * self.worker.out.count,
                )
        return 0


cdef int run_together(list jobs, list workers) except -1:
    """Run the first job here and the rest on threads that end with the call, so forks are safe."""
    from concurrent.futures import ThreadPoolExecutor

    cdef Worker worker
    with ThreadPoolExecutor(len(jobs) - 1) as pool:
        try:
            futures = [pool.submit(job) for job in jobs[1:]]
            jobs[0]()
            for future in futures:
                future.result()
        except BaseException:
            for worker in workers:
                worker.merger.cancelled = True
            raise
    return 0
