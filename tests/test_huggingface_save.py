"""What we save gives our ids in tokenizers, and loads back."""

import cases
import huggingface as hf
import published
import pytest
from hypothesis import given, settings

import bpe
from bpe.pretokenize.patterns import NAMED

CORPUS = [a + b + a + b for a in hf.FRAGMENTS for b in hf.FRAGMENTS] * 2
REGEXES = [
    r"\d{1,2}+\d|\s+$",
    r"^.|\d{2}?a",
    r"(?m)^\s|\S$",
    r"\w+|[^\w\s]+",
    r"\b\S\S|(?s:..)",
    r"(?i)ss|\p{Lu}\p{Lu}",
    r"[[:alpha:]]+|[\pL--[a-z]]+|\xe9\d",
    r"(?x) (?P<pair> a | b ) +? z",
    r"[^\p{Han}a]{2}",
]


def assert_saves_exactly(enc, folder, examples=60):
    path = folder / "tokenizer.json"
    enc.save(path)
    theirs, again = hf.encoder(path), bpe.load(path)
    assert again._special_tokens == enc._special_tokens
    assert again._mergeable_ranks == enc._mergeable_ranks
    names = sorted(enc.special_tokens_set)

    def check(text):
        ids = enc.encode(text, allowed_special="all")
        assert theirs(text) == ids
        assert again.encode(text, allowed_special="all") == ids
        assert again.decode(ids) == enc.decode(ids)

    settings(max_examples=examples)(given(hf.texts(*names[:20]))(check))()
    check("".join(CORPUS + names))
    return again


@pytest.mark.parametrize("name", ["p50k_edit", "cl100k_base", "o200k_harmony"])
def test_published(name, tmp_path):
    enc = bpe.get_encoding(name)
    assert assert_saves_exactly(enc, tmp_path)._pat_str == enc._pat_str
    for case in cases.of_kind("export"):
        if case["encoding"] == name:
            assert hf.encoder(tmp_path / "tokenizer.json")(case["text"]) == case["ids"]


@pytest.mark.parametrize("pattern", ["gpt2", "cl100k", "o200k", "llama3"])
def test_trained(pattern, tmp_path):
    enc = bpe.train(CORPUS, 600, pattern=pattern, special_tokens=["<|end|>", "<｜fin de▁texte｜>"])
    again = assert_saves_exactly(enc, tmp_path)
    assert (again._pat_str, again.merges) == (NAMED[pattern], enc.merges)


def test_extended(tmp_path):
    base = bpe.get_encoding("r50k_base")
    enc = bpe.train(CORPUS, base.n_vocab + 100, base=base, special_tokens=["<|new|>"])
    assert_saves_exactly(enc, tmp_path)


@pytest.mark.parametrize("model", ["roberta", "SmolLM2", "whisper"])
def test_loaded(model, tmp_path):
    enc = bpe.load(published.hub_file(model))
    assert assert_saves_exactly(enc, tmp_path)._vocabulary == enc._vocabulary


REPEATED_ANCHORS = [r"(?:\A)*\S+", r"\w+(?:$)?", r"(?:\s|(?=b))*\S", r"(?:(?<=a))?\S\S"]


@pytest.mark.parametrize("regex", [*REGEXES, *REPEATED_ANCHORS])
def test_regexes_are_written_in_their_dialect(regex, tmp_path):
    tokens = bpe.load(hf.write(tmp_path / "pairs.json"))._mergeable_ranks
    enc = bpe.Encoding("pairs", pat_str=regex, mergeable_ranks=tokens, special_tokens={})
    assert_saves_exactly(enc, tmp_path, examples=30)


@pytest.mark.parametrize(
    ("pattern", "special_tokens", "reason"),
    [
        (r"(.)\1", {}, "back-reference"),
        ("gpt2", {"é": 300}, "'é' from an ordinary token"),
        ("gpt2", {"ab": 300, "b!": 300}, "shares its id"),
    ],
)
def test_what_would_change_ids_is_not_saved(pattern, special_tokens, reason, tmp_path):
    ranks = {bytes([byte]): byte for byte in range(256)}
    enc = bpe.Encoding("x", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens)
    with pytest.raises(ValueError, match=reason):
        enc.save(tmp_path / "x.json")
    assert not list(tmp_path.iterdir())
