"""A tokenizer.json gives the ids that tokenizers gives, or is refused by name."""

import json
import shutil

import cases
import huggingface as hf
import published
import pytest
import tokenizers
from hypothesis import given, settings

import bpe
from bpe.pretokenize.patterns import LLAMA3

QWEN = LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}")
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
]
PIPELINES = {
    "qwen": {"normalizer": {"type": "NFC"}, "pre_tokenizer": hf.sequence(hf.split(QWEN))},
    "deepseek": {
        "normalizer": {"type": "Sequence", "normalizers": []},
        "pre_tokenizer": hf.sequence(*map(hf.split, DEEPSEEK)),
    },
    "inverted": {"pre_tokenizer": hf.sequence(hf.split(LLAMA3, "Removed", invert=True))},
    "prefix space": {"pre_tokenizer": hf.byte_level(prefix_space=True)},
    "no split": {"pre_tokenizer": hf.byte_level(use_regex=False)},
    "digit runs": {
        "pre_tokenizer": hf.sequence({"type": "Digits", "individual_digits": False}, use_regex=True)
    },
    "literal": {"pre_tokenizer": hf.sequence(hf.split("") | {"pattern": {"String": "."}})},
    "possessive": {"pre_tokenizer": hf.sequence(hf.split(r"\p{N}{1,3}+|\s"))},
}
REGEXES = [
    r"\d{2}+|[a-z]{,2}b",
    r"^\s|\s$",
    r"\n^|\A.|.\z",
    r"\w+",
    r"[\w']+|\W\W",
    r"\b\S|\S\B",
    r"(?>\d{1,2})\d|(?>a+)b",
    r"(?i)a|z'",
    r"[\p{L}&&[^\p{Han}]]+",
    r" ?[^(\s|[.,!?…。，、।۔،])]+",
    r"\x{e9}|\u00df|\x41.",
]


def assert_same_ids(enc, path, *more):
    theirs = hf.encoder(path)

    @given(hf.texts(*more))
    @settings(max_examples=60)
    def check(text):
        assert enc.encode(text, allowed_special="all") == theirs(text)

    check()
    text = "".join(a + b + a for a in hf.FRAGMENTS for b in [*hf.FRAGMENTS, *more])
    assert enc.encode(text, allowed_special="all") == theirs(text)


@pytest.mark.parametrize("model", published.HUB_MODELS)
def test_hub_models(model):
    path = published.hub_file(model)
    names = ["<|endoftext|>", "<mask>", "<s>", "<|im_end|>", "<|0.00|>", "<|en|>", "<|"]
    assert_same_ids(bpe.load(path), path, *names)


@pytest.mark.parametrize("case", cases.of_kind("tokenizer_json"), ids=lambda case: case["note"])
def test_edge_cases(case):
    enc = bpe.load(published.hub_file(case["encoding"].removeprefix("hf:")))
    if "error" in case:
        with pytest.raises(ValueError, match="byte"):
            enc.encode_ordinary(cases.text_of(case))
    else:
        assert enc.encode_ordinary(case["text"]) == case["ids"]


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines_run_compiled(name, tmp_path):
    path = hf.write(tmp_path / "tokenizer.json", **PIPELINES[name])
    enc = bpe.load(path)
    assert enc._tables["automata"]
    assert_same_ids(enc, path)

    # tokenizers 1.0 saves version 2.0 of the format, which spells most of these another way.
    tokenizers.Tokenizer.from_file(str(path)).save(str(tmp_path / "again.json"))
    assert bpe.load(tmp_path / "again.json")._vocabulary == enc._vocabulary


@pytest.mark.parametrize("regex", REGEXES)
def test_regexes_are_read_in_their_dialect(regex, tmp_path):
    path = hf.write(tmp_path / "tokenizer.json", pre_tokenizer=hf.sequence(hf.split(regex)))
    assert_same_ids(bpe.load(path), path)


@pytest.mark.parametrize("ignore_merges", [False, True])
def test_ignore_merges(ignore_merges, tmp_path):
    vocab = {"a": 0, "b": 1, "c": 2, "ab": 3, "bc": 4, "abc": 5}
    model = {"vocab": vocab, "merges": ["a b", "b c", "a b"], "ignore_merges": ignore_merges}
    path = hf.write(tmp_path / "tokenizer.json", model)
    assert bpe.load(path).encode("abc") == hf.encoder(path)("abc") == ([0, 4], [5])[ignore_merges]


