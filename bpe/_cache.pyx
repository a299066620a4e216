"""The piece cache: most pieces have been seen before, so their ids need only be copied.

A group of pieces goes through three calls. `look_up` lists the unknown ones, the caller merges
those, `learn` stores them, and `emit` writes out the ids of all. Keys are compared whole, and
a new entry replaces an old one, so neither a collision nor a long run can do more than miss.
"""

cimport cython
from libc.string cimport memcpy

from ._keys cimport key_word
from ._simd cimport prefetch, unlikely


cdef enum:
    PROBE_BATCH = 128  # pieces that are hashed and prefetched before any is compared
    COUNT_SHIFT = 56
    # A cache starts small, so that a program that encodes one sentence does not touch megabytes.
    FIRST_BITS = 8
    MISSES_BEFORE_GROWTH = 1000
    SHORT_BITS = 16  # 4 MB
    WIDE_BITS = 15  # 4 MB


cdef struct Probe:
    uint64_t low
    uint64_t high
    ShortEntry *bucket


@cython.final
cdef class PieceCache:
    def __cinit__(self):
        self.short_memory, self.wide_memory, self.miss_memory = Buffer(), Buffer(), Buffer()
        self.misses_before_growth = MISSES_BEFORE_GROWTH
        allocate(self, FIRST_BITS, FIRST_BITS)

    cdef Py_ssize_t look_up(
        self, const uint8_t *text, const uint32_t *bounds, size_t count
    ) except -1 nogil:
        """Look up a group of pieces; return how many it put in `unknown`."""
        cdef size_t start
        if unlikely(self.misses_before_growth == 0 and self.short_shift != 64 - SHORT_BITS):
            allocate(self, SHORT_BITS, WIDE_BITS)
        self.hit_count = self.miss_count = 0
        for start in range(0, count, 128):
            probe_short(self, text, bounds + start, min(count - start, <size_t>PROBE_BATCH))
        if self.miss_count == 0:
            return 0
        self.misses_before_growth -= min(self.miss_count, self.misses_before_growth)
        return probe_wide(self, bounds[count] - bounds[0])

    cdef void learn(self, size_t count) noexcept nogil:
        cdef const Piece *piece
        cdef size_t i
        for i in range(count):
            piece = self.unknown + i
            self.unknown_origins[i].count = piece.count
            if piece.length < 16 and piece.count <= SHORT_IDS:
                store_short(self, piece)
            elif piece.length < 32 and piece.count <= WIDE_IDS:
                store_wide(self, piece)

    cdef size_t emit(self, uint32_t *out) noexcept nogil:
        """Write the group's ids, the misses' among the hits'; return how many."""
        cdef size_t i, done = 0
        cdef uint32_t *end = out
        for i in range(self.miss_count):
            end = copy_ids(self.hits + done, self.hits_before[i] - done, end)
            end = copy_ids(self.misses[i].symbols, self.misses[i].count, end)
            done = self.hits_before[i]
        return copy_ids(self.hits + done, self.hit_count - done, end) - out


cdef int allocate(PieceCache cache, int short_bits, int wide_bits) except -1 nogil:
    # The shift changes only after its table has, so that a failure leaves the cache usable.
    cache.wide_entries = <WideEntry *>cache.wide_memory.zeroed(sizeof(WideEntry) << wide_bits)
    cache.wide_shift = 64 - wide_bits
    cache.short_entries = <ShortEntry *>cache.short_memory.zeroed(sizeof(ShortEntry) << short_bits + 1)
    cache.short_shift = 64 - short_bits
    return 0


cdef inline uint64_t mix(uint64_t low, uint64_t high) noexcept nogil:
    return low * 0x9E3779B97F4A7C15ULL + high * 0xC2B2AE3D27D4EB4FULL


cdef inline Probe probe_for(
    ShortEntry *entries, int shift, const uint8_t *text, size_t length
) noexcept nogil:
    cdef uint64_t low = key_word(text, length, 0), high = key_word(text, length, 1)
    return Probe(low, high, entries + 2 * (mix(low, high) >> shift))


cdef inline uint64_t without_count(uint64_t word) noexcept nogil:
    return word & ~(0xFFULL << COUNT_SHIFT)


