cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ._buffer cimport Buffer
from ._merge cimport Piece

cdef enum:
    BATCH = 128  # pieces that may be added between two checks for room
    MAX_HITS = 8192
    MAX_GAPS = 512
    MAX_MARKS = 512
    KEY_BYTES = 32
    RECENT_BITS = 10


cdef struct Miss:
    Piece piece
    uint64_t key[4]  # if the piece is shorter than KEY_BYTES
    uint64_t hash


cdef struct Gap:
    uint32_t hits_before
    uint32_t miss


cdef struct Mark:
    int64_t *end  # receives the number of ids up to here
    uint32_t hits_before
    uint32_t gaps_before


@cython.final
cdef class Draft:
    cdef size_t hit_count, gap_count, miss_count, mark_count
    cdef size_t size  # of all the text behind the draft
    cdef size_t copied  # bytes of text_memory in use; each has room for an id in id_memory
    cdef Buffer text_memory, id_memory
    cdef uint16_t recent[1 << RECENT_BITS]  # by hash: a miss that may be the same piece
    cdef Gap gaps[MAX_GAPS + BATCH]
    cdef Miss misses[MAX_GAPS + BATCH]
    cdef Mark marks[MAX_MARKS + 1]
    cdef uint32_t hits[MAX_HITS + 4 * BATCH + 8]

    cdef int reserve(self, size_t size) except -1 nogil
    cdef Miss *add_gap(
        self, const uint8_t *text, size_t length, size_t hits_before
    ) noexcept nogil
    cdef size_t emit(self, uint32_t *out, size_t ids_before) noexcept nogil

    cdef inline bint has_room(self, size_t size) noexcept nogil:
        """Whether a batch of pieces of `size` bytes in all, and a mark, can be added."""
        return (
            self.hit_count < MAX_HITS and self.gap_count < MAX_GAPS and self.mark_count < MAX_MARKS
            and self.copied + size + BATCH < self.text_memory.capacity
        )

    cdef inline void clear(self) noexcept nogil:
        self.hit_count = self.gap_count = self.miss_count = self.mark_count = 0
        self.size = self.copied = 0
