"""The merge loop.

A piece starts as its bytes. Of the neighbouring pairs that have a merge, the one whose merge was
learned first is joined, the leftmost on a tie, until none is left. bpe/reference.py says the same
in ten lines; this file says it quickly.

Each merge has to wait for two look-ups in a table of megabytes, so one piece alone leaves the
processor idle. Short pieces therefore merge in lockstep, one to a lane: a round joins one pair in
every lane, and then makes all the look-ups together. A lane that finishes takes the next piece.
Long pieces go through a tournament tree. docs/design.md says why each shortcut is exact.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memset

from ._pairs cimport (
    NO_SYMBOL, VALUE_BITS, junction, may_hold, merged, merged_in, pair_key, slot_of,
)
from ._simd cimport (
    Vectorized, leading_zeros, minimum32, prefetch, trailing_zeros, unlikely, use_vectors,
)


cdef enum:
    MAX_SYMBOLS = PLACES - 2
    NO_OFFER = NO_SYMBOL << PLACE_BITS
    WINDOW = 512  # bytes of a long piece that merge at a time
    WORK_BETWEEN_CHECKS = 1 << 24  # in bytes of ordinary text: about a twentieth of a second
    LONG_PIECE_COST = 16  # of a byte, in the same unit


@cython.final
cdef class Merger:
    """The scratch space of one thread."""

    def __cinit__(self):
        self.tree_memory = Buffer()

    cdef int merge(self, Piece **pieces, size_t count, bint valid_utf8) except -1 nogil:
        """Fill in each piece's ids. With `valid_utf8`, a byte on each side must be readable."""
        cdef size_t i
        if use_vectors:
            run_lanes_vectorized(self, pieces, count, valid_utf8)
        else:
            run_lanes(self, pieces, count, valid_utf8, False)
        for i in range(count):
            if unlikely(pieces[i].count == 0):
                merge_long(self, pieces[i], valid_utf8)
        return 0

    cdef int check_in(self, size_t work) except -1 nogil:
        """Note work done, and now and then let Ctrl-C through."""
        self.work += work
        if unlikely(self.work > WORK_BETWEEN_CHECKS):
            self.work = 0
            check_signals(self.cancelled)
        return 0


cdef int check_signals(bint cancelled) except -1 with gil:
    if cancelled:
        raise InterruptedError
    return PyErr_CheckSignals()


cdef inline uint32_t id_of(const MergeTables *tables, uint32_t symbol) noexcept nogil:
    cdef uint32_t listed = min(symbol, tables.last_listed)
    return tables.ids[listed] + (symbol - listed)


