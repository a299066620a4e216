"""Ids equal tiktoken's on the published vocabularies."""

import hashlib
import random
import sys

import cases
import numpy as np
import pytest
import strategies
import tiktoken
from hypothesis import given

import bpe

NAMES = ["r50k_base", "p50k_base", "cl100k_base", "o200k_base"]


@pytest.fixture(scope="module", params=NAMES)
def both(request):
    return bpe.get_encoding(request.param), tiktoken.get_encoding(request.param)


def test_every_code_point_in_several_contexts(both):
    ours, theirs = both
    for plane in range(0, sys.maxunicode, 0x10000):
        # Planes 4 to 13 are unassigned and 15 and 16 are private, so one context is enough there.
        context = "{0}'s a{0}.B 1{0}2 {0}{0}\n" if plane >> 16 in (0, 1, 2, 3, 14) else "a{0}"
        text = "".join(map(context.format, map(chr, range(plane, plane + 0x10000))))
        assert ours.encode_ordinary(text) == theirs.encode_ordinary(text), f"plane {plane >> 16}"


@given(text=strategies.texts)
def test_generated_text(both, text):
    ours, theirs = both
    expected = theirs.encode_ordinary(text)
    assert ours.encode_ordinary(text) == expected
    assert ours.count(text) == len(expected)
    assert ours.decode(expected) == theirs.decode(expected)


def test_the_vocabularys_own_tokens_side_by_side(both):
    """Every script that it knows, in pieces that the cache has not seen."""
    ours, theirs = both
    tokens = theirs.token_byte_values()
    random.Random(0).shuffle(tokens)
    text = b"".join(tokens).decode("utf-8", "ignore")
    for variant in text, "".join(char for char in text if not char.isascii()):
        assert ours.encode_ordinary(variant) == theirs.encode_ordinary(variant)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_text_that_crosses_threads(both, threads, many_cores):
    ours, theirs = both
    texts = ["", strategies.long_text(1, 250_000), "", "x", strategies.long_text(2, 300_000), ""]
    expected = theirs.encode_ordinary_batch(texts)
    ids, offsets = ours.encode_batch_to_numpy(texts, num_threads=threads)
    assert (ids.dtype, offsets.dtype) == (np.uint32, np.int64)
    assert [part.tolist() for part in np.split(ids, offsets[1:-1])] == expected
    assert ours.count_batch(texts, num_threads=threads) == list(map(len, expected))
    assert ours.encode_ordinary("".join(texts)) == theirs.encode_ordinary("".join(texts))


def test_published_examples():
    o200k, cl100k = bpe.get_encoding("o200k_base"), bpe.get_encoding("cl100k_base")
    counts, ids = cases.EXAMPLES["o200k_base_counts"], cases.EXAMPLES["cl100k_base_ids"]
    assert {text: o200k.count(text) for text in counts} == counts
    assert {text: cl100k.encode(text) for text in ids} == ids
    for row in cases.EXAMPLES["udhr_article_1"]["texts"]:
        assert o200k.count(row["text"]) == row["o200k_base"]
        assert cl100k.count(row["text"]) == row["cl100k_base"]


WITH_IDS = [case for case in cases.EDGE if "ids" in case and ":" not in case["encoding"]]


@pytest.mark.parametrize("case", WITH_IDS, ids=lambda case: case["kind"])
def test_edge_cases(case):
    enc, text = bpe.get_encoding(case["encoding"]), cases.text_of(case)
    allowed = case.get("allowed_special", set())
    assert enc.encode(text, allowed_special=allowed, disallowed_special=()) == case["ids"]
    if not allowed:
        assert enc.encode_ordinary(text) == case["ids"]
        assert enc.encode_batch_to_numpy([text])[0].tolist() == case["ids"]
        assert enc.count(text) == len(case["ids"])


@pytest.mark.parametrize("case", cases.of_kind("long"), ids=lambda case: repr(case["repeat"]))
def test_long_pieces(case):
    ids = bpe.get_encoding(case["encoding"]).encode(cases.text_of(case))
    assert len(ids) == case["n_ids"]
    digest = hashlib.sha256(",".join(map(str, ids)).encode()).hexdigest()
    assert digest == case["sha256_comma_joined_ids"]


@pytest.mark.parametrize("case", [case for case in cases.of_kind("decode") if "error" in case])
def test_ids_that_do_not_decode(case):
    error = {"KeyError": KeyError, "OverflowError": OverflowError}[case["error"]]
    for ids in case["decode_ids"], np.array(case["decode_ids"]):
        with pytest.raises(error, match=str(ids[-1])):
            bpe.get_encoding(case["encoding"]).decode(ids)
