cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from ._buffer cimport Buffer
from ._simd cimport unlikely


cdef enum:
    SURROGATE = 128  # the class of a code point that UTF-8 cannot hold
    KEPT_CHARACTERS = 1 << 16
    # In place of a Text's width:
    RAW_PIECE = 0  # its data is `length` bytes
    TOKEN_ID = -1  # its length is an id


cdef struct Text:
    # A stretch of a str's own buffer.
    const void *data
    size_t length
    int width  # bytes a character
    bint ascii


@cython.final
cdef class Parts:
    cdef tuple owners
    cdef Buffer memory
    cdef Text *texts
    cdef size_t count, size


@cython.final
cdef class Block:
    cdef Buffer memory
    cdef size_t capacity  # in characters
    cdef uint8_t *utf8
    cdef uint8_t *classes  # of each character
    cdef uint16_t *pairs  # of classes
    cdef uint32_t *offsets  # of each character in utf8, unless all are ASCII
    cdef uint32_t *bounds  # piece i runs from bounds[i] to bounds[i + 1]
    cdef uint32_t *spare_bounds
    cdef size_t piece_count

    cdef int resize(self, size_t capacity) except -1 nogil

    cdef inline int reserve(self, size_t length) except -1 nogil:
        return self.resize(length) if unlikely(length > self.capacity) else 0

    cdef inline int trim(self) except -1:
        """Give back the memory that text with no safe cut has taken."""
        return self.resize(0) if unlikely(self.capacity > KEPT_CHARACTERS) else 0


@cython.final
cdef class Reader:
    cdef tuple owned
    cdef const uint32_t *run_starts
    cdef const uint8_t *run_classes
    cdef size_t run_count
    cdef uint8_t ascii_classes[128]
    cdef uint32_t basic_plane[0x10000]  # three bytes of UTF-8, then the class

    cdef uint8_t class_of(self, uint32_t code_point) noexcept nogil
    cdef int read(self, const Text *text, size_t length, Block block) except -1 nogil


cdef extern from "Python.h":
    void *PyUnicode_DATA(object string)
    int PyUnicode_KIND(object string)
    bint PyUnicode_IS_ASCII(object string)


cdef inline Text text_of(str string) except *:
    cdef size_t length = len(string)
    return Text(PyUnicode_DATA(string), length, PyUnicode_KIND(string), PyUnicode_IS_ASCII(string))


cdef inline void skip(Text *text, size_t count) noexcept nogil:
    text.data = <const uint8_t *>text.data + count * text.width
    text.length -= count


cdef inline size_t size_of(const Text *part) noexcept nogil:
    return 1 if part.width == TOKEN_ID else part.length


cdef inline uint32_t character(const Text *text, size_t index) noexcept nogil:
    if text.width == 1:
        return (<const uint8_t *>text.data)[index]
    if text.width == 2:
        return (<const uint16_t *>text.data)[index]
    return (<const uint32_t *>text.data)[index]


cpdef str repaired(object string)
