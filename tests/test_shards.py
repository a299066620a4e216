import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
import tiktoken
from cases import DATA
from shard_files import contents, read_llmc, read_megatron, shard_paths, write_corpus

import bpe
from bpe.shards import coordinator, encode

FORMATS = ["raw", "llmc", "megatron"]
SMALL = {"shard_size": 3000, "val_tokens": 4000, "unit_size": 2000}
ONE_SHARD = {"shard_size": 10**6, "val_tokens": 0}


@pytest.fixture(autouse=True)
def documents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_corpus(tmp_path / "in")


@pytest.fixture
def encoded_parts(monkeypatch):
    """The numbers of the parts that runs ask for."""
    parts, encode_unit = [], encode.encode_unit
    monkeypatch.setattr(
        bpe.shards, "encode_unit", lambda *task: parts.append(task[1]) or encode_unit(*task)
    )
    return parts


def shard(folder="out", path="in", vocab="r50k_base", **options):
    return bpe.shard(bpe.Corpus(path), bpe.get_encoding(vocab), folder, **SMALL | options)


def bytes_only(**special_tokens):
    ranks = {bytes([byte]): byte for byte in range(256)}
    return bpe.Encoding(
        "bytes", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens=special_tokens
    )


def command(*arguments, **options):
    line = [sys.executable, "-m", "bpe", "shard", *arguments]
    return subprocess.run(line, capture_output=True, text=True, **options)


def interrupt(at=0.7, **options):
    def progress(stage, done, total):
        if done > total * at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shard(progress=progress, **options)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("vocab", "width"), [("r50k_base", 2), ("o200k_base", 4)])
def test_the_ids_are_tiktokens(documents, format, vocab, width, monkeypatch):
    monkeypatch.setattr(encode, "_BLOCK_BYTES", 500)
    manifest = shard(vocab=vocab, format=format)
    oracle = tiktoken.get_encoding(vocab)
    eot = [oracle.eot_token]
    encoded = map(oracle.encode_ordinary, documents)
    expected = [eot + ids if format == "llmc" else ids + eot for ids in encoded]
    paths = shard_paths("out")
    if format == "megatron":
        grouped = [read_megatron(path) for path in paths]
        assert [ids.tolist() for group in grouped for ids in group] == expected
        shards = [np.concatenate(group) for group in grouped]
        for group, ids in list(zip(grouped, shards, strict=True))[2:-1]:
            assert len(ids) - len(group[-1]) < 3000 <= len(ids)
    else:
        shards = [read_llmc(p) if format == "llmc" else np.fromfile(p, f"<u{width}") for p in paths]
        assert [len(ids) for ids in shards[:-1]] == [3000, 1000] + [3000] * (len(paths) - 3)
    assert np.concatenate(shards).tolist() == [id_ for ids in expected for id_ in ids]
    assert {ids.itemsize for ids in shards} == {width}
    assert [path.stem for path in paths[1:3]] == ["data_val_000001", "data_train_000002"]

    assert manifest == bpe.Manifest.load("out")
    assert manifest.documents == len(documents)
    counts = [(len(ids), np.sum(ids == eot)) for ids in shards]
    assert [(entry.tokens, entry.documents) for entry in manifest.shards] == counts
    files = contents("out")
    del files["manifest.json"]
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    assert {file.name: file.sha256 for file in manifest.files} == checksums


@pytest.mark.parametrize("format", FORMATS)
def test_the_bytes_do_not_depend_on_how_work_is_shared(format, monkeypatch):
    shard("one", format=format, num_threads=1, unit_size=10**9)
    monkeypatch.setattr(encode, "_BLOCK_BYTES", 300)
    monkeypatch.setattr(bpe.shards, "thread_limit", lambda count: count or 1)
    shard("batches", format=format, num_threads=4, unit_size=10**9)
    shard("many", format=format, num_threads=8, unit_size=333)
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        shard("processes", format=format, executor=executor)
    assert contents("one") == contents("batches") == contents("many") == contents("processes")


