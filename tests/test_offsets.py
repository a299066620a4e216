"""Spans of tokens, and decoding one id at a time."""

import random
import unicodedata
from itertools import pairwise

import cases
import numpy as np
import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

import bpe
from bpe.encoding import Encoding
from bpe.vocabulary import Vocabulary

FLAGS = {
    "<l>": ("lstrip",),
    "<r>": ("rstrip",),
    "<é>": ("normalized", "lstrip", "rstrip"),
    "\t\t": (),
    "word": ("single_word",),
}
FRAGMENTS = [*FLAGS, "<e\u0301>", *"ae \t\u2000é\u0301\u0323\u0338\u0958\u1112\u1161\u212b😀<>"]


def bytewise(**rules):
    """Return an encoding with no merges, so that every character shows in its spans."""
    added = {name: 256 + index for index, name in enumerate(FLAGS)}
    tokens = {bytes([byte]): byte for byte in range(256)}
    vocabulary = Vocabulary(tokens, (r"[\s\S]",), added_tokens=added, flags=FLAGS, **rules)
    return Encoding._from_vocabulary("bytewise", vocabulary)


ALTERING = [
    bytewise(nfc=nfc, prefix_space=space) for nfc in (False, True) for space in (False, True)
]


@given(st.text() | st.sampled_from([e["text"] for e in cases.EXAMPLES["udhr_article_1"]["texts"]]))
def test_a_span_is_the_characters_that_hold_the_tokens_bytes(text):
    oracle = tiktoken.get_encoding("cl100k_base")
    ids, spans = bpe.get_encoding("cl100k_base").encode_with_offsets(text)
    assert ids == oracle.encode_ordinary(text)
    owners = iter([index for index, char in enumerate(text) for _ in char.encode()])
    held = [[next(owners) for _ in token] for token in oracle.decode_tokens_bytes(ids)]
    assert spans == [(indices[0], indices[-1] + 1) for indices in held]


@pytest.mark.parametrize(
    ("rules", "text", "spans"),
    [
        ({}, "a\ud83d\ude00\ud800b", [(0, 1), *[(1, 3)] * 4, *[(3, 4)] * 3, (4, 5)]),
        ({}, "a  <l> <r>  b", [(0, 1), (1, 6), (6, 7), (7, 12), (12, 13)]),
        ({}, "<r> \t\tb", [(0, 4), (4, 6), (6, 7)]),
        ({"prefix_space": True}, "a<l>b", [(0, 0), (0, 1), (1, 4), (4, 4), (4, 5)]),
        ({"prefix_space": True}, " a", [(0, 1), (1, 2)]),
        ({"nfc": True}, "e\u0301x", [(0, 2), (0, 2), (2, 3)]),
        ({"nfc": True}, "\u0958x", [*[(0, 1)] * 6, (1, 2)]),
        ({"nfc": True}, "a\u0301\u0323x", [*[(0, 3)] * 3, (1, 3), (1, 3), (3, 4)]),
        ({"nfc": True}, "<l>\u0338x", [(0, 3), (3, 4), (3, 4), (4, 5)]),
        ({"nfc": True}, "x <e\u0301> y", [(0, 1), (1, 7), (7, 8)]),
    ],
)
def test_spans_index_the_original(rules, text, spans):
    assert bytewise(**rules).encode_with_offsets(text)[1] == spans


@pytest.mark.parametrize("encoding", ALTERING)
def test_spans_cover_any_altered_text_in_order(encoding):
    rng = random.Random(0)
    for _ in range(1500):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 10)))
        ids, spans = encoding.encode_with_offsets(text)
        assert ids == encoding.encode_ordinary(text)
        assert (spans[0][0], spans[-1][1]) == (0, len(text)), text
        assert all(a <= c <= b <= d for (a, b), (c, d) in pairwise(spans)), text
        for token, (start, end) in zip(encoding.decode_tokens_bytes(ids), spans, strict=True):
            source = text[start:end] or " "
            forms = source, unicodedata.normalize("NFC", source)
            assert any(token in form.encode() for form in forms), text


@pytest.mark.parametrize("case", cases.of_kind("stream"), ids=lambda case: ascii(case["text"]))
def test_stream_cases(case):
    decoder = bpe.get_encoding(case["encoding"]).stream_decoder()
    steps = [decoder.step(id_) for id_ in case["ids"]]
    assert "".join(steps) == case["text"]
    assert decoder.flush() == ""


@given(st.lists(st.integers(0, 255) | st.integers(0, 100_255)))
def test_a_stream_holds_back_at_most_one_character(ids):
    oracle = tiktoken.get_encoding("cl100k_base")
    decoder = bpe.get_encoding("cl100k_base").stream_decoder()
    text = ""
    for count, id_ in enumerate(np.array(ids, np.uint32), 1):
        text += decoder.step(id_)
        assert oracle.decode(ids[:count]) in (text, text + "\ufffd")
    assert text + decoder.flush() == oracle.decode(ids)


def test_a_stream_survives_a_bad_id_and_a_flush():
    decoder = bpe.get_encoding("cl100k_base").stream_decoder()
    assert decoder.step(76460) == ""
    with pytest.raises(KeyError):
        decoder.step(10**6)
    assert [decoder.step(222), decoder.step(76460), decoder.flush()] == ["😀", "", "\ufffd"]
    assert decoder.step(100257) == "<|endoftext|>"


def test_bytes_that_can_never_be_a_character_are_not_held():
    decoder = bytewise().stream_decoder()
    assert [decoder.step(byte) for byte in b"\xed\xa0a"] == ["", "\ufffd\ufffd", "a"]
