"""`bpe train`, `encode`, `decode` and `bench`, as whole processes."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
import strategies
from hypothesis import given
from hypothesis import strategies as st

import bpe
from bpe._idtext import format_ids, parse_ids
from bpe.bench import comparison

BPE = [sys.executable, "-m", "bpe"]
TEXT = "Héllo  wörld\r\n\n你好 <|endoftext|> 12345 "


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, stdin=b"", **env):
    process = subprocess.run(
        [*BPE, *arguments], input=stdin, capture_output=True, env=os.environ | env
    )
    assert (process.returncode, process.stderr) == (0, b"")
    return process.stdout


def test_train_then_encode_and_decode():
    Path("tëxt 1.TXT").write_bytes(strategies.long_text(0, 5000).encode().replace(b"\0", b""))
    options = "-n", "400", "-o", "v.json", "--special", "<s>"
    summary = run("train", "tëxt 1.TXT", *options, "--show", "the end").decode()
    enc, [text] = bpe.load("v.json"), bpe.Corpus("tëxt 1.TXT")
    assert enc.merges == bpe.train([text], 400, special_tokens=["<s>"]).merges
    assert "400 tokens" in summary
    assert f"{len(text.encode()) / enc.count(text):.2f} bytes per token" in summary
    ids = run("encode", "-v", "v.json", stdin=TEXT.encode(), LC_ALL="C")
    assert list(map(int, ids.split())) == enc.encode(TEXT)
    assert run("decode", "-v", "v.json", stdin=ids, LC_ALL="C") == TEXT.encode()

    more = run(
        "train", "--base", "v.json", "-n", "405", "-o", "w.json", "--json", stdin=b"qwerty" * 9
    )
    assert json.loads(more)["merges"] == 5
    assert bpe.load("w.json").count("qwerty") < enc.count("qwerty")


def test_encode_prints_a_line_for_each_document():
    enc = bpe.get_encoding("o200k_base")
    texts = [TEXT, "", "two"]
    Path("a.jsonl").write_text("\n".join(json.dumps({"body": text}) for text in texts))
    options = "a.jsonl", "--vocab", "gpt-4o", "--field", "body", "--json"
    assert [*map(json.loads, run("encode", *options).splitlines())] == enc.encode_ordinary_batch(
        texts
    )
    special = json.loads(run("encode", *options, "--allow-special").splitlines()[0])
    assert special == enc.encode(TEXT, allowed_special="all")


def test_a_large_document_streams_through_both():
    text = "x" + strategies.long_text(1, 100_000) * 40
    ids = run("encode", "-v", "cl100k_base", "--json", stdin=text.encode())
    assert json.loads(ids) == bpe.get_encoding("cl100k_base").encode_ordinary(text)
    assert run("decode", "-v", "cl100k_base", stdin=ids) == text.encode()


@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "ids", ["15339 1917", "[15339, 1917]\r\n", "\n15339,1917,\n\n", "015339\t1917"]
)
def test_id_lists_as_people_save_them(ids, charset):
    assert run("decode", "-v", "cl100k_base", stdin=ids.encode(charset)) == b"hello world"


@given(st.lists(st.integers(0, 2**24 - 1) | st.integers(0, 120)))
def test_ids_as_text(ids):
    text = " ".join(map(str, ids)).encode()
    parsed = parse_ids(text)
    assert memoryview(parsed).tolist() == ids
    assert format_ids(parsed, 0, len(ids), b" ") == text


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ("encode", b"a", "--vocab"),
        ("encode -v nope", b"a", "'nope' is not a file"),
        ("encode -v gpt-4-mine.json", b"a", "is not a file"),
        ("encode -v gpt2 missing.txt", b"", "missing.txt"),
        ("encode -v gpt2 --pattern o200k", b"", "has its own"),
        ("encode -v gpt2", b"ab\xffcd", "offset 2"),
        ("decode -v gpt2", b"1 99999", "99999 is not an id"),
        ("decode -v gpt2", b"1 -2", "'-2' is not a token id"),
        ("decode -v gpt2", b"1.5 2 3 4 5", "'1.5' is not a token id"),
        ("decode -v gpt2", b"4294967296", "is not a token id"),
        pytest.param("decode -v gpt2", b"1" * 10**6, "is not a token id", id="endless"),
        ("decode -v gpt2", b"\x1b[31m", "is not a token id"),
        ("train -n 255 -o v.json", b"abab", "at least 256"),
        ("train -n 300 -o v.json", b"", "empty"),
        ("train -n 300 -o v.txt", b"abab", ".json or .tiktoken"),
        ("train -n 300 -o no/v.json", b"abab", "folder"),
        ("train -n 300 -o v.json --pattern (", b"abab", "missing )"),
    ],
)
def test_bad_input_gets_one_line(arguments, stdin, message):
    process = subprocess.run([*BPE, *arguments.split()], input=stdin, capture_output=True)
    [line] = process.stderr.decode().splitlines()
    assert process.returncode != 0
    assert message in line
    assert line.isprintable()
    assert not os.listdir()


def test_a_closed_pipe_ends_quietly():
    Path("big.txt").write_text("some words " * 10**6)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*BPE, "encode", "big.txt", "-v", "gpt2"], **pipes) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""


def test_long_work_shows_progress_on_a_terminal():
    code = "import bpe.cli.options as o; o._SECONDS_BEFORE_BAR = 0; import bpe.__main__"
    ours, theirs = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", code, "train", "-n", "258", "-o", "v.json"],
        input=b"abc abc",
        stderr=theirs,
        check=True,
        env=os.environ | {"TERM": "xterm"},
    )
    assert b"100%" in os.read(ours, 10**5)
    os.close(ours)
    os.close(theirs)


def test_bench_beside_a_peer():
    options = "-v", "r50k_base", "--peer", "tiktoken", "--runs", "1", "--limit", "0.05"
    report = json.loads(run("bench", *options, "--job", "arrays", "--job", "decode", "--json"))
    timed = [(row["job"], row["contender"]) for row in report["rows"] if row["first_pass"] > 0]
    assert timed == [(job, name) for job in ("arrays", "decode") for name in ("bpe", "tiktoken")]
    Path("mine.txt").write_text("my own text\n" * 100)
    assert b"one call per line" in run("bench", "mine.txt", *options, "--job", "lines")


def test_bench_gives_no_figure_for_other_ids():
    # tiktoken drops the text that a pattern does not match.
    enc = bpe.train(["ab ab"], 257, pattern="[ab]+")
    ours, theirs = comparison.compare(enc, ["ab, ab"], ["lists"], ["bpe", "tiktoken"], runs=1)
    assert (ours.problem, theirs.problem, theirs.first_pass) == (None, "its results differ", None)
