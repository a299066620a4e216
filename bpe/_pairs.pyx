"""Build the perfect hash of pairs that _pairs.pxd reads."""

cimport cython

from ._buffer cimport add_section

import os


class UnluckySeed(Exception):
    """No displacement separates some bucket's pairs."""


cdef uint32_t *add_symbol_table(dict sections, str name) except NULL:
    """Add a table from 16 bits to a symbol, with none in it yet."""
    return <uint32_t *>add_section(sections, name, 0xFF, 4 << 16)


@cython.final
cdef class PairBuilder:
    """A `PairTable` under construction, with the members of each bucket."""

    def __cinit__(self, size_t symbol_count, slot_bits, bucket_bits):
        self.memory = Buffer()
        self.keys = <uint64_t *>self.memory.zeroed(12 * symbol_count + (4 << bucket_bits))
        self.next_in_bucket = <uint32_t *>(self.keys + symbol_count)
        self.first_in_bucket = self.next_in_bucket + symbol_count
        # The seed is random so that no file can be made to crowd one bucket.
        self.sections = {"seed": int.from_bytes(os.urandom(8), "little") | 1}
        self.table = PairTable(
            <uint32_t *>add_section(self.sections, "pair_buckets", 0, 4 << bucket_bits),
            <uint64_t *>add_section(self.sections, "pair_slots", 0xFF, 8 << slot_bits),
            add_symbol_table(self.sections, "byte_pairs"),
            self.sections["seed"],
            64 - bucket_bits,
            64 - slot_bits,
        )

    cdef int insert(self, uint64_t key, uint32_t symbol) except -1:
        """Add a pair to a table that is in use."""
        cdef size_t bucket = self.enlist(key, symbol)
        if self.occupy(symbol, self.next_in_bucket[symbol]):
            self.vacate(self.next_in_bucket[symbol], 0)
            self.settle(bucket)
        return 0

    cdef size_t enlist(self, uint64_t key, uint32_t symbol) noexcept:
        """Add a pair to its bucket, and return that. It has no slot until the bucket settles."""
        cdef size_t bucket = bucket_of(&self.table, key)
        cdef size_t left = key >> SYMBOL_BITS, right = key & NO_SYMBOL
        self.keys[symbol], self.next_in_bucket[symbol] = key, self.first_in_bucket[bucket]
        self.first_in_bucket[bucket] = symbol
        self.table.buckets[bucket] |= 1 << filter_bit(&self.table, key)
        if left < 256 and right < 256:
            self.table.byte_pairs[junction(left, right)] = symbol
        return bucket

    cdef int settle(self, size_t bucket) except -1:
        """Try displacements until all of a bucket's pairs have slots of their own."""
        cdef uint32_t stuck
        while stuck := self.occupy(self.first_in_bucket[bucket], 0):
            self.vacate(self.first_in_bucket[bucket], stuck)
            self.table.buckets[bucket] += 1 << FILTER_BITS
            if self.table.buckets[bucket] >> FILTER_BITS == 0:
                raise UnluckySeed
        return 0

    cdef uint32_t occupy(self, uint32_t symbol, uint32_t stop) noexcept:
        """Place a bucket's pairs up to `stop`; return the first whose slot is taken, or 0."""
        cdef uint64_t *slot
        while symbol != stop:
            slot = self.table.slots + slot_of(&self.table, self.keys[symbol])
            if slot[0] != ~0ULL:
                return symbol
            slot[0] = self.keys[symbol] << VALUE_BITS | symbol
            symbol = self.next_in_bucket[symbol]
        return 0

    cdef void vacate(self, uint32_t symbol, uint32_t stop) noexcept:
        while symbol != stop:
            self.table.slots[slot_of(&self.table, self.keys[symbol])] = ~0ULL
            symbol = self.next_in_bucket[symbol]