def test_documents_that_need_repair_get_their_end_of_text():
    Path("a.jsonl").write_text('{"text": "a\\ud800"}\n{"text": ""}\n{"text": "b"}\n')
    shard(path="a.jsonl", val_tokens=0)
    ids = np.fromfile("out/data_train_000000.bin", "<u2").tolist()
    assert ids == [64, 4210, 50256, 50256, 65, 50256]


def test_parts_do_not_wait_for_their_shard_to_fill():
    seen = []

    def count_parts(*_):
        seen.append(sum(path.name[0].isdigit() for path in Path("out").glob("*/*/*.ids")))

    shard(num_threads=1, progress=count_parts, **ONE_SHARD | {"unit_size": 500})
    assert len(seen) > 40
    assert max(seen) < 15


@pytest.mark.parametrize("format", FORMATS)
def test_resuming_repeats_no_finished_shard(format, encoded_parts):
    shard("clean", format=format)
    interrupt(format=format, num_threads=1)
    assert not bpe.Manifest.load("out").complete
    first = shard_paths("out")[0]
    inode = first.stat().st_ino
    encoded_parts.clear()
    calls = []
    shard(format=format, progress=lambda *call: calls.append(call))
    assert min(encoded_parts) > 0
    assert first.stat().st_ino == inode
    assert contents("out") == contents("clean")
    size = sum(map(len, contents("in").values()))
    assert calls[-1] == ("encoding", size, size)


@pytest.mark.parametrize("format", FORMATS)
def test_resuming_goes_on_inside_a_shard(format, encoded_parts):
    options = ONE_SHARD | {"format": format, "num_threads": 1}
    shard("clean", **options).verify("clean")
    starts, names = [], set()
    for at in 0.3, 0.6, 0.9:
        encoded_parts.clear()
        interrupt(at, **options)
        starts.append(encoded_parts[0])
        for path in Path("out").glob(".bpe-work/*/draft-*"):
            names.add(path.name)
            path.write_bytes(path.read_bytes() + b"\xff" * 99_999)  # what follows the bookmark
    assert len(names) == 2  # one draft's ids and marks, and no copy
    assert 0 == starts[0] < starts[1] < starts[2]
    shard(**options)
    assert contents("out") == contents("clean")


@pytest.mark.parametrize("suffix", ["ids", "marks"])
def test_a_damaged_draft_is_not_used(suffix):
    options = ONE_SHARD | {"format": "megatron", "num_threads": 1}
    shard("clean", **options)
    interrupt(**options)
    [draft] = Path("out").glob(f".bpe-work/*/draft-*.{suffix}")
    os.truncate(draft, 8)
    shard(**options)
    assert contents("out") == contents("clean")


def test_other_processes_finish_what_threads_began():
    shard("clean", **ONE_SHARD)
    interrupt(num_threads=1, **ONE_SHARD)
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        shard(executor=executor, **ONE_SHARD)
    assert contents("out") == contents("clean")


def test_resuming_when_the_draft_holds_the_whole_corpus(monkeypatch):
    shard("clean", "in/b.txt", unit_size=10**9, **ONE_SHARD)

    def stop_when_recorded(self, end):
        self._record(backlog=0)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(coordinator.Coordinator, "_finish_shard", stop_when_recorded)
        shard("out", "in/b.txt", unit_size=10**9, **ONE_SHARD)
    assert list(Path("out").glob(".bpe-work/*/bookmark.json"))
    shard("out", "in/b.txt", unit_size=10**9, **ONE_SHARD)
    assert contents("out") == contents("clean")


def test_a_part_of_the_wrong_size_is_encoded_again():
    shard("clean")
    interrupt(0.5, num_threads=1)
    parts = list(Path("out").glob(".bpe-work/*/[0-9]*.ids"))
    assert parts
    for path in parts:
        path.write_bytes(b"\xff" * (path.stat().st_size + 2))
    shard()
    assert contents("out") == contents("clean")


