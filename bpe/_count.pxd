cimport cython
from libc.stdint cimport uint8_t, uint64_t

from ._buffer cimport Buffer
from ._text cimport Block


cdef struct Entry:
    uint64_t low  # a short piece's key, or a long one's hash and length
    uint64_t high
    uint64_t value
    uint64_t start  # of the piece's length and bytes in the arena; 0 if the entry is empty


@cython.final
cdef class PieceTable:
    cdef Buffer entry_memory, arena
    cdef Entry *entries
    cdef size_t capacity, count, arena_size
    cdef uint64_t seed
    cdef Block block

    cdef const uint64_t *get(self, const uint8_t *text, size_t length) noexcept nogil
