"""The compiled encoder and decoder on vocabularies of every shape."""

import random

import numpy as np
import pytest
import strategies
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe
from bpe import reference
from bpe.vocabulary import Vocabulary

BYTES = {bytes([byte]): byte for byte in range(256)}
seeds = st.integers(0, 2**32)


def encoding(tokens=(), specials=None, pattern=r"[\s\S]+"):
    ranks = BYTES | {token: id_ for id_, token in enumerate(tokens, 256)}
    return bpe.Encoding("t", pat_str=pattern, mergeable_ranks=ranks, special_tokens=specials or {})


@pytest.mark.filterwarnings("ignore:the vocabulary has")
@settings(max_examples=40)
@given(seeds, st.sampled_from(["gpt2", "o200k", r"\S+"]))
def test_trained_vocabularies_equal_the_reference(seed, pattern):
    text = strategies.long_text(seed, 1400)
    enc = bpe.train([text[::2], text[:700]], 400, pattern=pattern)
    sample = text[:1500]
    expected = reference.encode([piece.encode() for piece in enc.split(sample)], enc.merges)
    assert enc.decode_tokens_bytes(enc.encode(sample)) == expected


def tangled_vocabulary(rng, alphabet):
    """Fragments of text in any order: tokens outrank their parts, and cross characters."""
    data = "".join(rng.choices(alphabet, k=200)).encode()
    spans = ((rng.randrange(len(data)), rng.choice([2, 2, 2, 3, 3, 4, 5, 6, 9])) for _ in range(80))
    tokens = sorted({data[at : at + size] for at, size in spans} - set(BYTES))
    rng.shuffle(tokens)
    if rng.random() < 0.5:
        tokens.sort(key=len)
    return tokens


@settings(max_examples=400)
@given(seeds, st.sampled_from(["ab ", "aéя ", "中丁あぁ ", "a中я😀 ", "aaab"]))
def test_tangled_vocabularies_equal_tiktoken(seed, alphabet):
    rng = random.Random(seed)
    ours = encoding(tangled_vocabulary(rng, alphabet), pattern=r" ?\S+|\s")
    theirs = tiktoken.Encoding(
        "t", pat_str=ours._pat_str, mergeable_ranks=ours._mergeable_ranks, special_tokens={}
    )
    text = "".join(rng.choices(alphabet, k=2000))
    for variant in text, text.replace(" ", ""), text.replace(" ", "", 200):
        assert ours.encode(variant) == theirs.encode(variant)


def test_a_late_byte_can_change_a_long_piece_far_back():
    """Each pair outranks the one before it, so the last one decides how all of them join."""
    chain = bytes(at * step % 251 for step in range(1, 7) for at in range(251))
    pairs = list(dict.fromkeys(chain[at : at + 2] for at in range(len(chain) - 1)))
    enc = encoding(reversed(pairs))
    for piece in chain, chain[:-1]:
        expected = reference.encode([piece], enc.merges)
        assert enc.decode_tokens_bytes(enc._encode_single_piece(piece)) == expected


def test_tokens_longer_than_a_window():
    enc = encoding(b"a" * 2**power for power in range(1, 15))
    assert enc.encode("a" * (3 * 2**14 + 5)) == [269, 269, 269, 257, 97]


def test_a_piece_that_is_a_token_needs_no_merges():
    enc = encoding([b"xyz"])
    assert enc.encode("xyz") == [256]
    assert enc.encode("xyzx") == [*b"xyzx"]
    assert enc.merges == []


def test_a_merge_list_joins_only_the_listed_pairs():
    tokens = BYTES | {b"bc": 256, b"ab": 257, b"abc": 258}
    merges = [(b"b", b"c"), (b"a", b"b"), (b"ab", b"c")]
    enc = bpe.Encoding._from_vocabulary("t", Vocabulary(tokens, (".+",), merges))
    assert enc.encode("abcx") == [97, 256, 120]
    assert encoding([b"bc", b"ab", b"abc"]).encode("abcx") == [258, 120]


def test_a_token_that_ends_in_ff_is_not_taken_for_its_start():
    """Keys are inverted and padded with zeros, so "ab" and "ab\\xff" would have the same one."""
    enc = encoding([b"b\xff", b"ab\xff"])
    assert enc.encode("ab") == [97, 98]
    assert enc._encode_single_piece(b"ab\xff") == [257]


def test_cached_pieces_survive_the_caches_growth():
    rng = random.Random(0)
    pieces = [" " + "".join(rng.choices("abé", k=rng.randint(1, 24))) for _ in range(100_000)]
    enc = encoding([b"ab", b"ba", "é".encode(), b"abab"], pattern=r" \S+")
    for start in range(0, len(pieces), 20_000):
        mixed = pieces[:500] + pieces[start : start + 20_000] + pieces[:500]
        expected = [id_ for piece in mixed for id_ in enc._encode_single_piece(piece)]
        assert enc.encode("".join(mixed)) == expected


def test_pieces_that_differ_only_in_nul_bytes_are_kept_apart():
    enc = encoding(pattern="[^ ]+")
    text = " ".join(stem + "\0" * count for count in range(40) for stem in ("", "a")) * 2
    assert enc.encode(text) == enc.encode(text) == [*text.encode()]


@given(st.binary() | st.lists(strategies.fragments.map(str.encode) | st.binary()).map(b"".join))
def test_any_bytes_round_trip(data):
    enc = bpe.get_encoding("cl100k_base")
    assert enc.decode_bytes(enc.encode_bytes(data)) == data


