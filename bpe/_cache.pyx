"""The piece cache: most pieces have been seen before, so their ids need only be copied.

`look_up` adds pieces to a draft, from the table of short pieces alone. `recall` tries the misses
in the lexicon and the wide table, the caller merges what is left, and `learn` stores it. Keys are
compared whole, and a new entry replaces an old one, so a collision can do no more than miss.
"""

cimport cython
from libc.string cimport memcpy, memset

from ._buffer cimport copy_ids
from ._draft cimport BATCH, KEY_BYTES, Miss
from ._keys cimport mix
from ._lexicon cimport NO_WORD, WORD_BYTES, id_of_word, words_like
from ._simd cimport and_not16, equal16, prefetch, unlikely


cdef enum:
    COUNT_SHIFT = 56
    # A cache grows with the pieces that it meets, so that a short job does not touch megabytes.
    FIRST_BITS = 8
    MIDDLE_BITS = 15
    SHORT_BITS = 17  # at most 8 MB
    WIDE_BITS = 15  # at most 4 MB, and always in that proportion
    LARGE_TEXT = 1 << 21  # characters


# By a piece's length: the bytes of its key. All longer pieces get a key that no entry has.
cdef uint8_t KEY_MASKS[SHORT_BYTES + 2][SHORT_BYTES]
cdef size_t n
for n in range(SHORT_BYTES + 1):
    memset(KEY_MASKS[n], 0xFF, n)


@cython.final
cdef class PieceCache:
    def __cinit__(self):
        grow(self, FIRST_BITS)

    cdef void look_up(
        self, const uint8_t *text, const uint32_t *bounds, size_t count, Draft draft
    ) noexcept nogil:
        """Add a batch of pieces to the draft. All are hashed and prefetched before any is read."""
        cdef uint64_t keys[BATCH][2]
        cdef ShortEntry *buckets[BATCH]
        cdef ShortEntry *entries = self.short_entries
        cdef ShortEntry *entry
        cdef uint64_t count_mask[2]
        cdef uint32_t *out = draft.hits + draft.hit_count
        cdef size_t i, mask = self.short_mask
        cdef uint32_t length
        count_mask[0], count_mask[1] = 0, 0xFFULL << COUNT_SHIFT
        for i in range(count):
            length = min(bounds[i + 1] - bounds[i], <uint32_t>SHORT_BYTES + 1)
            and_not16(text + bounds[i], KEY_MASKS[length], keys[i])
            buckets[i] = short_bucket(entries, mask, keys[i])
            prefetch(buckets[i])
        for i in range(count):
            entry = buckets[i]
            if unlikely(not equal16(entry.key, keys[i])):
                if not equal16(entry[1].key, keys[i]):
                    length = bounds[i + 1] - bounds[i]
                    expect(self, draft.add_gap(text + bounds[i], length, out - draft.hits))
                    continue
                entry[0], entry[1] = entry[1], entry[0]  # so frequent pieces are found at first try
            and_not16(count_mask, entry.ids, out)
            out += entry.ids[SHORT_IDS - 1] >> 24
        draft.hit_count = out - draft.hits
        draft.size += bounds[count] - bounds[0]

    cdef size_t recall(self, Draft draft, Piece **unknown) noexcept nogil:
        """Fill in the misses that are known after all; list the others and return their number."""
        cdef Miss *miss
        cdef size_t i, count = 0
        for i in range(draft.miss_count):
            miss = draft.misses + i
            if miss.piece.length <= WORD_BYTES:
                miss.piece.ids[0] = id_of_word(&self.lexicon, miss.key)
                miss.piece.count = miss.piece.ids[0] != NO_WORD
            if miss.piece.length < KEY_BYTES:
                recall_wide(wide_entry(self, miss), miss)
            unknown[count] = &miss.piece
            count += miss.piece.count == 0
        return count

    cdef int prepare_for(self, size_t length) except -1 nogil:
        """Go straight to full size before a text that would outgrow the others."""
        if length >= LARGE_TEXT and self.short_mask + 1 < 1 << SHORT_BITS:
            grow(self, SHORT_BITS)
        return 0

    cdef int learn(self, Draft draft) except -1 nogil:
        """Store the misses, once the draft has been emitted."""
        cdef const Miss *miss
        cdef size_t i
        for i in range(draft.miss_count):
            miss = draft.misses + i
            if miss.piece.length <= SHORT_BYTES and miss.piece.count <= SHORT_IDS:
                store_short(short_bucket(self.short_entries, self.short_mask, miss.key), miss)
            elif miss.piece.length < KEY_BYTES and miss.piece.count <= WIDE_IDS:
                store_wide(wide_entry(self, miss), miss)
        self.learned += draft.miss_count
        if unlikely(self.learned > self.short_mask and self.short_mask + 1 < 1 << SHORT_BITS):
            grow(self, SHORT_BITS if self.short_mask >> FIRST_BITS else MIDDLE_BITS)
        return 0


