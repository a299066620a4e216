cimport cython
from libc.stdint cimport uint8_t


@cython.final
cdef class Finder:
    cdef frozenset names
    cdef str initials
    cdef list lengths
    cdef uint8_t seconds[256]  # by its low byte: whether a character comes second in any name

    cdef bint occurs_in(self, str string) except -1