def test_resuming_mends_what_was_lost_or_divided_otherwise():
    shard("clean")
    interrupt(0.5)
    interrupt(0.9, unit_size=777)
    shard_paths("out")[1].write_bytes(b"")
    for path in Path("out").glob(".bpe-work/*/*.ids"):
        path.write_bytes(b"")
    shard(unit_size=777)
    assert contents("out") == contents("clean")
    shard_paths("out")[2].unlink()
    shard()
    assert contents("out") == contents("clean")


@pytest.mark.parametrize("sizes", [SMALL, ONE_SHARD | {"unit_size": 1000}])
@pytest.mark.parametrize("renames", [1, 2, 40, 95, 150])
def test_resuming_after_a_kill(renames, sizes):
    program = f"""
import itertools, os, signal, bpe
encoding = bpe.get_encoding("r50k_base")
calls, replace = itertools.count(1), os.replace
def replace_or_die(*paths):
    if next(calls) == {renames}:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(*paths)
os.replace = replace_or_die
bpe.shard(bpe.Corpus("in"), encoding, "out", format="megatron", **{sizes})
"""
    shard("clean", format="megatron", **sizes)
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    for path in Path("out").glob("data_*"):
        assert path.read_bytes() == Path("clean", path.name).read_bytes()
    shard(format="megatron", **sizes)
    assert contents("out") == contents("clean")


def test_resuming_after_a_failed_write():
    import resource

    options = {"shard_size": 20_000, "val_tokens": 100}
    shard("clean", **options)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            shard(**options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in shard_paths("out")] == ["data_val_000000.bin"]
    shard(**options)
    assert contents("out") == contents("clean")


@pytest.mark.parametrize("start", [shard, interrupt])
def test_another_run_is_refused(start):
    start()
    before = shard_paths("out")
    with pytest.raises(FileExistsError, match=r"shard_size was 3000 and is now 5\b.*--overwrite"):
        shard(shard_size=5)
    with pytest.raises(FileExistsError, match="the vocabulary differs"):
        shard(vocab="p50k_base")
    Path("in/b2.txt").write_text("new")
    with pytest.raises(FileExistsError, match=r"in/b2\.txt is a new input"):
        shard()
    os.remove("in/b2.txt")
    os.utime("in/b.txt", (0, 0))
    with pytest.raises(FileExistsError, match=r"in/b\.txt has changed"):
        shard()
    assert shard_paths("out") == before


def test_an_input_that_changes_during_the_run():
    with pytest.raises(ValueError, match=r"b\.txt has changed while it was being read"):
        shard(progress=lambda *_: os.utime("in/b.txt", (0, 0)))
    assert not bpe.Manifest.load("out").complete


@pytest.mark.parametrize("name", ["manifest.json", "data_train_000099.bin"])
def test_other_output_is_replaced_only_when_asked(name):
    os.mkdir("out")
    Path("out", name).write_text("{}")
    Path("out/notes.txt").write_text("mine")
    with pytest.raises(FileExistsError, match=f"{name} already exists"):
        shard()
    assert contents("out") == {name: b"{}", "notes.txt": b"mine"}
    shard(overwrite=True)
    shard(overwrite=True, shard_size=0)
    assert set(contents("out")) == {"manifest.json", "notes.txt", "train.bin", "val.bin"}


@pytest.mark.filterwarnings("ignore:left out as binary")
def test_the_output_may_lie_in_the_input_folder():
    assert shard("in/out") == shard("in/out") == shard("in/out", overwrite=True)


def test_bad_records_stop_the_run_or_are_counted():
    expected = shard("clean").shards
    Path("in/c2.jsonl").write_text("\n{}\nnonsense\n")
    with pytest.raises(ValueError, match=r"^in/c2\.jsonl, line 2: "):
        shard()
    interrupt(0.97, skip_bad_records=True)
    manifest = shard(skip_bad_records=True)
    assert (manifest.skipped_records, manifest.shards) == (2, expected)


def test_a_run_that_made_nothing_leaves_nothing():
    for content, message in ("{", "line 1"), ("", "no documents"):
        Path("a.jsonl").write_text(content)
        with pytest.raises(ValueError, match=message):
            shard(path="a.jsonl")
        assert contents("out") == {}


