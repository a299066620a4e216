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
    const uint32_t *ids  # of each symbol
    uint32_t last_listed  # after this symbol the ids rise by one, and need not be read
    # For starting from whole characters; see `find_whole_characters` in _tables.pyx.
    const uint32_t *characters  # by code point, below U+10000: 4 * symbol + the bytes that it takes
    const uint32_t *earliest_theft  # by `junction`: 4 * symbol


cdef struct Piece:
    const uint8_t *text
    size_t length
    uint32_t *ids  # room for `length` of them, and one more
    size_t count


@cython.final
cdef class Merger:
    cdef MergeTables tables
    # By lane:
    cdef Piece *pieces[LANES]
    cdef uint64_t alive[LANES]  # a bit for each place where a symbol stands
    cdef uint32_t best[LANES]  # of its offers
    # By lane and place:
    cdef uint32_t symbols[LANES * PLACES]
    cdef uint32_t offers[LANES * PLACES]  # what a place and the next would become, then the place
    # The look-ups of a round:
    cdef uint64_t queries[LANES * PLACES]  # a pair's key, then the index of its offer
    cdef uint32_t slots[LANES * PLACES]

    cdef Buffer tree_memory
    cdef size_t work
    cdef bint cancelled

    cdef int merge(self, Piece **pieces, size_t count, bint valid_utf8) except -1 nogil
    cdef int check_in(self, size_t work) except -1 nogil
