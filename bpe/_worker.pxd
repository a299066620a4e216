cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t

from ._buffer cimport Ids
from ._cache cimport PieceCache
from ._count cimport PieceTable
from ._draft cimport BATCH, MAX_GAPS, Draft
from ._lexicon cimport Lexicon
from ._merge cimport Merger, MergeTables, Piece
from ._split cimport Splitter
from ._text cimport Block, Text


@cython.final
cdef class Model:
    cdef dict views
    cdef Splitter splitter  # None if the pattern needs backtracking
    cdef MergeTables merges
    cdef Lexicon lexicon
    cdef bint lacks_bytes
    cdef PieceTable whole_pieces  # the tokens that merging does not reach


@cython.final
cdef class Worker:
    cdef Model model
    cdef Block block
    cdef PieceCache cache
    cdef Draft draft
    cdef Piece *unknown[MAX_GAPS + BATCH]
    cdef Merger merger
    cdef Ids out
    cdef bint counting  # then ids are dropped as they come
    cdef size_t dropped
    cdef Worker below  # in the stack of idle workers

    cdef int encode_text(self, Text *text) except -1 nogil
    cdef int encode_piece(self, const uint8_t *text, size_t length, bint whole) except -1 nogil
    cdef int append(self, uint32_t id_) except -1 nogil
    cdef int mark(self, int64_t *end) except -1 nogil
    cdef int finish(self) except -1 nogil
    cdef int reset(self) except -1

    cdef inline size_t total(self) noexcept nogil:
        return self.dropped + self.out.count
