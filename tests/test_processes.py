"""Threads, forks, pickles, signals and memory. Most cases need a process of their own."""

import multiprocessing
import os
import pickle
import platform
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import strategies

import bpe
from bpe import _simd

PRELUDE = """
import os, resource, signal, sys, threading, time
import numpy as np
import bpe

enc = bpe.get_encoding("cl100k_base")

def megabytes(field="VmRSS"):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0]) / 1000

def words(seed, count, length, first=ord("a"), kinds=26):
    points = np.random.default_rng(seed).integers(first, first + kinds, (count, length + 1), "u4")
    points[:, 0] = ord(" ")
    return points.tobytes().decode("utf-32-le")
"""


def run(code, cwd=None, **env):
    process = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=300,
        cwd=cwd,
        env=os.environ | env,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def test_eight_threads_with_different_options():
    enc = bpe.get_encoding("o200k_base")
    texts = [strategies.long_text(seed, 4000) + "<|endoftext|>" for seed in range(32)]
    calls = [
        enc.encode_ordinary,
        enc.count,
        lambda text: enc.encode(text, allowed_special="all"),
        lambda text: enc.decode(enc.encode_batch_to_numpy([text])[0]),
    ]
    jobs = [(call, text) for text in texts for call in calls] * 4
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda job: job[0](job[1]), jobs))
    assert results == [call(text) for call, text in jobs]


def test_an_encoding_in_a_reference_cycle_is_freed_safely():
    code = """
        import gc

        trained = bpe.train(["low lower lowest"] * 2, 260)
        trained.encode("lower")
        trained.cycle = trained
        del trained
        print(gc.collect() > 0)
    """
    assert run(code, PYTHONMALLOC="debug") == "True"


def test_pickles_work_in_spawned_workers():
    trained = bpe.train([strategies.long_text(0, 3000)], 300, special_tokens=["<s>"])
    published = bpe.get_encoding("r50k_base")
    assert len(pickle.dumps(published)) < 200
    assert pickle.loads(pickle.dumps(trained))._fingerprint == trained._fingerprint
    text = strategies.long_text(0, 300)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for enc in trained, published:
            assert pool.submit(enc.encode, text).result() == enc.encode(text)


def test_fork_during_and_after_threaded_work():
    code = """
        texts = [words(0, 100_000, 5)] * 3
        expected = enc.count_batch(texts, num_threads=2)

        def fork():
            if not (child := os.fork()):
                os._exit(enc.count_batch(texts, num_threads=2) != expected)
            return os.waitpid(child, 0)[1]

        busy = threading.Thread(target=lambda: [enc.count_batch(texts) for _ in range(30)])
        statuses = [fork()]
        busy.start()
        statuses += [fork() for _ in range(5)]
        busy.join()
        print(statuses)
    """
    assert run(code) == str([0] * 6)


@pytest.mark.parametrize(
    "call",
    ["enc.count_batch([words(0, 100_000, 9)] * 100_000)", "enc.count_batch(['ab' * 2**22] * 9999)"],
)
def test_ctrl_c_ends_a_call_that_would_take_hours(call):
    code = f"""
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(enc.encode("hello world"), threading.active_count() <= 2)
    """
    assert run(code) == "[15339, 1917] True"


def test_other_threads_run_during_a_long_call():
    code = """
        text, ticks, done = words(0, 1_000_000, 9), [], threading.Event()
        sys.setswitchinterval(1000)  # so the other thread runs only if the GIL is given up
        def tick():
            while not done.wait(0.001):
                ticks.append(1)
        threading.Thread(target=tick).start()
        enc.count_batch([text], num_threads=1)
        print(len(ticks) > 0)
        done.set()
    """
    assert run(code) == "True"


@pytest.mark.memory
@pytest.mark.parametrize(
    "call",
    [
        "enc.encode_batch_to_numpy([' 1' * 10**6] * 1000, num_threads=1)",
        "enc.encode_batch_to_numpy([' 1' * 10**6] * 1000, num_threads=2)",
        "enc.encode('a' * 2 * 10**8)",
        "enc.decode([58040] * 10**7)",
    ],
)
def test_running_out_of_memory_is_a_memory_error(call):
    code = f"""
        cap = int(megabytes("VmSize") + 500) * 10**6
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        try:
            {call}
        except MemoryError:
            print(enc.encode("hello world"))
    """
    assert run(code) == "[15339, 1917]"


@pytest.mark.memory
@pytest.mark.parametrize(
    ("text", "rounds"),
    [
        ("words(seed, 100_000, 7)", 100),  # ten million distinct pieces
        ("words(seed, 10_000, 3, 0x4E00, 20_000)", 100),
        ("words(seed, 1, 100_000)", 1000),
    ],
)
def test_memory_is_level(text, rounds):
    code = f"""
        enc.encode(words(0, 10_000, 7))  # the cache grows once, to its fixed size
        for seed in range({rounds}):
            enc.encode({text})
            if seed == 10:
                early = megabytes()
        print(megabytes() - early)
    """
    assert float(run(code)) < 10


@pytest.mark.memory
def test_one_text_of_over_two_gibibytes():
    code = """
        unit = "internationalization" + " " * 28 + "\\n"
        repeats = 2**31 // len(unit) + 1000
        ids, offsets = enc.encode_batch_to_numpy([unit * repeats + "end"])
        print((ids[:-1].reshape(repeats, -1) == enc.encode(unit)).all(), enc.decode(ids[-1:]))
    """
    assert run(code) == "True end"


def test_pieces_that_share_one_cache_bucket():
    """Aimed at the cache's hash, they can only miss: the cost of text seen for the first time."""
    letters = np.random.default_rng(0).integers(97, 123, (8_000_000, 8), np.uint8)
    letters[:, 0] = 32
    buckets = ~letters.view(np.uint64)[:, 0] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(47)
    colliding = [row.tobytes().decode() for row in letters[buckets == 0]]
    enc = bpe.get_encoding("cl100k_base")
    expected = [id_ for piece in colliding for id_ in enc._encode_single_piece(piece)]
    assert len(colliding) > 20
    assert enc.encode("".join(colliding) * 200) == expected * 200


def test_every_vector_tier_gives_the_same_ids():
    code = """
        from bpe import _simd
        text = words(0, 3000, 40) + words(1, 3000, 9, 32, 200) + words(2, 3000, 9, 0x3041, 80)
        print(_simd.TIER, hash(tuple(enc.encode(text))))
    """
    best, portable = (run(code, BPE_SIMD=tier).split() for tier in (_simd.BEST, "portable"))
    assert (best, portable[0]) == ([_simd.BEST, portable[1]], "portable")
    assert _simd.BEST in {"x86_64": ("avx2", "portable")}.get(platform.machine(), ("neon",))


def test_first_ids_import_nothing_heavy():
    code = "import bpe, sys; bpe.get_encoding('cl100k_base').encode('hi'); print(*sys.modules)"
    for _ in "build the tables", "use them":
        modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "regex", "click", "dataclasses", "bpe.compiler"} & set(modules)


def test_a_checkout_that_is_not_built_says_so(tmp_path):
    shutil.copytree(
        Path(bpe.__file__).parent,
        tmp_path / "bpe",
        ignore=lambda _, names: [name for name in names if name.endswith(".so")],
    )
    command = [sys.executable, "-S", "-c", "import bpe; bpe.Encoding"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "pip install -e ." in process.stderr
