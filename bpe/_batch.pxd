from ._buffer cimport Ids
from ._text cimport Parts


cdef size_t useful_threads(Parts parts, object limit) except 0
cdef Ids encode_parts(Parts parts, list workers, bytearray offsets)
