"""Added tokens and their flags, NFC and the prefix space act as they do in tokenizers."""

import unicodedata

import huggingface as hf
import pytest
import unicodedata2
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe
from bpe.formats.alphabet import spell
from bpe.nfc import normalize

BYTES = {"vocab": {spell(bytes([byte])): byte for byte in range(256)}, "merges": []}
NAMES = ["<a>", "ab", "x ", "cé", "de\u0301"]
if not hf.IS_1:  # 1.0 differs from 0.23, and from us, where tokens with flags overlap
    NAMES += ["<a>b", "bab", " x", "\n<"]
FLAGS = ["special", "lstrip", "rstrip", "single_word", "normalized"]
PARTS = [*NAMES, *"ab_1 \n\u3000.é²\u0301\u200d", "dé", "ce\u0301"]


@given(
    tokens=st.dictionaries(st.sampled_from(NAMES), st.sets(st.sampled_from(FLAGS)), max_size=4),
    nfc=st.booleans(),
    prefix_space=st.booleans(),
    texts=st.lists(st.lists(st.sampled_from(PARTS), max_size=10).map("".join), min_size=5),
)
@settings(max_examples=200)
def test_generated_tokens_and_flags(tokens, nfc, prefix_space, texts, tmp_path_factory):
    path = hf.write(
        tmp_path_factory.getbasetemp() / "flags.json",
        BYTES,
        added_tokens=[hf.added(name, *flags) for name, flags in tokens.items()],
        normalizer={"type": "NFC"} if nfc else None,
        pre_tokenizer=hf.byte_level(prefix_space),
    )
    enc, theirs = bpe.load(path), hf.encoder(path)
    for text in texts:
        assert enc.encode(text, allowed_special="all") == theirs(text), text


@given(
    flags=st.sets(st.sampled_from(FLAGS)),
    nfc=st.booleans(),
    prefix_space=st.booleans(),
    text=hf.texts("de\u0301", "dé", " 中文，中文。", "\u1161", "\u2000"),
    after=hf.texts(),
)
@settings(max_examples=40)
def test_a_cut_changes_no_id(flags, nfc, prefix_space, text, after, tmp_path_factory):
    path = hf.write(
        tmp_path_factory.getbasetemp() / "cuts.json",
        added_tokens=[hf.added("de\u0301", *flags)],
        normalizer={"type": "NFC"} if nfc else None,
        pre_tokenizer=hf.byte_level(prefix_space),
    )
    enc, text = bpe.load(path), text * 3
    for end in range(len(text)):
        cut = enc._last_cut(text[:end])
        halves = enc.encode_ordinary_batch([text[:cut], text[cut:end] + after])
        assert halves[0] + halves[1] == enc.encode_ordinary(text[:end] + after)


def test_nfc_leaves_cuts_in_text_that_is_not_ascii(tmp_path):
    enc = bpe.load(hf.write(tmp_path / "nfc.json", BYTES, normalizer={"type": "NFC"}))
    assert enc._last_cut("中文，" * 10) > 20


def test_nfc_of_every_character(tmp_path):
    """tokenizers 0.23 agrees everywhere. 1.0 also knows marks that came after Unicode 9."""
    path = hf.write(tmp_path / "nfc.json", BYTES, normalizer={"type": "NFC"})
    chars = [char for char in map(chr, range(32, 0x30000)) if takes_part_in_nfc(char)]
    probes = [f"{c} x\u0345{c} x{c}\u0334 {unicodedata2.normalize('NFD', c)}" for c in chars]
    ours, theirs = (
        bytes(encode("\n".join(probes))).decode().split("\n")
        for encode in (bpe.load(path).encode, hf.encoder(path))
    )
    different = [char for char, a, b in zip(chars, ours, theirs, strict=True) if a != b]
    assert len(different) == (141 if hf.IS_1 else 0)


def takes_part_in_nfc(char):
    return unicodedata2.combining(char) or unicodedata2.normalize("NFD", char) != char


@pytest.mark.parametrize(
    "marks", ["\u0345\u0334\u0301", "\u0f73\u0301", "\U0001d165\u0323😀\u0344"]
)
def test_nfc_of_a_long_run_of_marks(marks):
    text = "ḋ" + marks * 200 + "e\u0301"
    assert normalize(text) == unicodedata.normalize("NFC", text)
