"""Build the encoder's and the decoder's tables from a vocabulary's tokens."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcpy

from ._buffer cimport SLACK, Buffer, add_section, address_of
from ._keys cimport hash_bytes, key_word
from ._lexicon cimport ID_SHIFT, WORD_BYTES, WORD_WAYS, Lexicon, Word, words_like
from ._merge cimport LANES, Merger, Piece
from ._pairs cimport (
    NO_SYMBOL, SYMBOL_BITS, PairBuilder, add_symbol_table, junction, pair_key, slot_of,
)
from ._simd cimport prefetch

from ._pairs import UnluckySeed


cdef class Builder:
    cdef list tokens
    cdef dict sections
    cdef bytearray reached
    cdef Buffer memory
    cdef size_t count, longest
    cdef const uint8_t **texts
    cdef uint32_t *lengths
    cdef PairBuilder found

    def __cinit__(self, list tokens):
        cdef size_t symbol
        cdef bytes token
        self.tokens, self.count, self.memory = tokens, len(tokens), Buffer()
        self.sections, self.reached = {}, bytearray(self.count)
        self.texts = <const uint8_t **>self.memory.reserve(self.count * sizeof(void *))
        self.lengths = <uint32_t *>add_section(self.sections, "lengths", 0, 4 * self.count)
        for symbol in range(self.count):
            token = tokens[symbol]
            self.texts[symbol], self.lengths[symbol] = token, len(token)
            self.longest = max(self.longest, self.lengths[symbol])

    cdef int find_merges(self, list left_lengths) except -1:
        """Find each token's merge by running the merge loop on its bytes, shortest tokens first.

        Wherever a token forms, nothing has crossed its edges, so its bytes have merged just as
        they do alone. The last of those merges is the only one that can ever make it.
        """
        cdef Buffer lists = Buffer(), output = Buffer()
        cdef uint32_t *first_of_length = <uint32_t *>lists.zeroed(
            4 * (self.longest + 1 + self.count)
        )
        cdef uint32_t *next_as_long = first_of_length + self.longest + 1
        cdef Merger merger = Merger()
        cdef Piece pieces[LANES]
        cdef Piece *addresses[LANES]
        cdef uint32_t batch[LANES]
        cdef uint32_t zero = 0
        cdef size_t i, count, length, symbol
        cdef uint32_t *parts
        cdef uint64_t key
        for symbol in range(self.count - 1, 255, -1):
            length = self.lengths[symbol]
            next_as_long[symbol], first_of_length[length] = first_of_length[length], symbol
        bits = (2 * len(self.tokens)).bit_length()  # roomy, since pairs come in no useful order
        self.found = PairBuilder(self.count, bits, bits - 1)
        merger.tables.pairs, merger.tables.lengths = self.found.table, self.lengths
        merger.tables.ids = &zero  # each symbol is its own id
        for length in range(self.longest + 1):
            symbol = first_of_length[length]
            while symbol:
                count, parts = 0, <uint32_t *>output.reserve(4 * LANES * length)
                while symbol and count < LANES:
                    pieces[count] = Piece(self.texts[symbol], length, parts + count * length, 0)
                    addresses[count], batch[count] = pieces + count, symbol
                    count, symbol = count + 1, next_as_long[symbol]
                merger.merge(addresses, count, False)
                for i in range(count):
                    key = pair_key(pieces[i].ids[0], pieces[i].ids[1])
                    prefetch(self.found.table.slots + slot_of(&self.found.table, key))
                for i in range(count):
                    self.accept(batch[i], pieces + i, left_lengths)
        return 0

    cdef int accept(self, size_t symbol, const Piece *piece, list left_lengths) except -1:
        """Record a token's merge, if its bytes have come down to two parts that it may join."""
        if piece.count == 2 and (
            left_lengths is None or left_lengths[symbol - 256] == self.lengths[piece.ids[0]]
        ):
            self.found.insert(pair_key(piece.ids[0], piece.ids[1]), symbol)
            self.reached[symbol] = True
        return 0

    cdef int pack_pairs(self) except -1:
        """Put the pairs in a tight table, the largest buckets first, while it is still empty."""
        bits = (len(self.tokens) * 5 // 4).bit_length()
        cdef PairBuilder packed = PairBuilder(self.count, bits, bits - 2)
        cdef size_t symbol, bucket, bucket_count = 1 << bits - 2
        cdef Buffer memory = Buffer()
        cdef uint32_t *sizes = <uint32_t *>memory.zeroed(4 * bucket_count)
        cdef uint32_t size, largest = 0
        for symbol in range(self.count):
            if self.reached[symbol]:
                bucket = packed.enlist(self.found.keys[symbol], symbol)
                sizes[bucket] += 1
                largest = max(largest, sizes[bucket])
        for size in range(largest, 0, -1):
            for bucket in range(bucket_count):
                if sizes[bucket] == size:
                    packed.settle(bucket)
        self.sections.update(packed.sections)
        return 0

    cdef int find_whole_characters(self) except -1:
        """Tabulate when a character may start as one symbol.

        Let c be a character's symbol. Until it has formed, one of its own merges is on offer, so
        only merges up to c are made. The result is therefore the same if none of those uses c,
        and none joins a fragment of the character to the neighbouring byte: a theft. The same
        holds for the first two bytes of three, which stand in where a character has no symbol.
        """
        cdef uint32_t *characters = add_symbol_table(self.sections, "characters")
        cdef uint32_t *thefts = add_symbol_table(self.sections, "earliest_theft")
        cdef bytearray used = bytearray(self.count)
        cdef size_t symbol, left, right, edge
        cdef const uint8_t *text
        cdef const uint8_t *seam
        for symbol in range(256, self.count):
            if not self.reached[symbol]:
                continue
            left = self.found.keys[symbol] >> SYMBOL_BITS
            right = self.found.keys[symbol] & NO_SYMBOL
            text, seam = self.texts[symbol], self.texts[symbol] + self.lengths[left]
            if is_tail(text, self.lengths[left]) or self.lengths[right] < character_length(seam[0]):
                edge = junction((seam - 1)[0], seam[0])
                thefts[edge] = min(thefts[edge], 4 * symbol)
            if 0xC2 <= text[0] < 0xF0 and self.lengths[symbol] <= 3:
                if max(left, right) < symbol and not used[symbol]:
                    for code_point in characters_that_begin(self.tokens[symbol]):
                        characters[code_point] = 4 * symbol + self.lengths[symbol]
            used[left] = used[right] = True
        return 0


cdef object characters_that_begin(bytes token):
    """The code points whose UTF-8 is `token`, or is `token` and one more byte."""
    cdef bint whole = len(token) == character_length(token[0])
    cdef bytes spelled = token if whole else token + b"\x80"
    first = spelled.decode("utf-8", "ignore")
    if len(first) != 1 or first.encode() != spelled:
        return ()
    return range(ord(first), ord(first) + (1 if whole else 64))


cdef inline Py_ssize_t character_length(uint8_t lead) noexcept:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


cdef inline bint is_tail(const uint8_t *text, size_t length) noexcept:
    """Whether a token could be the end of a character of up to three bytes."""
    return length <= 2 and text[0] >> 6 == 2 and text[length - 1] >> 6 == 2


def merge_tables(list tokens, list left_lengths):
    """Return the tables, and a byte for each symbol that says whether merging reaches it.

    `tokens` are the bytes of each symbol. `left_lengths` says, for those after the first 256,
    where their merge joins them; with None, anywhere will do.
    """
    cdef Builder builder
    while True:
        builder = Builder(tokens)
        try:
            builder.find_merges(left_lengths)
            builder.pack_pairs()
        except UnluckySeed:
            continue
        builder.find_whole_characters()
        return builder.sections, builder.reached


def id_tables(list tokens, bytes ids, bytearray reached):
    """Return the tables that lead to ids, given each symbol's bytes and its id as a uint32."""
    cdef const uint32_t *id_of = <const uint32_t *><const char *>ids
    cdef size_t symbol, last_listed = len(tokens) - 1
    while last_listed and id_of[last_listed] == id_of[last_listed - 1] + 1:
        last_listed -= 1
    sections = {"symbol_ids": ids, "last_listed": last_listed}
    bits = (len(tokens) * 5 // 4 // WORD_WAYS).bit_length()
    cdef Lexicon lexicon = Lexicon(
        <Word *>add_section(sections, "lexicon", 0, WORD_WAYS * sizeof(Word) << bits),
        64 - bits,
    )
    for symbol in range(256, len(tokens)):
        if reached[symbol]:
            add_word(&lexicon, tokens[symbol], id_of[symbol])
    return sections


cdef int add_word(const Lexicon *lexicon, bytes token, uint64_t id_) except -1:
    cdef uint8_t padded[16]
    cdef uint64_t key[2]
    cdef size_t i, length = len(token)
    if length > WORD_BYTES or memchr(<const char *>token, 0xFF, length):  # which no text holds
        return 0
    memcpy(padded, <const char *>token, length)
    key[0], key[1] = key_word(padded, length, 0), key_word(padded, length, 1)
    cdef Word *words = words_like(lexicon, key)
    for i in range(WORD_WAYS):
        if words[i].low == 0:
            words[i] = Word(key[0], key[1] | id_ << ID_SHIFT)
            break
    return 0


def merge_list(tables):
    """Return for each merge in order, as uint32, the id that it makes and its left length."""
    cdef object slot_view = memoryview(tables["pair_slots"])
    cdef object id_view = memoryview(tables["symbol_ids"])
    cdef object length_view = memoryview(tables["lengths"])
    cdef const uint64_t *slots = <const uint64_t *>address_of(slot_view)
    cdef const uint32_t *ids = <const uint32_t *>address_of(id_view)
    cdef const uint32_t *lengths = <const uint32_t *>address_of(length_view)
    cdef size_t i, count = 0, symbol_count = id_view.nbytes // 4
    cdef Buffer memory = Buffer()
    cdef uint64_t *merges = <uint64_t *>memory.zeroed(8 * symbol_count)
    for i in range(<size_t>slot_view.nbytes // 8):
        if slots[i] != ~0ULL:
            merges[slots[i] & NO_SYMBOL] = <uint64_t>lengths[slots[i] >> 64 - SYMBOL_BITS] << 32
    for i in range(symbol_count):
        if merges[i]:
            merges[count] = merges[i] | ids[i]
            count += 1
    return (<char *>merges)[:8 * count]


def token_tables(list tokens):
    """Return the decoder's tables for `tokens`, which has the bytes or None for each id."""
    offsets = bytearray(4 * len(tokens) + 4)
    cdef uint32_t *ends = <uint32_t *><char *>offsets + 1
    cdef size_t i, size = 0
    cdef bytes token
    for i in range(<size_t>len(tokens)):
        size += 0 if tokens[i] is None else len(tokens[i])
        ends[i] = size
    if size >> 31:
        raise ValueError("the tokens together are longer than the limit of 2 GiB")
    joined = bytearray(size + SLACK)  # bytes.join would take 80 bytes of scratch for each token
    for i in range(<size_t>len(tokens)):
        if tokens[i] is not None:
            token = tokens[i]
            memcpy(<char *>joined + ends[i] - len(token), <const char *>token, len(token))
    return {
        "token_offsets": offsets,
        "token_bytes": joined,
        "empty_token": tokens.index(b"") if b"" in tokens else -1,
    }


def checksum(data):
    """Return a quick 64-bit hash that tells a damaged file from a whole one."""
    view = memoryview(data)
    return hash_bytes(<const uint8_t *>address_of(view), view.nbytes, 0x243F6A8885A308D3ULL)
