from libc.stdint cimport uint8_t, uint64_t

from ._simd cimport folded_product, load64

# Pieces as keys of hash tables. The bytes are inverted and then padded with zeros: UTF-8 never
# holds 0xFF, so a key also tells its piece's length.


cdef inline uint64_t key_word(const uint8_t *text, size_t length, size_t word) noexcept nogil:
    """One of the first four words of a key. It reads up to 32 bytes, whatever the length."""
    cdef const char *masks = (
        b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
        b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
        b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
    )
    return ~load64(text + 8 * word) & load64(masks + 32 + 8 * word - min(length, <size_t>32))


cdef inline uint64_t mix(uint64_t low, uint64_t high) noexcept nogil:
    """A quick hash, of which only the top bits are good."""
    return low * 0x9E3779B97F4A7C15ULL + high * 0xC2B2AE3D27D4EB4FULL


cdef inline uint64_t hash_bytes(const uint8_t *data, size_t length, uint64_t seed) noexcept nogil:
    cdef uint64_t state = seed ^ length, tail = 0
    cdef size_t i
    for i in range(length // 16):
        state += folded_product(load64(data + 16 * i) ^ seed, load64(data + 16 * i + 8) ^ state)
    if length & 8:
        state += folded_product(load64(data + length // 16 * 16) ^ seed, state)
    for i in range(length // 8 * 8, length):
        tail = tail << 8 | data[i]
    return folded_product(folded_product(tail ^ seed, state), 0x9E3779B97F4A7C15ULL)
