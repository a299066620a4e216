"""Compare with Meta's and Mistral's own tokenizers, on the files that their packages carry.

They need the `makers` extra, so name this file to run it: `pytest tests/check_makers.py`.
"""

from importlib import import_module
from pathlib import Path

import cases
import mistral_common
import pytest
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

import bpe

TEXTS = [
    *(cases.text_of(case) for case in cases.of_kind("split", "whitespace", "unicode")),
    *(path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("*.py"))),
]


@pytest.mark.parametrize("family", ["llama3", "llama4"])
def test_llama(family):
    module = import_module(f"llama_models.{family}.tokenizer")
    path = Path(module.__file__).with_name("tokenizer.model")
    ours, theirs = bpe.load(path), module.Tokenizer(path)
    assert ours._special_tokens == theirs.special_tokens
    for text in TEXTS:
        assert ours.encode_ordinary(text) == theirs.encode(text, bos=False, eos=False)


@pytest.mark.parametrize("name", ["tekken_240718.json", "tekken_240911.json"])
def test_tekken(name):
    path = Path(mistral_common.__file__).parent / "data" / name
    ours, theirs = bpe.load(path), Tekkenizer.from_file(path)
    assert ours.n_vocab == theirs.n_words
    assert ours._special_tokens == {theirs.id_to_piece(id_): id_ for id_ in range(1000)}
    for text in TEXTS:
        assert ours.encode_ordinary(text) == theirs.encode(text, bos=False, eos=False)
