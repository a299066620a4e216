"""Find special tokens in text, at about the speed of a search for one character."""

cimport cython
from cpython.unicode cimport PyUnicode_FindChar
from libc.string cimport memset

from ._text cimport Text, character, text_of


@cython.final
cdef class Finder:
    """A search for any of some names, none of them empty."""

    def __cinit__(self, names):
        self.names = frozenset(names)
        self.initials = "".join({name[0] for name in self.names})
        self.lengths = sorted({len(name) for name in self.names}, reverse=True)
        for name in self.names:
            if len(name) == 1:
                memset(self.seconds, True, 256)
            else:
                self.seconds[ord(name[1]) % 256] = True

    def find_all(self, str string not None):
        """Return (start, name) for the leftmost, longest matches that do not overlap."""
        cdef list found = []
        cdef Py_ssize_t start, end = 0
        for initial in self.initials:
            start = -1
            while (name := search(self, string, initial, &start)) is not None:
                found.append((start, name))
        matches = []
        for start, name in sorted(found):
            if start >= end:
                matches.append((start, name))
                end = start + len(name)
        return matches

    cdef bint occurs_in(self, str string) except -1:
        cdef Py_ssize_t start
        for initial in self.initials:
            start = -1
            if search(self, string, initial, &start) is not None:
                return True
        return False


cdef inline str search(Finder finder, str string, Py_UCS4 initial, Py_ssize_t *start):
    """Move `start` on to the next name that begins with `initial`; return the longest there."""
    cdef Text text = text_of(string)
    cdef Py_ssize_t length, at = start[0], end = text.length
    while (at := PyUnicode_FindChar(string, initial, at + 1, end, 1)) >= 0:
        if at + 1 == end or finder.seconds[character(&text, at + 1) % 256]:
            for length in finder.lengths:
                if (name := string[at:at + length]) in finder.names:
                    start[0] = at
                    return name
    return None
