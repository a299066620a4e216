cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ._buffer cimport Buffer
from ._draft cimport Draft
from ._lexicon cimport Lexicon
from ._merge cimport Piece

cdef enum:
    SHORT_BYTES = 16
    SHORT_IDS = 4
    WIDE_IDS = 24


cdef struct ShortEntry:
    uint64_t key[2]
    uint32_t ids[SHORT_IDS]  # the last byte, which an id leaves free, holds their count


cdef struct WideEntry:
    uint64_t key[4]  # of up to 31 bytes; the last byte holds the count
    uint32_t ids[WIDE_IDS]


@cython.final
cdef class PieceCache:
    cdef Buffer memory
    cdef ShortEntry *short_entries  # two to a bucket, which is one cache line
    cdef WideEntry *wide_entries
    cdef size_t short_mask, wide_mask
    cdef size_t learned
    cdef Lexicon lexicon

    cdef void look_up(
        self, const uint8_t *text, const uint32_t *bounds, size_t count, Draft draft
    ) noexcept nogil
    cdef size_t recall(self, Draft draft, Piece **unknown) noexcept nogil
    cdef int prepare_for(self, size_t length) except -1 nogil
    cdef int learn(self, Draft draft) except -1 nogil