cdef int grow(PieceCache cache, int bits) except -1 with gil:
    """Move to larger tables. If memory runs out, the cache stays as it was."""
    cdef size_t i, buckets = 1 << bits, wide_count = buckets >> SHORT_BITS - WIDE_BITS
    cdef Buffer memory = Buffer()
    cdef ShortEntry *entries = <ShortEntry *>memory.zeroed(
        2 * buckets * sizeof(ShortEntry) + wide_count * sizeof(WideEntry)
    )
    cdef WideEntry *wide_entries = <WideEntry *>(entries + 2 * buckets)
    cdef const ShortEntry *old
    entries[0].key[1] = entries[1].key[1] = 1  # where long pieces look
    if cache.memory is not None:
        for i in range(2 * (cache.short_mask + 1)):
            old = cache.short_entries + i
            if old.key[0]:
                free_entry(short_bucket(entries, buckets - 1, old.key))[0] = old[0]
        for i in range(wide_count):  # each entry goes to all the places where it might belong
            wide_entries[i] = cache.wide_entries[i & cache.wide_mask]
    cache.memory, cache.short_entries, cache.wide_entries = memory, entries, wide_entries
    cache.short_mask, cache.wide_mask = buckets - 1, wide_count - 1
    return 0


cdef inline ShortEntry *short_bucket(
    ShortEntry *entries, size_t mask, const uint64_t *key
) noexcept nogil:
    return entries + 2 * (mix(key[0], key[1]) >> 64 - SHORT_BITS & mask)


cdef inline ShortEntry *free_entry(ShortEntry *bucket) noexcept nogil:
    """An empty first place, or else the second: a piece seen once evicts no frequent one."""
    return bucket + (bucket.key[0] != 0)


cdef inline void store_short(ShortEntry *bucket, const Miss *miss) noexcept nogil:
    cdef ShortEntry *entry = free_entry(bucket)
    memcpy(entry.key, miss.key, SHORT_BYTES)
    memcpy(entry.ids, miss.piece.ids, 4 * SHORT_IDS)
    (<uint8_t *>(entry + 1) - 1)[0] = miss.piece.count


cdef inline void expect(PieceCache cache, const Miss *miss) noexcept nogil:
    """Prefetch what `recall` will read."""
    if miss != NULL and miss.piece.length < KEY_BYTES:
        prefetch(wide_entry(cache, miss))
        if miss.piece.length <= WORD_BYTES:
            prefetch(words_like(&cache.lexicon, miss.key))


cdef inline WideEntry *wide_entry(PieceCache cache, const Miss *miss) noexcept nogil:
    return cache.wide_entries + (miss.hash >> 64 - WIDE_BITS & cache.wide_mask)


cdef inline void recall_wide(const WideEntry *entry, Miss *miss) noexcept nogil:
    if not (
        (entry.key[0] ^ miss.key[0]) | (entry.key[1] ^ miss.key[1]) | (entry.key[2] ^ miss.key[2])
        | (entry.key[3] ^ miss.key[3]) << 64 - COUNT_SHIFT
    ):
        miss.piece.count = entry.key[3] >> COUNT_SHIFT
        copy_ids(entry.ids, miss.piece.count, miss.piece.ids)


cdef inline void store_wide(WideEntry *entry, const Miss *miss) noexcept nogil:
    memcpy(entry.key, miss.key, KEY_BYTES)
    entry.key[3] |= miss.piece.count << COUNT_SHIFT
    copy_ids(miss.piece.ids, miss.piece.count, entry.ids)
