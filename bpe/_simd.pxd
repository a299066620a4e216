from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef extern from "_simd.h" nogil:
    const char *VECTOR_TIER "BPE_VECTOR_TIER"
    # As a return type, it compiles a function and all that it calls for the vector tier.
    ctypedef void Vectorized "BPE_VECTORIZED void"
    void bpe_lookup32(const uint8_t *table, const uint8_t *ascii, uint8_t *out)
    uint32_t bpe_minimum32(const uint32_t *keys)
    bint equal16 "bpe_equal16" (const void *a, const void *b)
    void and_not16 "bpe_and_not16" (const void *inverted, const void *other, void *out)
    uint64_t folded_product "bpe_folded_product" (uint64_t a, uint64_t b)
    void prefetch "bpe_prefetch" (const void *address)
    int trailing_zeros "__builtin_ctzll" (uint64_t bits)
    int leading_zeros "__builtin_clzll" (uint64_t bits)
    bint likely(bint condition)
    bint unlikely(bint condition)


cdef bint use_vectors


cdef inline uint64_t load64(const void *address) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, address, 8)
    return word


cdef inline void lookup32(
    const uint8_t *table, const uint8_t *ascii, uint8_t *out, bint vectors
) noexcept nogil:
    """Look up 32 ASCII bytes in a table of 128."""
    cdef int i
    if vectors:
        bpe_lookup32(table, ascii, out)
    else:
        for i in range(32):
            out[i] = table[ascii[i] & 127]


cdef inline uint32_t minimum32(const uint32_t *keys, bint vectors) noexcept nogil:
    """The least of 32 keys."""
    cdef uint32_t least = 0xFFFFFFFFU
    cdef int i
    if vectors:
        return bpe_minimum32(keys)
    for i in range(32):
        least = min(least, keys[i])
    return least