def test_added_tokens_are_numbered_as_tokenizers_does(tmp_path):
    tokens = [hf.added("<b>", id_=90_000), hf.added("<a>", "special", id_=80_000), hf.added("ab")]
    path = hf.write(tmp_path / "tokenizer.json", added_tokens=tokens)
    assert_same_ids(bpe.load(path), path, "<a>", "<b>")


def test_an_added_token_decodes_to_its_own_text(tmp_path):
    enc = bpe.load(hf.write(tmp_path / "tokenizer.json", added_tokens=[hf.added("café")]))
    assert enc.encode("café") == [enc.max_token_value]
    assert enc.decode([enc.max_token_value]) == "café"


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"model": {"type": "WordPiece"}}, "WordPiece"),
        ({"model": {"type": None, "merges": None, "max_input_chars_per_word": 100}}, "WordPiece"),
        ({"model": {"type": None, "vocab": [["a", 0.0]]}}, "Unigram"),
        ({"model": {"dropout": 0.1}}, "dropout"),
        ({"model": {"end_of_word_suffix": "</w>"}}, "end_of_word_suffix"),
        ({"model": {"merges": ["a nothing"]}}, "'nothing'"),
        ({"model": {"merges": ["ab ab"]}}, "does not make a token"),
        ({"model": {"vocab": {"▁a": 0}, "merges": []}}, "▁a"),
        ({"model": {"vocab": {"a": 0, "b": 0}, "merges": []}}, "duplicate"),
        ({"model": {"vocab": {"a": "0"}}}, "model.vocab"),
        ({"version": "3.0"}, "3.0"),
        ({"normalizer": {"type": "NFKC"}}, "NFKC"),
        ({"normalizer": {"type": "Replace", "pattern": {"String": "a"}, "content": ""}}, "Replace"),
        ({"piece_normalizer": {"type": "Metaspace"}}, "Metaspace"),
        ({"pre_tokenizer": None}, "SentencePiece"),
        ({"pre_tokenizer": {"type": "Metaspace"}}, "SentencePiece"),
        ({"pre_tokenizer": hf.sequence({"type": "Punctuation"})}, "Punctuation"),
        ({"pre_tokenizer": hf.sequence(hf.byte_level())}, "after ByteLevel"),
        ({"pre_tokenizer": hf.sequence(hf.split("a", "MergedWithNext"))}, "MergedWithNext"),
        ({"pre_tokenizer": hf.sequence(hf.split("a", "Removed", invert=True))}, "Removed"),
        ({"pre_tokenizer": hf.sequence(hf.split("[[:alpha:]]"))}, ":alpha:"),
        ({"pre_tokenizer": hf.sequence(hf.split("(?i:ss)"))}, "ss under"),
        ({"pre_tokenizer": hf.sequence(hf.split(r"a\Z"))}, "Z in a pattern"),
        ({"pre_tokenizer": hf.sequence(*[hf.split("a")] * 20)}, "limit"),
    ],
)
def test_what_cannot_be_exact_is_refused(fields, name, tmp_path):
    with pytest.raises(ValueError, match=name):
        bpe.load(hf.write(tmp_path / "tokenizer.json", **fields))


def copy_pair(model, folder, *more):
    for name in "vocab.json", "merges.txt", *more:
        shutil.copy(published.hub_file(model, name), folder / name)
    return folder


@pytest.mark.parametrize("model", ["gpt2", "roberta", "whisper"])
def test_vocab_json_with_merges_txt(model, tmp_path):
    enc = bpe.load(copy_pair(model, tmp_path, "tokenizer_config.json"))
    names = ["<s>"] if model == "roberta" else ["<|endoftext|>", "<|0.00|>"]
    assert_same_ids(enc, published.hub_file(model), *names)


def test_a_tokenizer_json_beside_the_pair_says_how_to_split(tmp_path):
    enc = bpe.load(copy_pair("SmolLM2", tmp_path, "tokenizer.json") / "merges.txt")
    assert enc.split("a 123") == ["a", " ", "1", "2", "3"]


def test_the_pair_of_a_model_with_other_rules_is_refused(tmp_path):
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "Qwen2"}))
    with pytest.raises(ValueError, match="Qwen2"):
        bpe.load(copy_pair("gpt2", tmp_path))


def test_a_model_on_the_hub(monkeypatch):
    monkeypatch.delenv("BPE_OFFLINE")
    assert bpe.load("hf:openai-community/gpt2").encode("####") == [4242]
    monkeypatch.setenv("BPE_OFFLINE", "1")
    assert bpe.load("hf:openai-community/gpt2@main").encode("####") == [4242]
    with pytest.raises(OSError, match="BPE_OFFLINE"):
        bpe.load("hf:nobody/nothing")
