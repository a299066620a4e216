"""Each of tiktoken's public calls gives the same result here, or the same type of exception."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import published
import pytest
import tiktoken
import tiktoken.model
from hypothesis import given, settings
from hypothesis import strategies as st

import bpe
from bpe import model_names

NAMES = st.sampled_from(["p50k_edit", "cl100k_base"])
PARTS = [
    "hello",
    " world",
    "ing",
    "'s",
    " ",
    "\n",
    "\t",
    "\u3000",
    "12",
    "é",
    "中",
    "😀",
    "!",
    "<|",
]
SPECIAL = ["<|endoftext|>", "<|fim_prefix|>"]
TEXT = st.lists(st.sampled_from(PARTS + SPECIAL) | st.text(max_size=3), max_size=8).map("".join)
IDS = st.lists(st.integers(0, 300) | st.integers(50_250, 50_290) | st.just(100_270), max_size=6)
CHOICE = st.just("all") | st.sets(st.sampled_from([*SPECIAL, "hello"]))
OPTIONS = st.fixed_dictionaries(
    {}, optional={"allowed_special": CHOICE, "disallowed_special": CHOICE}
)
NONE = st.just({})
ERRORS = st.fixed_dictionaries({}, optional={"errors": st.sampled_from(["strict", "ignore"])})
CALLS = {
    "encode": (TEXT, OPTIONS),
    "encode_ordinary": (TEXT, NONE),
    "encode_to_numpy": (TEXT, OPTIONS),
    "encode_batch": (st.lists(TEXT, max_size=3), OPTIONS),
    "encode_ordinary_batch": (st.lists(TEXT, max_size=3), NONE),
    "encode_single_token": (st.sampled_from(PARTS + SPECIAL) | st.binary(max_size=2), NONE),
    "decode": (IDS, ERRORS),
    "decode_bytes": (IDS, NONE),
    "decode_tokens_bytes": (IDS, NONE),
    "decode_with_offsets": (IDS, NONE),
    "decode_single_token_bytes": (st.integers(-1, 2**33) | st.integers(50_250, 50_290), NONE),
    "decode_batch": (st.lists(IDS, max_size=3), ERRORS),
    "decode_bytes_batch": (st.lists(IDS, max_size=3), NONE),
    "is_special_token": (st.integers(50_250, 50_290), NONE),
    "_encode_bytes": (st.builds(lambda text, end: text.encode() + end, TEXT, st.binary()), NONE),
    "_encode_single_piece": (st.binary(min_size=1) | st.sampled_from(PARTS), NONE),
}


def outcome(library, name, method, *arguments, **options):
    try:
        result = getattr(library.get_encoding(name), method)(*arguments, **options)
    except Exception as error:
        return type(error)
    return (result.dtype, result.tolist()) if isinstance(result, np.ndarray) else result


@pytest.mark.parametrize("method", CALLS)
@given(name=NAMES, data=st.data())
@settings(max_examples=60)
def test_calls(method, name, data):
    argument, options = map(data.draw, CALLS[method])
    expected = outcome(tiktoken, name, method, argument, **options)
    assert outcome(bpe, name, method, argument, **options) == expected


@pytest.mark.parametrize("method", ["encode", "encode_ordinary", "decode", "decode_bytes"])
@pytest.mark.parametrize("argument", [None, 1, 1.5, b"a", ["a"], [1.5], [-1], [2**32]], ids=repr)
def test_wrong_arguments(method, argument):
    expected = outcome(tiktoken, "cl100k_base", method, argument)
    assert outcome(bpe, "cl100k_base", method, argument) == expected


@given(NAMES, TEXT)
@settings(max_examples=40)
def test_encode_with_unstable(name, text):
    ours, theirs = (
        library.get_encoding(name).encode_with_unstable(text, allowed_special="all")
        for library in (bpe, tiktoken)
    )
    assert ours == (theirs[0], sorted(theirs[1]))


def test_members_and_their_parameters():
    def parameters(function):
        return [(p.name, p.kind) for p in inspect.signature(function).parameters.values()]

    ours, theirs = bpe.get_encoding("p50k_edit"), tiktoken.get_encoding("p50k_edit")
    for name in ["__init__", *(name for name in dir(theirs) if not name.startswith("_"))]:
        if callable(getattr(theirs, name)):
            assert parameters(getattr(ours, name)) == parameters(getattr(theirs, name)), name
        else:
            assert getattr(ours, name) == getattr(theirs, name), name
    assert ours.token_byte_values() == theirs.token_byte_values()
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("name", tiktoken.list_encoding_names())
def test_published_encodings(name):
    # tiktoken's gpt2 is built from two other files, and is r50k_base by its own assertion.
    ours, theirs = bpe.get_encoding(name), tiktoken.get_encoding(name.replace("gpt2", "r50k_base"))
    assert ours.name == name
    for member in "_pat_str", "_special_tokens", "_mergeable_ranks", "n_vocab":
        assert getattr(ours, member) == getattr(theirs, member)


def test_names_and_models():
    assert bpe.list_encoding_names() == tiktoken.list_encoding_names()
    assert model_names.MODEL_TO_ENCODING == tiktoken.model.MODEL_TO_ENCODING
    assert model_names.MODEL_PREFIX_TO_ENCODING == tiktoken.model.MODEL_PREFIX_TO_ENCODING
    for prefix in tiktoken.model.MODEL_PREFIX_TO_ENCODING:
        expected = tiktoken.encoding_name_for_model(prefix + "x")
        assert bpe.encoding_name_for_model(prefix + "x") == expected


@pytest.mark.parametrize("library", [bpe, tiktoken])
def test_unknown_names(library):
    with pytest.raises(KeyError):
        library.encoding_for_model("gpt-0")
    for name in "gpt-4", None:
        with pytest.raises(ValueError):
            library.get_encoding(name)


def run(program, *arguments):
    return subprocess.check_output([sys.executable, "-c", program, *arguments], timeout=100)


def test_other_packages_give_the_same_chunks():
    program = """
