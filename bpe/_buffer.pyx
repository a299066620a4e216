"""Memory that grows, and that a Python object owns so that no path leaks it."""

cimport cython
from cpython.buffer cimport PyBUF_FORMAT, PyBuffer_FillInfo
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.exc cimport PyErr_NoMemory
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawRealloc
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from libc.string cimport memset


cdef extern from *:
    """
    #include <sys/mman.h>
    #ifndef MADV_HUGEPAGE
    #define MADV_HUGEPAGE MADV_NORMAL
    #endif
    """
    int madvise(void *address, size_t size, int advice) nogil
    int MADV_HUGEPAGE


cdef enum:
    CACHE_LINE = 64
    PAGE = 4096
    HUGE_PAGE = 2 << 20


@cython.final
cdef class Buffer:
    def __dealloc__(self):
        PyMem_RawFree(self.data)

    cdef int resize(self, size_t capacity) except -1 nogil:
        return adopt(self, PyMem_RawRealloc(self.data, capacity + SLACK), capacity)

    cdef void *zeroed(self, size_t size) except NULL nogil:
        """Replace the contents with `size` zeros, aligned for use as a hash table."""
        cdef size_t alignment = HUGE_PAGE if size >= HUGE_PAGE else CACHE_LINE
        cdef size_t capacity = (size + alignment - 1) // alignment * alignment + alignment
        cdef void *fresh = PyMem_RawCalloc(capacity + SLACK, 1)  # the system's pages come zeroed
        if fresh != NULL:
            PyMem_RawFree(self.data)
        adopt(self, fresh, capacity)
        ask_for_huge_pages(fresh, capacity)
        return self.data + -<size_t>self.data % alignment


cdef int adopt(Buffer buffer, void *memory, size_t capacity) except -1 nogil:
    if memory == NULL:
        with gil:
            PyErr_NoMemory()
    buffer.data, buffer.capacity = <uint8_t *>memory, capacity
    return 0


@cython.final
cdef class Ids:
    """An array of uint32 that numpy and memoryview can use without a copy."""

    def __cinit__(self):
        self.memory = Buffer.__new__(Buffer)

    def __len__(self):
        return self.count

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, self.memory.reserve(0), 4 * self.count, False, flags)
        if flags & PyBUF_FORMAT and view.shape != NULL:
            view.format, view.itemsize = "I", 4
            view.shape, view.strides = &self.count, &view.itemsize


cdef void ask_for_huge_pages(void *memory, size_t size) noexcept nogil:
    """They spare a table TLB misses. Memory that is only filled once does without them: in a
    virtual machine, a fresh one can take milliseconds to arrive.
    """
    cdef size_t skew = <size_t>memory % PAGE
    if size >= HUGE_PAGE:
        madvise(<uint8_t *>memory - skew, skew + size, MADV_HUGEPAGE)


cdef void *add_section(dict sections, str name, uint8_t fill, size_t size) except NULL:
    """Add a bytearray to some tables, and return its address."""
    sections[name] = data = PyByteArray_FromStringAndSize(NULL, size)
    ask_for_huge_pages(<char *>data, size)
    return memset(<char *>data, fill, size)


cdef const void *address_of(object view) except? NULL:
    return PyMemoryView_GET_BUFFER(view).buf