cdef inline size_t first_symbols(
    const MergeTables *tables, const uint8_t *text, size_t length, bint valid_utf8,
    uint32_t *symbols, size_t room,
) noexcept nogil:
    """Write what merging starts from, and return the count, or 0 if room runs out."""
    cdef const uint8_t *end = text + length
    cdef size_t count = 0, size, taken
    cdef uint32_t start
    cdef bint safe
    while text < end and count + 3 <= room:
        if text[0] >> 4 == 0xE and valid_utf8 and end - text >= 3:
            size = 3
            start = tables.characters[(text[0] & 15) << 12 | (text[1] & 63) << 6 | text[2] & 63]
        elif text[0] >> 5 == 0x6 and valid_utf8 and end - text >= 2:
            size, start = 2, tables.characters[(text[0] & 31) << 6 | text[1] & 63]
        else:
            symbols[count] = text[0]
            count, text = count + 1, text + 1
            continue
        # Skip the merges inside a character, if no neighbour can disturb them.
        taken = start % 4
        safe = start < min(
            tables.earliest_theft[junction((text - 1)[0], text[0])],
            tables.earliest_theft[junction(text[taken - 1], text[taken])],
        )
        symbols[count] = text[0] ^ (text[0] ^ start // 4) & -<uint32_t>safe
        taken = 1 + (taken - 1 & -<size_t>safe)
        symbols[count + 1], symbols[count + 2] = text[taken], text[size - 1]
        count, text = count + 1 + size - taken, text + size
    return count if text == end else 0


# Short pieces


cdef Vectorized run_lanes_vectorized(
    Merger merger, Piece **pieces, size_t count, bint valid_utf8
) noexcept nogil:
    run_lanes(merger, pieces, count, valid_utf8, True)


cdef inline void run_lanes(
    Merger merger, Piece **pieces, size_t count, bint valid_utf8, bint vectors
) noexcept nogil:
    """Merge the pieces that fit a lane, and leave the others with no ids."""
    cdef uint64_t busy = 0, finished, lanes  # a bit for each lane
    cdef size_t lane, width, loaded = 0, asked = 0
    while busy or loaded < count:
        while ~busy and loaded < count:
            lane = trailing_zeros(~busy)
            if width := load_lane(merger, lane, pieces[loaded], valid_utf8):
                asked += make_first_offers(merger, lane, width, merger.queries + asked)
                busy |= 1ULL << lane
            loaded += 1
        answer(merger, asked)

        finished, lanes = 0, busy
        while lanes:
            lane = take_lowest(&lanes)
            merger.best[lane] = best_offer(merger, lane, vectors)
            finished |= <uint64_t>(merger.best[lane] >= NO_OFFER) << lane
        busy ^= finished
        asked, lanes = 0, busy
        while lanes:
            join(merger, take_lowest(&lanes), merger.queries + asked)
            asked += 2
        while finished:
            unload_lane(merger, take_lowest(&finished))


cdef inline size_t take_lowest(uint64_t *bits) noexcept nogil:
    cdef size_t lowest = trailing_zeros(bits[0])
    bits[0] &= bits[0] - 1
    return lowest


cdef inline uint32_t best_offer(Merger merger, size_t lane, bint vectors) noexcept nogil:
    cdef const uint32_t *offers = merger.offers + lane * PLACES
    if unlikely(merger.alive[lane] >> 32):
        return min(minimum32(offers, vectors), minimum32(offers + 32, vectors))
    return minimum32(offers, vectors)


cdef inline void join(Merger merger, size_t lane, uint64_t *queries) noexcept nogil:
    """Take the best offer, and ask what the new symbol would make with each neighbour."""
    cdef size_t first = lane * PLACES, place = merger.best[lane] % PLACES
    cdef uint32_t symbol = merger.best[lane] >> PLACE_BITS
    cdef uint64_t alive = merger.alive[lane]
    cdef uint64_t later = alive & (~1ULL << place)
    cdef size_t partner = first + trailing_zeros(later)
    cdef size_t after = first + trailing_zeros(later & (later - 1))
    cdef size_t before = first + (63 ^ leading_zeros(alive & ~(~0ULL << place)))
    place += first
    merger.alive[lane] = alive ^ (later & -later)
    merger.symbols[place] = symbol
    merger.offers[before] = merger.offers[place] = merger.offers[partner] = NO_OFFER
    queries[0] = pair_key(merger.symbols[before], symbol) << VALUE_BITS | before
    queries[1] = pair_key(symbol, merger.symbols[after]) << VALUE_BITS | place


cdef inline void answer(Merger merger, size_t count) noexcept nogil:
    """Turn queries into offers. Nothing here branches or waits for another look-up."""
    cdef PairTable pairs = merger.tables.pairs
    cdef uint64_t query
    cdef size_t i, kept = 0
    for i in range(count):
        query = merger.queries[kept] = merger.queries[i]
        kept += may_hold(&pairs, query >> VALUE_BITS)
    for i in range(kept):
        merger.slots[i] = slot_of(&pairs, merger.queries[i] >> VALUE_BITS)
        prefetch(pairs.slots + merger.slots[i])
    for i in range(kept):
        query = merger.queries[i]
        merger.offers[query % (LANES * PLACES)] = (
            merged_in(pairs.slots[merger.slots[i]], query >> VALUE_BITS) << PLACE_BITS
            | query % PLACES
        )


cdef inline size_t load_lane(
    Merger merger, size_t lane, Piece *piece, bint valid_utf8
) noexcept nogil:
    """Lay out a piece's first symbols; return how many there are, or 0 if too many."""
    cdef uint32_t *symbols = merger.symbols + lane * PLACES
    cdef size_t count = first_symbols(
        &merger.tables, piece.text, piece.length, valid_utf8, symbols + 1, MAX_SYMBOLS
    )
    piece.count = 0
    if unlikely(count == 0):
        return 0
    symbols[0] = symbols[count + 1] = NO_SYMBOL
    merger.pieces[lane], merger.alive[lane] = piece, ~0ULL >> MAX_SYMBOLS - count
    memset(merger.offers + lane * PLACES, 0xFF, 32 * 4)
    if unlikely(count + 2 > 32):
        memset(merger.offers + lane * PLACES + 32, 0xFF, 32 * 4)
    return count


cdef inline size_t make_first_offers(
    Merger merger, size_t lane, size_t width, uint64_t *queries
) noexcept nogil:
    """Read the offers of plain bytes at once, or else ask for them; return the queries made."""
    cdef size_t i, first = lane * PLACES
    cdef const uint32_t *symbols = merger.symbols + first
    cdef const uint32_t *byte_pairs = merger.tables.pairs.byte_pairs
    if width == merger.pieces[lane].length:
        for i in range(1, width):
            merger.offers[first + i] = (
                byte_pairs[junction(symbols[i], symbols[i + 1])] << PLACE_BITS | i
            )
        return 0
    for i in range(1, width):
        queries[i - 1] = pair_key(symbols[i], symbols[i + 1]) << VALUE_BITS | first + i
    return width - 1


cdef inline void unload_lane(Merger merger, size_t lane) noexcept nogil:
    cdef const uint32_t *symbols = merger.symbols + lane * PLACES
    cdef uint32_t *ids = merger.pieces[lane].ids
    cdef uint64_t alive = merger.alive[lane] ^ 1
    cdef size_t count = 0
    while alive & (alive - 1):
        ids[count] = id_of(&merger.tables, symbols[take_lowest(&alive)])
        count += 1
    merger.pieces[lane].count = count


# Long pieces


cdef struct Link:
    uint32_t symbol
    uint32_t previous
    uint32_t next


cdef int merge_long(Merger merger, Piece *piece, bint valid_utf8) except -1 nogil:
    """Merge a window at a time, in time proportional to the length.

    Symbols are the right ones exactly when each two neighbours, merged on their own, stay as they
    are. So each window begins by redoing the last few symbols. If the first of them comes out the
    same, every pair of neighbours has been seen side by side in some window; if not, redo more.
    """
    cdef uint32_t *symbols = piece.ids
    cdef size_t i, done = 0, count = 0, redo, start, end
    cdef uint32_t expected
    while done < piece.length:
        start, redo = done, 2
        while True:
            for _ in range(min(redo, count)):
                count -= 1
                start -= merger.tables.lengths[symbols[count]]
            expected = symbols[count] if count else NO_SYMBOL
            end = min(done + max(<size_t>WINDOW, 4 * (done - start)), piece.length)
            piece.count = first_symbols(
                &merger.tables, piece.text + start, end - start, valid_utf8, symbols + count, ~0ULL
            )
            piece.count = merge_window(merger, symbols + count, piece.count)
            merger.check_in(LONG_PIECE_COST * (end - start))
            if count == 0 or symbols[count] == expected:
                break
            redo *= 2
        done, count = end, count + piece.count
    for i in range(count):
        piece.ids[i] = id_of(&merger.tables, symbols[i])
    piece.count = count
    return 0


cdef Py_ssize_t merge_window(Merger merger, uint32_t *symbols, size_t length) except -1 nogil:
    """Merge in place with a tournament tree, whose root is always the best offer."""
    cdef const PairTable *pairs = &merger.tables.pairs
    cdef size_t leaves = length + 2, i, place, partner, count = 0
    cdef uint64_t *tree = <uint64_t *>merger.tree_memory.reserve(leaves * (16 + sizeof(Link)))
    cdef Link *links = <Link *>(tree + 2 * leaves)
    for i in range(leaves):
        links[i] = Link(symbols[i - 1] if 0 < i <= length else NO_SYMBOL, i - 1, i + 1)
    for i in range(leaves - 1):
        tree[leaves + i] = offer_at(pairs, links, i)
    tree[2 * leaves - 1] = ~0ULL
    for i in range(leaves - 1, 0, -1):
        tree[i] = min(tree[2 * i], tree[2 * i + 1])

    while tree[1] >> 32 < NO_SYMBOL:
        place = <uint32_t>tree[1]
        partner = links[place].next
        links[place].symbol, links[place].next = tree[1] >> 32, links[partner].next
        links[links[place].next].previous = place
        replay(tree, leaves + partner, ~0ULL)
        replay(tree, leaves + place, offer_at(pairs, links, place))
        replay(tree, leaves + links[place].previous, offer_at(pairs, links, links[place].previous))

    place = 1
    while place <= length:
        symbols[count] = links[place].symbol
        count, place = count + 1, links[place].next
    return count


cdef inline uint64_t offer_at(
    const PairTable *pairs, const Link *links, size_t place
) noexcept nogil:
    cdef uint64_t symbol = merged(pairs, links[place].symbol, links[links[place].next].symbol)
    return symbol << 32 | place


cdef inline void replay(uint64_t *tree, size_t node, uint64_t offer) noexcept nogil:
    """Change a leaf, and replay its matches up to the root."""
    while node > 1:
        tree[node] = offer
        offer = min(offer, tree[node ^ 1])
        node //= 2
    tree[1] = offer
