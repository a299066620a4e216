"""The calls that take text, compiled so that a short one meets no Python frame on its way."""

cimport cython
from cpython.list cimport PyList_New
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint32_t

from ._batch cimport encode_parts, useful_threads
from ._buffer cimport Buffer, Ids
from ._decoder cimport Decoder
from ._finder cimport Finder
from ._simd cimport unlikely
from ._text cimport Parts, Text, text_of
from ._worker cimport Model, Worker

from ._text import SurrogateError


cdef extern from "Python.h":
    bint PyGC_Disable()
    bint PyGC_Enable()


cdef enum:
    KEEP_GIL_BELOW = 4096  # characters, where getting the GIL back could cost more than the work
    BATCH_FROM = 1 << 19  # characters, where threads may help


cdef enum Result:
    LIST
    COUNT
    VIEW

cdef object NONE = frozenset()
cdef object ALL = "all"


@cython.no_gc_clear  # __dealloc__ reads integer_memory
cdef class Encoder(Decoder):
    """The encoding half of `Encoding`.

    Plain text goes straight to a worker. Text that holds special tokens or surrogates, or that the
    vocabulary alters or splits with `regex`, first goes to the subclass's `_parts`.
    """

    cdef Model model
    cdef Finder specials, added
    cdef bint direct, has_added
    # The idle workers, as a stack. The GIL guards it, and a busy worker has one owner.
    cdef Worker idle
    cdef Buffer integer_memory
    cdef PyObject **integers  # by id: its int, made when first needed and shared by all lists

    def __dealloc__(self):
        cdef size_t i
        if self.integers != NULL:
            for i in range(self.id_count):
                Py_XDECREF(self.integers[i])

    def _open_tables(self, dict tables):
        if self.model is not None:
            raise TypeError("an Encoding cannot be changed")
        self.model, self.integer_memory = Model(tables), Buffer()
        self.open_tokens(tables)
        self.specials, self.added = Finder(tables["special_tokens"]), Finder(tables["added_tokens"])
        self.has_added = bool(tables["added_tokens"])
        self.direct = tables["automata"] and not (tables["nfc"] or tables["prefix_space"])

    @property
    def _splitter(self):
        return None if self.model is None else self.model.splitter

    def encode(self, text, *, allowed_special=NONE, disallowed_special=ALL):
        """Return the ids of `text`.

        Special tokens in `allowed_special` (a set, or "all") become their ids. Any others in
        `disallowed_special` raise ValueError; pass `()` to encode those as ordinary text.
        """
        if self.is_plain(text) and self.is_unaffected(text, allowed_special, disallowed_special):
            try:
                return self.encode_plain(text, LIST)
            except SurrogateError:
                pass
        return self.encode_batch_as(self._parts(text, allowed_special, disallowed_special), LIST)

    def encode_ordinary(self, text):
        """Return the ids of `text`, treating special tokens as ordinary text."""
        return self.encode_ordinary_as(text, LIST)

    def count(self, text):
        """Return `len(encode_ordinary(text))`, without building the list."""
        return self.encode_ordinary_as(text, COUNT)

    def _encode_to_view(self, text):
        """Return `encode_ordinary(text)` as a memoryview, which is quicker to slice and decode."""
        return self.encode_ordinary_as(text, VIEW)

    cdef object encode_ordinary_as(self, object text, Result result):
        if self.is_plain(text):
            try:
                return self.encode_plain(text, result)
            except SurrogateError:
                pass
        return self.encode_batch_as(self._parts(text, NONE, ()), result)

    cdef inline bint is_plain(self, object text) except -1:
        return (
            self.direct and type(text) is str
            and not (self.has_added and self.added.occurs_in(<str>text))
        )

    cdef inline bint is_unaffected(self, object text, object allowed, object disallowed) except -1:
        """Whether the options are of the usual kinds, and no special token is there to match."""
        return (
            (allowed is ALL or isinstance(allowed, (frozenset, set)))
            and (disallowed is ALL or isinstance(disallowed, (tuple, frozenset)) and not disallowed)
            and not self.specials.occurs_in(<str>text)
        )

    cdef object encode_plain(self, str string, Result result):
        cdef Text text = text_of(string)
        if text.length >= BATCH_FROM:
            return self.encode_batch_as((string,), result)
        cdef Worker worker = self.hire(result == COUNT)
        try:
            if text.length < KEEP_GIL_BELOW:
                worker.encode_text(&text)
                worker.finish()
            else:
                with nogil:
                    worker.encode_text(&text)
                    worker.finish()
            if result == COUNT:
                return worker.total()
            if result == VIEW:
                return memoryview(worker.out.memory.data[:4 * worker.out.count]).cast("I")
            return self.list_of(<const uint32_t *>worker.out.memory.data, worker.out.count)
        finally:
            self.dismiss(worker)

    cdef object encode_batch_as(self, object parts, Result result):
        ids, offsets = self._run(parts, None, result == COUNT)
        if result == COUNT:
            return offsets[len(offsets) - 1]
        return memoryview(ids) if result == VIEW else self._to_lists(ids, (0, len(ids)))[0]

    def _run(self, parts, num_threads=None, bint counting=False):
        """Return the ids of `Parts`, and the offsets of each part's ids."""
        cdef Parts batch = Parts(parts)
        cdef bytearray offsets = bytearray(8 + 8 * batch.count)
        cdef list workers = [self.hire(counting) for _ in range(useful_threads(batch, num_threads))]
        cdef Ids ids = None
        try:
            ids = encode_parts(batch, workers, offsets)
            (<Worker>workers[0]).out = Ids()
            ids.memory.resize(4 * ids.count)
            return ids, memoryview(offsets).cast("q")
        finally:
            # After Ctrl-C another thread may still be using its worker.
            for worker in reversed(workers[:1] if ids is None else workers):
                self.dismiss(worker)

    def _are_plain(self, texts, allowed, disallowed):
        """Whether `texts` can be the parts of a batch just as they are, surrogates aside."""
        cdef bint ordinary = not allowed and not disallowed
        for text in texts:
            if not self.is_plain(text):
                return False
            if not (ordinary or self.is_unaffected(text, allowed, disallowed)):
                return False
        return True

    def _encode_single_piece(self, text_or_bytes, *, bint whole=True):
        """Merge without splitting; with `whole`, a piece that is a token needs no merges."""
        if isinstance(text_or_bytes, str):
            text_or_bytes = text_or_bytes.encode()
        cdef bytes piece = text_or_bytes
        if piece is None:
            raise TypeError("a piece must be str or bytes, not None")
        cdef Worker worker = self.hire(False)
        try:
            worker.encode_piece(piece, len(piece), whole)
            return self.list_of(<const uint32_t *>worker.out.memory.data, worker.out.count)
        finally:
            self.dismiss(worker)

    def _to_lists(self, Ids ids not None, offsets):
        """Return a list of the ids from each offset to the next."""
        cdef const uint32_t *data = <const uint32_t *>ids.memory.data
        cdef Py_ssize_t start = 0, end
        cdef list ends = list(offsets[1:]), lists = []
        cdef bint collecting = PyGC_Disable()  # or it would walk the new lists again and again
        try:
            for end in ends:
                if not start <= end <= ids.count:
                    raise IndexError("offsets must rise from 0 to the number of ids")
                lists.append(self.list_of(data + start, end - start))
                start = end
        finally:
            if collecting:
                PyGC_Enable()
        return lists

    cdef inline Worker hire(self, bint counting):
        cdef Worker worker = self.idle
        if worker is None:
            worker = Worker(self.model)
        else:
            self.idle, worker.below = worker.below, None
        worker.counting = counting
        return worker

    cdef inline int dismiss(self, Worker worker) except -1:
        worker.reset()
        self.idle, worker.below = worker, self.idle
        return 0

    cdef list list_of(self, const uint32_t *ids, size_t count):
        cdef list result = PyList_New(count)
        cdef PyObject **items = PySequence_Fast_ITEMS(result)
        cdef PyObject *integer
        cdef size_t i
        if unlikely(self.integers == NULL):
            self.integers = <PyObject **>self.integer_memory.zeroed(self.id_count * sizeof(void *))
        cdef PyObject **integers = self.integers
        for i in range(count):
            integer = integers[ids[i]]
            if unlikely(integer == NULL):
                created = <object>ids[i]
                Py_INCREF(created)
                integer = integers[ids[i]] = <PyObject *>created
            Py_INCREF(<object>integer)
            items[i] = integer
        return result
