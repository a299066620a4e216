"""`Encoding.explain` tells the truth about the ids."""

from itertools import pairwise

import published
import pytest
from cases import EXAMPLES
from hypothesis import given
from hypothesis import strategies as st

import bpe
from bpe.explain import MAX_PIECE_BYTES

BYTES = {bytes([byte]): byte for byte in range(256)}
TEXTS = [
    *EXAMPLES["o200k_base_counts"],
    *(entry["text"] for entry in EXAMPLES["udhr_article_1"]["texts"]),
    "a <mask> b<|endoftext|> <|0.02|>  \n\n aaaaaaa \ud800",
    "",
]


def check(encoding, text):
    explanations = encoding.explain(text)
    merges = encoding._merges
    assert [each.piece for each in explanations] == encoding.split(text)
    assert [id_ for each in explanations for id_ in each.ids] == encoding.encode_ordinary(text)
    for piece, steps, ids in explanations:
        assert steps[-1].tokens == encoding.decode_tokens_bytes(ids)
        assert all(b"".join(step.tokens) == piece.encode() for step in steps)
        for before, after in pairwise(steps):
            if after.kind == "merge":
                assert len(after.tokens) == len(before.tokens) - 1
                assert tuple(before.tokens[after.at : after.at + 2]) == merges[after.merge]
                assert after.tokens[after.at] == b"".join(merges[after.merge])
    return explanations


@pytest.mark.parametrize("name", ["o200k_base", "cl100k_base", "gpt2"])
def test_published(name):
    for text in TEXTS:
        check(bpe.get_encoding(name), text)


@pytest.mark.parametrize("model", published.HUB_MODELS)
def test_imported(model):
    encoding = bpe.load(published.hub_file(model))
    for text in TEXTS:
        check(encoding, text)


@given(st.text(max_size=40) | st.text("ab \n'1é", max_size=40))
def test_any_text(text):
    check(bpe.get_encoding("cl100k_base"), text)


def test_steps_of_a_small_vocabulary():
    ranks = {**BYTES, b"bc": 256, b"ab": 257, b"abc": 258}
    encoding = bpe.Encoding("small", pat_str="gpt2", mergeable_ranks=ranks, special_tokens={})
    [(piece, steps, ids)] = check(encoding, "abcd")
    assert (piece, ids) == ("abcd", [258, 100])
    assert steps == [
        ("bytes", [b"a", b"b", b"c", b"d"], None, None),
        ("merge", [b"a", b"bc", b"d"], 0, 1),
        ("merge", [b"abc", b"d"], 2, 0),
    ]


@pytest.mark.parametrize("pattern", ["gpt2", r"(?<=a)x+|[a-z]+|\s"])
def test_a_token_that_no_merge_reaches(pattern):
    ranks = {**BYTES, b"xyz": 256}
    encoding = bpe.Encoding("odd", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    first, *_, last = check(encoding, "xyz xyzz")
    assert [step.kind for step in first.steps] == ["bytes", "whole"]
    assert [step.kind for step in last.steps] == ["bytes"]


def test_an_added_token_is_one_step():
    encoding = bpe.load(published.hub_file("whisper"))
    _, added, _ = check(encoding, "a<|0.02|>b")
    assert added.steps == [("added", [b"<|0.02|>"], None, None)]


def test_a_huge_piece_is_refused():
    with pytest.raises(ValueError, match="too long to explain"):
        bpe.get_encoding("gpt2").explain("a" * (MAX_PIECE_BYTES + 1))
