from libc.stdint cimport uint32_t, uint64_t

from ._keys cimport mix

# The lexicon has the id of each short piece that merges into a single token, as two in five of
# the distinct words of English do. A token whose bucket is full is left out, and gets merged.
cdef enum:
    WORD_BYTES = 13
    WORD_WAYS = 4  # a bucket is one cache line
    ID_SHIFT = 8 * (WORD_BYTES - 8)
    NO_WORD = 1 << 24


cdef struct Word:
    uint64_t low
    uint64_t high  # the rest of the key, and above it the id


cdef struct Lexicon:
    Word *words
    int shift


cdef inline Word *words_like(const Lexicon *lexicon, const uint64_t *key) noexcept nogil:
    return lexicon.words + WORD_WAYS * (mix(key[0], key[1]) >> lexicon.shift)


cdef inline uint32_t id_of_word(const Lexicon *lexicon, const uint64_t *key) noexcept nogil:
    """The id of a piece of up to WORD_BYTES, or NO_WORD."""
    cdef const Word *words = words_like(lexicon, key)
    cdef uint32_t found = NO_WORD
    cdef uint64_t difference
    cdef size_t i
    for i in range(WORD_WAYS):
        difference = (words[i].low ^ key[0]) | (words[i].high ^ key[1]) << 64 - ID_SHIFT
        found = min(found, <uint32_t>(words[i].high >> ID_SHIFT) | -<uint32_t>(difference != 0))
    return found
