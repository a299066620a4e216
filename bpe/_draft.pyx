"""A draft of the ids: those that the cache had, and a gap for each piece that it missed.

Misses wait here, even from one text to the next, until there are enough to merge in lockstep.
A piece that is missed again meanwhile is merged only once.
"""

cimport cython
from libc.string cimport memcpy

from ._buffer cimport copy_ids
from ._keys cimport key_word, mix
from ._simd cimport unlikely


cdef enum:
    USUAL_BYTES = 1 << 14  # of missed text


@cython.final
cdef class Draft:
    def __cinit__(self):
        self.text_memory, self.id_memory = Buffer(), Buffer()

    cdef int reserve(self, size_t size) except -1 nogil:
        """Give an empty draft room for `size` bytes of pieces, and little more."""
        size = max(size + 2 * BATCH, <size_t>USUAL_BYTES)
        if size != self.text_memory.capacity:
            self.text_memory.resize(0)  # `has_room` stays right if memory runs out
            self.id_memory.resize(4 * size)
            self.text_memory.resize(size)
        return 0

    cdef Miss *add_gap(
        self, const uint8_t *text, size_t length, size_t hits_before
    ) noexcept nogil:
        """Leave a gap for a piece; return its miss, or NULL if it has one already."""
        cdef Gap *gap = self.gaps + self.gap_count
        cdef Miss *miss = self.misses + self.miss_count
        cdef uint8_t *copy = self.text_memory.data + self.copied + 1
        cdef uint16_t *recent
        cdef size_t word
        gap[0] = Gap(hits_before, self.miss_count)
        self.gap_count += 1
        if length < KEY_BYTES:
            for word in range(4):
                miss.key[word] = key_word(text, length, word)
            miss.hash = mix(mix(miss.key[0], miss.key[1]), mix(miss.key[3], miss.key[2]))
            recent = self.recent + (miss.hash >> 64 - RECENT_BITS)
            if unlikely(recent[0] < self.miss_count and is_same(self.misses + recent[0], miss)):
                gap.miss = recent[0]
                return NULL
            recent[0] = self.miss_count
            memcpy(copy, text, KEY_BYTES)
        else:
            miss.key[0] = 0  # like no piece's
            memcpy(copy, text, length)
        (copy - 1)[0] = copy[length] = 0
        miss.piece = Piece(copy, length, <uint32_t *>self.id_memory.data + self.copied, 0)
        self.copied += length + 1
        self.miss_count += 1
        return miss

    cdef size_t emit(self, uint32_t *out, size_t ids_before) noexcept nogil:
        """Write the hits with the gaps filled, and tell each mark; return the number of ids."""
        cdef size_t m, i, hits_done = 0, gaps_done = 0
        cdef uint32_t *end = out
        cdef const Piece *piece
        cdef int64_t total = 0
        self.marks[self.mark_count] = Mark(&total, self.hit_count, self.gap_count)
        for m in range(self.mark_count + 1):
            for i in range(gaps_done, self.marks[m].gaps_before):
                piece = &self.misses[self.gaps[i].miss].piece
                end = copy_ids(self.hits + hits_done, self.gaps[i].hits_before - hits_done, end)
                end = copy_ids(piece.ids, piece.count, end)
                hits_done = self.gaps[i].hits_before
            end = copy_ids(self.hits + hits_done, self.marks[m].hits_before - hits_done, end)
            hits_done, gaps_done = self.marks[m].hits_before, self.marks[m].gaps_before
            self.marks[m].end[0] = ids_before + (end - out)
        return end - out


cdef inline bint is_same(const Miss *a, const Miss *b) noexcept nogil:
    return not (
        (a.key[0] ^ b.key[0]) | (a.key[1] ^ b.key[1]) | (a.key[2] ^ b.key[2])
        | (a.key[3] ^ b.key[3])
    )