def test_an_invalid_run_is_one_piece_between_two_segments():
    enc = bpe.get_encoding("cl100k_base")
    expected = enc.encode("a  ") + enc._encode_single_piece(b"\xe4\xb8\xff") + enc.encode("b c")
    assert enc.encode_bytes(bytearray(b"a  \xe4\xb8\xffb c")) == expected


def test_the_longest_allowed_special_token_wins():
    enc = encoding(specials={"<a>": 300, "<a>z": 301, "é": 302})
    assert enc.encode("<a>zé<a>", allowed_special="all") == [301, 302, 300]
    assert enc.encode("<a>z", allowed_special={"<a>"}, disallowed_special=()) == [300, 122]
    assert enc.encode_ordinary("<a>") == [*b"<a>"]
    assert enc.decode([301, 302]) == "<a>zé"


@pytest.mark.parametrize("text", ["<|endoftext|>", "é" * 5000 + "<|<|call|>", "😀<|return|> "])
def test_special_tokens_are_refused_by_default(text):
    enc = bpe.get_encoding("o200k_harmony")
    for call in enc.encode, enc.encode_to_numpy, lambda text: enc.encode_batch(["a", text]):
        with pytest.raises(ValueError, match="disallowed special token"):
            call(text)


def test_two_names_for_one_id():
    assert bpe.get_encoding("o200k_harmony").decode([200018]) == "<|endofprompt|>"


def test_surrogates_are_repaired_in_every_entry_point(many_cores):
    enc = bpe.get_encoding("cl100k_base")
    tail, fixed = "\ud83d\ude00 \udc80", "😀 \ufffd"
    for head in "", "word " * 200_000:
        expected = enc.encode(head + fixed)
        assert enc.encode(head + tail) == enc.encode_to_numpy(head + tail).tolist() == expected
        assert enc.encode_batch([head + tail]) == [expected]
        assert enc.count_batch([head + tail]) == [len(expected)]
    assert "".join(enc.split(tail)) == fixed


def test_a_subclass_of_str_is_text():
    enc = bpe.get_encoding("cl100k_base")
    assert enc.encode(np.str_("hello world")) == enc.encode("hello world")
    assert enc.count_batch(np.array(["hello world", ""])) == [2, 0]


def test_a_missing_byte_is_named_and_does_no_harm():
    enc = bpe.Encoding("t", pat_str=".", mergeable_ranks={b"a": 0}, special_tokens={})
    for _ in range(2):
        with pytest.raises(ValueError, match="0x62"):
            enc.encode("ab")
    assert enc.encode("aa") == [0, 0]


@pytest.mark.parametrize("dtype", ["u2", "i4", "u4", "i8", "u8", ">u4", object])
def test_decoding_arrays(dtype):
    enc = bpe.get_encoding("r50k_base")
    ids = np.array(enc.encode("one two three four" + "=" * 64), dtype)
    assert enc.decode(ids) == "one two three four" + "=" * 64
    assert enc.decode(ids[:4:2]) == enc.decode(list(ids[:4:2])) == "one three"
    assert enc.decode(ids[:0]) == ""


def test_decoding_broken_characters():
    enc = encoding()
    assert enc.decode([0xE4, 0xB8, 97]) == "\ufffda"
    assert enc.decode([0xE4, 0xB8, 97], errors="ignore") == "a"
    with pytest.raises(UnicodeDecodeError):
        enc.decode([0xE4], errors="strict")


@pytest.mark.parametrize("wrong", [None, 5, b"bytes", ["list"]])
def test_text_of_the_wrong_type(wrong):
    enc = encoding()
    for call in enc.encode, enc.encode_ordinary, enc.count, enc.split:
        with pytest.raises(TypeError, match="must be str"):
            call(wrong)
    with pytest.raises(TypeError, match="must be str"):
        enc.encode_batch_to_numpy(["fine", wrong])


def test_other_arguments_of_the_wrong_kind():
    enc = encoding()
    for ids in "12", None, [1.0], ["1"], np.ones(2), np.ones((2, 2), int):
        with pytest.raises(TypeError):
            enc.decode(ids)
    with pytest.raises(TypeError, match=r"\[text\]"):
        enc.encode_batch_to_numpy("one text")
    with pytest.raises(ValueError, match="num_threads"):
        enc.encode_batch_to_numpy(["a"], num_threads=0)


@pytest.mark.parametrize(
    ("ranks", "specials", "error", "message"),
    [
        (BYTES, {"": 256}, ValueError, "empty"),
        (BYTES, {"<s>": 5}, ValueError, "belongs to another"),
        ({b"x": 7, b"y": 7}, {}, ValueError, "duplicate rank"),
        ({b"x": -1}, {}, ValueError, "outside"),
        ({b"x": 2**24}, {}, ValueError, "outside"),
        ({"x": 1}, {}, TypeError, "must be bytes"),
        ({}, {}, ValueError, "no tokens"),
    ],
)
def test_bad_vocabularies(ranks, specials, error, message):
    with pytest.raises(error, match=message):
        bpe.Encoding("t", pat_str=".", mergeable_ranks=ranks, special_tokens=specials)


def test_an_encoding_cannot_be_changed():
    ranks = dict(BYTES)
    enc = bpe.Encoding("t", pat_str=".+", mergeable_ranks=ranks, special_tokens={})
    ranks[b"ab"] = 256
    enc.merges.append((b"a", b"b"))
    assert (enc.encode("ab"), enc.merges, enc.n_vocab) == ([97, 98], [], 256)
    with pytest.raises(TypeError, match="cannot be changed"):
        enc.__init__("t", pat_str=".", mergeable_ranks=ranks, special_tokens={})
