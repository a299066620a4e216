"""One thread's way from text to ids: split a block, look its pieces up, merge the unknown ones."""

cimport cython
from libc.stdint cimport uint64_t

from ._buffer cimport address_of
from ._draft cimport Mark
from ._lexicon cimport WORD_WAYS, Word
from ._pairs cimport PairTable
from ._simd cimport unlikely


cdef enum:
    KEPT_BYTES = 1 << 20  # of scratch memory, between calls
    NO_ID = 1 << 24  # plus the byte, for one that has no token


@cython.final
cdef class Model:
    """The tables of bpe.compiler, as the pointers that every worker shares."""

    def __cinit__(self, dict tables):
        self.views = {}
        self.splitter = tables["automata"] and Splitter(*tables["automata"])
        self.merges = MergeTables(
            PairTable(
                <uint32_t *>section(self, tables, "pair_buckets"),
                <uint64_t *>section(self, tables, "pair_slots"),
                <uint32_t *>section(self, tables, "byte_pairs"),
                tables["seed"],
                shift_for(len(tables["pair_buckets"]) // 4),
                shift_for(len(tables["pair_slots"]) // 8),
            ),
            <const uint32_t *>section(self, tables, "lengths"),
            <const uint32_t *>section(self, tables, "symbol_ids"),
            tables["last_listed"],
            <const uint32_t *>section(self, tables, "characters"),
            <const uint32_t *>section(self, tables, "earliest_theft"),
        )
        self.lexicon = Lexicon(
            <Word *>section(self, tables, "lexicon"),
            shift_for(len(tables["lexicon"]) // (WORD_WAYS * sizeof(Word))),
        )
        self.lacks_bytes = max([self.merges.ids[byte] for byte in range(256)]) >= NO_ID
        self.whole_pieces = PieceTable()
        for token, id_ in tables["unreachable"].items():
            self.whole_pieces.add(token, id_)


cdef const void *section(Model model, dict tables, str name) except? NULL:
    model.views[name] = memoryview(tables[name])
    return address_of(model.views[name])


cdef int shift_for(object size) except -1:
    """The shift that leaves a hash enough bits to index a table whose size is a power of two."""
    return 65 - size.bit_length()


@cython.final
cdef class Worker:
    """What it is given is in `out` only after `finish`."""

    def __cinit__(self, Model model not None):
        self.model, self.out = model, Ids()
        self.block, self.cache, self.draft, self.merger = Block(), PieceCache(), Draft(), Merger()
        self.merger.tables, self.cache.lexicon = model.merges, model.lexicon

    cdef int encode_text(self, Text *text) except -1 nogil:
        cdef const uint32_t *bounds
        cdef size_t count, left
        while text.length:
            self.model.splitter.split_block(text, self.block)
            bounds, left = self.block.bounds, self.block.piece_count
            while left:
                count = min(left, <size_t>BATCH)
                make_room(self, bounds[count] - bounds[0])
                self.cache.look_up(self.block.utf8, bounds, count, self.draft)
                bounds, left = bounds + count, left - count
        return 0

    cdef int encode_piece(self, const uint8_t *text, size_t length, bint whole) except -1 nogil:
        """Encode any bytes as one piece; with `whole`, one that is a token needs no merges."""
        self.finish()
        cdef Piece piece = Piece(text, length, self.out.room_for(length), 0)
        self.unknown[0] = &piece
        merge_unknown(self, 1, False, whole)
        return commit(self, piece.count, length)

    cdef int append(self, uint32_t id_) except -1 nogil:
        make_room(self, 0)
        self.draft.hits[self.draft.hit_count] = id_
        self.draft.hit_count += 1
        self.draft.size += 1
        return 0

    cdef int mark(self, int64_t *end) except -1 nogil:
        """Have `end` set to the number of ids so far, once that is known."""
        make_room(self, 0)
        self.draft.marks[self.draft.mark_count] = Mark(
            end, self.draft.hit_count, self.draft.gap_count
        )
        self.draft.mark_count += 1
        return 0

    cdef int finish(self) except -1 nogil:
        """Fill the draft's gaps, and move its ids to `out`."""
        cdef size_t count, size = self.draft.size
        if self.draft.miss_count:
            merge_unknown(self, self.cache.recall(self.draft, self.unknown), True, True)
        count = self.draft.emit(self.out.room_for(size), self.total())
        if self.draft.miss_count:
            self.cache.learn(self.draft)
        self.draft.clear()
        return commit(self, count, size)

    cdef int reset(self) except -1:
        """Get ready for the next call, and give back what an unusual text has taken."""
        self.out.count = self.dropped = 0
        self.counting = self.merger.cancelled = False
        self.draft.clear()
        if unlikely(max(self.out.memory.capacity, self.draft.id_memory.capacity) > KEPT_BYTES):
            self.out = Ids()
            self.draft.reserve(0)
            self.merger.tree_memory.resize(0)
        return self.block.trim()


cdef inline int make_room(Worker worker, size_t size) except -1 nogil:
    if unlikely(not worker.draft.has_room(size)):
        worker.finish()
        if not worker.draft.has_room(size):
            worker.draft.reserve(size)
    return 0


cdef inline int merge_unknown(
    Worker worker, size_t count, bint valid_utf8, bint whole
) except -1 nogil:
    cdef size_t i
    worker.merger.merge(worker.unknown, count, valid_utf8)
    if unlikely(worker.model.whole_pieces.count or worker.model.lacks_bytes):
        for i in range(count):
            correct(worker.model, worker.unknown[i], whole)
    return 0


cdef int correct(Model model, Piece *piece, bint whole) except -1 nogil:
    """Allow for tokens that merging does not reach, and for bytes that have no token."""
    cdef const uint64_t *token = model.whole_pieces.get(piece.text, piece.length)
    cdef size_t i
    if whole and token != NULL:
        piece.ids[0], piece.count = token[0], 1
    for i in range(piece.count):
        if piece.ids[i] >= NO_ID:
            refuse_byte(piece.ids[i] - NO_ID)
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
