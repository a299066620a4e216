/* Thin wrappers of intrinsics. Those for 32 values have portable twins in _simd.pxd. */
#ifndef BPE_SIMD_H
#define BPE_SIMD_H

#include <stdint.h>

#if !defined(__GNUC__) || !defined(__SIZEOF_INT128__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "bpe needs GCC or Clang, and a 64-bit little-endian processor"
#endif

static inline uint64_t bpe_folded_product(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline void bpe_prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile(""); /* or GCC drops calls to a function that only prefetches */
}

static inline void bpe_and_not16(const void *inverted, const void *other, void *out) {
    typedef uint64_t Vector __attribute__((vector_size(16), aligned(1)));
    *(Vector *)out = ~*(const Vector *)inverted & *(const Vector *)other;
}

#if defined(__x86_64__)

#include <immintrin.h>
#define BPE_VECTOR_TIER \
    (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? "avx2" : "portable")
#define BPE_VECTORIZED __attribute__((target("avx2,bmi,bmi2,lzcnt"), flatten))
#define AVX2 __attribute__((target("avx2"))) static inline
#define LOAD(address, i) _mm256_loadu_si256((const __m256i *)(address) + (i))

static inline int bpe_equal16(const void *a, const void *b) {
    return _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(a), _mm_loadu_si128(b))) == 0xFFFF;
}

AVX2 void bpe_lookup32(const uint8_t *table, const uint8_t *ascii, uint8_t *out) {
    __m256i bytes = LOAD(ascii, 0), found = _mm256_setzero_si256();
    for (int row = 0; row < 8; row++) {
        /* Only bytes of this row keep the top bit clear; the shuffle zeroes the others. */
        __m256i index = _mm256_adds_epu8(bytes ^ _mm256_set1_epi8(16 * row), _mm256_set1_epi8(112));
        __m128i entries = _mm_loadu_si128((const __m128i *)table + row);
        found |= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries), index);
    }
    _mm256_storeu_si256((__m256i *)out, found);
}

AVX2 uint32_t bpe_minimum32(const uint32_t *keys) {
    __m256i eight = _mm256_min_epu32(_mm256_min_epu32(LOAD(keys, 0), LOAD(keys, 1)),
                                     _mm256_min_epu32(LOAD(keys, 2), LOAD(keys, 3)));
    __m128i four = _mm_min_epu32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
    __m128i two = _mm_min_epu32(four, _mm_shuffle_epi32(four, 0x4E));
    return _mm_cvtsi128_si32(_mm_min_epu32(two, _mm_shuffle_epi32(two, 0xB1)));
}

#elif defined(__aarch64__)

#include <arm_neon.h>
#define BPE_VECTOR_TIER "neon"

static inline void bpe_lookup32(const uint8_t *table, const uint8_t *ascii, uint8_t *out) {
    uint8x16x4_t low = vld1q_u8_x4(table), high = vld1q_u8_x4(table + 64);
    for (int i = 0; i < 32; i += 16) {
        uint8x16_t bytes = vld1q_u8(ascii + i);
        vst1q_u8(out + i, vqtbx4q_u8(vqtbl4q_u8(low, bytes), high, bytes ^ vdupq_n_u8(64)));
    }
}

static inline uint32_t bpe_minimum32(const uint32_t *keys) {
    uint32x4_t four = vld1q_u32(keys);
    for (int i = 4; i < 32; i += 4) four = vminq_u32(four, vld1q_u32(keys + i));
    return vminvq_u32(four);
}

#else

#define BPE_VECTOR_TIER "portable"
#define bpe_lookup32(table, ascii, out) __builtin_trap()
#define bpe_minimum32(keys) (__builtin_trap(), 0)

#endif

#ifndef __x86_64__
#define BPE_VECTORIZED
#define bpe_equal16(a, b) (__builtin_memcmp(a, b, 16) == 0)
#endif
#endif
