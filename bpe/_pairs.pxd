cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ._buffer cimport Buffer

# A symbol is a token as the merge loop sees it: 0 to 255 are the bytes, and the rest are numbered
# in the order of their merges. So the lowest symbol that two neighbours could become goes first.
cdef enum:
    SYMBOL_BITS = 21
    NO_SYMBOL = (1 << SYMBOL_BITS) - 1
    VALUE_BITS = 64 - 2 * SYMBOL_BITS
    FILTER_BITS = 16


cdef struct PairTable:
    # A perfect hash: a pair's bucket holds the displacement that sends it to a slot of its own.
    # Below that is a filter, which turns most absent pairs away before they wait for a slot.
    uint32_t *buckets
    uint64_t *slots  # left, right, merged; all ones if empty
    uint32_t *byte_pairs  # by `junction`: what two bytes merge into, or NO_SYMBOL
    uint64_t seed
    int bucket_shift
    int slot_shift


@cython.final
cdef class PairBuilder:
    cdef PairTable table
    cdef dict sections
    cdef Buffer memory
    cdef uint64_t *keys  # by symbol: the pair that makes it
    cdef uint32_t *next_in_bucket  # by symbol; 0 ends a bucket's list
    cdef uint32_t *first_in_bucket

    cdef int insert(self, uint64_t key, uint32_t symbol) except -1
    cdef size_t enlist(self, uint64_t key, uint32_t symbol) noexcept
    cdef int settle(self, size_t bucket) except -1
    cdef uint32_t occupy(self, uint32_t symbol, uint32_t stop) noexcept
    cdef void vacate(self, uint32_t symbol, uint32_t stop) noexcept


cdef uint32_t *add_symbol_table(dict sections, str name) except NULL


cdef inline size_t junction(size_t before, size_t after) noexcept nogil:
    return after << 8 | before


cdef inline uint64_t pair_key(uint64_t left, uint64_t right) noexcept nogil:
    return left << SYMBOL_BITS | right


cdef inline size_t bucket_of(const PairTable *table, uint64_t key) noexcept nogil:
    return key * table.seed >> table.bucket_shift


cdef inline int filter_bit(const PairTable *table, uint64_t key) noexcept nogil:
    return (key * table.seed >> 36) % FILTER_BITS


cdef inline bint may_hold(const PairTable *table, uint64_t key) noexcept nogil:
    return table.buckets[bucket_of(table, key)] >> filter_bit(table, key) & 1


cdef inline size_t slot_of(const PairTable *table, uint64_t key) noexcept nogil:
    cdef uint64_t displacement = table.buckets[bucket_of(table, key)] >> FILTER_BITS
    return (key * table.seed ^ displacement) * table.seed >> table.slot_shift


cdef inline uint32_t merged_in(uint64_t slot, uint64_t key) noexcept nogil:
    """What the pair `key` merges into, given the contents of its slot; or NO_SYMBOL."""
    return min(slot ^ key << VALUE_BITS, <uint64_t>NO_SYMBOL)


cdef inline uint32_t merged(const PairTable *table, uint32_t left, uint32_t right) noexcept nogil:
    cdef uint64_t key = pair_key(left, right)
    return merged_in(table.slots[slot_of(table, key)], key)
