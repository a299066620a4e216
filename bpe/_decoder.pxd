from libc.stdint cimport uint8_t, uint32_t

from ._buffer cimport Buffer


cdef class Decoder:
    cdef object offsets_view, bytes_view
    cdef const uint32_t *offsets  # token i is token_bytes[offsets[i]:offsets[i + 1]]
    cdef const uint8_t *token_bytes
    cdef size_t id_count
    cdef Py_ssize_t empty_token  # the one id whose empty bytes are not a gap, or -1

    cdef int open_tokens(self, dict tables) except -1