import json, sys
import semchunk, tiktoken
from langchain_text_splitters import RecursiveCharacterTextSplitter, TokenTextSplitter
text = open(sys.argv[1], encoding="utf-8").read()
sizes = dict(chunk_size=40, chunk_overlap=5, disallowed_special=())
print(json.dumps([
    tiktoken.Encoding.__module__,
    TokenTextSplitter("cl100k_base", **sizes).split_text(text),
    RecursiveCharacterTextSplitter.from_tiktoken_encoder("r50k_base", **sizes).split_text(text),
    semchunk.chunkerify("gpt-4", 40)(text.replace("<|", "")),
]))
"""
    ours = json.loads(run("import bpe; bpe.patch_tiktoken()" + program, __file__))
    theirs = json.loads(run(program, __file__))
    assert (ours[0], theirs[0]) == ("bpe.encoding", "tiktoken.core")
    assert ours[1:] == theirs[1:]
    assert all(len(chunks) > 20 for chunks in ours[1:])


@pytest.mark.parametrize("before", ["sys.modules['tiktoken'] = None", "import tiktoken.load"])
def test_the_patch_whether_tiktoken_is_absent_or_imported(before, tmp_path):
    program = f"""
import importlib.util, sys
{before}
import bpe
bpe.patch_tiktoken()
bpe.patch_tiktoken()
import tiktoken.core, tiktoken.registry
from tiktoken.load import *
from tiktoken.model import MODEL_TO_ENCODING

assert importlib.util.find_spec("tiktoken") and callable(bpe.load)
assert tiktoken.core.Encoding is tiktoken.Encoding is bpe.Encoding
MODEL_TO_ENCODING["mine"] = "r50k_base"
enc = tiktoken.registry.ENCODINGS["alias"] = tiktoken.encoding_for_model("mine")
assert tiktoken.get_encoding("alias") is enc

path, merges, vocab = sys.argv[1:]
ranks = load_tiktoken_bpe("https://openaipublic.blob.core.windows.net/encodings/r50k_base.tiktoken")
assert ranks == enc._mergeable_ranks == data_gym_to_mergeable_bpe_ranks(merges, vocab)
dump_tiktoken_bpe(ranks, path)
assert load_tiktoken_bpe(path, "{published.SHA256["r50k_base"]}") == ranks
dump_tiktoken_bpe({{b"a": 0}}, path)
assert load_tiktoken_bpe(path) == {{b"a": 0}}
"""
    pair = (published.hub_file("gpt2", name) for name in ("merges.txt", "vocab.json"))
    run(program, tmp_path / "ranks", *pair)
    assert Path(tmp_path / "ranks").read_bytes() == b"YQ== 0\n"
