"""One thread's way from text to ids: split a block, look its pieces up, merge the unknown ones."""

cimport cython
from libc.stdint cimport uint16_t, uint64_t

from ._buffer cimport address_of
from ._cache cimport GROUP
from ._merge cimport Piece
from ._pairs cimport PairTable
from ._simd cimport unlikely
from ._text cimport stretch


cdef enum:
    KEPT_BYTES = 1 << 20  # of scratch memory, between calls


@cython.final
cdef class Model:
    """The tables of bpe.compiler, as the pointers that every worker shares."""

    def __cinit__(self, dict tables):
        self.views = {}
        self.splitter = tables["automata"] and Splitter(*tables["automata"])
        self.symbol_ids = <const uint32_t *>section(self, tables, "symbol_ids")
        self.merges = MergeTables(
            PairTable(
                <uint64_t *>section(self, tables, "pair_slots"),
                <uint16_t *>section(self, tables, "displacements"),
                tables["seed"],
                65 - (len(tables["displacements"]) // 2).bit_length(),
                65 - (len(tables["pair_slots"]) // 8).bit_length(),
            ),
            <const uint32_t *>section(self, tables, "lengths"),
            <const uint32_t *>section(self, tables, "characters"),
            <const uint32_t *>section(self, tables, "earliest_theft"),
        )
        self.whole_pieces = PieceTable()
        for token, id_ in tables["unreachable"].items():
            self.whole_pieces.add(token, id_)


cdef const void *section(Model model, dict tables, str name) except? NULL:
    model.views[name] = memoryview(tables[name])
    return address_of(model.views[name])


@cython.final
cdef class Worker:
    def __cinit__(self, Model model not None):
        self.model, self.out = model, Ids()
        self.block, self.cache, self.merger = Block(), PieceCache(), Merger()
        self.merger.tables = model.merges

    cdef int encode_text(self, Text text) except -1 nogil:
        cdef size_t start, taken
        while text.length:
            taken = self.model.splitter.split_block(text, self.block)
            text = stretch(text, taken, text.length)
            start = 0
            while start < self.block.piece_count:
                encode_group(self, start, min(self.block.piece_count - start, <size_t>GROUP))
                start += GROUP
        return 0

    cdef int encode_piece(self, const uint8_t *text, size_t length, bint whole) except -1 nogil:
        """Encode any bytes as one piece; with `whole`, one that is a token needs no merges."""
        cdef Piece piece = Piece(text, length, self.out.room_for(length), 0)
        self.merger.merge(&piece, 1, False)
        name_symbols(self.model, &piece, whole)
        return commit(self, piece.count, length)

    cdef int append(self, uint32_t id_) except -1 nogil:
        self.out.room_for(1)[0] = id_
        return commit(self, 1, 1)

    cdef int reset(self) except -1:
        """Get ready for the next call, and give back what an unusual text has taken."""
        self.out.count = self.dropped = 0
        self.counting = self.merger.cancelled = False
        if unlikely(self.out.memory.capacity > KEPT_BYTES):
            self.out = Ids()
            self.cache.miss_memory.resize(0)
            self.merger.tree_memory.resize(0)
        return self.block.trim()


cdef inline int encode_group(Worker worker, size_t start, size_t count) except -1 nogil:
    cdef const uint32_t *bounds = worker.block.bounds + start
    cdef size_t i, size = bounds[count] - bounds[0]
    cdef size_t unknown = worker.cache.look_up(worker.block.utf8, bounds, count)
    if unknown:
        worker.merger.merge(worker.cache.unknown, unknown, True)
        for i in range(unknown):
            name_symbols(worker.model, worker.cache.unknown + i, True)
        worker.cache.learn(unknown)
    return commit(worker, worker.cache.emit(worker.out.room_for(size)), size)


cdef inline int name_symbols(Model model, Piece *piece, bint whole) except -1 nogil:
    """Replace a merged piece's symbols with ids."""
    cdef const uint64_t *token
    cdef size_t i
    cdef uint32_t id_
    if whole and model.whole_pieces.count:
        token = model.whole_pieces.get(piece.text, piece.length)
        if token != NULL:
            piece.symbols[0], piece.count = token[0], 1
            return 0
    for i in range(piece.count):
        id_ = model.symbol_ids[piece.symbols[i]]
        if unlikely(id_ == 0xFFFFFFFFU):
            refuse_byte(piece.symbols[i])
        piece.symbols[i] = id_
    return 0


cdef int refuse_byte(int byte) except -1 with gil:
    raise ValueError(f"the vocabulary has no token for the byte {byte:#04x} ({bytes([byte])!r})")


cdef inline int commit(Worker worker, size_t count, size_t size) except -1 nogil:
    """Take in `count` ids that were written for `size` bytes of text."""
    if worker.counting:
        worker.dropped += count
    else:
        worker.out.count += count
    return worker.merger.check_in(size)
