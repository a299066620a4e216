"""Every public call and command, on a sentence and on two megabytes: `pytest benchmarks`.

The rounds repeat one text, so the piece cache is warm. peers.py times first passes.
"""

import pickle
import subprocess
from pathlib import Path

import pytest
from processes import BPE

import bpe


@pytest.mark.parametrize("name", ["encode", "encode_ordinary", "encode_to_numpy"])
def test_encode(benchmark, enc, text, name):
    assert enc.decode(benchmark(getattr(enc, name), text)) == text


@pytest.mark.parametrize("vocab", ["gpt2", "cl100k_base", "o200k_harmony"])
def test_other_vocabularies(benchmark, text, vocab):
    enc = bpe.get_encoding(vocab)
    assert enc.decode(benchmark(enc.encode, text)) == text


@pytest.mark.parametrize(
    "pattern", ["o200k", r" ?\w+|\s+|[^\w\s]", r"(\w)\1*|\W"], ids=["named", "own", "backtracking"]
)
@pytest.mark.filterwarnings("ignore:the vocabulary has")
def test_trained_vocabulary(benchmark, text, pattern):
    enc = bpe.train([text], 8192, pattern=pattern)
    assert enc.decode(benchmark(enc.encode, text)) == text


def test_special_tokens(benchmark, enc, text):
    marked = text.replace("\n", "<|endoftext|>")
    assert enc.eot_token in benchmark(enc.encode, marked, allowed_special="all")


def test_count(benchmark, enc, text):
    assert benchmark(enc.count, text) == len(enc.encode(text))


def test_encode_bytes(benchmark, enc, text):
    data = text.encode() + b"\xff"
    assert enc.decode_bytes(benchmark(enc.encode_bytes, data)) == data


@pytest.mark.parametrize("name", ["encode_with_offsets", "encode_with_unstable"])
def test_encode_with(benchmark, enc, text, name):
    assert text.startswith(enc.decode(benchmark(getattr(enc, name), text)[0]))


@pytest.mark.parametrize("name", ["encode_batch", "encode_ordinary_batch", "count_batch"])
def test_batch(benchmark, enc, text, name):
    lines = text.splitlines()
    assert len(benchmark(getattr(enc, name), lines)) == len(lines)


def test_batch_to_numpy(benchmark, enc, text):
    ids, _ = benchmark(enc.encode_batch_to_numpy, text.splitlines(keepends=True))
    assert enc.decode(ids) == text


def test_split(benchmark, enc, text):
    assert "".join(benchmark(enc.split, text)) == text


def test_explain(benchmark, enc, text):
    assert "".join(each.piece for each in benchmark(enc.explain, text[:20_000])) == text[:20_000]


def test_show(benchmark, enc, text):
    assert "tokens" in benchmark(lambda: bpe.show(enc, text).html())


def test_truncate(benchmark, enc, text):
    assert enc.count(benchmark(enc.truncate, text, 10)) <= 10


@pytest.mark.parametrize("overlap", [0, 64])
def test_chunk(benchmark, enc, text, overlap):
    assert benchmark(enc.chunk, text, 512, overlap=overlap)[-1].end == len(text)


@pytest.mark.parametrize("source", ["encode", "encode_to_numpy"])
def test_decode(benchmark, enc, text, source):
    assert benchmark(enc.decode, getattr(enc, source)(text)) == text


def test_decode_bytes(benchmark, enc, text):
    assert benchmark(enc.decode_bytes, enc.encode(text)) == text.encode()


def test_decode_tokens_bytes(benchmark, enc, text):
    assert b"".join(benchmark(enc.decode_tokens_bytes, enc.encode(text))) == text.encode()


def test_decode_with_offsets(benchmark, enc, text):
    assert benchmark(enc.decode_with_offsets, enc.encode(text))[0] == text


@pytest.mark.parametrize("name", ["decode_batch", "decode_bytes_batch"])
def test_decode_batch(benchmark, enc, text, name):
    batch = enc.encode_batch(text.splitlines())
    assert len(benchmark(getattr(enc, name), batch)) == len(batch)


def test_stream_decoder(benchmark, enc, text):
    ids = enc.encode(text)
    assert benchmark(lambda: "".join(map(enc.stream_decoder().step, ids))) == text


def test_single_tokens(benchmark, enc):
    assert benchmark(lambda: enc.encode_single_token(enc.decode_single_token_bytes(9059))) == 9059


@pytest.mark.parametrize("base", [None, "cl100k_base"])
@pytest.mark.filterwarnings("ignore:the vocabulary has")
def test_train(benchmark, text, base):
    base = base and bpe.get_encoding(base)
    size = 1000 + (base.n_vocab if base else 256)
    assert benchmark(bpe.train, [text], size, base=base).n_vocab <= size


def test_corpus(benchmark, text, file):
    assert benchmark(list, bpe.Corpus(file)) == [text]


def test_shard(benchmark, enc, text, file):
    manifest = benchmark(bpe.shard, bpe.Corpus(file), enc, "out", overwrite=True)
    assert manifest.tokens == enc.count(text) + 1


@pytest.fixture(scope="module", params=[1000, 200_000])
def sized(request, enc):
    return enc.shrink(request.param)


@pytest.mark.parametrize("suffix", [".json", ".tiktoken"])
class TestFiles:
    def test_save(self, benchmark, sized, suffix, tmp_path):
        benchmark(sized.save, tmp_path / f"vocab{suffix}")
        assert (tmp_path / f"vocab{suffix}").stat().st_size

    def test_load(self, benchmark, sized, suffix, tmp_path):
        sized.save(path := tmp_path / f"vocab{suffix}")
        loaded = benchmark(bpe.load, path, pattern=None if suffix == ".json" else "o200k")
        assert loaded.encode("hello") == sized.encode("hello")


def test_constructor(benchmark, sized):
    parts = {"pat_str": "o200k", "mergeable_ranks": sized._mergeable_ranks, "special_tokens": {}}
    assert benchmark(bpe.Encoding, "copy", **parts).encode("hello") == sized.encode("hello")


def test_pickle(benchmark, sized):
    assert benchmark(lambda: pickle.loads(pickle.dumps(sized))).n_vocab == sized.n_vocab


def test_shrink(benchmark, sized):
    assert benchmark(sized.shrink, 500).n_vocab == 500


def test_merges(benchmark, sized):
    assert len(benchmark(getattr, sized, "merges")) == len(sized.token_byte_values()) - 256


def test_encoding_for_model(benchmark, enc):
    assert benchmark(bpe.encoding_for_model, "gpt-4o-2024-08-06") is enc


@pytest.mark.parametrize(
    "command",
    [
        "train text.txt -n 1000 -o out.json",
        "encode text.txt -v gpt-4o",
        "decode ids.txt -v gpt-4o",
        "count text.txt",
        "count text.txt --model gpt-4o --window 10000000",
        "truncate text.txt -n 512",
        "chunk text.txt -n 512",
        "show text.txt",
        "compare text.txt -v gpt-4 -v gpt-4o",
        "inspect gpt-4o --search token",
        "convert gpt-4o out.json",
        "fetch gpt-4o -o out",
        "shard text.txt -v gpt-4o -o out --overwrite",
    ],
)
def test_command(benchmark, enc, text, file, command):
    Path("ids.txt").write_text(str(enc.encode(text)))
    arguments = [*BPE, *command.split()]
    done = benchmark.pedantic(subprocess.run, [arguments], {"capture_output": True}, rounds=3)
    assert done.returncode == 0, done.stderr
