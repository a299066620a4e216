cimport cython
from libc.stdint cimport int8_t, uint8_t, uint32_t

from ._text cimport Block, Reader, Text


cdef struct PairStep:
    # Two steps of an automaton, on two classes in a row.
    uint32_t row  # where the next state's steps begin
    int8_t first_delta
    int8_t second_delta
    uint8_t first_unmatched
    uint8_t second_unmatched


cdef struct Stage:
    # One pattern's automaton.
    const PairStep *steps
    const uint8_t *clean_cuts
    size_t class_count
    bint leaves_unmatched


@cython.final
cdef class Splitter:
    cdef Reader reader
    cdef list owned
    cdef Stage *stages
    cdef size_t stage_count, class_count
    cdef const uint8_t *safe_cuts

    cdef bint is_safe_cut(self, const Text *text, size_t index) noexcept nogil
    cdef size_t next_cut(self, Text text, size_t start) noexcept nogil
    cdef int split_block(self, Text *text, Block block) except -1 nogil