def test_end_of_text_must_be_known():
    Path("a.txt").write_text("hi")
    with pytest.raises(ValueError, match=r"no end-of-text token: pass --eot-token .* 256"):
        bpe.shard(bpe.Corpus("a.txt"), bytes_only(), "out")
    for token, id_ in (256, 256), ("\n", 10):
        bpe.shard(bpe.Corpus("a.txt"), bytes_only(), "out", eot_token=token, overwrite=True)
        assert np.fromfile("out/data_train_000000.bin", "<u2").tolist() == [104, 105, id_]


def test_end_of_text_is_the_special_token_when_an_ordinary_one_is_spelled_alike():
    Path("a.txt").write_text("hi")
    manifest = bpe.shard(bpe.Corpus("a.txt"), bytes_only(h=256), "out", eot_token="h")
    assert manifest.options.eot_token == 256


@pytest.mark.parametrize(
    ("format", "size", "dtype"),
    [
        ("raw", 65536, "uint16"),
        ("raw", 65537, "uint32"),
        ("megatron", 65499, "uint16"),
        ("megatron", 65500, "int32"),
    ],
)
def test_the_narrowest_type(format, size, dtype):
    encoding = bytes_only(end=size - 1)
    manifest = bpe.shard(bpe.Corpus("in/c.txt"), encoding, "out", format=format, eot_token="end")
    assert manifest.options.dtype == dtype
    assert np.fromfile("out/data_train_000000.bin", dtype).tolist() == [size - 1]


def test_llmc_gives_its_first_shard_to_validation():
    manifest = shard(format="llmc", val_tokens=None)
    assert [entry.split for entry in manifest.shards[:2]] == ["val", "train"]
    with pytest.warns(UserWarning, match="went to validation"):
        shard("small", format="llmc", val_tokens=None, shard_size=10**8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "npy"}, "choose from raw, llmc, megatron"),
        ({"shard_size": -1}, "negative"),
        ({"format": "llmc", "shard_size": 2**31}, "llm.c shard holds"),
        ({"name": "../up"}, "plain file name"),
        ({"eot_token": 60000}, "must be 0 to 50257"),
        ({"eot_token": "</s>"}, "no token '</s>'"),
        ({"num_threads": 0}, "at least 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        shard(**options)
    assert not os.path.exists("out")


def test_a_saved_manifest_still_opens():
    shutil.copytree(DATA / "shards-v1", "saved")
    manifest = bpe.Manifest.load("saved")
    assert (manifest.tokens, manifest.documents, manifest.options.dtype) == (10, 2, "uint16")
    assert [entry.split for entry in manifest.shards] == ["val", "train"]
    manifest.verify("saved")
    Path("saved/data_val_000000.bin").write_bytes(bytes(10))
    with pytest.raises(ValueError, match=r"data_val_000000\.bin is missing, or differs"):
        manifest.verify("saved")


def test_the_command():
    options = "--vocab", "gpt2", "--format", "llmc", "--shard-size", "3k", "--val-tokens", "4_000"
    manifest = shard("clean", format="llmc")
    result = command("in", *options, "-o", "out")
    assert (result.returncode, result.stderr) == (0, "")
    assert f"{manifest.tokens:,} tokens" in result.stdout
    assert bpe.Manifest.load("out").shards == manifest.shards
    printed = command("in", *options, "-o", "out", "--json").stdout
    assert json.loads(printed) == json.loads(contents("out")["manifest.json"])


def test_the_command_reads_a_pipe_but_cannot_resume_it():
    arguments = "--vocab", "gpt2", "--input-format", "jsonl", "--skip-bad-records", "-o", "out"
    result = command(*arguments, input='{"text": "hello"}\n[]\n')
    assert "skipped 1 bad record" in result.stdout
    result = command(*arguments, input='{"text": "other"}\n')
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "pipe" in line
    assert np.fromfile("out/data_train_000000.bin", "<u2").tolist() == [31373, 50256]
