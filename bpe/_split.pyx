"""The pre-split: run the automata of bpe.pretokenize.automaton over a block of text."""

cimport cython
from libc.stdint cimport int32_t, uint16_t

from ._buffer cimport Buffer
from ._simd cimport unlikely
from ._text cimport SURROGATE, character, repaired, skip, text_of


cdef enum:
    BLOCK = 8192  # characters, so that every stage works in the processor's near caches
    MAX_BLOCK = 1 << 29  # offsets into its UTF-8 fit 32 bits
    STRETCHES = 4
    MIN_STRETCH = 24
    UNMATCHED_BIT = 31  # set in a boundary that ends an unmatched character


cdef struct Step:
    int32_t state
    int32_t delta
    int32_t unmatched


cdef struct Run:
    # An automaton on its way through a stretch.
    size_t row
    uint32_t *top  # of its stack of boundaries


@cython.final
cdef class Splitter:
    """Takes the fields of an `Automata`."""

    def __cinit__(self, size_t class_count, run_starts, run_classes, stages, bytes safe_cuts):
        cdef Buffer memory = Buffer()
        cdef Stage *stage
        cdef bytes clean_cuts
        self.reader = Reader(run_starts, run_classes)
        self.owned = [memory, stages, safe_cuts]
        self.class_count, self.stage_count = class_count, len(stages)
        self.safe_cuts = safe_cuts
        stage = self.stages = <Stage *>memory.zeroed(len(stages) * sizeof(Stage))
        for steps, clean_cuts in stages:
            stage.class_count, stage.clean_cuts = class_count, clean_cuts
            self.owned.append(tabulate_pairs(stage, steps))
            stage += 1

    def split(self, string):
        """Return the pieces of a str."""
        string = repaired(string)
        cdef Text text = text_of(string)
        cdef Block block = Block()
        cdef size_t i
        pieces = []
        while text.length:
            self.split_block(&text, block)
            for i in range(block.piece_count):
                pieces.append(block.utf8[block.bounds[i]:block.bounds[i + 1]].decode("utf-8"))
        return pieces

    def last_cut(self, str string not None, size_t end):
        """Return the last safe cut before `end`, or 0. It is safe whatever surrounds `string`."""
        cdef Text text = text_of(string)
        cdef size_t index = min(end, text.length)
        while index > 1:
            index -= 1
            if self.is_safe_cut(&text, index):
                return index
        return 0

    cdef bint is_safe_cut(self, const Text *text, size_t index) noexcept nogil:
        cdef size_t left = self.reader.class_of(character(text, index - 1))
        cdef size_t right = self.reader.class_of(character(text, index))
        if (left | right) & SURROGATE:
            return False
        return self.safe_cuts[left * self.class_count + right]

    cdef size_t next_cut(self, Text text, size_t start) noexcept nogil:
        """The first safe cut from `start` on. Both ends of the text are safe."""
        while 0 < start < text.length and not self.is_safe_cut(&text, start):
            start += 1
        return min(start, text.length)

    cdef int split_block(self, Text *text, Block block) except -1 nogil:
        """Move the first pieces of `text` into `block`."""
        cdef size_t i, length = text.length
        if length > BLOCK:
            length = self.next_cut(text[0], BLOCK)
            if unlikely(length > MAX_BLOCK):
                refuse_block(length)
        block.reserve(length)
        self.reader.read(text, length, block)
        skip(text, length)
        block.bounds[0] = 0
        block.piece_count = find_bounds(self.stages, block, 0, length, block.bounds)
        for i in range(1, self.stage_count):
            refine(self.stages + i, block)
        cdef uint32_t *bounds = block.bounds
        cdef const uint32_t *offsets = block.offsets
        if not text.ascii:
            for i in range(block.piece_count + 1):
                bounds[i] = offsets[bounds[i]]
        return 0


cdef int refuse_block(size_t length) except -1 with gil:
    raise ValueError(
        f"the text runs for {length:,} characters with no place where the pattern is sure to "
        f"end a piece; the limit is {<size_t>MAX_BLOCK:,}"
    )


cdef Buffer tabulate_pairs(Stage *stage, bytes table):
    """Compose single steps into steps over two classes; the end of the text is one more class."""
    cdef const Step *steps = <const Step *><const char *>table
    cdef size_t width = stage.class_count + 1, count = len(table) // sizeof(Step), i, cls
    cdef Buffer memory = Buffer()
    cdef PairStep *pairs = <PairStep *>memory.zeroed(count * width * sizeof(PairStep))
    cdef Step first, second
    for i in range(count):
        first = steps[i]
        stage.leaves_unmatched |= first.unmatched
        for cls in range(width):
            second = steps[first.state * width + cls]
            if i % width == stage.class_count:  # a step after the end changes nothing
                second.unmatched = first.unmatched
            pairs[i * width + cls] = PairStep(
                second.state * width * width,
                first.delta, second.delta, first.unmatched, second.unmatched,
            )
    stage.steps = pairs
    return memory


cdef void refine(const Stage *stage, Block block) noexcept nogil:
    """Split each piece of the block again, as a text of its own."""
    cdef uint32_t *coarse = block.spare_bounds
    cdef size_t i, count = 0
    for i in range(block.piece_count + 1):
        coarse[i] = block.bounds[i]
    for i in range(block.piece_count):
        count += find_bounds(stage, block, coarse[i], coarse[i + 1], block.bounds + count)
    block.piece_count = count


