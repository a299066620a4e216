"""Read a str's own buffer into UTF-8 and character classes.

Asking CPython for UTF-8 is slower, and leaves a copy attached to the caller's string.
"""

cimport cython
from libc.string cimport memcpy

from ._buffer cimport SLACK
from ._simd cimport Vectorized, lookup32, unlikely, use_vectors

ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t


cdef enum:
    GROUP = 32  # characters that are tested for being ASCII together


class SurrogateError(UnicodeError):
    """The text must go through `repaired` first."""


cpdef str repaired(object string):
    """Return `string` with surrogate pairs joined and lone surrogates replaced by U+FFFD."""
    if not isinstance(string, str):
        raise TypeError(f"text must be str, not {type(string).__name__}")
    string = str.__str__(string)
    cdef Text text = text_of(string)
    cdef bint found = False
    cdef size_t i
    if text.width > 1:
        for i in range(text.length):
            found |= character(&text, i) >> 11 == 0xD800 >> 11
    return string.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if found else string


@cython.final
cdef class Parts:
    """Input that can be read without the GIL: a str to split, a bytes that is one piece, an id."""

    def __cinit__(self, parts):
        self.owners, self.memory = tuple(parts), Buffer()
        self.count = len(self.owners)
        cdef Text *text = <Text *>self.memory.reserve(self.count * sizeof(Text))
        self.texts = text
        for part in self.owners:
            if isinstance(part, str):
                text[0] = text_of(<str>part)
            elif isinstance(part, bytes):
                text[0] = Text(<const char *>part, len(<bytes>part), RAW_PIECE, False)
            else:
                text[0] = Text(NULL, <uint32_t>part, TOKEN_ID, False)
            self.size += size_of(text)
            text += 1


@cython.final
cdef class Block:
    """Scratch space for a few thousand characters on their way to being pieces."""

    def __cinit__(self):
        self.memory = Buffer()

    cdef int resize(self, size_t capacity) except -1 nogil:
        """Divide one allocation among the arrays, with slack after each. They lose their data."""
        capacity += capacity // 8
        cdef size_t room = (capacity + SLACK) // 64 * 64 + 64
        self.memory.resize(room * (4 + 4 + 4 + 4 + 1 + 1))
        self.capacity, self.bounds = capacity, <uint32_t *>self.memory.data
        self.spare_bounds, self.offsets = self.bounds + room, self.bounds + 2 * room
        self.utf8 = <uint8_t *>(self.offsets + room)
        self.classes, self.pairs = self.utf8 + 4 * room, <uint16_t *>(self.utf8 + 5 * room)
        return 0


@cython.final
cdef class Reader:
    def __cinit__(self, bytes run_starts not None, bytes run_classes not None):
        cdef const uint32_t *starts = <const uint32_t *><const char *>run_starts
        cdef size_t run, runs = len(run_classes)
        cdef uint32_t point, end, cls
        self.owned, self.run_starts, self.run_count = (run_starts, run_classes), starts, runs
        self.run_classes = run_classes
        for run in range(runs):
            end, cls = starts[run + 1] if run + 1 < runs else 0x10000, run_classes[run]
            for point in range(starts[run], min(end, 0x10000)):
                self.basic_plane[point] = utf8_of(point) | cls << 24
        for point in range(0xD800, 0xE000):
            self.basic_plane[point] = <uint32_t>SURROGATE << 24
        for point in range(128):
            self.ascii_classes[point] = self.basic_plane[point] >> 24

    cdef uint8_t class_of(self, uint32_t code_point) noexcept nogil:
        if code_point < 0x10000:
            return self.basic_plane[code_point] >> 24
        cdef size_t run = 0, span = self.run_count
        while span > 1:
            run += span // 2 if self.run_starts[run + span // 2] <= code_point else 0
            span -= span // 2
        return self.run_classes[run]

    cdef int read(self, const Text *text, size_t length, Block block) except -1 nogil:
        """Fill the block's utf8, classes and offsets from the first characters of `text`."""
        cdef uint8_t seen = 0
        if use_vectors:
            fill_vectorized(self, text, length, block, &seen)
        else:
            seen = fill(self, text, length, block, False)
        return refuse_surrogates() if seen & SURROGATE else 0


cdef Vectorized fill_vectorized(
    Reader reader, const Text *text, size_t length, Block block, uint8_t *seen
) noexcept nogil:
    seen[0] = fill(reader, text, length, block, True)


cdef inline uint8_t fill(
    Reader reader, const Text *text, size_t length, Block block, bint vectors
) noexcept nogil:
    """Return the bits of all classes outside ASCII."""
    cdef size_t i
    cdef uint8_t *utf8 = block.utf8
    cdef uint8_t *classes = block.classes
    if text.ascii:
        memcpy(utf8, text.data, length)
        for i in range(0, length, 32):
            lookup32(reader.ascii_classes, utf8 + i, classes + i, vectors)
        return 0
    if text.width == 1:
        return transcode(reader, <const uint8_t *>text.data, length, block, vectors)
    if text.width == 2:
        return transcode(reader, <const uint16_t *>text.data, length, block, vectors)
    return transcode(reader, <const uint32_t *>text.data, length, block, vectors)


cdef inline uint8_t transcode(
    Reader reader, const Unit *units, size_t length, Block block, bint vectors
) noexcept nogil:
    cdef uint8_t *utf8 = block.utf8
    cdef uint8_t *classes = block.classes
    cdef uint32_t *offsets = block.offsets
    cdef uint32_t size = 0, point, word, seen = 0
    cdef size_t start, i
    for start in range(0, length, 32):
        if start + GROUP <= length and copy_ascii(units + start, utf8 + size):
            lookup32(reader.ascii_classes, utf8 + size, classes + start, vectors)
            for i in range(GROUP):
                offsets[start + i] = size + <uint32_t>i
            size += GROUP
            continue
        for i in range(start, min(start + GROUP, length)):
            point = units[i]
            offsets[i] = size
            if unlikely(point >= 0x10000):
                word, classes[i] = utf8_of(point), reader.class_of(point)
                memcpy(utf8 + size, &word, 4)
                size += 4
            else:
                word = reader.basic_plane[point]
                classes[i] = word >> 24
                seen |= word
                memcpy(utf8 + size, &word, 4)
                size += 3 - ((point - 0x80) >> 31) - ((point - 0x800) >> 31)  # with no branch
    offsets[length] = size
    return seen >> 24


cdef inline bint copy_ascii(const Unit *units, uint8_t *out) noexcept nogil:
    """Copy a group of characters as bytes, and say whether all were ASCII."""
    cdef uint8_t narrow[GROUP]
    cdef Unit bits = 0
    cdef int i
    for i in range(GROUP):
        bits |= units[i]
        narrow[i] = <uint8_t>units[i]
    memcpy(out, narrow, GROUP)
    return bits < 0x80


cdef inline uint32_t utf8_of(uint32_t point) noexcept nogil:
    if point < 0x80:
        return point
    if point < 0x800:
        return 0x80C0U | point >> 6 | (point & 63) << 8
    if point < 0x10000:
        return 0x8080E0U | point >> 12 | (point >> 6 & 63) << 8 | (point & 63) << 16
    return (0x808080F0U | point >> 18 | (point >> 12 & 63) << 8 | (point >> 6 & 63) << 16
            | (point & 63) << 24)


cdef int refuse_surrogates() except -1 with gil:
    raise SurrogateError("the text holds a surrogate")
