cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ._buffer cimport Buffer
from ._pairs cimport PairTable


cdef enum:
    LANES = 64  # pieces that merge in lockstep
    PLACE_BITS = 6
    PLACES = 1 << PLACE_BITS  # for a lane's symbols, with a sentinel at each end


cdef struct MergeTables:
    PairTable pairs
    const uint32_t *lengths  # of each symbol, in bytes
    # For starting from whole characters; see `find_whole_characters` in _tables.pyx.
    const uint32_t *characters  # by code point, below U+10000: its symbol, or NO_SYMBOL
    const uint32_t *earliest_theft  # by `junction`


cdef struct Piece:
    const uint8_t *text
    size_t length
    uint32_t *symbols  # room for `length` of them
    size_t count


cdef struct Lane:
    Piece *piece
    uint64_t alive  # a bit for each place where a symbol stands
    size_t width


@cython.final
cdef class Merger:
    cdef MergeTables tables
    cdef Lane lanes[LANES]
    cdef uint32_t symbols[LANES * PLACES]
    cdef uint32_t offers[LANES * PLACES]  # what a place and the next would become, then the place
    cdef uint64_t queries[LANES * PLACES]  # a pair's key, then the index of its offer
    cdef Buffer tree_memory
    cdef size_t work
    cdef bint cancelled

    cdef int merge(self, Piece *pieces, size_t count, bint valid_utf8) except -1 nogil
    cdef int check_in(self, size_t work) except -1 nogil


cdef inline size_t junction(size_t before, size_t after) noexcept nogil:
    return after << 8 | before
