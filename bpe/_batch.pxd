from libc.stdint cimport int64_t

from ._buffer cimport Ids
from ._text cimport Parts


cdef size_t useful_threads(Parts parts, object limit) except 0
cdef Ids encode_parts(Parts parts, list workers, int64_t *ends)
