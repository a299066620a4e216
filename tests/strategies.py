"""Hypothesis strategies for text that exercises pre-split patterns, and for patterns themselves."""

import random

from hypothesis import strategies as st

FRAGMENTS = [
    *"abesStTdlLrvmxAZ017'''   \n\n\r\t/.,!<|>_",
    *"éÉßſǅʰ中あカ한яЯאकि\u0301\u00a0\u0085\u2028\u3000\u001c²Ⅷ٣€😀𝐀\ufeff\ufffd\0",
    *["'s", "'LL", "'re", " the", "    ", "\r\n", "1234", "ABC", "Hello", "です", " при", "…"],
]

fragments = st.lists(st.sampled_from(FRAGMENTS), max_size=60).map("".join)
short_texts = fragments | st.text(st.characters(codec=None), max_size=40)


def long_text(seed, length, alphabet=FRAGMENTS):
    """Return text with many distinct pieces, and now and then a long run."""
    rng = random.Random(seed)
    pool = rng.sample(alphabet, rng.randint(2, len(alphabet)))
    parts = rng.choices(pool, k=length)
    for _ in range(length // 500):
        parts[rng.randrange(length)] *= rng.choice([3, 17, 70, 600])
    return "".join(parts)


long_texts = st.builds(long_text, st.integers(0, 2**32), st.sampled_from([100, 1000, 20_000]))
texts = short_texts | long_texts

# Patterns that mean the same to us and to the `regex` module, on PATTERN_ALPHABET.
PATTERN_ALPHABET = [*"aabbcA1  \n.é中"]
_classes = st.sampled_from(
    ["a", "b", "c", " ", r"\n", "[ab]", "[^a]", r"\s", r"\S", r"\d", r"\p{L}", ".", "(?i:a)", r"\w"]
)
_quantifiers = st.sampled_from(["?", "*", "+", "{2}", "{1,3}", "{2,}"])
_atoms = st.one_of(
    _classes,
    st.tuples(_classes, _quantifiers, st.sampled_from(["", "", "+", "?"])).map("".join),
    _classes.map("(?!{})".format),
    _classes.map("(?={})".format),
    st.just(r"\z"),
)


def _series(items):
    return st.lists(items, min_size=1, max_size=3).map("".join)


def _choice(items):
    return st.lists(_series(items), min_size=1, max_size=3).map("|".join)


_groups = st.tuples(
    st.tuples(_classes, _choice(_atoms)).map(lambda parts: "(?:{}(?:{}))".format(*parts)),
    st.sampled_from(["", "?", "*", "+", "{1,2}", "+?"]),
).map("".join)
_branches = st.tuples(_series(_atoms | _groups), _classes, _series(_atoms) | st.just(""))
patterns = st.lists(_branches.map("".join), min_size=1, max_size=4).map("|".join)
pattern_texts = st.text(PATTERN_ALPHABET, max_size=30) | st.builds(
    long_text, st.integers(0, 2**32), st.sampled_from([150, 400]), st.just(PATTERN_ALPHABET)
)
