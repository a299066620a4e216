"""A hash table from pieces to numbers: the trainer's counts, or the ids of whole pieces."""

cimport cython
from libc.stdint cimport uint32_t
from libc.string cimport memcmp, memcpy

from ._keys cimport hash_bytes, key_word
from ._simd cimport folded_product, load64, prefetch, unlikely
from ._split cimport Splitter
from ._text cimport RAW_PIECE, Parts, Text

import os


cdef enum:
    BATCH = 128  # pieces that are hashed and prefetched before any is compared


cdef struct Key:
    uint64_t low
    uint64_t high
    uint64_t hash


@cython.final
cdef class PieceTable:
    """Not for two threads at once, unless both only read."""

    def __cinit__(self):
        self.entry_memory, self.arena, self.block = Buffer(), Buffer(), Block()
        self.seed = int.from_bytes(os.urandom(8), "little")  # so that no text can aim at a slot
        self.arena_size = 8
        self.capacity = 1024
        self.entries = <Entry *>self.entry_memory.zeroed(self.capacity * sizeof(Entry))

    def __len__(self):
        return self.count

    def add(self, bytes piece not None, uint64_t amount):
        """Add `amount` to a piece's number. The piece may be any bytes."""
        add_piece(self, piece, len(piece), amount)

    def add_parts(self, Splitter splitter, parts):
        """Count the pieces among `Parts`, which must hold no surrogates."""
        cdef Parts batch = Parts(parts)
        cdef Text text
        cdef size_t i
        with nogil:
            for i in range(batch.count):
                text = batch.texts[i]
                if text.width == RAW_PIECE:
                    add_piece(self, <const uint8_t *>text.data, text.length, 1)
                while text.width > 0 and text.length:
                    splitter.split_block(&text, self.block)
                    count_block(self, self.block)
        self.block.trim()

    def export(self):
        """Return the pieces joined, their lengths and their numbers, the last two as uint64.

        Pieces with the same number come together.
        """
        import numpy as np

        joined = bytearray(self.arena_size - 8 * self.count - 8)
        lengths, values = bytearray(8 * self.count), bytearray(8 * self.count)
        cdef uint64_t *numbers = <uint64_t *><char *>values
        cdef Buffer memory = Buffer()
        cdef uint64_t *starts = <uint64_t *>memory.reserve(8 * self.count)
        cdef size_t i, length, done = 0
        for i in range(self.capacity):
            if self.entries[i].start:
                starts[done], numbers[done] = self.entries[i].start, self.entries[i].value
                done += 1
        cdef bytes order = np.frombuffer(values, np.uint64).argsort().tobytes()
        np.frombuffer(values, np.uint64).sort()
        cdef uint8_t *out = joined
        cdef const uint8_t *stored
        for i in range(self.count):
            stored = self.arena.data + starts[load64(<const char *>order + 8 * i)]
            length = (<uint64_t *><char *>lengths)[i] = load64(stored)
            out = <uint8_t *>memcpy(out, stored + 8, length) + length
        return joined, lengths, values

    def absorb(self, bytearray joined, bytearray lengths, bytearray values):
        """Add what another table exported."""
        cdef const uint8_t *text = joined
        cdef size_t i, length, count = len(lengths) // 8
        for i in range(count):
            length = (<const uint64_t *><char *>lengths)[i]
            add_piece(self, text, length, (<const uint64_t *><char *>values)[i])
            text += length

    cdef const uint64_t *get(self, const uint8_t *text, size_t length) noexcept nogil:
        """The address of a piece's number, or NULL."""
        cdef const Entry *entry = find(self, key_of_any(self, text, length), text, length)
        return &entry.value if entry.start else NULL


cdef inline uint64_t hash_key(uint64_t seed, uint64_t low, uint64_t high) noexcept nogil:
    return folded_product(low ^ seed, high ^ seed * 0x9E3779B97F4A7C15ULL)


cdef inline Key key_of(uint64_t seed, const uint8_t *text, size_t length) noexcept nogil:
    """The key of a piece that has 16 readable bytes. Its last byte tells long from short."""
    cdef uint64_t low, high
    if length < 16:
        low, high = key_word(text, length, 0), key_word(text, length, 1) | length << 56
    else:
        low, high = hash_bytes(text, length, seed), length | 0xFFULL << 56
    return Key(low, high, hash_key(seed, low, high))


cdef inline Key key_of_any(PieceTable table, const uint8_t *text, size_t length) noexcept nogil:
    cdef uint64_t padded[2]
    if length < 16:
        padded[0] = padded[1] = 0
        text = <const uint8_t *>memcpy(padded, text, length)
    return key_of(table.seed, text, length)


cdef inline Entry *find(
    PieceTable table, Key key, const uint8_t *text, size_t length
) noexcept nogil:
    """The piece's entry, or the empty one where it belongs."""
    cdef size_t index = key.hash
    cdef Entry *entry
    while True:
        entry = table.entries + (index & table.capacity - 1)
        if (entry.low ^ key.low) | (entry.high ^ key.high) == 0 and (
            length < 16 or memcmp(table.arena.data + entry.start + 8, text, length) == 0
        ) or not entry.start:
            return entry
        index += 1


cdef inline int increase(
    PieceTable table, Key key, const uint8_t *text, size_t length, uint64_t amount
) except -1 nogil:
    cdef Entry *entry = find(table, key, text, length)
    cdef size_t start = table.arena_size
    if unlikely(not entry.start):
        table.arena.reserve(start + 8 + length)
        memcpy(table.arena.data + start, &length, 8)
        memcpy(table.arena.data + start + 8, text, length)
        entry[0] = Entry(key.low, key.high, 0, start)
        table.arena_size += 8 + length
        table.count += 1
    entry.value += amount
    return 0


cdef int add_piece(
    PieceTable table, const uint8_t *text, size_t length, uint64_t amount
) except -1 nogil:
    make_room(table, 1)
    return increase(table, key_of_any(table, text, length), text, length, amount)


cdef int count_block(PieceTable table, Block block) except -1 nogil:
    cdef Key keys[BATCH]
    cdef const uint32_t *bounds
    cdef size_t start, i, count
    for start in range(0, block.piece_count, 128):
        bounds, count = block.bounds + start, min(block.piece_count - start, <size_t>BATCH)
        make_room(table, count)
        for i in range(count):
            keys[i] = key_of(table.seed, block.utf8 + bounds[i], bounds[i + 1] - bounds[i])
            prefetch(table.entries + (keys[i].hash & table.capacity - 1))
        for i in range(count):
            increase(table, keys[i], block.utf8 + bounds[i], bounds[i + 1] - bounds[i], 1)
    return 0


cdef inline int make_room(PieceTable table, size_t more) except -1 nogil:
    return grow(table) if unlikely(8 * (table.count + more) > 5 * table.capacity) else 0


cdef int grow(PieceTable table) except -1 with gil:
    cdef Buffer memory = Buffer()
    cdef size_t i, index, capacity = 2 * table.capacity
    cdef Entry *entries = <Entry *>memory.zeroed(capacity * sizeof(Entry))
    with nogil:
        for i in range(table.capacity):
            if table.entries[i].start:
                index = hash_key(table.seed, table.entries[i].low, table.entries[i].high)
                while entries[index & capacity - 1].start:
                    index += 1
                entries[index & capacity - 1] = table.entries[i]
    table.entry_memory, table.entries, table.capacity = memory, entries, capacity
    return 0
