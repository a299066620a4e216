cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ._buffer cimport Buffer
from ._merge cimport Piece

cdef enum:
    GROUP = 2048  # pieces whose misses are merged together
    SHORT_IDS = 4
    WIDE_IDS = 24


cdef struct ShortEntry:
    # A piece of up to 15 bytes. The key's last byte, which it leaves free, holds the count.
    uint64_t key[2]
    uint32_t ids[SHORT_IDS]


cdef struct WideEntry:
    # The same for up to 31 bytes.
    uint64_t key[4]
    uint32_t ids[WIDE_IDS]


@cython.final
cdef class PieceCache:
    cdef Buffer short_memory, wide_memory, miss_memory
    cdef ShortEntry *short_entries  # two to a bucket, which is one cache line
    cdef WideEntry *wide_entries
    cdef int short_shift, wide_shift
    cdef size_t misses_before_growth
    # The state of the group in hand.
    cdef uint32_t hits[SHORT_IDS * GROUP + 16]
    cdef size_t hit_count
    cdef Piece misses[GROUP]
    cdef uint32_t hits_before[GROUP]  # each miss
    cdef size_t miss_count
    cdef Piece unknown[GROUP]  # the misses that have to be merged
    cdef Piece *unknown_origins[GROUP]

    cdef Py_ssize_t look_up(
        self, const uint8_t *text, const uint32_t *bounds, size_t count
    ) except -1 nogil
    cdef void learn(self, size_t count) noexcept nogil
    cdef size_t emit(self, uint32_t *out) noexcept nogil
