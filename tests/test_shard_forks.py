"""Runs with `fork=True`, each in a fresh interpreter, since pytest's own may have threads."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from shard_files import contents, write_corpus

import bpe

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

OPTIONS = {"format": "llmc", "shard_size": 9000, "unit_size": 2000}

# Early on, it prints the input bytes done and waits for a line.
PROGRAM = f"""
import sys, bpe, bpe.shards
bpe.shards.thread_limit = lambda _: 3
waited = False
def progress(stage, done, total):
    global waited
    if done > total / 4 and not waited:
        waited = True
        print(done, flush=True)
        sys.stdin.readline()
encoding = bpe.get_encoding("gpt2")
bpe.shard(bpe.Corpus("in"), encoding, "out", fork=True, progress=progress, **{OPTIONS})
"""


def shard(folder):
    bpe.shard(bpe.Corpus("in"), bpe.get_encoding("gpt2"), folder, **OPTIONS)
    return contents(folder)


@pytest.fixture
def paused(tmp_path, monkeypatch):
    """A run that has paused, and its children."""
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "in")
    Path("in/f.jsonl").write_text('{"text": "last"}\n')
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", PROGRAM]
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as run:
        try:
            assert int(run.stdout.readline()) > 0
            children = psutil.Process(run.pid).children()
            assert len(children) == 3
            yield run, children
        finally:
            run.kill()


def errors_at_end(run):
    """This returns only once the children, who hold the same pipes, have ended too."""
    return run.communicate("\n", timeout=60)[1]


def test_the_same_bytes_as_from_threads(paused):
    run, _ = paused
    errors = errors_at_end(run)
    assert run.returncode == 0, errors
    assert contents("out") == shard("clean")


def test_a_bad_record_is_named(paused):
    Path("in/f.jsonl").write_text('{"other": "text"}')
    assert "ValueError: in/f.jsonl, line 1" in errors_at_end(paused[0])


def test_children_end_with_a_killed_parent(paused):
    run, _ = paused
    run.kill()
    errors_at_end(run)
    assert shard("out") == shard("clean")


def test_ctrl_c_interrupts_the_parent_alone(paused):
    run, _ = paused
    os.killpg(run.pid, signal.SIGINT)
    assert errors_at_end(run).count("KeyboardInterrupt") == 1
    assert shard("out") == shard("clean")


def test_a_second_ctrl_c_while_children_end(paused):
    run, children = paused
    for child in children:
        child.suspend()
    for _ in range(2):
        run.send_signal(signal.SIGINT)
        time.sleep(0.3)
    os.killpg(run.pid, signal.SIGCONT)
    assert "KeyboardInterrupt" in errors_at_end(run)
    assert shard("out") == shard("clean")


def test_a_killed_child(paused):
    run, children = paused
    children[0].kill()
    children[0].wait(timeout=60)
    assert "ChildProcessError: a worker process was killed" in errors_at_end(run)
    assert shard("out") == shard("clean")
