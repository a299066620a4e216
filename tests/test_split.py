"""The pre-split: the automaton against `regex`, and our dialect against tiktoken's."""

import sys

import pytest
import regex
import strategies
import tiktoken
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bpe
from bpe._split import Splitter
from bpe._text import repaired
from bpe.pretokenize import backtracking, charsets
from bpe.pretokenize.automaton import compile_patterns
from bpe.pretokenize.patterns import CL100K, GPT2, LLAMA3, O200K

BYTES = {bytes([byte]): byte for byte in range(256)}
SERIES = [
    (GPT2,),
    (CL100K,),
    (O200K,),
    (LLAMA3,),
    (r"\p{L}+",),
    (r"\p{N}", GPT2),
    (r"\p{N}{1,3}", "[一-龥ぁ-ゟ゠-ヿ]+", r"[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|\s+(?!\S)|\s+"),
]


def encoding(pattern):
    return bpe.Encoding("test", pat_str=pattern, mergeable_ranks=BYTES, special_tokens={})


def split_with_regex(patterns, text):
    """An oracle that shares no code with the library, not even the parser."""
    pieces = [text]
    for pattern in patterns:
        compiled = regex.compile(f"({pattern})".replace(r"\z", r"\Z"))
        pieces = [part for piece in pieces for part in compiled.split(piece) if part]
    return pieces


@pytest.mark.parametrize("patterns", SERIES)
@given(text=strategies.texts.map(repaired))
def test_real_patterns_equal_regex(patterns, text):
    assert Splitter(*compile_patterns(patterns)).split(text) == backtracking.split(patterns, text)


@settings(max_examples=500)
@given(
    st.lists(strategies.patterns, min_size=1, max_size=2).map(tuple),
    st.lists(strategies.pattern_texts, min_size=3, max_size=3),
)
def test_generated_patterns_equal_regex(patterns, texts):
    automata = compile_patterns(patterns)
    assume(automata)
    splitter = Splitter(*automata)
    for text in texts:
        pieces = splitter.split(text)
        assert pieces == split_with_regex(patterns, text)
        cut = splitter.last_cut(text, len(text) * 2 // 3)
        assert splitter.split(text[:cut]) + splitter.split(text[cut:]) == pieces


@pytest.mark.parametrize("patterns", SERIES)
@given(text=strategies.fragments)
def test_every_safe_cut_changes_no_piece(patterns, text):
    splitter = Splitter(*compile_patterns(patterns))
    cut = len(text)
    while cut := splitter.last_cut(text, cut):
        assert splitter.split(text[:cut]) + splitter.split(text[cut:]) == splitter.split(text)


@pytest.mark.parametrize("patterns", SERIES)
def test_real_patterns_have_safe_cuts(patterns):
    assert Splitter(*compile_patterns(patterns)).last_cut("one two three", 13) in (7, 8)


def test_a_pattern_with_no_safe_cut_crosses_blocks():
    assert encoding(r"[\s\S]{1,3}").split("aé" * 30_000) == ["aéa", "éaé"] * 10_000


@pytest.mark.parametrize(
    ("pattern", "text", "pieces"),
    [
        (r"(?<=a)b+|a", "abbcbb", ["a", "bb", "cbb"]),
        (r"(\w)\1+", "abbbc", ["a", "bbb", "c"]),
        (r"(?P<x>a)(?P=x)", "baab", ["b", "aa", "b"]),
        (r"\b\w", "ab cd", ["a", "b ", "c", "d"]),
        (r"^a", "aa\na", ["a", "a\na"]),
        (r"(?m)^a", "aa\na", ["a", "a\n", "a"]),
        (r"a(?=bc)", "abcab", ["a", "bcab"]),
        (r"(?>a|ab)c", "abcac", ["abc", "ac"]),
        (r"\p{L}+\d|[\s\S]", "ab1ab", ["ab1", "a", "b"]),
        (r"(?:a*)+b", "aabc", ["aab", "c"]),
    ],
)
def test_patterns_outside_the_subset(pattern, text, pieces):
    assert compile_patterns((pattern,)) is None
    enc = encoding(pattern)
    assert enc.split(text) == pieces
    assert enc.encode(text) == [*text.encode()]
    assert enc.count_batch([text, ""]) == [len(text), 0]


def matched_by_tiktoken(pattern, text):
    enc = tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=BYTES, special_tokens={})
    return enc.decode(enc.encode_ordinary(text))  # it drops what the pattern does not match


@pytest.mark.parametrize(
    "pattern",
    [
        *[r"\s", r"\d", r"\w", r"\W", ".", "(?s).", r"\pL", r"\P{Lu}", r"\p{P}", r"\p{Han}"],
        *[r"(?i)[a-z]", r"(?i)[^k]", r"(?i)\p{Lu}", r"(?i)[ßσǅİı]", r"[[:punct:][:^alpha:]]"],
        *[r"[\p{L}&&[^\p{Han}]]", r"[\w--\d]", r"[a-f~~d-k]", r"[]a-]", r"[\x{1F600}-\U0001F610]"],
    ],
)
def test_classes_equal_tiktokens_on_every_code_point(pattern):
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, sys.maxunicode + 1)]))
    assert "".join(backtracking.compile_pattern(pattern).findall(text)) == matched_by_tiktoken(
        pattern, text
    )


def test_named_patterns_are_tiktokens():
    for name in ("r50k_base", "cl100k_base", "o200k_base"):
        assert encoding(name)._pat_str == tiktoken.get_encoding(name)._pat_str


def test_the_unicode_table_is_what_its_script_writes():
    from bpe.pretokenize import generate_unicode

    committed = charsets.TABLE_PATH.read_text().splitlines()
    assert committed[:-1] == list(generate_unicode.table_lines())[:-1]
    letters = charsets.ranges(charsets.unicode_property("L"))
    assert sum(stop - start for start, stop in letters) == 141_028


def test_unmatched_runs_are_pieces_and_dollar_is_the_very_end():
    assert encoding(r"\p{L}+").split("a 1, b") == ["a", " 1, ", "b"]
    assert encoding(r"ab$|[\s\S]").split("ab\n") == ["a", "b", "\n"]
    assert encoding(r"(?x) a b + # comment").split("abbc") == ["abb", "c"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a*", "can match nothing"),
        ("a|", "can match nothing"),
        (r"(?=ab)", "can match nothing"),
        ("(a", r"missing \)"),
        ("a)", "unbalanced"),
        ("[a", r"missing \]"),
        ("+a", "nothing to repeat"),
        ("[z-a]", "backwards"),
        ("a{3,2}", "maximum"),
        (r"\q", "unknown escape"),
        (r"a\2", "bad pattern"),
        (r"\p{Nope}", "Nope"),
        ("o200", "one of gpt2"),
        ("", "unknown pattern"),
        pytest.param("(" * 5000 + "a" + ")" * 4000, "nesting", id="deep"),
        pytest.param("a|" * 6000 + "a", "longer than", id="long"),
        ("((a{999}){999}){999}", "limit"),
    ],
)
def test_bad_patterns_are_refused(pattern, message):
    with pytest.raises(ValueError, match=message):
        encoding(pattern)
