cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from ._simd cimport unlikely


cdef enum:
    SLACK = 256  # bytes that may be read or overwritten past any reserved size


@cython.final
cdef class Buffer:
    cdef uint8_t *data
    cdef size_t capacity

    cdef int resize(self, size_t capacity) except -1 nogil
    cdef void *zeroed(self, size_t size) except NULL nogil

    cdef inline void *reserve(self, size_t size) except NULL nogil:
        """Make room for `size` bytes, keeping what is there; return their address."""
        if unlikely(size >= self.capacity):
            self.resize(max(size + 1, 2 * self.capacity))
        return self.data


@cython.final
cdef class Ids:
    cdef Buffer memory
    cdef Py_ssize_t count

    cdef inline uint32_t *room_for(self, size_t more) except NULL nogil:
        """The address at which `more` ids can be appended."""
        return <uint32_t *>self.memory.reserve(4 * (self.count + more)) + self.count


cdef void *add_section(dict sections, str name, uint8_t fill, size_t size) except NULL
cdef const void *address_of(object view) except? NULL


cdef inline uint32_t *copy_ids(const uint32_t *ids, size_t count, uint32_t *out) noexcept nogil:
    """Copy eight at a time, and so up to eight too many; return the end of the right ones."""
    cdef size_t i = 8
    memcpy(out, ids, 32)
    while i < count:
        memcpy(out + i, ids + i, 32)
        i += 8
    return out + count