cdef inline bint holds(const ShortEntry *entry, const Probe *probe) noexcept nogil:
    """A piece that is too long fills the key's last byte, so no entry holds it."""
    return (entry.key[0] ^ probe.low) | (without_count(entry.key[1]) ^ probe.high) == 0


cdef inline void probe_short(
    PieceCache cache, const uint8_t *text, const uint32_t *bounds, size_t count
) noexcept nogil:
    cdef Probe probes[PROBE_BATCH]
    cdef ShortEntry *entries = cache.short_entries
    cdef ShortEntry *entry
    cdef int shift = cache.short_shift
    cdef uint32_t *out = cache.hits + cache.hit_count
    cdef size_t i
    for i in range(count):
        probes[i] = probe_for(entries, shift, text + bounds[i], bounds[i + 1] - bounds[i])
        prefetch(probes[i].bucket)
    for i in range(count):
        entry = probes[i].bucket
        if unlikely(not holds(entry, probes + i)):
            if not holds(entry + 1, probes + i):
                cache.misses[cache.miss_count].text = text + bounds[i]
                cache.misses[cache.miss_count].length = bounds[i + 1] - bounds[i]
                cache.hits_before[cache.miss_count] = out - cache.hits
                cache.miss_count += 1
                continue
            entry[0], entry[1] = entry[1], entry[0]  # so frequent pieces are found at first try
        memcpy(out, entry.ids, 4 * SHORT_IDS)
        out += entry.key[1] >> COUNT_SHIFT
    cache.hit_count = out - cache.hits


cdef inline void store_short(PieceCache cache, const Piece *piece) noexcept nogil:
    """Fill an empty first place, or else the second: a piece seen once evicts no frequent one."""
    cdef Probe probe = probe_for(cache.short_entries, cache.short_shift, piece.text, piece.length)
    cdef ShortEntry *entry = probe.bucket + (probe.bucket.key[0] != 0)
    if not holds(probe.bucket, &probe):
        entry.key[0], entry.key[1] = probe.low, probe.high | piece.count << COUNT_SHIFT
        memcpy(entry.ids, piece.symbols, 4 * SHORT_IDS)


cdef inline WideEntry *wide_entry(
    PieceCache cache, const Piece *piece, uint64_t *key
) noexcept nogil:
    cdef size_t word
    for word in range(4):
        key[word] = key_word(piece.text, piece.length, word)
    return cache.wide_entries + (mix(mix(key[0], key[1]), mix(key[3], key[2])) >> cache.wide_shift)


cdef Py_ssize_t probe_wide(PieceCache cache, size_t size) except -1 nogil:
    """Give each miss room for its ids, and fill in those that the wide table has."""
    cdef uint32_t *room = <uint32_t *>cache.miss_memory.reserve(4 * size)
    cdef uint64_t key[4]
    cdef const WideEntry *entry
    cdef Piece *piece
    cdef size_t i, unknown = 0
    for i in range(cache.miss_count):
        prefetch(wide_entry(cache, cache.misses + i, key))
    for i in range(cache.miss_count):
        piece = cache.misses + i
        piece.symbols = room
        room += piece.length
        entry = wide_entry(cache, piece, key)
        if ((entry.key[0] ^ key[0]) | (entry.key[1] ^ key[1]) | (entry.key[2] ^ key[2])
                | (without_count(entry.key[3]) ^ key[3])):
            cache.unknown[unknown], cache.unknown_origins[unknown] = piece[0], piece
            unknown += 1
        else:
            piece.count = entry.key[3] >> COUNT_SHIFT
            copy_ids(entry.ids, piece.count, piece.symbols)
    return unknown


cdef inline void store_wide(PieceCache cache, const Piece *piece) noexcept nogil:
    cdef uint64_t key[4]
    cdef WideEntry *entry = wide_entry(cache, piece, key)
    key[3] |= piece.count << COUNT_SHIFT
    memcpy(entry.key, key, sizeof(key))
    copy_ids(piece.symbols, piece.count, entry.ids)


cdef inline uint32_t *copy_ids(const uint32_t *ids, size_t count, uint32_t *out) noexcept nogil:
    """Copy eight at a time, and so up to eight too many; return the end of the right ones."""
    cdef size_t i = 8
    memcpy(out, ids, 32)
    while i < count:
        memcpy(out + i, ids + i, 32)
        i += 8
    return out + count
