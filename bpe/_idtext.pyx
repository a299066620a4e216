"""Ids as decimal text, fast enough not to be what `bpe encode` and `bpe decode` wait for."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ._buffer cimport Buffer, Ids
from ._simd cimport load64, trailing_zeros, unlikely

SEPARATORS = b" \t\n\r\f\v,[]"

cdef uint32_t FOUR_DIGITS[10000]  # a digit's value in each byte, the highest first
cdef bint SEPARATES[256]
cdef uint64_t ONES = 0x0101010101010101ULL

cdef uint32_t n
for n in range(10000):
    FOUR_DIGITS[n] = n // 1000 | n // 100 % 10 << 8 | n // 10 % 10 << 16 | n % 10 << 24
for n in SEPARATORS:
    SEPARATES[n] = True


def format_ids(Ids ids not None, size_t start, size_t end, bytes separator not None):
    """Return ids[start:end] in decimal, with a one-byte separator between them."""
    cdef const uint32_t *values = <const uint32_t *>ids.memory.data
    cdef Buffer memory = Buffer()
    cdef uint8_t between = ord(separator)
    cdef uint64_t digits
    cdef size_t i, zeros, size = 0
    if not start <= end <= ids.count:
        raise IndexError("no such range of ids")
    cdef uint8_t *out = <uint8_t *>memory.reserve(9 * (end - start))
    with nogil:
        for i in range(start, end):  # a vocabulary's ids have at most eight digits
            digits = FOUR_DIGITS[values[i] // 10000 % 10000]
            digits |= <uint64_t>FOUR_DIGITS[values[i] % 10000] << 32
            zeros = trailing_zeros(digits | 1ULL << 56) // 8
            digits = digits + c"0" * ONES >> 8 * zeros
            memcpy(out + size, &digits, 8)
            size += 9 - zeros
            out[size - 1] = between
    return PyBytes_FromStringAndSize(<const char *>out, size - (size > 0))


def parse_ids(bytes text not None):
    """Return the decimal ids in `text`, which any of SEPARATORS may surround."""
    cdef Ids ids = Ids()
    cdef size_t at = 0, start, digits, count = 0, size = len(text)
    cdef const uint8_t *data = text  # it ends in a NUL, which is neither digit nor separator
    cdef uint32_t *out = ids.room_for(size // 2 + 1)
    cdef uint64_t word, value
    while at < size:
        if SEPARATES[data[at]]:
            at += 1
            continue
        start, digits = at, 0
        if at + 8 <= size:
            word = load64(data + at) ^ c"0" * ONES
            digits = trailing_zeros((word + 0x76 * ONES | word) & 0x80 * ONES | 1ULL << 63) // 8
        value = eight_digits(word << 64 - 8 * digits) if digits else 0
        at += digits
        while unlikely(c"0" <= data[at] <= c"9" and value >> 32 == 0):
            value, at = 10 * value + data[at] - c"0", at + 1
        if unlikely(value >> 32 or at < size and not SEPARATES[data[at]]):
            culprit = text[start:start + 40].split()[0].decode("utf-8", "replace")
            raise ValueError(f"{culprit!r} is not a token id")
        out[count] = value
        at, count = at + 1, count + 1
    ids.count = count
    return ids


cdef inline uint64_t eight_digits(uint64_t word) noexcept:
    """The number whose digits are the bytes of `word`, the highest first."""
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFULL
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFULL
    return <uint32_t>(word * 10000 + (word >> 32))
