"""A real Dask scheduler and two worker processes, with every address on 127.0.0.1."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Executor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import distributed
import psutil
import pytest
from shard_files import contents, write_corpus

import bpe
from bpe.cluster import connect

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.processes = []

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
            cwd=self.folder,
            # The tasks below are pickled by name, so the workers import this module.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stderr=self.enter_context((self.folder / "log").open("ab")),
        )
        self.callback(process.wait)
        self.callback(process.kill)
        self.processes.append(process)

    def start_scheduler(self):
        self.start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        deadline = time.monotonic() + 60
        while not (self.folder / "scheduler.json").exists():
            assert time.monotonic() < deadline, (self.folder / "log").read_text()
            time.sleep(0.05)
        path = str(self.folder / "scheduler.json")
        self.client = self.enter_context(
            distributed.Client(scheduler_file=path, set_as_default=False)
        )
        self.address = self.client.scheduler.address

    def fill(self):
        """Start workers until two are alive."""
        self.processes = [process for process in self.processes if process.poll() is None]
        for _ in range(3 - len(self.processes)):
            self.start("worker", self.address, "--no-nanny", "--nthreads=1", "--local-directory=.")
        self.client.wait_for_workers(2, timeout=60)

    def killed(self):
        return [process.poll() for process in self.processes].count(-signal.SIGKILL)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start_scheduler()
        yield cluster


@pytest.fixture
def cluster(scheduler, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_corpus(tmp_path / "in")
    scheduler.fill()
    return scheduler


def run_then_die_once(flag, task):
    result = task()
    if not flag.exists():
        flag.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return result


class Killing(Executor):
    """Kills the worker that runs the nth task, before it has handed in the result."""

    def __init__(self, executor, nth):
        self.executor, self.countdown = executor, nth

    def submit(self, function, /, *arguments, **options):
        task = partial(function, *arguments, **options)
        self.countdown -= 1
        if self.countdown == 0:
            return self.executor.submit(run_then_die_once, Path("killed").absolute(), task)
        return self.executor.submit(task)


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "bpe", *arguments], capture_output=True, text=True)


def test_everything_listens_on_loopback(cluster):
    for process in cluster.processes:
        connections = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in connections if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize("format", ["raw", "llmc", "megatron"])
def test_the_same_shards(cluster, format):
    shard = partial(bpe.shard, bpe.Corpus("in"), bpe.get_encoding("gpt2"), format=format)
    shard("local", shard_size=3000)
    with connect(cluster.address) as executor:
        shard("remote", shard_size=3000, unit_size=4000, executor=executor)
    assert contents("remote") == contents("local")


def test_the_same_shards_when_a_worker_is_killed(cluster):
    shard = partial(bpe.shard, bpe.Corpus("in"), bpe.get_encoding("gpt2"), format="megatron")
    shard("local", shard_size=3000)
    with connect(cluster.address) as executor:
        shard("remote", shard_size=3000, unit_size=4000, executor=Killing(executor, 15))
    assert cluster.killed() == 1
    assert contents("remote") == contents("local")


def test_the_same_merges_when_a_worker_is_killed(cluster):
    train = partial(bpe.train, bpe.Corpus("in"), 320)
    with connect(cluster.address) as executor:
        remote = train(executor=Killing(executor, 4))
    assert cluster.killed() == 1
    assert remote.merges == train().merges


def test_the_commands(cluster):
    for place, options in ("local", []), ("remote", ["--scheduler", cluster.address]):
        vocab = f"{place}/vocab.json"
        os.mkdir(place)
        for arguments in (
            ["train", "in", "--vocab-size", "320", "-o", vocab],
            ["shard", "in", "--vocab", vocab, "--eot-token", "320", "-o", place],
        ):
            result = command(*arguments, *options)
            assert result.returncode == 0, result.stderr
    assert contents("remote") == contents("local")


def test_a_workers_error_is_one_line(cluster):
    Path("in/a2.jsonl").write_text("\n{}\n")
    result = command("shard", "in", "--vocab", "gpt2", "-o", "out", "--scheduler", cluster.address)
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "in/a2.jsonl, line 2" in line


def test_workers_cannot_read_standard_input(cluster):
    with connect(cluster.address) as executor, pytest.raises(ValueError, match="standard input"):
        bpe.shard(bpe.Corpus("-"), bpe.get_encoding("gpt2"), "out", executor=executor)


def test_a_lost_scheduler(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.start_scheduler()
        cluster.client.close()
        with (
            pytest.warns(UserWarning, match="no workers yet"),
            pytest.raises(ConnectionError, match="lost the Dask scheduler"),
            connect(cluster.address, timeout=1) as executor,
        ):
            future = executor.submit(abs, 1)
            cluster.processes[0].kill()
            future.result(timeout=60)
        with (
            pytest.raises(ConnectionError, match="no Dask scheduler answers"),
            connect(cluster.address, timeout=0.2),
        ):
            pass
