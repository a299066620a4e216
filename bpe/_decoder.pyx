"""From ids back to bytes and text."""

from cpython.buffer cimport PyObject_CheckBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_CheckExact
from cpython.number cimport PyNumber_Index
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Check, PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_AsUTF8, PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memcpy

from ._buffer cimport address_of
from ._simd cimport unlikely

ctypedef fused Integer:
    uint16_t
    int32_t
    uint32_t
    int64_t


cdef enum:
    BATCH = 256  # ids that are read from a list before their bytes are copied
    COPY = 16  # bytes that are copied for every token, whatever its length


cdef class Decoder:
    """The decoding half of `Encoding`."""

    cdef int open_tokens(self, dict tables) except -1:
        self.offsets_view = memoryview(tables["token_offsets"])
        self.bytes_view = memoryview(tables["token_bytes"])
        self.offsets = <const uint32_t *>address_of(self.offsets_view)
        self.token_bytes = <const uint8_t *>address_of(self.bytes_view)
        self.id_count = len(self.offsets_view) // 4 - 1
        self.empty_token = tables["empty_token"]
        return 0

    def decode(self, tokens, str errors not None="replace"):
        """Return the text of a list or array of ids; `errors` is as for `bytes.decode`."""
        cdef Buffer out = Buffer.__new__(Buffer)
        cdef size_t size = gather(self, tokens, out)
        return PyUnicode_DecodeUTF8(<const char *>out.data, size, PyUnicode_AsUTF8(errors))

    def decode_bytes(self, tokens):
        """Return the bytes of a list or array of ids."""
        cdef Buffer out = Buffer.__new__(Buffer)
        cdef size_t size = gather(self, tokens, out)
        return PyBytes_FromStringAndSize(<const char *>out.data, size)

    def decode_single_token_bytes(self, token):
        """Return the bytes of one id."""
        cdef int64_t id_ = PyNumber_Index(token)
        check_id(self, id_)
        return self.token_bytes[self.offsets[id_]:self.offsets[id_ + 1]]


cdef Py_ssize_t gather(Decoder decoder, object tokens, Buffer out) except -1:
    """Write the tokens' bytes to `out`; return their size."""
    if type(tokens) is list or type(tokens) is tuple:
        return gather_objects(decoder, tokens, out)
    if PyObject_CheckBuffer(tokens):
        view = memoryview(tokens)
        if view.ndim == 1 and view.c_contiguous:
            kind = view.format
            if kind == "I":
                return append(decoder, <const uint32_t *>address_of(view), len(view), out, 0)
            if kind == "l" or kind == "q":
                return append(decoder, <const int64_t *>address_of(view), len(view), out, 0)
            if kind == "i":
                return append(decoder, <const int32_t *>address_of(view), len(view), out, 0)
            if kind == "H":
                return append(decoder, <const uint16_t *>address_of(view), len(view), out, 0)
    if isinstance(tokens, str) or not PySequence_Check(tokens):
        raise TypeError(f"tokens must be a list or array of ids, not {type(tokens).__name__}")
    return gather_objects(decoder, list(tokens), out)


cdef Py_ssize_t gather_objects(Decoder decoder, object tokens, Buffer out) except -1:
    cdef PyObject **items = PySequence_Fast_ITEMS(tokens)
    cdef int64_t ids[BATCH]
    cdef size_t start, i, batch, size = 0, count = len(tokens)
    out.reserve(6 * count)
    for start in range(0, count, 256):
        batch = min(count - start, <size_t>BATCH)
        for i in range(batch):
            if unlikely(not PyLong_CheckExact(<object>items[start + i])):
                # Converting runs other code, which might change the list under us.
                return gather_objects(decoder, [int(PyNumber_Index(x)) for x in tuple(tokens)], out)
            ids[i] = <int64_t><object>items[start + i]
        size = append(decoder, ids, batch, out, size)
    return size


cdef Py_ssize_t append(
    Decoder decoder, const Integer *ids, size_t count, Buffer out, size_t size
) except -1:
    cdef const uint32_t *offsets = decoder.offsets
    cdef const uint8_t *token_bytes = decoder.token_bytes
    cdef uint8_t *data = <uint8_t *>out.reserve(size + COPY * count)
    cdef size_t i, id_, length, id_count = decoder.id_count
    for i in range(count):
        id_ = ids[i]
        if unlikely(id_ >= id_count):
            check_id(decoder, id_)
        length = offsets[id_ + 1] - offsets[id_]
        if unlikely(length - 1 >= COPY):
            check_id(decoder, id_)
            data = <uint8_t *>out.reserve(size + length + COPY * (count - i))
            memcpy(data + size, token_bytes + offsets[id_], length)
        else:
            memcpy(data + size, token_bytes + offsets[id_], COPY)
        size += length
    return size


cdef int check_id(Decoder decoder, int64_t id_) except -1:
    if id_ >> 32:
        raise OverflowError(f"id {id_} is outside the range of ids, 0 to 4,294,967,295")
    if <size_t>id_ >= decoder.id_count or (
        decoder.offsets[id_] == decoder.offsets[id_ + 1] and id_ != decoder.empty_token
    ):
        raise KeyError(f"Invalid token for decoding: {id_} is not an id of this vocabulary")
    return 0