cdef size_t find_bounds(
    const Stage *stage, Block block, size_t start, size_t end, uint32_t *bounds
) noexcept nogil:
    """Write the boundaries from `start` to `end`, both included; return the number of pieces."""
    cdef const uint8_t *classes = block.classes + start
    cdef uint16_t *pairs = block.pairs
    cdef size_t i, count, length = end - start
    # The constant lets the C compiler drop the marking from the patterns that match everything.
    if stage.leaves_unmatched:
        count = join_unmatched(bounds, run_stretches(stage, classes, pairs, length, bounds, True))
    else:
        count = run_stretches(stage, classes, pairs, length, bounds, False)
    if start:
        for i in range(count + 1):
            bounds[i] += start
    return count


cdef inline size_t run_stretches(
    const Stage *stage, const uint8_t *classes, uint16_t *pairs, size_t length,
    uint32_t *bounds, bint marking,
) noexcept nogil:
    """Step four stretches in one loop, since each step of one must wait for the step before."""
    cdef size_t cuts[STRETCHES + 1]  # in pairs
    cdef Run runs[STRETCHES]
    cdef const PairStep *steps = stage.steps
    cdef size_t s, i, end, found, count = 0, shortest = length
    cdef uint32_t *stack
    cdef uint16_t width = stage.class_count + 1

    if not find_stretches(stage, classes, length // 2, cuts):
        return finish(Run(0, bounds), stage, classes, 0, length, marking) - bounds
    for i in range(length // 2):
        pairs[i] = classes[2 * i] * width + classes[2 * i + 1]

    # Each stack begins with room for all that those below could hold.
    for s in range(STRETCHES):
        runs[s] = Run(0, bounds + 2 * cuts[s] + s)
        shortest = min(shortest, cuts[s + 1] - cuts[s])
    cdef Run a = runs[0], b = runs[1], c = runs[2], d = runs[3]
    cdef const uint16_t *b_pairs = pairs + cuts[1]
    cdef const uint16_t *c_pairs = pairs + cuts[2]
    cdef const uint16_t *d_pairs = pairs + cuts[3]
    for i in range(shortest):
        advance(&a, steps, pairs[i], 2 * i, marking)
        advance(&b, steps, b_pairs[i], 2 * i, marking)
        advance(&c, steps, c_pairs[i], 2 * i, marking)
        advance(&d, steps, d_pairs[i], 2 * i, marking)
    runs[0], runs[1], runs[2], runs[3] = a, b, c, d

    for s in range(STRETCHES):
        stack = bounds + 2 * cuts[s] + s
        end = 2 * cuts[s + 1] if s < STRETCHES - 1 else length
        found = finish(
            runs[s], stage, classes + 2 * cuts[s], shortest, end - 2 * cuts[s], marking
        ) - stack
        if s:
            move_down(stack + 1, found, bounds + count + 1, 2 * cuts[s])
        count += found
    return count


cdef inline bint find_stretches(
    const Stage *stage, const uint8_t *classes, size_t pair_count, size_t *cuts
) noexcept nogil:
    """Find clean cuts between pairs that make near-equal stretches, if there are any."""
    cdef size_t s, cut
    if 2 * pair_count < STRETCHES * MIN_STRETCH:
        return False
    cuts[0], cuts[STRETCHES] = 0, pair_count
    for s in range(1, STRETCHES):
        cut = max(s * pair_count // STRETCHES, cuts[s - 1] + 1)
        while cut < pair_count and not stage.clean_cuts[
            classes[2 * cut - 1] * stage.class_count + classes[2 * cut]
        ]:
            cut += 1
        if cut >= pair_count:
            return False
        cuts[s] = cut
    return True


cdef inline void advance(
    Run *run, const PairStep *steps, size_t pair, uint32_t position, bint marking
) noexcept nogil:
    cdef const PairStep *step = steps + (run.row + pair)
    run.row = step.row
    run.top += step.first_delta
    run.top[0] = position | <uint32_t>(marking and step.first_unmatched) << UNMATCHED_BIT
    run.top += step.second_delta
    run.top[0] = position + 1 | <uint32_t>(marking and step.second_unmatched) << UNMATCHED_BIT


cdef inline uint32_t *finish(
    Run run, const Stage *stage, const uint8_t *classes, size_t pairs_done, size_t length,
    bint marking,
) noexcept nogil:
    """Step through the rest of a stretch and its end; return the top of its stack."""
    cdef const PairStep *steps = stage.steps
    cdef size_t i, end = stage.class_count
    for i in range(pairs_done, length // 2):
        advance(&run, steps, classes[2 * i] * (end + 1) + classes[2 * i + 1], 2 * i, marking)
    cdef size_t last = classes[length - 1] if length % 2 else end
    advance(&run, steps, last * (end + 1) + end, length - length % 2, marking)
    run.top[0] -= 1 - length % 2  # an even length has stepped on its end twice
    return run.top


cdef inline void move_down(
    const uint32_t *stack, size_t count, uint32_t *out, uint32_t start
) noexcept nogil:
    cdef size_t i
    for i in range(count):
        out[i] = stack[i] + start


cdef size_t join_unmatched(uint32_t *bounds, size_t count) noexcept nogil:
    """Make each run of unmatched characters one piece."""
    cdef size_t i, kept = 0
    cdef uint32_t unmatched, last_unmatched = 0
    for i in range(1, count + 1):
        unmatched = bounds[i] >> UNMATCHED_BIT
        kept += not (unmatched & last_unmatched)
        bounds[kept] = bounds[i] ^ unmatched << UNMATCHED_BIT
        last_unmatched = unmatched
    return kept
